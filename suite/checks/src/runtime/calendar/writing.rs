//! Dates as text, against a `strftime` of our own for the C locale.

use core::fmt::{self, Write};

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Bytes, Check, Outcome, Probe, functions};

use super::days::{DAY, Shown, days_to, join, split, times_in, tm};
use super::zones::in_a_fixed_zone;
use crate::runtime::buffers::{UNTOUCHED, string};
use crate::runtime::functions::{Tm, TmFields, asctime, strftime};

functions! {
    import "libSceLibcInternal" {
        fn ctime(time: &i64) -> *const u8;
        fn wcsftime(to: *mut u8, size: usize, format: *const u8, time: *const Tm) -> usize;
    }
}

const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// All of ISO C's, but for the two that name the zone.
const CONVERSIONS: &str = "%a %A %b %B %c %C %d %D %e %F %g %G %h %H %I %j %m %M %n %p %r %R %S %t %T \
    %u %U %V %w %W %x %X %y %Y %% %Ec %EC %Ex %EX %Ey %EY %Od %Oe %OH %OI %Om %OM %OS %Ou %OU %OV %Ow \
    %OW %Oy <%d|%b>";
const ASCTIME: &str = "%c\n";
const ROOM: usize = 48;

type Text = heapless::String<ROOM>;

fn write_date(out: &mut Text, format: &str, date: &TmFields) -> fmt::Result {
    let TmFields { second, minute, hour, day, month, weekday, day_of_year, .. } = *date;
    let (year, from_monday) = (date.year + 1900, (weekday + 6) % 7);
    // ISO 8601 gives a week to the year that has its Thursday.
    let thursday = || split(join(date) + i64::from(3 - from_monday) * DAY);
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        if character != '%' {
            out.write_char(character)?;
            continue;
        }
        let two_digits = |out: &mut Text, number| write!(out, "{number:02}");
        match characters.find(|&it| it != 'E' && it != 'O').ok_or(fmt::Error)? {
            'a' => out.write_str(&DAYS[weekday as usize][..3]),
            'A' => out.write_str(DAYS[weekday as usize]),
            'b' | 'h' => out.write_str(&MONTHS[month as usize][..3]),
            'B' => out.write_str(MONTHS[month as usize]),
            'c' => write_date(out, "%a %b %e %T %Y", date),
            'C' => two_digits(out, year / 100),
            'd' => two_digits(out, day),
            'D' | 'x' => write_date(out, "%m/%d/%y", date),
            'e' => write!(out, "{day:2}"),
            'F' => write_date(out, "%Y-%m-%d", date),
            'g' => write_date(out, "%y", &thursday()),
            'G' => write_date(out, "%Y", &thursday()),
            'H' => two_digits(out, hour),
            'I' => two_digits(out, (hour + 11) % 12 + 1),
            'j' => write!(out, "{:03}", day_of_year + 1),
            'm' => two_digits(out, month + 1),
            'M' => two_digits(out, minute),
            'n' => out.write_char('\n'),
            'p' => out.write_str(if hour < 12 { "AM" } else { "PM" }),
            'r' => write_date(out, "%I:%M:%S %p", date),
            'R' => write_date(out, "%H:%M", date),
            'S' => two_digits(out, second),
            't' => out.write_char('\t'),
            'T' | 'X' => write_date(out, "%H:%M:%S", date),
            'u' => write!(out, "{}", from_monday + 1),
            'U' => two_digits(out, (day_of_year + 7 - weekday) / 7),
            'V' => two_digits(out, thursday().day_of_year / 7 + 1),
            'w' => write!(out, "{weekday}"),
            'W' => two_digits(out, (day_of_year + 7 - from_monday) / 7),
            'y' => two_digits(out, year % 100),
            'Y' => write!(out, "{year}"),
            other => out.write_char(other),
        }?;
    }
    Ok(())
}

fn written(format: &str, date: &TmFields) -> Text {
    let mut text = Text::new();
    write_date(&mut text, format, date).expect("the formats are whole, and their texts fit");
    text
}

fn dates() -> impl Iterator<Item = TmFields> {
    times_in([1999, 2000, 2024, 1900, 1000, 9998].into_iter()).map(split)
}

/// The week around each new year, through all the fourteen kinds of year.
fn turns_of_the_year() -> impl Iterator<Item = TmFields> {
    (2000..2029).flat_map(|year| (-4..7).map(move |day| split((days_to(year, 0) + day) * DAY)))
}

/// `strftime` or `wcsftime`, with the size of its characters.
type Writer = (usize, unsafe extern "C" fn(*mut u8, usize, *const u8, *const Tm) -> usize);

/// The text must fit with one character to spare, and then no longer.
fn writes(probe: &Probe, (width, write): Writer, format: &str, date: TmFields) -> Outcome {
    #[repr(align(4))]
    struct Buffer([u8; 4 * ROOM]);
    let widened = |text: &str| {
        let mut wide = Buffer([UNTOUCHED; _]);
        wide.0[..(text.len() + 1) * width].fill(0);
        text.bytes().enumerate().for_each(|(at, byte)| wide.0[at * width] = byte);
        wide
    };
    let text = written(format, &date);
    let (pattern, mut seen) = (widened(format), Buffer([UNTOUCHED; _]));
    // SAFETY: the size is within the buffer, and the format ends in a NUL.
    let write = |to: &mut Buffer, size| unsafe {
        write(to.0.as_mut_ptr(), size, pattern.0.as_ptr(), &tm(date))
    };
    let what = format_args!("{format:?} of {:?}", Shown(date));
    probe.equal(
        format_args!("{what}, with no room for the NUL"),
        write(&mut seen, text.len()),
        0,
    )?;
    probe.equal(
        format_args!("{what}, the byte after the size"),
        seen.0[text.len() * width],
        UNTOUCHED,
    )?;
    let (length, shown) = (write(&mut seen, text.len() + 1), (text.len() + 2) * width);
    probe.equal(
        what,
        (length, Bytes(&seen.0[..shown])),
        (text.len(), Bytes(&widened(&text).0[..shown])),
    )
}

fn writes_every_conversion(probe: &Probe, writer: Writer) -> Outcome {
    let formats = || CONVERSIONS.split(' ');
    dates().try_for_each(|date| {
        formats().try_for_each(|format| writes(probe, writer, format, date))
    })?;
    turns_of_the_year().try_for_each(|date| writes(probe, writer, "%G %g %V %U %W", date))
}

// SAFETY: the bodies own nothing, and every date has a year of four digits.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("strftime-writes-every-conversion", &strftime, Spec, |probe| {
            unsafe extern "C" fn narrow(
                to: *mut u8,
                size: usize,
                format: *const u8,
                time: *const Tm,
            ) -> usize {
                // SAFETY: only the type of the format's characters differs.
                unsafe { strftime(to, size, format.cast(), time) }
            }
            writes_every_conversion(probe, (1, narrow))
        }),
        Check::new("wcsftime-writes-every-conversion", &wcsftime, Spec, |probe| {
            writes_every_conversion(probe, (if ABI.is_console { 2 } else { 4 }, *wcsftime))
        }),
        Check::new("asctime-writes-every-day-and-month", &asctime, Spec, |probe| {
            dates().chain(times_in(2001..2020).map(split)).try_for_each(|date| {
                let (seen, wanted) = (string(asctime(&tm(date))), written(ASCTIME, &date));
                probe.equal(format_args!("{:?}", Shown(date)), seen, Some(Bytes(wanted.as_bytes())))
            })
        }),
        Check::new("ctime-writes-the-local-time", &ctime, Spec, |probe| {
            let offset = in_a_fixed_zone(probe)?;
            times_in(2030..2040).try_for_each(|time| {
                let (seen, wanted) =
                    (string(ctime(&time)), written(ASCTIME, &split(time + offset)));
                probe.equal(format_args!("time {time}"), seen, Some(Bytes(wanted.as_bytes())))
            })
        })
        .needs(&["055-calendar/mktime-fills-in-the-days"]),
    ]
};
