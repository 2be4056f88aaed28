//! What the records of one run add up to.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io::Read;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::incident::FaultCounters;
use super::packed::Packed;
use super::{
    Check, Collector, Counts, Damage, Error, Evidence, Incident, Measure, Origin, Record, Retry,
    Section, collect,
};
use crate::{CheckOutcome, Tally};

/// One run of a suite. Read it from a log, or start with `default` and [`push`](Self::push) records.
#[derive(Debug, Default)]
pub struct Run {
    /// Where in its log it was found.
    pub origin: Origin,
    /// How many checks `meta` announced, if there was a `meta`.
    pub announced: Option<u64>,
    /// The build id, or empty.
    pub build: String,
    /// The build's target, or empty.
    pub target: String,
    /// `<delivery>/<generation>`, or empty.
    pub context: String,
    /// The C library under test, or empty.
    pub libc: String,
    /// The filters that selected its checks, or empty.
    pub filter: String,
    /// Whether the guard was on, and what it said.
    pub guard: Option<(bool, String)>,
    /// The `tally` record, if there was one.
    pub tally: Option<Tally>,
    /// Whether it reached `end`.
    pub ended: bool,
    /// The `retry` records, by check id.
    pub retries: BTreeMap<String, Retry>,
    /// For a check that goes wrong only in sequence, the earlier checks that it takes.
    pub culprits: BTreeMap<String, Vec<String>>,
    /// The faults and deaths that are no check's result, in the report's order.
    pub incidents: Vec<Incident>,
    /// The state that `sym` records give each library and symbol.
    pub symbols: BTreeMap<(String, String), String>,
    /// The lines that could not be read.
    pub damage: Vec<(u64, Damage)>,
    sections: Vec<Section>,
    entries: Vec<Entry>,
    measures: Vec<Packed<5>>,
    /// The text of all checks, in one allocation.
    text: String,
    /// The latest entry of each id, with the id's hash so that growing touches no text.
    index: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
    /// For an entry that repeats an id, the worst of the earlier ones.
    repeats: BTreeMap<usize, usize>,
    /// The evidence of the entries that have any.
    evidence: BTreeMap<usize, Evidence>,
    /// Evidence whose outcome has not come yet, by id.
    unclaimed: BTreeMap<String, Evidence>,
    fault_counters: FaultCounters,
    crashed_in_process: bool,
    /// The position of the first check of the current process.
    process_start: usize,
    has_try: bool,
}

#[derive(Debug)]
struct Entry {
    /// Id, library and symbol.
    call: Packed<3>,
    /// Status or cause, value, detail and provenance.
    answer: Packed<4>,
    line: u64,
    /// The position of the first check of the process that first tried this one.
    process_start: u32,
    outcome: CheckOutcome,
    after_crash: bool,
    /// A later entry has the same id.
    superseded: bool,
}

impl Run {
    /// Reads the `wanted` run of a log, or its last.
    pub fn read(log: impl Read, wanted: Option<NonZeroUsize>) -> Result<Self, Error> {
        let (run, origin) = collect(log, wanted)?;
        Ok(Self { origin, ..run })
    }

    /// Reads the last run of a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read(std::fs::File::open(path)?, None)
    }

    /// Adds the next record, found on this line.
    pub fn push(&mut self, line: u64, record: &Record<'_>) {
        match *record {
            Record::Try { id, library, symbol } => {
                self.has_try = true;
                self.begin(line, [id, library, symbol]);
            }
            Record::Res { id, status, value, detail, provenance } => {
                let outcome = CheckOutcome::of_status(status);
                self.settle(line, id, outcome, [status, value, detail, provenance]);
                self.crashed_in_process |= outcome == CheckOutcome::Crash;
            }
            Record::Lost { id, cause, value, detail } => {
                self.settle(line, id, CheckOutcome::Lost, [cause, value, detail, ""]);
                self.start_process();
            }
            Record::Process => self.start_process(),
            Record::Retry { id, first, value, detail, later } => {
                let [first, value, detail] = [first, value, detail].map(String::from);
                let evidence = self.unclaimed.remove(id).unwrap_or_default();
                self.retries.insert(id.into(), Retry { first, value, detail, later, evidence });
            }
            Record::Culprit { id, culprit } => {
                self.culprits.entry(id.into()).or_default().push(culprit.into());
            }
            Record::Incident { id, kind, cause, value, detail } => {
                let [kind, cause, value, detail] = [kind, cause, value, detail].map(String::from);
                let evidence = self.unclaimed.remove(id.unwrap_or_default()).unwrap_or_default();
                let id = id.map(String::from);
                self.incidents.push(Incident {
                    id,
                    kind,
                    cause,
                    value,
                    detail,
                    count: 1,
                    evidence,
                });
            }
            Record::Frame { id, .. }
            | Record::Failure { id, .. }
            | Record::Log { id, .. }
            | Record::Output { id, .. }
            | Record::Time { id, .. } => self.unclaimed.entry(id.into()).or_default().add(record),
            // A stub is found only after the checks, so this record may follow its result.
            Record::Missing { id, .. } => {
                let settled =
                    self.latest(id, 0).filter(|&at| self.entries[at].outcome.has_result());
                match settled {
                    Some(position) => self.evidence.entry(position).or_default().add(record),
                    None => self.unclaimed.entry(id.into()).or_default().add(record),
                }
            }
            Record::Filter { words } => self.filter = words.into(),
            Record::Libc { name, .. } => self.libc = name.into(),
            Record::Section { id, title, purpose } => self.sections.push(Section {
                id: id.into(),
                title: title.into(),
                purpose: purpose.into(),
                checks: self.len()..self.len(),
            }),
            Record::Sym { library, symbol, state } => {
                self.symbols.insert((library.into(), symbol.into()), state.into());
            }
            Record::Meta { checks, .. } => self.announced = Some(checks),
            Record::Build { id, target } => (self.build, self.target) = (id.into(), target.into()),
            Record::Context { name, .. } => self.context = name.into(),
            Record::Guard { on, detail } => self.guard = Some((on, detail.into())),
            Record::Tally(tally) => self.tally = Some(tally),
            Record::End { .. } => self.ended = true,
            Record::Measure { id, symbol, quantity, value, unit } => {
                let measure = Measure { id, symbol, quantity, value, unit };
                self.incidents.extend(self.fault_counters.advance(measure));
                self.measures
                    .push(Packed::store(&mut self.text, [id, symbol, quantity, value, unit]));
            }
            Record::SectionTally { .. } | Record::Other { .. } => {}
        }
    }

    fn start_process(&mut self) {
        self.crashed_in_process = false;
        self.fault_counters = FaultCounters::default();
        self.process_start = self.len();
        // A check that is still open is being repeated, as the first of the new process.
        if let Some(open) =
            self.entries.last_mut().filter(|it| it.outcome == CheckOutcome::Dangling)
        {
            open.after_crash = false;
            self.process_start -= 1;
        }
    }

    fn begin(&mut self, line: u64, call @ [id, ..]: [&str; 3]) -> usize {
        let position = self.len();
        let key = self.key(id);
        let same_id = |&(other, at): &(u32, u32)| {
            other == key && self.entries[at as usize].call.first(&self.text) == id
        };
        let slot = self.index.entry(spread(key), same_id, |&(key, _)| spread(key));
        let latest = &mut slot.or_insert((key, position as u32)).into_mut().1;
        let earlier = std::mem::replace(latest, position as u32) as usize;
        if earlier != position {
            self.entries[earlier].superseded = true;
            self.repeats.insert(position, self.worst(earlier));
        }
        self.entries.push(Entry {
            call: Packed::store(&mut self.text, call),
            answer: Packed::store(&mut self.text, [""; 4]),
            line,
            process_start: self.process_start as u32,
            outcome: CheckOutcome::Dangling,
            after_crash: self.crashed_in_process,
            superseded: false,
        });
        match self.sections.last_mut() {
            Some(section) => section.checks.end = position + 1,
            None => self.sections.push(Section { checks: 0..1, ..Section::default() }),
        }
        position
    }

    fn settle(&mut self, line: u64, id: &str, outcome: CheckOutcome, answer: [&str; 4]) {
        let open = self.latest(id, self.len().wrapping_sub(1));
        let open = open.filter(|&at| self.entries[at].outcome == CheckOutcome::Dangling);
        let position = open.unwrap_or_else(|| self.begin(line, [id, "", ""]));
        let entry = &mut self.entries[position];
        (entry.line, entry.outcome) = (line, outcome);
        entry.answer = Packed::store(&mut self.text, answer);
        if let Some(evidence) = self.unclaimed.remove(id) {
            self.evidence.insert(position, evidence);
        }
    }

    fn key(&self, id: &str) -> u32 {
        self.hasher.hash_one(id) as u32
    }

    /// The latest entry with this id. A right `guess` saves the look-up and its cache misses.
    fn latest(&self, id: &str, guess: usize) -> Option<usize> {
        let is_it = |entry: &Entry| !entry.superseded && entry.call.first(&self.text) == id;
        if self.entries.get(guess).is_some_and(is_it) {
            return Some(guess);
        }
        let key = self.key(id);
        let found = self
            .index
            .find(spread(key), |&(other, at)| other == key && is_it(&self.entries[at as usize]));
        found.map(|&(_, at)| at as usize)
    }

    /// The worst of this entry and the earlier ones with its id.
    fn worst(&self, position: usize) -> usize {
        let earlier = self.repeats.get(&position).copied();
        earlier
            .filter(|&at| self.entries[at].outcome < self.entries[position].outcome)
            .unwrap_or(position)
    }

    /// The number of checks.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there is no check.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The sections, in the report's order. Together they hold every check.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The check at a position below [`len`](Self::len).
    pub fn check(&self, position: usize) -> Check<'_> {
        let entry @ &Entry { line, outcome, after_crash, .. } = &self.entries[position];
        let [id, library, symbol] = entry.call.load(&self.text);
        let [word, value, detail, provenance] = entry.answer.load(&self.text);
        let (status, cause) =
            if outcome.has_result() { (word, "") } else { (outcome.as_str(), word) };
        // A check that never returned has no record that could claim its evidence.
        let unclaimed = || self.unclaimed.get(id).filter(|_| outcome == CheckOutcome::Dangling);
        let evidence = self.evidence.get(&position).or_else(unclaimed).unwrap_or(Evidence::NONE);
        Check {
            id,
            library,
            symbol,
            outcome,
            status,
            cause,
            value,
            detail,
            provenance,
            line,
            after_crash,
            evidence,
        }
    }

    /// Every check, in the report's order.
    pub fn checks(&self) -> impl DoubleEndedIterator<Item = Check<'_>> {
        (0..self.len()).map(|position| self.check(position))
    }

    /// Every measurement, in the report's order.
    pub fn measures(&self) -> impl Iterator<Item = Measure<'_>> {
        self.measures.iter().map(|fields| {
            let [id, symbol, quantity, value, unit] = fields.load(&self.text);
            Measure { id, symbol, quantity, value, unit }
        })
    }

    /// The check with this id; the worst, if the id is repeated.
    pub fn find(&self, id: &str) -> Option<Check<'_>> {
        self.locate(id, 0).map(|position| self.check(position))
    }

    /// The position of what [`find`](Self::find) gives, quickly if that is `guess`.
    pub(crate) fn locate(&self, id: &str, guess: usize) -> Option<usize> {
        self.latest(id, guess).map(|position| self.worst(position))
    }

    /// For a range of positions, one for each id: that of its worst check.
    pub(crate) fn distinct(&self, positions: Range<usize>) -> impl Iterator<Item = usize> {
        positions.filter(|&at| !self.entries[at].superseded).map(|at| self.worst(at))
    }

    /// How the checks at these positions went.
    pub fn counts_in(&self, positions: Range<usize>) -> Counts {
        self.entries[positions].iter().map(|entry| entry.outcome).collect()
    }

    /// How all checks went.
    pub fn counts(&self) -> Counts {
        self.counts_in(0..self.len())
    }

    /// Whether any check was started, or has a result that shows that it was.
    pub fn attempted_any(&self) -> bool {
        let is_skip = |outcome| matches!(outcome, CheckOutcome::Skip | CheckOutcome::Pending);
        self.has_try || self.entries.iter().any(|entry| !is_skip(entry.outcome))
    }

    /// `on`, `off`, or nothing if the report does not say.
    pub(crate) fn guard_word(&self) -> &'static str {
        self.guard.as_ref().map_or("", |&(on, _)| if on { "on" } else { "off" })
    }

    /// The positions of the checks that ran before this one, in the process that first tried it.
    pub(crate) fn earlier_in_process(&self, position: usize) -> Range<usize> {
        self.entries[position].process_start as usize..position
    }

    /// Each check whose id an earlier one has.
    pub(super) fn repeated(&self) -> impl ExactSizeIterator<Item = Check<'_>> {
        self.repeats.keys().map(|&position| self.check(position))
    }
}

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
fn spread(key: u32) -> u64 {
    u64::from(key) << 32 | u64::from(key)
}

impl Collector for Run {
    fn record(&mut self, line: u64, record: &Record<'_>) {
        self.push(line, record);
    }

    fn damage(&mut self, line: u64, damage: Damage) {
        self.damage.push((line, damage));
    }
}
