//! Mapping and protection with 16 KiB pages (`vm/vm_mmap.c`), as the hardware tests describe them.

mod direct;
mod flexible;
mod queries;
mod ranges;
mod space;

use std::ops::Range;

pub use direct::start;

use super::files::{self, Mount};
use crate::boundary::{Export, Ptr};
use crate::errno::{EACCES, EINVAL, ENOMEM, Result, require};
use space::{Kind, Mapping, Placement, SPACE, host_protection};

/// The console's page size.
pub const PAGE: usize = 0x4000;
const HOST_PAGE: usize = 0x1000;
const USER_END: usize = 1 << 47;
const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

/// The guest's `MAP_` flags.
mod flag {
    pub const SHARED: i32 = 1;
    pub const FIXED: i32 = 0x10;
    pub const NO_OVERWRITE: i32 = 0x80;
    pub const VOID: i32 = 0x100;
    pub const STACK: i32 = 0x400;
    pub const ANON: i32 = 0x1000;
    pub const SYSTEM: i32 = 0x2000;
    pub const SANITIZER: i32 = 0x20_0000;
    pub const NO_COALESCE: i32 = 0x40_0000;
    /// What every call but `mmap` accepts.
    pub const PLACING: i32 = FIXED | NO_OVERWRITE | NO_COALESCE;
}

pub fn exports() -> Vec<Export> {
    let exports = exports! {
        mmap => posix mmap;
        |at, length, protection, flags, file, offset, out: Ptr<usize>| {
            mmap(at, length, protection, flags, file, offset).map(|start| out.write(start))
        } => sce sceKernelMmap;
        space::unmap => posix munmap, sce sceKernelMunmap, sce sceKernelReleaseFlexibleMemory;
        mprotect => posix mprotect, sce sceKernelMprotect;
        msync => posix msync, sce sceKernelMsync;
        |at, length, advice: i32| pages(at, length).and(require((0..=10).contains(&advice), EINVAL)) => posix madvise;
        // No page is ever paged out here, so a lock only needs its range to be mapped.
        |at, length| msync(at, length, 0) => posix mlock, posix munlock, sce sceKernelMlock, sce sceKernelMunlock;
        || PAGE => plain getpagesize;
    };
    [exports, direct::exports(), flexible::exports(), queries::exports()].concat()
}

/// Whether the eboot declares this version or a later one, such as 0x250 for 2.50.
fn is_sdk_at_least(version: u32) -> bool {
    crate::image::sdk_version() >> 16 >= version
}

/// The whole pages that hold these bytes. FreeBSD 9 rounds an address where Linux refuses it.
fn pages(at: usize, length: usize) -> Result<Range<usize>> {
    let end = at.checked_add(length).filter(|&end| end <= USER_END).ok_or(EINVAL)?;
    Ok(at / PAGE * PAGE..end.next_multiple_of(PAGE))
}

/// Gives address space back to the host.
pub fn release(range: Range<usize>) {
    if !range.is_empty() {
        host!(munmap(range.start as _, range.len()));
    }
}

/// Maps zeroed, writable pages for the loader's own use, at `hint` if that is free.
pub fn map_private(hint: usize, length: usize) -> Result<usize> {
    require(length < USER_END, ENOMEM)?;
    let length = length.next_multiple_of(PAGE);
    let claimed = syscall!(SYS_mmap, hint, length + PAGE, libc::PROT_NONE, ANONYMOUS, -1_i64, 0)?;
    let start = claimed.next_multiple_of(PAGE);
    release(claimed..start);
    release(start + length..claimed + length + PAGE);
    syscall!(SYS_mprotect, start, length, READ_WRITE)
        .inspect_err(|_| release(start..start + length))?;
    Ok(start)
}

/// Protects a part of the image, and lets the guest query and unmap it.
pub fn adopt(at: usize, length: usize, protection: i32) -> Result {
    let range = pages(at, length)?;
    SPACE.with(|space| space.insert(range, Mapping::new(Kind::Image, protection)));
    mprotect(at, length, protection)
}

fn mmap(
    at: usize,
    length: usize,
    protection: i32,
    flags: i32,
    file: i32,
    offset: i64,
) -> Result<usize> {
    require(length != 0 && flags & flag::SANITIZER == 0, EINVAL)?;
    let placement = Placement { at, length, alignment: PAGE, flags };
    if flags & (flag::ANON | flag::VOID | flag::STACK) == 0 {
        let offset = usize::try_from(offset).map_err(|_| EINVAL)?;
        return map_file(placement, protection, files::descriptor(file)?, offset);
    }
    require(file == -1 && offset == 0, EINVAL)?;
    require(flags & flag::STACK == 0 || protection & READ_WRITE == READ_WRITE, EINVAL)?;
    if flags & flag::VOID != 0 {
        return flexible::reserve(placement);
    }
    flexible::map(placement, protection, [0; _])
}

fn map_file(mut placement: Placement, protection: i32, file: i32, offset: usize) -> Result<usize> {
    let status = files::status(file)?;
    require(status.is_regular(), EINVAL)?;
    let (within, first) = (offset % PAGE, offset / PAGE * PAGE);
    placement.at = placement.at.saturating_sub(within);
    placement.length = placement.length.saturating_add(within);
    let stored = (status.size as usize).saturating_sub(first);
    require(placement.length <= stored.next_multiple_of(PAGE), EACCES)?;

    let is_shared = placement.flags & flag::SHARED != 0;
    let access = syscall!(SYS_fcntl, file, libc::F_GETFL)? as i32 & libc::O_ACCMODE;
    let kind = Kind::File { is_read_only_share: is_shared && access == libc::O_RDONLY };
    let mut mapping = Mapping::new(kind, protection & !libc::PROT_EXEC);
    mapping.is_budgeted = files::mount_of(file) != Mount::Data;
    if is_shared || protection & libc::PROT_WRITE == 0 {
        mapping.object = status.inode.into();
    }
    let start = space::map(placement, mapping, Some((file, first)))?;
    // The rest of the file's last page reads as zero, and the host's pages are smaller.
    let tail = stored.next_multiple_of(HOST_PAGE)..stored.next_multiple_of(PAGE);
    if !tail.is_empty() && tail.end <= placement.length.next_multiple_of(PAGE) {
        let (protection, flags) = (host_protection(protection), ANONYMOUS | libc::MAP_FIXED);
        syscall!(SYS_mmap, start + tail.start, tail.len(), protection, flags, -1_i64, 0)?;
    }
    Ok(start + within)
}

fn mprotect(at: usize, length: usize, protection: i32) -> Result {
    let range = pages(at, length)?;
    let mappings = space::change(&range, |piece, mapping| {
        direct::check_access(piece, mapping, protection)?;
        space::protect(piece, mapping, protection)
    })?;
    if mappings != 0 {
        return Ok(());
    }
    // The heap, a stack or a hole.
    let protected = syscall!(SYS_mprotect, range.start, range.len(), host_protection(protection));
    protected.map(drop).or_else(|error| require(error == ENOMEM, error))
}

fn msync(at: usize, length: usize, flags: i32) -> Result {
    const ASYNC_AND_INVALIDATE: i32 = 3;
    require(flags & ASYNC_AND_INVALIDATE != ASYNC_AND_INVALIDATE, EINVAL)?;
    let range = pages(at, length)?;
    syscall!(SYS_msync, range.start, range.len(), libc::MS_ASYNC).map(drop)
}
