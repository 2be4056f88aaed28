//! Builds a Rust crate into an ELF that can be packed, with stable Cargo and no C compiler.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use cargo_metadata::camino::Utf8PathBuf;
use cargo_metadata::{Dependency, Message, MetadataCommand, Package};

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
    // With a free page in front, the packer need not move any address.
    "-Clink-arg=--image-base=0x4000",
    "-Clink-arg=-zmax-page-size=0x4000",
];

/// Each setting is given, so that the workspace's own release profile has no say. A probe spends its
/// time in the platform, so these favour a quick build.
const PROFILE: &[&str] = &[
    "opt-level=1",
    "debug='line-tables-only'",
    "split-debuginfo='off'",
    "strip=false",
    "debug-assertions=false",
    "overflow-checks=false",
    "lto='off'",
    "panic='abort'",
    "incremental=true",
    "codegen-units=64",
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
    manifest: Utf8PathBuf,
    target_directory: Utf8PathBuf,
}

impl Probe {
    /// Finds the package of this name in the manifest's workspace. With no manifest, that is the
    /// workspace of the current folder. With no name, it is the manifest's own package if that
    /// uses the PS4 backend, or else the built-in suite or the workspace's only probe.
    pub fn find(manifest: Option<&Path>, name: Option<&str>) -> Result<Self, BuildError> {
        let mut metadata = MetadataCommand::new();
        if let Some(manifest) = manifest {
            metadata.manifest_path(manifest);
        }
        let workspace = metadata.no_deps().exec().map_err(unreadable_workspace)?;
        let packages = || workspace.packages.iter();
        let named = |name: &str| packages().find(|package| package.name == name);
        let own_manifest = own_manifest(manifest);
        let own =
            packages().find(|package| package.manifest_path.canonicalize().ok() == own_manifest);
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
        let name = package.name.to_string();
        match programs(package) {
            1 => Ok(Self {
                name,
                manifest: package.manifest_path.clone(),
                target_directory: workspace.target_directory.join("eboot"),
            }),
            count => Err(BuildError::NoProbe(format!(
                "the package {name} has {count} programs, and a probe has one"
            ))),
        }
    }

    /// Builds it, and gives the path of the ELF. Cargo's messages go to standard error.
    pub fn build(&self) -> Result<PathBuf, BuildError> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo
            .args(["build", "--release", "--bins", "--target", TARGET])
            .args(["--package", &self.name, "--manifest-path", self.manifest.as_str()])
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
        let executable = |message| match message {
            Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
            _ => None,
        };
        (Message::parse_stream(&output.stdout[..]).find_map(executable))
            .filter(|_| output.status.success())
            .map(PathBuf::from)
            .ok_or_else(|| BuildError::Failed(self.name.clone()))
    }
}

/// The manifest that was named, or else the nearest one above the current folder, as Cargo finds it.
fn own_manifest(named: Option<&Path>) -> Option<PathBuf> {
    match named {
        Some(manifest) => manifest.canonicalize().ok(),
        None => (env::current_dir().ok()?.ancestors())
            .find_map(|folder| folder.join("Cargo.toml").canonicalize().ok()),
    }
}

fn unreadable_workspace(error: cargo_metadata::Error) -> BuildError {
    match error {
        cargo_metadata::Error::Io(error) => BuildError::NoCargo(error),
        cargo_metadata::Error::CargoMetadata { stderr } => {
            BuildError::NoProbe(stderr.trim().trim_start_matches("error: ").into())
        }
        other => BuildError::NoProbe(other.to_string()),
    }
}

fn is_probe(package: &Package) -> bool {
    let is_backend = |Dependency { name, features, .. }: &Dependency| {
        let selects_ps4 = features.iter().any(|feature| feature == "ps4");
        name == "faultpad-ps4" || name.starts_with("faultpad") && selects_ps4
    };
    programs(package) > 0 && package.dependencies.iter().any(is_backend)
}

fn programs(package: &Package) -> usize {
    package.targets.iter().filter(|target| target.is_bin()).count()
}
