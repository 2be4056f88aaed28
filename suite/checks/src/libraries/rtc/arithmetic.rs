//! Adding to ticks and comparing them.

use faultpad_core::Function;

use super::*;

pub static SECTION: Section = rtc_section("072-rtcmath", "Arithmetic on ticks", CHECKS);

type Add<Amount> = Function<unsafe extern "C" fn(*mut i64, *const i64, Amount) -> c_int>;

functions! {
    late "libSceRtc" {
        fn sceRtcTickAddTicks(sum: *mut i64, tick: *const i64, amount: i64) -> c_int;
        fn sceRtcTickAddMicroseconds(sum: *mut i64, tick: *const i64, amount: i64) -> c_int;
        fn sceRtcTickAddSeconds(sum: *mut i64, tick: *const i64, amount: i64) -> c_int;
        fn sceRtcTickAddMinutes(sum: *mut i64, tick: *const i64, amount: i64) -> c_int;
        fn sceRtcTickAddHours(sum: *mut i64, tick: *const i64, amount: i32) -> c_int;
        fn sceRtcTickAddDays(sum: *mut i64, tick: *const i64, amount: i32) -> c_int;
        fn sceRtcTickAddWeeks(sum: *mut i64, tick: *const i64, amount: i32) -> c_int;
        fn sceRtcTickAddMonths(sum: *mut i64, tick: *const i64, amount: i32) -> c_int;
        fn sceRtcTickAddYears(sum: *mut i64, tick: *const i64, amount: i32) -> c_int;
        fn sceRtcCompareTick(first: &i64, second: &i64) -> c_int;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Sum {
    InPlace,
    Apart,
}

fn adds<Amount: Copy + Display>(
    probe: &Probe,
    add: &Add<Amount>,
    place: Sum,
    (start, amount): (Date, Amount),
    wanted: i64,
) -> Outcome {
    // The other tick is a valid one, so that a function that reads it gives a clear wrong result.
    let mut ticks = [start.tick(), date([1999, 9, 9], [0; 3]).tick()];
    let (first, sum) = (ticks.as_mut_ptr(), usize::from(place == Sum::Apart));
    let what = format_args!("{start:?} plus {amount}");
    // SAFETY: both pointers are into the array.
    probe.status(what, unsafe { add(first.add(sum), first, amount) }, 0)?;
    tick_is(probe, what, ticks[sum], wanted)
}

/// The largest amounts span 1,000 years, which overflows any 32-bit step of the sum.
fn adds_units<Amount>(probe: &Probe, add: &Add<Amount>, unit: i64) -> Outcome
where
    Amount: Copy + Display + TryFrom<i64>,
{
    let most = 365_000 * DAY / unit;
    for amount in [0, 1, -1, 61, most, -most] {
        let narrow = Amount::try_from(amount).ok().expect("it fits the function's type");
        for place in [Sum::InPlace, Sum::Apart] {
            adds(probe, add, place, (SAMPLE, narrow), SAMPLE.tick() + amount * unit)?;
        }
    }
    Ok(())
}

fn adds_months(probe: &Probe, place: Sum) -> Outcome {
    month_ends([2023, 2024]).try_for_each(|start| {
        [1, -1, 0, 11, -11, 12, -12, 13, -13, 1201].into_iter().try_for_each(|months| {
            let wanted = start.plus_months(months).tick();
            adds(probe, &sceRtcTickAddMonths, place, (start, months), wanted)
        })
    })
}

/// It starts from no 29 February, since no source says what a console makes of that.
fn adds_years(probe: &Probe, place: Sum) -> Outcome {
    month_ends([2023]).try_for_each(|start| {
        [1, -1, 0, 77, -2022, 7976].into_iter().try_for_each(|years| {
            let wanted = start.plus_months(12 * years).tick();
            adds(probe, &sceRtcTickAddYears, place, (start, years), wanted)
        })
    })
}

const PLACES: &[(&str, Sum)] = &[("in-place", Sum::InPlace), ("into-another-tick", Sum::Apart)];

// SAFETY: the bodies own nothing, and pass references.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("adds-ticks", &sceRtcTickAddTicks, Implementations, |probe| {
            adds_units(probe, &sceRtcTickAddTicks, 1)
        }),
        Check::new("adds-microseconds", &sceRtcTickAddMicroseconds, Implementations, |probe| {
            adds_units(probe, &sceRtcTickAddMicroseconds, 1)
        }),
        Check::new("adds-seconds", &sceRtcTickAddSeconds, Implementations, |probe| {
            adds_units(probe, &sceRtcTickAddSeconds, SECOND)
        }),
        Check::new("adds-minutes", &sceRtcTickAddMinutes, Implementations, |probe| {
            adds_units(probe, &sceRtcTickAddMinutes, MINUTE)
        }),
        Check::new("adds-hours", &sceRtcTickAddHours, Implementations, |probe| {
            adds_units(probe, &sceRtcTickAddHours, HOUR)
        }),
        Check::new("adds-days", &sceRtcTickAddDays, Implementations, |probe| {
            adds_units(probe, &sceRtcTickAddDays, DAY)
        }),
        Check::new("adds-weeks", &sceRtcTickAddWeeks, Implementations, |probe| {
            adds_units(probe, &sceRtcTickAddWeeks, 7 * DAY)
        }),
        Check::family(
            "adds-months",
            &sceRtcTickAddMonths,
            Assumed,
            &Rows::new(PLACES, |probe, &place| adds_months(probe, place)),
        ),
        Check::family(
            "adds-years",
            &sceRtcTickAddYears,
            Assumed,
            &Rows::new(PLACES, |probe, &place| adds_years(probe, place)),
        ),
        Check::new("compares-like-strcmp", &sceRtcCompareTick, Assumed, |probe| {
            // Ticks that are 2^32 apart are equal to a comparison of their low halves.
            [1, -1, 0, 1 << 32, -1 << 32].into_iter().try_for_each(|lead: i64| {
                let seen = sceRtcCompareTick(&(SAMPLE.tick() + lead), &SAMPLE.tick());
                probe.equal(format_args!("a lead of {lead}"), seen, lead.signum() as c_int)
            })
        }),
    ]
};
