//! Clocks and sleeping.

use faultpad_core::platform;

use super::support::*;

spellings! {
    pub fn clock_gettime(clock: c_int, time: &mut Timespec) -> c_int { libScePosix, sceKernelClockGettime as errno }
    fn clock_getres(clock: c_int, resolution: &mut Timespec) -> c_int { libScePosix, sceKernelClockGetres as errno }
    fn gettimeofday(seconds_and_microseconds: &mut [i64; 2], zone: usize) -> c_int { libScePosix, sceKernelGettimeofday as errno }
    pub fn nanosleep(request: &Timespec, remaining: Option<&mut Timespec>) -> c_int {
        libScePosix, underscore, sceKernelNanosleep as errno
    }
    pub fn usleep(microseconds: c_uint) -> c_int { libScePosix, sceKernelUsleep as errno }
    pub fn sleep(seconds: c_uint) -> c_uint { libScePosix, sceKernelSleep as plain }
}

functions! {
    import "libkernel" {
        fn sceKernelClockGettime(clock: c_int, time: &mut Timespec) -> c_int;
        fn sceKernelUsleep(microseconds: c_uint) -> c_int;
    }
}

const UNKNOWN_CLOCK: c_int = 1000;
/// One sleep that returns at once can last long enough by chance, on a busy machine.
const SLEEPS: usize = 3;
/// A console's timeouts count ticks of this length, and may end within the last one.
const CONSOLE_TICK: Duration = Duration::from_millis(1);
const UNWRITTEN: Timespec = Timespec { seconds: -1, nanoseconds: -1 };

pub static SECTION: Section =
    Section::new("050-time", "Timers and sleeping", "Clocks run, and sleeps last", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and pass references.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("monotonic-clock-advances", &clock_gettime, Spec, |probe| {
            let start = now(probe, ABI.CLOCK_MONOTONIC)?;
            probe.eventually("the clock has moved on", || {
                now(probe, ABI.CLOCK_MONOTONIC).is_ok_and(|time| time > start)
            })
        }),
        Check::new("monotonic-clock-never-goes-back", &clock_gettime, Spec, |probe| {
            let mut latest = now(probe, ABI.CLOCK_MONOTONIC)?;
            for _ in 0..1000 {
                let earlier = core::mem::replace(&mut latest, now(probe, ABI.CLOCK_MONOTONIC)?);
                probe.equal("a reading is before the last", latest < earlier, false)?;
            }
            Ok(())
        }),
        Check::new("threads-share-the-monotonic-clock", &clock_gettime, Spec, |probe| {
            let before = now(probe, ABI.CLOCK_MONOTONIC)?;
            let theirs = probe.elsewhere(|| {
                let mut time = UNWRITTEN;
                clock_gettime(ABI.CLOCK_MONOTONIC, &mut time);
                time
            })?;
            let ours = before..=now(probe, ABI.CLOCK_MONOTONIC)?;
            probe.equal("their reading lies between two of ours", ours.contains(&theirs), true)
        }),
        Check::new("real-time-counts-from-1970", &clock_gettime, Assumed, |probe| {
            let year = 1970 + now(probe, ABI.CLOCK_REALTIME)?.seconds / 31_556_952;
            probe.within("the year", year, 2000..2500)
        }),
        Check::new("thread-clock-advances-with-work", &clock_gettime, Spec, |probe| {
            let start = now(probe, ABI.CLOCK_THREAD_CPUTIME_ID)?;
            probe.eventually("the clock has moved on", || {
                (0..10_000).for_each(|step| _ = core::hint::black_box(step));
                now(probe, ABI.CLOCK_THREAD_CPUTIME_ID).is_ok_and(|time| time > start)
            })
        }),
        Check::new("unknown-clock-is-refused", &clock_gettime, Spec, |probe| {
            let mut time = UNWRITTEN;
            probe.refuses("clock 1000", ABI.EINVAL, || clock_gettime(UNKNOWN_CLOCK, &mut time))
        }),
        Check::new("resolution-is-20-ms-or-finer", &clock_getres, Spec, |probe| {
            let mut step = UNWRITTEN;
            must!(probe, clock_getres(ABI.CLOCK_REALTIME, &mut step));
            probe.equal("the resolution's seconds", step.seconds, 0)?;
            probe.within("its nanoseconds", step.nanoseconds, 1..=20_000_000)
        }),
        Check::new("unknown-clock-has-no-resolution", &clock_getres, Spec, |probe| {
            let mut step = UNWRITTEN;
            probe.refuses("clock 1000", ABI.EINVAL, || clock_getres(UNKNOWN_CLOCK, &mut step))
        }),
        Check::new("gettimeofday-agrees-with-real-time", &gettimeofday, Spec, |probe| {
            let (before, mut time) = (now(probe, ABI.CLOCK_REALTIME)?, [-1; 2]);
            must!(probe, gettimeofday(&mut time, 0));
            probe.equal(
                "the microseconds are in range",
                (0..1_000_000).contains(&time[1]),
                true,
            )?;
            let seconds = before.seconds - 1..=now(probe, ABI.CLOCK_REALTIME)?.seconds + 1;
            probe.equal("the seconds are CLOCK_REALTIME's", seconds.contains(&time[0]), true)
        }),
        Check::new("nanosleep-lasts-as-long-as-asked", &nanosleep, Spec, |probe| {
            (0..SLEEPS).try_for_each(|_| {
                lasts(probe, ABI.CLOCK_REALTIME, |_| {
                    probe.completes(nanosleep.name(), || nanosleep(&Timespec::of(MOMENT), None))
                })
            })
        }),
        Check::new("nanosleep-refuses-a-billion-nanoseconds", &nanosleep, Spec, |probe| {
            probe.refuses("the sleep", ABI.EINVAL, || nanosleep(&Timespec::MALFORMED, None))
        }),
        Check::new("nanosleep-refuses-negative-nanoseconds", &nanosleep, Spec, |probe| {
            let request = Timespec { seconds: 0, nanoseconds: -1 };
            probe.refuses("the sleep", ABI.EINVAL, || nanosleep(&request, None))
        }),
        Check::new("usleep-lasts-as-long-as-asked", &usleep, Derived, |probe| {
            sleeps(probe, || usleep(MOMENT_IN_MICROSECONDS))
        }),
        Check::new(
            "sce-usleep-lasts-as-long-as-asked",
            &sceKernelUsleep,
            Implementations,
            |probe| sleeps(probe, || sceKernelUsleep(MOMENT_IN_MICROSECONDS)),
        ),
        Check::new(
            "sce-clock-is-the-posix-one",
            &sceKernelClockGettime,
            Implementations,
            |probe| {
                let (before, mut time) = (now(probe, ABI.CLOCK_MONOTONIC)?, UNWRITTEN);
                must!(probe, sceKernelClockGettime(ABI.CLOCK_MONOTONIC, &mut time));
                let posix = before..=now(probe, ABI.CLOCK_MONOTONIC)?;
                probe.equal("it lies between two of clock_gettime's", posix.contains(&time), true)
            },
        ),
        Check::new(
            "sce-clock-refuses-an-unknown-id",
            &sceKernelClockGettime,
            Implementations,
            |probe| {
                let status = sceKernelClockGettime(UNKNOWN_CLOCK, &mut Timespec::default());
                probe.status("clock 1000", status, sce_error(ABI.EINVAL))
            },
        ),
        Check::new("gettimeofday-counts-microseconds", &gettimeofday, Spec, |probe| {
            // A second try allows for a clock that was set meanwhile.
            let lies_between = || {
                let (before, mut time) = (now(probe, ABI.CLOCK_REALTIME)?, [-1; 2]);
                must!(probe, gettimeofday(&mut time, 0));
                let time = Timespec { seconds: time[0], nanoseconds: time[1].saturating_mul(1000) };
                Ok(before <= time.plus(CONSOLE_TICK)
                    && time <= now(probe, ABI.CLOCK_REALTIME)?.plus(CONSOLE_TICK))
            };
            probe.equal(
                "it lies between two of clock_gettime's",
                lies_between()? || lies_between()?,
                true,
            )
        }),
        Check::new("each-console-clock-follows-its-base", &clock_gettime, Derived, |probe| {
            let (real, monotonic) = (ABI.CLOCK_REALTIME, ABI.CLOCK_MONOTONIC);
            // The precise and fast forms of uptime, real time and monotonic time, and whole seconds.
            let clocks = [
                (5, monotonic),
                (7, monotonic),
                (8, monotonic),
                (9, real),
                (10, real),
                (11, monotonic),
                (12, monotonic),
                (13, real),
            ];
            clocks.into_iter().try_for_each(|(clock, base)| {
                let (before, time, after) =
                    (now(probe, base)?, now(probe, clock)?, now(probe, base)?);
                let agrees = (before.seconds - 2..=after.seconds + 1).contains(&time.seconds);
                probe.equal(format_args!("clock {clock} agrees with clock {base}"), agrees, true)
            })
        })
        .listed_on(&CONSOLE),
        Check::new("process-clock-is-the-process-time", &clock_gettime, Implementations, |probe| {
            const CLOCK_PROCTIME: c_int = 15;
            let (before, time, after) =
                (platform::now(), now(probe, CLOCK_PROCTIME)?, platform::now());
            let agrees = Timespec::of(before) <= time.plus(CONSOLE_TICK)
                && time <= Timespec::of(after + CONSOLE_TICK);
            probe.equal("it lies between two of sceKernelGetProcessTime's", agrees, true)
        })
        .listed_on(&CONSOLE),
    ]
};

/// Reads a clock, and sees that the reading is well formed.
pub fn now(probe: &Probe, clock: c_int) -> Outcome<Timespec> {
    let mut time = UNWRITTEN;
    // SAFETY: it writes only `time`.
    unsafe { must!(probe, clock_gettime(clock, &mut time)) };
    probe.within("clock_gettime's nanoseconds", time.nanoseconds, 0..1_000_000_000)?;
    Ok(time)
}

fn sleeps(probe: &Probe, call: impl Fn() -> c_int) -> Outcome {
    (0..SLEEPS)
        .try_for_each(|_| probe.status("the sleep", probe.takes_a_moment("the sleep", &call)?, 0))
}

/// A [`MOMENT`] from now.
pub fn deadline(probe: &Probe, clock: c_int) -> Outcome<Timespec> {
    Ok(now(probe, clock)?.plus(MOMENT))
}

/// A timed wait must end with `ETIMEDOUT`, and not before its deadline.
pub fn times_out(
    probe: &Probe,
    clock: c_int,
    wait: impl FnOnce(Timespec) -> Outcome<c_int>,
) -> Outcome {
    lasts(probe, clock, |end| probe.status("the timed wait", wait(end)?, ABI.ETIMEDOUT))
}

/// A call that is given a [`deadline`] must not return before it, within the clock's granularity.
fn lasts(probe: &Probe, clock: c_int, call: impl FnOnce(Timespec) -> Outcome) -> Outcome {
    let (start, end) = (platform::now(), deadline(probe, clock)?);
    call(end)?;
    let granularity = if ABI.is_console { CONSOLE_TICK } else { Duration::ZERO };
    // The second test allows for a real-time clock that was set back meanwhile.
    let is_up = now(probe, clock)?.plus(granularity) >= end
        || platform::now().saturating_sub(start) >= MOMENT;
    probe.equal("the time was up when it returned", is_up, true)
}

/// A deadline that is not meant to run out.
pub fn in_ages(probe: &Probe) -> Outcome<Timespec> {
    Ok(now(probe, ABI.CLOCK_REALTIME)?.plus(AGES))
}

/// For the spellings that take a timeout. It is at least 1, since 0 might mean no limit.
pub fn microseconds_until(deadline: &Timespec) -> u64 {
    let mut time = Timespec::default();
    // SAFETY: it writes only `time`.
    unsafe { clock_gettime(ABI.CLOCK_REALTIME, &mut time) };
    let seconds = deadline.seconds.saturating_sub(time.seconds).saturating_mul(1_000_000);
    let left = seconds.saturating_add((deadline.nanoseconds - time.nanoseconds) / 1000 + 1);
    left.clamp(1, i32::MAX.into()) as u64
}
