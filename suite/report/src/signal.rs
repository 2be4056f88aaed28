//! The console's signal numbers. Reports use them on every platform, so that they can be compared.

/// FreeBSD's `sys/signal.h`, without the signals whose default action ends no process.
const SIGNALS: [(&str, u64); 21] = [
    ("SIGHUP", 1),
    ("SIGINT", 2),
    ("SIGQUIT", 3),
    ("SIGILL", 4),
    ("SIGTRAP", 5),
    ("SIGABRT", 6),
    ("SIGFPE", 8),
    ("SIGKILL", 9),
    ("SIGBUS", 10),
    ("SIGSEGV", 11),
    ("SIGSYS", 12),
    ("SIGPIPE", 13),
    ("SIGALRM", 14),
    ("SIGTERM", 15),
    ("SIGIO", 23),
    ("SIGXCPU", 24),
    ("SIGXFSZ", 25),
    ("SIGVTALRM", 26),
    ("SIGPROF", 27),
    ("SIGUSR1", 30),
    ("SIGUSR2", 31),
];

/// The console's number for a signal such as `SIGSEGV`, if the console has it.
pub fn number(name: &str) -> Option<u64> {
    // `==` on strings calls `memcmp`, which may be the function under test.
    SIGNALS.iter().find(|(known, _)| known.bytes().eq(name.bytes())).map(|&(_, number)| number)
}

/// The name of the signal with this number on the console.
pub fn name(number: u64) -> Option<&'static str> {
    SIGNALS.iter().find(|&&(_, known)| known == number).map(|&(name, _)| name)
}
