//! Compiles the library under test.

fn main() {
    println!("cargo::rerun-if-changed=calc.c");
    cc::Build::new().file("calc.c").compile("calc");
}
