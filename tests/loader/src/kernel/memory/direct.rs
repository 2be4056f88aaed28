//! Direct memory: physical ranges that the guest allocates, gives a type and maps.

use std::fs::File;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::flexible::{checked_alignment, name, placement};
use super::ranges::Ranges;
use super::space::{self, Kind, Mapping, Name, Placement, SPACE};
use super::{PAGE, flag, is_sdk_at_least, pages};
use crate::boundary::{Export, Ptr};
use crate::errno::{EACCES, EAGAIN, EBUSY, EINVAL, ENOENT, ENOMEM, ENOTSUP, Result, require};
use crate::harm;
use crate::kernel::files;
use crate::monitor::Monitor;

/// Less than a console has, because shared pages escape the memory cap.
const SIZE: usize = 1 << 30;
/// The last memory type, which nothing may write to.
const READ_ONLY_TYPE: i32 = 10;
const WRITE_ACCESS: i32 = 0x22;

/// The memory type of each allocated range. It may be locked under [`SPACE`], but not around it.
pub static ALLOCATED: Monitor<Ranges<i32>> = Monitor::new(Ranges::new());
/// The file that stands for it, so that two mappings of one range see the same bytes.
static PHYSICAL: OnceLock<i32> = OnceLock::new();
static MAY_ALIAS: AtomicBool = AtomicBool::new(false);

pub fn exports() -> Vec<Export> {
    exports! {
        || SIZE => plain sceKernelGetDirectMemorySize;
        allocate => sce sceKernelAllocateDirectMemory;
        |length, alignment, memory_type, out| allocate(0, SIZE as i64, length, alignment, memory_type, out)
            => sce sceKernelAllocateMainDirectMemory;
        largest_gap => sce sceKernelAvailableDirectMemorySize;
        |start, length| release(span(start, length)?) => sce sceKernelReleaseDirectMemory;
        |start, length| {
            let range = span(start, length)?;
            require(is_allocated(&range), ENOENT).and_then(|()| release(range))
        } => sce sceKernelCheckedReleaseDirectMemory;
        |at, length, protection, flags, physical, alignment| map_named(at, length, protection, flags, physical, alignment, [0; _])
            => sce sceKernelMapDirectMemory;
        |at, length, protection, flags, physical, alignment, text| map_named(at, length, protection, flags, physical, alignment, name(text)?)
            => sce sceKernelMapNamedDirectMemory;
        |_pool: i32, at, length, protection, flags, physical, alignment| map_named(at, length, protection, flags, physical, alignment, [0; _])
            => sce sceKernelInternalMapDirectMemory;
        map_with_type => sce sceKernelMapDirectMemory2;
        protect_with_type => sce sceKernelMtypeprotect;
        || MAY_ALIAS.store(true, Relaxed) => plain sceKernelEnableDmemAliasing;
    }
}

/// Makes the file behind direct memory. It holds nothing until the guest writes to it.
pub fn start() -> anyhow::Result<()> {
    let file: File = tempfile::tempfile()?;
    file.set_len(SIZE as u64)?;
    let descriptor = files::hide(file)?;
    PHYSICAL.get_or_init(|| descriptor);
    Ok(())
}

fn span(start: usize, length: usize) -> Result<Range<usize>> {
    require((start | length).is_multiple_of(PAGE), EINVAL)?;
    Ok(start..start.checked_add(length).ok_or(EINVAL)?)
}

fn search_range(from: i64, to: i64) -> Range<usize> {
    let [start, end] = [from, to].map(|bound| bound.clamp(0, SIZE as i64) as usize);
    start..end
}

fn physical_range(piece: &Range<usize>, mapping: &Mapping) -> Range<usize> {
    piece.start.wrapping_add(mapping.to_offset)..piece.end.wrapping_add(mapping.to_offset)
}

fn is_allocated(range: &Range<usize>) -> bool {
    ALLOCATED.with(|allocated| allocated.gaps(range.clone(), PAGE).is_empty())
}

/// The addresses at which parts of a physical range are mapped.
fn mappings_of(range: &Range<usize>) -> Vec<Range<usize>> {
    let overlap = |(region, mapping): (Range<usize>, Mapping)| {
        let physical = physical_range(&region, &mapping);
        let shared = physical.start.max(range.start)..physical.end.min(range.end);
        let start = shared.start.wrapping_sub(mapping.to_offset);
        (mapping.kind == Kind::Direct && !shared.is_empty()).then(|| start..start + shared.len())
    };
    SPACE.with(|space| space.from(0).filter_map(overlap).collect())
}

fn allocate(
    from: i64,
    to: i64,
    length: usize,
    alignment: usize,
    memory_type: i32,
    out: Ptr<usize>,
) -> Result {
    let alignment = checked_alignment(alignment)?;
    require(from >= 0 && to >= 0 && !span(0, length)?.is_empty(), EINVAL)?;
    require((0..=READ_ONLY_TYPE).contains(&memory_type), EINVAL)?;
    harm::forbid(from % PAGE as i64 != 0, "searched for direct memory from within a page");
    harm::forbid(out.0 == 0, "allocated direct memory with a null result pointer");
    let start = ALLOCATED.with(|allocated| {
        let gaps = allocated.gaps(search_range(from, to), alignment);
        let start = gaps.iter().find(|gap| gap.len() >= length)?.start;
        allocated.insert(start..start + length, memory_type);
        allocated.merge_at(start);
        allocated.merge_at(start + length);
        Some(start)
    });
    out.copy_out(start.ok_or(EAGAIN)?)
}

fn largest_gap(
    from: i64,
    to: i64,
    alignment: usize,
    start: Ptr<usize>,
    length: Ptr<usize>,
) -> Result {
    require(alignment.count_ones() <= 1, EINVAL)?;
    let gaps = ALLOCATED.with(|it| it.gaps(search_range(from, to), alignment.max(PAGE)));
    let gap = gaps.into_iter().max_by_key(Range::len).ok_or(ENOMEM)?;
    start.copy_out_unless_null(gap.start).and(length.copy_out_unless_null(gap.len()))
}

/// Releasing direct memory also unmaps it.
fn release(range: Range<usize>) -> Result {
    ALLOCATED.with(|allocated| allocated.remove(&range));
    mappings_of(&range).into_iter().try_for_each(|it| space::unmap(it.start, it.len()))
}

fn allows(memory_type: i32, protection: i32) -> Result {
    require(memory_type != READ_ONLY_TYPE || protection & WRITE_ACCESS == 0, EACCES)
}

fn range_allows(physical: &Range<usize>, protection: i32) -> Result {
    let areas = ALLOCATED.with(|allocated| allocated.within(physical));
    areas.into_iter().try_for_each(|(_, memory_type)| allows(memory_type, protection))
}

/// Refuses a protection that the memory type behind a piece of a mapping rules out.
pub fn check_access(piece: &Range<usize>, mapping: &Mapping, protection: i32) -> Result {
    match mapping.kind {
        Kind::Direct => range_allows(&physical_range(piece, mapping), protection),
        _ => Ok(()),
    }
}

fn set_type(physical: &Range<usize>, memory_type: i32, merges: bool) {
    ALLOCATED.with(|allocated| {
        for (area, old_type) in allocated.within(physical) {
            if old_type != memory_type {
                allocated.insert(area.clone(), memory_type);
            }
            if merges {
                allocated.merge_at(area.start);
                allocated.merge_at(area.end);
            }
        }
    });
}

fn map(mut placement: Placement, protection: i32, physical: usize, name: Name) -> Result<usize> {
    let range = span(physical, placement.length)?;
    require(is_allocated(&range) && protection & libc::PROT_EXEC == 0, EACCES)?;
    range_allows(&range, protection)?;
    placement.flags |= flag::SHARED;
    let mapping = Mapping { object: 0, name, ..Mapping::new(Kind::Direct, protection) };
    space::map(placement, mapping, PHYSICAL.get().map(|&file| (file, physical)))
}

fn refuse_an_alias(physical: &Range<usize>) -> Result {
    require(MAY_ALIAS.load(Relaxed) || mappings_of(physical).is_empty(), EBUSY)
}

fn map_named(
    at: Ptr<usize>,
    length: usize,
    protection: i32,
    flags: i32,
    physical: usize,
    alignment: usize,
    name: Name,
) -> Result {
    /// Asks for the behaviour from before SDK 2.50.
    const COMPATIBLE: i32 = 0x400;
    let placement = placement(at, length, flags & !COMPATIBLE, alignment)?;
    require(protection & !(7 | space::GPU_ACCESS) == 0, EINVAL)?;
    if is_sdk_at_least(0x250) && flags & COMPATIBLE == 0 {
        refuse_an_alias(&span(physical, length)?)?;
    }
    at.copy_out(map(placement, protection, physical, name)?)
}

/// A type of -1 keeps the one that the memory has.
fn map_with_type(
    at: Ptr<usize>,
    length: usize,
    memory_type: i32,
    protection: i32,
    flags: i32,
    physical: usize,
    alignment: usize,
) -> Result {
    let placement = Placement { flags, ..placement(at, length, flags, alignment)? };
    let range = span(physical, length)?;
    require((-1..=READ_ONLY_TYPE).contains(&memory_type), EINVAL)?;
    require(protection & !(3 | space::GPU_ACCESS) == 0, EINVAL)?;
    refuse_an_alias(&range)?;
    if memory_type != -1 && is_allocated(&range) {
        allows(memory_type, protection)?;
        set_type(&range, memory_type, false);
    }
    at.copy_out(map(placement, protection, physical, [0; _])?)
}

fn protect_with_type(at: usize, length: usize, memory_type: i32, protection: i32) -> Result {
    require((0..=READ_ONLY_TYPE).contains(&memory_type) && protection & 0xC8 == 0, EINVAL)?;
    allows(memory_type, protection)?;
    let change = |piece: &Range<usize>, mapping: &mut Mapping| {
        require(mapping.kind == Kind::Direct, ENOTSUP)?;
        set_type(&physical_range(piece, mapping), memory_type, true);
        space::protect(piece, mapping, protection)
    };
    space::change(&pages(at, length)?, change).map(drop)
}
