//! Why a function gets its instructions: a [`Trace`] put in words, shown as text or as a web page.
//!
//! A class is called `c7`, and a register that only one rule uses `t0`.

mod html;
mod picture;
mod words;

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Body, GlobalId, Module};
use crate::lir;
use crate::mir::Block;
use crate::select::{Class, Decision, ENode, Graph, Patterns, Trace};
use crate::tables::Machine;
use words::Words;

/// The selection of one function. It displays as text.
#[derive(Clone, Debug)]
pub struct Explanation {
    function: String,
    /// The text of each instruction of the input.
    input: Vec<String>,
    /// Each after those that it reads.
    vertices: Vec<Vertex>,
    choices: Vec<Choice>,
    /// The algebraic rules, each with how often it applied.
    algebra: Vec<(String, usize)>,
}

/// A class or an effect of the e-graph.
#[derive(Clone, Debug)]
struct Vertex {
    name: String,
    /// The instructions of the input that give it.
    origins: Vec<usize>,
    /// Each node, with the vertices that it reads.
    members: Vec<(String, Vec<usize>)>,
}

#[derive(Clone, Debug)]
struct Choice {
    block: Block,
    vertex: usize,
    code: String,
    /// The rule that won, those that lost and those that were stopped, each with its label.
    reasons: Vec<(&'static str, String)>,
}

struct Gatherer<'a> {
    words: Words<'a>,
    vertices: Vec<Vertex>,
    /// Holds `None` while a class's vertex is being made.
    of_class: FxHashMap<Class, Option<usize>>,
    origins: FxHashMap<Class, Vec<usize>>,
}

fn members(graph: &Graph<'_>, class: Class) -> Vec<ENode> {
    let mut walk = graph.members(class);
    std::iter::from_fn(|| walk.any(graph)).collect()
}

impl Explanation {
    /// Explains `trace`, which is of `function`, which is `body` legalised.
    #[doc(hidden)]
    pub fn new(
        module: &Module<'_>,
        global: GlobalId,
        body: &Body,
        function: &lir::Function,
        machine: &Machine,
        mut trace: Trace<'_>,
    ) -> Explanation {
        let words = Words { module, function, tables: machine.tables };
        let mut gatherer =
            Gatherer { words, vertices: Vec::new(), of_class: Default::default(), origins: Default::default() };
        let listed: Vec<lir::Value> =
            function.blocks.iter().flat_map(|it| it.params.iter().chain(&it.insts)).copied().collect();
        for (class, value) in listed.iter().filter_map(|&value| Some((trace.classes[value]?, value))) {
            gatherer.origins.entry(class).or_default().push(function.insts[value].origin.0 as usize);
        }
        let patterns = Patterns::new(machine);
        let mut choices = Vec::new();
        // Pure values that a cover swallows get their vertices in the input's order too, which keeps recursion shallow.
        let mut swallowed = trace
            .classes
            .iter()
            .flatten()
            .copied()
            .filter(|&it| trace.graph.constant(it).is_none())
            .collect::<Vec<_>>();
        swallowed.sort_unstable();
        let mut swallowed = swallowed.into_iter().peekable();
        for decision in &trace.decisions {
            let arguments = decision.effect.iter().flat_map(|(_, node)| node.args().iter().copied());
            let newest = arguments.chain(decision.class).max();
            while let Some(class) = swallowed.next_if(|&class| Some(class) < newest) {
                gatherer.class(&trace.graph, class);
            }
            choices.push(gatherer.choice(&mut trace.graph, &patterns, decision));
        }
        let mut algebra = BTreeMap::new();
        trace.applied.iter().for_each(|&rule| *algebra.entry(words.rule(rule)).or_default() += 1);
        let line = |inst: &crate::ir::Inst| module.source.text.get(inst.pos.0 as usize..)?.lines().next();
        Explanation {
            function: module.globals[global].name.to_string(),
            input: body.insts.iter().map(|inst| line(inst).unwrap_or_default().to_owned()).collect(),
            vertices: gatherer.vertices,
            choices,
            algebra: algebra.into_iter().collect(),
        }
    }
}

impl Gatherer<'_> {
    fn choice(&mut self, graph: &mut Graph<'_>, patterns: &Patterns<'_>, decision: &Decision) -> Choice {
        let words = self.words;
        let (vertex, nodes) = match (decision.effect, decision.class) {
            (Some((value, node)), class) => {
                let name = class.map_or_else(|| "effect".to_owned(), |class| class.to_string());
                // No instruction of the input stands for a `receive`.
                let origin = (node.op != lir::op::RECEIVE).then_some(words.function.insts[value].origin.0 as usize);
                let vertex = self.add(graph, name, Vec::from_iter(origin), &[node]);
                self.of_class.extend(class.map(|class| (class, Some(vertex))));
                (vertex, vec![node])
            }
            (None, class) => {
                let class = class.expect("what is no effect is a class");
                (self.class(graph, class).expect("no vertex is being made"), members(graph, class))
            }
        };
        let mut reasons = vec![("chosen", words.priced(&decision.chosen))];
        let lost = |it| ("lost", format!("{}: {}", words.priced(it), words.code(decision.class, it)));
        reasons.extend(decision.alternatives.iter().map(lost));
        let candidates = decision.alternatives.iter().chain([&decision.chosen]);
        let mut named: FxHashSet<_> = candidates.map(|candidate| candidate.offer.rule).collect();
        let stopped = nodes.iter().flat_map(|node| patterns.stopped(graph, node)).filter(|it| named.insert(it.0));
        reasons
            .extend(stopped.map(|(rule, why)| ("stopped", format!("{}: {}", words.rule(rule), words.obstacle(why)))));
        Choice { block: decision.block, vertex, code: words.code(decision.class, &decision.chosen), reasons }
    }

    fn class(&mut self, graph: &Graph<'_>, class: Class) -> Option<usize> {
        if let Some(&known) = self.of_class.get(&class) {
            return known;
        }
        self.of_class.insert(class, None);
        let mut origins = self.origins.remove(&class).unwrap_or_default();
        origins.dedup();
        let vertex = self.add(graph, class.to_string(), origins, &members(graph, class));
        self.of_class.insert(class, Some(vertex));
        Some(vertex)
    }

    /// A constant argument is written in place, and gets no edge.
    fn add(&mut self, graph: &Graph<'_>, name: String, origins: Vec<usize>, nodes: &[ENode]) -> usize {
        let member = |node: &ENode| {
            let variable = node.args().iter().filter(|&&class| graph.constant(class).is_none());
            (self.words.node(graph, node), variable.filter_map(|&class| self.class(graph, class)).collect())
        };
        let members = nodes.iter().map(member).collect();
        self.vertices.push(Vertex { name, origins, members });
        self.vertices.len() - 1
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "; @{}: each cost is of the rule's instructions + its share of their inputs", self.function)?;
        let mut block = None;
        for choice in &self.choices {
            if block.replace(choice.block) != Some(choice.block) {
                writeln!(out, "{}:", choice.block)?;
            }
            let vertex = &self.vertices[choice.vertex];
            writeln!(out, "  {}", choice.code)?;
            let input = vertex.origins.iter().filter_map(|&origin| self.input.get(origin));
            input.take(1).try_for_each(|line| writeln!(out, "      input    {line}"))?;
            let nodes: Vec<&str> = vertex.members.iter().map(|member| member.0.as_str()).collect();
            writeln!(out, "      nodes    {}", nodes.join(" = "))?;
            choice.reasons.iter().try_for_each(|(label, text)| writeln!(out, "      {label:8} {text}"))?;
        }
        if !self.algebra.is_empty() {
            writeln!(out, "algebra:")?;
        }
        self.algebra.iter().try_for_each(|(rule, count)| writeln!(out, "  {count} x {rule}"))
    }
}
