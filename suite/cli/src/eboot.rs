//! The subcommands that make an `eboot.bin`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use faultpad_pack::{Application, Options, Probe};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build the built-in suite, or your own probe crate, into a PS4 homebrew eboot.bin
    #[command(after_help = "Examples:
  faultpad build --out probe
  faultpad build --manifest-path my-probe/Cargo.toml --out probe")]
    Build {
        /// The package to build [default: the probe crate here, or in a checkout the built-in suite]
        #[arg(short, long)]
        package: Option<String>,
        /// The Cargo.toml of the probe or of its workspace
        #[arg(long, value_name = "PATH")]
        manifest_path: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Turn a freestanding, position-independent ELF into a PS4 homebrew eboot.bin
    #[command(after_help = "Example:
  gcc -O2 -fPIC -ffreestanding -fno-stack-protector -nostdlib -shared probe.c -o probe.elf
  faultpad pack probe.elf --out probe")]
    Pack {
        /// The linked program. Its undefined symbols become imports
        elf: PathBuf,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(clap::Args)]
pub struct Output {
    /// The application folder, which gets eboot.bin and the other files that a console needs
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// The name that an emulator shows
    #[arg(long, default_value_t = Options::default().title)]
    title: String,
    /// Four capital letters and five digits
    #[arg(long, value_name = "ID", default_value_t = Options::default().title_id)]
    title_id: String,
    /// The SDK version that the program declares, in hexadecimal
    #[arg(long, value_name = "HEX", value_parser = hexadecimal)]
    #[arg(default_value = default_sdk_version())]
    sdk_version: u32,
}

fn default_sdk_version() -> &'static str {
    format!("{:#010x}", Options::default().sdk_version).leak()
}

fn hexadecimal(text: &str) -> Result<u32, &'static str> {
    u32::from_str_radix(text.to_lowercase().trim_start_matches("0x"), 16)
        .map_err(|_| "wanted up to eight hexadecimal digits, such as 0x01000051")
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Build { package, manifest_path, output } => {
                let probe = Probe::find(manifest_path.as_deref(), package.as_deref())?;
                output.pack(&probe.build()?)?;
            }
            Self::Pack { elf, output } => output.pack(&elf)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Output {
    fn pack(self, elf: &Path) -> anyhow::Result<()> {
        let options =
            Options { title: self.title, title_id: self.title_id, sdk_version: self.sdk_version };
        let name = elf.display();
        let contents = fs::read(elf).with_context(|| format!("cannot read {name}"))?;
        let application = Application::pack(&contents, &options)
            .with_context(|| format!("cannot pack {name}"))?;
        let eboot = self.out.join(Application::EBOOT);
        let is_input =
            eboot.canonicalize().is_ok_and(|eboot| elf.canonicalize().ok() == Some(eboot));
        ensure!(!is_input, "the output would replace {name} itself; choose another folder");
        application.write(&self.out)?;

        let moved = match application.shift {
            0 => String::new(),
            shift @ 1.. => format!(", whose addresses moved up by {shift:#x}"),
            shift => format!(", whose addresses moved down by {:#x}", -shift),
        };
        writeln!(std::io::stderr(), "wrote {} from {name}{moved}", eboot.display())?;
        Ok(())
    }
}
