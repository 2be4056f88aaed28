//! The built-in suite as one object file with no standard library, for `faultpad run --cc`.
//!
//! The command writes a C file that takes each constant, layout and function from a compiler's own
//! headers and C library. That file's `main` hands them to [`faultpad_main`].

#![no_std]
#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int};
use core::fmt::Display;
use core::iter;

use faultpad_core::abi::Abi;
use faultpad_core::platform::Labels;
use faultpad_core::{Port, faultpad};
use faultpad_runner::program;
use spin::Once;

#[cfg(panic = "abort")]
faultpad_runner::runtime_without_std!();

/// A row of one of the C file's tables. A null name ends the table.
#[repr(C)]
pub struct Row {
    name: *const c_char,
    /// A constant, a field's offset or size, or a function's address.
    value: usize,
}

/// # Safety
///
/// `table` ends as [`Row`] says, and it and its names last for ever.
unsafe fn value_in(table: *const Row, name: &str) -> Option<usize> {
    // SAFETY: no row after the last is read.
    let rows = (0..).map(|index| unsafe { &*table.add(index) });
    let mut rows = rows.take_while(|row| !row.name.is_null());
    // SAFETY: the name is a C string, so a byte that is compared follows one that was not its NUL.
    let byte = |row: &Row, at| unsafe { row.name.cast::<u8>().add(at).read() };
    let wanted = || name.bytes().chain(iter::once(0)).enumerate();
    rows.find(|row| wanted().all(|(at, wanted)| byte(row, at) == wanted)).map(|row| row.value)
}

/// Serves the supervisor that started this program.
///
/// # Safety
///
/// `main` calls it once, with its own arguments. `values` holds [`Abi::C_EXPRESSIONS`], and
/// `functions` the address of each function or 0. `library` and `compiler` are C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faultpad_main(
    count: c_int,
    arguments: *const *const c_char,
    values: *const Row,
    functions: *const Row,
    library: *const c_char,
    compiler: *const c_char,
) -> c_int {
    static ABI: Once<Abi> = Once::new();
    static PORT: Once<Port> = Once::new();

    // SAFETY: the tables and strings are the C file's, the harness has not been used yet, and each
    // address is that of the function with its name.
    unsafe {
        let mut abi = match Abi::LINUX.with_values(|expression| value_in(values, expression)) {
            Ok(abi) => abi,
            Err(expression) => return refuse(expression),
        };
        // A static program has no dynamic loader, and so nothing for `dlsym` to search.
        abi.RTLD_DEFAULT = abi.RTLD_DEFAULT.filter(|_| libc::getauxval(libc::AT_BASE) != 0);
        let abi = ABI.call_once(|| abi);
        PORT.call_once(|| Port::new(&faultpad::GUARD, abi, Labels::LINUX)).select();
        for name in faultpad_core::declared_names() {
            let Some(address) = value_in(functions, name) else { return refuse(name) };
            faultpad_core::redirect_declared(name, address);
        }
        let [library, compiler] = [library, compiler].map(|text| CStr::from_ptr(text).to_str());
        let linked =
            program::CLibrary { file: library.unwrap_or(""), compiler: compiler.unwrap_or("") };
        let first = (count > 1).then(|| CStr::from_ptr(*arguments.add(1)).to_bytes());
        program::serve(&faultpad_checks::SUITE, first.unwrap_or_default(), Some(linked))
            .unwrap_or_else(|| program::refuse("this program is for `faultpad run --cc` to start"))
            .into()
    }
}

/// Going on would skip checks, or judge them by another library's constants.
fn refuse(missing: impl Display) -> c_int {
    program::refuse(format_args!(
        "the command does not know {missing}, so it is from another version than the suite; build both again"
    ))
    .into()
}
