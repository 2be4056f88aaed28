//! Which [reference](super::reference) judges each narrow function.

use faultpad_core::Check;

use super::reference::comparing::{Sees, Until, compares, measures, transforms};
use super::reference::copying::{Like, copies, duplicates, fills, moves};
use super::reference::searching::{Occurrence, Span, finds, finds_substrings, spans};
use super::reference::{large, splitting};
use crate::runtime::functions::*;
use crate::runtime::text::callee::{callees, generated};

callees!(index, rindex, strnstr);

// SAFETY: the bodies own only mappings, which leak if they are not dropped.
#[rustfmt::skip]
pub const CHECKS: &[Check] = unsafe {
    &[
        generated!(Narrow memcpy, Spec, copies(Like::Memcpy)),
        generated!(Narrow memmove, Spec, copies(Like::Memmove)),
        generated!(Narrow bcopy, Derived, copies(Like::Bcopy)),
        generated!("overlaps-at-every-distance", Narrow memmove, Spec, moves(Like::Memmove)),
        generated!("overlaps-at-every-distance", Narrow bcopy, Derived, moves(Like::Bcopy)),
        generated!(Narrow memset, Spec, fills(Like::Memset)),
        generated!(Narrow bzero, Derived, fills(Like::Bzero)),
        generated!(Narrow strcpy, Spec, copies(Like::Strcpy)),
        generated!(Narrow stpcpy, Spec, copies(Like::Stpcpy)),
        generated!(Narrow strncpy, Spec, copies(Like::Strncpy)),
        generated!(Narrow strlcpy, Derived, copies(Like::Strlcpy)),
        generated!(Narrow strcat, Spec, copies(Like::Strcat)),
        generated!(Narrow strncat, Spec, copies(Like::Strncat)),
        generated!(Narrow strlcat, Derived, copies(Like::Strlcat)),
        generated!(Narrow strdup, Spec, duplicates(false)),
        generated!(Narrow strndup, Spec, duplicates(true)),

        generated!(Narrow strlen, Spec, measures(Until::Nul)),
        generated!(Narrow strnlen, Spec, measures(Until::NulOrCount)),
        generated!(Narrow memcmp, Spec, compares(Until::Count, Sees::Order)),
        generated!(Narrow bcmp, Derived, compares(Until::Count, Sees::Equality)),
        generated!(Narrow strcmp, Spec, compares(Until::Nul, Sees::Order)),
        generated!(Narrow strncmp, Spec, compares(Until::NulOrCount, Sees::Order)),
        generated!(Narrow strcasecmp, Spec, compares(Until::Nul, Sees::OrderWithoutCase)),
        generated!(Narrow strncasecmp, Spec, compares(Until::NulOrCount, Sees::OrderWithoutCase)),
        generated!(Narrow strcoll, Spec, compares(Until::Nul, Sees::Order)),
        generated!(Narrow strxfrm, Spec, transforms()),

        generated!(Narrow memchr, Spec, finds(Until::Count, Occurrence::First)),
        generated!(Narrow memrchr, Derived, finds(Until::Count, Occurrence::Last)),
        generated!(Narrow strchr, Spec, finds(Until::Nul, Occurrence::First)),
        generated!(Narrow strrchr, Spec, finds(Until::Nul, Occurrence::Last)),
        generated!(Narrow index, Derived, finds(Until::Nul, Occurrence::First)),
        generated!(Narrow rindex, Derived, finds(Until::Nul, Occurrence::Last)),
        generated!(Narrow strspn, Spec, spans(Span::OfMembers)),
        generated!(Narrow strcspn, Spec, spans(Span::OfOthers)),
        generated!(Narrow strpbrk, Spec, spans(Span::ToFirstMember)),
        generated!(Narrow strstr, Spec, finds_substrings(Until::Nul)),
        generated!(Narrow strnstr, Derived, finds_substrings(Until::NulOrCount)),
        generated!(Narrow strtok, Spec, splitting::splits(splitting::Like::Strtok)),
        generated!(Narrow strtok_r, Spec, splitting::splits(splitting::Like::StrtokR)),
        generated!(Narrow strsep, Derived, splitting::splits(splitting::Like::Strsep)),

        generated!("handles-many-pages", Narrow memcpy, Spec, large::handles(large::Like::Memcpy)),
        generated!("handles-many-pages", Narrow memmove, Spec, large::handles(large::Like::Memmove)),
        generated!("handles-many-pages", Narrow memset, Spec, large::handles(large::Like::Memset)),
        generated!("handles-many-pages", Narrow memcmp, Spec, large::handles(large::Like::Memcmp)),
        generated!("handles-many-pages", Narrow memchr, Spec, large::handles(large::Like::Memchr)),
        generated!("handles-many-pages", Narrow strlen, Spec, large::handles(large::Like::Strlen)),
    ]
};
