//! `--cc`: linking the built-in suite with a compiler's own C library.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use faultpad_core::abi::Abi;
use faultpad_report::text::Plain;
use object::{Object, ObjectSymbol};

/// Where the release folder keeps the suite's object file, from the folder of this program.
const RELEASED: &str = "../lib/faultpad/suite.o";

/// Older C libraries keep some functions in these. A weak reference does not make the linker keep
/// a shared one.
const LIBRARIES: [&str; 5] = ["-Wl,--no-as-needed", "-lm", "-lpthread", "-ldl", "-lrt"];

/// Makes the program in `folder`, and gives its path.
pub fn link_suite(compiler: &str, folder: &Path) -> Result<PathBuf> {
    let names: BTreeSet<_> = faultpad_core::declared_names().collect();
    let linker = Linker { compiler, program: folder.join("suite") };
    // A weak reference takes nothing from a static library, and a strong one is an error if the
    // function is missing. So a first link finds out which functions a static library has.
    let source = "#include <stdlib.h>\nint main(void) { exit(0); }\n";
    let trace = linker.link(source, None, names.iter().copied(), &["-Wl,--trace-symbol=exit"])?;
    let first = fs::read(&linker.program)?;
    let first = object::File::parse(&*first).context("the compiler did not make an ELF program")?;
    let defined = first.symbols().filter(|symbol| !symbol.is_undefined());
    let present: BTreeSet<_> =
        defined.filter_map(|it| names.get(it.name().ok()?).copied()).collect();
    ensure!(
        first.symbols().next().is_some(),
        "--cc needs a compiler command that does not strip the program"
    );

    let source = main_file(&names, library_in(&trace).unwrap_or(compiler), compiler);
    linker.link(&source, Some(&suite_object()?), present.into_iter(), &[])?;
    Ok(linker.program)
}

struct Linker<'a> {
    compiler: &'a str,
    program: PathBuf,
}

impl Linker<'_> {
    /// Links the program with each of the `wanted` functions that exists, and gives what was printed.
    fn link<'a>(
        &self,
        source: &str,
        object: Option<&Path>,
        wanted: impl Iterator<Item = &'a str>,
        options: &[&str],
    ) -> Result<String> {
        let file = self.program.with_extension("c");
        fs::write(&file, source)?;
        // Through the shell, as `make` runs `$(CC)`. The user's command is the only text in it.
        let output = Command::new("sh")
            .args(["-c", &format!("{} \"$@\"", self.compiler), "sh", "-w", "-o"])
            .args([&self.program, &file])
            .args(object)
            .args(wanted.map(|name| format!("-Wl,-u,{name}")))
            .args(options)
            .args(LIBRARIES)
            .env("LC_ALL", "C")
            .output()
            .context("cannot start the shell")?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() {
            let lines = printed.lines().filter(|line| !line.contains("warning"));
            let lines: String = lines.take(20).map(|line| format!("\n  {}", Plain(line))).collect();
            bail!(
                "`{}` could not link the suite ({}):{lines}",
                Plain(self.compiler),
                output.status
            );
        }
        Ok(printed)
    }
}

/// The file in a line such as `ld: /lib/libc.a(exit.o): definition of exit`.
fn library_in(trace: &str) -> Option<&str> {
    let line = trace.lines().find(|line| line.ends_with("definition of exit"))?;
    line.rsplit(": ").nth(1)?.split('(').next()
}

fn main_file(functions: &BTreeSet<&str>, library: &str, compiler: &str) -> String {
    let mut text = String::from("#define _GNU_SOURCE 1\n");
    let mut line = |line: std::fmt::Arguments<'_>| _ = writeln!(text, "{line}");
    Abi::C_HEADERS.iter().for_each(|header| line(format_args!("#include <{header}>")));
    // The names in C are our own, since the headers declare the real ones with other types.
    for name in functions {
        line(format_args!(
            "extern void faultpad_{name}(void) __asm__(\"{name}\") __attribute__((weak));"
        ));
    }
    line(format_args!(
        "static const struct {{ const char *name; void (*address)(void); }} functions[] = {{"
    ));
    functions.iter().for_each(|name| match *name {
        // The console's `errno`. Inside a static glibc, it is another name for `error`.
        "__error" => line(format_args!("{{\"{name}\", 0}},")),
        _ => line(format_args!("{{\"{name}\", faultpad_{name}}},")),
    });
    line(format_args!(
        "{{0, 0}}}};\nint faultpad_main(int, char **, const void *, const void *, const char *, const char *);"
    ));
    line(format_args!("int main(int count, char **arguments) {{"));
    line(format_args!("const struct {{ const char *name; long value; }} values[] = {{"));
    Abi::C_EXPRESSIONS.iter().for_each(|it| line(format_args!("{{\"{it}\", (long)({it})}},")));
    let [library, compiler] = [library, compiler]
        .map(|it| it.bytes().map(|byte| format!("\\{byte:03o}")).collect::<String>());
    line(format_args!(
        "{{0, 0}}}};\nreturn faultpad_main(count, arguments, values, functions, \"{library}\", \"{compiler}\");\n}}"
    ));
    text
}

/// The release folder's object file, or else one that Cargo builds in this program's checkout.
fn suite_object() -> Result<PathBuf> {
    let released = env::current_exe()?.with_file_name(RELEASED);
    if released.is_file() {
        return Ok(released);
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../any-libc/build");
    ensure!(
        script.is_file(),
        "--cc needs the suite's object file. Use the `faultpad` in the release folder, which has it \
         in lib/faultpad, or one that was built in a checkout that is still there"
    );
    let output = Command::new(&script).stderr(std::process::Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {}", script.display()))?;
    ensure!(
        output.status.success(),
        "--cc needs Cargo to build the suite in {}, and that failed",
        script.with_file_name("").display()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}
