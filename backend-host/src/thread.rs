//! Each thread's pads, from first use to the thread's end.

use core::arch::asm;
use core::cell::Cell;
use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Release};

use faultpad_hal::{AddressSanitizer, Pads, PlatformError, Stack, ThreadSanitizer, Threads};

use crate::linkage::optional_function;
use crate::stacks::{self, MappedStack};
use crate::{Host, fork};

/// All-zero bytes are a thread that has not used the guard.
#[repr(C)]
struct Thread {
    pads: Pads,
    is_prepared: Cell<bool>,
    alternate_stack: Cell<MappedStack>,
}

/// The symbol of the thread-local [`Thread`]. Two versions of this crate may share a program.
macro_rules! variable {
    () => {
        concat!(
            "__faultpad_thread_",
            env!("CARGO_PKG_VERSION_MAJOR"),
            "_",
            env!("CARGO_PKG_VERSION_MINOR")
        )
    };
}

/// Defines the variable in each object file that uses it. The linker keeps one definition.
#[rustfmt::skip]
macro_rules! define_variable {
    () => {
        concat!(
            ".ifndef ", variable!(), "\n",
            ".pushsection .tbss.", variable!(), ", \"awTG\", %nobits, ", variable!(), ", comdat\n",
            ".weak ", variable!(), "\n",
            ".hidden ", variable!(), "\n",
            ".type ", variable!(), ", %tls_object\n",
            ".balign 8\n",
            variable!(), ": .zero {size}\n",
            ".popsection\n",
            ".endif",
        )
    };
}

static_assertions::const_assert_eq!(align_of::<Thread>(), 8);

/// The calling thread's [`Thread`].
///
/// Stable Rust has thread-locals only in its standard library, so this is the ABI's "TLS descriptor"
/// sequence. In a program, the linker replaces its call by a constant.
#[inline]
#[allow(named_asm_labels)] // `.ifndef` keeps inlined copies from defining the label twice
fn current() -> &'static Thread {
    let thread: *const Thread;
    // SAFETY: the sequence gives the address of this thread's copy of the variable, which starts as
    // zeroes. `Thread` is not `Sync`, so the reference stays on the thread that it lasts as long as.
    // The call should preserve every register, but glibc before 2.40 may change the vector ones.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            define_variable!(),
            concat!("lea rax, [rip + ", variable!(), "@tlsdesc]"),
            concat!("call [rax + ", variable!(), "@tlscall]"),
            "add rax, fs:[0]",
            size = const size_of::<Thread>(),
            out("rax") thread,
            clobber_abi("C"),
            options(pure, nomem),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            define_variable!(),
            concat!("adrp x0, :tlsdesc:", variable!()),
            concat!("ldr x1, [x0, :tlsdesc_lo12:", variable!(), "]"),
            concat!("add x0, x0, :tlsdesc_lo12:", variable!()),
            concat!(".tlsdesccall ", variable!()),
            "blr x1",
            "mrs x1, tpidr_el0",
            "add x0, x0, x1",
            size = const size_of::<Thread>(),
            out("x0") thread,
            clobber_abi("C"),
            options(pure, nomem),
        );
        &*thread
    }
}

/// A key that leads to the same pads. The handler uses it, because in a library that was loaded with
/// `dlopen`, a thread's first use of a thread-local allocates.
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);
const NO_KEY: libc::pthread_key_t = !0;

#[inline]
fn key() -> Option<libc::pthread_key_t> {
    Some(KEY.load(Acquire)).filter(|&key| key != NO_KEY)
}

pub fn create_key() -> Result<libc::pthread_key_t, PlatformError> {
    if let Some(key) = key() {
        return Ok(key);
    }
    let mut key = 0;
    // SAFETY: `key` is writable, and `release` ignores its argument.
    match unsafe { libc::pthread_key_create(&mut key, Some(release)) } {
        // Of two threads that get here at once, one wastes a key.
        0 => Ok(KEY.compare_exchange(NO_KEY, key, Release, Acquire).err().unwrap_or(key)),
        error => Err(PlatformError::with_code("pthread_key_create failed", error)),
    }
}

/// Allowed in a handler.
#[inline]
pub fn prepared_pads() -> Option<NonNull<Pads>> {
    // SAFETY: the key exists. In glibc and musl this only reads the thread's own table.
    NonNull::new(unsafe { libc::pthread_getspecific(key()?) }.cast())
}

/// Runs as the thread ends. A later destructor that uses the guard prepares the thread again, and
/// libc then runs this again.
unsafe extern "C" fn release(_: *mut c_void) {
    let Thread { pads, is_prepared, alternate_stack } = current();
    [is_prepared, &pads.is_ready, &pads.is_ready_for_c].iter().for_each(|flag| flag.set(false));
    [&pads.innermost, &pads.fallback].iter().for_each(|pad| pad.set(ptr::null_mut()));
    // SAFETY: no other thread knows this stack, and key destructors run on the thread's own.
    unsafe { alternate_stack.take().release() };
}

// SAFETY: the pads are thread-local, and zeroed bytes are `Pads::new`.
unsafe impl Threads for Host {
    fn prepare_thread() -> Result<NonNull<Pads>, PlatformError> {
        let thread = current();
        if !thread.is_prepared.get() {
            // SAFETY: the key exists, and the pads outlive its destructor.
            match unsafe { libc::pthread_setspecific(create_key()?, ptr::from_ref(thread).cast()) }
            {
                0 => thread.alternate_stack.set(stacks::install_alternate_if_needed()?),
                error => return Err(PlatformError::with_code("pthread_setspecific failed", error)),
            }
            thread.is_prepared.set(true);
        }
        if fork::has_inherited_pads() {
            fork::watch()?;
        }
        Ok(NonNull::from(&thread.pads))
    }

    #[inline]
    fn pads() -> Option<NonNull<Pads>> {
        Some(NonNull::from(&current().pads))
    }

    #[inline]
    fn interrupted_pads() -> Option<NonNull<Pads>> {
        prepared_pads().filter(|_| !fork::has_inherited_pads())
    }

    fn own_stack() -> Option<Stack> {
        stacks::own()
    }

    fn alternate_stack() -> Option<Stack> {
        Some(stacks::extent(&stacks::alternate()))
    }

    #[inline]
    fn address_sanitizer() -> Option<AddressSanitizer> {
        Some(AddressSanitizer {
            handle_no_return: optional_function!("__asan_handle_no_return": unsafe extern "C" fn())?,
            unpoison: optional_function!(
                "__asan_unpoison_memory_region": unsafe extern "C" fn(usize, usize)
            )?,
            start_switch: optional_function!(
                "__sanitizer_start_switch_fiber": unsafe extern "C" fn(*mut usize, usize, usize)
            )?,
            finish_switch: optional_function!(
                "__sanitizer_finish_switch_fiber": unsafe extern "C" fn(usize, *mut usize, *mut usize)
            )?,
        })
    }

    #[inline]
    fn thread_sanitizer() -> Option<ThreadSanitizer> {
        Some(ThreadSanitizer {
            call_depth: optional_function!(
                "__tsan_testonly_shadow_stack_current_size": unsafe extern "C" fn() -> usize
            )?,
            exit_function: optional_function!("__tsan_func_exit": unsafe extern "C" fn())?,
        })
    }
}
