//! The suite calls every ISO C and POSIX function that a PS4 exports, or says why not.

use std::collections::BTreeSet;

use assert_cmd::Command;
use faultpad_tests::checked_in;

/// The headers of C11 and POSIX.1-2008 that declare a function of `data/imports.tsv`.
const HEADERS: &str = "aio arpa/inet ctype dirent dlfcn fcntl fenv inttypes libgen locale math poll
    pthread sched semaphore setjmp signal spawn stdio stdlib string strings sys/mman sys/resource
    sys/select sys/socket sys/stat sys/statvfs sys/time sys/uio sys/wait syslog termios time uchar
    unistd utime wchar wctype";

/// The names in the first column of a table under `data/`.
fn names_in(table: &str) -> BTreeSet<String> {
    let text = checked_in(table);
    let rows = text.lines().filter(|line| !line.starts_with('#'));
    let names =
        rows.map(|row| row.split_once('\t').filter(|(_, rest)| !rest.is_empty()).expect(row).0);
    names.flat_map(str::split_whitespace).map(String::from).collect()
}

/// Which names are standard is the word of this machine's headers, with no extension turned on.
fn standard_exports() -> BTreeSet<String> {
    let source: String =
        HEADERS.split_whitespace().map(|it| format!("#include <{it}.h>\n")).collect();
    let run = Command::new("cc")
        .args(["-std=c11", "-D_XOPEN_SOURCE=700", "-E", "-dD", "-P", "-x", "c", "-"])
        .write_stdin(source)
        .assert()
        .success();
    let declarations = String::from_utf8_lossy(&run.get_output().stdout);
    let is_no_name = |it: char| !it.is_alphanumeric() && it != '_';
    let called: BTreeSet<_> = declarations
        .split('(')
        .filter_map(|before| before.trim_end().rsplit(is_no_name).next())
        .collect();
    let mut exports = names_in("data/imports.tsv");
    exports.retain(|name| called.contains(name.as_str()));
    exports
}

#[test]
fn every_standard_function_is_called_or_listed_with_a_reason() {
    std::hint::black_box(&faultpad_checks::SUITE);
    let called: BTreeSet<_> = faultpad_core::declared_names().collect();
    let mut standard = standard_exports();
    assert!(standard.len() > 700, "only {} standard functions were found", standard.len());
    standard.retain(|name| !called.contains(name.as_str()));
    let listed = names_in("data/unchecked.tsv");
    let differences = Vec::from_iter(standard.symmetric_difference(&listed));
    assert!(
        differences.is_empty(),
        "each needs either a check or a row in data/unchecked.tsv: {differences:?}"
    );
}
