//! The records that say more about an outcome: its backtrace, log lines, output and time.

use std::time::Duration;

use super::Record;
use crate::Frame;

/// What the records before a `res`, `lost`, `retry` or `incident` add to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "views", derive(serde::Serialize))]
pub struct Evidence {
    /// The backtrace, innermost frame first.
    #[cfg_attr(feature = "views", serde(skip_serializing_if = "Vec::is_empty"))]
    pub frames: Vec<Frame<String>>,
    /// The expectations that failed besides the one in the detail, in order.
    #[cfg_attr(feature = "views", serde(skip_serializing_if = "Vec::is_empty"))]
    pub failures: Vec<String>,
    /// The emulator's log lines, oldest first.
    #[cfg_attr(feature = "views", serde(skip_serializing_if = "Vec::is_empty"))]
    pub log: Vec<String>,
    /// The lines that the check printed.
    #[cfg_attr(feature = "views", serde(skip_serializing_if = "Vec::is_empty"))]
    pub output: Vec<String>,
    /// The function whose absence explains the outcome.
    #[cfg_attr(feature = "views", serde(skip_serializing_if = "Option::is_none"))]
    pub missing: Option<MissingFunction>,
    /// How long the check took, if the report says.
    #[cfg_attr(
        feature = "views",
        serde(skip_serializing_if = "Option::is_none", serialize_with = "crate::export::seconds")
    )]
    pub time: Option<Duration>,
}

/// A function that the platform does not implement.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "views", derive(serde::Serialize))]
pub struct MissingFunction {
    /// The library that should export it.
    pub library: String,
    /// Its name.
    pub symbol: String,
    /// How that is known: a word of [`Absence`](crate::Absence).
    pub basis: String,
}

impl Evidence {
    pub(super) const NONE: &'static Self = &Self {
        frames: Vec::new(),
        failures: Vec::new(),
        log: Vec::new(),
        output: Vec::new(),
        missing: None,
        time: None,
    };

    /// Takes in a record, if it is of a kind that belongs here.
    pub(super) fn add(&mut self, record: &Record<'_>) {
        match *record {
            Record::Frame { frame, .. } => self.frames.push(frame.map(|&text| text.into())),
            Record::Failure { text, .. } => self.failures.push(text.into()),
            Record::Log { text, .. } => self.log.push(text.into()),
            Record::Output { text, .. } => self.output.push(text.into()),
            Record::Time { time, .. } => self.time = Some(time),
            Record::Missing { library, symbol, basis, .. } => {
                let [library, symbol, basis] = [library, symbol, basis].map(String::from);
                self.missing = Some(MissingFunction { library, symbol, basis });
            }
            _ => {}
        }
    }
}
