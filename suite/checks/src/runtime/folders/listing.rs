//! Folder streams.

use core::ffi::{c_int, c_long};
use core::fmt::Write;
use core::ptr::null;

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Check, Outcome, Probe, functions, must};

use super::{fails, works};
use crate::kernel::scratch::{Descriptor, Path, Scratch, lseek};
use crate::runtime::buffers::string;

/// A `DIR *`.
type Folder = usize;

functions! {
    import "libSceLibcInternal" {
        fn opendir(path: Path) -> Folder;
        fn fdopendir(descriptor: c_int) -> Folder;
        fn closedir(folder: Folder) -> c_int;
        fn readdir(folder: Folder) -> *const u8;
        fn readdir_r(folder: Folder, entry: *mut u8, result: &mut *const u8) -> c_int;
        fn rewinddir(folder: Folder);
        fn telldir(folder: Folder) -> c_long;
        fn seekdir(folder: Folder, position: c_long);
    }
}

/// With their long names, these fill musl's buffer more than once.
const FILES: usize = 20;
const DOTS: [&[u8]; 2] = [b".", b".."];

const LISTS: &[&str] = &["043-folder/readdir-gives-each-name-once"];

/// The names have lengths of every remainder by 8, up to the longest that a file system allows.
fn name(index: usize) -> heapless::String<255> {
    let mut name = heapless::String::new();
    let width = if index == 0 { 255 } else { 1 + index * 11 };
    // On a console the limit of 255 is for the whole path.
    let width = if ABI.is_console { width.min(100) } else { width };
    write!(name, "{index:_<width$}").expect("no name is longer than 255");
    name
}

fn filled(probe: &Probe, files: usize) -> Outcome<Scratch<'_>> {
    let scratch = Scratch::new(probe)?;
    (0..files).try_for_each(|index| scratch.file(&name(index), b"").map(drop))?;
    Ok(scratch)
}

fn open(probe: &Probe, path: Path) -> Outcome<Folder> {
    let mut folder = 0;
    // SAFETY: the path is a C string, and the stream is closed once, when the check ends.
    unsafe {
        works(probe, "opendir", || (folder = opendir(path), folder != 0).1)?;
        probe.defer(move || closedir(folder));
    }
    Ok(folder)
}

/// Which of the names an entry has, with "." and ".." after the files'. A null entry has none.
fn index_of(probe: &Probe, entry: *const u8) -> Outcome<Option<usize>> {
    if entry.is_null() {
        return Ok(None);
    }
    // SAFETY: an entry's name is a C string, and it stays until the stream is used again.
    let seen = unsafe { string(entry.add(ABI.d_name.offset)) };
    let bytes = seen.as_ref().map_or(&[][..], |name| name.0);
    let number = bytes
        .split(|&byte| byte == b'_')
        .next()
        .and_then(|it| str::from_utf8(it).ok()?.parse().ok());
    let index = number.filter(|&index| index < FILES && name(index).as_bytes() == bytes);
    let index = index.or(DOTS.iter().position(|&dots| dots == bytes).map(|dots| FILES + dots));
    probe.expect(index.is_some(), "an entry", "a name in the folder", seen)?;
    Ok(index)
}

/// From here on, the stream must give each of so many files once, and then leave `errno` alone.
fn lists(probe: &Probe, files: usize, mut next: impl FnMut() -> Outcome<*const u8>) -> Outcome {
    let mut times = [0; FILES + 2];
    probe.set_errno(0);
    while let Some(index) = index_of(probe, next()?)? {
        times[index] += 1;
        probe.equal(format_args!("how often name {index} is listed"), times[index], 1)?;
        probe.set_errno(0);
    }
    probe.errno_is(0)?;
    // POSIX lets a folder do without "." and "..".
    probe.equal(
        "the first file that is not listed",
        times[..files].iter().position(|&it| it == 0),
        None,
    )
}

// SAFETY: the bodies own only streams, which are closed once. An entry has room for any name.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("opendir-takes-only-a-folder", &opendir, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (missing, file) = (scratch.path("missing")?, scratch.file("file", b"")?);
            open(probe, scratch.root())?;
            fails(probe, "opendir of a missing name", ABI.ENOENT, || opendir(missing) != 0)?;
            fails(probe, "opendir of a file", ABI.ENOTDIR, || opendir(file) != 0)
        }),
        Check::new("readdir-gives-each-name-once", &readdir, Spec, |probe| {
            let folder = open(probe, filled(probe, FILES)?.root())?;
            lists(probe, FILES, || Ok(readdir(folder)))?;
            probe.equal("another call at the end gives null", readdir(folder).is_null(), true)
        }),
        Check::new("readdir_r-fills-the-callers-entry", &readdir_r, Spec, |probe| {
            let (folder, entry) =
                (open(probe, filled(probe, 4)?.root())?, probe.lasting_bytes(512));
            lists(probe, 4, || {
                let mut result = c"not set".as_ptr().cast();
                entry.fill(b'?');
                entry[511] = 0;
                // An error from earlier is not this call's.
                probe.set_errno(ABI.EDOM);
                probe.status(
                    "the result",
                    readdir_r(folder, entry.as_mut_ptr(), &mut result),
                    0,
                )?;
                probe.set_errno(0);
                let is_known = [null(), entry.as_ptr()].contains(&result);
                probe.equal("it points to the caller's entry or is null", is_known, true)?;
                Ok(result)
            })
        }),
        Check::new("rewinddir-starts-again-and-sees-new-names", &rewinddir, Spec, |probe| {
            let scratch = filled(probe, 3)?;
            let folder = open(probe, scratch.root())?;
            lists(probe, 3, || Ok(readdir(folder)))?;
            rewinddir(folder);
            probe.equal(
                "readdir after rewinddir gives an entry",
                readdir(folder).is_null(),
                false,
            )?;
            scratch.file(&name(3), b"")?;
            rewinddir(folder);
            lists(probe, 4, || Ok(readdir(folder)))
        })
        .needs(LISTS),
        Check::new("seekdir-returns-to-what-telldir-gave", &seekdir, Spec, |probe| {
            let (folder, mut places) = (open(probe, filled(probe, 6)?.root())?, [(0, None); 6]);
            for place in &mut places {
                *place = (telldir(folder), index_of(probe, readdir(folder))?);
            }
            // FreeBSD lets each position be used once.
            for at in [2, 4, 1, 0] {
                seekdir(folder, places[at].0);
                let again = if at == 1 { telldir(folder) } else { 0 };
                for (later, place) in places.iter().enumerate().skip(at).take(2) {
                    let what = format_args!("entry {later}, after a return to entry {at}");
                    probe.equal(what, index_of(probe, readdir(folder))?, place.1)?;
                }
                if at == 1 {
                    seekdir(folder, again);
                    probe.equal(
                        "entry 1, told after seekdir",
                        index_of(probe, readdir(folder))?,
                        places[1].1,
                    )?;
                }
            }
            Ok(())
        })
        .needs(LISTS),
        Check::new("fdopendir-lists-a-descriptors-folder", &fdopendir, Spec, |probe| {
            let (scratch, mut folder) = (filled(probe, 2)?, 0);
            let descriptor = Descriptor::open(probe, scratch.root(), ABI.O_RDONLY)?;
            works(probe, "fdopendir", || (folder = fdopendir(descriptor.number), folder != 0).1)?;
            descriptor.disown();
            probe.defer(move || closedir(folder));
            lists(probe, 2, || Ok(readdir(folder)))?;
            let file = Descriptor::open(probe, scratch.path(&name(1))?, ABI.O_RDONLY)?;
            // FreeBSD 9 does not look at the descriptor until it is read.
            if !ABI.is_console {
                fails(probe, "fdopendir of a file", ABI.ENOTDIR, || fdopendir(file.number) != 0)?;
                fails(probe, "fdopendir of no descriptor", ABI.EBADF, || fdopendir(-1) != 0)?;
            }
            Ok(())
        })
        .needs(LISTS),
        Check::new("closedir-closes-the-descriptor", &closedir, Spec, |probe| {
            let descriptor = Descriptor::open(probe, Scratch::new(probe)?.root(), ABI.O_RDONLY)?;
            let mut folder = 0;
            works(probe, "fdopendir", || (folder = fdopendir(descriptor.number), folder != 0).1)?;
            descriptor.disown();
            must!(probe, closedir(folder));
            probe.refuses("lseek on it", ABI.EBADF, || lseek(descriptor.number, 0, ABI.SEEK_SET))
        })
        .needs(&["043-folder/fdopendir-lists-a-descriptors-folder"]),
    ]
};
