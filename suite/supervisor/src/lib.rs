//! Watches a process that writes `OBS|` records, and resumes it past hangs and deaths.

mod error;
mod options;
mod outputs;
mod review;

pub use error::Error;
pub use options::{Isolation, Options};
pub use outputs::{Outputs, standard_output};
pub use review::Review;
