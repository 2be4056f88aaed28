//! Flexible memory, its budget, and reservations.

use super::window::{DOWNLOAD, WINDOW_BYTES};
use super::*;

pub static SECTION: Section = Section::new(
    "082-budget",
    "Flexible memory on a console",
    "Arguments, contents and the budget",
    CHECKS,
)
.on_workers()
.listed_on(&CONSOLE);

/// From SDK 1.70 on it is refused, and before that the flag is dropped.
macro_rules! fixed_at_null {
    ($mapping:expr) => {
        Since(
            0x170,
            &[Fails(PS4.EINVAL, &Map($mapping.absolute(0).flags(FIXED)))],
            &[Map($mapping.absolute(0).flags(FIXED))],
        )
    };
}
pub(super) use fixed_at_null;

/// The error changed with SDK 3.50.
macro_rules! exceeds_the_budget {
    ($mapping:expr) => {
        Since(
            0x350,
            &[Fails(PS4.ENOMEM, &MapTooMuch($mapping))],
            &[Fails(PS4.EINVAL, &MapTooMuch($mapping))],
        )
    };
}

const CHECKS: &[Check] = scripts! { Hardware
    sceKernelMapFlexibleMemory {
        "length-must-be-whole-pages": [
            Fails(PS4.EINVAL, &Map(FLEXIBLE.length(0x5000))), Fails(PS4.EINVAL, &Map(FLEXIBLE.length(0x2000))),
        ]
        "unknown-protection-is-refused": [
            Fails(PS4.EINVAL, &Map(FLEXIBLE.protection(8))), Fails(PS4.EINVAL, &Map(FLEXIBLE.protection(0x40))),
        ]
        "flags-of-mmap-are-refused": [
            Fails(PS4.EINVAL, &Map(FLEXIBLE.flags(SHARED))), Fails(PS4.EINVAL, &Map(FLEXIBLE.flags(VOID))),
            Fails(PS4.EINVAL, &Map(FLEXIBLE.flags(SYSTEM))),
        ]
        "fixed-at-null-depends-on-the-sdk": [fixed_at_null!(FLEXIBLE)]
        "mapping-is-flexible-and-committed": [Map(FLEXIBLE.length(4 * PAGE)), IsFlexible(0..4, READ_WRITE)]
        "mapping-with-no-access-shows-none": [Map(FLEXIBLE.at(0..4).protection(0)), IsFlexible(0..4, 0)]
        "refilled-hole-has-new-contents": [
            Map(FLEXIBLE.at(0..4)), Store(0..4, 1), Unmap(1..3), Map(FLEXIBLE.at(1..3)), Lacks(1..3, 2),
        ]
        "fixed-mapping-drops-the-old-contents": [
            Map(FLEXIBLE.at(0..4)), Store(0..4, 1), Map(FLEXIBLE.at(0..4)), Lacks(0..4, 1),
        ]
        "fixed-mapping-replaces-part-of-a-reservation": [
            Map(RESERVED.at(0..16)), Map(FLEXIBLE.at(4..8)), IsFlexible(4..8, READ_WRITE),
        ]
        "fixed-mapping-replaces-direct-memory": [
            Allocate(0..4, ONION), Map(DIRECT.at(0..4)), Map(FLEXIBLE.at(0..4).protection(0)),
        ]
        "mapping-spends-the-budget": [Spends(FLEXIBLE, WINDOW_BYTES)]
        "error-past-the-budget-depends-on-the-sdk": [exceeds_the_budget!(FLEXIBLE)]
    }
    sceKernelMapNamedFlexibleMemory {
        "named-fixed-at-null-depends-on-the-sdk": [fixed_at_null!(NAMED_FLEXIBLE)]
    }
    sceKernelMapNamedSystemFlexibleMemory {
        "system-fixed-at-null-depends-on-the-sdk": [fixed_at_null!(SYSTEM_FLEXIBLE)]
    }
    sceKernelMunmap {
        "unmapping-the-middle-keeps-both-ends": [
            Map(FLEXIBLE.at(0..4)), Store(0..4, 1), Unmap(1..3), IsUnmapped(1), Holds(0..1, 1), Holds(3..4, 4),
        ]
    }
    sceKernelMmap {
        "anonymous-memory-spends-the-budget": [Spends(ANONYMOUS, WINDOW_BYTES)]
        "anonymous-error-past-the-budget-depends-on-the-sdk": [exceeds_the_budget!(ANONYMOUS)]
        "stack-needs-the-budget": [exceeds_the_budget!(MMAP.flags(STACK).absolute(0xFB_0000_0000))]
        "void-needs-no-budget": [Spends(VOIDED, 0), MapTooMuch(VOIDED)]
        "downloaded-file-spends-the-budget": [Spends(MMAP.of(File::LargeIn(DOWNLOAD)), WINDOW_BYTES)]
        "file-in-data-needs-no-budget": [Spends(MMAP.of(File::LargeIn(c"/data")), 0)]
    }
    sceKernelReserveVirtualRange {
        "reservation-alignment-must-be-a-power-of-two": [Fails(PS4.EINVAL, &Map(RESERVED.aligned(3 * PAGE)))]
        "reservation-refuses-the-flags-of-mmap": [
            Fails(PS4.EINVAL, &Map(RESERVED.flags(STACK))), Fails(PS4.EINVAL, &Map(RESERVED.flags(ANON))),
        ]
        "reservation-hint-must-be-on-a-page": [Fails(PS4.EINVAL, &Map(RESERVED.hint(PAGE / 2)))]
        "reservation-must-be-whole-pages": [Fails(PS4.EINVAL, &Map(RESERVED.length(PAGE / 2)))]
        "reservation-alignment-must-be-a-page-or-more": [Fails(PS4.EINVAL, &Map(RESERVED.aligned(PAGE / 2)))]
        "reservation-alignment-must-be-under-4-gib": [Fails(PS4.EINVAL, &Map(RESERVED.overaligned()))]
        "reservation-fixed-at-null-depends-on-the-sdk": [fixed_at_null!(RESERVED)]
        "fixed-reservation-replaces-every-mapping": [
            Map(RESERVED.at(0..16)), Allocate(0..2, ONION), Map(DIRECT.at(2..4)), Map(FLEXIBLE.at(6..8)),
            Map(RESERVED.at(0..16)), IsReserved(0..16),
        ]
    }
    sceKernelMemoryPoolReserve {
        "pool-fixed-at-null-is-refused": [Fails(PS4.EINVAL, &Map(POOL.absolute(0).length(PAGE).flags(FIXED)))]
    }
};
