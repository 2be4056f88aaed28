//! Direct memory: finding, allocating, mapping and releasing it, and its memory types.

use super::flexible::fixed_at_null;
use super::mmap::LIMIT;
use super::window::Window;
use super::*;

pub static SECTION: Section = Section::new(
    "083-physical",
    "Direct memory on a console",
    "Arguments, areas and memory types",
    CHECKS,
)
.on_workers()
.listed_on(&CONSOLE);

const FOUR_PAGES: Step = Allocate(0..4, ONION);
const ANY: Search = Search::PAGE;

/// From SDK 2.50 on, direct memory that is mapped cannot be mapped again.
macro_rules! second_mapping {
    ($mapping:expr) => {
        Since(0x250, &[Fails(PS4.EBUSY, &Map($mapping.at(4..5)))], &[Map($mapping.at(4..5))])
    };
}

const CHECKS: &[Check] = scripts! { Hardware
    sceKernelAllocateDirectMemory {
        "free-start-is-taken": [Finds(Search { from: 5, ..ANY }, 5)]
        "negative-start-is-refused": [Fails(PS4.EINVAL, &Finds(Search { from: -1, ..ANY }, 0))]
        "negative-end-is-refused": [Fails(PS4.EINVAL, &Finds(Search { to: -1, ..ANY }, 0))]
        "zero-length-is-refused": [Fails(PS4.EINVAL, &Finds(Search { length: 0, ..ANY }, 0))]
        "alignment-must-be-a-power-of-two": [Fails(PS4.EINVAL, &Finds(Search { alignment: 3 * PAGE, ..ANY }, 0))]
        "length-must-be-whole-pages": [Fails(PS4.EINVAL, &Finds(Search { length: 0x1000, ..ANY }, 0))]
        "alignment-must-be-a-page-or-more": [Fails(PS4.EINVAL, &Finds(Search { alignment: 0x1000, ..ANY }, 0))]
        "type-above-ten-is-refused": [Fails(PS4.EINVAL, &Allocate(0..1, 11))]
        "negative-type-is-refused": [Fails(PS4.EINVAL, &Allocate(0..1, -1))]
        "end-before-the-start-finds-nothing": [Fails(PS4.EAGAIN, &Finds(Search { from: 8, to: 4, ..ANY }, 0))]
        "range-shorter-than-the-length-finds-nothing": [
            Fails(PS4.EAGAIN, &Finds(Search { from: 4, to: 16, length: 16 * PAGE, ..ANY }, 0)),
        ]
        "start-is-rounded-up-to-the-alignment": [Finds(Search { from: 4, alignment: 8 * PAGE, ..ANY }, 8)]
        "alignment-leaves-the-length": [
            Finds(Search { length: 4 * PAGE, alignment: 8 * PAGE, ..ANY }, 0), Areas(&[(0..4, ONION)]),
        ]
        "aligned-start-that-is-taken-is-passed-over": [
            Allocate(8..9, ONION), Finds(Search { from: 4, length: 8 * PAGE, alignment: 8 * PAGE, ..ANY }, 16),
        ]
        "search-passes-over-allocations": [
            FOUR_PAGES, Allocate(8..12, ONION), Finds(Search { length: 4 * PAGE, ..ANY }, 4),
        ]
        "neighbours-of-one-type-merge": [Allocate(0..4, GARLIC), Allocate(4..8, GARLIC), Areas(&[(0..8, GARLIC)])]
        "neighbours-of-two-types-stay-apart": [
            Allocate(0..4, GARLIC), Allocate(4..8, ONION), Areas(&[(0..4, GARLIC), (4..8, ONION)]),
        ]
        "allocation-merges-with-its-neighbours-alone": [
            Allocate(0..1, ONION), Allocate(1..2, GARLIC), Allocate(3..4, ONION), Allocate(4..5, GARLIC),
            Map(TYPED_DIRECT.mirroring(0..1).typed(GARLIC)), Map(TYPED_DIRECT.mirroring(3..4).typed(GARLIC)), Unmap(0..4),
            Allocate(2..3, GARLIC), Areas(&[(0..1, GARLIC), (1..4, GARLIC), (4..5, GARLIC)]),
        ]
    }
    sceKernelAllocateMainDirectMemory {
        "main-memory-can-be-mapped": [Body(main_memory_can_be_mapped)]
    }
    sceKernelAvailableDirectMemorySize {
        "available-part-is-cut-to-the-search": [Available(8 * PAGE..32 * PAGE, 0, 8 * PAGE..32 * PAGE)]
        "available-start-is-rounded-up": [Available(3 * PAGE + 1..32 * PAGE, 0, 4 * PAGE..32 * PAGE)]
        "available-end-is-not-rounded": [Available(0..32 * PAGE - 0x3FFF, 0, 0..32 * PAGE - 0x3FFF)]
        "available-alignment-is-a-page-or-more": [Available(3 * PAGE + 1..32 * PAGE, 0x100, 4 * PAGE..32 * PAGE)]
        "available-part-is-aligned": [FOUR_PAGES, Available(0..32 * PAGE, 8 * PAGE, 8 * PAGE..32 * PAGE)]
        "available-alignment-must-be-a-power-of-two": [Fails(PS4.EINVAL, &Available(0..32 * PAGE, 0x1_1111, 0..0))]
        "available-part-is-the-largest": [Allocate(20..24, ONION), Available(0..32 * PAGE, 0, 0..20 * PAGE)]
        "released-memory-is-available-again": [
            Allocate(20..24, ONION), CheckedRelease(20..24), Available(0..32 * PAGE, 0, 0..32 * PAGE),
        ]
        "empty-search-has-nothing-available": [Fails(PS4.ENOMEM, &Available(0..0, 0, 0..0))]
        "backward-search-has-nothing-available": [Body(|window| has_nothing_available(window, 1, 0))]
        "search-past-the-end-has-nothing-available": [
            Body(|window| has_nothing_available(window, 1, 2)), Body(|window| has_nothing_available(window, 5, 6)),
        ]
        "available-results-are-optional": [Body(results_are_optional)]
    }
    sceKernelReleaseDirectMemory {
        "release-must-be-whole-pages": [
            Fails(PS4.EINVAL, &Release(0..0x3000)), Fails(PS4.EINVAL, &Release(0x3000..0x3000 + PAGE)),
        ]
        "release-passes-over-free-memory": [
            Release(0..4 * PAGE), Allocate(0..8, ONION), Allocate(12..16, ONION), Release(0..16 * PAGE),
            IsUnallocated(0), IsUnallocated(12),
        ]
        "release-unmaps": [FOUR_PAGES, Map(DIRECT.at(0..4)), Release(0..12 * PAGE), Fails(PS4.EACCES, &Extents(&[0..4]))]
    }
    sceKernelCheckedReleaseDirectMemory {
        "checked-release-refuses-free-memory": [Fails(PS4.ENOENT, &CheckedRelease(0..4))]
        "checked-release-refuses-a-free-end": [FOUR_PAGES, Fails(PS4.ENOENT, &CheckedRelease(0..6)), Areas(&[(0..4, ONION)])]
        "checked-release-refuses-a-free-start": [
            Allocate(4..8, ONION), Fails(PS4.ENOENT, &CheckedRelease(0..8)), Areas(&[(4..8, ONION)]),
        ]
        "checked-release-refuses-a-free-middle": [
            FOUR_PAGES, Allocate(8..12, ONION), Fails(PS4.ENOENT, &CheckedRelease(2..12)),
            Areas(&[(0..4, ONION), (8..12, ONION)]),
        ]
        "checked-release-spans-areas": [
            FOUR_PAGES, Allocate(4..8, GARLIC), CheckedRelease(0..8), IsUnallocated(0), IsUnallocated(4),
        ]
        "partial-release-unmaps-just-its-pages": [
            FOUR_PAGES, Map(DIRECT.at(0..4)), CheckedRelease(1..2), Extents(&[0..1, 2..4]),
        ]
        "release-unmaps-every-mapping": [
            FOUR_PAGES, Map(DIRECT.at(0..4)), Map(DIRECT.at(8..12).flags(COMPATIBLE)), CheckedRelease(0..4),
            IsUnmapped(0), IsUnmapped(8),
        ]
        "contents-outlive-a-release": [
            FOUR_PAGES, Map(DIRECT.at(0..4)), Store(0..4, 7), CheckedRelease(0..4), IsUnallocated(0),
            FOUR_PAGES, Map(DIRECT.at(0..4)), Holds(0..4, 7),
        ]
    }
    sceKernelMapDirectMemory {
        "mapping-refuses-the-flags-of-mmap": [
            FOUR_PAGES, Fails(PS4.EINVAL, &Map(DIRECT.flags(SHARED))), Fails(PS4.EINVAL, &Map(DIRECT.flags(VOID))),
            Fails(PS4.EINVAL, &Map(DIRECT.flags(SYSTEM))),
        ]
        "mapping-refuses-an-unknown-protection": [
            FOUR_PAGES, Fails(PS4.EINVAL, &Map(DIRECT.protection(8))), Fails(PS4.EINVAL, &Map(DIRECT.protection(0x40))),
        ]
        "mapping-hint-must-be-on-a-page": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(DIRECT.hint(PAGE / 2)))]
        "mapping-must-be-whole-pages": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(DIRECT.length(PAGE / 2)))]
        "mapping-alignment-must-be-a-page-or-more": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(DIRECT.aligned(PAGE / 2)))]
        "mapping-alignment-must-be-a-power-of-two": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(DIRECT.aligned(3 * PAGE)))]
        "mapping-alignment-must-be-under-4-gib": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(DIRECT.overaligned()))]
        "mapping-fixed-at-null-depends-on-the-sdk": [FOUR_PAGES, fixed_at_null!(DIRECT)]
        "free-memory-is-not-mapped": [Fails(PS4.EACCES, &Map(DIRECT))]
        "partly-free-memory-is-not-mapped": [
            Allocate(0..1, ONION), Allocate(2..4, ONION), Fails(PS4.EACCES, &Map(DIRECT.length(4 * PAGE))),
        ]
        "mapping-is-direct-and-committed": [FOUR_PAGES, Map(DIRECT.length(4 * PAGE)), IsDirect(0..4, READ_WRITE, ONION, 0)]
        "mapping-spans-areas": [
            FOUR_PAGES, Allocate(4..8, GARLIC), Map(TYPED_DIRECT.at(0..4).typed(GARLIC)), Unmap(0..4),
            Map(DIRECT.at(0..8)), Unmap(0..8), Areas(&[(0..4, GARLIC), (4..8, GARLIC)]),
        ]
        "second-mapping-depends-on-the-sdk": [FOUR_PAGES, Map(DIRECT.at(0..4)), second_mapping!(DIRECT)]
        "compatible-mapping-mirrors-the-first": [
            FOUR_PAGES, Map(DIRECT.at(0..4)), Map(DIRECT.at(4..8).flags(COMPATIBLE)), Store(0..4, 9), Holds(4..8, 9),
        ]
        "every-writable-type-keeps-its-contents": [Body(every_type_keeps_its_contents)]
        "type-ten-is-mapped-for-reading": [
            Allocate(0..4, CACHED_GARLIC), Map(DIRECT.mirroring(0..1).protection(0)), Map(DIRECT.mirroring(1..2).protection(READ)),
            Map(DIRECT.mirroring(2..3).protection(GPU_READ)), Map(DIRECT.mirroring(3..4).protection(READ | GPU_READ)),
        ]
        "type-ten-is-not-mapped-for-writing": [
            Allocate(0..1, CACHED_GARLIC), Fails(PS4.EACCES, &Map(DIRECT.protection(WRITE))),
            Fails(PS4.EACCES, &Map(DIRECT.protection(GPU_WRITE))), Fails(PS4.EACCES, &Map(DIRECT.protection(CPU_AND_GPU))),
        ]
        "unmapped-parts-move-to-other-addresses": [
            Allocate(0..8, ONION), Map(DIRECT.at(0..8)),
            Unmap(0..1), Map(DIRECT.at(16..17).flags(NO_OVERWRITE)),
            Unmap(1..2), Map(DIRECT.at(17..18).offset(PAGE).flags(NO_OVERWRITE)),
            Unmap(4..6), Map(DIRECT.at(32..34).offset(4 * PAGE).flags(NO_OVERWRITE)), Unmap(32..34),
            Map(DIRECT.mirroring(4..5).flags(NO_OVERWRITE)), Map(DIRECT.mirroring(5..6).flags(NO_OVERWRITE)),
            CheckedRelease(0..8),
        ]
    }
    sceKernelMapNamedDirectMemory {
        "named-fixed-at-null-depends-on-the-sdk": [FOUR_PAGES, fixed_at_null!(NAMED_DIRECT)]
        "named-second-mapping-depends-on-the-sdk": [
            FOUR_PAGES, Map(DIRECT.at(0..4)), second_mapping!(NAMED_DIRECT), Map(NAMED_DIRECT.at(8..9).flags(COMPATIBLE)),
        ]
    }
    sceKernelInternalMapDirectMemory {
        "internal-second-mapping-depends-on-the-sdk": [
            FOUR_PAGES, Map(DIRECT.at(0..4)), second_mapping!(INTERNAL_DIRECT), Map(INTERNAL_DIRECT.at(8..9).flags(COMPATIBLE)),
        ]
    }
    sceKernelMapDirectMemory2 {
        "typed-alignment-must-be-a-power-of-two": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.aligned(3 * PAGE)))]
        "typed-alignment-must-be-a-page-or-more": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.aligned(0x100)))]
        "typed-alignment-must-be-under-4-gib": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.overaligned()))]
        "typed-hint-must-be-on-a-page": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.hint(PAGE / 2)))]
        "typed-offset-must-be-on-a-page": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.offset(PAGE / 2)))]
        "typed-mapping-must-be-whole-pages": [
            FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.length(PAGE / 2))), Fails(PS4.EINVAL, &Map(TYPED_DIRECT.length(0))),
        ]
        "typed-mapping-refuses-other-flags": [
            FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.flags(SHARED))), Fails(PS4.EINVAL, &Map(TYPED_DIRECT.flags(SANITIZER))),
        ]
        "typed-mapping-is-never-executable": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.protection(READ_WRITE | EXECUTE)))]
        "typed-mapping-refuses-an-unknown-protection": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.protection(8)))]
        "typed-mapping-refuses-an-unknown-type": [
            FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.typed(11))), Fails(PS4.EINVAL, &Map(TYPED_DIRECT.typed(-2))),
        ]
        "typed-fixed-at-null-is-refused": [FOUR_PAGES, Fails(PS4.EINVAL, &Map(TYPED_DIRECT.at_null()))]
        "typed-second-mapping-is-refused": [FOUR_PAGES, Map(TYPED_DIRECT), Fails(PS4.EBUSY, &Map(TYPED_DIRECT))]
        "typed-mapping-needs-allocated-memory": [Fails(PS4.EACCES, &Map(TYPED_DIRECT))]
        "typed-mapping-changes-the-type-for-good": [
            FOUR_PAGES, Map(TYPED_DIRECT.at(0..4).typed(GARLIC)), Areas(&[(0..4, GARLIC)]), Unmap(0..4), Areas(&[(0..4, GARLIC)]),
        ]
        "type-minus-one-keeps-the-type": [
            Allocate(0..4, GARLIC), Map(TYPED_DIRECT.at(0..4).typed(-1)), Unmap(0..4), Areas(&[(0..4, GARLIC)]),
        ]
        "typed-mapping-merges-no-areas": [
            FOUR_PAGES, Allocate(4..8, GARLIC), Map(TYPED_DIRECT.at(0..4).typed(GARLIC)), Unmap(0..4),
            Areas(&[(0..4, GARLIC), (4..8, GARLIC)]),
            Map(TYPED_DIRECT.at(0..8)), Unmap(0..8), Areas(&[(0..4, ONION), (4..8, ONION)]),
        ]
        "typed-mapping-of-type-ten-is-read-only": [
            Allocate(0..1, CACHED_GARLIC), Fails(PS4.EACCES, &Map(TYPED_DIRECT.typed(CACHED_GARLIC))),
            Map(TYPED_DIRECT.typed(CACHED_GARLIC).protection(READ | GPU_READ)),
        ]
        "typed-hint-above-the-limit-depends-on-the-sdk": [
            FOUR_PAGES,
            Since(0x300, &[Fails(PS4.ENOMEM, &Map(TYPED_DIRECT.absolute(LIMIT)))], &[Map(TYPED_DIRECT.absolute(LIMIT))]),
        ]
    }
};

fn main_memory_can_be_mapped(window: &Window) -> Outcome {
    let (probe, length, mut physical, mut start) =
        (window.probe, 4 * PAGE, usize::MAX, window.start);
    // SAFETY: each call writes only a local, and only the new allocation is mapped and released.
    unsafe {
        must!(probe, sceKernelAllocateMainDirectMemory(length, length, ONION, &mut physical));
        probe.equal("it is aligned", physical.is_multiple_of(length), true)?;
        probe.defer(move || sceKernelReleaseDirectMemory(physical, length));
        must!(probe, sceKernelMapDirectMemory(&mut start, length, READ_WRITE, FIXED, physical, 0));
        crate::kernel::memory::keeps_writes(probe, start, length)
    }
}

/// The bounds are multiples of the size of direct memory.
fn has_nothing_available(window: &Window, from: usize, to: usize) -> Outcome {
    // SAFETY: it writes only the temporaries.
    let status = unsafe {
        let size = sceKernelGetDirectMemorySize();
        sceKernelAvailableDirectMemorySize(from * size, to * size, 0, Some(&mut 0), Some(&mut 0))
    };
    window.probe.status("the search", status, sce_error(ABI.ENOMEM))
}

fn results_are_optional(window: &Window) -> Outcome {
    let (probe, start, mut length) = (window.probe, window.physical()?, 0);
    // SAFETY: it writes only `length`.
    unsafe {
        must!(probe, sceKernelAvailableDirectMemorySize(start, start + PAGE, 0, None, None));
        must!(
            probe,
            sceKernelAvailableDirectMemorySize(start, start + PAGE, 0, None, Some(&mut length))
        );
    }
    probe.equal("the length", length, PAGE)
}

fn every_type_keeps_its_contents(window: &Window) -> Outcome {
    (0..CACHED_GARLIC).try_for_each(|memory_type| {
        let (mapping, byte) = (DIRECT.at(0..1).protection(CPU_AND_GPU), 1 + memory_type as u8);
        script::Runner::new(window).run_all(&[
            Allocate(0..1, memory_type),
            Map(mapping),
            Store(0..1, byte),
            Unmap(0..1),
            Map(mapping),
            Holds(0..1, byte),
            CheckedRelease(0..1),
        ])
    })
}
