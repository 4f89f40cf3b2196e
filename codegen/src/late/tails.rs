//! Lets blocks that end alike share their last instructions.
//!
//! Blocks are grouped by where they lead and by their last instruction. Each group's common end moves to one block that
//! the others jump to, and those then form groups of their own, so the result is a tree of all common ends.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::{is_plain, total_size, wants_small};
use crate::mir::{Block, BlockData, EXTRA_OPERAND, Edge, Exit, Function, Inst, Origin};
use crate::tables::{Machine, Properties};

/// Runs the pass. `jump_bytes` is the size of the smallest jump. Tells whether it merged any.
pub fn merge_tails(function: &mut Function, machine: &Machine, jump_bytes: u32) -> bool {
    let count = function.blocks.len();
    let mut work = vec![function.order.clone()];
    let mut keyed = Vec::with_capacity(count);
    while let Some(blocks) = work.pop() {
        keyed.clear();
        keyed.extend(
            blocks.into_iter().enumerate().filter_map(|(at, block)| Some((key(function, machine, block)?, at, block))),
        );
        keyed.sort_unstable();
        let mut groups: Vec<_> = keyed.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1).collect();
        groups.sort_by_key(|group| group[0].1);
        for group in groups {
            let members: Vec<Block> = group.iter().map(|member| member.2).collect();
            work.extend(merge(function, machine, members, jump_bytes));
        }
    }
    function.blocks.len() != count
}

/// A hash of a block's exit and last instructions, if it may share them.
fn key(function: &Function, machine: &Machine, block: Block) -> Option<u64> {
    let data = &function.blocks[block];
    // Sharing anything but the way to a common successor adds a jump.
    let length = match data.exit {
        Exit::Jump => 1,
        Exit::End if wants_small(machine, data.frequency) => 1,
        Exit::Branch if wants_small(machine, data.frequency) => 2,
        _ => return None,
    };
    let mut hasher = FxHasher::default();
    data.edges.iter().for_each(|edge| edge.target.hash(&mut hasher));
    for inst in &data.insts[data.insts.len().checked_sub(length)?..] {
        let operands =
            if machine.info(inst.opcode).is(Properties::CALL) { &inst.ops[..EXTRA_OPERAND] } else { &inst.ops };
        (inst.opcode, inst.cond, operands).hash(&mut hasher);
    }
    Some(hasher.finish())
}

/// Whether two instructions do the same.
pub(super) fn are_alike(function: &Function, machine: &Machine, a: &Inst, b: &Inst) -> bool {
    if (a.opcode, a.cond) != (b.opcode, b.cond) || !is_plain(function, machine, a) || !is_plain(function, machine, b) {
        return false;
    }
    if !machine.info(a.opcode).is(Properties::CALL) {
        return a.ops == b.ops && a.access.volatile == b.access.volatile;
    }
    let (first, second) = (&function.sites[a.site()], &function.sites[b.site()]);
    a.ops[..EXTRA_OPERAND] == b.ops[..EXTRA_OPERAND]
        && (first.kind, first.clobbers, first.operands.len()) == (second.kind, second.clobbers, second.operands.len())
        && first.operands.iter().zip(&second.operands).all(|(a, b)| (a.role, a.place) == (b.role, b.place))
        && !function.resources.returns_twice
}

/// How many last instructions two blocks with the same successors have in common, at most `limit`.
fn common_length(function: &Function, machine: &Machine, a: &BlockData, b: &BlockData, limit: usize) -> usize {
    let targets =
        |block: &BlockData| (block.exit, block.edges.first().map(|e| e.target), block.edges.get(1).map(|e| e.target));
    let pairs = a.insts.iter().rev().zip(b.insts.iter().rev()).take(if targets(a) == targets(b) { limit } else { 0 });
    let length = pairs.take_while(|(a, b)| are_alike(function, machine, a, b)).count();
    let is_glued =
        |block: &BlockData| block.insts.len().checked_sub(length + 1).is_some_and(|at| block.insts[at].glued);
    length.saturating_sub(usize::from(is_glued(a) || is_glued(b)))
}

/// Merges the end that all `members` share. Gives those that now jump to it.
fn merge(function: &mut Function, machine: &Machine, mut members: Vec<Block>, jump_bytes: u32) -> Option<Vec<Block>> {
    let (blocks, model) = (&function.blocks, &function.blocks[members[0]]);
    let mut length = model.insts.len();
    members.retain(|&member| {
        let common = common_length(function, machine, model, &blocks[member], length);
        length = if common == 0 { length } else { common };
        common != 0
    });
    let suffix = &model.insts[model.insts.len() - length..];
    let is_whole = |member: &Block| blocks[*member].insts.len() == length;
    let is_hot = |member: &Block| !wants_small(machine, blocks[*member].frequency);
    let is_worth_it = match model.exit {
        Exit::Branch => total_size(machine, suffix) > jump_bytes && length > 1 || members.iter().all(is_whole),
        Exit::Jump => {
            members.iter().filter(|member| is_hot(member)).count() < 2 || length > 1 || members.iter().all(is_whole)
        }
        _ => true,
    };
    if members.len() < 2 || !is_worth_it {
        return None;
    }
    let mut shared =
        BlockData { insts: suffix.to_vec(), exit: model.exit, edges: model.edges.clone(), ..BlockData::default() };
    for &member in &members {
        let data = &blocks[member];
        shared.frequency += data.frequency;
        for (kept, own) in shared.insts.iter_mut().zip(&data.insts[data.insts.len() - length..]) {
            kept.access.align_log2 = kept.access.align_log2.min(own.access.align_log2);
            kept.origin = if kept.origin == own.origin { own.origin } else { Origin::NONE };
        }
    }
    let shared = function.blocks.add(shared);
    function.order.push(shared);
    for &member in &members {
        let data = &mut function.blocks[member];
        data.insts.truncate(data.insts.len() - length);
        (data.exit, data.edges) = (Exit::Jump, [Edge::to(shared, 1.0)].into());
    }
    Some(members)
}
