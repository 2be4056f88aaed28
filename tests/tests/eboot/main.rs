//! The eboot that `faultpad build` makes, run under the test loader.

mod app;
mod backend;
mod image;
mod options;
mod profiles;
mod template;

/// The three ways of delivering a signal.
const DELIVERIES: [&str; 3] = ["console", "shadps4-main", "shadps4-0.18"];
