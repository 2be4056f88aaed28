//! Which loaded file an address lies in.
//!
//! Asking the dynamic loader takes its lock, which a crashed check may hold. So its list is copied
//! whenever a function is looked up, and only the copy is read after a crash.

use std::ffi::{CStr, CString, c_int, c_void};
use std::iter;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use faultpad_hal::Location;

/// One entry of a list that only grows, so that reading it takes no lock.
struct Module {
    name: CString,
    bias: usize,
    span: Range<usize>,
    next: OnceLock<Box<Module>>,
}

static FIRST: OnceLock<Box<Module>> = OnceLock::new();

fn modules() -> impl Iterator<Item = &'static Module> {
    iter::successors(FIRST.get(), |module| module.next.get()).map(|module| &**module)
}

pub fn locate(address: usize) -> Option<Location> {
    // The latest, in case a file was unloaded and another took its place.
    let module = modules().filter(|module| module.span.contains(&address)).last()?;
    Some(Location { module: &module.name, offset: address - module.bias })
}

/// Adds the files that were loaded since the last call.
pub fn refresh() {
    // SAFETY: `add` ignores the data pointer.
    unsafe { libc::dl_iterate_phdr(Some(add), std::ptr::null_mut()) };
}

unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    // SAFETY: the loader describes a loaded file, whose name and headers last through this call.
    let (bias, path, headers) = unsafe {
        let info = &*info;
        let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        (info.dlpi_addr as usize, CStr::from_ptr(info.dlpi_name), headers)
    };
    let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
    let start = loaded.clone().map(|header| header.p_vaddr).min().unwrap_or(0);
    let end = loaded.map(|header| header.p_vaddr + header.p_memsz).max().unwrap_or(0);
    let span = bias.wrapping_add(start as usize)..bias.wrapping_add(end as usize);
    if modules().all(|module| module.span != span) {
        let module = Module { name: file_name(path), bias, span, next: OnceLock::new() };
        // Should another thread add a file at this moment, the next refresh adds this one.
        let _ = modules().last().map_or(&FIRST, |last| &last.next).set(Box::new(module));
    }
    0
}

fn file_name(path: &CStr) -> CString {
    let path = match path.to_bytes() {
        // The loader gives the program itself no name.
        [] => std::env::current_exe().unwrap_or_else(|_| PathBuf::from("program")),
        path => Path::new(std::ffi::OsStr::from_bytes(path)).to_owned(),
    };
    CString::new(path.file_name().unwrap_or_default().as_bytes()).unwrap_or_default()
}
