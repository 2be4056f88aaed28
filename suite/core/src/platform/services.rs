//! A [`ProbePlatform`] and its guard as a trait object, so that no check is generic over its platform.

use core::ffi::{c_int, c_void};
use core::fmt::Display;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::time::Duration;

use faultpad::hal::{
    Access, Location, PlatformError, ProbePlatform, Symbol, ThreadEntry, WriteError,
};
use faultpad::{Fault, Guard, Signals};

/// A thread's blocked signals, in the platform's own form.
#[derive(Clone, Copy)]
pub struct SavedMask(MaybeUninit<[u64; 16]>);

/// Declares the trait, and implements it with the methods of [`ProbePlatform`] of the same names.
macro_rules! services {
    (
        safe { $(fn $safe:ident($($a:ident: $A:ty),*) $(-> $R:ty)?;)* }
        unsafe { $(fn $unsafe:ident($($b:ident: $B:ty),*) $(-> $S:ty)?;)* }
        guard { $($(#[$doc:meta])* [$($kind:tt)*] $name:ident $parameters:tt $(-> $T:ty)? $body:block)* }
    ) => {
        /// Each method has the contract of the one of that name in [`ProbePlatform`] or [`Guard`].
        pub trait Services: Sync {
            $(fn $safe(&self, $($a: $A),*) $(-> $R)?;)*
            $(unsafe fn $unsafe(&self, $($b: $B),*) $(-> $S)?;)*
            $($(#[$doc])* $($kind)* $name $parameters $(-> $T)?;)*
        }

        impl<P: ProbePlatform> Services for Guard<P> {
            $(fn $safe(&self, $($a: $A),*) $(-> $R)? { P::$safe($($a),*) })*
            $(unsafe fn $unsafe(&self, $($b: $B),*) $(-> $S)? {
                // SAFETY: both methods have one contract, and get the same arguments.
                unsafe { P::$unsafe($($b),*) }
            })*
            $($($kind)* $name $parameters $(-> $T)? $body)*
        }
    };
}

services! {
    safe {
        fn write(bytes: &[u8]) -> Result<usize, WriteError>;
        fn now() -> Duration;
        fn pause(duration: Duration);
        fn map(length: usize) -> Result<NonNull<u8>, PlatformError>;
        fn lookup(symbol: &Symbol) -> Option<usize>;
        fn locate(address: usize) -> Option<Location>;
        fn catches_stack_overflow() -> bool;
        fn errno() -> Option<NonNull<c_int>>;
    }
    unsafe {
        fn spawn_detached(entry: ThreadEntry, argument: *mut c_void) -> Result<(), PlatformError>;
        fn protect(start: NonNull<u8>, length: usize, access: Access) -> Result<(), PlatformError>;
        fn unmap(start: NonNull<u8>, length: usize);
    }
    guard {
        /// Catches exactly these signals from now on.
        [fn] install(&self, signals: Signals) {
            Guard::install(self, signals);
        }

        /// Tells `each` whether the guard is on, and what to say about it.
        [fn] installation(&self, each: &mut dyn FnMut(bool, &dyn Display)) {
            let installation = Guard::installation(self);
            each(installation.is_on(), &installation);
        }

        [fn] unguarded_calls(&self) -> usize {
            Guard::unguarded_calls(self)
        }

        /// `catch_on_stack` where there is a stack's top, and else `catch`.
        [unsafe fn] catch(&self, top: Option<NonNull<u8>>, body: &mut dyn FnMut()) -> Result<(), Fault> {
            // SAFETY: these methods have this one's contract, and get the same arguments.
            unsafe {
                match top {
                    Some(top) => Guard::catch_on_stack(self, top, body),
                    None => Guard::catch(self, body),
                }
            }
        }

        /// The calling thread's blocked signals, unless the platform has no working mask.
        [fn] save_mask(&self) -> Option<SavedMask> {
            const {
                assert!(size_of::<P::Mask>() <= size_of::<SavedMask>());
                assert!(align_of::<P::Mask>() <= align_of::<SavedMask>());
            }
            let mut saved = SavedMask(MaybeUninit::uninit());
            // SAFETY: the size and the alignment were asserted above.
            unsafe { saved.0.as_mut_ptr().cast::<P::Mask>().write(P::mask(None)?) };
            Some(saved)
        }

        [fn] restore_mask(&self, saved: &SavedMask) {
            // SAFETY: only `save_mask` makes one, and a process has one platform.
            P::mask(Some(unsafe { &*saved.0.as_ptr().cast::<P::Mask>() }));
        }
    }
}
