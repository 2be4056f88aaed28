//! Which loaded file an address lies in.
//!
//! Asking the dynamic loader takes its lock, which a crashed check may hold. So [`refresh_modules`]
//! copies the loader's list, and the other functions read only the copy.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ops::Range;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::{iter, ptr, slice};

use faultpad_hal::{Location, ProbePlatform};

use crate::Host;

/// With its NUL. It makes a [`Module`] fit in one page.
const LONGEST_PATH: usize = 4000;

/// A program or shared library that is loaded, or once was.
pub struct Module {
    older: AtomicPtr<Module>,
    bias: usize,
    span: Range<usize>,
    path_length: usize,
    path: [u8; LONGEST_PATH],
}

/// The head of a list that only grows, so that reading it takes no lock.
static NEWEST: AtomicPtr<Module> = AtomicPtr::new(ptr::null_mut());

impl Module {
    /// The path of its file.
    pub fn path(&self) -> &CStr {
        self.path_from(0)
    }

    /// The name of its file, without the folder.
    pub fn name(&self) -> &CStr {
        let slash = self.path[..self.path_length].iter().rposition(|&byte| byte == b'/');
        self.path_from(slash.map_or(0, |slash| slash + 1))
    }

    fn path_from(&self, start: usize) -> &CStr {
        CStr::from_bytes_until_nul(&self.path[start..]).unwrap_or_default()
    }

    /// What the loader added to each address in the file.
    pub fn bias(&self) -> usize {
        self.bias
    }

    /// The addresses that it occupies.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }
}

/// Each module that a refresh has seen, newest first. Allowed in a signal handler.
pub fn modules() -> impl Iterator<Item = &'static Module> {
    // SAFETY: a module is complete before it is listed, and is never unmapped.
    let follow = |link: &AtomicPtr<Module>| unsafe { link.load(Acquire).as_ref() };
    iter::successors(follow(&NEWEST), move |module| follow(&module.older))
}

/// The module that held an address at the latest refresh. Allowed in a signal handler.
pub fn module_at(address: usize) -> Option<&'static Module> {
    // The newest, in case a file was unloaded and another took its place.
    modules().find(|module| module.span.contains(&address))
}

/// An address as a module and an offset, as of the latest refresh. Allowed in a signal handler.
pub fn locate(address: usize) -> Option<Location> {
    let module = module_at(address)?;
    Some(Location { module: module.name(), offset: address.wrapping_sub(module.bias) })
}

/// Notes the files that were loaded since the last call. It takes the dynamic loader's lock.
pub fn refresh_modules() {
    // SAFETY: `note` ignores the data pointer.
    unsafe { libc::dl_iterate_phdr(Some(note), ptr::null_mut()) };
}

unsafe extern "C" fn note(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    // SAFETY: the loader describes a loaded file, whose name and headers last through this call.
    let (bias, path, headers) = unsafe {
        let info = &*info;
        let headers = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        (info.dlpi_addr as usize, text_at(info.dlpi_name), headers)
    };
    let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
    let start = loaded.clone().map(|header| header.p_vaddr).min().unwrap_or(0);
    let end = loaded.map(|header| header.p_vaddr + header.p_memsz).max().unwrap_or(0);
    let span = bias.wrapping_add(start as usize)..bias.wrapping_add(end as usize);
    // glibc gives the program no name, and musl the one that it was started by.
    // SAFETY: this only reads the auxiliary vector.
    let is_program = span.contains(&(unsafe { libc::getauxval(libc::AT_PHDR) } as usize));
    let is_known = |known: &Module| {
        known.span == span && (is_program || known.path[..known.path_length].iter().eq(path))
    };
    if !span.is_empty() && !module_at(span.start).is_some_and(is_known) {
        add(bias, span, Some(path).filter(|_| !is_program));
    }
    0
}

/// # Safety
///
/// `text` is null or a C string that outlives the result.
unsafe fn text_at<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return &[];
    }
    // SAFETY: the reads stop at the NUL. They are volatile so that the compiler does not make a call
    // of `strlen`, which may be the function under test.
    unsafe {
        let length = (0..LONGEST_PATH - 1).take_while(|&at| text.add(at).read_volatile() != 0);
        slice::from_raw_parts(text.cast(), length.count())
    }
}

/// `None` stands for the path of the program.
fn add(bias: usize, span: Range<usize>, path: Option<&[u8]>) {
    let Ok(page) = Host::map(size_of::<Module>()) else { return };
    // SAFETY: the page is new and is never unmapped, and its zeroes are a valid `Module`.
    let module = unsafe { page.cast::<Module>().as_mut() };
    (module.bias, module.span) = (bias, span);
    let room = module.path.as_mut_ptr().cast();
    // SAFETY: this writes no more than the room, and leaves the last byte NUL.
    let read_own_path =
        || unsafe { libc::readlink(c"/proc/self/exe".as_ptr(), room, LONGEST_PATH - 1) };
    module.path_length = match path.ok_or_else(read_own_path) {
        Err(length @ 1..) => length as usize,
        other => {
            let path = other.unwrap_or(b"program");
            module.path[..path.len()].copy_from_slice(path);
            path.len()
        }
    };
    _ = NEWEST.fetch_update(AcqRel, Acquire, |older| {
        module.older.store(older, Relaxed);
        Some(page.as_ptr().cast())
    });
}
