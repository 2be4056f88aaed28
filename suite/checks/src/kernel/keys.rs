//! Thread-specific data.

use super::support::*;
use super::thread::{TOKEN, join, spawn};

spellings! {
    fn pthread_key_create(key: &mut Key, destructor: Option<Destructor>) -> c_int { libScePosix, scePthreadKeyCreate as code }
    fn pthread_key_delete(key: Key) -> c_int { libScePosix, scePthreadKeyDelete as code }
    pub fn pthread_setspecific(key: Key, value: usize) -> c_int { libScePosix, scePthreadSetspecific as code }
    fn pthread_getspecific(key: Key) -> usize { libScePosix, scePthreadGetspecific as plain }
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

unsafe extern "C" fn count_and_set_again(tally: &Tally) {
    // The bound keeps a platform that never gives up from running for ever.
    if tally.calls.fetch_add(1, SeqCst) < 1000 {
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
        })
        .expected_on(&CONSOLE_AND_GLIBC),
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
        Check::new("destructor-runs-only-for-a-value", &pthread_key_create, Spec, |probe| {
            let counted = || key(probe, Some(count)).map(|key| tally(probe, key));
            let tallies = [counted()?, counted()?, tally(probe, key(probe, None)?), counted()?];
            let run =
                move || (store(&tallies) && pthread_setspecific(tallies[1].key, 0) == 0).into();
            probe.equal(
                "the thread stored its values",
                join(probe, spawn(probe, None, run)?)?,
                1,
            )?;
            let calls = tallies.map(|tally| tally.calls.load(SeqCst));
            probe.equal(
                "the calls for a value, a null, no destructor and a value",
                calls,
                [1, 0, 0, 1],
            )
        }),
        Check::new("destructors-get-four-rounds", &pthread_key_create, Spec, |probe| {
            let tally = tally(probe, key(probe, Some(count_and_set_again))?);
            join(probe, spawn(probe, None, move || store(&[tally]).into())?)?;
            probe.within("the calls", tally.calls.load(SeqCst), 4..)
        }),
        Check::new("delete-forgets-every-threads-value", &pthread_key_delete, Spec, |probe| {
            let (mut first, step) = (Key::MAX, probe.counter());
            probe.defer(|| step.store(usize::MAX, SeqCst));
            must!(probe, pthread_key_create(&mut first, Some(count)));
            let (old, next) = (tally(probe, first), probe.counter());
            let run = move || {
                store(&[old]);
                step.fetch_add(1, SeqCst);
                faultpad_core::wait_until(PATIENCE, || step.load(SeqCst) > 1);
                (old.get)(next.load(SeqCst) as Key).wrapping_add(TOKEN)
            };
            let thread = spawn(probe, None, run)?;
            probe.eventually("the thread has stored its value", || step.load(SeqCst) == 1)?;
            must!(probe, pthread_key_delete(first));
            next.store(key(probe, None)? as usize, SeqCst);
            step.store(2, SeqCst);
            probe.equal(
                "its value of the next key is null",
                join(probe, thread)? == TOKEN,
                true,
            )?;
            probe.equal("the calls of the deleted key's destructor", old.calls.load(SeqCst), 0)
        }),
        Check::new("keys-run-out-and-come-back", &pthread_key_create, Spec, |probe| {
            // POSIX gives a process 128, of which its libraries may hold a few.
            (0..2).try_for_each(|_| {
                let (mut keys, mut key, mut status) = (heapless::Vec::<Key, 2048>::new(), 0, 0);
                while status == 0 && !keys.is_full() {
                    status = pthread_key_create(&mut key, None);
                    keys.extend((status == 0).then_some(key));
                }
                keys.iter().zip(1..).for_each(|(&key, value)| _ = pthread_setspecific(key, value));
                let mixed_up =
                    keys.iter().zip(1..).any(|(&key, value)| pthread_getspecific(key) != value);
                keys.iter().for_each(|&key| _ = pthread_key_delete(key));
                probe.equal("two keys share a value", mixed_up, false)?;
                probe.within("the keys", keys.len(), 112..)?;
                probe.status("one too many", status, if keys.is_full() { 0 } else { ABI.EAGAIN })
            })
        })
        .listed_on(&HOST),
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

fn tally(probe: &Probe, key: Key) -> &'static Tally {
    let (get, set) = (*pthread_getspecific, *pthread_setspecific);
    probe.lasting(Tally {
        key,
        calls: AtomicUsize::new(0),
        value_inside: AtomicUsize::new(0),
        get,
        set,
    })
}

/// Stores each tally under its key, and says whether all were stored.
fn store(tallies: &[&'static Tally]) -> bool {
    // SAFETY: the tallies are lasting, and their keys valid.
    tallies.iter().all(|&tally| unsafe { (tally.set)(tally.key, address_of(tally)) } == 0)
}

/// Has a thread store a tally under a new key, and end.
fn left_by_a_thread(probe: &Probe, destructor: Destructor) -> Outcome<&'static Tally> {
    let tally = tally(probe, key(probe, Some(destructor))?);
    // SAFETY: the call owns nothing.
    let status = unsafe { probe.elsewhere(|| pthread_setspecific(tally.key, address_of(tally))) }?;
    probe.status("pthread_setspecific", status, 0)?;
    Ok(tally)
}
