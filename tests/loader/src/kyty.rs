//! What Kyty (`4733b7e`) does differently in the functions that the harness uses. Its other
//! functions keep the stand-in's behaviour, so the profile does not reproduce their bugs.

use std::io::Write;

use crate::boundary::{Functions, Ptr, stub};
use crate::errno::{EACCES, EIO, ENOENT, EPERM, Errno, Result, convention};

/// The functions of libkernel and libSceLibcInternal that it has, of those that a check can use.
const IMPLEMENTED: &str = "\
    __error _exit _sigprocmask _write clock_gettime memset pthread_cond_broadcast \
    pthread_cond_wait pthread_mutex_lock pthread_mutex_unlock sceKernelAllocateDirectMemory \
    sceKernelAllocateMainDirectMemory sceKernelAvailableFlexibleMemorySize sceKernelClockGettime \
    sceKernelClose sceKernelCreateEqueue sceKernelCreateEventFlag sceKernelCreateSema \
    sceKernelDeleteEqueue sceKernelDeleteSema sceKernelDirectMemoryQuery sceKernelFstat \
    sceKernelGetDirectMemorySize sceKernelGetEventUserData sceKernelGetModuleInfoFromAddr \
    sceKernelGetProcParam sceKernelGetProcessTime sceKernelGetProcessTimeCounter \
    sceKernelGetProcessTimeCounterFrequency sceKernelGetTscFrequency sceKernelGetdents \
    sceKernelGetdirentries sceKernelGettimeofday sceKernelIsNeoMode sceKernelLoadStartModule \
    sceKernelLseek sceKernelMapDirectMemory sceKernelMapFlexibleMemory \
    sceKernelMapNamedDirectMemory sceKernelMapNamedFlexibleMemory sceKernelMkdir \
    sceKernelMprotect sceKernelMunmap sceKernelOpen sceKernelPread sceKernelPwrite \
    sceKernelQueryMemoryProtection sceKernelRead sceKernelReadTsc sceKernelReleaseDirectMemory \
    sceKernelSetEventFlag sceKernelSignalSema sceKernelStat sceKernelStopUnloadModule \
    sceKernelUnlink sceKernelUsleep sceKernelUuidCreate sceKernelWaitEqueue \
    sceKernelWaitEventFlag sceKernelWaitSema sceKernelWrite scePthreadAttrDestroy \
    scePthreadAttrGet scePthreadAttrGetaffinity scePthreadAttrGetdetachstate \
    scePthreadAttrGetguardsize scePthreadAttrGetstackaddr scePthreadAttrGetstacksize \
    scePthreadAttrInit scePthreadAttrSetaffinity scePthreadAttrSetdetachstate \
    scePthreadAttrSetguardsize scePthreadAttrSetinheritsched scePthreadAttrSetschedparam \
    scePthreadAttrSetschedpolicy scePthreadAttrSetstacksize scePthreadCondBroadcast \
    scePthreadCondDestroy scePthreadCondInit scePthreadCondSignal scePthreadCondTimedwait \
    scePthreadCondWait scePthreadCondattrDestroy scePthreadCondattrInit scePthreadCreate \
    scePthreadDetach scePthreadEqual scePthreadGetname scePthreadGetprio scePthreadGetthreadid \
    scePthreadJoin scePthreadMutexDestroy scePthreadMutexInit scePthreadMutexLock \
    scePthreadMutexTrylock scePthreadMutexUnlock scePthreadMutexattrDestroy \
    scePthreadMutexattrInit scePthreadMutexattrSetprotocol scePthreadMutexattrSettype \
    scePthreadRwlockDestroy scePthreadRwlockInit scePthreadRwlockRdlock scePthreadRwlockUnlock \
    scePthreadRwlockWrlock scePthreadSelf scePthreadSetaffinity scePthreadSetprio \
    scePthreadYield snprintf";

/// Its status when it meets something that it has not implemented: 321, in eight bits.
const NOT_IMPLEMENTED: i32 = 65;

/// Removes the functions that Kyty lacks, and replaces those that it has in its own way.
pub fn apply(functions: &mut Functions) {
    functions.retain(|name, _| IMPLEMENTED.split(' ').any(|implemented| implemented == *name));
    functions.insert("_sigprocmask", stub as *const () as usize);
    functions.extend(exports! {
        |file: usize, from, length| match file as i32 {
            ..3 => status(EPERM),
            _ => honest!(sceKernelWrite(file, from, length)),
        } => plain sceKernelWrite;
        print => posix _write;
        open => plain sceKernelOpen;
        |at, length, protection: usize| match protection as i32 {
            0x11 | 0x12 => honest!(sceKernelMprotect(at, length, protection)),
            _ => not_implemented("this protection"),
        } => plain sceKernelMprotect;
        |status: i32| syscall!(SYS_exit_group, status) => posix _exit;
    });
}

fn status(error: Errno) -> i32 {
    convention::sce(Err::<(), _>(error)) as i32
}

fn not_implemented(what: &str) -> ! {
    eprintln!("faultpad-loader: Kyty has not implemented {what}");
    _ = syscall!(SYS_exit_group, NOT_IMPLEMENTED);
    std::process::abort()
}

/// Each write is coloured as a whole, so the colour's end starts the next line.
fn print(file: usize, from: Ptr<u8>, length: usize) -> Result<usize> {
    if file as i32 > 2 {
        return Ok(honest!(_write(file, from.0, length)) as usize);
    }
    let bytes: Vec<u8> = (0..length).map(|index| from.nth(index).read()).collect();
    let mut output = std::io::stdout().lock();
    let written = output.write_all(&[b"\x1b[95m", &bytes[..], b"\x1b[0m"].concat());
    written.and_then(|()| output.flush()).map(|()| length).map_err(|_| EIO)
}

fn open(path: usize, flags: usize, mode: usize) -> i32 {
    const APPEND_SYNC_OR_EXCL: usize = 0x8 | 0x80 | 0x800;
    const CREATE: usize = 0x200;
    const TRUNCATE: usize = 0x400;
    if flags & APPEND_SYNC_OR_EXCL != 0 || flags & (CREATE | TRUNCATE) == CREATE {
        not_implemented("these flags of open");
    }
    match honest!(sceKernelOpen(path, flags, mode)) {
        missing if missing == status(ENOENT) => status(EACCES),
        // Its Linux build cannot truncate, and then fails an assertion as it gives up the file.
        0.. if flags & CREATE != 0 => not_implemented("creating a file"),
        other => other,
    }
}
