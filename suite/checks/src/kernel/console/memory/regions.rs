//! How protecting, naming and mapping split regions and merge them.

use core::ops::Range;

use super::*;

pub static SECTION: Section = Section::new(
    "084-regions",
    "Regions on a console",
    "Protection splits them, and some merge again",
    CHECKS,
)
.on_workers()
.listed_on(&CONSOLE);

/// Maps pages 0, 4, 1 and 3, which leaves a gap for page 2.
macro_rules! around_a_gap {
    ($mapping:expr, $place:ident) => {
        All(&[
            Map($mapping.$place(0..1)),
            Map($mapping.$place(4..5)),
            Map($mapping.$place(1..2)),
            Map($mapping.$place(3..4)),
        ])
    };
}

const APART: &[Range<usize>] = &[0..1, 1..2, 2..3, 3..4, 4..5];
const SPLIT: &[Range<usize>] = &[0..2, 2..6, 6..8];
const WHOLE: &[Range<usize>] = &[0..8];
const SHARED_VOID: Mapping = VOIDED.flags(SHARED);
const FIVE_ANONYMOUS: Step = All(&[around_a_gap!(ANONYMOUS, at), Map(ANONYMOUS.at(2..3))]);
const EIGHT_DIRECT: Step = All(&[Allocate(0..8, ONION), Map(DIRECT.at(0..8))]);
const EIGHT_FLEXIBLE: Step = Map(FLEXIBLE.at(0..8).protection(0));

const CHECKS: &[Check] = scripts! { Hardware
    sceKernelMmap {
        "anonymous-neighbours-stay-apart": [FIVE_ANONYMOUS, Extents(APART)]
        "shared-reservations-merge-both-ways": [
            around_a_gap!(SHARED_VOID, at), Regions(&[0..2, 3..5]), Map(SHARED_VOID.at(2..3)), Regions(&[0..5]),
        ]
        "private-reservations-merge-one-way": [
            around_a_gap!(VOIDED, at), Regions(&[0..2, 3..5]), Map(VOIDED.at(2..3)), Regions(&[0..3, 3..5]),
        ]
        "no-coalesce-keeps-reservations-apart": [
            around_a_gap!(SHARED_VOID.flags(NO_COALESCE), at), Map(SHARED_VOID.at(2..3)), Regions(APART),
        ]
        "private-file-mappings-stay-apart": [around_a_gap!(FILE, mirroring), Map(FILE.mirroring(2..3)), Extents(APART)]
        "shared-file-mappings-merge": [
            around_a_gap!(FILE.flags(SHARED), mirroring), Extents(&[0..2, 3..5]),
            Map(FILE.flags(SHARED).mirroring(2..3)), Extents(&[0..5]),
        ]
        "read-only-file-mappings-merge": [
            around_a_gap!(FILE.protection(READ), mirroring), Extents(&[0..2, 3..5]),
            Map(FILE.protection(READ).mirroring(2..3)), Extents(&[0..5]),
        ]
    }
    sceKernelMapDirectMemory {
        "direct-neighbours-merge-by-the-sdk": [
            Allocate(0..5, ONION), around_a_gap!(DIRECT, mirroring), Map(DIRECT.mirroring(2..3)),
            Since(0x200, &[Extents(&[0..5])], &[Extents(APART)]),
        ]
    }
    sceKernelSetVirtualRangeName {
        "one-name-does-not-merge-anonymous-memory": [FIVE_ANONYMOUS, Name(0..5, c"one"), IsNamed(4, c"one"), Extents(APART)]
        "one-name-does-not-undo-no-coalesce": [
            around_a_gap!(SHARED_VOID.flags(NO_COALESCE), at), Map(SHARED_VOID.at(2..3)), Name(0..5, c"one"),
            IsNamed(4, c"one"), Regions(APART),
        ]
        "names-keep-direct-memory-apart": [
            Allocate(0..2, ONION), Map(DIRECT.mirroring(0..1)), Name(0..1, c"one"), Map(DIRECT.mirroring(1..2)),
            Name(1..2, c"two"), IsNamed(1, c"two"), Extents(&[0..1, 1..2]),
            Name(0..2, c"both"), Since(0x550, &[Extents(&[0..2])], &[]),
        ]
    }
    sceKernelMprotect {
        "protecting-does-not-merge-anonymous-memory": [
            FIVE_ANONYMOUS, Protect(0..5, READ), Shows(4, READ), Extents(APART),
        ]
        "protecting-does-not-merge-private-file-mappings": [
            around_a_gap!(FILE, mirroring), Map(FILE.mirroring(2..3)), Protect(0..5, READ), Extents(APART),
        ]
        "split-direct-memory-merges-by-the-sdk": [
            EIGHT_DIRECT, Protect(2..6, READ), Extents(SPLIT), Protect(0..8, READ_WRITE),
            Since(0x200, &[Extents(WHOLE)], &[Extents(SPLIT)]),
        ]
        "direct-memory-keeps-its-contents-with-no-access": [
            Allocate(0..2, ONION), Map(DIRECT.at(0..2).protection(0)), Shows(0, 0), Protect(0..2, READ_WRITE),
            Shows(0, READ_WRITE), Store(0..2, 5), Protect(0..2, 0), Shows(0, 0), Protect(0..2, READ), Shows(0, READ), Holds(0..2, 5),
        ]
        "reservation-splits-and-shows-no-access": [
            Map(RESERVED.at(0..8)), Protect(2..6, READ), IsReserved(0..2), IsReserved(2..6), IsReserved(6..8),
        ]
        "reservation-splits-by-hidden-protections": [
            Map(RESERVED.at(0..8)), Protect(2..6, READ), Protect(3..5, READ_WRITE | EXECUTE),
            Regions(&[0..2, 2..3, 3..5, 5..6, 6..8]), Protect(3..5, READ), Regions(SPLIT),
        ]
        "reservation-merges-again": [Map(RESERVED.at(0..8)), Protect(2..6, READ), Protect(2..6, 0), IsReserved(0..8)]
        "unchanged-protection-splits-nothing": [Map(RESERVED.at(0..8)), Protect(2..6, 0), IsReserved(0..8)]
        "protecting-passes-over-holes": [
            Map(RESERVED.at(8..16)), Protect(9..10, READ), Protect(12..14, READ_WRITE), Protect(0..24, 0), IsReserved(8..16),
        ]
        "protecting-reaches-a-mapping-among-others": [
            Map(RESERVED.at(8..16)), Map(FLEXIBLE.at(10..12)), Protect(0..24, READ_WRITE | EXECUTE),
            IsFlexible(10..12, READ_WRITE | EXECUTE),
        ]
        "protecting-free-addresses-succeeds": [Protect(0..8, READ_WRITE), IsUnmapped(0)]
        "writing-implies-reading": [EIGHT_FLEXIBLE, Protect(0..4, WRITE), IsFlexible(0..4, READ_WRITE)]
        "writing-and-executing-imply-reading": [
            EIGHT_FLEXIBLE, Protect(0..4, WRITE | EXECUTE), IsFlexible(0..4, READ_WRITE | EXECUTE),
        ]
        "length-is-rounded-up": [EIGHT_FLEXIBLE, ProtectBytes(0..0xF000, READ_WRITE), IsFlexible(0..4, READ_WRITE)]
        "address-is-rounded-down-and-the-length-grows": [
            EIGHT_FLEXIBLE, ProtectBytes(0x3000..0x1_2000, READ_WRITE), IsFlexible(0..5, READ_WRITE),
        ]
        "parts-of-a-flexible-mapping-merge-again": [
            EIGHT_FLEXIBLE, Protect(0..4, READ_WRITE), Protect(0..5, READ_WRITE | EXECUTE), IsFlexible(0..5, READ_WRITE | EXECUTE),
        ]
        "unknown-protection-bits-are-dropped": [EIGHT_FLEXIBLE, Protect(0..4, 0xF), IsFlexible(0..4, 7)]
        "flexible-memory-can-be-executed": [Map(FLEXIBLE.at(0..1)), StoreCode(0), Protect(0..1, EXECUTE), RunCode(0)]
        "direct-memory-is-executed-but-does-not-say-so": [
            EIGHT_DIRECT, StoreCode(0), Protect(0..8, EXECUTE), Shows(0, 0), RunCode(0),
        ]
        "file-is-executed-but-does-not-say-so": [
            Map(FILE.at(0..1).flags(SHARED)), StoreCode(0), Protect(0..1, EXECUTE), Shows(0, 0), RunCode(0),
        ]
        "type-ten-cannot-be-made-writable": [
            EIGHT_DIRECT, Retype(0..8, CACHED_GARLIC, READ), Fails(PS4.EACCES, &Protect(0..8, READ_WRITE)),
        ]
    }
    sceKernelMtypeprotect {
        "retyping-sets-the-type-and-the-protection": [
            Allocate(0..8, ONION), Map(DIRECT.at(0..4).protection(0)), Retype(0..4, GARLIC, READ_WRITE),
            IsDirect(0..4, READ_WRITE, GARLIC, 0),
        ]
        "retyping-splits-the-area": [
            Allocate(0..8, ONION), Map(DIRECT.at(0..4)), Retype(0..4, GARLIC, READ_WRITE), Areas(&[(0..4, GARLIC), (4..8, ONION)]),
        ]
        "retyping-keeps-the-contents": [
            EIGHT_DIRECT, Store(0..8, 3), Retype(0..8, GARLIC, READ), Shows(0, READ), Holds(0..8, 3),
        ]
        "retyping-refuses-an-unknown-type": [
            EIGHT_DIRECT, Fails(PS4.EINVAL, &Retype(0..8, -1, READ)), Fails(PS4.EINVAL, &Retype(0..8, 11, READ)),
        ]
        "retyping-to-ten-refuses-writing": [
            EIGHT_DIRECT, Fails(PS4.EACCES, &Retype(0..8, CACHED_GARLIC, WRITE)),
            Fails(PS4.EACCES, &Retype(0..8, CACHED_GARLIC, GPU_WRITE)),
        ]
        "retyping-refuses-an-unknown-protection": [
            EIGHT_DIRECT, Fails(PS4.EINVAL, &Retype(0..8, ONION, 8)), Fails(PS4.EINVAL, &Retype(0..8, ONION, 0x40)),
            Fails(PS4.EINVAL, &Retype(0..8, ONION, 0x80)),
        ]
        "retyping-drops-high-protection-bits": [EIGHT_DIRECT, Retype(0..8, ONION, 0x100 | READ), IsDirect(0..8, READ, ONION, 0)]
        "retyping-from-ten-allows-writing": [
            EIGHT_DIRECT, Retype(0..8, CACHED_GARLIC, READ), IsDirect(0..8, READ, CACHED_GARLIC, 0),
            Retype(0..8, ONION, READ_WRITE), IsDirect(0..8, READ_WRITE, ONION, 0),
        ]
        "retyping-the-middle-makes-three-regions": [
            EIGHT_DIRECT, Retype(2..6, GARLIC, READ_WRITE), IsDirect(0..2, READ_WRITE, ONION, 0),
            IsDirect(2..6, READ_WRITE, GARLIC, 2), IsDirect(6..8, READ_WRITE, ONION, 6),
        ]
        "retyping-the-middle-makes-three-areas": [
            Allocate(0..16, ONION), Map(DIRECT.at(0..8)), Retype(2..6, GARLIC, READ_WRITE),
            Areas(&[(0..2, ONION), (2..6, GARLIC), (6..16, ONION)]),
        ]
        "retyping-merges-the-areas": [
            Allocate(0..16, ONION), Map(DIRECT.at(0..8)), Retype(2..6, GARLIC, READ_WRITE), Retype(0..8, 1, READ_WRITE),
            Areas(&[(0..8, 1), (8..16, ONION)]),
        ]
        "retyped-regions-merge-by-the-sdk": [
            EIGHT_DIRECT, Retype(2..6, GARLIC, READ_WRITE), Regions(SPLIT), Retype(0..8, ONION, READ_WRITE),
            Since(0x200, &[Regions(WHOLE)], &[Regions(SPLIT)]),
        ]
        "retyping-splits-by-protection-too": [
            EIGHT_DIRECT, Retype(2..6, ONION, READ), Extents(SPLIT), Retype(0..8, ONION, READ_WRITE),
            Since(0x200, &[Extents(WHOLE)], &[Extents(SPLIT)]),
        ]
        "retyping-refuses-flexible-memory": [EIGHT_FLEXIBLE, Fails(PS4.ENOTSUP, &Retype(0..8, ONION, READ_WRITE))]
        "retyping-checks-the-type-before-the-memory": [
            EIGHT_FLEXIBLE, Fails(PS4.EACCES, &Retype(0..8, CACHED_GARLIC, READ_WRITE)),
            Unmap(0..8), Fails(PS4.EACCES, &Retype(0..8, CACHED_GARLIC, READ_WRITE)),
        ]
    }
    sceKernelQueryMemoryProtection {
        "protection-query-sees-types-by-the-sdk": [
            EIGHT_DIRECT, Retype(2..6, GARLIC, READ_WRITE), Since(0x200, &[Extents(WHOLE)], &[Extents(SPLIT)]),
        ]
    }
};
