//! Finds the rules whose left side matches a node but which do not apply.
//!
//! A slow interpreter matches the shapes. The generated matchers then say which of those rules did apply, so a condition
//! is never evaluated in two ways.

use super::cost::price;
use super::{Class, ENode, Graph};
use crate::lir::Op;
use crate::mir::RuleId;
use crate::tables::{Machine, Predicate};

/// What keeps a rule that matches from applying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// This predicate does not hold.
    Predicate(Predicate),
    /// It makes a node that is legal nowhere.
    IllegalNode,
    /// Its condition, with this text, is false.
    Condition(&'static str),
    /// One of its instructions has no form for the immediates.
    NoForm,
}

enum Shape {
    Any,
    Number(u32),
    Named(u32, Box<Shape>),
    /// The immediate, if there is one, then the values.
    Node(Op, Vec<Shape>),
}

struct LeftSide {
    shape: Shape,
    requires: Option<Vec<Predicate>>,
    condition: &'static str,
}

/// The left sides of a target's rules, read from [`Tables::patterns`](crate::tables::Tables::patterns).
///
/// That has a line `SHAPE;PREDICATES;CONDITION` for each rule, with `-` for the predicates of one that exists nowhere. A
/// shape is in prefix order, of the words `_`, `=NUMBER`, `vVARIABLE` before a shape, and `nOPERATOR` before its parts.
pub struct Patterns<'m> {
    machine: &'m Machine,
    rules: Vec<LeftSide>,
}

/// The variables of one way to match, with their classes or immediates.
type Bindings = Vec<(u32, u32)>;

impl<'m> Patterns<'m> {
    /// The patterns of the machine's target.
    pub fn new(machine: &'m Machine) -> Self {
        let read = |line: &'static str| {
            let mut fields = line.splitn(3, ';');
            let shape = read_shape(machine, &mut fields.next()?.split(' '))?;
            let requires = fields.next()?.split_whitespace().map(|id| id.parse().ok().map(Predicate)).collect();
            Some(LeftSide { shape, requires, condition: fields.next()? })
        };
        let rules = machine.tables.patterns.lines().map(|line| read(line).expect("the line is generated"));
        Patterns { machine, rules: rules.collect() }
    }

    /// The rules that match `node` and do not apply to it.
    pub fn stopped(&self, graph: &mut Graph<'_>, node: &ENode) -> Vec<(RuleId, Obstacle)> {
        let mut rules: Vec<(RuleId, &LeftSide)> = (0..).map(RuleId).zip(&self.rules).collect();
        rules.retain(|(_, rule)| !self.match_node(graph, &rule.shape, node, vec![Bindings::new()]).is_empty());
        graph.applied = Some(Vec::new());
        (self.machine.tables.rewrite)(graph, node);
        (self.machine.tables.cover)(graph, node);
        let (applied, offers) = (graph.applied.take().unwrap_or_default(), std::mem::take(&mut graph.offers));
        let obstacle = |(id, rule): (RuleId, &LeftSide)| {
            let Some(requires) = &rule.requires else { return Some((id, Obstacle::IllegalNode)) };
            let mut own = offers.iter().filter(|offer| offer.rule == id).peekable();
            let obstacle = match requires.iter().find(|&&predicate| !self.machine.has(predicate)) {
                Some(&predicate) => Obstacle::Predicate(predicate),
                None if own.peek().is_some() => own
                    .all(|it| price(self.machine, it, self.machine.tables.rule(it.rule).classes).is_none())
                    .then_some(Obstacle::NoForm)?,
                None if applied.contains(&id) || rule.condition.is_empty() => return None,
                None => Obstacle::Condition(rule.condition),
            };
            Some((id, obstacle))
        };
        rules.into_iter().filter_map(obstacle).collect()
    }

    /// Every extension of `so_far` under which `shape` matches `node`.
    fn match_node(&self, graph: &Graph<'_>, shape: &Shape, node: &ENode, so_far: Vec<Bindings>) -> Vec<Bindings> {
        let (Shape::Node(op, parts), info) = (shape, self.machine.tables.node(node.op)) else { return Vec::new() };
        if *op != node.op {
            return Vec::new();
        }
        let mut exchanged = *node;
        exchanged.args.swap(0, 1);
        let in_order = |node: &ENode| {
            let classes = node.args().iter().map(|&class| usize::from(class) as u32);
            let subjects = info.has_immediate.then_some(node.imm).into_iter().chain(classes);
            parts.iter().zip(subjects).fold(so_far.clone(), |ways, (part, it)| self.match_part(graph, part, it, ways))
        };
        [node].into_iter().chain(info.commutative.then_some(&exchanged)).flat_map(in_order).collect()
    }

    /// The same for an immediate or a class.
    fn match_part(&self, graph: &Graph<'_>, shape: &Shape, subject: u32, mut ways: Vec<Bindings>) -> Vec<Bindings> {
        match shape {
            Shape::Any => ways,
            Shape::Number(value) if *value == subject => ways,
            Shape::Number(_) => Vec::new(),
            Shape::Named(id, inner) => {
                ways.retain(|way| way.iter().all(|&(other, value)| other != *id || value == subject));
                ways.iter_mut().for_each(|way| way.push((*id, subject)));
                self.match_part(graph, inner, subject, ways)
            }
            Shape::Node(..) => {
                let mut walk = graph.members(Class::from(subject as usize));
                let members = std::iter::from_fn(|| walk.any(graph));
                members.flat_map(|member| self.match_node(graph, shape, &member, ways.clone())).collect()
            }
        }
    }
}

fn read_shape<'t>(machine: &Machine, words: &mut impl Iterator<Item = &'t str>) -> Option<Shape> {
    let (kind, number) = words.next()?.split_at(1);
    Some(match kind {
        "=" => Shape::Number(number.parse().ok()?),
        "v" => Shape::Named(number.parse().ok()?, Box::new(read_shape(machine, words)?)),
        "n" => {
            let op = Op(number.parse().ok()?);
            let count = machine.tables.node(op).arity + u8::from(machine.tables.node(op).has_immediate);
            Shape::Node(op, (0..count).map(|_| read_shape(machine, words)).collect::<Option<_>>()?)
        }
        _ => Shape::Any,
    })
}
