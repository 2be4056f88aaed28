//! `basename` and `dirname`, on every path of up to six characters from `/`, `a` and `.`.

use faultpad_core::Provenance::Spec;
use faultpad_core::{Bytes, Check, Outcome, Probe, functions};

use crate::runtime::buffers::string;
use crate::runtime::text::area::Area;
use crate::runtime::text::callee::Characters;
use crate::runtime::text::quoted;

functions! {
    import "libSceLibcInternal" {
        fn basename(path: *mut u8) -> *const u8;
        fn dirname(path: *mut u8) -> *const u8;
    }
    lookup "libc" {
        /// glibc's name for POSIX's function. Its `basename` is another, which keeps a final slash.
        fn __xpg_basename(path: *mut u8) -> *const u8;
    }
}

fn last_part(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit('/').next() {
        _ if path.is_empty() => ".",
        Some("") | None => "/",
        Some(part) => part,
    }
}

fn folder(path: &str) -> &str {
    match path.trim_end_matches('/').trim_end_matches(|it| it != '/').trim_end_matches('/') {
        "" if path.starts_with('/') => "/",
        "" => ".",
        folder => folder,
    }
}

fn splits(
    probe: &Probe,
    function: unsafe extern "C" fn(*mut u8) -> *const u8,
    reference: fn(&str) -> &str,
) -> Outcome {
    let mut area = Area::new(probe, Characters::Narrow, 8, 1)?;
    // SAFETY: POSIX allows a null path, and the result is used before the next call.
    probe.equal("NULL", unsafe { string(function(core::ptr::null_mut())) }, Some(Bytes(b".")))?;
    for (length, number) in
        (0..=6).flat_map(|length| (0..3_usize.pow(length)).map(move |it| (length, it)))
    {
        let path: heapless::String<6> =
            (0..length).map(|at| ['a', '/', '.'][number / 3_usize.pow(at) % 3]).collect();
        // SAFETY: the path is terminated and writable.
        let seen = unsafe { string(function(area.place_string(path.as_bytes()) as *mut u8)) };
        let wanted = reference(&path);
        // A library may give two leading slashes a meaning of their own.
        if !(path.starts_with("//") && wanted == "/" && seen == Some(Bytes(b"//"))) {
            probe.equal(quoted(path.as_bytes()), seen, Some(Bytes(wanted.as_bytes())))?;
        }
        area.kept_to_its_bounds(probe, quoted(path.as_bytes()))?;
    }
    Ok(())
}

// SAFETY: the bodies own only mappings, which leak if they are not dropped.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("basename-matches-the-reference", &basename, Spec, |probe| {
            splits(
                probe,
                if __xpg_basename.is_callable() { *__xpg_basename } else { *basename },
                last_part,
            )
        }),
        Check::new("dirname-matches-the-reference", &dirname, Spec, |probe| {
            splits(probe, *dirname, folder)
        }),
    ]
};
