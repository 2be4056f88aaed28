//! The console's memory calls. Most checks here are [scripts](step), which restate what the
//! community's hardware tests assert. `data/hardware.tsv` gives the source of each.
//!
//! Read "Calls that can harm a console" in `docs/hardware.md` before adding one.

#![allow(clippy::single_range_in_vec_init)] // a list of one range of pages is meant

/// Lists scripts under the function that they test.
macro_rules! scripts {
    ($provenance:ident $($function:ident { $($slug:literal: [$($step:expr),* $(,)?])* })*) => {
        &[$($(script($slug, &$function, $provenance, const { &Script(&[$($step),*]) })),*),*]
    };
}

mod batches;
pub mod calls;
pub mod flexible;
pub mod further;
mod mapping;
pub mod mmap;
pub mod physical;
mod pools;
mod queries;
pub mod regions;
mod script;
mod sequence;
mod step;
mod window;

use faultpad_core::Provenance::{self, Hardware};

use super::*;
use crate::kernel::memory::PAGE;
use calls::*;
use mapping::*;
use step::{Script, Search, Step, Step::*};

const PS4: Abi = Abi::PS4;

/// Every script finds its addresses and reads its results with these two functions.
const BASICS: &[&str] =
    &["022-flexible/reservation-takes-a-fixed-mapping", "022-flexible/query-describes-a-mapping"];

const fn script<F>(
    slug: &'static str,
    function: &'static Function<F>,
    provenance: Provenance,
    steps: &'static Script,
) -> Check {
    // SAFETY: a script owns nothing, and changes only memory within its windows.
    unsafe { Check::with_data(slug, function, provenance, steps, script::run) }.needs(BASICS)
}
