//! What closes the view: the checks that need a look, how to rerun each, and the totals.

use std::io::{self, Write};

use super::Options;
use super::listing::write_check;
use crate::CheckOutcome;
use crate::id::{self, CheckKind};
use crate::read::{Check, Run};
use crate::text::{BAD, BOLD, Count, DIM, Plain, WARNING, shell_word};

pub(super) fn write(out: &mut impl Write, run: &Run, options: &Options) -> io::Result<()> {
    let colour = options.colour;
    let (mut crashed, mut unreturned) = (Vec::new(), Vec::new());
    let (mut self_test_crashes, mut sweep_cases, mut sweep_faults) = (0_u64, 0_u64, 0_u64);
    for check in run.checks() {
        let is_crash = check.outcome == CheckOutcome::Crash;
        match CheckKind::of(check.id) {
            CheckKind::SelfTest { .. } if is_crash => self_test_crashes += 1,
            CheckKind::Sweep { .. } if check.outcome.has_result() => {
                sweep_cases += u64::from(check.outcome != CheckOutcome::Skip);
                sweep_faults += u64::from(is_crash);
            }
            _ if is_crash => crashed.push(check),
            _ if !check.outcome.has_result() => unreturned.push(check),
            _ => {}
        }
    }

    for (position, incident) in run.incident_lines().enumerate() {
        if position == 0 {
            writeln!(out, "\n{}", colour.paint(WARNING, "Outside any check"))?;
        }
        writeln!(out, "  {incident}")?;
    }
    write_retries(out, run, options)?;
    for (heading, checks) in
        [("Crashed, and the run went on", crashed), ("Did not return", unreturned)]
    {
        if !checks.is_empty() {
            writeln!(out, "\n{} ({})", colour.paint(BAD, heading), checks.len())?;
        }
        for check in &checks {
            write_check(out, check, colour)?;
            write_rerun(out, run, check, options)?;
        }
    }

    writeln!(out, "\n{}: {}", colour.paint(BOLD, Count(run.len(), "check")), run.counts())?;
    if self_test_crashes > 0 {
        writeln!(
            out,
            "The guard's self-test caused {} on purpose.",
            Count(self_test_crashes, "crash")
        )?;
    }
    if sweep_cases > 0 {
        writeln!(
            out,
            "Sweeps: {sweep_faults} of {} faulted. A fault on an invalid argument is an observation, not a broken standard.",
            Count(sweep_cases, "case"),
        )?;
    }
    if !run.ended {
        let (ending, fate) = match run.died_in() {
            Some(check) => (format!("The run died in {}", Plain(check.id)), "never run"),
            None => ("The report stops with no end record".to_owned(), "not reported"),
        };
        write!(out, "{}", colour.paint(BAD, ending))?;
        match run.unreported() {
            0 => writeln!(out, ".")?,
            missing => writeln!(out, "; {} {fate}.", Count(missing, "check"))?,
        }
    }
    Ok(())
}

fn write_retries(out: &mut impl Write, run: &Run, options: &Options) -> io::Result<()> {
    if !run.retries.is_empty() {
        writeln!(
            out,
            "\n{} ({})",
            options.colour.paint(BOLD, "Went differently in a fresh process"),
            run.retries.len()
        )?;
    }
    for (id, retry) in &run.retries {
        let now = run.find(id).map_or("not reported", |check| check.status);
        writeln!(out, "  {:8} {}  {}, but at first {retry}", "retry", Plain(id), Plain(now))?;
    }
    Ok(())
}

fn write_rerun(
    out: &mut impl Write,
    run: &Run,
    check: &Check<'_>,
    options: &Options,
) -> io::Result<()> {
    // No suite of ours has such a check, and its id might pass for an option.
    if id::validate_check(check.id).is_err() {
        return Ok(());
    }
    let id = shell_word(check.id);
    let arguments = match CheckKind::of(check.id) {
        CheckKind::Ordinary => id,
        CheckKind::SelfTest { number: None } => format!("{id} --self-test"),
        CheckKind::SelfTest { number: Some(number) } => format!("{id} --self-test={number}"),
        CheckKind::Sweep { .. } => format!("{id} --sweep"),
    };
    let template = options.rerun.as_deref().unwrap_or(match run.target.as_str() {
        "" | "host" if run.build.is_empty() || run.build.starts_with("faultpad-") => "faultpad run",
        // `faultpad run` has only the built-in suite.
        "" | "host" => "PROGRAM",
        _ => "faultpad run {id} --eboot eboot.bin -- EMULATOR {}",
    });
    let command = match template.split_once("{id}") {
        Some((before, after)) => format!("{before}{arguments}{after}"),
        None => format!("{template} {arguments}"),
    };
    writeln!(out, "           {} {command}", options.colour.paint(DIM, "rerun:"))
}
