//! Flexible memory, which is mapped from a budget, and the queries about mappings.

use faultpad_core::Provenance::Hardware;

use super::memory::calls::*;
use super::*;
use crate::kernel::memory::{PAGE, is_a_hole, is_zeroed, keeps_writes, read_write};

pub static SECTION: Section =
    Section::new("022-flexible", "Flexible memory", "Pages come out of a budget", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and touch and replace only pages that they mapped.
const CHECKS: &[Check] = unsafe {
    &[
        // FreeBSD zeroes them. A comment in the hardware tests says that a console does not.
        Check::new("pages-are-zeroed", &sceKernelMapFlexibleMemory, Assumed, |probe| {
            is_zeroed(probe, pages(probe, 2)?, 2 * PAGE)
        }),
        Check::new(
            "pages-keep-what-is-written",
            &sceKernelMapFlexibleMemory,
            Implementations,
            |probe| keeps_writes(probe, pages(probe, 4)?, 4 * PAGE),
        ),
        Check::new(
            "mapping-refuses-part-of-a-page",
            &sceKernelMapFlexibleMemory,
            Implementations,
            |probe| {
                let status = sceKernelMapFlexibleMemory(&mut 0, PAGE / 4, read_write(), 0);
                probe.status("a length of 4 KiB", status, INVALID)
            },
        ),
        Check::new(
            "budget-follows-the-mappings",
            &sceKernelAvailableFlexibleMemorySize,
            Implementations,
            |probe| {
                // Threads that are starting and ending move the budget too, but by less than half this.
                const LENGTH: usize = 32 << 20;
                let (before, mut start) = (available_flexible(probe)?, 0);
                must!(probe, sceKernelMapFlexibleMemory(&mut start, LENGTH, read_write(), 0));
                let during = available_flexible(probe);
                must!(probe, sceKernelMunmap(start, LENGTH));
                let (during, after) = (during?, available_flexible(probe)?);
                probe.within(
                    "the bytes that 32 MiB took",
                    before.saturating_sub(during),
                    LENGTH / 2..,
                )?;
                probe.within("the bytes given back", after.saturating_sub(during), LENGTH / 2..)
            },
        ),
        Check::new(
            "protecting-covers-just-its-pages",
            &sceKernelMprotect,
            Implementations,
            |probe| {
                let middle = pages(probe, 3)? + PAGE;
                must!(probe, sceKernelMprotect(middle, PAGE, ABI.PROT_NONE));
                is_a_hole(probe, middle)
            },
        )
        .needs_guard(),
        Check::new(
            "reservation-takes-a-fixed-mapping",
            &sceKernelReserveVirtualRange,
            Implementations,
            |probe| {
                let start =
                    mapped(probe, 3 * PAGE, |at| sceKernelReserveVirtualRange(at, 3 * PAGE, 0, 0))?;
                let mut placed = start + PAGE;
                must!(
                    probe,
                    sceKernelMapFlexibleMemory(&mut placed, PAGE, read_write(), ABI.MAP_FIXED)
                );
                probe.equal("it is at the address asked for", placed == start + PAGE, true)?;
                keeps_writes(probe, placed, PAGE)
            },
        ),
        Check::new("query-describes-a-mapping", &sceKernelVirtualQuery, Implementations, |probe| {
            let region = described(probe, pages(probe, 2)? + PAGE + 5, IS_FLEXIBLE)?;
            probe.equal("the protection", region.protection, read_write())
        }),
        Check::new(
            "query-refuses-an-unmapped-address",
            &sceKernelVirtualQuery,
            Hardware,
            |probe| {
                let status =
                    sceKernelVirtualQuery(0, 0, &mut Region::default(), size_of::<Region>());
                probe.status("asking about address 0", status, sce_error(ABI.EACCES))
            },
        ),
        Check::new(
            "query-sees-a-change-of-protection",
            &sceKernelQueryMemoryProtection,
            Implementations,
            |probe| {
                let (middle, mut start, mut end, mut seen) = (pages(probe, 3)? + PAGE, 0, 0, -1);
                must!(probe, sceKernelMprotect(middle, PAGE, ABI.PROT_READ));
                must!(
                    probe,
                    sceKernelQueryMemoryProtection(middle, &mut start, &mut end, &mut seen)
                );
                probe.equal("the protection", seen, ABI.PROT_READ)?;
                probe.equal("the range is that page", (start, end) == (middle, middle + PAGE), true)
            },
        ),
    ]
};

fn pages(probe: &Probe, count: usize) -> Outcome<usize> {
    let length = count * PAGE;
    // SAFETY: a mapping at no fixed address disturbs nothing.
    mapped(probe, length, |at| unsafe { sceKernelMapFlexibleMemory(at, length, read_write(), 0) })
}

/// The address that a call maps, which is unmapped when the check ends.
pub fn mapped(
    probe: &Probe,
    length: usize,
    map: impl FnOnce(&mut usize) -> c_int,
) -> Outcome<usize> {
    let mut start = 0;
    probe.status("mapping it", map(&mut start), 0)?;
    probe.differs("the mapping's address", start, 0)?;
    // SAFETY: the mapping is the check's own.
    probe.defer(move || unsafe { sceKernelMunmap(start, length) });
    Ok(start)
}

/// The region around an address, which must be of this kind.
pub fn described(probe: &Probe, address: usize, kind: u8) -> Outcome<Region> {
    let mut region = Region::default();
    // SAFETY: it writes only `region`.
    unsafe { must!(probe, sceKernelVirtualQuery(address, 0, &mut region, size_of::<Region>())) };
    probe.equal("it holds the address", (region.start..region.end).contains(&address), true)?;
    probe.equal("the flexible and direct bits", region.kind & (IS_FLEXIBLE | IS_DIRECT), kind)?;
    Ok(region)
}
