//! Guests written in assembly, and the runs that they make.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use assert_cmd::Command;
use tempfile::TempDir;

use crate::builder::{Elf, Program};

/// Assembles a guest, which exits after the first lines; those after `;` are its subroutines. Labels
/// 2 to 6 are free, r15 points to zeroed scratch memory, r14 to `argc`, and these macros exist:
///
/// - `sys NAME, ARG…` calls an import. An argument is a number, a register or a sum of them.
/// - `try NAME, ARG…` does the same, and shows the 32-bit result.
/// - `slot REGISTER, NAME` loads an import's address, and `text REGISTER, "…"` a string's.
/// - `show VALUE` adds 64 bits to [`Run::shown`], and `errno` shows that.
/// - `handle SIGNAL, LABEL, FLAGS` installs a handler.
macro_rules! guest {
    ($($line:literal)* $(; $($subroutine:literal)*)?) => {{
        #[allow(unsafe_code)]
        #[unsafe(naked)]
        extern "C" fn code() -> $crate::guest::Code {
            std::arch::naked_asm!(
                include_str!("prologue.s"),
                $($line,)*
                "text rdi, \"exit\"; sys sceSystemServiceLoadExec",
                $($($subroutine,)*)?
                "8: .purgem text; .purgem slot; .purgem pass; .purgem sys; .purgem show",
                ".purgem try; .purgem errno; .purgem handle",
            )
        }
        code().program()
    }};
}

/// Where a guest's machine code lies in the test program.
#[repr(C)]
pub struct Code(*const u8, *const u8);

impl Code {
    /// Turns each use of `slot` into an import.
    pub fn program(self) -> Program {
        const MARK: &[u8] = b"\x7F\x7F\x7F\x7F\xEB";
        #[allow(unsafe_code)]
        // SAFETY: these are two labels in one function of this program.
        let text = unsafe { std::slice::from_raw_parts(self.0, self.1.addr() - self.0.addr()) };
        let mut program = Program::new(text);
        for at in (0..text.len()).filter(|&at| text[at..].starts_with(MARK)) {
            let name = std::str::from_utf8(&text[at + 6..][..text[at + 5].into()]).unwrap();
            let distance = program.import(name) as u32 - (at as u32 + 4);
            program.text[at..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        program
    }
}

/// How a run went.
pub struct Run {
    pub shown: Vec<i64>,
    /// The exit status, or 128 plus the Linux signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn assert(&self, shown: &[i64], status: i32) {
        assert_eq!((&self.shown[..], self.status), (shown, status), "{}", self.stderr);
    }
}

pub const MODULES: [&str; 2] = ["app/sce_module/libc.prx", "app/sce_module/libSceFios2.prx"];

/// A folder with `app` and `data` in it.
pub struct Site(pub TempDir);

impl Site {
    pub fn new(eboot: &[u8]) -> Self {
        let site = Self(TempDir::new().unwrap());
        for folder in ["app/sce_module", "data"] {
            std::fs::create_dir_all(site.0.path().join(folder)).unwrap();
        }
        for module in MODULES {
            std::fs::write(site.0.path().join(module), Elf::module().wrap()).unwrap();
        }
        std::fs::write(site.0.path().join("app/eboot.bin"), eboot).unwrap();
        site
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_faultpad-loader"));
        command.current_dir(self.0.path()).timeout(Duration::from_secs(120));
        command
    }

    /// `options` are the profile's name and any more words for the loader.
    pub fn run(&self, options: &str, arguments: &[&str]) -> Run {
        let mut command = self.command();
        command.arg("--profile").args(options.split(' ')).args(["--data", "data", "app/eboot.bin"]);
        let output = command.args(arguments).output().unwrap();
        let shown = std::fs::read(self.0.path().join("data/shown")).unwrap_or_default();
        Run {
            shown: shown.as_chunks().0.iter().copied().map(i64::from_le_bytes).collect(),
            status: output
                .status
                .code()
                .or(output.status.signal().map(|signal| 128 + signal))
                .unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Program {
    pub fn site(&self) -> Site {
        Site::new(&self.link().wrap())
    }

    pub fn run(&self, options: &str) -> Run {
        self.site().run(options, &[])
    }
}

/// The status of a run that a Linux signal ended.
pub const fn killed(signal: i32) -> i32 {
    128 + signal
}

/// What an `sce` function returns for an error number.
pub const fn sce(error: i32) -> i64 {
    (0x8002_0000_u32 as i32 + error) as i64
}
