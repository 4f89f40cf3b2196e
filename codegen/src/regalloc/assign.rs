//! Gives whole bundles their registers.
//!
//! A greedy pass takes the bundles by how much they gain for each point that they occupy. Trading then lets a bundle
//! that missed a better register take it, where those that it displaces lose less than it wins. A trade never leads to
//! another, so each one lowers the total and the search ends.

use smallvec::SmallVec;

use super::Context;
use super::bundles::{BundleId, Bundles, UNSPILLABLE};
use super::mentions::Code;
use super::occupancy::{Occupancy, Timeline};
use super::spill::Piece;
use crate::Effort;
use crate::entity::{Entity, Table};
use crate::frequency::greatest_first;
use crate::mir::{PhysReg, RegSet};
use crate::tables::Goal;

/// The most bundles that one trade displaces.
const MAX_DISPLACED: usize = 4;
/// The most registers that one bundle tries to trade for.
const MAX_BIDS: usize = 4;
/// How much a partner without a register counts towards its own wishes.
const FORESIGHT: f32 = 0.5;
/// Trading stops when it has looked at so many points for each point of the function.
const TRADE_BUDGET: u64 = 100;
const NEGLIGIBLE: f32 = 1e-3;

/// The state of an allocation.
pub(super) struct Allocation<'a> {
    pub code: &'a Code,
    pub context: &'a Context<'a>,
    pub bundles: Bundles,
    pub occupancy: Occupancy,
    /// The register of each bundle that has one throughout.
    pub registers: Table<BundleId, Option<PhysReg>>,
    /// For the others, where they are in a register, in order.
    pub pieces: Table<BundleId, Vec<Piece>>,
    /// The loops that a bundle has made room in, in order.
    pub banned: Vec<(BundleId, crate::cfg::Loop)>,
    /// Every unit that something has had.
    pub used: RegSet,
    /// The registers that bundles wish for, where those live.
    wished: Timeline,
    /// For each bundle that a trade has asked about, the registers that were then free throughout its life.
    refuges: Table<BundleId, Option<RegSet>>,
}

/// Each register's cost for one bundle, in the order of preference.
type Prices = SmallVec<(PhysReg, f32), 16>;

pub(super) fn assign<'a>(code: &'a Code, bundles: Bundles, context: &'a Context<'a>) -> Allocation<'a> {
    let mut allocation = Allocation {
        code,
        context,
        occupancy: Occupancy::new(code.point_count()),
        registers: Table::filled(None, bundles.all.len()),
        pieces: Table::filled(Vec::new(), bundles.all.len()),
        used: code.clobbers.iter().fold(RegSet::EMPTY, |used, clobber| used | clobber.1),
        banned: Vec::new(),
        refuges: Table::default(),
        wished: Timeline::new(code.point_count()),
        bundles,
    };
    code.clobbers.iter().for_each(|(at, units)| allocation.occupancy.taken.add(at, at + 1, units));
    let mut queue = Vec::with_capacity(allocation.registers.len());
    for (id, bundle) in allocation.bundles.all.entries().filter(|(_, bundle)| !bundle.ranges.is_empty()) {
        let wishes = bundle.wished & bundle.allowed;
        if !wishes.is_empty() {
            bundle.ranges.iter().for_each(|range| allocation.wished.add(range.start, range.end, wishes));
        }
        // The length to the power 5/8: a long bundle is in the way of others, but not of one for each of its points.
        let root = (bundle.length as f32).sqrt();
        let priority = bundle.spill_cost.clamp(0.0, UNSPILLABLE) / (root * root.sqrt().sqrt());
        queue.push(greatest_first(priority, id.0));
    }
    queue.sort_unstable();
    let queue: Vec<BundleId> = queue.into_iter().map(|key| BundleId(key as u32)).collect();
    for &id in &queue {
        allocation.settle(id, true);
    }
    let rounds = match (context.effort, context.machine.goal) {
        (Effort::Least, _) => 0,
        (_, Goal::Speed) => 1,
        _ => 2,
    };
    let mut budget = TRADE_BUDGET * code.point_count() as u64;
    for _ in 0..rounds {
        allocation.refuges.clear();
        if queue.iter().filter(|&&id| allocation.trade(id, &mut budget)).count() == 0 {
            break;
        }
    }
    allocation
}

impl Allocation<'_> {
    pub fn give(&mut self, id: BundleId, register: PhysReg) {
        let units = self.context.units(register);
        for range in &self.bundles.all[id].ranges {
            self.occupancy.take(range.start, range.end, units, id);
        }
        self.registers[id] = Some(register);
        self.used |= units;
    }

    pub fn withdraw(&mut self, id: BundleId) -> Option<PhysReg> {
        let register = self.registers[id].take()?;
        for range in &self.bundles.all[id].ranges {
            self.occupancy.taken.remove(range.start, range.end, self.context.units(register));
        }
        Some(register)
    }

    /// Gives a bundle the best free register, unless it does better without one.
    pub fn settle(&mut self, id: BundleId, foresee: bool) {
        let bundle = &self.bundles.all[id];
        let free = self.occupancy.taken.absent_from(&bundle.ranges, bundle.allowed);
        if free.is_empty() {
            return;
        }
        let unwanted = if foresee { self.wished.absent_from(&bundle.ranges, free) } else { free };
        // Only a discount can beat the first register that costs nothing.
        let cheap = if bundle.cost_if_dear == 0.0 { RegSet::ALL } else { bundle.cheap };
        let costless = unwanted & cheap & (self.used | !self.context.callee_saved);
        let discounted = self.discounted(id) & free;
        let best = match self.context.registers(bundle.ty, costless).next() {
            Some((register, _)) if discounted.is_empty() => Some(register),
            first => {
                let mut prices = self.prices(id, first.map_or(free, |first| first.1 | discounted));
                if foresee {
                    self.foresee(id, unwanted, &mut prices);
                }
                prices.iter().reduce(|best, next| if next.1 < best.1 { next } else { best }).map(|best| best.0)
            }
        };
        let gains = |&register: &PhysReg| {
            bundle.spill_cost >= UNSPILLABLE || self.cost(id, Some(register)) < self.cost(id, None)
        };
        if let Some(register) = best.filter(gains) {
            self.give(id, register);
        }
    }

    /// The registers that a bundle wishes for, and those that its partners have or wish for.
    #[inline]
    fn discounted(&self, id: BundleId) -> RegSet {
        let of_partner = |other: BundleId| match self.registers[other] {
            Some(register) => self.context.units(register),
            None => self.bundles.all[other].wished,
        };
        self.bundles.partners.of(id.index()).iter().fold(self.bundles.all[id].wished, |all, it| all | of_partner(it.0))
    }

    /// What a bundle costs in a register or without one, with all others as they are.
    pub fn cost(&self, id: BundleId, register: Option<PhysReg>) -> f32 {
        let bundle = &self.bundles.all[id];
        let partners = self.bundles.partners.of(id.index()).iter();
        let apart: f32 =
            partners.filter(|&&(other, _)| register.is_none() || self.registers[other] != register).map(|p| p.1).sum();
        let Some(register) = register else { return bundle.spill_cost + apart * FORESIGHT };
        let units = self.context.units(register);
        let moves: f32 = bundle.wishes.iter().filter(|wish| wish.0 != register).map(|wish| wish.1).sum();
        let size = if bundle.cheap.contains(units) { 0.0 } else { bundle.cost_if_dear };
        apart + moves + size + self.context.cost_to_save(register, units, self.used)
    }

    /// [`Allocation::cost`] for each of `among`, less what they have in common.
    #[inline(always)]
    fn prices(&self, id: BundleId, among: RegSet) -> Prices {
        let bundle = &self.bundles.all[id];
        let price = |(register, units): (PhysReg, RegSet)| {
            let size = if bundle.cheap.contains(units) { 0.0 } else { bundle.cost_if_dear };
            (register, size + self.context.cost_to_save(register, units, self.used))
        };
        let mut prices = Prices::new();
        self.context.registers(bundle.ty, among).for_each(|choice| prices.push(price(choice)));
        bundle.wishes.iter().for_each(|&(register, cost)| discount(&mut prices, register, cost));
        for &(other, cost) in self.bundles.partners.of(id.index()) {
            self.registers[other].into_iter().for_each(|register| discount(&mut prices, register, cost));
        }
        prices
    }

    /// Steers away from what others wish for, and towards what partners will likely get.
    fn foresee(&self, id: BundleId, unwanted: RegSet, prices: &mut Prices) {
        let bundle = &self.bundles.all[id];
        let frequency = self.code.extents[self.code.block_at(bundle.ranges[0].start)].frequency;
        let penalty = self.context.cost(2.0, 1.0, frequency) * FORESIGHT;
        for (register, price) in prices.iter_mut() {
            let units = self.context.units(*register);
            *price += if unwanted.contains(units) || bundle.wished.contains(units) { 0.0 } else { penalty };
        }
        for &(other, cost) in self.bundles.partners.of(id.index()).iter().filter(|p| self.registers[p.0].is_none()) {
            let partner = &self.bundles.all[other];
            for &(register, wish) in
                partner.wishes.iter().filter(|wish| partner.allowed.meets(self.context.units(wish.0)))
            {
                discount(prices, register, wish.min(cost) * FORESIGHT * 1.5);
            }
        }
    }

    /// Tries to get a bundle a better register. Tells whether it did.
    fn trade(&mut self, id: BundleId, budget: &mut u64) -> bool {
        let (own, bundle) = (self.registers[id], &self.bundles.all[id]);
        let now = self.cost(id, own);
        if now < NEGLIGIBLE || *budget == 0 {
            return false;
        }
        let (bids, length) = (self.prices(id, bundle.allowed), bundle.length);
        let Some(&(first, price)) = bids.first() else { return false };
        let common = self.cost(id, Some(first)) - price;
        let mut offers: SmallVec<_, 8> = SmallVec::new();
        for &(register, price) in bids.iter().filter(|bid| bid.1 + common < now - NEGLIGIBLE) {
            *budget = budget.saturating_sub(length.into());
            let gain = now - price - common;
            if let Some((displaced, least_loss)) = self.displaced(id, register, gain) {
                offers.push((least_loss - gain, register, displaced));
            }
        }
        offers.sort_by(|a, b| a.0.total_cmp(&b.0));
        offers.iter().take(MAX_BIDS).any(|&(_, register, ref displaced)| {
            let length = displaced.iter().map(|&other| u64::from(self.bundles.all[other].length)).sum();
            *budget = budget.saturating_sub(length);
            self.try_trade(id, register, displaced)
        })
    }

    /// The bundles that hold `register` while `id` lives, with a guess at what they would lose.
    fn displaced(&mut self, id: BundleId, register: PhysReg, gain: f32) -> Option<(SmallVec<BundleId, 4>, f32)> {
        let (mut displaced, units) = (SmallVec::<BundleId, 4>::new(), self.context.units(register));
        let is_few = self.bundles.all[id].ranges.iter().all(|range| {
            self.occupancy.all_owners(range.start, range.end, units, |owner| {
                if owner != id && !displaced.contains(&owner) {
                    displaced.push(owner);
                }
                displaced.len() <= MAX_DISPLACED
            })
        });
        if !is_few {
            return None;
        }
        let released = self.registers[id].map_or(RegSet::EMPTY, |own| self.context.units(own));
        let mut loss = 0.0;
        self.refuges.resize(self.registers.len(), None);
        for &other in &displaced {
            let bundle = &self.bundles.all[other];
            let find = || self.occupancy.taken.absent_from(&bundle.ranges, bundle.allowed);
            let free = (*self.refuges[other].get_or_insert_with(find) | released) & bundle.allowed;
            let choices = self.context.registers(bundle.ty, free & !units).map(|choice| Some(choice.0)).chain([None]);
            let best = choices.map(|choice| self.cost(other, choice)).fold(f32::INFINITY, f32::min);
            loss += best - self.cost(other, self.registers[other]);
            if loss >= gain {
                return None;
            }
        }
        Some((displaced, loss))
    }

    fn try_trade(&mut self, id: BundleId, register: PhysReg, displaced: &[BundleId]) -> bool {
        let used = self.used;
        // A bundle's partners count as apart while it has no register, so the steps below add up to the true change.
        let mut change = 0.0f64;
        let mut before: SmallVec<(BundleId, Option<PhysReg>), 5> = SmallVec::new();
        for &bundle in displaced.iter().chain([&id]) {
            change -= f64::from(self.cost(bundle, self.registers[bundle]));
            before.push((bundle, self.withdraw(bundle)));
            self.refuges[bundle] = None;
        }
        change += f64::from(self.cost(id, Some(register)));
        self.give(id, register);
        for &bundle in displaced {
            let used = self.used;
            self.settle(bundle, false);
            let used = std::mem::replace(&mut self.used, used);
            change += f64::from(self.cost(bundle, self.registers[bundle]));
            self.used = used;
        }
        if change < -f64::from(NEGLIGIBLE) {
            return true;
        }
        before.iter().for_each(|&(bundle, _)| _ = self.withdraw(bundle));
        for (bundle, register) in before {
            register.into_iter().for_each(|register| self.give(bundle, register));
        }
        self.used = used;
        false
    }
}

#[inline]
fn discount(prices: &mut Prices, register: PhysReg, by: f32) {
    if let Some(price) = prices.iter_mut().find(|price| price.0 == register) {
        price.1 -= by;
    }
}
