//! The stand-in libkernel, with FreeBSD 9's numbers, layouts and errors.

pub mod files;
mod futex;
mod locks;
pub mod memory;
mod modules;
mod objects;
mod opaque;
pub mod process;
mod registry;
pub mod signals;
pub mod threads;
mod time;

pub use objects::signal_semaphore;

use crate::boundary::Export;

/// Every function of the stand-in.
pub fn exports() -> Vec<Export> {
    [
        files::exports(),
        futex::exports(),
        locks::exports(),
        memory::exports(),
        objects::exports(),
        modules::exports(),
        process::exports(),
        signals::exports(),
        threads::exports(),
        time::exports(),
    ]
    .concat()
}
