//! Replaces each pseudo that declares an expansion. Its instructions inherit the pseudo's condition, origin and rule.
//!
//! The expansion of a call is glued together, and its call gets the pseudo's site. A pseudo without an expansion is left
//! for [`crate::finish`].

use smallvec::SmallVec;
use thenar_codegen::mir::{Cond, EXTRA_OPERAND, Function, Inst};
use thenar_codegen::tables::{Machine, Properties};

use crate::subtarget::Subtarget;

/// Expands the pseudos of an allocated function.
pub fn expand_pseudos(function: &mut Function, subtarget: &Subtarget) {
    let machine = &subtarget.machine;
    let mut rest = Vec::new();
    for &block in &function.order {
        let insts = &mut function.blocks[block].insts;
        let Some(first) = insts.iter().position(|inst| is_pseudo(machine, inst)) else { continue };
        rest.extend(insts.drain(first..));
        for inst in rest.drain(..) {
            expand_into(machine, inst, insts);
        }
    }
}

#[inline]
fn is_pseudo(machine: &Machine, inst: &Inst) -> bool {
    machine.info(inst.opcode).is(Properties::PSEUDO)
}

/// Appends what `pseudo` expands to, or else itself. Expansions nest only as deep as the pattern files write them.
pub(crate) fn expand_into(machine: &Machine, pseudo: Inst, out: &mut Vec<Inst>) {
    if !is_pseudo(machine, &pseudo) {
        return out.push(pseudo);
    }
    let is_call = machine.info(pseudo.opcode).is(Properties::CALL);
    let mut parts: SmallVec<Inst, 4> = SmallVec::new();
    let expanded =
        (machine.tables.expand)(&machine.predicates, pseudo.opcode, &pseudo.ops, &mut |opcode, ops, cond| {
            let mut part = Inst { opcode, ops: Inst::new(opcode, ops, pseudo.origin).ops, ..pseudo };
            if cond != Cond::ALWAYS {
                part.cond = cond;
            }
            if machine.info(opcode).is(Properties::CALL) {
                part.ops[EXTRA_OPERAND] = pseudo.ops[EXTRA_OPERAND];
            }
            part.glued |= is_call;
            parts.push(part);
        });
    if !expanded {
        return out.push(pseudo);
    }
    if let Some(last) = parts.last_mut() {
        last.glued = pseudo.glued;
    }
    parts.into_iter().for_each(|part| expand_into(machine, part, out));
}
