//! A thread's priority, processors, name and clock, and FreeBSD's other additions to threads.

use faultpad_core::Subject;

use super::attributes::{THREAD, pthread_attr_setinheritsched, pthread_attr_setschedpolicy};
use super::condition;
use super::lock_attributes::{MUTEX, pthread_mutexattr_gettype, pthread_mutexattr_settype};
use super::mutex::{holding, mutex, pthread_mutex_lock, pthread_mutex_unlock};
use super::support::attributes::{Getter, Setter, supported};
use super::support::*;
use super::thread::{Entry, JOINS, Thread, as_entry, join, pthread_self, spawn};
use super::time::now;

/// A `cpu_set_t` of any platform. The `sce` calls take only its first word.
type Processors = [u64; 16];

// A `struct sched_param` begins with its priority, and may be longer.
spellings! {
    pub fn pthread_setschedparam(thread: Thread, policy: c_int, priority: &[c_int; 16]) -> c_int { libScePosix, scePthreadSetschedparam as code }
    pub fn pthread_getschedparam(thread: Thread, policy: &mut c_int, priority: &mut [c_int; 16]) -> c_int { libScePosix, scePthreadGetschedparam as code }
    fn pthread_attr_setschedparam(object: &Opaque, priority: &[c_int; 16]) -> c_int { libScePosix, scePthreadAttrSetschedparam as code }
    fn pthread_attr_getschedparam(object: &Opaque, priority: &mut [c_int; 16]) -> c_int { libScePosix, scePthreadAttrGetschedparam as code }
    pub fn pthread_setprio(thread: Thread, priority: c_int) -> c_int { libScePosix, scePthreadSetprio as code }
    fn pthread_getprio(thread: Thread) -> c_int {
        libScePosix,
        scePthreadGetprio(Thread, &mut c_int) -> c_int as {
            let mut priority = -1;
            (scePthreadGetprio(thread, &mut priority), priority).1
        }
    }
    fn sched_getparam(process: c_int, priority: &mut [c_int; 16]) -> c_int { libScePosix }
    fn sched_setparam(process: c_int, priority: &[c_int; 16]) -> c_int { libScePosix }
    fn sched_yield() -> c_int { libScePosix }
    fn pthread_yield() { libScePosix, scePthreadYield as plain }
    fn pthread_setconcurrency(level: c_int) -> c_int { libScePosix, scePthreadSetconcurrency as code }
    fn pthread_getconcurrency() -> c_int { libScePosix, scePthreadGetconcurrency as plain }
    fn pthread_getcpuclockid(thread: Thread, clock: &mut c_int) -> c_int { libScePosix, scePthreadGetcpuclockid as code }
    fn pthread_setaffinity_np(thread: Thread, size: usize, set: &Processors) -> c_int {
        scePthreadSetaffinity as (code: thread, first_word(size, set)[0])
    }
    fn pthread_getaffinity_np(thread: Thread, size: usize, set: &mut Processors) -> c_int {
        scePthreadGetaffinity as (code: thread, first_word(size, set))
    }
    fn pthread_attr_setaffinity_np(object: &Opaque, size: usize, set: &Processors) -> c_int {
        scePthreadAttrSetaffinity as (code: object, first_word(size, set)[0])
    }
    fn pthread_attr_getaffinity_np(object: &Opaque, size: usize, set: &mut Processors) -> c_int {
        scePthreadAttrGetaffinity as (code: object, first_word(size, set))
    }
    fn pthread_rename_np(thread: Thread, name: *const c_char) -> c_int { libScePosix, scePthreadRename as code }
    fn pthread_set_name_np(thread: Thread, name: *const c_char) { scePthreadSetName as plain }
    /// A console ignores the size.
    fn pthread_getname_np(thread: Thread, name: &mut [u8; 64], size: usize) -> c_int { libScePosix, scePthreadGetname as code }
    fn pthread_create_name_np(thread: &mut Thread, attributes: usize, entry: Entry, argument: usize, name: *const c_char) -> c_int { libScePosix }
    fn pthread_getthreadid_np() -> c_int { scePthreadGetthreadid as plain }
    fn pthread_cond_signalto_np(condition: &Opaque, thread: Thread) -> c_int { libScePosix, scePthreadCondSignalto as code }
    fn pthread_mutex_isowned_np(mutex: &Opaque) -> c_int { scePthreadMutexIsowned as plain }
    fn pthread_mutex_setspinloops_np(mutex: &Opaque, count: c_int) -> c_int { scePthreadMutexSetspinloops as code }
    fn pthread_mutex_getspinloops_np(mutex: &Opaque, count: &mut c_int) -> c_int { scePthreadMutexGetspinloops as code }
    fn pthread_mutex_setyieldloops_np(mutex: &Opaque, count: c_int) -> c_int { scePthreadMutexSetyieldloops as code }
    fn pthread_mutex_getyieldloops_np(mutex: &Opaque, count: &mut c_int) -> c_int { scePthreadMutexGetyieldloops as code }
    fn pthread_mutexattr_setkind_np(object: &Opaque, kind: c_int) -> c_int { scePthreadMutexattrSetkind as code }
}

functions! {
    import "libkernel" {
        fn sched_getscheduler(process: c_int) -> c_int;
        fn sched_setscheduler(process: c_int, policy: c_int, priority: &[c_int; 16]) -> c_int;
        fn sched_rr_get_interval(process: c_int, interval: &mut Timespec) -> c_int;
    }
    lookup "libc" {
        fn pthread_setname_np(thread: Thread, name: *const c_char) -> c_int;
    }
}

const OTHER_RENAME: &[&Subject] = &[pthread_setname_np.subject()];
const LINUX_SCHED_BATCH: c_int = 3;

pub static SECTION: Section = Section::new(
    "096-schedule",
    "Scheduling and names",
    "What a thread is given, it keeps",
    CHECKS,
)
.on_workers();

// SAFETY: the bodies own nothing, and change only their own threads, which end with the check.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("policy-and-priority-are-set", &pthread_setschedparam, Spec, |probe| {
            schedules().into_iter().try_for_each(|schedule| {
                adopt(probe, schedule)?;
                probe.equal("the policy and the priority", own_schedule(), schedule)
            })?;
            if ABI.is_console {
                return Ok(());
            }
            probe.status(
                "policy 1000",
                pthread_setschedparam(pthread_self(), 1000, &[0; 16]),
                ABI.EINVAL,
            )
        }),
        Check::new("new-thread-inherits-unless-told", &pthread_getschedparam, Spec, |probe| {
            let ([ours, other], _) = (schedules(), own_schedule());
            adopt(probe, ours)?;
            [(ABI.PTHREAD_INHERIT_SCHED, ours), (ABI.PTHREAD_EXPLICIT_SCHED, other)]
                .into_iter()
                .try_for_each(|(choice, wanted)| {
                    let attributes = THREAD.with(
                        probe,
                        &[
                            (&pthread_attr_setinheritsched, choice),
                            (&pthread_attr_setschedpolicy, other[0]),
                        ],
                    )?;
                    must!(probe, pthread_attr_setschedparam(attributes, &priority(other[1])));
                    let seen = join(
                        probe,
                        spawn(probe, Some(attributes), || {
                            own_schedule().iter().fold(0, |all, &it| all << 32 | it as u32 as usize)
                        })?,
                    )?;
                    probe.equal(
                        "the new thread's policy and priority",
                        [(seen >> 32) as c_int, seen as c_int],
                        wanted,
                    )
                })
        })
        .needs(JOINS),
        Check::new(
            "attributes-keep-the-priority",
            &pthread_attr_setschedparam,
            Spec,
            keep_the_priority,
        ),
        Check::new(
            "attributes-give-the-priority",
            &pthread_attr_getschedparam,
            Spec,
            keep_the_priority,
        ),
        Check::new("priority-is-set-alone", &pthread_setprio, Derived, |probe| {
            must!(probe, pthread_setprio(pthread_self(), 730));
            probe.equal("the priority", own_schedule()[1], 730)
        })
        .listed_on(&CONSOLE),
        Check::new("priority-is-read-alone", &pthread_getprio, Derived, |probe| {
            adopt(probe, schedules()[0])?;
            probe.equal("the priority", pthread_getprio(pthread_self()), schedules()[0][1])
        })
        .listed_on(&CONSOLE),
        Check::new("process-has-a-priority", &sched_getparam, Spec, |probe| {
            let mut seen = [-99; 16];
            probe.status("sched_getparam", offered(probe, sched_getparam(0, &mut seen))?, 0)?;
            probe.differs("the priority", seen[0], -99)
        }),
        Check::new("process-refuses-a-wild-priority", &sched_setparam, Spec, |probe| {
            probe.status(
                "priority 100000",
                offered(probe, sched_setparam(0, &priority(100_000)))?,
                ABI.EINVAL,
            )
        }),
        Check::new("process-has-a-policy", &sched_getscheduler, Spec, |probe| {
            probe.status(
                "the policy of no process",
                offered(probe, sched_getscheduler(c_int::MAX))?,
                ABI.ESRCH,
            )?;
            probe.within("our own", sched_getscheduler(0), 0..)
        }),
        Check::new("process-refuses-an-unknown-policy", &sched_setscheduler, Spec, |probe| {
            probe.status(
                "policy 1000",
                offered(probe, sched_setscheduler(0, 1000, &[0; 16]))?,
                ABI.EINVAL,
            )
        }),
        Check::new("time-slice-is-a-time", &sched_rr_get_interval, Spec, |probe| {
            let mut slice = Timespec::MALFORMED;
            probe.status("the call", offered(probe, sched_rr_get_interval(0, &mut slice))?, 0)?;
            probe.within("its nanoseconds", slice.nanoseconds, 0..1_000_000_000)
        }),
        Check::new("yield-succeeds", &sched_yield, Spec, |probe| {
            probe.completes("sched_yield", || sched_yield())
        }),
        Check::new("yield-lets-another-thread-run", &pthread_yield, Derived, |probe| {
            let has_run = probe.counter();
            let thread = spawn(probe, None, || has_run.swap(1, SeqCst))?;
            probe.eventually("the other thread has run", || {
                (pthread_yield(), has_run.load(SeqCst) == 1).1
            })?;
            join(probe, thread).map(drop)
        })
        .listed_on(&CONSOLE),
        Check::new("negative-concurrency-is-refused", &pthread_setconcurrency, Spec, |probe| {
            must!(probe, pthread_setconcurrency(0));
            probe.status("a level of -1", pthread_setconcurrency(-1), ABI.EINVAL)
        }),
        Check::new("concurrency-is-kept", &pthread_getconcurrency, Spec, |probe| {
            let before = pthread_getconcurrency();
            probe.defer(move || pthread_setconcurrency(before));
            let wanted = if pthread_setconcurrency(3) == ABI.EAGAIN { 0 } else { 3 };
            probe.equal("the level", pthread_getconcurrency(), wanted)
        }),
        Check::new("own-cpu-clock-is-the-thread-clock", &pthread_getcpuclockid, Spec, |probe| {
            let (mut clock, own) = (1000, ABI.CLOCK_THREAD_CPUTIME_ID);
            must!(probe, pthread_getcpuclockid(pthread_self(), &mut clock));
            probe.differs("the clock", clock, 1000)?;
            let (before, time, after) = (now(probe, own)?, now(probe, clock)?, now(probe, own)?);
            probe.equal("it lies between two readings", (before..=after).contains(&time), true)
        }),
        Check::new("thread-has-processors", &pthread_getaffinity_np, Derived, |probe| {
            probe.equal("it has none", own_processors(probe)? == [0; 16], false)
        }),
        Check::new("thread-is-bound-to-a-processor", &pthread_setaffinity_np, Derived, |probe| {
            let one = first_of(own_processors(probe)?);
            must!(probe, pthread_setaffinity_np(pthread_self(), set_size(), &one));
            probe.equal("it has only that one", own_processors(probe)? == one, true)
        }),
        Check::new(
            "attributes-keep-the-processors",
            &pthread_attr_setaffinity_np,
            Derived,
            keep_the_processors,
        )
        .listed_on(&CONSOLE),
        Check::new(
            "attributes-give-the-processors",
            &pthread_attr_getaffinity_np,
            Derived,
            keep_the_processors,
        )
        .listed_on(&CONSOLE),
        Check::new("name-is-set", &pthread_rename_np, Derived, |probe| {
            rename(probe, c"fifteen-letters")?;
            is_named(probe, pthread_self(), c"fifteen-letters")
        })
        .or(OTHER_RENAME),
        Check::new("name-ends-with-nul", &pthread_getname_np, Derived, |probe| {
            rename(probe, c"a-longer-name")?;
            rename(probe, c"short")?;
            let thread = pthread_self();
            probe.equal(
                "the name",
                faultpad_core::Bytes(&name_of(thread)[..6]),
                faultpad_core::Bytes(b"short\0"),
            )?;
            probe.equal(
                "another thread reads the same",
                probe.elsewhere(move || name_of(thread))?.starts_with(b"short\0"),
                true,
            )
        }),
        Check::new("name-is-set-with-no-result", &pthread_set_name_np, Derived, |probe| {
            pthread_set_name_np(pthread_self(), c"renamed".as_ptr());
            is_named(probe, pthread_self(), c"renamed")
        })
        .listed_on(&CONSOLE),
        Check::new(
            "thread-is-born-with-its-name",
            &pthread_create_name_np,
            Implementations,
            |probe| {
                let (gate, mut thread) = (probe.counter(), 0);
                let (entry, argument) = as_entry(probe, || super::thread::wait_at(gate));
                must!(
                    probe,
                    pthread_create_name_np(&mut thread, 0, entry, argument, c"newborn".as_ptr())
                );
                probe.differs("the new thread's id", thread, 0)?;
                let named = is_named(probe, thread, c"newborn");
                gate.store(1, SeqCst);
                join(probe, thread).and(named)
            },
        )
        .listed_on(&CONSOLE),
        Check::new("threads-have-their-own-numbers", &pthread_getthreadid_np, Derived, |probe| {
            let (ours, theirs) =
                (pthread_getthreadid_np(), probe.elsewhere(|| pthread_getthreadid_np())?);
            probe.equal(
                "ours stays, and differs from theirs",
                ours == pthread_getthreadid_np() && ours != theirs,
                true,
            )
        })
        .listed_on(&CONSOLE),
        Check::new(
            "signal-goes-to-the-waiter-named",
            &pthread_cond_signalto_np,
            Assumed,
            |probe| {
                let (gate, mut waiters, last) =
                    ((condition::WAIT.closed)(probe)?, waits::Waiters::new(probe), probe.counter());
                condition::WAIT.until_opened(probe, gate, || {
                    for count in 1..=3 {
                        waiters.start(move || {
                            (last.store(pthread_self(), SeqCst), (condition::WAIT.pass)(gate, None))
                                .1
                        })?;
                        probe.eventually("the waiter has the mutex", || {
                            gate.arrivals.load(SeqCst) == count
                        })?;
                    }
                    must!(probe, pthread_mutex_lock(gate.mutex));
                    gate.word.store(1, SeqCst);
                    let status = pthread_cond_signalto_np(gate.object, last.load(SeqCst));
                    must!(probe, pthread_mutex_unlock(gate.mutex));
                    probe.status("the signal", status, 0)?;
                    waiters.one_gives("after a signal to it", 2, 0)?;
                    waiters.stay_at("after that", 1)
                })?;
                waiters.all_give("after a broadcast", 0)
            },
        )
        .listed_on(&CONSOLE),
        Check::new("mutex-knows-its-owner", &pthread_mutex_isowned_np, Derived, |probe| {
            holding(probe, ABI.PTHREAD_MUTEX_NORMAL, |mutex| {
                let owns = || pthread_mutex_isowned_np(mutex) != 0;
                probe.equal(
                    "the owner's answer and a stranger's",
                    [owns(), probe.elsewhere(owns)?],
                    [true, false],
                )
            })
        })
        .listed_on(&CONSOLE),
        Check::with_data(
            "spin-count-is-set",
            &pthread_mutex_setspinloops_np,
            Derived,
            &SPINS,
            keeps_counts,
        )
        .listed_on(&CONSOLE),
        Check::with_data(
            "spin-count-is-read",
            &pthread_mutex_getspinloops_np,
            Derived,
            &SPINS,
            keeps_counts,
        )
        .listed_on(&CONSOLE),
        Check::with_data(
            "yield-count-is-set",
            &pthread_mutex_setyieldloops_np,
            Derived,
            &YIELDS,
            keeps_counts,
        )
        .listed_on(&CONSOLE),
        Check::with_data(
            "yield-count-is-read",
            &pthread_mutex_getyieldloops_np,
            Derived,
            &YIELDS,
            keeps_counts,
        )
        .listed_on(&CONSOLE),
        Check::new("mutex-kind-is-its-type", &pthread_mutexattr_setkind_np, Derived, |probe| {
            let attributes =
                MUTEX.with(probe, &[(&pthread_mutexattr_settype, ABI.PTHREAD_MUTEX_NORMAL)])?;
            keeps(
                probe,
                attributes,
                &pthread_mutexattr_setkind_np,
                &pthread_mutexattr_gettype,
                [ABI.PTHREAD_MUTEX_RECURSIVE],
            )
        })
        .listed_on(&CONSOLE),
    ]
};

static SPINS: (&Setter, &Getter) = (&pthread_mutex_setspinloops_np, &pthread_mutex_getspinloops_np);
static YIELDS: (&Setter, &Getter) =
    (&pthread_mutex_setyieldloops_np, &pthread_mutex_getyieldloops_np);

fn keeps_counts(probe: &Probe, &(set, get): &(&Setter, &Getter)) -> Outcome {
    keeps(probe, mutex(probe, ABI.PTHREAD_MUTEX_NORMAL)?, set, get, [7, 0, 300])
}

/// Gives 0 or the error, and skips the check where the process may not ask. musl leaves these out on purpose.
pub fn offered(probe: &Probe, result: c_int) -> Outcome<c_int> {
    match or_errno(result) {
        error if result == -1 && (error == ABI.EPERM || error == ABI.ENOSYS) => {
            probe.skip("this process may not make the call")
        }
        status => Ok(status),
    }
}

fn priority(value: c_int) -> [c_int; 16] {
    core::array::from_fn(|at| if at == 0 { value } else { 0 })
}

/// Two policies, each with a priority, that need no privilege. A console's are less urgent than its default.
fn schedules() -> [[c_int; 2]; 2] {
    let other = [ABI.SCHED_OTHER, 0];
    if ABI.is_console {
        [[ABI.SCHED_RR, 710], [ABI.SCHED_FIFO, 720]]
    } else {
        [if (LINUX.is_current)() { [LINUX_SCHED_BATCH, 0] } else { other }, other]
    }
}

fn adopt(probe: &Probe, [policy, value]: [c_int; 2]) -> Outcome {
    // SAFETY: it only reads the priority.
    match unsafe { pthread_setschedparam(pthread_self(), policy, &priority(value)) } {
        status if status == ABI.EPERM => probe.skip("this thread may not change its policy"),
        status => supported(probe, pthread_setschedparam.name(), status),
    }
}

fn own_schedule() -> [c_int; 2] {
    let (mut policy, mut seen) = (-1, [-1; 16]);
    // SAFETY: it writes only those two.
    let status = unsafe { pthread_getschedparam(pthread_self(), &mut policy, &mut seen) };
    if status == 0 { [policy, seen[0]] } else { [-1; 2] }
}

fn keep_the_priority(probe: &Probe) -> Outcome {
    let attributes = THREAD.with(probe, &[(&pthread_attr_setschedpolicy, ABI.SCHED_FIFO)])?;
    (if ABI.is_console { [256, 767] } else { [1, 32] }).into_iter().try_for_each(|value| {
        let mut seen = [-1; 16];
        // SAFETY: they touch only the attributes and the priorities.
        unsafe {
            must!(probe, pthread_attr_setschedparam(attributes, &priority(value)));
            must!(probe, pthread_attr_getschedparam(attributes, &mut seen));
        }
        probe.equal("the priority read back", seen[0], value)
    })
}

fn first_word<T>(_size: usize, set: T) -> T {
    set
}

/// FreeBSD refuses a set that is much larger than its own.
fn set_size() -> usize {
    if ABI.is_console { 16 } else { size_of::<Processors>() }
}

fn own_processors(probe: &Probe) -> Outcome<Processors> {
    let mut set = [0; 16];
    // SAFETY: it writes only `set`.
    unsafe { must!(probe, pthread_getaffinity_np(pthread_self(), set_size(), &mut set)) };
    Ok(set)
}

fn first_of(set: Processors) -> Processors {
    let first = set.iter().position(|&word| word != 0).unwrap_or(0);
    core::array::from_fn(|at| if at == first { 1 << (set[at].trailing_zeros() % 64) } else { 0 })
}

fn keep_the_processors(probe: &Probe) -> Outcome {
    let (attributes, mut set, mut seen) = (THREAD.object(probe)?, [0; 16], [0; 16]);
    set[0] = 0b10110;
    // SAFETY: they touch only the attributes and the sets.
    unsafe {
        must!(probe, pthread_attr_setaffinity_np(attributes, set_size(), &set));
        must!(probe, pthread_attr_getaffinity_np(attributes, set_size(), &mut seen));
    }
    probe.equal("the processors read back", seen[0], set[0])
}

fn rename(probe: &Probe, name: &CStr) -> Outcome {
    let set =
        if pthread_rename_np.is_callable() { &pthread_rename_np } else { &pthread_setname_np };
    // SAFETY: the name is a C string.
    probe.completes(set.name(), || unsafe { set(pthread_self(), name.as_ptr()) })
}

/// What the platform does not write stays `#`.
fn name_of(thread: Thread) -> [u8; 64] {
    let mut name = [b'#'; 64];
    // SAFETY: the thread is alive, and no platform's names are longer than the buffer.
    unsafe { pthread_getname_np(thread, &mut name, 16) };
    name
}

/// Whether the name ends with NUL is a check of its own.
fn is_named(probe: &Probe, thread: Thread, name: &CStr) -> Outcome {
    if !pthread_getname_np.is_callable() || name_of(thread)[0] == b'#' {
        return probe.skip(format_args!("{} gives no name", pthread_getname_np.name()));
    }
    probe.holds("the name", &name_of(thread)[..name.count_bytes()], name.to_bytes())
}
