//! The built-in suite through each way of running it, and the commands that make its eboot.

use std::process::{Command, Stdio};

use faultpad_tests::cost::{Cost, fresh};
use faultpad_tests::{loader, program, records, workspace};

fn main() {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (output, title) = (scratch.path().join("output.txt"), scratch.path().join("title"));
    let elf = workspace().join("target/eboot/x86_64-unknown-linux-gnu/release/faultpad-eboot");
    let loader = loader();

    println!("{:66} {:>7} {:>7} {:>8} {:>9}", "faultpad", "checks", "crashes", "ms", "peak MiB");
    for words in [
        "build --out TITLE",
        "pack ELF --out TITLE",
        "run 035-libc/strlen",
        "run --in-process",
        "run",
        "run --in-process --sweep",
        "run --sweep",
        "run --in-process --sweep 950-sweep",
        "run --sweep 950-sweep",
        "run --self-test=1000 000-boot",
        "run --eboot TITLE -- LOADER --profile console",
        "run --sweep 950-sweep --eboot TITLE -- LOADER --profile console",
    ] {
        let run = || {
            let mut command = Command::new(program("faultpad-cli"));
            command.args(words.split(' ').map(|word| match word {
                "TITLE" => title.as_os_str(),
                "ELF" => elf.as_os_str(),
                "LOADER" => loader.as_os_str(),
                word => word.as_ref(),
            }));
            Cost::of(
                command.current_dir(workspace()).stdout(fresh(&output)).stderr(Stdio::null()),
                0,
            )
        };
        let [cost] = Cost::best(10, [&run]);
        let report = std::fs::read_to_string(&output).unwrap();
        let results = records(&report, "res");
        let (checks, crashes) =
            (results.len(), results.iter().filter(|it| it[1] == "crash").count());
        let (time, memory) = (cost.milliseconds(), cost.mebibytes());
        println!("{words:66} {checks:7} {crashes:7} {time:8.1} {memory:9.1}");
    }
}
