//! What a runner tells the harness before the first check.

use core::fmt::Display;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;

use spin::mutex::SpinMutex;

use crate::text::{Detail, detail};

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

/// The name and the basis of the header's `libc` record.
pub(crate) static C_LIBRARY: SpinMutex<Option<[Detail; 2]>> = SpinMutex::new(None);

/// Says in the report which C library the checks call, and how that is known.
pub fn set_c_library(name: impl Display, basis: impl Display) {
    *C_LIBRARY.lock() = Some([detail(name), detail(basis)]);
}
