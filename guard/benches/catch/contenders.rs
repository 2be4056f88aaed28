//! Each way to make one call. All call the same function, which reads one byte, through a pointer.

use std::arch::{asm, naked_asm};
use std::ffi::{CStr, CString, c_int, c_void};
use std::hint::black_box;
use std::mem::{self, MaybeUninit};
use std::process::Command;
use std::ptr;
use std::sync::LazyLock;

type Body = extern "C" fn(*const u8) -> u8;
type CatchInC = extern "C" fn(Body, *const u8) -> c_int;

#[unsafe(naked)]
extern "C" fn read(address: *const u8) -> u8 {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("movzx eax, byte ptr [rdi]", "ret");
    #[cfg(target_arch = "aarch64")]
    naked_asm!("ldrb w0, [x0]", "ret");
}

/// Whether the calls fault.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    Clean,
    Faulting,
}

/// Makes `count` calls by way of `faulted`, and checks how each went.
#[inline(always)]
fn repeat(calls: Calls, count: usize, faulted: impl Fn(Body, *const u8) -> bool) {
    let faulting = calls == Calls::Faulting;
    let (body, address) = black_box((read as Body, if faulting { ptr::null() } else { &1 }));
    let faults = (0..count).filter(|_| faulted(body, address)).count();
    assert_eq!(faults, if faulting { count } else { 0 });
}

/// A way to call, with the SIGSEGV action that it needs.
#[derive(Clone, Copy)]
pub struct Contender {
    action: libc::sigaction,
    pub run: fn(Calls, usize),
}

impl Contender {
    /// Remembers the action that `install` leaves.
    fn new(install: impl FnOnce(), run: fn(Calls, usize)) -> Self {
        install();
        // SAFETY: zeroes are a valid action, and the query writes only that.
        unsafe {
            let mut action = mem::zeroed();
            libc::sigaction(libc::SIGSEGV, ptr::null(), &mut action);
            Self { action, run }
        }
    }

    pub fn take_the_signal(&self) {
        // SAFETY: the action was installed before.
        assert_eq!(unsafe { libc::sigaction(libc::SIGSEGV, &self.action, ptr::null_mut()) }, 0);
    }
}

pub fn bare_call() -> Contender {
    Contender::new(|| (), |calls, count| repeat(calls, count, |body, at| body(at) == 0))
}

/// What no guard can avoid, if the caller is to get its rounding mode back.
pub fn saving_float_controls() -> Contender {
    fn save(controls: *mut u64) {
        // SAFETY: these write at most eight bytes, to a live `u64`.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("stmxcsr [{0}]", "fnstcw [{0} + 4]", in(reg) controls, options(nostack));
            #[cfg(target_arch = "aarch64")]
            asm!("mrs {1}, fpcr", "str {1}, [{0}]", in(reg) controls, out(reg) _, options(nostack));
        }
    }
    let call = |calls, count| {
        repeat(calls, count, |body, at| {
            save(MaybeUninit::uninit().as_mut_ptr());
            body(at) == 0
        });
    };
    Contender::new(|| (), call)
}

pub fn faultpad() -> Contender {
    #[inline(always)]
    fn faulted(body: Body, at: *const u8) -> bool {
        // SAFETY: the body holds nothing.
        !matches!(unsafe { faultpad::catch(|| body(at)) }, Ok(1))
    }
    Contender::new(
        || assert!(faultpad::install().is_on()),
        |calls, count| repeat(calls, count, faulted),
    )
}

pub fn hw_exception() -> Contender {
    use hw_exception::{Signo, catch, register_hook, throw};
    Contender::new(
        // SAFETY: the hook only throws, out of a body that holds nothing.
        || _ = unsafe { register_hook(&[Signo::SIGSEGV], |exception| throw(exception)) },
        |calls, count| repeat(calls, count, |body, at| !matches!(catch(|| body(at)), Ok(1))),
    )
}

pub fn classic() -> Contender {
    Contender::new(
        || install_in_c(c"classic_install"),
        |calls, count| repeat_in_c(&CLASSIC, calls, count),
    )
}

pub fn bare_round_trip() -> Contender {
    Contender::new(
        || install_in_c(c"bare_install"),
        |calls, count| repeat_in_c(&BARE, calls, count),
    )
}

static CLASSIC: LazyLock<CatchInC> = LazyLock::new(|| catch_in_c(c"classic_catch"));
static BARE: LazyLock<CatchInC> = LazyLock::new(|| catch_in_c(c"bare_catch"));

fn repeat_in_c(&catch: &CatchInC, calls: Calls, count: usize) {
    repeat(calls, count, |body, at| catch(body, at) != 0);
}

fn install_in_c(name: &CStr) {
    // SAFETY: that is its type in `peers.c`.
    unsafe { mem::transmute::<*mut c_void, extern "C" fn()>(symbol(name))() }
}

fn catch_in_c(name: &CStr) -> CatchInC {
    // SAFETY: that is its type in `peers.c`.
    unsafe { mem::transmute::<*mut c_void, CatchInC>(symbol(name)) }
}

/// A function of `peers.c`. That is compiled here, since a build script would burden every user.
fn symbol(name: &CStr) -> *mut c_void {
    static LIBRARY: LazyLock<CString> = LazyLock::new(|| {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/catch/peers.c");
        let library = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers.so");
        let flags = ["-O2", "-Wall", "-Wextra", "-fPIC", "-fno-plt", "-shared"];
        let status = Command::new("cc").args(flags).args([source, "-o", library]).status();
        assert!(status.expect("`cc` starts").success(), "peers.c does not compile");
        CString::new(library).unwrap()
    });
    // SAFETY: the library has no constructors, and both names are C strings.
    let address =
        unsafe { libc::dlsym(libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_NOW), name.as_ptr()) };
    assert!(!address.is_null(), "peers.c has no {name:?}");
    address
}
