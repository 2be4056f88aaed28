//! The program that ships: what must be absent from it, and how a report points into it.

use std::fs;

use faultpad_tests::eboot::App;
use iced_x86::{CpuidFeature::*, Decoder, DecoderOptions, Mnemonic, Register};
use object::{Object, ObjectSection, ObjectSymbol};

fn linked_program() -> Vec<u8> {
    fs::read(App::suite().path("eboot.bin.elf")).unwrap()
}

#[test]
fn the_code_suits_a_jaguar_and_leaves_the_kernel_and_tls_alone() {
    // TZCNT, from BMI1, is how compilers spell BSF.
    let early = [INTEL8086, INTEL186, INTEL286, INTEL386, INTEL486, X64, CMOV, MULTIBYTENOP, PAUSE];
    let arithmetic = [FPU, FPU287, FPU387, MMX, SSE, SSE2, BMI1];
    let program = linked_program();
    let program = object::File::parse(&*program).unwrap();
    let text = program.section_by_name(".text").unwrap();
    let mut decoder =
        Decoder::with_ip(64, text.data().unwrap(), text.address(), DecoderOptions::NONE);
    assert!(decoder.can_decode());
    for instruction in &mut decoder {
        let place = format!("{:?} at {:#x}", instruction.code(), instruction.ip());
        let known = |feature| early.contains(feature) || arithmetic.contains(feature);
        assert!(!instruction.is_invalid(), "{place}");
        assert!(instruction.cpuid_features().iter().all(known), "{place}");
        assert_ne!(instruction.mnemonic(), Mnemonic::Int, "{place}");
        assert!(!matches!(instruction.segment_prefix(), Register::FS | Register::GS), "{place}");
    }
}

#[test]
fn it_imports_only_from_libraries_that_every_console_has() {
    const LIBRARIES: &str = "libkernel libSceLibcInternal libSceSystemService libScePosix \
        libSceSysmodule libSceRtc libSceNet libSceHttp libSceFiber libScePngDec libScePngEnc \
        libSceRandom libSceZlib libkernel_module_info";
    const PACKERS_OWN: [&str; 3] =
        ["__ps4_image_start", "__ps4_build_id", "__ps4_process_parameters"];
    let program = linked_program();
    let program = object::File::parse(&*program).unwrap();
    let imports = program.dynamic_symbols().filter(|symbol| symbol.is_undefined());
    let names: Vec<_> = imports.map(|symbol| symbol.name().unwrap()).collect();
    assert!(names.contains(&"__ps4_import.libkernel.sigaction"));
    for name in names.into_iter().filter(|&name| !PACKERS_OWN.contains(&name)) {
        let library = name.strip_prefix("__ps4_import.").and_then(|name| name.split('.').next());
        let is_expected = |library| LIBRARIES.split(' ').any(|expected| expected == library);
        assert!(library.is_some_and(is_expected), "{name}");
        assert!(!name.contains("SyncOnAddress"), "{name} may only be looked up");
    }
}

#[test]
fn a_crash_gives_the_address_of_its_instruction_in_the_linked_program() {
    const UD2: &[u8] = &[0x0F, 0x0B];
    let run = App::suite().run("console", &["--self-test=8", "illegal-instruction"]);
    let (_, address) = run.record("res")[3].split_once(" in eboot.bin+0x").unwrap();
    let address = u64::from_str_radix(address, 16).unwrap();
    let program = linked_program();
    let program = object::File::parse(&*program).unwrap();
    let text = program.section_by_name(".text").unwrap();
    assert_eq!(text.data_range(address, 2).unwrap(), Some(UD2));
}
