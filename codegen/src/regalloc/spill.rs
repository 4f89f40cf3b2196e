//! Finds a register for each mention that needs one in a bundle that has none, if need be by taking another's.
//!
//! This ends: a whole bundle that loses its register here can only move to a free one or be spilled in turn, and a
//! mention yields only to one that has fewer choices.

use super::assign::Allocation;
use super::bundles::BundleId;
use super::mentions::Mention;
use super::{Failure, Point, Value};
use crate::mir::{Function, PhysReg, RegSet};

/// Points at which a spilled value is in a register too.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub start: Point,
    pub end: Point,
    pub value: Value,
    pub register: PhysReg,
    /// What the mentions in it allow, and what keeps them small.
    pub allowed: RegSet,
    pub cheap: RegSet,
}

pub(super) fn place_mentions(allocation: &mut Allocation<'_>, function: &Function) -> Result<(), Failure> {
    let is_spilled =
        |&id: &BundleId| allocation.registers[id].is_none() && !allocation.bundles.all[id].ranges.is_empty();
    let mut spilled: Vec<BundleId> = allocation.bundles.all.keys().filter(is_spilled).collect();
    while let Some(id) = spilled.pop() {
        let mut pieces = needs(allocation, id, function);
        for at in 0..pieces.len() {
            let previous = at.checked_sub(1).map(|before| pieces[before].register);
            pieces[at].register = place(allocation, id, pieces[at], previous, &mut spilled).ok_or_else(|| {
                let block = allocation.code.block_at(pieces[at].start);
                let index = (pieces[at].start - allocation.code.extents[block].start) / 2 - 1;
                let origin = function.blocks[block].insts[index as usize].origin;
                Failure { origin, message: "the instruction needs more registers than there are".into() }
            })?;
        }
        allocation.pieces[id] = pieces;
    }
    Ok(())
}

/// A piece, without its register yet, for each instruction's reads of the bundle and for each write.
fn needs(allocation: &Allocation<'_>, id: BundleId, function: &Function) -> Vec<Piece> {
    let (code, context) = (allocation.code, allocation.context);
    let values = &allocation.bundles.all[id].values;
    let mut pieces: Vec<Piece> = Vec::with_capacity(values.iter().map(|&value| code.mentions_of(value).len()).sum());
    for &value in values {
        let mut small = RegSet::ALL;
        if let Some(inst) = code.constants[value].map(|index| &function.constants[index as usize]) {
            small = super::mentions::forms(context, inst, context.machine.info(inst.opcode))
                .1
                .map_or(small, |f| f.registers[0]);
        }
        for mention in code.mentions_of(value).iter().filter(|mention| mention.needs_register()) {
            let Mention { at: start, allowed, .. } = *mention;
            let cheap = small & if mention.saving != 0.0 { mention.cheap } else { RegSet::ALL };
            match pieces.last_mut() {
                Some(last) if last.start == start && last.value == value => {
                    (last.end, last.allowed) = (last.end.max(mention.end()), last.allowed & allowed);
                }
                _ => pieces.push(Piece { start, end: mention.end(), value, register: PhysReg(0), allowed, cheap }),
            }
        }
    }
    pieces.sort_unstable_by_key(|piece| piece.start);
    pieces
}

/// The registers that a piece could have: those of the allocation order, or else any that its instruction names.
fn candidates(allocation: &Allocation<'_>, piece: &Piece) -> smallvec::SmallVec<(PhysReg, RegSet), 16> {
    let (context, ty) = (allocation.context, allocation.code.types[piece.value]);
    let allowed = allocation.code.clobbers.spared(piece.start, piece.end, piece.allowed);
    if context.bank(ty).1.meets(piece.allowed) {
        let mut choices = smallvec::SmallVec::new();
        context.registers(ty, allowed).for_each(|choice| choices.push(choice));
        return choices;
    }
    let all = context.machine.tables.registers.iter().enumerate();
    all.filter(|(_, info)| info.ty == ty && allowed.contains(info.units))
        .map(|(at, info)| (PhysReg(at as u8), info.units))
        .collect()
}

fn place(
    allocation: &mut Allocation<'_>,
    id: BundleId,
    piece: Piece,
    previous: Option<PhysReg>,
    spilled: &mut Vec<BundleId>,
) -> Option<PhysReg> {
    let choices = candidates(allocation, &piece);
    let (context, free) = (allocation.context, allocation.occupancy.taken.absent(piece.start, piece.end, RegSet::ALL));
    let price = |&&(register, units): &&(PhysReg, RegSet)| {
        let size = if piece.cheap.contains(units) { 0.0 } else { context.cost(2.0, 0.0, 0.0) };
        let total = size + context.cost_to_save(register, units, allocation.used);
        (total.to_bits(), previous != Some(register))
    };
    let (mut holders, mut chosen) =
        (Vec::new(), choices.iter().filter(|choice| free.contains(choice.1)).min_by_key(price));
    if chosen.is_none() {
        let priced = choices
            .iter()
            .filter_map(|choice| Some((choice, price_to_vacate(allocation, &piece, choice.1, choices.len())?)));
        let (choice, (_, found)) = priced.min_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
        (holders, chosen) = (found, Some(choice));
    }
    let &(register, units) = chosen?;
    for &(holder, at) in &holders {
        match at {
            None => drop(allocation.withdraw(holder)),
            Some(at) => {
                let other = allocation.pieces[holder][at];
                allocation.occupancy.taken.remove(other.start, other.end, context.units(other.register));
            }
        }
    }
    allocation.occupancy.take(piece.start, piece.end, units, id);
    allocation.used |= units;
    for (holder, at) in holders {
        if let Some(at) = at {
            allocation.pieces[holder][at].register =
                place(allocation, holder, allocation.pieces[holder][at], None, spilled)?;
            continue;
        }
        allocation.settle(holder, false);
        if allocation.registers[holder].is_none() {
            spilled.push(holder);
        }
    }
    Some(register)
}

/// A whole bundle, or one of its pieces by index.
type Holder = (BundleId, Option<usize>);

/// Who holds `units` during `piece`, and what it costs to move them out, if that can be done.
fn price_to_vacate(
    allocation: &Allocation<'_>,
    piece: &Piece,
    units: RegSet,
    choices: usize,
) -> Option<(f32, Vec<Holder>)> {
    /// Spilling a bundle that the same instruction mentions frees a register only if it can do with another.
    const LAST_RESORT: f32 = 1e25;
    let (mut total, mut holders) = (0.0, Vec::new());
    let mut add = |holder: Holder, cost: f32| {
        if !holders.contains(&holder) {
            holders.push(holder);
            total += cost;
        }
    };
    let is_possible = allocation.occupancy.all_owners(piece.start, piece.end, units, |owner| {
        let bundle = &allocation.bundles.all[owner];
        if allocation.registers[owner].is_some() {
            let first = bundle.ranges.partition_point(|range| range.end <= piece.start);
            let is_mentioned = bundle.ranges[first..].iter().take_while(|range| range.start < piece.end).any(|range| {
                let mentions = allocation.code.mentions_of(range.value);
                let near = &mentions[mentions.partition_point(|mention| mention.at + 2 <= piece.start)..];
                near.iter().take_while(|m| m.at < piece.end).any(|m| m.needs_register() && m.end() > piece.start)
            });
            let can_move = !allocation.occupancy.taken.absent_from(&bundle.ranges, bundle.allowed).is_empty();
            let loss = if can_move {
                bundle.cost_if_dear
            } else {
                bundle.spill_cost - allocation.cost(owner, allocation.registers[owner])
            };
            add((owner, None), if is_mentioned { LAST_RESORT } else { loss / (bundle.length as f32).sqrt() });
            return true;
        }
        let pieces = &allocation.pieces[owner];
        let first = pieces.partition_point(|other| other.end <= piece.start);
        let mut found = false;
        for (at, other) in pieces.iter().enumerate().skip(first).take_while(|(_, other)| other.start < piece.end) {
            if allocation.context.units(other.register).meets(units) {
                let is_harder = (candidates(allocation, other).len(), piece.end - piece.start)
                    <= (choices, other.end - other.start);
                if is_harder {
                    return false;
                }
                add((owner, Some(at)), LAST_RESORT * 2.0);
                found = true;
            }
        }
        found
    });
    is_possible.then_some((total, holders))
}
