//! Sets how the shared library is linked, and writes `faultpad.pc` beside the libraries.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if !cfg!(feature = "host") {
        return Ok(());
    }
    // The kernel and libc keep pointers to the handler and the thread destructor after `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete,-soname,libfaultpad.so");

    // Every Rust archive holds its own `floor`, `fmod` and kin. With libm first, a program gets libm's.
    let package = format!(
        "libdir=${{pcfiledir}}\n\
         includedir={}/include\n\n\
         Name: faultpad\n\
         Description: {}\n\
         Version: {}\n\
         Cflags: -I${{includedir}}\n\
         Libs: -lm -L${{libdir}} -lfaultpad\n\
         Libs.private: -lpthread -ldl\n",
        env!("CARGO_MANIFEST_DIR").replace(' ', "\\ "),
        env!("CARGO_PKG_DESCRIPTION"),
        env!("CARGO_PKG_VERSION"),
    );
    // Cargo names only OUT_DIR, which lies somewhere under <libraries>/build.
    let scratch = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let build = scratch.ancestors().find(|folder| folder.ends_with("build"));
    let libraries = build.and_then(|build| build.parent()).unwrap_or(&scratch);
    fs::write(libraries.join("faultpad.pc"), package)
}
