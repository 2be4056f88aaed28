//! A comparison for a terminal.

use std::io::{self, Write};

use super::{Comparison, totals};
use crate::text::{BOLD, Colour, DIM, Plain};

impl Comparison<'_> {
    /// Writes each leg's totals, then the disagreements, outliers first.
    pub fn write_text(&self, mut out: impl Write, colour: Colour) -> io::Result<()> {
        let width = self.legs.iter().map(|leg| leg.name.chars().count()).max().unwrap_or(0).min(40);
        for leg in self.legs {
            writeln!(
                out,
                "{:width$}  {}; {}",
                colour.paint(BOLD, Plain(&leg.name)),
                totals(&leg.run),
                leg.ending()
            )?;
        }
        for (heading, _, rows) in self.disagreements() {
            writeln!(out, "\n{}", colour.paint(BOLD, heading))?;
            for row in rows {
                write!(out, "  {} ", Plain(self.rows[row].id))?;
                for (leg, check) in self.checks(row) {
                    match check {
                        Some(check) => {
                            write!(out, " {}={}", Plain(&leg.name), colour.status(&check))?
                        }
                        None => write!(out, " {}=-", Plain(&leg.name))?,
                    }
                }
                writeln!(out)?;
                for remark in self.remarks(row) {
                    writeln!(out, "      {}", colour.paint(DIM, remark))?;
                }
            }
        }
        writeln!(out, "\n{}", self.summary())
    }
}
