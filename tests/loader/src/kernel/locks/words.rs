//! Once (`thr_once.c`) and POSIX semaphores (`libc/gen/sem_new.c`), which live in the guest's own
//! memory. They take no lock, so a signal handler may post.

use crate::boundary::{Export, Ptr, call};
use crate::errno::{EAGAIN, EINVAL, ETIMEDOUT, Result, require};
use crate::kernel::futex;
use crate::kernel::time::Patience;

const NEVER_DONE: u32 = 0;
const DONE: u32 = 1;
const IN_PROGRESS: u32 = 2;

/// The first word of a live semaphore. The second is its count.
const MAGIC: u32 = u32::from_be_bytes(*b"sem1");
const MOST: u32 = i32::MAX as u32;

pub fn exports() -> Vec<Export> {
    exports! {
        once => code pthread_once, sce scePthreadOnce;
        |semaphore: Ptr<[u32; 2]>, _shared: i32, value| require(value <= MOST, EINVAL).map(|()| semaphore.write([MAGIC, value]))
            => posix sem_init, sce scePthreadSemInit;
        |semaphore| count(semaphore).map(|_| semaphore.write(0)) => posix sem_destroy, sce scePthreadSemDestroy;
        |semaphore, out: Ptr<u32>| count(semaphore).map(|count| out.write(count.read())) => posix sem_getvalue, sce scePthreadSemGetvalue;
        post => posix sem_post, sce scePthreadSemPost;
        |semaphore| wait(semaphore, Patience::Forever) => posix sem_wait, sce scePthreadSemWait;
        |semaphore| wait(semaphore, Patience::None) => posix sem_trywait, sce scePthreadSemTrywait;
        |semaphore, time| wait(semaphore, Patience::until(0, time)) => posix sem_timedwait;
        |semaphore, microseconds| wait(semaphore, Patience::microseconds(microseconds))
            => sce scePthreadSemTimedwait, posix sem_reltimedwait_np;
    }
}

fn once(state: Ptr<u32>, routine: usize) -> Result {
    if state.replace_if(NEVER_DONE, IN_PROGRESS) {
        call(routine, []);
        state.write(DONE);
        return futex::wake(state, i32::MAX);
    }
    while state.read() == IN_PROGRESS {
        // An interrupted wait is simply repeated.
        _ = futex::wait(state, IN_PROGRESS, None);
    }
    require(state.read() == DONE, EINVAL)
}

fn count(semaphore: Ptr<u32>) -> Result<Ptr<u32>> {
    require(semaphore.read() == MAGIC, EINVAL).map(|()| semaphore.nth(1))
}

fn post(semaphore: Ptr<u32>) -> Result {
    let count = count(semaphore)?;
    loop {
        let seen = count.read();
        // FreeBSD 9 has no test for an overflow.
        if count.replace_if(seen, seen.wrapping_add(1)) {
            return futex::wake(count, 1);
        }
    }
}

fn wait(semaphore: Ptr<u32>, patience: Patience) -> Result {
    let count = count(semaphore)?;
    loop {
        match count.read() {
            0 => {
                let left = patience.deadline(EAGAIN)?.map(|deadline| {
                    deadline.checked_duration_since(std::time::Instant::now()).ok_or(ETIMEDOUT)
                });
                futex::wait(count, 0, left.transpose()?.map(Into::into))?;
            }
            seen if count.replace_if(seen, seen - 1) => return Ok(()),
            _ => {}
        }
    }
}
