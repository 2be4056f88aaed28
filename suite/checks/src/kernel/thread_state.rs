//! Libraries block signals and disable cancellation inside some calls. Each must put back what its
//! caller had, which none of its results shows.

use super::cancel::pthread_setcancelstate;
use super::condition::{condition, pthread_cond_timedwait};
use super::mask::{blocked_now, change, has};
use super::mutex::{holding, pthread_mutex_timedlock};
use super::scheduling::{pthread_getschedparam, pthread_setschedparam};
use super::semaphore::{self, sem_timedwait};
use super::signal::pthread_kill;
use super::support::*;
use super::thread::{join, pthread_create, pthread_self, spawn};

type Body = fn(&Probe) -> Outcome;

const NEEDS: &[&str] = &["027-sigmask/block-adds-to-the-mask", "095-cancel/state-is-exchanged"];

/// Other checks judge what the calls return.
macro_rules! checks {
    ($($function:ident: $body:expr;)*) => {
        &[$(Check::with_data(
            concat!(stringify!($function), "-restores-the-threads-state"),
            &$function,
            Spec,
            const { &($body as Body) },
            restores,
        )
        .needs(NEEDS)
        .listed_on(&HOST)),*]
    };
}

// SAFETY: the bodies own nothing, their objects are lasting, and the state ends with the check's thread.
pub const CHECKS: &[Check] = unsafe {
    checks! {
        pthread_create: |probe| join(probe, spawn(probe, None, || 0)?).map(drop);
        pthread_kill: |probe| probe.completes("signal 0", || pthread_kill(pthread_self(), 0));
        pthread_getschedparam: |_| {
            pthread_getschedparam(pthread_self(), &mut 0, &mut [0; 16]);
            Ok(())
        };
        pthread_setschedparam: |_| {
            pthread_setschedparam(pthread_self(), ABI.SCHED_OTHER, &[0; 16]);
            Ok(())
        };
        pthread_mutex_timedlock: |probe| holding(probe, ABI.PTHREAD_MUTEX_NORMAL, |mutex| {
            pthread_mutex_timedlock(mutex, &Timespec::LONG_AGO);
            Ok(())
        });
        pthread_cond_timedwait: |probe| holding(probe, ABI.PTHREAD_MUTEX_NORMAL, |mutex| {
            pthread_cond_timedwait(condition(probe, None)?, mutex, &Timespec::LONG_AGO);
            Ok(())
        });
        sem_timedwait: |probe| {
            sem_timedwait((semaphore::WAIT.closed)(probe)?.object, &Timespec::LONG_AGO);
            Ok(())
        };
    }
};

fn restores(probe: &Probe, body: &Body) -> Outcome {
    change(probe, ABI.SIG_UNBLOCK, &[ABI.SIGUSR2])?;
    change(probe, ABI.SIG_BLOCK, &[ABI.SIGUSR1])?;
    for state in [ABI.PTHREAD_CANCEL_DISABLE, ABI.PTHREAD_CANCEL_ENABLE] {
        let exchange = || {
            let mut old = -1;
            // SAFETY: it writes only `old`, and nobody cancels this thread.
            unsafe { pthread_setcancelstate(state, &mut old) };
            old
        };
        exchange();
        body(probe)?;
        probe.equal("the cancellation state after the call", exchange(), state)?;
        let blocked = [ABI.SIGUSR1, ABI.SIGUSR2].map(|signal| has(&blocked_now(), signal));
        probe.equal("SIGUSR1 and SIGUSR2 are blocked after the call", blocked, [true, false])?;
    }
    Ok(())
}
