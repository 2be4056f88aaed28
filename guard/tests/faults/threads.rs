//! Pads belong to threads: many at once, at their end, and at no cost.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use crate::expect::{catch, fault_of, still_guarded};
use crate::{arch, os};

cases![
    a_thousand_threads_each_get_their_own_fault,
    first_uses_race,
    an_ended_thread_leaves_no_mapping,
    catch_works_in_a_thread_local_destructor,
    catch_works_in_a_key_destructor,
    arming_and_landing_make_no_system_call,
    arming_and_landing_allocate_nothing,
];

fn on_threads(count: usize, body: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for index in 0..count {
            let (builder, body) = (thread::Builder::new().stack_size(128 << 10), &body);
            builder.spawn_scoped(scope, move || body(index)).unwrap();
        }
    });
}

fn a_thousand_threads_each_get_their_own_fault() {
    let all_armed = Barrier::new(1000);
    on_threads(1000, |index| {
        assert_eq!(fault_of(|| (all_armed.wait(), arch::read(index))).address(), Some(index));
    });
    assert_eq!(faultpad::GUARD.unguarded_calls(), 0);
}

fn first_uses_race() {
    let (before, start) = (os::handlers(), Barrier::new(16));
    on_threads(16, |_| {
        start.wait();
        still_guarded();
    });
    faultpad::uninstall();
    assert_eq!(os::handlers(), before);
}

/// Runs `body` on many threads in turn, and asserts that the address space does not grow.
fn leaves_no_mapping(body: impl Fn() + Sync) {
    let mapped_after = |threads| {
        for _ in 0..threads {
            os::on_raw_thread(&body);
            thread::scope(|scope| scope.spawn(&body).join().unwrap());
        }
        os::mappings().iter().map(|(start, end, _)| end - start).sum::<usize>()
    };
    mapped_after(3); // libc keeps stacks and arenas for reuse
    assert_eq!(mapped_after(3), mapped_after(50));
}

fn an_ended_thread_leaves_no_mapping() {
    leaves_no_mapping(still_guarded);
}

static DESTRUCTORS_RUN: AtomicUsize = AtomicUsize::new(0);

fn catch_works_in_a_thread_local_destructor() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            still_guarded();
            DESTRUCTORS_RUN.fetch_add(1, SeqCst);
        }
    }
    thread_local!(static LATE: Late = const { Late });
    leaves_no_mapping(|| LATE.with(|_| ()));
    leaves_no_mapping(|| LATE.with(|_| still_guarded()));
    assert_eq!(DESTRUCTORS_RUN.load(SeqCst), 4 * 56);
}

/// This key is newer than the guard's, so its destructor runs after the guard's has cleaned up.
fn catch_works_in_a_key_destructor() {
    extern "C" fn destructor(_: *mut c_void) {
        still_guarded();
        assert_eq!(os::alternate_stack().2, 0);
        DESTRUCTORS_RUN.fetch_add(1, SeqCst);
    }
    still_guarded();
    let mut key = 0;
    // SAFETY: `key` is writable, and the destructor ignores its argument.
    assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(destructor)) }, 0);
    leaves_no_mapping(|| {
        still_guarded();
        // SAFETY: the key exists.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    });
    assert_eq!(DESTRUCTORS_RUN.load(SeqCst), 2 * 56);
}

/// Any system call but `exit_group` kills the process from here on.
fn forbid_system_calls() -> bool {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_exit_group as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_KILL_PROCESS),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the kernel copies the program, which only restricts this process.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &program) == 0
    }
}

fn arming_and_landing_make_no_system_call() {
    still_guarded();
    if !crate::runner().is_empty() || !os::in_fork(|| assert!(forbid_system_calls())).success() {
        crate::unsupported("no seccomp");
    }
    let under_seccomp = |body: fn()| os::in_fork(|| _ = forbid_system_calls().then(body));
    assert!(!under_seccomp(|| _ = os::is_blocked(1)).success());
    let status = under_seccomp(|| (0..100).for_each(|_| catch(still_guarded).unwrap()));
    assert!(status.success(), "{status}");
}

struct Counting;
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, SeqCst);
        // SAFETY: a global allocator is never asked for zero bytes.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` above got this block from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

fn arming_and_landing_allocate_nothing() {
    let before = ALLOCATIONS.load(SeqCst);
    assert_ne!(before, 0);
    (0..100).for_each(|_| catch(still_guarded).unwrap());
    assert_eq!(ALLOCATIONS.load(SeqCst), before);
}
