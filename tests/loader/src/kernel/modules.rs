//! Loaded modules, and lookup by name.

use crate::bindings;
use crate::boundary::{Export, Ptr};
use crate::errno::{EFAULT, ENOENT, ENOMEM, ESRCH, Result, require};
use crate::profile::Profile;

const MODULES: [(i32, &str); 4] =
    [(0, "eboot"), (0x2001, "libkernel"), (2, "libSceLibcInternal"), (3, "libSceSystemService")];

pub fn exports() -> Vec<Export> {
    exports! {
        dlsym => sce sceKernelDlsym;
        list => sce sceKernelGetModuleList;
        load => sce sceKernelLoadStartModule;
    }
}

/// shadPS4 knows only the modules that it loaded from files.
fn loaded() -> &'static [(i32, &'static str)] {
    if Profile::emulated() { &MODULES[..1] } else { &MODULES }
}

fn dlsym(handle: i32, name: Ptr<u8>, out: Ptr<usize>) -> Result {
    let (_, module) = loaded().iter().find(|(known, _)| *known == handle).ok_or(ESRCH)?;
    let name = name.copy_in_string(2560)?;
    out.copy_out(bindings::dlsym(module, &String::from_utf8_lossy(&name)).ok_or(ESRCH)?)
}

fn list(handles: Ptr<i32>, capacity: usize, count: Ptr<usize>) -> Result {
    require(handles.0 != 0, EFAULT)?;
    require(capacity >= loaded().len(), ENOMEM)?;
    for (index, (handle, _)) in loaded().iter().enumerate() {
        handles.nth(index).copy_out(*handle)?;
    }
    count.copy_out(loaded().len())
}

/// Finds a module that is already loaded; the stand-in loads no others.
fn load(path: Ptr<u8>) -> Result<i32> {
    let path = path.copy_in_string(1024)?;
    let file =
        path.rsplit(|&byte| byte == b'/').next().and_then(|file| file.strip_suffix(b".sprx"));
    let module = loaded().iter().find(|(_, name)| Some(name.as_bytes()) == file);
    module.map(|(handle, _)| *handle).ok_or(ENOENT)
}
