//! Times the commands that read reports against `grep -c` on the same bytes, and takes their peak memory.
//!
//! `cargo bench -p faultpad-tests --bench reports` needs about 1.5 GB in the temporary folder.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use faultpad_tests::cost::Cost;

const REPEATS: usize = 5;

const COMMANDS: [&str; 8] = [
    "verify a",
    "diff a b",
    "pretty a",
    "compare a b c",
    "compare --format markdown a b c",
    "compare --format html a b c",
    "export --format junit a",
    "export --format json a",
];

fn main() -> io::Result<()> {
    let faultpad = faultpad_tests::program("faultpad-cli");
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let time = |program: &Path, arguments: &str| {
        let run = || {
            let mut command = Command::new(program);
            command.args(arguments.split(' ')).current_dir(folder).env("LC_ALL", "C");
            // A pipe, because grep stops at its first match when it writes to /dev/null.
            Cost::of(command.stdout(Stdio::piped()), arguments.starts_with("diff").into())
        };
        Cost::best(REPEATS, [&run])[0]
    };

    println!("{:52} {:>10} {:>10} {:>9} {:>9}", "", "ms", "ns a check", "x grep -c", "peak MiB");
    let print = |name: &str, checks: u32, cost: Cost, grep: Cost| {
        let (milliseconds, ratio) = (cost.milliseconds(), cost.over(grep));
        let per_check = milliseconds * 1e6 / f64::from(checks);
        println!(
            "{name:52} {milliseconds:10.1} {per_check:10.0} {ratio:9.2} {:9.1}",
            cost.mebibytes()
        );
    };
    for checks in [100, 100_000, 1_000_000] {
        for (name, failing_every) in [("a", 50), ("b", 75), ("c", 50)] {
            Log { checks, failing_every, prefix: "", suffix: "", noise_bytes: 0 }
                .write(&folder.join(name))?;
        }
        let grep = time(Path::new("grep"), "-c OBS| a");
        for command in COMMANDS {
            print(&format!("{checks} checks: {command}"), checks, time(&faultpad, command), grep);
        }
    }

    let emulator = ("\x1b[0;37m[Tty] <Info> (Game:Main) logger.cpp:52 write: [stdout] ", "\x1b[0m");
    for (checks, style, (prefix, suffix)) in [
        (10_000, "plain", ("", "")),
        (1_000_000, "plain", ("", "")),
        (10_000, "coloured", emulator),
        (1_000_000, "coloured", emulator),
    ] {
        let record_bytes = u64::from(checks) * (100 + 2 * (prefix.len() + suffix.len()) as u64);
        Log {
            checks,
            failing_every: 50,
            prefix,
            suffix,
            noise_bytes: 1_000_000_000 - record_bytes,
        }
        .write(&folder.join("a"))?;
        let grep = time(Path::new("grep"), "-c OBS| a");
        print(
            &format!("1 GB log, {checks} {style} checks: verify"),
            checks,
            time(&faultpad, "verify a"),
            grep,
        );
    }
    Ok(())
}

/// A sound report in sections of a thousand checks, with noise spread evenly between the checks.
struct Log {
    checks: u32,
    failing_every: u32,
    prefix: &'static str,
    suffix: &'static str,
    noise_bytes: u64,
}

impl Log {
    fn write(&self, path: &Path) -> io::Result<()> {
        let Self { checks, failing_every, prefix, suffix, noise_bytes } = *self;
        let mut out = BufWriter::new(File::create(path)?);
        macro_rules! record {
            ($($fields:tt)+) => { writeln!(out, "{prefix}OBS|{}{suffix}", format_args!($($fields)+))? };
        }
        let (sections, mut noise_written) = (checks.div_ceil(1000), 0);
        record!("meta|1|{sections}|{checks}");
        record!("build|dev|host");
        for section in 0..sections {
            record!("section|{section:04}-area|Area {section}|What the area is for.");
            let numbers = section * 1000 + 1..=checks.min(section * 1000 + 1000);
            for n in numbers.clone() {
                record!("try|{section:04}-area/check-{n}|libc|function{}", n % 300);
                while noise_written < noise_bytes * u64::from(n) / u64::from(checks) {
                    let noise = noise(noise_written);
                    noise_written += noise.len() as u64;
                    out.write_all(noise.as_bytes())?;
                }
                match n % failing_every {
                    0 => record!(
                        "res|{section:04}-area/check-{n}|fail|{n:#x}|wanted 0, saw {n}|spec"
                    ),
                    _ => record!("res|{section:04}-area/check-{n}|pass|{n:#x}||spec"),
                }
            }
            let failed = numbers.clone().filter(|n| n % failing_every == 0).count();
            record!("sectiontally|{section:04}-area|{}|0|{failed}|0|0", numbers.count() - failed);
        }
        record!("tally|{}|0|{}|0|0", checks - checks / failing_every, checks / failing_every);
        record!("end|host");
        out.into_inner()?.sync_all()
    }
}

fn noise(n: u64) -> String {
    match n % 4 {
        0 => format!(
            "\x1b[0;37m[Kernel.Vmm] <Info> (Game:Main) memory.cpp:188 Map: address = {n:#x}, flags = 0x10\x1b[0m\n"
        ),
        1 => format!("<118>[Service] Opened /app0/data/level{n}.bin for reading\n"),
        2 => format!(
            "[Render] <Warning> (GpuThread) pipeline.cpp:{}: unsupported OP_BLEND | state {n}\n",
            n % 999
        ),
        _ => format!("### <{n}> ERROR: no such module\n"),
    }
}
