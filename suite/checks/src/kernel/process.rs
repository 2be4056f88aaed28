//! What the kernel says about the process and the machine.

use faultpad_core::platform;

use super::support::*;
use super::time::now;

spellings! {
    pub fn getpid() -> c_int { libScePosix }
    fn getpagesize() -> c_int { libScePosix }
    fn sched_get_priority_min(policy: c_int) -> c_int { libScePosix }
    fn sched_get_priority_max(policy: c_int) -> c_int { libScePosix }
}

functions! {
    import "libkernel" {
        pub fn sysconf(name: c_int) -> c_long;
        fn sceKernelGetProcessTime() -> u64;
        fn sceKernelGetProcessTimeCounter() -> u64;
        fn sceKernelGetProcessTimeCounterFrequency() -> u64;
        fn sceKernelReadTsc() -> u64;
        fn sceKernelGetTscFrequency() -> u64;
    }
}

pub static SECTION: Section =
    Section::new("010-kernel", "Kernel core", "The process, its pages and its counters", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and pass no pointers.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("process-id-is-the-same-on-every-thread", &getpid, Spec, |probe| {
            let id = getpid();
            probe.equal("the id is positive", id > 0, true)?;
            probe.equal("another thread has the same id", probe.elsewhere(|| getpid())? == id, true)
        }),
        Check::new("page-size-is-the-platforms", &getpagesize, Derived, |probe| {
            page_size(probe, getpagesize() as usize)
        }),
        Check::new("sysconf-gives-the-page-size", &sysconf, Spec, |probe| {
            page_size(probe, sysconf(ABI._SC_PAGESIZE) as usize)
        }),
        Check::new("sysconf-refuses-an-unknown-name", &sysconf, Spec, |probe| {
            probe.refuses("sysconf(100000)", ABI.EINVAL, || sysconf(100_000))
        }),
        Check::new("fifo-policy-has-32-priorities", &sched_get_priority_max, Derived, |probe| {
            let policy = ABI.SCHED_FIFO;
            let (least, most) = (sched_get_priority_min(policy), sched_get_priority_max(policy));
            probe.within("the most urgent priority", most, 1..)?;
            // On the console the most urgent is the lowest number, so only the distance counts.
            probe.within("its distance from the least urgent", most.abs_diff(least), 31..)
        }),
        Check::new(
            "priority-range-refuses-an-unknown-policy",
            &sched_get_priority_min,
            Spec,
            |probe| probe.refuses("policy 1000", ABI.EINVAL, || sched_get_priority_min(1000)),
        ),
        Check::new("process-time-advances", &sceKernelGetProcessTime, Implementations, |probe| {
            ticks_at(probe, || sceKernelGetProcessTime(), 1_000_000)
        }),
        Check::new(
            "time-counter-keeps-its-rate",
            &sceKernelGetProcessTimeCounter,
            Implementations,
            |probe| {
                let frequency = sceKernelGetProcessTimeCounterFrequency();
                ticks_at(probe, || sceKernelGetProcessTimeCounter(), frequency)
            },
        ),
        Check::new("tsc-keeps-its-rate", &sceKernelReadTsc, Implementations, |probe| {
            ticks_at(probe, || sceKernelReadTsc(), sceKernelGetTscFrequency())
        }),
        Check::new(
            "counter-frequency-is-plausible",
            &sceKernelGetProcessTimeCounterFrequency,
            Implementations,
            |probe| {
                probe.equal(
                    "it is 1 MHz or more",
                    sceKernelGetProcessTimeCounterFrequency() >= 1_000_000,
                    true,
                )
            },
        )
        .listed_on(&CONSOLE),
        Check::new(
            "tsc-frequency-is-plausible",
            &sceKernelGetTscFrequency,
            Implementations,
            |probe| {
                probe.equal("it is 1 MHz or more", sceKernelGetTscFrequency() >= 1_000_000, true)
            },
        )
        .listed_on(&CONSOLE),
    ]
};

fn page_size(probe: &Probe, size: usize) -> Outcome {
    probe.within("the page size", size, ABI.smallest_page_size..=ABI.page_size)?;
    probe.expect(size.is_power_of_two(), "the page size", "a power of two", size)
}

/// Reads a counter around a pause, and the monotonic clock around that, so that its rate has
/// bounds however the thread is scheduled.
fn ticks_at(probe: &Probe, read: impl Fn() -> u64, frequency: u64) -> Outcome {
    probe.measure("frequency", frequency, "Hz");
    probe.differs("the frequency", frequency, 0)?;
    let (outer_start, first) = (now(probe, ABI.CLOCK_MONOTONIC)?, read());
    platform::pause(MOMENT);
    let (second, outer_end) = (read(), now(probe, ABI.CLOCK_MONOTONIC)?);
    let nanoseconds = u128::from(second.saturating_sub(first)) * 1_000_000_000;
    let counted = Duration::from_nanos((nanoseconds / u128::from(frequency)) as u64);
    probe.equal("it counted half of a pause or more", counted >= MOMENT / 2, true)?;
    let too_fast = outer_start.plus(counted / 2) > outer_end;
    probe.equal("it ran over twice as fast as the clock", too_fast, false)
}
