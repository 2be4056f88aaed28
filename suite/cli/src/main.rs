//! The `faultpad` command: arguments and wiring.

mod eboot;
mod reports;
mod run;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Runs crash-tolerant conformance suites and reads their reports.
#[derive(Parser)]
#[command(name = "faultpad", version)]
enum Command {
    Run(run::Command),
    #[command(flatten)]
    Reports(reports::Command),
    #[command(flatten)]
    Eboot(eboot::Command),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(faultpad completions bash)")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    if let Some(status) = run::serve_if_asked() {
        return status;
    }
    let outcome = match Command::parse() {
        Command::Run(command) => command.run(),
        Command::Reports(command) => command.run(),
        Command::Eboot(command) => command.run(),
        Command::Completions { shell } => print_completions(shell),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("faultpad: {error:#}");
        ExitCode::from(2)
    })
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // Buffered, because the generator panics on a write error.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "faultpad", &mut script);
    reports::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
