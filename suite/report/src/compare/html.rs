//! A comparison, or a single run, as one self-contained page. The templates escape all text.

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

use super::{Agreement, Comparison, Group, NamedRun};
use crate::CheckOutcome;
use crate::functions::{self, Library};
use crate::read::{Check, Evidence};
use crate::text::{Count, Detail, Plain};

/// The browser lays out only the tables that are in view, so a long section is several.
const ROWS_PER_TABLE: usize = 200;

/// A longer list starts folded.
const LONGEST_OPEN_LIST: usize = 20;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

impl Render for Plain<'_> {
    fn render_to(&self, page: &mut String) {
        self.to_str().render_to(page);
    }
}

impl Comparison<'_> {
    /// Writes a page with the outliers, each run's functions by library, and a matrix of all
    /// checks that can be searched and filtered.
    pub fn write_html(&self, mut out: impl Write) -> io::Result<()> {
        let is_single = self.runs.len() == 1;
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { "faultpad " (self.title().to_lowercase()) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body style={ "--runs:" (self.runs.len()) } {
                    h1 { (self.title()) }
                    @if !is_single { p { (self.summary()) } }
                    (runs_table(self.runs))
                    (self.disagreement_lists())
                    @for run in self.runs { (findings(run)) }
                    main {
                        div #bar {
                            search {
                                input #query type="search" aria-label="Search"
                                    placeholder="Search ids, statuses and details";
                                label hidden[is_single] { input #only type="checkbox"; " Disagreements only" }
                                output #shown {}
                            }
                            table { tr {
                                th scope="col" { "Check" }
                                @for run in self.runs { th scope="col" { (Plain(&run.name)) } }
                            } }
                        }
                        @for group in &self.groups { (self.section(group)) }
                    }
                    script { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        writeln!(out, "{}", page.into_string())
    }

    fn disagreement_lists(&self) -> Markup {
        html! {
            @for (heading, _, rows) in self.disagreements() {
                details .links open[rows.len() <= LONGEST_OPEN_LIST] {
                    summary { (heading) }
                    ul { @for row in rows { li { a href={ "#c" (row) } { (Plain(self.rows[row].id)) } } } }
                }
            }
        }
    }

    fn section(&self, group: &Group<'_>) -> Markup {
        html! {
            section {
                table .totals { tr {
                    th scope="row" {
                        h2 { (Plain(group.section.name())) " " span { (Plain(&group.section.title)) } }
                        (Count(group.rows.len(), "check"))
                    }
                    @for counts in &group.counts {
                        td { @for (outcome, count) in counts.occurred() {
                            span class=(outcome) { (count) " " (outcome) } " "
                        } }
                    }
                } }
                @for rows in group.rows.chunks(ROWS_PER_TABLE) {
                    div .rows style={ "--rows:" (rows.len()) } {
                        table { @for &row in rows { (self.row(row)) } }
                    }
                }
            }
        }
    }

    fn row(&self, row: usize) -> Markup {
        let agreement = self.rows[row].agreement;
        let differs = agreement.is_disagreement();
        html! {
            tr id=[differs.then(|| format!("c{row}"))] class=[differs.then_some("differs")] {
                th scope="row" { (Plain(self.rows[row].id)) " " i { (Plain(self.provenance(row))) } }
                @for (at, (run, check)) in self.checks(row).enumerate() {
                    @match check {
                        Some(check) => (cell(run, &check, agreement == Agreement::Outlier(at))),
                        None => td .skip { "not run" },
                    }
                }
            }
            "\n"
        }
    }
}

fn runs_table(runs: &[NamedRun]) -> Markup {
    html! {
        table #runs {
            tr { @for title in ["Report", "Build", "Target", "Context", "C library", "Guard", "Totals", "Run"] {
                th scope="col" { (title) }
            } }
            @for named @ NamedRun { name, run } in runs {
                tr {
                    th scope="row" { (Plain(name)) }
                    @for text in [&run.build, &run.target, &run.context, &run.libc, run.guard_word()] {
                        td { (Plain(text)) }
                    }
                    td { (named.totals()) }
                    td { (named.ending()) }
                }
            }
        }
    }
}

/// One run's incidents and retries, and its functions by library.
fn findings(NamedRun { name, run }: &NamedRun) -> Markup {
    html! {
        details .findings open {
            summary { "Functions by library: " (Plain(name)) }
            @for incident in &run.incidents {
                p .crash { (incident) } (evidence(&incident.evidence, true))
            }
            @for (id, retry) in &run.retries {
                p .crash { (run.retry_line(id)) } (evidence(&retry.evidence, true))
            }
            @for it in functions::by_library(run) { (library(&it)) }
        }
    }
}

fn library(library: &Library<'_>) -> Markup {
    html! {
        details .library {
            summary {
                code { (Plain(library.name)) }
                span .meter aria-hidden="true" {
                    @for (word, count) in library.counts() { span class=(word) style={ "flex:" (count) } {} }
                }
                (library)
            }
            dl {
                @for function in &library.wrong {
                    dt { code { (Plain(function.name)) } " " (function.bad.len()) " of " (Count(function.checks, "check")) }
                    @for check in &function.bad {
                        dd {
                            span class=(check.outcome) { (Plain(check.status)) } " "
                            code { (Plain(check.id)) } " " i { (Plain(check.provenance)) }
                            small { (check.explanation()) }
                            (evidence(check.evidence, false))
                        }
                    }
                }
                @if !library.missing.is_empty() {
                    dt { "Missing" }
                    dd { code { (Plain(&library.missing.join(" "))) } }
                }
            }
        }
    }
}

fn cell(NamedRun { run, .. }: &NamedRun, check: &Check<'_>, is_outlier: bool) -> Markup {
    html! {
        td class=(check.outcome) {
            (Plain(check.status))
            @if is_outlier { " " b { "outlier" } }
            @if check.outcome != CheckOutcome::Pass {
                " " small { (check.explanation()) @if check.is_expected() { " (expected)" } }
            }
            (evidence(check.evidence, false))
            @if run.retries.contains_key(check.id) { " " small { "retry: " (run.retry_line(check.id)) } }
        }
    }
}

/// The first line of the evidence, which unfolds to show the rest.
fn evidence(evidence: &Evidence, is_open: bool) -> Markup {
    html! {
        @match &*evidence.lines(Detail::Full) {
            [] => {},
            [only] => pre .evidence { (only) },
            [first, rest @ ..] => details .evidence open[is_open || !evidence.frames.is_empty()] {
                summary { (first) }
                pre { (rest.join("\n")) }
            },
        }
    }
}
