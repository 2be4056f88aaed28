//! Runs an `eboot.bin` natively on x86-64 Linux against a stand-in libkernel: see `docs/loader.md`.
//!
//! Nothing here is shared with the PS4 backend or the packer, since one mistake on both sides
//! would pass every test.

cfg_if::cfg_if! {
    if #[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))] {
        #[macro_use]
        mod boundary;
        #[macro_use]
        mod wrapping;
        mod bindings;
        mod catalogue;
        mod clib;
        mod errno;
        mod harm;
        mod image;
        mod interruptions;
        mod kernel;
        mod kyty;
        mod launch;
        mod monitor;
        mod plants;
        mod profile;

        use launch::run;
    } else {
        fn run() -> anyhow::Result<()> {
            anyhow::bail!("an eboot runs natively, which takes x86-64 Linux with glibc")
        }
    }
}

fn main() -> std::process::ExitCode {
    match run() {
        Ok(()) => std::process::ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("faultpad-loader: {error:#}");
            std::process::ExitCode::from(2)
        }
    }
}
