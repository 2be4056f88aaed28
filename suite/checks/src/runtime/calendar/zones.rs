//! Local time, in the zones that POSIX lets `TZ` spell out.

use core::ffi::{CStr, c_char, c_int};
use core::ptr;

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Check, Outcome, Probe, functions, must};

use super::days::{DAY, Shown, days_to, is_leap, split, times_in, tm, weekday};
use crate::platforms::HOST;
use crate::runtime::functions::{Tm, TmFields, localtime, mktime, strftime};

functions! {
    import "libSceLibcInternal" {
        fn getenv(name: *const c_char) -> *const c_char;
        fn setenv(name: *const c_char, value: *const c_char, replace: c_int) -> c_int;
        fn unsetenv(name: *const c_char) -> c_int;
        fn tzset();
    }
}

const HOUR: i64 = 3600;

/// The day of a change, as `TZ` gives it.
#[derive(Clone, Copy)]
enum Day {
    /// `Mm.w.d`, in which the week 5 is the last.
    Month(i64, i64, i64),
    /// `Jn`, from 1 and never 29 February.
    Julian(i64),
    /// `n`, from 0.
    OfYear(i64),
}

impl Day {
    fn in_year(self, year: i64) -> i64 {
        match self {
            Self::Month(month, week, day) => {
                let days = days_to(year, month - 1)..days_to(year, month);
                let matching = days.filter(|&days| weekday(days) == day);
                matching.take(week as usize).last().expect("a month has every weekday")
            }
            Self::Julian(day) => days_to(year, 0) + day - 1 + i64::from(is_leap(year) && day > 59),
            Self::OfYear(day) => days_to(year, 0) + day,
        }
    }
}

struct Zone {
    text: &'static CStr,
    /// The name and the seconds east of UTC, of standard time and of summer time.
    times: [(&'static str, i64); 2],
    /// The days and the local times at which summer time starts and ends.
    changes: Option<[(Day, i64); 2]>,
}

const fn fixed(text: &'static CStr, name: &'static str, offset: i64) -> Zone {
    Zone { text, times: [(name, offset); 2], changes: None }
}

const ZONES: &[Zone] = &[
    fixed(c"UTC0", "UTC", 0),
    fixed(c"HST10", "HST", -10 * HOUR),
    fixed(c"<+0545>-5:45", "+0545", 5 * HOUR + 2700),
    fixed(c"Odder+1:02:03", "Odder", -3723),
    Zone {
        text: c"EST5EDT,M3.2.0,M11.1.0",
        times: [("EST", -5 * HOUR), ("EDT", -4 * HOUR)],
        changes: Some([(Day::Month(3, 2, 0), 2 * HOUR), (Day::Month(11, 1, 0), 2 * HOUR)]),
    },
    Zone {
        text: c"CET-1CEST,M2.5.6,M10.5.0/3",
        times: [("CET", HOUR), ("CEST", 2 * HOUR)],
        changes: Some([(Day::Month(2, 5, 6), 2 * HOUR), (Day::Month(10, 5, 0), 3 * HOUR)]),
    },
    Zone {
        text: c"<+1030>-10:30<+11>-11,M9.4.3/1:30:15,M4.5.1/0",
        times: [("+1030", 10 * HOUR + 1800), ("+11", 11 * HOUR)],
        changes: Some([(Day::Month(9, 4, 3), HOUR + 1815), (Day::Month(4, 5, 1), 0)]),
    },
    Zone {
        text: c"AAA3BBB1,J60,300/23",
        times: [("AAA", -3 * HOUR), ("BBB", -HOUR)],
        changes: Some([(Day::Julian(60), 2 * HOUR), (Day::OfYear(300), 23 * HOUR)]),
    },
    Zone {
        text: c"CCC-2DDD,200/4,J59",
        times: [("CCC", 2 * HOUR), ("DDD", 3 * HOUR)],
        changes: Some([(Day::OfYear(200), 4 * HOUR), (Day::Julian(59), 2 * HOUR)]),
    },
];

impl Zone {
    /// When summer time starts and ends in a year.
    fn changes_in(&self, year: i64) -> Option<[i64; 2]> {
        let changes = self.changes?;
        Some([0, 1].map(|at| changes[at].0.in_year(year) * DAY + changes[at].1 - self.times[at].1))
    }

    fn local(&self, time: i64) -> TmFields {
        let changes = self.changes_in(i64::from(split(time).year) + 1900);
        let is_summer =
            changes.is_some_and(|[start, end]| (time >= start) ^ (time >= end) ^ (end < start));
        TmFields { is_dst: is_summer.into(), ..split(time + self.times[usize::from(is_summer)].1) }
    }

    /// Times all through several years, and on both sides of each change.
    fn samples(&self) -> impl Iterator<Item = i64> {
        let years = || (2019..2030).chain([1971, 2000, 2100]);
        let changes = years().filter_map(|year| self.changes_in(year)).flatten();
        times_in(years()).chain(changes.flat_map(|change| [change - 1, change]))
    }
}

/// Sets `TZ` until the check ends.
fn enter(probe: &Probe, zone: &CStr) -> Outcome {
    let name = || c"TZ".as_ptr();
    // SAFETY: every pointer is a C string, and the old value is copied before it is replaced.
    unsafe {
        let before = ptr::NonNull::new(getenv(name()).cast_mut()).map(|value| {
            let value = CStr::from_ptr(value.as_ptr()).to_bytes_with_nul();
            let copy = probe.lasting_bytes(value.len());
            copy.copy_from_slice(value);
            &*copy
        });
        probe.defer(move || {
            before
                .map_or_else(|| unsetenv(name()), |value| setenv(name(), value.as_ptr().cast(), 1));
            tzset();
        });
        must!(probe, setenv(name(), zone.as_ptr(), 1));
        tzset();
    }
    Ok(())
}

/// Gives the seconds east of UTC of a zone that has no summer time.
pub fn in_a_fixed_zone(probe: &Probe) -> Outcome<i64> {
    if !ABI.is_console {
        return enter(probe, c"UTC0").map(|()| 0);
    }
    // A console's zone is the user's setting, whatever `TZ` says.
    let offset_at = |time| {
        // SAFETY: it is large enough for any platform's `struct tm`.
        time - unsafe { mktime(&mut tm(TmFields { is_dst: -1, ..split(time) })) }
    };
    let offset = offset_at(days_to(2020, 0) * DAY);
    probe.within("the zone's offset by mktime", offset, -DAY..DAY)?;
    if (1971..2110)
        .any(|year| [0, 6].map(|month| offset_at(days_to(year, month) * DAY)) != [offset; 2])
    {
        return probe.skip("the system's time zone does not have one offset for all dates");
    }
    Ok(offset)
}

fn in_each_zone(probe: &Probe, body: impl Fn(&Zone, i64) -> Outcome) -> Outcome {
    ZONES.iter().try_for_each(|zone| {
        enter(probe, zone.text)?;
        zone.samples().try_for_each(|time| body(zone, time))
    })
}

const FOLLOWS_TZ: &[&str] = &["055-calendar/localtime-follows-tz"];

// SAFETY: the bodies own nothing, and each buffer is as large as its function is told.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("localtime-follows-tz", &localtime, Spec, |probe| {
            in_each_zone(probe, |zone, time| {
                let seen = localtime(&time).as_ref().copied().map(Shown);
                let what = format_args!("time {time} in {:?}", zone.text);
                probe.equal(what, seen, Some(Shown(zone.local(time))))
            })
        })
        .expected_on(&HOST),
        Check::new("mktime-follows-tz", &mktime, Spec, |probe| {
            in_each_zone(probe, |zone, time| {
                let local = zone.local(time);
                let makes = |is_dst, wanted| {
                    let (fields, text) = (TmFields { is_dst, ..local }, zone.text);
                    let mut given = tm(fields);
                    let seen = (mktime(&mut given), Shown(given.fields));
                    let what = format_args!("{:?} in {text:?}", Shown(fields));
                    probe.equal(what, seen, (wanted, Shown(zone.local(wanted))))
                };
                makes(local.is_dst, time)?;
                // Near a change, a local time may be missing or may come twice.
                if [-DAY, DAY].iter().all(|away| zone.local(time + away).is_dst == local.is_dst) {
                    makes(-1, time)?;
                    if zone.changes.is_some() {
                        let [own, other] =
                            [local.is_dst, 1 - local.is_dst].map(|at| zone.times[at as usize].1);
                        makes(1 - local.is_dst, time + own - other)?;
                    }
                }
                Ok(())
            })
        })
        .expected_on(&HOST)
        .needs(FOLLOWS_TZ),
        Check::new("tzset-gives-strftime-the-zones-name-and-offset", &tzset, Spec, |probe| {
            in_each_zone(probe, |zone, time| {
                let (name, offset) = zone.times[zone.local(time).is_dst as usize];
                let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
                let wanted =
                    heapless::format!(32; "{name} {sign}{:02}{:02}", minutes / 60, minutes % 60);
                let (mut text, local) = ([0; 32], localtime(&time).cast::<Tm>());
                let length = strftime(text.as_mut_ptr(), text.len(), c"%Z %z".as_ptr(), local);
                let what = format_args!("\"%Z %z\" at {time} in {:?}", zone.text);
                probe.holds(what, &text[..length.min(32)], wanted.expect("it fits").as_bytes())
            })
        })
        .expected_on(&HOST)
        .needs(FOLLOWS_TZ),
    ]
};
