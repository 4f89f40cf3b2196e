//! What the instructions of a rule cost, before registers are known.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Offer;
use crate::mir::{MAX_OPERANDS, Operands};
use crate::tables::{Form, Goal, MAX_BINDINGS, Machine, OperandKind, Source, Step, members};

/// A cost. Under [`Goal::Size`] a byte is 64.
pub(super) type Cost = u32;

/// Sizes here are expectations, in quarters of a byte.
const BYTE: u32 = 4;
/// The risk that a tie needs a move or a larger form.
const TIE: u32 = 3;
/// The risk that a smaller form does not get its registers.
const FEW_REGISTERS: u32 = 1;
/// A word in a constant pool, which others may share.
const LITERAL: u32 = 3 * BYTE;
/// Making an instruction conditional whose form has no condition.
const GUARD: u32 = 2 * BYTE;
/// Breaks ties in favour of fewer live values.
const REGISTER: Cost = 2;
/// One unit of [`Machine::costs`], which outweighs the registers of any rule.
const GIVEN_UNIT: Cost = 64;

/// The cost of a quarter byte and of a cycle.
fn rates(goal: Goal) -> (Cost, Cost) {
    match goal {
        Goal::Size => (16, 6),
        Goal::Balance => (16, 48),
        Goal::Speed => (4, 128),
    }
}

/// The costs of recent matches. A cost depends only on the rule and the immediates, so threads may share and overwrite
/// entries freely. Each holds its whole key above the cost.
pub(crate) struct Prices(Box<[AtomicU64]>);

impl Prices {
    const INDEX_BITS: u32 = 11;
    /// In an entry's cost, this stands for no cost at all.
    const NONE: u16 = u16::MAX;
}

impl Default for Prices {
    fn default() -> Self {
        // The key of all ones has the rule `RuleId::NONE`.
        Prices((0..1 << Prices::INDEX_BITS).map(|_| AtomicU64::new(u64::MAX)).collect())
    }
}

/// The cost of a match, or `None` if one of its instructions has no form for the immediates. `classes` are its rule's.
#[inline]
pub(super) fn price(machine: &Machine, offer: &Offer, classes: u8) -> Option<Cost> {
    /// 2^64 divided by the golden ratio.
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    let first = classes.trailing_ones() as usize;
    let immediate = |at: usize| if classes >> at & 1 == 0 { offer.bindings[at] } else { 0 };
    if (0..MAX_BINDINGS).any(|at| at != first && immediate(at) != 0) {
        return work_out(machine, offer);
    }
    let key = u64::from(offer.rule.0) << u32::BITS | u64::from(offer.bindings.get(first).copied().unwrap_or(0));
    let slot = &machine.prices.0[(key.wrapping_mul(SPREAD) >> (u64::BITS - Prices::INDEX_BITS)) as usize];
    let entry = slot.load(Relaxed);
    if entry >> u16::BITS == key {
        return Some(entry as u16).filter(|&cost| cost != Prices::NONE).map(Cost::from);
    }
    let cost = work_out(machine, offer);
    if cost.is_none_or(|cost| cost < Prices::NONE.into()) {
        slot.store(key << u16::BITS | u64::from(cost.unwrap_or(Prices::NONE.into())), Relaxed);
    }
    cost
}

fn work_out(machine: &Machine, offer: &Offer) -> Option<Cost> {
    let rule = machine.tables.rule(offer.rule);
    let (size_rate, cycle_rate) = rates(machine.goal);
    rule.steps.iter().try_fold(rule.classes.count_ones() * REGISTER, |total, step| {
        let info = machine.info(step.opcode);
        let cycles = Cost::from(info.cycles);
        let usual = size(machine, step, offer)? * size_rate + cycles * cycle_rate;
        let given = machine.costs.as_ref().map(|costs| Cost::from(costs[step.opcode.0 as usize]) * GIVEN_UNIT);
        Some(total + info.defs.count_ones() * REGISTER + given.unwrap_or(usual))
    })
}

fn size(machine: &Machine, step: &Step, offer: &Offer) -> Option<u32> {
    let info = machine.info(step.opcode);
    let mut operands: Operands = [0; MAX_OPERANDS];
    let (mut extra, mut in_frame, mut names_register) = (0, false, false);
    for (at, source) in step.operands.iter().enumerate() {
        match *source {
            Source::Immediate(binding) => operands[at] = offer.bindings[binding as usize],
            Source::FrameBase(_) => in_frame = true,
            Source::Register(_) => names_register = true,
            _ => {}
        }
        match info.operands[at].kind {
            OperandKind::Literal | OperandKind::LiteralSymbol => extra += LITERAL,
            OperandKind::Literal64 => extra += 2 * LITERAL,
            OperandKind::Tied(_) => extra += TIE,
            _ => {}
        }
    }
    let possible =
        if in_frame || names_register { machine.available(step.opcode) } else { machine.selectable(step.opcode) };
    // The frame pass reaches any offset, and most are near.
    let forms = if in_frame { possible } else { possible & (machine.tables.fits)(step.opcode, &operands, None) };
    let general = &info.forms[forms.checked_ilog2()? as usize];
    let expected = |form: &Form| {
        let guard = if step.condition.is_some() && !form.encodes_condition { GUARD } else { 0 };
        let restricted = if form.bytes < general.bytes { FEW_REGISTERS } else { 0 };
        u32::from(form.bytes) * BYTE + guard + restricted + if form.tie.is_some() { TIE } else { 0 }
    };
    let usable =
        members(forms).map(|index| &info.forms[index]).filter(|form| step.condition.is_none() || !form.unconditional);
    Some(usable.map(expected).min()? + extra + if step.otherwise.is_some() { TIE } else { 0 })
}
