//! Standard output and standard error.

use std::io::Write;

use crate::boundary::Ptr;
use crate::errno::{EIO, Result};
use crate::kernel::{process, threads};
use crate::monitor::Monitor;
use crate::profile::Profile;

/// The unfinished line of each stream.
static LINES: Monitor<[Vec<u8>; 2]> = Monitor::new([Vec::new(), Vec::new()]);

/// Writes to descriptor 1 or 2. shadPS4 logs both to its own output, a coloured line at a time.
pub fn write(file: i32, from: usize, length: usize) -> Result<usize> {
    process::before_output();
    if !Profile::emulated() {
        return syscall!(SYS_write, file, from, length);
    }
    let bytes: Vec<u8> = (0..length).map(|index| Ptr::at(from).nth(index).read()).collect();
    let (colour, level, stream) = if file == 1 {
        ("\x1b[0;37m", "Info", "stdout")
    } else {
        ("\x1b[1;31m", "Error", "stderr")
    };
    let prefix = format!(
        "{colour}[Tty] <{level}> ({}) logger.cpp:64 log_flush: [{stream}] ",
        threads::own_name()
    );
    LINES.with(|lines| {
        let line = &mut lines[file as usize - 1];
        for byte in bytes {
            match byte {
                b'\n' if !line.is_empty() => {
                    let text = [prefix.as_bytes(), &std::mem::take(line), b"\x1b[m\n"].concat();
                    std::io::stdout().write_all(&text).map_err(|_| EIO)?;
                }
                b'\n' | b'\r' => {}
                _ => line.push(byte),
            }
        }
        Ok(length)
    })
}
