//! A check as a list of steps. Ranges count pages from the start of the [`Window`], and "area"
//! means a range of direct memory.

use core::ops::Range;

use super::window::Window;
use super::*;

pub type Pages = Range<usize>;

pub struct Script(pub &'static [Step]);

pub enum Step {
    // Calls, which must return 0.
    Map(Mapping),
    /// Maps, and the result must lie so many bytes into the window.
    Lands(Mapping, usize),
    /// Maps anonymous memory with this further flag, which must behave as it does without.
    IsOrdinary(c_int),
    /// Maps more than is left of the flexible budget.
    MapTooMuch(Mapping),
    Unmap(Pages),
    ReleaseFlexible(Pages),
    Protect(Pages, c_int),
    /// Protects this range of bytes.
    ProtectBytes(Range<usize>, c_int),
    /// Sets a memory type and a protection.
    Retype(Pages, c_int, c_int),
    Name(Pages, &'static CStr),
    /// Allocates just this area, with a memory type.
    Allocate(Pages, c_int),
    /// Allocates, and must get this page.
    Finds(Search, usize),
    /// Releases this range of bytes of direct memory.
    Release(Range<usize>),
    CheckedRelease(Pages),
    /// The largest free part of a range of bytes of direct memory, for an alignment, is that range.
    Available(Range<usize>, usize, Range<usize>),
    /// The call must return this error instead.
    Fails(c_int, &'static Step),

    // What the queries must say.
    /// Each range is one whole region for `sceKernelVirtualQuery`.
    Regions(&'static [Pages]),
    /// The same for `sceKernelQueryMemoryProtection`.
    Extents(&'static [Pages]),
    /// One region of flexible memory, with this protection.
    IsFlexible(Pages, c_int),
    IsReserved(Pages),
    /// One region with this protection and memory type, from this page of direct memory on.
    IsDirect(Pages, c_int, c_int, usize),
    /// The protection of a page.
    Shows(usize, c_int),
    IsNamed(usize, &'static CStr),
    IsUnmapped(usize),
    /// Each is one whole area, with its memory type.
    Areas(&'static [(Pages, c_int)]),
    IsUnallocated(usize),
    /// Mapping takes this many bytes of the flexible budget, and unmapping gives them back.
    Spends(Mapping, usize),

    // Contents.
    /// Writes this number to both ends of the first page, the next number to the next, and so on.
    Store(Pages, u8),
    Holds(Pages, u8),
    /// No page holds what [`Step::Store`] would have put there.
    Lacks(Pages, u8),
    /// The byte at this offset in the window.
    Byte(usize, u8),
    /// The file's first byte, by `read`.
    FileStartsWith(u8),
    StoreCode(usize),
    RunCode(usize),

    /// Several steps that many scripts share.
    All(&'static [Step]),
    /// Whatever the other steps cannot say.
    Body(fn(&Window) -> Outcome),
    /// Runs the first steps if the eboot declares this SDK version or a later one, such as 0x250 for
    /// 2.50, and else the second.
    Since(u32, &'static [Step], &'static [Step]),
}

/// The arguments of `sceKernelAllocateDirectMemory`. A bound counts pages, or is passed as it is
/// if negative. That keeps the start on a page, as a console needs.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub from: isize,
    pub to: isize,
    pub length: usize,
    pub alignment: usize,
    pub memory_type: c_int,
}

impl Search {
    pub const PAGE: Self = Self { from: 0, to: 64, length: PAGE, alignment: 0, memory_type: ONION };
}
