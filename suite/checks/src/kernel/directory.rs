//! Folders, and the names in them.

use super::scratch::*;
use super::support::*;

spellings! {
    pub fn rename(old: Path, new: Path) -> c_int { libScePosix, sceKernelRename as errno }
}

pub static SECTION: Section = Section::new(
    "041-directory",
    "Directories",
    "Names come, move and go",
    &joined![CHECKS, super::listing::CHECKS],
)
.on_workers();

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
        Check::new("rmdir-refuses-a-full-folder", &rmdir, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (folder, file) = (scratch.subfolder("folder")?, scratch.file("folder/file", b"x")?);
            refuses_as_full(probe, "rmdir", || rmdir(folder))?;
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
            probe.refuses("opening it again", ABI.ENOENT, || try_open(path, ABI.O_RDONLY))?;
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
            probe.refuses("open", ABI.EISDIR, || try_open(folder, ABI.O_WRONLY))
        }),
        Check::new("file-is-not-opened-as-a-folder", &open, Spec, |probe| {
            let path = Scratch::new(probe)?.file("file", b"x")?;
            probe.refuses("open", ABI.ENOTDIR, || try_open(path, ABI.O_RDONLY | ABI.O_DIRECTORY))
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
        Check::new("rmdir-refuses-a-missing-name", &rmdir, Spec, |probe| {
            let path = Scratch::new(probe)?.path("missing")?;
            probe.refuses("rmdir", ABI.ENOENT, || rmdir(path))
        }),
        Check::new("unlink-refuses-a-folder", &unlink, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let folder = scratch.subfolder("folder")?;
            // Linux documents its own error for this.
            let wanted = if ABI.is_console { ABI.EPERM } else { ABI.EISDIR };
            probe.refuses("unlink", wanted, || unlink(folder))?;
            scratch.is_a(folder, ABI.S_IFDIR)
        }),
        Check::new("create-needs-the-parent", &open, Spec, |probe| {
            let path = Scratch::new(probe)?.path("missing/file")?;
            probe.refuses("open", ABI.ENOENT, || try_open(path, ABI.O_WRONLY | ABI.O_CREAT))
        }),
        Check::new("folder-is-not-written-to", &write, Spec, |probe| {
            let folder = Descriptor::open(probe, Scratch::new(probe)?.root(), ABI.O_RDONLY)?;
            probe.refuses("write", ABI.EBADF, || write(folder.number, &0, 1))
        }),
        Check::new("rename-refuses-a-missing-name", &rename, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (old, new) = (scratch.path("old")?, scratch.file("new", b"kept")?);
            probe.refuses("rename", ABI.ENOENT, || rename(old, new))?;
            holds(probe, new, b"kept")
        }),
        Check::new("rename-keeps-a-folder-off-a-file", &rename, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (file, folder) = (scratch.file("file", b"x")?, scratch.subfolder("folder")?);
            probe.refuses("rename", ABI.ENOTDIR, || rename(folder, file))
        }),
        Check::new("rename-keeps-a-full-folder", &rename, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (old, new) = (scratch.subfolder("old")?, scratch.subfolder("new")?);
            let file = scratch.file("new/file", b"x")?;
            refuses_as_full(probe, "rename", || rename(old, new))?;
            holds(probe, file, b"x")
        }),
        Check::new("open-file-follows-a-rename", &rename, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (old, new) = (scratch.file("old", b"abc")?, scratch.path("new")?);
            let file = Descriptor::open(probe, old, ABI.O_RDWR)?;
            must!(probe, rename(old, new));
            file.put(b"X").and_then(|()| file.close())?;
            scratch.is_missing(old)?;
            holds(probe, new, b"Xbc")
        }),
        Check::new("names-hold-any-bytes", &open, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            ["a b", ".hidden", "caf\u{e9}", "\u{30bb}\u{30fc}\u{30d6}"].into_iter().try_for_each(
                |name| holds(probe, scratch.file(name, name.as_bytes())?, name.as_bytes()),
            )
        }),
        Check::new("name-that-is-too-long-is-refused", &open, Spec, |probe| {
            let path = Scratch::new(probe)?.path(TOO_LONG)?;
            let flags = ABI.O_WRONLY | ABI.O_CREAT;
            probe.refuses("open", ABI.ENAMETOOLONG, || try_open(path, flags))
        }),
        Check::new("possible-changes-to-a-tree-match-a-model", &rename, Spec, |probe| {
            super::tree::follows_a_model(probe, false)
        }),
        Check::new("all-changes-to-a-tree-match-a-model", &rename, Spec, |probe| {
            super::tree::follows_a_model(probe, true)
        }),
    ]
};

/// A name of more than 255 bytes.
pub const TOO_LONG: &str = match str::from_utf8(&[b'n'; 260]) {
    Ok(name) => name,
    Err(_) => unreachable!(),
};

/// POSIX allows either of two errors for a folder that is not empty.
fn refuses_as_full(probe: &Probe, what: &str, call: impl FnOnce() -> c_int) -> Outcome {
    probe.refuses(what, ABI.ENOTEMPTY, || {
        let result = call();
        if probe.errno() == ABI.EEXIST {
            probe.set_errno(ABI.ENOTEMPTY);
        }
        result
    })
}
