//! Walking a copied stack with the unwind tables of the code, so that frame pointers are not needed.

use gimli::{CfaRule, RegisterRule};

use super::module::{Module, Rules};
use super::{Call, LONGEST_CYCLE, Loaded, fold};

// DWARF's numbers for registers.
const X86_SP: u64 = 7;
const ARM_SP: u64 = 31;
const ARM_LR: u64 = 30;

/// More calls than a stack of 8 MiB can hold.
const MAX_CALLS: usize = 1 << 20;
/// How many words are searched for the caller of code that has no unwind table.
const SEARCHED_WORDS: u64 = 1024;
/// The first frame on a check's stack lies this close to its top.
const FIRST_FRAME_BYTES: u64 = 128;

/// The registers in one frame.
#[derive(Clone, Copy)]
pub struct State {
    /// As in [`Call::address`].
    address: u64,
    sp_number: u64,
    registers: [Option<u64>; 32],
}

impl State {
    pub fn new(pc: u64, sp_number: u64) -> Option<Self> {
        let state = Self { address: pc, sp_number, registers: [None; 32] };
        matches!(sp_number, X86_SP | ARM_SP).then_some(state)
    }

    pub fn set(&mut self, number: u64, value: Option<u64>) {
        if let Some(register) = self.registers.get_mut(number as usize) {
            *register = value;
        }
    }

    fn get(&self, number: u64) -> Option<u64> {
        *self.registers.get(number as usize)?
    }

    fn sp(&self) -> u64 {
        self.get(self.sp_number).unwrap_or(0)
    }

    /// The caller's state, given where it goes on and its stack pointer.
    fn returned(mut self, return_address: u64, sp: u64) -> Option<Self> {
        // AArch64 may sign a return address in its upper bits.
        self.address = (return_address & ((1 << 48) - 1)).checked_sub(1)?;
        self.set(self.sp_number, Some(sp));
        Some(self)
    }
}

/// A snapshot, apart from its registers.
#[derive(Default)]
pub struct Thread<'a> {
    /// The top of the stack, or 0 if that is not known.
    pub top: u64,
    pub(super) modules: Vec<Loaded>,
    /// Addresses, each with the words from there on.
    pub memory: Vec<(u64, &'a [u64])>,
}

impl Thread<'_> {
    /// The file that holds an address, and the address in that file.
    pub fn locate(&self, address: u64) -> Option<(&Module, u64)> {
        let loaded = self.modules.iter().find(|loaded| loaded.span.contains(&address))?;
        let offset = address.wrapping_sub(loaded.bias);
        loaded.module.may_hold(offset).then_some((&*loaded.module, offset))
    }

    fn read(&self, address: u64) -> Option<u64> {
        self.memory.iter().find_map(|&(start, words)| {
            words.get(usize::try_from(address.checked_sub(start)? / 8).ok()?).copied()
        })
    }

    pub(super) fn calls(&self, first: State) -> Vec<Call> {
        let mut states = self.walk(first);
        if self.rules(&states[states.len() - 1]).is_none() && !self.is_complete(&states) {
            states.extend(self.search_for_caller(&states).unwrap_or_default());
        }
        let mut addresses = Vec::from_iter(states.iter().map(|state| state.address));
        if !self.is_complete(&states) {
            addresses.extend(self.follow_recursion(&states).unwrap_or_default());
        }
        fold(&addresses)
    }

    /// This state and those of its callers, as far as the tables and the copied memory go.
    fn walk(&self, first: State) -> Vec<State> {
        let limit = self.memory.iter().map(|(_, words)| words.len()).sum::<usize>() + 2;
        std::iter::successors(Some(first), |state| self.caller(state)).take(limit).collect()
    }

    fn is_complete(&self, states: &[State]) -> bool {
        states.last().is_some_and(|last| last.sp().abs_diff(self.top) <= FIRST_FRAME_BYTES)
    }

    fn rules(&self, state: &State) -> Option<std::rc::Rc<Rules>> {
        self.locate(state.address).and_then(|(module, offset)| module.rules(offset))
    }

    fn caller(&self, state: &State) -> Option<State> {
        let rules = self.rules(state)?;
        let CfaRule::RegisterAndOffset { register, offset } = rules.frame_address else {
            return None;
        };
        let base = state.get(register.0.into())?.wrapping_add_signed(offset);
        let mut caller = *state;
        // There the return address is in no register, so a table with no rule for it ends the stack.
        if state.sp_number == X86_SP {
            caller.set(rules.return_address.0.into(), None);
        }
        for (register, rule) in &rules.registers {
            let value = match *rule {
                RegisterRule::SameValue => continue,
                RegisterRule::Offset(offset) => self.read(base.wrapping_add_signed(offset)),
                RegisterRule::ValOffset(offset) => Some(base.wrapping_add_signed(offset)),
                RegisterRule::Register(other) => state.get(other.0.into()),
                _ => None,
            };
            caller.set(register.0.into(), value);
        }
        let caller = caller.returned(caller.get(rules.return_address.0.into())?, base)?;
        let is_on_this_stack = self.top == 0 || base <= self.top;
        let has_moved =
            base > state.sp() || (base == state.sp() && caller.address != state.address);
        (is_on_this_stack && has_moved).then_some(caller)
    }

    /// Goes on past code with no table: a null pointer that was called, or an emulator's own code.
    ///
    /// An old return address may lie anywhere on a stack. So one that is not where a call has just
    /// put it counts only if the frames from there on lead exactly to the top.
    fn search_for_caller(&self, states: &[State]) -> Option<Vec<State>> {
        let last = *states.last()?;
        let is_innermost = states.len() == 1;
        if last.sp_number == ARM_SP {
            let caller = last.returned(last.get(ARM_LR).filter(|_| is_innermost)?, last.sp())?;
            return Some(self.walk(caller));
        }
        (0..SEARCHED_WORDS).find_map(|words| {
            let slot = last.sp().checked_add(words * 8)?;
            let caller = last.returned(self.read(slot)?, slot.checked_add(8)?)?;
            let (module, offset) = self.locate(caller.address)?;
            let callers = module.has_call_before(offset + 1).then(|| self.walk(caller))?;
            ((is_innermost && words == 0) || self.is_complete(&callers)).then_some(callers)
        })
    }

    /// The calls beyond a recursion whose middle was not copied. Each round takes the same room, so
    /// the walk can skip whole rounds, and go on in the copy of the stack's outer end.
    fn follow_recursion(&self, states: &[State]) -> Option<Vec<u64>> {
        let (last, outer_start) = (*states.last()?, self.memory.last()?.0);
        let back = |count: usize| &states[states.len() - 1 - count];
        let cycle = (1..=LONGEST_CYCLE.min(states.len() / 3))
            .find(|&cycle| (0..2 * cycle).all(|at| back(at).address == back(at + cycle).address))?;
        let stride = last.sp().checked_sub(back(cycle).sp()).filter(|&stride| stride > 0)?;
        let rounds = outer_start.checked_sub(last.sp())?.div_ceil(stride);
        let skipped =
            usize::try_from(rounds).ok()?.checked_mul(cycle).filter(|&it| it < MAX_CALLS)?;
        let mut later = last;
        for register in later.registers.iter_mut().flatten() {
            if (last.sp()..self.top).contains(register) {
                *register = register.checked_add(rounds.checked_mul(stride)?)?;
            }
        }
        let outer = self.walk(later);
        let round = (0..cycle).rev().map(|count| back(count).address);
        let beyond = outer[1..].iter().map(|state| state.address);
        let is_same_recursion = beyond.clone().take(cycle).eq(round.clone());
        is_same_recursion.then(|| round.cycle().take(skipped).chain(beyond).collect())
    }
}
