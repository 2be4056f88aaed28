//! Calling a function of `math.h` whose signature is known only at run time.
//!
//! Both processors pass floats and integers in separate sets of registers, so one call that fills
//! both sets serves every signature. The x87's `long double` goes on the stack instead.

use super::number::{Format, Number};

#[derive(Default)]
pub struct Arguments {
    floats: heapless::Vec<u64, 3>,
    extended: heapless::Vec<u128, 3>,
    words: heapless::Vec<usize, 2>,
}

impl Arguments {
    pub fn add_number(&mut self, number: Number) {
        match number.format {
            Format::Extended => self.extended.extend([number.stored()]),
            _ => self.floats.extend([number.stored() as u64]),
        }
    }

    pub fn add_word(&mut self, word: usize) {
        self.words.extend([word]);
    }

    /// Gives the bits of the result, which is a number of the format `returns`, or else an integer.
    ///
    /// # Safety
    ///
    /// The function at `address` takes these arguments, and returns that type or nothing.
    pub unsafe fn call(&self, address: usize, returns: Option<Format>) -> u128 {
        let float = |index: usize| f64::from_bits(self.floats.get(index).copied().unwrap_or(0));
        let word = |index: usize| self.words.get(index).copied().unwrap_or(0);
        let (integer, number): (usize, f64);
        #[cfg(target_arch = "x86_64")]
        {
            let mut stack = [0_u128; 3];
            stack[..self.extended.len()].copy_from_slice(&self.extended);
            // SAFETY: this is a C call with 48 bytes of arguments on the aligned stack. The callee
            // keeps r12 and r13, and the x87's stack is left empty.
            unsafe {
                core::arch::asm!(
                    ".irp at, 40, 32, 24, 16, 8, 0",
                    "push qword ptr [r12 + \\at]",
                    ".endr",
                    "call rax",
                    "add rsp, 48",
                    "test r13, r13",
                    "jz 2f",
                    "fstp tbyte ptr [r12]",
                    "2:",
                    in("r12") &mut stack,
                    in("r13") usize::from(returns == Some(Format::Extended)),
                    inout("rax") address => integer,
                    in("rdi") word(0), in("rsi") word(1),
                    inout("xmm0") float(0) => number, in("xmm1") float(1), in("xmm2") float(2),
                    clobber_abi("C"),
                );
            }
            if returns == Some(Format::Extended) {
                return stack[0];
            }
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: this is a C call with all of its arguments in registers.
        unsafe {
            core::arch::asm!(
                "blr {}",
                in(reg) address,
                inout("x0") word(0) => integer, in("x1") word(1),
                inout("v0") float(0) => number, in("v1") float(1), in("v2") float(2),
                clobber_abi("C"),
            );
        }
        if returns.is_some() { number.to_bits().into() } else { integer as u128 }
    }
}
