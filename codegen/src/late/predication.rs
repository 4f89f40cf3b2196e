//! If-conversion: replaces a branch around a few instructions by making those conditional.

use super::{continue_with, entry_counts, is_plain, total_size, wants_small};
use crate::cfg::reverse_post_order;
use crate::entity::{Entity, Table};
use crate::liveness::Effects;
use crate::mir::{Block, BlockData, Cond, Edge, Exit, Function, Inst};
use crate::tables::{Machine, Properties};

/// The most instructions of one arm.
const MAX_ARM: usize = 8;

/// What conditional execution and branches cost on a target.
pub trait Predication {
    /// The bytes that making so many instructions in a row conditional adds.
    fn guard_bytes(&self, instructions: usize) -> u32;
    /// The size of the smallest jump.
    fn jump_bytes(&self) -> u32;
    /// The bytes that go away with the branch that ends `insts`.
    fn branch_bytes(&self, insts: &[Inst]) -> u32;
    /// The cycles that a taken branch costs beyond one that is not taken.
    fn taken_cycles(&self) -> f32;
    /// Whether the instruction may be given a condition.
    fn allows(&self, inst: &Inst) -> bool;
}

struct Converter<'a> {
    function: &'a mut Function,
    machine: &'a Machine,
    target: &'a dyn Predication,
    counts: Table<Block, u32>,
    /// The position of each block in reverse post-order.
    ranks: Vec<u32>,
}

/// One side of a branch.
#[derive(Clone, Copy)]
struct Arm {
    block: Block,
    cond: Cond,
    probability: f32,
}

/// Runs the pass. The arms that it empties are left for `simplify_jumps`.
pub fn predicate(function: &mut Function, machine: &Machine, target: &dyn Predication) {
    let (order, ranks) = reverse_post_order(function.blocks.len(), |block| function.successors(block));
    let mut converter = Converter { counts: entry_counts(function), function, machine, target, ranks };
    for block in order.into_iter().rev() {
        while converter.convert(block) {
            converter.absorb_successor(block);
        }
    }
}

impl Converter<'_> {
    /// Whether an arm can be made conditional, and if so whether it leaves the flags as they were for what follows.
    fn examine(&self, arm: Arm, from: Block) -> Option<bool> {
        let data = &self.function.blocks[arm.block];
        let body = self.body(data);
        let is_shared_return = data.exit == Exit::End && body.len() == 1;
        let is_possible = matches!(data.exit, Exit::Jump | Exit::End | Exit::Branch) && body.len() <= MAX_ARM;
        if !is_possible || arm.block == from || self.counts[arm.block] != 1 && !is_shared_return {
            return None;
        }
        let mut keeps_flags = true;
        for inst in body {
            let effects = Effects::on_flags(self.machine, inst);
            let is_allowed = self.target.allows(inst) && is_plain(self.function, self.machine, inst);
            if !keeps_flags
                || inst.is_conditional()
                || !is_allowed
                || self.machine.fitting_forms(&Inst { cond: arm.cond, ..*inst }, true) == 0
            {
                return None;
            }
            keeps_flags = !effects.writes_flags;
        }
        let leaves = body.last().is_some_and(|last| self.machine.info(last.opcode).is(Properties::RETURNS));
        (data.exit != Exit::End || leaves).then_some(keeps_flags || leaves)
    }

    fn body<'b>(&self, data: &'b BlockData) -> &'b [Inst] {
        &data.insts[..data.insts.len() - usize::from(data.exit == Exit::Branch)]
    }

    fn cycles(&self, arm: Arm) -> f32 {
        let body = self.body(&self.function.blocks[arm.block]).iter();
        body.map(|inst| f32::from(self.machine.info(inst.opcode).cycles)).sum()
    }

    /// Whether it pays to make `arms` conditional, if that removes `jumps` jumps beside the branch and saves `cycles`.
    fn pays(&self, block: Block, arms: &[Arm], jumps: u32, cycles: f32) -> bool {
        let data = &self.function.blocks[block];
        let body = |arm: &Arm| self.body(&self.function.blocks[arm.block]);
        let count = arms.iter().map(|arm| body(arm).len()).sum();
        let copied: u32 =
            arms.iter().filter(|arm| self.counts[arm.block] != 1).map(|arm| total_size(self.machine, body(arm))).sum();
        let added = self.target.guard_bytes(count) + copied;
        let removed = self.target.branch_bytes(&data.insts) + jumps * self.target.jump_bytes();
        let skipped: f32 =
            arms.iter().map(|&arm| (1.0 - arm.probability) * self.cycles(arm).min(2.0 * body(&arm).len() as f32)).sum();
        let is_faster = skipped + self.target.guard_bytes(count).min(1) as f32 * 0.25 * count as f32 <= cycles;
        if wants_small(self.machine, data.frequency) {
            added < removed || added == removed && count <= 4
        } else {
            is_faster
        }
    }

    fn convert(&mut self, block: Block) -> bool {
        let data = &self.function.blocks[block];
        let Some(&branch) = data.insts.last().filter(|last| data.exit == Exit::Branch && last.is_conditional()) else {
            return false;
        };
        let arm = |at: usize, cond| Arm { block: data.edges[at].target, cond, probability: data.edges[at].probability };
        let (taken, not_taken) = (arm(0, branch.cond), arm(1, branch.cond.inverse()));
        let sides = [(taken, self.examine(taken, block)), (not_taken, self.examine(not_taken, block))];
        let next = |arm: Arm| {
            let data = &self.function.blocks[arm.block];
            (data.exit == Exit::Jump).then(|| data.edges[0].target)
        };
        let penalty = self.target.taken_cycles();
        let rarer = taken.probability.min(not_taken.probability);
        for [(first, own), (second, other)] in [sides, [sides[1], sides[0]]] {
            if let (Some(true), Some(_), Some(join)) = (own, other, next(first))
                && next(second) == Some(join)
                && self.pays(block, &[first, second], 1, 1.0 + penalty * 0.5 + (1.0 + penalty) * rarer)
            {
                self.replace_branch(block, &[first, second], Exit::Jump, &[Edge::to(join, 1.0)]);
                return true;
            }
        }
        for [(first, own), (second, _)] in [sides, [sides[1], sides[0]]] {
            let Some(keeps_flags) = own else { continue };
            let inner = &self.function.blocks[first.block];
            let skips = (penalty * second.probability).min((1.0 + 2.0 * penalty) * first.probability);
            let goes_on = [Edge::to(second.block, 1.0)];
            let goes_back = self.ranks[second.block.index()] <= self.ranks[block.index()];
            match inner.exit {
                Exit::Jump if next(first) == Some(second.block) && self.pays(block, &[first], 0, 1.0 + skips) => {
                    self.replace_branch(block, &[first], Exit::Jump, &goes_on);
                }
                // The way back into a loop needs a branch anyway.
                Exit::End if !goes_back && self.pays(block, &[first], 0, 1.0 + penalty * rarer) => {
                    self.replace_branch(block, &[first], Exit::Jump, &goes_on);
                }
                // The inner branch must go the outer one's way when the flags are still the outer ones.
                Exit::Branch if self.chains(inner, second) && self.pays(block, &[first], 0, 1.0) => {
                    let (inner_branch, edges) = (inner.insts[inner.insts.len() - 1], inner.edges.clone());
                    self.replace_branch(block, &[first], Exit::Branch, &edges);
                    let data = &mut self.function.blocks[block];
                    data.insts.push(inner_branch);
                    for edge in &mut data.edges {
                        edge.probability = edge.probability * first.probability
                            + if edge.target == second.block { second.probability } else { 0.0 };
                    }
                }
                Exit::Jump if keeps_flags && self.moves_branch(block, first) => {
                    let edges = [
                        Edge::to(inner.edges[0].target, first.probability),
                        Edge::to(second.block, second.probability),
                    ];
                    self.replace_branch(block, &[first], Exit::Branch, &edges);
                    self.function.blocks[block].insts.push(Inst { cond: first.cond, ..branch });
                    return false;
                }
                _ => continue,
            }
            return true;
        }
        false
    }

    fn chains(&self, inner: &BlockData, outer: Arm) -> bool {
        let branch = &inner.insts[inner.insts.len() - 1];
        let goes = |at: usize, cond: Cond| inner.edges[at].target == outer.block && cond == outer.cond;
        branch.is_conditional() && (goes(0, branch.cond) || goes(1, branch.cond.inverse()))
    }

    /// Whether an arm that jumps elsewhere is better run before a branch straight there.
    fn moves_branch(&self, block: Block, arm: Arm) -> bool {
        let (data, inner) = (&self.function.blocks[block], &self.function.blocks[arm.block]);
        let is_free = self.target.guard_bytes(inner.insts.len()) == 0;
        let skipped = (1.0 - arm.probability) * self.cycles(arm);
        let saved = arm.probability * (1.0 + self.target.taken_cycles());
        self.counts[inner.edges[0].target] > 1
            && if wants_small(self.machine, data.frequency) { is_free } else { skipped < saved }
    }

    fn replace_branch(&mut self, block: Block, arms: &[Arm], exit: Exit, edges: &[Edge]) {
        let mut data = std::mem::take(&mut self.function.blocks[block]);
        data.insts.pop();
        for arm in arms {
            data.insts.extend(
                self.body(&self.function.blocks[arm.block]).iter().map(|inst| Inst { cond: arm.cond, ..*inst }),
            );
        }
        edges.iter().for_each(|edge| self.counts[edge.target] += 1);
        data.edges.iter().for_each(|edge| self.counts[edge.target] -= 1);
        for arm in arms {
            if self.function.blocks[arm.block].exit == Exit::End {
                continue;
            }
            let dead = std::mem::take(&mut self.function.blocks[arm.block]);
            dead.edges.iter().for_each(|edge| self.counts[edge.target] -= 1);
        }
        (data.exit, data.edges) = (exit, edges.into());
        self.function.blocks[block] = data;
    }

    fn absorb_successor(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        let next = data.edges[0].target;
        if data.exit == Exit::Jump
            && self.counts[next] == 1
            && next != block
            && self.function.blocks[next].insts.len() <= MAX_ARM
        {
            let tail = std::mem::take(&mut self.function.blocks[next]);
            continue_with(&mut self.function.blocks[block], &tail);
        }
    }
}
