//! Calls that Rust cannot write: with arguments chosen at run time, with a `va_list`, and with a
//! `long double`. They follow the System V ABI for x86-64, which is the console's too, and AAPCS64.

use core::arch::asm;
use core::ffi::c_int;

use super::callee::{Callee, input, out};
use super::float::{Float, Format};

const INTEGER_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
const VECTOR_REGISTERS: usize = 8;
const STACK_WORDS: usize = 48;

/// One of the arguments that `...` stands for.
#[derive(Clone, Copy)]
pub enum Argument {
    /// An integer of any size, or a pointer.
    Integer(usize),
    /// A `double` or a `long double`.
    Float(Float),
}

/// How a function takes its variable arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    /// As `sprintf` does.
    Directly,
    /// As `vsprintf` does.
    InList,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Stack([usize; STACK_WORDS]);

/// Arguments where a call puts them. The registers lie as in the save area of a `va_list`.
#[repr(C, align(16))]
struct Frame {
    integers: [usize; INTEGER_REGISTERS],
    vectors: [u128; VECTOR_REGISTERS],
    stack: Stack,
}

impl Frame {
    fn new(fixed: &[usize], variable: &[Argument]) -> Self {
        let stack = Stack([0; STACK_WORDS]);
        let mut frame = Self { integers: [0; _], vectors: [0; _], stack };
        frame.integers[..fixed.len()].copy_from_slice(fixed);
        let (mut integers, mut vectors, mut words) = (fixed.len(), 0, 0_usize);
        for &argument in variable {
            let (bits, size) = match argument {
                Argument::Integer(value) if integers < INTEGER_REGISTERS => {
                    frame.integers[integers] = value;
                    integers += 1;
                    continue;
                }
                // x86-64 always passes a `long double` on the stack.
                Argument::Float(value)
                    if vectors < VECTOR_REGISTERS && value.format != Format::X87 =>
                {
                    frame.vectors[vectors] = value.to_bits();
                    vectors += 1;
                    continue;
                }
                Argument::Integer(value) => (value as u128, 1),
                Argument::Float(value) => (value.to_bits(), value.format.size() / 8),
            };
            words = words.next_multiple_of(size) + size;
            frame.stack.0[words - size..words]
                .copy_from_slice(&[bits as usize, (bits >> 64) as usize][..size]);
        }
        frame
    }

    /// The words of a `va_list` for the arguments after the first `fixed`.
    fn list(&self, fixed: usize) -> [usize; 4] {
        let (registers, vectors, stack) = (input(self), input(&self.vectors), input(&self.stack));
        if cfg!(target_arch = "x86_64") {
            // The offsets of the next integer and the next vector, then the two areas.
            [(8 * fixed) | ((vectors - registers) << 32), stack, registers, 0]
        } else {
            // The stack, the end of each kind of register, and the negative offsets from those ends.
            let back = |bytes: usize| (bytes as u32).wrapping_neg() as usize;
            let offsets = back(8 * (INTEGER_REGISTERS - fixed)) | (back(stack - vectors) << 32);
            [stack, vectors, stack, offsets]
        }
    }

    /// # Safety
    ///
    /// The function takes these arguments.
    #[cfg(target_arch = "x86_64")]
    unsafe fn call(&self, function: usize) -> c_int {
        type Variadic = unsafe extern "C" fn(usize, ...) -> c_int;
        let [a, b, c, d, e, f] = self.integers;
        let [s, t, u, v, w, x, y, z] = self.vectors.map(|bits| f64::from_bits(bits as u64));
        // SAFETY: the scalars fill every argument register, and a large struct is copied to the
        // start of the stack's arguments.
        unsafe {
            let function = core::mem::transmute::<usize, Variadic>(function);
            function(a, b, c, d, e, f, s, t, u, v, w, x, y, z, self.stack)
        }
    }

    /// # Safety
    ///
    /// The function takes these arguments.
    #[cfg(target_arch = "aarch64")]
    unsafe fn call(&self, function: usize) -> c_int {
        let [a, b, c, d, e, f, g, h] = self.integers;
        let result: usize;
        // SAFETY: the stack pointer stays aligned and is put back, and the rest is a C call.
        unsafe {
            asm!(
                "ld1 {{v0.2d-v3.2d}}, [x10], #64",
                "ld1 {{v4.2d-v7.2d}}, [x10], #64",
                "mov x11, #{bytes}",
                "sub sp, sp, #{bytes}",
                "2: subs x11, x11, #8",
                "ldr x12, [x10, x11]",
                "str x12, [sp, x11]",
                "b.ne 2b",
                "blr x9",
                "add sp, sp, #{bytes}",
                bytes = const 8 * STACK_WORDS,
                in("x9") function, in("x10") input(self) + 8 * INTEGER_REGISTERS,
                inout("x0") a => result, in("x1") b, in("x2") c, in("x3") d,
                in("x4") e, in("x5") f, in("x6") g, in("x7") h,
                clobber_abi("C"),
            );
        }
        result as c_int
    }
}

impl Callee {
    /// Calls a function of the `printf` or `scanf` family.
    ///
    /// # Safety
    ///
    /// The arguments are valid for the function and its format.
    pub unsafe fn call_variadic(
        &self,
        passing: Passing,
        fixed: &[usize],
        variable: &[Argument],
    ) -> c_int {
        let frame = Frame::new(fixed, variable);
        if passing == Passing::Directly {
            // SAFETY: the frame holds the arguments that this function's contract vouches for.
            return unsafe { frame.call(self.address()) };
        }
        let (mut list, mut arguments) = (frame.list(fixed.len()), frame.integers);
        arguments[fixed.len()] = out(&mut list);
        // SAFETY: both ABIs pass a `va_list` by its address, and the frame outlives the call.
        unsafe { self.call(&arguments[..=fixed.len()]) as c_int }
    }

    /// Calls a function of two integers or pointers that returns a float of this format.
    ///
    /// # Safety
    ///
    /// The arguments are valid for the function.
    pub unsafe fn call_for_float(&self, format: Format, [first, second]: [usize; 2]) -> Float {
        let mut bits = 0_u128;
        // SAFETY: each branch makes a C call, and takes the result from where its type is returned.
        unsafe {
            if format == Format::FLOAT {
                bits = self.call_for::<f32>(&[first, second]).to_bits().into();
            } else if format == Format::DOUBLE {
                bits = self.call_for::<f64>(&[first, second]).to_bits().into();
            } else {
                // If a stub returns nothing, the x87 stores a NaN.
                #[cfg(target_arch = "x86_64")]
                asm!("call r11", "fstp tbyte ptr [r12]", in("r11") self.address(),
                    in("r12") &raw mut bits, in("rdi") first, in("rsi") second, clobber_abi("C"));
                #[cfg(target_arch = "aarch64")]
                asm!("blr x9", "str q0, [x20]", in("x9") self.address(),
                    in("x20") &raw mut bits, in("x0") first, in("x1") second, clobber_abi("C"));
            }
        }
        Float::from_bits(format, bits)
    }
}
