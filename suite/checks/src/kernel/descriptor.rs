//! Descriptors and pipes.

use super::scratch::{Descriptor, close, lseek, opened, read};
use super::support::*;

functions! {
    import "libkernel" {
        fn dup(file: c_int) -> c_int;
        fn dup2(file: c_int, onto: c_int) -> c_int;
        fn fcntl(file: c_int, command: c_int, ...) -> c_int;
        fn pipe(ends: &mut [c_int; 2]) -> c_int;
        fn poll(watch: &mut Watch, count: usize, milliseconds: c_int) -> c_int;
    }
}

/// `struct pollfd`.
#[repr(C)]
struct Watch {
    file: c_int,
    wanted: i16,
    seen: i16,
}

/// Where `dup` is forbidden, so are the commands of `fcntl` that copy or mark a descriptor.
const COPIES: &[&str] = &["042-descriptor/dup-shares-the-offset"];
const PIPES: &[&str] = &["042-descriptor/pipe-keeps-bytes-in-order"];

pub static SECTION: Section =
    Section::new("042-descriptor", "Descriptors and pipes", "Copies, flags and readiness", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and use only descriptors that they opened.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("closed-descriptor-is-refused", &close, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            file.close()?;
            probe.refuses("lseek", ABI.EBADF, || lseek(file.number, 0, ABI.SEEK_CUR))
        }),
        Check::new("two-opens-have-two-offsets", &read, Spec, |probe| {
            let (first, path) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let second = Descriptor::open(probe, path, ABI.O_RDONLY)?;
            first.yields(b"abc").and_then(|()| second.yields(b"abc"))
        }),
        Check::new("dup-shares-the-offset", &dup, Spec, |probe| {
            let (file, _) = opened(probe, b"abcdef", ABI.O_RDONLY)?;
            let copy = copy_of(probe, file)?;
            file.seek(4, ABI.SEEK_SET, 4)?;
            copy.yields(b"ef")
        }),
        Check::new("dup-outlives-the-original", &dup, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let copy = copy_of(probe, file)?;
            file.close()?;
            copy.yields(b"abc")
        }),
        Check::new("dup2-replaces-its-target", &dup2, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let (target, _) = opened(probe, b"other", ABI.O_RDONLY)?;
            let result = if_permitted(probe, "dup2", || dup2(file.number, target.number))?;
            probe.equal("the result is the target", result == target.number, true)?;
            target.yields(b"abc")
        }),
        Check::new("dupfd-starts-at-its-floor", &fcntl, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let floor = file.number + 5;
            let copy =
                Descriptor::from_call(probe, "fcntl", || fcntl(file.number, ABI.F_DUPFD, floor))?;
            probe.equal("it is at the floor or above", copy.number >= floor, true)?;
            copy.yields(b"abc")
        })
        .needs(COPIES),
        Check::new("flags-are-those-of-the-open", &fcntl, Spec, |probe| {
            let flags = ABI.O_RDWR | ABI.O_APPEND;
            let seen = fcntl(opened(probe, b"abc", flags)?.0.number, ABI.F_GETFL);
            probe.equal("the flags", seen & (ABI.O_ACCMODE | ABI.O_APPEND | ABI.O_NONBLOCK), flags)
        }),
        Check::new("close-on-exec-is-per-descriptor", &fcntl, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            probe.succeeds("fcntl", || fcntl(file.number, ABI.F_SETFD, ABI.FD_CLOEXEC))?;
            let copy = copy_of(probe, file)?;
            let flags = [file, copy].map(|each| fcntl(each.number, ABI.F_GETFD));
            probe.equal("the flags of it and its copy", flags, [ABI.FD_CLOEXEC, 0])
        })
        .needs(COPIES),
        Check::new("pipe-keeps-bytes-in-order", &pipe, Spec, |probe| {
            let [reader, writer] = ends(probe)?;
            writer.put(b"ab").and_then(|()| writer.put(b"cd"))?;
            reader.yields(b"abcd")
        }),
        Check::new("pipe-ends-when-its-writer-closes", &pipe, Spec, |probe| {
            let [reader, writer] = ends(probe)?;
            writer.put(b"ab").and_then(|()| writer.close())?;
            reader.yields(b"ab").and_then(|()| reader.yields(b""))
        }),
        Check::new("empty-pipe-makes-a-reader-wait", &pipe, Spec, |probe| {
            let [Descriptor { number, .. }, writer] = ends(probe)?;
            let waiter = probe.blocks("the read", move || read(number, &mut 0, 1))?;
            writer.put(b"x")?;
            probe.equal("the bytes read", waiter.returns_within(PATIENCE)?, 1)
        }),
        Check::new("nonblocking-pipe-says-try-again", &fcntl, Spec, |probe| {
            let [reader, _] = ends(probe)?;
            probe.succeeds("fcntl", || fcntl(reader.number, ABI.F_SETFL, ABI.O_NONBLOCK))?;
            probe.refuses("the read", ABI.EAGAIN, || read(reader.number, &mut 0, 1))
        })
        .needs(PIPES),
        Check::new("pipe-has-no-offset", &lseek, Spec, |probe| {
            let [reader, _] = ends(probe)?;
            probe.refuses("lseek", ABI.ESPIPE, || lseek(reader.number, 0, ABI.SEEK_CUR))
        })
        .needs(PIPES),
        Check::new("poll-sees-bytes-arrive", &poll, Spec, |probe| {
            let [reader, writer] = ends(probe)?;
            let mut watch = Watch { file: reader.number, wanted: ABI.POLLIN as i16, seen: -1 };
            probe.equal(
                "the count and events before",
                (poll(&mut watch, 1, 0), watch.seen),
                (0, 0),
            )?;
            writer.put(b"x")?;
            let after = (poll(&mut watch, 1, 0), watch.seen);
            probe.equal("the count and events after", after, (1, watch.wanted))
        })
        .needs(PIPES),
        Check::new("poll-waits-out-its-timeout", &poll, Spec, |probe| {
            let mut watch =
                Watch { file: ends(probe)?[0].number, wanted: ABI.POLLIN as i16, seen: 0 };
            let wait = || poll(&mut watch, 1, MOMENT.as_millis() as c_int);
            probe.equal("the count", probe.takes_a_moment("poll", wait)?, 0)
        })
        .needs(PIPES),
    ]
};

/// A console keeps these calls for privileged processes (fpPS4, `sys/vfs/kern_descrip.pas`).
fn if_permitted(probe: &Probe, what: &str, call: impl FnOnce() -> c_int) -> Outcome<c_int> {
    probe.set_errno(0);
    match (call(), probe.errno()) {
        (-1, errno) if errno == ABI.EPERM => {
            probe.skip(format_args!("this process may not call {what}"))
        }
        (result, errno) => probe.succeeded(what, result, errno),
    }
}

fn copy_of<'a>(probe: &'a Probe, file: Descriptor<'_>) -> Outcome<Descriptor<'a>> {
    // SAFETY: it takes only a number.
    let copy = if_permitted(probe, "dup", || unsafe { dup(file.number) })?;
    Descriptor::from_call(probe, "dup", || copy)
}

/// A pipe's reading and writing ends.
fn ends<'a>(probe: &'a Probe) -> Outcome<[Descriptor<'a>; 2]> {
    let mut ends = [0; 2];
    // SAFETY: it writes only `ends`.
    unsafe { must!(probe, pipe(&mut ends)) };
    let [reader, writer] = ends.map(|end| Descriptor::from_call(probe, "pipe", || end));
    Ok([reader?, writer?])
}
