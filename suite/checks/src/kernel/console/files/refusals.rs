//! The paths and flags that the calls on files refuse.

use super::*;
use crate::kernel::directory::TOO_LONG;

functions! {
    import "libkernel" {
        fn sceKernelTruncate(path: Path, length: i64) -> c_int;
        pub fn sceKernelCheckReachability(path: Path) -> c_int;
        fn rename(old: Path, new: Path) -> c_int;
        fn mkdir(path: Path, mode: c_uint) -> c_int;
        fn unlink(path: Path) -> c_int;
    }
}

/// What the path names. A call gets that path, and a second one that names a file.
#[derive(Clone, Copy)]
enum Target {
    Missing,
    File,
    Folder,
    TooLong,
    Given(&'static CStr),
    /// A name in `/app0`, which is removed if the platform lets the call make it.
    NewInPackage,
}

use Target::*;

enum Call {
    /// `sceKernelOpen` with each of these flags.
    Open(&'static [c_int]),
    Sce(unsafe fn(Path, Path) -> c_int),
    Posix(unsafe fn(Path, Path) -> c_int),
}

use Call::*;

struct Refusal(Target, c_int, Call);

macro_rules! refusals {
    ($($slug:literal: $function:ident, $target:expr, $error:ident, $call:expr;)*) => {
        // SAFETY: the calls get C strings, and can change only a scratch folder or one new name.
        unsafe { &[$(Check::with_data($slug, &$function, Hardware, const { &Refusal($target, PS4.$error, $call) }, run)),*] }
    };
}

/// The flags with each of the three access modes.
const fn each_access(flags: c_int) -> [c_int; 3] {
    [flags, flags | PS4.O_WRONLY, flags | PS4.O_RDWR]
}

const WRITING: &[c_int] = &[PS4.O_WRONLY, PS4.O_RDWR];
const READING: &[c_int] = &[PS4.O_RDONLY];
const BAD_ACCESS: &[c_int] = &[PS4.O_ACCMODE];

pub const CHECKS: &[Check] = refusals! {
    "missing-file-is-not-opened": sceKernelOpen, Missing, ENOENT, Open(&each_access(0));
    "truncating-creates-nothing": sceKernelOpen, Missing, ENOENT, Open(&each_access(PS4.O_TRUNC));
    "appending-creates-nothing": sceKernelOpen, Missing, ENOENT, Open(&each_access(PS4.O_APPEND));
    "missing-folder-is-not-opened": sceKernelOpen, Missing, ENOENT, Open(&each_access(PS4.O_DIRECTORY));
    "access-mode-is-checked-before-the-name": sceKernelOpen, Missing, EINVAL, Open(BAD_ACCESS);
    "access-mode-is-checked-before-the-mount": sceKernelOpen, Given(EBOOT), EINVAL, Open(BAD_ACCESS);
    "access-mode-is-checked-before-the-length": sceKernelOpen, TooLong, EINVAL, Open(BAD_ACCESS);
    "exclusive-creation-refuses-a-file": sceKernelOpen, File, EEXIST, Open(&each_access(PS4.O_CREAT | PS4.O_EXCL));
    "folder-is-not-opened-for-writing": sceKernelOpen, Folder, EISDIR,
        Open(&[PS4.O_WRONLY | PS4.O_DIRECTORY, PS4.O_RDWR | PS4.O_DIRECTORY, PS4.O_RDWR]);
    "creating-makes-no-folder": sceKernelOpen, Missing, ENOTDIR, Open(&each_access(PS4.O_CREAT | PS4.O_DIRECTORY));
    "package-is-not-opened-for-writing": sceKernelOpen, Given(EBOOT), EROFS, Open(WRITING);
    "package-takes-no-new-file": sceKernelOpen, NewInPackage, EROFS, Open(&[PS4.O_RDWR | PS4.O_CREAT]);
    "relative-path-is-not-opened": sceKernelOpen, Given(c"eboot.bin"), EINVAL, Open(READING);
    "path-from-a-dot-is-not-opened": sceKernelOpen, Given(c"./eboot.bin"), EINVAL, Open(READING);
    "empty-path-is-not-opened": sceKernelOpen, Given(c""), EINVAL, Open(READING);
    "standard-input-has-no-name": sceKernelOpen, Given(c"/dev/stdin"), ENOENT, Open(&[PS4.O_RDWR]);
    "standard-output-has-no-name": sceKernelOpen, Given(c"/dev/stdout"), ENOENT, Open(&[PS4.O_RDWR]);
    "long-name-is-not-opened": sceKernelOpen, TooLong, ENAMETOOLONG, Open(&[PS4.O_RDONLY, PS4.O_CREAT]);

    "missing-file-has-no-status": sceKernelStat, Missing, ENOENT, Sce(|path, _| sceKernelStat(path, &Opaque::new()));
    "relative-path-has-no-status": sceKernelStat, Given(c"eboot.bin"), EINVAL, Sce(|path, _| sceKernelStat(path, &Opaque::new()));
    "empty-path-has-no-status": sceKernelStat, Given(c""), EINVAL, Sce(|path, _| sceKernelStat(path, &Opaque::new()));
    "long-name-has-no-status": sceKernelStat, TooLong, ENAMETOOLONG, Sce(|path, _| sceKernelStat(path, &Opaque::new()));
    "missing-file-is-not-truncated": sceKernelTruncate, Missing, ENOENT, Sce(|path, _| sceKernelTruncate(path, 10));
    "empty-path-is-not-truncated": sceKernelTruncate, Given(c""), EINVAL, Sce(|path, _| sceKernelTruncate(path, 0));
    "folder-is-not-made-twice": sceKernelMkdir, Folder, EEXIST, Sce(|path, _| sceKernelMkdir(path, 0o777));
    "long-name-makes-no-folder": sceKernelMkdir, TooLong, ENAMETOOLONG, Sce(|path, _| sceKernelMkdir(path, 0o777));
    "long-name-is-not-unlinked": sceKernelUnlink, TooLong, ENAMETOOLONG, Sce(|path, _| sceKernelUnlink(path));
    "long-name-is-not-reachable": sceKernelCheckReachability, TooLong, ENAMETOOLONG, Sce(|path, _| sceKernelCheckReachability(path));
    "long-name-is-not-renamed": sceKernelRename, TooLong, ENAMETOOLONG, Sce(|path, file| sceKernelRename(path, file));
    "file-takes-no-long-name": sceKernelRename, TooLong, ENAMETOOLONG, Sce(|path, file| sceKernelRename(file, path));
    "file-does-not-replace-a-folder": sceKernelRename, Folder, EISDIR, Sce(|path, file| sceKernelRename(file, path));
    "folder-does-not-replace-a-file": sceKernelRename, Folder, ENOTDIR, Sce(|path, file| sceKernelRename(path, file));

    "posix-rename-refuses-a-long-name": rename, TooLong, ENAMETOOLONG, Posix(|path, file| rename(file, path));
    "posix-mkdir-refuses-a-long-name": mkdir, TooLong, ENAMETOOLONG, Posix(|path, _| mkdir(path, 0o777));
    "posix-stat-refuses-a-long-name": stat, TooLong, ENAMETOOLONG, Posix(|path, _| stat(path, &Opaque::new()));
    "posix-unlink-refuses-a-long-name": unlink, TooLong, ENAMETOOLONG, Posix(|path, _| unlink(path));
    "name-of-a-mount-keeps-its-case": stat, Given(c"/APP0/eboot.bin"), ENOENT, Posix(|path, _| stat(path, &Opaque::new()));
};

fn run(probe: &Probe, Refusal(target, error, call): &Refusal) -> Outcome {
    let scratch = Scratch::new(probe)?;
    let file = scratch.file("file", b"x")?;
    let path = match *target {
        Missing => scratch.path("missing")?,
        File => file,
        Folder => scratch.subfolder("folder")?,
        TooLong => scratch.path(TOO_LONG)?,
        Given(path) => Path::of(path),
        NewInPackage => Path::of(c"/app0/faultpad-new-file"),
    };
    // SAFETY: the paths are C strings, and only a descriptor that `sceKernelOpen` gave is closed.
    unsafe {
        match *call {
            Open(all) => all.iter().try_for_each(|&flags| {
                if matches!(*target, Given(given) if given == EBOOT) {
                    super::paths::spares_a_file(probe, file, flags)?;
                }
                refuses(probe, "sceKernelOpen", *error, || {
                    let result = sceKernelOpen(path, flags, 0o777);
                    if result > 2 {
                        sceKernelClose(result);
                    }
                    if let (NewInPackage, 0..) = (target, result) {
                        sceKernelUnlink(path);
                    }
                    result.min(0)
                })
            }),
            Sce(call) => refuses(probe, "the call", *error, || call(path, file)),
            Posix(call) => probe.refuses("the call", *error, || call(path, file)),
        }
    }
}
