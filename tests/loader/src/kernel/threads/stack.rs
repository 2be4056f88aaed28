//! A guest thread's stacks.

use std::cell::Cell;
use std::ops::Range;

use super::attributes::Attributes;
use crate::errno::{ENOMEM, Result, require};
use crate::kernel::memory::{self, PAGE};
use crate::profile::Profile;

/// The alternate stack that shadPS4 gives every thread.
const EMULATOR_SIGNAL_STACK: usize = 64 << 10;
/// What shadPS4 adds to a stack for its own frames.
const EMULATOR_EXTRA: usize = 128 << 10;

thread_local! {
    /// The page that stands for other people's memory, below a stack that has no guard.
    static ABYSS: Cell<Option<usize>> = const { Cell::new(None) };
}

/// One mapping: a page, the emulator's signal stack, the guard, and the stack itself.
pub struct Stack {
    mapping: Range<usize>,
    signal_stack: Range<usize>,
    abyss: Option<usize>,
    top: usize,
}

impl Stack {
    /// Maps what the attributes ask for, and notes in them where the stack is.
    pub fn new(attributes: &mut Attributes) -> Result<Self> {
        require((attributes.stack_size | attributes.guard_size) < 1 << 40, ENOMEM)?;
        let (signal_size, extra) =
            if Profile::emulated() { (EMULATOR_SIGNAL_STACK, EMULATOR_EXTRA) } else { (0, 0) };
        let own = attributes.stack == 0;
        let size = if own { attributes.stack_size.next_multiple_of(PAGE) + extra } else { 0 };
        let guard = attributes.guard_size.next_multiple_of(PAGE).max(PAGE);
        let length = PAGE + signal_size + guard + size;
        let start = memory::map_private(0, length)?;
        let signal_stack = start + PAGE..start + PAGE + signal_size;
        let guard_start = signal_stack.end;
        if own {
            attributes.stack = guard_start + guard;
            attributes.stack_size += extra;
        }
        let stack = Self {
            mapping: start..start + length,
            signal_stack,
            abyss: (own && attributes.guard_size == 0).then_some(guard_start),
            top: attributes.stack.wrapping_add(attributes.stack_size),
        };
        syscall!(SYS_mprotect, start, PAGE, libc::PROT_NONE)?;
        syscall!(SYS_mprotect, guard_start, guard, libc::PROT_NONE)?;
        Ok(stack)
    }

    /// The host's alternate stack for this thread, which is empty on a console.
    pub fn signal_stack(&self) -> Range<usize> {
        self.signal_stack.clone()
    }

    /// Makes this the calling thread's stack, and gives its top.
    pub fn adopt(&self) -> usize {
        ABYSS.set(self.abyss);
        self.top
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        memory::release(self.mapping.clone());
    }
}

/// Whether a fault at this address is this thread running off a stack that has no guard page.
pub fn overflowed_unguarded(address: usize) -> bool {
    ABYSS.get().is_some_and(|page| (page..page + PAGE).contains(&address))
}
