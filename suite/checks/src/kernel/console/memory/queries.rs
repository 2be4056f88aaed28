//! The steps of a script that only ask the platform about its memory.

use core::fmt;
use core::ops::Range;

use faultpad_core::Observed;

use super::script::{Runner, within};
use super::step::Pages;
use super::*;

impl Runner<'_> {
    /// Runs a step that only queries.
    pub fn ask(&self, step: &Step) -> Outcome {
        let window = self.window;
        match *step {
            Regions(all) => all.iter().try_for_each(|pages| self.region(pages).map(drop)),
            Extents(all) => all.iter().try_for_each(|pages| {
                let (address, mut start, mut end) = (window.span(pages).0, 0, 0);
                // SAFETY: it writes only the locals.
                let status = unsafe {
                    sceKernelQueryMemoryProtection(address, &mut start, &mut end, &mut 0)
                };
                self.returns(
                    format_args!("sceKernelQueryMemoryProtection of page {}", pages.start),
                    status,
                )?;
                if status != 0 {
                    return Ok(());
                }
                self.spans("range with one protection", start..end, window.start, pages)
            }),
            IsFlexible(ref pages, protection) => {
                self.describes(pages, IS_FLEXIBLE | IS_COMMITTED, protection, 0, 0)
            }
            IsReserved(ref pages) => self.describes(pages, 0, 0, 0, 0),
            IsDirect(ref pages, protection, memory_type, page) => {
                let physical = window.physical()? + page * PAGE;
                self.describes(pages, IS_DIRECT | IS_COMMITTED, protection, memory_type, physical)
            }
            Shows(page, wanted) => self.equal(
                format_args!("the protection of page {page}"),
                self.query(page)?.protection,
                wanted,
            ),
            IsNamed(page, wanted) => {
                let name = self.query(page)?.name;
                let seen = CStr::from_bytes_until_nul(&name).ok();
                self.equal(
                    format_args!("page {page} is named {wanted:?}"),
                    seen == Some(wanted),
                    true,
                )
            }
            IsUnmapped(page) => {
                let status = query(window.start + page * PAGE).err().unwrap_or(0);
                let runner = Self { wanted: sce_error(ABI.EACCES), ..*self };
                runner.returns(format_args!("the query of page {page}"), status)
            }
            Areas(all) => all.iter().try_for_each(|(pages, wanted)| {
                let (memory_type, area) = self.area(pages.start)?;
                self.spans("area", area, window.physical()?, pages)?;
                self.equal(format_args!("the type of area {pages:?}"), memory_type, *wanted)
            }),
            IsUnallocated(page) => {
                Self { wanted: sce_error(ABI.ENOENT), ..*self }.area(page).map(drop)
            }
            _ => unreachable!("`run` handles every other step"),
        }
    }

    fn query(&self, page: usize) -> Outcome<Region> {
        let region = query(self.window.start + page * PAGE);
        let status = *region.as_ref().err().unwrap_or(&0);
        self.returns(format_args!("the query of page {page}"), status)?;
        Ok(region.unwrap_or_default())
    }

    fn region(&self, pages: &Pages) -> Outcome<Region> {
        let region = self.query(pages.start)?;
        self.spans("region", region.start..region.end, self.window.start, pages).map(|()| region)
    }

    fn describes(
        &self,
        pages: &Pages,
        kind: u8,
        protection: c_int,
        memory_type: c_int,
        physical: usize,
    ) -> Outcome {
        let region = self.region(pages)?;
        self.equal(format_args!("the kind bits of {pages:?}"), region.kind & KIND_BITS, kind)?;
        self.equal(format_args!("the protection of {pages:?}"), region.protection, protection)?;
        self.equal(format_args!("the memory type of {pages:?}"), region.memory_type, memory_type)?;
        self.equal(
            format_args!("the offset of {pages:?} is right"),
            region.physical == physical,
            true,
        )
    }

    fn area(&self, page: usize) -> Outcome<(c_int, Range<usize>)> {
        let (physical, mut memory_type, mut area) =
            (self.window.physical()? + page * PAGE, -1, 0..0);
        // SAFETY: it writes only the locals.
        let status = unsafe {
            sceKernelGetDirectMemoryType(physical, &mut memory_type, &mut area.start, &mut area.end)
        };
        self.returns(format_args!("sceKernelGetDirectMemoryType of page {page}"), status)?;
        Ok((memory_type, area))
    }

    fn spans(&self, what: &str, seen: Range<usize>, base: usize, wanted: &Pages) -> Outcome {
        let seen = Bounds([seen.start, seen.end].map(|bound| within(bound, base)));
        let what = format_args!("the pages of the {what} at page {}", wanted.start);
        self.equal(what, seen, Bounds([wanted.start, wanted.end].map(|page| Some(page * PAGE))))
    }
}

/// Two offsets, shown as a range of pages.
#[derive(Debug, PartialEq)]
struct Bounds([Option<usize>; 2]);

impl Observed for Bounds {
    fn show(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [Some(start), Some(end)] if (start | end) % PAGE == 0 => {
                write!(out, "{}..{}", start / PAGE, end / PAGE)
            }
            _ => out.write_str("a range that is not whole pages of the window"),
        }
    }
}
