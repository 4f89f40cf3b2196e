//! Chooses one cover for each class that is needed, counting a shared value once.
//!
//! A first choice goes bottom up, with each class's cost divided among its users. A second pass counts exactly: it
//! tries the other covers of each needed class and keeps one that lowers the total.
//!
//! A cover is kept only if all the classes that it reads were finished before its own, so any choice is acyclic.

use std::ops::Range;

use super::cost::{Cost, price};
use super::{Class, ENode, Facts, Graph, Offer, Settings, Unselectable};
use crate::Effort;
use crate::cfg::Cfg;
use crate::lir::op;
use crate::mir::{Block, Origin, RuleId};
use crate::tables::{Goal, MAX_BINDINGS, Machine, ValueType, members};

/// How deep covering follows classes that only rules made.
const MAX_DEPTH: u32 = 24;
/// An offset below this takes one instruction on any target.
const SMALL_OFFSET: u32 = 256;
/// A value with so many users is likely live wherever an offset from it is wanted.
const MANY_USERS: u32 = 5;
/// No choice's cost counts for more than this, so that sums over long chains cannot overflow.
const MAX_FLOW: f32 = 1e6;

/// Choices are made for so many classes at a time.
const SPARE_CHOICES: usize = 16;

/// A match that can be emitted. Without a rule it is half of a pair: the pair's class, then 0 or 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cover {
    pub offer: Offer,
    /// The bindings that are classes, as a mask.
    classes: u8,
    pub cost: Cost,
}

impl Cover {
    /// The classes whose values it reads.
    #[inline]
    pub fn inputs(&self) -> impl Iterator<Item = Class> + '_ {
        members(self.classes).map(|at| Class::from(self.offer.bindings[at] as usize))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    Unseen,
    Open,
    Covered,
    Uncoverable,
    Pinned,
}

/// The covers of a class or an effect.
#[derive(Clone, Debug, Default)]
struct Choice {
    progress: Progress,
    is_flags: bool,
    covers: Range<u32>,
    best: u32,
    /// The cost of the best cover with its share of all below it.
    flow: f32,
    /// The latest place where the input computes it, and how many there are that do not dominate one another.
    place: Place,
    copies: u32,
    /// How many nodes of the input read it, how many of those in its own block, and how often the busiest one runs.
    users: u32,
    local_users: u32,
    busiest_user: f32,
    /// An edge takes it.
    is_carried: bool,
    /// It is computed again in each block that reads it.
    is_local: bool,
    /// How many chosen covers and outside uses read it.
    needed: u32,
}

/// Where a reader is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub block: Block,
    pub frequency: f32,
}

enum Root {
    Value(Class),
    Effect(ENode, Origin, Place),
}

pub(super) struct Extractor<'m> {
    pub machine: &'m Machine,
    pub graph: Graph<'m>,
    /// The block that is being added, and later that of the class being refined.
    pub place: Place,
    settings: Settings,
    choices: Vec<Choice>,
    covers: Vec<Cover>,
    roots: Vec<Root>,
    required: Vec<(Class, Origin)>,
    effects: Vec<Choice>,
    finished: Vec<Class>,
    stack: Vec<u32>,
}

impl<'m> Extractor<'m> {
    /// An extractor for a function of so many values.
    pub fn new(machine: &'m Machine, settings: &Settings, values: usize) -> Self {
        Extractor {
            machine,
            graph: Graph::new(machine, values + values / 4),
            place: Place::default(),
            settings: *settings,
            choices: Vec::with_capacity(values + values / 4 + SPARE_CHOICES),
            covers: Vec::with_capacity(5 * values / 2),
            roots: Vec::with_capacity(values),
            required: Vec::with_capacity(values / 2),
            effects: Vec::with_capacity(values / 2),
            finished: Vec::with_capacity(values),
            stack: Vec::with_capacity(16),
        }
    }

    #[inline]
    fn choice(&mut self, class: Class) -> &mut Choice {
        if self.choices.len() <= usize::from(class) {
            self.add_choices();
        }
        &mut self.choices[usize::from(class)]
    }

    #[cold]
    fn add_choices(&mut self) {
        self.choices.resize(self.graph.id_count().next_multiple_of(SPARE_CHOICES), Choice::default());
    }

    pub fn pin(&mut self, facts: Facts) -> Class {
        let class = self.graph.pin(facts);
        self.choice(class).progress = Progress::Pinned;
        class
    }

    /// Adds a pure node of the input.
    pub fn add(&mut self, node: ENode, cfg: &Cfg<Block>) -> Class {
        let (class, place) = (self.graph.add(node), self.place);
        let choice = self.choice(class);
        if choice.progress != Progress::Pinned
            && (choice.copies == 0 || !cfg.dominates(choice.place.block, place.block))
        {
            (choice.place, choice.copies) = (place, choice.copies + 1);
            if choice.copies == 1 {
                self.roots.push(Root::Value(class));
            }
            self.count_users(&{ *self.graph.first(class) });
        }
        class
    }

    pub fn add_effect(&mut self, node: ENode, origin: Origin) {
        self.count_users(&node);
        self.roots.push(Root::Effect(node, origin, self.place));
    }

    /// Notes that a site or an edge takes the value of `class`.
    pub fn require(&mut self, class: Class, origin: Origin, by_edge: bool) {
        self.count_user(class);
        self.choice(class).is_carried |= by_edge;
        self.required.push((class, origin));
    }

    #[inline]
    fn count_users(&mut self, node: &ENode) {
        node.args().iter().for_each(|&class| self.count_user(class));
    }

    #[inline]
    fn count_user(&mut self, class: Class) {
        let place = self.place;
        let choice = self.choice(class);
        choice.users += 1;
        choice.local_users += u32::from(choice.place.block == place.block);
        choice.busiest_user = choice.busiest_user.max(place.frequency);
    }

    /// Whether a class is a small offset from a value that is likely live anyway, and so not worth a register.
    fn is_cheap_offset(&self, class: Class) -> bool {
        let (node, choice) = (self.graph.first(class), &self.choices[usize::from(class)]);
        let is_small = |offset: u32| (offset as i32).unsigned_abs() < self.machine.memory.reach.max(SMALL_OFFSET);
        node.op == op::ADD
            && !choice.is_carried
            && self.graph.constant(node.args[1]).is_some_and(is_small)
            && self.choices[usize::from(node.args[0])].users >= MANY_USERS
            && (self.machine.goal == Goal::Size || choice.busiest_user <= choice.place.frequency)
    }

    /// Whether a class is computed again in each block that reads it.
    #[inline]
    pub fn is_local(&self, class: Class) -> bool {
        self.choices[usize::from(class)].is_local
    }

    /// The cover of the effect that was added as number `index`.
    pub fn effect_cover(&self, index: usize) -> &Cover {
        &self.covers[self.effects[index].best as usize]
    }

    /// Each cover of a class or a numbered effect, whether it is the best, and its share of what its inputs cost.
    pub fn all_covers(&self, of: Result<Class, usize>) -> impl Iterator<Item = (&Cover, bool, f32)> {
        let choice = of.map_or_else(|index| &self.effects[index], |class| &self.choices[usize::from(class)]);
        choice.covers.clone().map(move |at| {
            let cover = &self.covers[at as usize];
            (cover, at == choice.best, cover.inputs().map(|input| self.share(input, choice.place)).sum())
        })
    }

    /// The cover of a class that is needed and not pinned.
    #[inline]
    pub fn needed_cover(&self, class: Class) -> Option<&Cover> {
        let choice = &self.choices[usize::from(class)];
        (choice.needed != 0 && choice.progress == Progress::Covered).then(|| &self.covers[choice.best as usize])
    }

    #[inline]
    pub fn is_flags(&self, class: Class) -> bool {
        self.choices[usize::from(class)].is_flags
    }

    /// Chooses the covers of all effects and of what they need.
    pub fn extract(&mut self) -> Result<(), Unselectable> {
        // In the input's order, the classes below each one are finished already, and recursion stays shallow.
        for root in std::mem::take(&mut self.roots) {
            match root {
                Root::Value(class) => drop(self.cover_class(class, 0)),
                Root::Effect(node, origin, place) => {
                    let start = self.graph.offers.len();
                    (self.machine.tables.cover)(&mut self.graph, &node);
                    let choice = self.choose(start, place, 0).0.ok_or_else(|| self.blame(node, origin))?;
                    self.stack.push(choice.best);
                    self.mark_needed();
                    self.effects.push(choice);
                }
            }
        }
        for (class, origin) in std::mem::take(&mut self.required) {
            if !matches!(self.cover_class(class, 0), Progress::Covered | Progress::Pinned) {
                return Err(self.blame(*self.graph.first(class), origin));
            }
            self.need(class);
            self.mark_needed();
        }
        if self.settings.effort == Effort::Full && self.settings.random.is_none() && self.settings.prefer.is_none() {
            self.refine();
        }
        Ok(())
    }

    /// The deepest node at or below `node` that has no cover.
    fn blame(&mut self, mut node: ENode, origin: Origin) -> Unselectable {
        while let Some(&class) = node.args().iter().find(|&&class| self.cover_class(class, 0) == Progress::Uncoverable)
        {
            node = *self.graph.first(class);
        }
        Unselectable { origin, node: self.machine.tables.node(node.op).name }
    }

    #[inline]
    fn cover_class(&mut self, class: Class, depth: u32) -> Progress {
        match self.choice(class).progress {
            Progress::Unseen if depth < MAX_DEPTH => self.cover_unseen(class, depth),
            progress => progress,
        }
    }

    fn cover_unseen(&mut self, class: Class, depth: u32) -> Progress {
        self.choice(class).progress = Progress::Open;
        let (start, mut walk) = (self.graph.offers.len(), self.graph.members(class));
        while let Some(node) = walk.any(&self.graph) {
            if matches!(node.op, op::LOW | op::HIGH) {
                self.graph.offer(RuleId::NONE, &[usize::from(node.args[0]) as u32, (node.op == op::HIGH).into()]);
            }
            (self.machine.tables.cover)(&mut self.graph, &node);
        }
        let (place, is_local) = (self.choice(class).place, self.is_cheap_offset(class));
        let is_flags = self.machine.tables.node(self.graph.first(class).op).ty == ValueType::Flags;
        let (found, was_blocked) = self.choose(start, place, depth + 1);
        let choice = self.choice(class);
        // What failed only for a class in progress may succeed later.
        choice.progress = if was_blocked && depth > 0 { Progress::Unseen } else { Progress::Uncoverable };
        if let Some(found) = found {
            let Choice { progress, covers, best, flow, .. } = found;
            *choice = Choice { progress, covers, best, flow, is_flags, is_local, ..*choice };
            self.finished.push(class);
        }
        self.choice(class).progress
    }

    /// Takes the offers from `start` on and chooses among them. Also tells whether one read an unfinished class.
    fn choose(&mut self, start: usize, place: Place, depth: u32) -> (Option<Choice>, bool) {
        let mut kept = self.covers.len()..self.covers.len();
        let (mut best, mut was_blocked) = ((0, f32::INFINITY), false);
        'offers: for at in start..self.graph.offers.len() {
            let offer = self.graph.offers[at];
            let cover = if offer.rule == RuleId::NONE {
                Cover { offer, classes: 1, cost: 0 }
            } else {
                let classes = self.machine.tables.rule(offer.rule).classes;
                let Some(cost) = price(self.machine, &offer, classes) else { continue };
                Cover { offer, classes, cost }
            };
            let mut flow = cover.cost as f32;
            for input in cover.inputs() {
                match self.cover_class(input, depth) {
                    Progress::Pinned => {}
                    Progress::Covered => flow += self.share(input, place),
                    progress => {
                        was_blocked |= progress != Progress::Uncoverable;
                        continue 'offers;
                    }
                }
            }
            if let Some(seed) = &mut self.settings.random {
                flow = random_flow(seed);
            }
            if self.settings.prefer == Some(offer.rule) {
                flow = -MAX_FLOW;
            }
            if flow < best.1 {
                best = (kept.len(), flow);
            }
            if kept.end != self.covers.len() {
                // The covers of an input have come between.
                self.covers.extend_from_within(kept.clone());
                kept = self.covers.len() - kept.len()..self.covers.len();
            }
            self.covers.push(cover);
            kept.end += 1;
        }
        self.graph.offers.truncate(start);
        let choice = (!kept.is_empty()).then(|| Choice {
            progress: Progress::Covered,
            covers: kept.start as u32..kept.end as u32,
            best: (kept.start + best.0) as u32,
            flow: best.1.min(MAX_FLOW),
            place,
            ..Choice::default()
        });
        (choice, was_blocked)
    }

    /// What one reader pays for a class.
    #[inline]
    fn share(&self, class: Class, reader: Place) -> f32 {
        let choice = &self.choices[usize::from(class)];
        let users = match choice.is_local {
            _ if self.is_repeated(class) => 1,
            true if reader.block == choice.place.block => choice.local_users,
            true => 1,
            false => choice.users,
        };
        let part = (choice.copies.max(1) as f32 / users.max(1) as f32).min(1.0);
        choice.flow * self.rarity(choice, reader) * part
    }

    /// Flags are computed again for each reader, and a constant often is.
    #[inline]
    fn is_repeated(&self, class: Class) -> bool {
        self.is_flags(class) || self.graph.anchor(class).is_none()
    }

    /// How much less a class costs for being computed outside its reader's loop.
    #[inline]
    fn rarity(&self, choice: &Choice, reader: Place) -> f32 {
        let counts = self.machine.goal == Goal::Speed && choice.copies == 1 && !choice.is_local;
        if counts && choice.place.frequency < reader.frequency {
            choice.place.frequency / reader.frequency
        } else {
            1.0
        }
    }

    #[inline]
    fn need(&mut self, class: Class) {
        let choice = &mut self.choices[usize::from(class)];
        choice.needed += 1;
        if choice.needed == 1 && choice.progress != Progress::Pinned {
            self.stack.push(choice.best);
        }
    }

    /// Notes that the stacked covers need their inputs, and so on down.
    fn mark_needed(&mut self) {
        while let Some(cover) = self.stack.pop() {
            for at in members(self.covers[cover as usize].classes) {
                self.need(Class(self.covers[cover as usize].offer.bindings[at]));
            }
        }
    }

    /// Adds or removes one need of each input of a cover. Gives the cost of all that became needed or unneeded.
    fn count(&mut self, cover: u32, add: bool) -> f32 {
        self.stack.push(cover);
        let mut total = 0.0;
        while let Some(cover) = self.stack.pop() {
            let mut sum = 0.0;
            for at in members(self.covers[cover as usize].classes) {
                sum += self.count_class(Class(self.covers[cover as usize].offer.bindings[at]), add);
            }
            total += sum;
        }
        total
    }

    #[inline(always)]
    fn count_class(&mut self, class: Class, add: bool) -> f32 {
        let choice = &mut self.choices[usize::from(class)];
        choice.needed = if add { choice.needed + 1 } else { choice.needed - 1 };
        if choice.progress == Progress::Pinned {
            return 0.0;
        }
        let changed = choice.needed == u32::from(add);
        if changed {
            self.stack.push(choice.best);
        }
        let choice = &self.choices[usize::from(class)];
        let cost = self.covers[choice.best as usize].cost as f32 * self.rarity(choice, self.place);
        match changed || self.is_repeated(class) {
            true => cost,
            // That it is needed in one place says little about another.
            false if choice.copies > 1 || choice.is_local && choice.place.block != self.place.block => {
                self.share(class, self.place)
            }
            false => 0.0,
        }
    }

    /// Users come before what they read, so that each class knows whether it is still needed.
    fn refine(&mut self) {
        for index in 0..self.effects.len() {
            self.effects[index].best = self.best_exactly(self.effects[index].clone());
        }
        while let Some(class) = self.finished.pop() {
            let choice = &self.choices[usize::from(class)];
            if choice.needed != 0 && choice.covers.len() > 1 {
                self.choice(class).best = self.best_exactly(choice.clone());
            }
        }
    }

    /// Whether a cover reads `class`, itself or through an input that only it would need.
    #[inline]
    fn would_need(&self, cover: u32, class: Class) -> bool {
        self.covers[cover as usize].inputs().any(|input| {
            let choice = &self.choices[usize::from(input)];
            input == class
                || choice.needed == 0
                    && choice.progress == Progress::Covered
                    && self.covers[choice.best as usize].inputs().any(|below| below == class)
        })
    }

    #[inline]
    fn best_exactly(&mut self, choice: Choice) -> u32 {
        let mut best = choice.best;
        self.place = choice.place;
        for other in choice.covers.filter(|&other| other != choice.best) {
            let own = |cover: u32| self.covers[cover as usize].cost as f32;
            let change = own(other) - own(best);
            let frees = |input: Class| {
                let below = &self.choices[usize::from(input)];
                below.progress == Progress::Covered
                    && (below.needed <= 2 || self.is_repeated(input))
                    && !self.would_need(other, input)
            };
            if change >= 0.0 && !self.covers[best as usize].inputs().any(frees) {
                continue;
            }
            // Adding first stops both walks at the inputs that the two covers share.
            if change + self.count(other, true) - self.count(best, false) < 0.0 {
                best = other;
            } else {
                self.count(best, true);
                self.count(other, false);
            }
        }
        best
    }
}

/// The next number of a linear congruential sequence (Knuth's constants).
fn random_flow(seed: &mut u64) -> f32 {
    *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    (*seed >> 48) as f32
}

const _: () = assert!(MAX_BINDINGS <= u8::BITS as usize);
