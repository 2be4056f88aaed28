//! Calling the stand-in's own functions from a replacement for one of them.

use std::sync::OnceLock;

use crate::boundary::Functions;

static HONEST: OnceLock<Functions> = OnceLock::new();

/// Keeps the functions as they are before any is replaced.
pub fn remember(functions: &Functions) {
    HONEST.get_or_init(|| functions.clone());
}

/// The address of the function as it was before any replacement.
pub fn honest(name: &str) -> usize {
    HONEST.wait()[name]
}

/// Calls an honest function with integer arguments, and gives its `int` result.
macro_rules! honest {
    ($name:ident($($argument:expr),*)) => {
        $crate::boundary::call($crate::wrapping::honest(stringify!($name)), [$($argument),*]) as i32
    };
}
