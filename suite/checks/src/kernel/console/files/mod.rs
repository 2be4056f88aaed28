//! A console's mounts, devices and folders, as the community's hardware tests describe them.
//! `data/hardware.tsv` gives the source of each check.
//!
//! These checks call just the function that the source calls, so they have no further spellings.

pub mod folders;
pub mod paths;
mod refusals;

use faultpad_core::Provenance::Hardware;

use super::*;
use crate::kernel::scratch::{Descriptor, Path, Scratch};

functions! {
    import "libkernel" {
        pub fn sceKernelOpen(path: Path, flags: c_int, mode: c_uint) -> c_int;
        pub fn sceKernelClose(file: c_int) -> c_int;
        pub fn sceKernelRead(file: c_int, buffer: *mut u8, length: usize) -> isize;
        pub fn sceKernelLseek(file: c_int, offset: i64, whence: c_int) -> i64;
        pub fn sceKernelMkdir(path: Path, mode: c_uint) -> c_int;
        pub fn sceKernelStat(path: Path, status: &Opaque) -> c_int;
        fn sceKernelWrite(file: c_int, bytes: *const u8, length: usize) -> isize;
        fn sceKernelRename(old: Path, new: Path) -> c_int;
        fn sceKernelUnlink(path: Path) -> c_int;
        fn stat(path: Path, status: &Opaque) -> c_int;
    }
}

const PS4: Abi = Abi::PS4;
const EBOOT: &CStr = c"/app0/eboot.bin";
const APP0: &CStr = c"/app0";

fn open<'a>(probe: &'a Probe, path: Path, flags: c_int) -> Outcome<Descriptor<'a>> {
    // SAFETY: the path is a C string.
    let file = unsafe { sceKernelOpen(path, flags, 0o777) };
    probe.status("sceKernelOpen", file.min(0), 0)?;
    Descriptor::from_call(probe, "sceKernelOpen", || file)
}

fn status(probe: &Probe, path: Path) -> Outcome<&'static Opaque> {
    let status = probe.opaque();
    // SAFETY: it writes only `status`.
    unsafe { must!(probe, sceKernelStat(path, status)) };
    Ok(status)
}

/// The `sce` calls on files return the error, and also leave it in `errno`.
fn refuses(probe: &Probe, what: &str, error: c_int, call: impl FnOnce() -> c_int) -> Outcome {
    probe.set_errno(0);
    let (result, errno) = (call(), probe.errno());
    probe.status(what, result, sce_error(error))?;
    probe.status(format_args!("errno after {what}"), errno, error)
}

/// Makes each move, given as the distance, the origin and the new offset or else -1 for a refusal.
fn seeks(probe: &Probe, file: Descriptor<'_>, moves: &[(i64, c_int, i64)]) -> Outcome {
    moves.iter().try_for_each(|&(by, whence, wanted)| {
        let wanted = if wanted < 0 { sce_error(PS4.EINVAL).into() } else { wanted };
        // SAFETY: it takes only numbers.
        let seen = unsafe { sceKernelLseek(file.number, by, whence) };
        probe.equal(format_args!("a seek by {by} from origin {whence}"), seen, wanted)
    })
}

/// One read into a buffer, which must give this many bytes.
fn reads(probe: &Probe, file: Descriptor<'_>, buffer: &mut [u8], wanted: usize) -> Outcome {
    // SAFETY: the pointer and the length describe the buffer.
    let seen = unsafe { sceKernelRead(file.number, buffer.as_mut_ptr(), buffer.len()) };
    probe.equal("the bytes read", seen, wanted as isize)
}
