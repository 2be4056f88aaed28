//! The last lines of every view: the counts, and how the run ended.

use super::sites::Site;
use crate::CheckOutcome;
use crate::id::CheckKind;
use crate::read::Run;
use crate::text::{BAD, BOLD, Colour, Count, DIM, Plain};

pub(super) fn site_lines(sites: &[Site<'_>], colour: Colour) -> Vec<String> {
    let Some(most) = sites.first() else { return Vec::new() };
    let digits = most.faults.to_string().len();
    let heading = format!("{} ({})", colour.paint(BOLD, "Where sweeps faulted"), sites.len());
    let lines = sites.iter().map(|Site { name, faults, first_case }| {
        format!("  {faults:digits$}  {name}  {}", colour.paint(DIM, Plain(first_case)))
    });
    [String::new(), heading].into_iter().chain(lines).collect()
}

pub(super) fn lines(run: &Run, colour: Colour) -> Vec<String> {
    let [mut self_test_crashes, mut sweep_cases, mut sweep_faults, mut stub_results] = [0_u64; 4];
    for check in
        run.checks().filter(|it| it.outcome.has_result() && it.outcome != CheckOutcome::Skip)
    {
        let crashes = u64::from(check.outcome == CheckOutcome::Crash);
        match CheckKind::of(check.id) {
            CheckKind::SelfTest { .. } => self_test_crashes += crashes,
            CheckKind::Sweep { .. } => {
                (sweep_cases, sweep_faults) = (sweep_cases + 1, sweep_faults + crashes)
            }
            CheckKind::Ordinary => stub_results += u64::from(check.evidence.missing.is_some()),
        }
    }
    let total = colour.paint(BOLD, Count(run.len(), "check"));
    let mut lines = vec![String::new(), format!("{total}: {}", run.counts())];
    if stub_results > 0 {
        lines.push(format!("Missing functions explain {}.", Count(stub_results, "bad result")));
    }
    if self_test_crashes > 0 {
        let crashes = Count(self_test_crashes, "crash");
        lines.push(format!("The guard's self-test caused {crashes} on purpose."));
    }
    if sweep_cases > 0 {
        let cases = Count(sweep_cases, "case");
        lines.push(format!(
            "Sweeps: {sweep_faults} of {cases} faulted. A fault on an invalid argument is an observation, not a broken standard."
        ));
    }
    if !run.ended {
        let (ending, fate) = match run.died_in() {
            Some(check) => (format!("The run died in {}", Plain(check.id)), "never run"),
            None => ("The report stops with no end record".to_owned(), "not reported"),
        };
        let ending = colour.paint(BAD, ending);
        lines.push(match run.unreported() {
            0 => format!("{ending}."),
            unreported => format!("{ending}; {} {fate}.", Count(unreported, "check")),
        });
    }
    lines
}
