//! What Arm's instructions say about the numbers in registers.

use thenar_codegen::late::{Knowledge, size_of};
use thenar_codegen::mir::{Cond, Inst, PhysReg, Reg};
use thenar_codegen::tables::{Machine, OperandKind};

use crate::generated::enums::Condition;
use crate::generated::{attribute, function, opcode};

/// The size of a word in a constant pool.
const LITERAL_BYTES: u32 = 4;

pub(super) struct Numbers<'a>(pub &'a Machine);

impl Knowledge for Numbers<'_> {
    fn constant(&self, inst: &Inst) -> Option<u32> {
        let inverts = attribute::loads_inverse(inst.opcode).map(|at| !inst.ops[at]);
        attribute::loads_number(inst.opcode).map(|at| inst.ops[at]).or(inverts)
    }

    fn equality(&self, setter: &Inst, condition: Cond) -> Option<(PhysReg, u32)> {
        let is_equal =
            setter.opcode == opcode::CMPri && !setter.is_conditional() && u32::from(condition.0) == Condition::eq;
        Some((setter.reg(0).physical().filter(|_| is_equal)?, setter.ops[1]))
    }

    fn outcome(&self, setter: &Inst, condition: Cond, number_in: &dyn Fn(Reg) -> Option<u32>) -> Option<bool> {
        let (addend, carry) = match setter.opcode {
            _ if setter.is_conditional() => return None,
            opcode::CMPri => (!setter.ops[1], 1),
            opcode::CMPrr => (!number_in(setter.reg(1))?, 1),
            opcode::CMNri => (setter.ops[1], 0),
            _ => return None,
        };
        let flags = function::sum_flags(number_in(setter.reg(0))?, addend, carry);
        Some(function::holds(condition.0.into(), flags) != 0)
    }

    fn derive(&self, inst: &Inst, wanted: u32, from: PhysReg, known: u32) -> Option<Inst> {
        let is_literal = self.0.info(inst.opcode).operands.iter().any(|operand| operand.kind == OperandKind::Literal);
        let size = size_of(self.0, inst)? + if is_literal { LITERAL_BYTES } else { 0 };
        let shift = wanted.trailing_zeros().wrapping_sub(known.trailing_zeros());
        let steps = [
            Some((opcode::ADDri, wanted.wrapping_sub(known))),
            Some((opcode::SUBri, known.wrapping_sub(wanted))),
            (known.checked_shl(shift) == Some(wanted)).then_some((opcode::LSLri, shift)),
        ];
        let mut derived = steps
            .into_iter()
            .flatten()
            .map(|(opcode, by)| Inst::new(opcode, &[inst.ops[0], from.0.into(), by], inst.origin));
        derived.find(|derived| {
            size_of(self.0, derived).is_some_and(|own| own < size) && self.0.fitting_forms(derived, true) != 0
        })
    }
}
