//! Mutexes that lend a priority, and mutexes that outlive their owner.

use super::lock_attributes::{MUTEX, MUTEX_SHARING, PROTOCOL, ROBUSTNESS, TYPE};
use super::mutex::*;
use super::support::attributes::Setter;
use super::support::waits::Waiters;
use super::support::*;
use super::thread::{JOINS, join, spawn, wait_at};
use super::time::times_out;
use super::{condition, sharing};

spellings! {
    fn pthread_mutexattr_setprioceiling(object: &Opaque, value: c_int) -> c_int { libScePosix, scePthreadMutexattrSetprioceiling as code }
    fn pthread_mutexattr_getprioceiling(object: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadMutexattrGetprioceiling as code }
    fn pthread_mutex_setprioceiling(mutex: &Opaque, value: c_int, old: &mut c_int) -> c_int { libScePosix, scePthreadMutexSetprioceiling as code }
    fn pthread_mutex_getprioceiling(mutex: &Opaque, value: &mut c_int) -> c_int { libScePosix, scePthreadMutexGetprioceiling as code }
}

functions! {
    lookup "libc" {
        fn pthread_mutex_consistent(mutex: &Opaque) -> c_int;
        fn syscall(number: c_long, ...) -> c_long;
    }
}

const SYS_GET_ROBUST_LIST: c_long = if cfg!(target_arch = "aarch64") { 100 } else { 274 };
const REPORTS_A_DEATH: &[&str] = &["091-protocol/robust-reports-its-owners-death"];

pub static SECTION: Section = Section::new(
    "091-protocol",
    "Mutex protocols",
    "Priorities are lent, and deaths are reported",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, and every object is lasting.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("inheriting-types-keep-their-rules", &pthread_mutex_lock, Spec, |probe| {
            each_type_keeps_its_rules(probe, &[inheriting()])
        }),
        Check::new("inheriting-serves-each-waiter", &pthread_mutex_unlock, Spec, |probe| {
            serves_each_waiter(probe, &[inheriting()])
        }),
        Check::new("inheriting-times-out", &pthread_mutex_timedlock, Spec, |probe| {
            let gate = locked(probe, mutex_with(probe, &[inheriting()])?)?;
            LOCK.until_opened(probe, gate, || {
                times_out(probe, ABI.CLOCK_REALTIME, |end| {
                    probe.elsewhere(move || (LOCK.pass)(gate, Some(&end)))
                })
            })?;
            probe.status(
                "a timed lock of it, once it is free",
                (LOCK.pass)(gate, Some(&Timespec::LONG_AGO)),
                0,
            )
        }),
        Check::new("inheriting-serves-a-condition", &condition::pthread_cond_wait, Spec, |probe| {
            let mutex =
                mutex_with(probe, &[inheriting(), (TYPE.set, ABI.PTHREAD_MUTEX_ERRORCHECK)])?;
            let gate = (condition::WAIT.closed)(probe)?;
            condition::WAIT.releases_each_waiter(probe, waits::Gate { mutex, ..gate })
        }),
        Check::new(
            "attributes-keep-the-ceiling",
            &pthread_mutexattr_setprioceiling,
            Spec,
            |probe| {
                let (set, get) =
                    (&pthread_mutexattr_setprioceiling, &pthread_mutexattr_getprioceiling);
                keeps(probe, MUTEX.with(probe, &[protecting()])?, set, get, ceilings())
            },
        ),
        Check::new(
            "attributes-give-the-ceiling",
            &pthread_mutexattr_getprioceiling,
            Spec,
            |probe| {
                let (attributes, mut ceiling) = (MUTEX.with(probe, &with_ceiling())?, -1);
                must!(probe, pthread_mutexattr_getprioceiling(attributes, &mut ceiling));
                probe.equal("the ceiling", ceiling, ceilings()[0])
            },
        ),
        Check::new("plain-mutex-has-no-ceiling", &pthread_mutex_getprioceiling, Spec, |probe| {
            let status =
                pthread_mutex_getprioceiling(mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?, &mut 0);
            probe.status("asking for it", status, ABI.EINVAL)
        }),
        Check::new("plain-mutex-takes-no-ceiling", &pthread_mutex_setprioceiling, Spec, |probe| {
            let mutex = mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?;
            probe.status(
                "setting it",
                pthread_mutex_setprioceiling(mutex, ceilings()[0], &mut 0),
                ABI.EINVAL,
            )
        }),
        Check::new("ceiling-is-exchanged", &pthread_mutex_setprioceiling, Spec, |probe| {
            let (mutex, [mut old, mut new]) = (mutex_with(probe, &with_ceiling())?, [-1; 2]);
            must!(probe, pthread_mutex_setprioceiling(mutex, ceilings()[1], &mut old));
            must!(probe, pthread_mutex_getprioceiling(mutex, &mut new));
            probe.equal("the old ceiling and the new", [old, new], ceilings())
        }),
        Check::new("robust-types-keep-their-rules", &pthread_mutex_lock, Spec, |probe| {
            each_robust_kind(probe, |values| each_type_keeps_its_rules(probe, values))
        })
        .listed_on(&HOST),
        Check::new("robust-serves-each-waiter", &pthread_mutex_unlock, Spec, |probe| {
            serves_each_waiter(probe, &[robust(probe)?])
        })
        .listed_on(&HOST),
        Check::new("robust-reports-its-owners-death", &pthread_mutex_consistent, Spec, |probe| {
            each_robust_kind(probe, |values| {
                [&pthread_mutex_lock, &pthread_mutex_trylock].into_iter().try_for_each(|take| {
                    let mutex = abandoned(probe, values)?;
                    probe.status(take.name(), take(mutex), ABI.EOWNERDEAD)?;
                    let status = probe.elsewhere(|| pthread_mutex_trylock(mutex))?;
                    probe.status("a stranger's try", status, ABI.EBUSY)?;
                    must!(probe, pthread_mutex_consistent(mutex));
                    probe.status(
                        "repairing it twice",
                        pthread_mutex_consistent(mutex),
                        ABI.EINVAL,
                    )?;
                    must!(probe, pthread_mutex_unlock(mutex));
                    probe.status(
                        "a lock after the repair",
                        undone(take(mutex), || pthread_mutex_unlock(mutex)),
                        0,
                    )
                })
            })
        })
        .needs(JOINS)
        .listed_on(&HOST),
        Check::new("robust-is-lost-unless-repaired", &pthread_mutex_unlock, Spec, |probe| {
            each_robust_kind(probe, |values| {
                let mutex = abandoned(probe, values)?;
                probe.status("the lock", pthread_mutex_lock(mutex), ABI.EOWNERDEAD)?;
                must!(probe, pthread_mutex_unlock(mutex));
                probe.status("the next lock", pthread_mutex_lock(mutex), ABI.ENOTRECOVERABLE)?;
                probe.status("a try", pthread_mutex_trylock(mutex), ABI.ENOTRECOVERABLE)
            })
        })
        .needs(REPORTS_A_DEATH)
        .listed_on(&HOST),
        Check::new("death-wakes-a-robust-waiter", &pthread_mutex_lock, Spec, |probe| {
            each_robust_kind(probe, |values| {
                let (mutex, held, gate) =
                    (mutex_with(probe, values)?, probe.counter(), probe.counter());
                probe.defer(|| gate.store(1, SeqCst));
                let owner = spawn(probe, None, move || {
                    (pthread_mutex_lock(mutex), held.store(1, SeqCst), wait_at(gate)).2
                })?;
                probe.eventually("the owner has it", || held.load(SeqCst) == 1)?;
                let mut waiters = Waiters::new(probe);
                waiters.start(|| {
                    let status = pthread_mutex_lock(mutex);
                    (pthread_mutex_consistent(mutex), pthread_mutex_unlock(mutex), status).2
                })?;
                waiters.stay_at("while the owner lives", 0)?;
                gate.store(1, SeqCst);
                join(probe, owner)?;
                waiters.all_give("after its death", ABI.EOWNERDEAD)
            })
        })
        .needs(REPORTS_A_DEATH)
        .listed_on(&HOST),
        Check::new("death-frees-only-what-was-held", &pthread_mutex_trylock, Spec, |probe| {
            // A thread keeps a list of what it holds. It lets go of the first, the middle or the last.
            let values = [robust(probe)?, (TYPE.set, ABI.PTHREAD_MUTEX_RECURSIVE)];
            (0..3).try_for_each(|released| {
                let mutexes = [
                    mutex_with(probe, &values)?,
                    mutex_with(probe, &values)?,
                    mutex_with(probe, &values)?,
                ];
                let die = move || {
                    mutexes.iter().chain(&mutexes).for_each(|mutex| _ = pthread_mutex_lock(mutex));
                    [(); 2].map(|()| pthread_mutex_unlock(mutexes[released])).len()
                };
                join(probe, spawn(probe, None, die)?)?;
                mutexes.into_iter().enumerate().try_for_each(|(index, mutex)| {
                    let status = pthread_mutex_trylock(mutex);
                    pthread_mutex_consistent(mutex);
                    let wanted = if index == released { 0 } else { ABI.EOWNERDEAD };
                    probe.status(
                        format_args!("mutex {index}, with {released} released"),
                        status,
                        wanted,
                    )?;
                    must!(probe, pthread_mutex_unlock(mutex));
                    probe.status("a second unlock", pthread_mutex_unlock(mutex), ABI.EPERM)
                })
            })
        })
        .needs(REPORTS_A_DEATH)
        .listed_on(&HOST),
        Check::new("robust-reports-the-death-of-a-process", &pthread_mutex_lock, Spec, |probe| {
            let attributes =
                MUTEX.with(probe, &[robust(probe)?, sharing::shared(&MUTEX_SHARING)])?;
            let mutex = &child::shared(probe)?.0[0];
            must!(probe, pthread_mutex_init(mutex, Some(attributes)));
            child::Child::start(probe, || pthread_mutex_lock(mutex))?.exits_with(
                probe,
                "the child's lock",
                0,
            )?;
            probe.status("a try", pthread_mutex_trylock(mutex), ABI.EOWNERDEAD)?;
            probe.status("the unlock", pthread_mutex_unlock(mutex), 0)
        })
        .needs(REPORTS_A_DEATH)
        .listed_on(&HOST),
    ]
};

type Value = (&'static Setter, c_int);

fn inheriting() -> Value {
    (PROTOCOL.set, ABI.PTHREAD_PRIO_INHERIT)
}

fn protecting() -> Value {
    (PROTOCOL.set, ABI.PTHREAD_PRIO_PROTECT)
}

/// Two priorities of `SCHED_FIFO`. POSIX gives it at least 32, and a console's are 256 to 767.
fn ceilings() -> [c_int; 2] {
    if ABI.is_console { [600, 500] } else { [10, 20] }
}

fn with_ceiling() -> [Value; 2] {
    [protecting(), (&pthread_mutexattr_setprioceiling, ceilings()[0])]
}

/// Skips the check where Linux keeps no list of robust mutexes, as under qemu-user: glibc does not notice.
fn robust(probe: &Probe) -> Outcome<Value> {
    let (mut head, mut size) = (0_usize, 0_usize);
    if (LINUX.is_current)()
        // SAFETY: the system call writes only those two words.
        && unsafe { syscall(SYS_GET_ROBUST_LIST, 0, &raw mut head, &raw mut size) } != 0
    {
        return probe.skip("the kernel lacks robust mutexes");
    }
    Ok((ROBUSTNESS.set, ABI.PTHREAD_MUTEX_ROBUST))
}

/// A robust mutex alone, shared between processes, and with priority inheritance.
fn each_robust_kind(probe: &Probe, body: impl Fn(&[Value]) -> Outcome) -> Outcome {
    let robust = robust(probe)?;
    body(&[robust])?;
    body(&[robust, sharing::shared(&MUTEX_SHARING)])?;
    body(&[robust, inheriting()])
}

/// A mutex whose owner has ended.
fn abandoned(probe: &Probe, values: &[Value]) -> Outcome<&'static Opaque> {
    let (mutex, lock) = (mutex_with(probe, values)?, *pthread_mutex_lock);
    // SAFETY: the mutex is initialised and lasting.
    let status = join(probe, spawn(probe, None, move || unsafe { lock(mutex) } as usize)?)?;
    probe.status("the owner's lock", status as c_int, 0).map(|()| mutex)
}

/// A mutex that knows its owner takes other paths than a normal one, so both are tried.
fn serves_each_waiter(probe: &Probe, values: &[Value]) -> Outcome {
    [ABI.PTHREAD_MUTEX_NORMAL, ABI.PTHREAD_MUTEX_ERRORCHECK].into_iter().try_for_each(|kind| {
        let all: heapless::Vec<_, 4> = values.iter().copied().chain([(TYPE.set, kind)]).collect();
        LOCK.releases_each_waiter(probe, locked(probe, mutex_with(probe, &all)?)?)
    })
}
