//! Running an eboot under an emulator.

mod application;
mod list;
mod process;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use faultpad_report::text::{Plain, shell_word};

use crate::options::seconds;
use crate::outputs::refuse_to_replace;
use crate::{
    DeferredInterrupts, Error, Limits, Options, Outputs, Review, Settings, supervise, with_follower,
};
use process::Processes;

/// An eboot, and the emulator that runs it.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Under an emulator")]
pub struct Emulator {
    /// Run this eboot.bin under the emulator's command, not the built-in suite on this machine
    #[arg(long, value_name = "FILE", required = false, requires = "command")]
    eboot: PathBuf,
    /// How long the emulator may take to reach a first check [default: 120, or --timeout if longer]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "eboot")]
    startup_timeout: Option<Duration>,
    /// When a check is bad only after others, find out which one it takes. This costs some 20 launches
    #[arg(long, requires = "eboot")]
    find_culprits: bool,
    /// The emulator's command, after --. The eboot's path replaces {}, or else is added at the end
    #[arg(last = true, value_name = "COMMAND", requires = "eboot")]
    command: Vec<OsString>,
}

impl Emulator {
    /// Runs the eboot, or lists its checks, and gives the exit status of `faultpad run`.
    pub fn run(&self, options: &Options) -> Result<u8, Error> {
        const STARTUP: Duration = Duration::from_secs(120);
        let check = options.isolation.timeout;
        let limits = Limits { startup: self.startup_timeout.unwrap_or(check.max(STARTUP)), check };
        let eboot = match &self.eboot {
            folder if folder.is_dir() => &folder.join("eboot.bin"),
            file => file,
        };
        if let Some(output) = &options.output {
            refuse_to_replace(output, Some(eboot), "it is the eboot")?;
        }
        let review = Review::prepare(options, Some(self.rerun()))?;
        let elf = eboot.with_added_extension("elf");
        let settings = Settings {
            eboot_elf: Some(&elf),
            names_culprits: self.find_culprits,
            known: &|id| review.known(id),
            ..Settings::for_isolation(&options.isolation, limits)
        };
        let words =
            words(options)?.into_iter().chain(review.known_results().map(|it| it.to_string()));
        let mut processes = Processes::new(&self.command, eboot, words.collect(), settings.jobs)?;
        // With one launch there is no second chance to read the records in another way.
        processes.has_two_streams = options.list || !settings.is_supervised;
        let _interrupts = DeferredInterrupts::start();
        if options.list {
            return list::print(&mut processes, limits);
        }
        let run = |outputs: &mut Outputs| supervise(&mut processes, &settings, outputs);
        with_follower(Outputs::open(options)?, review.follower(), run)
    }

    fn rerun(&self) -> String {
        let quote = |word: &Path| shell_word(&word.to_string_lossy());
        let command: Vec<_> = self.command.iter().map(|word| quote(word.as_ref())).collect();
        format!("faultpad run --eboot {} {{id}} -- {}", quote(&self.eboot), command.join(" "))
    }
}

/// What every launch finds in `faultpad.args`.
fn words(options: &Options) -> Result<Vec<String>, Error> {
    // The file would read these as several words, a comment or an option. No id is like that.
    let is_misread = |filter: &&String| {
        filter.starts_with(['#', '-']) || filter.contains(|c: char| c.is_whitespace())
    };
    if let Some(filter) = options.filters.iter().find(is_misread) {
        let problem = format!("'{}' cannot be passed to an eboot", Plain(filter));
        return Err(Error::Named { action: "use", name: "a filter".into(), problem });
    }
    Ok(options.words().collect())
}
