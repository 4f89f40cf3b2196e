//! Makes room in hot loops by taking registers from bundles that only pass through them.
//!
//! Such a bundle becomes a spilled one that may not be cached in that loop. Caching gives it a register back wherever
//! else one is free, which its old one mostly is.

use rustc_hash::FxHashMap;

use super::Point;
use super::assign::Allocation;
use super::bundles::BundleId;
use crate::cfg::Loop;
use crate::entity::{Entity, Table};
use crate::mir::{Block, RegSet};

/// How many times its cost a move out of a loop must be expected to gain.
const MARGIN: f32 = 1.5;

pub(super) fn relieve(allocation: &mut Allocation<'_>) {
    let code = allocation.code;
    let mut needs = spill_costs_in_loops(allocation);
    if needs.is_empty() {
        return;
    }
    needs.sort_by(|a, b| a.0.cmp(&b.0).then(b.2.total_cmp(&a.2)));
    let mut by_loop: Vec<_> = needs.chunk_by(|a, b| a.0 == b.0).collect();
    by_loop.sort_by(|a, b| b[0].2.total_cmp(&a[0].2));
    let members = code.loops.members(&code.cfg);
    let mut evicted: Vec<BundleId> = Vec::new();
    let mut is_evicted = Table::filled(false, allocation.registers.len());
    let mut usages = FxHashMap::default();
    for needs in by_loop {
        let (inner, blocks) = (needs[0].0, members.of(needs[0].0.index()));
        let mut passers = passers(allocation, inner, &is_evicted, &mut usages);
        for &(_, needy, gain) in needs {
            if allocation.registers[needy].is_some() {
                continue;
            }
            let wanted =
                blocks.iter().fold(allocation.context.bank(allocation.bundles.all[needy].ty).1, |wanted, &block| {
                    code.clobbers.spared(code.extents[block].start, code.extents[block].end, wanted)
                });
            let fits = |&(cost, _, units): &(f32, BundleId, RegSet)| cost * MARGIN < gain && wanted.meets(units);
            let Some((_, passer, units)) = passers.iter().position(fits).map(|at| passers.remove(at)) else { continue };
            for extent in blocks.iter().map(|&block| code.extents[block]) {
                allocation.occupancy.release(extent.start, extent.end, units, passer);
            }
            allocation.banned.push((passer, inner));
            if !std::mem::replace(&mut is_evicted[passer], true) {
                evicted.push(passer);
            }
            allocation.settle(needy, false);
        }
    }
    for id in evicted {
        let units =
            allocation.registers[id].take().map_or(RegSet::EMPTY, |register| allocation.context.units(register));
        for range in &allocation.bundles.all[id].ranges {
            allocation.occupancy.release(range.start, range.end, units, id);
        }
    }
    allocation.banned.sort_unstable();
}

/// What each bundle without a register costs in each innermost loop that mentions it.
fn spill_costs_in_loops(allocation: &Allocation<'_>) -> Vec<(Loop, BundleId, f32)> {
    let code = allocation.code;
    let mut needs: Vec<(Loop, BundleId, f32)> = Vec::new();
    let is_spilled = |&id: &BundleId| allocation.registers[id].is_none() && !code.loops.loops.is_empty();
    for id in allocation.bundles.all.keys().filter(is_spilled) {
        let (bundle, own) = (&allocation.bundles.all[id], needs.len());
        for mention in
            bundle.values.iter().flat_map(|&value| code.mentions_of(value)).filter(|mention| mention.needs_register())
        {
            let Some(inner) = code.loops.of(mention.block).filter(|&inner| code.loops.loops[inner].innermost) else {
                continue;
            };
            let cost = bundle.reload_cost(code.extents[mention.block].frequency, allocation.context);
            match needs[own..].last_mut().filter(|last| last.0 == inner) {
                Some(last) => last.2 += cost,
                None => needs.push((inner, id, cost)),
            }
        }
    }
    needs
}

/// What a bundle's mentions come to. A long one is asked about for each loop that it passes.
struct Usage {
    /// The cost of storing it wherever it is written.
    stores: f32,
    /// The innermost loops around its mentions, in order.
    loops: Vec<Loop>,
}

impl Usage {
    fn of(allocation: &Allocation<'_>, id: BundleId) -> Usage {
        let (code, mut usage) = (allocation.code, Usage { stores: 0.0, loops: Vec::new() });
        for mention in allocation.bundles.all[id].values.iter().flat_map(|&value| code.mentions_of(value)) {
            if mention.is_write && !mention.on_edge {
                usage.stores += allocation.context.cost(2.0, 1.0, code.extents[mention.block].frequency);
            }
            usage.loops.extend(code.loops.of(mention.block).filter(|inner| usage.loops.last() != Some(inner)));
        }
        usage.loops.sort_unstable();
        usage
    }
}

/// The bundles that hold a register throughout a loop which does not mention them, those cheapest to move out first.
fn passers(
    allocation: &Allocation<'_>,
    inner: Loop,
    is_evicted: &Table<BundleId, bool>,
    usages: &mut FxHashMap<BundleId, Usage>,
) -> Vec<(f32, BundleId, RegSet)> {
    let (code, context) = (allocation.code, allocation.context);
    let header: Block = code.loops.loops[inner].header;
    let start: Point = code.extents[header].start;
    let entries = code.incoming.of(header.index()).iter().filter(|edge| code.loops.of(edge.0) != Some(inner));
    let frequency: f32 = entries.map(|edge| edge.2).sum();
    let mut passers: Vec<(f32, BundleId, RegSet)> = Vec::new();
    allocation.occupancy.all_owners(start, start + 1, RegSet::ALL, |id| {
        let usage = usages.entry(id).or_insert_with(|| Usage::of(allocation, id));
        let stores = if is_evicted[id] { 0.0 } else { usage.stores };
        let cost = allocation.bundles.all[id].reload_cost(frequency, context) + stores;
        let is_passing = usage.loops.binary_search(&inner).is_err();
        if let Some(register) =
            allocation.registers[id].filter(|_| is_passing && passers.iter().all(|known| known.1 != id))
        {
            passers.push((cost, id, context.units(register)));
        }
        true
    });
    passers.sort_by(|a, b| a.0.total_cmp(&b.0));
    passers
}
