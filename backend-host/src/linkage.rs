//! Functions that only some programs have, and staying in a program once loaded.

use core::ffi::{c_char, c_int, c_void};
use core::{mem, ptr};

/// The function of this name and type, if the program has one.
///
/// This is a weak reference, which stable Rust can write only in assembly. Unlike `dlsym`, it works
/// in a static program and in a signal handler.
#[macro_export]
#[doc(hidden)]
macro_rules! optional_function {
    ($name:literal: $signature:ty) => {{
        let address: usize;
        // SAFETY: the assembly only loads an entry of the global offset table, which the linker
        // fills with null or the function of this name. Each use gives that function's type.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            core::arch::asm!(
                concat!(".weak ", $name),
                concat!("mov {}, [rip + ", $name, "@GOTPCREL]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
            #[cfg(target_arch = "aarch64")]
            core::arch::asm!(
                concat!(".weak ", $name),
                concat!("adrp {0}, :got:", $name),
                concat!("ldr {0}, [{0}, :got_lo12:", $name, "]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
            core::mem::transmute::<usize, Option<$signature>>(address)
        }
    }};
}
pub(crate) use optional_function;

/// Keeps `dlclose` from unmapping a library that holds the handler and the threads' destructor.
pub fn stay_loaded() {
    type Open = unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void;
    // A static program lacks these, and is never unloaded. glibc warns if one even names `dlopen`.
    let (Some(dladdr), Some(dlsym)) = (
        optional_function!("dladdr": unsafe extern "C" fn(*const c_void, *mut libc::Dl_info) -> c_int),
        optional_function!("dlsym": unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void),
    ) else {
        return;
    };
    // SAFETY: zeroes are a valid `Dl_info`, and `dladdr` writes only that.
    let module_of = |address: usize| unsafe {
        let mut module = mem::zeroed();
        dladdr(ptr::without_provenance(address), &mut module);
        module
    };
    // SAFETY: this only reads the auxiliary vector.
    let program = module_of(unsafe { libc::getauxval(libc::AT_PHDR) } as usize);
    let ours = module_of(stay_loaded as *const () as usize);
    if ours.dli_fbase != program.dli_fbase {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: that is `dlopen`'s type. The name is the loader's own, for a loaded library.
        unsafe {
            let dlopen = dlsym(libc::RTLD_DEFAULT, c"dlopen".as_ptr());
            if let Some(dlopen) = mem::transmute::<*mut c_void, Option<Open>>(dlopen) {
                dlopen(ours.dli_fname, flags);
            }
        }
    }
}
