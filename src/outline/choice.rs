//! Chooses the repeats that become routines, the most gainful first.
//!
//! Code is stored in chains. A routine that is the end of another is only a further entry of its chain, and a chain may
//! grow at its front. A function is a chain too: what its callers do before they call it can lie directly before it,
//! which costs no jump. A place that uses a routine may later take a longer one with the same end.

use std::collections::BinaryHeap;

use thenar_codegen::entity;
use thenar_codegen::entity::Table;

use super::repeats::{Kind, RepeatId, Repeats};
use super::text::{Text, Token};

/// The size of `bl`, and of a jump that reaches any routine.
pub(super) const BRANCH_BYTES: u16 = 4;
/// What a taken branch costs.
const BRANCH_CYCLES: f32 = 3.0;
/// The usual padding before a constant pool and before the code that it aligns.
const POOL_PADDING: u16 = 2;
/// The bytes that a cycle is worth, for each time beyond the first that a call of its function is expected to spend it.
const CYCLE_PRICE: f32 = 0.25;
/// A choice can make others cheaper, so all are priced again so many times.
const ROUNDS: usize = 2;

entity!(
    /// A [`Chain`].
    ChainId,
    "chain"
);

/// Code with one end and any number of entries. Only its last part, from the last entry on, may load literals.
pub(super) struct Chain {
    /// The longest repeat that it holds.
    front: RepeatId,
    /// The function that it runs into, in place of calling it.
    pub function: Option<usize>,
}

pub(super) struct Choice {
    /// For each position of the text, the repeat that ends there and is replaced.
    pub replaced: Vec<Option<RepeatId>>,
    pub chains: Table<ChainId, Chain>,
    /// The chain that holds each repeat.
    pub homes: Table<RepeatId, Option<ChainId>>,
}

struct Chooser<'a> {
    text: &'a Text,
    repeats: &'a Repeats,
    choice: Choice,
    /// For each position, whether it is part of something replaced.
    taken: Vec<bool>,
    /// The ends that the latest [`Chooser::gain`] counted.
    places: Vec<(usize, f32)>,
}

pub(super) fn choose(text: &Text, repeats: &Repeats) -> Choice {
    let homes = Table::filled(None, repeats.all.len());
    let choice = Choice { replaced: vec![None; text.items.len()], chains: Table::default(), homes };
    let mut chooser = Chooser { text, repeats, choice, taken: vec![false; text.items.len()], places: Vec::new() };
    let mut candidates = Vec::new();
    for (id, repeat) in repeats.all.entries() {
        if let (None, Some((function, _))) = (repeat.parent, chooser.last_token(id).runs_into) {
            chooser.choice.homes[id] = Some(chooser.choice.chains.add(Chain { front: id, function: Some(function) }));
        }
        candidates.extend((repeat.bytes + repeat.literal_bytes > BRANCH_BYTES).then_some(id));
    }
    for _ in 0..ROUNDS {
        let mut queue: BinaryHeap<_> = candidates.iter().filter_map(|&id| Some((chooser.gain(id)?.0, id))).collect();
        while let Some((promised, id)) = queue.pop() {
            match chooser.gain(id) {
                Some((gain, home)) if gain >= promised => chooser.take(id, home),
                Some((gain, _)) => queue.push((gain, id)),
                None => {}
            }
        }
    }
    chooser.choice
}

impl Chooser<'_> {
    fn last_token(&self, id: RepeatId) -> &Token {
        &self.text.tokens[self.text.items[self.repeats.sample(id)].token as usize]
    }

    /// The bytes that storing a repeat adds, and the chain that takes it unless it needs a new one.
    fn storage(&self, id: RepeatId) -> Option<(u16, Option<ChainId>)> {
        let (repeat, token, Choice { chains, homes, .. }) = (&self.repeats.all[id], self.last_token(id), &self.choice);
        if homes[id].is_some() {
            return Some((0, homes[id]));
        }
        for suffix in self.repeats.suffixes(id) {
            let rest = &self.repeats.all[suffix];
            if let Some(chain) = homes[suffix].filter(|&chain| chains[chain].front == suffix)
                && rest.literal_bytes == repeat.literal_bytes
            {
                let align =
                    token.runs_into.filter(|_| chains[chain].function.is_some()).map_or(1, |host| host.1 as u16);
                return Some((repeat.bytes.next_multiple_of(align) - rest.bytes.next_multiple_of(align), Some(chain)));
            }
        }
        let ending = match repeat.kind {
            Kind::Subroutine => token.return_bytes.into(),
            Kind::Thunk if token.callee.is_some() && !token.has_far_jump => return None,
            Kind::Thunk | Kind::Tail => 0,
        };
        let pool = if repeat.literal_bytes == 0 { 0 } else { repeat.literal_bytes + POOL_PADDING };
        Some((repeat.bytes + ending + pool, None))
    }

    /// The cycles that using a repeat in `home` adds.
    fn delay(&self, kind: Kind, home: Option<ChainId>) -> f32 {
        match kind {
            _ if home.is_some_and(|chain| self.choice.chains[chain].function.is_some()) => 0.0,
            Kind::Subroutine => 2.0 * BRANCH_CYCLES,
            Kind::Thunk | Kind::Tail => BRANCH_CYCLES,
        }
    }

    /// The bytes that a repeat would save now, less the price of its delay, if that is any; and its home.
    fn gain(&mut self, id: RepeatId) -> Option<(u32, Option<ChainId>)> {
        let (repeats, items) = (self.repeats, &self.text.items);
        let (repeat, (cost, home)) = (&repeats.all[id], self.storage(id)?);
        let most_for_each = usize::from(repeat.bytes + repeat.literal_bytes - BRANCH_BYTES);
        if most_for_each * repeats.ends(id).len() <= cost.into() {
            return None;
        }
        let (length, delay) = (usize::from(repeat.length), self.delay(repeat.kind, home));
        let links = repeat.kind == Kind::Subroutine || repeat.kind == Kind::Tail && !self.last_token(id).has_far_jump;
        self.places.clear();
        for end in repeats.ends(id) {
            let (start, first) = (end + 1 - length, &items[end + 1 - length]);
            let (had_length, had_bytes, had_delay) = self.choice.replaced[end].map_or((0, BRANCH_BYTES, 0.0), |had| {
                let (had, home) = (&repeats.all[had], self.choice.homes[had]);
                (had.length.into(), had.bytes, self.delay(had.kind, home))
            });
            let fresh = start..end + 1 - had_length;
            if !first.may_start
                || links && !first.may_link
                || fresh.is_empty()
                || self.taken[fresh.clone()].contains(&true)
            {
                continue;
            }
            let pool: u16 = items[fresh].iter().map(|item| u16::from(item.pool_bytes)).sum();
            let price = (delay - had_delay).max(0.0) * (first.frequency - 1.0).max(0.0) * CYCLE_PRICE;
            let gain = f32::from(repeat.bytes + pool) - f32::from(had_bytes) - price;
            self.places.extend((gain > 0.0).then_some((end, gain)));
        }
        if repeat.kind == Kind::Subroutine {
            self.places.sort_unstable_by_key(|place| place.0);
            self.places.dedup_by(|later, earlier| later.0 - earlier.0 < length);
        }
        let gain = (self.places.iter().map(|place| place.1).sum::<f32>() - f32::from(cost)) as u32;
        (gain != 0).then_some((gain, home))
    }

    /// Replaces the repeat whose gain was the last to be asked for.
    fn take(&mut self, id: RepeatId, home: Option<ChainId>) {
        let (repeat, choice) = (&self.repeats.all[id], &mut self.choice);
        for &(end, _) in &self.places {
            choice.replaced[end] = Some(id);
            self.taken[end + 1 - usize::from(repeat.length)..=end].fill(true);
        }
        if choice.homes[id].is_none() {
            let chain = home.unwrap_or_else(|| choice.chains.add(Chain { front: id, function: None }));
            choice.chains[chain].front = id;
            for suffix in self.repeats.suffixes(id) {
                if self.repeats.all[suffix].literal_bytes == repeat.literal_bytes {
                    choice.homes[suffix].get_or_insert(chain);
                }
            }
        }
    }
}
