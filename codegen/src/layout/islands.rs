//! Offsets and constant islands for given instruction sizes, in one forward sweep.
//!
//! A literal waits in the pending island until that must be placed. The island goes behind a barrier, where control
//! never falls through, if waiting for the next barrier would put an entry beyond the present form of its load. Only
//! when no form of some load would reach any longer is it forced into the code, with a jump around it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Data, DataId, ISLAND_ALIGN, Layout, Line, Literal, Target};
use super::{anchor_of, falls_through, label, reference_operand};
use crate::entity::{Entity, Table};
use crate::error::{Error, Result};
use crate::mir::{Block, Inst, Opcode, Origin, SiteKind, SymbolId};
use crate::tables::{FormSet, Machine, OperandKind, Properties, members};

/// Larger functions are refused, so that offsets and their differences fit in 32 bits.
const MAX_FUNCTION_BYTES: u64 = 1 << 30;

/// A literal load's reach is looked for up to so many words.
const MAX_REACH_WORDS: u32 = 1 << 12;

/// With so many loads still to come, a second entry is smaller than wide loads of the first.
const LOADS_FOR_SECOND_ENTRY: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    Label,
    Align,
    /// Has the next of [`Placement::loads`].
    Load,
}

/// What the sweep needs of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub bytes: u32,
    kind: Kind,
    glued: bool,
    barrier: bool,
}

/// An instruction with a label or a literal.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    /// Its index in the line.
    pub at: usize,
    /// The index of the operand.
    pub operand: usize,
    /// The forms that take its other operands.
    pub forms: FormSet,
}

impl Reference {
    /// The smallest form that reaches `address` from `here` and is no smaller than the present one.
    #[inline]
    pub fn form_for(&self, machine: &Machine, inst: &Inst, here: u32, address: u32) -> Option<u8> {
        let fitting = self.forms & self.reaching(machine, inst, here, address);
        if fitting >> inst.form & 1 != 0 {
            return Some(inst.form);
        }
        let bytes = |form: &usize| machine.info(inst.opcode).forms[*form].bytes;
        let present = bytes(&(inst.form as usize));
        members(fitting).filter(|form| bytes(form) >= present).min_by_key(bytes).map(|form| form as u8)
    }

    #[inline]
    fn reaching(&self, machine: &Machine, inst: &Inst, here: u32, address: u32) -> FormSet {
        let mut operands = inst.ops;
        operands[self.operand] = address;
        (machine.tables.fits)(inst.opcode, &operands, Some(here))
    }
}

/// A load of a literal.
pub(super) struct Load {
    pub reference: Reference,
    literal: usize,
    /// Its index in [`Placement::entries`].
    pub entry: usize,
}

/// An entry of an island.
pub(super) struct Entry {
    literal: usize,
    /// In the function; until the island is placed, in the island.
    pub offset: u32,
}

struct Island {
    /// The index of the instruction that follows it.
    before: usize,
    offset: u32,
    /// The jump around it, with its size.
    jump: Option<(Inst, u32)>,
    entries: Range<usize>,
}

/// The island that has no place yet.
#[derive(Clone, Copy)]
struct Pending {
    first_entry: usize,
    bytes: u32,
    /// The last offset for it at which the loads' present forms reach.
    wanted_by: u32,
    /// The last at which any of their forms do.
    needed_by: u32,
}

impl Pending {
    fn starting_with(first_entry: usize) -> Pending {
        Pending { first_entry, bytes: 0, wanted_by: u32::MAX, needed_by: u32::MAX }
    }
}

/// Where everything is.
#[derive(Default)]
pub(super) struct Placement {
    pub items: Vec<Item>,
    pub branches: Vec<Reference>,
    pub loads: Vec<Load>,
    /// The index in the line of each jump table.
    pub tables: Vec<usize>,
    pub offsets: Vec<u32>,
    pub labels: Table<Block, u32>,
    pub entries: Vec<Entry>,
    islands: Vec<Island>,
    /// Each literal, with the number of its loads.
    literals: Vec<(Literal, u32)>,
    /// By literal, during a sweep: its latest entry, and how many of its loads are still to come.
    progress: Vec<(Option<usize>, u32)>,
    /// How far forward some forms of a load reach.
    reaches: Vec<((Opcode, FormSet), u32)>,
    align: u32,
}

impl Placement {
    /// Notes the size and kind of each instruction, and what it refers to.
    pub fn survey(&mut self, line: &Line, machine: &Machine, data_opcode: Option<Opcode>) {
        let (reaches, items) = (std::mem::take(&mut self.reaches), Vec::with_capacity(line.insts.len()));
        let branches = Vec::with_capacity(line.label_count as usize);
        *self = Placement { reaches, items, branches, align: 1, ..Placement::default() };
        let mut numbers: FxHashMap<Literal, usize> = FxHashMap::default();
        for (at, inst) in line.insts.iter().enumerate() {
            let mut item = Item { bytes: 0, kind: Kind::Plain, glued: inst.glued, barrier: false };
            if inst.opcode == Opcode::LABEL {
                item.kind = Kind::Label;
            } else if Some(inst.opcode) == data_opcode {
                let data = &line.data[DataId(inst.ops[0])];
                item.bytes = data.bytes();
                if let Data::Align(align) = data {
                    (item.kind, self.align) = (Kind::Align, self.align.max(*align));
                } else if let Data::Offsets(_) = data {
                    item.barrier = true;
                    self.tables.push(at);
                }
            } else {
                let info = machine.info(inst.opcode);
                let stays_away = info.is(Properties::CALL) && line.sites[inst.site()].kind == SiteKind::NoReturnCall;
                item.bytes = info.forms[inst.form as usize].bytes.into();
                item.barrier = !falls_through(info, inst) || stays_away && !inst.is_conditional();
                if let Some((operand, kind)) = reference_operand(info).filter(|found| found.1 != OperandKind::Symbol) {
                    let reference = Reference { at, operand, forms: machine.fitting_forms(inst, true) };
                    let value = inst.ops[operand];
                    let literal = match kind {
                        OperandKind::Literal => Some(Literal::Word(value)),
                        OperandKind::Literal64 => Some(Literal::Pair(value, inst.ops[operand + 1])),
                        OperandKind::LiteralSymbol => Some(Literal::Symbol(SymbolId(value), anchor_of(info, inst))),
                        _ => None,
                    };
                    if let Some(literal) = literal {
                        let number = *numbers.entry(literal).or_insert(self.literals.len());
                        self.literals.resize(numbers.len(), (literal, 0));
                        self.literals[number].1 += 1;
                        self.loads.push(Load { reference, literal: number, entry: 0 });
                        item.kind = Kind::Load;
                    } else {
                        self.branches.push(reference);
                    }
                }
            }
            item.barrier &= !item.glued;
            self.items.push(item);
        }
    }

    /// Gives every instruction, label and literal an offset.
    pub fn place(&mut self, line: &mut Line, machine: &Machine, target: &impl Target) -> Result<()> {
        if self.items.iter().map(|item| u64::from(item.bytes)).sum::<u64>() > MAX_FUNCTION_BYTES {
            return Err(Error::new("the function's code is larger than 1 GiB"));
        }
        self.offsets.resize(self.items.len() + 1, 0);
        self.labels.resize(line.label_count as usize, 0);
        self.entries.clear();
        self.islands.clear();
        self.progress.clear();
        self.progress.extend(self.literals.iter().map(|&(_, loads)| (None, loads)));
        let jump = target.jump(Block(0), Origin::default());
        let jump_bytes = |form: usize| u32::from(machine.info(jump.opcode).forms[form].bytes);
        let longest_jump = members(machine.available(jump.opcode)).map(jump_bytes).max().unwrap_or(0);
        let (mut here, mut next_load, mut pending) = (0, 0, Pending::starting_with(0));
        for at in 0..self.items.len() {
            let item = self.items[at];
            if pending.bytes != 0 && !self.items[at - 1].glued {
                let after_barrier = self.items[at - 1].barrier;
                if after_barrier && self.next_barrier(at, here).next_multiple_of(ISLAND_ALIGN) > pending.wanted_by {
                    here = self.place_island(&mut pending, at, here, None);
                } else if !self.can_wait(line, machine, (at, here), next_load, pending, longest_jump) {
                    let origin = line.insts[at].origin;
                    let around = (!after_barrier).then(|| jump_around(machine, Inst { origin, ..jump }, here, pending));
                    here = self.place_island(&mut pending, at, here, around.transpose()?);
                }
            }
            self.offsets[at] = here;
            match item.kind {
                Kind::Plain => here += item.bytes,
                Kind::Label => self.labels[Block(line.insts[at].ops[0])] = here,
                Kind::Align => here = here.next_multiple_of(item.bytes + 1),
                Kind::Load => {
                    self.give_entry(&mut line.insts[at], machine, next_load, here, &mut pending);
                    next_load += 1;
                    here += self.items[at].bytes;
                }
            }
        }
        if pending.bytes != 0 {
            here = self.place_island(&mut pending, self.items.len(), here, None);
        }
        self.offsets[self.items.len()] = here;
        Ok(())
    }

    /// The offset behind the first barrier from `at` on, which is at `here`, or of the end.
    fn next_barrier(&self, at: usize, mut here: u32) -> u32 {
        for item in &self.items[at..] {
            here += item.bytes;
            if item.barrier {
                break;
            }
        }
        here
    }

    /// Whether the pending island could still be placed behind the glued group of instructions that starts at `at`.
    #[inline]
    fn can_wait(
        &mut self,
        line: &Line,
        machine: &Machine,
        (at, mut here): (usize, u32),
        mut next_load: usize,
        mut pending: Pending,
        longest_jump: u32,
    ) -> bool {
        for at in at..self.items.len() {
            let item = self.items[at];
            if item.kind == Kind::Load {
                let Load { reference, literal, .. } = self.loads[next_load];
                let waiting = self.progress[literal].0.filter(|&entry| entry >= pending.first_entry);
                let offset = waiting.map_or(pending.bytes, |entry| self.entries[entry].offset);
                let limit = self.limit(machine, &line.insts[at], reference, reference.forms, here);
                pending.needed_by = pending.needed_by.min(limit.saturating_sub(offset));
                pending.bytes += self.literals[literal].0.bytes();
                next_load += 1;
                // The load may yet take a wider form, to share an earlier entry.
                here += item.bytes;
            }
            here += item.bytes;
            if !item.glued {
                here += if item.barrier || at + 1 == self.items.len() { 0 } else { longest_jump };
                break;
            }
        }
        here.next_multiple_of(ISLAND_ALIGN) <= pending.needed_by
    }

    /// The last offset that one of `forms` of a load at `here` reaches.
    fn limit(&mut self, machine: &Machine, inst: &Inst, reference: Reference, forms: FormSet, here: u32) -> u32 {
        let key = (inst.opcode, forms);
        let reach = self.reaches.iter().find(|known| known.0 == key).map(|known| known.1).unwrap_or_else(|| {
            let (mut within, mut beyond) = (0, MAX_REACH_WORDS);
            while beyond - within > 1 {
                let middle = within.midpoint(beyond);
                let reaches = reference.reaching(machine, inst, 0, middle * ISLAND_ALIGN) & forms != 0;
                *(if reaches { &mut within } else { &mut beyond }) = middle;
            }
            self.reaches.push((key, within * ISLAND_ALIGN));
            within * ISLAND_ALIGN
        });
        here - here % ISLAND_ALIGN + reach
    }

    /// Finds a load its entry: a pending one, one of an earlier island, or a new one.
    fn give_entry(&mut self, inst: &mut Inst, machine: &Machine, load: usize, here: u32, pending: &mut Pending) {
        let Load { reference, literal, .. } = self.loads[load];
        let (latest, loads_left) = self.progress[literal];
        self.progress[literal].1 -= 1;
        let entry = match latest {
            Some(entry) if entry >= pending.first_entry => entry,
            _ => {
                if let Some(entry) = latest
                    && let Some(form) = reference.form_for(machine, inst, here, self.entries[entry].offset)
                    && let bytes = u32::from(machine.info(inst.opcode).forms[form as usize].bytes)
                    && (bytes == self.items[reference.at].bytes || loads_left < LOADS_FOR_SECOND_ENTRY)
                {
                    (inst.form, self.items[reference.at].bytes, self.loads[load].entry) = (form, bytes, entry);
                    return;
                }
                self.entries.push(Entry { literal, offset: pending.bytes });
                pending.bytes += self.literals[literal].0.bytes();
                self.entries.len() - 1
            }
        };
        (self.progress[literal].0, self.loads[load].entry) = (Some(entry), entry);
        let forms = machine.info(inst.opcode).forms;
        let no_larger = members(reference.forms).filter(|&form| forms[form].bytes <= forms[inst.form as usize].bytes);
        let no_larger = no_larger.fold(0, |set, form| set | 1 << form);
        let offset = self.entries[entry].offset;
        for (forms, deadline) in [(no_larger, &mut pending.wanted_by), (reference.forms, &mut pending.needed_by)] {
            *deadline = self.limit(machine, inst, reference, forms, here).saturating_sub(offset).min(*deadline);
        }
    }

    /// Places the pending island at `here`, and gives the offset behind it.
    fn place_island(&mut self, pending: &mut Pending, before: usize, here: u32, jump: Option<(Inst, u32)>) -> u32 {
        let start = (here + jump.map_or(0, |(_, bytes)| bytes)).next_multiple_of(ISLAND_ALIGN);
        let entries = pending.first_entry..self.entries.len();
        self.entries[entries.clone()].iter_mut().for_each(|entry| entry.offset += start);
        self.islands.push(Island { before, offset: here, jump, entries });
        start + std::mem::replace(pending, Pending::starting_with(self.entries.len())).bytes
    }

    /// Writes the islands into the line.
    pub fn into_layout(mut self, mut line: Line, data_opcode: Option<Opcode>) -> Result<Layout> {
        if self.islands.is_empty() {
            return Ok(Layout { line, offsets: self.offsets, labels: self.labels, align: self.align });
        }
        let data_opcode = data_opcode.ok_or_else(|| Error::new("the target has literals but no pseudo for data"))?;
        let first_label = self.labels.len();
        self.labels.extend(self.entries.iter().map(|entry| entry.offset));
        for load in &self.loads {
            line.insts[load.reference.at].ops[load.reference.operand] = (first_label + load.entry) as u32;
        }
        // What precedes the first island stays where it is.
        let first = self.islands[0].before;
        let (rest, rest_offsets) = (line.insts.split_off(first), self.offsets.split_off(first));
        let mut copied = 0;
        for island in &self.islands {
            let next = island.before - first;
            line.insts.extend_from_slice(&rest[copied..next]);
            self.offsets.extend_from_slice(&rest_offsets[copied..next]);
            copied = next;
            let mut push = |inst: Inst, offset: u32| {
                line.insts.push(inst);
                self.offsets.push(offset);
            };
            let mut data = |data: Data| Inst::new(data_opcode, &[line.data.add(data).0], Origin::default());
            let behind = island.jump.map(|(mut jump, _)| {
                let behind = self.labels.add(rest_offsets[next]);
                jump.ops[0] = behind.0;
                push(jump, island.offset);
                behind
            });
            push(data(Data::Align(ISLAND_ALIGN)), island.offset + island.jump.map_or(0, |(_, bytes)| bytes));
            for index in island.entries.clone() {
                let Entry { literal, offset } = self.entries[index];
                push(label(Block::new(first_label + index)), offset);
                push(data(Data::Literal(self.literals[literal].0)), offset);
            }
            if let Some(behind) = behind {
                push(label(behind), rest_offsets[next]);
            }
        }
        line.insts.extend_from_slice(&rest[copied..]);
        self.offsets.extend_from_slice(&rest_offsets[copied..]);
        line.label_count = self.labels.len() as u32;
        Ok(Layout { line, offsets: self.offsets, labels: self.labels, align: self.align.max(ISLAND_ALIGN) })
    }
}

/// `jump` in the smallest form that gets from `here` past the island, with its size.
fn jump_around(machine: &Machine, jump: Inst, here: u32, island: Pending) -> Result<(Inst, u32)> {
    let reference = Reference { at: 0, operand: 0, forms: machine.fitting_forms(&jump, true) };
    let sized = members(reference.forms).map(|form| (form, machine.info(jump.opcode).forms[form].bytes.into()));
    let reaches = |&(form, bytes): &(usize, u32)| {
        let behind = (here + bytes).next_multiple_of(ISLAND_ALIGN) + island.bytes;
        reference.reaching(machine, &jump, here, behind) >> form & 1 != 0
    };
    let best = sized.filter(reaches).min_by_key(|&(_, bytes)| bytes);
    let (form, bytes) = best.ok_or_else(|| Error::new("no jump gets around a constant island"))?;
    Ok((Inst { form: form as u8, ..jump }, bytes))
}
