//! Descriptors and pipes.

use super::scratch::*;
use super::support::*;

spellings! {
    fn dup2(file: c_int, onto: c_int) -> c_int { underscore }
    fn fcntl(file: c_int, command: c_int, argument: c_int) -> c_int {
        libScePosix, underscore, sceKernelFcntl as errno
    }
    fn flock(file: c_int, operation: c_int) -> c_int { libScePosix, sceKernelFlock as errno }
    fn getdtablesize() -> c_int { libScePosix }
    fn select(
        count: c_int, readers: &mut Set, writers: &mut Set, errors: usize, limit: &mut [i64; 2],
    ) -> c_int { libScePosix }
}

functions! {
    import "libkernel" {
        pub fn dup(file: c_int) -> c_int;
        fn pipe(ends: &mut [c_int; 2]) -> c_int;
        fn poll(watch: &mut Watch, count: usize, milliseconds: c_int) -> c_int;
        fn pselect(
            count: c_int, readers: &mut Set, writers: usize, errors: usize, limit: &Timespec,
            mask: usize,
        ) -> c_int;
    }
}

/// `fd_set`.
type Set = [u64; 16];

/// `struct pollfd`.
#[repr(C)]
struct Watch {
    file: c_int,
    wanted: i16,
    seen: i16,
}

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
            let Some(copy) = copy_of(probe, file)? else { return Ok(()) };
            file.seek(4, ABI.SEEK_SET, 4)?;
            copy.yields(b"ef")
        }),
        Check::new("dup-outlives-the-original", &dup, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let Some(copy) = copy_of(probe, file)? else { return Ok(()) };
            file.close()?;
            copy.yields(b"abc")
        }),
        Check::new("dup2-replaces-its-target", &dup2, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let (target, _) = opened(probe, b"other", ABI.O_RDONLY)?;
            let call = || dup2(file.number, target.number);
            let Some(result) = privileged(probe, "dup2", ABI.EPERM, call)? else { return Ok(()) };
            probe.equal("the result is the target", result == target.number, true)?;
            target.yields(b"abc")
        }),
        Check::new("dupfd-starts-at-its-floor", &fcntl, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let floor = file.number + 5;
            let call = || fcntl(file.number, ABI.F_DUPFD, floor);
            let Some(copy) = privileged(probe, "F_DUPFD", ABI.EINVAL, call)? else { return Ok(()) };
            let copy = Descriptor::from_call(probe, "fcntl", || copy)?;
            probe.equal("it is at the floor or above", copy.number >= floor, true)?;
            copy.yields(b"abc")
        })
        .needs(COPIES),
        Check::new("flags-are-those-of-the-open", &fcntl, Spec, |probe| {
            let flags = ABI.O_RDWR | ABI.O_APPEND;
            let seen = fcntl(opened(probe, b"abc", flags)?.0.number, ABI.F_GETFL, 0);
            probe.equal("the flags", seen & (ABI.O_ACCMODE | ABI.O_APPEND | ABI.O_NONBLOCK), flags)
        }),
        Check::new("close-on-exec-is-per-descriptor", &fcntl, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let call = || fcntl(file.number, ABI.F_SETFD, ABI.FD_CLOEXEC);
            let Some(_) = privileged(probe, "F_SETFD", ABI.EINVAL, call)? else { return Ok(()) };
            probe.equal("its flags", fcntl(file.number, ABI.F_GETFD, 0), ABI.FD_CLOEXEC)?;
            let Some(copy) = copy_of(probe, file)? else { return Ok(()) };
            let flags = [file, copy].map(|each| fcntl(each.number, ABI.F_GETFD, 0));
            probe.equal("the flags of it and its copy", flags, [ABI.FD_CLOEXEC, 0])
        })
        .needs(COPIES),
        Check::new("dup2-onto-itself-changes-nothing", &dup2, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let call = || dup2(file.number, file.number);
            let Some(result) = privileged(probe, "dup2", ABI.EPERM, call)? else { return Ok(()) };
            probe.equal("the result is the descriptor", result == file.number, true)?;
            file.yields(b"abc")
        }),
        Check::new("failed-dup2-keeps-its-target", &dup2, Spec, |probe| {
            let (target, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let error = or_errno(dup2(NO_DESCRIPTOR, target.number));
            if !(ABI.is_console && error == ABI.EPERM) {
                probe.status("the error", error, ABI.EBADF)?;
            }
            target.yields(b"abc")
        })
        .needs(COPIES),
        Check::new("open-takes-the-lowest-free-number", &open, Spec, |probe| {
            let (first, path) = opened(probe, b"abc", ABI.O_RDONLY)?;
            Descriptor::open(probe, path, ABI.O_RDONLY).and(first.close())?;
            let again = Descriptor::open(probe, path, ABI.O_RDONLY)?;
            probe.equal("it is at or below the closed one", again.number <= first.number, true)
        }),
        Check::new("second-close-is-refused", &close, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            file.close()?;
            probe.refuses("close", ABI.EBADF, || close(file.number))
        }),
        Check::new("append-can-be-switched-on", &fcntl, Spec, |probe| {
            let (file, path) = opened(probe, b"abc", ABI.O_WRONLY)?;
            probe.succeeds("fcntl", || fcntl(file.number, ABI.F_SETFL, ABI.O_APPEND))?;
            file.put(b"X")?;
            holds(probe, path, b"abcX")
        }),
        Check::new("table-has-room-for-what-is-open", &getdtablesize, Derived, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            probe.equal("the size is above an open descriptor", getdtablesize() > file.number, true)
        }),
        Check::new("flock-excludes-other-opens", &flock, Derived, |probe| {
            let (first, path) = opened(probe, b"abc", ABI.O_RDWR)?;
            let second = Descriptor::open(probe, path, ABI.O_RDWR)?;
            let take = |file: Descriptor, kind| flock(file.number, kind | ABI.LOCK_NB);
            if_permitted(probe, "flock", || take(first, ABI.LOCK_SH))?;
            probe.completes("a second shared lock", || take(second, ABI.LOCK_SH))?;
            probe.refuses("an exclusive lock", ABI.EAGAIN, || take(second, ABI.LOCK_EX))?;
            must!(probe, flock(first.number, ABI.LOCK_UN));
            probe.completes("an exclusive lock afterwards", || take(second, ABI.LOCK_EX))
        }),
        Check::new("select-finds-a-file-always-ready", &select, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDWR)?;
            let set = set_of(probe, file)?;
            let (mut readers, mut writers) = (set, set);
            let count = select(file.number + 1, &mut readers, &mut writers, 0, &mut [0, 0]);
            probe.equal("the count", count, 2)?;
            probe.equal("both sets hold just the file", [readers, writers] == [set, set], true)
        }),
        Check::new("select-refuses-a-closed-descriptor", &select, Spec, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let mut set = set_of(probe, file)?;
            file.close()?;
            let call = || select(file.number + 1, &mut set, &mut [0; 16], 0, &mut [0, 0]);
            probe.refuses("select", ABI.EBADF, call)
        }),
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
            let flags = fcntl(reader.number, ABI.F_GETFL, 0);
            probe.equal("the flag", flags & ABI.O_NONBLOCK, ABI.O_NONBLOCK)?;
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
        Check::new("pselect-sees-bytes-arrive", &pselect, Spec, |probe| {
            let [reader, writer] = ends(probe)?;
            for ready in [0, 1] {
                let (mut readers, limit) = (set_of(probe, reader)?, Timespec::default());
                let count = pselect(reader.number + 1, &mut readers, 0, 0, &limit, 0);
                let left = readers.iter().map(|word| word.count_ones() as c_int).sum();
                probe.equal(
                    "the count, and the bits left in the set",
                    (count, left),
                    (ready, ready),
                )?;
                writer.put(b"x")?;
            }
            Ok(())
        })
        .needs(PIPES),
    ]
};

/// The result of a call that copies or marks a descriptor. A console refuses those to a title with
/// this error (fpPS4, `sys/vfs/kern_descrip.pas`). That passes, and gives `None`.
fn privileged(
    probe: &Probe,
    what: &str,
    refusal: c_int,
    call: impl FnOnce() -> c_int,
) -> Outcome<Option<c_int>> {
    probe.set_errno(0);
    let (result, errno) = (call(), probe.errno());
    if ABI.is_console && (result, errno) == (-1, refusal) {
        probe.note(None, format_args!("{what} is refused, as on a console"));
        return Ok(None);
    }
    if_permitted(probe, what, || (probe.set_errno(errno), result).1).map(Some)
}

fn copy_of<'a>(probe: &'a Probe, file: Descriptor<'_>) -> Outcome<Option<Descriptor<'a>>> {
    // SAFETY: it takes only a number.
    let copy = privileged(probe, "dup", ABI.EPERM, || unsafe { dup(file.number) })?;
    copy.map(|copy| Descriptor::from_call(probe, "dup", || copy)).transpose()
}

fn set_of(probe: &Probe, file: Descriptor<'_>) -> Outcome<Set> {
    let mut set = Set::default();
    match set.get_mut(file.number as usize / 64) {
        Some(word) => *word = 1 << (file.number % 64),
        None => return probe.skip("the descriptor is too high for a set"),
    }
    Ok(set)
}

/// A pipe's reading and writing ends.
fn ends<'a>(probe: &'a Probe) -> Outcome<[Descriptor<'a>; 2]> {
    let mut ends = [0; 2];
    // SAFETY: it writes only `ends`.
    if_permitted(probe, "pipe", || unsafe { pipe(&mut ends) })?;
    let [reader, writer] = ends.map(|end| Descriptor::from_call(probe, "pipe", || end));
    Ok([reader?, writer?])
}
