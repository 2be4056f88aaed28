//! The oracle: the Gregorian calendar, by counting leap years.

use core::ffi::c_int;
use core::fmt;

use fastrand::Rng;
use faultpad_core::Observed;

use crate::runtime::functions::{Tm, TmFields};

pub const DAY: i64 = 86_400;

pub fn is_leap(year: i64) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

/// The days from 1970 to the first of a month, which is counted from 0 and may be out of range.
pub fn days_to(year: i64, month: i64) -> i64 {
    const BEFORE_MONTH: [i64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    let (year, month) = (year + month.div_euclid(12), month.rem_euclid(12));
    let leap_years_to =
        |year: i64| year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    let leap_days = leap_years_to(if month < 2 { year - 1 } else { year }) - leap_years_to(1969);
    (year - 1970) * 365 + leap_days + BEFORE_MONTH[month as usize]
}

/// Sunday is 0.
pub fn weekday(days: i64) -> i64 {
    (days + 4).rem_euclid(7)
}

/// The time in UTC of fields that may be out of range.
pub fn join(fields: &TmFields) -> i64 {
    let [year, month, day, hour, minute, second] =
        [fields.year, fields.month, fields.day, fields.hour, fields.minute, fields.second]
            .map(i64::from);
    (days_to(year + 1900, month) + day - 1) * DAY + hour * 3600 + minute * 60 + second
}

/// The fields of a time in UTC.
pub fn split(time: i64) -> TmFields {
    let (days, seconds) = (time.div_euclid(DAY), time.rem_euclid(DAY) as c_int);
    // 400 years have 146,097 days, so this guess is at most one year too late.
    let late = 1971 + (days * 400).div_euclid(146_097);
    let year = (late - 2..=late).rfind(|&year| days_to(year, 0) <= days).expect("a close guess");
    let month = (0..12).rfind(|&month| days_to(year, month) <= days).expect("January has begun");
    TmFields {
        second: seconds % 60,
        minute: seconds / 60 % 60,
        hour: seconds / 3600,
        day: (days - days_to(year, month) + 1) as c_int,
        month: month as c_int,
        year: (year - 1900) as c_int,
        weekday: weekday(days) as c_int,
        day_of_year: (days - days_to(year, 0)) as c_int,
        is_dst: 0,
    }
}

pub fn tm(fields: TmFields) -> Tm {
    Tm { fields, zone: [0; 3] }
}

/// Times within these years: both sides of the turn of each year, of February's end and of some
/// other month, and a random one.
pub fn times_in(years: impl Iterator<Item = i64>) -> impl Iterator<Item = i64> {
    let mut rng = Rng::with_seed(1970);
    years.flat_map(move |year| {
        let [start, march, other, end] =
            [0, 2, rng.i64(1..12), 12].map(|at| days_to(year, at) * DAY);
        let near_the_ends = [start + rng.i64(0..7 * DAY), end - rng.i64(1..7 * DAY)];
        [start, march - 1, march, other - 1, other, end - 1, rng.i64(start..end)]
            .into_iter()
            .chain(near_the_ends)
    })
}

/// Fields that are compared whole, and shown as a date.
#[derive(Clone, Copy)]
pub struct Shown(pub TmFields);

impl Shown {
    fn numbers(&self) -> [c_int; 9] {
        let TmFields { second, minute, hour, day, month, year, weekday, day_of_year, is_dst } =
            self.0;
        [year, month, day, hour, minute, second, weekday, day_of_year, is_dst.signum()]
    }
}

impl PartialEq for Shown {
    fn eq(&self, other: &Self) -> bool {
        self.numbers() == other.numbers()
    }
}

impl fmt::Debug for Shown {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [year, month, day, hour, minute, second, weekday, day_of_year, is_dst] =
            self.numbers().map(i64::from);
        write!(out, "{}-{:02}-{day:02} {hour:02}:{minute:02}:{second:02}", year + 1900, month + 1)?;
        write!(out, " (tm_wday {weekday}, tm_yday {day_of_year}, tm_isdst {is_dst})")
    }
}

impl Observed for Shown {}
