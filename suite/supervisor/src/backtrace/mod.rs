//! Turning a [snapshot](faultpad_report::resume::snapshot) of a thread into a backtrace.
//!
//! The snapshot comes from a damaged process, so nothing in it is trusted. A file is opened when a
//! frame first lies in it, and what is learned about an address is kept for the next crash.

mod calls;
mod module;
mod symbols;
mod unwind;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use faultpad_report::Frame;
use faultpad_report::resume::snapshot::{Part, parts};

use module::Module;
use unwind::{State, Thread};

/// How many frames a report gets, after recursion is folded.
const MAX_FRAMES: usize = 64;
/// The most calls in one round of a recursion that is still folded.
const LONGEST_CYCLE: usize = 24;

/// A file, and where a process had it.
struct Loaded {
    module: Rc<Module>,
    bias: u64,
    span: Range<u64>,
}

/// One call on the stack. It becomes several frames if functions were inlined there.
#[derive(Clone, Copy)]
struct Call {
    /// The interrupted instruction, or else the last byte of the call instruction.
    address: u64,
    repeats: u32,
    cycle: usize,
}

#[derive(Default)]
pub struct Backtraces {
    /// The only file to read, for a process whose paths mean nothing on this machine.
    eboot_elf: Option<PathBuf>,
    modules: HashMap<Vec<u64>, Rc<Module>>,
}

impl Backtraces {
    pub fn new(eboot_elf: Option<&Path>) -> Self {
        Self { eboot_elf: eboot_elf.map(Path::to_owned), modules: HashMap::new() }
    }

    /// The frames of a snapshot, from the innermost to the check's own.
    pub fn frames(&mut self, snapshot: &[u64]) -> Vec<Frame<String>> {
        let (mut thread, mut state) = (Thread::default(), None);
        for part in parts(snapshot) {
            match (part, &mut state) {
                ((Part::Thread, &[pc, sp_number, top]), _) => {
                    (state, thread.top) = (State::new(pc, sp_number), top);
                }
                ((Part::Registers, pairs), Some(state)) => {
                    pairs.as_chunks().0.iter().for_each(|&[at, value]| state.set(at, Some(value)));
                }
                ((Part::Module, &[bias, start, end, ref path @ ..]), _) => {
                    thread.modules.push(Loaded {
                        module: self.module(path),
                        bias,
                        span: start..end,
                    });
                }
                ((Part::Memory, &[address, ref words @ ..]), _) => {
                    thread.memory.push((address, words));
                }
                _ => {}
            }
        }
        state.map_or_else(Vec::new, |state| describe(&thread, &thread.calls(state)))
    }

    fn module(&mut self, words: &[u64]) -> Rc<Module> {
        if !self.modules.contains_key(words) {
            let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&it| it != 0);
            let path = PathBuf::from(&*String::from_utf8_lossy(&Vec::from_iter(bytes)));
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let module = Module::new(name, self.eboot_elf.clone().unwrap_or(path));
            self.modules.insert(words.to_owned(), Rc::new(module));
        }
        self.modules[words].clone()
    }
}

fn describe(thread: &Thread<'_>, calls: &[Call]) -> Vec<Frame<String>> {
    let (mut frames, mut starts) = (Vec::new(), Vec::new());
    // The frames up to the last one that is not the harness's own.
    let mut wanted = 1;
    for (at, call) in calls.iter().enumerate().take(MAX_FRAMES) {
        starts.push(frames.len());
        match thread.locate(call.address) {
            Some((module, offset)) => {
                for (frame, is_harness) in module.frames(offset).iter() {
                    frames.push(frame.clone());
                    wanted = if *is_harness { wanted } else { frames.len() };
                }
            }
            // Any other address differs from run to run, and says nothing.
            None => {
                let offset = Some(call.address).filter(|&address| address < 0x10000);
                frames.push(Frame { offset, ..Frame::default() });
            }
        }
        let cycle = starts.get(starts.len().wrapping_sub(call.cycle)).map(|at| frames.len() - at);
        let Some(last) = frames.last_mut() else { continue };
        (last.repeats, last.cycle) = (call.repeats, cycle.unwrap_or(0) as u16);
        // The C library's fastest functions have no symbol, but their caller imports them by name.
        if last.function.is_empty()
            && let Some((module, offset)) =
                calls.get(at + 1).and_then(|it| thread.locate(it.address))
        {
            last.function = module.import_called_before(offset + 1).unwrap_or_default();
        }
    }
    frames.truncate(wanted);
    frames
}

/// Keeps one round of each recursion of three rounds or more, and counts the others.
fn fold(addresses: &[u64]) -> Vec<Call> {
    let (mut calls, mut rest) = (Vec::new(), addresses);
    while !rest.is_empty() {
        let rounds = |cycle| rest.chunks(cycle).take_while(|&it| it == &rest[..cycle]).count();
        let recursion = (1..=LONGEST_CYCLE.min(rest.len() / 3)).map(|cycle| (cycle, rounds(cycle)));
        let (cycle, rounds) = recursion.into_iter().find(|it| it.1 >= 3).unwrap_or((1, 1));
        calls.extend(rest[..cycle].iter().map(|&address| Call { address, repeats: 0, cycle: 0 }));
        if let Some(last) = calls.last_mut().filter(|_| rounds > 1) {
            (last.repeats, last.cycle) = (rounds as u32 - 1, cycle);
        }
        rest = &rest[cycle * rounds..];
    }
    calls
}
