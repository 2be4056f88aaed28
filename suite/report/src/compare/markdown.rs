//! A comparison, or a single run, as GitHub-flavoured Markdown.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use super::{Agreement, Comparison, NamedRun};
use crate::functions::{self, Function, Library};
use crate::text::{Detail, Plain};

impl Comparison<'_> {
    /// Writes tables of the runs, of the disagreements (outliers first), of each run's functions
    /// by library, and of each section's totals.
    pub fn write_markdown(&self, mut out: impl Write) -> io::Result<()> {
        let out = &mut out;
        writeln!(out, "# {}\n", self.title())?;
        if self.runs.len() > 1 {
            writeln!(out, "{}\n", self.summary())?;
        }
        writeln!(out, "| Report | Totals | Run |\n|---|---|---|")?;
        for run in self.runs {
            writeln!(
                out,
                "| {} | {} | {} |",
                Escaped(&run.name),
                run.totals(),
                Escaped(&run.ending())
            )?;
        }
        let names: String =
            self.runs.iter().map(|run| format!(" {} |", Escaped(&run.name))).collect();
        let rule = "---|".repeat(self.runs.len());
        for (heading, agreement, rows) in self.disagreements() {
            writeln!(out, "\n## {}\n", Escaped(&heading))?;
            writeln!(out, "| Check | Provenance |{names} Seen |\n|---|---|{rule}---|")?;
            rows.into_iter().try_for_each(|row| self.write_row(out, row, agreement))?;
        }
        self.runs.iter().try_for_each(|run| write_findings(out, run))?;
        writeln!(out, "\n## Sections\n\n| Section |{names}\n|---|{rule}")?;
        for group in &self.groups {
            write!(out, "| {} |", Escaped(group.section.name()))?;
            for counts in &group.counts {
                let counts = counts.occurred().map(|(outcome, count)| format!("{count} {outcome}"));
                write!(out, " {} |", Vec::from_iter(counts).join(", "))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    fn write_row(&self, out: &mut impl Write, row: usize, agreement: Agreement) -> io::Result<()> {
        write!(out, "| {} | {} |", Escaped(self.rows[row].id), Escaped(self.provenance(row)))?;
        for (at, (_, check)) in self.checks(row).enumerate() {
            let stress = if agreement == Agreement::Outlier(at) { "**" } else { "" };
            write!(out, " {stress}{}{stress} |", Escaped(check.map_or("-", |check| check.status)))?;
        }
        writeln!(out, " {} |", Escaped(&self.remarks(row).join("; ")))
    }
}

/// One run's incidents and retries, and its functions by library.
fn write_findings(out: &mut impl Write, NamedRun { name, run }: &NamedRun) -> io::Result<()> {
    writeln!(out, "\n## Functions by library: {}\n", Escaped(name))?;
    let libraries = functions::by_library(run);
    writeln!(out, "| Library | █ working, ▒ wrong, · missing | Functions |\n|---|---|---|")?;
    for library in &libraries {
        writeln!(out, "| {} | `{}` | {library} |", Escaped(library.name), library.bar())?;
    }
    if !run.incidents.is_empty() || !run.retries.is_empty() {
        writeln!(out, "\n| Outside the results |\n|---|")?;
    }
    let retries = run.retries.keys().map(|id| run.retry_line(id).to_string());
    for line in run.incidents.iter().map(ToString::to_string).chain(retries) {
        writeln!(out, "| {} |", Escaped(&line.replace("  ", " ")))?;
    }
    let has_findings = |library: &&Library<'_>| library.wrong.len() + library.missing.len() > 0;
    libraries.iter().filter(has_findings).try_for_each(|library| write_library(out, library))
}

fn write_library(out: &mut impl Write, library: &Library<'_>) -> io::Result<()> {
    writeln!(out, "\n### {}", Escaped(library.name))?;
    if !library.wrong.is_empty() {
        writeln!(
            out,
            "\n| Function | Check | Status | Provenance | Seen |\n|---|---|---|---|---|"
        )?;
    }
    for Function { name, bad, .. } in &library.wrong {
        for check in bad {
            for cell in [name, check.id, check.status, check.provenance] {
                write!(out, "| {} ", Escaped(cell))?;
            }
            write!(out, "| {}", Escaped(&check.explanation().to_string()))?;
            for line in check.evidence.lines(Detail::Brief) {
                write!(out, "<br>{}", Escaped(&line))?;
            }
            writeln!(out, " |")?;
        }
    }
    if !library.missing.is_empty() {
        writeln!(out, "\nMissing: {}", Escaped(&library.missing.join(", ")))?;
    }
    Ok(())
}

/// Text that makes no markup, link or mention in a heading or a cell.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = Plain(self.0).to_str();
        for (at, c) in text.char_indices() {
            match c {
                '<' => f.write_str("&lt;")?,
                '>' => f.write_str("&gt;")?,
                // Spaces in a row would be shown as one, and may be what a check is about.
                ' ' if text[..at].ends_with(' ') => f.write_str("&nbsp;")?,
                '&' => f.write_str("&amp;")?,
                // No escape stops a mention or a mail link; a word joiner does.
                '@' => f.write_str("@&#8288;")?,
                '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' | '!' => {
                    write!(f, "\\{c}")?
                }
                ':' if !text[at..].starts_with(": ") => f.write_str("\\:")?,
                '.' if text[..at].ends_with("www") => f.write_str("\\.")?,
                _ => f.write_char(c)?,
            }
        }
        Ok(())
    }
}
