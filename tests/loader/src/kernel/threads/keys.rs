//! Thread-specific data (`libthr/thread/thr_spec.c`). Reading takes no lock, so a handler may.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::boundary::{Export, Ptr, call};
use crate::errno::{EAGAIN, EINVAL, Result};

const KEYS: usize = 256;
const DESTRUCTOR_ROUNDS: usize = 4;

/// Odd while the key exists. A value counts only in the generation that set it.
static GENERATIONS: [AtomicUsize; KEYS] = [const { AtomicUsize::new(0) }; KEYS];
static DESTRUCTORS: [AtomicUsize; KEYS] = [const { AtomicUsize::new(0) }; KEYS];

thread_local! {
    static VALUES: [Cell<(usize, usize)>; KEYS] = const { [const { Cell::new((0, 0)) }; KEYS] };
}

pub fn exports() -> Vec<Export> {
    exports! {
        create => sce scePthreadKeyCreate, code pthread_key_create;
        |key| generation(key).map(|live| GENERATIONS[key as usize].store(live + 1, SeqCst))
            => sce scePthreadKeyDelete, code pthread_key_delete;
        set => sce scePthreadSetspecific, code pthread_setspecific;
        get => plain scePthreadGetspecific, plain pthread_getspecific;
    }
}

fn generation(key: u32) -> Result<usize> {
    let generation = GENERATIONS.get(key as usize).map(|generation| generation.load(SeqCst));
    generation.filter(|generation| generation % 2 == 1).ok_or(EINVAL)
}

fn create(out: Ptr<u32>, destructor: usize) -> Result {
    let claim = |generation: &AtomicUsize| generation.fetch_or(1, SeqCst).is_multiple_of(2);
    let key = GENERATIONS.iter().position(claim).ok_or(EAGAIN)?;
    DESTRUCTORS[key].store(destructor, SeqCst);
    out.write(key as u32);
    Ok(())
}

fn set(key: u32, value: usize) -> Result {
    generation(key).map(|live| VALUES.with(|values| values[key as usize].set((live, value))))
}

fn get(key: u32) -> usize {
    let Ok(live) = generation(key) else { return 0 };
    let (set_in, value) = VALUES.with(|values| values[key as usize].get());
    if set_in == live { value } else { 0 }
}

/// Hands each of the calling thread's values to its key's destructor.
pub fn run_destructors() {
    for key in (0..KEYS as u32).cycle().take(KEYS * DESTRUCTOR_ROUNDS) {
        let (value, destructor) = (get(key), DESTRUCTORS[key as usize].load(SeqCst));
        if value != 0 && set(key, 0).is_ok() && destructor != 0 {
            call(destructor, [value]);
        }
    }
}
