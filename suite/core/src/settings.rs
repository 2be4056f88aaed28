//! What a runner tells the harness before the first check.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;

/// The default of `--timeout`, which the deadlines in checks are written for.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

static TIMEOUT_MILLISECONDS: AtomicU64 = AtomicU64::new(0);

/// Makes every deadline longer by as much as this is longer than [`DEFAULT_TIMEOUT`].
pub fn set_timeout(timeout: Duration) {
    TIMEOUT_MILLISECONDS.store(timeout.as_millis().try_into().unwrap_or(u64::MAX), Relaxed);
}

/// A deadline under the run's timeout. It never shrinks, since that could fail a correct call.
pub fn scaled(deadline: Duration) -> Duration {
    let default = DEFAULT_TIMEOUT.as_millis();
    let timeout = u128::from(TIMEOUT_MILLISECONDS.load(Relaxed)).max(default);
    let microseconds = deadline.as_micros().saturating_mul(timeout) / default;
    Duration::from_micros(microseconds.try_into().unwrap_or(u64::MAX))
}
