//! The Gregorian calendar of ISO 8601, in ticks: microseconds since the start of the year 1.

use core::fmt;

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// A date and a time of day, laid out as libSceRtc takes them.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Date {
    pub year: u16,
    pub month: u16,
    pub day: u16,
    pub hour: u16,
    pub minute: u16,
    pub second: u16,
    pub microsecond: u32,
}

pub const fn date([year, month, day]: [u16; 3], [hour, minute, second]: [u16; 3]) -> Date {
    Date { year, month, day, hour, minute, second, microsecond: 0 }
}

pub const fn is_leap(year: u16) -> bool {
    year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))
}

pub const fn days_in_month(year: u16, month: u16) -> u16 {
    match month {
        2 => 28 + is_leap(year) as u16,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

impl Date {
    pub const fn and_microseconds(self, microsecond: u32) -> Self {
        Self { microsecond, ..self }
    }

    pub fn tick(self) -> i64 {
        let years = i64::from(self.year) - 1;
        let months = (1..self.month).map(|month| i64::from(days_in_month(self.year, month)));
        let days = years * 365 + years / 4 - years / 100 + years / 400 + months.sum::<i64>();
        (days + i64::from(self.day) - 1) * DAY
            + i64::from(self.hour) * HOUR
            + i64::from(self.minute) * MINUTE
            + i64::from(self.second) * SECOND
            + i64::from(self.microsecond)
    }

    /// Sunday is 0. The year 1 began on a Monday.
    pub fn weekday(self) -> i32 {
        ((self.tick() / DAY + 1) % 7) as i32
    }

    /// The same day of another month, or that month's last day if it is too short.
    pub fn plus_months(self, months: i32) -> Self {
        let count = i32::from(self.year) * 12 + i32::from(self.month) - 1 + months;
        let (year, month) = ((count / 12) as u16, (count % 12 + 1) as u16);
        Self { year, month, day: self.day.min(days_in_month(year, month)), ..self }
    }
}

/// The first and last day of each month of these years, at varied times. The minutes stay below 36,
/// whose microseconds overflow 32 bits, so that only the checks of [`minutes_of_a_day`] see that.
pub fn month_ends(years: impl IntoIterator<Item = u16>) -> impl Iterator<Item = Date> {
    let months = years.into_iter().flat_map(|year| (1..=12).map(move |month| (year, month)));
    months.flat_map(|(year, month)| {
        let late = date([year, month, days_in_month(year, month)], [23, 35, 59]);
        let early = date([year, month, 1], [year % 24, (year + month) % 36, month * 5 - 5]);
        [early, late.and_microseconds(999_999)]
    })
}

/// The last microsecond of each minute of a day.
pub fn minutes_of_a_day() -> impl Iterator<Item = Date> {
    (0..24 * 60).map(|at| date([2016, 12, 31], [at / 60, at % 60, 59]).and_microseconds(999_999))
}

impl fmt::Debug for Date {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { year, month, day, hour, minute, second, microsecond } = self;
        write!(out, "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")?;
        if *microsecond == 0 { Ok(()) } else { write!(out, ".{microsecond:06}") }
    }
}
