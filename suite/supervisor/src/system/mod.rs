//! Ending a process together with all that it started, however the supervisor itself ends.

cfg_if::cfg_if! {
    if #[cfg(unix)] {
        mod signals;
        mod unix;
        pub use signals::{fatal_signal, is_interrupted, obey_interrupt};
        pub use unix::Watchdog;
    } else {
        mod windows;
        pub use windows::{Watchdog, fatal_signal, is_interrupted, obey_interrupt};
    }
}
