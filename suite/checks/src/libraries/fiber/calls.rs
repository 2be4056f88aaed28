//! libSceFiber's functions, and fibers that run a closure.

use super::super::*;

/// The address of a fiber's record, which is 256 bytes.
pub type Fiber = usize;
pub type Entry = extern "C" fn(at_creation: usize, at_run: u64);

functions! {
    late "libSceFiber" {
        pub fn _sceFiberInitializeImpl(
            fiber: Fiber, name: *const c_char, entry: Option<Entry>, argument: usize, stack: usize,
            stack_size: usize, options: *const u8, sdk_version: u32,
        ) -> c_int;
        pub fn sceFiberOptParamInitialize(options: *mut u8) -> c_int;
        pub fn sceFiberFinalize(fiber: Fiber) -> c_int;
        pub fn sceFiberRun(fiber: Fiber, sent: u64, received: *mut u64) -> c_int;
        pub fn sceFiberSwitch(fiber: Fiber, sent: u64, received: *mut u64) -> c_int;
        pub fn sceFiberReturnToThread(sent: u64, received: *mut u64) -> c_int;
        pub fn _sceFiberAttachContextAndRun(
            fiber: Fiber, stack: usize, stack_size: usize, sent: u64, received: *mut u64,
        ) -> c_int;
        pub fn _sceFiberAttachContextAndSwitch(
            fiber: Fiber, stack: usize, stack_size: usize, sent: u64, received: *mut u64,
        ) -> c_int;
        pub fn sceFiberGetSelf(fiber: &mut Fiber) -> c_int;
        pub fn sceFiberGetInfo(fiber: Fiber, info: &mut Info) -> c_int;
        pub fn sceFiberRename(fiber: Fiber, name: *const c_char) -> c_int;
        pub fn sceFiberStartContextSizeCheck(flags: u32) -> c_int;
        pub fn sceFiberStopContextSizeCheck() -> c_int;
    }
}

// SAFETY: the thread runs no fiber, so both calls are refused.
pub static LIBRARY: Library = Library::new("libSceFiber", Module::Optional(0x06), || unsafe {
    answers(&sceFiberGetSelf, |call| call(&mut 0)) || answers(&sceFiberFinalize, |call| call(0))
});

pub const NULL: c_int = error(0x8059_0001);
pub const ALIGNMENT: c_int = error(0x8059_0002);
pub const RANGE: c_int = error(0x8059_0003);
pub const INVALID: c_int = error(0x8059_0004);
pub const PERMISSION: c_int = error(0x8059_0005);
pub const STATE: c_int = error(0x8059_0006);

/// An emulator runs its own code on a fiber's stack too.
pub const STACK_SIZE: usize = 0x1_0000;

#[derive(Default)]
#[repr(C)]
pub struct Info {
    pub size: usize,
    pub entry: usize,
    pub argument: usize,
    pub stack: usize,
    pub stack_size: usize,
    pub name: [u8; 32],
    pub unused_stack: i64,
    pub reserved: [u64; 6],
}

/// What a fiber does with the number that it is first sent. Its result goes back to the thread.
type Body = &'static dyn Fn(u64) -> u64;

extern "C" fn start(body: usize, sent: u64) {
    // SAFETY: `Arguments::new` passes the address of a lasting `Body`.
    let result = unsafe { *ptr::with_exposed_provenance::<Body>(body) }(sent);
    // An entry function must never return.
    for _ in 0..100 {
        suspend(result);
    }
    panic!("sceFiberReturnToThread did not leave the fiber");
}

/// Returns to the thread, and gives what the fiber is sent when it is next run.
pub fn suspend(sent: u64) -> u64 {
    let mut received = 0;
    // SAFETY: it writes only to the variable.
    unsafe { sceFiberReturnToThread(sent, &mut received) };
    received
}

/// Goes on in another fiber, and gives what this one is sent when it is next run.
pub fn switch(fiber: Fiber, sent: u64) -> u64 {
    let mut received = 0;
    // SAFETY: the checks' fibers and their stacks are lasting.
    unsafe { sceFiberSwitch(fiber, sent, &mut received) };
    received
}

/// The running fiber, or 0.
pub fn current() -> Fiber {
    let mut fiber = 0;
    // SAFETY: it writes only to the variable.
    unsafe { sceFiberGetSelf(&mut fiber) };
    fiber
}

pub fn run(probe: &Probe, fiber: Fiber, sent: u64) -> Outcome<u64> {
    let mut received = u64::MAX;
    // SAFETY: the checks' fibers and their stacks are lasting.
    probe.status("sceFiberRun", unsafe { sceFiberRun(fiber, sent, &mut received) }, 0)?;
    Ok(received)
}

pub fn lasting_address(probe: &Probe, size: usize) -> usize {
    buffer(probe, size, 16).as_mut_ptr().expose_provenance()
}

/// The harness cannot end a check from a fiber's stack. So what a fiber calls must exist, and its way
/// back must be no stub.
fn can_leave_a_fiber(probe: &Probe) -> Outcome {
    let _ = (*sceFiberSwitch, *sceFiberGetSelf, *sceFiberFinalize);
    // SAFETY: the thread runs no fiber, so the call is refused.
    if unsafe { sceFiberReturnToThread(0, &mut 0) } == 0 {
        return probe.skip("sceFiberReturnToThread does nothing, so a fiber could not be left");
    }
    Ok(())
}

/// The arguments that make a fiber, all in lasting memory.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub fiber: Fiber,
    pub name: *const c_char,
    pub entry: Option<Entry>,
    pub body: usize,
    pub stack: usize,
    pub stack_size: usize,
    pub options: *const u8,
}

impl Arguments {
    pub fn new(probe: &Probe, body: impl Fn(u64) -> u64 + 'static) -> Self {
        let body: &Body = probe.lasting(probe.lasting(body) as Body);
        Self {
            fiber: lasting_address(probe, 256 + 16),
            name: c"faultpad".as_ptr(),
            entry: Some(start),
            body: ptr::from_ref(body).expose_provenance(),
            stack: lasting_address(probe, STACK_SIZE + 16),
            stack_size: STACK_SIZE,
            options: ptr::null(),
        }
    }

    pub fn without_stack(self) -> Self {
        Self { stack: 0, stack_size: 0, ..self }
    }

    pub fn initialise(self) -> c_int {
        let Self { fiber, name, entry, body, stack, stack_size, options } = self;
        // SAFETY: each pointer is lasting, or a null that the library tests for.
        unsafe {
            _sceFiberInitializeImpl(
                fiber,
                name,
                entry,
                body,
                stack,
                stack_size,
                options,
                0x0350_0000,
            )
        }
    }

    pub fn create(self, probe: &Probe) -> Outcome<Fiber> {
        can_leave_a_fiber(probe)?;
        probe.status("_sceFiberInitializeImpl", self.initialise(), 0)?;
        let fiber = self.fiber;
        // SAFETY: the fiber is the check's own.
        probe.defer(move || unsafe { sceFiberFinalize(fiber) });
        Ok(fiber)
    }
}

pub fn fiber(probe: &Probe, body: impl Fn(u64) -> u64 + 'static) -> Outcome<Fiber> {
    Arguments::new(probe, body).create(probe)
}
