//! The eboot that `faultpad build` makes, run under the test loader.

mod backend;
mod image;
mod options;
mod profiles;
mod template;
