//! The packer as a library, on programs that the tests write themselves.

mod contents;
mod damage;
mod eboot;
mod folder;
mod linked;

use faultpad_pack::{Application, Error, Options};
use proptest::test_runner::{Config, RngSeed};

/// Offsets of a program's program headers.
const CODE_HEADER: usize = 0x40;
const DATA_HEADER: usize = 0x78;

fn pack(elf: &[u8]) -> Result<Application, Error> {
    Application::pack(elf, &Options::default())
}

/// A small program that packs.
fn sample() -> Vec<u8> {
    linked::Program::new(["sceKernelWrite", "strlen"], 2).link().0
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}
