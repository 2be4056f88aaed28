//! A whole port that uses neither backend. `cargo test -p faultpad-core` builds it with no feature.
//!
//! It is as small as a port can be: it has no alternate stacks, no mask and no `errno`, its report
//! goes to memory, and it has one function of its own.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{self, NonNull};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use faultpad_core::Provenance::Assumed;
use faultpad_core::abi::Abi;
use faultpad_core::faultpad::Guard;
use faultpad_core::hal::jump::{self, Landing};
use faultpad_core::hal::*;
use faultpad_core::platform::Labels;
use faultpad_core::{ABI, Check, OWN_CODE, Port, Section, Suite, functions, peek};

struct Board;

struct Delivery {
    signal: Signal,
    info: *mut libc::siginfo_t,
    context: *mut libc::ucontext_t,
}

const FLAGS: FlagValues = FlagValues([
    (ActionFlags::INFO, libc::SA_SIGINFO),
    (ActionFlags::ALTERNATE_STACK, libc::SA_ONSTACK),
    (ActionFlags::NO_DEFER, libc::SA_NODEFER),
    (ActionFlags::ONE_SHOT, libc::SA_RESETHAND),
    (ActionFlags::RESTART, libc::SA_RESTART),
]);

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut libc::ucontext_t);

// SAFETY: the pointers are the kernel's, and are used only while the signal is handled.
unsafe impl Trap for Delivery {
    fn action<R: Receiver<Self>>() -> Action {
        let handler: Handler = {
            unsafe extern "C" fn handle<R: Receiver<Delivery>>(
                number: c_int,
                info: *mut libc::siginfo_t,
                context: *mut libc::ucontext_t,
            ) {
                let Some(signal) = Board::signal_of(number) else { return };
                // SAFETY: the signal is being handled.
                unsafe { R::receive(&mut Delivery { signal, info, context }) }
            }
            handle::<R>
        };
        Action::new(handler as usize, ActionFlags::INFO | ActionFlags::NO_DEFER)
    }

    fn signal(&self) -> Signal {
        self.signal
    }

    fn origin(&self) -> Origin {
        if self.signal == Signal::Trap { Origin::Trap } else { Origin::Fault }
    }

    fn fault(&self) -> Fault {
        // SAFETY: the kernel fills the address for each of these signals.
        let address = unsafe { (*self.info).si_addr() }.addr();
        Fault::new(self.signal, Cause::Access, Some(address), Some(self.registers().pc))
    }

    fn registers(&self) -> Registers {
        // SAFETY: the context is whole.
        let register =
            |name: c_int| unsafe { (*self.context).uc_mcontext.gregs[name as usize] } as usize;
        Registers {
            pc: register(libc::REG_RIP),
            sp: register(libc::REG_RSP),
            ..Registers::default()
        }
    }

    unsafe fn call_handler(&mut self, action: &Action) {
        let number = Board::signal_number(self.signal);
        // SAFETY: a handler that takes only the number ignores the other two arguments.
        unsafe { transmute::<usize, Handler>(action.handler)(number, self.info, self.context) }
    }

    fn raise_again(&mut self) -> bool {
        // SAFETY: it takes only a number.
        unsafe { libc::raise(Board::signal_number(self.signal)) == 0 }
    }
}

// SAFETY: each thread has its own pads, which need no destructor.
unsafe impl Threads for Board {
    fn prepare_thread() -> Result<NonNull<Pads>, PlatformError> {
        thread_local!(static PADS: Pads = const { Pads::new() });
        Ok(PADS.with(|pads| pads.into()))
    }

    fn pads() -> Option<NonNull<Pads>> {
        Self::prepare_thread().ok()
    }
}

// SAFETY: the handler blocks nothing and stays on its stack, so a jump has nothing to restore.
unsafe impl FaultPlatform for Board {
    type Trap = Delivery;

    const SIGNAL_NUMBERS: [i32; 6] =
        [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGABRT];

    unsafe fn sigaction(signal: Signal, new: Option<&Action>) -> Result<Action, PlatformError> {
        // SAFETY: zeros are a valid `sigaction`, and both pointers are valid or null.
        unsafe {
            let mut old = zeroed::<libc::sigaction>();
            let new = new.map(|new| libc::sigaction {
                sa_sigaction: new.handler,
                sa_flags: FLAGS.to_native(new.flags),
                ..old
            });
            libc::sigaction(
                Self::signal_number(signal),
                new.as_ref().map_or(ptr::null(), |it| it),
                &mut old,
            );
            Ok(Action::new(old.sa_sigaction, FLAGS.to_portable(old.sa_flags)))
        }
    }

    fn mask(_: Option<&Mask>) -> Option<Mask> {
        None
    }

    unsafe fn jump(_: &mut Delivery, landing: *const Landing, value: usize) {
        // SAFETY: this method's contract includes that of `land`.
        unsafe { jump::land(landing, value) }
    }

    unsafe fn thread_exit(_: &mut Delivery) -> bool {
        false
    }
}

static REPORT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

extern "C" fn read_port(address: usize) -> u8 {
    // SAFETY: only the guarded checks below call it.
    unsafe { peek(address) }
}

// SAFETY: the memory is `mmap`'s, and the one function that it finds has the declared signature.
unsafe impl ProbePlatform for Board {
    fn write(bytes: &[u8]) -> Result<usize, WriteError> {
        REPORT.lock().unwrap().extend(bytes);
        Ok(bytes.len())
    }

    fn now() -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    fn pause(duration: Duration) {
        std::thread::sleep(duration);
    }

    unsafe fn spawn_detached(entry: ThreadEntry, data: *mut c_void) -> Result<(), PlatformError> {
        let data = data.expose_provenance();
        // SAFETY: the entry may be called with this argument on another thread.
        std::thread::spawn(move || _ = unsafe { entry(ptr::with_exposed_provenance_mut(data)) });
        Ok(())
    }

    fn map(length: usize) -> Result<NonNull<u8>, PlatformError> {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, access, flags, -1, 0) };
        NonNull::new(start.cast())
            .filter(|_| start != libc::MAP_FAILED)
            .ok_or(PlatformError::new("no memory"))
    }

    unsafe fn protect(
        start: NonNull<u8>,
        length: usize,
        access: Access,
    ) -> Result<(), PlatformError> {
        let access =
            [libc::PROT_NONE, libc::PROT_READ, libc::PROT_READ | libc::PROT_WRITE][access as usize];
        // SAFETY: the pages came from `map`.
        unsafe { libc::mprotect(start.as_ptr().cast(), length, access) };
        Ok(())
    }

    unsafe fn unmap(start: NonNull<u8>, length: usize) {
        // SAFETY: the pages came from `map`, and are not used again.
        unsafe { libc::munmap(start.as_ptr().cast(), length) };
    }

    fn lookup(symbol: &Symbol) -> Option<usize> {
        (symbol.name() == "board_read").then_some(read_port as *const () as usize)
    }

    fn locate(_: usize) -> Option<Location> {
        None
    }

    fn catches_stack_overflow() -> bool {
        false
    }

    fn errno() -> Option<NonNull<c_int>> {
        None
    }
}

functions! {
    lookup "board" {
        fn board_read(address: usize) -> u8;
        fn strlen();
    }
}

// SAFETY: the bodies own nothing.
static SECTION: Section = Section::new("010-board", "Board", "", unsafe {
    &[
        Check::new("faults", &board_read, Assumed, |probe| probe.equal("it", board_read(0x18), 0)),
        Check::new("has-no-libc", &strlen, Assumed, |_| Ok(())),
        Check::new("has-its-own-numbers", &OWN_CODE, Assumed, |probe| {
            probe.equal("EINVAL", probe.elsewhere(|| ABI.EINVAL)?, 1234)
        }),
    ]
});

#[test]
fn the_harness_runs_on_a_platform_that_it_has_never_heard_of() {
    static GUARD: Guard<Board> = Guard::new();
    static NUMBERS: Abi = Abi { EINVAL: 1234, is_console: false, ..Abi::PS4 };
    static PORT: Port = Port::new(
        &GUARD,
        &NUMBERS,
        Labels { target: "board", context: "rom/na", basis: "", channel: "memory" },
    );
    static SUITE: Suite = Suite::new("port", &[&SECTION]);

    // SAFETY: this is the only test in its process, so the harness has not been used.
    unsafe { PORT.select() };
    assert_eq!(faultpad_core::run_words(&SUITE, ["--self-test=80"].into_iter()), 1);

    let report = String::from_utf8(REPORT.lock().unwrap().clone()).unwrap();
    for record in [
        "OBS|build|port|board\n",
        "OBS|res|010-board/faults|crash|0xb|SIGSEGV accessing 0x18 at pc ",
        "OBS|res|010-board/has-no-libc|skip|",
        "OBS|res|010-board/has-its-own-numbers|pass|",
        // Ten of the further faults are stack overflows, which this port cannot catch.
        "OBS|tally|1|0|0|11|72\nOBS|end|memory\n",
    ] {
        assert!(report.contains(record), "{record}\n{report}");
    }
}
