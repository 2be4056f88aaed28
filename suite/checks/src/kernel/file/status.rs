//! A file's type, size, times and permissions.

use faultpad_core::abi::Field;

use super::*;

spellings! {
    fn chmod(path: Path, mode: c_uint) -> c_int { libScePosix, sceKernelChmod as errno }
    fn fchmod(file: c_int, mode: c_uint) -> c_int { libScePosix, sceKernelFchmod as errno }
    fn utimes(path: Path, times: &Times) -> c_int { libScePosix, sceKernelUtimes as errno }
    fn futimes(file: c_int, times: &Times) -> c_int { libScePosix, sceKernelFutimes as errno }
}

functions! {
    import "libkernel" {
        fn lstat(path: Path, status: &Opaque) -> c_int;
        fn access(path: Path, mode: c_int) -> c_int;
        fn gettimeofday(now: &mut [i64; 2], zone: usize) -> c_int;
    }
}

/// Two `struct timeval`s: the last access and the last change of the contents.
type Times = [[i64; 2]; 2];

const TIMES: Times = [[1_000_000_000, 0], [1_500_000_000, 0]];
const SECONDS_IN_A_DAY: i64 = 24 * 60 * 60;

// SAFETY: the bodies own nothing, and stay in a scratch folder.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("fstat-gives-the-type-and-the-size", &fstat, Spec, |probe| {
            let status = opened(probe, b"abcde", ABI.O_RDONLY)?.0.status()?;
            probe.equal("the type", kind(status), ABI.S_IFREG)?;
            probe.equal("the size", status.get(ABI.st_size), 5)
        }),
        Check::new("fstat-knows-a-folder", &fstat, Spec, |probe| {
            let folder = Descriptor::open(probe, Scratch::new(probe)?.root(), ABI.O_RDONLY)?;
            probe.equal("the type", kind(folder.status()?), ABI.S_IFDIR)
        }),
        Check::new("fstat-refuses-an-unopened-file", &fstat, Spec, |probe| {
            probe.refuses("fstat", ABI.EBADF, || fstat(NO_DESCRIPTOR, probe.opaque()))
        }),
        Check::new("stat-gives-a-new-file-todays-times", &stat, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            is_new(probe, scratch.status(scratch.file("file", b"x")?)?)
        }),
        Check::new("fstat-gives-a-new-file-todays-times", &fstat, Spec, |probe| {
            is_new(probe, opened(probe, b"x", ABI.O_RDONLY)?.0.status()?)
        }),
        Check::new("stat-gives-a-new-folder-todays-time", &stat, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            is_today(probe, scratch.status(scratch.root())?, "st_mtime", ABI.st_mtime)
        }),
        Check::new("lstat-of-a-file-is-its-stat", &lstat, Spec, |probe| {
            let (path, status) = (Scratch::new(probe)?.file("file", b"abcde")?, probe.opaque());
            if_permitted(probe, "lstat", || lstat(path, status))?;
            let seen = (kind(status), status.get(ABI.st_size));
            probe.equal("the type and the size", seen, (ABI.S_IFREG, 5))
        }),
        Check::new("access-finds-only-what-exists", &access, Spec, |probe| {
            let scratch = Scratch::new(probe)?;
            let (file, missing) = (scratch.file("file", b"x")?, scratch.path("missing")?);
            if_permitted(probe, "access", || access(file, ABI.R_OK))?;
            probe.refuses("a missing file", ABI.ENOENT, || access(missing, ABI.F_OK))
        }),
        Check::new("chmod-sets-the-permissions", &chmod, Spec, |probe| {
            let (file, path) = opened(probe, b"x", ABI.O_RDWR)?;
            keeps_permissions(probe, file, "chmod", |mode| chmod(path, mode))
        }),
        Check::new("fchmod-sets-the-permissions", &fchmod, Spec, |probe| {
            let (file, _) = opened(probe, b"x", ABI.O_RDWR)?;
            keeps_permissions(probe, file, "fchmod", |mode| fchmod(file.number, mode))
        }),
        Check::new("utimes-sets-both-times", &utimes, Spec, |probe| {
            let (file, path) = opened(probe, b"x", ABI.O_RDWR)?;
            if_permitted(probe, "utimes", || utimes(path, &TIMES))?;
            has_the_times(probe, file)
        }),
        Check::new("futimes-sets-both-times", &futimes, Derived, |probe| {
            let (file, _) = opened(probe, b"x", ABI.O_RDWR)?;
            if_permitted(probe, "futimes", || futimes(file.number, &TIMES))?;
            has_the_times(probe, file)
        }),
    ]
};

fn kind(status: &Opaque) -> c_int {
    status.get(ABI.st_mode) as c_int & ABI.S_IFMT
}

fn is_new(probe: &Probe, status: &Opaque) -> Outcome {
    [("st_mtime", ABI.st_mtime), ("st_atime", ABI.st_atime), ("st_ctime", ABI.st_ctime)]
        .into_iter()
        .try_for_each(|(name, field)| is_today(probe, status, name, field))
}

/// A day allows for a file server's clock, and for a pause of the run.
fn is_today(probe: &Probe, status: &Opaque, name: &str, seconds: Field) -> Outcome {
    let mut now = [0; 2];
    // SAFETY: it writes only `now`.
    if unsafe { gettimeofday(&mut now, 0) } != 0 || now[0] < SECONDS_IN_A_DAY {
        return probe.skip("gettimeofday gives no date");
    }
    let is_near = now[0].abs_diff(status.get(seconds) as i64) < SECONDS_IN_A_DAY as u64;
    probe.equal(format_args!("{name} is within a day of now"), is_near, true)?;
    let nanoseconds = status.get(Field { offset: seconds.offset + 8, size: 8 });
    probe.equal(
        format_args!("{name} has under 10^9 nanoseconds"),
        nanoseconds < 1_000_000_000,
        true,
    )
}

fn keeps_permissions(
    probe: &Probe,
    file: Descriptor<'_>,
    what: &str,
    set: impl Fn(c_uint) -> c_int,
) -> Outcome {
    [0o444, 0o666].into_iter().try_for_each(|mode| {
        if_permitted(probe, what, || set(mode))?;
        probe.equal("the permissions", file.status()?.get(ABI.st_mode) & 0o777, mode as usize)
    })
}

fn has_the_times(probe: &Probe, file: Descriptor<'_>) -> Outcome {
    let status = file.status()?;
    let seen = [ABI.st_atime, ABI.st_mtime].map(|field| status.get(field) as i64);
    probe.equal("the times are those given", seen == TIMES.map(|[seconds, _]| seconds), true)
}
