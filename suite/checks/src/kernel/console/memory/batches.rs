//! Several changes to mappings in one call.

use core::ops::Range;

use super::window::Window;
use super::*;

functions! {
    import "libkernel" {
        fn sceKernelBatchMap(entries: *mut Entry, count: c_int, done: &mut c_int) -> c_int;
        fn sceKernelBatchMap2(entries: *mut Entry, count: c_int, done: &mut c_int, flags: c_int) -> c_int;
    }
}

pub const CHECKS: &[Check] = scripts! { Implementations
    sceKernelBatchMap {
        "batch-runs-each-entry-in-order": [
            // SAFETY: the entries lie in the window.
            Allocate(0..4, ONION), Body(|window| runs_a_batch(window, |all, count, done| unsafe { sceKernelBatchMap(all, count, done) })),
            AFTER_THE_BATCH,
        ]
        "batch-stops-at-a-bad-entry": [Body(stops_at_a_bad_entry), IsFlexible(0..1, READ_WRITE), IsUnmapped(2)]
    }
    sceKernelBatchMap2 {
        "batch-with-flags-runs-each-entry-in-order": [
            // SAFETY: the entries lie in the window.
            Allocate(0..4, ONION), Body(|window| runs_a_batch(window, |all, count, done| unsafe { sceKernelBatchMap2(all, count, done, FIXED) })),
            AFTER_THE_BATCH,
        ]
    }
};

/// One change in a batch.
#[repr(C)]
struct Entry {
    address: usize,
    physical: usize,
    length: usize,
    protection: u8,
    memory_type: u8,
    reserved: u16,
    operation: Operation,
}

#[repr(i32)]
enum Operation {
    MapDirect,
    Unmap,
    Protect,
    MapFlexible,
    Retype,
}

fn entry(window: &Window, operation: Operation, pages: Range<usize>, protection: c_int) -> Entry {
    let ((address, length), protection) = (window.span(&pages), protection as u8);
    Entry {
        address,
        physical: 0,
        length,
        protection,
        memory_type: GARLIC as u8,
        reserved: 0,
        operation,
    }
}

const AFTER_THE_BATCH: Step = All(&[
    IsDirect(0..1, READ_WRITE, ONION, 1),
    IsUnmapped(1),
    IsDirect(2..3, READ, GARLIC, 3),
    IsFlexible(4..5, READ_WRITE),
    IsFlexible(5..6, READ),
]);

fn runs_a_batch(window: &Window, call: fn(*mut Entry, c_int, &mut c_int) -> c_int) -> Outcome {
    let mut done = -1;
    let mut entries = [
        Entry {
            physical: window.physical()? + PAGE,
            ..entry(window, Operation::MapDirect, 0..3, READ_WRITE)
        },
        entry(window, Operation::MapFlexible, 4..6, READ_WRITE),
        entry(window, Operation::Unmap, 1..2, 0),
        entry(window, Operation::Protect, 5..6, READ),
        entry(window, Operation::Retype, 2..3, READ),
    ];
    window.probe.status("the batch", call(entries.as_mut_ptr(), 5, &mut done), 0)?;
    window.probe.equal("the entries done", done, 5)
}

fn stops_at_a_bad_entry(window: &Window) -> Outcome {
    let mut entries =
        [0..1, 1..1, 2..3].map(|it| entry(window, Operation::MapFlexible, it, READ_WRITE));
    let mut done = -1;
    // SAFETY: the entries lie in the window.
    let status = unsafe { sceKernelBatchMap(entries.as_mut_ptr(), 3, &mut done) };
    window.probe.status("a batch whose second entry is empty", status, INVALID)?;
    window.probe.equal("the entries done", done, 1)
}
