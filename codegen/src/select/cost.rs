//! What the instructions of a rule cost, before registers are known.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Offer;
use crate::mir::{MAX_OPERANDS, Operands};
use crate::tables::{Form, Goal, Machine, OperandKind, Source, Step, members};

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
    const INDEX_BITS: u32 = 12;
    const COST_BITS: u32 = 14;
    const RULE_BITS: u32 = 11;
    /// In an entry's cost, this stands for no cost at all.
    const NONE: Cost = (1 << Self::COST_BITS) - 1;

    /// The rule and its immediates in the bits that an entry has for them, if they fit.
    #[inline]
    fn key(offer: &Offer, classes: u8) -> Option<u64> {
        const SMALL_BITS: u32 = 5;
        let mut key = 0u64;
        for at in members(u32::from(!classes) & ((1 << offer.count) - 1)) {
            // Each immediate ends in a bit that tells its width.
            let (value, is_large) = (offer.bindings[at], offer.bindings[at] >> SMALL_BITS != 0);
            let width = 1 + if is_large { u32::BITS } else { SMALL_BITS };
            if key >> (u64::BITS - Self::COST_BITS - Self::RULE_BITS - width) != 0 {
                return None;
            }
            key = key << width | u64::from(value) << 1 | u64::from(is_large);
        }
        (offer.rule.0 < (1 << Self::RULE_BITS) - 1).then_some(key << Self::RULE_BITS | u64::from(offer.rule.0))
    }
}

impl Default for Prices {
    fn default() -> Self {
        // No key is all ones.
        Prices((0..1 << Prices::INDEX_BITS).map(|_| AtomicU64::new(u64::MAX)).collect())
    }
}

/// The cost of a match, or `None` if one of its instructions has no form for the immediates. `classes` are its rule's.
#[inline]
pub(super) fn price(machine: &Machine, offer: &Offer, classes: u8) -> Option<Cost> {
    /// 2^64 divided by the golden ratio.
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    let Some(key) = Prices::key(offer, classes) else { return work_out(machine, offer) };
    let slot = &machine.prices.0[(key.wrapping_mul(SPREAD) >> (u64::BITS - Prices::INDEX_BITS)) as usize];
    let entry = slot.load(Relaxed);
    if entry >> Prices::COST_BITS == key {
        return Some(entry as Cost & Prices::NONE).filter(|&cost| cost != Prices::NONE);
    }
    let cost = work_out(machine, offer);
    if cost.is_none_or(|cost| cost < Prices::NONE) {
        slot.store(key << Prices::COST_BITS | u64::from(cost.unwrap_or(Prices::NONE)), Relaxed);
    }
    cost
}

#[inline(never)]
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
    let general = &info.forms[forms.highest_one()? as usize];
    let expected = |form: &Form| {
        let guard = if step.condition.is_some() && !form.encodes_condition { GUARD } else { 0 };
        let restricted = if form.bytes < general.bytes { FEW_REGISTERS } else { 0 };
        u32::from(form.bytes) * BYTE + guard + restricted + if form.tie.is_some() { TIE } else { 0 }
    };
    let usable =
        members(forms).map(|index| &info.forms[index]).filter(|form| step.condition.is_none() || !form.unconditional);
    Some(usable.map(expected).min()? + extra + if step.otherwise.is_some() { TIE } else { 0 })
}
