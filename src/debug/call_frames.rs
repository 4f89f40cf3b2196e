//! How to find the caller's registers at each instruction (DWARF 5, 6.4).
//!
//! The final code is interpreted, following the caller's values and the addresses in the frame. So the rules also hold
//! within epilogues and around temporary pushes, wherever the late passes have put those.

use thenar_codegen::debug::{CallFrameInstruction, Code, Register, Run};
use thenar_codegen::entity::Table;
use thenar_codegen::liveness::Effects;
use thenar_codegen::mir::{Cond, Inst, PhysReg, RegSet};
use thenar_codegen::tables::{Properties, members};

use super::{FIRST_DOUBLE, FrameNotes, WORD, core_number};
use crate::generated::{opcode, reg};

pub(super) const CORE: usize = 16;
/// Core registers by number, and then d0-d15.
pub(super) const COLUMNS: usize = CORE + 16;
/// r4-r11, lr and d8-d15.
pub(super) const PRESERVED: u32 = 0xff00_4ff0;
const SP: usize = reg::sp.0 as usize;

/// What a core register holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    Unknown,
    /// What the register with this number held at the entry.
    Original(u8),
    /// The address so many bytes below the CFA.
    Depth(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    held: [Held; CORE],
    /// By column: how far below the CFA the caller's value is saved, or 0.
    saved: [u32; COLUMNS],
    /// The columns that are saved, as a mask.
    columns_saved: u32,
}

/// Where the caller's value of a register is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    Same,
    Saved(u32),
    In(usize),
    Lost,
}

/// The rules that have been written so far.
struct Writer<'a> {
    frame: &'a FrameNotes,
    cfa: (usize, u32),
    rules: [Rule; COLUMNS],
    written: State,
    out: Vec<(u32, CallFrameInstruction)>,
}

pub(super) fn describe(code: &Code<'_>, frame: &FrameNotes) -> Vec<(u32, CallFrameInstruction)> {
    let mut held = std::array::from_fn(|number| match PRESERVED >> number & 1 {
        0 => Held::Unknown,
        _ => Held::Original(number as u8),
    });
    held[SP] = Held::Depth(0);
    let entry = State { held, saved: [0; COLUMNS], columns_saved: 0 };
    // The states that differ, and for each run the one at its start. The ways into a run agree on the frame.
    let (mut states, mut at_entries) = (vec![entry], Table::filled(None, code.flow.runs.len()));
    let mut changes: Vec<(u32, usize)> = Vec::new();
    at_entries[Run(0)] = Some(0);
    for &run in code.flow.cfg.order() {
        let (range, mut now) = (code.flow.runs[run].clone(), at_entries[run].unwrap_or(0));
        changes.extend((!range.is_empty()).then(|| (code.layout.offsets[range.start], now)));
        // The state if the condition of the latest instructions holds.
        let mut conditional: Option<(Cond, usize)> = None;
        for index in range.clone() {
            let inst = &code.layout.line.insts[index];
            let from = conditional.filter(|known| known.0 == inst.cond).map_or(now, |known| known.1);
            let next = states[from].after(code, frame, inst).map_or(from, |state| {
                states.push(state);
                states.len() - 1
            });
            if inst.is_conditional() {
                conditional = Some((inst.cond, next));
            } else if std::mem::replace(&mut now, next) != next && index + 1 < range.end {
                changes.push((code.layout.offsets[index + 1], now));
            }
        }
        let ends_with = |cond: Cond| code.layout.line.insts[range.clone()].last().is_some_and(|last| last.cond == cond);
        let taken = conditional.filter(|known| ends_with(known.0)).map_or(now, |known| known.1);
        for &next in code.flow.successors(run) {
            at_entries[next].get_or_insert(if next.0 == run.0 + 1 { now } else { taken });
        }
    }
    changes.sort_unstable();
    let mut writer = Writer { frame, cfa: (SP, 0), rules: [Rule::Same; COLUMNS], written: entry, out: Vec::new() };
    changes.dedup_by_key(|change| change.1);
    changes.into_iter().for_each(|(offset, state)| writer.write(offset, &states[state]));
    writer.out
}

impl State {
    /// The state after `inst` has run, if that is another.
    #[inline]
    fn after(&self, code: &Code<'_>, frame: &FrameNotes, inst: &Inst) -> Option<State> {
        let writes = Effects::of(code.machine, &code.layout.line.sites, inst).writes & RegSet((1 << CORE) - 1);
        let [first, second, third, ..] = inst.ops;
        let is_of_interest = |number: usize| self.held[number] != Held::Unknown;
        let result = match (inst.opcode, self.held.get(second as usize)) {
            (opcode::MOVr, Some(&held)) => held,
            (opcode::ADDri, Some(&Held::Depth(depth))) => Held::Depth(depth.wrapping_sub(third)),
            (opcode::SUBri, Some(&Held::Depth(depth))) => Held::Depth(depth.wrapping_add(third)),
            // Thumb-1 adds a register to make or drop a large frame.
            (opcode::ADDrr, _) if let (SP, Held::Depth(depth)) = (first as usize, self.held[SP]) => {
                let bytes = frame.largest_allocation();
                Held::Depth(depth.checked_sub(bytes).unwrap_or(depth + bytes))
            }
            _ => Held::Unknown,
        };
        if code.machine.info(inst.opcode).is(Properties::RETURNS)
            || result == Held::Unknown && !writes.units().any(is_of_interest)
        {
            return None;
        }
        let mut next = *self;
        writes.units().for_each(|number| next.held[number] = result);
        if let Held::Depth(depth) = self.held[SP] {
            match inst.opcode {
                opcode::PUSH => next.push(self, depth, first, 0, WORD),
                opcode::VPUSH => next.push(self, depth, first, CORE, 2 * WORD),
                opcode::POP => next.pop(depth, first, 0, WORD),
                opcode::VPOP => next.pop(depth, first, CORE, 2 * WORD),
                opcode::LDRi if second as usize == SP => next.load(first as usize, depth.wrapping_sub(third)),
                _ => {}
            }
        }
        if let Held::Depth(depth) = next.held[SP] {
            // What lies below the stack pointer is gone.
            for column in members(next.columns_saved).filter(|&column| self.saved[column] > depth) {
                (next.saved[column], next.columns_saved) = (0, next.columns_saved & !(1 << column));
            }
        }
        (next != *self).then_some(next)
    }

    /// Pushes the registers of `list`, whose bank starts at the column `bank`.
    fn push(&mut self, before: &State, depth: u32, list: u32, bank: usize, bytes: u32) {
        let bottom = depth.wrapping_add(bytes * list.count_ones());
        for (index, number) in members(list).enumerate() {
            let column = match before.held.get(bank + number) {
                Some(&Held::Original(original)) => original.into(),
                None if bank + number < COLUMNS => bank + number,
                _ => continue,
            };
            if (PRESERVED & !self.columns_saved) >> column & 1 != 0 {
                self.saved[column] = bottom.wrapping_sub(bytes * index as u32) & !(WORD - 1);
                self.columns_saved |= 1 << column;
            }
        }
        self.held[SP] = Held::Depth(bottom);
    }

    fn pop(&mut self, depth: u32, list: u32, bank: usize, bytes: u32) {
        for (index, number) in members(list).enumerate().filter(|_| bank == 0) {
            self.load(number, depth.wrapping_sub(bytes * index as u32));
        }
        self.held[SP] = Held::Depth(depth.wrapping_sub(bytes * list.count_ones()));
    }

    fn load(&mut self, number: usize, depth: u32) {
        let column = self.saved[..CORE].iter().position(|&saved| saved == depth && depth != 0);
        self.held[number] = column.map_or(Held::Unknown, |column| Held::Original(column as u8));
    }

    fn rule(&self, column: usize) -> Rule {
        let original = Held::Original(column as u8);
        match self.saved[column] {
            0 if self.held.get(column).is_none_or(|&held| held == original) => Rule::Same,
            0 => self.held.iter().position(|&held| held == original).map_or(Rule::Lost, Rule::In),
            depth => Rule::Saved(depth),
        }
    }
}

fn number(column: usize) -> Register {
    column.checked_sub(CORE).map_or(core_number(PhysReg(column as u8)), |double| Register(FIRST_DOUBLE + double as u16))
}

impl Rule {
    pub(super) fn instruction(self, column: usize) -> CallFrameInstruction {
        match self {
            Rule::Same => CallFrameInstruction::SameValue(number(column)),
            Rule::Saved(depth) => CallFrameInstruction::Offset(number(column), depth.cast_signed().wrapping_neg()),
            Rule::In(other) => CallFrameInstruction::Register(number(column), number(other)),
            Rule::Lost => CallFrameInstruction::Undefined(number(column)),
        }
    }
}

impl Writer<'_> {
    fn write(&mut self, offset: u32, state: &State) {
        if std::mem::replace(&mut self.written, *state) == *state {
            return;
        }
        let depth_of = |base: usize| if let Held::Depth(depth) = state.held[base] { Some((base, depth)) } else { None };
        let cfa = self.frame.pointer.and_then(|pointer| depth_of(pointer.0.into())).or(depth_of(SP));
        if let Some((base, depth)) = cfa.filter(|&cfa| cfa != self.cfa) {
            let instruction = match std::mem::replace(&mut self.cfa, (base, depth)).0 == base {
                true => CallFrameInstruction::CfaOffset(depth.cast_signed()),
                false => CallFrameInstruction::Cfa(number(base), depth.cast_signed()),
            };
            self.out.push((offset, instruction));
        }
        for column in members(PRESERVED) {
            // Without a CFA there is no caller to be found.
            let rule = if cfa.is_none() && column == reg::lr.0.into() { Rule::Lost } else { state.rule(column) };
            if std::mem::replace(&mut self.rules[column], rule) != rule {
                self.out.push((offset, rule.instruction(column)));
            }
        }
    }
}
