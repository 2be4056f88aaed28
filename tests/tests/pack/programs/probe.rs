//! A probe with no dependencies, whose arithmetic a newer CPU would do with AVX2, FMA or BMI2.

#![no_std]
#![no_main]

use core::hint::black_box;

#[cfg(not(faultpad_eboot))]
compile_error!("faultpad build sets this cfg");

unsafe extern "C" {
    #[link_name = "__ps4_import.libkernel.sceKernelWrite"]
    safe fn write(descriptor: i32, text: *const u8, length: usize) -> isize;
    safe fn sceSystemServiceLoadExec(path: *const u8, arguments: usize) -> i32;
}

#[inline(never)]
fn mix(numbers: &[u32], shift: u32) -> u32 {
    let sum = numbers.iter().fold(0, |sum: u32, n| sum.wrapping_add(n.wrapping_mul(*n)));
    sum.wrapping_shr(shift)
}

#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    static LINES: [&str; 2] = ["wrong\n", "right\n"];
    let sum = mix(black_box(&[3; 64]), black_box(2));
    let line = black_box(&LINES)[usize::from(sum == 144)];
    write(1, line.as_ptr(), line.len());
    sceSystemServiceLoadExec(c"exit".as_ptr().cast(), 0);
    loop {}
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
