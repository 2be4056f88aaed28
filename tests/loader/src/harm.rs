//! The calls that can crash a console. `docs/hardware.md` lists them, with their sources.

use crate::profile::Profile;

const EXIT_STATUS: i32 = 3;

/// Ends the run, in a profile that models a console, if the guest is making a harmful call.
pub fn forbid(is_harmful: bool, call: &str) {
    if is_harmful && Profile::is_console() {
        eprintln!("faultpad-loader: the eboot {call}, which can crash a console");
        _ = syscall!(SYS_exit_group, EXIT_STATUS);
    }
}
