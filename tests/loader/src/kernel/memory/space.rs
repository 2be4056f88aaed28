//! The guest's address space: what is mapped where, and when neighbours become one region.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::ranges::Ranges;
use super::{ANONYMOUS, PAGE, flag, is_sdk_at_least, pages, release};
use crate::errno::{EEXIST, EINVAL, ENOMEM, Result, require};
use crate::harm;
use crate::monitor::Monitor;
use crate::profile::Profile;

/// The guest's mappings.
pub static SPACE: Monitor<Ranges<Mapping>> = Monitor::new(Ranges::new());

pub const FLEXIBLE_SIZE: usize = 448 << 20;
pub const GPU_ACCESS: i32 = 0x30;
/// Where the search for free addresses starts, unless there is a hint.
const SEARCH_START: usize = 0x2_0000_0000;
/// From SDK 3.00 on, a title's mappings end below this.
const TITLE_END: usize = 0xFC_0000_0000;
const SPACE_END: usize = 0x100_0000_0000;

pub type Name = [u8; 32];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Image,
    Reserved,
    Anonymous,
    Direct,
    File { is_read_only_share: bool },
}

/// Neighbours merge if they are equal in all of this.
#[derive(Clone, Copy, PartialEq)]
pub struct Mapping {
    pub kind: Kind,
    pub protection: i32,
    pub is_budgeted: bool,
    pub name: Name,
    /// Which memory it shows. Mappings that never merge each have their own.
    pub object: u64,
    /// An address plus this, wrapping, is its offset in the file or in direct memory.
    pub to_offset: usize,
}

impl Mapping {
    pub fn new(kind: Kind, protection: i32) -> Self {
        let (object, name) = (unique_object(), [0; _]);
        Self { kind, protection, is_budgeted: false, name, object, to_offset: 0 }
    }

    /// What the queries report, which can be less than what applies.
    pub fn shown_protection(&self) -> i32 {
        match self.kind {
            Kind::Reserved => 0,
            Kind::Direct | Kind::File { .. } => self.protection & !libc::PROT_EXEC,
            Kind::Image | Kind::Anonymous => self.protection,
        }
    }

    /// Before SDK 2.00, not even the parts of one direct mapping merge again.
    fn changed(mut self) -> Self {
        if self.kind == Kind::Direct && !is_sdk_at_least(0x200) {
            self.object = unique_object();
        }
        self
    }

    fn forbid_harm(&self) {
        let for_gpu = self.protection & GPU_ACCESS != 0;
        harm::forbid(for_gpu && self.kind == Kind::Reserved, "gave the GPU a reserved range");
        if let Kind::File { is_read_only_share } = self.kind {
            harm::forbid(for_gpu, "gave the GPU a mapping of a file");
            let writes = is_read_only_share && self.protection & libc::PROT_WRITE != 0;
            harm::forbid(writes, "made a shared, writable mapping of a read-only file");
        }
    }
}

/// A number that is no file's inode.
fn unique_object() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1 << 63);
    NEXT.fetch_add(1, Relaxed)
}

/// Where a mapping is wanted.
#[derive(Clone, Copy)]
pub struct Placement {
    pub at: usize,
    pub length: usize,
    pub alignment: usize,
    pub flags: i32,
}

pub fn flexible_left(space: &Ranges<Mapping>) -> usize {
    let used = space.from(0).filter(|(_, mapping)| mapping.is_budgeted).map(|it| it.0.len());
    FLEXIBLE_SIZE.saturating_sub(used.sum())
}

/// Writing implies reading, and unknown bits are dropped.
pub fn effective(protection: i32) -> i32 {
    protection & (7 | GPU_ACCESS) | (protection & libc::PROT_WRITE) >> 1
}

/// Read, write and execute have the same bits on both systems.
pub fn host_protection(protection: i32) -> i32 {
    // shadPS4 has no read-only pages.
    let writable = Profile::emulated() && protection & libc::PROT_READ != 0;
    protection & 7 | if writable { libc::PROT_WRITE } else { 0 }
}

/// Chooses the addresses, and claims from the host those that the search found.
fn place(space: &Ranges<Mapping>, placement: Placement) -> Result<Range<usize>> {
    let Placement { at, length, alignment, flags } = placement;
    let end = if is_sdk_at_least(0x300) { TITLE_END } else { SPACE_END };
    require(length < SPACE_END, ENOMEM)?;
    let length = length.next_multiple_of(PAGE);
    if flags & flag::STACK != 0 && at != 0 {
        let range = pages(at, length)?;
        return require(at <= end && space.within(&range).is_empty(), ENOMEM).map(|()| range);
    }
    if flags & flag::FIXED != 0 {
        let range = pages(at, length)?;
        require(at != 0 && at == range.start && range.end <= end, EINVAL)?;
        require(flags & flag::NO_OVERWRITE == 0 || space.within(&range).is_empty(), ENOMEM)?;
        return Ok(range);
    }
    let gaps = space.gaps(if at == 0 { SEARCH_START } else { at }..end, alignment);
    let starts = gaps.into_iter().filter(|gap| gap.len() >= length);
    for start in starts.flat_map(|gap| (gap.start..=gap.end - length).step_by(alignment)) {
        let claim = ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        match syscall!(SYS_mmap, start, length, libc::PROT_NONE, claim, -1_i64, 0) {
            // The loader's own memory is there.
            Err(EEXIST) => {}
            claimed => return claimed.map(|_| start..start + length),
        }
    }
    Err(ENOMEM)
}

/// Maps anonymous memory, or a host descriptor from an offset, and records the mapping.
pub fn map(
    placement: Placement,
    mut mapping: Mapping,
    file: Option<(i32, usize)>,
) -> Result<usize> {
    let flags = placement.flags;
    mapping.protection = effective(mapping.protection);
    mapping.forbid_harm();
    let (sharing, (descriptor, offset)) = match file {
        Some(file) if flags & flag::SHARED != 0 => (libc::MAP_SHARED, file),
        Some(file) => (libc::MAP_PRIVATE, file),
        None => (ANONYMOUS, (-1, 0)),
    };
    // shadPS4 makes new memory accessible, whatever is asked.
    let forced = i32::from(Profile::emulated() && mapping.kind == Kind::Anonymous);
    let wanted = host_protection(mapping.protection | forced);
    SPACE.with(|space| {
        let over_budget = if is_sdk_at_least(0x350) { ENOMEM } else { EINVAL };
        require(!mapping.is_budgeted || placement.length <= flexible_left(space), over_budget)?;
        let range = place(space, placement)?;
        let (start, length) = (range.start, range.len());
        // Linux holds `mprotect` to the memory cap, but not a mapping that replaces another.
        let first = if sharing == libc::MAP_SHARED { wanted } else { libc::PROT_NONE };
        syscall!(SYS_mmap, start, length, first, sharing | libc::MAP_FIXED, descriptor, offset)
            .and_then(|_| syscall!(SYS_mprotect, start, length, wanted))
            .inspect_err(|_| {
                if flags & flag::FIXED == 0 {
                    release(range.clone());
                }
            })?;
        mapping.to_offset = file.map_or(0, |_| offset.wrapping_sub(start));
        if flags & flag::NO_COALESCE != 0 {
            mapping.object = unique_object();
        }
        space.insert(range.clone(), mapping.changed());
        // A private reservation that extends the one below it does not look further.
        let stops = mapping.kind == Kind::Reserved && flags & flag::SHARED == 0;
        if !(space.merge_at(start) && stops) {
            space.merge_at(range.end);
        }
        Ok(start)
    })
}

/// Unmaps only what the guest mapped, so a stale address cannot take the loader's memory.
pub fn unmap(at: usize, length: usize) -> Result {
    require(length != 0, EINVAL)?;
    let range = pages(at, length)?;
    SPACE.with(|space| space.remove(&range).into_iter().for_each(|(piece, _)| release(piece)));
    Ok(())
}

/// Changes each mapping in a range, passing over the holes. Gives the number of mappings.
pub fn change(
    range: &Range<usize>,
    mut change: impl FnMut(&Range<usize>, &mut Mapping) -> Result,
) -> Result<usize> {
    SPACE.with(|space| {
        let pieces = space.within(range);
        for (piece, mut mapping) in pieces.iter().cloned() {
            change(&piece, &mut mapping)?;
            space.insert(piece.clone(), mapping.changed());
            space.merge_at(piece.start);
            space.merge_at(piece.end);
        }
        Ok(pieces.len())
    })
}

/// Gives a piece of a mapping a new protection. A reservation records it, and stays inaccessible.
pub fn protect(piece: &Range<usize>, mapping: &mut Mapping, protection: i32) -> Result {
    mapping.protection = effective(protection);
    mapping.forbid_harm();
    let applied = if mapping.kind == Kind::Reserved { 0 } else { mapping.protection };
    syscall!(SYS_mprotect, piece.start, piece.len(), host_protection(applied)).map(drop)
}
