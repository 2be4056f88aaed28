//! The calling thread's blocked signals.

#![allow(unsafe_code)]

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use faultpad_hal::Mask;

use crate::abi;
use crate::import::Function;
use crate::libkernel::{MaskFn, PTHREAD_SIGMASK, SIGPROCMASK, UNDERSCORE_SIGPROCMASK};
use crate::sys::{SIGWINCH, SigSet};

/// One of libkernel's mask functions.
struct Spelling {
    function: &'static Function<MaskFn>,
    /// The `how` with which it replaces the whole mask.
    replacing_how: AtomicI32,
}

impl Spelling {
    const fn new(function: &'static Function<MaskFn>) -> Self {
        Self { function, replacing_how: AtomicI32::new(0) }
    }

    fn find(&self) -> bool {
        // shadPS4 0.18 gives `how` to Linux untranslated, where SIG_UNBLOCK's number replaces.
        let hows = [abi::SIG_SETMASK, abi::SIG_UNBLOCK];
        let works = |function| {
            let how = hows.into_iter().find(|&how| replaces(function, how));
            how.inspect(|&how| self.replacing_how.store(how, Relaxed)).is_some()
        };
        self.function.find(works).is_some()
    }
}

static SPELLINGS: [Spelling; 3] = [
    Spelling::new(&SIGPROCMASK),
    Spelling::new(&PTHREAD_SIGMASK),
    Spelling::new(&UNDERSCORE_SIGPROCMASK),
];

pub fn resolve() {
    let [plain, pthread, underscored] = &SPELLINGS;
    if let (false, false) = (plain.find(), pthread.find()) {
        underscored.find();
    }
}

/// Flips a signal that does nothing by default, looks whether that took, and flips it back.
fn replaces(function: MaskFn, how: c_int) -> bool {
    let Some(before) = call(function, abi::SIG_BLOCK, None) else { return false };
    let flipped = !before.contains(SIGWINCH);
    call(function, how, Some(&before.with(SIGWINCH, flipped))).is_some()
        && call(function, how, Some(&before)).is_some_and(|was| was.contains(SIGWINCH) == flipped)
}

fn call(function: MaskFn, how: c_int, set: Option<&Mask>) -> Option<Mask> {
    let (set, mut before) = (set.map(|set| SigSet(set.0)), SigSet::default());
    let set = set.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: both sets are valid, or null.
    let status = unsafe { function(how, set, &raw mut before) };
    (status == 0).then_some(Mask(before.0))
}

/// Gives the mask, and replaces it if asked to. Allowed in a handler.
pub fn exchange(replacement: Option<&Mask>) -> Option<Mask> {
    let spelling = SPELLINGS.iter().find(|spelling| spelling.function.found().is_some())?;
    call(spelling.function.found()?, spelling.replacing_how.load(Relaxed), replacement)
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
