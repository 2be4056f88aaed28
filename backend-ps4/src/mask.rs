//! The calling thread's blocked signals.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use crate::import::Function;
use crate::libkernel::{MaskFn, PTHREAD_SIGMASK, SIGPROCMASK, UNDERSCORE_SIGPROCMASK};
use crate::sys::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, SIGWINCH, SigSet};

static SPELLINGS: [&Function<MaskFn>; 3] =
    [&SIGPROCMASK, &UNDERSCORE_SIGPROCMASK, &PTHREAD_SIGMASK];

/// The `how` with which each spelling replaces the whole mask.
static REPLACING_HOW: [AtomicI32; 3] = [const { AtomicI32::new(0) }; 3];

pub fn resolve() {
    let find = |index: usize| {
        let works = |function| {
            // shadPS4 0.18 gives `how` to Linux untranslated, where SIG_UNBLOCK's number replaces.
            let how = [SIG_SETMASK, SIG_UNBLOCK].into_iter().find(|&how| replaces(function, how));
            how.inspect(|&how| REPLACING_HOW[index].store(how, Relaxed)).is_some()
        };
        SPELLINGS[index].find(works).is_some()
    };
    if !(find(0) | find(2)) {
        find(1);
    }
}

/// Flips a signal that does nothing by default, looks whether that took, and flips it back.
fn replaces(function: MaskFn, how: c_int) -> bool {
    let Some(before) = call(function, SIG_BLOCK, None) else { return false };
    let flipped = !before.contains(SIGWINCH);
    call(function, how, Some(&before.with(SIGWINCH, flipped))).is_some()
        && call(function, how, Some(&before)).is_some_and(|was| was.contains(SIGWINCH) == flipped)
}

fn call(function: MaskFn, how: c_int, set: Option<&SigSet>) -> Option<SigSet> {
    let mut before = SigSet::default();
    // SAFETY: both sets are valid, or null.
    let status = unsafe { function(how, set.map_or(ptr::null(), ptr::from_ref), &raw mut before) };
    (status == 0).then_some(before)
}

/// Gives the mask, and replaces it if asked to. Allowed in a handler.
pub fn exchange(replacement: Option<&SigSet>) -> Option<SigSet> {
    let mut spellings = SPELLINGS.iter().zip(&REPLACING_HOW);
    let (function, how) = spellings.find_map(|(spelling, how)| Some((spelling.found()?, how)))?;
    call(function, how.load(Relaxed), replacement)
}

/// Allowed in a handler.
pub fn unblock(signal: c_int) {
    if let Some(mask) = exchange(None) {
        exchange(Some(&mask.with(signal, false)));
    }
}

/// Whether `sigprocmask` refuses a bad `how` with an error number, where a console returns -1.
pub fn returns_error_numbers() -> bool {
    const BAD_HOW: c_int = 99;
    SIGPROCMASK.found().is_some_and(|sigprocmask| {
        // SAFETY: the set is valid, and the call changes nothing.
        unsafe { sigprocmask(BAD_HOW, &SigSet::default(), ptr::null_mut()) > 0 }
    })
}
