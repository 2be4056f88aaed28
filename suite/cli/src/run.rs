//! `faultpad run`: the built-in suite on this machine, or an eboot under an emulator.

use std::process::ExitCode;

use faultpad_supervisor::{Emulator, Options};

/// Run the built-in suite on this machine, or an eboot under an emulator
#[derive(clap::Args)]
#[command(after_help = "Examples:
  faultpad run --self-test
  faultpad run 035-libc -o report.txt
  faultpad run --baseline known.txt --allow flaky.txt
  faultpad run --eboot probe/eboot.bin -- shadps4 {}")]
pub struct Command {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    emulator: Option<Emulator>,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Some(emulator) = self.emulator else { return run_here(&self.options) };
        let status = emulator.run(&self.options);
        faultpad_supervisor::obey_interrupt();
        Ok(status?.into())
    }
}

cfg_if::cfg_if! {
    if #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))] {
        // The C library is under test, so no expected value and no report may depend on it.
        faultpad_harness::hal::memory_functions!();

        fn run_here(options: &Options) -> anyhow::Result<ExitCode> {
            Ok(faultpad_harness::run_with(&faultpad_checks::SUITE, options, None))
        }
    } else {
        fn run_here(_: &Options) -> anyhow::Result<ExitCode> {
            anyhow::bail!(
                "checks run on the host only under Linux on x86-64 or AArch64; here, give \
                 --eboot FILE and, after --, an emulator's command"
            )
        }
    }
}
