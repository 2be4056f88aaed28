//! A check's private folder, and the files and descriptors in it.

use core::fmt::Write;

use super::process::getpid;
use super::support::*;
use faultpad_core::Bytes;

spellings! {
    pub fn open(path: Path, flags: c_int, mode: c_uint) -> c_int {
        libScePosix, underscore, sceKernelOpen as errno
    }
    pub fn close(file: c_int) -> c_int { libScePosix, underscore, sceKernelClose as errno }
    pub fn read(file: c_int, buffer: *mut u8, length: usize) -> isize {
        libScePosix, underscore, sceKernelRead as errno
    }
    pub fn write(file: c_int, bytes: *const u8, length: usize) -> isize {
        libScePosix, underscore, sceKernelWrite as errno
    }
    pub fn lseek(file: c_int, offset: i64, whence: c_int) -> i64 {
        libScePosix, sceKernelLseek as errno
    }
    pub fn stat(path: Path, status: &Opaque) -> c_int { libScePosix, sceKernelStat as errno }
    pub fn fstat(file: c_int, status: &Opaque) -> c_int {
        libScePosix, underscore, sceKernelFstat as errno
    }
    pub fn mkdir(path: Path, mode: c_uint) -> c_int { libScePosix, sceKernelMkdir as errno }
    pub fn rmdir(path: Path) -> c_int { libScePosix, sceKernelRmdir as errno }
    pub fn unlink(path: Path) -> c_int { libScePosix, sceKernelUnlink as errno }
}

functions! {
    lookup "libSceLibcInternal" {
        fn getenv(name: *const c_char) -> *const c_char;
    }
}

/// Tidying up uses the first spelling, so that a platform which lacks another leaves nothing behind.
mod tidy {
    use super::{Path, c_int};

    faultpad_core::functions! {
        import "libkernel" {
            pub fn rmdir(path: Path) -> c_int;
            pub fn unlink(path: Path) -> c_int;
        }
    }
}

/// A lasting C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Path(*const c_char);

// SAFETY: the string never changes.
unsafe impl Sync for Path {}
// SAFETY: the string is never freed.
unsafe impl Send for Path {}

impl Path {
    pub const fn of(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }

    pub fn text(self) -> &'static CStr {
        // SAFETY: a path is made only from a lasting C string.
        unsafe { CStr::from_ptr(self.0) }
    }
}

pub const PRIVATE: c_uint = 0o700;
const PATH_MAX: usize = 4096;

/// An empty folder that only this check uses. It is removed when the check ends.
#[derive(Clone, Copy)]
pub struct Scratch<'a> {
    probe: &'a Probe,
    folder: &'static CStr,
}

impl<'a> Scratch<'a> {
    pub fn new(probe: &'a Probe) -> Outcome<Self> {
        Self::within(probe, probe.scratch_folder().unwrap_or_else(temporary_folder))
    }

    pub fn within(probe: &'a Probe, parent: &CStr) -> Outcome<Self> {
        // SAFETY: each path is a C string, and only a folder that this call made is removed.
        unsafe {
            // A name is taken only if a process with this id died, or by someone hostile.
            for attempt in 0..1000 {
                let mut name = heapless::String::<40>::new();
                write!(name, "faultpad-{}-{attempt}", getpid()).expect("two numbers fit");
                let scratch = Self { probe, folder: joined(probe, parent, &name)? };
                let folder = scratch.root();
                match or_errno(mkdir(folder, PRIVATE)) {
                    0 => {
                        probe.defer(move || tidy::rmdir(folder));
                        return scratch.is_a(folder, ABI.S_IFDIR).map(|()| scratch);
                    }
                    error if error == ABI.EEXIST => {}
                    error => {
                        let name = ABI.error_name(error).unwrap_or("an unknown error");
                        return probe.skip(format_args!("no folder in {parent:?}: {name}"));
                    }
                }
            }
        }
        probe.fail("mkdir gives EEXIST for each of 1000 new names")
    }

    pub fn root(self) -> Path {
        Path::of(self.folder)
    }

    /// A name in the folder. Whatever has it when the check ends is removed.
    pub fn path(self, name: &str) -> Outcome<Path> {
        let path = Path::of(joined(self.probe, self.folder, name)?);
        // SAFETY: the path is a C string, in the check's own folder.
        self.probe.defer(move || unsafe { tidy::rmdir(path) == 0 || tidy::unlink(path) == 0 });
        Ok(path)
    }

    /// Makes a file with these contents.
    pub fn file(self, name: &str, contents: &[u8]) -> Outcome<Path> {
        let path = self.path(name)?;
        let file = Descriptor::open(self.probe, path, ABI.O_WRONLY | ABI.O_CREAT)?;
        file.put(contents)?;
        file.close()?;
        Ok(path)
    }

    /// Makes a folder.
    pub fn subfolder(self, name: &str) -> Outcome<Path> {
        let (probe, path) = (self.probe, self.path(name)?);
        // SAFETY: the path is a C string.
        unsafe { must!(probe, mkdir(path, PRIVATE)) };
        Ok(path)
    }

    pub fn status(self, path: Path) -> Outcome<&'static Opaque> {
        let (probe, status) = (self.probe, self.probe.opaque());
        // SAFETY: it writes only `status`.
        unsafe { must!(probe, stat(path, status)) };
        Ok(status)
    }

    pub fn is_a(self, path: Path, kind: c_int) -> Outcome {
        let mode = self.status(path)?.get(ABI.st_mode) as c_int;
        self.probe.equal("the type in stat's mode", mode & ABI.S_IFMT, kind)
    }

    pub fn is_missing(self, path: Path) -> Outcome {
        // SAFETY: it writes only the new object.
        self.probe.refuses("stat of the old name", ABI.ENOENT, || unsafe {
            stat(path, self.probe.opaque())
        })
    }
}

/// The whole file must be these bytes.
pub fn holds(probe: &Probe, path: Path, wanted: &[u8]) -> Outcome {
    Descriptor::open(probe, path, ABI.O_RDONLY)?.yields(wanted)
}

/// Gives 0 or -1, and leaves nothing open. A descriptor's number would differ from run to run.
pub fn try_open(path: Path, flags: c_int) -> c_int {
    // SAFETY: the path is a C string.
    match unsafe { open(path, flags, 0o600) } {
        // SAFETY: the descriptor is new, so nothing else uses it.
        file @ 3.. => unsafe { close(file) },
        result => result.min(0),
    }
}

/// A new file with these contents, opened at its start.
pub fn opened<'a>(
    probe: &'a Probe,
    contents: &[u8],
    flags: c_int,
) -> Outcome<(Descriptor<'a>, Path)> {
    let path = Scratch::new(probe)?.file("file", contents)?;
    Ok((Descriptor::open(probe, path, flags)?, path))
}

fn temporary_folder() -> &'static CStr {
    // SAFETY: the name and the value are C strings, and no check changes the environment.
    let chosen = ABI.temporary_folder_variable.and_then(|name| unsafe {
        let value = getenv(name.as_ptr());
        (!value.is_null()).then(|| CStr::from_ptr(value))
    });
    chosen.filter(|folder| !folder.is_empty()).unwrap_or(ABI.temporary_folder)
}

fn joined(probe: &Probe, folder: &CStr, name: &str) -> Outcome<&'static CStr> {
    let mut path = heapless::Vec::<u8, PATH_MAX>::new();
    for part in [folder.to_bytes(), b"/", name.as_bytes(), b"\0"] {
        path.extend_from_slice(part).or_else(|_| probe.skip("the scratch path is too long"))?;
    }
    let lasting = probe.lasting_bytes(path.len());
    lasting.copy_from_slice(&path);
    Ok(CStr::from_bytes_with_nul(lasting).expect("no part holds a NUL"))
}

/// An open descriptor, which is closed when the check ends if not before.
#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    pub number: c_int,
    probe: &'a Probe,
    closes: &'static AtomicUsize,
}

impl<'a> Descriptor<'a> {
    pub fn open(probe: &'a Probe, path: Path, flags: c_int) -> Outcome<Self> {
        // SAFETY: the path is a C string.
        Self::from_call(probe, "open", || unsafe { open(path, flags, 0o600) })
    }

    /// Takes on the descriptor that a call gives.
    pub fn from_call(probe: &'a Probe, what: &str, call: impl FnOnce() -> c_int) -> Outcome<Self> {
        let (number, closes) = (probe.succeeds(what, call)?, probe.counter());
        // A stub's 0 is the standard input, which is not ours to use or close.
        probe.within(format_args!("the descriptor from {what}"), number, 3..)?;
        // SAFETY: the descriptor is the check's own, and is closed only once.
        probe.defer(move || closes.load(SeqCst) == 0 && unsafe { close(number) } == 0);
        Ok(Self { number, probe, closes })
    }

    pub fn close(self) -> Outcome {
        self.closes.fetch_add(1, SeqCst);
        // SAFETY: the descriptor is the check's own.
        self.probe.completes("close", || unsafe { close(self.number) })
    }

    /// Leaves closing it to something else, such as a stream.
    pub fn disown(self) {
        self.closes.fetch_add(1, SeqCst);
    }

    pub fn put(self, bytes: &[u8]) -> Outcome {
        // SAFETY: the pointer and the length describe `bytes`.
        let call = || unsafe { write(self.number, bytes.as_ptr(), bytes.len()) };
        let written = self.probe.succeeds("write", call)?;
        self.probe.equal("the bytes written", written, bytes.len() as isize)
    }

    /// One read, with room to spare, must give these bytes.
    pub fn yields(self, wanted: &[u8]) -> Outcome {
        // SAFETY: the pointer and the length describe the buffer.
        let call =
            |buffer: &mut [u8]| unsafe { read(self.number, buffer.as_mut_ptr(), buffer.len()) };
        reads(self.probe, "read", wanted, call)
    }

    pub fn status(self) -> Outcome<&'static Opaque> {
        let (probe, status) = (self.probe, self.probe.opaque());
        // SAFETY: it writes only `status`.
        unsafe { must!(probe, fstat(self.number, status)) };
        Ok(status)
    }

    /// Moves the offset, which must then be `wanted`.
    pub fn seek(self, offset: i64, whence: c_int, wanted: i64) -> Outcome {
        // SAFETY: it takes only numbers.
        let call = || unsafe { lseek(self.number, offset, whence) };
        self.probe.equal("the offset", self.probe.succeeds("lseek", call)?, wanted)
    }
}

/// A call that fills a buffer must give these bytes.
pub fn reads(
    probe: &Probe,
    what: &str,
    wanted: &[u8],
    call: impl FnOnce(&mut [u8]) -> isize,
) -> Outcome {
    let mut buffer = [b'?'; 64];
    let length = probe.succeeds(what, || call(&mut buffer))?;
    probe.within(format_args!("the result of {what}"), length, 0..=buffer.len() as isize)?;
    let seen = Bytes(&buffer[..length as usize]);
    probe.equal(format_args!("the bytes from {what}"), seen, Bytes(wanted))
}

/// Gives the result of a call that a console may keep for privileged processes. No source says
/// whether it does, so a refusal there is a skip.
pub fn if_permitted(probe: &Probe, what: &str, call: impl FnOnce() -> c_int) -> Outcome<c_int> {
    probe.set_errno(0);
    match (call(), probe.errno()) {
        (-1, errno) if errno == ABI.EPERM || (ABI.is_console && errno == ABI.ENOSYS) => {
            probe.skip(format_args!("this process may not call {what}"))
        }
        (result, errno) => probe.succeeded(what, result, errno),
    }
}
