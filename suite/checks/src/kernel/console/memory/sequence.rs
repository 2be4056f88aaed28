//! Seeded sequences of mapping, protecting and unmapping, against a model of each page.
//!
//! Which neighbours merge is left open. A region must only hold pages that are alike.

use fastrand::Rng;

use super::script::Runner;
use super::window::Window;
use super::*;

const PAGES: usize = 12;
const STEPS: u8 = 60;

/// What a sequence may do. Each one also maps flexible memory, reserves, protects and unmaps.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    Flexible,
    Direct,
    Retyping,
    Releasing,
}

#[derive(Clone, Copy, PartialEq)]
enum Backing {
    Unmapped,
    Reserved,
    Flexible,
    /// The page of direct memory.
    Direct(usize),
}

#[derive(Clone, Copy)]
struct Page {
    backing: Backing,
    protection: c_int,
    /// What was last stored there.
    byte: Option<u8>,
}

struct Model {
    pages: [Page; PAGES],
    /// The memory type and the last byte of each page of direct memory.
    physical: [(c_int, Option<u8>); PAGES],
}

pub fn follows_a_model(window: &Window, reach: Reach) -> Outcome {
    const UNMAPPED: Page = Page { backing: Backing::Unmapped, protection: 0, byte: None };
    let mut model = Model { pages: [UNMAPPED; _], physical: [(ONION, None); _] };
    let (mut runner, mut random) = (Runner::new(window), Rng::with_seed(0x3E3 + reach as u64));
    if reach >= Reach::Direct {
        runner.run_all(&[Allocate(0..PAGES, ONION)])?;
    }
    for step in 0..STEPS {
        let length = random.usize(1..=4);
        let [pages, area] =
            [(); 2].map(|()| random.usize(..=PAGES - length)).map(|at| at..at + length);
        let protection = [0, READ, READ_WRITE, READ_WRITE][random.usize(..4)];
        let is_in_area =
            |page: &Page| matches!(page.backing, Backing::Direct(at) if area.contains(&at));
        let is_area_mapped = model.pages.iter().any(is_in_area);
        // Which region a mapping across two memory types makes has a check of its own.
        let is_one_type = model.physical[area.clone()].windows(2).all(|it| it[0].0 == it[1].0);
        let chosen = &mut model.pages[pages.clone()];
        let is_direct = chosen.iter().all(|page| matches!(page.backing, Backing::Direct(_)));
        match random.usize(..10) {
            0..=3 if reach >= Reach::Retyping && is_direct => {
                let memory_type = [ONION, GARLIC][random.usize(..2)];
                for page in chosen {
                    page.protection = protection;
                    if let Backing::Direct(at) = page.backing {
                        model.physical[at].0 = memory_type;
                    }
                }
                runner.run_all(&[Retype(pages, memory_type, protection)])?;
            }
            0..=4 if reach >= Reach::Direct && !is_area_mapped && is_one_type => {
                for (page, at) in chosen.iter_mut().zip(area.clone()) {
                    *page = Page {
                        backing: Backing::Direct(at),
                        protection,
                        byte: model.physical[at].1,
                    };
                }
                runner.run_all(&[Map(DIRECT
                    .at(pages)
                    .offset(area.start * PAGE)
                    .protection(protection))])?;
            }
            0..=1 if reach >= Reach::Releasing => {
                model
                    .pages
                    .iter_mut()
                    .filter(|page| is_in_area(page))
                    .for_each(|it| *it = UNMAPPED);
                model.physical[area.clone()].fill((ONION, None));
                runner.run_all(&[CheckedRelease(area.clone()), Allocate(area, ONION)])?;
            }
            0 | 4 | 5 => {
                chosen.fill(Page { backing: Backing::Flexible, protection, byte: None });
                runner.run_all(&[Map(FLEXIBLE.at(pages).protection(protection))])?;
            }
            6 => {
                chosen.fill(Page { backing: Backing::Reserved, ..UNMAPPED });
                runner.run_all(&[Map(RESERVED.at(pages))])?;
            }
            7 => {
                chosen.fill(UNMAPPED);
                runner.run_all(&[Unmap(pages)])?;
            }
            _ => {
                let is_memory =
                    |it: &&mut Page| !matches!(it.backing, Backing::Unmapped | Backing::Reserved);
                chosen.iter_mut().filter(is_memory).for_each(|page| page.protection = protection);
                runner.run_all(&[Protect(pages, protection)])?;
            }
        }
        (0..PAGES).try_for_each(|page| model.compare(window, &runner, page, step))?;
    }
    Ok(())
}

impl Model {
    /// The kind bits, the protection and the memory type that a query must give for a page.
    fn description(&self, page: usize) -> Option<[c_int; 3]> {
        let Page { backing, protection, .. } = *self.pages.get(page)?;
        match backing {
            Backing::Unmapped => None,
            Backing::Reserved => Some([0; 3]),
            Backing::Flexible => Some([(IS_FLEXIBLE | IS_COMMITTED).into(), protection, 0]),
            Backing::Direct(at) => {
                Some([(IS_DIRECT | IS_COMMITTED).into(), protection, self.physical[at].0])
            }
        }
    }

    fn compare(&mut self, window: &Window, runner: &Runner, page: usize, step: u8) -> Outcome {
        let (address, wanted) = (window.start + page * PAGE, self.description(page));
        let region = query(address).ok();
        let seen =
            region.as_ref().map(|it| [(it.kind & KIND_BITS).into(), it.protection, it.memory_type]);
        runner.equal(format_args!("the kind, protection and type of page {page}"), seen, wanted)?;
        let Some(region) = region else { return Ok(()) };
        let [first, end] =
            [region.start, region.end].map(|it| it.wrapping_sub(window.start) / PAGE);
        let is_uniform =
            (first..end).contains(&page) && (first..end).all(|it| self.description(it) == wanted);
        runner.equal(
            format_args!("the region of page {page} holds only pages like it"),
            is_uniform,
            true,
        )?;

        let Page { backing, protection, byte } = &mut self.pages[page];
        if let (Some(byte), READ | READ_WRITE) = (*byte, *protection) {
            // SAFETY: the page is the check's own, and can be read.
            let seen = unsafe { peek(address) };
            runner.equal(format_args!("the byte of page {page}"), seen, byte)?;
        }
        if *protection == READ_WRITE {
            // SAFETY: the page is the check's own, and can be written.
            unsafe {
                poke(address, *byte.insert(step.wrapping_mul(PAGES as u8).wrapping_add(page as u8)))
            };
        }
        if let Backing::Direct(at) = *backing {
            self.physical[at].1 = *byte;
            let is_right = region.physical.wrapping_add(address - region.start)
                == window.physical()? + at * PAGE;
            runner.equal(
                format_args!("page {page} has the right physical address"),
                is_right,
                true,
            )?;
        }
        Ok(())
    }
}
