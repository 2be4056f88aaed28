//! How a kernel check runs: on a worker, with what it made undone afterwards.
//!
//! Any call into a kernel may block, and a crash or a missing function skips destructors. So every
//! body gets a thread of its own, which also takes its signal mask away with it, and names its
//! cleanups with [`Scene::defer`].

use core::mem;
use core::ops::Deref;
use core::ptr;
use core::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use faultpad_core::{Check, Function, Outcome, PATIENCE, Probe, Provenance, Waited};

use super::lasting;

/// A [`Probe`] that can also defer cleanups.
pub struct Scene<'check> {
    probe: &'check Probe,
    cleanups: &'static Cleanups,
}

impl Deref for Scene<'_> {
    type Target = Probe;

    fn deref(&self) -> &Probe {
        self.probe
    }
}

impl Scene<'_> {
    /// Runs `undo` once the body has ended in any way, latest first, and maybe on another thread.
    pub fn defer<T>(&self, undo: impl Fn() -> T + Sync + 'static) {
        let undo = lasting(move || _ = undo());
        let earlier = AtomicPtr::new(self.cleanups.latest.load(SeqCst));
        let cleanup = lasting(Cleanup { undo, earlier });
        self.cleanups.latest.store(ptr::from_ref(cleanup).cast_mut(), SeqCst);
    }
}

/// Like [`Check::new`], for a body that takes a [`Scene`].
///
/// # Safety
///
/// The body and its cleanups keep the contract of [`Check::new`].
pub const unsafe fn check<F, Body: Fn(&Scene<'_>) -> Outcome + Copy>(
    slug: &'static str,
    function: &'static Function<F>,
    provenance: Provenance,
    _body: Body,
) -> Check {
    const { assert!(size_of::<Body>() == 0, "a body captures nothing") };
    // SAFETY: a function pointer cannot capture the body, but the body has no bytes and is `Copy`,
    // so this is a copy of the one that was given. The caller vouches for it.
    unsafe {
        Check::new(slug, function, provenance, |probe| {
            run(probe, |scene| mem::zeroed::<Body>()(scene))
        })
    }
}

/// # Safety
///
/// As for [`check`].
unsafe fn run(probe: &Probe, body: fn(&Scene<'_>) -> Outcome) -> Outcome {
    let cleanups = lasting(Cleanups::default());
    let staged =
        move |probe: &Probe| body(&Scene { probe, cleanups }).map(|()| cleanups.run_all()).is_ok();
    // SAFETY: the caller's promise.
    let worker = unsafe { probe.start_worker(staged) }?;
    if let Ok(Waited::Blocked) = worker.wait(PATIENCE) {
        // The body may yet use what it made, so nothing is undone.
        return probe
            .fail(format_args!("wanted a return within {PATIENCE:?}, saw it still blocked"));
    }
    drop(worker);
    // After a failure a cleanup may block or fault in its turn, which must not lose the verdict.
    while !cleanups.latest.load(SeqCst).is_null() {
        // SAFETY: the caller's promise.
        let _ = unsafe { probe.worker(|| cleanups.run_all()) }?.wait(PATIENCE);
    }
    Ok(())
}

struct Cleanup {
    undo: &'static (dyn Fn() + Sync),
    earlier: AtomicPtr<Cleanup>,
}

#[derive(Default)]
struct Cleanups {
    latest: AtomicPtr<Cleanup>,
}

impl Cleanups {
    /// Each is taken off before it runs, so that another thread can go on past one that is stuck.
    fn run_all(&self) {
        // SAFETY: the list holds only lasting values.
        let follow = |cleanup: *mut Cleanup| unsafe { cleanup.as_ref() };
        let earlier = |latest| Some(follow(latest)?.earlier.load(SeqCst));
        while let Some(cleanup) =
            self.latest.fetch_update(SeqCst, SeqCst, earlier).ok().and_then(follow)
        {
            (cleanup.undo)();
        }
    }
}
