//! Reads and writes at the edges: past the end, of no bytes and of many, and by several descriptors.

use super::*;

spellings! {
    fn preadv(file: c_int, parts: *const Part, count: c_int, offset: i64) -> isize {
        libScePosix, sceKernelPreadv as errno
    }
    fn pwritev(file: c_int, parts: *const Part, count: c_int, offset: i64) -> isize {
        libScePosix, sceKernelPwritev as errno
    }
    fn truncate(path: Path, length: i64) -> c_int { libScePosix, sceKernelTruncate as errno }
    fn fsync(file: c_int) -> c_int { libScePosix, sceKernelFsync as errno }
    fn fdatasync(file: c_int) -> c_int { sceKernelFdatasync as errno }
    fn creat(path: Path, mode: c_uint) -> c_int { libScePosix }
}

/// More than any likely buffer, and no multiple of one.
const LARGE: usize = (256 << 10) + 77;

// SAFETY: the bodies own nothing, pass buffers with their lengths, and stay in a scratch folder.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("large-read-is-whole", &read, Spec, |probe| {
            let (file, _) = opened(probe, b"", ABI.O_RDWR)?;
            let mut block = [0; 1 << 12];
            for number in 1..=LARGE.div_ceil(block.len()) {
                block[0] = number as u8;
                file.put(&block)?;
            }
            file.seek(0, ABI.SEEK_SET, 0)?;
            let start = map(probe, LARGE, read_write(), anonymous(), -1, 0)?;
            let length = read(file.number, core::ptr::with_exposed_provenance_mut(start), LARGE);
            probe.equal("the bytes read", length, LARGE as isize)?;
            let mut marks = (start..start + LARGE).step_by(block.len()).zip(1..);
            let wrong = marks.position(|(address, number)| peek(address) != number);
            probe.equal("the first wrong block", wrong, None)
        }),
        Check::new("large-write-is-whole", &write, Spec, |probe| {
            let (file, _) = opened(probe, b"", ABI.O_RDWR)?;
            let start = map(probe, LARGE, read_write(), anonymous(), -1, 0)?;
            poke(start + LARGE - 1, b'X');
            let length = write(file.number, core::ptr::with_exposed_provenance(start), LARGE);
            probe.equal("the bytes written", length, LARGE as isize)?;
            file.seek(-2, ABI.SEEK_END, LARGE as i64 - 2)?;
            file.yields(b"\0X")
        }),
        Check::new("read-leaves-the-rest-of-its-buffer", &read, Spec, |probe| {
            let ((file, _), mut buffer) = (opened(probe, b"ab", ABI.O_RDONLY)?, [b'?'; 4]);
            probe.equal("a read of no bytes", read(file.number, buffer.as_mut_ptr(), 0), 0)?;
            probe.equal("a read past the end", read(file.number, buffer.as_mut_ptr(), 4), 2)?;
            probe.holds("the buffer", &buffer, b"ab??")
        }),
        Check::new("read-beyond-the-end-gives-zero", &read, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            file.seek(9, ABI.SEEK_SET, 9).and_then(|()| file.yields(b""))?;
            file.seek(-8, ABI.SEEK_CUR, 1).and_then(|()| file.yields(b"bc"))
        }),
        Check::new("read-sees-what-another-descriptor-wrote", &read, Spec, |probe| {
            let (reader, path) = opened(probe, b"abc", ABI.O_RDONLY)?;
            reader.yields(b"abc")?;
            Descriptor::open(probe, path, ABI.O_WRONLY | ABI.O_APPEND)?.put(b"de")?;
            reader.yields(b"de")
        }),
        Check::new("appenders-never-overwrite-each-other", &open, Spec, |probe| {
            let flags = ABI.O_WRONLY | ABI.O_APPEND;
            let (first, path) = opened(probe, b"a", flags)?;
            let second = Descriptor::open(probe, path, flags)?;
            first.put(b"b").and(second.put(b"c")).and(first.put(b"d"))?;
            holds(probe, path, b"abcd")
        }),
        Check::new("appender-reads-from-the-start", &open, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDWR | ABI.O_APPEND)?;
            reads(probe, "read", b"a", |buffer| read(file.number, buffer.as_mut_ptr(), 1))?;
            file.put(b"X")?;
            file.seek(0, ABI.SEEK_SET, 0).and_then(|()| file.yields(b"abcX"))
        }),
        Check::new("write-only-open-keeps-the-contents", &open, Spec, |probe| {
            let (file, path) = opened(probe, b"abc", ABI.O_WRONLY | ABI.O_CREAT)?;
            file.put(b"X").and_then(|()| file.close())?;
            holds(probe, path, b"Xbc")
        }),
        Check::new("truncating-open-keeps-its-access-mode", &open, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_WRONLY | ABI.O_TRUNC)?;
            probe.refuses("read", ABI.EBADF, || read(file.number, &mut 0, 1))
        }),
        Check::new("new-file-can-be-written-and-read", &open, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            [("a", 0), ("b", ABI.O_TRUNC), ("c", ABI.O_EXCL), ("d", ABI.O_APPEND)]
                .into_iter()
                .try_for_each(|(name, flag)| {
                    let flags = ABI.O_RDWR | ABI.O_CREAT | flag;
                    let file = Descriptor::open(probe, scratch.path(name)?, flags)?;
                    file.put(b"abc").and_then(|()| file.seek(1, ABI.SEEK_SET, 1))?;
                    file.yields(b"bc")
                })
        }),
        Check::new("creat-empties-a-file-for-writing", &creat, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"abc")?;
            let file = Descriptor::from_call(probe, "creat", || creat(path, 0o600))?;
            file.put(b"X").and_then(|()| file.close())?;
            holds(probe, path, b"X")
        }),
        Check::new("seek-refuses-an-unknown-origin", &lseek, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            probe.refuses("lseek", ABI.EINVAL, || lseek(file.number, 1, 99))?;
            file.yields(b"abc")
        }),
        Check::new("pread-beyond-the-end-gives-zero", &pread, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let cases: [(i64, &[u8]); 5] =
                [(2, b"c"), (3, b""), (4, b""), (9999, b""), (1 << 32 | 1, b"")];
            cases.into_iter().try_for_each(|(offset, wanted)| {
                reads(probe, "pread", wanted, |to| pread(file.number, to.as_mut_ptr(), 8, offset))
            })
        }),
        Check::new("pread-refuses-what-it-cannot-read", &pread, Spec, |probe| {
            let (file, path) = opened(probe, b"abc", ABI.O_RDONLY)?;
            probe.refuses("an offset of -1", ABI.EINVAL, || pread(file.number, &mut 0, 1, -1))?;
            let file = Descriptor::open(probe, path, ABI.O_WRONLY)?;
            probe.refuses("a write-only file", ABI.EBADF, || pread(file.number, &mut 0, 1, 0))
        }),
        Check::new("pwrite-beyond-the-end-leaves-zeros", &pwrite, Spec, |probe| {
            let (file, _) = opened(probe, b"ab", ABI.O_RDWR)?;
            probe.refuses("an offset of -1", ABI.EINVAL, || pwrite(file.number, &0, 1, -1))?;
            probe.equal("the bytes written", pwrite(file.number, &b'X', 1, 4), 1)?;
            file.yields(b"ab\0\0X")
        }),
        Check::new("readv-stops-at-the-end", &readv, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            reads(probe, "readv", b"abc", |buffer| {
                let parts = [0, 2, 4].map(|at| Part(buffer.as_mut_ptr().add(at), 2));
                readv(file.number, parts.as_ptr(), 3)
            })?;
            file.seek(0, ABI.SEEK_CUR, 3)
        }),
        Check::new("preadv-fills-each-part-and-leaves-the-offset", &preadv, Derived, |probe| {
            let (file, _) = opened(probe, b"abcdef", ABI.O_RDONLY)?;
            reads(probe, "preadv", b"defbc", |buffer| {
                let start = buffer.as_mut_ptr();
                preadv(file.number, [Part(start.add(3), 2), Part(start, 3)].as_ptr(), 2, 1)
            })?;
            file.yields(b"abcdef")
        }),
        Check::new("pwritev-gathers-and-leaves-the-offset", &pwritev, Derived, |probe| {
            let (file, _) = opened(probe, b"abcdef", ABI.O_RDWR)?;
            let parts = ["X", "", "YZ"].map(|text| Part(text.as_ptr(), text.len()));
            probe.equal("the bytes written", pwritev(file.number, parts.as_ptr(), 3, 2), 3)?;
            file.yields(b"abXYZf")
        }),
        Check::new("ftruncate-needs-a-writable-file", &ftruncate, Spec, |probe| {
            let (file, path) = opened(probe, b"abc", ABI.O_RDONLY)?;
            probe.refuses("an unopened file", ABI.EBADF, || ftruncate(NO_DESCRIPTOR, 1))?;
            // POSIX allows EBADF or EINVAL.
            probe.equal("the result for a read-only file", ftruncate(file.number, 1), -1)?;
            holds(probe, path, b"abc")
        }),
        Check::new("truncate-cuts-and-extends", &truncate, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"abcdef")?;
            must!(probe, truncate(path, 2));
            must!(probe, truncate(path, 4));
            holds(probe, path, b"ab\0\0")
        }),
        Check::new("fsync-needs-an-open-file", &fsync, Spec, |probe| synchronises(probe, *fsync)),
        Check::new("fdatasync-needs-an-open-file", &fdatasync, Spec, |probe| {
            synchronises(probe, *fdatasync)
        }),
    ]
};

/// Whether the bytes reach the disk cannot be seen, but another descriptor must find them.
fn synchronises(probe: &Probe, synchronise: unsafe extern "C" fn(c_int) -> c_int) -> Outcome {
    let (file, path) = opened(probe, b"", ABI.O_WRONLY)?;
    file.put(b"abc")?;
    // SAFETY: it takes only a number.
    unsafe {
        probe.completes("an open file", || synchronise(file.number))?;
        probe.refuses("an unopened file", ABI.EBADF, || synchronise(NO_DESCRIPTOR))?;
    }
    holds(probe, path, b"abc")
}
