//! From the command line to the guest's first instruction.

use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;

use crate::bindings::{self, Bindings};
use crate::boundary::{Functions, stub};
use crate::image::{self, Image, Kind};
use crate::kernel::{self, files, memory, process, signals, threads};
use crate::profile::Profile;
use crate::{clib, interruptions, kyty, plants, wrapping};

/// Runs an eboot.bin on Linux against a stand-in libkernel.
#[derive(Parser)]
#[command(name = "faultpad-loader", version)]
struct Options {
    /// The platform to model
    #[arg(long, value_name = "NAME")]
    profile: Profile,
    /// Mount this folder as /data, in place of a temporary one
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Mount this folder as /download0, in place of the one of /data
    #[arg(long, value_name = "DIR")]
    download: Option<PathBuf>,
    /// Kill the guest once it has written this many bytes to files
    #[arg(long, value_name = "BYTES")]
    kill_after: Option<usize>,
    /// Drop what the guest writes to a file and does not sync, as a crash of the system would
    #[arg(long, conflicts_with = "kill_after")]
    lose_unsynced: bool,
    /// Record which functions are called through an import, and which through dlsym's pointer
    #[arg(long, value_name = "FILE")]
    calls: Option<PathBuf>,
    /// Make a platform thread fault with no pad, as the profile of that name does
    #[arg(long)]
    stray_thread: bool,
    /// Put a bug into the stand-in
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(plants::names()))]
    plant: Option<String>,
    /// Make this one function return 0 and do nothing, as the profile of that name does to most
    #[arg(long, value_name = "FUNCTION")]
    hollow: Option<String>,
    /// Leave every import from this library unbound
    #[arg(long, value_name = "LIBRARY")]
    without: Option<String>,
    /// The most writable memory that the process may map
    #[arg(long, value_name = "MIB", default_value_t = 3072)]
    memory: u32,
    /// The eboot, whose folder is mounted as /app0, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_names = ["EBOOT", "ARG"])]
    command: Vec<OsString>,
}

/// Runs the guest, and returns if all its threads end.
pub fn run() -> Result<()> {
    let mut options = Options::parse();
    options.profile.select();
    let eboot = PathBuf::from(options.command.remove(0));
    process::confine(u64::from(options.memory) << 20).context("cannot set the memory cap")?;

    let refused = || format!("cannot load {}", eboot.display());
    let file = std::fs::read(&eboot).with_context(refused)?;
    let image = Image::parse(&file, Kind::Executable).with_context(refused)?;
    if Profile::is_console() {
        image::check_modules(eboot.parent().unwrap_or(&eboot)).with_context(refused)?;
    }
    let functions = functions(&options)?;
    let mut bindings = Bindings::new(&functions, image.imports());
    if let Some(library) = &options.without {
        bindings.remove_library(library);
    }
    if let Some(path) = &options.calls {
        let recorded = bindings.record_calls(path);
        recorded.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let entry = image.load(&bindings).with_context(refused)?;
    bindings.publish();

    files::mount(&eboot, options.data.as_deref(), options.download.as_deref())?;
    memory::start().context("cannot make a file for direct memory")?;
    signals::start();
    if options.stray_thread || options.profile == Profile::StrayThread {
        process::schedule_stray_thread();
    }
    threads::run_main(entry, argument_block(options.command)?).context("cannot start a thread")
}

/// The stand-in's functions, with those replaced that the options ask for.
fn functions(options: &Options) -> Result<Functions> {
    let mut functions: Functions = kernel::exports().into_iter().chain(clib::exports()).collect();
    bindings::add_underscore_names(&mut functions);
    wrapping::remember(&functions);
    if options.profile == Profile::Kyty {
        kyty::apply(&mut functions);
    }
    if let Some(bytes) = options.kill_after {
        interruptions::kill_after(bytes, &mut functions);
    }
    if options.lose_unsynced {
        interruptions::lose_unsynced_writes(&mut functions);
    }
    if let Some(plant) = &options.plant {
        plants::apply(plant, &mut functions);
    }
    if let Some(name) = options.hollow.as_deref() {
        let function = functions.get_mut(name);
        *function.with_context(|| format!("the stand-in has no function {name} to hollow"))? =
            stub as *const () as usize;
    }
    Ok(functions)
}

/// The address of `argc`, which is followed by `argv` and an empty environment.
fn argument_block(arguments: Vec<OsString>) -> Result<usize> {
    let mut block = vec![0];
    if Profile::current() == Profile::Kyty {
        ensure!(arguments.is_empty(), "Kyty passes no arguments; put them in faultpad.args");
        block.push(c"KytyEmu".as_ptr() as usize);
    } else if arguments.is_empty() || !Profile::emulated() {
        // shadPS4 passes the program's path only in place of arguments.
        block.push(c"/app0/eboot.bin".as_ptr() as usize);
    }
    for argument in arguments {
        block.push(CString::new(argument.into_vec())?.into_raw() as usize);
    }
    block[0] = block.len() - 1;
    block.extend([0, 0]);
    Ok(block.leak().as_ptr() as usize)
}
