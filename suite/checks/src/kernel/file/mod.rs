//! Opening, reading, writing and mapping regular files.

mod sequences;
mod status;
mod transfers;

use super::memory::{PAGE, anonymous, map, mmap, read_write};
use super::scratch::*;
use super::support::*;

spellings! {
    fn pread(file: c_int, buffer: *mut u8, length: usize, offset: i64) -> isize {
        libScePosix, sceKernelPread as errno
    }
    fn pwrite(file: c_int, bytes: *const u8, length: usize, offset: i64) -> isize {
        libScePosix, sceKernelPwrite as errno
    }
    fn readv(file: c_int, parts: *const Part, count: c_int) -> isize {
        libScePosix, underscore, sceKernelReadv as errno
    }
    fn writev(file: c_int, parts: *const Part, count: c_int) -> isize {
        libScePosix, underscore, sceKernelWritev as errno
    }
    fn ftruncate(file: c_int, length: i64) -> c_int { libScePosix, sceKernelFtruncate as errno }
    fn msync(address: usize, length: usize, flags: c_int) -> c_int {
        libScePosix, sceKernelMsync as errno
    }
}

/// `struct iovec`.
#[repr(C)]
struct Part(*const u8, usize);

pub static SECTION: Section = Section::new(
    "040-file",
    "Files",
    "What is written is what is read",
    &joined![CHECKS, transfers::CHECKS, status::CHECKS, sequences::CHECKS],
)
.on_workers();

// SAFETY: the bodies own nothing, pass buffers with their lengths, and stay in a scratch folder.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("written-bytes-are-read-back", &write, Spec, |probe| {
            holds(
                probe,
                Scratch::new(probe)?.file("file", b"a\0b\r\n\x1a\xff")?,
                b"a\0b\r\n\x1a\xff",
            )
        }),
        Check::new("read-goes-on-and-ends-with-zero", &read, Spec, |probe| {
            let (file, _) = opened(probe, b"abcdef", ABI.O_RDONLY)?;
            reads(probe, "read", b"ab", |buffer| read(file.number, buffer.as_mut_ptr(), 2))?;
            file.yields(b"cdef")?;
            file.yields(b"")
        }),
        Check::new("write-replaces-bytes-in-place", &write, Spec, |probe| {
            let (file, path) = opened(probe, b"abcdef", ABI.O_WRONLY)?;
            file.put(b"XY")?;
            holds(probe, path, b"XYcdef")
        }),
        Check::new("missing-file-is-not-opened", &open, Spec, |probe| {
            let path = Scratch::new(probe)?.path("missing")?;
            probe.refuses("open", ABI.ENOENT, || try_open(path, ABI.O_RDWR))
        }),
        Check::new("exclusive-create-refuses-a-file", &open, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"kept")?;
            let flags = ABI.O_WRONLY | ABI.O_CREAT | ABI.O_EXCL;
            probe.refuses("open", ABI.EEXIST, || try_open(path, flags))?;
            holds(probe, path, b"kept")
        }),
        Check::new("create-keeps-an-existing-file", &open, Spec, |probe| {
            opened(probe, b"kept", ABI.O_RDWR | ABI.O_CREAT)?.0.yields(b"kept")
        }),
        Check::new("truncating-open-empties-the-file", &open, Spec, |probe| {
            let (file, path) = opened(probe, b"abcdef", ABI.O_WRONLY | ABI.O_TRUNC)?;
            file.put(b"X")?;
            holds(probe, path, b"X")
        }),
        Check::new("append-writes-at-the-end", &open, Spec, |probe| {
            let (file, path) = opened(probe, b"abc", ABI.O_WRONLY | ABI.O_APPEND)?;
            file.seek(1, ABI.SEEK_SET, 1)?;
            file.put(b"XY")?;
            holds(probe, path, b"abcXY")
        }),
        Check::new("read-only-file-refuses-a-write", &write, Spec, |probe| {
            let (file, path) = opened(probe, b"abc", ABI.O_RDONLY)?;
            probe.refuses("write", ABI.EBADF, || write(file.number, b"X".as_ptr(), 1))?;
            holds(probe, path, b"abc")
        }),
        Check::new("write-only-file-refuses-a-read", &read, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_WRONLY)?;
            probe.refuses("read", ABI.EBADF, || read(file.number, &mut 0, 1))
        }),
        Check::new("seek-counts-from-each-origin", &lseek, Spec, |probe| {
            let (file, _) = opened(probe, b"abcdef", ABI.O_RDONLY)?;
            file.seek(1, ABI.SEEK_SET, 1)?;
            file.seek(2, ABI.SEEK_CUR, 3)?;
            file.seek(-2, ABI.SEEK_END, 4)?;
            file.yields(b"ef")
        }),
        Check::new("seek-before-the-start-is-refused", &lseek, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            probe.refuses("lseek", ABI.EINVAL, || lseek(file.number, -4, ABI.SEEK_END))
        }),
        Check::new("seek-keeps-64-bits", &lseek, Spec, |probe| {
            opened(probe, b"abc", ABI.O_RDONLY)?.0.seek(0x1_0000_0002, ABI.SEEK_SET, 0x1_0000_0002)
        }),
        Check::new("gap-after-the-end-reads-as-zeros", &lseek, Spec, |probe| {
            let (file, path) = opened(probe, b"ab", ABI.O_WRONLY)?;
            file.seek(3, ABI.SEEK_END, 5)?;
            file.put(b"X")?;
            holds(probe, path, b"ab\0\0\0X")
        }),
        Check::new("pread-leaves-the-offset", &pread, Spec, |probe| {
            let (file, _) = opened(probe, b"abcdef", ABI.O_RDONLY)?;
            reads(probe, "pread", b"de", |buffer| pread(file.number, buffer.as_mut_ptr(), 2, 3))?;
            file.yields(b"abcdef")
        }),
        Check::new("pwrite-leaves-the-offset", &pwrite, Spec, |probe| {
            let (file, _) = opened(probe, b"abcdef", ABI.O_RDWR)?;
            probe.equal("the bytes written", pwrite(file.number, b"XY".as_ptr(), 2, 3), 2)?;
            file.yields(b"abcXYf")
        }),
        Check::new("writev-gathers-in-order", &writev, Spec, |probe| {
            let (file, path) = opened(probe, b"?", ABI.O_WRONLY)?;
            let parts = ["ab", "", "cde"].map(|text| Part(text.as_ptr(), text.len()));
            probe.equal("the bytes written", writev(file.number, parts.as_ptr(), 3), 5)?;
            holds(probe, path, b"abcde")
        }),
        Check::new("readv-fills-each-part-in-turn", &readv, Spec, |probe| {
            let (file, _) = opened(probe, b"abcde", ABI.O_RDONLY)?;
            reads(probe, "readv", b"cdeab", |buffer| {
                let start = buffer.as_mut_ptr();
                readv(file.number, [Part(start.add(3), 2), Part(start, 3)].as_ptr(), 2)
            })
        }),
        Check::new("stat-gives-the-type-and-the-size", &stat, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let path = scratch.file("file", b"abcde")?;
            scratch.is_a(path, ABI.S_IFREG)?;
            probe.equal("the size", scratch.status(path)?.get(ABI.st_size), 5)
        }),
        Check::new("stat-tells-files-apart", &stat, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let serial = |name| Ok(scratch.status(scratch.file(name, b"x")?)?.get(ABI.st_ino));
            probe.equal("their serial numbers differ", serial("one")? != serial("two")?, true)
        }),
        Check::new("fstat-sees-a-write-at-once", &fstat, Spec, |probe| {
            let (file, _) = opened(probe, b"ab", ABI.O_WRONLY)?;
            file.put(b"abcdefg")?;
            probe.equal("the size", file.status()?.get(ABI.st_size), 7)
        }),
        Check::new("ftruncate-cuts-and-extends", &ftruncate, Spec, |probe| {
            let (file, path) = opened(probe, b"abcdef", ABI.O_WRONLY)?;
            must!(probe, ftruncate(file.number, 2));
            must!(probe, ftruncate(file.number, 4));
            holds(probe, path, b"ab\0\0")
        }),
        Check::new("ftruncate-refuses-a-negative-size", &ftruncate, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_WRONLY)?;
            probe.refuses("ftruncate", ABI.EINVAL, || ftruncate(file.number, -1))
        }),
        Check::new("mapping-shows-the-file-then-zeros", &mmap, Spec, |probe| {
            let (file, _) = opened(probe, b"ab", ABI.O_RDONLY)?;
            let start = map(probe, PAGE, ABI.PROT_READ, ABI.MAP_PRIVATE, file.number, 0)?;
            probe.equal("the bytes", [0, 1, 2].map(|offset| peek(start + offset)), *b"ab\0")
        }),
        Check::new("mapping-starts-at-its-offset", &mmap, Spec, |probe| {
            let (file, path) = opened(probe, b"a", ABI.O_WRONLY)?;
            file.seek(PAGE as i64, ABI.SEEK_SET, PAGE as i64)?;
            file.put(b"b")?;
            let file = Descriptor::open(probe, path, ABI.O_RDONLY)?;
            let start = map(probe, PAGE, ABI.PROT_READ, ABI.MAP_PRIVATE, file.number, PAGE)?;
            probe.equal("the first byte", peek(start), b'b')
        }),
        Check::new("private-mapping-keeps-stores-from-the-file", &mmap, Spec, |probe| {
            let (file, _) = opened(probe, b"ab", ABI.O_RDWR)?;
            poke(map(probe, PAGE, read_write(), ABI.MAP_PRIVATE, file.number, 0)?, b'X');
            file.yields(b"ab")
        }),
        Check::new("shared-mapping-passes-stores-to-the-file", &mmap, Spec, |probe| {
            let (file, _) = opened(probe, b"ab", ABI.O_RDWR)?;
            let start = map(probe, PAGE, read_write(), ABI.MAP_SHARED, file.number, 0)?;
            poke(start, b'X');
            must!(probe, msync(start, PAGE, ABI.MS_SYNC));
            file.yields(b"Xb")
        }),
        Check::new("read-only-file-refuses-a-writable-share", &mmap, Spec, |probe| {
            if ABI.is_console {
                return probe.skip("this mapping can crash a console and damage its data");
            }
            let (file, _) = opened(probe, b"ab", ABI.O_RDONLY)?;
            let call = || mmap(0, PAGE, read_write(), ABI.MAP_SHARED, file.number, 0).min(0);
            probe.refuses("mmap", ABI.EACCES, call)
        })
        .not_spelled(const { &[&LIB_SCE_POSIX, &SCE] }),
        Check::new("mapping-outlives-its-descriptor", &mmap, Spec, |probe| {
            let (file, _) = opened(probe, b"ab", ABI.O_RDONLY)?;
            let start = map(probe, PAGE, ABI.PROT_READ, ABI.MAP_SHARED, file.number, 0)?;
            file.close()?;
            probe.equal("the second byte", peek(start + 1), b'b')
        }),
        Check::new("msync-takes-one-way-of-writing", &msync, Spec, |probe| {
            let (file, _) = opened(probe, b"ab", ABI.O_RDWR)?;
            let start = map(probe, PAGE, read_write(), ABI.MAP_SHARED, file.number, 0)?;
            must!(probe, msync(start, PAGE, ABI.MS_ASYNC));
            // FreeBSD's MS_SYNC is 0, and it refuses this other pair.
            let other = if ABI.MS_SYNC == 0 { ABI.MS_INVALIDATE } else { ABI.MS_SYNC };
            probe.refuses("msync", ABI.EINVAL, || msync(start, PAGE, ABI.MS_ASYNC | other))
        }),
    ]
};
