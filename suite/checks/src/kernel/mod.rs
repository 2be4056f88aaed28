//! What the kernel and its thread library provide.

pub mod futex;
pub mod memory;
pub mod process;
mod support;
pub mod thread;
pub mod time;
