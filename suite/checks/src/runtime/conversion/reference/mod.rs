//! Generated texts for each function that reads a number, judged by the
//! [reference readers](crate::runtime::text::reading).

pub mod floats;
pub mod integers;

use core::ffi::c_int;
use core::fmt::Display;

use fastrand::Rng;
use faultpad_core::{ABI, Code, Outcome, Probe};

use crate::runtime::text::area::Area;
use crate::runtime::text::callee::{Callee, out};
use crate::runtime::text::numerals::{self, Numeral};
use crate::runtime::text::{one_in, seeded};

/// Whether a function reports its end and its errors, as `strtol` does and `atoi` does not.
#[derive(Clone, Copy, PartialEq)]
pub enum Reports {
    Everything,
    OnlyTheValue,
}

/// A function's run of cases.
struct Trial<'a> {
    probe: &'a Probe,
    callee: &'a Callee,
    reports: Reports,
    area: Area,
    rng: Rng,
    text: Numeral,
    /// The text may be just out of range, where musl 1.2 omits `ERANGE` or the sign of 0.
    is_at_an_edge: bool,
}

impl<'a> Trial<'a> {
    fn new(probe: &'a Probe, callee: &'a Callee, reports: Reports) -> Outcome<Self> {
        let text = Numeral::new();
        let area = Area::new(probe, callee.characters, text.capacity(), 1)?;
        Ok(Self { probe, callee, reports, area, rng: seeded(), text, is_at_an_edge: false })
    }

    fn start_text(&mut self) {
        self.text.clear();
        numerals::spaces(&mut self.rng, &mut self.text);
    }

    /// Gives the value, the end unless null was passed for it, and `errno`, which was `EDOM` before.
    fn call<T>(&mut self, call: impl FnOnce([usize; 2]) -> T) -> (T, Option<usize>, c_int) {
        let (start, mut end) = (self.area.place_string(&self.text), 0);
        let asks = self.reports == Reports::Everything && !one_in(&mut self.rng, 16);
        self.probe.set_errno(ABI.EDOM);
        let value = call([start, if asks { out(&mut end) } else { 0 }]);
        (value, asks.then_some(end), self.probe.errno())
    }

    fn ends_at(&self, what: impl Display, end: Option<usize>, used: usize) -> Outcome {
        let what = format_args!("the end of {what}");
        end.map_or(Ok(()), |end| self.area.points_at(self.probe, what, end, Some(used)))
    }

    /// The first of the allowed errors is the usual one.
    fn leaves_errno(&self, what: impl Display, seen: c_int, allowed: &[c_int]) -> Outcome {
        if self.reports == Reports::OnlyTheValue || allowed.contains(&seen) {
            return Ok(());
        }
        let what = format_args!("errno, which was EDOM, after {what}");
        self.probe.equal(what, Code(seen), Code(allowed[0]))
    }
}
