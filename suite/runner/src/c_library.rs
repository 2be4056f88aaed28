//! Which C library the checks call, for the report's header.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int, c_void};
use core::fmt::{self, Display};

use faultpad_core::{functions, settings};

functions! {
    lookup "libc" {
        fn gnu_get_libc_version() -> *const c_char;
        fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    }
}

/// A C library that a program was linked with.
#[derive(Clone, Copy, Debug)]
pub struct CLibrary<'a> {
    /// The file that the linker took it from.
    pub file: &'a str,
    /// The compiler's command.
    pub compiler: &'a str,
}

/// A library that `LD_PRELOAD` names. The dynamic loader only warns about it and goes on, and a run
/// would then give a clean report about another library.
#[derive(Debug)]
pub struct NotLoaded(&'static str);

impl Display for NotLoaded {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "cannot preload {}: it is not a shared library that this program can load",
            self.0.escape_debug()
        )
    }
}

impl core::error::Error for NotLoaded {}

/// Has the report name the C library, and whatever is preloaded over it.
pub fn identify(linked: Option<CLibrary<'_>>) -> Result<(), NotLoaded> {
    let list = preload_variable().map_or("", |(_, list)| list);
    let preloaded = || list.split([' ', ':']).filter(|path| !path.is_empty());
    if let Some(path) = preloaded().find(|path| !is_loaded(path)) {
        return Err(NotLoaded(path));
    }
    let name = fmt::from_fn(|out| {
        for path in preloaded() {
            write!(out, "{} over ", path.rsplit('/').next().unwrap_or(path))?;
        }
        if !gnu_get_libc_version.is_callable() {
            return out.write_str(linked.map_or("a C library with no name", |it| it.file));
        }
        // SAFETY: it takes nothing, and gives a constant C string.
        let version = unsafe { CStr::from_ptr(gnu_get_libc_version()) };
        write!(out, "glibc {}", version.to_str().unwrap_or(""))
    });
    match linked {
        Some(linked) => {
            settings::set_c_library(name, format_args!("linked by {}", linked.compiler))
        }
        None => settings::set_c_library(name, "this program's own"),
    }
    Ok(())
}

/// The variable's place in `environ`, and its value. `getenv` may be the function under test.
fn preload_variable() -> Option<(*mut *const c_char, &'static str)> {
    unsafe extern "C" {
        static environ: *mut *const c_char;
    }
    // SAFETY: `environ` is null, or C strings that end with a null. No check has changed it yet.
    unsafe {
        let places = (0..).map_while(|index| environ.as_ref().map(|_| environ.add(index)));
        let value =
            |place: *mut _| CStr::from_ptr(*place).to_str().ok()?.strip_prefix("LD_PRELOAD=");
        places
            .take_while(|&place| !(*place).is_null())
            .find_map(|place| Some((place, value(place)?)))
    }
}

/// Keeps the library out of the programs that checks start.
pub fn stop_preloading() {
    if let Some((place, _)) = preload_variable() {
        // SAFETY: the place is in `environ`, which no other thread uses before the first check.
        unsafe { place.write(c"LD_PRELOAD=".as_ptr()) };
    }
}

fn is_loaded(path: &str) -> bool {
    let mut name = arrayvec::ArrayString::<4096>::new();
    if name.try_push_str(path).is_err() || name.try_push('\0').is_err() {
        return false;
    }
    // SAFETY: the name is a C string, and this flag loads nothing.
    dlopen.is_callable()
        && !unsafe { dlopen(name.as_ptr().cast(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_null()
}

/// Valgrind preloads a library of its own into the program that it runs.
pub fn is_under_valgrind() -> bool {
    preload_variable().is_some_and(|(_, list)| list.contains("/vgpreload_core-"))
}
