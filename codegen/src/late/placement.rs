//! Orders blocks so that the edges that matter most need no jump.
//!
//! Edges are taken from the most valuable down, and each joins two chains of blocks if it leads from the end of one to
//! the start of another. An edge's value is its frequency for speed, and the jump that it saves for size.

use super::{PINNED, continue_with, entry_counts, is_plain, total_size, wants_small};
use crate::entity::Table;
use crate::frequency::greatest_first;
use crate::mir::{Block, Exit, Function};
use crate::tables::{Goal, Machine};

/// For speed, the most instructions that are copied in place of a jump, and in place of one to a computed jump.
const MAX_COPIED: usize = 3;
const MAX_COPIED_DISPATCH: usize = 12;
/// For speed, a jump is replaced by a copy only if it runs this often for each call of the function.
const WORTH_COPYING: f32 = 0.05;

struct Chains {
    next: Table<Block, Option<Block>>,
    is_start: Table<Block, bool>,
    /// For the first and last block of a chain, the one at its other end.
    other_end: Table<Block, Block>,
}

impl Chains {
    fn join(&mut self, from: Block, to: Block) {
        if self.next[from].is_none() && self.is_start[to] && self.other_end[from] != to && to != Block(0) {
            let (first, last) = (self.other_end[from], self.other_end[to]);
            (self.next[from], self.is_start[to]) = (Some(to), false);
            (self.other_end[first], self.other_end[last]) = (last, first);
        }
    }

    fn blocks(&self, first: Block) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(Some(first), |&block| self.next[block])
    }
}

/// Sets `Function::order`.
pub fn place_blocks(function: &mut Function, machine: &Machine) {
    if function.order.len() == 1 {
        return;
    }
    let (count, counts) = (function.blocks.len(), entry_counts(function));
    let ranks = ranks(function);
    let mut edges: Vec<(u64, Block, Block)> = Vec::with_capacity(count * 2);
    for &block in &function.order {
        let data = &function.blocks[block];
        let can_fall = match data.exit {
            Exit::Jump | Exit::Branch => &data.edges[..],
            Exit::Site => &data.edges[..1],
            _ => &[],
        };
        for edge in can_fall {
            let (is_jump, frequency) = (data.exit != Exit::Branch, data.frequency * edge.probability);
            let value = match machine.goal {
                // A branch needs only one of its edges, and none competes for a block with one way in.
                Goal::Size if !is_jump && counts[edge.target] == 1 => 3.0,
                Goal::Size => 1.0 + f32::from(u8::from(is_jump)),
                _ => frequency * if is_jump { 1.5 } else { 1.0 },
            };
            let distance = ranks[edge.target].wrapping_sub(ranks[block]);
            edges.push((greatest_first(value, distance), block, edge.target));
        }
    }
    edges.sort_by_key(|edge| edge.0);
    let mut chains = Chains {
        next: Table::filled(None, count),
        is_start: Table::filled(true, count),
        other_end: function.blocks.keys().collect(),
    };
    edges.into_iter().for_each(|(_, from, to)| chains.join(from, to));
    let mut starts: Vec<Block> = function.order.iter().copied().filter(|&block| chains.is_start[block]).collect();
    starts.sort_by_cached_key(|&first| chains.blocks(first).map(|block| ranks[block]).min());
    function.order.clear();
    starts.into_iter().for_each(|first| function.order.extend(chains.blocks(first)));
}

/// A topological order of the blocks that keeps each near those that lead to it.
fn ranks(function: &Function) -> Table<Block, u32> {
    let by_number = |block: Block| {
        let mut successors: smallvec::SmallVec<Block, 2> = function.successors(block).collect();
        successors.sort_unstable();
        successors
    };
    crate::cfg::reverse_post_order(function.blocks.len(), by_number).1.into()
}

/// Replaces jumps that placement left by copies of the small blocks that they lead to. Tells whether it did.
pub fn copy_small_tails(function: &mut Function, machine: &Machine, jump_bytes: u32) -> bool {
    let (counts, mut copied) = (entry_counts(function), false);
    for index in 0..function.order.len() {
        let (block, following) = (function.order[index], function.order.get(index + 1).copied());
        let data = &function.blocks[block];
        let Some(target) = data.edges.first().map(|edge| edge.target).filter(|_| data.exit == Exit::Jump) else {
            continue;
        };
        let tail = &function.blocks[target];
        let is_fast = !wants_small(machine, data.frequency);
        let is_worth_it = match tail.exit {
            _ if following == Some(target) || target == block || counts[target] >= PINNED => false,
            Exit::End if tail.insts.len() <= MAX_COPIED => {
                is_fast && data.frequency >= WORTH_COPYING || total_size(machine, &tail.insts) <= jump_bytes
            }
            Exit::Indirect => is_fast && tail.insts.len() <= MAX_COPIED_DISPATCH,
            Exit::Branch => {
                let falls = tail.edges.iter().any(|edge| Some(edge.target) == following);
                is_fast
                    && data.frequency >= WORTH_COPYING
                    && tail.insts.len() <= MAX_COPIED + 1
                    && (falls || data.frequency > 1.0)
            }
            _ => false,
        };
        if is_worth_it && !tail.insts.is_empty() && tail.insts.iter().all(|inst| is_plain(function, machine, inst)) {
            let (tail, frequency) = (tail.clone(), data.frequency);
            continue_with(&mut function.blocks[block], &tail);
            function.blocks[target].frequency = (tail.frequency - frequency).max(0.0);
            copied = true;
        }
    }
    copied
}
