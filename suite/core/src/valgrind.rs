//! Valgrind's client requests. Outside Valgrind each is a few instructions that do nothing.
//!
//! The numbers and the instructions are those of `valgrind.h` and `memcheck.h`.

#![allow(unsafe_code)]

use core::ops::Range;

const RUNNING_ON_VALGRIND: usize = 0x1001;
const COUNT_ERRORS: usize = 0x1201;
const STACK_REGISTER: usize = 0x1501;
const MAKE_MEM_DEFINED: usize = 0x4D43_0002;
const DO_LEAK_CHECK: usize = 0x4D43_0006;
const COUNT_LEAKS: usize = 0x4D43_0007;

/// Whether the process runs under Valgrind.
pub fn is_running() -> bool {
    request([RUNNING_ON_VALGRIND, 0, 0, 0, 0, 0]) != 0
}

/// How many errors Valgrind has found in this process.
pub fn error_count() -> usize {
    request([COUNT_ERRORS, 0, 0, 0, 0, 0])
}

/// Searches for leaks, and gives the number of bytes that are definitely or indirectly lost.
/// With `shows_places`, Valgrind also prints where each was allocated, and counts that as an error.
pub fn lost_bytes(shows_places: bool) -> usize {
    request([DO_LEAK_CHECK, usize::from(!shows_places), 0, 0, 0, 0]);
    let mut counts = [0_usize; 4];
    let [lost, doubtful, reachable, suppressed] =
        counts.each_mut().map(|count| core::ptr::from_mut(count).expose_provenance());
    request([COUNT_LEAKS, lost, doubtful, reachable, suppressed, 0]);
    counts[0]
}

/// Without this, Valgrind takes a move to a nearby stack for one huge frame.
pub(crate) fn register_stack(addresses: Range<usize>) {
    request([STACK_REGISTER, addresses.start, addresses.end, 0, 0, 0]);
}

/// Says that a copy of uninitialized memory may be read.
pub(crate) fn mark_defined<T>(items: &[T]) {
    request([MAKE_MEM_DEFINED, items.as_ptr().addr(), size_of_val(items), 0, 0, 0]);
}

fn request(words: [usize; 6]) -> usize {
    let mut result = 0;
    // SAFETY: the rotations add up to whole turns, so the processor changes only its flags. Valgrind
    // reads `words`, and writes only the result and the counts that `lost_bytes` points it to.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        core::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") &words, inout("rdx") result, options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") &words, inout("x3") result, options(nostack),
        );
    }
    result
}
