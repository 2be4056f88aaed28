//! `faultpad run` and users' suites, with checks that really hang, die and do damage.

#![cfg(target_os = "linux")]

mod baseline;
mod blame;
mod cargo_test;
mod cases;
#[cfg(target_arch = "x86_64")]
mod emulator;
mod endings;
mod jobs;
mod leaving;
mod manual;
mod output;
mod run;
mod session;
mod statuses;
