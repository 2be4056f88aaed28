//! Choosing a locale, and the conventions of the "C" one.

use core::ffi::{CStr, c_char, c_int};
use core::ptr::null;

use faultpad_core::Provenance::Spec;
use faultpad_core::{ABI, Bytes, Check, Outcome, Probe, functions};

use super::variables::{getenv, setenv, unsetenv};
use crate::platforms::HOST;
use crate::runtime::buffers::string;
use crate::runtime::functions::Text;
use crate::runtime::text::locale::{Locale, setlocale};

/// `struct lconv` in the order of ISO C, which Linux's libraries keep and Dinkumware's does not.
#[repr(C)]
pub struct Conventions {
    strings: [*const u8; 10],
    numbers: [c_char; 14],
}

functions! {
    import "libSceLibcInternal" {
        fn localeconv() -> *const Conventions;
    }
}

fn categories() -> [(&'static str, c_int); 5] {
    [
        ("LC_CTYPE", ABI.LC_CTYPE),
        ("LC_COLLATE", ABI.LC_COLLATE),
        ("LC_MONETARY", ABI.LC_MONETARY),
        ("LC_NUMERIC", ABI.LC_NUMERIC),
        ("LC_TIME", ABI.LC_TIME),
    ]
}

/// Calls `setlocale`, and gives a lasting copy of its result.
fn select(probe: &Probe, category: c_int, name: Option<&CStr>) -> Option<&'static CStr> {
    // SAFETY: the result is copied before the next call, and no other thread uses the locale.
    let Bytes(result) =
        unsafe { string(setlocale(category, name.map_or(null(), CStr::as_ptr)).cast()) }?;
    let copy = probe.lasting_bytes(result.len() + 1);
    copy[..result.len()].copy_from_slice(result);
    CStr::from_bytes_with_nul(copy).ok()
}

fn return_to_c(probe: &Probe) {
    // SAFETY: the name is a C string.
    probe.defer(|| unsafe { setlocale(ABI.LC_ALL, c"C".as_ptr()).is_null() });
}

/// The name of a UTF-8 locale, with every category left at "C".
fn other_locale(probe: &Probe) -> Outcome<&'static CStr> {
    return_to_c(probe);
    Locale::Utf8.enter(probe)?;
    let name = select(probe, ABI.LC_CTYPE, None).filter(|&name| name != c"C");
    probe.expect(
        name.is_some(),
        "LC_CTYPE after a UTF-8 locale was accepted",
        "its name",
        "C or null",
    )?;
    select(probe, ABI.LC_ALL, Some(c"C"));
    Ok(name.unwrap_or_default())
}

/// Sets a variable, or removes it, until the check ends.
fn set_variable(probe: &Probe, name: &'static CStr, value: Option<&CStr>) -> Outcome {
    // SAFETY: every argument is a C string, and the old value is copied before it can change.
    unsafe {
        let assign = move |value: Option<Text>| {
            value.map_or_else(|| unsetenv(name.as_ptr()), |value| setenv(name.as_ptr(), value, 1))
        };
        let old = string(getenv(name.as_ptr())).map(|Bytes(old)| {
            let copy = probe.lasting_bytes(old.len() + 1);
            copy[..old.len()].copy_from_slice(old);
            &*copy
        });
        probe.defer(move || assign(old.map(|old| old.as_ptr().cast())));
        probe.completes("setenv", || assign(value.map(CStr::as_ptr)))
    }
}

// SAFETY: the bodies own nothing, and end in the "C" locale.
pub const CHECKS: &[Check] = unsafe {
    &[
        Check::new("setlocale-starts-in-c", &setlocale, Spec, |probe| {
            for (name, category) in categories().into_iter().chain([("LC_ALL", ABI.LC_ALL)]) {
                probe.equal(name, select(probe, category, None), Some(c"C"))?;
                probe.equal(
                    format_args!("setting {name}"),
                    select(probe, category, Some(c"C")),
                    Some(c"C"),
                )?;
            }
            Ok(())
        }),
        Check::new("setlocale-takes-posix-and-no-other-category", &setlocale, Spec, |probe| {
            return_to_c(probe);
            probe.equal(
                "\"POSIX\" is accepted",
                select(probe, ABI.LC_ALL, Some(c"POSIX")).is_some(),
                true,
            )?;
            [-1, 13, 1000].into_iter().try_for_each(|category| {
                probe.equal(
                    format_args!("category {category}"),
                    select(probe, category, Some(c"C")),
                    None,
                )
            })
        })
        .expected_on(&HOST),
        Check::new("setlocale-keeps-and-restores-each-category", &setlocale, Spec, |probe| {
            let other = other_locale(probe)?;
            for (changed, category) in categories() {
                // musl calls a category "C" if the locale makes no difference to it.
                let given = select(probe, category, Some(other));
                let is_plain = category != ABI.LC_CTYPE && given == Some(c"C");
                let other = if is_plain { c"C" } else { other };
                probe.equal(changed, given, Some(other))?;
                let before = categories().map(|(_, category)| select(probe, category, None));
                let wanted =
                    categories().map(|(name, _)| Some(if name == changed { other } else { c"C" }));
                probe.equal(
                    format_args!("the categories after setting {changed}"),
                    before,
                    wanted,
                )?;
                let saved = select(probe, ABI.LC_ALL, None);
                probe.equal(
                    "LC_ALL set to \"C\"",
                    select(probe, ABI.LC_ALL, Some(c"C")),
                    Some(c"C"),
                )?;
                probe.equal(
                    "LC_ALL set to its saved name",
                    select(probe, ABI.LC_ALL, saved),
                    saved,
                )?;
                let after = categories().map(|(_, category)| select(probe, category, None));
                probe.equal("the restored categories", after, before)?;
                select(probe, category, Some(c"C"));
            }
            probe.equal("LC_ALL is set", select(probe, ABI.LC_ALL, Some(other)).is_some(), true)?;
            probe.equal("LC_CTYPE after LC_ALL", select(probe, ABI.LC_CTYPE, None), Some(other))
        })
        .expected_on(&HOST),
        Check::new("setlocale-reads-the-environment-in-order", &setlocale, Spec, |probe| {
            let (other, c) = (other_locale(probe)?, c"C");
            for (values, wanted) in [
                ([None, None, Some(c)], c),
                ([None, None, Some(other)], other),
                ([None, Some(c), Some(other)], c),
                ([Some(c""), Some(other), Some(c)], other),
                ([Some(c""), Some(c""), Some(c)], c),
                ([Some(c), Some(other), Some(other)], c),
                ([Some(other), Some(c), Some(c)], other),
            ] {
                for (name, value) in [c"LC_ALL", c"LC_CTYPE", c"LANG"].into_iter().zip(values) {
                    set_variable(probe, name, value)?;
                }
                let what = format_args!("LC_CTYPE from LC_ALL, LC_CTYPE and LANG of {values:?}");
                probe.equal(what, select(probe, ABI.LC_CTYPE, Some(c"")), Some(wanted))?;
            }
            Ok(())
        })
        .expected_on(&HOST),
        Check::new("localeconv-gives-the-c-conventions", &localeconv, Spec, |probe| {
            let Some(Conventions { strings, numbers }) = localeconv().as_ref() else {
                return probe.fail("the result: wanted the conventions, saw null");
            };
            if ABI.is_console {
                return Ok(());
            }
            for (index, &text) in strings.iter().enumerate() {
                let wanted: &[u8] = if index == 0 { b"." } else { b"" };
                probe.equal(format_args!("string {index}"), string(text), Some(Bytes(wanted)))?;
            }
            probe.equal("the numbers", *numbers, [c_char::MAX; 14])
        }),
    ]
};
