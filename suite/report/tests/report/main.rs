//! The library's tests. Those of the commands are in the workspace's `tests/`.

#![cfg(feature = "std")]

mod diff;
mod evidence;
mod gate;
mod pretty;
mod properties;
mod reader;
mod resume;
mod verify;
mod writer;

use faultpad_report::read::Run;
use faultpad_report::{CheckOutcome, Tally};

/// A sound report of one section. Each check is `id status`, where the status may be `lost`.
fn report(checks: &[&str]) -> String {
    let mut text =
        format!("OBS|meta|1|1|{}\nOBS|build|dev|host\nOBS|section|s|Title|Purpose\n", checks.len());
    let mut tally = Tally::default();
    for check in checks {
        let (id, status) = check.split_once(' ').expect("an id and a status");
        text += &format!("OBS|try|{id}|libc|f\n");
        text += &match status {
            "lost" => format!("OBS|lost|{id}|timeout||silent\n"),
            _ => format!("OBS|res|{id}|{status}|0x1|café|spec\n"),
        };
        tally.record(CheckOutcome::of_status(status));
    }
    let counts = tally.counts().map(|count| count.to_string()).join("|");
    text + &format!("OBS|sectiontally|s|{counts}\nOBS|tally|{counts}\nOBS|end|host\n")
}

/// The report with more records before the one that starts with `next`. Both lack their first `OBS|`.
fn with(report: &str, next: &str, records: &str) -> String {
    let (head, tail) = report.split_at(cut_at(report, &format!("OBS|{next}")).len());
    format!("{head}OBS|{records}\n{tail}")
}

/// The report up to the start of `marker`.
fn cut_at<'a>(report: &'a str, marker: &str) -> &'a str {
    &report[..report.find(marker).expect("the marker is in the report")]
}

fn read(log: impl AsRef<[u8]>) -> Run {
    Run::read(log.as_ref(), None).expect("the log holds a report")
}
