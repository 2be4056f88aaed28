//! The C calls that cases need, each checked.

use std::ffi::{c_int, c_void};
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::ptr::{self, NonNull};
use std::sync::LazyLock;
use std::{fs, mem};

use faultpad::hal::{Access, FaultPlatform, Mask, ProbePlatform};
use faultpad::{Platform, Signal};

/// A multiple of every page size.
pub const PAGE: usize = 64 << 10;
pub const SS_AUTODISARM: c_int = 1 << 31;

pub type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

unsafe extern "C" {
    #[cfg_attr(target_env = "gnu", link_name = "__sigsetjmp")]
    pub fn sigsetjmp(buffer: *mut u8, save_mask: c_int) -> c_int;
    pub fn siglongjmp(buffer: *mut u8, value: c_int) -> !;
}

pub fn number(signal: Signal) -> c_int {
    Platform::signal_number(signal)
}

/// Keeps deaths from leaving cores, and endless recursion from using all memory.
pub fn limit_cores_and_stack() {
    for (resource, bytes) in [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_STACK, 8 << 20)] {
        // SAFETY: this reads only its argument. It fails only where the limit is lower already.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes }) };
    }
}

pub fn pointer(address: usize) -> NonNull<u8> {
    NonNull::new(ptr::with_exposed_provenance_mut(address)).unwrap()
}

/// New memory between two inaccessible pages.
pub fn map(length: usize, access: Access) -> usize {
    let length = length.next_multiple_of(PAGE);
    let start = Platform::map(length + 2 * PAGE).unwrap().as_ptr().expose_provenance();
    protect(start, length + 2 * PAGE, Access::None);
    protect(start + PAGE, length, access);
    start + PAGE
}

pub fn protect(start: usize, length: usize, access: Access) {
    // SAFETY: cases pass only memory from `map`, to which Rust holds no reference.
    unsafe { Platform::protect(pointer(start), length, access) }.unwrap();
}

/// A page of a file that has been cut short since it was mapped.
pub fn truncated_mapping() -> usize {
    // SAFETY: these calls make a new file and a new mapping, and touch nothing else.
    static MAPPING: LazyLock<usize> = LazyLock::new(|| unsafe {
        let file = libc::memfd_create(c"truncated".as_ptr(), 0);
        assert_eq!(libc::ftruncate(file, PAGE as i64), 0);
        let start = libc::mmap(ptr::null_mut(), PAGE, libc::PROT_READ, libc::MAP_SHARED, file, 0);
        assert_eq!(crate::arch::read(start.addr()), 0);
        assert_eq!(libc::ftruncate(file, 0), 0);
        start.addr()
    });
    *MAPPING
}

/// The start, the end and the permissions of each mapping.
pub fn mappings() -> Vec<(usize, usize, String)> {
    let hex = |digits| usize::from_str_radix(digits, 16).unwrap();
    let table = fs::read_to_string("/proc/self/maps").unwrap();
    let row = |line| {
        let (start, rest) = str::split_once(line, '-').unwrap();
        let (end, rest) = rest.split_once(' ').unwrap();
        (hex(start), hex(end), rest[..3].to_owned())
    };
    table.lines().map(row).collect()
}

pub fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: zeroes are an empty set, and adding to it touches nothing else.
    unsafe {
        let mut set = mem::zeroed();
        signals.iter().for_each(|&signal| assert_eq!(libc::sigaddset(&mut set, signal), 0));
        set
    }
}

pub fn is_member(set: &libc::sigset_t, signal: c_int) -> bool {
    // SAFETY: this only reads the set.
    unsafe { libc::sigismember(set, signal) == 1 }
}

pub fn set_blocked(signals: &[c_int]) {
    let mask = signals.iter().fold(Mask::EMPTY, |mask, &signal| mask.with(signal, true));
    Platform::mask(Some(&mask)).unwrap();
}

pub fn is_blocked(signal: c_int) -> bool {
    Platform::mask(None).unwrap().contains(signal)
}

pub fn blocked() -> Vec<c_int> {
    (1..32).filter(|&signal| is_blocked(signal)).collect()
}

/// Gives a signal's action, and replaces it if asked to.
fn exchange_action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: the pointers are valid or null, and cases pass only their own handlers.
    unsafe {
        let mut old = mem::zeroed();
        assert_eq!(libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old), 0);
        old
    }
}

pub fn action(signal: c_int) -> libc::sigaction {
    exchange_action(signal, None)
}

pub fn set_action(signal: c_int, handler: usize, flags: c_int, blocking: &[c_int]) {
    let mut new = action(signal);
    (new.sa_sigaction, new.sa_flags, new.sa_mask) = (handler, flags, set_of(blocking));
    exchange_action(signal, Some(&new));
}

pub fn handle(signal: c_int, handler: Handler, flags: c_int) {
    set_action(signal, handler as usize, flags | libc::SA_SIGINFO, &[]);
}

/// The handler of each signal that a guard can catch.
pub fn handlers() -> [usize; 6] {
    Signal::ALL.map(|signal| action(number(signal)).sa_sigaction)
}

/// Sends a signal to the whole process, as another process would.
pub fn kill(process: u32, signal: c_int) {
    // SAFETY: this touches no memory.
    assert_eq!(unsafe { libc::kill(process as i32, signal) }, 0);
}

pub fn kill_self(signal: c_int) {
    kill(std::process::id(), signal);
}

/// An integer, because musl's `pthread_t` is a pointer, which is not `Send`.
pub fn this_thread() -> usize {
    // SAFETY: this takes nothing and cannot fail.
    unsafe { libc::pthread_self() as usize }
}

pub fn kill_thread(thread: usize, signal: c_int) {
    // SAFETY: cases pass only threads that are still running.
    assert_eq!(unsafe { libc::pthread_kill(thread as libc::pthread_t, signal) }, 0);
}

/// The start, the size and the flags of this thread's alternate stack.
pub fn alternate_stack() -> (usize, usize, c_int) {
    let mut stack = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: a query that writes only `stack`.
    assert_eq!(unsafe { libc::sigaltstack(ptr::null(), &mut stack) }, 0);
    (stack.ss_sp.addr(), stack.ss_size, stack.ss_flags)
}

/// Gives this thread an alternate stack right above an inaccessible page, if the kernel agrees.
pub fn set_alternate_stack(ss_size: usize, ss_flags: c_int) -> bool {
    set_alternate_stack_at(map(ss_size, Access::ReadWrite), ss_size, ss_flags)
}

pub fn set_alternate_stack_at(start: usize, ss_size: usize, ss_flags: c_int) -> bool {
    let ss_sp = pointer(start).as_ptr().cast();
    // SAFETY: cases pass memory whose upper part nothing else uses while they raise signals.
    unsafe { libc::sigaltstack(&libc::stack_t { ss_sp, ss_flags, ss_size }, ptr::null_mut()) == 0 }
}

/// The kernel's figure for its largest signal frame, or 0.
pub fn signal_frame_bytes() -> usize {
    // SAFETY: this only reads the auxiliary vector.
    unsafe { libc::getauxval(libc::AT_MINSIGSTKSZ) as usize }
}

/// Runs `body` on a thread that Rust's runtime knows nothing of, and waits for its end.
pub fn on_raw_thread(mut body: impl FnMut() + Send) {
    extern "C" fn start(body: *mut c_void) -> *mut c_void {
        // SAFETY: the spawning thread keeps the closure until it has joined this one.
        unsafe { (*body.cast::<&mut dyn FnMut()>())() };
        ptr::null_mut()
    }
    let (mut body, mut thread): (&mut dyn FnMut(), _) = (&mut body, 0 as libc::pthread_t);
    // SAFETY: the argument is what `start` expects, and the thread is joined once.
    unsafe {
        let argument = (&raw mut body).cast();
        assert_eq!(libc::pthread_create(&mut thread, ptr::null(), start, argument), 0);
        assert_eq!(libc::pthread_join(thread, ptr::null_mut()), 0);
    }
}

/// Runs `body` in a forked copy of this process, and gives how that ended.
pub fn in_fork(body: impl FnOnce()) -> ExitStatus {
    let mut status = 0;
    // SAFETY: cases fork while they have one thread, and the copy never returns from here.
    unsafe {
        let process = libc::fork();
        if process == 0 {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL); // the time limit covers it too
            libc::_exit(catch_unwind(AssertUnwindSafe(body)).is_err().into());
        }
        assert_eq!(libc::waitpid(process, &mut status, 0), process);
    }
    ExitStatus::from_raw(status)
}

/// The signal that kills a forked copy of this process which runs `body`.
pub fn death_of(body: impl FnOnce()) -> Option<c_int> {
    in_fork(body).signal()
}
