//! The bytes of a folder: in blocks of 512 on `/data`, and in the package's own layout on `/app0`.

use core::fmt::Write;

use super::*;
use crate::kernel::listing::{Record, parse};

functions! {
    import "libkernel" {
        fn sceKernelGetdirentries(folder: c_int, buffer: *mut u8, length: usize, base: Option<&mut i64>) -> c_int;
    }
}

pub static SECTION: Section = Section::new(
    "087-folders",
    "Folders on a console",
    "Their records, blocks and offsets",
    CHECKS,
)
.on_workers()
.listed_on(&CONSOLE);

const BLOCK: usize = 512;
const PACKAGE_BLOCK: usize = 0x1_0000;
/// Enough of the names that [`filled`] makes for a second block.
const MANY: usize = 24;

// SAFETY: the bodies own nothing, pass buffers with their lengths, and change only a scratch folder.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("small-folder-is-one-block", &sceKernelGetdirentries, Hardware, |probe| {
            let (_, folder) = filled(probe, 4)?;
            let list =
                || sceKernelGetdirentries(folder.number, [0; BLOCK].as_mut_ptr(), BLOCK, None);
            probe.equal("the bytes from two calls", [list(), list()], [BLOCK as c_int, 0])
        }),
        Check::new("dots-come-first", &sceKernelGetdirentries, Hardware, |probe| {
            let mut dots = heapless::Vec::<_, 2>::new();
            list(probe, filled(probe, 2)?.1, &mut |it| {
                _ = dots.push(it.name.iter().take_while(|&&byte| byte == b'.').count())
            })?;
            probe.equal("the dots in the first two names", &dots[..], &[1, 2])
        }),
        Check::new("last-record-fills-its-block", &sceKernelGetdirentries, Hardware, |probe| {
            probe.equal(
                "the records' lengths",
                &lengths(probe, filled(probe, 4)?.1)?[..],
                &[12, 12, 24, 24, 24, 416],
            )
        }),
        Check::new("no-record-crosses-a-block", &sceKernelGetdirentries, Hardware, |probe| {
            let lengths = lengths(probe, filled(probe, MANY)?.1)?;
            probe.equal("the records", lengths.len(), MANY + 2)?;
            probe.equal("their bytes", lengths.iter().sum(), 2 * BLOCK)
        }),
        Check::new("new-names-show-after-a-rewind", &sceKernelGetdirentries, Hardware, |probe| {
            let (scratch, folder) = filled(probe, 4)?;
            lengths(probe, folder)?;
            scratch.file("a later file", b"")?;
            seeks(probe, folder, &[(0, PS4.SEEK_SET, 0)])?;
            probe.equal("the records", lengths(probe, folder)?.len(), 7)
        }),
        Check::new("buffer-must-hold-a-block", &sceKernelGetdirentries, Hardware, |probe| {
            refuses_a_short_buffer(probe, filled(probe, 1)?.1)
        }),
        Check::new(
            "package-buffer-must-hold-a-block",
            &sceKernelGetdirentries,
            Hardware,
            |probe| refuses_a_short_buffer(probe, package(probe)?),
        ),
        Check::new(
            "base-is-the-offset-before-the-call",
            &sceKernelGetdirentries,
            Derived,
            |probe| {
                let (_, folder) = filled(probe, MANY)?;
                let bases = [(); 2].map(|()| {
                    let mut base = -1;
                    sceKernelGetdirentries(
                        folder.number,
                        [0; BLOCK].as_mut_ptr(),
                        BLOCK,
                        Some(&mut base),
                    );
                    base
                });
                probe.equal("the bases of two calls", bases, [0, BLOCK as i64])
            },
        ),
        Check::new(
            "package-records-are-padded-to-eight",
            &sceKernelGetdirentries,
            Hardware,
            |probe| {
                let (names, mut seen) = ([".", "..", "eboot.bin"], [(0, 0); 3]);
                list(probe, package(probe)?, &mut |record| {
                    if let Some(index) =
                        names.iter().position(|name| name.as_bytes() == record.name)
                    {
                        seen[index] = (record.length, record.kind);
                    }
                })?;
                let wanted = [(24, PS4.DT_DIR), (24, PS4.DT_DIR), (32, PS4.DT_REG)];
                probe.equal("the lengths and types for ., .. and eboot.bin", seen, wanted)
            },
        ),
        Check::new(
            "reading-the-package-gives-its-own-records",
            &sceKernelRead,
            Hardware,
            |probe| {
                let bytes = probe.lasting_bytes(PACKAGE_BLOCK);
                reads(probe, package(probe)?, bytes, PACKAGE_BLOCK)?;
                // A record has four words, of which the last two are the name's length and its own.
                let word =
                    |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
                let mut starts = core::iter::successors(Some(0), |&at| {
                    Some(at + word(at + 12).filter(|&length| length != 0)?)
                });
                let found = starts.find(|at| bytes.get(at + 16..at + 26) == Some(b"eboot.bin\0"));
                let lengths = found.map(|at| [word(at + 8), word(at + 12)]);
                probe.equal("the two lengths for eboot.bin", lengths, Some([Some(9), Some(32)]))
            },
        ),
        Check::new("reading-a-folder-gives-its-records", &sceKernelRead, Derived, |probe| {
            let (mut bytes, mut count) = ([0; 2 * BLOCK], 0);
            reads(probe, filled(probe, 4)?.1, &mut bytes, BLOCK)?;
            parse(probe, &bytes[..BLOCK], &mut |_| count += 1)?;
            probe.equal("the records", count, 6)
        }),
        Check::new("folder-offset-moves-by-bytes", &sceKernelLseek, Hardware, |probe| {
            seeks(probe, filled(probe, 1)?.1, BY_BYTES)
        }),
        Check::new("package-offset-moves-by-bytes", &sceKernelLseek, Hardware, |probe| {
            seeks(probe, package(probe)?, BY_BYTES)
        }),
        Check::new("folder-offset-is-never-negative", &sceKernelLseek, Hardware, |probe| {
            seeks(probe, filled(probe, 1)?.1, BACKWARDS)
        }),
        Check::new("package-offset-is-never-negative", &sceKernelLseek, Hardware, |probe| {
            seeks(probe, package(probe)?, BACKWARDS)
        }),
        Check::new("folder-ends-with-its-last-block", &sceKernelLseek, Hardware, |probe| {
            ends_at(probe, filled(probe, MANY)?.1, 2 * BLOCK as i64)
        }),
        Check::new("package-folder-ends-at-64-kib", &sceKernelLseek, Hardware, |probe| {
            ends_at(probe, package(probe)?, PACKAGE_BLOCK as i64)
        }),
    ]
};

const BY_BYTES: &[(i64, c_int, i64)] = &[
    (60, PS4.SEEK_SET, 60),
    (24, PS4.SEEK_CUR, 84),
    (-24, PS4.SEEK_CUR, 60),
    (100_000, PS4.SEEK_CUR, 100_060),
];
const BACKWARDS: &[(i64, c_int, i64)] = &[
    (60, PS4.SEEK_SET, 60),
    (-1, PS4.SEEK_SET, -1),
    (-99, PS4.SEEK_CUR, -1),
    (-100_000, PS4.SEEK_END, -1),
];

fn ends_at(probe: &Probe, folder: Descriptor<'_>, end: i64) -> Outcome {
    seeks(probe, folder, &[0, 100, -100].map(|by| (by, PS4.SEEK_END, end + by)))
}

fn package(probe: &Probe) -> Outcome<Descriptor<'_>> {
    open(probe, Path::of(APP0), PS4.O_DIRECTORY)
}

/// A folder with so many files, each with a name of 12 bytes.
fn filled(probe: &Probe, files: usize) -> Outcome<(Scratch<'_>, Descriptor<'_>)> {
    let scratch = Scratch::new(probe)?;
    for number in 0..files {
        let mut name = heapless::String::<12>::new();
        write!(name, "file-{number:07}").expect("it fits");
        scratch.file(&name, b"")?;
    }
    Ok((scratch, open(probe, scratch.root(), PS4.O_RDONLY)?))
}

/// Lists a folder of a few blocks, one block at a time, so each must hold only whole records.
fn list(probe: &Probe, folder: Descriptor<'_>, each: &mut dyn FnMut(Record<'_>)) -> Outcome {
    for _ in 0..8 {
        let mut block = [0; BLOCK];
        // SAFETY: the pointer and the length describe the block.
        let length =
            unsafe { sceKernelGetdirentries(folder.number, block.as_mut_ptr(), BLOCK, None) };
        probe.within("the bytes listed", length, 0..=BLOCK as c_int)?;
        parse(probe, &block[..length as usize], each)?;
    }
    Ok(())
}

fn lengths(probe: &Probe, folder: Descriptor<'_>) -> Outcome<heapless::Vec<usize, 32>> {
    let mut lengths = heapless::Vec::new();
    list(probe, folder, &mut |record| _ = lengths.push(record.length)).map(|()| lengths)
}

fn refuses_a_short_buffer(probe: &Probe, folder: Descriptor<'_>) -> Outcome {
    // SAFETY: the buffer is longer than the length.
    let status =
        unsafe { sceKernelGetdirentries(folder.number, [0; BLOCK].as_mut_ptr(), BLOCK - 1, None) };
    probe.status("a buffer of 511 bytes", status, INVALID)
}
