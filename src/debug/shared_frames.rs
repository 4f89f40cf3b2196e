//! Call frames for the code that the outliner makes.
//!
//! Such code has no prologue, and may serve functions with different frames. But it is straight, and it leaves with the
//! caller's registers in place, so walking back from there tells where they were before.

use thenar_codegen::debug::{CallFrameInstruction, Description};
use thenar_codegen::layout::Layout;
use thenar_codegen::mir::{Inst, Opcode};
use thenar_codegen::tables::members;

use super::WORD;
use super::call_frames::{COLUMNS, CORE, PRESERVED, Rule};
use crate::generated::{opcode, reg};

const LINK: usize = reg::lr.0 as usize;

/// The bytes between the stack pointer and the CFA, and where the caller's registers are.
#[derive(Clone, Copy)]
struct State {
    depth: u32,
    rules: [Rule; COLUMNS],
}

/// Describes `layout`, behind which `rest` runs.
pub(crate) fn describe(layout: &Layout, rest: &[Inst]) -> Box<Description> {
    let own = layout.line.insts.iter().zip(&layout.offsets).map(|(inst, &offset)| (inst, Some(offset)));
    let all = own.chain(rest.iter().map(|inst| (inst, None)));
    let all = Vec::from_iter(all.filter(|(inst, _)| !matches!(inst.opcode, Opcode::LABEL | opcode::DATA)));
    let at_entry = State { depth: 0, rules: [Rule::Same; COLUMNS] };
    let mut state = at_entry;
    // Thumb-1 cannot pop lr, and may return through the register that took its place.
    if let [before @ .., (last, _)] = &all[..]
        && last.opcode == opcode::TAILCALLr
        && before.iter().any(|(inst, _)| inst.opcode == opcode::POP && inst.ops[0] == 1 << last.ops[0])
    {
        state.rules[LINK] = Rule::In(last.ops[0] as usize);
    }
    let mut states = Vec::new();
    for &(inst, offset) in all.iter().rev() {
        state.step_back(inst);
        states.extend(offset.map(|offset| (offset, state)));
    }
    let (mut written, mut out) = (at_entry, Vec::new());
    for (offset, state) in states.into_iter().rev() {
        if state.depth != written.depth {
            out.push((offset, CallFrameInstruction::CfaOffset(state.depth.cast_signed())));
        }
        let changed = members(PRESERVED).filter(|&column| state.rules[column] != written.rules[column]);
        out.extend(changed.map(|column| (offset, state.rules[column].instruction(column))));
        written = state;
    }
    Box::new(Description::of_call_frame(out))
}

impl State {
    fn step_back(&mut self, inst: &Inst) {
        let [first, second, third, ..] = inst.ops;
        match inst.opcode {
            opcode::ADDri if inst.reg(0) == reg::sp.into() => self.depth += third,
            opcode::MOVr => self.came_from(first as usize, Rule::In(second as usize)),
            opcode::POP | opcode::POPret | opcode::VPOP => {
                let (bank, bytes) = if inst.opcode == opcode::VPOP { (CORE, 2 * WORD) } else { (0, WORD) };
                for number in Vec::from_iter(members(first)).into_iter().rev() {
                    self.depth += bytes;
                    let register = if (bank, number) == (0, reg::pc.0.into()) { LINK } else { bank + number };
                    self.came_from(register, Rule::Saved(self.depth));
                }
            }
            _ => {}
        }
    }

    /// Notes that what is in `register` was at `place` before.
    fn came_from(&mut self, register: usize, place: Rule) {
        for (column, rule) in self.rules.iter_mut().enumerate() {
            if *rule == Rule::In(register) || *rule == Rule::Same && column == register {
                *rule = place;
            }
        }
    }
}
