//! Memory for checks to hand to C.

use core::ffi::CStr;
use core::{ptr, slice};

use faultpad_core::hal::Access;
use faultpad_core::{ABI, Mapping, Outcome, Probe};

use super::functions::Text;
use faultpad_core::Bytes;

/// Fills a buffer beforehand, so that a byte which should not be written shows it.
pub const UNTOUCHED: u8 = b'#';

/// A byte that is never 0 and differs from its neighbours.
pub fn pattern(index: usize) -> u8 {
    (index % 251) as u8 + 1
}

/// A buffer that starts with `start`, and is [`UNTOUCHED`] from there on.
pub fn buffer<const SIZE: usize>(start: &[u8]) -> [u8; SIZE] {
    core::array::from_fn(|index| start.get(index).copied().unwrap_or(UNTOUCHED))
}

/// How far into `start` a returned pointer is, or `None` if it is null.
pub fn offset<A, B>(found: *const A, start: *const B) -> Option<usize> {
    (!found.is_null()).then(|| found.addr().wrapping_sub(start.addr()))
}

/// The string at a returned pointer, or `None` if that is null.
///
/// # Safety
///
/// The string does not change while the result is in use.
pub unsafe fn string<'a>(text: *const u8) -> Option<Bytes<'a>> {
    // SAFETY: the pointer is not null, and the bytes up to the NUL stay as they are while the result
    // is in use. A pointer to no string faults, which is the check's `crash`.
    (!text.is_null()).then(|| Bytes(unsafe { CStr::from_ptr(text.cast()) }.to_bytes()))
}

/// A page with an inaccessible one behind it, so that reading too far is a fault.
pub struct Edge(Mapping);

impl Edge {
    pub fn new(probe: &Probe) -> Outcome<Self> {
        let page = ABI.page_size;
        let fenced = Mapping::new(2 * page)
            .and_then(|mut pages| pages.protect(page..2 * page, Access::None).map(|()| pages));
        fenced.map(Self).or_else(|error| probe.skip(error))
    }

    /// Copies `bytes` to the very end of the page.
    pub fn place(&mut self, bytes: &[u8]) -> Text {
        // SAFETY: the first page is ours and writable.
        let page = unsafe { slice::from_raw_parts_mut(self.0.start().as_ptr(), ABI.page_size) };
        let end = &mut page[ABI.page_size - bytes.len()..];
        end.copy_from_slice(bytes);
        ptr::from_ref(end).cast()
    }
}
