//! The memory that pointer arguments point into. Each parameter has three pages of its own:
//!
//! ```text
//! low | fence | unmapped | fence | writable | fence | read-only | fence | the next parameter's…
//! ```
//!
//! A buffer ends where its page does. The unmapped page is reserved, so nothing else can move in.

use core::mem::ManuallyDrop;
use core::ptr::{self, NonNull};
use core::slice;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use faultpad::hal::{Access, PlatformError};

use super::MAX_PARAMETERS;
use crate::abi::LARGEST_PAGE_SIZE;
use crate::platform::services;
use crate::{ABI, Mapping, poke};

/// Wider than any size can reach, forwards or backwards.
pub const FENCE_BYTES: usize = 1280 << 10;
/// The length of a roomy buffer. It is no page size, so that results compare across platforms.
pub const ROOM: usize = 4096;
/// The length of a short buffer.
pub const EDGE: usize = 64;

/// A digit, so that a parser runs on through it. Eight of them are no valid address.
pub const FILLER: u8 = b'7';

const _: () = assert!(FENCE_BYTES.is_multiple_of(LARGEST_PAGE_SIZE));

/// What lies in the last `room` bytes of a page: `head`, then filler, and perhaps a final NUL.
#[derive(Clone, Copy)]
pub struct Content {
    pub room: usize,
    pub head: &'static [u8],
    pub is_terminated: bool,
}

const READ_ONLY_CONTENT: Content = Content { room: ROOM, head: b"", is_terminated: true };

#[derive(Clone, Copy)]
enum Page {
    Unmapped,
    Writable,
    ReadOnly,
}

const PAGES_PER_PARAMETER: usize = 3;

fn total_bytes() -> usize {
    offset(MAX_PARAMETERS, Page::Unmapped)
}

fn offset(parameter: usize, page: Page) -> usize {
    (parameter * PAGES_PER_PARAMETER + page as usize) * (FENCE_BYTES + ABI.page_size) + FENCE_BYTES
}

/// An arena that no case is using.
static SPARE: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
/// It is so under shadPS4, where those pages have to be filled afresh like the others.
static READ_ONLY_IS_WRITABLE: AtomicBool = AtomicBool::new(false);

/// An arena that one case has to itself. Dropping it hands it on to the next.
pub struct Arena(NonNull<u8>);

impl Arena {
    /// Takes the spare arena. Only the first case maps one, or one that finds another still running.
    pub fn take() -> Result<Self, PlatformError> {
        let spare = NonNull::new(SPARE.swap(ptr::null_mut(), Acquire));
        spare.map_or_else(Self::map, |start| Ok(Self(start)))
    }

    fn map() -> Result<Self, PlatformError> {
        let mut mapping = Mapping::new(total_bytes())?;
        let mut arena = ManuallyDrop::new(Self(mapping.start()));
        for parameter in 0..MAX_PARAMETERS {
            arena.fill(parameter, Page::ReadOnly, READ_ONLY_CONTENT);
            let [writable, read_only] =
                [Page::Writable, Page::ReadOnly].map(|page| offset(parameter, page));
            mapping
                .protect(offset(parameter, Page::Unmapped) - FENCE_BYTES..writable, Access::None)?;
            mapping.protect(writable + ABI.page_size..read_only, Access::None)?;
            mapping.protect(read_only..read_only + ABI.page_size, Access::Read)?;
        }
        mapping.protect(total_bytes() - FENCE_BYTES..total_bytes(), Access::None)?;

        // An emulator's `mprotect` may be a stub, and the first overrun would then go on and on.
        if arena.takes_a_write(arena.end(0, Page::Writable)) {
            return Err(PlatformError::new("a page with no access can be written"));
        }
        let final_nul = arena.end(0, Page::ReadOnly) - 1;
        READ_ONLY_IS_WRITABLE.store(arena.takes_a_write(final_nul), Relaxed);
        core::mem::forget(mapping);
        Ok(ManuallyDrop::into_inner(arena))
    }

    fn takes_a_write(&self, address: usize) -> bool {
        // SAFETY: the address is in the arena, the closure owns nothing, and sweeps need the guard.
        unsafe { crate::catch(|| poke(address, 0)) }.is_ok()
    }

    fn end(&self, parameter: usize, page: Page) -> usize {
        self.0.expose_provenance().get() + offset(parameter, page) + ABI.page_size
    }

    /// Writes the whole page, since an earlier case may have run backwards out of its buffer.
    fn fill(&mut self, parameter: usize, page: Page, content: Content) {
        // SAFETY: the page is in the arena, which is ours alone, and the callers know it is writable.
        let page = unsafe {
            slice::from_raw_parts_mut(self.0.add(offset(parameter, page)).as_ptr(), ABI.page_size)
        };
        // SAFETY: the count is the page's. Unlike `fill`, this is quick in a debug build too.
        unsafe { page.as_mut_ptr().write_bytes(FILLER, ABI.page_size) };
        page[ABI.page_size - content.room..][..content.head.len()].copy_from_slice(content.head);
        if content.is_terminated {
            page[ABI.page_size - 1] = 0;
        }
    }

    /// The address of writable memory that holds this content.
    pub fn writable(&mut self, parameter: usize, content: Content) -> usize {
        self.fill(parameter, Page::Writable, content);
        self.end(parameter, Page::Writable) - content.room
    }

    /// The address of `room` read-only bytes: filler, and a final NUL.
    pub fn read_only(&mut self, parameter: usize, room: usize) -> usize {
        if READ_ONLY_IS_WRITABLE.load(Relaxed) {
            self.fill(parameter, Page::ReadOnly, READ_ONLY_CONTENT);
        }
        self.end(parameter, Page::ReadOnly) - room
    }

    /// An address with no access.
    pub fn unmapped(&self, parameter: usize) -> usize {
        self.end(parameter, Page::Unmapped) - ROOM
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if SPARE.compare_exchange(ptr::null_mut(), self.0.as_ptr(), Release, Relaxed).is_err() {
            // SAFETY: it came from `Mapping::new` with this length, and this is its last use.
            unsafe { services().unmap(self.0, total_bytes()) };
        }
    }
}
