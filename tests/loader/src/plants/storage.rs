//! Bugs in memory, files and event queues.

use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::boundary::{Export, Ptr, call};
use crate::errno::{EINVAL, require};
use crate::wrapping::honest;

const NO_OVERWRITE: usize = 0x80;
const SYSTEM: usize = 0x2000;
/// Words of FreeBSD's `struct stat`.
const MODIFIED_SECONDS: usize = 5;
const SIZE: usize = 9;

pub fn all() -> Vec<(&'static str, Vec<Export>)> {
    plants! {
        "no-overwrite-ignored" {
            |at, length, protection, flags: usize, file, offset, out: Ptr<usize>| {
                out.write(call(honest("mmap"), [at, length, protection, flags & !NO_OVERWRITE, file, offset]))
            } => plain sceKernelMmap
        }
        "query-never-committed" { query_without_committed => plain sceKernelVirtualQuery }
        "anonymous-memory-unbudgeted" {
            |at, length, protection, flags: usize, file, offset, out: Ptr<usize>| {
                out.write(call(honest("mmap"), [at, length, protection, flags | SYSTEM, file, offset]))
            } => plain sceKernelMmap
        }
        "checked-release-unchecked" {
            |start, length| honest!(sceKernelReleaseDirectMemory(start, length)) => plain sceKernelCheckedReleaseDirectMemory
        }
        "retyping-keeps-type" {
            |at, length, _: i32, protection| honest!(sceKernelMprotect(at, length, protection)) => plain sceKernelMtypeprotect
        }
        "munmap-misses-last-page" {
            |at, length: usize| honest!(sceKernelMunmap(at, if length == 0xC000 { 0x8000 } else { length })) => plain sceKernelMunmap
        }

        "sce-pread-ignores-offset" { |file, to, length| honest!(sceKernelPread(file, to, length, 0)) => plain sceKernelPread }
        "pread-refuses-beyond-end" {
            |file, to, length, at| match honest!(pread(file, to, length, at)) {
                0 => Err(EINVAL),
                count => Ok(count),
            } => posix pread
        }
        "sce-read-stops-at-64k" {
            |file, to, length: usize| honest!(sceKernelRead(file, to, length.min(1 << 16))) => plain sceKernelRead
        }
        "sce-fstat-size-zero" {
            |file, out: Ptr<u64>| (honest!(sceKernelFstat(file, out.0)), out.nth(SIZE).write(0)).0 => plain sceKernelFstat
        }
        "stat-nanoseconds-in-seconds" { stat_in_nanoseconds => plain stat }
        "sce-truncating-open-creates" {
            |path, flags: usize, mode| honest!(sceKernelOpen(path, flags | (flags & 0x400) >> 1, mode)) => plain sceKernelOpen
        }
        "name-length-one-short" { list_with_short_names => plain sceKernelGetdirentries }
        "folder-has-no-end" {
            |file, by, whence: usize| honest!(sceKernelLseek(file, by, whence as u32 as usize % 2)) => plain sceKernelLseek
        }
        "dup-has-own-offset" { reopen => plain dup }
        "dup2-refuses-itself" { |file: i32, onto| require(file != onto, EINVAL) => posix dup2 }

        "module-list-ignores-room" {
            |handles, _: usize, count| honest!(sceKernelGetModuleList(handles, 256, count)) => plain sceKernelGetModuleList
        }
        "one-precise-timer" { replace_the_last_timer => plain sceKernelAddHRTimerEvent }
    }
}

fn query_without_committed(address: usize, flags: usize, out: Ptr<u8>, size: usize) -> i32 {
    let result = honest!(sceKernelVirtualQuery(address, flags, out.0, size));
    out.nth(32).write(out.nth(32).read() & !0x10);
    result
}

fn stat_in_nanoseconds(path: usize, out: Ptr<u64>) -> i32 {
    let (result, seconds) = (honest!(stat(path, out.0)), out.nth(MODIFIED_SECONDS));
    seconds.write(seconds.read().wrapping_mul(1_000_000_000));
    result
}

fn list_with_short_names(folder: usize, to: Ptr<u8>, length: usize, base: usize) -> i32 {
    let (filled, mut at) = (honest!(sceKernelGetdirentries(folder, to.0, length, base)), 0);
    while (at as i32) < filled {
        to.nth(at + 7).write(to.nth(at + 7).read() - 1);
        at += usize::from(Ptr::<u16>::at(to.0 + at + 4).read());
    }
    filled
}

fn reopen(file: i32) -> i32 {
    std::fs::File::open(format!("/proc/self/fd/{file}")).map_or(-1, IntoRawFd::into_raw_fd)
}

fn replace_the_last_timer(queue: usize, id: usize, delay: usize, data: usize) -> i32 {
    static LAST: AtomicUsize = AtomicUsize::new(usize::MAX);
    _ = honest!(sceKernelDeleteHRTimerEvent(queue, LAST.swap(id, Relaxed)));
    honest!(sceKernelAddHRTimerEvent(queue, id, delay, data))
}
