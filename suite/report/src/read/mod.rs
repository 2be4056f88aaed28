//! Reads reports out of logs as they really come.
//!
//! A [`Scanner`] is fed bytes and finds the [`Record`]s among the noise. A [`Run`] is what the
//! records of one run add up to; [`Run::open`] does it all for a file.

mod check;
mod counts;
mod encoding;
mod evidence;
mod flaws;
mod incident;
mod line;
mod log;
mod packed;
mod record;
mod run;
mod scanner;

pub use check::{Check, Measure, Retry, Section};
pub use counts::Counts;
pub(crate) use encoding::decoded;
pub use evidence::{Evidence, MissingFunction};
pub use incident::Incident;
pub use line::Quoting;
pub(crate) use line::push_without_escapes;
pub(crate) use log::{Collector, Splitter, collect, pump};
pub use log::{Error, Origin};
pub use record::{Damage, Record, parse_value};
pub use run::Run;
pub use scanner::{Event, MAX_LINE, Noise, Scanner};
