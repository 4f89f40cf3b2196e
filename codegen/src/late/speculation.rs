//! Moves the few copies and constants of an edge's block above the branch that leads there, so that the block and its
//! jump go away.

use super::{entry_counts, wants_small};
use crate::liveness::{Effects, Liveness};
use crate::mir::{Exit, Function, RegSet};
use crate::tables::{Machine, Properties};

/// The most instructions that move.
const MAX_INSTRUCTIONS: usize = 4;
/// The cycles of the jump that goes away.
const JUMP_CYCLES: f32 = 3.0;

/// Runs the pass. The flags must be dead between blocks. `liveness` is out of date afterwards. Tells whether
/// anything moved.
pub fn speculate(function: &mut Function, machine: &Machine, liveness: &Liveness) -> bool {
    let (counts, mut has_moved) = (entry_counts(function), false);
    for index in 0..function.order.len() {
        let block = function.order[index];
        if function.blocks[block].exit == Exit::Branch {
            has_moved |= (0..2).any(|side| {
                let (data, edge) = (&function.blocks[block], &function.blocks[block].edges[side]);
                let (arm, other) = (&function.blocks[edge.target], data.edges[1 - side].target);
                let wasted = arm.insts.len() as f32 * (1.0 - edge.probability);
                let pays = wants_small(machine, data.frequency) || wasted <= JUMP_CYCLES * edge.probability;
                if !pays
                    || counts[edge.target] != 1
                    || arm.exit != Exit::Jump
                    || !(1..=MAX_INSTRUCTIONS).contains(&arm.insts.len())
                {
                    return false;
                }
                let (mut reads, mut writes, mut only_copies) = (RegSet::EMPTY, RegSet::EMPTY, true);
                for inst in &arm.insts {
                    let (info, effects) = (machine.info(inst.opcode), Effects::of(machine, &function.sites, inst));
                    let is_simple =
                        info.is(Properties::COPY) || info.uses == 0 && info.cycles == 1 && !info.is(Properties::LOAD);
                    if !is_simple || !machine.is_removable(inst) || effects.reads_flags || effects.writes_flags {
                        return false;
                    }
                    (reads, writes) = (reads | effects.reads, writes | effects.writes);
                    only_copies &= info.is(Properties::COPY);
                }
                let effects = |at: usize| Effects::of(machine, &function.sites, &data.insts[at]);
                let branch = data.insts.len() - 1;
                if writes.meets(liveness.live_in(other).registers | effects(branch).reads)
                    || !effects(branch).writes.is_empty()
                {
                    return false;
                }
                let clears_setter = branch.checked_sub(1).map(effects).is_some_and(|setter| {
                    setter.writes_flags
                        && !setter.reads_flags
                        && !writes.meets(setter.reads | setter.writes)
                        && !reads.meets(setter.writes)
                });
                if !clears_setter && !only_copies {
                    return false;
                }
                let (at, target) = (branch - usize::from(clears_setter), edge.target);
                let moved = std::mem::take(&mut function.blocks[target].insts);
                function.blocks[block].insts.splice(at..at, moved);
                true
            });
        }
    }
    has_moved
}
