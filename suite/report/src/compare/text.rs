//! A comparison for a terminal.

use std::io::{self, Write};

use super::Comparison;
use crate::text::{BOLD, Colour, DIM, Plain};

impl Comparison<'_> {
    /// Writes each run's totals, then the disagreements, outliers first.
    pub fn write_text(&self, mut out: impl Write, colour: Colour) -> io::Result<()> {
        let width =
            self.runs.iter().map(|column| column.name.chars().count()).max().unwrap_or(0).min(40);
        for column in self.runs {
            writeln!(
                out,
                "{:width$}  {}; {}",
                colour.paint(BOLD, Plain(&column.name)),
                column.totals(),
                column.ending()
            )?;
        }
        for (heading, _, rows) in self.disagreements() {
            writeln!(out, "\n{}", colour.paint(BOLD, heading))?;
            for row in rows {
                write!(out, "  {} ", Plain(self.rows[row].id))?;
                for (column, check) in self.checks(row) {
                    match check {
                        Some(check) => {
                            write!(out, " {}={}", Plain(&column.name), colour.status(&check))?
                        }
                        None => write!(out, " {}=-", Plain(&column.name))?,
                    }
                }
                match self.provenance(row) {
                    "" => writeln!(out)?,
                    provenance => writeln!(out, "  [{}]", Plain(provenance))?,
                }
                for remark in self.remarks(row) {
                    writeln!(out, "      {}", colour.paint(DIM, remark))?;
                }
            }
        }
        writeln!(out, "\n{}", self.summary())
    }
}
