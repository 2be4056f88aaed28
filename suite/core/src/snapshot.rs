//! Copying a thread's registers and stack, from which a supervisor makes a backtrace.
//!
//! The copy is made in a signal handler, so it takes no lock and allocates nothing.

#![allow(unsafe_code)]

use core::ops::Range;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};
use core::{fmt, mem, ptr};

use faultpad::hal::Registers;
use faultpad::{Event, Fate, Fault};
use faultpad_report::resume::Message;
use faultpad_report::resume::snapshot::Part;
use faultpad_report::{Sink, WriteError, Writer};
use spin::Once;

use crate::platform::services;
use crate::running::stack;
use crate::{ABI, Mapping, valgrind};

const WORD: usize = size_of::<u64>();
/// Of a deep stack, only this much of the innermost part is copied, and a quarter as much of the
/// outermost. That is enough to follow a recursion from one end to the other.
const INNER_BYTES: usize = 128 << 10;
/// An eboot's copy has to pass through an emulator's log.
const EBOOT_INNER_BYTES: usize = 16 << 10;
const CAPACITY: usize = 2 * INNER_BYTES / WORD;
const SMALLEST_PAGE: usize = 4096;

// The values of `Snapshot::state`. Only the first two may be replaced.
const EMPTY: u8 = 0;
const FULL: u8 = 1;
const BUSY: u8 = 2;
const KEPT: u8 = 3;

/// Is told a loaded file's path, bias and addresses.
pub type EachModule<'a> = dyn FnMut(&[u8], usize, Range<usize>) + 'a;

/// What a runner knows about its process. Both functions are called in a signal handler.
pub struct Process {
    /// Lists the loaded files.
    pub modules: fn(&mut EachModule<'_>),
    /// Whether the page at this address can be read.
    pub is_readable: fn(usize) -> bool,
}

const EBOOT: Process = Process {
    modules: |each| {
        let here = observe as *const () as usize;
        if let Some(place) = services().locate(here) {
            let bias = here.wrapping_sub(place.offset);
            each(b"eboot.bin", bias, 0..usize::MAX);
        }
    },
    is_readable: |_| false,
};

static PROCESS: Once<Process> = Once::new();
static LATEST: Once<&Snapshot> = Once::new();

/// Room for one snapshot. Zeroed memory is an empty one.
#[repr(C)]
pub struct Snapshot {
    state: AtomicU8,
    /// The program counter of the fault that it shows.
    pc: AtomicUsize,
    length: AtomicUsize,
    words: [AtomicU64; CAPACITY],
}

/// Has each fault copied from now on. A runner that describes its `process` calls [`observe`] from
/// an observer of its own.
pub fn start(process: Option<Process>) {
    if LATEST.is_completed() {
        return;
    }
    let Ok(mapping) = Mapping::new(size_of::<Snapshot>()) else { return };
    // SAFETY: the mapping is zeroed, and is never unmapped.
    LATEST.call_once(|| unsafe { mem::ManuallyDrop::new(mapping).start().cast().as_ref() });
    if process.is_none() {
        // SAFETY: `observe` only copies words.
        unsafe { faultpad::set_observer(Some(observe)) };
    }
    PROCESS.call_once(|| process.unwrap_or(EBOOT));
}

/// Copies a fault that the process survives.
pub fn observe(event: &Event) {
    if let (Some(latest), Fate::Caught | Fate::EndsThread) = (LATEST.get(), event.fate) {
        latest.take(&event.registers);
    }
}

/// Copies the interrupted thread, if it is a worker of the check at this position. Says if it is.
pub fn observe_worker(position: usize, registers: &Registers) -> bool {
    let is_wanted = stack::around(registers.sp).is_some_and(|stack| stack.is_running(position));
    if let Some(latest) = LATEST.get().filter(|_| is_wanted) {
        latest.take(registers);
        keep();
    }
    is_wanted
}

/// Whether a snapshot has been kept for the running check.
pub fn is_kept() -> bool {
    LATEST.get().is_some_and(|latest| latest.state.load(Acquire) == KEPT)
}

/// Keeps the latest snapshot for the running check's result, whatever faults follow.
pub(crate) fn keep() {
    LATEST.get().map(|latest| latest.state.compare_exchange(FULL, KEPT, AcqRel, Relaxed));
}

/// Forgets the latest snapshot.
#[inline]
pub(crate) fn discard() {
    // A process that has had no fault leaves the page untouched.
    if let Some(latest) = LATEST.get().filter(|latest| latest.state.load(Relaxed) != EMPTY) {
        latest.clear();
    }
}

/// Sends the latest snapshot as that of `id`, unless it shows another fault than this one.
#[cold]
pub(crate) fn send(
    writer: &mut Writer<impl Sink>,
    id: &str,
    fault: Option<Fault>,
) -> Result<(), WriteError> {
    const WORDS_IN_A_RECORD: usize = 48;
    let Some(latest) = LATEST.get() else { return Ok(()) };
    keep();
    let is_other = fault.and_then(|it| it.pc()).is_some_and(|pc| pc != latest.pc.load(Relaxed));
    if !is_kept() || is_other {
        return Ok(());
    }
    for chunk in latest.filled().chunks(WORDS_IN_A_RECORD) {
        let mut text = arrayvec::ArrayString::<{ WORDS_IN_A_RECORD * 17 }>::new();
        for word in chunk {
            let _ = fmt::Write::write_fmt(&mut text, format_args!("{:x} ", word.load(Relaxed)));
        }
        Message::Snapshot(&text).write(writer)?;
    }
    Message::SnapshotEnd { length: latest.filled().len(), id }.write(writer)?;
    latest.clear();
    Ok(())
}

impl Snapshot {
    /// Makes it empty.
    pub fn clear(&self) {
        self.state.store(EMPTY, Release);
    }

    /// Its words, or none if it is not complete.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        let words = if self.state.load(Acquire) == FULL { self.filled() } else { &[] };
        words.iter().map(|word| word.load(Relaxed))
    }

    fn filled(&self) -> &[AtomicU64] {
        &self.words[..self.length.load(Relaxed).min(CAPACITY)]
    }

    /// Copies the calling thread, which a signal has interrupted with these registers.
    pub fn take(&self, registers: &Registers) {
        let claim = |state| (state <= FULL).then_some(BUSY);
        let Some(process) = PROCESS.get() else { return };
        if self.state.fetch_update(AcqRel, Acquire, claim).is_err() {
            return;
        }
        self.length.store(0, Relaxed);
        self.pc.store(registers.pc, Relaxed);
        let inner_bytes = if ABI.is_console { EBOOT_INNER_BYTES } else { INNER_BYTES };
        let known_stack = stack::around(registers.sp).map(|stack| stack.addresses());
        let sp = registers.sp & !(WORD - 1);
        let used = match &known_stack {
            Some(stack) => sp.max(stack.start)..stack.end,
            None => readable_from(sp, inner_bytes, process),
        };
        let [sp_number, fp_number, lr_number] =
            if cfg!(target_arch = "aarch64") { [31, 29, 30] } else { [7, 6, 16] };
        let top = known_stack.map_or(0, |stack| stack.end);
        self.add(Part::Thread, &[registers.pc, sp_number, top], 0, &|_| 0);
        let Registers { fp, lr, .. } = *registers;
        let named = [sp_number, registers.sp, fp_number, fp, lr_number, lr];
        self.add(Part::Registers, &named, 0, &|_| 0);
        for (&number, &value) in Registers::CALLEE_SAVED.iter().zip(&registers.callee_saved) {
            self.add(Part::Registers, &[number.into(), value], 0, &|_| 0);
        }
        let inner_end = used.end.min(used.start.saturating_add(inner_bytes));
        self.add_memory(used.start..inner_end);
        self.add_memory(inner_end.max(used.end.saturating_sub(inner_bytes / 4))..used.end);
        (process.modules)(&mut |path, bias, span| {
            let word = |at: usize| {
                let bytes = path.iter().skip(at * WORD).take(WORD);
                bytes.rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
            };
            self.add(Part::Module, &[bias, span.start, span.end], path.len().div_ceil(WORD), &word);
        });
        valgrind::mark_defined(self.filled());
        self.state.store(FULL, Release);
    }

    fn add_memory(&self, addresses: Range<usize>) {
        // SAFETY: the range is part of a check's stack, or of pages that were just found readable.
        // The read is volatile so that it does not become a `memcpy`, which sanitizers check.
        let word = |at: usize| unsafe {
            ptr::with_exposed_provenance::<u64>(addresses.start + at * WORD).read_volatile()
        };
        self.add(Part::Memory, &[addresses.start], addresses.len() / WORD, &word);
    }

    /// Adds a part that has these `first` words and `count` others, if there is room.
    fn add(&self, part: Part, first: &[usize], count: usize, other: &dyn Fn(usize) -> u64) {
        let (start, length) = (self.length.load(Relaxed), first.len() + count);
        let Some([tag, size, content @ ..]) = self.words.get(start..start + 2 + length) else {
            return;
        };
        tag.store(part as u64, Relaxed);
        size.store(length as u64, Relaxed);
        for (at, slot) in content.iter().enumerate() {
            let word = if at < first.len() { first[at] as u64 } else { other(at - first.len()) };
            slot.store(word, Relaxed);
        }
        self.length.store(start + 2 + length, Relaxed);
    }
}

/// The readable memory at a stack pointer. After an overflow that points a little below its stack.
fn readable_from(sp: usize, limit: usize, process: &Process) -> Range<usize> {
    let mut pages = (sp & !(SMALLEST_PAGE - 1)..sp.saturating_add(limit)).step_by(SMALLEST_PAGE);
    let Some(first) = pages.find(|&page| (process.is_readable)(page)) else { return sp..sp };
    let count = pages.take_while(|&page| (process.is_readable)(page)).count() + 1;
    sp.max(first)..first + count * SMALLEST_PAGE
}
