//! One case: its arguments made, the call, and the outcome in words that no address space changes.

use core::ffi::c_int;
use core::fmt::{self, Display};
use core::slice;

use faultpad::Fault;

use super::arena::{Arena, FENCE_BYTES};
use super::kinds::{Gives, Value};
use super::pipes::Pipes;
use super::{Choice, MAX_PARAMETERS, Observation};
use crate::running::module_of;
use crate::{ABI, Outcome, Probe};

struct Argument {
    name: &'static str,
    number: i128,
    is_in_arena: bool,
}

/// The arguments of a case, for the call to take in order.
pub struct Arguments<'a>(slice::Iter<'a, Argument>);

impl Arguments<'_> {
    /// The next argument, as the type that the function takes.
    pub fn take<K: Gives<T>, T>(&mut self) -> T {
        K::give(self.0.next().expect("the call takes one for each parameter").number)
    }
}

/// # Safety
///
/// `call` keeps the contract of [`sweep!`](crate::sweep!).
pub unsafe fn run(
    probe: &Probe,
    choices: impl Iterator<Item = Choice>,
    call: fn(&mut Arguments<'_>) -> Observation,
) -> Outcome {
    let mut arena = Arena::take()
        .or_else(|error| probe.skip(format_args!("there is no fenced memory: {error}")))?;
    let mut pipes = Pipes::default();
    let mut arguments = arrayvec::ArrayVec::<_, MAX_PARAMETERS>::new();
    for (parameter, (name, &(_, value))) in choices.enumerate() {
        let (number, is_in_arena) = match value {
            Value::Number(number) => (number, false),
            Value::Pipe(end) => (pipes.make(probe, end)?.into(), false),
            Value::Unmapped => (arena.unmapped(parameter) as i128, true),
            Value::ReadOnly(room) => (arena.read_only(parameter, room) as i128, true),
            Value::Memory(content) => (arena.writable(parameter, content) as i128, true),
        };
        arguments.extend([Argument { name, number, is_in_arena }]);
    }
    let _open = pipes.finish();

    probe.set_errno(0);
    // SAFETY: a swept function holds no lock when it faults, and reaches only the arena. Catching
    // here keeps the frame that owns the arena and the pipes.
    match unsafe { crate::catch(|| call(&mut Arguments(arguments.iter()))) } {
        Ok(result) => note_result(probe, result, probe.errno(), &arguments),
        Err(fault) => note_fault(probe, fault, &arguments),
    }
    Ok(())
}

/// Such as `returned -1, errno EFAULT` or `returned to+0x8`.
fn note_result(probe: &Probe, result: Observation, errno: c_int, arguments: &[Argument]) {
    let value = match result {
        Observation::Integer(number) => Some(number as u64),
        Observation::Float(number) => Some(number.to_bits()),
        Observation::Nothing | Observation::Pointer(_) => None,
    };
    let detail = fmt::from_fn(|out| {
        out.write_str("returned")?;
        match result {
            Observation::Nothing => {}
            Observation::Integer(number) => write!(out, " {number}")?,
            Observation::Float(number) => write!(out, " {number:?}")?,
            Observation::Pointer(0) => out.write_str(" null")?,
            Observation::Pointer(address) => write!(out, " {}", place(address, arguments))?,
        }
        match ABI.error_name(errno) {
            Some(name) => write!(out, ", errno {name}"),
            None if errno != 0 => write!(out, ", errno {errno}"),
            None => Ok(()),
        }
    });
    probe.note(value, detail);
}

/// Such as `SIGSEGV writing to+0x40 in libc.so.6+0x9b0d9`.
fn note_fault(probe: &Probe, fault: Fault, arguments: &[Argument]) {
    let detail = fmt::from_fn(|out| {
        write!(out, "{}", fault.summary_naming(|address| place(address, arguments)))?;
        module_of(fault).map_or(Ok(()), |module| write!(out, " in {module}"))
    });
    probe.crash(fault, detail);
}

/// Names an address by the nearest argument, or gives it as it is if it is close to null.
fn place(address: usize, arguments: &[Argument]) -> impl Display {
    // Without the top byte, which AArch64 ignores.
    let distance = |origin: usize| (address.wrapping_sub(origin) << 8).cast_signed() >> 8;
    let in_arena = arguments.iter().filter(|argument| argument.is_in_arena);
    let nearest = in_arena
        .map(|argument| (Some(argument.name), distance(argument.number as usize)))
        .chain([(None, distance(0))])
        .filter(|(_, distance)| distance.unsigned_abs() < FENCE_BYTES)
        .min_by_key(|(_, distance)| distance.unsigned_abs());
    fmt::from_fn(move |out| match nearest {
        Some((Some(name), 0)) => out.write_str(name),
        Some((Some(name), after @ 1..)) => write!(out, "{name}+{after:#x}"),
        Some((Some(name), before)) => write!(out, "{name}-{:#x}", before.unsigned_abs()),
        Some((None, _)) => write!(out, "{address:#x}"),
        None => out.write_str("another address"),
    })
}
