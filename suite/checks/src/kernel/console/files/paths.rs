//! The package, `/data` and the devices.

use faultpad_core::abi::Field;

use super::refusals::{self, sceKernelCheckReachability};
use super::*;

functions! {
    import "libkernel" {
        fn sceKernelFtruncate(file: c_int, length: i64) -> c_int;
    }
}

pub static SECTION: Section = Section::new(
    "086-paths",
    "Files on a console",
    "Mounts, devices and what is refused",
    &joined![refusals::CHECKS, CHECKS],
)
.on_workers()
.listed_on(&CONSOLE);

const ST_BLOCKS: Field = Field { offset: 80, size: 8 };
const ST_BLKSIZE: Field = Field { offset: 88, size: 4 };
const PACKAGE_BLOCK: usize = 0x1_0000;

// SAFETY: the bodies own nothing, pass buffers with their lengths, and change only a scratch folder.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("any-access-mode-creates-a-file", &sceKernelOpen, Hardware, |probe| {
            let scratch = Scratch::new(probe)?;
            [("r", PS4.O_RDONLY), ("w", PS4.O_WRONLY), ("rw", PS4.O_RDWR)].into_iter().try_for_each(
                |(name, access)| {
                    let path = scratch.path(name)?;
                    open(probe, path, access | PS4.O_CREAT)?;
                    scratch.is_a(path, PS4.S_IFREG)
                },
            )
        }),
        Check::new("folder-is-opened-with-a-final-slash", &sceKernelOpen, Hardware, |probe| {
            open(probe, Scratch::new(probe)?.subfolder("folder/")?, PS4.O_DIRECTORY).map(drop)
        }),
        Check::new("file-is-created-through-dots", &sceKernelOpen, Hardware, |probe| {
            let scratch = Scratch::new(probe)?;
            ["a", "a/b", "c"].into_iter().try_for_each(|name| scratch.subfolder(name).map(drop))?;
            let path = scratch.path("c/file")?;
            open(probe, scratch.path("a/b/../../c/././file")?, PS4.O_WRONLY | PS4.O_CREAT)?;
            scratch.is_a(path, PS4.S_IFREG)
        }),
        Check::new("package-is-read", &sceKernelOpen, Hardware, |probe| {
            reads(probe, open(probe, Path::of(EBOOT), PS4.O_RDONLY)?, &mut [0; 16], 16)
        }),
        Check::new("package-ignores-case", &stat, Hardware, |probe| {
            let status = probe.opaque();
            must!(probe, stat(Path::of(c"/app0/EBOOT.Bin"), status));
            probe.equal("the type", status.get(PS4.st_mode) as c_int & PS4.S_IFMT, PS4.S_IFREG)
        }),
        Check::new("data-keeps-case", &stat, Hardware, |probe| {
            let scratch = Scratch::new(probe)?;
            scratch.file("Name", b"x")?;
            scratch.is_missing(scratch.path("name")?)
        }),
        Check::new(
            "only-what-exists-is-reachable",
            &sceKernelCheckReachability,
            Implementations,
            |probe| {
                let missing = Scratch::new(probe)?.path("missing")?;
                must!(probe, sceKernelCheckReachability(Path::of(EBOOT)));
                must!(probe, sceKernelCheckReachability(Path::of(APP0)));
                probe.status(
                    "a missing file",
                    sceKernelCheckReachability(missing),
                    sce_error(PS4.ENOENT),
                )
            },
        ),
        Check::new("package-takes-no-new-folder", &sceKernelMkdir, Derived, |probe| {
            let path = Path::of(c"/app0/faultpad-new-folder");
            refuses(probe, "sceKernelMkdir", PS4.EROFS, || {
                let result = sceKernelMkdir(path, 0o777);
                if result == 0 {
                    crate::kernel::scratch::rmdir(path);
                }
                result
            })
        }),
        Check::new("creating-opens-a-file-of-the-package", &sceKernelOpen, Derived, |probe| {
            spares_a_file(probe, Scratch::new(probe)?.file("file", b"x")?, PS4.O_CREAT)?;
            reads(probe, open(probe, Path::of(EBOOT), PS4.O_CREAT)?, &mut [0; 16], 16)
        }),
        Check::new("package-has-no-such-file", &sceKernelOpen, Derived, |probe| {
            let path = Path::of(c"/app0/faultpad-no-folder/file");
            refuses(probe, "sceKernelOpen", PS4.ENOENT, || sceKernelOpen(path, PS4.O_RDONLY, 0))
        }),
        Check::new("mount-is-a-whole-name", &sceKernelOpen, Derived, |probe| {
            [c"/app0eboot.bin", c"/app0_eboot.bin", c"/app"].into_iter().try_for_each(|path| {
                let status = sceKernelOpen(Path::of(path), PS4.O_RDONLY, 0).min(0);
                probe.status(format_args!("opening {path:?}"), status, sce_error(PS4.ENOENT))
            })
        }),
        Check::new(
            "doubled-and-final-slashes-name-the-package",
            &sceKernelStat,
            Derived,
            |probe| {
                let kinds = [
                    (c"/app0/", PS4.S_IFDIR),
                    (c"/app0//eboot.bin", PS4.S_IFREG),
                    (c"/app0/./eboot.bin", PS4.S_IFREG),
                ];
                kinds.into_iter().try_for_each(|(path, wanted)| {
                    let mode = status(probe, Path::of(path))?.get(PS4.st_mode) as c_int;
                    probe.equal(format_args!("the type of {path:?}"), mode & PS4.S_IFMT, wanted)
                })
            },
        ),
        Check::new("read-only-open-can-truncate", &sceKernelOpen, Derived, |probe| {
            let path = Scratch::new(probe)?.file("file", b"abc")?;
            open(probe, path, PS4.O_TRUNC)?.close()?;
            probe.equal("the size", status(probe, path)?.get(PS4.st_size), 0)
        }),
        Check::new("folder-is-not-truncated", &sceKernelOpen, Derived, |probe| {
            let path = Scratch::new(probe)?.root();
            refuses(probe, "sceKernelOpen", PS4.EISDIR, || sceKernelOpen(path, PS4.O_TRUNC, 0))
        }),
        Check::new("root-is-a-folder", &sceKernelStat, Hardware, |probe| {
            let mode = status(probe, Path::of(c"/"))?.get(PS4.st_mode) as c_int;
            probe.equal("the type", mode & PS4.S_IFMT, PS4.S_IFDIR)
        }),
        Check::new("package-folder-is-one-large-block", &sceKernelStat, Hardware, |probe| {
            has_sizes(probe, status(probe, Path::of(APP0))?, [PACKAGE_BLOCK, 128, PACKAGE_BLOCK])
        }),
        Check::new("package-file-takes-whole-large-blocks", &sceKernelStat, Hardware, |probe| {
            let status = status(probe, Path::of(EBOOT))?;
            probe.equal("the block size", status.get(ST_BLKSIZE), PACKAGE_BLOCK)?;
            let wanted = status.get(PS4.st_size).div_ceil(PACKAGE_BLOCK) * 128;
            probe.equal(
                "the blocks are those of the rounded size",
                status.get(ST_BLOCKS) == wanted,
                true,
            )
        }),
        Check::new("package-has-no-write-permission", &sceKernelStat, Hardware, |probe| {
            has_mode(probe, APP0, 0o040555).and_then(|()| has_mode(probe, EBOOT, 0o100555))
        }),
        Check::new("small-data-folder-has-512-bytes", &sceKernelStat, Hardware, |probe| {
            has_sizes(probe, status(probe, Scratch::new(probe)?.root())?, [512, 8, 0x8000])
        }),
        Check::new("random-devices-are-character-devices", &sceKernelStat, Hardware, |probe| {
            has_mode(probe, c"/dev/random", 0o020666)
                .and_then(|()| has_mode(probe, c"/dev/urandom", 0o020666))
        }),
        Check::new("null-device-takes-all-and-gives-nothing", &sceKernelRead, Hardware, |probe| {
            let device = open(probe, Path::of(c"/dev/null"), PS4.O_RDWR)?;
            probe.equal(
                "the bytes written",
                sceKernelWrite(device.number, [7; 32].as_ptr(), 32),
                32,
            )?;
            reads(probe, device, &mut [0; 32], 0)
        }),
        Check::new("zero-device-gives-zeros", &sceKernelRead, Hardware, |probe| {
            probe.holds("the bytes", &device_bytes(probe, c"/dev/zero")?, &[0; 32])
        }),
        Check::with_data(
            "random-device-gives-bytes",
            &sceKernelRead,
            Hardware,
            &c"/dev/random",
            is_random,
        ),
        Check::with_data(
            "urandom-device-gives-bytes",
            &sceKernelRead,
            Hardware,
            &c"/dev/urandom",
            is_random,
        ),
        Check::new("extending-leaves-the-offset", &sceKernelFtruncate, Hardware, |probe| {
            let file = new_file(probe, b"")?;
            must!(probe, sceKernelFtruncate(file.number, 10));
            seeks(probe, file, &[(0, PS4.SEEK_CUR, 0), (0, PS4.SEEK_END, 10)])
        }),
        Check::new(
            "cutting-leaves-the-offset-beyond-the-end",
            &sceKernelFtruncate,
            Hardware,
            |probe| {
                let file = new_file(probe, b"")?;
                file.put(b"abcdef")?;
                must!(probe, sceKernelFtruncate(file.number, 2));
                seeks(probe, file, &[(0, PS4.SEEK_CUR, 6), (0, PS4.SEEK_END, 2)])
            },
        ),
        Check::new("seek-goes-beyond-the-end", &sceKernelLseek, Hardware, |probe| {
            let moves =
                [(900, PS4.SEEK_SET, 900), (900, PS4.SEEK_CUR, 1800), (900, PS4.SEEK_END, 903)];
            seeks(probe, new_file(probe, b"abc")?, &moves)
        }),
        Check::new("refused-seek-leaves-the-offset", &sceKernelLseek, Hardware, |probe| {
            let moves = [
                (2, PS4.SEEK_SET, 2),
                (-9, PS4.SEEK_SET, -1),
                (1, PS4.SEEK_CUR, 3),
                (-9, PS4.SEEK_CUR, -1),
                (-9, PS4.SEEK_END, -1),
            ];
            seeks(probe, new_file(probe, b"abc")?, &moves)
        }),
        Check::new(
            "unlinked-file-is-still-written-and-read",
            &sceKernelUnlink,
            Hardware,
            |probe| {
                let path = Scratch::new(probe)?.file("file", b"")?;
                let file = open(probe, path, PS4.O_RDWR)?;
                file.put(b"ab")?;
                must!(probe, sceKernelUnlink(path));
                refuses(probe, "its status", PS4.ENOENT, || sceKernelStat(path, probe.opaque()))?;
                file.put(b"cd").and_then(|()| file.seek(0, PS4.SEEK_SET, 0))?;
                file.yields(b"abcd")
            },
        ),
        Check::new("renamed-file-keeps-its-number", &sceKernelRename, Hardware, |probe| {
            keeps_its_number(probe, &["old"])
        }),
        Check::new(
            "file-that-replaces-another-keeps-its-number",
            &sceKernelRename,
            Hardware,
            |probe| keeps_its_number(probe, &["old", "new"]),
        ),
        Check::new("renamed-folder-keeps-its-number", &sceKernelRename, Hardware, |probe| {
            keeps_its_number(probe, &["old/"])
        }),
        Check::new("full-folder-replaces-an-empty-one", &sceKernelRename, Hardware, |probe| {
            keeps_its_number(probe, &["old/", "old/file", "new/"])
        }),
        Check::new("full-folder-is-not-replaced", &sceKernelRename, Hardware, |probe| {
            let scratch = Scratch::new(probe)?;
            let (old, new) = (scratch.subfolder("old")?, scratch.subfolder("new")?);
            scratch.file("new/file", b"x")?;
            refuses(probe, "sceKernelRename", PS4.ENOTEMPTY, || sceKernelRename(old, new))
        }),
    ]
};

fn new_file<'a>(probe: &'a Probe, contents: &[u8]) -> Outcome<Descriptor<'a>> {
    open(probe, Scratch::new(probe)?.file("file", contents)?, PS4.O_RDWR)
}

fn has_mode(probe: &Probe, path: &'static CStr, wanted: usize) -> Outcome {
    let seen = status(probe, Path::of(path))?.get(PS4.st_mode);
    probe.expect(
        seen == wanted,
        format_args!("the mode of {path:?}"),
        format_args!("{wanted} ({wanted:#o})"),
        seen,
    )
}

fn has_sizes(probe: &Probe, status: &Opaque, wanted: [usize; 3]) -> Outcome {
    let seen = [PS4.st_size, ST_BLOCKS, ST_BLKSIZE].map(|field| status.get(field));
    probe.equal("the size, the blocks and the block size", seen, wanted)
}

fn device_bytes(probe: &Probe, path: &'static CStr) -> Outcome<[u8; 32]> {
    let mut bytes = [0xFF; 32];
    reads(probe, open(probe, Path::of(path), PS4.O_RDONLY)?, &mut bytes, 32).map(|()| bytes)
}

fn is_random(probe: &Probe, path: &&'static CStr) -> Outcome {
    let bytes = device_bytes(probe, path)?;
    probe.equal("all 32 bytes are the same", bytes == [bytes[0]; 32], false)
}

/// Makes these names, of which a folder's ends in a slash, and renames `old` to `new`.
fn keeps_its_number(probe: &Probe, names: &[&str]) -> Outcome {
    let scratch = Scratch::new(probe)?;
    let (old, new) = (scratch.path("old")?, scratch.path("new")?);
    for name in names {
        if name.ends_with('/') { scratch.subfolder(name) } else { scratch.file(name, b"") }?;
    }
    if names.contains(&"old/file") {
        scratch.path("new/file")?;
    }
    let number = |path| {
        let file = open(probe, path, PS4.O_RDONLY)?;
        let number = file.status()?.get(PS4.st_ino);
        file.close().map(|()| number)
    };
    let before = number(old)?;
    // SAFETY: both paths are C strings in the scratch folder.
    unsafe { must!(probe, sceKernelRename(old, new)) };
    scratch.is_missing(old)?;
    probe.equal("it has a file number", before != 0, true)?;
    probe.equal("it has the same file number as before", number(new)? == before, true)
}

/// Skips the check if these flags empty a scratch file, since they would do the same to the eboot.
/// Kyty empties any file that is opened with `O_CREAT`.
pub fn spares_a_file(probe: &Probe, file: Path, flags: c_int) -> Outcome {
    // SAFETY: the path is a C string, and only a descriptor that `sceKernelOpen` gave is closed.
    unsafe {
        if let descriptor @ 3.. = sceKernelOpen(file, flags, 0o777) {
            sceKernelClose(descriptor);
        }
    }
    if status(probe, file)?.get(PS4.st_size) == 0 {
        return probe
            .skip(format_args!("flags {flags:#x} empty a file, and would empty the eboot"));
    }
    Ok(())
}
