//! Instruction selection in an e-graph.
//!
//! Effects stay in the order of their blocks; pure values go into one [`Graph`] for the whole function, where algebraic
//! rules add alternatives. Rules with instructions then *cover* the classes that are needed, extraction chooses one
//! cover for each by cost, and emission writes the chosen ones where the input had their values.

mod cost;
mod emit;
mod extract;
mod facts;
mod graph;
mod scheduling;
mod sinking;
mod stopped;
mod terms;
mod trace;

use crate::cfg::{Cfg, Shape};
use crate::entity::Table;
use crate::lir::{self, Detail, Node, Value, op};
use crate::mir::{self, Block, Origin, Role};
use crate::tables::{Goal, Machine, Properties, Timing};
use crate::{Effort, frequency};
pub(crate) use cost::Prices;
use extract::Extractor;
pub use facts::Facts;
pub use graph::{ENode, Graph, Members, Offer};
pub use stopped::{Obstacle, Patterns};
pub use terms::Class;
pub use trace::{Candidate, Decision, Trace, trace};

/// How to select.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How hard to try.
    pub effort: Effort,
    /// For tests: choose covers at random from this seed, so that rules which rarely win run too.
    pub random: Option<u64>,
    /// For tests: choose this rule wherever it applies.
    pub prefer: Option<mir::RuleId>,
}

/// No rule gives instructions for a node.
#[derive(Clone, Copy, Debug)]
pub struct Unselectable {
    /// Where the input has it.
    pub origin: Origin,
    /// The node's name.
    pub node: &'static str,
}

/// The class of each value.
struct Classes<'f> {
    function: &'f lir::Function,
    of_value: Table<Value, Option<Class>>,
}

impl Classes<'_> {
    /// Only a constant can be used before the walk has met it.
    #[inline]
    fn of(&mut self, graph: &mut Graph<'_>, value: Value) -> Class {
        *self.of_value[value].get_or_insert_with(|| {
            graph.add_constant(self.function.constant(value).expect("a definition dominates its uses"))
        })
    }

    #[inline]
    fn node(&mut self, graph: &mut Graph<'_>, node: &Node) -> ENode {
        let mut mapped = ENode { op: node.op, arity: node.arity, imm: node.imm, args: Default::default() };
        for (class, &value) in mapped.args.iter_mut().zip(node.args()) {
            *class = self.of(graph, value);
        }
        mapped
    }
}

/// Selects the instructions of a function.
pub fn select(
    mut function: lir::Function,
    machine: &Machine,
    settings: &Settings,
) -> Result<mir::Function, Unselectable> {
    let shape = function.shape.take().unwrap_or_else(|| function.cfg().into());
    let (Shape { cfg, loops }, mut selected) = (&shape, empty_blocks(&function, &shape));
    let mut classes = Classes { function: &function, of_value: Table::filled(None, function.insts.len()) };
    let mut extractor = Extractor::new(machine, settings, function.insts.len());
    build(&mut extractor, &mut classes, &selected, cfg);
    extractor.extract()?;
    let register_of = emit::emit(&mut selected, &extractor, &classes, cfg);
    let has_folded_branch =
        selected.order.iter().any(|&block| selected.blocks[block].exit != function.blocks[block].exit);
    if has_folded_branch {
        selected.order = selected.cfg().dominator_order();
    }
    let class_of = classes.of_value;
    selected.resources = function.resources;
    sinking::sink(&mut selected, machine, cfg, loops);
    selected.shape = (!has_folded_branch).then_some(shape);
    if settings.effort == Effort::Full && machine.goal == Goal::Speed && machine.timing != Timing::default() {
        scheduling::schedule(&mut selected, machine);
    }
    let result = |value| class_of[value].map(|class| extractor.graph.constant(class).ok_or(register_of(class)));
    crate::debug::Notes::note_selection(&mut selected, machine, result);
    Ok(selected)
}

/// A function's blocks in order, with their frequencies.
fn empty_blocks(function: &lir::Function, Shape { cfg, loops }: &Shape<Block>) -> mir::Function {
    let blocks = frequency::estimate(function, cfg, loops);
    mir::Function { blocks, order: cfg.dominator_order(), ..Default::default() }
}

/// Fills the graph, dominators first, and tells the extractor what the effects need.
fn build(extractor: &mut Extractor<'_>, classes: &mut Classes<'_>, selected: &mir::Function, cfg: &Cfg<Block>) {
    let function = classes.function;
    for &block in &selected.order {
        let data = &function.blocks[block];
        extractor.place = extract::Place { block, frequency: selected.blocks[block].frequency };
        let pin = |extractor: &mut Extractor<'_>, classes: &mut Classes<'_>, value: Value| {
            let inst = &function.insts[value];
            classes.of_value[value] = Some(extractor.pin(Facts::of_pinned(inst.node.op, inst.detail)));
        };
        let require = |extractor: &mut Extractor<'_>, classes: &mut Classes<'_>, value: Value, by_edge: bool| {
            if value != Value::UNDEFINED {
                let class = classes.of(&mut extractor.graph, value);
                extractor.require(class, function.insts[value].origin, by_edge);
            }
        };
        data.params.iter().for_each(|&param| pin(extractor, classes, param));
        for &value in &data.insts {
            let inst = &function.insts[value];
            if inst.node.op == op::OPAQUE {
                continue;
            }
            let node = classes.node(&mut extractor.graph, &inst.node);
            let info = extractor.machine.tables.node(node.op);
            if info.properties == Properties::PURE {
                classes.of_value[value] = Some(extractor.add(node, cfg));
                continue;
            }
            extractor.add_effect(node, inst.origin);
            if info.ty != crate::tables::ValueType::Unit {
                pin(extractor, classes, value);
            }
            if let Detail::Site(site) = inst.detail {
                for operand in &function.sites[site].operands {
                    match operand.role {
                        Role::Use => require(extractor, classes, operand.value, false),
                        Role::Def | Role::EarlyDef => pin(extractor, classes, operand.value),
                    }
                }
            }
        }
        data.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| require(extractor, classes, arg, true));
    }
}
