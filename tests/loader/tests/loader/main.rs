//! The loader, run on images that these tests construct.
#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

#[macro_use]
mod guest;
mod binding;
mod builder;
mod files;
mod harm;
#[path = "../../src/image/nid.rs"]
mod nid;
mod refusals;
mod signals;
mod stand_in;
