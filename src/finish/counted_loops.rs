//! Gives a loop that counts in lr its `le`, and its `wls` where a test of the count leads around it.
//!
//! Ranges are not looked at: relaxation undoes what does not reach, as the flags are dead after either.

use thenar_codegen::entity::Entity;
use thenar_codegen::late::entry_counts;
use thenar_codegen::layout::Rewrite;
use thenar_codegen::liveness::{Effects, Liveness};
use thenar_codegen::mir::{Block, Cond, Function, Inst, Opcode};
use thenar_codegen::tables::Machine;

use crate::frame::unit;
use crate::generated::{enums::Condition, opcode, reg};

const ZERO: Cond = Cond(Condition::eq as u8);
const NONZERO: Cond = Cond(Condition::ne as u8);
const LINK: u32 = reg::lr.0 as u32;

/// `ranks` gives each block's position in the order. The exits of `function` are spelt out, and `cbz` is formed.
pub(super) fn fuse(function: &mut Function, machine: &Machine, liveness: &Liveness, ranks: &[u32]) {
    let mut counts = None;
    for position in 0..function.order.len() {
        let block = function.order[position];
        let insts = &mut function.blocks[block].insts;
        let end = insts.len() - usize::from(insts.last().is_some_and(|last| last.opcode == opcode::B));
        match insts[..end] {
            [.., decrement, branch] if decrement.opcode == opcode::LOOP_DECREMENT && branch.opcode == opcode::Bcc => {
                let goes_back = ranks[Block(branch.ops[0]).index()] as usize <= position;
                if branch.cond == NONZERO && goes_back && !liveness.live_out(block).flags {
                    insts.splice(end - 2..end, [Inst::new(opcode::LE, &[LINK, LINK, branch.ops[0]], branch.origin)]);
                }
            }
            [.., test] if test.opcode == opcode::CBZ && end == insts.len() => {
                let Some(&next) = function.order.get(position + 1) else { continue };
                let Some(start) = movable_start(function, machine, next, test.ops[0]) else { continue };
                if counts.get_or_insert_with(|| entry_counts(function))[next] == 1 {
                    function.blocks[next].insts.remove(start);
                    function.blocks[block].insts[end - 1] =
                        Inst::new(opcode::WLS, &[LINK, test.ops[0], test.ops[1]], test.origin);
                }
            }
            _ => {}
        }
    }
}

/// The index of a `dls` of `count` that could as well come first in `block`.
fn movable_start(function: &Function, machine: &Machine, block: Block, count: u32) -> Option<usize> {
    let insts = &function.blocks[block].insts;
    let at = insts.iter().position(|inst| inst.opcode == opcode::DLS && inst.ops[1] == count)?;
    let (link, count) = (unit(reg::lr), machine.units(insts[at].reg(1)));
    let mut effects = insts[..at].iter().map(|inst| Effects::of(machine, &function.sites, inst));
    effects.all(|effects| !effects.reads.meets(link) && !effects.writes.meets(link | count)).then_some(at)
}

/// The subtraction that `LOOP_DECREMENT` and `le` stand for.
pub(super) fn decrement(of: &Inst) -> Inst {
    Inst::new(opcode::SUBSri, &[LINK, LINK, 1], of.origin)
}

/// Whether [`undo`] takes the instruction.
pub(super) fn is_fused(opcode: Opcode) -> bool {
    matches!(opcode, opcode::LE | opcode::WLS)
}

/// Writes plain instructions for `inst`.
pub(super) fn undo(inst: &Inst, rewrite: &mut Rewrite<'_>) {
    let branch = |cond| Inst { cond, ..Inst::new(opcode::Bcc, &inst.ops[2..3], inst.origin) };
    if inst.opcode == opcode::LE {
        rewrite.push(decrement(inst));
        rewrite.push(branch(NONZERO));
    } else {
        rewrite.push(Inst::new(opcode::CMPri, &[inst.ops[1], 0], inst.origin));
        rewrite.push(branch(ZERO));
        rewrite.push(Inst::new(opcode::DLS, &inst.ops[..2], inst.origin));
    }
}
