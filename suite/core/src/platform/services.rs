//! A [`ProbePlatform`] and its guard as a trait object, so that no check is generic over its platform.

use core::ffi::{c_int, c_void};
use core::fmt::Display;
use core::ptr::NonNull;
use core::time::Duration;

use faultpad::hal::{
    Access, Location, Mask, PlatformError, ProbePlatform, Symbol, ThreadEntry, WriteError,
};
use faultpad::{Escape, Fault, Guard, Signals, Stack};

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

        /// `catch_on` where there is a stack, and else `catch`.
        [unsafe fn] catch(&self, stack: Option<Stack>, body: &mut dyn FnMut()) -> Result<(), Fault> {
            // SAFETY: these methods have this one's contract, and get the same arguments.
            unsafe {
                match stack {
                    Some(stack) => Guard::catch_on(self, stack, body),
                    None => Guard::catch(self, body),
                }
            }
        }

        [unsafe fn] escapable(&self, escape: &Escape, body: &mut dyn FnMut() -> bool) -> Option<bool> {
            // SAFETY: both methods have one contract, and get the same arguments.
            unsafe { Guard::escapable(self, escape, body) }
        }

        [unsafe fn] escape(&self, escape: &Escape) -> ! {
            // SAFETY: both methods have one contract, and get the same argument.
            unsafe { Guard::escape(self, escape) }
        }

        /// The calling thread's blocked signals, unless the platform has no working mask.
        [fn] save_mask(&self) -> Option<Mask> {
            P::mask(None)
        }

        [fn] restore_mask(&self, saved: &Mask) {
            P::mask(Some(saved));
        }
    }
}
