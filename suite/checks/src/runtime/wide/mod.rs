//! Wide strings and the classes of wide characters.

mod classes;

use core::ffi::c_int;

use faultpad_core::{ABI, Check, Outcome, Probe, Section};

use super::joined;
use super::strings::reference::comparing::{Sees, Until, compares, measures, transforms};
use super::strings::reference::copying::{Like, copies, fills, moves};
use super::strings::reference::searching::{Occurrence, Span, finds, finds_substrings, spans};
use super::strings::reference::splitting;
use super::text::area::Area;
use super::text::callee::{Callee, callees, generated};

pub static SECTION: Section = Section::new(
    "061-wide",
    "Wide characters",
    "Wide strings, and the classes and cases of wide characters",
    &joined!(STRINGS, classes::CHECKS),
);

callees!(wmemcpy, wmemmove, wmemset, wmemcmp, wmemchr, wcslen, wcscpy, wcsncpy, wcscat, wcsncat);
callees!(
    wcscmp, wcsncmp, wcscoll, wcsxfrm, wcschr, wcsrchr, wcsspn, wcscspn, wcspbrk, wcsstr, wcstok
);

/// ISO C orders any two values of `wchar_t` as integers, also those that are no characters.
fn orders_any_values(probe: &Probe, callee: &Callee) -> Outcome {
    let area = |seed| Area::new(probe, callee.characters, 2, seed);
    let (mut left, mut right) = (area(1)?, area(2)?);
    let is_signed = ABI.WCHAR_MAX == c_int::MAX;
    let number = |unit: u32| if is_signed { i64::from(unit as i32) } else { unit.into() };
    let all = callee.characters.truncate(usize::MAX);
    let values = [1, all / 2, all / 2 + 1, all];
    for (first, second) in values.into_iter().flat_map(|first| values.map(|second| (first, second)))
    {
        // SAFETY: both strings are terminated, and have the one character that is compared.
        let result =
            unsafe { callee.call(&[left.place(&[first, 0]), right.place(&[second, 0]), 1]) };
        let (seen, wanted) = ((result as c_int).cmp(&0), number(first).cmp(&number(second)));
        let what = format_args!("{first:#x} against {second:#x}");
        if seen != wanted && i32::try_from(number(first) - number(second)).is_err() {
            let cause = "A difference that overflows, as in musl before 1.2.4, needs values that are no characters";
            let _ = probe
                .partial::<()>(format_args!("{what}: wanted {wanted:?}, saw {seen:?}. {cause}"));
        } else {
            probe.equal(what, seen, wanted)?;
        }
    }
    Ok(())
}

// SAFETY: the bodies own only mappings, which leak if they are not dropped.
#[rustfmt::skip]
const STRINGS: &[Check] = unsafe {
    &[
        generated!(Wide wmemcpy, Spec, copies(Like::Memcpy)),
        generated!(Wide wmemmove, Spec, copies(Like::Memmove)),
        generated!("overlaps-at-every-distance", Wide wmemmove, Spec, moves(Like::Memmove)),
        generated!(Wide wmemset, Spec, fills(Like::Memset)),
        generated!(Wide wcscpy, Spec, copies(Like::Strcpy)),
        generated!(Wide wcsncpy, Spec, copies(Like::Strncpy)),
        generated!(Wide wcscat, Spec, copies(Like::Strcat)),
        generated!(Wide wcsncat, Spec, copies(Like::Strncat)),
        generated!(Wide wcslen, Spec, measures(Until::Nul)),
        generated!(Wide wmemcmp, Spec, compares(Until::Count, Sees::Order)),
        generated!(Wide wcscmp, Spec, compares(Until::Nul, Sees::Order)),
        generated!(Wide wcsncmp, Spec, compares(Until::NulOrCount, Sees::Order)),
        generated!("orders-any-values", Wide wmemcmp, Spec, orders_any_values()),
        generated!("orders-any-values", Wide wcscmp, Spec, orders_any_values()),
        generated!("orders-any-values", Wide wcsncmp, Spec, orders_any_values()),
        generated!(Wide wcscoll, Spec, compares(Until::Nul, Sees::Order)),
        generated!(Wide wcsxfrm, Spec, transforms()),
        generated!(Wide wmemchr, Spec, finds(Until::Count, Occurrence::First)),
        generated!(Wide wcschr, Spec, finds(Until::Nul, Occurrence::First)),
        generated!(Wide wcsrchr, Spec, finds(Until::Nul, Occurrence::Last)),
        generated!(Wide wcsspn, Spec, spans(Span::OfMembers)),
        generated!(Wide wcscspn, Spec, spans(Span::OfOthers)),
        generated!(Wide wcspbrk, Spec, spans(Span::ToFirstMember)),
        generated!(Wide wcsstr, Spec, finds_substrings(Until::Nul)),
        generated!(Wide wcstok, Spec, splitting::splits(splitting::Like::StrtokR)),
    ]
};
