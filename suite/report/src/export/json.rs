//! One JSON object for a run. `docs/reports.md` lists its keys.

use std::io::{self, Write};
use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::CheckOutcome;
use crate::read::{Check, Counts, Evidence, Incident, Retry, Run, Section};
use crate::text::steers;

/// Writes the run as one line of JSON.
pub fn write_json(run: &Run, mut out: impl Write) -> io::Result<()> {
    let section = |section| SectionObject::new(run, section);
    let report = ReportObject {
        run: run.origin.run,
        runs: run.origin.runs,
        build: given(&run.build),
        target: given(&run.target),
        context: given(&run.context),
        libc: given(&run.libc),
        filter: given(&run.filter),
        guard: run.guard.as_ref().map(|(on, detail)| GuardObject { on: *on, detail }),
        announced: run.announced,
        ended: run.ended,
        counts: run.counts(),
        sections: Array(|| run.sections().iter().map(section)),
        incidents: &run.incidents,
        measures: Array(|| run.measures()),
        symbols: Array(|| {
            run.symbols.iter().map(|((library, symbol), state)| SymbolObject {
                library,
                symbol,
                state,
            })
        }),
    };
    report.serialize(&mut serde_json::Serializer::with_formatter(&mut out, TerminalSafe))?;
    writeln!(out)
}

/// Also escapes what JSON allows in a string and a terminal would obey.
struct TerminalSafe;

impl serde_json::ser::Formatter for TerminalSafe {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| match u32::from(c) {
            code if steers(c) => write!(out, "\\u{code:04x}"),
            _ => write!(out, "{c}"),
        })
    }
}

#[derive(Serialize)]
struct ReportObject<'a, Sections, Measures, Symbols> {
    run: usize,
    runs: usize,
    build: Option<&'a str>,
    target: Option<&'a str>,
    context: Option<&'a str>,
    libc: Option<&'a str>,
    filter: Option<&'a str>,
    guard: Option<GuardObject<'a>>,
    announced: Option<u64>,
    ended: bool,
    counts: Counts,
    sections: Sections,
    incidents: &'a [Incident],
    measures: Measures,
    symbols: Symbols,
}

#[derive(Serialize)]
struct GuardObject<'a> {
    on: bool,
    detail: &'a str,
}

#[derive(Serialize)]
struct SymbolObject<'a> {
    library: &'a str,
    symbol: &'a str,
    state: &'a str,
}

#[derive(Serialize)]
struct SectionObject<'a> {
    id: Option<&'a str>,
    title: Option<&'a str>,
    purpose: Option<&'a str>,
    counts: Counts,
    #[serde(serialize_with = "checks")]
    checks: (&'a Run, &'a Section),
}

impl<'a> SectionObject<'a> {
    fn new(run: &'a Run, section: &'a Section) -> Self {
        Self {
            id: given(&section.id),
            title: given(&section.title),
            purpose: given(&section.purpose),
            counts: run.counts_in(section.checks.clone()),
            checks: (run, section),
        }
    }
}

fn checks<S: Serializer>(
    &(run, section): &(&Run, &Section),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(section.checks.clone().map(|at| CheckObject::new(run, run.check(at))))
}

#[derive(Serialize)]
struct CheckObject<'a> {
    id: &'a str,
    status: &'a str,
    library: Option<&'a str>,
    symbol: Option<&'a str>,
    value: Option<&'a str>,
    detail: Option<&'a str>,
    provenance: Option<&'a str>,
    cause: Option<&'a str>,
    expected: bool,
    after_crash: bool,
    retry: Option<&'a Retry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    culprits: Option<&'a Vec<String>>,
    #[serde(flatten)]
    evidence: &'a Evidence,
}

impl<'a> CheckObject<'a> {
    fn new(run: &'a Run, check: Check<'a>) -> Self {
        Self {
            id: check.id,
            status: check.status,
            library: given(check.library),
            symbol: given(check.symbol),
            value: given(check.value),
            detail: given(check.detail),
            provenance: given(check.provenance),
            cause: given(check.cause),
            expected: check.is_expected(),
            after_crash: check.after_crash,
            retry: run.retries.get(check.id),
            culprits: run.culprits.get(check.id),
            evidence: check.evidence,
        }
    }
}

fn given(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// An array whose items are made while it is written.
struct Array<F>(F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Array<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An object with a count for each outcome.
impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            CheckOutcome::ALL.iter().rev().map(|&outcome| (outcome.as_str(), self[outcome])),
        )
    }
}

/// A time as a number of seconds.
pub(crate) fn seconds<S: Serializer>(
    time: &Option<Duration>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    time.map(|time| time.as_secs_f64()).serialize(serializer)
}
