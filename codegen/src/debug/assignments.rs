//! Which debug records hold at each instruction of the input.
//!
//! Equal records are one assignment. It holds where every path from the entry has passed it, and since then no other
//! for the same bits of its variable. A machine instruction is taken to be where its origin is, so the variables that a
//! debugger shows agree with the line that it shows, wherever the passes have moved the code.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Notes;
use super::expression::{Formula, Fragment};
use super::notes::{Record, Source, Word};
use super::scopes::{ScopeId, Scopes};
use crate::cfg::Cfg;
use crate::entity::{Entity, Table};
use crate::error::Result;
use crate::ir::{BlockId, DebugRecordKind, MetadataId, Module, Span};
use crate::mir::Origin;
use crate::tables::members;

const SET_BITS: usize = u64::BITS as usize;
/// The most words in the sets of all blocks together. Beyond it, an assignment holds only within its block.
const MAX_SET_WORDS: usize = 1 << 21;

/// A source variable in one scope.
pub(super) struct Declared {
    pub node: MetadataId,
    pub scope: ScopeId,
    /// From 1 for a parameter; otherwise 0.
    pub argument: u32,
    /// Its assignments, by the start of their fragments.
    pub assignments: Range<usize>,
    /// They all hold throughout its scope.
    pub is_fixed: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Assignment {
    pub variable: usize,
    pub formula: usize,
    pub words: SmallVec<Word, 2>,
    pub operands: usize,
}

#[derive(Default)]
pub(super) struct Assignments {
    pub variables: Vec<Declared>,
    pub all: Vec<Assignment>,
    pub formulas: Vec<Formula>,
    /// The records of variables that are not fixed: the instruction that each comes before, and its assignment.
    steps: Vec<(u32, usize)>,
}

/// A record whose variable is in a scope with code.
struct Reading<'a> {
    record: &'a Record,
    variable: usize,
    formula: usize,
}

impl Assignments {
    pub fn new(module: &Module<'_>, notes: &Notes, scopes: &mut Scopes<'_>) -> Result<Assignments> {
        let mut found = Assignments::default();
        let readings = found.read(module, notes, scopes)?;
        let homes = found.homes(&readings);
        let mut numbers: FxHashMap<Assignment, usize> = FxHashMap::default();
        for &Reading { record: Record { record, words, stored_at }, variable, formula } in &readings {
            let (words, operands) = (notes.words(*words).into(), record.operands.range().len());
            let mut assignment = Assignment { variable, formula, words, operands };
            let fragment = found.formulas[formula].fragment;
            let mut homes = homes.get(&variable).into_iter().flatten();
            let home = homes.find(|home| found.formulas[home.formula].fragment.contains(fragment));
            let is_declaration = record.kind == DebugRecordKind::Declare;
            match home {
                Some(home) if stored_at.is_some() => assignment = home.clone(),
                // Memory can change without a record, so no value can stand in for a store that is gone.
                Some(_) => assignment.words.clear(),
                None => {}
            }
            let stays = assignment.words.iter().all(|word| !matches!(word.source, Source::Register(_)));
            found.variables[variable].is_fixed &= stays && (is_declaration || home.is_some() && stored_at.is_some());
            let next = numbers.len();
            found.steps.push((record.before.0, *numbers.entry(assignment).or_insert(next)));
        }
        found.sort(numbers.into_iter().collect());
        Ok(found)
    }

    fn read<'a>(&mut self, module: &Module<'_>, notes: &'a Notes, scopes: &mut Scopes<'_>) -> Result<Vec<Reading<'a>>> {
        let (mut variables, mut formulas, mut calls) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        let mut variable_of = |own: &mut Vec<Declared>, scopes: &mut Scopes<'_>, id: MetadataId, inlined_at| {
            cached(&mut variables, (id, inlined_at), || {
                let node = module.metadata(id)?;
                let scope = node.reference("scope").filter(|_| node.kind == "DILocalVariable");
                let scope = scope.map(|scope| scopes.with_code((scope, inlined_at))).transpose()?.flatten();
                Ok(scope.map(|scope| {
                    own.push(Declared {
                        node: id,
                        scope,
                        argument: node.count("arg"),
                        assignments: 0..0,
                        is_fixed: true,
                    });
                    own.len() - 1
                }))
            })
        };
        for id in std::mem::take(&mut scopes.retained) {
            variable_of(&mut self.variables, scopes, id, None)?;
        }
        let mut readings = Vec::with_capacity(notes.records.len());
        for record in &notes.records {
            let (Some(location), Some(expression)) = (record.record.location, record.record.expression) else {
                continue;
            };
            let inlined_at = cached(&mut calls, location, || Ok(module.source_location(location)?.inlined_at))?;
            let Some(variable) = variable_of(&mut self.variables, scopes, record.record.variable, inlined_at)? else {
                continue;
            };
            let is_address = record.record.kind == DebugRecordKind::Declare;
            let formula = cached(&mut formulas, (module.metadata_text(expression)?, is_address), || {
                self.formulas.push(Formula::read(&module.metadata_at(expression)?, is_address));
                Ok(self.formulas.len() - 1)
            })?;
            readings.push(Reading { record, variable, formula });
        }
        Ok(readings)
    }

    /// The slots of the variables whose stores are tracked. Each slot has a record without a value, before all others.
    fn homes(&mut self, readings: &[Reading<'_>]) -> FxHashMap<usize, Vec<Assignment>> {
        let mut homes: FxHashMap<usize, Vec<Assignment>> = FxHashMap::default();
        for &Reading { record, variable, formula } in readings {
            if let Some(source @ (Source::Slot(_, 0) | Source::Incoming(_))) = record.stored_at {
                let (homes, fragment) = (homes.entry(variable).or_default(), self.formulas[formula].fragment);
                if homes.iter().all(|home| !self.formulas[home.formula].fragment.overlaps(fragment)) {
                    let words = [Word { source, bits: super::WORD_BITS as u8 }].into();
                    homes.push(Assignment { variable, formula: self.formulas.len(), words, operands: 1 });
                    self.formulas.push(Formula::at_operand(fragment));
                }
            }
        }
        homes
    }

    /// Numbers the assignments by variable and fragment.
    fn sort(&mut self, mut numbered: Vec<(Assignment, usize)>) {
        numbered.sort_unstable_by_key(|(own, number)| (own.variable, self.formulas[own.formula].fragment, *number));
        let mut places = vec![0; numbered.len()];
        for (place, (assignment, number)) in numbered.into_iter().enumerate() {
            let range = &mut self.variables[assignment.variable].assignments;
            *range = if range.end == 0 { place } else { range.start }..place + 1;
            places[number] = place;
            self.all.push(assignment);
        }
        self.steps.retain_mut(|(_, assignment)| {
            *assignment = places[*assignment];
            !self.variables[self.all[*assignment].variable].is_fixed
        });
    }

    pub fn fragment(&self, assignment: usize) -> Fragment {
        self.formulas[self.all[assignment].formula].fragment
    }

    /// Puts `assignment` in `set`, and takes out what it replaces. Tells `changed` of each that goes in or out.
    fn apply(&self, assignment: usize, set: &mut [u64], mut changed: impl FnMut(usize)) {
        let (range, fragment) = (&self.variables[self.all[assignment].variable].assignments, self.fragment(assignment));
        if within(set, assignment..assignment + 1).next().is_some() {
            return;
        }
        let replaced = within(set, range.clone()).filter(|&other| self.fragment(other).overlaps(fragment));
        for other in replaced.chain([assignment]).collect::<SmallVec<usize, 4>>() {
            toggle(set, other);
            changed(other);
        }
    }
}

/// The value for `key`, made if there is none yet.
fn cached<K: std::hash::Hash + Eq, V: Copy>(
    map: &mut FxHashMap<K, V>,
    key: K,
    make: impl FnOnce() -> Result<V>,
) -> Result<V> {
    match map.entry(key) {
        std::collections::hash_map::Entry::Occupied(known) => Ok(*known.get()),
        std::collections::hash_map::Entry::Vacant(new) => Ok(*new.insert(make()?)),
    }
}

fn toggle(set: &mut [u64], member: usize) {
    set[member / SET_BITS] ^= 1 << (member % SET_BITS);
}

/// The members of `set` that lie in `range`.
fn within(set: &[u64], range: Range<usize>) -> impl Iterator<Item = usize> {
    (range.start / SET_BITS..range.end.div_ceil(SET_BITS)).flat_map(move |word| {
        let first = word * SET_BITS;
        let from = |member: usize| u64::MAX.unbounded_shl(member.saturating_sub(first).min(SET_BITS) as u32);
        members(set[word] & from(range.start) & !from(range.end)).map(move |bit| first + bit)
    })
}

/// The assignments that hold at one instruction of the input, which can move.
pub(super) struct Cursor<'a> {
    assignments: &'a Assignments,
    blocks: &'a Table<BlockId, Span>,
    /// The set at the start of each block, one after another; empty if they would be too large.
    at_entries: Vec<u64>,
    /// The assignments of the entry block to variables whose bits are assigned only once.
    everywhere: Vec<u64>,
    set: Vec<u64>,
    /// The instructions of its block.
    span: Span,
    /// The steps of that block that have been taken.
    taken: Range<usize>,
    /// What each of those changed.
    log: Vec<(usize, usize)>,
    /// A measure of the time spent.
    pub work: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor at which nothing holds, unless there is nothing to follow.
    pub fn new(assignments: &'a Assignments, notes: &'a Notes) -> Option<Self> {
        let (blocks, cfg) = notes.blocks.as_ref().filter(|_| !assignments.steps.is_empty())?;
        let set = vec![0; assignments.all.len().div_ceil(SET_BITS)];
        let (mut everywhere, entry_end) = (set.clone(), blocks[BlockId(0)].end);
        let follows = |at: usize| assignments.fragment(at - 1).end <= assignments.fragment(at).start;
        let are_apart = |variable: &Declared| variable.assignments.clone().skip(1).all(follows);
        let is_assigned_once: Vec<bool> = assignments.variables.iter().map(are_apart).collect();
        for &(_, assignment) in assignments.steps.iter().take_while(|step| step.0 < entry_end) {
            if is_assigned_once[assignments.all[assignment].variable] {
                assignments.apply(assignment, &mut everywhere, drop);
            }
        }
        let (at_entries, span, log) = (Vec::new(), Span::default(), Vec::new());
        let mut cursor = Cursor { assignments, blocks, at_entries, everywhere, set, span, taken: 0..0, log, work: 0 };
        if blocks.len() * cursor.set.len() <= MAX_SET_WORDS {
            cursor.at_entries = cursor.solve(cfg);
        }
        Some(cursor)
    }

    fn first_step(&self, inst: u32) -> usize {
        self.assignments.steps.partition_point(|step| step.0 < inst)
    }

    /// Sets only shrink, so this ends.
    fn solve(&self, cfg: &Cfg<BlockId>) -> Vec<u64> {
        let width = self.set.len();
        let of = |block: BlockId| block.index() * width..(block.index() + 1) * width;
        let (mut entries, mut exits) = (vec![0; self.blocks.len() * width], vec![u64::MAX; self.blocks.len() * width]);
        let (mut set, mut is_first_pass, mut changed) = (self.set.clone(), true, true);
        while std::mem::take(&mut changed) {
            for &block in cfg.order() {
                set.fill(if block == BlockId(0) { 0 } else { u64::MAX });
                for &before in cfg.predecessors(block) {
                    set.iter_mut().zip(&exits[of(before)]).for_each(|(own, other)| *own &= other);
                    changed |= is_first_pass && cfg.rank(before) >= cfg.rank(block);
                }
                if is_first_pass || set != entries[of(block)] {
                    entries[of(block)].copy_from_slice(&set);
                    let Span { start, end } = self.blocks[block];
                    for step in self.assignments.steps[self.first_step(start)..].iter().take_while(|step| step.0 < end)
                    {
                        self.assignments.apply(step.1, &mut set, drop);
                    }
                    exits[of(block)].copy_from_slice(&set);
                    changed |= !is_first_pass;
                }
            }
            is_first_pass = false;
        }
        entries
    }

    /// The assignments in `range` that hold.
    pub fn holding(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        within(&self.set, range)
    }

    /// Moves to just before `origin`. Tells `changed` of each assignment that may have begun or ceased to hold.
    pub fn move_to(&mut self, origin: Origin, mut changed: impl FnMut(usize)) {
        if !self.span.range().contains(&origin.index()) {
            let block = self.blocks.partition_point(|span| span.end <= origin.0);
            self.span = self.blocks.get(block).copied().unwrap_or_default();
            let width = self.set.len();
            let entry = self.at_entries.get(block * width..(block + 1) * width);
            let wanted = entry.unwrap_or(&self.everywhere);
            for (word, (own, &wanted)) in self.set.iter_mut().zip(wanted).enumerate() {
                members(std::mem::replace(own, wanted) ^ wanted).for_each(|bit| changed(word * SET_BITS + bit));
            }
            let first = self.first_step(self.span.start);
            (self.taken, self.work) = (first..first, self.work + width / SET_BITS);
            self.log.clear();
            if block == self.blocks.len() {
                return;
            }
        }
        let steps = &self.assignments.steps;
        while self.taken.end > self.taken.start && steps[self.taken.end - 1].0 > origin.0 {
            (self.taken.end, self.work) = (self.taken.end - 1, self.work + 1);
            while let Some((_, assignment)) = self.log.pop_if(|change| change.0 == self.taken.end) {
                toggle(&mut self.set, assignment);
                changed(assignment);
            }
        }
        while let Some(&(_, assignment)) = steps.get(self.taken.end).filter(|step| step.0 <= origin.0) {
            self.assignments.apply(assignment, &mut self.set, |assignment| {
                self.log.push((self.taken.end, assignment));
                changed(assignment);
            });
            (self.taken.end, self.work) = (self.taken.end + 1, self.work + 1);
        }
    }
}
