//! libSceRtc. A tick is a microsecond since the start of the year 1.
//!
//! Where a rule is not a standard's, it is from fpPS4 and shadPS4.

pub mod arithmetic;
pub mod calendar;
pub mod text;

use faultpad_core::Observed;

use super::oracle::calendar::*;
use super::*;

functions! {
    late "libSceRtc" {
        fn sceRtcGetTickResolution() -> u32;
        fn sceRtcIsLeapYear(year: c_int) -> c_int;
        fn sceRtcConvertUtcToLocalTime(utc: &i64, local: &mut i64) -> c_int;
    }
}

// SAFETY: the calls take no pointer.
static LIBRARY: Library = Library::new("libSceRtc", Module::Preloaded(0x8000_0020), || unsafe {
    answers(&sceRtcGetTickResolution, |call| call())
        || answers(&sceRtcIsLeapYear, |call| call(2000))
});

const fn rtc_section(id: &'static str, title: &'static str, checks: &'static [Check]) -> Section {
    section(id, title, "libSceRtc", |probe| LIBRARY.load(probe), checks)
}

const INVALID_POINTER: c_int = error(0x80B5_0002);

/// Every field differs from the others.
const SAMPLE: Date = date([2013, 11, 15], [21, 43, 58]).and_microseconds(654_321);
/// What a date holds before a call writes to it.
const NO_DATE: Date = date([7777; 3], [77; 3]);

impl Observed for Date {}

/// Says how far off a tick is, which tells more than two numbers of 17 digits.
fn tick_is(probe: &Probe, what: impl Display, seen: i64, wanted: i64) -> Outcome {
    let distance = seen.abs_diff(wanted);
    let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s")];
    let whole = units.into_iter().find(|&(unit, _)| distance.is_multiple_of(unit as u64));
    let ((unit, name), side) =
        (whole.unwrap_or((1, "us")), if seen < wanted { "early" } else { "late" });
    if distance == 0 {
        return Ok(());
    }
    probe.fail(format_args!(
        "{what}: wanted tick {wanted}, saw one {} {name} {side}",
        distance / unit as u64
    ))
}

/// How far the platform's time zone is east of UTC at that moment.
fn local_offset(probe: &Probe, utc: i64) -> Outcome<i64> {
    let mut local = 0;
    // SAFETY: both ticks are valid.
    unsafe { must!(probe, sceRtcConvertUtcToLocalTime(&utc, &mut local)) };
    let offset = local.wrapping_sub(utc);
    let is_a_zone = (-12 * HOUR..=14 * HOUR).contains(&offset) && offset % (15 * MINUTE) == 0;
    probe.equal("local time is UTC plus the offset of a time zone", is_a_zone, true)?;
    Ok(offset)
}

/// What a check that calls [`local_offset`] needs.
const LOCAL_TIME: &[&str] = &["071-rtc/local-time-is-a-zone"];
