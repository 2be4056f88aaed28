//! Tells the build scripts of dependents where the headers are, as `DEP_FAULTPAD_INCLUDE`.

fn main() {
    println!("cargo::metadata=include={}/include", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
}
