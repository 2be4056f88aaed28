//! Mapping and protection.

use super::support::*;

spellings! {
    pub fn mmap(
        address: usize, length: usize, protection: c_int, flags: c_int, file: c_int, offset: i64,
    ) -> isize {
        libScePosix,
        sceKernelMmap(usize, usize, c_int, c_int, c_int, i64, &mut isize) -> c_int as {
            let mut start = 0;
            let status = sceKernelMmap(address, length, protection, flags, file, offset, &mut start);
            if crate::spellings::errno("sceKernelMmap", status) == 0 { start } else { -1 }
        }
    }
    pub fn munmap(address: usize, length: usize) -> c_int { libScePosix, sceKernelMunmap as errno }
    pub fn mprotect(address: usize, length: usize, protection: c_int) -> c_int {
        libScePosix, sceKernelMprotect as errno
    }
}

pub const PAGE: usize = LARGEST_PAGE_SIZE;

pub fn read_write() -> c_int {
    ABI.PROT_READ | ABI.PROT_WRITE
}

pub fn anonymous() -> c_int {
    ABI.MAP_PRIVATE | ABI.MAP_ANON
}

pub static SECTION: Section = Section::new(
    "020-memory",
    "Memory mapping",
    "Pages appear, protect and go away",
    &joined![CHECKS, super::paging::CHECKS],
)
.on_workers();

// SAFETY: the bodies own nothing, and touch and replace only pages that they mapped.
const CHECKS: &[Check] = unsafe {
    &[
        Check::new("anonymous-pages-are-zeroed", &mmap, Spec, |probe| {
            is_zeroed(probe, pages(probe, 2, read_write())?, 2 * PAGE)
        }),
        Check::new("anonymous-pages-keep-what-is-written", &mmap, Spec, |probe| {
            keeps_writes(probe, pages(probe, 4, read_write())?, 4 * PAGE)
        }),
        Check::new("mappings-start-on-a-page", &mmap, Spec, |probe| {
            for _ in 0..8 {
                let start = map(probe, 100, read_write(), anonymous(), -1, 0)?;
                probe.equal("it is aligned", start.is_multiple_of(ABI.smallest_page_size), true)?;
            }
            Ok(())
        }),
        Check::new("length-is-rounded-up-to-a-page", &mmap, Spec, |probe| {
            keeps_writes(
                probe,
                map(probe, 1, read_write(), anonymous(), -1, 0)?,
                ABI.smallest_page_size,
            )
        }),
        Check::new("hint-never-replaces-a-mapping", &mmap, Spec, |probe| {
            let first = pages(probe, 1, read_write())?;
            poke(first, 0x5A);
            let second = mapped(probe, || mmap(first, PAGE, read_write(), anonymous(), -1, 0))?;
            probe.equal("the mappings overlap", first.abs_diff(second) < PAGE, false)?;
            probe.defer(move || munmap(second, PAGE));
            probe.equal("the first one's byte", peek(first), 0x5A)
        }),
        Check::new("fixed-mapping-replaces-just-its-pages", &mmap, Spec, |probe| {
            let [before, middle, after] = marked(pages(probe, 3, read_write())?);
            let fixed = anonymous() | ABI.MAP_FIXED;
            let placed = mapped(probe, || mmap(middle, PAGE, read_write(), fixed, -1, 0))?;
            probe.equal("it is at the address asked for", placed == middle, true)?;
            probe.equal("the pages' bytes", [peek(before), peek(middle), peek(after)], [1, 0, 3])
        }),
        Check::new("zero-length-is-refused", &mmap, Spec, |probe| {
            probe
                .refuses("mmap", ABI.EINVAL, || mmap(0, 0, read_write(), anonymous(), -1, 0).min(0))
        }),
        Check::new("unopened-file-is-refused", &mmap, Spec, |probe| {
            let call = || mmap(0, PAGE, ABI.PROT_READ, ABI.MAP_PRIVATE, NO_DESCRIPTOR, 0).min(0);
            probe.refuses("mmap", ABI.EBADF, call)
        }),
        Check::new("inaccessible-mapping-faults", &mmap, Spec, |probe| {
            let page = pages(probe, 1, ABI.PROT_NONE)?;
            probe.equal("a load faults", faults(|| peek(page)), true)
        })
        .needs_guard(),
        Check::new("read-only-mapping-refuses-stores", &mmap, Spec, |probe| {
            let page = pages(probe, 1, ABI.PROT_READ)?;
            probe.equal("the first byte", peek(page), 0)?;
            probe.equal("a store faults", faults(|| poke(page, 1)), true)
        })
        .needs_guard(),
        Check::new("protecting-stops-stores", &mprotect, Spec, |probe| {
            let [page] = marked(pages(probe, 1, read_write())?);
            must!(probe, mprotect(page, PAGE, ABI.PROT_READ));
            probe.equal("a store faults", faults(|| poke(page, 9)), true)?;
            probe.equal("the byte", peek(page), 1)
        })
        .needs_guard(),
        Check::new("protecting-covers-just-its-pages", &mprotect, Spec, |probe| {
            let middle = pages(probe, 3, read_write())? + PAGE;
            must!(probe, mprotect(middle, PAGE, ABI.PROT_NONE));
            is_a_hole(probe, middle)
        })
        .needs_guard(),
        Check::new("contents-survive-protection", &mprotect, Spec, |probe| {
            let [page] = marked(pages(probe, 1, read_write())?);
            must!(probe, mprotect(page, PAGE, ABI.PROT_NONE));
            probe.equal("a load faults", faults(|| peek(page)), true)?;
            must!(probe, mprotect(page, PAGE, read_write()));
            probe.equal("the byte", peek(page), 1)
        })
        .needs_guard(),
        Check::new("reserved-pages-can-be-opened", &mprotect, Spec, |probe| {
            let page = pages(probe, 1, ABI.PROT_NONE)?;
            probe.equal("a store faults at first", faults(|| poke(page, 1)), true)?;
            must!(probe, mprotect(page, PAGE, read_write()));
            probe.equal("a store faults afterwards", faults(|| poke(page, 1)), false)
        })
        .needs_guard()
        .needs(&["020-memory/inaccessible-mapping-faults"]),
        Check::new("unmapping-leaves-a-hole", &munmap, Spec, |probe| {
            let start = mapped(probe, || mmap(0, 3 * PAGE, read_write(), anonymous(), -1, 0))?;
            // Not the hole as well, which may be someone else's by then.
            probe.defer(move || [munmap(start, PAGE), munmap(start + 2 * PAGE, PAGE)]);
            must!(probe, munmap(start + PAGE, PAGE));
            is_a_hole(probe, start + PAGE)
        })
        .needs_guard(),
        Check::new("unmapping-refuses-zero-length", &munmap, Spec, |probe| {
            let page = pages(probe, 1, read_write())?;
            probe.refuses("munmap", ABI.EINVAL, || munmap(page, 0))
        }),
    ]
};

/// Maps whole pages of anonymous memory until the check ends.
pub fn pages(probe: &Probe, count: usize, protection: c_int) -> Outcome<usize> {
    map(probe, count * PAGE, protection, anonymous(), -1, 0)
}

/// Maps at any address, until the check ends.
pub fn map(
    probe: &Probe,
    length: usize,
    protection: c_int,
    flags: c_int,
    file: c_int,
    offset: usize,
) -> Outcome<usize> {
    // SAFETY: a mapping at no fixed address disturbs nothing, and only it is unmapped.
    unsafe {
        let start = mapped(probe, || mmap(0, length, protection, flags, file, offset as i64))?;
        probe.defer(move || munmap(start, length));
        Ok(start)
    }
}

pub fn mapped(probe: &Probe, call: impl FnOnce() -> isize) -> Outcome<usize> {
    let start = probe.succeeds("mmap", call)?;
    probe.within("mmap's result", start, 1..)?;
    Ok(start as usize)
}

/// Writes 1, 2 and so on to the first byte of each page, and gives their addresses.
///
/// # Safety
///
/// The pages are the check's own.
pub unsafe fn marked<const COUNT: usize>(start: usize) -> [usize; COUNT] {
    core::array::from_fn(|index| {
        // SAFETY: the byte lies in one of the check's own pages.
        unsafe { poke(start + index * PAGE, index as u8 + 1) };
        start + index * PAGE
    })
}

/// # Safety
///
/// As for [`marked`].
pub unsafe fn is_zeroed(probe: &Probe, start: usize, length: usize) -> Outcome {
    // SAFETY: each byte lies in the check's own pages.
    let dirty = (0..length).step_by(7).find(|offset| unsafe { peek(start + offset) } != 0);
    probe.equal("the offset of a byte that is not 0", dirty, None)
}

/// # Safety
///
/// As for [`marked`].
pub unsafe fn keeps_writes(probe: &Probe, start: usize, length: usize) -> Outcome {
    // The modulus is prime, so that two pages which are really one show up.
    let byte = |offset: usize| (offset % 251) as u8 + 1;
    let mut offsets = (0..length).step_by(64).chain([length - 1]);
    // SAFETY: each byte lies in the check's own pages, which hold no Rust value.
    let wrong = unsafe {
        offsets.clone().for_each(|offset| poke(start + offset, byte(offset)));
        offsets.find(|&offset| peek(start + offset) != byte(offset))
    };
    probe.equal("the offset of a byte that has changed", wrong, None)
}

/// One page faults, to its last byte, and its neighbours do not.
///
/// # Safety
///
/// As for [`marked`].
pub unsafe fn is_a_hole(probe: &Probe, page: usize) -> Outcome {
    let edges = [page - 1, page, page + PAGE - 1, page + PAGE];
    // SAFETY: each closure is one load, and owns nothing that a fault could abandon.
    let seen = edges.map(|address| unsafe { faults(|| peek(address)) });
    probe.equal("loads across the page's two edges fault", seen, [false, true, true, false])
}
