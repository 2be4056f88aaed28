//! The amounts and modes that semaphores and event flags refuse.

use super::event_flag::{ANY, flag, poll, sceKernelPollEventFlag};
use super::semaphore::*;
use super::*;

pub static SECTION: Section = Section::new(
    "016-syncbounds",
    "Semaphore and event-flag bounds",
    "What is out of range is refused",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, and use only their own objects.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("semaphore-needs-a-maximum", &sceKernelCreateSema, Implementations, |probe| {
            let status = sceKernelCreateSema(&mut 0, NAME, FIFO, 0, 0, 0);
            probe.status("a maximum of 0", status, INVALID)
        }),
        Check::new(
            "semaphore-cannot-start-negative",
            &sceKernelCreateSema,
            Implementations,
            |probe| {
                let status = sceKernelCreateSema(&mut 0, NAME, FIFO, -1, MOST, 0);
                probe.status("a count of -1", status, INVALID)
            },
        ),
        Check::new("signal-stops-at-the-maximum", &sceKernelSignalSema, Assumed, |probe| {
            let semaphore = semaphore(probe, MOST - 2)?;
            probe.status("one too many", sceKernelSignalSema(semaphore, 3), INVALID)?;
            must!(probe, sceKernelSignalSema(semaphore, 2));
            holds(probe, semaphore, MOST)
        }),
        // obSCEne reports this of a PS5.
        Check::new("poll-refuses-a-count-of-zero", &sceKernelPollSema, Assumed, |probe| {
            probe.status("the poll", sceKernelPollSema(semaphore(probe, 1)?, 0), INVALID)
        }),
        Check::new("wait-refuses-more-than-the-maximum", &sceKernelWaitSema, Assumed, |probe| {
            let (semaphore, mut limit) = (semaphore(probe, 1)?, MOMENT_IN_MICROSECONDS);
            let status = sceKernelWaitSema(semaphore, MOST + 1, Some(&mut limit));
            probe.status("the wait", status, INVALID)
        }),
        Check::new("flag-poll-needs-a-bit", &sceKernelPollEventFlag, Implementations, |probe| {
            probe.status("a poll for no bits", poll(flag(probe, 1)?, 0, ANY), INVALID)
        }),
        // obSCEne reports this of a PS5 too.
        Check::new("flag-poll-needs-a-mode", &sceKernelPollEventFlag, Assumed, |probe| {
            probe.status("a mode of 0", poll(flag(probe, 1)?, 1, 0), INVALID)
        }),
    ]
};
