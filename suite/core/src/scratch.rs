//! The launch's scratch folder. It is made when a check first asks for it.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int, c_uint};
use core::sync::atomic::{AtomicBool, Ordering::SeqCst};

use faultpad_report::Writer;
use faultpad_report::resume::Message;
use spin::Once;

use crate::words::ReportStream;
use crate::{ABI, Mapping, functions, platform};

functions! {
    import "libkernel" {
        fn mkdir(path: *const c_char, mode: c_uint) -> c_int;
        fn rmdir(path: *const c_char) -> c_int;
        fn unlink(path: *const c_char) -> c_int;
        fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int;
        fn close(file: c_int) -> c_int;
        fn getdents(folder: c_int, entries: *mut u8, length: usize) -> c_int;
    }
}

/// A path with its NUL.
type Path = arrayvec::ArrayVec<u8, 1024>;

struct Folder {
    path: Path,
    /// The supervisor cannot see the folder, and must hear of it to have it removed after a death.
    is_announced: bool,
}

static FOLDER: Once<Folder> = Once::new();
static IS_MADE: AtomicBool = AtomicBool::new(false);

/// Makes this process's folder `<parent>/faultpad-<launch>`. Whoever made `parent` removes it.
pub fn place_in(parent: &CStr, launch: &str) {
    path_of(parent, launch).map(|path| FOLDER.call_once(|| Folder { path, is_announced: false }));
}

/// Gives a process that is in charge of its own folder one in the platform's temporary folder.
/// `launch` is empty with no supervisor.
pub(crate) fn place_own(launch: &str) {
    // Where several programs share the temporary folder, a fixed name would not be ours alone.
    if has_own_temporary_folder()
        && let Some(path) =
            path_of(ABI.temporary_folder, if launch.is_empty() { "scratch" } else { launch })
    {
        FOLDER.call_once(|| Folder { path, is_announced: !launch.is_empty() });
    }
}

fn has_own_temporary_folder() -> bool {
    ABI.temporary_folder_variable.is_none()
}

fn path_of(parent: &CStr, launch: &str) -> Option<Path> {
    let mut path = Path::new();
    let parts = [parent.to_bytes(), b"/faultpad-", launch.as_bytes(), b"\0"];
    parts.into_iter().try_for_each(|part| path.try_extend_from_slice(part)).ok().map(|()| path)
}

/// The folder, unless this process has none or the platform cannot make it.
pub(crate) fn folder() -> Option<&'static CStr> {
    let folder = FOLDER.get().filter(|_| mkdir.is_callable())?;
    let path = CStr::from_bytes_with_nul(&folder.path).ok()?;
    if !IS_MADE.load(SeqCst) {
        announce(Message::ScratchMade);
        // SAFETY: the path is a C string.
        if unsafe { mkdir(path.as_ptr(), 0o700) } != 0 && platform::errno() != ABI.EEXIST {
            return None;
        }
        IS_MADE.store(true, SeqCst);
    }
    Some(path)
}

/// Removes the folder of an earlier launch.
pub(crate) fn remove_leftover(launch: &str) {
    path_of(ABI.temporary_folder, launch)
        .filter(|_| has_own_temporary_folder())
        .and_then(remove_tree);
}

/// Removes this process's folder. It comes after the report's end, so that an emulator which dies
/// of these calls costs no result.
pub(crate) fn remove_own() {
    if let Some(folder) = FOLDER.get().filter(|_| IS_MADE.load(SeqCst))
        && remove_tree(folder.path.clone()).is_some()
    {
        announce(Message::ScratchRemoved);
    }
}

/// The report's writer holds nothing during a check or after the end, so a second one is in order.
fn announce(message: Message<'_>) {
    if FOLDER.get().is_some_and(|folder| folder.is_announced) {
        let mut writer = Writer::new(ReportStream);
        // If the stream is broken, the next record finds that out.
        let _ = message.write(&mut writer).and_then(|()| writer.flush());
    }
}

/// Removes a folder and all that it holds. A title cannot make links, so none can lead out of it.
fn remove_tree(mut path: Path) -> Option<()> {
    // The functions are under test, and one that only claims success would never let this end.
    const MAX_STEPS: usize = 10_000;
    let root_length = path.len();
    rmdir.is_callable().then_some(())?;
    for _ in 0..MAX_STEPS {
        // SAFETY: the path ends in a NUL.
        let is_gone = unsafe {
            let name = path.as_ptr().cast();
            (path.len() > root_length && unlink.is_callable() && unlink(name) == 0)
                || rmdir(name) == 0
        };
        if !is_gone {
            enter_first_entry(&mut path)?;
        } else if path.len() == root_length {
            return Some(());
        } else {
            path.truncate(path.iter().rposition(|&byte| byte == b'/')?);
            path.try_push(0).ok()?;
        }
    }
    None
}

/// Adds the name of one of a folder's entries to its path.
fn enter_first_entry(path: &mut Path) -> Option<()> {
    // The console refuses a buffer that is smaller than a block of the file system.
    const BUFFER_BYTES: usize = 64 << 10;
    (open.is_callable() && getdents.is_callable() && close.is_callable()).then_some(())?;
    let buffer = Mapping::new(BUFFER_BYTES).ok()?;
    // SAFETY: the path ends in a NUL, and the buffer is ours and has that length.
    let mut entries = unsafe {
        let folder = open(path.as_ptr().cast(), ABI.O_RDONLY | ABI.O_DIRECTORY, 0);
        (folder > 2).then_some(())?;
        let length = getdents(folder, buffer.start().as_ptr(), BUFFER_BYTES);
        close(folder);
        core::slice::from_raw_parts(buffer.start().as_ptr(), BUFFER_BYTES)
            .get(..length.try_into().ok()?)?
    };
    loop {
        let name = CStr::from_bytes_until_nul(entries.get(ABI.d_name.offset..)?).ok()?;
        if !matches!(name.to_bytes(), b"" | b"." | b"..") && !name.to_bytes().contains(&b'/') {
            *path.last_mut()? = b'/';
            return path.try_extend_from_slice(name.to_bytes_with_nul()).ok();
        }
        entries = entries.get(ABI.d_reclen.read(entries).filter(|&length| length > 0)?..)?;
    }
}
