//! Finding a function by name: `sceKernelDlsym` in each loaded module, or else `dlsym`.

use faultpad_core::Subject;
use faultpad_core::hal::is_callable;

use super::process::getpid;
use super::scratch::{Path, Scratch};
use super::support::*;

functions! {
    import "libkernel" {
        fn sceKernelDlsym(module: c_int, name: *const c_char, address: &mut usize) -> c_int;
        fn sceKernelGetModuleList(modules: &mut Modules, most: usize, count: &mut usize) -> c_int;
        fn sceKernelLoadStartModule(
            path: Path, length: usize, argument: usize, flags: c_uint, options: usize,
            result: &mut c_int,
        ) -> c_int;
    }
    lookup "libkernel" {
        fn dlsym(handle: usize, name: *const c_char) -> usize;
        fn dlerror() -> *const c_char;
    }
}

type Modules = [c_int; 256];

const UNKNOWN: &CStr = c"faultpad_exports_no_such_name";
const OR_DLSYM: &[&Subject] = &[dlsym.subject()];
const FINDS: &[&str] = &["060-module/lookup-finds-a-working-function"];

pub static SECTION: Section =
    Section::new("060-module", "Dynamic linking", "Names resolve, or say that they do not", CHECKS)
        .on_workers();

// SAFETY: the bodies own nothing, pass C strings, and call only what they found as `getpid`.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("lookup-finds-a-working-function", &sceKernelDlsym, Implementations, |probe| {
            let address = found(probe, c"getpid")?;
            let function = core::mem::transmute::<usize, extern "C" fn() -> c_int>(address);
            probe.equal("it gives the process id", function() > 0 && function() == getpid(), true)
        })
        .or(OR_DLSYM),
        Check::new("each-name-has-its-own-address", &sceKernelDlsym, Implementations, |probe| {
            let (first, other) = (found(probe, c"getpid")?, found(probe, c"close")?);
            probe.equal("two names share an address", first == other, false)?;
            probe.equal("a second lookup agrees", found(probe, c"getpid")? == first, true)
        })
        .or(OR_DLSYM)
        .needs(FINDS),
        Check::new("unknown-name-is-not-found", &sceKernelDlsym, Implementations, |probe| {
            is_unknown(probe, UNKNOWN)
        })
        .or(OR_DLSYM),
        Check::new("name-must-match-exactly", &sceKernelDlsym, Implementations, |probe| {
            [c"getpi", c"getpid2", c"GETPID"].iter().try_for_each(|name| is_unknown(probe, name))
        })
        .or(OR_DLSYM)
        .needs(FINDS),
        Check::new("dlerror-reports-a-failure-once", &dlerror, Spec, |probe| {
            // Resolved first, since that is itself a lookup.
            let (look_up, last_error) = (*dlsym, *dlerror);
            look_up(whole_program(probe)?, UNKNOWN.as_ptr());
            let reports = [last_error(), last_error()].map(|message| !message.is_null());
            probe.equal("two calls give a message", reports, [true, false])
        }),
        Check::new("unknown-name-returns-the-code", &sceKernelDlsym, Implementations, |probe| {
            modules(probe)?.try_for_each(|module| {
                let status = sceKernelDlsym(module, UNKNOWN.as_ptr(), &mut 0);
                probe.status("the lookup", status, sce_error(ABI.ESRCH))
            })
        }),
        Check::new("unknown-module-returns-the-code", &sceKernelDlsym, Implementations, |probe| {
            let status = sceKernelDlsym(0x7FF0, c"getpid".as_ptr(), &mut 0);
            probe.status("the lookup", status, sce_error(ABI.ESRCH))
        }),
        Check::new(
            "list-names-each-module-once",
            &sceKernelGetModuleList,
            Implementations,
            |probe| {
                let modules = modules(probe)?;
                let listings = |module| modules.clone().filter(|&other| other == module).count();
                probe.equal(
                    "the most listings of a module",
                    modules.clone().map(listings).max(),
                    Some(1),
                )
            },
        ),
        Check::new(
            "missing-module-returns-the-code",
            &sceKernelLoadStartModule,
            Assumed,
            |probe| {
                let path = Scratch::new(probe)?.path("missing.sprx")?;
                let status = sceKernelLoadStartModule(path, 0, 0, 0, 0, &mut 0);
                probe.status("loading it", status, sce_error(ABI.ENOENT))
            },
        ),
    ]
};

fn modules(probe: &Probe) -> Outcome<impl Iterator<Item = c_int> + Clone> {
    let (mut modules, mut count): (Modules, _) = ([-1; _], 0);
    let most = modules.len();
    // SAFETY: the capacity is the array's.
    unsafe { must!(probe, sceKernelGetModuleList(&mut modules, most, &mut count)) };
    probe.within("the count of modules", count, 1..=most)?;
    Ok(modules.into_iter().take(count))
}

fn whole_program(probe: &Probe) -> Outcome<usize> {
    ABI.RTLD_DEFAULT.map_or_else(|| probe.skip("dlsym has no handle for the whole program"), Ok)
}

/// The address from a lookup that claims success.
fn find(probe: &Probe, name: &CStr) -> Outcome<Option<usize>> {
    // SAFETY: the name is a C string, and the handles are the platform's.
    unsafe {
        if !sceKernelDlsym.is_callable() {
            let address = dlsym(whole_program(probe)?, name.as_ptr());
            return Ok((address != 0).then_some(address));
        }
        Ok(modules(probe)?.find_map(|module| {
            let mut address = 0;
            (sceKernelDlsym(module, name.as_ptr(), &mut address) == 0).then_some(address)
        }))
    }
}

fn found(probe: &Probe, name: &CStr) -> Outcome<usize> {
    let address = find(probe, name)?.unwrap_or(0);
    probe.equal(format_args!("{name:?} is found"), is_callable(address), true).map(|()| address)
}

fn is_unknown(probe: &Probe, name: &CStr) -> Outcome {
    probe.equal(format_args!("{name:?} is found"), find(probe, name)?.is_some(), false)
}
