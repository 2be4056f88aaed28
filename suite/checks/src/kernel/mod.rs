//! What the kernel and its thread library provide.

pub mod attributes;
pub mod condition;
pub mod console;
pub mod descriptor;
pub mod directory;
pub mod errors;
pub mod file;
pub mod futex;
pub mod keys;
mod listing;
pub mod lookup;
pub mod mask;
pub mod memory;
pub mod mutex;
mod paging;
pub mod process;
pub mod rwlock;
mod scratch;
pub mod semaphore;
pub mod signal;
mod support;
pub mod sync;
pub mod thread;
pub mod time;
mod tree;
