//! Linux's numbers and layouts, from the `libc` crate.

use std::mem::offset_of;

use faultpad_hal::abi::{Abi, Field, FutexCall};

macro_rules! from_libc {
    ({ $($name:ident)* } $($fields:tt)*) => { Abi { $($name: libc::$name as _,)* $($fields)* } };
}

macro_rules! field {
    ($record:ident . $name:ident) => {
        field(offset_of!(libc::$record, $name), |record: libc::$record| record.$name)
    };
}

/// The function is never called: it only lends the field's type.
const fn field<Record, T>(offset: usize, _select: fn(Record) -> T) -> Field {
    Field { offset, size: size_of::<T>() }
}

pub const ABI: Abi = from_libc! {
    {
        E2BIG EACCES EAGAIN EBADF EBUSY ECANCELED ECHILD EDEADLK EDOM EEXIST EFAULT EFBIG EILSEQ
        EINTR EINVAL EIO EISDIR ELOOP EMFILE EMLINK ENAMETOOLONG ENFILE ENODEV ENOENT ENOEXEC
        ENOLCK ENOMEM ENOSPC ENOSYS ENOTDIR ENOTEMPTY ENOTSUP ENOTTY ENXIO EOVERFLOW EPERM EPIPE
        ERANGE EROFS ESPIPE ESRCH ETIMEDOUT EXDEV
        _SC_PAGESIZE CLOCK_MONOTONIC CLOCK_REALTIME CLOCK_THREAD_CPUTIME_ID
        MAP_ANON MAP_FIXED MAP_PRIVATE MAP_SHARED MS_SYNC PROT_NONE PROT_READ PROT_WRITE
        PTHREAD_BARRIER_SERIAL_THREAD PTHREAD_CREATE_DETACHED PTHREAD_CREATE_JOINABLE
        PTHREAD_EXPLICIT_SCHED PTHREAD_INHERIT_SCHED PTHREAD_MUTEX_ERRORCHECK PTHREAD_MUTEX_NORMAL
        PTHREAD_MUTEX_RECURSIVE PTHREAD_PRIO_INHERIT PTHREAD_PRIO_NONE PTHREAD_PROCESS_PRIVATE
        SCHED_FIFO SCHED_RR
        SA_NODEFER SA_ONSTACK SA_RESETHAND SA_SIGINFO SIG_BLOCK SIG_SETMASK SIG_UNBLOCK SIGKILL
        SIGUSR1 SIGUSR2 SS_DISABLE
        F_DUPFD F_GETFD F_GETFL F_SETFD F_SETFL FD_CLOEXEC O_ACCMODE O_APPEND O_CREAT O_DIRECTORY
        O_EXCL O_NONBLOCK O_RDONLY O_RDWR O_TRUNC O_WRONLY POLLIN S_IFDIR S_IFMT S_IFREG SEEK_CUR
        SEEK_END SEEK_SET
    }

    // AArch64 kernels use pages of up to 64 KiB.
    page_size: if cfg!(target_arch = "aarch64") { 0x10000 } else { 0x1000 },
    smallest_page_size: 0x1000,
    temporary_folder: c"/tmp",
    temporary_folder_variable: Some(c"TMPDIR"),
    RTLD_DEFAULT: Some(0),
    futex: Some(FutexCall {
        number: libc::SYS_futex,
        wait: libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG,
        wake: libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG,
    }),

    st_mode: field!(stat.st_mode),
    st_ino: field!(stat.st_ino),
    st_size: field!(stat.st_size),
    d_reclen: field!(dirent.d_reclen),
    d_name: offset_of!(libc::dirent, d_name),
    sa_handler: field!(sigaction.sa_sigaction),
    sa_flags: field!(sigaction.sa_flags),
    sa_mask: offset_of!(libc::sigaction, sa_mask),
    si_signo: field!(siginfo_t.si_signo),
    ss_sp: field!(stack_t.ss_sp),
    ss_size: field!(stack_t.ss_size),
    ss_flags: field!(stack_t.ss_flags),
};
