//! Sets how the shared library is linked, and puts `faultpad.pc` and the headers beside the libraries.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=include");
    if !cfg!(feature = "host") {
        return Ok(());
    }
    let soname = format!("libfaultpad.so.{}", env!("CARGO_PKG_VERSION_MAJOR"));
    // The kernel and libc keep pointers to the handler and the thread destructor after `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete,-soname,{soname}");

    // Every Rust archive holds its own `floor`, `fmod` and kin. With libm first, a program gets libm's.
    let package = format!(
        "libdir=${{pcfiledir}}\n\
         includedir=${{pcfiledir}}/include\n\n\
         Name: faultpad\n\
         Description: {}\n\
         Version: {}\n\
         Cflags: -I${{includedir}}\n\
         Libs: -lm -L${{libdir}} -lfaultpad\n\
         Libs.private: -lpthread -ldl\n",
        env!("CARGO_PKG_DESCRIPTION"),
        env!("CARGO_PKG_VERSION"),
    );
    // Cargo names only OUT_DIR, which lies somewhere under <libraries>/build.
    let scratch = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let build = scratch.ancestors().find(|folder| folder.ends_with("build"));
    let libraries = build.and_then(|build| build.parent()).unwrap_or(&scratch);
    fs::create_dir_all(libraries.join("include"))?;
    for header in fs::read_dir("include")? {
        let header = header?;
        fs::copy(header.path(), libraries.join("include").join(header.file_name()))?;
    }
    // A program asks the dynamic loader for the soname, which is not the name that Cargo gives.
    #[cfg(unix)]
    match std::os::unix::fs::symlink("libfaultpad.so", libraries.join(soname)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    fs::write(libraries.join("faultpad.pc"), package)
}
