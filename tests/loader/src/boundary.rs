//! Where guest code, the stand-in and the host meet.
//!
//! # Trust
//!
//! The guest runs natively in this address space and can already write anywhere in it, so its
//! pointers are used as given, as a console's libraries use them. A bad one faults, and the guest
//! may jump out of its handler and abandon the stand-in's frames. So **no guest pointer is touched,
//! and no guest code called, while a lock is held**.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::errno::{EFAULT, ENAMETOOLONG, Result, require};

/// A function that the stand-in offers: its name and its address.
pub type Export = (&'static str, usize);

/// The address of each function, by name.
pub type Functions = std::collections::BTreeMap<&'static str, usize>;

/// Lists functions as `function => convention name, convention name;`, giving each name a C entry
/// point that decodes the registers and encodes the result in one of the `errno::convention`s.
macro_rules! exports {
    ($($function:expr => $($convention:ident $name:ident),+;)*) => {
        vec![$($({
            // The seventh is on the stack. A caller with fewer has its own frame there.
            extern "C" fn entry(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize) -> usize {
                let result = $crate::boundary::Function::apply($function, [a, b, c, d, e, f, g]);
                $crate::errno::convention::$convention(result)
            }
            (stringify!($name), entry as *const () as usize)
        }),+),*]
    };
}

/// Makes a Linux system call, and gives its result or its error in FreeBSD's numbering.
macro_rules! syscall {
    ($number:ident $(, $argument:expr)*) => {
        $crate::boundary::system_call(libc::$number, &[$($argument as usize),*])
    };
}

/// Calls a function of the host's C library.
macro_rules! host {
    ($function:ident($($argument:expr),*)) => {{
        #[allow(unsafe_code)]
        // SAFETY: each argument is a live local of the caller, or the guest's own (see "Trust").
        let result = unsafe { libc::$function($($argument),*) };
        result
    }};
}

/// The body of `syscall!`.
pub fn system_call(number: i64, arguments: &[usize]) -> Result<usize> {
    let [a, b, c, d, e, f] = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    let result = host!(syscall(number, a, b, c, d, e, f));
    usize::try_from(result).map_err(|_| crate::errno::Errno::last())
}

/// A value that travels in one integer register.
pub trait Register {
    /// Decodes an argument. The bits above the type's width are undefined.
    fn from_register(register: usize) -> Self;
    /// Encodes a result.
    fn into_register(self) -> usize;
}

macro_rules! integer_registers {
    ($($integer:ty)*) => {$(
        impl Register for $integer {
            fn from_register(register: usize) -> Self { register as Self }
            fn into_register(self) -> usize { self as usize }
        }
    )*};
}
integer_registers!(i32 u32 i64 u64 usize);

impl Register for () {
    fn from_register(_: usize) {}
    fn into_register(self) -> usize {
        0
    }
}

/// A Rust function whose arguments are all integers or pointers.
pub trait Function<Arguments, Output> {
    /// Calls it with the first few of these.
    fn apply(self, registers: [usize; 7]) -> Output;
}

macro_rules! functions {
    ($(($($argument:ident $at:literal)*))*) => {$(
        impl<T: Fn($($argument),*) -> R, R, $($argument: Register),*> Function<($($argument,)*), R> for T {
            fn apply(self, _registers: [usize; 7]) -> R {
                self($($argument::from_register(_registers[$at])),*)
            }
        }
    )*};
}
functions!(() (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5) (A 0 B 1 C 2 D 3 E 4 F 5 G 6));

/// A guest's pointer to a `T`, for which every bit pattern must be valid.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Ptr<T>(pub usize, PhantomData<T>);

impl<T> Register for Ptr<T> {
    fn from_register(register: usize) -> Self {
        Self(register, PhantomData)
    }
    fn into_register(self) -> usize {
        self.0
    }
}

impl<T: Copy> Ptr<T> {
    /// The pointer with this address.
    pub fn at(address: usize) -> Self {
        Self::from_register(address)
    }

    /// The pointer, unless it is null.
    pub fn non_null(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    /// The element at `index`.
    pub fn nth(self, index: usize) -> Self {
        Self::at(self.0.wrapping_add(index.wrapping_mul(size_of::<T>())))
    }

    /// Reads as a library does: a bad pointer faults.
    pub fn read(self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        copy_value::<T>(value.as_mut_ptr() as usize, self.0);
        // SAFETY: every byte was written, and any bytes are a `T`.
        unsafe { value.assume_init() }
    }

    /// Writes as a library does: a bad pointer faults.
    pub fn write(self, value: T) {
        copy_value::<T>(self.0, &raw const value as usize);
    }

    /// Writes an optional result.
    pub fn write_unless_null(self, value: T) {
        if self.0 != 0 {
            self.write(value);
        }
    }

    /// Reads as the kernel does: a bad pointer is `EFAULT`.
    pub fn copy_in(self) -> Result<T> {
        let mut value = MaybeUninit::<T>::uninit();
        checked_copy(value.as_mut_ptr() as usize, self.0, size_of::<T>())?;
        // SAFETY: as in `read`.
        Ok(unsafe { value.assume_init() })
    }

    /// Writes as the kernel does: a bad pointer is `EFAULT`.
    pub fn copy_out(self, value: T) -> Result {
        checked_copy(self.0, &raw const value as usize, size_of::<T>())
    }

    /// As `copy_out`, for an optional result.
    pub fn copy_out_unless_null(self, value: T) -> Result {
        self.non_null().map_or(Ok(()), |out| out.copy_out(value))
    }
}

impl Ptr<u32> {
    /// Atomically stores `new` if the word holds `expected`, and says whether it did.
    pub fn replace_if(self, expected: u32, new: u32) -> bool {
        let seen: u32;
        // SAFETY: see "Trust".
        unsafe {
            asm!("lock cmpxchg [{}], {:e}", in(reg) self.0, in(reg) new, inout("eax") expected => seen)
        };
        seen == expected
    }
}

impl Ptr<u8> {
    /// Reads a C string as the kernel does. With its terminator it must fit in `capacity` bytes.
    pub fn copy_in_string(self, capacity: usize) -> Result<Vec<u8>> {
        const CHUNK: usize = 64;
        // Aligned chunks never reach into a page that the string does not touch.
        let skipped = self.0 % CHUNK;
        let chunks = Ptr::<[u8; CHUNK]>::at(self.0 - skipped);
        let mut bytes = Vec::new();
        for index in 0..(skipped + capacity).div_ceil(CHUNK) {
            bytes.extend(chunks.nth(index).copy_in()?);
            if let Some(length) = bytes[skipped..].iter().position(|&byte| byte == 0) {
                require(length < capacity, ENAMETOOLONG)?;
                return Ok(bytes[skipped..][..length].to_vec());
            }
        }
        Err(ENAMETOOLONG)
    }
}

/// Copies bytes. In assembly, because a bad address must fault where Rust would assume or abort.
pub fn copy(to: usize, from: usize, length: usize) {
    // SAFETY: see "Trust".
    unsafe {
        asm!("rep movsb", inout("rdi") to => _, inout("rsi") from => _, inout("rcx") length => _)
    };
}

/// As [`copy`], but a 32-bit word moves whole, since other threads may be changing it.
fn copy_value<T>(to: usize, from: usize) {
    if size_of::<T>() == 4 {
        // SAFETY: see "Trust".
        unsafe { asm!("mov eax, [{}]", "mov [{}], eax", in(reg) from, in(reg) to, out("eax") _) };
    } else {
        copy(to, from, size_of::<T>());
    }
}

/// Copies bytes, or gives `EFAULT`.
pub fn checked_copy(to: usize, from: usize, length: usize) -> Result {
    let (to, from, process) = ([to, length], [from, length], std::process::id());
    let copied = syscall!(SYS_process_vm_readv, process, to.as_ptr(), 1, from.as_ptr(), 1, 0)?;
    require(copied == length, EFAULT)
}

/// Calls the C function at this address.
pub fn call<const N: usize>(function: usize, arguments: [usize; N]) -> usize {
    let [a, b, c, d, e, f] = std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    let result;
    // SAFETY: see "Trust". In assembly, because the address may be null.
    unsafe {
        asm!("call r11", in("r11") function, in("rdi") a, in("rsi") b, in("rdx") c, in("rcx") d,
            in("r8") e, in("r9") f, inout("rax") 0_usize => result, clobber_abi("C"));
    }
    result
}

/// Calls `function(argument)` on the stack that ends at `top`, leaving in `caller` what
/// [`return_from_stack`] needs to cut the call short.
pub fn call_on_stack(
    top: usize,
    function: extern "C" fn(usize),
    argument: usize,
    caller: *mut usize,
) {
    #[unsafe(naked)]
    unsafe extern "C" fn switch(_: usize, _: extern "C" fn(usize), _: usize, _: *mut usize) {
        naked_asm!(
            "push rbp; push rbx; push r12; push r13; push r14; push r15",
            "mov [rcx], rsp; mov rbx, rsp; mov rsp, rdx",
            "call rsi",
            "mov rdi, rbx; jmp {}",
            sym return_from_stack,
        )
    }
    // SAFETY: `switch` returns once, with the registers that a callee preserves. For `top`, see "Trust".
    unsafe { switch(argument, function, top & !15, caller) }
}

/// Returns from the [`call_on_stack`] that stored `caller`, abandoning the frames since.
#[unsafe(naked)]
pub extern "C" fn return_from_stack(caller: usize) -> ! {
    naked_asm!("mov rsp, rdi", "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp", "ret")
}

/// Returns 0 as an integer and as a floating-point number.
#[unsafe(naked)]
pub extern "C" fn stub() {
    naked_asm!("xor eax, eax; xor edx, edx; xorps xmm0, xmm0; ret")
}

/// Executes `int3`.
#[unsafe(naked)]
pub extern "C" fn breakpoint() {
    naked_asm!("int3; ret")
}

/// Sets the SSE control and status register.
pub fn set_mxcsr(value: u32) {
    // SAFETY: it is set for the guest; the stand-in's own Rust does no floating-point arithmetic.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value) };
}

/// Faults now if the stack is nearly used up, so that it cannot overflow under a lock.
pub fn probe_stack() {
    // SAFETY: it only reads, and a fault is the guest's stack overflow.
    unsafe { asm!("test [rsp - 0x1000], al", "test [rsp - 0x2000], al") };
}
