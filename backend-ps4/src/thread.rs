//! Each thread's pads and alternate stack, kept without thread-local storage.
//!
//! A slot is found by `scePthreadSelf`, and given back by the destructor of a thread key.

#![allow(unsafe_code)]

use core::cell::{Cell, UnsafeCell};
use core::ffi::{c_int, c_void};
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};

use faultpad_hal::{Access, Pads, PlatformError};

use crate::abi::PAGE_SIZE;
use crate::libkernel::{
    KEY_CREATE, MMAP, SET_SPECIFIC, SIGALTSTACK, SigAltStackFn, THREAD_EXIT, THREAD_KILL,
    THREAD_SELF,
};
use crate::registry::{CAPACITY, Registry};
use crate::sys::{SS_DISABLE, SigStack};
use crate::{mask, memory};

/// A handler needs little, but `scePthreadExit` and the key destructors of a stray run here too.
const STACK_SIZE: usize = 0x10000;
/// The stack, above a guard page.
const MAPPING_SIZE: usize = PAGE_SIZE + STACK_SIZE;

const NO_KEY: c_int = -1;

static_assertions::const_assert_eq!(CAPACITY, 4096);
const FULL: PlatformError = PlatformError::new("more than 4096 threads use the guard at once");

/// A cache line each, so that threads that arm at once do not slow each other.
#[repr(align(64))]
struct Slot {
    pads: UnsafeCell<Pads>,
    mapping: Cell<Option<NonNull<u8>>>,
    /// Whether the slot's owner is known to be the thread that was prepared, and not a later one
    /// with the same handle.
    current: Cell<bool>,
}

// SAFETY: only the thread that holds a slot in the registry touches it.
unsafe impl Sync for Slot {}

static REGISTRY: Registry = Registry::new();
static SLOTS: [Slot; CAPACITY] = [const {
    Slot { pads: UnsafeCell::new(Pads::new()), mapping: Cell::new(None), current: Cell::new(false) }
}; CAPACITY];

static KEY: AtomicI32 = AtomicI32::new(NO_KEY);
static ALTERNATE_STACKS: AtomicBool = AtomicBool::new(false);
/// The handle of the thread that an eboot started on. Ending it alone would leave the title hanging.
pub static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);

/// Finds what threads need, and says whether they can be told apart.
pub fn resolve() -> bool {
    let stacks = SIGALTSTACK.find(|function| query_stack(function).is_some());
    ALTERNATE_STACKS.store(stacks.is_some_and(survives_onstack), Relaxed);
    if uses_alternate_stacks() {
        MMAP.get();
    }
    THREAD_EXIT.get();
    THREAD_KILL.get();
    SET_SPECIFIC.get();
    KEY_CREATE.find(|create| {
        let mut key = KEY.load(Relaxed);
        if key == NO_KEY {
            // SAFETY: the key is writable, and `release` takes what `prepare` stores under it.
            unsafe { create(&raw mut key, release) };
            KEY.store(key, Relaxed);
        }
        key != NO_KEY
    });
    THREAD_SELF.find(|thread_self| thread_self() != 0).is_some()
}

/// `None` means that `sigaltstack` failed or is a stub.
fn query_stack(sigaltstack: SigAltStackFn) -> Option<SigStack> {
    // The flags start clear because shadPS4 0.18 only ever adds to them.
    let mut stack = SigStack { start: 0, size: usize::MAX, flags: 0 };
    // SAFETY: this only asks, and the answer is writable.
    let status = unsafe { sigaltstack(ptr::null(), &raw mut stack) };
    (status == 0 && stack.size != usize::MAX).then_some(stack)
}

/// Whether SA_ONSTACK is safe on a thread that has no alternate stack.
///
/// shadPS4 after 0.18 takes such a thread to have an empty one at address zero, and switches to
/// it. It needs no flag, since it runs handlers on an alternate stack of its own. If this thread
/// already has a stack, which hides the mistake, that version's `sigprocmask` gives it away.
fn survives_onstack(sigaltstack: SigAltStackFn) -> bool {
    let enabled_but_empty = |stack: SigStack| stack.flags & SS_DISABLE == 0 && stack.size == 0;
    !query_stack(sigaltstack).is_some_and(enabled_but_empty) && !mask::returns_error_numbers()
}

/// Whether handlers are to be installed with SA_ONSTACK.
pub fn uses_alternate_stacks() -> bool {
    ALTERNATE_STACKS.load(Relaxed)
}

/// The calling thread's handle. An emulator's own threads have none. Allowed in a handler.
#[inline]
pub fn handle() -> Option<usize> {
    Some(THREAD_SELF.found()?()).filter(|&handle| handle != 0)
}

/// Whether [`exit`] will try. Allowed in a handler.
pub fn can_exit() -> bool {
    let dispensable = handle().is_some_and(|handle| handle != MAIN_THREAD.load(Relaxed));
    dispensable && THREAD_EXIT.found().is_some()
}

/// Ends the calling thread, and returns if it cannot or must not. Allowed in a handler.
///
/// # Safety
///
/// The thread's frames may be abandoned.
pub unsafe extern "C" fn exit() {
    if let Some(exit) = THREAD_EXIT.found().filter(|_| can_exit()) {
        // SAFETY: libkernel knows this thread, and its frames may be abandoned.
        unsafe { exit(ptr::null_mut()) }
    }
}

#[inline]
fn slot() -> Option<&'static Slot> {
    SLOTS.get(REGISTRY.find(handle()?)?)
}

/// The pads, if no [`prepare`] is due before the next is armed.
#[inline]
pub fn prepared_pads() -> Option<NonNull<Pads>> {
    let slot = slot()?;
    // SAFETY: the slot is this thread's, and only `release` replaces its pads.
    let armed = || !unsafe { &*slot.pads.get() }.innermost.get().is_null();
    NonNull::new(slot.pads.get()).filter(|_| slot.current.get() || armed())
}

/// Allowed in a handler.
pub fn pads() -> Option<NonNull<Pads>> {
    NonNull::new(slot()?.pads.get())
}

pub fn prepare() -> Result<NonNull<Pads>, PlatformError> {
    let handle = handle().ok_or(PlatformError::new("scePthreadSelf does not know this thread"))?;
    let index = REGISTRY.find(handle).or_else(|| REGISTRY.claim(handle));
    let slot = index.and_then(|index| SLOTS.get(index)).ok_or(FULL)?;
    if !slot.current.get() {
        // Without a key nothing says when this thread ends, so its stack is checked at every call.
        slot.current.set(release_at_exit(slot) || !uses_alternate_stacks());
        give_alternate_stack(slot);
    }
    Ok(NonNull::from(&slot.pads).cast())
}

fn release_at_exit(slot: &'static Slot) -> bool {
    let key = KEY.load(Relaxed);
    // SAFETY: the key is the one that `resolve` made.
    let set =
        |set: unsafe extern "C" fn(_, _) -> _| unsafe { set(key, ptr::from_ref(slot).cast()) };
    key != NO_KEY && SET_SPECIFIC.found().map(set) == Some(0)
}

/// Leaves a stack that the thread has already. Without one, only a stack overflow goes uncaught.
fn give_alternate_stack(slot: &Slot) -> Option<()> {
    let sigaltstack = SIGALTSTACK.found().filter(|_| uses_alternate_stacks())?;
    query_stack(sigaltstack).filter(|stack| stack.flags & SS_DISABLE != 0)?;
    let mapping = slot.mapping.get().or_else(|| {
        let mapping = memory::map(MAPPING_SIZE).ok()?;
        // SAFETY: the mapping is new. A stack with no guard page is better than none.
        unsafe { memory::protect(mapping, PAGE_SIZE, Access::None) }.ok();
        Some(mapping)
    })?;
    slot.mapping.set(Some(mapping));
    let start = mapping.expose_provenance().get() + PAGE_SIZE;
    // SAFETY: the stack stays mapped until `release` has taken it away again.
    unsafe { sigaltstack(&SigStack { start, size: STACK_SIZE, flags: 0 }, ptr::null_mut()) };
    Some(())
}

/// Runs as a thread ends, even if it ends inside a guarded call or a handler.
unsafe extern "C" fn release(_slot: *const c_void) {
    let Some(index) = handle().and_then(|handle| REGISTRY.find(handle)) else { return };
    let Some(slot) = SLOTS.get(index) else { return };
    // SAFETY: the slot is this thread's, and no guarded call on it will ever return.
    unsafe { slot.pads.get().write(Pads::new()) };
    slot.current.set(false);
    if let Some(mapping) = slot.mapping.get() {
        if !leave_alternate_stack(mapping) {
            // The platform reuses a handle only once its thread is gone: the next owner inherits.
            return;
        }
        slot.mapping.set(None);
        // SAFETY: the thread neither runs on this stack nor will be switched to it.
        unsafe { memory::unmap(mapping, MAPPING_SIZE) };
    }
    REGISTRY.release(index);
}

/// Fails if the thread is running on that stack, as a stray that was ended in its handler is.
fn leave_alternate_stack(mapping: NonNull<u8>) -> bool {
    let here = (&raw const mapping).addr();
    here.wrapping_sub(mapping.addr().get()) >= MAPPING_SIZE
        && SIGALTSTACK.found().is_some_and(|sigaltstack| {
            // SAFETY: the thread is ending, and needs no alternate stack.
            unsafe { sigaltstack(&SigStack::DISABLED, ptr::null_mut()) == 0 }
        })
}
