//! The mounts, and the calls that take a path (`kern/vfs_syscalls.c`).

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::Context;

use super::{Status, admit, hide, host_flags, status};
use crate::boundary::{Export, Ptr};
use crate::errno::{
    EAGAIN, EINVAL, EISDIR, ELOOP, ENOENT, ENOTDIR, EPERM, EROFS, EXDEV, Result, require,
};

const PATH_MAX: usize = 1024;
const CREATE_FOR_WRITING: i32 = 0x601;

/// The host's devices that the guest also has.
const DEVICES: [&[u8]; 4] = [b"/null", b"/zero", b"/random", b"/urandom"];

/// A file system.
#[derive(Clone, Copy, PartialEq)]
pub enum Mount {
    Application,
    Data,
    Download,
    /// Also stands for pipes and the standard streams.
    Devices,
}

impl Mount {
    pub fn is_writable(self) -> bool {
        matches!(self, Self::Data | Self::Download)
    }
}

/// The path and the descriptor of each mount.
static ROOTS: OnceLock<Vec<(Mount, &str, i32)>> = OnceLock::new();

pub fn exports() -> Vec<Export> {
    exports! {
        open => posix open, posix _open, sce_and_errno sceKernelOpen;
        stat => posix stat, posix lstat, sce_and_errno sceKernelStat;
        |path| Place::of(path)?.using(libc::O_PATH, |_| Ok(())) => sce_and_errno sceKernelCheckReachability;
        access => posix access;
        |path, mode| open(path, CREATE_FOR_WRITING, mode) => posix creat;
        |path, mode: u32| Place::of(path)?.changing(|file| syscall!(SYS_fchmod, file, mode & 0o777))
            => posix chmod, sce_and_errno sceKernelChmod;
        |path, times: usize| Place::of(path)?.changing(|file| syscall!(SYS_futimesat, file, 0, times))
            => posix utimes, sce_and_errno sceKernelUtimes;
        |path, size: i64| Place::of(path)?.using(libc::O_WRONLY, |file| syscall!(SYS_ftruncate, file, size))
            => posix truncate, sce_and_errno sceKernelTruncate;
        |path, mode: u32| in_parent(path, |folder, name| syscall!(SYS_mkdirat, folder, name, mode & 0o777))
            => posix mkdir, sce_and_errno sceKernelMkdir;
        |path| in_parent(path, |folder, name| syscall!(SYS_unlinkat, folder, name, libc::AT_REMOVEDIR))
            => posix rmdir, sce_and_errno sceKernelRmdir;
        unlink => posix unlink, sce_and_errno sceKernelUnlink;
        rename => posix rename, sce_and_errno sceKernelRename;
    }
}

/// Mounts the eboot's folder as `/app0`, `data` or a temporary folder as `/data`, and `download`
/// or that same folder as `/download0`.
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
    let roots = vec![
        (Mount::Application, "/app0", root(eboot.parent().unwrap_or(eboot))?),
        (Mount::Data, "/data", root(&data)?),
        (Mount::Download, "/download0", root(download.unwrap_or(&data))?),
        (Mount::Devices, "/dev", root(Path::new("/dev"))?),
    ];
    // The guest's modes apply as given.
    host!(umask(0));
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
    mount: Mount,
    root: i32,
    relative: Vec<u8>,
}

impl Place {
    fn of(path: Ptr<u8>) -> Result<Self> {
        let path = path.copy_in_string(PATH_MAX)?;
        // A title has no current folder.
        require(path.starts_with(b"/"), EINVAL)?;
        let within = |&(mount, name, root): &(Mount, &str, i32)| {
            Some((mount, root, path.strip_prefix(name.as_bytes())?))
        };
        let (mount, root, rest) =
            ROOTS.get().and_then(|it| it.iter().find_map(within)).ok_or(ENOENT)?;
        require(matches!(rest, [] | [b'/', ..]), ENOENT)?;
        require(mount != Mount::Devices || DEVICES.contains(&rest), ENOENT)?;
        let mut place = Self { mount, root, relative: [b".", rest].concat() };
        if mount == Mount::Application {
            place.ignore_case();
        }
        Ok(place)
    }

    /// Respells each part of the path as the folder that holds it does.
    fn ignore_case(&mut self) {
        let mut folder = PathBuf::from(format!("/proc/self/fd/{}", self.root));
        for part in self.relative.split_mut(|&byte| byte == b'/') {
            let mut names =
                folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
            if let Some(name) = names.find(|it| it.as_bytes().eq_ignore_ascii_case(part)) {
                part.copy_from_slice(name.as_bytes());
            }
            folder.push(OsStr::from_bytes(part));
        }
    }

    /// Linux itself refuses to follow a link or to leave the mount; to the guest, nothing is there.
    fn open(&self, flags: i32, mode: u32) -> Result<usize> {
        let creates = flags & libc::O_CREAT != 0;
        if self.mount == Mount::Application
            && flags & (libc::O_ACCMODE | libc::O_TRUNC | libc::O_CREAT) != 0
        {
            let only_reads = flags & (libc::O_ACCMODE | libc::O_TRUNC) == 0;
            return match self.using(libc::O_PATH, |_| Ok(())) {
                Ok(()) if only_reads => self.open(flags & !libc::O_CREAT, 0),
                Err(error) if !creates => Err(error),
                _ => Err(EROFS),
            };
        }
        if creates && flags & libc::O_DIRECTORY != 0 {
            // Linux refuses the two together. FreeBSD makes a file, and then finds it to be no folder.
            syscall!(SYS_close, self.open(flags & !libc::O_DIRECTORY, mode)?)?;
            return Err(ENOTDIR);
        }
        let mode = if creates { mode & 0o777 } else { 0 };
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

    fn changing<R>(&self, action: impl FnOnce(i32) -> Result<R>) -> Result<R> {
        require(self.mount.is_writable(), EROFS).and_then(|()| self.using(libc::O_RDONLY, action))
    }

    fn using<R>(&self, flags: i32, action: impl FnOnce(i32) -> Result<R>) -> Result<R> {
        let file = admit(self.open(flags, 0)?, self.mount)?;
        let result = action(file);
        syscall!(SYS_close, file).and(result)
    }
}

/// Changes a folder: `action` gets its descriptor, and the path's last part as a C string.
fn in_parent(path: Ptr<u8>, action: impl FnOnce(i32, *const u8) -> Result<usize>) -> Result<usize> {
    let mut place = Place::of(path)?;
    require(place.mount.is_writable(), EROFS)?;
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
    let place = Place::of(path)?;
    admit(place.open(host_flags(flags), mode)?, place.mount)
}

fn stat(path: Ptr<u8>, out: Ptr<Status>) -> Result {
    let is_root = path.copy_in_string(PATH_MAX)? == b"/";
    // The root is no mount, and cannot be opened here. It looks like `/data`.
    let path = if is_root { Ptr::at(c"/data".as_ptr() as usize) } else { path };
    out.copy_out(Place::of(path)?.using(libc::O_PATH, status)?)
}

fn access(path: Ptr<u8>, mode: i32) -> Result<usize> {
    let place = Place::of(path)?;
    place.using(libc::O_PATH, |file| {
        require(place.mount.is_writable() || mode & libc::W_OK == 0, EROFS)?;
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
