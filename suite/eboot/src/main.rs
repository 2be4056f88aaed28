//! The built-in suite as a PS4 program. For a probe of your own, copy this crate and name your
//! suite here: `docs/ps4.md` has an example.

#![cfg_attr(faultpad_eboot, no_std, no_main)]

use faultpad_checks::SUITE;
use faultpad_harness::{fail_with_panic, run_words};

faultpad_ps4::entry!(|words| run_words(&SUITE, words), on_panic: fail_with_panic);
