//! Direct memory, flexible memory, and the queries about both.

use std::fs::File;
use std::ops::Range;
use std::sync::OnceLock;

use super::regions::{Backing, REGIONS, Region, Regions};
use super::{MAP_SHARED, PAGE, Placement, map, munmap};
use crate::boundary::{Export, Ptr};
use crate::errno::{EACCES, EAGAIN, EINVAL, ENOENT, ENOMEM, Result, require};
use crate::kernel::files;
use crate::monitor::Monitor;

/// Less than a console has, because shared pages escape the memory cap.
const DIRECT_SIZE: usize = 1 << 30;
const FLEXIBLE_SIZE: usize = 448 << 20;
const FIND_NEXT: i32 = 1;

/// The allocated ranges of direct memory, by physical address.
static ALLOCATED: Monitor<Regions> = Monitor::new(Regions::new());
/// The file that stands for it, so that two mappings of one range see the same bytes.
static PHYSICAL: OnceLock<i32> = OnceLock::new();

/// What `sceKernelVirtualQuery` fills in.
#[repr(C)]
#[derive(Clone, Copy)]
struct Description {
    range: [usize; 2],
    physical: usize,
    protection: i32,
    memory_type: i32,
    kind: u8,
    name: [u8; 39],
}
const _: () = assert!(size_of::<Description>() == 72);

pub fn exports() -> Vec<Export> {
    exports! {
        || DIRECT_SIZE => plain sceKernelGetDirectMemorySize;
        allocate => sce sceKernelAllocateDirectMemory;
        |length, alignment, kind, out| allocate(0, DIRECT_SIZE as i64, length, alignment, kind, out)
            => sce sceKernelAllocateMainDirectMemory;
        largest_gap => sce sceKernelAvailableDirectMemorySize;
        release => sce sceKernelReleaseDirectMemory;
        |start, length| require(allocated(span(start, length)?).is_some(), ENOENT).and_then(|()| release(start, length))
            => sce sceKernelCheckedReleaseDirectMemory;
        map_direct => sce sceKernelMapDirectMemory, sce sceKernelMapNamedDirectMemory;
        map_flexible => sce sceKernelMapFlexibleMemory, sce sceKernelMapNamedFlexibleMemory;
        munmap => sce sceKernelReleaseFlexibleMemory;
        |out: Ptr<usize>| out.copy_out(flexible_left()) => sce sceKernelAvailableFlexibleMemorySize;
        |at: Ptr<usize>, length, flags, alignment| {
            map(placement(at, length, flags, alignment)?, 0, Backing::Reserved, None).map(|start| at.write(start))
        } => sce sceKernelReserveVirtualRange;
        describe => sce sceKernelVirtualQuery;
        describe_protection => sce sceKernelQueryMemoryProtection;
        describe_direct => sce sceKernelDirectMemoryQuery;
        direct_type => sce sceKernelGetDirectMemoryType;
    }
}

/// Makes the file behind direct memory. It holds nothing until the guest writes to it.
pub fn start() -> anyhow::Result<()> {
    let file: File = tempfile::tempfile()?;
    file.set_len(DIRECT_SIZE as u64)?;
    let descriptor = files::hide(file)?;
    PHYSICAL.get_or_init(|| descriptor);
    Ok(())
}

fn checked_alignment(alignment: usize) -> Result<usize> {
    require(alignment == 0 || (alignment.is_power_of_two() && alignment >= PAGE), EINVAL)?;
    Ok(alignment.max(PAGE))
}

fn span(start: usize, length: usize) -> Result<Range<usize>> {
    require((start | length).is_multiple_of(PAGE), EINVAL)?;
    Ok(start..start.checked_add(length).ok_or(EINVAL)?)
}

fn placement(at: Ptr<usize>, length: usize, flags: i32, alignment: usize) -> Result<Placement> {
    require(length != 0 && length.is_multiple_of(PAGE), EINVAL)?;
    Ok(Placement { at: at.copy_in()?, length, alignment: checked_alignment(alignment)?, flags })
}

/// The free ranges of direct memory between two addresses, with aligned starts.
fn gaps(allocated: &Regions, from: i64, to: i64, alignment: usize) -> Vec<Range<usize>> {
    let [mut start, end] = [from, to].map(|bound| bound.clamp(0, DIRECT_SIZE as i64) as usize);
    let mut gaps = Vec::new();
    for taken in
        allocated.from(start).map(|region| region.range.clone()).chain(std::iter::once(end..end))
    {
        gaps.push(start.next_multiple_of(alignment)..taken.start.min(end));
        start = taken.end;
    }
    gaps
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
    require(
        from >= 0
            && to >= 0
            && !span(0, length)?.is_empty()
            && (0..=10).contains(&memory_type)
            && out.0 != 0,
        EINVAL,
    )?;
    let start = ALLOCATED.with(|allocated| {
        let start =
            gaps(allocated, from, to, alignment).iter().find(|gap| gap.len() >= length)?.start;
        let backing = Backing::Direct { memory_type, to_physical: 0 };
        allocated.insert(Region { range: start..start + length, protection: 0, backing });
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
    let alignment = checked_alignment(alignment)?;
    require(start.0 != 0 && length.0 != 0, EINVAL)?;
    let gaps = ALLOCATED.with(|allocated| gaps(allocated, from, to, alignment));
    let gap =
        gaps.into_iter().filter(|gap| !gap.is_empty()).max_by_key(Range::len).ok_or(ENOMEM)?;
    start.copy_out(gap.start).and(length.copy_out(gap.len()))
}

/// The memory type of a range that is allocated throughout.
fn allocated(range: Range<usize>) -> Option<i32> {
    ALLOCATED.with(|allocated| {
        let whole = range.end <= DIRECT_SIZE
            && gaps(allocated, range.start as i64, range.end as i64, PAGE)
                .iter()
                .all(Range::is_empty);
        allocated
            .at(range.start, false)
            .filter(|_| whole)
            .map(|region| region.backing.memory_type())
    })
}

/// Releasing direct memory also unmaps it.
fn release(start: usize, length: usize) -> Result {
    let range = span(start, length)?;
    ALLOCATED.with(|allocated| allocated.remove(range.clone()));
    let mapped = |region: &Region| {
        let Backing::Direct { to_physical, .. } = region.backing else { return None };
        let physical = region.range.start.wrapping_add(to_physical);
        let shared = physical.max(range.start)..(physical + region.range.len()).min(range.end);
        (!shared.is_empty()).then(|| (shared.start.wrapping_sub(to_physical), shared.len()))
    };
    let mappings: Vec<_> = REGIONS.with(|regions| regions.from(0).filter_map(mapped).collect());
    mappings.into_iter().try_for_each(|(at, length)| munmap(at, length))
}

fn map_direct(
    at: Ptr<usize>,
    length: usize,
    protection: i32,
    flags: i32,
    physical: usize,
    alignment: usize,
) -> Result {
    let placement = placement(at, length, flags | MAP_SHARED, alignment)?;
    require(protection & libc::PROT_EXEC == 0, EACCES)?;
    let memory_type = allocated(span(physical, length)?).ok_or(ENOMEM)?;
    let file = PHYSICAL.get().map(|&file| (file, physical));
    at.copy_out(map(placement, protection, Backing::Direct { memory_type, to_physical: 0 }, file)?)
}

fn flexible_left() -> usize {
    let used =
        |region: &Region| if region.backing == Backing::Flexible { region.range.len() } else { 0 };
    FLEXIBLE_SIZE.saturating_sub(REGIONS.with(|regions| regions.from(0).map(used).sum()))
}

fn map_flexible(at: Ptr<usize>, length: usize, protection: i32, flags: i32) -> Result {
    let placement = placement(at, length, flags, 0)?;
    require(length <= flexible_left(), ENOMEM)?;
    at.copy_out(map(placement, protection, Backing::Flexible, None)?)
}

fn describe(address: usize, flags: i32, out: Ptr<Description>, size: usize) -> Result {
    require(size == size_of::<Description>(), EINVAL)?;
    let Region { range, protection, backing } =
        REGIONS.with(|regions| regions.at(address, flags & FIND_NEXT != 0)).ok_or(EACCES)?;
    // The bits are flexible 1, direct 2 and committed 0x10.
    let (kind, physical) = match backing {
        Backing::Reserved => (0, 0),
        Backing::Other => (0x10, 0),
        Backing::Flexible => (0x11, 0),
        Backing::Direct { to_physical, .. } => (0x12, range.start.wrapping_add(to_physical)),
    };
    out.copy_out(Description {
        range: [range.start, range.end],
        physical,
        protection,
        memory_type: backing.memory_type(),
        kind,
        name: [0; _],
    })
}

fn describe_protection(
    address: usize,
    start: Ptr<usize>,
    end: Ptr<usize>,
    protection: Ptr<i32>,
) -> Result {
    let region = REGIONS.with(|regions| regions.at(address, false)).ok_or(EACCES)?;
    start.write_unless_null(region.range.start);
    end.write_unless_null(region.range.end);
    protection.copy_out_unless_null(region.protection)
}

fn describe_direct(physical: usize, flags: i32, out: Ptr<[usize; 3]>) -> Result {
    let region =
        ALLOCATED.with(|allocated| allocated.at(physical, flags & FIND_NEXT != 0)).ok_or(EACCES)?;
    out.copy_out([region.range.start, region.range.end, region.backing.memory_type() as usize])
}

fn direct_type(
    physical: usize,
    memory_type: Ptr<i32>,
    start: Ptr<usize>,
    end: Ptr<usize>,
) -> Result {
    let region = ALLOCATED.with(|allocated| allocated.at(physical, false)).ok_or(ENOENT)?;
    memory_type.copy_out(region.backing.memory_type())?;
    start.copy_out(region.range.start).and(end.copy_out(region.range.end))
}
