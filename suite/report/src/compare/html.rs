//! A comparison as one self-contained page.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::{Agreement, Comparison, Group, Leg, totals};
use crate::CheckOutcome;
use crate::read::Check;
use crate::text::{Count, Plain};

/// The browser lays out only the tables that are in view, so a long section is several.
const ROWS_PER_TABLE: usize = 200;

impl Comparison<'_> {
    /// Writes a page with the outliers, then a matrix of checks by leg that can be searched and filtered.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        let out = &mut out;
        let (style, legs, summary) = (include_str!("page.css"), self.legs.len(), self.summary());
        writeln!(
            out,
            r#"<!DOCTYPE html>
<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>faultpad comparison</title>
<style>{style}</style>
<body style="--legs:{legs}">
<h1>Comparison</h1>
<p>{summary}</p>
<table id=legs><tr><th>Leg<th>Build<th>Target<th>Context<th>Guard<th>Totals<th>Run</tr>"#
        )?;
        self.legs.iter().try_for_each(|leg| write_leg(out, leg))?;
        writeln!(out, "</table>")?;
        self.write_disagreements(out)?;
        writeln!(
            out,
            r#"<main><div id=bar><search>
<input id=query type=search aria-label=Search placeholder="Search ids, statuses and details">
<label><input id=only type=checkbox> Disagreements only</label>
<output id=shown></output>
</search><table><tr><th scope=col>Check</th>"#
        )?;
        self.legs
            .iter()
            .try_for_each(|leg| write!(out, "<th scope=col>{}</th>", Escaped(&leg.name)))?;
        writeln!(out, "</tr></table></div>")?;
        self.groups.iter().try_for_each(|group| self.write_group(out, group))?;
        writeln!(out, "</main>\n<script>{}</script>\n</html>", include_str!("page.js"))
    }

    fn write_disagreements(&self, out: &mut impl Write) -> io::Result<()> {
        for (heading, _, rows) in self.disagreements() {
            let open = if rows.len() <= 20 { " open" } else { "" };
            writeln!(out, "<details{open}><summary>{}</summary><ul>", Escaped(&heading))?;
            for row in rows {
                writeln!(out, "<li><a href=\"#c{row}\">{}</a></li>", Escaped(self.rows[row].id))?;
            }
            writeln!(out, "</ul></details>")?;
        }
        Ok(())
    }

    fn write_group(&self, out: &mut impl Write, group: &Group<'_>) -> io::Result<()> {
        let (name, title) = (Escaped(group.name()), Escaped(&group.section.title));
        let size = Count(group.rows.len(), "check");
        write!(
            out,
            "<section><table class=totals><tr><th scope=row><h2>{name} <span>{title}</span></h2>{size}</th>"
        )?;
        for counts in &group.counts {
            write!(out, "<td>")?;
            counts.occurred().try_for_each(|(outcome, count)| {
                write!(out, "<span class={outcome}>{count} {outcome}</span> ")
            })?;
            write!(out, "</td>")?;
        }
        writeln!(out, "</tr></table>")?;
        for rows in group.rows.chunks(ROWS_PER_TABLE) {
            writeln!(out, "<div class=rows style=\"--rows:{}\"><table>", rows.len())?;
            rows.iter().try_for_each(|&row| self.write_row(out, row))?;
            writeln!(out, "</table></div>")?;
        }
        writeln!(out, "</section>")
    }

    fn write_row(&self, out: &mut impl Write, row: usize) -> io::Result<()> {
        let agreement = self.rows[row].agreement;
        if agreement.is_disagreement() {
            write!(out, "<tr id=c{row} class=differs>")?;
        } else {
            out.write_all(b"<tr>")?;
        }
        write!(out, "<th scope=row>{}", Escaped(self.rows[row].id))?;
        for (at, (leg, check)) in self.checks(row).enumerate() {
            match check {
                Some(check) => write_cell(out, leg, &check, agreement == Agreement::Outlier(at))?,
                None => out.write_all(b"<td class=skip>not run")?,
            }
        }
        out.write_all(b"\n")
    }
}

fn write_leg(out: &mut impl Write, leg: &Leg) -> io::Result<()> {
    let run = &leg.run;
    write!(out, "<tr><th scope=row>{}</th>", Escaped(&leg.name))?;
    let guard = run.guard.as_ref().map_or("", |&(on, _)| if on { "on" } else { "off" });
    for cell in [&run.build, &run.target, &run.context, guard, &totals(run), &leg.ending()] {
        write!(out, "<td>{}</td>", Escaped(cell))?;
    }
    writeln!(out, "</tr>")
}

fn write_cell(
    out: &mut impl Write,
    leg: &Leg,
    check: &Check<'_>,
    is_outlier: bool,
) -> io::Result<()> {
    for part in ["<td class=", check.outcome.as_str(), ">", &Escaped(check.status).to_str()] {
        out.write_all(part.as_bytes())?;
    }
    if is_outlier {
        out.write_all(b" <b>outlier</b>")?;
    }
    if check.outcome != CheckOutcome::Pass {
        let explanation = check.explanation().to_string();
        if !explanation.is_empty() {
            let expected = if check.is_expected() { " (expected)" } else { "" };
            write!(out, " <small>{}{expected}</small>", Escaped(&explanation))?;
        }
    }
    if let Some(retry) = leg.run.retries.get(check.id) {
        write!(out, " <small>retried, at first {}</small>", Escaped(&retry.to_string()))?;
    }
    Ok(())
}

/// Text that makes no markup.
struct Escaped<'a>(&'a str);

impl<'a> Escaped<'a> {
    fn to_str(&self) -> std::borrow::Cow<'a, str> {
        quick_xml::escape::escape(Plain(self.0).to_str())
    }
}

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_str())
    }
}
