//! No size takes a swept function's writes out of its own buffer's page.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::ptr::null_mut;
use std::sync::Mutex;

use faultpad_harness::{ABI, Outcome, Probe, Section, Suite, functions, sweep};

use crate::{check, run};

functions! {
    import "libSceLibcInternal" {
        fn memmove(to: *mut u8, from: *const u8, size: usize) -> *mut u8;
        fn memset(to: *mut u8, byte: c_int, size: usize) -> *mut u8;
    }
    linked "test" {
        fn fence_surround(buffer: *mut u8);
        fn fence_write_last(to: *mut u8, size: usize, width: usize);
        fn fence_write_last_of_six(a: c_int, b: c_int, c: c_int, d: c_int, size: usize, to: *mut u8);
        fn fence_write_product(to: *mut u8, count: usize, width: usize);
        fn fence_jump_out(to: *mut u8);
    }
}

/// More than the whole arena, and many times its fence.
const SURROUNDINGS: usize = 64 << 20;

/// The address of each page of canary, which starts as zeros.
static CANARIES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Blocks that fill the gaps between earlier mappings, so that the sweep's memory lies in the open.
static PLUGS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
const PLUG_BYTES: usize = 16 << 20;

fn plug_gaps(_: &Probe) -> Outcome {
    let flags = ABI.MAP_PRIVATE | ABI.MAP_ANON;
    // SAFETY: a new mapping with no fixed address disturbs nothing.
    let plug =
        |_| unsafe { libc::mmap(null_mut(), PLUG_BYTES, ABI.PROT_NONE, flags, -1, 0) }.addr();
    PLUGS.lock().unwrap().extend((0..512).map(plug));
    Ok(())
}

fn poke(address: usize) {
    // SAFETY: the address is a canary's or a swept buffer's, or else it faults, in libc.
    unsafe { libc::memset(address as *mut c_void, 0xEE, black_box(1)) };
}

/// Kept apart, since each shares its name with the static that calls it.
mod library {
    use super::*;

    /// Makes a canary of every free page near the buffer, right up to the sweep's own memory.
    #[unsafe(no_mangle)]
    extern "C" fn fence_surround(buffer: *mut u8) {
        for plug in PLUGS.lock().unwrap().drain(..) {
            // SAFETY: nothing uses the block.
            unsafe { libc::munmap(plug as _, PLUG_BYTES) };
        }
        let middle = buffer.addr() / ABI.page_size * ABI.page_size;
        let (access, flags) = (ABI.PROT_READ | ABI.PROT_WRITE, ABI.MAP_PRIVATE | ABI.MAP_ANON);
        for wanted in (middle - SURROUNDINGS..middle + SURROUNDINGS).step_by(ABI.page_size) {
            // SAFETY: the address is only a hint, so nothing is replaced.
            unsafe {
                let page = libc::mmap(wanted as _, ABI.page_size, access, flags, -1, 0);
                if page.addr() == wanted {
                    CANARIES.lock().unwrap().push(wanted);
                } else {
                    libc::munmap(page, ABI.page_size);
                }
            }
        }
    }

    /// Begins at the far end, as a backward copy does, and with no source to fault on first.
    #[unsafe(no_mangle)]
    extern "C" fn fence_write_last(to: *mut u8, size: usize, width: usize) {
        poke(to.addr().wrapping_add(size.wrapping_mul(width)).wrapping_sub(1));
    }

    /// The last parameter's pages are at the other end of the sweep's memory.
    #[unsafe(no_mangle)]
    extern "C" fn fence_write_last_of_six(
        _: c_int,
        _: c_int,
        _: c_int,
        _: c_int,
        size: usize,
        to: *mut u8,
    ) {
        fence_write_last(to, size, 16);
    }

    #[unsafe(no_mangle)]
    extern "C" fn fence_write_product(to: *mut u8, count: usize, width: usize) {
        fence_write_last(to, count, width.wrapping_mul(16));
    }

    /// Breaks the contract, to show that a canary notices.
    #[unsafe(no_mangle)]
    extern "C" fn fence_jump_out(to: *mut u8) {
        let nearest =
            CANARIES.lock().unwrap().iter().copied().min_by_key(|at| at.abs_diff(to.addr()));
        poke(nearest.unwrap());
    }
}

// SAFETY: the functions write only where a pointer and a size lead, or else to a canary,
// and the canaries stay mapped.
static SECTION: Section = Section::new("100-test", "Title", "Purpose", unsafe {
    &[
        check("plugs", plug_gaps),
        sweep!(fence_surround(buffer: Writable)),
        sweep!(memmove(to: Writable, from: Readable, size: Size)),
        sweep!(memset(to: Writable, byte = 0xEE, size: Size)),
        sweep!(fence_write_last(bytes: Writable, size: Size, width = 1)),
        sweep!(fence_write_last(wide: Writable, size: Size, width = 16)),
        sweep!(fence_write_last_of_six(
            a: Descriptor, b: Descriptor, c: Descriptor, d: Descriptor, size: Size, to: Writable,
        )),
        sweep!(fence_write_product(to: Writable, count: Size, width: Size)),
        sweep!(fence_jump_out(to: Writable)),
        check("canaries", |probe| {
            let canaries = CANARIES.lock().unwrap();
            probe.within("the bytes of canary", canaries.len() * ABI.page_size, 96 << 20..)?;
            let zeros = vec![0; ABI.page_size];
            let page = |at: usize| std::slice::from_raw_parts(at as *const u8, zeros.len());
            probe.equal(
                "the pages written",
                canaries.iter().filter(|&&at| page(at) != zeros).count(),
                0,
            )
        }),
    ]
});
static FENCED: &Suite = &Suite::new("test", &[&SECTION]);

fn surrounded(filters: &[&str]) -> crate::Report {
    run(
        FENCED,
        &[&["--sweep", "plugs", "fence_surround/buffer=valid", "canaries"], filters].concat(),
    )
}

#[test]
fn no_size_reaches_a_canary() {
    let last_of_six = "a=-1,b=-1,c=-1,d=-1,";
    let report = surrounded(&["memmove", "memset", "fence_write_last/", last_of_six, "product"]);
    assert_eq!(report.result("canaries"), ("", ""));
    assert!(report.status.success());

    // A write that met another mapping, or another argument's buffer, would have returned.
    let results = report.records("res");
    let far = results.iter().filter(|result| {
        result[0].contains("fence_write_last")
            && ["size=4097", "size=70000", "size=-70000"]
                .iter()
                .any(|size| result[0].contains(size))
    });
    let statuses = Vec::from_iter(far.map(|result| result[1]));
    assert_eq!(statuses, ["crash"; 3 * 3 * 7], "{}", report.text);
    let detail = report.result("sweep/fence_write_last/wide=edge,size=-70000").1;
    assert!(detail.starts_with("SIGSEGV writing wide-0x111701 "), "{detail}");
}

#[test]
fn a_canary_notices_a_write() {
    let report = surrounded(&["fence_jump_out/to=valid"]);
    report.assert_ended_with("pass pass pass fail");
    assert_eq!(report.result("canaries").1, "the pages written: wanted 0, saw 1");
}
