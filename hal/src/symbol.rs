//! A platform function by name, and the slot that a loader may have bound for it.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::ffi::CStr;

use crate::jump::ADDRESS_BITS;

/// Whether an address could be a function: not null, not near null, and not one of the
/// non-canonical placeholders that loaders leave in unbound slots.
pub const fn is_callable(address: usize) -> bool {
    address >= 0x4000 && address >> ADDRESS_BITS == 0
}

/// How a [`Symbol`] is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The platform provides it: through an import or a lookup in an eboot, a lookup on the host.
    Platform,
    /// It is linked into this program.
    Linked,
}

/// A function's name and library. Make one with [`symbol!`](crate::symbol), in a `static`.
pub struct Symbol {
    name: &'static CStr,
    name_text: &'static str,
    library: &'static str,
    binding: Binding,
    slot: UnsafeCell<*const ()>,
}

// SAFETY: only the loader writes the slot, before the program starts.
unsafe impl Sync for Symbol {}

impl Symbol {
    #[doc(hidden)]
    pub const fn new(
        library: &'static str,
        name_and_nul: &'static str,
        binding: Binding,
        slot: *const (),
    ) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name_and_nul.as_bytes()) else {
            panic!("a symbol's name holds no NUL")
        };
        let (name_text, _) = name_and_nul.split_at(name.count_bytes());
        Self { name, name_text, library, binding, slot: UnsafeCell::new(slot) }
    }

    /// The C name.
    pub const fn name(&self) -> &'static str {
        self.name_text
    }

    /// The C name, for a lookup function.
    pub const fn c_name(&self) -> &'static CStr {
        self.name
    }

    /// The library that exports it on the console, or that it was linked from.
    pub const fn library(&self) -> &'static str {
        self.library
    }

    /// How it is found.
    pub const fn binding(&self) -> Binding {
        self.binding
    }

    /// The address that the loader bound, if it is [callable](is_callable).
    pub fn bound(&self) -> Option<usize> {
        // SAFETY: the slot is initialised and nobody writes it. The load is volatile because the
        // compiler would otherwise take a function's address to be non-null.
        let address = unsafe { self.slot.get().read_volatile() }.expose_provenance();
        is_callable(address).then_some(address)
    }
}

/// Makes a [`Symbol`].
///
/// | Form | The function is |
/// |---|---|
/// | `lookup "libkernel", "name"` | looked up by name |
/// | `import "libkernel", "name", "link name"` | bound by the loader under that link name, or else looked up |
/// | `linked "mylib", "parse"` | bound by the linker |
#[macro_export]
macro_rules! symbol {
    (import $library:expr, $name:expr, $link_name:expr) => {
        $crate::symbol!(@new $library, $name, Platform, $crate::symbol!(@address $link_name))
    };
    (lookup $library:expr, $name:expr) => {
        $crate::symbol!(@new $library, $name, Platform, ::core::ptr::null())
    };
    (linked $library:expr, $name:expr) => {
        $crate::symbol!(@new $library, $name, Linked, $crate::symbol!(@address $name))
    };
    (@new $library:expr, $name:expr, $binding:ident, $slot:expr) => {
        $crate::Symbol::new($library, concat!($name, "\0"), $crate::Binding::$binding, $slot)
    };
    (@address $link_name:expr) => {{
        #[allow(unsafe_code, clashing_extern_declarations)]
        unsafe extern "C" {
            #[link_name = $link_name]
            fn function();
        }
        function as *const ()
    }};
}
