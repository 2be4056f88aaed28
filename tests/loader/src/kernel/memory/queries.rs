//! The calls that describe mappings and direct memory.

use super::direct::ALLOCATED;
use super::space::{Kind, Name, SPACE};
use crate::boundary::{Export, Ptr};
use crate::errno::{EACCES, EINVAL, ENOENT, Result, require};

const FIND_NEXT: i32 = 1;
const IS_FLEXIBLE: u8 = 1;
const IS_DIRECT: u8 = 2;
const IS_COMMITTED: u8 = 0x10;

/// What `sceKernelVirtualQuery` fills in.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Description {
    range: [usize; 2],
    physical: usize,
    protection: i32,
    memory_type: i32,
    kind: u8,
    name: Name,
    padding: [u8; 7],
}
const _: () = assert!(size_of::<Description>() == 72);

pub fn exports() -> Vec<Export> {
    exports! {
        describe => sce sceKernelVirtualQuery;
        describe_protection => sce sceKernelQueryMemoryProtection;
        describe_direct => sce sceKernelDirectMemoryQuery;
        direct_type => sce sceKernelGetDirectMemoryType;
    }
}

fn describe(address: usize, flags: i32, out: Ptr<Description>, size: usize) -> Result {
    require(size == size_of::<Description>(), EINVAL)?;
    let (range, mapping) = SPACE.with(|it| it.at(address, flags & FIND_NEXT != 0)).ok_or(EACCES)?;
    let mut description = Description {
        range: [range.start, range.end],
        protection: mapping.shown_protection(),
        kind: match mapping.kind {
            Kind::Reserved => 0,
            Kind::Image => IS_COMMITTED,
            Kind::Anonymous | Kind::File { .. } => IS_COMMITTED | IS_FLEXIBLE,
            Kind::Direct => IS_COMMITTED | IS_DIRECT,
        },
        name: mapping.name,
        ..Description::default()
    };
    // Unlike the query for the protection, this one stops where the memory type changes.
    if mapping.kind == Kind::Direct {
        let physical = |address: usize| address.wrapping_add(mapping.to_offset);
        let area = ALLOCATED.with(|it| it.at(physical(address.max(range.start)), false));
        let (area, memory_type) = area.ok_or(EACCES)?;
        let part = [area.start.max(physical(range.start)), area.end.min(physical(range.end))];
        description.range = part.map(|bound| bound.wrapping_sub(mapping.to_offset));
        (description.physical, description.memory_type) = (part[0], memory_type);
    }
    out.copy_out(description)
}

fn describe_protection(
    address: usize,
    start: Ptr<usize>,
    end: Ptr<usize>,
    protection: Ptr<i32>,
) -> Result {
    let found = SPACE.with(|space| space.at(address, false));
    let (range, mapping) = found.filter(|it| it.1.kind != Kind::Reserved).ok_or(EACCES)?;
    start.write_unless_null(range.start);
    end.write_unless_null(range.end);
    protection.copy_out_unless_null(mapping.shown_protection())
}

fn describe_direct(physical: usize, flags: i32, out: Ptr<[usize; 3]>) -> Result {
    let found = ALLOCATED.with(|allocated| allocated.at(physical, flags & FIND_NEXT != 0));
    let (area, memory_type) = found.ok_or(EACCES)?;
    out.copy_out([area.start, area.end, memory_type as usize])
}

fn direct_type(physical: usize, out: Ptr<i32>, start: Ptr<usize>, end: Ptr<usize>) -> Result {
    let (area, memory_type) = ALLOCATED.with(|it| it.at(physical, false)).ok_or(ENOENT)?;
    out.copy_out(memory_type).and(start.copy_out(area.start)).and(end.copy_out(area.end))
}
