//! Flexible memory, reservations and names, and the checks that libkernel makes of a placement.

use super::space::{self, Kind, Mapping, Name, Placement, SPACE};
use super::{PAGE, flag, is_sdk_at_least, pages};
use crate::boundary::{Export, Ptr};
use crate::errno::{EINVAL, Result, require};

pub fn exports() -> Vec<Export> {
    exports! {
        |at, length, protection, flags| map_flexible(at, length, protection, flags, [0; _], 0)
            => sce sceKernelMapFlexibleMemory;
        |at, length, protection, flags, text| map_flexible(at, length, protection, flags, name(text)?, 0)
            => sce sceKernelMapNamedFlexibleMemory;
        |at, length, protection, flags, text| map_flexible(at, length, protection, flags, name(text)?, flag::SYSTEM)
            => sce sceKernelMapNamedSystemFlexibleMemory;
        |out: Ptr<usize>| out.copy_out(SPACE.with(|space| space::flexible_left(space)))
            => sce sceKernelAvailableFlexibleMemorySize;
        |at: Ptr<usize>, length, flags, alignment| at.copy_out(reserve(placement(at, length, flags, alignment)?)?)
            => sce sceKernelReserveVirtualRange;
        set_name => sce sceKernelSetVirtualRangeName;
    }
}

pub fn name(text: Ptr<u8>) -> Result<Name> {
    let (text, mut name) = (text.copy_in_string(size_of::<Name>())?, [0; _]);
    name[..text.len()].copy_from_slice(&text);
    Ok(name)
}

/// A power of two from a page up, or 0 for a page.
pub fn checked_alignment(alignment: usize) -> Result<usize> {
    require(alignment == 0 || (alignment.is_power_of_two() && alignment >= PAGE), EINVAL)?;
    Ok(alignment.max(PAGE))
}

pub fn placement(at: Ptr<usize>, length: usize, flags: i32, alignment: usize) -> Result<Placement> {
    let (at, alignment) = (at.copy_in()?, checked_alignment(alignment)?);
    require(length != 0 && (at | length).is_multiple_of(PAGE) && alignment < 1 << 32, EINVAL)?;
    require(flags & !flag::PLACING == 0, EINVAL)?;
    let ignored = if at == 0 && !is_sdk_at_least(0x170) { flag::FIXED } else { 0 };
    Ok(Placement { at, length, alignment, flags: flags & !ignored })
}

pub fn reserve(placement: Placement) -> Result<usize> {
    space::map(placement, Mapping { object: 0, ..Mapping::new(Kind::Reserved, 0) }, None)
}

pub fn map(placement: Placement, protection: i32, name: Name) -> Result<usize> {
    let is_budgeted = placement.flags & flag::SYSTEM == 0;
    let mapping = Mapping { is_budgeted, name, ..Mapping::new(Kind::Anonymous, protection) };
    space::map(placement, mapping, None)
}

fn map_flexible(
    at: Ptr<usize>,
    length: usize,
    protection: i32,
    flags: i32,
    name: Name,
    added_flags: i32,
) -> Result {
    require(protection & !(7 | space::GPU_ACCESS) == 0, EINVAL)?;
    let mut placement = placement(at, length, flags, 0)?;
    placement.flags |= added_flags;
    at.copy_out(map(placement, protection, name)?)
}

fn set_name(at: usize, length: usize, text: Ptr<u8>) -> Result {
    let name = name(text)?;
    let rename = |_: &_, mapping: &mut Mapping| {
        mapping.name = name;
        Ok(())
    };
    space::change(&pages(at, length)?, rename).map(drop)
}
