//! Builds a Rust crate into an ELF that can be packed, with stable Cargo and no C compiler.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use serde_json::Value;

/// The built-in suite's package.
const BUILT_IN: &str = "faultpad-eboot";
/// Its `core` has the console's calling convention, and is built for the first x86-64.
const TARGET: &str = "x86_64-unknown-linux-gnu";

/// These replace every flag from the environment and from Cargo's configuration.
const RUSTFLAGS: &[&str] = &[
    "--cfg=faultpad_eboot",
    "--check-cfg=cfg(faultpad_eboot)",
    // The console's Jaguar has all of this, and so has every machine that runs an emulator.
    "-Ctarget-cpu=x86-64",
    "-Crelocation-model=pic",
    "-Clinker=rust-lld",
    "-Clinker-flavor=ld.lld",
    // What stays undefined, weak or not, becomes an import.
    "-Clink-arg=--unresolved-symbols=ignore-all",
    "-Clink-arg=-zdynamic-undefined-weak",
    // With a free page in front, the packer need not move any address. The PS4 backend adds this
    // base to the addresses that it reports.
    "-Clink-arg=--image-base=0x4000",
    "-Clink-arg=-zmax-page-size=0x4000",
];

/// Each setting is given, so that the workspace's own release profile has no say.
const PROFILE: &[&str] = &[
    "opt-level=2",
    "debug='line-tables-only'",
    "split-debuginfo='off'",
    "strip=false",
    "debug-assertions=false",
    "overflow-checks=false",
    "lto=true",
    "panic='abort'",
    "incremental=false",
    "codegen-units=1",
    "rpath=false",
];

/// Why a probe could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// Cargo could not be started.
    #[error("cannot run cargo; building an eboot needs Rust 1.94 or later, from https://rustup.rs")]
    NoCargo(#[source] io::Error),
    /// There is nothing here to build.
    #[error(
        "{0}\nBuilding an eboot needs a checkout of faultpad, or a probe crate such as a copy of its suite/eboot: run this in one, or name one with --manifest-path or -p"
    )]
    NoProbe(String),
    /// Cargo failed, and has said why on standard error.
    #[error(
        "cargo could not build {0}. A probe is a no_std, no_main program, and needs the standard library for {TARGET} (rustup target add {TARGET})"
    )]
    Failed(String),
}

/// A Cargo package that builds into an eboot.
#[derive(Clone, Debug)]
pub struct Probe {
    name: String,
    manifest: String,
    target_directory: PathBuf,
}

impl Probe {
    /// Finds the package of this name in the manifest's workspace. With no manifest, that is the
    /// workspace of the current folder. With no name, it is the manifest's own package if that
    /// uses the PS4 backend, or else the built-in suite or the workspace's only probe.
    pub fn find(manifest: Option<&Path>, name: Option<&str>) -> Result<Self, BuildError> {
        let nearest = query(&["locate-project"], manifest)?;
        let workspace = query(&["metadata", "--no-deps", "--format-version=1"], manifest)?;
        let packages = || items(&workspace["packages"]);
        let named = |name: &str| packages().find(|package| package["name"] == name);
        let own = packages().find(|package| package["manifest_path"] == nearest["root"]);
        let probes: Vec<_> = packages().filter(|package| is_probe(package)).collect();
        let package = match name {
            Some(name) => named(name).ok_or_else(|| format!("there is no package {name:?} here")),
            None => (own.filter(|own| manifest.is_some() || is_probe(own)))
                .or_else(|| named(BUILT_IN))
                .or_else(|| probes.first().copied().filter(|_| probes.len() == 1))
                .ok_or_else(|| match probes.len() {
                    0 => "no program here depends on faultpad's PS4 backend".into(),
                    count => format!("this workspace has {count} probes"),
                }),
        };
        let package = package.map_err(BuildError::NoProbe)?;
        let name = text(&package["name"]);
        match programs(package) {
            1 => Ok(Self {
                name,
                manifest: text(&package["manifest_path"]),
                target_directory: Path::new(&text(&workspace["target_directory"])).join("eboot"),
            }),
            count => Err(BuildError::NoProbe(format!(
                "the package {name} has {count} programs, and a probe has one"
            ))),
        }
    }

    /// Builds it, and gives the path of the ELF. Cargo's messages go to standard error.
    pub fn build(&self) -> Result<PathBuf, BuildError> {
        let mut cargo = cargo();
        cargo
            .args(["build", "--release", "--bins", "--target", TARGET])
            .args(["--package", &self.name, "--manifest-path", &self.manifest])
            .args(["--message-format=json-render-diagnostics", "--target-dir"])
            .arg(&self.target_directory)
            .args((PROFILE.iter()).map(|setting| format!("--config=profile.release.{setting}")))
            .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"))
            // A wrapper can add flags too, and so can unstable settings in a configuration file.
            .env("RUSTC_WRAPPER", "")
            .env("RUSTC_WORKSPACE_WRAPPER", "")
            .env_remove("RUSTC_BOOTSTRAP")
            .stderr(Stdio::inherit());
        // What a build script's C compiler would read. Set but empty, they beat Cargo's `[env]`.
        for flags in ["CFLAGS", "CXXFLAGS"] {
            let underscored = TARGET.replace('-', "_");
            cargo.env(flags, "");
            cargo.envs(["HOST", "TARGET"].map(|kind| (format!("{kind}_{flags}"), "")));
            cargo.envs([TARGET, &underscored].map(|target| (format!("{flags}_{target}"), "")));
        }
        let output = cargo.output().map_err(BuildError::NoCargo)?;
        // Cargo passes on whatever a procedural macro prints, so not every line is JSON.
        (output.stdout.split(|&byte| byte == b'\n'))
            .filter_map(|line| serde_json::from_slice::<Value>(line).ok())
            .find_map(|message| message["executable"].as_str().map(PathBuf::from))
            .filter(|_| output.status.success())
            .ok_or_else(|| BuildError::Failed(self.name.clone()))
    }
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Runs a Cargo command that answers in JSON.
fn query(arguments: &[&str], manifest: Option<&Path>) -> Result<Value, BuildError> {
    let mut cargo = cargo();
    cargo.args(arguments);
    if let Some(manifest) = manifest {
        cargo.arg("--manifest-path").arg(manifest);
    }
    let output = cargo.output().map_err(BuildError::NoCargo)?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        let message = String::from_utf8_lossy(&output.stderr);
        BuildError::NoProbe(message.trim().trim_start_matches("error: ").into())
    })
}

fn is_probe(package: &Value) -> bool {
    let is_backend = |dependency: &Value| {
        let name = text(&dependency["name"]);
        let selects_ps4 = items(&dependency["features"]).any(|feature| feature == "ps4");
        name == "faultpad-ps4" || name.starts_with("faultpad") && selects_ps4
    };
    programs(package) > 0 && items(&package["dependencies"]).any(is_backend)
}

fn programs(package: &Value) -> usize {
    let targets = items(&package["targets"]);
    targets.filter(|target| target["kind"][0] == "bin").count()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
