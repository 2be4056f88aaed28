//! Times packing against the SHA-256 of the output, which the container demands of any packer.

#[path = "../tests/pack/linked.rs"]
mod linked;

use std::hint::black_box;
use std::time::{Duration, Instant};

use faultpad_pack::{Application, Options};
use sha2::{Digest, Sha256};

fn fastest<T>(mut work: impl FnMut() -> T) -> Duration {
    let times = (0..15).map(|_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    });
    times.min().expect("it ran")
}

fn main() {
    println!("imports  relocations  eboot bytes        pack  pack / SHA-256");
    for (imports, pointers) in [(30, 300), (2_000, 50_000), (40_000, 1_000_000)] {
        let names = (0..imports).map(|index| format!("__ps4_import.libkernel.function{index}"));
        let (elf, _) = linked::Program::new(names, pointers).link();
        let pack = || Application::pack(&elf, &Options::default()).expect("it packs");
        let eboot = pack().eboot;
        let (packing, hashing) = (fastest(pack), fastest(|| Sha256::digest(&eboot)));
        let (size, ratio) = (eboot.len(), packing.div_duration_f64(hashing));
        println!("{imports:7}  {pointers:11}  {size:11}  {packing:10.2?}  {ratio:14.2}");
    }
}
