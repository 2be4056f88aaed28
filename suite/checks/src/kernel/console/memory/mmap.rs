//! `sceKernelMmap`: its flags, where it puts a mapping, and mappings of files.

use super::*;

pub static SECTION: Section =
    Section::new("081-mmap", "Mapping on a console", "Flags, placement and files", CHECKS)
        .on_workers()
        .listed_on(&CONSOLE);

/// From SDK 3.00 on, a title's mappings end below this.
pub const LIMIT: usize = 0xFC_0000_0000;
const STACKED: Mapping = MMAP.flags(STACK);
const READ_ONLY: Mapping = MMAP.of(File::ReadOnly);

const CHECKS: &[Check] = scripts! { Hardware
    sceKernelMmap {
        "zero-length-is-refused": [Fails(PS4.EINVAL, &Map(ANONYMOUS.length(0)))]
        "sanitizer-flag-is-refused": [Fails(PS4.EINVAL, &Map(ANONYMOUS.at(0..1).flags(SANITIZER | SYSTEM | NO_OVERWRITE)))]
        "anonymous-takes-no-offset": [Fails(PS4.EINVAL, &Map(ANONYMOUS.offset(PAGE)))]
        "anonymous-takes-no-descriptor": [Fails(PS4.EINVAL, &Map(ANONYMOUS.of(File::Number(0))))]
        "void-takes-no-offset": [Fails(PS4.EINVAL, &Map(VOIDED.offset(PAGE)))]
        "void-takes-no-descriptor": [Fails(PS4.EINVAL, &Map(VOIDED.of(File::Number(0))))]
        "void-needs-no-other-flag": [Map(VOIDED.protection(0)), Unmap(0..1)]
        "void-wins-over-anonymous": [Map(ANONYMOUS.flags(VOID).length(4 * PAGE)), IsReserved(0..4)]
        "stack-is-mapped": [Map(STACKED.hint(8 * PAGE))]
        "stack-must-be-writable": [Fails(PS4.EINVAL, &Map(STACKED.hint(8 * PAGE).protection(0)))]
        "stack-takes-no-descriptor": [Fails(PS4.EINVAL, &Map(STACKED.hint(8 * PAGE).of(File::Number(0))))]
        "stack-never-replaces-a-stack": [
            Map(STACKED.hint(8 * PAGE)), Fails(PS4.ENOMEM, &Map(STACKED.hint(8 * PAGE))),
        ]
        "unopened-descriptor-is-refused": [Fails(PS4.EBADF, &Map(MMAP.of(File::Number(NO_DESCRIPTOR))))]

        "fixed-address-must-be-on-a-page": [Fails(PS4.EINVAL, &Map(ANONYMOUS.hint(PAGE / 2).flags(FIXED)))]
        "fixed-address-must-not-be-null": [Fails(PS4.EINVAL, &Map(ANONYMOUS.at_null()))]
        "fixed-address-is-exact": [Lands(ANONYMOUS.at(3..7), 3 * PAGE)]
        "fixed-void-replaces-a-mapping": [Map(ANONYMOUS.at(0..4)), Lands(VOIDED.at(0..4), 0)]
        "no-overwrite-keeps-a-mapping": [
            Map(ANONYMOUS.at(0..4)), Fails(PS4.ENOMEM, &Map(ANONYMOUS.at(0..4).flags(NO_OVERWRITE))),
        ]
        "no-overwrite-keeps-a-reservation": [
            Map(VOIDED.at(0..4)), Fails(PS4.ENOMEM, &Map(ANONYMOUS.at(0..4).flags(NO_OVERWRITE))),
        ]
        "no-overwrite-sees-an-overlap-at-its-end": [
            Map(VOIDED.at(1..5)), Fails(PS4.ENOMEM, &Map(ANONYMOUS.at(0..4).flags(NO_OVERWRITE))),
        ]
        "no-overwrite-sees-an-overlap-at-its-start": [
            Map(VOIDED.at(0..4)), Fails(PS4.ENOMEM, &Map(ANONYMOUS.at(1..5).flags(NO_OVERWRITE))),
        ]
        "free-hint-is-taken": [Lands(ANONYMOUS.hint(5 * PAGE), 5 * PAGE)]
        "taken-hint-searches-upwards": [
            Lands(ANONYMOUS.hint(5 * PAGE), 5 * PAGE), Lands(ANONYMOUS.hint(5 * PAGE), 6 * PAGE),
        ]
        "no-hint-takes-the-first-gap-above-8-gib": [Body(takes_the_first_gap)]
        "stack-above-the-limit-depends-on-the-sdk": [
            Since(0x300, &[Fails(PS4.ENOMEM, &Map(STACKED.absolute(LIMIT + PAGE)))], &[Map(STACKED.absolute(LIMIT + PAGE))]),
        ]
        "fixed-address-above-the-limit-depends-on-the-sdk": [
            Map(ANONYMOUS.absolute(LIMIT - PAGE).flags(FIXED)),
            Since(
                0x300,
                &[Fails(PS4.EINVAL, &Map(ANONYMOUS.absolute(LIMIT).flags(FIXED)))],
                &[Map(ANONYMOUS.absolute(LIMIT).flags(FIXED))],
            ),
        ]
        "hint-above-the-limit-depends-on-the-sdk": [
            Since(0x300, &[Fails(PS4.ENOMEM, &Map(ANONYMOUS.absolute(LIMIT)))], &[Map(ANONYMOUS.absolute(LIMIT))]),
        ]

        "shared-anonymous-memory-is-flexible": [IsOrdinary(SHARED)]
        "private-anonymous-memory-is-flexible": [IsOrdinary(PRIVATE)]
        "semaphore-flag-changes-nothing": [IsOrdinary(0x200)]
        "no-sync-flag-changes-nothing": [IsOrdinary(0x800)]
        "system-memory-is-flexible": [IsOrdinary(SYSTEM)]
        "all-available-flag-changes-nothing": [IsOrdinary(0x4000)]
        "large-page-flag-does-not-align": [Lands(ANONYMOUS.hint(PAGE).flags(0x1_0000), PAGE)]
        "no-core-flag-changes-nothing": [IsOrdinary(0x2_0000)]
        "prefault-flag-changes-nothing": [IsOrdinary(0x4_0000)]
        "self-flag-changes-nothing": [IsOrdinary(0x8_0000)]
        "optimal-space-flag-changes-nothing": [IsOrdinary(0x10_0000)]
        "writable-garlic-flag-changes-nothing": [IsOrdinary(0x80_0000)]

        "file-shows-its-bytes": [Map(FILE.length(4 * PAGE)), Holds(0..4, 1)]
        "file-is-mapped-from-an-offset": [Map(READ_ONLY.length(2 * PAGE).offset(3 * PAGE)), Holds(0..2, 4)]
        "file-offset-within-a-page-moves-the-result": [
            Lands(READ_ONLY.length(3 * PAGE + PAGE / 2).offset(PAGE + PAGE / 2), PAGE / 2),
            Extents(&[0..4]), Holds(0..4, 2),
        ]
        "read-only-file-takes-any-private-protection": [
            Map(READ_ONLY.protection(READ)), Map(READ_ONLY), Map(READ_ONLY.protection(READ_WRITE | EXECUTE)),
        ]
        "private-stores-stay-out-of-a-read-only-file": [
            Map(READ_ONLY), Store(0..1, 50), Holds(0..1, 50), FileStartsWith(1),
        ]
        "shared-stores-reach-the-file-at-once": [Map(FILE.flags(SHARED)), Store(0..1, 50), FileStartsWith(50)]
        "file-offset-at-the-end-is-refused": [Fails(PS4.EACCES, &Map(FILE.offset(8 * PAGE)))]
        "file-range-across-the-end-is-refused": [Fails(PS4.EACCES, &Map(FILE.offset(6 * PAGE).length(3 * PAGE)))]
        "more-than-the-file-is-refused": [Fails(PS4.EACCES, &Map(FILE.length(9 * PAGE)))]
        "more-than-a-read-only-file-is-refused": [Fails(PS4.EACCES, &Map(READ_ONLY.length(9 * PAGE)))]
        "last-page-of-a-file-ends-in-zeros": [
            Map(FILE.length(8 * PAGE)), Byte(FILE_BYTES - 1, 8), Byte(FILE_BYTES, 0), Byte(8 * PAGE - 1, 0),
        ]
        "folder-is-refused": [Fails(PS4.EINVAL, &Map(MMAP.of(File::Folder)))]
        "file-is-not-mapped-executable": [
            Map(FILE.at(0..1).flags(SHARED).protection(READ_WRITE | EXECUTE)), Shows(0, READ_WRITE),
        ]
    }
    sceKernelVirtualQuery {
        "file-mapping-is-flexible-and-has-no-offset": [
            Map(FILE.length(4 * PAGE).offset(PAGE)), IsFlexible(0..4, READ_WRITE),
        ]
    }
};

fn takes_the_first_gap(window: &window::Window) -> Outcome {
    const START: usize = 0x2_0000_0000;
    // Another thread may map or unmap between the walk and the call, so one match is enough.
    for _ in 0..4 {
        let ends = core::iter::successors(Some(START), |&at| Some(query(at).ok()?.end));
        let gap = ends.take(10_000).last();
        // SAFETY: a mapping at no fixed address disturbs nothing, and only it is unmapped.
        unsafe {
            let (status, start) = ANONYMOUS.absolute(0).call(window)?;
            window.probe.status("the mapping", status, 0)?;
            sceKernelMunmap(start, PAGE);
            if Some(start) == gap {
                return Ok(());
            }
        }
    }
    window.probe.fail("the address: wanted the first free one from 0x200000000 on, saw another")
}
