//! The numbers and layouts that differ between platforms, so that a check is written once.
//!
//! The table below gives each C name once, with the console's value. Linux's come from the `libc`
//! crate. The console's are FreeBSD 9's, and agree with shadPS4's libkernel wherever it defines
//! them. OpenOrbis's headers are no guide, since several hold Linux's values.

use core::ffi::{CStr, c_int, c_long};
use core::ops::Deref;

/// The error numbers, flags and layouts of the platform that runs the checks: `ABI.EINVAL`.
pub static ABI: CurrentAbi = CurrentAbi(());

/// The type of [`ABI`].
#[derive(Debug)]
pub struct CurrentAbi(());

impl Deref for CurrentAbi {
    type Target = Abi;

    #[inline]
    fn deref(&self) -> &Abi {
        crate::platform::port().abi
    }
}

/// A multiple of the page size of every platform for this processor, for use in constants.
pub const LARGEST_PAGE_SIZE: usize = if cfg!(target_arch = "aarch64") { 0x10000 } else { 0x4000 };

/// A little-endian integer or a pointer inside a C struct.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its distance from the start, in bytes.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

impl Field {
    /// The field of the struct that these bytes begin, if they are enough and it fits a word.
    pub fn read(self, record: &[u8]) -> Option<usize> {
        let mut word = [0; 8];
        word.get_mut(..self.size)?.copy_from_slice(record.get(self.offset..)?.get(..self.size)?);
        Some(usize::from_le_bytes(word))
    }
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

/// A name's value on Linux: the one in brackets where the `libc` crate lacks the name.
#[cfg(feature = "host")]
macro_rules! on_linux {
    ($name:ident) => {
        libc::$name as c_int
    };
    ($name:ident $value:expr) => {
        $value
    };
}

/// The function is never called: it only lends the field's type.
#[cfg(feature = "host")]
const fn field<Record, T>(offset: usize, _select: fn(Record) -> T) -> Field {
    Field { offset, size: size_of::<T>() }
}

/// The C expression for a field's offset or size.
macro_rules! c_field {
    (@type siginfo_t) => { "siginfo_t" };
    (@type stack_t) => { "stack_t" };
    (@type $record:ident) => { concat!("struct ", stringify!($record)) };
    (offset $record:ident $field:ident) => {
        concat!("offsetof(", c_field!(@type $record), ", ", stringify!($field), ")")
    };
    (size $record:ident $field:ident) => {
        concat!("sizeof(((", c_field!(@type $record), " *)0)->", stringify!($field), ")")
    };
}

impl Abi {
    /// The headers that define what [`C_EXPRESSIONS`](Self::C_EXPRESSIONS) names.
    pub const C_HEADERS: &[&str] = &[
        "dirent.h",
        "errno.h",
        "fcntl.h",
        "limits.h",
        "locale.h",
        "poll.h",
        "pthread.h",
        "sched.h",
        "semaphore.h",
        "signal.h",
        "spawn.h",
        "stddef.h",
        "stdio.h",
        "stdlib.h",
        "sys/file.h",
        "sys/mman.h",
        "sys/resource.h",
        "sys/socket.h",
        "sys/stat.h",
        "sys/statvfs.h",
        "sys/time.h",
        "sys/wait.h",
        "time.h",
        "unistd.h",
        "wchar.h",
    ];
}

macro_rules! abi {
    (
        errors { $($error:ident = $error_on_ps4:expr,)* }
        constants { $($constant:ident $([$linux:expr])? = $on_ps4:expr,)* }
        fields { $($record:ident . $field:ident = ($offset:expr, $size:expr),)* }
    ) => {
        /// A platform's values for the names that C headers define.
        #[derive(Clone, Copy, Debug)]
        #[allow(non_snake_case)]
        pub struct Abi {
            $(#[doc = concat!("The error `", stringify!($error), "`.")] pub $error: c_int,)*
            $(#[doc = concat!("C's `", stringify!($constant), "`.")] pub $constant: c_int,)*
            $(#[doc = concat!("In C's `", stringify!($record), "`.")] pub $field: Field,)*
            /// Whether this is a PS4, or an emulator of one.
            pub is_console: bool,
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
        }

        impl Abi {
            /// The console's values. A check that runs only there can use them in constants.
            pub const PS4: Self = Self {
                $($error: $error_on_ps4,)*
                $($constant: $on_ps4,)*
                $($field: Field { offset: $offset, size: $size },)*
                is_console: true,
                page_size: 0x4000,
                smallest_page_size: 0x4000,
                temporary_folder: c"/data",
                temporary_folder_variable: None,
                // libkernel exports `dlsym`, but no source says what it does there.
                RTLD_DEFAULT: None,
                futex: None,
            };

            /// The values of the Linux C library that this crate was built for.
            #[cfg(feature = "host")]
            pub const LINUX: Self = Self {
                $($error: libc::$error,)*
                $($constant: on_linux!($constant $($linux)?),)*
                $($field: field(
                    core::mem::offset_of!(libc::$record, $field),
                    |record: libc::$record| record.$field,
                ),)*
                is_console: false,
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
            };

            /// The C expressions whose values [`with_values`](Self::with_values) asks for.
            pub const C_EXPRESSIONS: &[&str] = &[
                $(stringify!($error),)*
                $(stringify!($constant),)*
                $(c_field!(offset $record $field), c_field!(size $record $field),)*
            ];

            /// Takes the constants and layouts of another C library for the same kernel. The error
            /// is an expression that has no value.
            pub fn with_values(mut self, value_of: impl Fn(&str) -> Option<usize>) -> Result<Self, &'static str> {
                let value = |expression| value_of(expression).ok_or(expression);
                $(self.$error = value(stringify!($error))? as c_int;)*
                $(self.$constant = value(stringify!($constant))? as c_int;)*
                $(self.$field = Field {
                    offset: value(c_field!(offset $record $field))?,
                    size: value(c_field!(size $record $field))?,
                };)*
                Ok(self)
            }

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
        E2BIG = 7, EACCES = 13, EAGAIN = 35, EBADF = 9, EBUSY = 16, ECANCELED = 85, ECHILD = 10,
        EDEADLK = 11, EDOM = 33, EEXIST = 17, EFAULT = 14, EFBIG = 27, EILSEQ = 86, EINTR = 4,
        EINVAL = 22, EIO = 5, EISDIR = 21, ELOOP = 62, EMFILE = 24, EMLINK = 31, ENAMETOOLONG = 63,
        ENFILE = 23, ENODEV = 19, ENOENT = 2, ENOEXEC = 8, ENOLCK = 77, ENOMEM = 12, ENOSPC = 28,
        ENOSYS = 78, ENOTDIR = 20, ENOTEMPTY = 66, ENOTSUP = 45, ENOTTY = 25, ENXIO = 6,
        EOVERFLOW = 84, EPERM = 1, EPIPE = 32, ERANGE = 34, EROFS = 30, ESPIPE = 29, ESRCH = 3,
        ETIMEDOUT = 60, EXDEV = 18,
        // The console lacks robust mutexes. These are later FreeBSD's.
        ENOTRECOVERABLE = 95, EOWNERDEAD = 96,
    }
    constants {
        _SC_PAGESIZE = 47, CLOCK_MONOTONIC = 4, CLOCK_REALTIME = 0, CLOCK_THREAD_CPUTIME_ID = 14,

        MAP_ANON = 0x1000, MAP_FIXED = 0x10, MAP_PRIVATE = 2, MAP_SHARED = 1, MS_SYNC = 0,
        MADV_WILLNEED = 3, MS_ASYNC = 1, MS_INVALIDATE = 2,
        PROT_NONE = 0, PROT_READ = 1, PROT_WRITE = 2,

        PTHREAD_BARRIER_SERIAL_THREAD = -1, PTHREAD_CREATE_DETACHED = 1,
        PTHREAD_CREATE_JOINABLE = 0, PTHREAD_EXPLICIT_SCHED = 0, PTHREAD_INHERIT_SCHED = 4,
        PTHREAD_MUTEX_ERRORCHECK = 1, PTHREAD_MUTEX_NORMAL = 3, PTHREAD_MUTEX_RECURSIVE = 2,
        PTHREAD_PRIO_INHERIT = 1, PTHREAD_PRIO_NONE = 0, PTHREAD_PROCESS_PRIVATE = 0,
        SCHED_FIFO = 1, SCHED_RR = 3,

        _SC_ARG_MAX = 1, _SC_CLK_TCK = 3, _SC_NGROUPS_MAX = 4, _SC_NPROCESSORS_ONLN = 58,
        _SC_OPEN_MAX = 5, _SC_SEM_VALUE_MAX = 50, _SC_THREAD_DESTRUCTOR_ITERATIONS = 85,
        _SC_THREAD_KEYS_MAX = 86, _SC_THREAD_STACK_MIN = 93, ITIMER_REAL = 0, ITIMER_VIRTUAL = 1,
        PRIO_PROCESS = 0, RLIMIT_FSIZE = 1, RLIMIT_NOFILE = 8, RUSAGE_SELF = 0, WNOHANG = 1,
        PTHREAD_CANCEL_ASYNCHRONOUS[1] = 2, PTHREAD_CANCEL_DEFERRED[0] = 0,
        PTHREAD_CANCEL_DISABLE[1] = 1, PTHREAD_CANCEL_ENABLE[0] = 0, PTHREAD_MUTEX_DEFAULT = 1,
        PTHREAD_PRIO_PROTECT = 2, PTHREAD_PROCESS_SHARED = 1, PTHREAD_SCOPE_PROCESS[1] = 0,
        PTHREAD_SCOPE_SYSTEM[0] = 2, SCHED_OTHER = 2, SA_RESTART = 2, SI_QUEUE = 0x10002,
        SI_USER = 0x10001, SIGALRM = 14, SIGSTOP = 17, SS_ONSTACK = 1,
        // The console lacks these, and no check uses them there. They are later FreeBSD's.
        CLOCK_PROCESS_CPUTIME_ID = 15, PTHREAD_MUTEX_ROBUST = 1, PTHREAD_MUTEX_STALLED = 0,

        SA_NODEFER = 0x10, SA_ONSTACK = 1, SA_RESETHAND = 4, SA_SIGINFO = 0x40, SIG_BLOCK = 1,
        SIG_SETMASK = 3, SIG_UNBLOCK = 2, SIGKILL = 9, SIGUSR1 = 30, SIGUSR2 = 31, SS_DISABLE = 4,

        DT_DIR = 4, DT_REG = 8, DT_UNKNOWN = 0, F_OK = 0, LOCK_EX = 2, LOCK_NB = 4, LOCK_SH = 1,
        LOCK_UN = 8, R_OK = 4, X_OK = 1,
        F_DUPFD = 0, F_GETFD = 1, F_GETFL = 3, F_SETFD = 2, F_SETFL = 4, FD_CLOEXEC = 1,
        O_ACCMODE = 3, O_APPEND = 8, O_CREAT = 0x200, O_DIRECTORY = 0x20000, O_EXCL = 0x800,
        O_NONBLOCK = 4, O_RDONLY = 0, O_RDWR = 2, O_TRUNC = 0x400, O_WRONLY = 1, POLLIN = 1,
        S_IFDIR = 0o040000, S_IFMT = 0o170000, S_IFREG = 0o100000, SEEK_CUR = 1, SEEK_END = 2,
        SEEK_SET = 0,

        _IOFBF = 0, _IOLBF = 1, _IONBF = 2, LC_ALL = 0, LC_COLLATE = 1, LC_MONETARY = 3,
        LC_NUMERIC = 4, LC_TIME = 5, POSIX_SPAWN_RESETIDS = 1, POSIX_SPAWN_SETPGROUP = 2,
        POSIX_SPAWN_SETSIGDEF = 0x10, POSIX_SPAWN_SETSIGMASK = 0x20, RLIMIT_CORE = 4,

        AF_INET = 2, AF_INET6 = 28, LC_CTYPE = 2, WCHAR_MAX[libc::wchar_t::MAX as c_int] = 0xFFFF,
    }
    fields {
        // The offset and the size.
        stat.st_mode = (8, 2), stat.st_ino = (4, 4), stat.st_size = (72, 8),
        stat.st_atime = (24, 8), stat.st_mtime = (40, 8), stat.st_ctime = (56, 8),
        dirent.d_type = (6, 1),
        dirent.d_reclen = (4, 2), dirent.d_name = (8, 256),
        sigaction.sa_sigaction = (0, 8), sigaction.sa_flags = (8, 4), sigaction.sa_mask = (12, 16),
        statvfs.f_bavail = (0, 8), statvfs.f_bfree = (8, 8), statvfs.f_blocks = (16, 8),
        statvfs.f_bsize = (48, 8), statvfs.f_frsize = (64, 8), statvfs.f_namemax = (80, 8),
        siginfo_t.si_signo = (0, 4),
        stack_t.ss_sp = (0, 8), stack_t.ss_size = (8, 8), stack_t.ss_flags = (16, 4),
    }
}
