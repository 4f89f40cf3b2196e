//! Every sequence that the text holds twice or more, as a tree: a repeat's parent lacks its first instruction.
//!
//! The places where a sequence may end are sorted by their last token, each group of equal ones by the token before,
//! and so on. So the places of a repeat are one run of [`Repeats::ends`], and the work is at most [`MAX_LENGTH`] sorts
//! of the text.

use std::ops::Range;

use thenar_codegen::entity;
use thenar_codegen::entity::Table;

use super::text::{Role, Text};

/// The most instructions in a routine.
const MAX_LENGTH: u8 = 48;
/// The key of a place whose sequence cannot grow.
const STOPPED: u32 = u32::MAX;

entity!(
    /// A [`Repeat`].
    RepeatId,
    "repeat"
);

/// How a repeat ends, and so how its routine is entered and left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It is called, and gets a return.
    Subroutine,
    /// It is called, and the call that it ends in becomes a jump.
    Thunk,
    /// It is jumped to, and ends in its users' return or tail call.
    Tail,
}

#[derive(Clone)]
pub(super) struct Repeat {
    pub parent: Option<RepeatId>,
    pub kind: Kind,
    /// In instructions.
    pub length: u8,
    pub bytes: u16,
    pub literal_bytes: u16,
    ends: Range<u32>,
}

pub(super) struct Repeats {
    pub all: Table<RepeatId, Repeat>,
    /// A key in the high half, and in the low half the position of a last instruction.
    ends: Vec<u64>,
}

fn keyed(key: u32, position: usize) -> u64 {
    u64::from(key) << u32::BITS | position as u64
}

fn position(entry: u64) -> usize {
    entry as u32 as usize
}

impl Repeats {
    pub fn find(text: &Text) -> Repeats {
        let last = text.items.iter().enumerate().filter(|(_, item)| item.may_end);
        let mut repeats = Repeats { all: Table::default(), ends: last.map(|(at, it)| keyed(it.token, at)).collect() };
        repeats.split(text, None, 0..repeats.ends.len());
        let mut next = RepeatId(0);
        while let Some(Repeat { kind, length, ends, .. }) = repeats.all.get(next.0 as usize).cloned() {
            let ends = ends.start as usize..ends.end as usize;
            for entry in &mut repeats.ends[ends.clone()] {
                let before = &text.items[position(*entry) - usize::from(length)];
                let fits = before.role == Role::Plain || before.role == Role::InTail && kind == Kind::Tail;
                *entry = keyed(if fits && length < MAX_LENGTH { before.token } else { STOPPED }, position(*entry));
            }
            repeats.split(text, Some(next), ends);
            next.0 += 1;
        }
        repeats
    }

    /// Adds a child of `parent` for each key that two or more of `ends` have.
    fn split(&mut self, text: &Text, parent: Option<RepeatId>, ends: Range<usize>) {
        let key = |entry: &u64| (entry >> u32::BITS) as u32;
        let mut start = ends.start as u32;
        self.ends[ends.clone()].sort_unstable();
        for group in self.ends[ends].chunk_by(|a, b| key(a) == key(b)) {
            let ends = start..start + group.len() as u32;
            start = ends.end;
            if group.len() < 2 || key(&group[0]) == STOPPED {
                continue;
            }
            let end = position(group[0]);
            let kind = match text.items[end].role {
                Role::Call => Kind::Thunk,
                Role::Leave => Kind::Tail,
                _ => Kind::Subroutine,
            };
            let (length, bytes, literal_bytes) =
                parent.map(|id| &self.all[id]).map_or((0, 0, 0), |rest| (rest.length, rest.bytes, rest.literal_bytes));
            let first = &text.items[end - usize::from(length)];
            let (bytes, literal_bytes) =
                (bytes + u16::from(first.bytes), literal_bytes + u16::from(first.literal_bytes));
            self.all.add(Repeat { parent, kind, length: length + 1, bytes, literal_bytes, ends });
        }
    }

    /// The position of the last instruction of each copy of `repeat`. Copies may overlap.
    pub fn ends(&self, repeat: RepeatId) -> impl ExactSizeIterator<Item = usize> + '_ {
        let Range { start, end } = self.all[repeat].ends;
        self.ends[start as usize..end as usize].iter().copied().map(position)
    }

    /// The end of one copy.
    pub fn sample(&self, repeat: RepeatId) -> usize {
        position(self.ends[self.all[repeat].ends.start as usize])
    }

    /// `repeat` and ever shorter ends of it.
    pub fn suffixes(&self, repeat: RepeatId) -> impl Iterator<Item = RepeatId> + '_ {
        std::iter::successors(Some(repeat), |&id| self.all[id].parent)
    }
}
