//! `catch` beside its peers and the machine's floor: `cargo bench -p faultpad [--profile lto]`.
//!
//! The contenders of a table take turns in many short rounds, so that a noisy neighbour slows them
//! alike, and each figure is a median.

#![allow(unsafe_code)]

mod contenders;

use std::ffi::c_void;
use std::sync::Barrier;
use std::time::Instant;
use std::{ptr, thread};

use contenders::{Calls, Contender};

const ROUNDS: usize = 1001;

/// Prints and gives the median of each row's nanoseconds.
fn table<T, const N: usize>(
    title: &str,
    rows: [(&str, T); N],
    measure: impl Fn(&T) -> f64,
) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..ROUNDS {
        for row in (0..N).map(|turn| (turn + round) % N) {
            samples[row].push(measure(&rows[row].1));
        }
    }
    println!("\n{title:<52}{:>10}{:>10}", "median ns", "least");
    std::array::from_fn(|row| {
        samples[row].sort_by(f64::total_cmp);
        let (median, least) = (samples[row][ROUNDS / 2], samples[row][0]);
        println!("  {:<50}{median:>10.2}{least:>10.2}", rows[row].0);
        median
    })
}

fn ratio(what: &str, value: f64, goal: &str) {
    println!("  = {what:<48}{value:>10.3}  {goal}");
}

fn nanoseconds_each(contender: &Contender, calls: Calls, count: usize) -> f64 {
    (contender.run)(calls, count / 10); // warms the caches and the branch predictor
    let start = Instant::now();
    (contender.run)(calls, count);
    start.elapsed().as_nanos() as f64 / count as f64
}

fn faults(contender: &Contender) -> f64 {
    contender.take_the_signal();
    nanoseconds_each(contender, Calls::Faulting, 100)
}

fn faults_on_two_threads(contender: &Contender) -> f64 {
    contender.take_the_signal();
    let start = Barrier::new(2);
    let fault = || {
        start.wait();
        nanoseconds_each(contender, Calls::Faulting, 400)
    };
    thread::scope(|scope| {
        let other = scope.spawn(fault);
        fault().midpoint(other.join().unwrap())
    })
}

/// The life of a thread that makes one call, so that cleaning up is counted too.
type Life = fn(&Contender);

fn rust_thread(contender: &Contender) {
    thread::scope(|scope| scope.spawn(|| (contender.run)(Calls::Clean, 1)).join().unwrap());
}

/// The same on a thread that starts with no alternate stack.
fn raw_thread(contender: &Contender) {
    extern "C" fn start(contender: *mut c_void) -> *mut c_void {
        // SAFETY: the spawning thread keeps the contender until it has joined this one.
        (unsafe { &*contender.cast::<Contender>() }.run)(Calls::Clean, 1);
        ptr::null_mut()
    }
    let (mut thread, argument) = (0, ptr::from_ref(contender).cast_mut().cast());
    // SAFETY: the argument is what `start` expects, and the thread is joined once.
    unsafe {
        assert_eq!(libc::pthread_create(&mut thread, ptr::null(), start, argument), 0);
        libc::pthread_join(thread, ptr::null_mut());
    }
}

fn main() {
    let (bare, ours) = (contenders::bare_call(), contenders::faultpad());
    let (peer, classic) = (contenders::hw_exception(), contenders::classic());
    let round_trip = contenders::bare_round_trip();

    let rows = [
        ("a bare call", bare),
        ("the same, saving the floating-point controls", contenders::saving_float_controls()),
        ("faultpad::catch", ours),
        ("hw-exception", peer),
        ("the classic sigsetjmp guard", classic),
    ];
    let clean = |contender: &_| nanoseconds_each(contender, Calls::Clean, 1000);
    let [call, floor, catch, hw, old] = table("A call that does not fault", rows, clean);
    ratio(
        "what catch adds / what hw-exception adds",
        (catch - call) / (hw - call),
        "goal: at most 0.5",
    );
    ratio("the same for saving the controls alone", (floor - call) / (hw - call), "the floor");
    ratio("hw-exception / catch", hw / catch, "goal: above 1");
    ratio("classic / catch", old / catch, "goal: at least 30");

    let rows = [
        ("the bare signal round trip", round_trip),
        ("faultpad::catch", ours),
        ("hw-exception", peer),
        ("the classic sigsetjmp guard", classic),
    ];
    let [floor, catch, ..] = table("A caught null read", rows, faults);
    ratio("catch / round trip", catch / floor, "goal: at most 1.02");
    let [floor, catch, ..] = table("The same on two threads at once", rows, faults_on_two_threads);
    ratio("catch / round trip", catch / floor, "goal: at most 1.02");

    let rows: [(_, (Life, _)); _] = [
        ("a Rust thread, with a bare call", (rust_thread, bare)),
        ("a Rust thread, with its first catch", (rust_thread, ours)),
        ("a pthread_create thread, with a bare call", (raw_thread, bare)),
        ("a pthread_create thread, with its first catch", (raw_thread, ours)),
    ];
    let [rust, rust_catch, raw, raw_catch] =
        table("A thread from start to end", rows, |(live, with)| {
            let start = Instant::now();
            live(with);
            start.elapsed().as_nanos() as f64
        });
    ratio("with catch / without, on a Rust thread", rust_catch / rust, "");
    ratio("with catch / without, on a pthread_create thread", raw_catch / raw, "");
}
