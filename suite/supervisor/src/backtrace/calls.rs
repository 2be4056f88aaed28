//! Recognising the x86-64 call instruction before a return address.

use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
};

use super::module::Elf;

/// The code from an address to the end of its section.
fn code_at(elf: &Elf, address: u64) -> Option<&'static [u8]> {
    let is_code = |it: &object::read::elf::ElfSection64<'_, '_, _, _>| {
        it.kind() == object::SectionKind::Text && address.wrapping_sub(it.address()) < it.size()
    };
    let section = elf.sections().find(is_code)?;
    let code = section.data().ok()?.get((address - section.address()) as usize..);
    code.filter(|_| elf.architecture() == Architecture::X86_64)
}

pub fn is_return_address(elf: &Elf, address: u64) -> bool {
    // A direct call has 5 bytes. An indirect one has 2 to 7, with a 2 in bits 3 to 5 of the second.
    (2..=7).any(|length| match code_at(elf, address.wrapping_sub(length)) {
        Some([0xE8, ..]) => length == 5,
        Some([0xFF, operand, ..]) => operand >> 3 & 7 == 2,
        _ => false,
    })
}

/// The name of the function, if the call goes through the table of imports.
pub fn import_called_before(elf: &Elf, address: u64) -> Option<String> {
    let relative = |next: u64, by: [u8; 4]| next.wrapping_add_signed(i32::from_le_bytes(by).into());
    let slot = match *code_at(elf, address.checked_sub(6)?)?.first_chunk()? {
        [0xFF, 0x15, a, b, c, d] => relative(address, [a, b, c, d]),
        [_, 0xE8, a, b, c, d] => {
            let stub = relative(address, [a, b, c, d]);
            let code = code_at(elf, stub)?;
            // The stub's jump may follow `endbr64`, and have the prefix `bnd`.
            let jump = code.strip_prefix(b"\xF3\x0F\x1E\xFA").unwrap_or(code);
            let operand = jump.strip_prefix(b"\xF2").unwrap_or(jump).strip_prefix(b"\xFF\x25")?;
            relative(stub + (code.len() - operand.len()) as u64 + 4, *operand.first_chunk()?)
        }
        _ => return None,
    };
    let (_, relocation) = elf.dynamic_relocations()?.find(|&(at, _)| at == slot)?;
    let RelocationTarget::Symbol(index) = relocation.target() else { return None };
    Some(elf.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name().ok()?.to_owned())
}
