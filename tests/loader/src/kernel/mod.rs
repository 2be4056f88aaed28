//! The stand-in libkernel, with FreeBSD 9's numbers, layouts and errors.

pub mod files;
mod futex;
pub mod memory;
mod modules;
mod opaque;
pub mod process;
pub mod signals;
pub mod threads;
mod time;

use crate::boundary::Export;

/// Every function of the stand-in.
pub fn exports() -> Vec<Export> {
    [
        files::exports(),
        futex::exports(),
        memory::exports(),
        modules::exports(),
        process::exports(),
        signals::exports(),
        threads::exports(),
        time::exports(),
    ]
    .concat()
}
