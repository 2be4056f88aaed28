//! Descriptors (`kern/sys_generic.c`, `kern/kern_descrip.c`). A guest's descriptor is the host's.

mod paths;
mod terminal;

use std::os::fd::{AsRawFd, OwnedFd};

pub use paths::mount;

use super::time::Timespec;
use crate::boundary::{Export, Ptr, checked_copy};
use crate::errno::{EBADF, EINVAL, EMFILE, ENOTDIR, Result, require};

/// The guest's descriptors are below this, and the loader's own from it upward.
pub const DESCRIPTORS: i32 = 768;

/// The flags of `open` beyond the access mode, as FreeBSD and Linux number them.
const OPEN_FLAGS: [(i32, i32); 8] = [
    (0x4, libc::O_NONBLOCK),
    (0x8, libc::O_APPEND),
    (0x80, libc::O_SYNC),
    (0x200, libc::O_CREAT),
    (0x400, libc::O_TRUNC),
    (0x800, libc::O_EXCL),
    (0x2_0000, libc::O_DIRECTORY),
    (0x10_0000, libc::O_CLOEXEC),
];

/// FreeBSD 9's `struct stat`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Status {
    device: u32,
    inode: u32,
    mode: u16,
    links: u16,
    owner: [u32; 3],
    times: [Timespec; 3],
    pub size: i64,
    blocks: i64,
    block_size: u32,
    flags: [u32; 3],
    birth: Timespec,
}
const _: () = assert!(size_of::<Status>() == 120 && std::mem::offset_of!(Status, size) == 72);

pub fn exports() -> Vec<Export> {
    let descriptors = exports! {
        |file| syscall!(SYS_close, descriptor(file)?) => posix close, posix _close, sce sceKernelClose;
        |file, to: usize, length| syscall!(SYS_read, descriptor(file)?, to, transfer(length)?)
            => posix read, posix _read, sce sceKernelRead;
        write => posix write, posix _write, sce sceKernelWrite;
        |file, to: usize, length, at: i64| syscall!(SYS_pread64, descriptor(file)?, to, transfer(length)?, at)
            => posix pread, sce sceKernelPread;
        |file, from: usize, length, at: i64| syscall!(SYS_pwrite64, descriptor(file)?, from, transfer(length)?, at)
            => posix pwrite, sce sceKernelPwrite;
        |file, parts: usize, count: u32| syscall!(SYS_readv, descriptor(file)?, parts, count)
            => posix readv, posix _readv, sce sceKernelReadv;
        |file, parts: usize, count: u32| syscall!(SYS_writev, descriptor(file)?, parts, count)
            => posix writev, posix _writev, sce sceKernelWritev;
        |file, parts: usize, count: u32, at: i64| syscall!(SYS_preadv, descriptor(file)?, parts, count, at)
            => posix preadv, sce sceKernelPreadv;
        |file, parts: usize, count: u32, at: i64| syscall!(SYS_pwritev, descriptor(file)?, parts, count, at)
            => posix pwritev, sce sceKernelPwritev;
        |file, by: i64, whence: i32| syscall!(SYS_lseek, descriptor(file)?, by, whence) => posix lseek, sce sceKernelLseek;
        |file, size: i64| syscall!(SYS_ftruncate, descriptor(file)?, size) => posix ftruncate, sce sceKernelFtruncate;
        sync => posix fsync, posix fdatasync, sce sceKernelFsync, sce sceKernelFdatasync;
        |file, out: Ptr<Status>| out.copy_out(status(descriptor(file)?)?) => posix fstat, posix _fstat, sce sceKernelFstat;
        |file| admit(syscall!(SYS_dup, descriptor(file)?)?) => posix dup;
        |file, copy| syscall!(SYS_dup2, descriptor(file)?, descriptor(copy)?) => posix dup2;
        control => posix fcntl, posix _fcntl, sce sceKernelFcntl;
        pipe => posix pipe;
        |files: usize, count: u32, limit: i32| syscall!(SYS_poll, files, count, limit) => posix poll;
        |file, to, length| entries(file, to, length, Ptr::at(0)) => posix getdents, sce sceKernelGetdents;
        entries => posix getdirentries, sce sceKernelGetdirentries;
        debug_text => sce sceKernelDebugOutText;
    };
    [descriptors, paths::exports()].concat()
}

/// Refuses a number that cannot be one of the guest's descriptors.
pub fn descriptor(file: i32) -> Result<i32> {
    require((0..DESCRIPTORS).contains(&file), EBADF).map(|()| file)
}

/// Hands a new descriptor to the guest, if it has room.
fn admit(file: usize) -> Result<i32> {
    descriptor(file as i32).or_else(|_| syscall!(SYS_close, file).and(Err(EMFILE)))
}

/// Keeps a descriptor for the life of the process, where the guest cannot name it.
pub fn hide(file: impl Into<OwnedFd>) -> Result<i32> {
    let file = file.into();
    syscall!(SYS_fcntl, file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, DESCRIPTORS)
        .map(|copy| copy as i32)
}

fn transfer(length: usize) -> Result<usize> {
    require(length <= i32::MAX as usize, EINVAL).map(|()| length)
}

fn host_flags(flags: i32) -> i32 {
    let set = OPEN_FLAGS.iter().filter(|(guest, _)| flags & guest != 0);
    set.fold(flags & libc::O_ACCMODE, |all, (_, host)| all | host)
}

fn write(file: i32, from: usize, length: usize) -> Result<usize> {
    match file {
        1 | 2 => terminal::write(file, from, transfer(length)?),
        _ => syscall!(SYS_write, descriptor(file)?, from, transfer(length)?),
    }
}

/// No guest can tell whether a regular file reached the host's disk, and an eboot syncs once for
/// each check, so the wait is left out.
fn sync(file: i32) -> Result<usize> {
    let is_regular = u32::from(status(descriptor(file)?)?.mode) & libc::S_IFMT == libc::S_IFREG;
    if is_regular { Ok(0) } else { syscall!(SYS_fsync, file) }
}

fn debug_text(_channel: i32, text: usize) -> Result {
    write(1, text, host!(strlen(text as _))).map(drop)
}

/// What `fstat` says of a host descriptor.
pub fn status(file: i32) -> Result<Status> {
    let mut bytes = [0_u64; size_of::<libc::stat>() / 8];
    syscall!(SYS_fstat, file, bytes.as_mut_ptr())?;
    let host = Ptr::<libc::stat>::at(bytes.as_ptr() as usize).read();
    let times = [
        (host.st_atime, host.st_atime_nsec),
        (host.st_mtime, host.st_mtime_nsec),
        (host.st_ctime, host.st_ctime_nsec),
    ];
    let times = times.map(|(seconds, nanoseconds)| Timespec { seconds, nanoseconds });
    Ok(Status {
        device: host.st_dev as u32,
        inode: host.st_ino as u32,
        mode: host.st_mode as u16,
        links: host.st_nlink as u16,
        owner: [host.st_uid, host.st_gid, 0],
        times,
        size: host.st_size,
        blocks: host.st_blocks,
        block_size: host.st_blksize as u32,
        flags: [0; 3],
        birth: times[2],
    })
}

/// The five commands that POSIX began with, which both systems number alike.
fn control(file: i32, command: i32, argument: i32) -> Result<i32> {
    let run = |argument: i32| syscall!(SYS_fcntl, descriptor(file)?, command, argument);
    match command {
        libc::F_DUPFD => admit(run(descriptor(argument).map_err(|_| EINVAL)?)?),
        libc::F_GETFD | libc::F_SETFD => Ok(run(argument)? as i32),
        libc::F_SETFL => Ok(run(host_flags(argument))? as i32),
        libc::F_GETFL => {
            let flags = run(0)? as i32;
            let set = OPEN_FLAGS[..3].iter().filter(|(_, host)| flags & host != 0);
            Ok(set.fold(flags & libc::O_ACCMODE, |all, (guest, _)| all | guest))
        }
        _ => Err(EINVAL),
    }
}

fn pipe(out: Ptr<[i32; 2]>) -> Result {
    let mut ends = [0_i32; 2];
    syscall!(SYS_pipe, ends.as_mut_ptr())?;
    let [reader, writer] = ends.map(|end| admit(end as usize));
    out.write([reader?, writer?]);
    Ok(())
}

/// Rewrites Linux's directory entries as FreeBSD 9's, which are never longer.
fn entries(file: i32, to: usize, length: u32, base: Ptr<usize>) -> Result<usize> {
    let position = syscall!(SYS_lseek, descriptor(file)?, 0, libc::SEEK_CUR)?;
    let mut host = vec![0_u8; length.min(1 << 16) as usize];
    let filled = syscall!(SYS_getdents64, file, host.as_mut_ptr(), host.len());
    let mut rest =
        &host[..filled.map_err(|error| if error == ENOTDIR { EINVAL } else { error })?];
    let mut guest = Vec::new();
    while !rest.is_empty() {
        let entry;
        (entry, rest) = rest.split_at(u16::from_le_bytes([rest[16], rest[17]]).into());
        let name = entry[19..].split(|&byte| byte == 0).next().unwrap_or_default();
        let (start, size) = (guest.len(), 8 + (name.len() + 1).next_multiple_of(4));
        guest.extend(
            [&entry[..4], &(size as u16).to_le_bytes(), &[entry[18], name.len() as u8], name]
                .concat(),
        );
        guest.resize(start + size, 0);
    }
    checked_copy(to, guest.as_ptr() as usize, guest.len())?;
    base.copy_out_unless_null(position)?;
    Ok(guest.len())
}
