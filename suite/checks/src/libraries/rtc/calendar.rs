//! Dates, ticks, the clock, and other systems' timestamps.

use super::*;

pub static SECTION: Section = rtc_section("071-rtc", "Dates and ticks", CHECKS);

// A date is passed as `&mut` even where it is only read, because some emulators write to it.
functions! {
    late "libSceRtc" {
        fn sceRtcGetDaysInMonth(year: c_int, month: c_int) -> c_int;
        fn sceRtcGetDayOfWeek(year: c_int, month: c_int, day: c_int) -> c_int;
        fn sceRtcCheckValid(date: Option<&mut Date>) -> c_int;
        fn sceRtcGetTick(date: &mut Date, tick: Option<&mut i64>) -> c_int;
        fn sceRtcSetTick(date: &mut Date, tick: Option<&i64>) -> c_int;
        fn sceRtcGetTime_t(date: &mut Date, seconds: &mut i64) -> c_int;
        fn sceRtcSetTime_t(date: &mut Date, seconds: i64) -> c_int;
        fn sceRtcGetWin32FileTime(date: &mut Date, time: &mut i64) -> c_int;
        fn sceRtcSetWin32FileTime(date: &mut Date, time: i64) -> c_int;
        fn sceRtcGetDosTime(date: &mut Date, time: &mut u32) -> c_int;
        fn sceRtcSetDosTime(date: &mut Date, time: u32) -> c_int;
        fn sceRtcGetCurrentTick(tick: Option<&mut i64>) -> c_int;
        fn sceRtcGetCurrentClock(date: &mut Date, minutes_east: c_int) -> c_int;
        fn sceRtcGetCurrentClockLocalTime(date: &mut Date) -> c_int;
        fn sceRtcConvertLocalTimeToUtc(local: &i64, utc: &mut i64) -> c_int;
    }
    import "libkernel" {
        fn sceKernelGettimeofday(time: &mut [i64; 2]) -> c_int;
    }
}

const INVALID_YEAR: c_int = error(0x80B5_0008);
const INVALID_MONTH: c_int = error(0x80B5_0009);
const INVALID_DAY: c_int = error(0x80B5_000A);

const INVALID_DATES: &[(&str, (Date, c_int))] = &[
    ("year-0", (Date { year: 0, ..SAMPLE }, INVALID_YEAR)),
    ("year-10000", (Date { year: 10000, ..SAMPLE }, INVALID_YEAR)),
    ("month-0", (Date { month: 0, ..SAMPLE }, INVALID_MONTH)),
    ("month-13", (Date { month: 13, ..SAMPLE }, INVALID_MONTH)),
    ("day-0", (Date { day: 0, ..SAMPLE }, INVALID_DAY)),
    ("november-31", (Date { day: 31, ..SAMPLE }, INVALID_DAY)),
    ("february-29-of-1900", (date([1900, 2, 29], [0; 3]), INVALID_DAY)),
    ("hour-24", (Date { hour: 24, ..SAMPLE }, error(0x80B5_000B))),
    ("minute-60", (Date { minute: 60, ..SAMPLE }, error(0x80B5_000C))),
    ("second-60", (Date { second: 60, ..SAMPLE }, error(0x80B5_000D))),
    ("microsecond-1000000", (SAMPLE.and_microseconds(1_000_000), error(0x80B5_000E))),
];

/// Dates in both ends of the range, in each kind of century, and around the usual epochs.
fn dates() -> impl Iterator<Item = Date> {
    month_ends([1, 4, 100, 400, 1582, 1601, 1900, 1969, 1970, 2000, 2023, 2024, 2038, 2100, 9999])
}

type ForEach = fn(&mut dyn FnMut(Date) -> Outcome) -> Outcome;

const MOMENTS: &[(&str, ForEach)] = &[
    ("across-the-years", |visit| dates().try_for_each(visit)),
    ("through-a-day", |visit| minutes_of_a_day().try_for_each(visit)),
];

fn since(epoch_year: u16, moment: Date) -> i64 {
    moment.tick() - date([epoch_year, 1, 1], [0; 3]).tick()
}

/// A title that declares an SDK before 3.00 has a `time_t` of 32 bits, which lasts until 2106.
fn unix_dates() -> impl Iterator<Item = Date> {
    dates().filter(|it| (1970..2106).contains(&it.year)).map(|it| it.and_microseconds(0))
}

fn windows_dates() -> impl Iterator<Item = Date> {
    dates().filter(|it| it.year >= 1601)
}

/// Dates with their form in a FAT directory entry, which counts seconds in twos.
fn dos_dates(years: [u16; 3]) -> impl Iterator<Item = (Date, u32)> {
    month_ends(years).map(|it| {
        let day = u32::from((it.year - 1980) << 9 | it.month << 5 | it.day);
        let time = u32::from(it.hour << 11 | it.minute << 5 | (it.second / 2));
        (Date { second: it.second & !1, microsecond: 0, ..it }, day << 16 | time)
    })
}

/// The call must turn `input` into that date.
fn gives_date(
    probe: &Probe,
    input: impl Display,
    wanted: Date,
    call: impl FnOnce(&mut Date) -> c_int,
) -> Outcome {
    let mut seen = NO_DATE;
    probe.status(&input, call(&mut seen), 0)?;
    probe.equal(input, seen, wanted)
}

/// The call must turn that date into `wanted`, in a variable that held `before`.
fn gives_number<T: Observed>(
    probe: &Probe,
    input: Date,
    [before, wanted]: [T; 2],
    call: impl FnOnce(&mut Date, &mut T) -> c_int,
) -> Outcome {
    let mut seen = before;
    probe.status(format_args!("{input:?}"), call(&mut { input }, &mut seen), 0)?;
    probe.equal(format_args!("{input:?}"), seen, wanted)
}

fn kernel_tick(probe: &Probe) -> Outcome<i64> {
    let mut time = [0; 2];
    // SAFETY: a `timeval` is two words.
    if unsafe { sceKernelGettimeofday(&mut time) } != 0 || !(1..1 << 36).contains(&time[0]) {
        return probe.skip("sceKernelGettimeofday does not give the time");
    }
    Ok(date([1970, 1, 1], [0; 3]).tick() + time[0] * SECOND)
}

/// The tick that `read` gives must lie between two readings of the kernel's clock.
fn is_now(probe: &Probe, read: impl FnOnce() -> Outcome<i64>) -> Outcome {
    let (before, seen, after) = (kernel_tick(probe)?, read()?, kernel_tick(probe)?);
    let is_between = (before - SECOND..after + 2 * SECOND).contains(&seen);
    probe.equal("it agrees with sceKernelGettimeofday", is_between, true)
}

fn clock_is_now(probe: &Probe, offset: i64, call: impl FnOnce(&mut Date) -> c_int) -> Outcome {
    is_now(probe, || {
        let mut clock = NO_DATE;
        probe.status("the call", call(&mut clock), 0)?;
        probe.equal("it wrote a date", clock.year <= 9999 && clock.month <= 12, true)?;
        Ok(clock.tick() - offset)
    })
}

// SAFETY: the bodies own nothing, and pass references or a null that the library tests for.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("tick-is-a-microsecond", &sceRtcGetTickResolution, Implementations, |probe| {
            probe.equal("the ticks in a second", sceRtcGetTickResolution(), 1_000_000)
        }),
        Check::new("leap-years-are-gregorian", &sceRtcIsLeapYear, Spec, |probe| {
            (1..=9999).try_for_each(|year| {
                let seen = sceRtcIsLeapYear(year.into());
                probe.equal(format_args!("year {year}"), seen, is_leap(year).into())
            })
        }),
        Check::new("leap-year-refuses-year-0", &sceRtcIsLeapYear, Implementations, |probe| {
            probe.status("year 0", sceRtcIsLeapYear(0), INVALID_YEAR)
        }),
        Check::new("months-have-their-lengths", &sceRtcGetDaysInMonth, Spec, |probe| {
            dates().try_for_each(|Date { year, month, .. }| {
                let seen = sceRtcGetDaysInMonth(year.into(), month.into());
                probe.equal(format_args!("{year}-{month}"), seen, days_in_month(year, month).into())
            })
        }),
        Check::new("month-length-needs-a-month", &sceRtcGetDaysInMonth, Implementations, |probe| {
            probe.status("month 0", sceRtcGetDaysInMonth(2000, 0), INVALID_MONTH)?;
            probe.status("month 13", sceRtcGetDaysInMonth(2000, 13), INVALID_MONTH)?;
            probe.status("year 0", sceRtcGetDaysInMonth(0, 1), INVALID_YEAR)
        }),
        Check::new("weekdays-are-gregorian", &sceRtcGetDayOfWeek, Spec, |probe| {
            dates().try_for_each(|it| {
                let seen = sceRtcGetDayOfWeek(it.year.into(), it.month.into(), it.day.into());
                probe.equal(format_args!("{it:?}"), seen, it.weekday())
            })
        }),
        Check::new("weekday-needs-a-date", &sceRtcGetDayOfWeek, Implementations, |probe| {
            probe.status("2023-02-29", sceRtcGetDayOfWeek(2023, 2, 29), INVALID_DAY)?;
            probe.status("month 13", sceRtcGetDayOfWeek(2023, 13, 1), INVALID_MONTH)?;
            probe.status("year 0", sceRtcGetDayOfWeek(0, 1, 1), INVALID_YEAR)
        }),
        Check::new("real-dates-are-valid", &sceRtcCheckValid, Implementations, |probe| {
            probe.status("null", sceRtcCheckValid(None), INVALID_POINTER)?;
            dates().chain(minutes_of_a_day()).try_for_each(|it| {
                probe.status(format_args!("{it:?}"), sceRtcCheckValid(Some(&mut { it })), 0)
            })
        }),
        Check::family(
            "invalid",
            &sceRtcCheckValid,
            Implementations,
            &Rows::new(INVALID_DATES, |probe, &(mut invalid, wanted)| {
                probe.status("the date", sceRtcCheckValid(Some(&mut invalid)), wanted)
            }),
        ),
        Check::family(
            "date-becomes-its-tick",
            &sceRtcGetTick,
            Spec,
            &Rows::new(MOMENTS, |probe, each| {
                each(&mut |it| {
                    gives_number(probe, it, [-1, it.tick()], |date, tick| {
                        sceRtcGetTick(date, Some(tick))
                    })
                })
            }),
        ),
        // OpenOrbis declares the date `const`.
        Check::new("date-is-only-read", &sceRtcGetTick, Assumed, |probe| {
            let (mut given, mut tick) = (SAMPLE, 0);
            must!(probe, sceRtcGetTick(&mut given, Some(&mut tick)));
            probe.differs("the tick", tick, 0)?;
            probe.equal("the date afterwards", given, SAMPLE)
        }),
        Check::new("invalid-date-has-no-tick", &sceRtcGetTick, Implementations, |probe| {
            probe.status("no tick", sceRtcGetTick(&mut { SAMPLE }, None), INVALID_POINTER)?;
            INVALID_DATES.iter().try_for_each(|&(name, (mut invalid, wanted))| {
                probe.status(name, sceRtcGetTick(&mut invalid, Some(&mut 0)), wanted)
            })
        }),
        Check::family(
            "tick-becomes-its-date",
            &sceRtcSetTick,
            Spec,
            &Rows::new(MOMENTS, |probe, each| {
                each(&mut |it| {
                    gives_date(probe, it.tick(), it, |date| sceRtcSetTick(date, Some(&it.tick())))
                })
            }),
        ),
        Check::new("date-needs-a-tick", &sceRtcSetTick, Implementations, |probe| {
            probe.status("no tick", sceRtcSetTick(&mut { SAMPLE }, None), INVALID_POINTER)
        }),
        Check::new("date-becomes-unix-time", &sceRtcGetTime_t, Spec, |probe| {
            unix_dates().try_for_each(|it| {
                let wanted = since(1970, it) / SECOND;
                gives_number(probe, it, [-1, wanted], |date, time| sceRtcGetTime_t(date, time))
            })
        }),
        Check::new("unix-time-becomes-its-date", &sceRtcSetTime_t, Spec, |probe| {
            unix_dates().try_for_each(|it| {
                let time = since(1970, it) / SECOND;
                gives_date(probe, time, it, |date| sceRtcSetTime_t(date, time))
            })
        }),
        Check::new("unix-time-starts-in-1970", &sceRtcGetTime_t, Assumed, |probe| {
            refused(probe, "1969", sceRtcGetTime_t(&mut Date { year: 1969, ..SAMPLE }, &mut 0))
        }),
        Check::new("date-becomes-windows-time", &sceRtcGetWin32FileTime, Spec, |probe| {
            windows_dates().try_for_each(|it| {
                let wanted = since(1601, it) * 10;
                gives_number(probe, it, [-1, wanted], |date, time| {
                    sceRtcGetWin32FileTime(date, time)
                })
            })
        }),
        Check::new("windows-time-becomes-its-date", &sceRtcSetWin32FileTime, Spec, |probe| {
            windows_dates().try_for_each(|it| {
                let time = since(1601, it) * 10;
                gives_date(probe, time, it, |date| sceRtcSetWin32FileTime(date, time))
            })
        }),
        Check::new("windows-time-starts-in-1601", &sceRtcGetWin32FileTime, Assumed, |probe| {
            let status = sceRtcGetWin32FileTime(&mut Date { year: 1600, ..SAMPLE }, &mut 0);
            refused(probe, "1600", status)
        }),
        Check::new("date-becomes-dos-time", &sceRtcGetDosTime, Spec, |probe| {
            dos_dates([1980, 2024, 2107]).try_for_each(|(it, wanted)| {
                gives_number(probe, it, [0, wanted], |date, time| sceRtcGetDosTime(date, time))
            })
        }),
        Check::new("dos-time-replaces-the-old-value", &sceRtcGetDosTime, Assumed, |probe| {
            dos_dates([1980, 2024, 2107]).try_for_each(|(it, wanted)| {
                gives_number(probe, it, [!0, wanted], |date, time| sceRtcGetDosTime(date, time))
            })
        }),
        Check::new("dos-time-has-128-years", &sceRtcGetDosTime, Assumed, |probe| {
            [1979, 2108].into_iter().try_for_each(|year| {
                let status = sceRtcGetDosTime(&mut Date { year, ..SAMPLE }, &mut 0);
                probe.status(year, status, INVALID_YEAR)
            })
        }),
        Check::family(
            "dos-time-becomes-its-date",
            &sceRtcSetDosTime,
            Spec,
            &Rows::new(
                &[("until-2043", [1980, 2024, 2043]), ("from-2044", [2044, 2100, 2107])],
                |probe, &years| {
                    dos_dates(years).try_for_each(|(it, time)| {
                        let input = format_args!("{time:#x}");
                        gives_date(probe, input, it, |date| sceRtcSetDosTime(date, time))
                    })
                },
            ),
        ),
        Check::new("current-tick-is-now", &sceRtcGetCurrentTick, Implementations, |probe| {
            is_now(probe, || {
                let mut tick = 0;
                must!(probe, sceRtcGetCurrentTick(Some(&mut tick)));
                Ok(tick)
            })
        }),
        Check::new("current-tick-needs-a-place", &sceRtcGetCurrentTick, Assumed, |probe| {
            probe.status("null", sceRtcGetCurrentTick(None), INVALID_POINTER)
        }),
        Check::new("clock-adds-its-zone", &sceRtcGetCurrentClock, Implementations, |probe| {
            [0, 540, -210].into_iter().try_for_each(|minutes| {
                let offset = i64::from(minutes) * MINUTE;
                clock_is_now(probe, offset, |clock| sceRtcGetCurrentClock(clock, minutes))
            })
        }),
        Check::new(
            "local-time-is-a-zone",
            &sceRtcConvertUtcToLocalTime,
            Implementations,
            |probe| local_offset(probe, SAMPLE.tick()).map(drop),
        ),
        Check::new(
            "local-time-converts-back",
            &sceRtcConvertLocalTimeToUtc,
            Implementations,
            |probe| {
                // No zone changes its clocks in the middle of January or July.
                [1, 7].into_iter().try_for_each(|month| {
                    let (utc, mut back) = (Date { month, ..SAMPLE }.tick(), 0);
                    let local = utc + local_offset(probe, utc)?;
                    must!(probe, sceRtcConvertLocalTimeToUtc(&local, &mut back));
                    tick_is(probe, "UTC again", back, utc)
                })
            },
        )
        .needs(LOCAL_TIME),
        Check::new(
            "local-clock-is-now",
            &sceRtcGetCurrentClockLocalTime,
            Implementations,
            |probe| {
                let offset = local_offset(probe, kernel_tick(probe)?)?;
                clock_is_now(probe, offset, |clock| sceRtcGetCurrentClockLocalTime(clock))
            },
        )
        .needs(LOCAL_TIME),
    ]
};
