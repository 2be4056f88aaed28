//! The eboot that `faultpad build` makes, run under the test loader.

mod backend;
mod image;
mod journal;
mod kyty;
mod options;
mod output;
mod profiles;
mod template;

const REPORT: &str = "data/faultpad-report.txt";
const PREVIOUS: &str = "data/faultpad-report.previous.txt";
