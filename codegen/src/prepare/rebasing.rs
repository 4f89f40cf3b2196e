//! Gives accesses at large, neighbouring offsets from one base a nearer base to share.
//!
//! This only offers the choice: the old address stays among the e-graph's alternatives, and extraction decides.

use super::accesses::{Insertions, Transfer};
use crate::lir::{Function, op};
use crate::mir::Block;
use crate::tables::{Goal, Machine, Properties};

/// The fewest accesses that a base is made for, if they could do without it.
const MIN_SHORTENED: usize = 3;
/// An anchor is rounded down to so many leading bits where that costs nothing, as those make a cheap immediate.
const CHEAP_BITS: u32 = 8;

pub(super) fn rebase(function: &mut Function, machine: &Machine) {
    let memory = machine.memory;
    let short_reach = |transfer: &Transfer| (memory.short_elements * transfer.bytes.min(4)) as i32;
    let reach = |transfer: &Transfer| short_reach(transfer).max(memory.reach as i32);
    // An access that only gets shorter shares within straight code between calls, numbered from 1. Others share anywhere.
    let (mut transfers, mut stretch) = (Vec::new(), 0);
    for (block, data) in function.blocks.entries() {
        stretch += 1;
        for &value in &data.insts {
            let Some(transfer) = Transfer::of(function, value) else {
                stretch +=
                    u32::from(machine.tables.node(function.insts[value].node.op).properties.any(Properties::CALL));
                continue;
            };
            let is_far = transfer.offset >= reach(&transfer) || transfer.offset < memory.least_offset;
            let is_long = memory.short_elements != 0
                && machine.goal != Goal::Speed
                && !(0..short_reach(&transfer)).contains(&transfer.offset);
            if (is_far || is_long) && !matches!(function.insts[transfer.base].node.op, op::FRAME | op::CONST) {
                transfers.push((if is_far { 0 } else { stretch }, transfer, block));
            }
        }
    }
    transfers.sort_by_key(|(stretch, transfer, _)| (transfer.base, *stretch, transfer.offset));
    let mut insertions = Insertions::default();
    for mut rest in transfers.chunk_by(|a, b| (a.0, a.1.base) == (b.0, b.1.base)) {
        while let [(stretch, first, _), ..] = *rest {
            let lowest = first.offset & !3;
            let within = |anchor: i32, limit: &dyn Fn(&Transfer) -> i32| {
                rest.iter()
                    .take_while(|(_, transfer, _)| {
                        (transfer.offset.wrapping_sub(anchor) as u32) < limit(transfer) as u32
                    })
                    .count()
            };
            let count = within(lowest, if stretch == 0 { &reach } else { &short_reach });
            let rounded = lowest & !(u32::MAX.checked_shr(lowest.leading_zeros() + CHEAP_BITS).unwrap_or(0) as i32);
            let is_free =
                within(rounded, &reach) >= count && within(rounded, &short_reach) + 1 >= within(lowest, &short_reach);
            let anchor = if stretch == 0 && is_free { rounded } else { lowest };
            let is_enough = count >= if stretch == 0 { 2 } else { MIN_SHORTENED };
            let (members, others) = rest.split_at(if is_enough { count } else { 1 });
            if is_enough {
                members
                    .iter()
                    .for_each(|(_, transfer, block)| move_base(function, &mut insertions, transfer, *block, anchor));
            }
            rest = others;
        }
    }
    insertions.apply(function);
}

fn move_base(function: &mut Function, insertions: &mut Insertions, transfer: &Transfer, block: Block, anchor: i32) {
    let place = (block, transfer.inst);
    let base = insertions.combine(function, place, op::ADD, transfer.base, anchor as u32);
    let address = insertions.combine(function, place, op::ADD, base, transfer.offset.wrapping_sub(anchor) as u32);
    function.insts[transfer.inst].node.args[transfer.address] = address;
}
