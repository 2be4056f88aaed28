//! Timestamps as RFC 3339, RFC 2822 and HTTP write them.

use faultpad_core::Function;

use super::*;

pub static SECTION: Section = rtc_section("073-rtctext", "Timestamps as text", CHECKS);

type Format = Function<unsafe extern "C" fn(*mut u8, &i64, c_int) -> c_int>;
type FormatLocal = Function<unsafe extern "C" fn(*mut u8, &i64) -> c_int>;
type Parse = Function<unsafe extern "C" fn(&mut i64, *const c_char) -> c_int>;

functions! {
    late "libSceRtc" {
        fn sceRtcFormatRFC3339(text: *mut u8, utc: &i64, minutes_east: c_int) -> c_int;
        fn sceRtcFormatRFC3339Precise(text: *mut u8, utc: &i64, minutes_east: c_int) -> c_int;
        fn sceRtcFormatRFC2822(text: *mut u8, utc: &i64, minutes_east: c_int) -> c_int;
        fn sceRtcFormatRFC3339LocalTime(text: *mut u8, utc: &i64) -> c_int;
        fn sceRtcFormatRFC3339PreciseLocalTime(text: *mut u8, utc: &i64) -> c_int;
        fn sceRtcFormatRFC2822LocalTime(text: *mut u8, utc: &i64) -> c_int;
        fn sceRtcParseRFC3339(utc: &mut i64, text: *const c_char) -> c_int;
        fn sceRtcParseDateTime(utc: &mut i64, text: *const c_char) -> c_int;
    }
}

type Text = heapless::Vec<u8, 64>;

/// A date on the clocks of a zone, and that zone's minutes east of UTC.
#[derive(Clone, Copy)]
struct Zoned(Date, c_int);

impl Zoned {
    fn utc(self) -> i64 {
        self.0.tick() - i64::from(self.1) * MINUTE
    }
}

const NOON: Date = date([1997, 11, 21], [12, 5, 6]);

/// A moment, in RFC 3339 with no fraction, and in RFC 2822.
const WRITTEN: &[(&str, (Zoned, &str, &str))] = &[
    ("utc", (Zoned(NOON, 0), "1997-11-21T12:05:06Z", "Fri, 21 Nov 1997 12:05:06 +0000")),
    ("east", (Zoned(NOON, 780), "1997-11-21T12:05:06+13:00", "Fri, 21 Nov 1997 12:05:06 +1300")),
    ("west", (Zoned(NOON, -210), "1997-11-21T12:05:06-03:30", "Fri, 21 Nov 1997 12:05:06 -0330")),
    (
        "under-an-hour-west",
        (Zoned(NOON, -30), "1997-11-21T12:05:06-00:30", "Fri, 21 Nov 1997 12:05:06 -0030"),
    ),
    (
        "one-digit-minutes",
        (Zoned(NOON, 65), "1997-11-21T12:05:06+01:05", "Fri, 21 Nov 1997 12:05:06 +0105"),
    ),
];

const RFC_3339: &[(&str, (&CStr, Zoned))] = &[
    ("utc", (c"1997-11-21T12:05:06Z", Zoned(NOON, 0))),
    ("lower-case", (c"1997-11-21t12:05:06z", Zoned(NOON, 0))),
    ("east", (c"1997-11-21T12:05:06+05:45", Zoned(NOON, 345))),
    ("west", (c"1997-11-21T12:05:06-08:00", Zoned(NOON, -480))),
    ("tenths", (c"1997-11-21T12:05:06.5Z", Zoned(NOON.and_microseconds(500_000), 0))),
    ("hundredths", (c"1997-11-21T12:05:06.52Z", Zoned(NOON.and_microseconds(520_000), 0))),
    ("microseconds", (c"1997-11-21T12:05:06.000123Z", Zoned(NOON.and_microseconds(123), 0))),
    ("zero-fraction-and-zone", (c"1997-11-21T12:05:06.000+09:00", Zoned(NOON, 540))),
];

/// RFC 2822, and the two older forms that RFC 9110 has every HTTP client read.
const DATE_TIMES: &[(&str, (&CStr, Zoned))] = &[
    ("utc", (c"Fri, 21 Nov 1997 12:05:06 +0000", Zoned(NOON, 0))),
    ("gmt", (c"Fri, 21 Nov 1997 12:05:06 GMT", Zoned(NOON, 0))),
    ("east", (c"Fri, 21 Nov 1997 12:05:06 +0900", Zoned(NOON, 540))),
    ("west", (c"Fri, 21 Nov 1997 12:05:06 -0330", Zoned(NOON, -210))),
    ("named-zone", (c"Fri, 21 Nov 1997 12:05:06 EST", Zoned(NOON, -300))),
    ("one-digit-day", (c"Sat, 1 Nov 1997 12:05:06 +0000", Zoned(Date { day: 1, ..NOON }, 0))),
    ("rfc-850", (c"Friday, 21-Nov-97 12:05:06 GMT", Zoned(NOON, 0))),
    ("asctime", (c"Sat Nov  1 12:05:06 1997", Zoned(Date { day: 1, ..NOON }, 0))),
    ("rfc-3339", (c"1997-11-21T12:05:06Z", Zoned(NOON, 0))),
];

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const WEEKDAYS: [&str; 7] = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/// A day of each month, which between them fall on every weekday, in RFC 2822.
fn each_month() -> impl Iterator<Item = (Date, heapless::String<40>)> {
    (1..).zip(MONTHS).map(|(month, name)| {
        let day = Date { month, ..NOON };
        let weekday = WEEKDAYS[day.weekday() as usize];
        (day, heapless::format!("{weekday}, 21 {name} 1997 12:05:06 +0000\0").expect("it fits"))
    })
}

fn written(probe: &Probe, call: impl FnOnce(*mut u8) -> c_int) -> Outcome<Text> {
    let mut text = [UNWRITTEN; 64];
    probe.status("the call", call(text.as_mut_ptr()), 0)?;
    Ok(string_in(probe, &text)?.iter().copied().collect())
}

fn formatted(probe: &Probe, format: &Format, moment: Zoned) -> Outcome<Text> {
    // SAFETY: the buffer holds twice the longest timestamp.
    written(probe, |text| unsafe { format(text, &moment.utc(), moment.1) })
}

/// Splits the digits of the fraction off a timestamp, and spells UTC as `Z`. RFC 3339 leaves both
/// to the writer.
fn split_fraction(text: &[u8]) -> (Text, &[u8]) {
    let (seconds, rest) =
        text.split_at(text.iter().position(|&it| it == b'.').unwrap_or(text.len()));
    let rest = rest.get(1..).unwrap_or_default();
    let (fraction, zone) = rest.split_at(rest.iter().take_while(|it| it.is_ascii_digit()).count());
    let mut plain: Text = seconds.iter().chain(zone).copied().collect();
    if plain.ends_with(b"+00:00") {
        plain.truncate(plain.len() - 6);
        plain.extend(*b"Z");
    }
    (plain, fraction)
}

fn writes_rfc_3339(probe: &Probe, format: &Format, moment: Zoned, wanted: &str) -> Outcome {
    let (plain, _) = split_fraction(&formatted(probe, format, moment)?);
    probe.holds("the text, less any fraction", &plain, wanted.as_bytes())
}

/// The digits that are written must be right, and there must be `least_digits` of them. Rounding
/// and cutting give the same digits for these fractions.
fn writes_fractions(probe: &Probe, format: &Format, least_digits: usize) -> Outcome {
    [(432_101, b"432101"), (43_211, b"043211"), (4_321, b"004321")].into_iter().try_for_each(
        |(microseconds, digits)| {
            let text = formatted(probe, format, Zoned(NOON.and_microseconds(microseconds), 0))?;
            let (_, fraction) = split_fraction(&text);
            let wanted = &digits[..fraction.len().clamp(least_digits, 6)];
            probe.holds(format_args!("the fraction of {microseconds} us"), fraction, wanted)
        },
    )
}

fn writes_local_time(probe: &Probe, local: &FormatLocal, zoned: &Format) -> Outcome {
    let utc = SAMPLE.tick();
    let minutes = (local_offset(probe, utc)? / MINUTE) as c_int;
    // SAFETY: each buffer holds twice the longest timestamp.
    let (seen, wanted) = unsafe {
        (
            written(probe, |text| local(text, &utc))?,
            written(probe, |text| zoned(text, &utc, minutes))?,
        )
    };
    probe.equal("it is the text for the local zone", seen == wanted, true)
}

fn reads(probe: &Probe, parse: &Parse, &(text, moment): &(&CStr, Zoned)) -> Outcome {
    let mut tick = 0;
    // SAFETY: the text is terminated.
    probe.status(format_args!("{text:?}"), unsafe { parse(&mut tick, text.as_ptr()) }, 0)?;
    tick_is(probe, format_args!("{text:?}"), tick, moment.utc())
}

// SAFETY: the bodies own nothing, and pass terminated strings.
const CHECKS: &[Check] = unsafe {
    &[
        Check::family(
            "writes-rfc-3339",
            &sceRtcFormatRFC3339,
            Spec,
            &Rows::new(WRITTEN, |probe, &(moment, wanted, _)| {
                writes_rfc_3339(probe, &sceRtcFormatRFC3339, moment, wanted)
            }),
        ),
        Check::new("year-has-four-digits", &sceRtcFormatRFC3339, Spec, |probe| {
            let moment = Zoned(date([987, 6, 5], [4, 3, 2]), 0);
            writes_rfc_3339(probe, &sceRtcFormatRFC3339, moment, "0987-06-05T04:03:02Z")
        }),
        Check::new("fraction-keeps-its-zeros", &sceRtcFormatRFC3339, Spec, |probe| {
            writes_fractions(probe, &sceRtcFormatRFC3339, 0)
        }),
        Check::new("precise-is-rfc-3339", &sceRtcFormatRFC3339Precise, Spec, |probe| {
            let moment = Zoned(SAMPLE, -480);
            writes_rfc_3339(probe, &sceRtcFormatRFC3339Precise, moment, "2013-11-15T21:43:58-08:00")
        }),
        // Only the function's name says that it writes more than hundredths.
        Check::new("precise-keeps-milliseconds", &sceRtcFormatRFC3339Precise, Assumed, |probe| {
            writes_fractions(probe, &sceRtcFormatRFC3339Precise, 3)
        }),
        Check::family(
            "writes-rfc-2822",
            &sceRtcFormatRFC2822,
            Spec,
            &Rows::new(WRITTEN, |probe, &(moment, _, wanted)| {
                let text = formatted(probe, &sceRtcFormatRFC2822, moment)?;
                probe.holds("the text", &text, wanted.as_bytes())
            }),
        ),
        Check::new("writes-each-month-and-weekday", &sceRtcFormatRFC2822, Spec, |probe| {
            each_month().try_for_each(|(day, wanted)| {
                let text = formatted(probe, &sceRtcFormatRFC2822, Zoned(day, 0))?;
                probe.holds("the text", &text, wanted.trim_end_matches('\0').as_bytes())
            })
        }),
        Check::new("local-rfc-3339", &sceRtcFormatRFC3339LocalTime, Assumed, |probe| {
            writes_local_time(probe, &sceRtcFormatRFC3339LocalTime, &sceRtcFormatRFC3339)
        })
        .needs(LOCAL_TIME),
        Check::new("local-precise", &sceRtcFormatRFC3339PreciseLocalTime, Assumed, |probe| {
            writes_local_time(
                probe,
                &sceRtcFormatRFC3339PreciseLocalTime,
                &sceRtcFormatRFC3339Precise,
            )
        })
        .needs(LOCAL_TIME),
        Check::new("local-rfc-2822", &sceRtcFormatRFC2822LocalTime, Assumed, |probe| {
            writes_local_time(probe, &sceRtcFormatRFC2822LocalTime, &sceRtcFormatRFC2822)
        })
        .needs(LOCAL_TIME),
        Check::family(
            "reads-rfc-3339",
            &sceRtcParseRFC3339,
            Spec,
            &Rows::new(RFC_3339, |probe, row| reads(probe, &sceRtcParseRFC3339, row)),
        ),
        Check::new("rfc-3339-needs-a-zone", &sceRtcParseRFC3339, Spec, |probe| {
            refused(probe, "no zone", sceRtcParseRFC3339(&mut 0, c"1997-11-21T12:05:06".as_ptr()))
        }),
        Check::new("rfc-3339-refuses-other-text", &sceRtcParseRFC3339, Spec, |probe| {
            refused(probe, "words", sceRtcParseRFC3339(&mut 0, c"not a time, only words".as_ptr()))
        }),
        Check::family(
            "reads-date-time",
            &sceRtcParseDateTime,
            Spec,
            &Rows::new(DATE_TIMES, |probe, row| reads(probe, &sceRtcParseDateTime, row)),
        ),
        Check::new("reads-each-month-and-weekday", &sceRtcParseDateTime, Spec, |probe| {
            each_month().try_for_each(|(day, text)| {
                let text = CStr::from_bytes_with_nul(text.as_bytes()).expect("it is terminated");
                reads(probe, &sceRtcParseDateTime, &(text, Zoned(day, 0)))
            })
        }),
        Check::new("date-time-refuses-other-text", &sceRtcParseDateTime, Spec, |probe| {
            let status = sceRtcParseDateTime(&mut 0, c"this is no time, only some words".as_ptr());
            refused(probe, "words", status)
        }),
    ]
};
