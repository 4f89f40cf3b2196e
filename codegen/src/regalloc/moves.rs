//! Orders a parallel move as copies, loads and stores.

use smallvec::SmallVec;

use super::{Context, Value};
use crate::mir::{PhysReg, RegSet, Slot};
use crate::tables::ValueType;

/// How many moves of one parallel move look for another with the same source.
const MAX_SHARED: usize = 32;

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Location {
    Register(PhysReg),
    Slot(Slot),
    /// Nowhere: it is this constant.
    Constant(Value),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub to: Location,
    pub from: Location,
    pub ty: ValueType,
}

/// What ordering moves needs from its surroundings.
pub(super) trait Sink {
    /// Takes a move of which at least one end is a register.
    fn step(&mut self, step: Move);
    /// A slot that nothing else uses.
    fn temporary_slot(&mut self, ty: ValueType) -> Slot;
    /// The units that the function uses so far.
    fn used(&mut self) -> &mut RegSet;
}

fn units(context: &Context<'_>, location: Location) -> RegSet {
    if let Location::Register(register) = location { context.units(register) } else { RegSet::EMPTY }
}

/// Does all `moves` as if at once. Only they write to `busy`, and no two write to one place.
pub(super) fn order(moves: &mut Vec<Move>, mut busy: RegSet, context: &Context<'_>, sink: &mut impl Sink) {
    for step in moves.iter() {
        busy |= units(context, step.to) | units(context, step.from);
    }
    moves.retain(|step| step.to != step.from);
    // What goes to a register too is stored from there afterwards.
    let mut afterwards: SmallVec<Move, 2> = SmallVec::new();
    for at in (0..moves.len().min(MAX_SHARED)).rev() {
        let Move { to, from, ty } = moves[at];
        let is_register = |location: Location| matches!(location, Location::Register(_));
        if let Some(load) = moves
            .iter()
            .find(|other| !is_register(to) && !is_register(from) && other.from == from && is_register(other.to))
        {
            afterwards.push(Move { to, from: load.to, ty });
            moves.remove(at);
        }
    }
    // Stores come first, while their registers are intact. Constants come next, as they most often differ between two
    // calls of one function, which can then share the rest.
    moves.sort_by_key(|step| (matches!(step.to, Location::Register(_)), !matches!(step.from, Location::Constant(_))));
    let clash = |a: Location, b: Location| a == b || units(context, a).meets(units(context, b));
    while !moves.is_empty() {
        let is_ready =
            |at: usize| moves.iter().enumerate().all(|(other, step)| other == at || !clash(step.from, moves[at].to));
        if let Some(at) = (0..moves.len()).find(|&at| is_ready(at)) {
            let step = moves.remove(at);
            // A register that only receives a constant or a load has nothing in it yet.
            let pending = moves.iter().fold(RegSet::EMPTY, |all, step| all | units(context, step.to));
            let read = moves.iter().fold(RegSet::EMPTY, |all, step| all | units(context, step.from));
            emit(step, busy & !(pending & !read), context, sink);
            continue;
        }
        // Every place that is written is still to be read, so one value steps aside.
        let Some(&Move { from, ty, .. }) = moves.iter().skip(1).find(|step| clash(step.from, moves[0].to)) else {
            break;
        };
        let aside = match spare_register(ty, busy, context, sink) {
            Some(register) if matches!(from, Location::Register(_)) => Location::Register(register),
            _ => Location::Slot(sink.temporary_slot(ty)),
        };
        emit(Move { to: aside, from, ty }, busy, context, sink);
        busy |= units(context, aside);
        moves.iter_mut().filter(|step| step.from == from).for_each(|step| step.from = aside);
    }
    afterwards.into_iter().for_each(|step| emit(step, busy, context, sink));
}

fn spare_register(ty: ValueType, busy: RegSet, context: &Context<'_>, sink: &mut impl Sink) -> Option<PhysReg> {
    let used = *sink.used();
    let priced =
        context.registers(ty, !busy).map(|(register, units)| (context.cost_to_save(register, units, used), register));
    let (_, register) = priced.min_by_key(|choice| choice.0.to_bits())?;
    *sink.used() |= context.units(register);
    Some(register)
}

/// Does one move, through a register if neither end is one.
fn emit(step: Move, busy: RegSet, context: &Context<'_>, sink: &mut impl Sink) {
    // A register outside the allocation order may have no load or store.
    let is_ordinary = |location: Location| units(context, location).meets(context.bank(step.ty).1);
    let is_copy = matches!((step.to, step.from), (Location::Register(_), Location::Register(_)));
    if is_copy || is_ordinary(step.to) || is_ordinary(step.from) {
        return sink.step(step);
    }
    let Move { to, from, ty } = step;
    let mut steps: SmallVec<(Location, Location), 4> = SmallVec::new();
    if let Some(through) = spare_register(ty, busy, context, sink).map(Location::Register) {
        steps.extend([(through, from), (to, through)]);
    } else {
        let (borrowed, kept) = (Location::Register(context.bank(ty).0[0].0), Location::Slot(sink.temporary_slot(ty)));
        steps.extend([(kept, borrowed), (borrowed, from), (to, borrowed), (borrowed, kept)]);
    }
    steps.into_iter().for_each(|(to, from)| sink.step(Move { to, from, ty }));
}
