//! Waiting, with none of the synchronisation that is under test.

use core::time::Duration;

use crate::{platform, settings};

/// A deadline for something that should happen at once. It is long, for the sake of a busy
/// machine or a slow emulator, and costs nothing when things work.
pub const PATIENCE: Duration = Duration::from_secs(3);

/// A time that is meant to run out, such as a timeout under test.
pub const MOMENT: Duration = Duration::from_millis(2);

/// Polls until `condition` holds, and says whether it did before the deadline.
///
/// The deadline grows with a `--timeout` above the default, and time in which the process was
/// stopped does not count. The wait ends even where the clock is a stub.
pub fn wait_until(deadline: Duration, condition: impl FnMut() -> bool) -> bool {
    poll(settings::scaled(deadline), condition)
}

/// Like [`wait_until`], for a time that `--timeout` does not change.
pub fn poll(time: Duration, mut condition: impl FnMut() -> bool) -> bool {
    /// Most waits are short, so the first rounds only yield.
    const YIELDS: u32 = 200;
    /// No round sleeps this long. One that took longer was stopped, or starved of the processor.
    const LONGEST_ROUND: Duration = Duration::from_millis(50);

    if condition() {
        return true;
    }
    let (mut by_the_clock, mut slept) = (Duration::ZERO, Duration::ZERO);
    let mut before = platform::now();
    for round in 0_u32.. {
        let pause = Duration::from_micros((round.saturating_sub(YIELDS).min(50) * 20).into());
        platform::pause(pause);
        // The clock is read first, so that the condition is tested after the deadline has passed.
        let now = platform::now();
        if condition() {
            return true;
        }
        by_the_clock += now.saturating_sub(before).min(LONGEST_ROUND);
        (before, slept) = (now, slept + pause);
        if (if by_the_clock.is_zero() { slept } else { by_the_clock }) >= time {
            break;
        }
    }
    false
}
