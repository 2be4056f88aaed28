//! Folders, and the names in them.

use super::scratch::{
    Descriptor, PRIVATE, Path, Scratch, holds, mkdir, open, opened, rmdir, stat, unlink,
};
use super::support::*;

functions! {
    import "libkernel" {
        fn rename(old: Path, new: Path) -> c_int;
        fn getdirentries(folder: c_int, buffer: *mut u8, length: usize, base: &mut i64) -> c_int;
    }
}

pub static SECTION: Section =
    Section::new("041-directory", "Directories", "Names come, move and go", CHECKS).on_workers();

// SAFETY: the bodies own nothing, and stay in a scratch folder.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("mkdir-makes-a-folder", &mkdir, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            scratch.is_a(scratch.subfolder("folder")?, ABI.S_IFDIR)
        }),
        Check::new("mkdir-refuses-a-taken-name", &mkdir, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"x")?;
            probe.refuses("mkdir", ABI.EEXIST, || mkdir(path, PRIVATE))
        }),
        Check::new("mkdir-needs-the-parent", &mkdir, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let [_, path] = [scratch.path("missing")?, scratch.path("missing/folder")?];
            probe.refuses("mkdir", ABI.ENOENT, || mkdir(path, PRIVATE))
        }),
        Check::new("rmdir-removes-an-empty-folder", &rmdir, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let path = scratch.subfolder("folder")?;
            must!(probe, rmdir(path));
            scratch.is_missing(path)
        }),
        // POSIX also allows EEXIST.
        Check::new("rmdir-refuses-a-full-folder", &rmdir, Derived, |probe| {
            let scratch = Scratch::new(probe)?;
            let (folder, file) = (scratch.subfolder("folder")?, scratch.file("folder/file", b"x")?);
            probe.refuses("rmdir", ABI.ENOTEMPTY, || rmdir(folder))?;
            holds(probe, file, b"x")
        }),
        Check::new("rmdir-refuses-a-file", &rmdir, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"x")?;
            probe.refuses("rmdir", ABI.ENOTDIR, || rmdir(path))
        }),
        Check::new("unlink-removes-the-name", &unlink, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let path = scratch.file("file", b"x")?;
            must!(probe, unlink(path));
            scratch.is_missing(path)
        }),
        Check::new("unlink-refuses-a-missing-name", &unlink, Spec, |probe| {
            let path = Scratch::new(probe)?.path("missing")?;
            probe.refuses("unlink", ABI.ENOENT, || unlink(path))
        }),
        Check::new("open-file-outlives-its-name", &unlink, Spec, |probe| {
            let (file, path) = opened(probe, b"abc", ABI.O_RDONLY)?;
            must!(probe, unlink(path));
            probe.refuses("opening it again", ABI.ENOENT, || open(path, ABI.O_RDONLY))?;
            file.yields(b"abc")
        }),
        Check::new("rename-moves-a-file", &rename, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (old, new) = (scratch.file("old", b"abc")?, scratch.path("new")?);
            must!(probe, rename(old, new));
            scratch.is_missing(old)?;
            holds(probe, new, b"abc")
        }),
        Check::new("rename-replaces-a-file", &rename, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (old, new) = (scratch.file("old", b"abc")?, scratch.file("new", b"longer")?);
            must!(probe, rename(old, new));
            holds(probe, new, b"abc")
        }),
        Check::new("rename-moves-a-folder-with-its-files", &rename, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (old, new) = (scratch.subfolder("old")?, scratch.path("new")?);
            let [_, moved] = [scratch.file("old/file", b"abc")?, scratch.path("new/file")?];
            must!(probe, rename(old, new));
            holds(probe, moved, b"abc")
        }),
        Check::new("rename-keeps-a-file-off-a-folder", &rename, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (file, folder) = (scratch.file("file", b"x")?, scratch.subfolder("folder")?);
            probe.refuses("rename", ABI.EISDIR, || rename(file, folder))
        }),
        Check::new("folder-is-not-opened-for-writing", &open, Spec, |probe| {
            let folder = Scratch::new(probe)?.root();
            probe.refuses("open", ABI.EISDIR, || open(folder, ABI.O_WRONLY))
        }),
        Check::new("file-is-not-opened-as-a-folder", &open, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"x")?;
            probe.refuses("open", ABI.ENOTDIR, || open(path, ABI.O_RDONLY | ABI.O_DIRECTORY))
        }),
        Check::new("path-through-a-file-is-refused", &stat, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let [_, path] = [scratch.file("file", b"x")?, scratch.path("file/inside")?];
            probe.refuses("stat", ABI.ENOTDIR, || stat(path, probe.opaque()))
        }),
        Check::new("dots-and-doubled-slashes-resolve", &open, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            scratch.subfolder("folder").and(scratch.file("file", b"abc"))?;
            holds(probe, scratch.path("./folder//../file")?, b"abc")
        }),
        Check::new("listing-has-each-name-once", &getdirentries, Derived, |probe| {
            let scratch = Scratch::new(probe)?;
            scratch.subfolder("folder").and(scratch.file("file", b"x"))?;
            let counts = count_names(probe, scratch.root(), [c"file", c"folder"])?;
            probe.equal("the entries for the file and the folder", counts, [1, 1])
        }),
    ]
};

fn count_names(probe: &Probe, folder: Path, names: [&CStr; 2]) -> Outcome<[usize; 2]> {
    let folder = Descriptor::open(probe, folder, ABI.O_RDONLY | ABI.O_DIRECTORY)?.number;
    // A console wants room for a whole block of the file system.
    let mut buffer = [0; 0x1_0000];
    // SAFETY: the pointer and the length describe the buffer.
    let call = || unsafe { getdirentries(folder, buffer.as_mut_ptr(), buffer.len(), &mut 0) };
    let length = probe.succeeds("getdirentries", call)?;
    probe.within("the bytes listed", length, 1..=buffer.len() as c_int)?;
    let (mut records, mut counts) = (&buffer[..length as usize], [0; 2]);
    while !records.is_empty() {
        let length = ABI.d_reclen.read(records).unwrap_or(0);
        probe.within("a record's length", length, ABI.d_name.offset + 1..=records.len())?;
        let name = CStr::from_bytes_until_nul(&records[ABI.d_name.offset..length]).ok();
        if let Some(index) = names.iter().position(|&wanted| name == Some(wanted)) {
            counts[index] += 1;
        }
        records = &records[length..];
    }
    Ok(counts)
}
