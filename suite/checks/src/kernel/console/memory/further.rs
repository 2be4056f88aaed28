//! What no hardware test covers: names, searches, batches, memory pools and long sequences.

use super::sequence::{Reach, follows_a_model};
use super::window::Window;
use super::*;

functions! {
    import "libkernel" {
        fn sceKernelDirectMemoryQuery(
            physical: usize, flags: c_int, area: &mut [usize; 3], size: usize,
        ) -> c_int;
        fn sceKernelConfiguredFlexibleMemorySize(size: &mut usize) -> c_int;
        fn sceKernelIsStack(address: usize, start: &mut usize, end: &mut usize) -> c_int;
        fn sceKernelGetPrtAperture(index: c_int, address: &mut usize, length: &mut usize) -> c_int;
        fn sceKernelEnableDmemAliasing() -> c_int;
    }
}

pub static SECTION: Section = Section::new(
    "085-batches",
    "Batches and pools",
    "Many changes in one call, and in a row",
    &joined![AGREED, batches::CHECKS, ASSUMED, pools::CHECKS, LAST],
)
.on_workers()
.listed_on(&CONSOLE);

const FIND_NEXT: c_int = 1;
const LONGEST_NAME: &CStr = c"a name of thirty-one characters";
const TOO_LONG: &CStr = c"a name of thirty-two characters.";

const AGREED: &[Check] = scripts! { Implementations
    sceKernelMprotect {
        "protecting-no-bytes-changes-nothing": [Map(FLEXIBLE.at(0..2)), ProtectBytes(PAGE..PAGE, 0), IsFlexible(0..2, READ_WRITE)]
        "protecting-keeps-the-gpus-access": [
            Allocate(0..2, ONION), Map(DIRECT.at(0..2)), Protect(0..1, CPU_AND_GPU), Shows(0, CPU_AND_GPU), Shows(1, READ_WRITE), Store(0..2, 1),
        ]
        "changes-to-flexible-memory-match-a-model": [Body(|window| follows_a_model(window, Reach::Flexible))]
    }
    sceKernelMapDirectMemory {
        "changes-to-direct-memory-match-a-model": [Body(|window| follows_a_model(window, Reach::Direct))]
        "mapping-searches-up-to-its-alignment": [
            Allocate(0..1, ONION), Map(RESERVED.at(8..9)), Lands(DIRECT.hint(PAGE).aligned(8 * PAGE), 16 * PAGE),
        ]
        "mapping-across-two-types-shows-each": [
            Allocate(0..2, ONION), Allocate(2..4, GARLIC), Map(DIRECT.at(0..4)),
            IsDirect(0..2, READ_WRITE, ONION, 0), IsDirect(2..4, READ_WRITE, GARLIC, 2),
        ]
        "mapping-across-two-types-keeps-each-area": [
            Allocate(0..2, ONION), Allocate(2..4, GARLIC), Map(DIRECT.mirroring(1..3)), Store(1..3, 1), Unmap(1..3),
            Areas(&[(0..2, ONION), (2..4, GARLIC)]), Map(DIRECT.at(8..9).offset(2 * PAGE)), Holds(8..9, 2),
        ]
        "fixed-mapping-replaces-the-middle-of-another": [
            Allocate(0..8, ONION), Map(DIRECT.at(0..4)), Store(0..4, 1), Map(DIRECT.at(1..3).offset(6 * PAGE)),
            IsDirect(1..3, READ_WRITE, ONION, 6), IsDirect(3..4, READ_WRITE, ONION, 3), Holds(3..4, 4),
        ]
        "direct-memory-is-not-mapped-executable": [Allocate(0..1, ONION), Body(refuses_executable_direct_memory)]
        "distant-areas-make-two-regions": [
            Allocate(0..4, ONION), Map(DIRECT.at(0..1)), Map(DIRECT.at(1..2).offset(2 * PAGE)),
            IsDirect(0..1, READ_WRITE, ONION, 0), IsDirect(1..2, READ_WRITE, ONION, 2),
        ]
    }
    sceKernelMtypeprotect {
        "changes-of-type-match-a-model": [Body(|window| follows_a_model(window, Reach::Retyping))]
    }
    sceKernelCheckedReleaseDirectMemory {
        "releases-match-a-model": [Body(|window| follows_a_model(window, Reach::Releasing))]
    }
    sceKernelReleaseDirectMemory {
        "release-of-no-bytes-changes-nothing": [
            Allocate(0..2, ONION), Release(0..0), Areas(&[(0..2, ONION)]), Release(0..PAGE), Areas(&[(1..2, ONION)]),
        ]
        "release-spans-areas-and-mappings": [
            Allocate(0..2, ONION), Allocate(2..4, GARLIC), Map(DIRECT.at(8..10)), Map(DIRECT.at(0..2).offset(2 * PAGE)),
            Release(0..4 * PAGE), IsUnallocated(0), IsUnallocated(3), IsUnmapped(1), IsUnmapped(9),
        ]
        "release-of-free-memory-leaves-later-areas": [
            Allocate(0..2, ONION), Allocate(8..12, ONION), Release(0..6 * PAGE), IsUnallocated(0), Areas(&[(8..12, ONION)]),
        ]
    }
    sceKernelReserveVirtualRange {
        "search-passes-over-a-gap-that-is-too-small": [
            Map(FLEXIBLE.at(0..1)), Map(FLEXIBLE.at(2..3)), Lands(RESERVED.length(2 * PAGE), 3 * PAGE), Lands(RESERVED, PAGE),
        ]
        "reservation-searches-up-to-its-alignment": [Lands(RESERVED.hint(PAGE).aligned(16 * PAGE), 16 * PAGE)]
        "no-overwrite-takes-free-addresses": [Map(FLEXIBLE.at(0..1)), Map(RESERVED.at(1..3).flags(NO_OVERWRITE)), IsReserved(1..3)]
    }
    sceKernelMunmap {
        "unmapping-twice-succeeds": [Map(FLEXIBLE.at(0..2)), Unmap(0..2), Unmap(0..2), IsUnmapped(0)]
        "unmapping-no-bytes-is-refused": [Map(FLEXIBLE.at(0..1)), Fails(PS4.EINVAL, &Unmap(0..0))]
        "unmapping-part-of-a-reservation-splits-it": [Map(RESERVED.at(0..6)), Unmap(2..4), IsReserved(0..2), IsUnmapped(3), IsReserved(4..6)]
        "unmapping-spans-every-kind": [
            Allocate(0..2, ONION), Map(FLEXIBLE.at(0..2)), Map(DIRECT.at(2..4)), Map(RESERVED.at(6..9)), Unmap(1..8),
            IsFlexible(0..1, READ_WRITE), IsUnmapped(1), IsUnmapped(3), IsUnmapped(7), IsReserved(8..9), Areas(&[(0..2, ONION)]),
        ]
    }
    sceKernelMmap {
        "hint-within-a-page-gives-a-whole-page": [Lands(ANONYMOUS.hint(PAGE + 1), 2 * PAGE)]
        "anonymous-memory-is-mapped-executable": [Map(ANONYMOUS.at(0..1).protection(READ_WRITE | EXECUTE)), StoreCode(0), RunCode(0)]
        "file-mapping-for-writing-can-be-read": [Map(FILE.protection(WRITE)), Shows(0, READ_WRITE), Holds(0..1, 1)]
        "file-mapping-passes-over-a-taken-hint": [Map(RESERVED.at(0..2)), Lands(FILE, 2 * PAGE), Holds(2..3, 1)]
        "anonymous-length-is-rounded-up": [Map(ANONYMOUS.length(PAGE + 1)), IsFlexible(0..2, READ_WRITE)]
        "file-mapping-replaces-a-reservation": [Map(RESERVED.at(0..4)), Map(FILE.mirroring(1..3)), Holds(1..3, 2), IsReserved(3..4)]
        "file-mapping-obeys-no-overwrite": [Map(RESERVED.at(1..2)), Fails(PS4.ENOMEM, &Map(FILE.at(0..2).flags(NO_OVERWRITE)))]
    }
    sceKernelMapFlexibleMemory {
        "flexible-memory-for-writing-can-be-read": [Map(FLEXIBLE.protection(WRITE)), IsFlexible(0..1, READ_WRITE)]
        "flexible-memory-is-mapped-executable": [Map(FLEXIBLE.protection(READ_WRITE | EXECUTE)), StoreCode(0), RunCode(0)]
        "fixed-mapping-spans-several-others": [
            Map(RESERVED.at(0..2)), Map(FLEXIBLE.at(3..4).protection(READ)), Map(RESERVED.at(4..8)), Map(FLEXIBLE.at(1..6)),
            IsReserved(0..1), IsFlexible(1..6, READ_WRITE), IsReserved(6..8), Store(1..6, 1), Holds(1..6, 1),
        ]
        "no-coalesce-keeps-flexible-memory-apart": [
            Map(FLEXIBLE.at(0..1).flags(NO_COALESCE)), Map(FLEXIBLE.at(1..2).flags(NO_COALESCE)), Regions(&[0..1, 1..2]),
        ]
    }
    sceKernelGetDirectMemoryType {
        "nothing-lies-past-the-end-of-direct-memory": [Body(ends_with_its_size)]
    }
    sceKernelReleaseFlexibleMemory {
        "flexible-release-unmaps": [Map(FLEXIBLE.at(0..2)), ReleaseFlexible(0..2), IsUnmapped(0)]
    }
    sceKernelMapNamedFlexibleMemory {
        "flexible-memory-keeps-its-name": [Map(NAMED_FLEXIBLE.named(LONGEST_NAME)), IsNamed(0, LONGEST_NAME), Store(0..1, 1)]
    }
    sceKernelMapNamedDirectMemory {
        "direct-memory-keeps-its-name": [Allocate(0..1, ONION), Map(NAMED_DIRECT.named(c"direct")), IsNamed(0, c"direct")]
    }
    sceKernelSetVirtualRangeName {
        "naming-a-part-splits-a-region": [
            Map(NAMED_FLEXIBLE.at(0..4).named(c"old")), Name(1..3, c"new"), Regions(&[0..1, 1..3, 3..4]),
            IsNamed(0, c"old"), IsNamed(2, c"new"), IsNamed(3, c"old"),
        ]
        "naming-keeps-to-its-range-while-regions-merge": [
            Map(NAMED_FLEXIBLE.at(0..3).named(c"old")), Name(1..2, c"new"), Name(0..2, c"new"),
            IsNamed(0, c"new"), IsNamed(1, c"new"), IsNamed(2, c"old"),
        ]
        "name-must-fit": [Map(FLEXIBLE.at(0..1)), Fails(PS4.ENAMETOOLONG, &Name(0..1, TOO_LONG))]
    }
    sceKernelVirtualQuery {
        "walk-of-all-regions-ascends-and-ends": [Map(FLEXIBLE.at(4..6)), Body(walks_every_region)]
        "query-finds-the-next-region": [Map(FLEXIBLE.at(4..6)), Body(finds_the_next_region)]
    }
    sceKernelDirectMemoryQuery {
        "direct-query-finds-an-area-or-the-next": [Allocate(4..8, GARLIC), Body(finds_the_area)]
        "direct-query-ignores-mappings": [Allocate(4..8, GARLIC), Map(DIRECT.offset(6 * PAGE)), Body(finds_the_area)]
    }
};

/// Only shadPS4 is a source for these.
const ASSUMED: &[Check] = scripts! { Assumed
    sceKernelMapNamedFlexibleMemory {
        "flexible-name-must-fit": [Fails(PS4.ENAMETOOLONG, &Map(NAMED_FLEXIBLE.named(TOO_LONG)))]
    }
    sceKernelMapNamedSystemFlexibleMemory {
        "system-memory-needs-no-budget": [Spends(SYSTEM_FLEXIBLE, 0)]
    }
    sceKernelDirectMemoryQuery {
        "last-area-ends-with-direct-memory": [Body(last_area_ends_with_direct_memory)]
    }
    sceKernelConfiguredFlexibleMemorySize {
        "configured-budget-holds-what-is-left": [Body(budget_holds_what_is_left)]
    }
    sceKernelIsStack {
        "only-a-stack-has-bounds": [Map(FLEXIBLE.at(0..1)), Body(only_a_stack_has_bounds)]
    }
    sceKernelGetPrtAperture {
        "there-are-three-apertures": [Body(has_three_apertures)]
    }
};

/// Aliasing cannot be switched off again, so no check of direct memory may come after this one.
const LAST: &[Check] = scripts! { Hardware
    sceKernelEnableDmemAliasing {
        "aliasing-allows-a-second-mapping": [
            Allocate(0..1, ONION), Map(TYPED_DIRECT.at(0..1)),
            // SAFETY: it takes nothing.
            Body(|window| window.probe.completes("switching it on", || unsafe { sceKernelEnableDmemAliasing() })),
            Map(TYPED_DIRECT.at(1..2)),
        ]
    }
};

fn finds_the_next_region(window: &Window) -> Outcome {
    let (probe, mut region) = (window.probe, Region::default());
    // SAFETY: it writes only `region`.
    unsafe {
        must!(
            probe,
            sceKernelVirtualQuery(window.start, FIND_NEXT, &mut region, size_of::<Region>())
        )
    };
    let seen = (region.start, region.end.wrapping_sub(region.start));
    probe.equal("it is the mapping above the hole", seen == window.span(&(4..6)), true)
}

/// The walk starts at 0, as a program's own does.
fn walks_every_region(window: &Window) -> Outcome {
    let (probe, mut region, mut has_met_ours) = (window.probe, Region::default(), false);
    for _ in 0..10_000 {
        let from = region.end;
        // SAFETY: it writes only `region`.
        let status =
            unsafe { sceKernelVirtualQuery(from, FIND_NEXT, &mut region, size_of::<Region>()) };
        if status != 0 {
            probe.status("the query past the last region", status, sce_error(ABI.EACCES))?;
            break;
        }
        probe.equal("a region ends above the one before", region.end > from, true)?;
        has_met_ours |= region.start == window.start + 4 * PAGE;
    }
    probe.equal("the walk has met the check's own mapping", has_met_ours, true)
}

/// The sources give different errors.
fn refuses_executable_direct_memory(window: &Window) -> Outcome {
    // SAFETY: a mapping at no fixed address disturbs nothing.
    let (status, _) = unsafe { DIRECT.protection(READ_WRITE | EXECUTE).call(window) }?;
    window.probe.differs("the status", status, 0)
}

fn ends_with_its_size(window: &Window) -> Outcome {
    let probe = window.probe;
    // SAFETY: each call writes only temporaries, and nothing can be allocated in that range.
    unsafe {
        let end = sceKernelGetDirectMemorySize();
        let status = sceKernelGetDirectMemoryType(2 * end, &mut 0, &mut 0, &mut 0);
        probe.status("the type there", status, sce_error(ABI.ENOENT))?;
        let status = sceKernelDirectMemoryQuery(2 * end, FIND_NEXT, &mut [0; 3], 24);
        probe.status("the next area from there", status, sce_error(ABI.EACCES))?;
        let status = sceKernelAllocateMainDirectMemory(end + PAGE, 0, ONION, &mut 0);
        probe.status("allocating more than there is", status, sce_error(ABI.EAGAIN))
    }
}

/// A lookup that settles for the nearest area goes wrong only while the last page is allocated.
fn last_area_ends_with_direct_memory(window: &Window) -> Outcome {
    let (probe, mut last) = (window.probe, 0);
    // SAFETY: each call writes only a local, and only the new allocation is released.
    unsafe {
        let end = sceKernelGetDirectMemorySize();
        let from = end.saturating_sub(PAGE);
        if sceKernelAllocateDirectMemory(from, end, PAGE, 0, ONION, &mut last) != 0 {
            return probe.skip("the last page of direct memory is not free");
        }
        probe.defer(move || sceKernelReleaseDirectMemory(last, PAGE));
        must!(probe, sceKernelDirectMemoryQuery(last, 0, &mut [0; 3], 24));
        [0, FIND_NEXT].into_iter().try_for_each(|flags| {
            let status = sceKernelDirectMemoryQuery(end, flags, &mut [0; 3], 24);
            probe.status(format_args!("the end, with flags {flags}"), status, sce_error(ABI.EACCES))
        })
    }
}

fn finds_the_area(window: &Window) -> Outcome {
    let (probe, start) = (window.probe, window.physical()?);
    let ask = |page: usize, flags| {
        let mut area = [0; 3];
        // SAFETY: it writes only `area`.
        let status =
            unsafe { sceKernelDirectMemoryQuery(start + page * PAGE, flags, &mut area, 24) };
        (status, area[..2] == [start + 4 * PAGE, start + 8 * PAGE] && area[2] as c_int == GARLIC)
    };
    probe.equal("the status, and the area is right", ask(5, 0), (0, true))?;
    probe.equal("the same for the next one from free memory", ask(0, FIND_NEXT), (0, true))?;
    probe.status("asking about free memory", ask(0, 0).0, sce_error(ABI.EACCES))
}

fn budget_holds_what_is_left(window: &Window) -> Outcome {
    let (probe, mut size) = (window.probe, 0);
    // SAFETY: it writes only `size`.
    unsafe { must!(probe, sceKernelConfiguredFlexibleMemorySize(&mut size)) };
    probe.equal(
        "it is no less than what is available",
        size >= available_flexible(probe)?.max(1),
        true,
    )
}

fn only_a_stack_has_bounds(window: &Window) -> Outcome {
    let (probe, mut start, mut end) = (window.probe, 1, 1);
    // SAFETY: it writes only the locals.
    unsafe {
        must!(probe, sceKernelIsStack(window.start, &mut start, &mut end));
        probe.equal("the bounds for flexible memory are null", (start, end) == (0, 0), true)?;
        let status = sceKernelIsStack(window.start + PAGE, &mut start, &mut end);
        probe.status("asking about a hole", status, sce_error(ABI.EACCES))
    }
}

fn has_three_apertures(window: &Window) -> Outcome {
    // SAFETY: it writes only the temporaries.
    let ask = |index| unsafe { sceKernelGetPrtAperture(index, &mut 0, &mut 0) };
    window.probe.status("the third", ask(2), 0)?;
    window.probe.status("a fourth", ask(3), INVALID)
}
