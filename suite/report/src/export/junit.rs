//! JUnit XML: a suite for each section and a case for each check.

use std::io::{self, Write};
use std::ops::Range;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::CheckOutcome;
use crate::read::{Check, Run};
use crate::text::{AFTER_CRASH, Plain};

const FAILURE: &str = "failure";
const ERROR: &str = "error";
const SKIPPED: &str = "skipped";

/// Writes the run as JUnit XML. A run that did not finish, or lacks checks, always has an error.
pub fn write_junit(run: &Run, mut out: impl Write) -> io::Result<()> {
    let shortfall = shortfall(run);
    let mut xml = Writer::new_with_indent(&mut out, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    write_group(
        &mut xml,
        "testsuites",
        "faultpad",
        totals(run, 0..run.len(), shortfall.is_some()),
        |xml| {
            for section in run.sections() {
                let name = if section.id.is_empty() {
                    "(no section)".into()
                } else {
                    Plain(&section.id).to_str()
                };
                write_group(
                    xml,
                    "testsuite",
                    &name,
                    totals(run, section.checks.clone(), false),
                    |xml| {
                        section
                            .checks
                            .clone()
                            .try_for_each(|at| write_check(xml, run, &name, &run.check(at)))
                    },
                )?;
            }
            if let Some(message) = &shortfall {
                write_group(xml, "testsuite", "run", totals(run, 0..0, true), |xml| {
                    write_case(xml, ["run", "run/finished"], Some((ERROR, "unfinished")), message)
                })?;
            }
            Ok(())
        },
    )?;
    writeln!(out)
}

/// What the report lacks with no check to blame. A case of its own keeps it from looking green.
fn shortfall(run: &Run) -> Option<String> {
    if run.ended {
        return run.gap();
    }
    let message = "the report has no end record: the run died between checks, or the log was cut";
    run.died_in().is_none().then(|| message.to_owned())
}

/// The element that a check's case holds, if it did not pass.
fn element(check: &Check<'_>) -> Option<&'static str> {
    match check.outcome {
        CheckOutcome::Pass | CheckOutcome::Partial => None,
        CheckOutcome::Skip | CheckOutcome::Pending => Some(SKIPPED),
        _ if check.is_expected() => None,
        CheckOutcome::Fail => Some(FAILURE),
        CheckOutcome::Crash
        | CheckOutcome::Lost
        | CheckOutcome::Dangling
        | CheckOutcome::Unknown => Some(ERROR),
    }
}

fn totals(run: &Run, positions: Range<usize>, falls_short: bool) -> [(&'static str, usize); 4] {
    let tests = positions.len() + usize::from(falls_short);
    let (mut failures, mut errors, mut skipped) = (0, usize::from(falls_short), 0);
    for position in positions {
        match element(&run.check(position)) {
            Some(FAILURE) => failures += 1,
            Some(ERROR) => errors += 1,
            Some(_) => skipped += 1,
            None => {}
        }
    }
    [("tests", tests), ("failures", failures), ("errors", errors), ("skipped", skipped)]
}

fn write_group<W: Write>(
    xml: &mut Writer<W>,
    tag: &str,
    name: &str,
    totals: [(&str, usize); 4],
    content: impl FnOnce(&mut Writer<W>) -> io::Result<()>,
) -> io::Result<()> {
    let totals = totals.map(|(key, count)| (key, count.to_string()));
    let group = xml.create_element(tag).with_attribute(("name", name));
    let group = group.with_attributes(totals.iter().map(|(key, count)| (*key, count.as_str())));
    group.write_inner_content(content).map(drop)
}

fn write_check<W: Write>(
    xml: &mut Writer<W>,
    run: &Run,
    section: &str,
    check: &Check<'_>,
) -> io::Result<()> {
    let status = Plain(check.status).to_str();
    let retry = run.retries.get(check.id);
    let mut message = String::new();
    if check.outcome != CheckOutcome::Pass || retry.is_some() {
        message =
            format!("{status}: {}", check.explanation()).trim_end_matches([':', ' ']).to_owned();
    }
    if check.is_suspect() {
        message += &format!(" {AFTER_CRASH}");
    }
    if let Some(retry) = retry {
        message += &format!("; retried in a fresh process, at first {retry}");
    }
    let verdict = element(check).map(|tag| (tag, &*status));
    write_case(xml, [section, &Plain(check.id).to_str()], verdict, &message)
}

/// `verdict` is the element and its type. Without one, a message becomes the case's output.
fn write_case<W: Write>(
    xml: &mut Writer<W>,
    [class, name]: [&str; 2],
    verdict: Option<(&str, &str)>,
    message: &str,
) -> io::Result<()> {
    let case =
        xml.create_element("testcase").with_attributes([("classname", class), ("name", name)]);
    if verdict.is_none() && message.is_empty() {
        return case.write_empty().map(drop);
    }
    let content = |xml: &mut Writer<W>| {
        let element = match verdict {
            Some((SKIPPED, _)) => xml.create_element(SKIPPED).with_attribute(("message", message)),
            Some((tag, kind)) => {
                xml.create_element(tag).with_attributes([("type", kind), ("message", message)])
            }
            None => xml.create_element("system-out"),
        };
        element.write_text_content(BytesText::new(message)).map(drop)
    };
    case.write_inner_content(content).map(drop)
}
