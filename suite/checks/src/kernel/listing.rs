//! Reading the names in a folder.

use core::fmt::Write;

use super::scratch::*;
use super::support::*;

spellings! {
    fn getdents(folder: c_int, buffer: *mut u8, length: usize) -> c_int {
        libScePosix, sceKernelGetdents as errno
    }
    fn getdirentries(folder: c_int, buffer: *mut u8, length: usize, base: &mut i64) -> c_int {
        libScePosix, underscore, sceKernelGetdirentries as errno
    }
}

/// Fills a buffer with a folder's next records.
type Lister = unsafe fn(c_int, &mut [u8]) -> c_int;

// SAFETY: the pointer and the length describe the buffer.
const GETDENTS: Lister = |folder, to| unsafe { getdents(folder, to.as_mut_ptr(), to.len()) };
// SAFETY: the pointer and the length describe the buffer.
const GETDIRENTRIES: Lister =
    |folder, to| unsafe { getdirentries(folder, to.as_mut_ptr(), to.len(), &mut 0) };

/// Only FreeBSD's record has the length of its name, in the byte before that.
const NAME_LENGTH: usize = 7;

// SAFETY: the bodies own nothing, and stay in a scratch folder.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::with_data(
            "listing-has-each-name-once",
            &getdirentries,
            Derived,
            &GETDIRENTRIES,
            lists_each_name,
        ),
        Check::with_data(
            "getdents-has-each-name-once",
            &getdents,
            Derived,
            &GETDENTS,
            lists_each_name,
        ),
        Check::with_data(
            "long-listing-goes-on-across-calls",
            &getdirentries,
            Derived,
            &GETDIRENTRIES,
            goes_on,
        ),
        Check::with_data("getdents-goes-on-across-calls", &getdents, Derived, &GETDENTS, goes_on),
        Check::new("file-has-no-listing", &getdirentries, Derived, |probe| {
            let (file, _) = opened(probe, b"abc", ABI.O_RDONLY)?;
            let wanted = if ABI.is_console { ABI.EINVAL } else { ABI.ENOTDIR };
            probe.refuses("a file", wanted, || GETDIRENTRIES(file.number, &mut [0; 1024]))?;
            probe.refuses("no file", ABI.EBADF, || GETDIRENTRIES(NO_DESCRIPTOR, &mut [0; 1024]))
        }),
    ]
};

/// One entry of a folder.
pub struct Record<'a> {
    pub name: &'a [u8],
    pub kind: c_int,
    pub length: usize,
}

/// Hands on each of the records in some bytes, which must be well formed.
pub fn parse(probe: &Probe, mut bytes: &[u8], each: &mut dyn FnMut(Record<'_>)) -> Outcome {
    while !bytes.is_empty() {
        let length = ABI.d_reclen.read(bytes).unwrap_or(0);
        probe.within("a record's length", length, ABI.d_name.offset + 1..=bytes.len())?;
        let name = CStr::from_bytes_until_nul(&bytes[ABI.d_name.offset..length]);
        probe.equal("a name ends within its record", name.is_ok(), true)?;
        let name = name.unwrap_or_default().to_bytes();
        if ABI.is_console {
            probe.equal("the length of a name", bytes[NAME_LENGTH].into(), name.len())?;
        }
        each(Record { name, kind: bytes[ABI.d_type.offset].into(), length });
        bytes = &bytes[length..];
    }
    Ok(())
}

/// Lists a folder to its end, with a buffer of 1 KiB.
fn list(probe: &Probe, lister: Lister, folder: Path, each: &mut dyn FnMut(Record<'_>)) -> Outcome {
    const MOST_CALLS: usize = 50;
    let folder = Descriptor::open(probe, folder, ABI.O_RDONLY | ABI.O_DIRECTORY)?.number;
    for _ in 0..MOST_CALLS {
        let mut buffer = [0xAA; 1024];
        // SAFETY: the descriptor is the check's own.
        let length = probe.succeeds("the listing", || unsafe { lister(folder, &mut buffer) })?;
        probe.within("the bytes listed", length, 0..=buffer.len() as c_int)?;
        if length == 0 {
            return Ok(());
        }
        parse(probe, &buffer[..length as usize], each)?;
    }
    probe.fail(format_args!("the listing: wanted an end, saw none in {MOST_CALLS} calls"))
}

fn lists_each_name(probe: &Probe, lister: &Lister) -> Outcome {
    let scratch = Scratch::new(probe)?;
    scratch.subfolder("folder").and(scratch.file("file", b"x"))?;
    let wanted =
        [("file", ABI.DT_REG), ("folder", ABI.DT_DIR), (".", ABI.DT_DIR), ("..", ABI.DT_DIR)];
    let mut counts = [0; 5];
    list(probe, *lister, scratch.root(), &mut |record| {
        // Some of Linux's file systems store no type.
        let is_unknown = !ABI.is_console && record.kind == ABI.DT_UNKNOWN;
        let is_it = |&(name, kind): &(&str, _)| {
            record.name == name.as_bytes() && (record.kind == kind || is_unknown)
        };
        counts[wanted.iter().position(is_it).unwrap_or(wanted.len())] += 1;
    })?;
    probe.equal(
        "the entries for the file, the folder, . and .., and others",
        counts,
        [1, 1, 1, 1, 0],
    )
}

/// The names have every length up to their count, so their records end at every kind of place.
fn goes_on(probe: &Probe, lister: &Lister) -> Outcome {
    const NAMES: usize = 36;
    let scratch = Scratch::new(probe)?;
    for length in 1..=NAMES {
        let mut name = heapless::String::<NAMES>::new();
        write!(name, "{:n<length$}", "").expect("it fits");
        scratch.file(&name, b"")?;
    }
    let mut counts = [0; NAMES];
    list(probe, *lister, scratch.root(), &mut |Record { name, .. }| {
        if let (Some(b'n'), 1..=NAMES) = (name.last(), name.len()) {
            counts[name.len() - 1] += 1;
        }
    })?;
    let wrong = counts.iter().position(|&count| count != 1).map(|index| index + 1);
    probe.equal("the length of a name that is not listed once", wrong, None)
}
