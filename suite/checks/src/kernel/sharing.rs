//! Locks that processes share, and semaphores with a name.

use core::fmt::Write;

use faultpad_core::platform;

use super::condition::{self, pthread_cond_init};
use super::lock_attributes::*;
use super::mutex::{LOCK, each_type_keeps_its_rules, pthread_mutex_init};
use super::process::getpid;
use super::rwlock::{self, pthread_rwlock_init};
use super::semaphore::{self, holds, sem_init, sem_post};
use super::support::attributes::{Attributes, Property, Setter, supported};
use super::support::child::{self, Child};
use super::support::waits::{Gate, Wait};
use super::support::*;
use super::sync::*;

spellings! {
    fn sem_unlink(name: *const c_char) -> c_int { libScePosix }
}

functions! {
    import "libkernel" {
        fn sem_open(name: *const c_char, flags: c_int, ...) -> isize;
        fn access(path: *const c_char, mode: c_int) -> c_int;
        fn sem_close(semaphore: &Opaque) -> c_int;
    }
}

const OPENS: &[&str] = &["092-shared/name-leads-to-one-semaphore"];

pub static SECTION: Section =
    Section::new("092-shared", "Shared locks", "They work across processes, and by name", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, a child only waits on shared objects, and each name is the check's own.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("mutex-types-keep-their-rules", &pthread_mutex_init, Spec, |probe| {
            each_type_keeps_its_rules(probe, &[shared(&MUTEX_SHARING)])
        })
        .listed_on(&HOST),
        Check::new("mutex-wakes-another-process", &pthread_mutex_init, Spec, |probe| {
            [ABI.PTHREAD_MUTEX_NORMAL, ABI.PTHREAD_MUTEX_ERRORCHECK].into_iter().try_for_each(
                |kind| {
                    let attributes =
                        MUTEX.with(probe, &[shared(&MUTEX_SHARING), (TYPE.set, kind)])?;
                    let gate = shared_gate(probe)?;
                    must!(probe, pthread_mutex_init(gate.object, Some(attributes)));
                    wakes_a_child(probe, &LOCK, gate)
                },
            )
        })
        .listed_on(&HOST),
        Check::new("condition-wakes-another-process", &pthread_cond_init, Spec, |probe| {
            wakes_a_child(probe, &condition::WAIT, shared_condition(probe)?)
        })
        .listed_on(&HOST),
        Check::new("condition-wakes-each-waiter", &pthread_cond_init, Spec, |probe| {
            let gate = shared_condition(probe)?;
            let status = (condition::WAIT.pass)(gate, Some(&Timespec::LONG_AGO));
            probe.status("a wait until 1970", status, ABI.ETIMEDOUT)?;
            condition::WAIT.releases_each_waiter(probe, gate)?;
            condition::each_signal_wakes_another(probe, gate)
        })
        .listed_on(&HOST),
        Check::new("rwlock-wakes-another-process", &pthread_rwlock_init, Spec, |probe| {
            [&rwlock::READ, &rwlock::WRITE].into_iter().try_for_each(|wait| {
                let (gate, attributes) =
                    (shared_gate(probe)?, sharing(probe, &RWLOCK, &RWLOCK_SHARING)?);
                must!(probe, pthread_rwlock_init(gate.object, attributes));
                wakes_a_child(probe, wait, gate)
            })
        })
        .listed_on(&HOST),
        Check::new("semaphore-wakes-another-process", &sem_init, Spec, |probe| {
            let gate = shared_gate(probe)?;
            supported(probe, "sem_init", or_errno(sem_init(gate.object, 1, 1)))?;
            wakes_a_child(probe, &semaphore::WAIT, gate)
        })
        .listed_on(&HOST),
        Check::new("barrier-joins-two-processes", &pthread_barrier_init, Spec, |probe| {
            let (gate, attributes) =
                (shared_gate(probe)?, sharing(probe, &BARRIER, &BARRIER_SHARING)?);
            must!(probe, pthread_barrier_init(gate.object, attributes, 2));
            let is_serial =
                |_: &u8| pthread_barrier_wait(gate.object) == ABI.PTHREAD_BARRIER_SERIAL_THREAD;
            let serial_rounds = || (0..4).filter(is_serial).count() as c_int;
            let child = Child::start(probe, serial_rounds)?;
            child.exits_with(
                probe,
                "the child's share of four serial results",
                4 - serial_rounds(),
            )?;
            probe.completes("destroying it", || pthread_barrier_destroy(gate.object))
        })
        .listed_on(&HOST),
        Check::new("barrier-keeps-rounds-apart", &pthread_barrier_wait, Spec, |probe| {
            keeps_rounds_apart(probe, sharing(probe, &BARRIER, &BARRIER_SHARING)?)
        })
        .listed_on(&HOST),
        Check::new("name-leads-to-one-semaphore", &sem_open, Spec, |probe| {
            let (name, other) = (name(probe, 'a'), name(probe, 'b'));
            let (first, apart) = (created(probe, name, 2)?, created(probe, other, 7)?);
            for flags in [0, ABI.O_CREAT] {
                let again = opened(probe, name, flags, 9)?;
                probe.equal(
                    "opening it again gives the same address",
                    core::ptr::eq(again, first),
                    true,
                )?;
                must!(probe, sem_post(again));
                must!(probe, sem_close(again));
            }
            holds(probe, first, 4)?;
            holds(probe, apart, 7)
        }),
        Check::new("open-refuses-what-it-must", &sem_open, Spec, |probe| {
            let (name, create) = (name(probe, 'a'), ABI.O_CREAT | ABI.O_EXCL);
            refuses_to_open(probe, "a missing name", name, 0, 0, ABI.ENOENT)?;
            refuses_to_open(probe, "a value of 2^31", name, create, 1 << 31, ABI.EINVAL)?;
            let semaphore = created(probe, name, c_int::MAX as c_uint)?;
            refuses_to_open(probe, "creating it twice", name, create, 0, ABI.EEXIST)?;
            holds(probe, semaphore, c_int::MAX)
        })
        .needs(OPENS),
        Check::new("value-outlives-the-last-close", &sem_close, Spec, |probe| {
            let name = name(probe, 'a');
            // More often than a process may have semaphores open, were a close to free nothing.
            let rounds = if ABI.is_console { 3 } else { 300 };
            for _ in 0..rounds {
                let semaphore = opened(probe, name, ABI.O_CREAT, 0)?;
                must!(probe, sem_post(semaphore));
                must!(probe, sem_close(semaphore));
            }
            let semaphore = opened(probe, name, 0, 0)?;
            probe.defer(|| sem_close(semaphore));
            holds(probe, semaphore, rounds)
        })
        .needs(OPENS),
        Check::new("unlink-refuses-a-missing-name", &sem_unlink, Spec, |probe| {
            let status = or_errno(sem_unlink(name(probe, 'a').as_ptr()));
            permitted(probe, status)?;
            probe.status("sem_unlink", status, ABI.ENOENT)
        }),
        Check::new("unlink-frees-the-name-and-keeps-the-semaphore", &sem_unlink, Spec, |probe| {
            let name = name(probe, 'a');
            let old = created(probe, name, 3)?;
            must!(probe, sem_unlink(name.as_ptr()));
            refuses_to_open(probe, "the removed name", name, 0, 0, ABI.ENOENT)?;
            holds(probe, created(probe, name, 5)?, 5)?;
            holds(probe, old, 3)
        })
        .needs(OPENS),
        Check::new("named-semaphore-wakes-another-process", &sem_open, Spec, |probe| {
            let gate = Gate { object: created(probe, name(probe, 'a'), 1)?, ..shared_gate(probe)? };
            wakes_a_child(probe, &semaphore::WAIT, gate)
        })
        .needs(OPENS)
        .listed_on(&HOST),
    ]
};

/// The value that shares an object between processes.
pub fn shared(property: &Property) -> (&'static Setter, c_int) {
    (property.set, ABI.PTHREAD_PROCESS_SHARED)
}

fn sharing(
    probe: &Probe,
    of: &Attributes,
    property: &Property,
) -> Outcome<Option<&'static Opaque>> {
    of.with(probe, &[shared(property)]).map(Some)
}

/// A gate in shared memory, whose objects are yet to be initialised.
fn shared_gate(probe: &Probe) -> Outcome<Gate> {
    let ([object, mutex], [word, arrivals]) = child::shared(probe)?;
    Ok(Gate { object, mutex, word, arrivals })
}

fn shared_condition(probe: &Probe) -> Outcome<Gate> {
    let gate = shared_gate(probe)?;
    let checking =
        MUTEX.with(probe, &[shared(&MUTEX_SHARING), (TYPE.set, ABI.PTHREAD_MUTEX_ERRORCHECK)])?;
    let attributes = sharing(probe, &CONDITION, &CONDITION_SHARING)?;
    // SAFETY: the objects last as long as the check.
    unsafe {
        must!(probe, pthread_mutex_init(gate.mutex, Some(checking)));
        must!(probe, pthread_cond_init(gate.object, attributes));
        probe.defer(move || condition::pthread_cond_destroy(gate.object));
    }
    Ok(gate)
}

/// Closes a gate, sees that a child blocks at it, and lets it pass.
fn wakes_a_child(probe: &Probe, wait: &Wait, gate: Gate) -> Outcome {
    let [has_begun, has_passed] = &child::shared(probe)?.1;
    probe.completes("taking it", || (wait.close)(gate))?;
    let pass =
        || (has_begun.store(1, SeqCst), (wait.pass)(gate, None), has_passed.store(1, SeqCst)).1;
    let child = wait.until_opened(probe, gate, || {
        // SAFETY: the child touches only these shared objects, which no other thread holds.
        let child = unsafe { Child::start(probe, pass) }?;
        probe.eventually("the child has begun", || has_begun.load(SeqCst) == 1)?;
        platform::pause(MOMENT / 2);
        probe
            .equal("the child passed before the release", has_passed.load(SeqCst) == 1, false)
            .map(|()| child)
    })?;
    child.exits_with(probe, "the child's wait", 0)
}

/// A name that no other run has, and that is removed when the check ends. FreeBSD allows 14 bytes.
fn name(probe: &Probe, letter: char) -> &'static CStr {
    let mut text = heapless::String::<16>::new();
    // SAFETY: it takes nothing.
    write!(text, "/fp{letter}{:x}\0", unsafe { getpid() }).expect("eight digits fit");
    let name = CStr::from_bytes_with_nul(probe.lasting(text).as_bytes()).expect("it ends in NUL");
    // SAFETY: the name is a lasting C string. A run that was killed may have left it behind.
    let remove = move || sem_unlink.is_callable().then(|| unsafe { sem_unlink(name.as_ptr()) });
    remove();
    probe.defer(remove);
    name
}

/// Skips the check where this process has no place for named semaphores.
fn permitted(probe: &Probe, error: c_int) -> Outcome {
    let is_forbidden = [ABI.EACCES, ABI.EPERM, ABI.EROFS, ABI.ENOSYS].contains(&error);
    if is_forbidden { probe.skip("this process may not name a semaphore") } else { Ok(()) }
}

/// Linux's libraries keep named semaphores in this folder, which a container may lack.
fn has_shm_folder() -> bool {
    // SAFETY: the path is a C string.
    (LINUX.is_current)() && unsafe { access(c"/dev/shm".as_ptr(), 0) } == 0
}

/// The address, or else `errno`. `SEM_FAILED` is 0 or -1.
fn try_to_open(probe: &Probe, name: &CStr, flags: c_int, value: c_uint) -> Result<usize, c_int> {
    probe.set_errno(0);
    // SAFETY: the name is a C string, and the mode and the value are what `O_CREAT` reads.
    match unsafe { sem_open(name.as_ptr(), flags, 0o600 as c_uint, value) } {
        0 | -1 => Err(probe.errno()),
        address => Ok(address as usize),
    }
}

fn refuses_to_open(
    probe: &Probe,
    what: &str,
    name: &CStr,
    flags: c_int,
    value: c_uint,
    wanted: c_int,
) -> Outcome {
    probe.status(what, try_to_open(probe, name, flags, value).err().unwrap_or(0), wanted)
}

fn opened(probe: &Probe, name: &CStr, flags: c_int, value: c_uint) -> Outcome<&'static Opaque> {
    match try_to_open(probe, name, flags, value) {
        // SAFETY: the reference is only handed back to the platform, while the semaphore is open.
        Ok(address) => Ok(unsafe { &*core::ptr::with_exposed_provenance(address) }),
        Err(error) => {
            let lacks_a_place =
                error == ABI.ENOENT && flags & ABI.O_CREAT != 0 && !has_shm_folder();
            permitted(probe, if lacks_a_place { ABI.EACCES } else { error })?;
            probe.fail(format_args!(
                "sem_open: wanted a semaphore, saw a failure with errno {error}"
            ))
        }
    }
}

/// A new semaphore, which is closed when the check ends.
fn created(probe: &Probe, name: &CStr, value: c_uint) -> Outcome<&'static Opaque> {
    let semaphore = opened(probe, name, ABI.O_CREAT | ABI.O_EXCL, value)?;
    // SAFETY: it is open, and the check has ended.
    probe.defer(|| unsafe { sem_close(semaphore) });
    Ok(semaphore)
}
