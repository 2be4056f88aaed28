//! A comparison as GitHub-flavoured Markdown.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use super::{Agreement, Comparison, totals};
use crate::text::Plain;

impl Comparison<'_> {
    /// Writes tables of the legs, of the disagreements (outliers first) and of each section's totals.
    pub fn write_markdown(&self, mut out: impl Write) -> io::Result<()> {
        writeln!(
            out,
            "# Comparison\n\n{}\n\n| Leg | Totals | Run |\n|---|---|---|",
            self.summary()
        )?;
        for leg in self.legs {
            writeln!(
                out,
                "| {} | {} | {} |",
                Escaped(&leg.name),
                totals(&leg.run),
                Escaped(&leg.ending())
            )?;
        }
        let names: String =
            self.legs.iter().map(|leg| format!(" {} |", Escaped(&leg.name))).collect();
        let rule = "---|".repeat(self.legs.len());
        for (heading, agreement, rows) in self.disagreements() {
            writeln!(
                out,
                "\n## {}\n\n| Check |{names} Seen |\n|---|{rule}---|",
                Escaped(&heading)
            )?;
            for row in rows {
                write!(out, "| {} |", Escaped(self.rows[row].id))?;
                for (at, (_, check)) in self.checks(row).enumerate() {
                    let stress = if agreement == Agreement::Outlier(at) { "**" } else { "" };
                    write!(
                        out,
                        " {stress}{}{stress} |",
                        Escaped(check.map_or("-", |check| check.status))
                    )?;
                }
                writeln!(out, " {} |", Escaped(&self.remarks(row).join("; ")))?;
            }
        }
        writeln!(out, "\n## Sections\n\n| Section |{names}\n|---|{rule}")?;
        for group in &self.groups {
            write!(out, "| {} |", Escaped(group.name()))?;
            for counts in &group.counts {
                let counts = Vec::from_iter(
                    counts.occurred().map(|(outcome, count)| format!("{count} {outcome}")),
                );
                write!(out, " {} |", counts.join(", "))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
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
