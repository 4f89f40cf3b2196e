//! Selects a function once more and keeps the reasons, so that selection itself records nothing.

use super::extract::Extractor;
use super::{Class, Classes, ENode, Graph, Offer, Settings, Unselectable, build, empty_blocks};
use crate::entity::Table;
use crate::lir::{self, Detail, Value, op};
use crate::mir::{Block, Role, RuleId};
use crate::tables::{Machine, Properties};

/// One way to compute a class or an effect.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The rule and its bindings. Without a rule it is half of a pair: the pair's class, then 0 or 1.
    pub offer: Offer,
    /// What its instructions cost.
    pub cost: u32,
    /// Its share of what the values that it reads cost.
    pub inputs: f32,
}

/// The choice for one class or effect.
#[derive(Clone, Debug)]
pub struct Decision {
    /// The first block that needs it.
    pub block: Block,
    /// The class of its value, if it has one.
    pub class: Option<Class>,
    /// The instruction and its node, if it is an effect.
    pub effect: Option<(Value, ENode)>,
    /// The winner.
    pub chosen: Candidate,
    /// The others, the cheapest first.
    pub alternatives: Vec<Candidate>,
}

/// What selection does with a function.
pub struct Trace<'m> {
    /// The finished graph.
    pub graph: Graph<'m>,
    /// The class of each value.
    pub classes: Table<Value, Option<Class>>,
    /// Each comes after those whose values it reads.
    pub decisions: Vec<Decision>,
    /// The algebraic rules that applied, as often as they did.
    pub applied: Vec<RuleId>,
}

struct Walk<'a, 'm> {
    extractor: &'a Extractor<'m>,
    seen: Vec<bool>,
    block: Block,
    decisions: Vec<Decision>,
}

/// The choices that [`select`](super::select) makes with the same arguments.
pub fn trace<'m>(
    function: &lir::Function,
    machine: &'m Machine,
    settings: &Settings,
) -> Result<Trace<'m>, Unselectable> {
    let shape = function.cfg().into();
    let blocks = empty_blocks(function, &shape);
    let mut classes = Classes { function, of_value: Table::filled(None, function.insts.len()) };
    let mut extractor = Extractor::new(machine, settings, function.insts.len());
    extractor.graph.applied = Some(Vec::new());
    build(&mut extractor, &mut classes, &blocks, &shape.cfg);
    extractor.extract()?;

    let seen = vec![false; extractor.graph.id_count()];
    let (mut walk, mut effects) = (Walk { extractor: &extractor, seen, block: Block(0), decisions: Vec::new() }, 0);
    let class = |value: Value| classes.of_value.get(value.0 as usize).copied().flatten();
    for &block in &blocks.order {
        walk.block = block;
        for &value in &function.blocks[block].insts {
            let inst = &function.insts[value];
            if machine.tables.node(inst.node.op).properties == Properties::PURE {
                class(value).filter(|_| inst.node.op != op::CONST).into_iter().for_each(|it| walk.class(it));
                continue;
            }
            if let Detail::Site(site) = inst.detail {
                let read = function.sites[site].operands.iter().filter(|operand| operand.role == Role::Use);
                read.filter_map(|operand| class(operand.value)).for_each(|it| walk.class(it));
            }
            let arguments: Vec<Class> = inst.node.args().iter().filter_map(|&it| class(it)).collect();
            walk.decide(Err(effects), class(value), Some((value, ENode::new(inst.node.op, inst.node.imm, &arguments))));
            effects += 1;
        }
        let passed = function.blocks[block].edges.iter().flat_map(|edge| &edge.args);
        passed.filter_map(|&it| class(it)).for_each(|it| walk.class(it));
    }
    let (decisions, mut graph) = (walk.decisions, extractor.graph);
    Ok(Trace { applied: graph.applied.take().unwrap_or_default(), graph, classes: classes.of_value, decisions })
}

impl Walk<'_, '_> {
    /// The input's values come in order, so this recurses only through what rules made.
    fn class(&mut self, class: Class) {
        if !std::mem::replace(&mut self.seen[usize::from(class)], true) && self.extractor.needed_cover(class).is_some()
        {
            self.decide(Ok(class), Some(class), None);
        }
    }

    fn decide(&mut self, of: Result<Class, usize>, class: Option<Class>, effect: Option<(Value, ENode)>) {
        let (mut chosen, mut alternatives) = (None, Vec::new());
        for (cover, is_best, inputs) in self.extractor.all_covers(of) {
            let candidate = Candidate { offer: cover.offer, cost: cover.cost, inputs };
            if is_best {
                cover.inputs().for_each(|input| self.class(input));
                chosen = Some(candidate);
            } else {
                alternatives.push(candidate);
            }
        }
        alternatives.sort_by(|a, b| (a.cost as f32 + a.inputs).total_cmp(&(b.cost as f32 + b.inputs)));
        self.decisions.extend(chosen.map(|chosen| Decision { block: self.block, class, effect, chosen, alternatives }));
    }
}
