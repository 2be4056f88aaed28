//! Platform functions, called through pointers that the optimiser cannot see through.

#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::ops::Deref;
use core::sync::atomic::{AtomicUsize, Ordering::AcqRel, Ordering::Acquire};

use faultpad::hal::{Binding, Symbol, is_callable};
use faultpad_report::Status;

use crate::Alias;
use crate::platform::services;
use crate::running::abandon;

const UNRESOLVED: usize = 0;
const MISSING: usize = 1;

/// What a check's `try` record names: a [`Function`] without its type.
pub struct Subject {
    symbol: Symbol,
    address: AtomicUsize,
    pub(crate) aliases: &'static [Alias],
    /// A check loads its library, so nothing may look it up before that check calls it.
    is_late: bool,
    /// Gives the name of its function pointer type, which tells what it takes and returns.
    pub(crate) type_name: fn() -> &'static str,
}

impl Subject {
    /// The C name.
    pub const fn name(&self) -> &'static str {
        self.symbol.name()
    }

    /// Where the platform's implementation is, if it has one. It is looked up once.
    pub fn address(&self) -> Option<usize> {
        if self.address.load(Acquire) == UNRESOLVED {
            let found = services().lookup(&self.symbol).unwrap_or(MISSING);
            // Only the first answer is stored, since `deref` lends this word out.
            let _ = self.address.compare_exchange(UNRESOLVED, found, AcqRel, Acquire);
        }
        Some(self.address.load(Acquire)).filter(|&address| is_callable(address))
    }

    /// Whether it is the platform's, and not part of this program.
    pub(crate) fn is_the_platforms(&self) -> bool {
        self.symbol.binding() == Binding::Platform
    }

    pub(crate) fn is_available(&self) -> bool {
        // Own code is looked up too, since that is when a platform learns its modules' names.
        self.is_late || self.address().is_some() || core::ptr::eq(self, OWN_CODE.subject())
    }

    /// The file that really provides it, where the platform can tell, as under `LD_PRELOAD`.
    pub(crate) fn library(&self) -> &'static str {
        let provider = || services().locate(self.address()?)?.module.to_str().ok();
        match self.symbol.binding() {
            Binding::Platform if !self.is_late => provider().unwrap_or(self.symbol.library()),
            _ => self.symbol.library(),
        }
    }
}

/// A C function that a check can name and call. Declare them with [`functions!`](crate::functions).
///
/// Calling one that the platform lacks ends the check as a `skip`, without running destructors.
#[repr(transparent)]
pub struct Function<F> {
    subject: Subject,
    signature: PhantomData<fn() -> F>,
}

/// Looks up every function that the program declares with `import` or `lookup`.
///
/// A lookup takes the dynamic loader's lock and may allocate, so it must not wait until a check may
/// have crashed holding either.
pub(crate) fn resolve_declared() {
    declared().for_each(|subject| _ = subject.address());
}

/// The name of every function that the program declares with `import` or `lookup`.
#[doc(hidden)]
pub fn declared_names() -> impl Iterator<Item = &'static str> {
    declared().filter(|subject| subject.symbol.binding() == Binding::Platform).map(Subject::name)
}

/// Has every declaration of the function `name` call `address`, in place of the platform's own. With
/// 0, the function is missing.
///
/// # Safety
///
/// `address` is a function with the same signature, and no check has started.
#[doc(hidden)]
pub unsafe fn redirect_declared(name: &str, address: usize) {
    let named = declared().filter(|subject| subject.name() == name);
    named.for_each(|subject| {
        subject.address.store(address.max(MISSING), core::sync::atomic::Ordering::Release)
    });
}

fn declared() -> impl Iterator<Item = &'static Subject> {
    unsafe extern "C" {
        // The linker defines these for a section whose name is a C identifier.
        static __start_faultpad_functions: u8;
        static __stop_faultpad_functions: u8;
    }
    // Using it keeps the section in every program.
    OWN_CODE.is_callable();
    let first = (&raw const __start_faultpad_functions).expose_provenance();
    let end = (&raw const __stop_faultpad_functions).addr();
    // SAFETY: the section holds only `Function`s, which have the size and layout of a `Subject`.
    let subject_at = |address| unsafe { &*core::ptr::with_exposed_provenance::<Subject>(address) };
    (first..end).step_by(size_of::<Subject>()).map(subject_at)
}

/// The subject of a check that calls no one platform function.
#[unsafe(link_section = "faultpad_functions")]
pub static OWN_CODE: Function<()> =
    Function::of(Symbol::new("(probe)", "(own code)\0", Binding::Linked, core::ptr::null()));

impl<F> Function<F> {
    /// # Safety
    ///
    /// `F` is an `unsafe extern "C" fn` pointer type.
    #[doc(hidden)]
    pub const unsafe fn new(symbol: Symbol) -> Self {
        Self::of(symbol)
    }

    const fn of(symbol: Symbol) -> Self {
        let address = AtomicUsize::new(UNRESOLVED);
        let subject = Subject {
            symbol,
            address,
            aliases: &[],
            is_late: false,
            type_name: core::any::type_name::<F>,
        };
        Self { subject, signature: PhantomData }
    }

    #[doc(hidden)]
    pub const fn late_if(mut self, binding: &str) -> Self {
        self.subject.is_late = matches!(binding.as_bytes(), b"late");
        self
    }

    /// Gives it further [spellings](crate::Spelling).
    ///
    /// # Safety
    ///
    /// `F` is the signature that each alias was made for.
    pub const unsafe fn with_aliases(mut self, aliases: &'static [Alias]) -> Self {
        self.subject.aliases = aliases;
        self
    }

    fn selected_alias(&self) -> Option<&'static Alias> {
        self.subject.aliases.iter().find(|alias| alias.spelling.is_selected())
    }

    /// What a call goes to, under the running check's spelling.
    fn callee(&self) -> &Subject {
        self.selected_alias().map_or(&self.subject, |alias| alias.subject)
    }

    /// The C name, under the running check's spelling.
    pub fn name(&self) -> &'static str {
        self.callee().name()
    }

    /// The function without its type.
    pub const fn subject(&self) -> &Subject {
        &self.subject
    }

    /// Whether the platform has it, under the running check's spelling.
    pub fn is_callable(&self) -> bool {
        self.callee().address().is_some()
    }
}

impl<F> Deref for Function<F> {
    type Target = F;

    fn deref(&self) -> &F {
        // Read once: under a worker that has outlived its check, the spelling can change.
        let alias = self.selected_alias();
        let callee = alias.map_or(&self.subject, |alias| alias.subject);
        if callee.address().is_none() {
            let name = callee.name();
            abandon(Status::Skip, format_args!("{name} is not callable"));
            panic!("{name} is not callable");
        }
        let word = match alias {
            Some(alias) if !alias.adapter.is_null() => (&raw const alias.adapter).cast::<F>(),
            _ => callee.address.as_ptr().cast_const().cast(),
        };
        // SAFETY: the word now holds a function's address for good, and `F` is its signature.
        unsafe { &*word }
    }
}

/// Declares C functions as [`Function`] statics, which are called like the functions themselves.
///
/// ```
/// # use std::ffi::{c_char, c_int};
/// faultpad_core::functions! {
///     import "libSceLibcInternal" {
///         pub fn abs(value: c_int) -> c_int;
///         pub fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
///     }
///     lookup "libkernel" {
///         fn sceKernelNotOnEveryConsole();
///     }
/// }
/// assert_eq!(unsafe { abs(-3) }, 3);
/// assert!(!sceKernelNotOnEveryConsole.is_callable());
/// ```
///
/// An eboot imports the functions of an `import` block, and looks up those of a `lookup` block by
/// name; other programs look up both. `linked` is for a library that is linked into the program.
/// The string is the library that exports the name on the console.
///
/// `late` is `import` for a library that a check or its [setup](crate::Section::with_setup) loads.
/// Its functions are looked up when they are first used, and not before the first check.
#[macro_export]
macro_rules! functions {
    ($($binding:ident $library:literal {
        $($(#[$attribute:meta])* $visibility:vis fn $name:ident($($parameters:tt)*) $(-> $result:ty)?;)*
    })*) => {$($(
        $crate::declare! { $binding,
        $(#[$attribute])*
        #[allow(non_upper_case_globals, missing_docs, unsafe_code, clippy::type_complexity)]
        $visibility static $name: $crate::Function<unsafe extern "C" fn($($parameters)*) $(-> $result)?> = {
            let symbol = $crate::symbol!($binding $library, stringify!($name));
            // SAFETY: the type above is a function pointer.
            let function = unsafe { $crate::Function::new(symbol) };
            $crate::Function::late_if(function, stringify!($binding))
        };
        }
    )*)*};
}

/// Puts a function where the harness finds it before the first check. A `linked` one needs no
/// lookup, and outside that section the linker can drop it if it is unused. A `late` one must wait.
#[doc(hidden)]
#[macro_export]
macro_rules! declare {
    (linked, $function:item) => {
        $function
    };
    (late, $function:item) => {
        $function
    };
    ($binding:ident, $function:item) => {
        #[unsafe(link_section = "faultpad_functions")]
        $function
    };
}

#[cfg(feature = "ps4")]
#[doc(hidden)]
#[macro_export]
macro_rules! symbol {
    (import $library:expr, $name:expr) => { $crate::faultpad_ps4::import!($library, $name) };
    (late $library:expr, $name:expr) => { $crate::symbol!(import $library, $name) };
    ($($other:tt)*) => { $crate::hal::symbol!($($other)*) };
}

#[cfg(not(feature = "ps4"))]
#[doc(hidden)]
#[macro_export]
macro_rules! symbol {
    (import $library:expr, $name:expr) => { $crate::hal::symbol!(lookup $library, $name) };
    (late $library:expr, $name:expr) => { $crate::symbol!(import $library, $name) };
    ($($other:tt)*) => { $crate::hal::symbol!($($other)*) };
}
