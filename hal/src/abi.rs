//! The numbers and layouts that differ between platforms, so that a check is written once.

use core::ffi::{CStr, c_int, c_long};

macro_rules! abi {
    (errors { $($error:ident)* } constants { $($constant:ident)* } $($fields:tt)*) => {
        /// A platform's values for the names that C headers define, such as `ABI.EINVAL`.
        #[derive(Clone, Copy, Debug)]
        #[allow(non_snake_case)]
        pub struct Abi {
            $(#[doc = concat!("The error `", stringify!($error), "`.")] pub $error: c_int,)*
            $(#[doc = concat!("C's `", stringify!($constant), "`.")] pub $constant: c_int,)*
            $($fields)*
        }

        impl Abi {
            /// The name of an error number, such as `EINVAL`.
            pub const fn error_name(&self, number: c_int) -> Option<&'static str> {
                $(if number == self.$error { return Some(stringify!($error)); })*
                None
            }
        }
    };
}

abi! {
    errors {
        E2BIG EACCES EAGAIN EBADF EBUSY ECANCELED ECHILD EDEADLK EDOM EEXIST EFAULT EFBIG EILSEQ
        EINTR EINVAL EIO EISDIR ELOOP EMFILE EMLINK ENAMETOOLONG ENFILE ENODEV ENOENT ENOEXEC
        ENOLCK ENOMEM ENOSPC ENOSYS ENOTDIR ENOTEMPTY ENOTSUP ENOTTY ENXIO EOVERFLOW EPERM EPIPE
        ERANGE EROFS ESPIPE ESRCH ETIMEDOUT EXDEV
    }
    constants {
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

    /// The size of a page, or a multiple of it.
    pub page_size: usize,
    /// The least that a page can be, on a platform whose kernels differ.
    pub smallest_page_size: usize,
    /// The folder in which checks may make one of their own.
    pub temporary_folder: &'static CStr,
    /// The environment variable that names another such folder, where there is one.
    pub temporary_folder_variable: Option<&'static CStr>,
    /// The handle with which `dlsym` searches the whole program, where it can.
    pub RTLD_DEFAULT: Option<usize>,
    /// How to reach the futex through `syscall`, where that is the way.
    pub futex: Option<FutexCall>,

    /// In `struct stat`.
    pub st_mode: Field,
    /// In `struct stat`.
    pub st_ino: Field,
    /// In `struct stat`.
    pub st_size: Field,
    /// In the records of `getdirentries`.
    pub d_reclen: Field,
    /// Where the name starts in those records.
    pub d_name: usize,
    /// In `struct sigaction`.
    pub sa_handler: Field,
    /// In `struct sigaction`.
    pub sa_flags: Field,
    /// Where the mask starts in `struct sigaction`.
    pub sa_mask: usize,
    /// In `siginfo_t`.
    pub si_signo: Field,
    /// In `stack_t`.
    pub ss_sp: Field,
    /// In `stack_t`.
    pub ss_size: Field,
    /// In `stack_t`.
    pub ss_flags: Field,
}

/// A little-endian integer or a pointer inside a C struct.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its distance from the start, in bytes.
    pub offset: usize,
    /// Its size in bytes, at most 8.
    pub size: usize,
}

/// The numbers of a futex system call like Linux's.
#[derive(Clone, Copy, Debug)]
pub struct FutexCall {
    /// The system call.
    pub number: c_long,
    /// The operation that waits, with a relative timeout.
    pub wait: c_int,
    /// The operation that wakes.
    pub wake: c_int,
}
