//! Sends edges past empty blocks, joins blocks that only follow one another, and drops those that nothing reaches.

use super::{continue_with, count_entries, roots};
use crate::entity::Table;
use crate::mir::{Block, Exit, Function};

/// The most empty blocks in a row that an edge is sent past.
const MAX_HOPS: usize = 16;

/// Runs the pass. A branch with both edges to one block becomes a jump; its compare is left.
pub fn simplify_jumps(function: &mut Function) {
    if matches!(function.order[..], [only] if function.blocks[only].edges.is_empty()) {
        return;
    }
    for index in 0..function.order.len() {
        let block = function.order[index];
        if matches!(function.blocks[block].exit, Exit::Indirect | Exit::Site) {
            continue;
        }
        for edge in 0..function.blocks[block].edges.len() {
            let mut target = function.blocks[block].edges[edge].target;
            for _ in 0..MAX_HOPS {
                let data = &function.blocks[target];
                if !data.insts.is_empty() || data.exit != Exit::Jump {
                    break;
                }
                target = data.edges[0].target;
            }
            function.blocks[block].edges[edge].target = target;
        }
        let data = &mut function.blocks[block];
        if data.exit == Exit::Branch && data.edges[0].target == data.edges[1].target {
            data.insts.pop();
            data.edges.pop();
            (data.exit, data.edges[0].probability) = (Exit::Jump, 1.0);
        }
    }
    let counts = drop_unreachable(function);
    let mut is_joined = Table::filled(false, function.blocks.len());
    for &block in &function.order {
        while !is_joined[block] && function.blocks[block].exit == Exit::Jump {
            let next = function.blocks[block].edges[0].target;
            if counts[next] != 1 || next == block {
                break;
            }
            let tail = std::mem::take(&mut function.blocks[next]);
            continue_with(&mut function.blocks[block], &tail);
            is_joined[next] = true;
        }
    }
    function.order.retain(|&block| !is_joined[block]);
}

/// Sends edges, each named by its source and its index there, past their target to the successor with the given index.
pub(super) fn take_shortcuts(function: &mut Function, shortcuts: &[((Block, usize), usize)]) {
    for &((source, index), way) in shortcuts {
        let edge = &function.blocks[source].edges[index];
        let (passed, flow) = (edge.target, function.blocks[source].frequency * edge.probability);
        let data = &mut function.blocks[passed];
        let other_flow = data.frequency * data.edges[1 - way].probability;
        // The estimates did not know that all this flow goes one way, so each way keeps some.
        data.frequency = (data.frequency - flow).max(data.frequency / 8.0);
        let other_share = (other_flow / data.frequency.max(f32::MIN_POSITIVE)).min(0.875);
        data.edges[1 - way].probability = data.edges[1 - way].probability.max(other_share);
        data.edges[way].probability = 1.0 - data.edges[1 - way].probability;
        function.blocks[source].edges[index].target = function.blocks[passed].edges[way].target;
    }
    if !shortcuts.is_empty() {
        drop_unreachable(function);
    }
}

/// Drops the blocks that neither the entry nor a taken address leads to. Gives [`super::entry_counts`] of the rest.
fn drop_unreachable(function: &mut Function) -> Table<Block, u32> {
    let mut work = Vec::with_capacity(function.order.len());
    let mut counts = roots(function, |block| work.push(block));
    while let Some(block) = work.pop() {
        count_entries(&function.blocks[block], &mut counts, |block| work.push(block));
    }
    function.order.retain(|&block| counts[block] != 0);
    counts
}
