//! What branches and conditional execution cost.

use thenar_codegen::late::Predication;
use thenar_codegen::mir::{Inst, Opcode};
use thenar_codegen::tables::{Machine, Properties, members};

use crate::generated::enums::Condition;
use crate::generated::{opcode, predicate};
use crate::subtarget::Subtarget;

/// How many instructions one IT covers.
const IT_LENGTH: usize = 4;

pub(super) struct Costs<'a> {
    machine: &'a Machine,
    taken_cycles: f32,
}

impl<'a> Costs<'a> {
    pub fn of(subtarget: &'a Subtarget) -> Self {
        Costs {
            machine: &subtarget.machine,
            taken_cycles: subtarget.field("branch_cycles").map_or(2, |cycles| cycles.max(2) - 1) as f32,
        }
    }

    /// The size of the smallest form, or 0 if the instruction does not exist here.
    fn least_bytes(&self, opcode: Opcode) -> u32 {
        let forms = self.machine.info(opcode).forms;
        members(self.machine.available(opcode)).map(|form| u32::from(forms[form].bytes)).min().unwrap_or(0)
    }
}

impl Predication for Costs<'_> {
    fn guard_bytes(&self, instructions: usize) -> u32 {
        instructions.div_ceil(IT_LENGTH) as u32 * self.least_bytes(opcode::IT)
    }

    fn jump_bytes(&self) -> u32 {
        self.least_bytes(opcode::B)
    }

    /// A test for zero that could be one `cbz` with its branch has no size of its own to remove.
    fn branch_bytes(&self, insts: &[Inst]) -> u32 {
        let is_zero_test = matches!(insts, [.., compare, branch]
            if compare.opcode == opcode::CMPri
                && compare.ops[1] == 0
                && u32::from(branch.cond.0) <= Condition::ne
                && self.machine.fitting_forms(&Inst::new(opcode::CBZ, &compare.ops[..1], compare.origin), false) != 0);
        if is_zero_test { 0 } else { self.least_bytes(opcode::Bcc) }
    }

    fn taken_cycles(&self) -> f32 {
        self.taken_cycles
    }

    /// Unwind tables and call-frame information describe a prologue as unconditional, and a call that may be skipped
    /// gains nothing in Thumb.
    fn allows(&self, inst: &Inst) -> bool {
        let info = self.machine.info(inst.opcode);
        let is_call = info.is(Properties::CALL) && !info.is(Properties::RETURNS);
        !info.is(Properties::PSEUDO) && inst.opcode != opcode::PUSH && (!is_call || self.machine.has(predicate::IsARM))
    }
}
