//! Ending the guest as a crash of the process or of the whole system would.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::boundary::{Functions, Ptr};
use crate::kernel::process;
use crate::monitor::Monitor;

static BYTES_LEFT: AtomicUsize = AtomicUsize::new(0);
static UNSYNCED: Monitor<BTreeMap<i32, Vec<u8>>> = Monitor::new(BTreeMap::new());

/// Kills the process once `sceKernelWrite` has written this many bytes to files, even if that is in
/// the middle of a write.
pub fn kill_after(bytes: usize, functions: &mut Functions) {
    BYTES_LEFT.store(bytes, SeqCst);
    functions.extend(exports! { write_until_killed => plain sceKernelWrite; });
}

fn write_until_killed(file: usize, from: usize, length: usize) -> i32 {
    if file as i32 > 2 {
        let left = BYTES_LEFT.fetch_sub(length, SeqCst);
        if left <= length {
            _ = honest!(sceKernelWrite(file, from, left));
            process::die(libc::SIGKILL);
        }
    }
    honest!(sceKernelWrite(file, from, length))
}

/// Holds back what `sceKernelWrite` writes to a file until `sceKernelFsync`, so that the files are
/// at all times what a crash of the system would leave.
pub fn lose_unsynced_writes(functions: &mut Functions) {
    functions.extend(exports! {
        hold_back => plain sceKernelWrite;
        |file: i32| {
            let bytes = take_unsynced(file);
            honest!(sceKernelWrite(file as usize, bytes.as_ptr() as usize, bytes.len())).min(0)
        } => plain sceKernelFsync;
        |file: i32| {
            take_unsynced(file);
            honest!(sceKernelClose(file as usize))
        } => plain sceKernelClose;
    });
}

fn hold_back(file: i32, from: Ptr<u8>, length: usize) -> i32 {
    if file <= 2 {
        return honest!(sceKernelWrite(file as usize, from.0, length));
    }
    let bytes: Vec<u8> = (0..length).map(|index| from.nth(index).read()).collect();
    UNSYNCED.with(|files| files.entry(file).or_default().extend(bytes));
    length as i32
}

fn take_unsynced(file: i32) -> Vec<u8> {
    UNSYNCED.with(|files| files.remove(&file)).unwrap_or_default()
}
