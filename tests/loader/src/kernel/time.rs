//! Clocks and sleeping (`kern/kern_time.c`).

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::boundary::{Export, Ptr};
use crate::errno::{EINTR, EINVAL, Errno, Result, require};
use crate::monitor::Monitor;

/// The console's time-stamp counter, in hertz.
const TSC_FREQUENCY: u64 = 1_593_600_000;
const CLOCK_SECOND: i32 = 13;

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

/// `struct timespec`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Timespec {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl Timespec {
    /// As a length of time, of which the negative ones are empty.
    pub fn duration(self) -> Result<Duration> {
        require((0..1_000_000_000).contains(&self.nanoseconds), EINVAL)?;
        let length = |seconds| Duration::new(seconds, self.nanoseconds as u32);
        Ok(u64::try_from(self.seconds).map_or(Duration::ZERO, length))
    }
}

impl From<Duration> for Timespec {
    fn from(length: Duration) -> Self {
        Self { seconds: length.as_secs() as i64, nanoseconds: length.subsec_nanos().into() }
    }
}

pub fn exports() -> Vec<Export> {
    LazyLock::force(&STARTED);
    exports! {
        |clock, out: Ptr<Timespec>| out.copy_out(now(clock)?) => posix clock_gettime, sce sceKernelClockGettime;
        resolution => posix clock_getres, sce sceKernelClockGetres;
        time_of_day => posix gettimeofday;
        |out| time_of_day(out, Ptr::at(0)) => sce sceKernelGettimeofday;
        nanosleep => posix nanosleep, posix _nanosleep, sce sceKernelNanosleep;
        |microseconds: u32| pause(Duration::from_micros(microseconds.into())).0 => posix usleep, sce sceKernelUsleep;
        |seconds: u32| pause(Duration::from_secs(seconds.into())).1.as_nanos().div_ceil(1_000_000_000) as u32
            => plain sleep, plain sceKernelSleep;
        || STARTED.elapsed().as_micros() as u64 => plain sceKernelGetProcessTime;
        || (STARTED.elapsed().as_nanos() * u128::from(TSC_FREQUENCY) / 1_000_000_000) as u64
            => plain sceKernelReadTsc, plain sceKernelGetProcessTimeCounter;
        || TSC_FREQUENCY => plain sceKernelGetTscFrequency, plain sceKernelGetProcessTimeCounterFrequency;
    }
}

/// Reads a clock by its FreeBSD id.
pub fn now(clock: i32) -> Result<Timespec> {
    let host_clock = match clock {
        0 | 9 | 10 | CLOCK_SECOND => libc::CLOCK_REALTIME,
        1 | 2 => libc::CLOCK_PROCESS_CPUTIME_ID,
        4 | 5 | 7 | 8 | 11 | 12 => libc::CLOCK_MONOTONIC,
        14 => libc::CLOCK_THREAD_CPUTIME_ID,
        15 => return Ok(STARTED.elapsed().into()),
        _ => return Err(EINVAL),
    };
    let mut time = Timespec::default();
    host!(clock_gettime(host_clock, (&raw mut time).cast()));
    if clock == CLOCK_SECOND {
        time.nanoseconds = 0;
    }
    Ok(time)
}

fn resolution(clock: i32, out: Ptr<Timespec>) -> Result {
    now(clock)?;
    let step = if clock == CLOCK_SECOND { Duration::from_secs(1) } else { Duration::from_nanos(1) };
    out.copy_out_unless_null(step.into())
}

fn time_of_day(out: Ptr<[i64; 2]>, zone: Ptr<[i32; 2]>) -> Result {
    let time = now(0)?;
    out.copy_out_unless_null([time.seconds, time.nanoseconds / 1000])?;
    zone.copy_out_unless_null([0, 0])
}

/// Sleeps, and gives how that ended and how long was left.
fn pause(length: Duration) -> (Result, Duration) {
    let (request, mut left) = (Timespec::from(length), Timespec::default());
    let result = syscall!(SYS_nanosleep, &raw const request, &raw mut left);
    (result.map(drop), left.duration().unwrap_or_default())
}

fn nanosleep(request: Ptr<Timespec>, remaining: Ptr<Timespec>) -> Result {
    let (result, left) = pause(request.copy_in()?.duration()?);
    if result == Err(EINTR) {
        remaining.copy_out_unless_null(left.into())?;
    }
    result
}

/// How long a caller will wait.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// It only tries.
    None,
    Until(Instant),
    Forever,
    /// Its limit is malformed, which matters only if it has to wait.
    Invalid,
}

impl Patience {
    fn of(length: Duration) -> Self {
        Instant::now().checked_add(length).map_or(Self::Forever, Self::Until)
    }

    /// For this many microseconds.
    pub fn microseconds(count: u32) -> Self {
        Self::of(Duration::from_micros(count.into()))
    }

    /// For as many microseconds as the pointer says, or for ever if it is null.
    pub fn optional_microseconds(count: Ptr<u32>) -> Self {
        count.non_null().map_or(Self::Forever, |count| Self::microseconds(count.read()))
    }

    /// Until a clock shows this time.
    pub fn until(clock: i32, time: Ptr<Timespec>) -> Self {
        let left = || {
            Ok(time
                .non_null()
                .ok_or(EINVAL)?
                .read()
                .duration()?
                .saturating_sub(now(clock)?.duration()?))
        };
        left().map_or_else(|_: Errno| Self::Invalid, Self::of)
    }

    /// The end of a wait that has become necessary. A caller that only tries gets `busy`.
    pub fn deadline(self, busy: Errno) -> Result<Option<Instant>> {
        match self {
            Self::None => Err(busy),
            Self::Invalid => Err(EINVAL),
            Self::Until(deadline) => Ok(Some(deadline)),
            Self::Forever => Ok(None),
        }
    }

    /// Repeats `attempt` until it gives a value or patience runs out.
    pub fn wait<T, R>(
        self,
        monitor: &Monitor<T>,
        busy: Errno,
        attempt: impl FnMut(&mut T) -> Option<R>,
    ) -> Result<R> {
        match self.deadline(busy) {
            Ok(deadline) => monitor.wait(deadline, attempt),
            Err(error) => monitor.with(attempt).ok_or(error),
        }
    }
}
