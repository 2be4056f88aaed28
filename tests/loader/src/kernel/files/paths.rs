//! `/app0`, `/data` and the calls that take a path (`kern/vfs_syscalls.c`).

use std::ffi::CString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::Context;

use super::{Status, admit, hide, host_flags, status};
use crate::boundary::{Export, Ptr};
use crate::errno::{EAGAIN, EINVAL, EISDIR, ELOOP, ENOENT, EPERM, EROFS, EXDEV, Result, require};

const PATH_MAX: usize = 1024;

/// The path and the descriptor of each mount.
static ROOTS: OnceLock<Vec<(&str, i32)>> = OnceLock::new();

pub fn exports() -> Vec<Export> {
    exports! {
        open => posix open, posix _open, sce sceKernelOpen;
        |path, out: Ptr<Status>| out.copy_out(Place::of(path)?.using(libc::O_PATH, status)?)
            => posix stat, posix lstat, sce sceKernelStat;
        |path| Place::of(path)?.using(libc::O_PATH, |_| Ok(())) => sce sceKernelCheckReachability;
        access => posix access;
        |path, size: i64| Place::of(path)?.using(libc::O_WRONLY, |file| syscall!(SYS_ftruncate, file, size))
            => posix truncate, sce sceKernelTruncate;
        |path, mode: u32| in_parent(path, |folder, name| syscall!(SYS_mkdirat, folder, name, mode & 0o777))
            => posix mkdir, sce sceKernelMkdir;
        |path| in_parent(path, |folder, name| syscall!(SYS_unlinkat, folder, name, libc::AT_REMOVEDIR))
            => posix rmdir, sce sceKernelRmdir;
        unlink => posix unlink, sce sceKernelUnlink;
        rename => posix rename, sce sceKernelRename;
    }
}

/// Mounts the eboot's folder as `/app0`, `data` or a temporary folder as `/data`, and `download`
/// as `/download0`.
pub fn mount(eboot: &Path, data: Option<&Path>, download: Option<&Path>) -> anyhow::Result<()> {
    let root = |folder: &Path| {
        let opened = File::open(folder.join("."))
            .with_context(|| format!("cannot mount {}", folder.display()))?;
        anyhow::Ok(hide(opened)?)
    };
    let data = match data {
        Some(folder) => folder.to_owned(),
        None => temporary_folder().context("cannot make a temporary folder for /data")?,
    };
    let mut roots =
        vec![("/app0", root(eboot.parent().unwrap_or(eboot))?), ("/data", root(&data)?)];
    if let Some(folder) = download {
        roots.push(("/download0", root(folder)?));
    }
    ROOTS.get_or_init(|| roots);
    Ok(())
}

/// Many runs end by a signal, so another process removes the folder when its input closes.
fn temporary_folder() -> anyhow::Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix("faultpad-data-").tempdir()?;
    let (reader, writer) = std::io::pipe()?;
    Command::new("/bin/sh")
        .args(["-c", r#"read -r _; rm -rf -- "$0""#])
        .arg(folder.path())
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    hide(writer)?;
    Ok(folder.keep())
}

/// A path within one of the mounts.
struct Place {
    root: i32,
    writable: bool,
    relative: Vec<u8>,
}

impl Place {
    fn of(path: Ptr<u8>) -> Result<Self> {
        let path = path.copy_in_string(PATH_MAX)?;
        let within = |&(mount, root): &(&str, i32)| {
            Some((root, mount != "/app0", path.strip_prefix(mount.as_bytes())?))
        };
        let (root, writable, rest) =
            ROOTS.get().and_then(|it| it.iter().find_map(within)).ok_or(ENOENT)?;
        require(matches!(rest, [] | [b'/', ..]), ENOENT)?;
        Ok(Self { root, writable, relative: [b".", rest].concat() })
    }

    /// Linux itself refuses to follow a link or to leave the mount; to the guest, nothing is there.
    fn open(&self, flags: i32, mode: u32) -> Result<usize> {
        require(
            self.writable || flags & (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) == 0,
            EROFS,
        )?;
        let mode = if flags & libc::O_CREAT == 0 { 0 } else { mode & 0o777 };
        let how = [flags as u64, mode.into(), libc::RESOLVE_BENEATH | libc::RESOLVE_NO_SYMLINKS];
        let path = CString::new(&*self.relative).map_err(|_| EINVAL)?;
        loop {
            match syscall!(SYS_openat2, self.root, path.as_ptr(), how.as_ptr(), size_of_val(&how)) {
                // A rename anywhere on the system makes Linux doubt a `..`.
                Err(EAGAIN) => {}
                Err(ELOOP | EXDEV) => return Err(ENOENT),
                result => return result,
            }
        }
    }

    fn using<R>(&self, flags: i32, action: impl FnOnce(i32) -> Result<R>) -> Result<R> {
        let file = self.open(flags, 0)?;
        let result = action(file as i32);
        syscall!(SYS_close, file).and(result)
    }
}

/// Changes a folder: `action` gets its descriptor, and the path's last part as a C string.
fn in_parent(path: Ptr<u8>, action: impl FnOnce(i32, *const u8) -> Result<usize>) -> Result<usize> {
    let mut place = Place::of(path)?;
    require(place.writable, EROFS)?;
    let end = place.relative.iter().rposition(|&byte| byte != b'/').unwrap_or(0);
    let mut name = match place.relative[..end].iter().rposition(|&byte| byte == b'/') {
        Some(slash) => place.relative.split_off(slash + 1),
        None => b".".to_vec(),
    };
    require(name.split(|&byte| byte == b'/').next() != Some(b".."), EINVAL)?;
    name.push(0);
    place.using(libc::O_PATH | libc::O_DIRECTORY, |folder| action(folder, name.as_ptr()))
}

fn open(path: Ptr<u8>, flags: i32, mode: u32) -> Result<i32> {
    require(flags & libc::O_ACCMODE != libc::O_ACCMODE, EINVAL)?;
    admit(Place::of(path)?.open(host_flags(flags), mode)?)
}

fn access(path: Ptr<u8>, mode: i32) -> Result<usize> {
    let place = Place::of(path)?;
    place.using(libc::O_PATH, |file| {
        require(place.writable || mode & libc::W_OK == 0, EROFS)?;
        syscall!(SYS_faccessat2, file, c"".as_ptr(), mode, libc::AT_EMPTY_PATH)
    })
}

fn unlink(path: Ptr<u8>) -> Result<usize> {
    let result = in_parent(path, |folder, name| syscall!(SYS_unlinkat, folder, name, 0));
    result.map_err(|error| if error == EISDIR { EPERM } else { error })
}

fn rename(from: Ptr<u8>, to: Ptr<u8>) -> Result<usize> {
    in_parent(from, |old_folder, old| {
        in_parent(to, |new_folder, new| syscall!(SYS_renameat, old_folder, old, new_folder, new))
    })
}
