//! Takes the copies off a loop's back edge, where they cost a jump in every round.
//!
//! A value that is computed while the last round's is still live needs a copy on the way back. The header can make that
//! copy, if the one way into the loop first copies in the other direction.

use super::{entry_counts, insert_on_edge};
use crate::entity::Table;
use crate::liveness::Liveness;
use crate::mir::{Block, BlockData, Exit, Function, Inst, RegSet};
use crate::tables::{Goal, Machine, Properties};

/// The back edge must run so many times as often as the way in.
const MIN_ROUNDS: f32 = 2.0;

/// Runs the pass, before blocks are placed. `liveness` may overstate what is live, and is wrong afterwards.
pub fn move_copies_to_headers(function: &mut Function, machine: &Machine, liveness: &Liveness) {
    let is_copy = |inst: &Inst| machine.info(inst.opcode).is(Properties::COPY) && !inst.is_conditional();
    let only_copies =
        |data: &BlockData| data.exit == Exit::Jump && !data.insts.is_empty() && data.insts.iter().all(is_copy);
    if !function
        .order
        .iter()
        .any(|&block| function.blocks[block].frequency > 1.0 && only_copies(&function.blocks[block]))
    {
        return;
    }
    let counts = entry_counts(function);
    // For each block that has been passed, the edge that led to it last.
    let mut ways_in: Table<Block, Option<(Block, usize)>> = Table::filled(None, function.blocks.len());
    let mut is_passed = Table::filled(false, function.blocks.len());
    for position in 0..function.order.len() {
        let block = function.order[position];
        is_passed[block] = true;
        let data = &function.blocks[block];
        for (index, edge) in
            data.edges.iter().enumerate().filter(|(_, edge)| is_passed.get(edge.target.0 as usize) == Some(&false))
        {
            ways_in[edge.target] = Some((block, index));
        }
        let Some(header) = only_copies(data).then(|| data.edges[0].target) else { continue };
        let (Some((latch, _)), Some((before, index))) = (ways_in[block], ways_in[header]) else { continue };
        let units = |at: usize| data.insts.iter().fold(RegSet::EMPTY, |all, copy| all | machine.units(copy.reg(at)));
        let (written, read) = (units(0), units(1));
        let frequency = function.blocks[before].frequency * function.blocks[before].edges[index].probability;
        let is_free = machine.goal != Goal::Size || data.insts.len() == 1 && function.blocks[before].exit == Exit::Jump;
        if (counts[block], counts[header]) != (1, 2)
            || !is_passed[header]
            || !matches!(function.blocks[before].exit, Exit::Jump | Exit::Branch)
            || function.blocks[latch].exit != Exit::Branch
            || read.0.count_ones() != written.0.count_ones()
            || read.meets(written | liveness.live_in(header).registers)
            || data.frequency < MIN_ROUNDS * frequency
            || !is_free
        {
            continue;
        }
        let copies = std::mem::take(&mut function.blocks[block].insts);
        let mut insts = copies.clone();
        insts.iter_mut().for_each(|copy| copy.ops.swap(0, 1));
        function.blocks[header].insts.splice(0..0, copies);
        insert_on_edge(function, (before, index), insts);
    }
}
