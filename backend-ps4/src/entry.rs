//! The one line that makes a program an eboot.

/// Makes the program an eboot that runs `main`, a function from its option words to a status.
///
/// The words are those of `/app0/faultpad.args`, `/data/faultpad.args` and the arguments, as an iterator that can be
/// cloned. A status below 2 leaves the system's quiet way, and any other through `_exit`.
///
/// A panic goes to `on_panic`, if one is given. If that returns, the program prints the message and
/// ends. Outside `faultpad build`, this defines a `main` that says how to build the program.
///
/// ```no_run
/// #![cfg_attr(faultpad_eboot, no_std, no_main)]
///
/// fn count(words: impl Iterator<Item = &'static str>) -> u8 {
///     if words.count() == 1 { 0 } else { 2 }
/// }
///
/// faultpad_ps4::entry!(count);
/// # #[cfg(any())] fn main() {}
/// ```
#[macro_export]
macro_rules! entry {
    ($main:expr) => {
        $crate::entry!($main, on_panic: |_| {});
    };
    ($main:expr, on_panic: $on_panic:expr $(,)?) => {
        $crate::define_entry!($main, $on_panic);
    };
}

#[cfg(faultpad_eboot)]
#[doc(hidden)]
#[macro_export]
macro_rules! define_entry {
    ($main:expr, $on_panic:expr) => {
        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn _start() -> ! {
                ::core::arch::naked_asm!(
                    "lea rsi, [rip + {start}]",
                    "jmp {enter}",
                    start = sym faultpad_start,
                    enter = sym $crate::eboot::enter,
                )
            }

            unsafe extern "C" fn faultpad_start(arguments: *const $crate::eboot::Arguments) -> ! {
                let main = |words: $crate::eboot::Words| $main(words.iter());
                // SAFETY: only `_start` comes here, with the loader's arguments.
                unsafe { $crate::eboot::run(arguments, main) }
            }

            #[panic_handler]
            fn faultpad_panic(panic: &::core::panic::PanicInfo<'_>) -> ! {
                let on_panic: fn(&::core::panic::PanicInfo<'_>) = $on_panic;
                on_panic(panic);
                $crate::eboot::fail(format_args!("{panic}"))
            }
        };
    };
}

#[cfg(not(faultpad_eboot))]
#[doc(hidden)]
#[macro_export]
macro_rules! define_entry {
    ($main:expr, $on_panic:expr) => {
        fn main() -> ::std::process::ExitCode {
            // Never called, but an editor and `cargo check` still look at them.
            let _: fn() -> u8 = || $main(::core::iter::empty::<&'static str>());
            let _: fn(&::core::panic::PanicInfo<'_>) = $on_panic;
            let package = env!("CARGO_PKG_NAME");
            eprintln!(
                "This is a PS4 program: build it with `faultpad build -p {package} --out DIR`."
            );
            ::std::process::ExitCode::from(2)
        }
    };
}
