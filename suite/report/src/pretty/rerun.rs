//! The command that runs one check again.

use super::Options;
use crate::id::{self, CheckKind};
use crate::read::Run;
use crate::text::shell_word;

/// The command for this check, and for the culprits without which it does not go wrong.
pub(super) fn command(run: &Run, id: &str, options: &Options) -> Option<String> {
    let culprits = run.culprits.get(id).into_iter().flatten().map(String::as_str);
    let (mut words, mut flags) = (Vec::new(), Vec::new());
    for id in culprits.chain([id]) {
        // No suite of ours has a check with an invalid id, and it might pass for an option.
        id::validate_check(id).ok()?;
        words.push(shell_word(id));
        flags.extend(match CheckKind::of(id) {
            CheckKind::Ordinary => None,
            CheckKind::SelfTest { number: None } => Some("--self-test".to_owned()),
            CheckKind::SelfTest { number: Some(number) } => Some(format!("--self-test={number}")),
            CheckKind::Sweep { .. } => Some("--sweep".to_owned()),
        });
    }
    flags.dedup();
    let arguments = [words, flags].concat().join(" ");
    let template = options.rerun.as_deref().unwrap_or(match run.target.as_str() {
        "" | "host" if run.build.is_empty() || run.build.starts_with("faultpad-") => "faultpad run",
        // `faultpad run` has only the built-in suite.
        "" | "host" => "PROGRAM",
        _ => "faultpad run {id} --eboot eboot.bin -- EMULATOR {}",
    });
    Some(match template.split_once("{id}") {
        Some((before, after)) => format!("{before}{arguments}{after}"),
        None => format!("{template} {arguments}"),
    })
}
