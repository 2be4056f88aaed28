//! Mapping and protection with 16 KiB pages (`vm/vm_mmap.c`).

mod budgets;
mod regions;

use std::ops::Range;

pub use budgets::start;

use super::files;
use crate::boundary::{Export, Ptr};
use crate::errno::{EINVAL, ENOMEM, Result, convention, require};
use crate::profile::Profile;
use regions::{Backing, REGIONS, Region};

/// The console's page size.
pub const PAGE: usize = 0x4000;
const HOST_PAGE: usize = 0x1000;
const USER_END: usize = 1 << 47;

const MAP_SHARED: i32 = 1;
const MAP_FIXED: i32 = 0x10;
const MAP_NO_OVERWRITE: i32 = 0x80;
const MAP_ANON: i32 = 0x1000;
const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

pub fn exports() -> Vec<Export> {
    extern "C" fn sce_mmap(
        at: usize,
        length: usize,
        protection: i32,
        flags: i32,
        file: i32,
        offset: i64,
        out: Ptr<usize>,
    ) -> usize {
        convention::sce(
            mmap(at, length, protection, flags, file, offset).map(|address| out.write(address)),
        )
    }
    let mut exports = exports! {
        mmap => posix mmap;
        munmap => posix munmap, sce sceKernelMunmap;
        mprotect => posix mprotect, sce sceKernelMprotect;
        msync => posix msync, sce sceKernelMsync;
        |at, length, advice: i32| pages(at, length).and(require((0..=10).contains(&advice), EINVAL)) => posix madvise;
        || PAGE => plain getpagesize;
    };
    exports.push(("sceKernelMmap", sce_mmap as *const () as usize));
    [exports, budgets::exports()].concat()
}

/// The whole pages that hold these bytes. FreeBSD 9 rounds an address where Linux refuses it.
fn pages(at: usize, length: usize) -> Result<Range<usize>> {
    let end = at.checked_add(length).filter(|&end| end <= USER_END).ok_or(EINVAL)?;
    Ok(at / PAGE * PAGE..end.next_multiple_of(PAGE))
}

/// Read, write and execute have the same bits on both systems; the rest are the GPU's.
fn host_protection(protection: i32) -> i32 {
    // shadPS4 has no read-only pages.
    let writable = Profile::emulated() && protection & libc::PROT_READ != 0;
    protection & 7 | if writable { libc::PROT_WRITE } else { 0 }
}

/// Claims inaccessible address space, at `hint` if that is free.
fn reserve(hint: usize, length: usize, alignment: usize) -> Result<Range<usize>> {
    require(length < USER_END && alignment < USER_END, ENOMEM)?;
    let length = length.next_multiple_of(PAGE);
    let claimed =
        syscall!(SYS_mmap, hint, length + alignment, libc::PROT_NONE, ANONYMOUS, -1_i64, 0)?;
    let start = claimed.next_multiple_of(alignment);
    release(claimed..start);
    release(start + length..claimed + length + alignment);
    Ok(start..start + length)
}

/// Gives address space back to the host.
pub fn release(range: Range<usize>) {
    if !range.is_empty() {
        host!(munmap(range.start as _, range.len()));
    }
}

/// Maps zeroed, writable pages for the loader's own use.
pub fn map_private(hint: usize, length: usize) -> Result<usize> {
    let range = reserve(hint, length, PAGE)?;
    let protected =
        syscall!(SYS_mprotect, range.start, range.len(), libc::PROT_READ | libc::PROT_WRITE);
    protected.inspect_err(|_| release(range.clone()))?;
    Ok(range.start)
}

/// Protects a part of the image, and lets the guest query and unmap it.
pub fn adopt(at: usize, length: usize, protection: i32) -> Result {
    let range = pages(at, length)?;
    REGIONS.with(|regions| regions.insert(Region { range, protection, backing: Backing::Other }));
    mprotect(at, length, protection)
}

/// Where a mapping is wanted.
struct Placement {
    at: usize,
    length: usize,
    alignment: usize,
    flags: i32,
}

/// Maps anonymous memory, or a host descriptor from an offset, and records the region.
fn map(
    placement: Placement,
    protection: i32,
    mut backing: Backing,
    file: Option<(i32, usize)>,
) -> Result<usize> {
    let Placement { at, length, alignment, flags } = placement;
    let fixed = flags & MAP_FIXED != 0;
    require(!fixed || (at != 0 && at % PAGE == 0), EINVAL)?;
    let range = if fixed { pages(at, length)? } else { reserve(at, length, alignment)? };
    if fixed && flags & MAP_NO_OVERWRITE != 0 {
        let next = REGIONS.with(|regions| regions.at(at, true));
        require(next.is_none_or(|region| region.range.start >= range.end), ENOMEM)?;
    }
    let (kind, (descriptor, offset)) = match file {
        Some(file) if flags & MAP_SHARED != 0 => (libc::MAP_SHARED, file),
        Some(file) => (libc::MAP_PRIVATE, file),
        None => (ANONYMOUS, (-1, 0)),
    };
    // shadPS4 makes new memory accessible, whatever is asked.
    let forced = Profile::emulated() && file.is_none() && backing != Backing::Reserved;
    let wanted = host_protection(if forced { protection | libc::PROT_READ } else { protection });
    // Linux holds `mprotect` to the memory cap, but not a mapping that replaces another.
    let (at, length) = (range.start, range.len());
    let first = if kind == libc::MAP_SHARED { wanted } else { libc::PROT_NONE };
    let mapped = syscall!(SYS_mmap, at, length, first, kind | libc::MAP_FIXED, descriptor, offset)
        .and_then(|start| syscall!(SYS_mprotect, start, length, wanted).map(|_| start));
    if mapped.is_err() && !fixed {
        release(range.clone());
    }
    let start = mapped?;
    if let Backing::Direct { to_physical, .. } = &mut backing {
        *to_physical = offset.wrapping_sub(start);
    }
    REGIONS.with(|regions| regions.insert(Region { range, protection, backing }));
    Ok(start)
}

fn mmap(
    at: usize,
    length: usize,
    protection: i32,
    flags: i32,
    file: i32,
    offset: i64,
) -> Result<usize> {
    require(length != 0, EINVAL)?;
    if flags & MAP_ANON != 0 {
        require(file == -1 && offset == 0, EINVAL)?;
        return map(
            Placement { at, length, alignment: PAGE, flags },
            protection,
            Backing::Other,
            None,
        );
    }
    let file = files::descriptor(file)?;
    let offset = usize::try_from(offset).map_err(|_| EINVAL)?;
    let (within, first) = (offset % PAGE, offset / PAGE * PAGE);
    let placement = Placement {
        at: at.saturating_sub(within),
        length: length.saturating_add(within),
        alignment: PAGE,
        flags,
    };
    let start = map(placement, protection, Backing::Other, Some((file, first)))?;
    // The rest of the file's last page reads as zero, and the host's pages are smaller.
    let stored = (files::status(file)?.size as usize).saturating_sub(first);
    let tail = stored.next_multiple_of(HOST_PAGE)..stored.next_multiple_of(PAGE);
    if !tail.is_empty() && tail.end <= (length + within).next_multiple_of(PAGE) {
        syscall!(
            SYS_mmap,
            start + tail.start,
            tail.len(),
            host_protection(protection),
            ANONYMOUS | libc::MAP_FIXED,
            -1_i64,
            0
        )?;
    }
    Ok(start + within)
}

/// Unmaps only what the guest mapped, so a stale address cannot take the loader's memory.
fn munmap(at: usize, length: usize) -> Result {
    require(length != 0, EINVAL)?;
    let range = pages(at, length)?;
    REGIONS
        .with(|regions| regions.remove(range).into_iter().for_each(|region| release(region.range)));
    Ok(())
}

/// FreeBSD 9 passes over the holes in a range.
fn mprotect(at: usize, length: usize, protection: i32) -> Result {
    let range = pages(at, length)?;
    let protect = |range: &Range<usize>| {
        syscall!(SYS_mprotect, range.start, range.len(), host_protection(protection))
    };
    REGIONS.with(|regions| {
        let found = regions.remove(range.clone());
        if found.is_empty() {
            // The heap, a stack or a hole.
            return protect(&range).map(drop).or_else(|error| require(error == ENOMEM, error));
        }
        let mut result = Ok(());
        for mut region in found {
            result = result
                .and_then(|()| protect(&region.range))
                .map(|_| region.protection = protection);
            regions.insert(region);
        }
        result
    })
}

fn msync(at: usize, length: usize, flags: i32) -> Result {
    const ASYNC_AND_INVALIDATE: i32 = 3;
    require(flags & ASYNC_AND_INVALIDATE != ASYNC_AND_INVALIDATE, EINVAL)?;
    let range = pages(at, length)?;
    // Linux reports a hole as `ENOMEM`.
    syscall!(SYS_msync, range.start, range.len(), libc::MS_ASYNC).map(drop).map_err(|_| EINVAL)
}
