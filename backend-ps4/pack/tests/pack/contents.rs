//! What an eboot and its `param.sfo` hold.

use faultpad_pack::{Application, Error, Options, nid};
use object::elf::{R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT};
use proptest::prelude::*;

use crate::eboot::{Eboot, MODULE, Slot, number, text};
use crate::linked::{CODE, ENTRY, FILLER, Program, ZEROED_SIZE};
use crate::{DATA_HEADER, pack, sample, seeded};

const FUNCTION: u8 = 0x12;
const VARIABLE: u8 = 0x11;

/// The eboot, and what each of the program's own slots gets.
fn slots(program: &Program) -> (Eboot, Vec<Slot>) {
    let (elf, first) = program.link();
    let application = pack(&elf).unwrap();
    let eboot = Eboot::read(&application.eboot);
    let first = first.wrapping_add_signed(application.shift);
    let own = first..first + 8 * program.relocations.len() as u64;
    let slots = eboot.slots().range(own).map(|(_, slot)| slot.clone()).collect();
    (eboot, slots)
}

#[test]
fn imports_name_their_nid_library_and_module() {
    let names = [
        "strlen",
        "sigaction",
        "__ps4_import.libkernel.sigaction",
        "__ps4_import.libScePosix.mmap",
        "__ps4_import.libkernel.sceKernelSyncOnAddressWait",
        "__stack_chk_guard",
    ];
    let (eboot, slots) = slots(&Program::new(names, 0));
    let expected = [
        ("j4ViWNHEgww#C#C", FUNCTION),
        ("KiJEPEWRyUY#B#B", FUNCTION),
        ("KiJEPEWRyUY#B#B", FUNCTION),
        ("BPE9s9vQQXo#D#B", FUNCTION),
        ("Hc4CaR6JBL0#B#B", FUNCTION),
        ("f7uOxY9mM1U#B#B", VARIABLE),
    ];
    let import = |(name, info): (&str, u8)| Slot::Import(R_X86_64_GLOB_DAT, name.into(), info, 0);
    assert_eq!(slots, expected.map(import));
    assert_eq!(eboot.tag(0x6100_003F), 24 * (2 + 5), "one symbol for both spellings");
    assert_eq!(eboot.named(1), [("libkernel.prx", 0), ("libSceLibcInternal.prx", 0)]);
    assert_eq!(
        eboot.named(0x6100_000F),
        [("libkernel", 0x1_0101), ("libSceLibcInternal", 0x2_0101)]
    );
    assert_eq!(
        eboot.named(0x6100_0015),
        [("libkernel", 0x1_0001), ("libSceLibcInternal", 0x2_0001), ("libScePosix", 0x3_0001)]
    );
}

#[test]
fn only_jump_slots_go_in_the_plt_table_which_is_never_empty() {
    let mut program = Program::new(["sigaction"], 0);
    assert_eq!(slots(&program).0.tag(0x6100_002D), 24);

    program.relocations = vec![(R_X86_64_JUMP_SLOT, 1, 0), (R_X86_64_64, 1, 8)];
    let (eboot, slots) = slots(&program);
    assert_eq!(eboot.tag(0x6100_002D), 24);
    let import = |kind, addend| Slot::Import(kind, "KiJEPEWRyUY#B#B".into(), FUNCTION, addend);
    assert_eq!(slots, [import(R_X86_64_JUMP_SLOT, 0), import(R_X86_64_64, 8)]);
}

#[test]
fn unknown_names_are_all_listed_and_stay_text() {
    let refusal = |names: &[&str]| {
        let elf = Program::new(names.iter().copied(), 0).link().0;
        pack(&elf).unwrap_err().to_string()
    };
    let message = refusal(&["strlen", "helper", "\x1b[2J"]);
    assert!(message.starts_with(r#"no library is known for "\u{1b}[2J", "helper";"#), "{message}");
    for name in ["libkernel_sync_on_address.wait", "libkernel", "libkernel.", ".strlen"] {
        let message = refusal(&[&format!("__ps4_import.{name}")]);
        assert!(message.contains(name) && message.contains("a library that a PS4 has"));
    }
}

#[test]
fn the_process_parameters_point_to_blocks_of_the_right_sizes() {
    let options = Options { sdk_version: 0x0450_8101, ..Options::default() };
    let eboot = Eboot::read(&Application::pack(&sample(), &options).unwrap().eboot);
    let word = |address| number(eboot.memory(), address, 8);
    let follow = |address| match eboot.slots()[&address] {
        Slot::Own(target) => target,
        Slot::Import(..) => panic!("a parameter is an import"),
    };
    let process = eboot.parameters();
    assert_eq!([word(process), word(process + 0x10)], [0x50, 0x0450_8101]);
    let blocks = [0x38, 0x40, 0x48].map(|offset| follow(process + offset));
    assert_eq!(blocks.map(word), [0x90, 0x30, 0x10]);
    let libc = [0x10, 0x20, 0x30, 0x38, 0x60].map(|offset| word(follow(blocks[0] + offset)));
    assert_eq!(libc, [u64::MAX, 1, 0x70, 0x70, 0x38]);
}

#[test]
fn the_process_parameters_avoid_the_gap_before_zeroed_data() {
    let (mut elf, data) = Program::new(["_exit"], 0).link();
    // The data segment's size in the file.
    elf[DATA_HEADER + 32..][..8].fill(0);
    let application = pack(&elf).unwrap();
    let zeroed_end = data.wrapping_add_signed(application.shift) + ZEROED_SIZE;
    assert!(Eboot::read(&application.eboot).parameters() >= zeroed_end);
}

#[test]
fn the_packer_defines_the_start_the_parameters_and_an_id_of_the_build() {
    let names = ["__ps4_image_start", "__ps4_process_parameters", "__ps4_build_id", "_exit"];
    let build_ids = [0, 1].map(|pointers| {
        let (eboot, slots) = slots(&Program::new(names, pointers));
        assert_eq!(slots[..2], [Slot::Own(0), Slot::Own(eboot.parameters())]);
        let Slot::Own(address) = slots[2] else { panic!("the id is an import") };
        number(eboot.memory(), address, 8)
    });
    assert_ne!(build_ids[0], build_ids[1]);
}

#[test]
fn each_module_has_its_name_the_eboots_sdk_version_and_one_function_that_returns_zero() {
    let options = Options { sdk_version: 0x0450_8101, ..Options::default() };
    let modules = Application::pack(&sample(), &options).unwrap().modules;
    for ((path, file), name) in modules.iter().zip(["libc", "libSceFios2"]) {
        assert_eq!(*path, format!("sce_module/{name}.prx"));
        let module = Eboot::read(file);
        assert_eq!((module.elf_type, module.entry), (MODULE, 0));
        let parameters = [0, 8, 16].map(|at| number(module.memory(), module.parameters() + at, 8));
        assert_eq!(parameters, [0x18, 0x1_3C13_F4BF, 0x0450_8101]);
        assert_eq!(module.named(0x6100_000D), [(name, 0x0101)]);
        assert_eq!(module.named(0x6100_0013), [(name, 1)]);

        let initialiser = module.tag(12);
        let function = nid("faultpad_empty_module") + "#A#A";
        assert_eq!(module.exports(), [(&*function, initialiser)]);
        assert_eq!(module.memory()[initialiser as usize..][..3], [0x31, 0xC0, 0xC3]);
    }
}

fn describe(title: &str, title_id: &str) -> Result<Application, Error> {
    let options = Options { title: title.into(), title_id: title_id.into(), ..Options::default() };
    Application::pack(&sample(), &options)
}

#[test]
fn param_sfo_holds_the_title_under_sorted_keys() {
    let title = "é".repeat(63) + "!";
    let sfo = describe(&title, "ABCD12345").unwrap().param_sfo;
    assert_eq!(sfo[..8], *b"\0PSF\x01\x01\0\0");
    let [keys, values, count] = [8, 12, 16].map(|offset| number(&sfo, offset, 4));
    let entries = (0..count).map(|index| {
        let field = |offset, size| number(&sfo, 20 + 16 * index + offset, size);
        let value = &sfo[(values + field(12, 4)) as usize..][..field(8, 4) as usize];
        (text(&sfo, keys + field(0, 2)), &value[..field(4, 4) as usize])
    });
    let entries: Vec<_> = entries.collect();
    assert!(entries.is_sorted());
    for entry in [
        ("APP_TYPE", &b"\x01\0\0\0"[..]),
        ("CONTENT_ID", b"IV0000-ABCD12345_00-FAULTPAD00000000\0"),
        ("DOWNLOAD_DATA_SIZE", b"\0\x01\0\0"),
        ("TITLE", format!("{title}\0").as_bytes()),
        ("TITLE_ID", b"ABCD12345\0"),
    ] {
        assert!(entries.contains(&entry), "{entry:?}");
    }
}

#[test]
fn a_title_or_id_that_does_not_fit_is_refused() {
    for title in ["", "two\nlines", "nul\0", &"é".repeat(64)] {
        assert!(matches!(describe(title, "ABCD12345"), Err(Error::Title(_))));
    }
    for id in ["", "abcd12345", "ABCD1234", "ABCD123456", "ABCé1234", "../A12345"] {
        assert!(matches!(describe("title", id), Err(Error::TitleId(_))));
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    /// Small offsets leave the parameters no room in front of the data.
    #[test]
    fn any_layout_moves_as_a_whole(pointers in 1..800_usize, words in prop_oneof![0..80_u64, 0..512_u64]) {
        let program = Program { data_offset: 8 * words, ..Program::new(["_exit"], pointers) };
        let (elf, first) = program.link();
        let application = pack(&elf).unwrap();
        prop_assert_eq!(&pack(&elf).unwrap(), &application, "the output is reproducible");
        prop_assert_eq!(application.shift % 0x1000, 0);

        let eboot = Eboot::read(&application.eboot);
        let [entry, first] = [ENTRY, first].map(|at| at.wrapping_add_signed(application.shift));
        prop_assert_eq!(eboot.entry, entry);
        prop_assert_eq!(&eboot.memory()[entry as usize..][..2], CODE);
        prop_assert_eq!(number(eboot.memory(), first, 8), 0, "an unbound import reads as null");
        let slots = eboot.slots();
        let data_end = first + 8 + 8 * pointers as u64;
        for address in (first + 8..data_end).step_by(8) {
            prop_assert_eq!(&slots[&address], &Slot::Own(entry));
            prop_assert_eq!(number(eboot.memory(), address, 8), FILLER);
        }
        let owned = first..data_end + ZEROED_SIZE;
        prop_assert!(owned.end <= eboot.end() && !owned.contains(&eboot.parameters()));
    }
}
