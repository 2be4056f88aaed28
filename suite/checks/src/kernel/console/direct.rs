//! Direct memory: physical ranges that a program allocates, and then maps.

use faultpad_core::Provenance::Hardware;

use super::flexible::{described, mapped};
use super::memory::calls::*;
use super::*;
use crate::kernel::memory::{PAGE, keeps_writes, marked, read_write};

const LARGE_PAGE: usize = 2 << 20;

pub static SECTION: Section = Section::new(
    "021-direct",
    "Direct memory",
    "Physical ranges are handed out and mapped",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, and touch and release only memory that they allocated.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new(
            "size-is-whole-pages",
            &sceKernelGetDirectMemorySize,
            Implementations,
            |probe| {
                let size = sceKernelGetDirectMemorySize();
                probe.measure("size", size as u64, "bytes");
                probe.within("the size", size, PAGE..)?;
                probe.equal("the bytes past its last page", size % PAGE, 0)
            },
        ),
        Check::new(
            "allocations-do-not-overlap",
            &sceKernelAllocateDirectMemory,
            Implementations,
            |probe| {
                let (first, second) = (allocate(probe, 2)?, allocate(probe, 2)?);
                probe.equal("they overlap", first.abs_diff(second) < 2 * PAGE, false)
            },
        ),
        Check::new(
            "allocation-obeys-its-alignment",
            &sceKernelAllocateDirectMemory,
            Implementations,
            |probe| {
                // Two, since the first free address may be aligned by chance.
                (0..2).try_for_each(|_| {
                    let physical = allocate_from(probe, 0, PAGE, LARGE_PAGE, ONION)?;
                    probe.equal("it is aligned to 2 MiB", physical.is_multiple_of(LARGE_PAGE), true)
                })
            },
        ),
        Check::new(
            "allocation-obeys-its-range",
            &sceKernelAllocateDirectMemory,
            Implementations,
            |probe| {
                let from = allocate(probe, 1)? + LARGE_PAGE;
                let physical = allocate_from(probe, from, PAGE, 0, ONION)?;
                probe.equal("it is below the start of the search", physical < from, false)
            },
        ),
        Check::new(
            "allocation-refuses-part-of-a-page",
            &sceKernelAllocateDirectMemory,
            Implementations,
            |probe| {
                let end = sceKernelGetDirectMemorySize();
                let status = sceKernelAllocateDirectMemory(0, end, PAGE / 4, 0, ONION, &mut 0);
                probe.status("a length of 4 KiB", status, INVALID)
            },
        ),
        Check::new("taken-range-is-refused", &sceKernelAllocateDirectMemory, Hardware, |probe| {
            let taken = allocate(probe, 1)?;
            let status = sceKernelAllocateDirectMemory(taken, taken + PAGE, PAGE, 0, ONION, &mut 0);
            probe.status("allocating it again", status, sce_error(ABI.EAGAIN))
        }),
        Check::new(
            "allocation-keeps-its-type",
            &sceKernelGetDirectMemoryType,
            Implementations,
            |probe| {
                let (physical, mut kind) = (allocate_from(probe, 0, PAGE, 0, GARLIC)?, -1);
                must!(probe, sceKernelGetDirectMemoryType(physical, &mut kind, &mut 0, &mut 0));
                probe.equal("the type", kind, GARLIC)
            },
        ),
        Check::new(
            "release-frees-just-its-pages",
            &sceKernelReleaseDirectMemory,
            Implementations,
            |probe| {
                let first = allocate(probe, 3)?;
                must!(probe, sceKernelReleaseDirectMemory(first + PAGE, PAGE));
                let ask = |page| {
                    sceKernelGetDirectMemoryType(first + page * PAGE, &mut 0, &mut 0, &mut 0)
                };
                probe.status("asking about the released page", ask(1), sce_error(ABI.ENOENT))?;
                probe.equal("asking about its neighbours", [ask(0), ask(2)], [0, 0])
            },
        ),
        Check::new(
            "mapping-keeps-what-is-written",
            &sceKernelMapDirectMemory,
            Implementations,
            |probe| keeps_writes(probe, map(probe, allocate(probe, 4)?, 4, 0)?, 4 * PAGE),
        ),
        Check::new(
            "mapping-obeys-its-alignment",
            &sceKernelMapDirectMemory,
            Implementations,
            |probe| {
                (0..2).try_for_each(|_| {
                    let start = map(probe, allocate(probe, 1)?, 1, LARGE_PAGE)?;
                    probe.equal("it is aligned to 2 MiB", start.is_multiple_of(LARGE_PAGE), true)
                })
            },
        ),
        Check::new(
            "mapping-refuses-part-of-a-page",
            &sceKernelMapDirectMemory,
            Implementations,
            |probe| {
                let physical = allocate(probe, 2)? + PAGE / 4;
                let status = sceKernelMapDirectMemory(&mut 0, PAGE, read_write(), 0, physical, 0);
                probe.status("an offset of 4 KiB", status, INVALID)
            },
        ),
        Check::new(
            "contents-outlive-their-mapping",
            &sceKernelMapDirectMemory,
            Hardware,
            |probe| {
                // One mapping at a time: newer SDKs refuse a second unless aliasing is switched on.
                let (physical, mut start) = (allocate(probe, 2)?, 0);
                must!(
                    probe,
                    sceKernelMapDirectMemory(&mut start, 2 * PAGE, read_write(), 0, physical, 0)
                );
                probe.differs("the mapping's address", start, 0)?;
                marked::<2>(start);
                must!(probe, sceKernelMunmap(start, 2 * PAGE));
                probe.equal("the second page's byte", peek(map(probe, physical + PAGE, 1, 0)?), 2)
            },
        ),
        Check::new(
            "query-gives-the-physical-address",
            &sceKernelVirtualQuery,
            Implementations,
            |probe| {
                let physical = allocate(probe, 2)? + PAGE;
                let start = map(probe, physical, 1, 0)?;
                let region = described(probe, start, IS_DIRECT)?;
                let seen = region.physical.wrapping_add(start - region.start);
                probe.equal("it is the one that was mapped", seen == physical, true)
            },
        ),
    ]
};

/// Whole pages, until the check ends.
fn allocate(probe: &Probe, pages: usize) -> Outcome<usize> {
    allocate_from(probe, 0, pages * PAGE, 0, ONION)
}

fn allocate_from(
    probe: &Probe,
    from: usize,
    length: usize,
    alignment: usize,
    kind: c_int,
) -> Outcome<usize> {
    let mut physical = usize::MAX;
    // SAFETY: it writes only `physical`, and only that range is released.
    unsafe {
        let end = sceKernelGetDirectMemorySize();
        must!(
            probe,
            sceKernelAllocateDirectMemory(from, end, length, alignment, kind, &mut physical)
        );
        // A later search may start from it, and one that starts within a page can crash a console.
        let is_valid = physical < end && physical.is_multiple_of(PAGE);
        probe.equal("the allocation is a page of direct memory", is_valid, true)?;
        probe.defer(move || sceKernelReleaseDirectMemory(physical, length));
    }
    Ok(physical)
}

/// Maps at any address, until the check ends.
fn map(probe: &Probe, physical: usize, pages: usize, alignment: usize) -> Outcome<usize> {
    let length = pages * PAGE;
    // SAFETY: a mapping at no fixed address disturbs nothing.
    mapped(probe, length, |at| unsafe {
        sceKernelMapDirectMemory(at, length, read_write(), 0, physical, alignment)
    })
}
