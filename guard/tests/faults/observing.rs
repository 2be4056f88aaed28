//! Seeing a fault from inside the handler, and naming the module that it was in.

use std::ffi::{c_int, c_void};
use std::os::unix::process::ExitStatusExt;
use std::sync::Mutex;

use faultpad::{Event, Fate, GUARD, Stack};

use crate::expect::{catch, fault_of, still_guarded};
use crate::{arch, os, stacks};

cases![
    the_observer_sees_a_caught_fault_with_its_registers,
    the_observer_sees_what_becomes_of_a_stray,
    an_observer_that_faults_is_abandoned,
    a_fault_is_located_by_module_and_offset,
];

/// The cases have one thread, which never faults while it holds this.
static LATEST: Mutex<Option<Event>> = Mutex::new(None);

fn observe(observer: fn(&Event)) {
    assert!(os::set_alternate_stack(os::PAGE, 0));
    // SAFETY: no observer here allocates or waits, and the alternate stack is large.
    unsafe { faultpad::set_observer(Some(observer)) };
}

fn the_observer_sees_a_caught_fault_with_its_registers() {
    observe(|event| *LATEST.lock().unwrap() = Some(*event));
    let stack = Stack { top: stacks::new_stack(), size: 1 << 20 };
    // SAFETY: the stack is new, and the body holds nothing.
    let fault = unsafe { GUARD.catch_on(stack, || arch::trash_and_fault()) }.unwrap_err();
    let event = LATEST.lock().unwrap().take().unwrap();
    assert_eq!((event.fault, event.fate, event.separate_stack), (fault, Fate::Caught, Some(stack)));
    let registers = event.registers;
    assert_eq!((Some(registers.pc), registers.fp), (fault.pc(), usize::MAX));
    assert!(stack.holds(registers.sp) && registers.callee_saved.iter().all(|&it| it == usize::MAX));

    still_guarded();
    assert_eq!(LATEST.lock().unwrap().take().unwrap().separate_stack, None);
    // SAFETY: this removes the observer.
    unsafe { faultpad::set_observer(None) };
    still_guarded();
    assert!(LATEST.lock().unwrap().is_none());
}

fn the_observer_sees_what_becomes_of_a_stray() {
    extern "C" fn handler(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {}
    // SAFETY: this ends the process.
    observe(|event| unsafe { libc::_exit(10 + event.fate as c_int) });
    os::handle(libc::SIGSEGV, handler, 0);
    faultpad::install();
    let fate_of = |body: fn()| os::in_fork(|| os::on_raw_thread(body)).code().map(|code| code - 10);
    assert_eq!(fate_of(|| _ = arch::read(0)), Some(Fate::PassedOn as c_int));
    assert_eq!(fate_of(|| arch::illegal_instruction()), Some(Fate::EndsProcess as c_int));
    assert_eq!(os::in_fork(|| os::kill_self(libc::SIGILL)).signal(), Some(libc::SIGILL));
}

fn an_observer_that_faults_is_abandoned() {
    observe(|event| {
        *LATEST.lock().unwrap() = Some(*event);
        assert!(catch(|| arch::read(1)).is_err());
        arch::read(2);
    });
    for address in [5, 6] {
        assert_eq!(
            catch(|| catch(|| arch::read(address))).unwrap().unwrap_err().address(),
            Some(address)
        );
        assert_eq!(LATEST.lock().unwrap().unwrap().fault.address(), Some(address));
    }
}

fn a_fault_is_located_by_module_and_offset() {
    let fault = fault_of(|| arch::read(0));
    let place = faultpad::locate(fault.pc().unwrap()).unwrap();
    let program = std::env::current_exe().unwrap();
    assert_eq!(place.module.to_str().ok(), program.file_name().unwrap().to_str());
    // Offsets count from the first mapping, unless the program was linked at a fixed address.
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let first = maps.lines().find(|line| line.ends_with(program.to_str().unwrap())).unwrap();
    let start = usize::from_str_radix(first.split('-').next().unwrap(), 16).unwrap();
    let bias = if start < 1 << 32 { 0 } else { start };
    assert_eq!(bias + place.offset, arch::read as *const () as usize);
    assert_eq!(faultpad::located(fault).to_string(), format!("{} at {place}", fault.summary()));

    let nowhere = fault_of(|| arch::jump(8));
    assert_eq!(
        (faultpad::locate(8), faultpad::located(nowhere).to_string()),
        (None, nowhere.to_string())
    );
}
