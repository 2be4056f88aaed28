//! libSceSysmodule. Its expectations come from shadPS4 alone.

use super::loading::{sceSysmoduleLoadModule, sceSysmoduleLoadModuleInternal};
use super::*;

pub static SECTION: Section = section(
    "070-sysmodule",
    "System modules",
    "Loading and unloading libraries",
    |probe| LIBRARY.load(probe),
    CHECKS,
);

functions! {
    import "libSceSysmodule" {
        fn sceSysmoduleIsLoaded(id: u16) -> c_int;
        fn sceSysmoduleIsLoadedInternal(id: u32) -> c_int;
        fn sceSysmoduleUnloadModule(id: u16) -> c_int;
        fn sceSysmoduleGetModuleHandleInternal(id: u32, handle: &mut c_int) -> c_int;
    }
}

// SAFETY: the calls take only an id, and no module has this one.
static LIBRARY: Library = Library::new("libSceSysmodule", Module::Loader, || unsafe {
    answers(&sceSysmoduleIsLoaded, |call| call(0))
        || answers(&sceSysmoduleLoadModule, |call| call(0))
});

const INVALID_ID: c_int = error(0x805A_1000);
const NOT_LOADED: c_int = error(0x805A_1001);

// Libraries that only compute, that no other needs, and that the suite does not import. Each check
// has its own, so that one that stays loaded cannot fail the next.
const XML: u16 = 0x17;
const JPEG_DECODER: u16 = 0x8A;
const JPEG_ENCODER: u16 = 0x8B;
const JSON: u16 = 0xE7;

const PRELOADED_NET: u32 = 0x8000_001C;
const PRELOADED_RTC: u32 = 0x8000_0020;

fn refuses_unknown_ids(probe: &Probe, call: impl Fn(u16) -> c_int) -> Outcome {
    [0, 0x7FFF]
        .into_iter()
        .try_for_each(|id| probe.status(format_args!("id {id:#x}"), call(id), INVALID_ID))
}

fn state_is(probe: &Probe, when: &str, id: u16, wanted: c_int) -> Outcome {
    // SAFETY: the call takes only an id.
    let status = unsafe { sceSysmoduleIsLoaded(id) };
    probe.status(format_args!("sceSysmoduleIsLoaded {when}"), status, wanted)
}

// SAFETY: the bodies own nothing, and unload only libraries whose functions nobody calls.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("library-is-not-loaded-at-first", &sceSysmoduleIsLoaded, Assumed, |probe| {
            state_is(probe, "at first", XML, NOT_LOADED)
        }),
        Check::new("load-makes-it-loaded", &sceSysmoduleLoadModule, Assumed, |probe| {
            must!(probe, sceSysmoduleLoadModule(JSON));
            probe.defer(|| sceSysmoduleUnloadModule(JSON));
            state_is(probe, "after the load", JSON, 0)?;
            state_is(probe, "of another library", XML, NOT_LOADED)
        }),
        Check::new("unload-undoes-a-load", &sceSysmoduleUnloadModule, Assumed, |probe| {
            must!(probe, sceSysmoduleLoadModule(JPEG_DECODER));
            must!(probe, sceSysmoduleUnloadModule(JPEG_DECODER));
            state_is(probe, "after the unload", JPEG_DECODER, NOT_LOADED)
        }),
        Check::new("loads-are-counted", &sceSysmoduleLoadModule, Assumed, |probe| {
            must!(probe, sceSysmoduleLoadModule(JPEG_ENCODER));
            probe.defer(|| sceSysmoduleUnloadModule(JPEG_ENCODER));
            must!(probe, sceSysmoduleLoadModule(JPEG_ENCODER));
            must!(probe, sceSysmoduleUnloadModule(JPEG_ENCODER));
            state_is(probe, "after two loads and one unload", JPEG_ENCODER, 0)
        }),
        Check::new("unload-needs-a-load", &sceSysmoduleUnloadModule, Assumed, |probe| {
            probe.status("the unload", sceSysmoduleUnloadModule(XML), NOT_LOADED)
        }),
        Check::new("load-refuses-an-unknown-id", &sceSysmoduleLoadModule, Assumed, |probe| {
            refuses_unknown_ids(probe, |id| sceSysmoduleLoadModule(id))
        }),
        Check::new("query-refuses-an-unknown-id", &sceSysmoduleIsLoaded, Assumed, |probe| {
            refuses_unknown_ids(probe, |id| sceSysmoduleIsLoaded(id))
        }),
        Check::new("unload-refuses-an-unknown-id", &sceSysmoduleUnloadModule, Assumed, |probe| {
            refuses_unknown_ids(probe, |id| sceSysmoduleUnloadModule(id))
        }),
        Check::new("net-is-preloaded", &sceSysmoduleIsLoadedInternal, Assumed, |probe| {
            probe.status("libSceNet", sceSysmoduleIsLoadedInternal(PRELOADED_NET), 0)?;
            refuses_unknown_ids(probe, |id| sceSysmoduleIsLoadedInternal(1 << 31 | u32::from(id)))
        }),
        Check::new("preloaded-loads-again", &sceSysmoduleLoadModuleInternal, Assumed, |probe| {
            must!(probe, sceSysmoduleLoadModuleInternal(PRELOADED_RTC));
            refuses_unknown_ids(probe, |id| sceSysmoduleLoadModuleInternal(1 << 31 | u32::from(id)))
        }),
        Check::new("handles-differ", &sceSysmoduleGetModuleHandleInternal, Assumed, |probe| {
            let (mut net, mut rtc) = (-1, -1);
            must!(probe, sceSysmoduleGetModuleHandleInternal(PRELOADED_NET, &mut net));
            must!(probe, sceSysmoduleGetModuleHandleInternal(PRELOADED_RTC, &mut rtc));
            probe.equal("two libraries have two handles", net >= 0 && rtc >= 0 && net != rtc, true)
        }),
    ]
};
