//! The process's identity, limits and use of the machine.

use super::process::{getpid, sysconf};
use super::scheduling::offered;
use super::support::child::Child;
use super::support::*;

functions! {
    import "libkernel" {
        fn getppid() -> c_int;
        fn getsid(process: c_int) -> c_int;
        fn getuid() -> c_uint;
        fn geteuid() -> c_uint;
        fn getgid() -> c_uint;
        fn getegid() -> c_uint;
        fn getgroups(room: c_int, groups: *mut c_uint) -> c_int;
        fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
        fn setrlimit(resource: c_int, limits: &[u64; 2]) -> c_int;
        fn getrusage(who: c_int, usage: &mut [i64; 40]) -> c_int;
        fn getpriority(which: c_int, who: c_uint) -> c_int;
        fn setpriority(which: c_int, who: c_uint, value: c_int) -> c_int;
        fn sceKernelUuidCreate(uuid: &mut [u8; 16]) -> c_int;
        fn sceKernelError(number: c_int) -> c_int;
        fn sceKernelGettimezone(zone: &mut [c_int; 2]) -> c_int;
        fn sceKernelConvertUtcToLocaltime(utc: i64, local: &mut i64, zone: &Opaque, saving: &Opaque) -> c_int;
        fn sceKernelConvertLocaltimeToUtc(local: i64, hint: i64, utc: &mut i64, zone: &Opaque, saving: &Opaque) -> c_int;
    }
    lookup "libc" {
        fn getauxval(entry: usize) -> usize;
    }
}

const A_TIME: i64 = 1_700_000_000;
const A_DAY: i64 = 86_400;

pub static SECTION: Section =
    Section::new("098-process", "The process", "Its ids, its limits and its usage", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, and what cannot be undone is done in a child, by system calls alone.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("child-knows-its-parent", &getppid, Spec, |probe| {
            let parent = getpid();
            in_a_child(probe, "its parent is this process", || {
                getppid() == parent && getpid() != parent
            })
        })
        .listed_on(&HOST),
        Check::new("session-is-found-by-id", &getsid, Spec, |probe| {
            probe.status("that of no process", offered(probe, getsid(c_int::MAX))?, ABI.ESRCH)?;
            probe.equal(
                "0 means this process",
                getsid(0) == getsid(getpid()) && getsid(0) != -1,
                true,
            )
        }),
        // The numbers are those of `AT_UID` and its kin.
        Check::new("user-is-the-kernels", &getuid, Spec, |probe| is_given(probe, getuid(), 11))
            .listed_on(&LINUX),
        Check::new("effective-user-is-the-kernels", &geteuid, Spec, |probe| {
            is_given(probe, geteuid(), 12)
        })
        .listed_on(&LINUX),
        Check::new("group-is-the-kernels", &getgid, Spec, |probe| is_given(probe, getgid(), 13))
            .listed_on(&LINUX),
        Check::new("effective-group-is-the-kernels", &getegid, Spec, |probe| {
            is_given(probe, getegid(), 14)
        })
        .listed_on(&LINUX),
        Check::new("groups-are-counted-first", &getgroups, Spec, |probe| {
            let count = probe.succeeds("getgroups", || getgroups(0, core::ptr::null_mut()))?;
            let room = probe.lasting_bytes(4 * count.max(0) as usize + 4).as_mut_ptr().cast();
            probe.equal("it lists as many", getgroups(count + 1, room) == count, true)?;
            probe.refuses("room for -1", ABI.EINVAL, || getgroups(-1, room))
        })
        .listed_on(&HOST),
        Check::new("soft-limit-is-within-the-hard", &getrlimit, Spec, |probe| {
            let mut limits = [1, 0];
            probe.status(
                "getrlimit",
                offered(probe, getrlimit(ABI.RLIMIT_NOFILE, &mut limits))?,
                0,
            )?;
            probe.equal("it is", (3..=limits[1]).contains(&limits[0]), true)?;
            probe.refuses("resource 1000", ABI.EINVAL, || getrlimit(1000, &mut limits))
        }),
        Check::new("limit-is-lowered", &setrlimit, Spec, |probe| {
            let mut limits = [0; 2];
            must!(probe, getrlimit(ABI.RLIMIT_FSIZE, &mut limits));
            let lower = [limits[1].min(5 << 32) / 2, limits[1].min(5 << 32)];
            in_a_child(probe, "it is kept, and a soft limit above the hard is refused", || {
                or_errno(setrlimit(ABI.RLIMIT_FSIZE, &[2, 1])) == ABI.EINVAL
                    && setrlimit(ABI.RLIMIT_FSIZE, &lower) == 0
                    && getrlimit(ABI.RLIMIT_FSIZE, &mut limits) == 0
                    && limits == lower
            })
        })
        .listed_on(&HOST),
        Check::new("usage-has-two-times", &getrusage, Spec, |probe| {
            let mut usage = [-1; 40];
            probe.status(
                "getrusage",
                offered(probe, getrusage(ABI.RUSAGE_SELF, &mut usage))?,
                0,
            )?;
            let is_time = |time: &[i64]| time[0] >= 0 && (0..1_000_000).contains(&time[1]);
            probe.equal("both are well formed", usage[..4].chunks(2).all(is_time), true)?;
            probe.refuses("that of 1000", ABI.EINVAL, || getrusage(1000, &mut usage))
        }),
        Check::new("niceness-is-in-range", &getpriority, Spec, |probe| {
            probe.status("a kind of 99", offered(probe, getpriority(99, 0))?, ABI.EINVAL)?;
            probe.equal(
                "it is from -20 to 20",
                (-20..=20).contains(&getpriority(ABI.PRIO_PROCESS, 0)),
                true,
            )
        }),
        Check::new("niceness-is-raised", &setpriority, Spec, |probe| {
            let nicer = (getpriority(ABI.PRIO_PROCESS, 0) + 1).min(19);
            in_a_child(probe, "it is kept", || {
                setpriority(ABI.PRIO_PROCESS, 0, nicer) == 0
                    && getpriority(ABI.PRIO_PROCESS, 0) == nicer
            })
        })
        .listed_on(&HOST),
        Check::new("limits-reach-the-standards-minimums", &sysconf, Spec, |probe| {
            let minimums = [
                ("_SC_ARG_MAX", ABI._SC_ARG_MAX, 4096),
                ("_SC_CLK_TCK", ABI._SC_CLK_TCK, 1),
                ("_SC_NGROUPS_MAX", ABI._SC_NGROUPS_MAX, 8),
                ("_SC_NPROCESSORS_ONLN", ABI._SC_NPROCESSORS_ONLN, 1),
                ("_SC_SEM_VALUE_MAX", ABI._SC_SEM_VALUE_MAX, 32_767),
                ("_SC_THREAD_DESTRUCTOR_ITERATIONS", ABI._SC_THREAD_DESTRUCTOR_ITERATIONS, 4),
                ("_SC_THREAD_KEYS_MAX", ABI._SC_THREAD_KEYS_MAX, 128),
            ];
            for (what, name, least) in minimums {
                probe.within(what, probe.succeeds(what, || sysconf(name))?, least..)?;
            }
            let (mut limits, attributes) = ([0; 2], super::attributes::THREAD.object(probe)?);
            must!(probe, getrlimit(ABI.RLIMIT_NOFILE, &mut limits));
            probe.equal(
                "_SC_OPEN_MAX is the soft limit",
                sysconf(ABI._SC_OPEN_MAX) as u64 == limits[0],
                true,
            )?;
            let (set, least) = (
                &super::attributes::pthread_attr_setstacksize,
                sysconf(ABI._SC_THREAD_STACK_MIN) as usize,
            );
            probe.status("a stack of _SC_THREAD_STACK_MIN", set(attributes, least), 0)
        })
        .listed_on(&HOST),
        Check::new("uuids-differ", &sceKernelUuidCreate, Implementations, |probe| {
            let [mut first, mut second] = [[0; 16]; 2];
            must!(probe, sceKernelUuidCreate(&mut first));
            must!(probe, sceKernelUuidCreate(&mut second));
            probe.equal("two are the same", first == second, false)
        })
        .listed_on(&CONSOLE),
        Check::new("error-number-becomes-a-code", &sceKernelError, Implementations, |probe| {
            probe.equal(
                "0 and ENOENT",
                [sceKernelError(0), sceKernelError(ABI.ENOENT)],
                [0, sce_error(ABI.ENOENT)],
            )
        })
        .listed_on(&CONSOLE),
        Check::new("time-zone-is-within-a-day", &sceKernelGettimezone, Implementations, |probe| {
            let mut zone = [c_int::MAX; 2];
            must!(probe, sceKernelGettimezone(&mut zone));
            probe.within("the minutes west", zone[0], -1440..=1440)
        })
        .listed_on(&CONSOLE),
        Check::new(
            "local-time-is-within-a-day",
            &sceKernelConvertUtcToLocaltime,
            Implementations,
            |probe| {
                let mut local = 0;
                must!(
                    probe,
                    sceKernelConvertUtcToLocaltime(
                        A_TIME,
                        &mut local,
                        probe.opaque(),
                        probe.opaque()
                    )
                );
                probe.within("the local time", local, A_TIME - A_DAY..=A_TIME + A_DAY)
            },
        )
        .listed_on(&CONSOLE),
        Check::new("local-time-converts-back", &sceKernelConvertLocaltimeToUtc, Assumed, |probe| {
            let (mut local, mut utc) = (A_TIME, 0);
            must!(
                probe,
                sceKernelConvertUtcToLocaltime(A_TIME, &mut local, probe.opaque(), probe.opaque())
            );
            must!(
                probe,
                sceKernelConvertLocaltimeToUtc(local, -1, &mut utc, probe.opaque(), probe.opaque())
            );
            probe.equal("the time", utc, A_TIME)
        })
        .listed_on(&CONSOLE),
    ]
};

/// # Safety
///
/// As for [`Child::start`].
unsafe fn in_a_child(probe: &Probe, what: &str, holds: impl FnOnce() -> bool) -> Outcome {
    // SAFETY: `holds` calls only what is safe after a `fork`.
    let status = unsafe { Child::start(probe, || (!holds()).into()) }?.status(probe)?;
    probe.equal(format_args!("in a child, {what}"), status == 0, true)
}

/// The id is the one that Linux gave the program at its start.
fn is_given(probe: &Probe, id: c_uint, entry: usize) -> Outcome {
    // SAFETY: it takes only a number.
    probe.equal(
        "it is the id in the auxiliary vector",
        id as usize == unsafe { getauxval(entry) },
        true,
    )
}
