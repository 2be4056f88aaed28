//! Descriptors (`kern/sys_generic.c`, `kern/kern_descrip.c`). A guest's descriptor is the host's.

mod directory;
mod paths;
mod terminal;

use std::os::fd::{AsRawFd, OwnedFd};

pub use paths::{Mount, mount};

use super::time::Timespec;
use crate::boundary::{Export, Ptr};
use crate::errno::{EBADF, EINVAL, EISDIR, EMFILE, EPERM, EROFS, Result, require};
use crate::monitor::Monitor;

/// The guest's descriptors are below this, and the loader's own from it upward.
pub const DESCRIPTORS: i32 = 768;

/// Where each descriptor was opened.
static MOUNTS: Monitor<[Mount; DESCRIPTORS as usize]> = Monitor::new([Mount::Devices; _]);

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
    pub inode: u32,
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

impl Status {
    pub fn is_regular(&self) -> bool {
        u32::from(self.mode) & libc::S_IFMT == libc::S_IFREG
    }

    fn is_directory(&self) -> bool {
        u32::from(self.mode) & libc::S_IFMT == libc::S_IFDIR
    }
}

pub fn exports() -> Vec<Export> {
    let descriptors = exports! {
        |file| syscall!(SYS_close, descriptor(file)?) => posix close, posix _close, sce_and_errno sceKernelClose;
        read => posix read, posix _read, sce_and_errno sceKernelRead;
        write => posix write, posix _write, sce_and_errno sceKernelWrite;
        |file, to: usize, length, at: i64| syscall!(SYS_pread64, descriptor(file)?, to, transfer(length)?, at)
            => posix pread, sce_and_errno sceKernelPread;
        |file, from: usize, length, at: i64| syscall!(SYS_pwrite64, descriptor(file)?, from, transfer(length)?, at)
            => posix pwrite, sce_and_errno sceKernelPwrite;
        |file, parts: usize, count: u32| syscall!(SYS_readv, descriptor(file)?, parts, count)
            => posix readv, posix _readv, sce_and_errno sceKernelReadv;
        |file, parts: usize, count: u32| syscall!(SYS_writev, descriptor(file)?, parts, count)
            => posix writev, posix _writev, sce_and_errno sceKernelWritev;
        |file, parts: usize, count: u32, at: i64| syscall!(SYS_preadv, descriptor(file)?, parts, count, at)
            => posix preadv, sce_and_errno sceKernelPreadv;
        |file, parts: usize, count: u32, at: i64| syscall!(SYS_pwritev, descriptor(file)?, parts, count, at)
            => posix pwritev, sce_and_errno sceKernelPwritev;
        seek => posix lseek, sce_and_errno sceKernelLseek;
        |file, size: i64| syscall!(SYS_ftruncate, descriptor(file)?, size) => posix ftruncate, sce_and_errno sceKernelFtruncate;
        sync => posix fsync, posix fdatasync, sce_and_errno sceKernelFsync, sce_and_errno sceKernelFdatasync;
        |file, out: Ptr<Status>| out.copy_out(status(descriptor(file)?)?) => posix fstat, posix _fstat, sce_and_errno sceKernelFstat;
        // A title lacks the privilege (fpPS4, `sys/vfs/kern_descrip.pas`).
        || require(false, EPERM) => posix dup, posix dup2;
        control => posix fcntl, posix _fcntl, sce_and_errno sceKernelFcntl;
        |file, mode: u32| syscall!(SYS_fchmod, changeable(file)?, mode & 0o777) => posix fchmod, sce_and_errno sceKernelFchmod;
        |file, times: usize| syscall!(SYS_futimesat, changeable(file)?, 0, times) => posix futimes, sce_and_errno sceKernelFutimes;
        |file, operation: i32| syscall!(SYS_flock, descriptor(file)?, operation) => posix flock, sce_and_errno sceKernelFlock;
        || DESCRIPTORS => plain getdtablesize;
        |count: i32, readers: usize, writers: usize, errors: usize, limit: usize| syscall!(SYS_select, count, readers, writers, errors, limit)
            => posix select;
        pipe => posix pipe;
        |files: usize, count: u32, limit: i32| syscall!(SYS_poll, files, count, limit) => posix poll;
        |file, to, length| directory::list(file, to, length, Ptr::at(0)) => posix getdents, sce_and_errno sceKernelGetdents;
        directory::list => posix getdirentries, sce_and_errno sceKernelGetdirentries;
        debug_text => sce sceKernelDebugOutText;
    };
    [descriptors, paths::exports()].concat()
}

/// Refuses a number that cannot be one of the guest's descriptors.
pub fn descriptor(file: i32) -> Result<i32> {
    require((0..DESCRIPTORS).contains(&file), EBADF).map(|()| file)
}

fn changeable(file: i32) -> Result<i32> {
    require(mount_of(descriptor(file)?).is_writable(), EROFS).map(|()| file)
}

/// Hands a new descriptor to the guest, if it has room.
fn admit(file: usize, mount: Mount) -> Result<i32> {
    descriptor(file as i32).or_else(|_| syscall!(SYS_close, file).and(Err(EMFILE)))?;
    MOUNTS.with(|mounts| mounts[file] = mount);
    Ok(file as i32)
}

/// Where one of the guest's descriptors was opened.
pub fn mount_of(file: i32) -> Mount {
    MOUNTS.with(|mounts| mounts[file as usize])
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

fn read(file: i32, to: usize, length: usize) -> Result<usize> {
    match syscall!(SYS_read, descriptor(file)?, to, transfer(length)?) {
        Err(EISDIR) => directory::read(file, to, length),
        result => result,
    }
}

fn seek(file: i32, by: i64, whence: i32) -> Result<usize> {
    if whence == libc::SEEK_END && status(descriptor(file)?)?.is_directory() {
        return seek(file, by.saturating_add(directory::size(file)? as i64), libc::SEEK_SET);
    }
    syscall!(SYS_lseek, descriptor(file)?, by, whence)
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

/// What `fstat` says of one of the guest's descriptors.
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
    let mut status = Status {
        device: host.st_dev as u32,
        inode: host.st_ino as u32,
        mode: host.st_mode as u16,
        links: host.st_nlink as u16,
        owner: [0; 3],
        times,
        size: host.st_size,
        blocks: 0,
        block_size: 0,
        flags: [0; 3],
        birth: times[2],
    };
    if status.is_directory() {
        status.size = directory::size(file)? as i64;
    }
    let (block_size, unit) = match mount_of(file) {
        Mount::Application => {
            status.mode = status.mode & libc::S_IFMT as u16 | 0o555;
            (0x1_0000, 0x1_0000)
        }
        Mount::Data | Mount::Download => (0x8000, 0x1000),
        Mount::Devices => (0x4000, 512),
    };
    let blocks = (status.size as u64).next_multiple_of(unit) as i64 / 512;
    Ok(Status { block_size, blocks, ..status })
}

/// A title may not copy or mark a descriptor. Both systems number the commands alike.
fn control(file: i32, command: i32, argument: i32) -> Result<i32> {
    let run = |argument: i32| syscall!(SYS_fcntl, descriptor(file)?, command, argument);
    match command {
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
    let [reader, writer] = ends.map(|end| admit(end as usize, Mount::Devices));
    out.write([reader?, writer?]);
    Ok(())
}
