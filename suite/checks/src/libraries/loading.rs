//! Loading a system library as a title does, and telling whether the platform has it.
//!
//! An import from a library that is not loaded does not stop a title from starting. Its slot stays
//! null on a console, or holds a stub in an emulator, until libSceSysmodule loads the library and
//! the slot is bound again. So a section loads its library before anything reads those slots.

use core::sync::atomic::{AtomicBool, Ordering::SeqCst};

use faultpad_core::Function;

use super::*;
use crate::platforms::CONSOLE;

functions! {
    import "libSceSysmodule" {
        pub fn sceSysmoduleLoadModule(id: u16) -> c_int;
        pub fn sceSysmoduleLoadModuleInternal(id: u32) -> c_int;
    }
}

/// A section whose setup is its library's [`Library::load`].
pub const fn section(
    id: &'static str,
    title: &'static str,
    purpose: &'static str,
    load: fn(&Probe) -> Outcome,
    checks: &'static [Check],
) -> Section {
    let section = Section::new(id, title, purpose, checks).on_workers().listed_on(&CONSOLE);
    // SAFETY: loading a library owns nothing.
    unsafe { section.with_setup(load) }
}

/// A library's id in libSceSysmodule.
pub enum Module {
    /// A title must load it.
    Optional(u16),
    /// The system loads it for every title, under this internal id.
    Preloaded(u32),
    /// libSceSysmodule itself.
    Loader,
}

pub struct Library {
    name: &'static str,
    module: Module,
    is_implemented: fn() -> bool,
    /// A library is never unloaded, because the addresses of its functions are kept.
    is_ready: AtomicBool,
}

impl Library {
    /// An emulator may report success for any load and bind what it lacks to stubs that return 0.
    /// `is_implemented` tells by harmless calls that cannot give 0, and is true if any one of them
    /// [`answers`]. One broken function then fails its own checks and hides no others.
    pub const fn new(name: &'static str, module: Module, is_implemented: fn() -> bool) -> Self {
        Self { name, module, is_implemented, is_ready: AtomicBool::new(false) }
    }

    /// A section's setup. It skips the check on a platform that lacks the library.
    pub fn load(&self, probe: &Probe) -> Outcome {
        if self.is_ready.load(SeqCst) {
            return Ok(());
        }
        // SAFETY: the calls take only an id. Loading a loaded library just counts one more use.
        let status = unsafe {
            match self.module {
                Module::Optional(id) if sceSysmoduleLoadModule.is_callable() => {
                    sceSysmoduleLoadModule(id)
                }
                // Homebrew loads these too. The library is there even if this call is refused.
                Module::Preloaded(id) if sceSysmoduleLoadModuleInternal.is_callable() => {
                    sceSysmoduleLoadModuleInternal(id);
                    0
                }
                _ => 0,
            }
        };
        if status < 0 {
            return probe.skip(format_args!("{} cannot be loaded: error {status:#x}", self.name));
        }
        if !(self.is_implemented)() {
            return probe.skip(format_args!("the platform lacks {}", self.name));
        }
        self.is_ready.store(true, SeqCst);
        Ok(())
    }
}

/// Whether the platform has a function, and a call of it gives something other than 0.
pub fn answers<F: Copy, T: Default + PartialEq>(
    function: &Function<F>,
    call: impl FnOnce(F) -> T,
) -> bool {
    function.is_callable() && call(**function) != T::default()
}
