//! A fault as C sees it.

use core::ffi::{c_char, c_int, c_void};
use core::fmt::{Display, Write};
use core::mem::MaybeUninit;

use faultpad::hal::FaultPlatform;
use faultpad::{Cause, Fault, Platform};

/// `FAULTPAD_TEXT_SIZE`.
const TEXT_SIZE: usize = 128;

/// The header's `FAULTPAD_CAUSE_` values from 1 up. Append only.
const CAUSES: [Cause; 13] = [
    Cause::Read,
    Cause::Write,
    Cause::Execute,
    Cause::Access,
    Cause::Protection,
    Cause::Misaligned,
    Cause::Unbacked,
    Cause::StackOverflow,
    Cause::IllegalInstruction,
    Cause::IntegerDivision,
    Cause::Arithmetic,
    Cause::Breakpoint,
    Cause::Abort,
];

/// `faultpad_fault`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CFault {
    signal: c_int,
    cause: c_int,
    has_address: c_int,
    has_pc: c_int,
    address: usize,
    pc: usize,
}

static_assertions::const_assert_eq!(size_of::<CFault>(), 32);

impl CFault {
    #[cold]
    fn new(fault: &Fault) -> Self {
        let cause = (1..).zip(CAUSES).find(|&(_, cause)| cause == fault.cause());
        Self {
            signal: Platform::signal_number(fault.signal()),
            cause: cause.map_or(0, |(number, _)| number),
            has_address: fault.address().is_some().into(),
            has_pc: fault.pc().is_some().into(),
            address: fault.address().unwrap_or(0),
            pc: fault.pc().unwrap_or(0),
        }
    }

    fn to_fault(self) -> Option<Fault> {
        let signal = Platform::signal_of(self.signal);
        let (_, cause) = (1..).zip(CAUSES).find(|&(number, _)| number == self.cause)?;
        let address = (self.has_address != 0).then_some(self.address);
        Some(Fault::new(signal?, cause, address, (self.has_pc != 0).then_some(self.pc)))
    }
}

/// Stores the fault for a caller that wants it, and gives its signal's number or 0.
///
/// # Safety
///
/// `out` is writable or null.
#[inline]
pub unsafe fn report(fault: Option<&Fault>, out: *mut CFault) -> c_int {
    let fault = fault.map(CFault::new).unwrap_or_default();
    if !out.is_null() {
        // SAFETY: it is not null, so it is writable.
        unsafe { out.write(fault) };
    }
    fault.signal
}

/// # Safety
///
/// `size` bytes at `text` are writable, unless `text` is null.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_describe(
    fault: Option<&CFault>,
    text: *mut c_char,
    size: usize,
) -> *mut c_char {
    // SAFETY: the text is writable or null.
    unsafe { describe(fault, |fault| fault, text, size) }
}

/// # Safety
///
/// `size` bytes at `text` are writable, unless `text` is null.
#[unsafe(no_mangle)]
unsafe extern "C" fn faultpad_describe_located(
    fault: Option<&CFault>,
    text: *mut c_char,
    size: usize,
) -> *mut c_char {
    // SAFETY: the text is writable or null.
    unsafe { describe(fault, faultpad::located, text, size) }
}

/// # Safety
///
/// `size` bytes at `text` are writable, unless `text` is null.
unsafe fn describe<W: Display>(
    fault: Option<&CFault>,
    in_words: impl Fn(Fault) -> W,
    text: *mut c_char,
    size: usize,
) -> *mut c_char {
    // A file name has at most 255 bytes, so this is room for all but one that is not UTF-8.
    let mut words = heapless::String::<{ TEXT_SIZE + 256 }>::new();
    _ = match fault.filter(|fault| fault.signal != 0).map(|fault| fault.to_fault()) {
        Some(Some(fault)) => write!(words, "{}", in_words(fault)),
        Some(None) => words.write_str("not a fault that faultpad reported"),
        None => words.write_str("no fault"),
    };
    if size > 0 && !text.is_null() {
        let length = words.len().min(size - 1);
        // SAFETY: that is at most `size` bytes. They may be uninitialised, so no slice is made.
        unsafe {
            text.copy_from_nonoverlapping(words.as_ptr().cast(), length);
            text.add(length).write(0);
        }
    }
    text
}

/// `faultpad_location`.
#[repr(C)]
struct CLocation {
    module: *const c_char,
    path: *const c_char,
    offset: usize,
}

#[unsafe(no_mangle)]
extern "C" fn faultpad_locate(
    address: *const c_void,
    location: Option<&mut MaybeUninit<CLocation>>,
) -> c_int {
    let place = faultpad::locate(address.addr());
    let (module, offset) = place.map_or((c"", 0), |place| (place.module, place.offset));
    #[cfg(feature = "host")]
    let path = faultpad_host::module_at(address.addr()).map_or(c"", |module| module.path());
    #[cfg(not(feature = "host"))]
    let path = module;
    if let Some(location) = location {
        location.write(CLocation { module: module.as_ptr(), path: path.as_ptr(), offset });
    }
    place.is_some().into()
}
