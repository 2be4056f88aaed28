//! The heap. No check asks for more than a few MiB that it expects to get.

mod sequences;

use core::ops::{Deref, DerefMut};
use core::ptr::null_mut;
use core::slice;

use faultpad_core::Provenance::{Derived, Spec};
use faultpad_core::{ABI, Check, Outcome, PATIENCE, Probe, Section};

use super::buffers::{Edge, pattern};
use super::functions::*;

pub static SECTION: Section = Section::new(
    "034-allocation",
    "Allocation",
    "The heap, and how it says no",
    &super::joined!(CHECKS, sequences::CHECKS),
);

const ALLOCATES: &[&str] = &["034-allocation/malloc-blocks-do-not-overlap"];

/// Too large for any heap, and small again once an allocator adds its header.
const NEARLY_SIZE_MAX: usize = usize::MAX - 7;

/// Memory from the heap under test, freed when dropped.
struct Block {
    start: *mut u8,
    size: usize,
}

impl Block {
    /// # Safety
    ///
    /// `start` is null or an allocation of `size` bytes, which nobody else frees.
    unsafe fn of(probe: &Probe, start: *mut u8, size: usize) -> Outcome<Self> {
        probe.expect(
            !start.is_null(),
            format_args!("a block of {size} bytes"),
            "memory",
            "null",
        )?;
        Ok(Self { start, size })
    }

    /// A block from `malloc`, filled with the [`pattern`].
    fn patterned(probe: &Probe, size: usize) -> Outcome<Self> {
        // SAFETY: the allocation is new.
        let mut block = unsafe { Self::of(probe, malloc(size), size) }?;
        block.iter_mut().enumerate().for_each(|(index, byte)| *byte = pattern(index));
        Ok(block)
    }

    fn resize(&mut self, probe: &Probe, size: usize) -> Outcome {
        // SAFETY: the old block is forgotten once the new one stands for it.
        let resized = unsafe { Self::of(probe, realloc(self.start, size), size) }?;
        core::mem::forget(core::mem::replace(self, resized));
        Ok(())
    }

    fn starts_with_pattern(&self, probe: &Probe, size: usize) -> Outcome {
        let changed = (0..size).find(|&index| self[index] != pattern(index));
        probe.equal("the first changed byte", changed, None)
    }

    fn is_aligned(&self, probe: &Probe, alignment: usize) -> Outcome {
        let (size, remainder) = (self.size, self.start.addr() % alignment);
        probe.equal(format_args!("the address of {size} bytes, modulo {alignment}"), remainder, 0)
    }
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the block is ours.
        unsafe { slice::from_raw_parts(self.start, self.size) }
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block is ours.
        unsafe { slice::from_raw_parts_mut(self.start, self.size) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block is ours, and this is its last use.
        unsafe { free(self.start) }
    }
}

/// Fails unless an allocation gave null and `ENOMEM`.
fn is_refused(probe: &Probe, allocate: impl FnOnce() -> *mut u8) -> Outcome {
    probe.set_errno(0);
    probe.expect(allocate().is_null(), "the result", "null", "a block")?;
    probe.errno_is(ABI.ENOMEM)
}

// SAFETY: each block is used within its size, and one that is not dropped only leaks.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("malloc-blocks-do-not-overlap", &malloc, Spec, |probe| {
            let sizes = [1, 24, 25, 200, 1000, 5000];
            let mut blocks = sizes.map(|size| Block::patterned(probe, size));
            for (mark, block) in (0..).zip(blocks.iter_mut().flatten()) {
                block.fill(mark);
            }
            (0..).zip(blocks).try_for_each(|(mark, block)| {
                let foreign = block?.iter().copied().find(|&byte| byte != mark);
                probe.equal(format_args!("another's mark in block {mark}"), foreign, None)
            })
        }),
        Check::new("malloc-aligns-for-any-type", &malloc, Spec, |probe| {
            // All are held at once, since one block may be aligned by luck.
            let blocks = [16, 17, 24, 40, 56, 100].map(|size| Block::patterned(probe, size));
            blocks.into_iter().try_for_each(|block| block?.is_aligned(probe, 16))
        }),
        Check::new("malloc-refuses-a-size-that-wraps", &malloc, Spec, |probe| {
            // A stub refuses every size.
            Block::patterned(probe, 1)?;
            is_refused(probe, || malloc(NEARLY_SIZE_MAX))
        }),
        Check::new(
            "malloc-usable-size-covers-the-request",
            &malloc_usable_size,
            Derived,
            |probe| {
                let block = Block::patterned(probe, 1001)?;
                probe.within("the usable size", malloc_usable_size(block.start), 1001..)
            },
        )
        .needs(ALLOCATES),
        Check::new("calloc-clears-reused-memory", &calloc, Spec, |probe| {
            [48, 1000, 20_000].into_iter().try_for_each(|size| {
                drop(Block::patterned(probe, size)?);
                let block = Block::of(probe, calloc(size / 4, 4), size)?;
                let dirty = block.iter().position(|&byte| byte != 0);
                probe.equal(format_args!("the first dirty byte of {size}"), dirty, None)
            })
        })
        .needs(ALLOCATES),
        Check::new("calloc-refuses-a-product-that-wraps", &calloc, Spec, |probe| {
            is_refused(probe, || calloc((1 << 60) + 1, 16))
        }),
        Check::new("realloc-of-null-allocates", &realloc, Spec, |probe| {
            let mut block = Block::of(probe, realloc(null_mut(), 64), 64)?;
            block.fill(1);
            block.is_aligned(probe, 16)
        }),
        Check::new("realloc-keeps-contents-when-growing", &realloc, Spec, |probe| {
            let (mut block, neighbour) =
                (Block::patterned(probe, 100)?, Block::patterned(probe, 100)?);
            for size in [101, 5000, 1 << 20] {
                block.resize(probe, size)?;
                block[100..].fill(0);
                block.starts_with_pattern(probe, 100)?;
            }
            neighbour.starts_with_pattern(probe, 100)
        })
        .needs(ALLOCATES),
        Check::new("realloc-keeps-contents-when-shrinking", &realloc, Spec, |probe| {
            let mut block = Block::patterned(probe, 50_000)?;
            block.resize(probe, 33)?;
            block.starts_with_pattern(probe, 33)
        })
        .needs(ALLOCATES),
        Check::new("realloc-keeps-the-block-when-it-fails", &realloc, Spec, |probe| {
            let block = core::mem::ManuallyDrop::new(Block::patterned(probe, 64)?);
            // If this wrongly succeeds, the old block is gone and must not be freed.
            is_refused(probe, || realloc(block.start, NEARLY_SIZE_MAX))?;
            core::mem::ManuallyDrop::into_inner(block).starts_with_pattern(probe, 64)
        })
        .needs(ALLOCATES),
        Check::new("free-takes-null-and-another-threads-block", &free, Spec, |probe| {
            let kept = Block::patterned(probe, 64)?;
            let address =
                probe.worker(|| malloc(64).expose_provenance())?.returns_within(PATIENCE)?;
            drop(Block::of(probe, core::ptr::with_exposed_provenance_mut(address), 64)?);
            free(null_mut());
            let _reused = Block::patterned(probe, 64)?;
            kept.starts_with_pattern(probe, 64)
        })
        .needs(ALLOCATES),
        Check::new("posix_memalign-honours-each-alignment", &posix_memalign, Spec, |probe| {
            (3..=16).map(|power| 1 << power).try_for_each(|alignment| {
                let mut start = null_mut();
                probe.equal("the result", posix_memalign(&mut start, alignment, 100), 0)?;
                Block::of(probe, start, 100)?.is_aligned(probe, alignment)
            })
        }),
        Check::new("posix_memalign-returns-einval", &posix_memalign, Spec, |probe| {
            let allocate = |alignment| posix_memalign(&mut null_mut(), alignment, 8);
            probe.equal("an alignment that is no power of two", allocate(24), ABI.EINVAL)?;
            probe.equal("an alignment below a pointer's size", allocate(4), ABI.EINVAL)
        }),
        Check::new("posix_memalign-returns-enomem", &posix_memalign, Spec, |probe| {
            let result = posix_memalign(&mut null_mut(), 64, NEARLY_SIZE_MAX);
            probe.equal("the result", result, ABI.ENOMEM)
        }),
        Check::new("memalign-takes-its-alignment-first", &memalign, Derived, |probe| {
            let blocks = [(); 3].map(|()| Block::of(probe, memalign(4096, 32), 32));
            blocks.into_iter().try_for_each(|block| block?.is_aligned(probe, 4096))
        }),
        Check::new("strdup-makes-a-copy", &strdup, Spec, |probe| {
            let text = c"copied".as_ptr();
            let copy = strdup(text);
            probe.equal("the result is the argument", copy.addr() == text.addr(), false)?;
            probe.holds("the copy", &Block::of(probe, copy, 7)?, b"copied\0")
        }),
        Check::new("strndup-terminates-an-unterminated-source", &strndup, Spec, |probe| {
            let mut edge = Edge::new(probe)?;
            let copy = Block::of(probe, strndup(edge.place(b"abc"), 3), 4)?;
            probe.holds("the copy", &copy, b"abc\0")
        }),
    ]
};
