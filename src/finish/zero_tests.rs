//! Fuses a comparison with zero and its branch into `cbz` or `cbnz`, followed by `le` where it ends a loop.
//!
//! Ranges are not looked at: relaxation undoes what does not reach. It can, as the register is unchanged since the
//! comparison and the flags are dead after the branch.

use thenar_codegen::cfg::{Cfg, Loops};
use thenar_codegen::entity::Entity;
use thenar_codegen::layout::Rewrite;
use thenar_codegen::liveness::{Effects, Liveness};
use thenar_codegen::mir::{Block, Cond, Exit, Function, Inst, Opcode};
use thenar_codegen::tables::Machine;

use crate::generated::{enums::Condition, opcode, predicate};
use crate::subtarget::Subtarget;

const ZERO: Cond = Cond(Condition::eq as u8);
const NONZERO: Cond = Cond(Condition::ne as u8);

/// `ranks` gives each block's position in the order. The exits of `function` are spelt out.
pub(super) fn fuse(function: &mut Function, subtarget: &Subtarget, liveness: &Liveness, ranks: &[u32]) {
    let machine = &subtarget.machine;
    if machine.available(opcode::CBZ) == 0 {
        return;
    }
    let ends_loops = machine.available(opcode::t2LE) != 0 && !subtarget.has(predicate::OptMinSize);
    let mut loops = None;
    for position in 0..function.order.len() {
        let block = function.order[position];
        let data = &function.blocks[block];
        if data.exit != Exit::Branch || liveness.live_out(block).flags {
            continue;
        }
        let jumps = data.insts.last().is_some_and(|last| last.opcode == opcode::B);
        let Some(at) = data.insts.len().checked_sub(1 + usize::from(jumps)) else { continue };
        let Some(compare) = comparison_with_zero(function, machine, &data.insts[..=at]) else { continue };
        let (branch, register) = (data.insts[at], data.insts[compare].ops[0]);
        let fused = |cond: Cond, to: Block| {
            let opcode = if cond == ZERO { opcode::CBZ } else { opcode::CBNZ };
            Inst { rule: branch.rule, ..Inst::new(opcode, &[register, to.0], branch.origin) }
        };
        let taken = Block(branch.ops[0]);
        let Some(other) = function.successors(block).find(|&next| next != taken) else { continue };
        let is_ahead = |to: Block| ranks[to.index()] as usize > position;
        let (cond, exit, onward) =
            if is_ahead(taken) { (branch.cond, taken, other) } else { (branch.cond.inverse(), other, taken) };
        if !is_ahead(exit) || machine.fitting_forms(&fused(cond, exit), true) == 0 {
            continue;
        }
        let ends_loop = ends_loops && !is_ahead(onward) && {
            let loops = loops.get_or_insert_with(|| {
                Loops::new(&Cfg::new(function.blocks.len(), |block| function.successors(block)))
            });
            loops.headed_by(onward).is_some_and(|this| loops.loops[this].innermost && loops.of(block) == Some(this))
        };
        let jump = |opcode| Inst::new(opcode, &[onward.0], branch.origin);
        let then = match (ends_loop, jumps) {
            (true, _) => Some(jump(opcode::t2LE)),
            (false, true) => Some(jump(opcode::B)),
            (false, false) if exit == taken => None,
            (false, false) => continue,
        };
        let insts = &mut function.blocks[block].insts;
        insts.truncate(at);
        insts.remove(compare);
        insts.push(fused(cond, exit));
        insts.extend(then);
    }
}

/// If `insts` end in a branch on whether a register is zero: the index of the comparison, which nothing else needs.
fn comparison_with_zero(function: &Function, machine: &Machine, insts: &[Inst]) -> Option<usize> {
    let (branch, before) = insts.split_last()?;
    if branch.opcode != opcode::Bcc || !matches!(branch.cond, ZERO | NONZERO) {
        return None;
    }
    let touches_flags = |inst: &Inst| {
        let effects = Effects::on_flags(machine, inst);
        effects.reads_flags || effects.writes_flags
    };
    let at = before.iter().rposition(touches_flags)?;
    let compare = &before[at];
    let tested = machine.units(compare.reg(0));
    let changes = |inst: &Inst| Effects::of(machine, &function.sites, inst).writes.meets(tested);
    let plain = compare.opcode == opcode::CMPri && compare.ops[1] == 0 && !compare.is_conditional();
    (plain && !before[at + 1..].iter().any(changes)).then_some(at)
}

/// Whether [`undo`] takes the instruction.
pub(super) fn is_fused(opcode: Opcode) -> bool {
    matches!(opcode, opcode::CBZ | opcode::CBNZ | opcode::t2LE)
}

/// Writes a comparison and branches for `inst`, and for the other half of the loop end that it belongs to.
pub(super) fn undo(inst: &Inst, rewrite: &mut Rewrite<'_>) -> bool {
    let (test, loop_end) = if inst.opcode == opcode::t2LE {
        let is_test = |last: &mut Inst| matches!(last.opcode, opcode::CBZ | opcode::CBNZ);
        let Some(test) = rewrite.line.insts.pop_if(is_test) else { return false };
        (test, Some(*inst))
    } else {
        let loop_end = rewrite.rest.first().copied().filter(|next| next.opcode == opcode::t2LE);
        rewrite.rest = &rewrite.rest[usize::from(loop_end.is_some())..];
        (*inst, loop_end)
    };
    let [register, exit, ..] = test.ops;
    let cond = if test.opcode == opcode::CBZ { ZERO } else { NONZERO };
    let branch = |cond, to: u32| Inst { cond, ..Inst::new(opcode::Bcc, &[to], test.origin) };
    rewrite.push(Inst::new(opcode::CMPri, &[register, 0], test.origin));
    let Some(loop_end) = loop_end else {
        rewrite.push(branch(cond, exit));
        return true;
    };
    rewrite.push(branch(cond.inverse(), loop_end.ops[0]));
    if !rewrite.rest.iter().take_while(|next| next.opcode == Opcode::LABEL).any(|next| next.ops[0] == exit) {
        rewrite.push(Inst::new(opcode::B, &[exit], test.origin));
    }
    true
}
