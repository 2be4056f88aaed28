//! Every image that a console would refuse is refused, with the cause.

use crate::builder::{DATA, Elf, JUMP_SLOT, LOAD, Program, SCE, SLOTS, Segment};
use crate::guest::{MODULES, Site};

type Cases<T> = [(&'static str, fn(&mut T))];

fn valid() -> Program {
    guest!("show 42")
}

#[track_caller]
fn assert_refused(file: &[u8], cause: &str) {
    let run = Site::new(file).run("console", &[]);
    run.assert(&[], 2);
    assert!(run.stderr.contains(cause), "wanted {cause:?} in {:?}", run.stderr);
}

#[test]
fn the_unchanged_image_runs() {
    valid().run("console").assert(&[42], 0);
}

#[test]
fn only_the_emulator_takes_a_bare_elf() {
    let bare = valid().link().bare();
    assert_refused(&bare, "not a fake-signed SELF");
    Site::new(&bare).run("shadps4-main", &[]).assert(&[42], 0);
}

#[test]
fn a_console_needs_both_modules_and_an_emulator_neither() {
    let mut wrong_parameters = Elf::module();
    wrong_parameters.segments[2].address += 8;
    let cases = [
        (None, "No such file"),
        (Some(valid().link().wrap()), "is not a PS4 module"),
        (Some(wrong_parameters.wrap()), "PT_SCE_MODULE_PARAM needs"),
    ];
    for (module, (contents, cause)) in MODULES.iter().cycle().zip(cases) {
        let site = valid().site();
        let path = site.0.path().join(module);
        match contents {
            Some(contents) => std::fs::write(path, contents).unwrap(),
            None => std::fs::remove_file(path).unwrap(),
        }
        let run = site.run("console", &[]);
        run.assert(&[], 2);
        assert!(run.stderr.contains(&module[4..]) && run.stderr.contains(cause), "{}", run.stderr);
        site.run("shadps4-main", &[]).assert(&[42], 0);
    }
}

#[test]
fn a_damaged_container() {
    let cases: &Cases<Vec<u8>> = &[
        ("not a fake-signed SELF", |file| file.clear()),
        ("the SELF header is truncated", |file| file.truncate(20)),
        ("its header says", |file| file.truncate(0x3000)),
        ("a stored segment is truncated", |file| _ = file.pop()),
        ("header size", |file| file[0x0C] ^= 0x10),
        ("metadata size", |file| file[0x0E] ^= 0x10),
        ("in pairs", |file| file[0x18] += 1),
        ("pair of digests and data", |file| file[0x40] |= 2),
        ("misplaced", |file| file[0x48] += 1),
        ("compressed", |file| file[0x58] += 1),
        ("one digest a block", |file| (file[0x30], file[0x38]) = (16, 16)),
        ("names no program header", |file| file[0x43] = 1),
        ("differs in size", |file| file[0x42] = 0x10),
        ("not fake-signed", |file| file[0x248] = 4),
    ];
    for (cause, damage) in cases {
        let mut file = valid().link().wrap();
        damage(&mut file);
        assert_refused(&file, cause);
    }
}

#[test]
fn bad_headers_and_tags() {
    let cases: &Cases<Elf> = &[
        ("not an x86-64 ELF", |elf| elf.header[0x12] = 183),
        ("OS ABI", |elf| elf.header[7] = 0),
        ("OS ABI", |elf| elf.header[8] = 2),
        ("ELF type 0xfe18", |elf| elf.header[0x10] = 0x18),
        ("entry point", |elf| elf.header[0x19] = 0x40),
        ("do not follow", |elf| elf.header[0x20] = 0x48),
        ("not aligned", |elf| elf.segments[1].address += 0x1000),
        ("not aligned", |elf| elf.segments[1].offset += 0x1000),
        ("not aligned", |elf| elf.segments[0].alignment = 0x1000),
        ("must be adjacent", |elf| elf.segments[1].address += 0x4000),
        ("neither text nor data", |elf| elf.segments[1].flags = 4),
        ("one text", |elf| elf.segments[1].flags = 5),
        ("one data", |elf| {
            elf.segments.push(Segment { kind: LOAD, address: 0x24000, ..elf.segments[1] })
        }),
        ("impossible size", |elf| elf.segments[1].size = 8),
        ("impossible size", |elf| elf.segments[1].size = u64::MAX),
        ("thread-local", |elf| {
            elf.segments.push(Segment { kind: 7, size: 8, ..Segment::default() })
        }),
        ("exactly one PT_SCE_PROCPARAM", |elf| elf.segments[2].kind = 0),
        ("PT_SCE_PROCPARAM within the data", |elf| elf.segments[2].address = 0),
        ("PT_DYNAMIC within", |elf| elf.segments[3].offset = 0),
        ("must take no memory", |elf| elf.segments[4].size = 8),
        ("DT_SCE_FINGERPRINT is missing", |elf| elf.tags.retain(|(tag, _)| *tag != SCE + 7)),
        ("DT_SCE_JMPREL is missing", |elf| elf.tags.retain(|(tag, _)| *tag != SCE + 0x29)),
        ("refuses dynamic tag 0x5", |elf| elf.tags.push((5, 0))),
        ("refuses dynamic tag 0x61000008", |elf| elf.tags.push((SCE + 8, 0))),
        ("binding flags", |elf| elf.tags.push((30, 8))),
        ("DT_NULL", |elf| elf.tags.extend([(21, 0); 4])),
        ("DT_INIT", |elf| elf.tags.push((12, DATA))),
        ("STRTAB must come before", |elf| elf.tags.rotate_left(1)),
        ("64-bit symbols", |elf| *elf.tag(0x3B) = 16),
        ("the symbol table is truncated", |elf| *elf.tag(0x39) = u64::MAX),
        ("ends within an entry", |elf| *elf.tag(0x31) -= 1),
        ("hash table does not cover", |elf| *elf.tag(0x3D) -= 4),
        ("has no name at", |elf| *elf.tag(0x09) = 0xFFFF),
        ("no library \"libkernel\" of version 3", |elf| *elf.tag(0x15) += 2 << 32),
        ("two libraries", |elf| {
            elf.tags.push(*elf.tags.iter().find(|(tag, _)| *tag == SCE + 0x15).unwrap())
        }),
        ("an attribute precedes", |elf| *elf.tag(0x19) = 9 << 48),
        ("has no DT_NEEDED", |elf| elf.tags.retain(|(tag, _)| *tag != 1)),
        ("has no file", |elf| elf.tags.push((1, 1))),
    ];
    for (cause, damage) in cases {
        let mut elf = valid().link();
        damage(&mut elf);
        assert_refused(&elf.wrap(), cause);
    }
}

#[test]
fn bad_imports_relocations_and_parameters() {
    let cases: &Cases<Program> = &[
        ("has no module", |program| program.libraries.push("libkernel_sync_on_address")),
        ("is not NID#library#module", |program| program.symbols[0].0 = "sceKernelOpen".into()),
        ("is not NID#library#module", |program| program.symbols[0].0 = "1G3lF1Gg1k8#Z#B".into()),
        ("relocation type 5", |program| program.relocations[1].kind = 5),
        ("past the table", |program| program.relocations[1].symbol = 99),
        ("outside RELRO and data", |program| program.relocations[1].offset = 0),
        ("outside RELRO and data", |program| program.relocations[1].offset = u64::MAX),
        ("every JUMP_SLOT", |program| program.relocations[1].kind = JUMP_SLOT),
        ("every JUMP_SLOT", |program| program.jump_slots.push(program.relocations[1])),
        ("ORBI", |program| program.data[8] = 0),
        ("to a libc block", |program| program.relocations[0].offset = SLOTS),
        ("to a memory block", |program| program.data[0x40] = 1),
    ];
    for (cause, damage) in cases {
        let mut program = valid();
        damage(&mut program);
        assert_refused(&program.link().wrap(), cause);
    }
}

#[test]
fn a_relro_segment_is_relocated_and_then_read_only() {
    let mut program = guest!("show 1" "mov [r15], al" "show 2");
    program.relocations[0].offset += 0x4000;
    let mut elf = program.link();
    let data = elf.segments[1];
    elf.segments[1] = Segment { kind: SCE + 0x10, size: 0x4000, ..data };
    elf.segments[2].address += 0x4000;
    elf.segments.push(Segment { address: DATA + 0x4000, ..data });
    Site::new(&elf.wrap()).run("console", &[]).assert(&[1], crate::guest::killed(libc::SIGSEGV));
}
