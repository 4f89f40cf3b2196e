//! Where each variable is: one walk over the code, which looks at a variable only when something of it has changed.

use gimli::write::Expression;
use smallvec::SmallVec;

use super::assignments::{Assignments, Cursor, Declared};
use super::expression::{LocationWriter, Term, has_address};
use super::notes::{RegisterWord, Source};
use super::scopes::{ScopeId, Scopes};
use super::values::{Holder, UNKNOWN, Value, Values};
use super::{Code, Run};
use crate::cfg::Groups;
use crate::entity::Entity;
use crate::error::Result;
use crate::ir::MetadataId;
use crate::mir::{Origin, SiteKind};
use crate::tables::Properties;

/// The walk takes at most so many steps, and so many more for each instruction. The code after that has no locations.
const MAX_WORK: (usize, usize) = (1 << 16, 256);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Variable {
    pub node: MetadataId,
    pub scope: ScopeId,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Location {
    /// Throughout the variable's scope.
    Fixed(Expression),
    /// From each first offset to the second. An empty list is no location.
    List(Vec<(u32, u32, Expression)>),
}

/// The assignments of a variable that hold, each followed by the place of each of its words that is a virtual register.
type State = SmallVec<u32, 4>;
const NOWHERE: u32 = u32::MAX;

/// A variable during the walk.
#[derive(Clone, Default)]
struct Track {
    state: State,
    since: u32,
    is_stale: bool,
    list: Vec<(u32, u32, Expression)>,
}

struct Walk<'a> {
    code: &'a Code<'a>,
    scopes: &'a Scopes<'a>,
    assignments: &'a Assignments,
    values: Option<&'a Values>,
    cursor: Cursor<'a>,
    /// By word of a virtual register: the assignments that name it.
    users: Groups<u32>,
    held: Vec<Value>,
    tracks: Vec<Track>,
    stale: Vec<usize>,
}

pub(super) fn locate(code: &Code<'_>, scopes: &mut Scopes<'_>) -> Result<Vec<Variable>> {
    let assignments = Assignments::new(code.module, code.notes, scopes)?;
    let mut tracks = match Cursor::new(&assignments, code.notes) {
        Some(cursor) => Walk::new(code, scopes, &assignments, Values::new(code).as_ref(), cursor).finish(),
        None => Vec::new(),
    };
    let mut order: Vec<(usize, &Declared)> = assignments.variables.iter().enumerate().collect();
    order.sort_by_key(|(_, variable)| variable.argument.wrapping_sub(1));
    let located = order.into_iter().map(|(index, variable)| {
        let mut list = tracks.get_mut(index).map_or_default(|track| std::mem::take(&mut track.list));
        let extent = extent(scopes, variable.scope);
        let fixed = match variable.is_fixed {
            true => encode(code, &assignments, &[], variable.assignments.clone().map(|own| own as u32)),
            false => list.pop_if(|last| (last.0, last.1) == extent).map(|only| only.2),
        };
        let location = fixed.map_or(Location::List(list), Location::Fixed);
        Variable { node: variable.node, scope: variable.scope, location }
    });
    Ok(located.collect())
}

/// From the first byte of a scope to the end of its last.
fn extent(scopes: &Scopes<'_>, scope: ScopeId) -> (u32, u32) {
    let ranges = &scopes.all[scope].ranges;
    ranges.first().zip(ranges.last()).map_or((0, 0), |(first, last)| (first.0, last.1))
}

/// The location that a [`State`] means.
fn encode(
    code: &Code<'_>,
    assignments: &Assignments,
    places: &[Holder],
    mut state: impl Iterator<Item = u32>,
) -> Option<Expression> {
    let in_frame = |offset: u32| match code.frame.depth {
        Some(depth) => (None, offset.wrapping_sub(depth).cast_signed()),
        None => {
            let unit = code.machine.units(code.frame.base.into()).units().next();
            (unit.and_then(|unit| code.target.register_number(unit)), offset.cast_signed())
        }
    };
    let mut writer = LocationWriter::new(code.module, code.abi);
    while let Some(assignment) = state.next() {
        let assignment = &assignments.all[assignment as usize];
        let mut term = |source: Source| match source {
            Source::Unknown | Source::Value(..) => None,
            Source::Number(number) => Some(Term::Number(number)),
            Source::Global(global, offset) => has_address(code.module, global).then_some(Term::Global(global, offset)),
            Source::Incoming(offset) => Some(Term::Frame(None, offset)),
            Source::Argument(offset) => Some(Term::InFrame(None, offset)),
            Source::Slot(slot, offset) => {
                let (base, offset) = in_frame(code.frame.slots.get(slot.index())?.as_ref()?.wrapping_add(offset));
                Some(Term::Frame(base, offset))
            }
            Source::Register(_) => match *places.get(state.next()? as usize)? {
                Holder::Unit(unit) => code.target.register_number(unit).map(Term::Register),
                Holder::Frame(offset) => Some(in_frame(offset)).map(|(base, offset)| Term::InFrame(base, offset)),
            },
        };
        let words: SmallVec<_, 2> = assignment.words.iter().map(|word| Some((term(word.source)?, word.bits))).collect();
        writer.fragment(&assignments.formulas[assignment.formula], &words, assignment.operands);
    }
    writer.finish()
}

impl<'a> Walk<'a> {
    fn new(
        code: &'a Code<'a>,
        scopes: &'a Scopes<'a>,
        assignments: &'a Assignments,
        values: Option<&'a Values>,
        cursor: Cursor<'a>,
    ) -> Self {
        let mut uses = Vec::new();
        for (index, assignment) in assignments.all.iter().enumerate() {
            uses.extend(assignment.words.iter().filter_map(|word| Some((register(word.source)?.0, index as u32))));
        }
        let registers = code.notes.selected.as_ref().map_or(0, |selected| selected.is_parameter.len());
        Walk {
            code,
            scopes,
            assignments,
            values,
            cursor,
            users: Groups::new(RegisterWord::PER_REGISTER * registers, &uses),
            held: vec![UNKNOWN; values.map_or(0, |values| values.places.len())],
            tracks: vec![Track::default(); assignments.variables.len()],
            stale: Vec::new(),
        }
    }

    fn finish(mut self) -> Vec<Track> {
        let (layout, runs) = (self.code.layout, &self.code.flow.runs);
        let limit = MAX_WORK.0 + MAX_WORK.1 * layout.line.insts.len();
        let stopped = runs.keys().find_map(|run| self.run(run, limit).err());
        let end = layout.offsets[stopped.unwrap_or(layout.line.insts.len())];
        (0..self.tracks.len()).for_each(|variable| self.change(variable, State::new(), end));
        self.tracks
    }

    /// Walks over `run`, or gives the index at which the work has passed `limit`.
    fn run(&mut self, run: Run, limit: usize) -> Result<(), usize> {
        let (Code { layout, flow, machine, .. }, values) = (*self.code, self.values);
        let mut writes = values.map_or(&[][..], |values| values.writes(run));
        if let Some(values) = values.filter(|_| !flow.runs[run].is_empty()) {
            values.at_entry(run).iter().enumerate().for_each(|(place, &value)| self.put(place, value));
        }
        for index in flow.runs[run].clone() {
            if self.cursor.work > limit {
                return Err(index);
            }
            let inst = &layout.line.insts[index];
            let is_duplicate = values.is_some_and(|values| values.is_duplicate[index]);
            self.cursor.move_to(if is_duplicate { Origin::NONE } else { inst.origin }, |assignment| {
                make_stale(&mut self.tracks, &mut self.stale, self.assignments.all[assignment].variable);
            });
            self.refresh(layout.offsets[index]);
            let own;
            (own, writes) = writes.split_at(writes.iter().take_while(|write| write.index == index).count());
            if machine.info(inst.opcode).is(Properties::CALL) && layout.line.sites[inst.site()].kind != SiteKind::Leave
            {
                // A debugger looks a caller up at the last byte of its call, where the clobbered registers are lost.
                own.iter().for_each(|write| self.put(write.place, UNKNOWN));
                self.refresh(layout.offsets[index + 1] - 1);
            }
            own.iter().for_each(|write| self.put(write.place, write.value));
        }
        Ok(())
    }

    #[inline]
    fn put(&mut self, place: usize, value: Value) {
        let old = std::mem::replace(&mut self.held[place], value);
        let Some(values) = self.values.filter(|_| old != value) else { return };
        for name in [old, value].into_iter().flat_map(|value| values.names.of(value.index())) {
            for user in self.users.of(name.0 as usize).iter().map(|&user| user as usize) {
                self.cursor.work += 1;
                if self.cursor.holding(user..user + 1).next().is_some() {
                    make_stale(&mut self.tracks, &mut self.stale, self.assignments.all[user].variable);
                }
            }
        }
    }

    /// Brings the stale variables up to date, from `offset` on.
    #[inline]
    fn refresh(&mut self, offset: u32) {
        while let Some(variable) = self.stale.pop() {
            let declared = &self.assignments.variables[variable];
            self.cursor.work += 1;
            // Past its scope a variable stays stale, and so is never looked at again.
            if offset >= extent(self.scopes, declared.scope).1 {
                continue;
            }
            self.tracks[variable].is_stale = false;
            let mut state = State::new();
            for assignment in self.cursor.holding(declared.assignments.clone()) {
                state.push(assignment as u32);
                for name in self.assignments.all[assignment].words.iter().filter_map(|word| register(word.source)) {
                    state.push(self.find(name, self.tracks[variable].state.get(state.len()).copied()));
                }
            }
            if state != self.tracks[variable].state {
                self.change(variable, state, offset);
            }
        }
    }

    /// A place that holds `name`: `last` if it still does, and else the highest, which tends to keep it longest.
    fn find(&self, name: RegisterWord, last: Option<u32>) -> u32 {
        let Some(values) = self.values else { return NOWHERE };
        let holds = |place: &u32| {
            self.held.get(*place as usize).is_some_and(|own| values.names.of(own.index()).contains(&name))
        };
        last.filter(holds).or_else(|| (0..self.held.len() as u32).rev().find(holds)).unwrap_or(NOWHERE)
    }

    fn change(&mut self, variable: usize, state: State, offset: u32) {
        let (track, within) =
            (&mut self.tracks[variable], extent(self.scopes, self.assignments.variables[variable].scope));
        let (start, end) = (std::mem::replace(&mut track.since, offset).max(within.0), offset.min(within.1));
        let old = std::mem::replace(&mut track.state, state);
        let places = self.values.map_or(&[][..], |values| &values.places);
        if start < end
            && let Some(location) = encode(self.code, self.assignments, places, old.iter().copied())
        {
            match track.list.last_mut() {
                Some(last) if last.1 == start && last.2 == location => last.1 = end,
                _ => track.list.push((start, end, location)),
            }
        }
    }
}

fn register(source: Source) -> Option<RegisterWord> {
    if let Source::Register(name) = source { Some(name) } else { None }
}

#[inline]
fn make_stale(tracks: &mut [Track], stale: &mut Vec<usize>, variable: usize) {
    if !std::mem::replace(&mut tracks[variable].is_stale, true) {
        stale.push(variable);
    }
}
