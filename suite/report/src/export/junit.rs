//! JUnit XML: a suite for each section and a case for each check.

use std::io::{self, Write};
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::cases::{self, Case, Mark, Suite};
use crate::diff::Diff;
use crate::read::Run;

/// Writes the run as JUnit XML. It has a failure or an error exactly when the run fails the gate.
pub fn write_junit(run: &Run, out: impl Write) -> io::Result<()> {
    write(&cases::without_baseline(run), out)
}

/// Writes the later run of a comparison as JUnit XML, in which only regressions fail.
pub fn write_junit_of_diff(diff: &Diff<'_>, out: impl Write) -> io::Result<()> {
    write(&cases::with_baseline(diff), out)
}

fn write(suites: &[Suite<'_>], mut out: impl Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(&mut out, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    // Jenkins' schema allows `skipped` on a suite, but not on the root.
    let [totals @ .., _skipped] = totals(suites.iter().flat_map(|suite| &suite.cases));
    write_group(&mut xml, ["testsuites", "faultpad"], &totals, |xml| {
        suites.iter().try_for_each(|Suite { name, cases }| {
            write_group(xml, ["testsuite", name], &self::totals(cases.iter()), |xml| {
                cases.iter().try_for_each(|case| write_case(xml, name, case))
            })
        })
    })?;
    writeln!(out)
}

fn totals<'a>(cases: impl Iterator<Item = &'a Case<'a>> + Clone) -> [(&'static str, String); 5] {
    let count = |mark| cases.clone().filter(|case| case.mark == Some(mark)).count().to_string();
    let time = cases.clone().fold(Duration::ZERO, |sum, case| sum.saturating_add(case.time));
    [
        ("tests", cases.clone().count().to_string()),
        ("failures", count(Mark::Failure)),
        ("errors", count(Mark::Error)),
        ("time", seconds(time)),
        ("skipped", count(Mark::Skipped)),
    ]
}

fn seconds(time: Duration) -> String {
    format!("{}.{:03}", time.as_secs(), time.subsec_millis())
}

fn write_group<W: Write>(
    xml: &mut Writer<W>,
    [tag, name]: [&str; 2],
    totals: &[(&str, String)],
    content: impl FnOnce(&mut Writer<W>) -> io::Result<()>,
) -> io::Result<()> {
    let group = xml.create_element(tag).with_attribute(("name", name));
    let group = group.with_attributes(totals.iter().map(|(key, total)| (*key, total.as_str())));
    group.write_inner_content(content).map(drop)
}

fn write_case<W: Write>(xml: &mut Writer<W>, class: &str, case: &Case<'_>) -> io::Result<()> {
    let time = seconds(case.time);
    let attributes = [("classname", class), ("name", &case.name), ("time", &time)];
    let element = xml.create_element("testcase").with_attributes(attributes);
    let Some(message) = case.lines.first() else { return element.write_empty().map(drop) };
    let (kind, message) = (("type", &*case.kind), ("message", message.as_str()));
    let content = |xml: &mut Writer<W>| {
        let element = match case.mark {
            Some(Mark::Failure) => xml.create_element("failure").with_attributes([kind, message]),
            Some(Mark::Error) => xml.create_element("error").with_attributes([kind, message]),
            Some(Mark::Skipped) => xml.create_element("skipped").with_attribute(message),
            None => xml.create_element("system-out"),
        };
        element.write_text_content(BytesText::new(&case.lines.join("\n"))).map(drop)
    };
    element.write_inner_content(content).map(drop)
}
