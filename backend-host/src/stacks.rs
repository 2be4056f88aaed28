//! A thread's stacks: its own, and the alternate one that handlers run on when that has run out.

use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use faultpad_hal::{Access, PlatformError, ProbePlatform, Stack};

use crate::{Host, last_error};

/// Room beyond the kernel's frame. The program's own handlers run here too, and pages that are
/// never touched cost nothing.
const HANDLER_BYTES: usize = 256 << 10;
/// The room that our own handler needs, with a margin, in a debug build.
pub const OWN_HANDLER_BYTES: usize = 4 << 10;
const GUARD_BYTES: usize = 64 << 10;

/// From the kernel's include/uapi/linux/signal.h.
const SS_AUTODISARM: libc::c_int = 1 << 31;
const DISABLED: libc::stack_t =
    libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

/// A stack for handlers, above its guard pages. The default, which is all zeroes, is no stack.
#[derive(Clone, Copy, Default)]
pub struct MappedStack {
    mapping: Option<NonNull<u8>>,
    length: usize,
}

impl MappedStack {
    /// Allowed in a handler.
    pub fn new() -> Result<Self, PlatformError> {
        let length = GUARD_BYTES + (frame_bytes() + HANDLER_BYTES).next_multiple_of(GUARD_BYTES);
        let mapping = Host::map(length)?;
        let stack = Self { mapping: Some(mapping), length };
        // SAFETY: the mapping is new, so nothing uses it.
        unsafe {
            Host::protect(mapping, GUARD_BYTES, Access::None).inspect_err(|_| stack.release())
        }?;
        Ok(stack)
    }

    pub fn extent(self) -> Stack {
        let start = self.mapping.map_or(0, |start| start.expose_provenance().get());
        Stack { top: start + self.length, size: self.length.saturating_sub(GUARD_BYTES) }
    }

    /// # Safety
    ///
    /// No thread is running on it, no other thread has it as its alternate stack, and it is
    /// released once.
    pub unsafe fn release(self) {
        let Some(mapping) = self.mapping else { return };
        // SAFETY: the kernel forgets the stack first, and then nothing can use the mapping.
        unsafe {
            if extent(&alternate()) == self.extent() {
                libc::sigaltstack(&DISABLED, ptr::null_mut());
            }
            Host::unmap(mapping, self.length);
        }
    }
}

/// Gives the calling thread an alternate stack, unless it has one on which a fault can be caught.
/// Rust's own has no room beyond the kernel's frame, on processors where that frame is large.
pub fn install_alternate_if_needed() -> Result<MappedStack, PlatformError> {
    let present = alternate();
    let in_use = present.ss_flags & libc::SS_ONSTACK != 0;
    if in_use || present.ss_size >= frame_bytes() + OWN_HANDLER_BYTES {
        return Ok(MappedStack::default());
    }
    let stack = MappedStack::new()?;
    let ss_sp = ptr::with_exposed_provenance_mut(stack.extent().bottom());
    let description = libc::stack_t { ss_sp, ss_flags: 0, ss_size: stack.extent().size };
    // SAFETY: the mapping stays until `release` has taken it from the kernel.
    if unsafe { libc::sigaltstack(&description, ptr::null_mut()) } == 0 {
        return Ok(stack);
    }
    let error = last_error("sigaltstack failed");
    // SAFETY: the stack was never installed, so no handler is running on it.
    unsafe { stack.release() };
    Err(error)
}

/// The most that the kernel puts on a stack to deliver one signal.
pub fn frame_bytes() -> usize {
    // SAFETY: this only reads the auxiliary vector.
    match unsafe { libc::getauxval(libc::AT_MINSIGSTKSZ) } {
        0 => libc::SIGSTKSZ / 2, // a kernel that gives no figure is older than the large frames
        figure => figure as usize,
    }
}

/// The calling thread's alternate stack.
pub fn alternate() -> libc::stack_t {
    let mut stack = DISABLED;
    // SAFETY: a query that writes only `stack`.
    unsafe { libc::sigaltstack(ptr::null(), &mut stack) };
    stack
}

/// The addresses of an alternate stack. Its size is zero if there is none.
#[inline]
pub fn extent(stack: &libc::stack_t) -> Stack {
    Stack { top: stack.ss_sp.addr().wrapping_add(stack.ss_size), size: stack.ss_size }
}

/// Whether the kernel takes this stack away until the handler returns.
#[inline]
pub fn disarms(stack: &libc::stack_t) -> bool {
    stack.ss_flags & SS_AUTODISARM != 0
}

/// The stack that the calling thread started on.
pub fn own() -> Option<Stack> {
    let mut attributes = MaybeUninit::<libc::pthread_attr_t>::uninit();
    // For the first stack, glibc would parse /proc, and musl would give only the part used so far.
    if let Some(first) = first_stack().filter(|first| first.holds(attributes.as_ptr().addr())) {
        return Some(first);
    }
    let (attributes, mut bottom, mut size) = (attributes.as_mut_ptr(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read only between being filled and being destroyed.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes, &mut bottom, &mut size);
        libc::pthread_attr_destroy(attributes);
    }
    Some(Stack { top: bottom.addr() + size, size })
}

/// The stack that the kernel made for the process. It put the bytes of `AT_RANDOM` above all frames.
fn first_stack() -> Option<Stack> {
    /// The kernel keeps other mappings at least this far away, however the limit has changed.
    const RESERVED: libc::rlim_t = 128 << 20;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: these calls write only `limit`.
    let (top, status) = unsafe {
        (libc::getauxval(libc::AT_RANDOM), libc::getrlimit(libc::RLIMIT_STACK, &mut limit))
    };
    let stack = Stack { top: top as usize, size: limit.rlim_cur.min(RESERVED) as usize };
    (top != 0 && status == 0).then_some(stack)
}
