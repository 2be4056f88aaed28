//! A run in an eboot that has no supervisor. It keeps its report in a file, continues that report
//! after a death, and tells the owner of the console what is happening.

mod output;
mod relay;
mod report_file;

use core::fmt;
use core::hash::{BuildHasher, Hash, Hasher};

use faultpad_ps4::notify;
use faultpad_report::{Sink, Tally};

use crate::plan::Plan;
use crate::run::{Launch, RunError, Summary};
use crate::words::FRESH;
use output::Output;
use report_file::{EarlierReport, FOLDERS, OutputFile};

/// Where `--list` writes. A console shows no standard output, so there is a file too.
pub fn list_output() -> impl Sink {
    Output::new(FOLDERS.iter().find_map(OutputFile::for_list))
}

/// Continues the unfinished run of this build and these words, or else starts a new one.
pub fn run<'w>(
    plan: &Plan,
    launch: Launch<'_>,
    words: impl Iterator<Item = &'w str> + Clone,
) -> Result<Summary, RunError> {
    let is_fresh = words.clone().any(|word| word == FRESH);
    let (earlier, key) = (EarlierReport::find(), key_of(words));
    let text = earlier.as_ref().map_or(&[][..], EarlierReport::contents);
    let journal = (!is_fresh && has_key(text, key)).then(|| plan.journal(text)).flatten();
    let file = earlier.as_ref().and_then(|earlier| match &journal {
        Some(journal) => earlier.continue_after(journal.kept_bytes),
        None => earlier.replace(),
    });
    let path = earlier.as_ref().map(|earlier| earlier.paths.report.to_bytes().escape_ascii());
    let mut output = Output::new(file);

    let total = plan.check_count();
    let advice = match output.has_file() {
        true => "If the title closes before the tally, start it again.",
        false => NO_FILE,
    };
    if let Some(journal) = &journal {
        let done = journal.progress.next();
        notify(format_args!("faultpad: continuing after {done} of {total} checks. {advice}"));
        // Whoever reads this process's log gets a whole report too.
        output.print(&text[..journal.kept_bytes]);
    } else {
        notify(format_args!("faultpad: running {total} checks. {advice}"));
    }

    let summary = plan.run(Launch { journal, journal_key: Some(key), ..launch }, &mut output)?;
    let counts = counts(summary.tally, total);
    match path.filter(|_| output.has_file()) {
        Some(path) => notify(format_args!("faultpad: finished with {counts}. See {path}")),
        None => notify(format_args!("faultpad: finished with {counts}. {NO_FILE}")),
    }
    Ok(summary)
}

const NO_FILE: &str = "There is no report file, because neither /data nor /download0 can hold it.";

/// What the `journal` record holds. It stands for everything of ours that a result can depend on.
fn key_of<'w>(words: impl Iterator<Item = &'w str>) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    (faultpad_ps4::build_id(), faultpad_ps4::sdk_version()).hash(&mut hasher);
    words.for_each(|word| word.hash(&mut hasher));
    hasher.finish()
}

fn has_key(report: &[u8], key: u64) -> bool {
    let mut lines = report.split(|&byte| byte == b'\n');
    let digits = lines.find_map(|line| line.strip_prefix(b"OBS|journal|0x"));
    digits.and_then(|digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok())
        == Some(key)
}

/// A lost check is in no tally, so those are the checks that are left over.
fn counts(tally: Tally, total: u64) -> impl fmt::Display {
    let Tally { pass, partial, fail, skip, crash, .. } = tally;
    let lost = total.saturating_sub(pass + partial + fail + skip + crash);
    fmt::from_fn(move |out| {
        write!(
            out,
            "{pass} pass, {partial} partial, {fail} fail, {skip} skip, {crash} crash, {lost} lost"
        )
    })
}
