//! Decides which spilled values are really stored, and gives them slots.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::assign::Allocation;
use super::bundles::BundleId;
use super::cache::piece_at;
use super::mentions::value_of;
use super::{Point, Value};
use crate::cfg::Groups;
use crate::entity::{Entity, Table};
use crate::mir::{Function, Resources, Slot, SlotData, SlotKind};
use crate::tables::ValueType;

pub(super) fn spill_slot(ty: ValueType) -> SlotData {
    SlotData { kind: SlotKind::Spill, size: if ty == ValueType::F64 { 8 } else { 4 }, align: 4 }
}

/// The spilled values whose slots something reads.
pub(super) fn stored_values(allocation: &Allocation<'_>, function: &Function) -> Table<Value, bool> {
    let code = allocation.code;
    let mut is_stored = Table::filled(false, code.types.len());
    let mut work = Vec::new();
    let spilled = allocation.bundles.all.entries().filter(|&(id, _)| allocation.registers[id].is_none());
    for (id, bundle) in spilled {
        let pieces = &allocation.pieces[id];
        let is_cached = |point: Point| piece_at(pieces, point).is_some();
        for &value in bundle.values.iter().filter(|&&value| code.constants[value].is_none()) {
            let reads = code.mentions_of(value).iter().filter(|mention| !mention.is_write && !mention.on_edge);
            work.extend(reads.filter(|read| !is_cached(read.end() - 1)).map(|_| value).next());
        }
        for piece in pieces.iter().filter(|piece| piece.start % 2 == 0 && code.constants[piece.value].is_none()) {
            let extent = &code.extents[code.block_at(piece.start)];
            let is_param = code.mentions_of(piece.value)[0].at == piece.start;
            let mut sources = code.cfg.predecessors(code.block_at(piece.start)).iter();
            if piece.start != extent.start
                || !is_param && !sources.all(|&source| is_cached(code.extents[source].end - 1))
            {
                work.push(piece.value);
            }
        }
    }
    let mut flows = Vec::new();
    for &block in &function.order {
        for edge in &function.blocks[block].edges {
            for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.target].params) {
                let (Some(arg), Some(param)) = (value_of(arg), value_of(param)) else { continue };
                let (from, to) = (allocation.bundles.of[arg], allocation.bundles.of[param]);
                if allocation.registers[from].is_some() || code.constants[arg].is_some() {
                    continue;
                }
                if from == to {
                    flows.push((param.0, arg));
                }
                let is_wanted =
                    from != to || piece_at(&allocation.pieces[to], code.extents[edge.target].start).is_some();
                if is_wanted && piece_at(&allocation.pieces[from], code.extents[block].end - 1).is_none() {
                    work.push(arg);
                }
            }
        }
    }
    let flows = (!flows.is_empty()).then(|| Groups::new(is_stored.len(), &flows));
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut is_stored[value], true) {
            work.extend(flows.iter().flat_map(|flows| flows.of(value.index())));
        }
    }
    is_stored
}

/// Gives each stored bundle a slot, which it shares with those that end before it starts.
pub(super) fn share(
    allocation: &Allocation<'_>,
    is_stored: &Table<Value, bool>,
    resources: &mut Resources,
) -> Table<BundleId, Slot> {
    let bundles = &allocation.bundles.all;
    let mut slots = Table::filled(Slot(0), bundles.len());
    let mut stored: Vec<_> =
        is_stored.entries().filter(|entry| *entry.1).map(|(v, _)| allocation.bundles.of[v]).collect();
    stored.sort_unstable_by_key(|&id| (bundles[id].ranges[0].start, id));
    stored.dedup();
    let mut ending: [BinaryHeap<Reverse<(Point, Slot)>>; 2] = Default::default();
    for id in stored {
        let ranges = &bundles[id].ranges;
        let ending = &mut ending[usize::from(bundles[id].ty == ValueType::F64)];
        let is_free = ending.peek().is_some_and(|first| first.0.0 <= ranges[0].start) && !resources.returns_twice;
        let reused = is_free.then(|| ending.pop()).flatten();
        slots[id] = reused.map_or_else(|| resources.slots.add(spill_slot(bundles[id].ty)), |first| first.0.1);
        ending.push(Reverse((ranges[ranges.len() - 1].end, slots[id])));
    }
    slots
}
