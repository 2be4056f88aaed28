//! Compiles the C half of the program, as a static or a shared library.

use std::env::var;
use std::process::Command;

fn main() {
    let kind = var("C_KIND").unwrap();
    let link = match kind.as_str() {
        "static" => "ar crs libhalf.a mixed.o",
        _ => r#"gcc -shared mixed.o -L"$C_LIBRARIES" -lfaultpad -o libhalf.so"#,
    };
    let script = format!(r#"gcc -O2 -fPIC -I"$DEP_FAULTPAD_INCLUDE" -c "$C_SOURCE" && {link}"#);
    let out = var("OUT_DIR").unwrap();
    assert!(Command::new("sh").current_dir(&out).args(["-c", &script]).status().unwrap().success());
    println!("cargo::rustc-link-search={out}");
    println!("cargo::rustc-link-lib={kind}=half");
    println!("cargo::rerun-if-env-changed=C_KIND");
}
