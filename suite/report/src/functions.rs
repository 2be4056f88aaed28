//! A run's results by library and function: what works, what is wrong, and what is missing.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use crate::id::CheckKind;
use crate::read::{Check, Run};
use crate::{CheckOutcome, Provenance};

/// The functions of one library that a run has learned something about.
#[derive(Debug)]
pub struct Library<'a> {
    /// Its name, as the report gives it.
    pub name: &'a str,
    /// How many functions had only passes.
    pub working: usize,
    /// The functions with a bad result, in the order of [`Function::urgency`].
    pub wrong: Vec<Function<'a>>,
    /// The names of the functions that are not implemented, in alphabetical order.
    pub missing: Vec<&'a str>,
}

/// A function that is implemented and has a bad result.
#[derive(Debug, Default)]
pub struct Function<'a> {
    /// Its name.
    pub name: &'a str,
    /// How many of its checks gave a verdict.
    pub checks: usize,
    /// Those that did not pass, the best-founded expectation first.
    pub bad: Vec<Check<'a>>,
}

impl Function<'_> {
    /// Sorts the functions whose failures are best founded, such as on hardware, to the front.
    pub fn urgency(&self) -> impl Ord + use<> {
        (self.bad.first().map(foundation), Reverse(self.bad.len()))
    }
}

fn foundation(check: &Check<'_>) -> Reverse<Option<Provenance>> {
    Reverse(Provenance::from_word(check.provenance))
}

/// Groups a run's checks by the function that they test. Sweeps and the self-test are left out.
pub fn by_library(run: &Run) -> Vec<Library<'_>> {
    let mut functions = BTreeMap::<_, (Function<'_>, bool)>::new();
    for check in run.checks().filter(|check| CheckKind::of(check.id) == CheckKind::Ordinary) {
        if let Some(missing) = &check.evidence.missing {
            functions.entry((&*missing.library, &*missing.symbol)).or_default().1 = true;
        } else if !matches!(check.outcome, CheckOutcome::Skip | CheckOutcome::Pending) {
            let (function, _) = functions.entry((check.library, check.symbol)).or_default();
            function.checks += 1;
            if check.outcome != CheckOutcome::Pass {
                function.bad.push(check);
            }
        }
    }
    let mut libraries = BTreeMap::new();
    for ((library, name), (mut function, is_missing)) in functions {
        let [library, name] =
            [library, name].map(|it| if it.is_empty() { "(not named)" } else { it });
        let empty = Library { name: library, working: 0, wrong: Vec::new(), missing: Vec::new() };
        let library = libraries.entry(library).or_insert(empty);
        if is_missing {
            library.missing.push(name);
        }
        // A result that the report does not put down to the missing function is never hidden by it.
        if !function.bad.is_empty() {
            function.bad.sort_by_key(foundation);
            library.wrong.push(Function { name, ..function });
        } else if !is_missing {
            library.working += 1;
        }
    }
    libraries.values_mut().for_each(|library| library.wrong.sort_by_key(Function::urgency));
    libraries.into_values().collect()
}

impl Library<'_> {
    /// How many functions are working, wrong and missing, each after that word.
    pub fn counts(&self) -> [(&'static str, usize); 3] {
        [("working", self.working), ("wrong", self.wrong.len()), ("missing", self.missing.len())]
    }

    /// Those counts as a bar of 20 characters: `█` for working, `▒` for wrong and `·` for missing.
    pub fn bar(&self) -> String {
        const WIDTH: usize = 20;
        let counts = self.counts().map(|(_, count)| count);
        let total = counts.iter().sum::<usize>().max(1);
        // Rounding up keeps a single wrong function visible. The largest part gives up the excess.
        let mut widths = counts.map(|count| (count * WIDTH).div_ceil(total));
        let excess = widths.iter().sum::<usize>().saturating_sub(WIDTH);
        if let Some(largest) = widths.iter_mut().max() {
            *largest -= excess;
        }
        std::iter::zip(["█", "▒", "·"], widths).map(|(sign, width)| sign.repeat(width)).collect()
    }
}

/// Such as `12 working, 3 wrong, 40 missing`.
impl fmt::Display for Library<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.counts().map(|(word, count)| format!("{count} {word}")).join(", "))
    }
}
