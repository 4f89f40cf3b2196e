//! Joins values that are copied to one another and never live together, and prices what each bundle could get.

use smallvec::SmallVec;

use super::mentions::{Code, Mention};
use super::ranges::{Range, Ranges};
use super::{Context, Point, Value};
use crate::cfg::Groups;
use crate::entity;
use crate::entity::Table;
use crate::frequency::greatest_first;
use crate::mir::{Function, PhysReg, RegSet};
use crate::tables::ValueType;

entity!(
    /// A [`Bundle`], by the number of one of its values.
    BundleId,
    "bundle"
);

/// A bundle of so few points gains nothing by being spilled.
const SHORT: Point = 4;
/// A read so soon after another mention in its block will likely find the value still in a register.
const NEAR: Point = 12;
const NEAR_DISCOUNT: f32 = 0.5;
/// What it costs to spill a bundle that gains nothing by it.
pub(super) const UNSPILLABLE: f32 = 1e20;

/// Values that get one register or one slot.
#[derive(Clone, Debug)]
pub(super) struct Bundle {
    pub ranges: Ranges,
    pub values: SmallVec<Value, 4>,
    pub ty: ValueType,
    /// The registers that all its mentions allow and nothing clobbers while it lives.
    pub allowed: RegSet,
    /// The registers that keep its instructions small, and what it costs to have another.
    pub cheap: RegSet,
    pub cost_if_dear: f32,
    /// Fixed registers that it moves to or from, with the cost of those moves.
    pub wishes: SmallVec<(PhysReg, f32), 2>,
    /// All the units of `wishes`.
    pub wished: RegSet,
    /// What it costs to have no register, beyond having the best one.
    pub spill_cost: f32,
    /// The cost of loading or computing it once.
    pub reload: Reload,
    pub length: Point,
}

/// The size and time of bringing a value without a register into one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reload {
    pub bytes: f32,
    pub cycles: f32,
}

pub(super) struct Bundles {
    /// Those that were joined to another are empty.
    pub all: Table<BundleId, Bundle>,
    pub of: Table<Value, BundleId>,
    /// By bundle: the others that it costs something to be apart from.
    pub partners: Groups<(BundleId, f32)>,
}

pub(super) fn overlap(a: &[Range], b: &[Range]) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    few.iter().any(|range| {
        let next = many.partition_point(|other| other.end <= range.start);
        many.get(next).is_some_and(|other| other.start < range.end)
    })
}

impl Bundles {
    pub fn new(code: &Code, ranges: Table<Value, Ranges>, function: &Function, context: &Context<'_>) -> Bundles {
        let single = |(value, ranges): (Value, Ranges)| Bundle::new(code, value, ranges, function, context);
        let all = code.types.keys().zip(ranges.into_inner()).map(single).collect();
        let of = code.types.keys().map(|value| BundleId(value.0)).collect();
        let mut bundles = Bundles { all, of, partners: Groups::new(0, &[]) };

        let mut copies = Vec::with_capacity(code.affinities.len());
        for (affinity, index) in code.affinities.iter().zip(0..).filter(|pair| pair.0.is_copy) {
            copies.push(greatest_first(affinity.cost, index));
        }
        copies.sort_unstable();
        copies.iter().for_each(|&key| bundles.join(code.affinities[key as u32 as usize].values));

        let mut partners = Vec::with_capacity(2 * code.affinities.len());
        for affinity in &code.affinities {
            let [a, b] = affinity.values.map(|value| bundles.of[value]);
            if a != b && !overlap(&bundles.all[a].ranges, &bundles.all[b].ranges) {
                partners.extend([(a.0, (b, affinity.cost)), (b.0, (a, affinity.cost))]);
            }
        }
        bundles.partners = Groups::new(bundles.all.len(), &partners);
        bundles.price_edges(code, function, context);
        // Without other slots, a spill may be what makes the function move the stack pointer.
        let has_frame = function.resources.slots.iter().any(|slot| slot.size != 0);
        let frame_cost = if has_frame { 0.0 } else { context.cost(1.0, 1.0, 1.0) };
        for bundle in bundles.all.iter_mut() {
            if bundle.values.first().is_some_and(|&value| code.constants[value].is_none()) {
                bundle.spill_cost += frame_cost;
            }
            if bundle.length <= SHORT && bundle.values.first().is_some_and(|&value| is_short_lived(code, value)) {
                bundle.spill_cost = UNSPILLABLE;
            }
        }
        bundles
    }

    fn join(&mut self, values: [Value; 2]) {
        let [mut into, mut from] = values.map(|value| self.of[value]);
        if self.all[into].values.len() < self.all[from].values.len() {
            std::mem::swap(&mut into, &mut from);
        }
        let (a, b) = (&self.all[into], &self.all[from]);
        let is_conflict = !a.allowed.meets(b.allowed) && a.allowed != b.allowed;
        if into == from || is_conflict || overlap(&a.ranges, &b.ranges) {
            return;
        }
        let emptied = Bundle { ranges: Ranges::new(), values: SmallVec::new(), wishes: SmallVec::new(), ..*b };
        let other = std::mem::replace(&mut self.all[from], emptied);
        other.values.iter().for_each(|&value| self.of[value] = into);
        let bundle = &mut self.all[into];
        for range in other.ranges {
            bundle.ranges.insert(bundle.ranges.partition_point(|own| own.start < range.start), range);
        }
        bundle.values.extend_from_slice_copy(&other.values);
        other.wishes.into_iter().for_each(|(register, cost)| bundle.wish(register, cost));
        bundle.wished |= other.wished;
        bundle.allowed &= other.allowed;
        bundle.cheap &= other.cheap;
        bundle.cost_if_dear += other.cost_if_dear;
        bundle.spill_cost += other.spill_cost;
        bundle.length += other.length;
    }

    /// Adds what the edges between different bundles cost when either is in a slot, or takes a constant.
    fn price_edges(&mut self, code: &Code, function: &Function, context: &Context<'_>) {
        for &block in &function.order {
            for edge in &function.blocks[block].edges {
                let frequency = function.blocks[block].frequency * edge.probability;
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.target].params) {
                    let (Some(arg), Some(param)) = (super::mentions::value_of(arg), super::mentions::value_of(param))
                    else {
                        continue;
                    };
                    let (from, to) = (self.of[arg], self.of[param]);
                    if let Some(constant) = code.constants[arg] {
                        self.all[to].spill_cost += context.cost(2.0, 1.0, frequency);
                        self.all[to].prefer_small_form(&function.constants[constant as usize], context);
                    } else if from != to {
                        self.all[from].spill_cost += context.cost(0.5, 1.0, frequency);
                        self.all[to].spill_cost += context.cost(0.5, 0.5, frequency);
                    }
                }
            }
        }
    }
}

/// Whether a value is written to a register and read from one at once.
fn is_short_lived(code: &Code, value: Value) -> bool {
    code.constants[value].is_none() && code.mentions_of(value).iter().any(Mention::needs_register)
}

impl Bundle {
    fn new(code: &Code, value: Value, ranges: Ranges, function: &Function, context: &Context<'_>) -> Bundle {
        let ty = code.types[value];
        let constant = code.constants[value].map(|index| &function.constants[index as usize]);
        let slot_bytes = if ty == ValueType::I32 { 2.0 } else { 4.0 };
        let mut bundle = Bundle {
            length: ranges.iter().map(|range| range.end - range.start).sum(),
            values: [value].into(),
            ty,
            allowed: code.clobbers.spared_in(&ranges, context.bank(ty).1),
            cheap: RegSet::ALL,
            cost_if_dear: 0.0,
            wishes: SmallVec::new(),
            wished: RegSet::EMPTY,
            spill_cost: 0.0,
            reload: Reload { bytes: slot_bytes, cycles: 2.0 },
            ranges,
        };
        if let (Some(inst), Some(first)) = (constant, bundle.ranges.first()) {
            let (general, smaller) = super::mentions::forms(context, inst, context.machine.info(inst.opcode));
            let cycles = context.machine.info(inst.opcode).cycles.into();
            bundle.reload = Reload { bytes: smaller.unwrap_or(general).bytes.into(), cycles };
            bundle.spill_cost -= bundle.reload_cost(code.extents[code.block_at(first.start)].frequency, context);
            bundle.allowed &= general.registers[0];
            bundle.prefer_small_form(inst, context);
        }
        let mut previous: Option<&Mention> = None;
        for mention in code.mentions_of(value).iter().filter(|mention| !mention.on_edge && code.counts(mention)) {
            let frequency = code.extents[mention.block].frequency;
            let copy = context.cost(slot_bytes, 1.0, frequency);
            if mention.needs_register() {
                bundle.allowed &= mention.allowed;
            }
            if mention.saving != 0.0 && !mention.cheap.contains(context.bank(ty).1) {
                bundle.cheap &= mention.cheap;
                bundle.cost_if_dear += context.cost(mention.saving, 0.0, 0.0);
            }
            if let Some(register) = mention.fixed {
                bundle.wish(register, copy);
                bundle.wished |= context.units(register);
            }
            let is_near = previous.replace(mention).is_some_and(|previous| {
                previous.block == mention.block
                    && mention.at - previous.at <= NEAR
                    && !code
                        .clobbers
                        .spared(previous.at, mention.at, context.bank(ty).1 & !context.callee_saved)
                        .is_empty()
            });
            bundle.spill_cost += match mention.is_write {
                true => copy,
                false => bundle.reload_cost(frequency, context) * if is_near { NEAR_DISCOUNT } else { 1.0 },
            };
        }
        bundle
    }

    #[inline]
    pub fn reload_cost(&self, frequency: f32, context: &Context<'_>) -> f32 {
        context.cost(self.reload.bytes, self.reload.cycles, frequency)
    }

    /// Notes that a constant's instruction will write the bundle's register.
    fn prefer_small_form(&mut self, constant: &crate::mir::Inst, context: &Context<'_>) {
        let info = context.machine.info(constant.opcode);
        if let (general, Some(smaller)) = super::mentions::forms(context, constant, info) {
            self.cheap &= smaller.registers[0];
            self.cost_if_dear += context.cost(f32::from(general.bytes - smaller.bytes), 0.0, 0.0);
        }
    }

    fn wish(&mut self, register: PhysReg, cost: f32) {
        match self.wishes.iter_mut().find(|wish| wish.0 == register) {
            Some(wish) => wish.1 += cost,
            None => self.wishes.push((register, cost)),
        }
    }
}
