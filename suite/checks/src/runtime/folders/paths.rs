//! Canonical paths, the working folder, and what the library does with a name.

use core::ffi::{CStr, c_int};
use core::ptr::null_mut;

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Bytes, Check, Opaque, Outcome, Probe, functions, must};

use super::{fails, works};
use crate::kernel::scratch::{Descriptor, Path, Scratch};
use crate::platforms::HOST;
use crate::runtime::buffers::{UNTOUCHED, string};
use crate::runtime::functions::{Text, free};
use crate::runtime::text::{one_in, pick, quoted, seeded};

functions! {
    import "libSceLibcInternal" {
        fn realpath(path: Text, to: *mut u8) -> *mut u8;
        fn getcwd(to: *mut u8, size: usize) -> *mut u8;
        fn remove(path: Path) -> c_int;
        fn utime(path: Path, times: Option<&[i64; 2]>) -> c_int;
        fn statvfs(path: Path, status: &Opaque) -> c_int;
        fn fstatvfs(descriptor: c_int, status: &Opaque) -> c_int;
    }
    import "libkernel" {
        pub fn chdir(path: Path) -> c_int;
    }
    lookup "libc" {
        fn fchdir(descriptor: c_int) -> c_int;
        fn symlink(target: Text, path: Path) -> c_int;
    }
}

const PATH_MAX: usize = 4096;
type Buffer = heapless::Vec<u8, { PATH_MAX + 512 }>;

/// The places in the tree, by their paths from its top.
const TOP: &str = "";
const OUTER: &str = "/d";
const INNER: &str = "/d/..e";
const FILE: &str = "/f";

/// In which folder each name is, where it leads, and its text if it is a link.
const NAMES: &[(&str, &str, &str, Option<&CStr>)] = &[
    (TOP, "d", OUTER, None),
    (TOP, "f", FILE, None),
    (OUTER, "..e", INNER, None),
    (OUTER, "..", TOP, None),
    (INNER, "..", OUTER, None),
    (TOP, "down", INNER, Some(c"d//..e/")),
    (TOP, "to-f", FILE, Some(c"down/../../f")),
    (OUTER, "here", OUTER, Some(c".")),
    (INNER, "up", TOP, Some(c"../..")),
];

/// Makes the tree, and gives the canonical path of its top.
fn tree(probe: &Probe, has_links: bool) -> Outcome<(Scratch<'_>, &'static [u8])> {
    let (scratch, top) = (Scratch::new(probe)?, probe.lasting_bytes(PATH_MAX).as_mut_ptr());
    scratch.subfolder("d")?;
    scratch.subfolder("d/..e")?;
    scratch.file("f", b"")?;
    // SAFETY: the paths are C strings, and `top` has `PATH_MAX` bytes.
    unsafe {
        for &(folder, name, _, text) in NAMES.iter().filter(|_| has_links) {
            let path: heapless::String<32> =
                [".", folder, "/", name].into_iter().flat_map(str::chars).collect();
            if let Some(text) = text {
                let path = scratch.path(&path)?;
                must!(probe, symlink(text.as_ptr(), path));
            }
        }
        let given = scratch.root().text();
        works(probe, "realpath", || realpath(given.as_ptr(), top) == top)?;
        let Bytes(top) = string(top).unwrap_or(Bytes(b""));
        // What is above the scratch folder may have links of its own.
        let last = |path: &'static [u8]| path.rsplit(|&byte| byte == b'/').next().map(Bytes);
        probe.equal("the last name of the scratch folder", last(top), last(given.to_bytes()))?;
        probe.equal("the first byte of its path", top.first(), Some(&b'/'))?;
        Ok((scratch, top))
    }
}

/// Walks from `start` at random, and spells the way after `prefix`.
fn resolves(
    probe: &Probe,
    top: &[u8],
    prefix: &[u8],
    start: &'static str,
    has_links: bool,
) -> Outcome {
    let (rng, to) = (&mut seeded(), probe.lasting_bytes(PATH_MAX).as_mut_ptr());
    for case in 0..60 {
        let (mut path, mut place) = (prefix.iter().copied().collect::<Buffer>(), Ok(start));
        for step in 0..=case / 8 {
            let Ok(folder) = place else { break };
            if step > 0 || !prefix.is_empty() {
                path.extend(pick(rng, &["/", "/", "//", "/./"]).bytes());
            }
            let names = NAMES.iter().filter(|it| it.0 == folder && (has_links || it.3.is_none()));
            let (name, next) = match rng.choice(names.collect::<heapless::Vec<_, 8>>()) {
                None => ("d", Err(ABI.ENOTDIR)),
                // FreeBSD 9 lets the last name be missing.
                _ if one_in(rng, 16) => ("missing/d", Err(ABI.ENOENT)),
                Some(&(_, name, next, _)) => (name, Ok(next)),
            };
            path.extend(name.bytes());
            place = next;
            if place == Ok(FILE) && !one_in(rng, 3) {
                break;
            }
        }
        if one_in(rng, 4) && !(place == Ok(FILE) && ABI.is_console) {
            path.extend(pick(rng, &["/", "/."]).bytes());
            place = if place == Ok(FILE) { Err(ABI.ENOTDIR) } else { place };
        }
        let what = format_args!("{} from {start:?}", quoted(&path[prefix.len()..]));
        let terminated: Buffer = path.iter().copied().chain([0]).collect();
        probe.set_errno(0);
        // SAFETY: the path is terminated, and `to` has `PATH_MAX` bytes.
        let seen = unsafe { string(realpath(terminated.as_ptr().cast(), to)) };
        let seen =
            seen.map(|Bytes(it)| Bytes(it.strip_prefix(top).unwrap_or(b"a path outside the tree")));
        let errno = probe.errno();
        probe.equal(what, seen, place.ok().map(|place| Bytes(place.as_bytes())))?;
        place
            .err()
            .map_or(Ok(()), |error| probe.status(format_args!("errno for {what}"), errno, error))?;
    }
    Ok(())
}

/// Makes it the working folder until the check ends.
fn enter(probe: &Probe, path: Path) -> Outcome {
    let before = Descriptor::open(probe, Path::of(c"."), ABI.O_RDONLY).map(|it| it.number)?;
    // SAFETY: the descriptor is closed only after this clean-up, and the path is a C string.
    unsafe {
        let go_back = *fchdir;
        probe.defer(move || go_back(before));
        must!(probe, chdir(path));
    }
    Ok(())
}

fn describes_the_file_system(probe: &Probe, status: &Opaque) -> Outcome {
    probe.within("f_namemax", status.get(ABI.f_namemax), 14..=0x1_0000)?;
    probe.within("f_frsize", status.get(ABI.f_frsize), 1..=1 << 30)?;
    probe.within("f_bsize", status.get(ABI.f_bsize), 1..=1 << 30)?;
    let [all, unused, available] =
        [ABI.f_blocks, ABI.f_bfree, ABI.f_bavail].map(|it| status.get(it));
    probe.equal("f_bavail, f_bfree and f_blocks ascend", available <= unused && unused <= all, true)
}

const RESOLVES: &[&str] = &["043-folder/realpath-removes-dots-and-slashes"];

// SAFETY: the bodies own only blocks, which leak if they are not freed. Paths are in a scratch folder.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("realpath-removes-dots-and-slashes", &realpath, Spec, |probe| {
            let (_, top) = tree(probe, false)?;
            resolves(probe, top, top, TOP, false)
        }),
        Check::new("realpath-follows-links", &realpath, Spec, |probe| {
            let (scratch, top) = tree(probe, true)?;
            resolves(probe, top, top, TOP, true)?;
            let (endless, absolute) = (scratch.path("endless")?, scratch.path("d/absolute")?);
            must!(probe, symlink(c"endless".as_ptr(), endless));
            must!(probe, symlink(top.as_ptr().cast(), absolute));
            let resolve = |path: &CStr| realpath(path.as_ptr(), null_mut());
            fails(probe, "a link to itself", ABI.ELOOP, || !resolve(endless.text()).is_null())?;
            fails(probe, "an empty path", ABI.ENOENT, || !resolve(c"").is_null())?;
            for (path, wanted) in [(absolute.text(), top), (c"/", b"/"), (c"///../.", b"/")] {
                let block = resolve(path);
                let is_right = string(block) == Some(Bytes(wanted));
                free(block);
                probe.equal(
                    "a new block holds the path of an absolute link, or of the root",
                    is_right,
                    true,
                )?;
            }
            Ok(())
        })
        .needs(RESOLVES)
        .listed_on(&HOST),
        Check::new("realpath-starts-in-the-working-folder", &realpath, Spec, |probe| {
            let (scratch, top) = tree(probe, true)?;
            enter(probe, scratch.path("d/..e")?)?;
            resolves(probe, top, b"", INNER, true)
        })
        .needs(RESOLVES)
        .listed_on(&HOST),
        Check::new("getcwd-follows-chdir", &getcwd, Spec, |probe| {
            let (scratch, top) = tree(probe, false)?;
            let (to, size) = (probe.lasting_bytes(PATH_MAX + 1), top.len() + 1);
            enter(probe, scratch.root())?;
            to.fill(UNTOUCHED);
            let to = to.as_mut_ptr();
            fails(probe, "a size of 0", ABI.EINVAL, || !getcwd(to, 0).is_null())?;
            fails(probe, "no room for the NUL", ABI.ERANGE, || !getcwd(to, size - 1).is_null())?;
            probe.equal("the byte after that buffer", *to.add(size - 1), UNTOUCHED)?;
            probe.equal("the result is the buffer", getcwd(to, size) == to, true)?;
            probe.equal("it holds the folder's path", string(to) == Some(Bytes(top)), true)?;
            // With no buffer, glibc, musl and FreeBSD allocate one.
            let block = getcwd(null_mut(), 0);
            let is_right = string(block).is_none_or(|it| it.0 == top);
            free(block);
            probe.equal("a new block holds the folder's path", is_right, true)
        })
        .needs(RESOLVES)
        .listed_on(&HOST),
        Check::new("chdir-moves-relative-paths", &chdir, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (_, missing) = (scratch.file("file", b"inside")?, scratch.path("missing")?);
            enter(probe, scratch.root())?;
            probe.refuses("chdir to a file", ABI.ENOTDIR, || chdir(Path::of(c"file")))?;
            probe.refuses("chdir to a missing name", ABI.ENOENT, || chdir(missing))?;
            Descriptor::open(probe, Path::of(c"file"), ABI.O_RDONLY)?.yields(b"inside")
        })
        .listed_on(&HOST),
        Check::new("remove-takes-a-file-or-an-empty-folder", &remove, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (folder, file) = (scratch.subfolder("d")?, scratch.file("d/f", b"")?);
            probe.differs("remove of a folder with a file in it", remove(folder), 0)?;
            must!(probe, remove(file));
            scratch.is_missing(file)?;
            probe.refuses("remove of a missing name", ABI.ENOENT, || remove(file))?;
            // Only POSIX has it take a folder, and Dinkumware's library follows ISO C.
            if !ABI.is_console {
                must!(probe, remove(folder));
                scratch.is_missing(folder)?;
            }
            Ok(())
        }),
        Check::new("utime-sets-both-times", &utime, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (file, times) = (scratch.file("file", b"")?, [1_000_000_000, 1_200_000_000]);
            let seen = || {
                scratch
                    .status(file)
                    .map(|it| [ABI.st_atime, ABI.st_mtime].map(|at| it.get(at) as i64))
            };
            works(probe, "utime", || utime(file, Some(&times)) == 0)?;
            let [accessed, modified] = seen()?;
            probe.equal("the time of the last change is right", modified == times[1], true)?;
            // A console's file system may keep no time of access.
            probe.equal(
                "the time of access is right",
                accessed == times[0] || ABI.is_console,
                true,
            )?;
            must!(probe, utime(file, None));
            probe.equal("with no times, the last change is later", seen()?[1] > times[1], true)
        }),
        Check::new("statvfs-describes-the-file-system", &statvfs, Spec, |probe| {
            let (scratch, status) = (Scratch::new(probe)?, probe.opaque());
            works(probe, "statvfs", || statvfs(scratch.root(), status) == 0)?;
            describes_the_file_system(probe, status)?;
            let missing = scratch.path("missing")?;
            probe.refuses("statvfs of a missing name", ABI.ENOENT, || statvfs(missing, status))
        }),
        Check::new("fstatvfs-describes-the-file-system", &fstatvfs, Spec, |probe| {
            let folder = Descriptor::open(probe, Scratch::new(probe)?.root(), ABI.O_RDONLY)?;
            let status = probe.opaque();
            works(probe, "fstatvfs", || fstatvfs(folder.number, status) == 0)?;
            describes_the_file_system(probe, status)?;
            probe.refuses("fstatvfs of no descriptor", ABI.EBADF, || fstatvfs(-1, status))
        }),
    ]
};
