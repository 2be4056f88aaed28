//! What locks and attribute objects of every kind have in common.

use faultpad_core::abi::Field;
use faultpad_core::{Function, Observed};

use super::*;

/// A function that takes one object, and returns 0 or an error.
pub type Method = Function<unsafe extern "C" fn(&Opaque) -> c_int>;

/// An object that is destroyed when the check ends.
pub fn initialised(
    probe: &Probe,
    init: &'static Method,
    destroy: &'static Method,
) -> Outcome<&'static Opaque> {
    // SAFETY: the object is lasting, and roomy enough for any of them.
    created(probe, init.name(), |object| unsafe { init(object) }, destroy)
}

/// Like [`initialised`], for a function that takes more than the object.
pub fn created(
    probe: &Probe,
    name: &str,
    init: impl FnOnce(&Opaque) -> c_int,
    destroy: &'static Method,
) -> Outcome<&'static Opaque> {
    let object = probe.opaque();
    // Zeros would hide a field that `init` forgets. A console's objects are only pointers, and an
    // emulator whose `init` is a stub would follow a wild one.
    if !ABI.is_console {
        (0..size_of::<Opaque>()).for_each(|offset| object.set(Field { offset, size: 1 }, 0xA5));
    }
    // glibc finds out only here that the kernel lacks a mutex's protocol.
    super::attributes::supported(probe, name, or_errno(init(object)))?;
    // SAFETY: the object is lasting, and has been initialised.
    probe.defer(|| unsafe { destroy(object) });
    Ok(object)
}

/// An object can be destroyed and initialised again. A console refuses to destroy it twice.
pub fn is_made_again(
    probe: &Probe,
    object: &'static Opaque,
    destroy: &Method,
    init: impl FnOnce(&Opaque) -> c_int,
) -> Outcome {
    // SAFETY: the object is initialised and idle. FreeBSD marks a destroyed one, so that a second
    // call is harmless there.
    let again = unsafe {
        must!(probe, destroy(object));
        ABI.is_console.then(|| or_errno(destroy(object)))
    };
    probe.completes("initialising it again", || init(object))?;
    again.map_or(Ok(()), |status| probe.status("destroying it twice", status, ABI.EINVAL))
}

/// The getter must give back each value that the setter was given.
pub fn keeps<T: Observed + Copy + From<u8>>(
    probe: &Probe,
    attributes: &Opaque,
    set: &Function<unsafe extern "C" fn(&Opaque, T) -> c_int>,
    get: &Function<unsafe extern "C" fn(&Opaque, &mut T) -> c_int>,
    values: impl IntoIterator<Item = T>,
) -> Outcome {
    values.into_iter().try_for_each(|value| {
        let mut seen = T::from(0xEE);
        // SAFETY: they touch only the attributes and `seen`.
        unsafe {
            probe.completes(set.name(), || set(attributes, value))?;
            probe.completes(get.name(), || get(attributes, &mut seen))?;
        }
        probe.equal("the value read back", seen, value)
    })
}

/// Runs `body` between a lock and an unlock.
pub fn while_held(
    probe: &Probe,
    lock: &'static Opaque,
    take: &Method,
    unlock: &Method,
    body: impl FnOnce(&'static Opaque) -> Outcome,
) -> Outcome {
    // SAFETY: the lock is lasting.
    unsafe {
        probe.completes(take.name(), || take(lock))?;
        let outcome = body(lock);
        probe.completes(unlock.name(), || unlock(lock)).and(outcome)
    }
}

/// Gives the status of an attempt to lock, after unlocking if it succeeded.
pub fn undone(status: c_int, unlock: impl FnOnce() -> c_int) -> c_int {
    if status == 0 { unlock() } else { status }
}

/// The status of another thread's attempt to take a lock, which it gives back at once.
pub fn tried_elsewhere(
    probe: &Probe,
    lock: &'static Opaque,
    attempt: &'static Method,
    unlock: &'static Method,
) -> Outcome<c_int> {
    // SAFETY: the call owns nothing, and the lock is lasting.
    unsafe { probe.elsewhere(|| undone(attempt(lock), || unlock(lock))) }
}

/// Another thread's attempt must get the `busy` status until this one has unlocked, and 0 then.
pub fn held_until(
    probe: &Probe,
    lock: &'static Opaque,
    (attempt, busy): (&'static Method, c_int),
    unlock: &'static Method,
) -> Outcome {
    let before = tried_elsewhere(probe, lock, attempt, unlock)?;
    probe.status("another thread's try, while it is held", before, busy)?;
    // SAFETY: this thread holds the lock.
    probe.completes(unlock.name(), || unsafe { unlock(lock) })?;
    let after = tried_elsewhere(probe, lock, attempt, unlock)?;
    probe.status("another thread's try, once it is free", after, 0)
}

/// Another thread's call to `take` must block until this one has unlocked.
pub fn waits_for_unlock(
    probe: &Probe,
    lock: &'static Opaque,
    take: &'static Method,
    unlock: &'static Method,
) -> Outcome {
    let what = take.name();
    // SAFETY: the call owns nothing, the lock is lasting, and this thread holds it.
    unsafe {
        let waiter = probe.blocks(what, || undone(take(lock), || unlock(lock)))?;
        probe.completes(unlock.name(), || unlock(lock))?;
        probe.released(what, &waiter, 0)
    }
}

/// Two threads add to a total under a lock, in a way that loses updates unless it excludes.
///
/// # Safety
///
/// Both calls keep the contract of [`Check::new`].
pub unsafe fn excludes(
    probe: &Probe,
    lock: impl Fn() -> c_int + Copy + Send + 'static,
    unlock: impl Fn() -> c_int + Copy + Send + 'static,
) -> Outcome {
    const ROUNDS: usize = 500;
    let total = probe.counter();
    let add = move || {
        for _ in 0..ROUNDS {
            lock();
            total.store(total.load(SeqCst) + 1, SeqCst);
            unlock();
        }
    };
    // This thread's first update spans the other's start, so a lock that never waits must lose it.
    probe.completes("the lock", lock)?;
    // SAFETY: `add` only makes the two calls, which keep that contract, and counts in lasting memory.
    let rival = unsafe { probe.blocks("the other thread", add) };
    total.store(0, SeqCst);
    probe.completes("the unlock", unlock)?;
    let rival = rival?;
    add();
    rival.returns_within(PATIENCE)?;
    probe.equal("no update was lost", total.load(SeqCst) == 2 * ROUNDS, true)
}
