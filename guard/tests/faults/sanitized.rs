//! Rust's `catch` around C code that was built with a sanitizer.

use std::ffi::{CStr, CString, c_void};
use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, mem};

use faultpad::{Escape, GUARD, Stack};

use crate::expect::catch;
use crate::stacks;

cases![address_sanitizer_reports_nothing, thread_sanitizer_survives];

const LIBRARY_VARIABLE: &str = "FAULTPAD_TEST_LIBRARY";

const SOURCE: &str = r#"
    #include <stdlib.h>
    #include <string.h>
    #define KEEP(array) __asm__ volatile("" : : "r"(array) : "memory")
    void among_arrays(void (*then)(void)) { char a[40], b[300]; KEEP(a); KEEP(b); then(); KEEP(a); }
    void use_a_large_array(void *_) { char large[8192]; memset(large, 3, sizeof large); KEEP(large); }
    void give_up(void *_) { abort(); }"#;

/// Builds [`SOURCE`], and runs this case again with the sanitizer's runtime, where it gives the
/// library. The first run ends here.
fn under(sanitizer: &str, runtime: &str, case: &str) -> *mut c_void {
    if let Ok(library) = env::var(LIBRARY_VARIABLE) {
        // SAFETY: the library's only constructor is the sanitizer's.
        return unsafe { libc::dlopen(CString::new(library).unwrap().as_ptr(), libc::RTLD_NOW) };
    }
    if !crate::runner().is_empty() || cfg!(not(target_env = "gnu")) {
        crate::unsupported("no sanitizer for this target");
    }
    let library = format!("{}/{runtime}-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let mut gcc = Command::new("gcc");
    gcc.args(["-O1", "-shared", "-fPIC", sanitizer, "-xc", "-", "-o", &library]);
    let mut gcc = gcc.stdin(Stdio::piped()).spawn().unwrap();
    gcc.stdin.take().unwrap().write_all(SOURCE.as_bytes()).unwrap();
    assert!(gcc.wait().unwrap().success());
    let runtime = Command::new("gcc").arg(format!("-print-file-name={runtime}")).output().unwrap();
    let preload = format!("LD_PRELOAD={}", String::from_utf8(runtime.stdout).unwrap().trim());

    // The runtimes of older compilers cannot start where addresses are widely randomised.
    let prefix = ["setarch", "--addr-no-randomize", "env", &preload].map(String::from);
    let mut again = crate::child(&prefix, case);
    again.env(LIBRARY_VARIABLE, &library);
    let (status, output) = crate::run(again);
    std::fs::remove_file(library).unwrap();
    assert!(status.success() && output.trim() == crate::ARRIVED, "{status}\n{output}");
    crate::last_step();
    std::process::exit(0)
}

/// Abandons the library's frames in each way that the guard has, and then reuses that stack.
fn abandon_frames(library: *mut c_void, rounds: usize) {
    thread_local!(static ESCAPE: Escape = const { Escape::new() });
    extern "C" fn fault() {
        crate::arch::read(0);
    }
    extern "C" fn escape() {
        // SAFETY: it is called only inside `escapable`, through frames that hold nothing.
        ESCAPE.with(|escape| unsafe { GUARD.escape(escape) })
    }
    // SAFETY: each function of the library takes one pointer.
    let function = |name: &CStr| unsafe {
        mem::transmute::<*mut c_void, extern "C" fn(extern "C" fn())>(libc::dlsym(
            library,
            name.as_ptr(),
        ))
    };
    let [among_arrays, use_a_large_array, give_up] =
        [c"among_arrays", c"use_a_large_array", c"give_up"].map(function);
    let stack = Stack { top: stacks::new_stack(), size: 1 << 20 };
    // SAFETY: the stack is new, and no body holds anything.
    let on_the_stack = |body: &dyn Fn()| unsafe { GUARD.catch_on(stack, body) };
    let escape_and_go_on = || {
        // SAFETY: the body holds nothing.
        let result = ESCAPE.with(|it| unsafe { GUARD.escapable(it, || among_arrays(escape)) });
        assert_eq!(result, None);
        use_a_large_array(fault);
    };
    for _ in 0..rounds {
        catch(|| among_arrays(fault)).unwrap_err();
        use_a_large_array(fault);
        escape_and_go_on();
        on_the_stack(&|| among_arrays(fault)).unwrap_err();
        on_the_stack(&|| use_a_large_array(fault)).unwrap();
        on_the_stack(&escape_and_go_on).unwrap();
        stacks::catch_on(stack.top, || among_arrays(fault)).unwrap_err();
        stacks::catch_on(stack.top, || use_a_large_array(fault)).unwrap();
    }
    on_the_stack(&|| give_up(fault)).unwrap_err();
}

fn address_sanitizer_reports_nothing() {
    let case = "sanitized::address_sanitizer_reports_nothing";
    abandon_frames(under("-fsanitize=address", "libasan.so", case), 10);
}

fn thread_sanitizer_survives() {
    let case = "sanitized::thread_sanitizer_survives";
    abandon_frames(under("-fsanitize=thread", "libtsan.so", case), 35_000);
}
