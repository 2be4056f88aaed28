//! Finds which of many substrings an id contains, in a time that does not depend on how many.

/// A set of substrings, in memory that the caller provides.
///
/// ```
/// use faultpad_report::filter::Substrings;
///
/// let parts = ["len", "035-libc/qsort"];
/// let mut memory = vec![0; Substrings::slots_for(parts)];
/// let mut set = Substrings::new(&mut memory[..], parts);
/// assert!(set.any_in("035-libc/strlen"));
/// assert!(set.was_found("len") && !set.was_found("035-libc/qsort"));
/// ```
///
/// It is a trie whose edges lie in one hash table. A slot holds its parent's index and a byte.
#[derive(Debug)]
pub struct Substrings<M> {
    slots: M,
    has_empty: bool,
}

/// A substring ends at this slot.
const ENDS: u64 = 1 << 63;
/// That substring has been seen in an id.
const FOUND: u64 = 1 << 62;
/// The parent of a first byte. Any other parent is a slot's index plus 2, so no key is 0.
const ROOT: u64 = 1;

impl Substrings<()> {
    /// How many zeroed slots these substrings need.
    pub fn slots_for<'a>(parts: impl IntoIterator<Item = &'a str>) -> usize {
        // Most bytes of an id start no substring, and a sparse table tells that at the first look.
        1024 + 2 * parts.into_iter().map(str::len).sum::<usize>()
    }
}

impl<M: AsMut<[u64]> + AsRef<[u64]>> Substrings<M> {
    /// Makes the set in as many zeroed slots as [`slots_for`](Substrings::slots_for) asks for.
    pub fn new<'a>(slots: M, parts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut set = Self { slots, has_empty: false };
        for part in parts {
            let (slots, mut parent) = (set.slots.as_mut(), ROOT);
            for (offset, byte) in part.bytes().enumerate() {
                let (at, key) = find(slots, parent, byte);
                slots[at] |= key | if offset + 1 == part.len() { ENDS } else { 0 };
                parent = at as u64 + 2;
            }
            set.has_empty |= part.is_empty();
        }
        set
    }

    /// Whether `id` contains one of the substrings.
    pub fn matches(&self, id: &str) -> bool {
        let slots = self.slots.as_ref();
        let starts_one = |rest| path(slots, rest).any(|at| slots[at] & ENDS != 0);
        self.has_empty || (0..id.len()).any(|start| starts_one(&id.as_bytes()[start..]))
    }

    /// Like [`matches`](Self::matches), and remembers every substring that `id` contains.
    pub fn any_in(&mut self, id: &str) -> bool {
        let (slots, mut is_match) = (self.slots.as_mut(), self.has_empty);
        for start in 0..id.len() {
            let mut parent = ROOT;
            for &byte in &id.as_bytes()[start..] {
                let (at, _) = find(slots, parent, byte);
                match slots[at] {
                    0 => break,
                    slot if slot & ENDS != 0 => (slots[at], is_match) = (slot | FOUND, true),
                    _ => {}
                }
                parent = at as u64 + 2;
            }
        }
        is_match
    }

    /// Whether [`any_in`](Self::any_in) has met this substring of the set.
    pub fn was_found(&self, part: &str) -> bool {
        let slots = self.slots.as_ref();
        path(slots, part.as_bytes()).last().is_none_or(|at| slots[at] & FOUND != 0)
    }
}

/// The slots of ever longer starts of `text`, as far as the trie has them.
fn path(slots: &[u64], text: &[u8]) -> impl Iterator<Item = usize> {
    text.iter().scan(ROOT, |parent, &byte| {
        let (at, _) = find(slots, *parent, byte);
        *parent = at as u64 + 2;
        (slots[at] != 0).then_some(at)
    })
}

/// The slot that holds an edge, or else the empty one that would, and the edge's key.
#[inline]
fn find(slots: &[u64], parent: u64, byte: u8) -> (usize, u64) {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    let key = parent << 8 | u64::from(byte);
    let mut at =
        ((u128::from(key.wrapping_mul(GOLDEN_RATIO)) * slots.len() as u128) >> 64) as usize;
    while slots[at] != 0 && slots[at] & !(ENDS | FOUND) != key {
        at = if at + 1 == slots.len() { 0 } else { at + 1 };
    }
    (at, key)
}
