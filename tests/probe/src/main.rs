//! Runs the scenario that its first word names, with the number that follows, and prints what it
//! saw as `name=value` lines. The tests and benchmarks judge them.

#![cfg_attr(faultpad_eboot, no_std, no_main)]
#![allow(unsafe_code)]

mod faults;
mod signals;
mod threads;

use core::fmt::{Display, Write};

use faultpad::hal::ProbePlatform;
use faultpad::{Fault, Guard, Signals};
use faultpad_ps4::Ps4;

static GUARD: Guard<Ps4> = Guard::new();

faultpad_ps4::entry!(run);

fn run(mut words: impl Iterator<Item = &'static str>) -> u8 {
    let scenario = match words.next() {
        Some("armed-at-once") => threads::armed_at_once,
        Some("come-and-go") => threads::come_and_go,
        Some("main-thread-stray") => threads::main_thread_stray,
        Some("stray") => threads::stray,
        Some("time-arming") => threads::time_arming,
        Some("abort-from-another-thread") => threads::abort_from_another_thread,
        Some("resetting-handler") => signals::resetting_handler,
        Some("later-handler") => signals::later_handler,
        Some("each-fault") => signals::each_fault,
        Some("own-handler") => signals::own_handler,
        Some("one-shot-handler") => signals::one_shot_handler,
        Some("unguarded") => signals::unguarded,
        _ => return 2,
    };
    scenario(words.next().and_then(|count| count.parse().ok()).unwrap_or(0));
    say("done", true);
    0
}

fn install() {
    say("guard", GUARD.install(Signals::all()));
}

fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Fault> {
    // SAFETY: no body in this program owns anything, or writes anything but atomics.
    unsafe { GUARD.catch(body) }
}

fn say(name: &str, value: impl Display) {
    let mut line = heapless::String::<1024>::new();
    writeln!(line, "{name}={value}").expect("the line fits");
    assert_eq!(Ps4::write(line.as_bytes()), Ok(line.len()));
}

/// The platform's function of this name.
macro_rules! import {
    ($name:literal: $signature:ty) => {{
        use faultpad::hal::{ProbePlatform, Symbol};
        static SYMBOL: Symbol = faultpad_ps4::import!("libkernel", $name);
        let address = faultpad_ps4::Ps4::lookup(&SYMBOL).expect($name);
        // SAFETY: every use gives libkernel's signature for the name.
        unsafe { core::mem::transmute::<usize, $signature>(address) }
    }};
}
pub(crate) use import;
