//! `faultpad run`: the built-in suite on this machine, or an eboot under an emulator.

use std::path::PathBuf;
use std::process::ExitCode;

use faultpad_supervisor::{Emulator, Options};

/// Run the built-in suite on this machine, or an eboot under an emulator
#[derive(clap::Args)]
#[command(after_help = "Examples:
  faultpad run --self-test
  faultpad run 035-libc -o report.txt
  faultpad run --baseline known.txt --allow flaky.txt
  faultpad run --cc musl-gcc
  faultpad run --eboot probe/eboot.bin -- shadps4 {}")]
pub struct Command {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    library: Library,
    #[command(flatten)]
    emulator: Option<Emulator>,
}

#[derive(clap::Args)]
#[command(about = None, next_help_heading = "Another C library")]
#[group(multiple = true, conflicts_with_all = ["eboot", "in-process", "no-guard"])]
struct Library {
    /// Test the C library that this compiler links with, such as musl-gcc or 'musl-gcc -static'
    #[arg(long, value_name = "COMMAND")]
    cc: Option<String>,
    /// Test the functions of this shared library, which is loaded in the checks' process alone
    #[arg(long, value_name = "LIBRARY")]
    preload: Option<PathBuf>,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let Some(emulator) = self.emulator else { return run_here(&self.options, &self.library) };
        let status = emulator.run(&self.options);
        faultpad_supervisor::obey_interrupt();
        Ok(status?.into())
    }
}

cfg_if::cfg_if! {
    if #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))] {
        mod compiler;
        mod host;
        use host::run as run_here;
        pub use host::serve_if_asked;
    } else {
        fn run_here(_: &Options, _: &Library) -> anyhow::Result<ExitCode> {
            anyhow::bail!(
                "checks run on the host only under Linux on x86-64 or AArch64; here, give \
                 --eboot FILE and, after --, an emulator's command"
            )
        }

        pub fn serve_if_asked() -> Option<ExitCode> {
            None
        }
    }
}
