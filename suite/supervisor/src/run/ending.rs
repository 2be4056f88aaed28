//! How a launch ends, and how one attempt at a check does.

use std::process::ExitStatus;
use std::time::Duration;

use faultpad_report::resume::Finding;
use faultpad_report::{CheckOutcome, Loss, signal};

use crate::{Route, system};

/// How a launch ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It said its last, and left or was stopped.
    Finished,
    /// It said its last, and then died or hung in its exit handlers.
    FailedToExit(Death),
    /// It was stopped, since its records were out of order.
    Garbled,
    Died(Death),
}

/// The cause, the value and the detail of a `lost` or an `incident` record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Death {
    pub cause: Loss,
    pub value: Option<u64>,
    pub detail: String,
}

impl Death {
    pub fn of(route: Route, status: ExitStatus) -> Self {
        let name = route.name();
        if let Some(signal) = system::fatal_signal(status) {
            let detail = format!("{signal} ended {name}");
            return Self { cause: Loss::Signal, value: signal::number(&signal), detail };
        }
        let code = status.code().unwrap_or(0).cast_unsigned();
        // Windows reports a crash as a status such as 0xc0000005.
        let shown = if code > 255 { format!("{code:#x}") } else { code.to_string() };
        let detail = format!("{name} exited with status {shown}");
        Self { cause: Loss::Exit, value: Some(code.into()), detail }
    }

    pub fn silence(route: Route, limit: Duration) -> Self {
        let detail = format!("{} was silent for {} s", route.name(), limit.as_secs_f64());
        Self { cause: Loss::Timeout, value: None, detail }
    }

    /// The same death, with words on when it happened.
    pub fn when(self, words: impl std::fmt::Display) -> Self {
        Self { detail: format!("{} {words}", self.detail), ..self }
    }
}

impl Ending {
    /// The ending of a launch that did not get to the end of the run, as a death.
    pub fn into_death(self, route: Route) -> Death {
        let (cause, words) = match self {
            Self::Died(death) | Self::FailedToExit(death) => return death,
            Self::Garbled => (Loss::Signal, "was stopped, as its records were damaged"),
            Self::Finished => (Loss::Exit, "stopped before the run's end"),
        };
        Death { cause, value: None, detail: format!("{} {words}", route.name()) }
    }
}

/// How one attempt at a check went.
#[derive(Clone, Debug)]
pub struct Observation {
    pub outcome: CheckOutcome,
    /// Why it was lost, if it was.
    pub cause: Option<Loss>,
    pub value: Option<u64>,
    pub detail: String,
}

impl Observation {
    pub fn result(outcome: CheckOutcome, value: Option<u64>, detail: &str) -> Self {
        Self { outcome, cause: None, value, detail: detail.to_owned() }
    }

    /// Whether two attempts went the same way. A detail may hold an address, and the value of a
    /// wrong result may be whatever was left in memory, so neither makes a difference.
    pub fn is_like(&self, other: &Self) -> bool {
        let has_meaningful_value = matches!(self.outcome, CheckOutcome::Crash | CheckOutcome::Lost);
        (self.outcome, self.cause) == (other.outcome, other.cause)
            && (!has_meaningful_value || self.value == other.value)
    }
}

impl From<Finding<'_>> for Observation {
    fn from(Finding { status, value, detail }: Finding<'_>) -> Self {
        Self::result(status.into(), value, detail)
    }
}

impl From<&Death> for Observation {
    fn from(&Death { cause, value, ref detail }: &Death) -> Self {
        Self {
            outcome: CheckOutcome::Lost,
            cause: Some(cause),
            value,
            detail: format!("{cause}: {detail}"),
        }
    }
}
