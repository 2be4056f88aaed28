//! Single dates, each for one rule of the calendar.

use core::ffi::{CStr, c_int};

use faultpad_core::Provenance::{Implementations, Spec};
use faultpad_core::{Check, Outcome, Probe};

use crate::runtime::buffers::{buffer, string};
use crate::runtime::functions::*;
use faultpad_core::Bytes;

/// A year, a month and a day as people count them, then the hour, the minute and the second.
type Date = [c_int; 6];

/// Sunday, 3 January 2021, which ISO 8601 counts to the last week of 2020.
const SUNDAY: Tm = tm([2021, 1, 3, 0, 5, 9], 0, 2);

const fn tm(date: Date, weekday: c_int, day_of_year: c_int) -> Tm {
    let [year, month, day, hour, minute, second] = date;
    let (year, month, is_dst) = (year - 1900, month - 1, -1);
    let fields = TmFields { second, minute, hour, day, month, year, weekday, day_of_year, is_dst };
    Tm { fields, zone: [0; 3] }
}

fn date(fields: &TmFields) -> Date {
    let (year, month) = (fields.year.wrapping_add(1900), fields.month.wrapping_add(1));
    [year, month, fields.day, fields.hour, fields.minute, fields.second]
}

fn split(
    probe: &Probe,
    function: unsafe extern "C" fn(*const i64) -> *const TmFields,
    seconds: i64,
) -> Outcome<TmFields> {
    // SAFETY: the function reads a time, and gives null or its own `struct tm`.
    let fields = unsafe { function(&seconds).as_ref() }.copied();
    fields.map_or_else(|| probe.fail(format_args!("time {seconds}: wanted a date, saw null")), Ok)
}

fn is_utc(probe: &Probe, seconds: i64, wanted: Date) -> Outcome {
    probe.equal(format_args!("time {seconds}"), date(&split(probe, *gmtime, seconds)?), wanted)
}

/// The time that `mktime` makes of a local date, and the fields that it leaves.
fn make(date: Date) -> (i64, TmFields) {
    let mut local = tm(date, -1, -1);
    // SAFETY: it is large enough for any platform's `struct tm`.
    (unsafe { mktime(&mut local) }, local.fields)
}

fn writes(probe: &Probe, format: &CStr, date: &Tm, wanted: &str) -> Outcome {
    let mut text = buffer::<64>(b"");
    // SAFETY: the size is the buffer's, and the format names no zone.
    let length = unsafe { strftime(text.as_mut_ptr(), text.len(), format.as_ptr(), date) };
    probe.holds(format_args!("{format:?}"), &text[..length.min(64)], wanted.as_bytes())
}

// SAFETY: the bodies own nothing, and every result fits its buffer.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("time-stores-what-it-returns", &time, Spec, |probe| {
            let mut stored = -1;
            let returned = time(&mut stored);
            probe.equal("the time is after the epoch", returned > 0, true)?;
            probe.equal("the stored time less the returned one", stored.wrapping_sub(returned), 0)
        }),
        Check::new("difftime-subtracts-its-second-argument", &difftime, Spec, |probe| {
            probe.equal("the difference", difftime(1, 5_000_000_001), -5e9)
        }),
        Check::new("gmtime-starts-at-1970", &gmtime, Spec, |probe| {
            is_utc(probe, 0, [1970, 1, 1, 0, 0, 0])
        }),
        Check::new("gmtime-counts-days-from-zero", &gmtime, Spec, |probe| {
            let last_of_2024 = split(probe, *gmtime, 1_735_689_599)?;
            probe.equal("the day of the year", last_of_2024.day_of_year, 365)?;
            probe.equal("the day of the week", last_of_2024.weekday, 2)
        }),
        Check::new("gmtime-knows-which-centuries-leap", &gmtime, Spec, |probe| {
            is_utc(probe, 951_782_400, [2000, 2, 29, 0, 0, 0])?;
            is_utc(probe, 4_107_542_400, [2100, 3, 1, 0, 0, 0])
        }),
        Check::new("gmtime-passes-2038", &gmtime, Spec, |probe| {
            is_utc(probe, 1 << 31, [2038, 1, 19, 3, 14, 8])
        }),
        Check::new("gmtime-goes-before-1970", &gmtime, Implementations, |probe| {
            is_utc(probe, -1, [1969, 12, 31, 23, 59, 59])
        }),
        Check::new("mktime-carries-between-fields", &mktime, Spec, |probe| {
            let (_, fields) = make([2022, 13, 45, 11, 59, 61]);
            probe.equal("month 13, day 45, 11:59:61", date(&fields), [2023, 2, 14, 12, 0, 1])
        }),
        Check::new("mktime-borrows-for-day-zero", &mktime, Spec, |probe| {
            let (_, fields) = make([2020, 3, 0, 12, -1, 0]);
            probe.equal("0 March 2020, minute -1", date(&fields), [2020, 2, 29, 11, 59, 0])
        }),
        Check::new("mktime-fills-in-the-days", &mktime, Spec, |probe| {
            let (_, fields) = make([2021, 7, 14, 12, 0, 0]);
            probe.equal("the day of the week", fields.weekday, 3)?;
            probe.equal("the day of the year", fields.day_of_year, 194)
        }),
        Check::new("localtime-undoes-mktime", &localtime, Spec, |probe| {
            let noon = [2021, 7, 14, 12, 34, 56];
            probe.equal("the date", date(&split(probe, *localtime, make(noon).0)?), noon)
        })
        .needs(&["055-calendar/mktime-fills-in-the-days"]),
        Check::new("asctime-pads-the-day-with-a-space", &asctime, Spec, |probe| {
            let text = string(asctime(&SUNDAY));
            probe.equal("the text", text, Some(Bytes(b"Sun Jan  3 00:05:09 2021\n")))
        }),
        Check::new("strftime-pads-numbers", &strftime, Spec, |probe| {
            writes(
                probe,
                c"%Y-%m-%d %H:%M:%S %j [%e] %%",
                &SUNDAY,
                "2021-01-03 00:05:09 003 [ 3] %",
            )
        }),
        Check::new("strftime-names-days-and-months", &strftime, Spec, |probe| {
            writes(probe, c"%a %A %b %B", &SUNDAY, "Sun Sunday Jan January")
        }),
        Check::new("strftime-calls-midnight-twelve", &strftime, Spec, |probe| {
            writes(probe, c"%I %p", &SUNDAY, "12 AM")?;
            writes(probe, c"%I %p", &tm([2021, 1, 3, 12, 0, 0], 0, 2), "12 PM")
        }),
        Check::new("strftime-numbers-weeks-three-ways", &strftime, Spec, |probe| {
            writes(probe, c"%G-W%V-%u %U %W %w", &SUNDAY, "2020-W53-7 01 00 0")
        }),
        Check::new("strftime-needs-room-for-the-nul", &strftime, Spec, |probe| {
            let mut text = buffer::<6>(b"");
            let mut year = |size| strftime(text.as_mut_ptr(), size, c"%Y".as_ptr(), &SUNDAY);
            probe.equal("the length in 4 bytes", year(4), 0)?;
            probe.equal("the length in 5 bytes", year(5), 4)?;
            probe.holds("the buffer", &text, b"2021\0#")
        }),
    ]
};
