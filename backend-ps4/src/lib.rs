//! faultpad's platform traits over the PS4's libkernel, with no libc, allocator, thread-local
//! storage or system call of its own.
//!
//! ```
//! use faultpad_hal::FaultPlatform;
//! use faultpad_ps4::Ps4;
//!
//! // Outside an eboot nothing is imported, so until `bind` hands over addresses the guard is absent.
//! assert_eq!(Ps4::resolve().unwrap_err().to_string(), "no working sigaction");
//! ```
//!
//! `faultpad build` compiles with `--cfg faultpad_eboot`, which adds the imports and what a program
//! needs in order to start. A freestanding C program has those already, and calls [`bind`].
//!
//! Nothing here has run on a console: `docs/ps4.md` says what has run where.

#![no_std]

mod abi;
mod action;
mod arguments;
#[cfg(faultpad_eboot)]
#[doc(hidden)]
pub mod eboot;
mod image;
mod import;
mod libkernel;
mod mask;
mod memory;
mod output;
mod platform;
mod probe;
mod registry;
mod sys;
mod thread;
mod trap;

pub use import::{Lookup, bind_lookup};
pub use libkernel::{bind, bindable};
pub use trap::Trap;

/// The PS4, and emulators of it.
#[derive(Clone, Copy, Debug)]
pub struct Ps4;

/// Makes the program an eboot that runs `main`, a function from its option words to its exit status.
///
/// The words are those of `/app0/faultpad.args` and then the arguments, as an iterator that can be
/// cloned. The program brings its own panic handler. Outside `faultpad build`, this defines a `main`
/// that says how to build it.
///
/// ```no_run
/// #![cfg_attr(faultpad_eboot, no_std, no_main)]
///
/// fn probe(mut words: impl Iterator<Item = &'static str>) -> u8 {
///     words.any(|word| word == "--fail").into()
/// }
///
/// faultpad_ps4::entry!(probe);
/// # #[cfg(any())] fn main() {}
/// ```
#[cfg(not(faultpad_eboot))]
#[macro_export]
macro_rules! entry {
    ($main:expr) => {
        fn main() -> ::std::process::ExitCode {
            let _checked = || -> u8 { $main(::core::iter::empty::<&'static str>()) };
            let package = env!("CARGO_PKG_NAME");
            eprintln!("This is a PS4 program: build it with `faultpad build -p {package}`.");
            ::std::process::ExitCode::from(2)
        }
    };
}

/// Makes the program an eboot that runs `main`, a function from its option words to its exit status.
#[cfg(faultpad_eboot)]
#[macro_export]
macro_rules! entry {
    ($main:expr) => {
        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn _start() -> ! {
                ::core::arch::naked_asm!(
                    "lea rsi, [rip + {start}]",
                    "jmp {enter}",
                    start = sym start,
                    enter = sym $crate::eboot::enter,
                )
            }

            unsafe extern "C" fn start(arguments: *const $crate::eboot::Arguments) -> ! {
                let main = |words: $crate::eboot::Words| $main(words.iter());
                // SAFETY: only `_start` comes here, with the loader's arguments.
                unsafe { $crate::eboot::run(arguments, main) }
            }
        };
    };
}
