//! Runs the steps of a script.

use core::fmt::Display;
use core::ops::Range;

use faultpad_core::Observed;

use super::step::Pages;
use super::window::{WINDOW_BYTES, Window};
use super::*;
use crate::kernel::scratch::Descriptor;

/// `mov eax, 0x100` and `ret`.
const CODE: [u8; 6] = [0xB8, 0, 1, 0, 0, 0xC3];

pub fn run(probe: &Probe, script: &Script) -> Outcome {
    Runner::new(&Window::new(probe)?).run_all(script.0)
}

pub struct Runner<'a> {
    pub window: &'a Window<'a>,
    /// The step that is running, from 1.
    pub number: usize,
    /// The status that its call must return.
    pub wanted: c_int,
}

impl<'a> Runner<'a> {
    pub fn new(window: &'a Window<'a>) -> Self {
        Self { window, number: 0, wanted: 0 }
    }

    pub fn run_all(&mut self, steps: &[Step]) -> Outcome {
        steps.iter().try_for_each(|step| {
            self.number += 1;
            self.run(step)
        })
    }

    pub fn equal<T: Observed>(&self, what: impl Display, seen: T, wanted: T) -> Outcome {
        self.window.probe.equal(format_args!("step {}, {what}", self.number), seen, wanted)
    }

    pub fn returns(&self, what: impl Display, status: c_int) -> Outcome {
        self.window.probe.status(format_args!("step {}, {what}", self.number), status, self.wanted)
    }

    fn run(&mut self, step: &Step) -> Outcome {
        let window = self.window;
        let physical = |page: usize| Ok(window.physical()? + page * PAGE);
        let on = |name: &str, pages: &Pages, call: &dyn Fn(usize, usize) -> c_int| {
            let (address, length) = window.span(pages);
            self.returns(format_args!("{name} of pages {pages:?}"), call(address, length))
        };
        // SAFETY: every address lies in the check's window, which holds no Rust value, and each call
        // writes only the locals that it is given.
        unsafe {
            match *step {
                Map(ref mapping) => self.map(mapping).map(drop),
                Lands(ref mapping, wanted) => {
                    let offset = within(self.map(mapping)?, window.start);
                    self.equal(format_args!("the offset of {mapping}"), offset, Some(wanted))
                }
                IsOrdinary(flag) => {
                    self.map(&ANONYMOUS.length(4 * PAGE).flags(flag))?;
                    self.run_all(&[IsFlexible(0..4, READ_WRITE), Store(0..4, 1), Holds(0..4, 1)])
                }
                All(steps) => steps.iter().try_for_each(|step| self.run(step)),
                Body(body) => body(window),
                MapTooMuch(mapping) => {
                    let length =
                        available_flexible(window.probe)?.next_multiple_of(PAGE) + (64 << 20);
                    let (status, start) = mapping.length(length).call(window)?;
                    if status == 0 && start >= window.start {
                        sceKernelMunmap(start, length);
                    }
                    self.returns("a mapping of more than the flexible budget", status)
                }
                Unmap(ref pages) => {
                    on("sceKernelMunmap", pages, &|at, length| sceKernelMunmap(at, length))
                }
                ReleaseFlexible(ref pages) => on("the release", pages, &|at, length| {
                    sceKernelReleaseFlexibleMemory(at, length)
                }),
                Protect(ref pages, protection) => {
                    self.run(&ProtectBytes(pages.start * PAGE..pages.end * PAGE, protection))
                }
                ProtectBytes(ref bytes, protection) => {
                    let status =
                        sceKernelMprotect(window.start + bytes.start, bytes.len(), protection);
                    self.returns(
                        format_args!("sceKernelMprotect of bytes {bytes:x?} to {protection:#x}"),
                        status,
                    )
                }
                Retype(ref pages, memory_type, protection) => {
                    on("sceKernelMtypeprotect", pages, &|at, length| {
                        sceKernelMtypeprotect(at, length, memory_type, protection)
                    })
                }
                Name(ref pages, name) => on("naming", pages, &|at, length| {
                    sceKernelSetVirtualRangeName(at, length, name.as_ptr())
                }),
                Allocate(ref pages, memory_type) => {
                    let (from, to) = (pages.start as isize, pages.end as isize);
                    let search =
                        Search { from, to, length: pages.len() * PAGE, alignment: 0, memory_type };
                    self.run(&Finds(search, pages.start))
                }
                Finds(search, page) => self.allocate(search, page),
                Release(ref bytes) => {
                    let status =
                        sceKernelReleaseDirectMemory(physical(0)? + bytes.start, bytes.len());
                    self.returns(format_args!("the release of bytes {bytes:x?}"), status)
                }
                CheckedRelease(ref pages) => {
                    let status = sceKernelCheckedReleaseDirectMemory(
                        physical(pages.start)?,
                        pages.len() * PAGE,
                    );
                    self.returns(format_args!("the checked release of pages {pages:?}"), status)
                }
                Available(ref bytes, alignment, ref wanted) => {
                    self.available(bytes, alignment, wanted)
                }
                Fails(error, call) => Self { wanted: sce_error(error), ..*self }.run(call),
                Spends(ref mapping, wanted) => self.spends(mapping, wanted),
                Since(version, new, old) => {
                    self.run_all(if sdk_version() >= version { new } else { old })
                }
                Store(ref pages, first) => {
                    self.ends(pages, first).for_each(|(_, address, byte)| poke(address, byte));
                    Ok(())
                }
                Holds(ref pages, first) => {
                    self.ends(pages, first).try_for_each(|(page, address, byte)| {
                        self.equal(format_args!("a byte of page {page}"), peek(address), byte)
                    })
                }
                Lacks(ref pages, first) => {
                    self.ends(pages, first).try_for_each(|(page, address, byte)| {
                        self.equal(
                            format_args!("page {page} has its old byte"),
                            peek(address) == byte,
                            false,
                        )
                    })
                }
                Byte(offset, wanted) => self.equal(
                    format_args!("the byte at {offset:#x}"),
                    peek(window.start + offset),
                    wanted,
                ),
                FileStartsWith(wanted) => {
                    let file =
                        Descriptor::open(window.probe, window.numbered_file()?, ABI.O_RDONLY)?;
                    let mut byte = 0;
                    crate::kernel::scratch::read(file.number, &mut byte, 1);
                    self.equal("the file's first byte", byte, wanted)
                }
                StoreCode(page) => {
                    (window.start + page * PAGE..).zip(CODE).for_each(|(at, byte)| poke(at, byte));
                    Ok(())
                }
                RunCode(page) => {
                    let code = core::mem::transmute::<usize, extern "C" fn() -> c_int>(
                        window.start + page * PAGE,
                    );
                    self.equal("the code's result", code(), 0x100)
                }
                _ => self.ask(step),
            }
        }
    }

    fn map(&self, mapping: &Mapping) -> Outcome<usize> {
        let (window, length) = (self.window, mapping.length);
        let wanted = mapping.wanted_address(window);
        let is_outside = matches!(mapping.address, Address::Absolute(1..));
        if is_outside && mapping.flags & (FIXED | STACK) != 0 && query(wanted).is_ok() {
            return window.probe.skip("the address that it would replace is in use");
        }
        // SAFETY: a fixed address lies in the window, is null, or was just seen to be free.
        let (status, start) = unsafe { mapping.call(window) }?;
        if status == 0 && start != 0 && within(start + length, window.start).is_none() {
            // SAFETY: the call has just mapped that range.
            window.probe.defer(move || unsafe { sceKernelMunmap(start, length) });
        }
        self.returns(mapping, status)?;
        if status == 0 {
            self.equal(format_args!("a query finds {mapping}"), query(start).is_ok(), true)?;
            let is_misplaced = mapping.flags & FIXED != 0 && wanted != 0 && start != wanted;
            self.equal(format_args!("{mapping} went elsewhere"), is_misplaced, false)?;
        }
        Ok(start)
    }

    fn allocate(&self, search: Search, page: usize) -> Outcome {
        let (base, mut found) = (self.window.physical()?, 0);
        let Search { length, alignment, memory_type, .. } = search;
        let [from, to] = [search.from, search.to]
            .map(|bound| usize::try_from(bound).map_or(bound as usize, |page| base + page * PAGE));
        // SAFETY: it writes only `found`.
        let status = unsafe {
            sceKernelAllocateDirectMemory(from, to, length, alignment, memory_type, &mut found)
        };
        if status == 0 && found != 0 && within(found, base).is_none() {
            // SAFETY: the call has just allocated that range.
            self.window.probe.defer(move || unsafe { sceKernelReleaseDirectMemory(found, length) });
        }
        self.returns(format_args!("{search:?}"), status)?;
        let wanted = (status == 0).then_some(page * PAGE);
        self.equal("the allocation's offset", within(found, base).filter(|_| status == 0), wanted)
    }

    fn available(&self, bytes: &Range<usize>, alignment: usize, wanted: &Range<usize>) -> Outcome {
        let (base, mut start, mut length) = (self.window.physical()?, 0, 0);
        let (from, to) = (base + bytes.start, base + bytes.end);
        // SAFETY: it writes only the locals.
        let status = unsafe {
            sceKernelAvailableDirectMemorySize(
                from,
                to,
                alignment,
                Some(&mut start),
                Some(&mut length),
            )
        };
        let what =
            format_args!("the largest free part of bytes {bytes:x?} for alignment {alignment:#x}");
        self.returns(what, status)?;
        let seen = [start, start.wrapping_add(length)].map(|bound| within(bound, base));
        if status == 0 {
            self.equal(what, seen, [wanted.start, wanted.end].map(Some))
        } else {
            Ok(())
        }
    }

    /// Threads that start and end also move the budget, so one undisturbed attempt is enough.
    fn spends(&self, mapping: &Mapping, wanted: usize) -> Outcome {
        let (probe, mapping) = (self.window.probe, mapping.length(WINDOW_BYTES));
        let mut seen = [0; 2];
        for _ in 0..4 {
            let before = available_flexible(probe)?;
            let start = self.map(&mapping)?;
            let during = available_flexible(probe)?;
            // SAFETY: that range has just been mapped.
            unsafe { must!(probe, sceKernelMunmap(start, WINDOW_BYTES)) };
            seen = [before, available_flexible(probe)?].map(|it| it.saturating_sub(during));
            if seen == [wanted; 2] {
                break;
            }
        }
        self.equal(format_args!("the budget taken and given back by {mapping}"), seen, [wanted; 2])
    }

    /// The page, address and number of the first and the last byte of each page.
    fn ends(&self, pages: &Pages, first: u8) -> impl Iterator<Item = (usize, usize, u8)> {
        let start = self.window.start;
        let both =
            move |(page, byte)| [0, PAGE - 1].map(|at| (page, start + page * PAGE + at, byte));
        pages.clone().zip(first..=u8::MAX).flat_map(both)
    }
}

/// An address as an offset into a window, since addresses themselves differ from run to run.
pub fn within(address: usize, start: usize) -> Option<usize> {
    address.checked_sub(start).filter(|&offset| offset <= WINDOW_BYTES)
}

/// Such as 0x250 for 2.50.
fn sdk_version() -> u32 {
    #[cfg(feature = "ps4")]
    let version = faultpad_core::faultpad_ps4::sdk_version();
    #[cfg(not(feature = "ps4"))]
    let version: Option<u32> = None;
    version.map_or(0, |version| version >> 16)
}
