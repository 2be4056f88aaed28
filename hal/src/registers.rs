//! The registers that an unwinder starts from.

/// The state of interrupted code, as far as walking its stack needs it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// The program counter.
    pub pc: usize,
    /// The stack pointer.
    pub sp: usize,
    /// The frame pointer's register, `rbp` or `x29`. Code may use it for something else.
    pub fp: usize,
    /// The link register, `x30`. It is zero on x86-64.
    pub lr: usize,
    /// The other callee-saved registers, in the order of [`Registers::CALLEE_SAVED`].
    pub callee_saved: [usize; Self::CALLEE_SAVED.len()],
}

impl Registers {
    /// The DWARF numbers of `rbx` and `r12` to `r15`, or of `x19` to `x28`.
    pub const CALLEE_SAVED: &[u16] = if cfg!(target_arch = "aarch64") {
        &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28]
    } else {
        &[3, 12, 13, 14, 15]
    };
}
