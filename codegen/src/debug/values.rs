//! Which registers and spill slots hold which virtual registers, found from the final code alone.
//!
//! First the code is put in SSA form over its places: each write makes a value, which copies, spills and reloads pass
//! on, and a join makes one wherever its predecessors differ. Then values get names. An instruction that is still as it
//! was selected reads and writes the virtual registers that it did then, so the values in its operands are those. A
//! pass that rewrites an instruction thus loses names, but cannot make one wrong.

use std::ops::Range;

use smallvec::SmallVec;

use super::notes::{RegisterWord, Selected};
use super::{Code, Run, WORD_BYTES};
use crate::cfg::{Groups, Loops};
use crate::entity;
use crate::entity::{Entity, Table};
use crate::ir::BlockId;
use crate::liveness::Effects;
use crate::mir::{Inst, Origin, Place, Reg, RegSet, Role, RuleId, SiteId, SlotKind};
use crate::tables::{InstInfo, OperandKind, Properties, members};

entity!(
    /// The contents of a place.
    Value,
    "value"
);

/// What a place holds when nothing is known of it.
pub(super) const UNKNOWN: Value = Value(0);
/// The most words of spill slots that are followed.
const MAX_FRAME_WORDS: usize = 256;
/// The most places times runs that are followed.
const MAX_STATE: usize = 1 << 23;
/// An instruction whose origin gave more than so many is not looked for among them.
const MAX_CANDIDATES: usize = 64;
/// The most rounds in which joins of equal values are found. Each gets through one more level of loops.
const MAX_ROUNDS: usize = 8;
const NO_PLACE: u8 = u8::MAX;

/// A word that is followed.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    Unit(usize),
    /// At this offset from the base of the slots.
    Frame(u32),
}

/// The instruction with this index puts a value in the place with this index.
#[derive(Clone, Copy)]
pub(super) struct Write {
    pub index: usize,
    pub place: usize,
    pub value: Value,
}

pub(super) struct Values {
    /// Registers, then words of the frame by offset.
    pub places: Vec<Holder>,
    /// What each place holds at the start of each run.
    at_entries: Vec<Value>,
    writes: Vec<Write>,
    writes_of: Table<Run, Range<usize>>,
    /// By value.
    pub names: Groups<RegisterWord>,
    /// By instruction: it is in a loop and a pass has made several of it, so its origin does not say which round it is in.
    pub is_duplicate: Vec<bool>,
}

#[derive(Clone, Copy)]
struct ValueData {
    /// Itself, or a value that it has been found to be.
    same: Value,
    /// It depends on the way that control came.
    is_join: bool,
}

/// The instruction with this index has `value` in an operand where selection had `name`.
#[derive(Clone, Copy)]
struct Sighting {
    index: usize,
    value: Value,
    name: RegisterWord,
    is_read: bool,
}

struct Numbering<'a> {
    code: &'a Code<'a>,
    selected: &'a Selected,
    places: Vec<Holder>,
    place_of_unit: [u8; u64::BITS as usize],
    followed: RegSet,
    frame_words: Vec<u32>,
    values: Table<Value, ValueData>,
    state: Vec<Value>,
    writes: Vec<Write>,
    sightings: Vec<Sighting>,
    /// The two inputs of instructions that may have exchanged them.
    either_way: Vec<[Sighting; 2]>,
    /// Each instruction that was recognised: its origin, its place among the candidates, and its index.
    recognised: Vec<(Origin, usize, usize)>,
    /// The registers in which a pass may have computed an address in the frame.
    frame_addresses: RegSet,
    /// The stack pointer is lower than the prologue left it.
    is_displaced: bool,
}

impl Values {
    /// Follows the places of `code`, unless no variable needs that or there are too many.
    pub fn new(code: &Code<'_>) -> Option<Values> {
        let mut numbering = Numbering::new(code, code.notes.selected.as_ref()?);
        let (flow, width) = (code.flow, numbering.places.len());
        if flow.runs.len() * width > MAX_STATE {
            return None;
        }
        let of = |run: Run| run.index() * width..(run.index() + 1) * width;
        let mut at_entries = vec![UNKNOWN; flow.runs.len() * width];
        let (mut at_exits, mut joins) = (at_entries.clone(), Vec::new());
        let mut writes_of = Table::filled(0..0, flow.runs.len());
        for &run in flow.cfg.order() {
            match flow.cfg.predecessors(run) {
                [] => numbering.receive_arguments(),
                [only] => numbering.state.copy_from_slice(&at_exits[of(*only)]),
                before => {
                    let is_header = before.iter().any(|&other| flow.cfg.rank(other) >= flow.cfg.rank(run));
                    for place in 0..width {
                        let from = |other: Run| at_exits[other.index() * width + place];
                        numbering.state[place] = from(before[0]);
                        if is_header || before[1..].iter().any(|&other| from(other) != from(before[0])) {
                            numbering.state[place] = numbering.fresh(true);
                            joins.push((numbering.state[place], run, place));
                        }
                    }
                }
            }
            at_entries[of(run)].copy_from_slice(&numbering.state);
            writes_of[run] = numbering.run(run);
            at_exits[of(run)].copy_from_slice(&numbering.state);
        }
        for _ in 0..MAX_ROUNDS {
            let count = joins.len();
            joins.retain(|&(join, run, place)| {
                let inputs = flow.cfg.predecessors(run).iter().map(|other| at_exits[other.index() * width + place]);
                !numbering.dissolve(join, inputs)
            });
            if joins.len() == count {
                break;
            }
        }
        Some(numbering.finish(at_entries, writes_of))
    }

    pub fn at_entry(&self, run: Run) -> &[Value] {
        &self.at_entries[run.index() * self.places.len()..][..self.places.len()]
    }

    pub fn writes(&self, run: Run) -> &[Write] {
        &self.writes[self.writes_of[run].clone()]
    }
}

impl<'a> Numbering<'a> {
    fn new(code: &'a Code<'a>, selected: &'a Selected) -> Self {
        let line = &code.layout.line;
        let mut mentioned = RegSet::EMPTY;
        for inst in code.flow.runs.iter().flat_map(|run| &line.insts[run.clone()]) {
            let (info, effects) = (code.machine.info(inst.opcode), Effects::of(code.machine, &line.sites, inst));
            mentioned |= effects.reads | if info.is(Properties::CALL) { RegSet::EMPTY } else { effects.writes };
        }
        let (mut places, mut place_of_unit, mut followed) = (Vec::new(), [NO_PLACE; u64::BITS as usize], RegSet::EMPTY);
        for unit in mentioned.units().filter(|&unit| code.target.register_number(unit).is_some()) {
            (place_of_unit[unit], followed) = (places.len() as u8, followed | RegSet(1 << unit));
            places.push(Holder::Unit(unit));
        }
        let spills = line.resources.slots.entries().filter(|(_, slot)| slot.kind == SlotKind::Spill);
        let extents =
            spills.filter_map(|(slot, data)| Some((*code.frame.slots.get(slot.index())?.as_ref()?, data.size)));
        let words = extents.flat_map(|(offset, size)| (offset..offset + size).step_by(WORD_BYTES as usize));
        let mut frame_words: Vec<u32> = words.collect();
        frame_words.sort_unstable();
        frame_words.dedup();
        frame_words.truncate(MAX_FRAME_WORDS);
        places.extend(frame_words.iter().copied().map(Holder::Frame));
        Numbering {
            code,
            selected,
            state: vec![UNKNOWN; places.len()],
            places,
            place_of_unit,
            followed,
            frame_words,
            values: vec![ValueData { same: UNKNOWN, is_join: false }].into(),
            writes: Vec::with_capacity(2 * line.insts.len()),
            sightings: Vec::with_capacity(2 * line.insts.len()),
            either_way: Vec::new(),
            recognised: Vec::with_capacity(line.insts.len()),
            frame_addresses: RegSet::EMPTY,
            is_displaced: false,
        }
    }

    fn fresh(&mut self, is_join: bool) -> Value {
        self.values.add(ValueData { same: Value::new(self.values.len()), is_join })
    }

    fn resolve(&mut self, mut value: Value) -> Value {
        while self.values[value].same != value {
            let same = self.values[self.values[value].same].same;
            (self.values[value].same, value) = (same, same);
        }
        value
    }

    /// Makes `join` the value that all its other inputs are, if there is one.
    fn dissolve(&mut self, join: Value, inputs: impl Iterator<Item = Value>) -> bool {
        let mut only = None;
        for input in inputs {
            let input = self.resolve(input);
            if input != join && *only.get_or_insert(input) != input {
                return false;
            }
        }
        self.values[join].same = only.unwrap_or(UNKNOWN);
        true
    }

    /// The place of each word of a register.
    fn words(&self, register: Reg) -> impl Iterator<Item = usize> + use<> {
        let place_of_unit = self.place_of_unit;
        (self.code.machine.units(register) & self.followed).units().map(move |unit| place_of_unit[unit].into())
    }

    fn write(&mut self, index: usize, place: usize, value: Value) {
        if std::mem::replace(&mut self.state[place], value) != value {
            self.writes.push(Write { index, place, value });
        }
    }

    /// Notes that `register` now holds the virtual register `name`.
    fn sight(&mut self, index: usize, register: Reg, name: Reg, is_read: bool) {
        for (word, place) in self.words(register).enumerate() {
            let sighting = |name| Sighting { index, value: self.state[place], name, is_read };
            self.sightings.extend(RegisterWord::of(name, word).map(sighting));
        }
    }

    fn sight_site(&mut self, index: usize, site: SiteId, is_read: bool) {
        for operand in
            self.selected.sites[site].operands.iter().filter(|operand| (operand.role == Role::Use) == is_read)
        {
            if let Place::Fixed(register) = operand.place {
                self.sight(index, register.into(), operand.value, is_read);
            }
        }
    }

    fn receive_arguments(&mut self) {
        (0..self.state.len()).for_each(|place| self.state[place] = self.fresh(false));
        self.selected.arguments.inspect(|&site| self.sight_site(0, site, false));
    }

    fn run(&mut self, run: Run) -> Range<usize> {
        let start = self.writes.len();
        (self.frame_addresses, self.is_displaced) = (RegSet::EMPTY, false);
        for index in self.code.flow.runs[run].clone() {
            let inst = &self.code.layout.line.insts[index];
            let info = self.code.machine.info(inst.opcode);
            let original = self.recognise(index, inst, info);
            original.inspect(|original| self.sight_reads(index, inst, original, info));
            self.execute(index, inst, info);
            let Some(original) = original else { continue };
            if !info.is(Properties::CALL) {
                members(info.defs).for_each(|at| self.sight(index, inst.reg(at), original.reg(at), false));
            } else if let Some(&receive) = self.selected.results.get(&inst.site()) {
                self.sight_site(index, receive, false);
            }
        }
        start..self.writes.len()
    }

    /// The one selected instruction that `inst` can be. One that a pass has given a condition may not run at all.
    fn recognise(&mut self, index: usize, inst: &Inst, info: &InstInfo) -> Option<&'a Inst> {
        self.code.notes.locations.get(inst.origin.index())?;
        let candidates = self.selected.by_origin.of(inst.origin.index());
        if inst.rule == RuleId::NONE || candidates.len() > MAX_CANDIDATES {
            return None;
        }
        let has_same_numbers = |original: &Inst| {
            let is_number = |at: &usize| matches!(info.operands[*at].kind, OperandKind::Int | OperandKind::Enum(_));
            members(info.uses).any(|at| original.reg(at).slot().is_some())
                || (0..info.operands.len()).filter(is_number).all(|at| original.ops[at] == inst.ops[at])
        };
        let mut alike = candidates.iter().enumerate().filter(|(_, original)| {
            original.rule == inst.rule
                && original.is_conditional() == inst.is_conditional()
                && if info.is(Properties::CALL) {
                    self.code.machine.info(original.opcode).is(Properties::CALL) && original.site() == inst.site()
                } else {
                    (original.opcode == inst.opcode || self.code.target.is_variant(original.opcode, inst.opcode))
                        && has_same_numbers(original)
                }
        });
        let (position, original) = alike.next().filter(|_| alike.next().is_none())?;
        // A return may be repeated at no risk, as it is in no loop.
        self.recognised.extend((!info.is(Properties::RETURNS)).then_some((inst.origin, position, index)));
        Some(original)
    }

    fn sight_reads(&mut self, index: usize, inst: &Inst, original: &Inst, info: &InstInfo) {
        if info.is(Properties::CALL) {
            return self.sight_site(index, inst.site(), true);
        }
        let commutes = info.commutes.or(self.code.machine.info(original.opcode).commutes);
        let exchangeable = commutes.map_or(0, |(a, b)| 1 << a | 1 << b);
        members(info.uses & !exchangeable).for_each(|at| self.sight(index, inst.reg(at), original.reg(at), true));
        let start = self.sightings.len();
        members(info.uses & exchangeable).for_each(|at| self.sight(index, inst.reg(at), original.reg(at), true));
        if let [first, second] = self.sightings[start..]
            && members(exchangeable).all(|at| self.words(inst.reg(at)).count() == 1)
        {
            self.either_way.push([first, second]);
        }
        self.sightings.truncate(start);
    }

    fn execute(&mut self, index: usize, inst: &Inst, info: &InstInfo) {
        let Code { machine, frame, layout, .. } = *self.code;
        let mut effects = Effects::of(machine, &layout.line.sites, inst);
        if Some(inst.opcode) == self.code.flow.data {
            let site = &layout.line.sites[inst.site()];
            let outputs = site.operands.iter().filter(|operand| operand.role != Role::Use);
            effects.writes = outputs.fold(site.clobbers, |writes, output| writes | machine.units(output.value));
        }
        let base = machine.units(frame.base.into());
        let mut moved: SmallVec<(usize, Value), 8> = SmallVec::new();
        if info.is(Properties::COPY) && self.words(inst.reg(0)).count() == self.words(inst.reg(1)).count() {
            moved.extend(self.words(inst.reg(0)).zip(self.words(inst.reg(1)).map(|from| self.state[from])));
        } else if info.is(Properties::LOAD.with(Properties::STORE)) && !self.frame_words.is_empty() {
            self.access_frame(index, inst, &effects, &mut moved);
        }
        let from_frame = inst.rule == RuleId::NONE && effects.reads.meets(base | self.frame_addresses);
        self.frame_addresses &= !effects.writes;
        if from_frame && !info.is(Properties::LOAD.with(Properties::COPY)) {
            self.frame_addresses |= effects.writes & !base;
        }
        for unit in (effects.writes & self.followed).units() {
            let place = self.place_of_unit[unit].into();
            if moved.iter().all(|other| other.0 != place) {
                moved.push((place, self.fresh(effects.conditional)));
            }
        }
        for (place, value) in moved {
            let value = if effects.conditional && self.state[place] != value { self.fresh(true) } else { value };
            // A conditional return leaves everything as it was for the code after it.
            if !info.is(Properties::RETURNS) {
                self.write(index, place, value);
            }
        }
    }

    /// Adds what a load or store moves between registers and followed words of the frame.
    fn access_frame(&mut self, index: usize, inst: &Inst, effects: &Effects, moved: &mut SmallVec<(usize, Value), 8>) {
        let Code { machine, frame, target, body_start, .. } = *self.code;
        let (base, is_store) = (machine.units(frame.base.into()), machine.info(inst.opcode).is(Properties::STORE));
        let first_word = self.places.len() - self.frame_words.len();
        if effects.writes.meets(base) {
            self.is_displaced = is_store && index >= body_start;
        } else if let Some(access) = target.frame_access(inst, frame.base).filter(|_| !self.is_displaced) {
            let words: SmallVec<usize, 8> = access.registers.iter().flat_map(|&own| self.words(own.into())).collect();
            let is_whole = words.len() as u32 * WORD_BYTES == access.bytes && access.offset.is_multiple_of(WORD_BYTES);
            let start = self.frame_words.partition_point(|&word| word + WORD_BYTES <= access.offset);
            let end = access.offset.saturating_add(access.bytes);
            for (at, &word) in self.frame_words.iter().enumerate().skip(start).take_while(|(_, word)| **word < end) {
                let register = is_whole.then(|| words[((word - access.offset) / WORD_BYTES) as usize]);
                moved.extend(match is_store {
                    true => Some((first_word + at, register.map_or(UNKNOWN, |register| self.state[register]))),
                    false => register.map(|register| (register, self.state[first_word + at])),
                });
            }
        } else if is_store
            && (effects.reads.meets(self.frame_addresses) || inst.rule == RuleId::NONE && effects.reads.meets(base))
        {
            // Only a pass's own stores can reach a spill slot.
            (first_word..self.places.len()).for_each(|place| self.write(index, place, UNKNOWN));
        }
    }

    fn finish(mut self, mut at_entries: Vec<Value>, writes_of: Table<Run, Range<usize>>) -> Values {
        let mut is_duplicate = vec![false; self.code.layout.line.insts.len()];
        self.recognised.sort_unstable();
        let mut loops = None;
        for copies in self.recognised.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter(|copies| copies.len() > 1) {
            let Some((blocks, cfg)) = &self.code.notes.blocks else { break };
            let block = BlockId::new(blocks.partition_point(|span| span.end <= copies[0].0.0));
            let is_in_loop = loops.get_or_insert_with(|| Loops::new(cfg)).of(block).is_some();
            copies.iter().for_each(|copy| is_duplicate[copy.2] = is_in_loop);
        }
        let resolved: Table<Value, Value> = self.values.keys().map(|value| self.resolve(value)).collect();
        at_entries.iter_mut().for_each(|value| *value = resolved[*value]);
        self.writes.iter_mut().for_each(|write| write.value = resolved[write.value]);

        // A parameter of a loop's header may be last round's value of something else, which must not take its name.
        let is_sound = |sighting: &Sighting| {
            let is_parameter = self.selected.is_parameter[sighting.name.0 as usize / RegisterWord::PER_REGISTER];
            let value = resolved[sighting.value];
            value != UNKNOWN
                && !(sighting.is_read && is_duplicate[sighting.index])
                && (!is_parameter || self.values[value].is_join)
        };
        let mut first_names = Table::filled(None, resolved.len());
        let mut names = Vec::new();
        let mut name = |first_names: &mut Table<Value, Option<RegisterWord>>, sighting: Sighting| {
            let value = resolved[sighting.value];
            if is_sound(&sighting) && first_names[value] != Some(sighting.name) {
                first_names[value].get_or_insert(sighting.name);
                names.push((value.0, sighting.name));
            }
        };
        self.sightings.iter().for_each(|&sighting| name(&mut first_names, sighting));
        for &[a, b] in &self.either_way {
            let exchanged = [Sighting { name: b.name, ..a }, Sighting { name: a.name, ..b }];
            let is_known = |sighting: &Sighting| first_names[resolved[sighting.value]] == Some(sighting.name);
            let order = [[a, b], exchanged].into_iter().find(|order| order.iter().any(is_known));
            order.into_iter().flatten().for_each(|sighting| name(&mut first_names, sighting));
        }
        let names = Groups::new(resolved.len(), &names);
        Values { places: self.places, at_entries, writes: self.writes, writes_of, names, is_duplicate }
    }
}
