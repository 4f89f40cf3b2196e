//! Proves an allocation right by running it on symbols.
//!
//! The state is a set of facts "this location holds that value". Moves copy facts, writes and clobbers end them, and a
//! join keeps those that all its edges bring. At the fixed point, every read must find its value. The checker looks only
//! at the code before and after, never at ranges or bundles.

use super::mentions::value_of;
use super::moves::Location;
use super::{Failure, Value};
use crate::entity::Table;
use crate::mir::{Block, Function, Inst, Reg, RegSet, Role, Site, SiteId};
use crate::tables::{Machine, Properties, members};

/// What the rewriter did.
#[derive(Clone, Debug)]
pub(super) enum Event {
    /// The following events are this block's, or lie on the edge with this index from it.
    Block(Block),
    Edge(Block, usize),
    /// To the first from the second.
    Move(Location, Location),
    /// An instruction before and after.
    Inst(Inst, Inst),
    /// Each parameter takes its argument.
    Parameters(Vec<(Reg, Reg)>),
}

/// A successor, and the events on the way there.
type Way = (Block, Vec<Event>);

pub(super) struct Trace {
    order: Vec<Block>,
    sites: Table<SiteId, Site<Reg>>,
    blocks: Table<Block, (Vec<Event>, Vec<Way>)>,
    current: (Block, Option<usize>),
}

/// Sorted facts. A value without a location is undefined, so that every location holds it.
type State = Vec<(Value, Option<Location>)>;

impl Trace {
    pub fn new(function: &Function) -> Trace {
        let ways = |block| (Vec::new(), function.successors(block).map(|target| (target, Vec::new())).collect());
        let blocks = function.blocks.keys().map(ways).collect();
        Trace { order: function.order.clone(), sites: function.sites.clone(), blocks, current: (Block(0), None) }
    }

    pub fn push(&mut self, event: Event) {
        match (event, self.current) {
            (Event::Block(block), _) => self.current = (block, None),
            (Event::Edge(block, index), _) => self.current = (block, Some(index)),
            (event, (block, None)) => self.blocks[block].0.push(event),
            (event, (block, Some(index))) => self.blocks[block].1[index].1.push(event),
        }
    }

    pub fn check(&self, function: &Function, machine: &Machine) -> Result<(), Failure> {
        let mut entries: Table<Block, Option<State>> = Table::filled(None, self.blocks.len());
        let mut is_stale = Table::filled(false, self.blocks.len());
        (entries[Block(0)], is_stale[Block(0)]) = (Some(State::new()), true);
        let mut failures: Table<Block, Option<Failure>> = Table::filled(None, self.blocks.len());
        while is_stale.contains(&true) {
            for &block in &self.order {
                let Some(state) = entries[block].as_ref().filter(|_| std::mem::take(&mut is_stale[block])) else {
                    continue;
                };
                let mut run = Run { machine, trace: self, function, state: state.clone(), failure: None };
                self.blocks[block].0.iter().for_each(|event| run.apply(event));
                failures[block] = run.failure.take();
                let at_end = std::mem::take(&mut run.state);
                for (target, events) in &self.blocks[block].1 {
                    run.state.clone_from(&at_end);
                    events.iter().for_each(|event| run.apply(event));
                    let met = entries[*target].as_ref().map_or_else(|| run.state.clone(), |old| meet(old, &run.state));
                    is_stale[*target] |= entries[*target].as_ref() != Some(&met);
                    entries[*target] = Some(met);
                }
            }
        }
        failures.into_inner().into_iter().flatten().next().map_or(Ok(()), Err)
    }
}

fn holds(state: &State, value: Value, location: Option<Location>) -> bool {
    state.binary_search(&(value, location)).is_ok() || state.binary_search(&(value, None)).is_ok()
}

fn meet(a: &State, b: &State) -> State {
    let in_both =
        |&&(value, location): &&(Value, Option<Location>)| holds(a, value, location) && holds(b, value, location);
    let mut met: State = a.iter().chain(b).filter(in_both).copied().collect();
    met.sort();
    met.dedup();
    met
}

struct Run<'a> {
    machine: &'a Machine,
    trace: &'a Trace,
    function: &'a Function,
    state: State,
    failure: Option<Failure>,
}

fn location(register: Reg) -> Option<Location> {
    register.physical().map(Location::Register).or(register.slot().map(Location::Slot))
}

impl Run<'_> {
    fn units(&self, location: Option<Location>) -> RegSet {
        if let Some(Location::Register(register)) = location {
            self.machine.units(register.into())
        } else {
            RegSet::EMPTY
        }
    }

    fn forget(&mut self, place: Option<Location>, units: RegSet) {
        let mut state = std::mem::take(&mut self.state);
        state.retain(|&(_, held)| held.is_none() || held != place && !self.units(held).meets(units));
        self.state = state;
    }

    fn learn(&mut self, facts: impl IntoIterator<Item = (Value, Option<Location>)>) {
        for fact in facts {
            if let Err(at) = self.state.binary_search(&fact) {
                self.state.insert(at, fact);
            }
        }
    }

    fn apply(&mut self, event: &Event) {
        match event {
            &Event::Move(to, from) => {
                let mut values: Vec<Value> =
                    self.state.iter().filter(|fact| fact.1 == Some(from)).map(|fact| fact.0).collect();
                if let Location::Constant(value) = from {
                    values.push(value);
                }
                self.forget(Some(to), self.units(Some(to)));
                self.learn(values.into_iter().map(|value| (value, Some(to))));
            }
            Event::Parameters(pairs) => {
                let mut facts = Vec::new();
                for (param, arg) in pairs.iter().filter_map(|&(param, arg)| Some((value_of(param)?, value_of(arg)))) {
                    facts.extend(self.state.iter().filter(|fact| Some(fact.0) == arg).map(|fact| (param, fact.1)));
                    facts.extend(arg.is_none().then_some((param, None)));
                }
                self.state.retain(|fact| !pairs.iter().any(|&(param, _)| value_of(param) == Some(fact.0)));
                self.learn(facts);
            }
            Event::Inst(before, after) => self.instruction(before, after),
            Event::Block(_) | Event::Edge(..) => {}
        }
    }

    fn instruction(&mut self, before: &Inst, after: &Inst) {
        let info = self.machine.info(before.opcode);
        let operand = |at: usize| (before.reg(at), after.reg(at));
        let mut reads: Vec<_> = members(before.virtual_uses(info)).map(operand).collect();
        let mut writes: Vec<_> = members(info.defs).map(operand).collect();
        let mut clobbers = info.writes;
        if info.is(Properties::CALL) {
            let (old, new) = (&self.trace.sites[before.site()], &self.function.sites[before.site()]);
            for (old, new) in old.operands.iter().zip(&new.operands) {
                if old.role == Role::Use { &mut reads } else { &mut writes }.push((old.value, new.value));
            }
            clobbers |= old.clobbers;
        }
        let mut complain = |message: String| {
            let message = format!("the register allocator is wrong: {} {message}", info.name);
            self.failure.get_or_insert(Failure { origin: before.origin, message });
        };
        for (value, place) in reads.into_iter().filter_map(|(old, new)| Some((value_of(old)?, location(new)))) {
            if !holds(&self.state, value, place) {
                complain(format!("reads {place:?}, which does not hold {value}"));
            }
        }
        let in_frame = members(info.uses).any(|at| after.reg(at).slot().is_some());
        let unconditional = Inst { cond: crate::mir::Cond::ALWAYS, ..*after };
        if !in_frame && self.machine.fitting_forms(&unconditional, false) == 0 {
            complain("has no form for its registers".into());
        }
        self.forget(None, clobbers);
        for (value, place) in writes.into_iter().map(|(old, new)| (value_of(old), location(new))) {
            self.forget(place, self.units(place));
            self.state.retain(|fact| Some(fact.0) != value);
            self.learn(value.map(|value| (value, place)));
        }
    }
}
