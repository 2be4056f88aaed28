//! What closes the listing, and the summary that can stand in its place.

use super::troubles::{self, Extras};
use super::{Options, sites, totals};
use crate::CheckOutcome;
use crate::functions::{self, Function, Library};
use crate::read::{Check, Run};
use crate::text::{BAD, BOLD, Colour, DIM, Detail, Plain, WARNING};

/// The most lines that a summary has, with the header.
pub const SUMMARY_LINES: usize = 150;

/// The most lines that the header takes.
const HEADER_LINES: usize = 2;

/// The checks that need a look, how to rerun each, and the totals.
pub(super) fn closing(run: &Run, options: &Options) -> Vec<String> {
    let extras = Extras { evidence_lines: usize::MAX, rerun: true, follows_listing: true };
    let sites = sites::of(run);
    let troubles = troubles::lines(run, options, extras);
    let totals = totals::lines(run, options.colour);
    [troubles, totals::site_lines(&sites, options.colour), totals].concat()
}

/// Deaths and crashes, wrong results by function, missing functions, libraries and totals.
///
/// Each part takes the fullest of its forms for which there is room.
pub(super) fn summary(run: &Run, options: &Options) -> Vec<String> {
    let colour = options.colour;
    let (libraries, sites) = (functions::by_library(run), sites::of(run));
    let totals = totals::lines(run, colour);
    let bars = fit(18, [library_lines(&libraries, colour)]);
    let sites = fit(18, [totals::site_lines(&sites, colour)]);
    let missing =
        fit(40, [100, 200, 1000, usize::MAX].map(|width| missing_lines(&libraries, width, colour)));
    let room =
        SUMMARY_LINES - HEADER_LINES - totals.len() - bars.len() - sites.len() - missing.len();

    let wrong = [Form::ChecksWithEvidence, Form::Checks, Form::Functions]
        .map(|form| wrong_lines(&libraries, form, colour));
    let forms =
        [(usize::MAX, true), (2, true), (1, false), (0, false)].map(|(evidence_lines, rerun)| {
            troubles::lines(run, options, Extras { evidence_lines, rerun, follows_listing: false })
        });
    // Deaths come first, but may take only half of the room when wrong results need the rest.
    let troubles = fit(room - wrong[2].len().min(room / 2), forms);
    let wrong = fit(room - troubles.len(), wrong);
    [troubles, wrong, missing, sites, bars, totals].concat()
}

/// The first form that has at most `room` lines, or else the last one, cut.
fn fit(room: usize, forms: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut lines = Vec::new();
    for form in forms {
        lines = form;
        if lines.len() <= room {
            return lines;
        }
    }
    let left_out = lines.split_off(room - 1).len();
    lines.push(format!("  and {left_out} more lines; `faultpad export --format html` shows all"));
    lines
}

/// How much is said about each function with wrong results.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    ChecksWithEvidence,
    Checks,
    /// One line, with its best-founded failure.
    Functions,
}

fn wrong_lines(libraries: &[Library<'_>], form: Form, colour: Colour) -> Vec<String> {
    // Deaths and crashes have been listed already.
    let returned = |check: &&Check<'_>| check.outcome > CheckOutcome::Crash;
    let mut functions = Vec::from_iter(libraries.iter().flat_map(|library| {
        library.wrong.iter().map(move |function| {
            let bad = function.bad.iter().filter(returned).copied().collect();
            (library.name, Function { bad, ..*function })
        })
    }));
    functions.retain(|(_, function)| !function.bad.is_empty());
    functions.sort_by_key(|(_, function)| function.urgency());

    let mut lines = Vec::new();
    for (library, Function { name, checks, bad }) in &functions {
        let share = format!("{}, {} of {checks}", Plain(library), bad.len());
        let title = format!(
            "  {} {}",
            colour.paint(BOLD, Plain(name)),
            colour.paint(DIM, format!("({share})"))
        );
        let describe = |check: &Check<'_>| {
            format!("{}{}{}", Plain(check.id), check.trailer(), check.provenance_mark())
        };
        if form == Form::Functions {
            lines.push(format!("{title}  {}", describe(&bad[0])));
            continue;
        }
        lines.push(title);
        for check in bad {
            lines.push(format!("    {:7} {}", colour.status(check), describe(check)));
            if form == Form::ChecksWithEvidence {
                let evidence = check.evidence.lines(Detail::Brief);
                lines.extend(evidence.iter().map(|line| format!("{:12}{line}", "")));
            }
        }
    }
    let results: usize = functions.iter().map(|(_, function)| function.bad.len()).sum();
    let heading = colour.paint(BAD, "Wrong results, by function");
    headed(format!("{heading} ({results} in {})", functions.len()), lines)
}

/// Each missing function once, by library, on lines of about this width.
fn missing_lines(libraries: &[Library<'_>], width: usize, colour: Colour) -> Vec<String> {
    let mut lines = Vec::new();
    for library in libraries.iter().filter(|library| !library.missing.is_empty()) {
        let mut line = format!("  {} ({}):", Plain(library.name), library.missing.len());
        for name in &library.missing {
            if line.len() + name.len() >= width {
                lines.push(std::mem::replace(&mut line, "   ".to_owned()));
            }
            line.extend([" ", &Plain(name).to_str()]);
        }
        lines.push(line);
    }
    let count: usize = libraries.iter().map(|library| library.missing.len()).sum();
    headed(format!("{} ({count})", colour.paint(WARNING, "Missing functions")), lines)
}

fn library_lines(libraries: &[Library<'_>], colour: Colour) -> Vec<String> {
    let width = libraries.iter().map(|library| library.name.len()).max().unwrap_or(0).min(32);
    let line = |it: &Library<'_>| format!("  {:width$}  {}  {it}", Plain(it.name), it.bar());
    headed(
        colour.paint(BOLD, "Functions, by library").to_string(),
        libraries.iter().map(line).collect(),
    )
}

fn headed(heading: String, lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() { lines } else { [vec![String::new(), heading], lines].concat() }
}
