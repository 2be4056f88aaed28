//! Threads (`libthr`). Each is a host thread that runs the guest on a stack of the guest's size.

mod attributes;
mod keys;
mod stack;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

pub use attributes::own_priority;
pub use stack::overflowed_unguarded;

use super::{process, signals};
use crate::boundary::{Export, Ptr, call, call_on_stack, return_from_stack, set_mxcsr};
use crate::errno::{EAGAIN, EDEADLK, EINVAL, ENOTSUP, ESRCH, Result, require};
use crate::monitor::Monitor;
use crate::profile::Profile;
use attributes::Attributes;
use stack::Stack;

const MAIN_STACK: usize = 2 << 20;
const HOST_STACK: usize = 64 << 10;
const NAME_CAPACITY: usize = 32;
/// Denormals are flushed, on input and on output.
const EMULATOR_MXCSR: u32 = 0x9FC0;

/// A thread. Its handle is its address, which a later thread may get again, as on a console.
type Thread = Monitor<State>;

struct State {
    attributes: Attributes,
    name: String,
    host_id: Option<i32>,
    joining: bool,
    result: Option<usize>,
}

/// The threads that are running or waiting to be joined, by handle.
static THREADS: Monitor<BTreeMap<usize, Arc<Thread>>> = Monitor::new(BTreeMap::new());
static RUNNING: Monitor<usize> = Monitor::new(0);

thread_local! {
    static HANDLE: Cell<usize> = const { Cell::new(0) };
    static HOST_FRAME: Cell<usize> = const { Cell::new(0) };
    static RESULT: Cell<usize> = const { Cell::new(0) };
}

pub fn exports() -> Vec<Export> {
    let threads = exports! {
        create => sce scePthreadCreate, code pthread_create_name_np;
        |out, attributes, entry, argument| create(out, attributes, entry, argument, Ptr::at(0)) => code pthread_create;
        |handle, out: Ptr<usize>| join(handle, None).map(|result| out.write_unless_null(result))
            => sce scePthreadJoin, code pthread_join;
        detach => sce scePthreadDetach, code pthread_detach;
        exit => plain scePthreadExit, plain pthread_exit;
        |one: usize, other: usize| i32::from(one == other) => plain scePthreadEqual, plain pthread_equal;
        || host!(gettid()) => plain scePthreadGetthreadid, plain pthread_getthreadid_np;
        std::thread::yield_now => plain scePthreadYield, plain pthread_yield, plain sched_yield;
        rename => sce scePthreadRename, code pthread_rename_np, sce scePthreadSetName, code pthread_set_name_np;
        get_name => sce scePthreadGetname, code pthread_getname_np;
    };
    let identity =
        ["scePthreadSelf", "pthread_self"].map(|name| (name, current as *const () as usize));
    [threads, identity.into(), attributes::exports(), keys::exports()].concat()
}

/// The calling thread's handle.
pub extern "C" fn current() -> usize {
    HANDLE.get()
}

/// The calling thread's name.
pub fn own_name() -> String {
    find(current()).map_or_else(|_| String::new(), |thread| thread.with(|state| state.name.clone()))
}

/// Linux's id for a thread, unless it has ended.
pub fn host_id(handle: usize) -> Result<Option<i32>> {
    find(handle)?.wait(None, |state| state.host_id.map(|id| state.result.is_none().then_some(id)))
}

fn find(handle: usize) -> Result<Arc<Thread>> {
    require(handle != 0, EINVAL)?;
    THREADS.with(|threads| threads.get(&handle).cloned()).ok_or(ESRCH)
}

/// Runs the image's entry point, and returns once no thread is left.
pub fn run_main(entry: usize, arguments: usize) -> Result {
    extern "C" fn enter(start: Ptr<[usize; 2]>) {
        let [entry, arguments] = start.read();
        call(entry, [arguments, crate::boundary::stub as *const () as usize]);
        eprintln!("faultpad-loader: the entry point returned, and has nowhere to return to");
        process::die(libc::SIGSEGV)
    }
    let attributes = Attributes { stack_size: MAIN_STACK, ..Attributes::default() };
    let start = [entry, arguments];
    spawn(
        attributes,
        "Game:Main".into(),
        [enter as *const () as usize, start.as_ptr() as usize],
        |_| (),
    )?;
    // Signals for the process must go to the guest's threads.
    signals::set_host_mask(u64::MAX);
    RUNNING.wait(None, |running| (*running == 0).then_some(()))?;
    if Profile::emulated() {
        // It asserts that the thread which exits is not the last.
        process::die(libc::SIGTRAP);
    }
    Ok(())
}

/// Runs a function on a thread that the guest did not ask for, and waits for that thread to end.
pub fn run_service(entry: usize, deadline: Instant) -> Result {
    let handle = spawn(Attributes::default(), "SceService".into(), [entry, 0], |_| ())?;
    join(handle, Some(deadline)).map(drop)
}

fn create(
    out: Ptr<usize>,
    attributes: Ptr<Ptr<Attributes>>,
    entry: usize,
    argument: usize,
    name: Ptr<u8>,
) -> Result {
    let attributes = attributes::inherited(super::opaque::get(attributes).unwrap_or_default());
    // A bad `out` faults here, before there is anything to undo.
    out.write(out.read());
    spawn(attributes, read_name(name), [entry, argument], |handle| out.write(handle)).map(drop)
}

fn read_name(name: Ptr<u8>) -> String {
    let bytes = name
        .non_null()
        .into_iter()
        .flat_map(|name| (0..NAME_CAPACITY - 1).map(move |at| name.nth(at).read()));
    String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into_owned()
}

/// Starts `entry(argument)`. `announce` gets the handle before the thread can run.
fn spawn(
    mut attributes: Attributes,
    name: String,
    start: [usize; 2],
    announce: impl FnOnce(usize),
) -> Result<usize> {
    let stack = Stack::new(&mut attributes).map_err(|_| EAGAIN)?;
    let thread = Arc::new(Monitor::new(State {
        attributes,
        name,
        host_id: None,
        joining: false,
        result: None,
    }));
    let handle = Arc::as_ptr(&thread) as usize;
    announce(handle);
    THREADS.with(|threads| threads.insert(handle, thread.clone()));
    RUNNING.with(|running| *running += 1);
    let mask = signals::emulated_mask();
    let host_thread = std::thread::Builder::new().stack_size(HOST_STACK).spawn(move || {
        HANDLE.set(handle);
        signals::start_thread(mask, stack.signal_stack());
        thread.update(|state| state.host_id = Some(host!(gettid())));
        call_on_stack(
            stack.adopt(),
            run_guest,
            start.as_ptr() as usize,
            HOST_FRAME.with(Cell::as_ptr),
        );
        signals::set_host_mask(u64::MAX);
        drop(stack);
        finish(handle, |state| state.result = Some(RESULT.get()));
        RUNNING.update(|running| *running -= 1);
    });
    host_thread.map(|_| handle).map_err(|_| {
        THREADS.with(|threads| threads.remove(&handle));
        RUNNING.with(|running| *running -= 1);
        EAGAIN
    })
}

extern "C" fn run_guest(start: usize) {
    let [entry, argument] = Ptr::<[usize; 2]>::at(start).read();
    set_mxcsr(if Profile::emulated() { EMULATOR_MXCSR } else { 0x1F80 });
    exit(call(entry, [argument]));
}

/// Key destructors run on the caller's stack, as in libthr, even if that is a signal stack.
fn exit(result: usize) {
    keys::run_destructors();
    RESULT.set(result);
    return_from_stack(HOST_FRAME.get())
}

/// Changes a thread, and forgets it if it is now both detached and ended.
fn finish<R>(handle: usize, change: impl FnOnce(&mut State) -> R) -> Option<R> {
    THREADS.with(|threads| {
        let apply = |state: &mut State| {
            (change(state), state.attributes.detached != 0 && state.result.is_some())
        };
        let (outcome, gone) = threads.get(&handle)?.update(apply);
        if gone {
            threads.remove(&handle);
        }
        Some(outcome)
    })
}

fn detach(handle: usize) -> Result {
    require(handle != 0, EINVAL)?;
    let detach = |state: &mut State| {
        require(!state.joining && std::mem::replace(&mut state.attributes.detached, 1) == 0, EINVAL)
    };
    finish(handle, detach).ok_or(ESRCH)?
}

fn join(handle: usize, deadline: Option<Instant>) -> Result<usize> {
    require(handle != current(), EDEADLK)?;
    let thread = find(handle)?;
    thread.with(|state| {
        require(state.attributes.detached == 0, EINVAL)?;
        require(!std::mem::replace(&mut state.joining, true), ENOTSUP)
    })?;
    let result = thread.wait(deadline, |state| state.result)?;
    THREADS.with(|threads| threads.remove(&handle));
    Ok(result)
}

fn rename(handle: usize, name: Ptr<u8>) -> Result {
    let name = read_name(name);
    find(handle).map(|thread| thread.with(|state| state.name = name))
}

fn get_name(handle: usize, out: Ptr<u8>) -> Result {
    let name = find(handle)?.with(|state| state.name.clone());
    let bytes = name.bytes().take(NAME_CAPACITY - 1).chain([0]);
    bytes.enumerate().for_each(|(at, byte)| out.nth(at).write(byte));
    Ok(())
}
