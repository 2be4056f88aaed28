//! A folder's contents as a console stores them, which is what `read` and `getdents` give.

use super::{Mount, descriptor, mount_of, status};
use crate::boundary::{Ptr, checked_copy};
use crate::errno::{EINVAL, Result, require};

/// No entry crosses the end of such a block.
const BLOCK: usize = 512;
/// The package's file system (PFS) has larger blocks, and its own layout.
const PACKAGE_BLOCK: usize = 0x1_0000;

struct Entry {
    inode: [u8; 4],
    kind: u8,
    name: Vec<u8>,
}

/// The entries of a host folder, with `.` and `..` first.
fn entries(folder: i32) -> Result<Vec<Entry>> {
    // A descriptor of its own leaves the guest's offset alone.
    let copy = syscall!(SYS_openat, folder, c".".as_ptr(), libc::O_DIRECTORY)?;
    let (mut buffer, mut entries) = (vec![0_u8; 4096], Vec::new());
    while let Ok(filled @ 1..) = syscall!(SYS_getdents64, copy, buffer.as_mut_ptr(), buffer.len()) {
        let mut rest = &buffer[..filled];
        while !rest.is_empty() {
            let record;
            (record, rest) = rest.split_at(u16::from_le_bytes([rest[16], rest[17]]).into());
            let name = record[19..].split(|&byte| byte == 0).next().unwrap_or_default().to_vec();
            entries.push(Entry {
                inode: [0, 1, 2, 3].map(|at| record[at]),
                kind: record[18],
                name,
            });
        }
    }
    entries.sort_by_key(|it| (!matches!(&*it.name, b"." | b".."), it.name.clone()));
    syscall!(SYS_close, copy).map(|_| entries)
}

/// FreeBSD 9's `struct dirent`, or with `is_raw` the package's own record, filled up to `length`.
fn record(entry: &Entry, length: usize, is_raw: bool) -> Vec<u8> {
    let header = if is_raw {
        let kind = if entry.kind == libc::DT_DIR { 3 } else { 2 };
        [kind, entry.name.len() as u32, length as u32].map(u32::to_le_bytes).concat()
    } else {
        [(length as u16).to_le_bytes(), [entry.kind, entry.name.len() as u8]].concat()
    };
    let mut bytes = [&entry.inode[..], &header, &entry.name].concat();
    bytes.resize(length, 0);
    bytes
}

/// The folder's records, one after the other.
fn records(folder: i32, is_raw: bool) -> Result<Vec<u8>> {
    let entries = entries(folder)?;
    if mount_of(folder) == Mount::Application {
        let encode = |it: &Entry| record(it, (17 + it.name.len()).next_multiple_of(8), is_raw);
        return Ok(entries.iter().flat_map(encode).collect());
    }
    let length = |entry: &Entry| (9 + entry.name.len()).next_multiple_of(4);
    let mut bytes = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let left = BLOCK - bytes.len() % BLOCK;
        let next_fits = entries.get(index + 1).is_some_and(|it| length(entry) + length(it) <= left);
        bytes.extend(record(entry, if next_fits { length(entry) } else { left }, false));
    }
    Ok(bytes)
}

fn contents(folder: i32) -> Result<Vec<u8>> {
    let mut bytes = records(folder, true)?;
    if mount_of(folder) == Mount::Application {
        bytes.resize(bytes.len().next_multiple_of(PACKAGE_BLOCK), 0);
    }
    Ok(bytes)
}

pub fn size(folder: i32) -> Result<usize> {
    contents(folder).map(|bytes| bytes.len())
}

/// The host only stores the offset, in place of its own position in the folder.
fn offset(folder: i32) -> Result<usize> {
    syscall!(SYS_lseek, folder, 0, libc::SEEK_CUR)
}

fn copy_out(folder: i32, bytes: &[u8], from: usize, to: usize, length: usize) -> Result<usize> {
    let rest = bytes.get(from..).unwrap_or_default();
    let length = length.min(rest.len());
    checked_copy(to, rest.as_ptr() as usize, length)?;
    syscall!(SYS_lseek, folder, from + length, libc::SEEK_SET).map(|_| length)
}

pub fn read(folder: i32, to: usize, length: usize) -> Result<usize> {
    copy_out(folder, &contents(folder)?, offset(folder)?, to, length)
}

/// Gives what lies before the last end of a block that the buffer reaches.
pub fn list(folder: i32, to: usize, length: u32, base: Ptr<usize>) -> Result<usize> {
    require(status(descriptor(folder)?)?.is_directory(), EINVAL)?;
    let from = offset(folder)?;
    let end = (from + length as usize) / BLOCK * BLOCK;
    require(end > from, EINVAL)?;
    base.copy_out_unless_null(from)?;
    copy_out(folder, &records(folder, false)?, from, to, end - from)
}
