//! Seeded sequences of allocations. The model is the list of live blocks and what each one holds.

use core::fmt::{self, Display};
use core::ptr::null_mut;
use core::slice;

use fastrand::Rng;
use faultpad_core::Provenance::{Assumed, Derived, Spec};
use faultpad_core::{Check, Outcome, PATIENCE, Probe};

use super::ALLOCATES;
use crate::runtime::buffers::pattern;
use crate::runtime::functions::*;
use crate::runtime::text::{one_in, pick, seeded};

const SLOTS: usize = 48;

/// So many bytes at each end of a block hold a pattern. Filling all of a large one would be slow.
const MARKED: usize = 1024;

static ZEROS: [u8; 4096] = [0; _];

/// The call that a sequence makes beside `malloc` and `free`.
#[derive(Clone, Copy, PartialEq)]
enum Call {
    Malloc,
    Calloc,
    Realloc,
    PosixMemalign,
    Memalign,
    UsableSize,
}

#[derive(Clone, Copy)]
struct Live {
    start: *mut u8,
    size: usize,
    /// Where in the pattern its marks begin.
    phase: usize,
}

impl Live {
    /// The offset and the length of each marked part.
    fn marked(self) -> [(usize, usize); 2] {
        let head = self.size.min(MARKED);
        let tail = (self.size - head).min(MARKED);
        [(0, head), (self.size - tail, tail)]
    }
}

struct Heap<'a> {
    probe: &'a Probe,
    rng: Rng,
    pattern: [u8; MARKED + 256],
    slots: [Option<Live>; SLOTS],
    steps: usize,
}

impl Heap<'_> {
    /// A size of up to `1 << bits`, often at the edge of a size class, a page or a threshold.
    fn size(&mut self, bits: u32) -> usize {
        let power = 1_usize << self.rng.u32(bits.saturating_sub(5)..=bits);
        let edge = power / 8 * self.rng.usize(4..=8);
        let near = (edge + 2)
            .saturating_sub(pick(&mut self.rng, &[0, 4, 8, 16, 20]) + self.rng.usize(..4));
        if self.rng.bool() { near } else { self.rng.usize(..=power) }
    }

    /// Adds a block that a call has given, and marks it.
    fn add(&mut self, slot: usize, call: impl Display, start: *mut u8, size: usize) -> Outcome {
        let (probe, what) = (self.probe, format_args!("call {}, {call}", self.steps));
        if start.is_null() {
            return probe.expect(size == 0, what, "memory", "null");
        }
        // A block need only be aligned for the types that fit in it.
        let alignment = 1 << size.clamp(1, 16).ilog2();
        probe.equal(
            format_args!("{what}: the address modulo {alignment}"),
            start.addr() % alignment,
            0,
        )?;
        for other in self.slots.iter().flatten() {
            if start.addr() < other.start.addr() + other.size.max(1)
                && other.start.addr() < start.addr() + size.max(1)
            {
                let size = other.size;
                // Freeing both could end the process.
                self.slots = [None; _];
                return probe.fail(format_args!(
                    "{what}: wanted new memory, saw part of a live block of {size} bytes"
                ));
            }
        }
        let block = Live { start, size, phase: self.rng.usize(..256) };
        for (offset, length) in block.marked() {
            // SAFETY: the part lies in the new block.
            unsafe { start.add(offset).copy_from(&self.pattern[block.phase], length) };
        }
        self.slots[slot] = Some(block);
        Ok(())
    }

    /// The first `kept` bytes of the block must still have their marks.
    fn is_intact(&self, when: impl Display, block: Live, kept: usize) -> Outcome {
        block.marked().into_iter().filter(|&(offset, _)| offset < kept).try_for_each(
            |(offset, length)| {
                // SAFETY: the part lies in a live block.
                let seen = unsafe {
                    slice::from_raw_parts(block.start.add(offset), length.min(kept - offset))
                };
                let wanted = &self.pattern[block.phase..][..seen.len()];
                if seen == wanted {
                    return Ok(());
                }
                let what = format_args!(
                    "call {}, {when}: a block of {} bytes from offset {offset}",
                    self.steps, block.size
                );
                self.probe.holds(what, seen, wanted)
            },
        )
    }

    fn release(&mut self, slot: usize) -> Outcome {
        let Some(block) = self.slots[slot].take() else { return Ok(()) };
        self.is_intact("before free", block, block.size)?;
        // SAFETY: the block is live, and has left the model.
        unsafe { free(block.start) };
        Ok(())
    }

    fn resize(&mut self, slot: usize, size: usize) -> Outcome {
        let Some(old) = self.slots[slot].take() else {
            return self.allocate(slot, Call::Malloc, size);
        };
        // A small change mostly stays in place, which is another path. ISO C leaves a size of 0 open.
        let near = (old.size + self.rng.usize(..48)).saturating_sub(24);
        let size =
            pick(&mut self.rng, &[size, size, near, old.size + old.size / 8]).clamp(1, 1 << 20);
        // SAFETY: the old block is live, and has left the model.
        let start = unsafe { realloc(old.start, size) };
        let call = format_args!("realloc from {} to {size}", old.size);
        if !start.is_null() {
            self.is_intact(call, Live { start, ..old }, size)?;
        }
        self.add(slot, call, start, size)
    }

    fn allocate(&mut self, slot: usize, call: Call, size: usize) -> Outcome {
        self.release(slot)?;
        let (probe, mut start) = (self.probe, null_mut());
        let alignment = 8_usize << self.rng.u32(..=size.max(1).ilog2().clamp(4, 13));
        let width = pick(&mut self.rng, &[1, 3, 8]);
        let shown = fmt::from_fn(|out| match call {
            Call::Calloc => write!(out, "calloc({}, {width})", size / width),
            Call::PosixMemalign | Call::Memalign => {
                write!(out, "{size} bytes aligned to {alignment}")
            }
            _ => write!(out, "malloc({size})"),
        });
        // SAFETY: each block is used within the size that was asked for or reported.
        let size = unsafe {
            match call {
                Call::Calloc => start = calloc(size / width, width),
                Call::PosixMemalign => {
                    probe.status(&shown, posix_memalign(&mut start, alignment, size), 0)?
                }
                Call::Memalign => start = memalign(alignment, size),
                _ => start = malloc(size),
            }
            match call {
                _ if start.is_null() => {
                    if call == Call::Calloc {
                        size / width
                    } else {
                        size
                    }
                }
                Call::Calloc => {
                    let block = slice::from_raw_parts_mut(start, size / width * width);
                    if block.chunks(ZEROS.len()).any(|part| *part != ZEROS[..part.len()]) {
                        let dirty = block.iter().position(|&byte| byte != 0);
                        probe.equal(
                            format_args!("the first dirty byte of {shown}"),
                            dirty,
                            None,
                        )?;
                    }
                    block.fill(0xA5);
                    block.len()
                }
                Call::PosixMemalign | Call::Memalign => {
                    probe.equal(
                        format_args!("the misalignment of {shown}"),
                        start.addr() % alignment,
                        0,
                    )?;
                    size
                }
                Call::UsableSize => {
                    let usable = malloc_usable_size(start);
                    probe.within(
                        format_args!("the usable size of {shown}"),
                        usable,
                        size..2 * size + (1 << 20),
                    )?;
                    usable
                }
                _ => size,
            }
        };
        self.add(slot, shown, start, size)
    }
}

/// Goes through the sizes from small to large, and at each fills the slots, mixes them and empties them.
fn follows_the_model(probe: &Probe, &call: &Call) -> Outcome {
    let pattern = core::array::from_fn(pattern);
    let mut heap = Heap { probe, rng: seeded(), pattern, slots: [None; _], steps: 0 };
    for bits in [4, 7, 9, 11, 13, 15, 17, 19] {
        let (slots, steps) = if bits <= 13 { (SLOTS, 200) } else { (SLOTS >> (bits / 2 - 6), 40) };
        // Many blocks of one size make an allocator start and give back whole groups of them.
        let favourite = heap.size(bits);
        for step in 0..steps {
            heap.steps += 1;
            let slot = if step < slots { step } else { heap.rng.usize(..slots) };
            let size = if one_in(&mut heap.rng, 3) { favourite } else { heap.size(bits) };
            match heap.rng.u8(..8) {
                0 => heap.release(slot)?,
                1 => heap.allocate(slot, Call::Malloc, size)?,
                _ if call == Call::Realloc => heap.resize(slot, size)?,
                _ => heap.allocate(slot, call, size)?,
            }
        }
        (slots / 4..SLOTS).try_for_each(|slot| heap.release(slot))?;
    }
    (0..SLOTS).try_for_each(|slot| heap.release(slot))
}

/// Allocates and frees quickly, and says whether every block kept its mark.
fn churn(mark: u8) -> bool {
    let (mut rng, mut blocks) = (Rng::with_seed(mark.into()), [(null_mut::<u8>(), 0); 16]);
    // SAFETY: each block is used within its size, and freed once.
    (0..3000).all(|step| unsafe {
        let (start, size) = &mut blocks[step % 16];
        let is_intact = start.is_null() || (**start, *start.add(*size - 1)) == (mark, mark);
        free(*start);
        *size = rng.usize(1..100);
        *start = if step < 3000 - 16 { malloc(*size) } else { null_mut() };
        if !start.is_null() {
            start.write_bytes(mark, *size);
        }
        is_intact
    })
}

// SAFETY: each block is used within its size, and one that is not freed only leaks.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::with_data("malloc-follows-the-model", &malloc, Spec, &Call::Malloc, follows_the_model),
        Check::with_data("calloc-follows-the-model", &calloc, Spec, &Call::Calloc, follows_the_model).needs(MODELLED),
        Check::with_data("realloc-follows-the-model", &realloc, Spec, &Call::Realloc, follows_the_model).needs(MODELLED),
        Check::with_data("posix_memalign-follows-the-model", &posix_memalign, Spec, &Call::PosixMemalign, follows_the_model)
            .needs(MODELLED),
        Check::with_data("memalign-follows-the-model", &memalign, Derived, &Call::Memalign, follows_the_model)
            .needs(MODELLED),
        Check::with_data("malloc_usable_size-can-all-be-used", &malloc_usable_size, Derived, &Call::UsableSize, follows_the_model)
            .needs(MODELLED),
        Check::new("malloc-serves-threads-at-once", &malloc, Spec, |probe| {
            // A stub gives no block whose mark could be lost.
            let block = malloc(1);
            probe.equal("malloc(1) gives null", block.is_null(), false)?;
            free(block);
            let workers = [1, 2, 3].map(|mark| probe.worker(move || churn(mark)));
            workers.into_iter().try_for_each(|worker| {
                probe.equal("a thread's blocks kept their marks", worker?.returns_within(PATIENCE)?, true)
            })
        })
        .needs(MODELLED),
        Check::new("free-lets-memory-be-used-again", &free, Assumed, |probe| {
            let mut addresses = [0; 256];
            for address in &mut addresses {
                let block = malloc(200);
                *address = block.addr();
                free(block);
            }
            addresses.sort_unstable();
            if addresses.is_sorted_by(|a, b| a < b) {
                // An allocator that looks for late uses holds blocks back on purpose.
                return probe.partial("256 blocks, each freed before the next: wanted an address to repeat, saw none");
            }
            Ok(())
        })
        .needs(ALLOCATES),
        Check::new("free-keeps-errno", &free, Spec, |probe| {
            [0, 24, 5000, 300_000].into_iter().try_for_each(|size| {
                let block = malloc(size);
                probe.set_errno(1234);
                free(block);
                probe.equal(format_args!("errno after freeing {size} bytes"), probe.errno(), 1234)
            })
        })
        // POSIX has asked for this only since 2024.
        .expected_on(&crate::platforms::HOST),
    ]
};

const MODELLED: &[&str] = &["034-allocation/malloc-follows-the-model"];
