//! From a time to its fields and back, against day arithmetic of our own.

use core::ffi::{c_int, c_long};

use fastrand::Rng;
use faultpad_core::Provenance::{Implementations, Spec};
use faultpad_core::{ABI, Check, Outcome, Probe, functions};

use super::days::{Shown, join, split, times_in, tm};
use super::zones::in_a_fixed_zone;
use crate::platforms::HOST;
use crate::runtime::functions::{TmFields, difftime, gmtime, mktime};

functions! {
    import "libSceLibcInternal" {
        fn clock() -> c_long;
    }
}

fn splits(probe: &Probe, years: impl Iterator<Item = i64>) -> Outcome {
    times_in(years).try_for_each(|time| {
        // SAFETY: it reads a time, and gives null or its own `struct tm`, which a caller may change.
        let fields = unsafe { gmtime(&time).cast_mut().as_mut() };
        // The next call fills the same struct, so a field that it does not set shows there.
        let stale = TmFields { weekday: 99, day_of_year: -5, is_dst: 1, ..split(-1) };
        let seen = fields.map(|fields| Shown(core::mem::replace(fields, stale)));
        probe.equal(format_args!("time {time}"), seen, Some(Shown(split(time))))
    })
}

/// `mktime` must give the time of these fields, and bring them into range.
fn joins(probe: &Probe, offset: i64, fields: TmFields) -> Outcome {
    let (mut given, local) =
        (tm(TmFields { weekday: 99, day_of_year: -5, ..fields }), join(&fields));
    // SAFETY: it is large enough for any platform's `struct tm`.
    let seen = (unsafe { mktime(&mut given) }, Shown(given.fields));
    probe.equal(format_args!("{:?}", Shown(fields)), seen, (local - offset, Shown(split(local))))
}

/// Years that only a 64-bit `time_t` and a proleptic calendar can hold.
fn far_years() -> impl Iterator<Item = i64> {
    let mut rng = Rng::with_seed(400);
    let powers = (12..31).flat_map(move |bits| [rng.i64(0..1 << bits), -rng.i64(0..1 << bits)]);
    (1890..1970).rev().chain((-8..40).map(|century| century * 100)).chain(powers)
}

// SAFETY: the bodies own nothing, and the functions take any time.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("gmtime-matches-the-calendar", &gmtime, Spec, |probe| {
            splits(probe, (1970..2110).chain([2199, 2200, 2300, 2399, 2400, 2401, 9999]))
        }),
        Check::new("gmtime-reaches-far-years", &gmtime, Implementations, |probe| {
            splits(probe, far_years())?;
            let last = join(&TmFields { year: c_int::MAX, month: 12, ..split(0) }) - 1;
            splits(probe, [c_int::MAX, c_int::MIN].map(|year| i64::from(year) + 1900).into_iter())?;
            let first = join(&TmFields { year: c_int::MIN, ..split(0) });
            [last + 1, first - 1, i64::MAX, i64::MIN].into_iter().try_for_each(|time| {
                probe.set_errno(0);
                probe.equal(
                    format_args!("time {time} gives null"),
                    gmtime(&time).is_null(),
                    true,
                )?;
                probe.errno_is(ABI.EOVERFLOW)
            })
        })
        .expected_on(&HOST),
        Check::new("mktime-matches-the-calendar", &mktime, Spec, |probe| {
            let offset = in_a_fixed_zone(probe)?;
            times_in(1971..2110).try_for_each(|time| joins(probe, offset, split(time)))
        }),
        Check::new("mktime-brings-every-field-into-range", &mktime, Spec, |probe| {
            let (offset, mut rng) = (in_a_fixed_zone(probe)?, Rng::with_seed(60));
            // Each field alone and then all of them, ever further out in both directions.
            for (reach, which) in [1, 13, 70, 400]
                .into_iter()
                .flat_map(|reach| (0..90).map(move |at| (reach, at % 6)))
            {
                let mut fields = split(rng.i64(1_300_000_000..2_000_000_000));
                let TmFields { second, minute, hour, day, month, .. } = &mut fields;
                for (index, field) in [second, minute, hour, day, month].into_iter().enumerate() {
                    if which == index || which == 5 {
                        *field += rng.i32(-reach..=reach) * [61, 61, 25, 9, 1][index];
                    }
                }
                joins(probe, offset, fields)?;
            }
            Ok(())
        }),
        Check::new("mktime-reaches-far-years", &mktime, Implementations, |probe| {
            let offset = in_a_fixed_zone(probe)?;
            times_in(far_years()).try_for_each(|time| joins(probe, offset, split(time)))?;
            for far in [c_int::MAX, c_int::MIN] {
                let start = split(0);
                joins(probe, offset, TmFields { second: far, minute: far, hour: far, ..start })?;
                joins(probe, offset, TmFields { day: far, month: far, ..start })?;
                let mut beyond = tm(TmFields { year: far, month: far, ..start });
                probe.refuses("a year beyond an int", ABI.EOVERFLOW, || mktime(&mut beyond))?;
            }
            Ok(())
        })
        .expected_on(&HOST),
        Check::new("difftime-is-exact", &difftime, Spec, |probe| {
            let mut rng = Rng::with_seed(2);
            (1..52).try_for_each(|bits| {
                let (end, start) = (rng.i64(0..1 << bits), rng.i64(0..1 << bits));
                let wanted = (end - start) as f64;
                probe.equal(format_args!("from {start} to {end}"), difftime(end, start), wanted)
            })
        }),
        Check::new("clock-counts-the-processors-time", &clock, Spec, |probe| {
            let start = clock();
            probe.equal("the clock is available", start >= 0, true)?;
            // The limit is an amount of work, many ticks long, so a busy machine cannot reach it
            // early and a stub does not cost a whole deadline.
            let has_advanced = (0..2000).any(|_| {
                (0..200_000).for_each(|step| _ = core::hint::black_box(step));
                clock() > start
            });
            probe.equal("it has gone forwards", has_advanced, true)
        }),
    ]
};
