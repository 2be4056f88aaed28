//! Thread-specific data.

use super::support::*;
use super::thread::TOKEN;

functions! {
    import "libkernel" {
        fn pthread_key_create(key: &mut Key, destructor: Option<Destructor>) -> c_int;
        fn pthread_key_delete(key: Key) -> c_int;
        fn pthread_setspecific(key: Key, value: usize) -> c_int;
        fn pthread_getspecific(key: Key) -> usize;
    }
}

type Key = c_uint;
type Destructor = unsafe extern "C" fn(&Tally);

/// A key's value that counts the calls of its destructor.
struct Tally {
    key: Key,
    calls: AtomicUsize,
    value_inside: AtomicUsize,
    // Resolved beforehand, since a destructor runs with no pad.
    get: unsafe extern "C" fn(Key) -> usize,
    set: unsafe extern "C" fn(Key, usize) -> c_int,
}

unsafe extern "C" fn count(tally: &Tally) {
    // SAFETY: the key is still valid.
    tally.value_inside.store(unsafe { (tally.get)(tally.key) }, SeqCst);
    tally.calls.fetch_add(1, SeqCst);
}

unsafe extern "C" fn count_and_set_once_more(tally: &Tally) {
    if tally.calls.fetch_add(1, SeqCst) == 0 {
        // SAFETY: the key is still valid.
        unsafe { (tally.set)(tally.key, address_of(tally)) };
    }
}

const DESTROYS: &[&str] = &["029-keys/destructor-runs-at-thread-exit"];

pub static SECTION: Section =
    Section::new("029-keys", "Thread-specific data", "Each thread has its own value", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and a key with a destructor holds only a lasting tally.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("key-keeps-its-value", &pthread_setspecific, Spec, |probe| {
            let key = key(probe, None)?;
            probe.equal("a new key's value", pthread_getspecific(key), 0)?;
            must!(probe, pthread_setspecific(key, TOKEN));
            probe.equal("the value read back", pthread_getspecific(key), TOKEN)
        }),
        Check::new("keys-are-independent", &pthread_key_create, Spec, |probe| {
            let keys = [key(probe, None)?, key(probe, None)?];
            must!(probe, pthread_setspecific(keys[0], 1));
            must!(probe, pthread_setspecific(keys[1], 2));
            probe.equal("the two values", keys.map(|key| pthread_getspecific(key)), [1, 2])
        }),
        Check::new("threads-have-their-own-values", &pthread_getspecific, Spec, |probe| {
            let key = key(probe, None)?;
            must!(probe, pthread_setspecific(key, TOKEN));
            let swap = move || (pthread_getspecific(key), pthread_setspecific(key, 2));
            probe.equal("another thread's value", probe.elsewhere(swap)?.0, 0)?;
            probe.equal("ours, after it set its own", pthread_getspecific(key), TOKEN)
        }),
        Check::new("key-made-after-a-delete-starts-null", &pthread_key_create, Spec, |probe| {
            let mut first = Key::MAX;
            must!(probe, pthread_key_create(&mut first, None));
            probe.differs("the key", first, Key::MAX)?;
            let stored = (pthread_setspecific(first, TOKEN), pthread_getspecific(first));
            must!(probe, pthread_key_delete(first));
            probe.equal("the first key's status and value", stored, (0, TOKEN))?;
            probe.equal("the next key's value", pthread_getspecific(key(probe, None)?), 0)
        }),
        Check::new("deleted-key-is-refused", &pthread_key_delete, Derived, |probe| {
            let mut key = Key::MAX;
            must!(probe, pthread_key_create(&mut key, None));
            probe.differs("the key", key, Key::MAX)?;
            must!(probe, pthread_key_delete(key));
            probe.status("setting its value", pthread_setspecific(key, TOKEN), ABI.EINVAL)
        }),
        Check::new("destructor-runs-at-thread-exit", &pthread_key_create, Spec, |probe| {
            let tally = left_by_a_thread(probe, count)?;
            probe.eventually("the destructor has run", || tally.calls.load(SeqCst) == 1)
        }),
        Check::new("value-is-null-inside-its-destructor", &pthread_key_create, Spec, |probe| {
            let tally = left_by_a_thread(probe, count)?;
            probe.eventually("the destructor has run", || tally.calls.load(SeqCst) == 1)?;
            probe.equal("the value was null", tally.value_inside.load(SeqCst) == 0, true)
        })
        .needs(DESTROYS),
        Check::new("destructor-runs-again-for-a-new-value", &pthread_key_create, Spec, |probe| {
            let tally = left_by_a_thread(probe, count_and_set_once_more)?;
            probe.eventually("the destructor has run twice", || tally.calls.load(SeqCst) == 2)
        })
        .needs(DESTROYS),
    ]
};

fn key(probe: &Probe, destructor: Option<Destructor>) -> Outcome<Key> {
    let mut key = Key::MAX;
    // SAFETY: it writes only `key`, and only that key is deleted.
    unsafe {
        must!(probe, pthread_key_create(&mut key, destructor));
        probe.differs("the key", key, Key::MAX)?;
        probe.defer(move || pthread_key_delete(key));
    }
    Ok(key)
}

/// Has a thread store a tally under a new key, and end.
fn left_by_a_thread(probe: &Probe, destructor: Destructor) -> Outcome<&'static Tally> {
    let tally = probe.lasting(Tally {
        key: key(probe, Some(destructor))?,
        calls: AtomicUsize::new(0),
        value_inside: AtomicUsize::new(0),
        get: *pthread_getspecific,
        set: *pthread_setspecific,
    });
    // SAFETY: the call owns nothing.
    let status = unsafe { probe.elsewhere(|| pthread_setspecific(tally.key, address_of(tally))) }?;
    probe.status("pthread_setspecific", status, 0)?;
    Ok(tally)
}
