//! A damaged file is refused, or still gives an eboot that keeps the console's rules.

use faultpad_pack::Error;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::eboot::Eboot;
use crate::linked::Program;
use crate::{CODE_HEADER, DATA_HEADER, pack, sample, seeded};

fn patched(offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut elf = sample();
    elf[offset..][..bytes.len()].copy_from_slice(bytes);
    elf
}

#[test]
fn every_truncation_is_called_one() {
    let elf = sample();
    for length in 4..elf.len() {
        let outcome = pack(&elf[..length]);
        assert!(matches!(outcome, Err(Error::Truncated(_))), "{length}: {outcome:?}");
    }
}

#[test]
fn each_refusal_names_its_cause() {
    let word = |offset, value: u64| patched(offset, &value.to_le_bytes());
    let relocation = |kind, symbol| {
        let mut program = Program::new(["_exit"], 0);
        program.relocations.push((kind, symbol, 0));
        program.link().0
    };
    let cases = [
        (Vec::new(), "not an ELF file"),
        (pack(&sample()).unwrap().eboot, "already a PS4 executable"),
        (patched(16, &[0x18, 0xFE]), "already a PS4 executable"),
        (patched(4, &[1]), "not for x86-64"),
        (patched(18, &[183]), "not for x86-64"),
        (word(24, 0), "no entry point"),
        (word(24, 0x1800), "no entry point"),
        (patched(DATA_HEADER + 4, &[7]), "both writable and executable"),
        (word(DATA_HEADER + 16, 0x100), "two segments overlap"),
        (word(DATA_HEADER + 16, 0x800), "code and data share a page"),
        (word(DATA_HEADER + 16, 1 << 30), "over 64 MiB of padding"),
        (word(DATA_HEADER + 40, 1 << 31), "2 GiB of memory"),
        (word(CODE_HEADER + 40, u64::MAX), "impossible address or size"),
        (patched(DATA_HEADER + 4, &[4]), "it would change code or constants"),
        (relocation(99, 1), "type 99 at 0x1808"),
        (relocation(5, 1), "does not copy a library's variables"),
        (relocation(18, 1), "thread-local storage"),
        (relocation(1, 1 << 30), "names a missing symbol"),
        (Program::new(["x".repeat(4096)], 0).link().0, "under 4096 bytes"),
    ];
    for (elf, cause) in cases {
        let message = pack(&elf).expect_err(cause).to_string();
        assert!(message.contains(cause), "wanted {cause:?}, saw {message:?}");
    }
}

fn awkward_word() -> impl Strategy<Value = u64> {
    let near_a_power =
        (0..64_u32, -8..=8_i64).prop_map(|(bit, by)| (1_u64 << bit).wrapping_add_signed(by));
    // Small numbers are the tags and types; 35 and 36 turn a table into packed relocations.
    prop_oneof![0..40_u64, 0..0x2000_u64, near_a_power, any::<u64>()]
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn damaged_fields_never_panic(
        edits in prop::collection::vec((any::<Index>(), select(&[1, 2, 4, 8][..]), awkward_word()), 1..6)
    ) {
        let mut elf = sample();
        for (place, size, value) in edits {
            let offset = place.index(elf.len() / size) * size;
            elf[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        match pack(&elf) {
            Ok(application) => prop_assert!(Eboot::read(&application.eboot).entry > 0),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }
}
