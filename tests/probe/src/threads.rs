//! Scenarios about many threads.

use core::ffi::{c_int, c_void};
use core::hint::black_box;
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicUsize};
use core::time::Duration;

use faultpad::Cause;
use faultpad::hal::{ProbePlatform, ThreadEntry, Threads};
use faultpad_ps4::Ps4;

use crate::{GUARD, catch, faults, import, install, say};

static ARRIVED: AtomicUsize = AtomicUsize::new(0);
static FINISHED: AtomicUsize = AtomicUsize::new(0);
static RIGHT: AtomicUsize = AtomicUsize::new(0);
static RELEASED: AtomicBool = AtomicBool::new(false);

fn spawn(entry: ThreadEntry, number: usize) {
    // SAFETY: no entry here takes its argument for a pointer.
    unsafe { Ps4::spawn_detached(entry, ptr::without_provenance_mut(number)) }.expect("a thread");
}

fn wait(nap: Duration, until: impl Fn() -> bool) {
    while !until() {
        Ps4::pause(nap);
    }
}

/// Waits inside a guarded call to be released, then faults at an address of its own.
extern "C" fn wait_armed(number: *mut c_void) -> *mut c_void {
    let guarded = GUARD.pads().is_some();
    let arrive = || {
        ARRIVED.fetch_add(1, SeqCst);
        wait(Duration::from_secs(1), || RELEASED.load(SeqCst));
    };
    if guarded {
        let outcome = catch(|| (arrive(), faults::read(number.addr())));
        let own = outcome.is_err_and(|fault| fault.address() == Some(number.addr()));
        RIGHT.fetch_add(own.into(), SeqCst);
    } else {
        arrive();
    }
    FINISHED.fetch_add(1, SeqCst);
    ptr::null_mut()
}

fn arm_threads(count: usize) {
    (0..count).for_each(|number| spawn(wait_armed, number));
    wait(Duration::from_millis(1), || ARRIVED.load(SeqCst) == count);
}

pub fn armed_at_once(count: usize) {
    install();
    arm_threads(count);
    RELEASED.store(true, SeqCst);
    wait(Duration::from_millis(1), || FINISHED.load(SeqCst) == count);
    say("caught-their-own", RIGHT.load(SeqCst));
    say("unguarded", GUARD.unguarded_calls());
}

/// Threads one after another. Each must start clean, catch a stack overflow, and then end in one
/// of three ways: by returning, inside a guarded call, or by a fault with no pad.
pub fn come_and_go(count: usize) {
    extern "C" fn visit(number: *mut c_void) -> *mut c_void {
        // SAFETY: the pads are this thread's.
        let pads = Ps4::interrupted_pads().map(|pads| unsafe { pads.as_ref() });
        let clean = pads.is_none_or(|pads| pads.innermost.get().is_null());
        let overflow = catch(|| faults::overflow(faults::OVERFLOWING));
        let named = overflow.is_err_and(|fault| fault.cause() == Cause::StackOverflow);
        RIGHT.fetch_add((clean && named).into(), SeqCst);
        FINISHED.fetch_add(1, SeqCst);
        match number.addr() % 3 {
            0 => {}
            1 => _ = catch(|| import!("scePthreadExit": extern "C" fn(usize))(0)),
            _ => faults::read(0),
        }
        ptr::null_mut()
    }

    install();
    for number in 0..count {
        spawn(visit, number);
        let ended =
            || FINISHED.load(SeqCst) > number && faultpad::strays().count >= (number + 1) / 3;
        wait(Duration::from_micros(20), ended);
    }
    say("clean-and-caught", RIGHT.load(SeqCst));
    say("strays", faultpad::strays().count);
    say("unguarded", GUARD.unguarded_calls());
    say("still-guarded", catch(|| faults::read(0)).is_err());
}

/// A thread faults with no pad, in the way of this number. A key's destructor sees where it ends.
pub fn stray(way: usize) {
    const WAYS: [(fn(usize), usize); 5] = [
        (faults::read, 0),
        (faults::illegal, 0),
        (faults::divide, 0),
        (faults::overflow, faults::OVERFLOWING),
        (faults::wild_stack, 0x48),
    ];
    type Destructor = extern "C" fn(usize);

    fn here() -> usize {
        ptr::from_mut(black_box(&mut 0_u8)).addr()
    }
    extern "C" fn ended(start: usize) {
        say("ended-on-its-own-stack", start.abs_diff(here()) < 0x8000);
        RELEASED.store(true, SeqCst);
    }
    extern "C" fn visit(way: *mut c_void) -> *mut c_void {
        let mut key = 0;
        import!("scePthreadKeyCreate": extern "C" fn(&mut c_int, Destructor))(&mut key, ended);
        import!("scePthreadSetspecific": extern "C" fn(c_int, usize))(key, here());
        GUARD.pads(); // for an alternate stack
        let (provoke, operand) = WAYS[way.addr()];
        provoke(operand);
        ptr::null_mut()
    }

    install();
    spawn(visit, way);
    wait(Duration::from_millis(1), || RELEASED.load(SeqCst));
    // What goes wrong on the way out does so after the destructor.
    Ps4::pause(Duration::from_millis(20));
    say("strays", faultpad::strays().count);
}

/// A worker installs the guard, and then the thread that the program started on faults with no pad.
pub fn main_thread_stray(_: usize) {
    extern "C" fn installer(_: *mut c_void) -> *mut c_void {
        install();
        RELEASED.store(true, SeqCst);
        ptr::null_mut()
    }
    spawn(installer, 0);
    wait(Duration::from_millis(1), || RELEASED.load(SeqCst));
    faults::read(0);
}

/// Times a clean guarded call on this thread alone, and then on later threads while `count` others
/// are armed. The later ones found the registry that full, so they are the worst placed in it.
pub fn time_arming(count: usize) {
    const LATECOMERS: usize = 16;
    static PICOSECONDS: AtomicUsize = AtomicUsize::new(0);

    fn best_picoseconds() -> usize {
        const CALLS: usize = 100_000;
        let batch = |_| {
            let start = Ps4::now();
            (0..CALLS).for_each(|call| _ = black_box(catch(|| black_box(call))));
            (Ps4::now() - start).as_nanos() as usize * 1000 / CALLS
        };
        (0..20).map(batch).min().unwrap_or(0)
    }
    extern "C" fn latecomer(_: *mut c_void) -> *mut c_void {
        PICOSECONDS.fetch_add(best_picoseconds(), SeqCst);
        FINISHED.fetch_add(1, SeqCst);
        // Staying on gives the next one another handle.
        wait(Duration::from_secs(1), || false);
        ptr::null_mut()
    }

    install();
    say("alone-ps", best_picoseconds());
    arm_threads(count);
    for number in 0..LATECOMERS {
        spawn(latecomer, number);
        wait(Duration::from_millis(5), || FINISHED.load(SeqCst) > number);
    }
    say("crowded-ps", PICOSECONDS.load(SeqCst) / LATECOMERS);
}

/// The body sends SIGABRT to itself, and then waits while another thread sends it one.
pub fn abort_from_another_thread(_: usize) {
    extern "C" fn send_abort(thread: *mut c_void) -> *mut c_void {
        const SIGABRT: c_int = 6;
        import!("pthread_kill": extern "C" fn(*mut c_void, c_int))(thread, SIGABRT);
        ptr::null_mut()
    }
    install();
    let this_thread = import!("scePthreadSelf": extern "C" fn() -> *mut c_void)();
    for _ in 0..2 {
        say("own", catch(|| send_abort(this_thread)).expect_err("it aborts").summary());
    }
    let waited = catch(|| {
        spawn(send_abort, this_thread.addr());
        (0..100).for_each(|_| Ps4::pause(Duration::from_millis(10)));
    });
    say("blamed-on-the-body", waited.is_err());
}
