//! The tests that the linker has collected, as a suite.

use core::ffi::{CStr, c_char, c_int};
use core::fmt::{self, Display, Write};
use core::mem::ManuallyDrop;
use core::time::Duration;
use core::{iter, slice};

use faultpad_core::hal::PlatformError;
use faultpad_core::{Check, Mapping, OWN_CODE, Outcome, Probe, Provenance, Section, Suite, Table};

use crate::running;

pub type Function = unsafe extern "C" fn();

/// A C string that lasts as long as the program, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Literal(*const c_char);

impl Literal {
    pub fn bytes(self) -> &'static [u8] {
        // SAFETY: only the header makes these, from string literals and the names in constant tables.
        if self.0.is_null() { &[] } else { unsafe { CStr::from_ptr(self.0) }.to_bytes() }
    }

    /// The part up to the first byte that is not UTF-8.
    pub fn text(self) -> &'static str {
        self.bytes().utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }
}

/// `struct faultpad_test`, where the fields are described.
#[repr(C)]
pub struct Test {
    section: Literal,
    name: Literal,
    file: Literal,
    #[cfg_attr(not(feature = "host"), allow(dead_code))]
    pub header: Literal,
    line: c_int,
    pub body: Function,
    pub call: Option<unsafe extern "C" fn(Function)>,
    row_count: usize,
    row_name: Option<unsafe extern "C" fn(usize) -> Literal>,
    pub setup: Option<Function>,
    pub teardown: Option<Function>,
    timeout: f64,
    pub signal: c_int,
    pub exit_status: c_int,
}

// SAFETY: a test and its strings are constants.
unsafe impl Sync for Test {}

/// The `exit_status` of a test that gives none.
pub const NO_EXIT: c_int = c_int::MIN;

impl Test {
    /// The header quotes the name together with the options that follow it, to keep the
    /// preprocessor from expanding a name such as `EOF`.
    fn name(&self) -> &'static str {
        self.name.text().split(',').next().unwrap_or_default().trim_ascii_end()
    }

    fn order(&self) -> impl Ord + use<> {
        (self.section.text(), self.file.bytes(), self.line, self.name())
    }

    fn mistake(&self) -> Option<&'static str> {
        const LONGEST_TIMEOUT: f64 = 1e9;
        if !(0.0..=LONGEST_TIMEOUT).contains(&self.timeout) {
            Some(".timeout must be a number of seconds above 0")
        } else if !matches!(self.exit_status, NO_EXIT | 0..=255) {
            Some(".exit_status must be from 0 to 255")
        } else if !matches!(self.signal, 0..=64) {
            Some(".signal must be the number of a signal")
        } else if self.signal != 0 && self.exit_status != NO_EXIT {
            Some("a test cannot expect both a .signal and an .exit_status")
        } else if self.row_name.is_some() && self.row_count == 0 {
            Some("the table has no rows")
        } else if self.row_name.is_some() && self.name() == "sweep" {
            Some("a table cannot be named sweep, since the results of sweeps never fail a run")
        } else {
            None
        }
    }

    fn check(&'static self) -> Check {
        let (name, provenance) = (self.name(), Provenance::Assumed);
        // SAFETY: C frames own nothing that Rust relies on, and neither do those of `running`.
        let check = unsafe {
            match self.row_name {
                Some(_) => Check::family(name, &OWN_CODE, provenance, self),
                None => Check::with_data(name, &OWN_CODE, provenance, self, |probe, test| {
                    running::run(probe, test, 0)
                }),
            }
        };
        match self.timeout {
            0.0 => check,
            seconds => check.on_worker_for(Duration::from_secs_f64(seconds)),
        }
    }
}

impl Table for Test {
    fn rows(&self) -> usize {
        self.row_count
    }

    fn name(&self, row: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the header made the function for a table with this many rows.
        let name = self.row_name.map_or("", |name_of| unsafe { name_of(row) }.text());
        // An id cannot hold a space, and rows are often named with several words.
        name.chars().try_for_each(|it| out.write_char(if it == ' ' { '-' } else { it }))
    }

    fn run(&self, row: usize, probe: &Probe) -> Outcome {
        // SAFETY: every `Test` is a constant of the program.
        running::run(probe, unsafe { &*core::ptr::from_ref(self) }, row)
    }
}

/// Every test in the program, in the linker's order.
pub fn tests() -> impl Iterator<Item = &'static Test> + Clone {
    type Entry = Option<&'static Test>;
    unsafe extern "C" {
        // The linker defines these for a section whose name is a C identifier.
        static __start_faultpad_tests: u8;
        static __stop_faultpad_tests: u8;
    }
    /// Keeps the section in a program that has no test.
    #[unsafe(link_section = "faultpad_tests")]
    static mut NO_TEST: Entry = None;
    core::hint::black_box(&raw const NO_TEST);
    let first = (&raw const __start_faultpad_tests).expose_provenance();
    let end = (&raw const __stop_faultpad_tests).addr();
    // SAFETY: the section holds only pointers to tests, and nulls.
    let entry_at = |address| unsafe { *core::ptr::with_exposed_provenance::<Entry>(address) };
    (first..end).step_by(size_of::<Entry>()).filter_map(entry_at)
}

/// Why there is no suite.
pub enum Error {
    NoTests,
    Mistake(&'static Test, &'static str),
    Memory(PlatformError),
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoTests => out.write_str(
                "this program has no TEST; give the linker the tests' object files, not a library that holds them",
            ),
            Self::Mistake(test, mistake) => {
                write!(out, "{}:{}: {mistake}", test.file.text().escape_debug(), test.line)
            }
            Self::Memory(error) => write!(out, "there is no memory to list the tests in: {error}"),
        }
    }
}

/// Sections in the order of their names, each with its tests by file and line.
pub fn suite() -> Result<&'static Suite, Error> {
    let tests = leak(tests().count(), tests())?;
    if tests.is_empty() {
        return Err(Error::NoTests);
    }
    // Most comparisons are within one file and one section, whose strings the compiler has merged.
    tests.sort_unstable_by(|a, b| match (a.section.0, a.file.0) == (b.section.0, b.file.0) {
        true => a.line.cmp(&b.line).then_with(|| a.name().cmp(b.name())),
        false => a.order().cmp(&b.order()),
    });
    if let Some(error) = tests.iter().find_map(|&it| Some(Error::Mistake(it, it.mistake()?))) {
        return Err(error);
    }
    let mut checks = &*leak(tests.len(), tests.iter().map(|test| test.check()))?;
    let groups = tests.chunk_by(|a, b| a.section.bytes() == b.section.bytes());
    let sections = groups.clone().map(|group| {
        let name = group[0].section.text();
        Section::new(
            name,
            name,
            "",
            checks.split_off(..group.len()).expect("a check for each test"),
        )
    });
    let sections = &*leak(groups.count(), sections)?;
    let sections = leak(sections.len(), sections.iter())?;
    Ok(&leak(1, iter::once(Suite::new("c-tests", sections)))?[0])
}

/// Moves up to `count` values to memory that is never freed. `malloc` may be under test.
fn leak<T>(count: usize, values: impl Iterator<Item = T>) -> Result<&'static mut [T], Error> {
    let memory = Mapping::new(count * size_of::<T>()).map_err(Error::Memory)?;
    let start = ManuallyDrop::new(memory).start().cast::<T>();
    // SAFETY: the mapping is new, lasts for ever, and has room for `count` values. Only those that
    // were written are borrowed.
    unsafe {
        let written = (0..count).zip(values).map(|(at, value)| start.add(at).write(value)).count();
        Ok(slice::from_raw_parts_mut(start.as_ptr(), written))
    }
}
