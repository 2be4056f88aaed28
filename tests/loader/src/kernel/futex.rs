//! `_umtx_op`, the console's futex (`kern/kern_umtx.c`).

use super::time::Timespec;
use crate::boundary::{Export, Ptr};
use crate::errno::{EAGAIN, EINVAL, Result};
use crate::profile::Profile;

const WAIT: i32 = 2;
const WAKE: i32 = 3;
const WAIT_UINT: i32 = 11;
const WAIT_UINT_PRIVATE: i32 = 15;
const WAKE_PRIVATE: i32 = 16;

pub fn exports() -> Vec<Export> {
    exports! { operate => posix _umtx_op; }
}

fn operate(word: Ptr<u32>, operation: i32, value: u64, _: usize, timeout: Ptr<Timespec>) -> Result {
    match operation {
        // FreeBSD wakes one waiter before it looks at the count.
        WAKE | WAKE_PRIVATE => wake(word, (value as i32).max(1)),
        WAIT | WAIT_UINT | WAIT_UINT_PRIVATE => {
            if Profile::current() == Profile::FutexFaults {
                Ptr::<u8>::at(0).read();
            }
            let timeout =
                timeout.non_null().map(|timeout| timeout.copy_in()?.duration()).transpose()?;
            // WAIT compares a long, and Linux only its lower half.
            if operation == WAIT && Ptr::<u64>::at(word.0).copy_in()? != value {
                return Ok(());
            }
            wait(word, value as u32, timeout.map(Timespec::from))
        }
        _ => Err(EINVAL),
    }
}

/// Sleeps while the word holds `value`. A mismatch is a success.
pub fn wait(word: Ptr<u32>, value: u32, timeout: Option<Timespec>) -> Result {
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    match syscall!(SYS_futex, word.0, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, value, timeout) {
        Ok(_) | Err(EAGAIN) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Wakes up to `count` of the word's sleepers.
pub fn wake(word: Ptr<u32>, count: i32) -> Result {
    syscall!(SYS_futex, word.0, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, count).map(drop)
}
