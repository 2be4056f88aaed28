//! Memory pools, for which shadPS4 is the only source.

use core::ops::Range;
use core::sync::atomic::AtomicBool;

use super::window::Window;
use super::*;
use crate::kernel::memory::keeps_writes;

functions! {
    import "libkernel" {
        fn sceKernelMemoryPoolExpand(
            from: usize, to: usize, length: usize, alignment: usize, physical: &mut usize,
        ) -> c_int;
        fn sceKernelMemoryPoolCommit(
            address: usize, length: usize, memory_type: c_int, protection: c_int, flags: c_int,
        ) -> c_int;
        fn sceKernelMemoryPoolDecommit(address: usize, length: usize, flags: c_int) -> c_int;
        fn sceKernelMemoryPoolBatch(
            entries: *const PoolEntry, count: c_int, done: &mut c_int, flags: c_int,
        ) -> c_int;
        fn sceKernelMemoryPoolGetBlockStats(counts: &mut [c_int; 4], size: usize) -> c_int;
    }
}

/// A pool hands out memory in blocks of this size.
const BLOCK: usize = 0x1_0000;

pub const CHECKS: &[Check] = scripts! { Assumed
    sceKernelMemoryPoolExpand {
        "pool-grows-by-whole-blocks": [Body(grows_by_whole_blocks)]
    }
    sceKernelMemoryPoolReserve {
        "pool-range-is-whole-large-pages": [Fails(PS4.EINVAL, &Map(POOL.length(BLOCK)))]
        "pool-range-is-aligned-and-not-committed": [Body(|window| Pool::new(window.probe)?.has([false; 3]))]
    }
    sceKernelMemoryPoolCommit {
        "only-a-pools-range-takes-blocks": [Map(RESERVED.at(0..8)), Body(commits_nothing_elsewhere)]
        "committed-blocks-keep-what-is-written": [Body(commits)]
    }
    sceKernelMemoryPoolDecommit {
        "decommitting-leaves-the-other-blocks": [Body(decommits)]
    }
    sceKernelMemoryPoolBatch {
        "pool-batch-runs-each-entry-in-order": [Body(runs_a_pool_batch)]
    }
    sceKernelMemoryPoolGetBlockStats {
        "statistics-count-committed-blocks": [Body(counts_committed_blocks)]
    }
};

/// One change in a pool's batch.
#[repr(C)]
struct PoolEntry {
    operation: u32,
    flags: u32,
    address: usize,
    length: usize,
    protection: u8,
    memory_type: u8,
}

/// A range in which blocks of the pool can be committed. Checks use its first three.
struct Pool<'a> {
    probe: &'a Probe,
    start: usize,
}

fn expand(length: usize, physical: &mut usize) -> c_int {
    // SAFETY: the search starts on a page, and it writes only `physical`.
    unsafe { sceKernelMemoryPoolExpand(0, sceKernelGetDirectMemorySize(), length, BLOCK, physical) }
}

impl<'a> Pool<'a> {
    fn new(probe: &'a Probe) -> Outcome<Self> {
        const LENGTH: usize = 2 << 20;
        /// No source says how a pool gives memory back, so the checks of a process share some.
        static HAS_MEMORY: AtomicBool = AtomicBool::new(false);
        if !HAS_MEMORY.swap(true, SeqCst) {
            probe.status("sceKernelMemoryPoolExpand", expand(8 * BLOCK, &mut 0), 0)?;
        }
        let mut start = 0;
        // SAFETY: a reservation at no fixed address disturbs nothing, and only it is undone.
        unsafe {
            must!(probe, sceKernelMemoryPoolReserve(0, LENGTH, 0, 0, &mut start));
            probe.equal(
                "the range is aligned to 2 MiB",
                start != 0 && start % LENGTH == 0,
                true,
            )?;
            probe.defer(move || {
                sceKernelMemoryPoolDecommit(start, 3 * BLOCK, 0);
                sceKernelMunmap(start, LENGTH)
            });
        }
        Ok(Self { probe, start })
    }

    fn commit(&self, blocks: Range<usize>) -> Outcome {
        let (probe, address) = (self.probe, self.start + blocks.start * BLOCK);
        // SAFETY: the blocks lie in the check's own range.
        unsafe {
            must!(
                probe,
                sceKernelMemoryPoolCommit(address, blocks.len() * BLOCK, ONION, READ_WRITE, 0)
            )
        };
        Ok(())
    }

    fn has(&self, committed: [bool; 3]) -> Outcome {
        let kind = |block| query(self.start + block * BLOCK).ok().map(|it| it.kind & KIND_BITS);
        let wanted = committed.map(|it| Some(IS_POOLED | if it { IS_COMMITTED } else { 0 }));
        self.probe.equal("the kind bits of three blocks", [0, 1, 2].map(kind), wanted)
    }
}

fn grows_by_whole_blocks(window: &Window) -> Outcome {
    let (probe, mut physical) = (window.probe, usize::MAX);
    probe.status("a length of one page", expand(PAGE, &mut physical), INVALID)?;
    probe.status("a length of one block", expand(BLOCK, &mut physical), 0)?;
    probe.equal("the block is aligned", physical.is_multiple_of(BLOCK), true)
}

fn commits(window: &Window) -> Outcome {
    let (probe, pool) = (window.probe, Pool::new(window.probe)?);
    // SAFETY: the blocks lie in the check's own range.
    unsafe {
        let status = sceKernelMemoryPoolCommit(pool.start, PAGE, ONION, READ_WRITE, 0);
        probe.status("committing one page", status, INVALID)?;
        pool.commit(1..3).and_then(|()| pool.has([false, true, true]))?;
        keeps_writes(probe, pool.start + BLOCK, 2 * BLOCK)
    }
}

fn commits_nothing_elsewhere(window: &Window) -> Outcome {
    Pool::new(window.probe)?;
    // SAFETY: the block lies in the check's window.
    let status = unsafe { sceKernelMemoryPoolCommit(window.start, BLOCK, ONION, READ_WRITE, 0) };
    window.probe.status("committing in an ordinary reservation", status, INVALID)
}

fn decommits(window: &Window) -> Outcome {
    let (probe, pool) = (window.probe, Pool::new(window.probe)?);
    pool.commit(0..3).and_then(|()| pool.has([true; 3]))?;
    // SAFETY: the blocks lie in the check's own range, and those that it touches are committed.
    unsafe {
        poke(pool.start + 2 * BLOCK, 7);
        must!(probe, sceKernelMemoryPoolDecommit(pool.start + BLOCK, BLOCK, 0));
        pool.has([true, false, true])?;
        pool.commit(1..2).and_then(|()| keeps_writes(probe, pool.start, 2 * BLOCK))?;
        probe.equal("the last block's byte", peek(pool.start + 2 * BLOCK), 7)
    }
}

fn runs_a_pool_batch(window: &Window) -> Outcome {
    const COMMIT: u32 = 1;
    const DECOMMIT: u32 = 2;
    const PROTECT: u32 = 3;
    let (probe, pool, mut done) = (window.probe, Pool::new(window.probe)?, -1);
    let entries = [(COMMIT, 0..3, READ_WRITE), (DECOMMIT, 0..1, 0), (PROTECT, 2..3, READ)].map(
        |(operation, blocks, protection)| PoolEntry {
            operation,
            flags: 0,
            address: pool.start + blocks.start * BLOCK,
            length: blocks.len() * BLOCK,
            protection: protection as u8,
            memory_type: ONION as u8,
        },
    );
    // SAFETY: the entries lie in the check's own range.
    unsafe { must!(probe, sceKernelMemoryPoolBatch(entries.as_ptr(), 3, &mut done, 0)) };
    probe.equal("the entries done", done, 3)?;
    pool.has([false, true, true])?;
    let protection = query(pool.start + 2 * BLOCK).ok().map(|region| region.protection);
    probe.equal("the last block's protection", protection, Some(READ))
}

fn counts_committed_blocks(window: &Window) -> Outcome {
    let (probe, pool) = (window.probe, Pool::new(window.probe)?);
    // The counts are of available and of allocated blocks, each flushed and cached.
    let allocated = || {
        let mut counts = [0; 4];
        // SAFETY: it writes only `counts`.
        unsafe { must!(probe, sceKernelMemoryPoolGetBlockStats(&mut counts, 16)) };
        Ok(counts[2].wrapping_add(counts[3]))
    };
    let before = allocated()?;
    pool.commit(0..2)?;
    probe.equal("the blocks allocated since", allocated()?.wrapping_sub(before), 2)
}
