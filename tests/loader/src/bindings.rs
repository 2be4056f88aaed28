//! Which address each import, and each name given to dlsym, gets under the profile.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use object::elf::{STT_FUNC, STT_OBJECT};

use crate::boundary::{Functions, copy, stub};
use crate::catalogue;
use crate::image::{Import, nid};
use crate::kernel::{memory, signals};
use crate::profile::Profile;

/// What the harness needs, and so what `hollow` leaves working.
const HARNESS: &str = "sigaction _sigaction sigprocmask _sigprocmask pthread_sigmask sigaltstack \
    scePthreadSelf scePthreadExit sceKernelDlsym sceKernelGetModuleList __error sceKernelWrite \
    sceKernelOpen sceKernelRead sceKernelClose sceKernelDebugOutText sceKernelUsleep \
    sceKernelGetProcessTime sceKernelMmap sceKernelMunmap sceKernelMprotect scePthreadCreate \
    scePthreadDetach scePthreadYield scePthreadAttrInit scePthreadAttrDestroy \
    scePthreadAttrSetstacksize scePthreadAttrSetguardsize scePthreadAttrSetdetachstate \
    scePthreadKeyCreate scePthreadSetspecific scePthreadGetspecific _exit sceSystemServiceLoadExec";

/// One function of one library, and its address by each route.
struct Binding {
    name: &'static str,
    by_import: Option<usize>,
    by_dlsym: Option<usize>,
}

/// Every function, by NID, library and module.
pub struct Bindings(BTreeMap<(String, &'static str, &'static str), Binding>);

static PUBLISHED: OnceLock<Bindings> = OnceLock::new();

impl Bindings {
    /// Decides every address for an image with these imports.
    pub fn new<'a>(functions: &Functions, imports: impl Iterator<Item = &'a Import<'a>>) -> Self {
        let imported: BTreeSet<&str> = imports.map(|import| import.nid).collect();
        let signal_calls: BTreeSet<_> =
            signals::exports().into_iter().map(|(name, _)| name).collect();
        let profile = Profile::current();
        let bind = |[name, library, module]: [&'static str; 3]| {
            let (nid, signal_call) = (nid::of(name), signal_calls.contains(name));
            let address = match profile {
                Profile::Hollow if !HARNESS.split(' ').any(|needed| needed == name) => {
                    Some(stub as *const () as usize)
                }
                Profile::StubSignals if signal_call => Some(stub as *const () as usize),
                Profile::NoSignals if signal_call => None,
                Profile::UnderscoreOnly if signal_call && !name.starts_with('_') => None,
                Profile::ShadMain | Profile::Shad018 if name == "_umtx_op" => None,
                _ => functions.get(name).copied(),
            };
            let (by_import, by_dlsym) = match profile {
                Profile::DlsymOnly => (!signal_call && name != "scePthreadExit", true),
                Profile::ShadMain | Profile::Shad018 => (true, false),
                _ => (true, imported.contains(nid.as_str())),
            };
            let binding = Binding {
                name,
                by_import: address.filter(|_| by_import && imported.contains(nid.as_str())),
                // dlsym looks only in the library that is named after the module.
                by_dlsym: address.filter(|_| by_dlsym && library == module),
            };
            ((nid, library, module), binding)
        };
        Self(catalogue::functions().map(bind).collect())
    }

    /// Takes a library's functions away.
    pub fn remove_library(&mut self, removed: &str) {
        self.0.retain(|(_, library, _), _| *library != removed);
    }

    /// The address that an import is bound to.
    pub fn import(&self, import: &Import) -> Option<usize> {
        let binding = self.0.get(&(import.nid.to_owned(), import.library, import.module));
        let address =
            binding.filter(|_| import.kind == STT_FUNC).and_then(|binding| binding.by_import);
        let stubbed = Profile::emulated() && import.kind != STT_OBJECT;
        address.or(stubbed.then_some(stub as *const () as usize))
    }

    /// Writes `name<TAB>route<TAB>0` for each address, and puts a thunk in front of it that turns
    /// the 0 into a 1. The file is mapped, so it is right however the process ends.
    pub fn record_calls(&mut self, path: &Path) -> Result<()> {
        const THUNK_SIZE: usize = 32;
        let (mut text, mut watched) = (Vec::new(), Vec::new());
        for binding in self.0.values_mut() {
            for (route, address) in
                [("import", &mut binding.by_import), ("dlsym", &mut binding.by_dlsym)]
            {
                if let Some(address) = address {
                    writeln!(text, "{}\t{route}\t0", binding.name)?;
                    watched.push((text.len() - 2, address));
                }
            }
        }
        std::fs::write(path, &text)?;
        if watched.is_empty() {
            return Ok(());
        }
        let file = std::fs::File::options().read(true).write(true).open(path)?;
        let writable = libc::PROT_READ | libc::PROT_WRITE;
        let log =
            syscall!(SYS_mmap, 0, text.len(), writable, libc::MAP_SHARED, file.as_raw_fd(), 0)?;
        let size = watched.len() * THUNK_SIZE;
        let thunks = memory::map_private(0, size)?;
        for ((flag, address), thunk) in watched.into_iter().zip((thunks..).step_by(THUNK_SIZE)) {
            let code = [
                &b"\x49\xBB"[..], // mov r11, the flag's address
                &(log + flag).to_le_bytes(),
                b"\x41\xC6\x03\x31",         // mov byte ptr [r11], '1'
                b"\xFF\x25\x00\x00\x00\x00", // jmp [rip]
                &address.to_le_bytes(),
            ]
            .concat();
            copy(thunk, code.as_ptr() as usize, code.len());
            *address = thunk;
        }
        syscall!(SYS_mprotect, thunks, size, libc::PROT_READ | libc::PROT_EXEC)?;
        Ok(())
    }

    /// Hands the table to [`dlsym`].
    pub fn publish(self) {
        PUBLISHED.get_or_init(|| self);
    }
}

/// libkernel exports some functions again with `_` before the name.
pub fn add_underscore_names(functions: &mut Functions) {
    for [name, ..] in catalogue::functions().filter(|[_, library, _]| *library == "libkernel") {
        // shadPS4 has only stubs for the signal calls under these names.
        if Profile::emulated() && name.starts_with("_sig") {
            continue;
        }
        if let Some(&address) = name.strip_prefix('_').and_then(|plain| functions.get(plain)) {
            functions.entry(name).or_insert(address);
        }
    }
}

/// The address that dlsym gives for a name in a module.
pub fn dlsym(module: &'static str, name: &str) -> Option<usize> {
    PUBLISHED.get()?.0.get(&(nid::of(name), module, module))?.by_dlsym
}
