//! The processor's rounding mode and exception flags, reached without the library under test.
//!
//! The harness restores the controls after each check.

use core::arch::asm;

/// The rounding modes, in the order of the x86's control bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    ToNearest,
    Downwards,
    Upwards,
    TowardsZero,
}

impl faultpad_core::Observed for Rounding {}

impl Rounding {
    pub const ALL: [Self; 4] = [Self::ToNearest, Self::Downwards, Self::Upwards, Self::TowardsZero];
}

pub use arch::{DIVISION_BY_ZERO, INEXACT, OVERFLOW, UNDERFLOW, raised, reset, rounding};

/// The flag of an invalid operation.
pub const INVALID: u32 = 1;
pub const EXCEPTIONS: [u32; 5] = [INVALID, DIVISION_BY_ZERO, OVERFLOW, UNDERFLOW, INEXACT];

#[cfg(target_arch = "x86_64")]
mod arch {
    use super::{Rounding, asm};

    pub const DIVISION_BY_ZERO: u32 = 4;
    pub const OVERFLOW: u32 = 8;
    pub const UNDERFLOW: u32 = 0x10;
    pub const INEXACT: u32 = 0x20;

    /// Clears the flags, turns on subnormal numbers, which a console starts without, and sets the
    /// mode. Until the mode is back at `ToNearest`, Rust code must do no floating-point arithmetic.
    pub fn reset(mode: Rounding) {
        let (sse, x87) = (0x1F80 | (mode as u32) << 13, 0x37F | (mode as u16) << 10);
        // SAFETY: both words mask every exception, and set no reserved bit.
        unsafe { asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &sse, in(reg) &x87) };
    }

    /// MXCSR, and the x87's control and status words.
    fn words() -> [u32; 3] {
        let mut words = [0; 3];
        // SAFETY: it writes only the array.
        unsafe {
            asm!("stmxcsr [{0}]", "fnstcw [{0} + 4]", "fnstsw [{0} + 8]", in(reg) &mut words)
        };
        words
    }

    /// The mode, if SSE and the x87 have the same one.
    pub fn rounding() -> Option<Rounding> {
        let [sse, x87, _] = words();
        (sse >> 13 & 3 == x87 >> 10 & 3).then(|| Rounding::ALL[sse as usize >> 13 & 3])
    }

    pub fn raised() -> u32 {
        let [sse, _, x87] = words();
        (sse | x87) & 0x3D
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use super::{Rounding, asm};

    pub const DIVISION_BY_ZERO: u32 = 2;
    pub const OVERFLOW: u32 = 4;
    pub const UNDERFLOW: u32 = 8;
    pub const INEXACT: u32 = 0x10;

    /// Swaps downwards and upwards, which FPCR numbers the other way round.
    const SWAPPED: [u64; 4] = [0, 2, 1, 3];

    /// Clears the flags, turns on subnormal numbers, and sets the mode. Until the mode is back at
    /// `ToNearest`, Rust code must do no floating-point arithmetic.
    pub fn reset(mode: Rounding) {
        // SAFETY: the word turns no trap on.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, xzr", in(reg) SWAPPED[mode as usize] << 22) };
    }

    pub fn rounding() -> Option<Rounding> {
        let control: usize;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) control) };
        Some(Rounding::ALL[SWAPPED[control >> 22 & 3] as usize])
    }

    pub fn raised() -> u32 {
        let status: u64;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpsr", out(reg) status) };
        status as u32 & 0x1F
    }
}
