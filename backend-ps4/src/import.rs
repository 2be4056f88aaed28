//! Finding a libkernel function: its bound import first, a lookup by name second.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int, c_void};
use core::marker::PhantomData;
use core::ops::Deref;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};
use core::{fmt, mem};

use faultpad_hal::{Symbol, is_callable};

use crate::libkernel::{DLSYM, GET_MODULE_LIST};

/// Gives the address of a libkernel function from its plain name, or null.
pub type Lookup = unsafe extern "C" fn(name: *const c_char) -> *mut c_void;

static LOOKUP: AtomicUsize = AtomicUsize::new(0);

/// Names the function that is asked, before `sceKernelDlsym`, for whatever was not
/// [bound](crate::bind).
///
/// # Safety
///
/// `lookup` may be called on any thread from now on, and what it finds is the function of that
/// name or a stub. The guard is not installed, or being installed.
pub unsafe fn bind_lookup(lookup: Option<Lookup>) {
    LOOKUP.store(lookup.map_or(0, |lookup| lookup as usize), Release);
    crate::libkernel::ALL.iter().for_each(|import| import.forget());
}

/// Finds a function that the loader did not bind.
pub fn look_up(name: &CStr) -> Option<usize> {
    // SAFETY: the word is zero or a `Lookup`, which may be called with any name.
    let given = unsafe {
        mem::transmute::<usize, Option<Lookup>>(LOOKUP.load(Acquire))
            .map(|lookup| lookup(name.as_ptr()).expose_provenance())
    };
    given.filter(|&address| is_callable(address)).or_else(|| dlsym(name))
}

fn dlsym(name: &CStr) -> Option<usize> {
    const LIBKERNEL_HANDLE: c_int = 0x2001;

    let dlsym = DLSYM.bound()?;
    let find_in = |handle| {
        let mut address = 0;
        // SAFETY: the name is a C string and the address is writable. A bad handle is an error.
        let status = unsafe { dlsym(handle, name.as_ptr(), &raw mut address) };
        (status == 0 && is_callable(address)).then_some(address)
    };
    find_in(LIBKERNEL_HANDLE).or_else(|| {
        let (mut handles, mut count) = ([0; 256], 0);
        // SAFETY: the capacity is the array's. After a failure or a stub the count is still zero.
        unsafe { GET_MODULE_LIST.bound()?(handles.as_mut_ptr(), handles.len(), &raw mut count) };
        handles.into_iter().take(count).find_map(find_in)
    })
}

// What `Import::found` holds when it holds no address. None of them is callable.
const UNSOUGHT: usize = 0;
const MISSING: usize = 1;
const STUB: usize = 2;

/// A libkernel function, and what the search for it found.
pub struct Import {
    pub symbol: Symbol,
    /// The address that a C program handed over in place of the symbol's slot.
    given: AtomicUsize,
    found: AtomicUsize,
    looked_up: AtomicBool,
}

impl Import {
    pub fn give(&self, address: usize) {
        self.given.store(address, Release);
    }

    pub fn forget(&self) {
        self.found.store(UNSOUGHT, Release);
    }

    fn bound_address(&self) -> Option<usize> {
        Some(self.given.load(Acquire))
            .filter(|&given| is_callable(given))
            .or(crate::image::bound(&self.symbol))
    }

    /// The name and the outcome of the search, such as `sigaction=import`, if there was one.
    pub fn outcome(&self) -> Option<impl fmt::Display> {
        let word = match self.found.load(Acquire) {
            UNSOUGHT => return None,
            MISSING => "missing",
            STUB => "stub",
            _ if self.looked_up.load(Relaxed) => "dlsym",
            _ => "import",
        };
        Some(fmt::from_fn(move |out| write!(out, "{}={word}", self.symbol.name())))
    }
}

/// An [`Import`] whose type is the function pointer `F`.
pub struct Function<F> {
    pub import: Import,
    signature: PhantomData<F>,
}

impl<F: Copy> Function<F> {
    /// # Safety
    ///
    /// `F` is a function pointer with the signature that libkernel gives the symbol.
    pub const unsafe fn new(symbol: Symbol) -> Self {
        let import = Import {
            symbol,
            given: AtomicUsize::new(0),
            found: AtomicUsize::new(UNSOUGHT),
            looked_up: AtomicBool::new(false),
        };
        Self { import, signature: PhantomData }
    }

    fn at(address: usize) -> Option<F> {
        // SAFETY: `new` was promised a function pointer, and the address is not null.
        is_callable(address).then(|| unsafe { mem::transmute_copy(&address) })
    }

    /// The bound import, with no lookup.
    pub fn bound(&self) -> Option<F> {
        self.bound_address().and_then(Self::at)
    }

    /// What an earlier search found. Allowed in a handler.
    #[inline]
    pub fn found(&self) -> Option<F> {
        Self::at(self.found.load(Acquire))
    }

    /// The function, searched for on first use.
    pub fn get(&self) -> Option<F> {
        match self.found.load(Acquire) {
            UNSOUGHT => self.find(|_| true),
            address => Self::at(address),
        }
    }

    /// Searches afresh, and keeps the first candidate that `works`. Emulators bind what they lack
    /// to stubs that return zero, so an address and a status prove nothing.
    pub fn find(&self, mut works: impl FnMut(F) -> bool) -> Option<F> {
        let mut outcome = MISSING;
        for looked_up in [false, true] {
            let address =
                if looked_up { look_up(self.symbol.c_name()) } else { self.bound_address() };
            let Some(address) = address else { continue };
            if Self::at(address).is_some_and(&mut works) {
                self.looked_up.store(looked_up, Relaxed);
                outcome = address;
                break;
            }
            outcome = STUB;
        }
        self.found.store(outcome, Release);
        Self::at(outcome)
    }
}

impl<F> Deref for Function<F> {
    type Target = Import;

    fn deref(&self) -> &Import {
        &self.import
    }
}
