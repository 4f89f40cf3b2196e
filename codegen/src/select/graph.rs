//! The e-graph, as generated matchers see it.
//!
//! A node is simplified before it is added and rewritten once afterwards, so its arguments are complete when it is
//! matched. Three invariants make extraction safe and `rebuild` needless:
//!
//! - A class gains members only while it is new and has no users, so an id that was handed out stays canonical.
//! - All members of a class have the same *anchor*: the latest pinned value that they depend on. The pinned values under
//!   a node lie on one chain of dominators, so every member can be computed wherever one can.
//! - An alternative that is in the graph already, or has an earlier anchor, replaces the new class and is not merged
//!   with it. So no later value gets into an earlier one's class.

use egg::{EGraph, Id};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Facts;
use super::terms::{Class, Term};
use crate::lir::{Node, Op, op};
use crate::mir::RuleId;
use crate::tables::{MAX_BINDINGS, Machine, Predicate, ValueType};

/// A node of the e-graph.
pub type ENode = Node<Class>;

/// The most members that rewriting gives a class.
const MAX_MEMBERS: usize = 8;

/// How deep the rewriting of nodes that rewriting made goes.
const MAX_DEPTH: u32 = 3;

const END: u32 = u32::MAX;

/// What is known of a node and of the class that it starts. Matchers read this flat table, not egg's map of classes.
#[derive(Clone, Copy)]
struct Entry {
    node: ENode,
    facts: Facts,
    anchor: u32,
    /// The next member of the same class.
    next: u32,
    /// Its class in egg, unless it is a leaf.
    id: Option<Id>,
    /// Some node takes it.
    is_used: bool,
}

impl Entry {
    #[inline]
    fn new(node: ENode, facts: Facts, anchor: u32) -> Entry {
        Entry { node, facts, anchor, next: END, id: None, is_used: false }
    }
}

/// A rule with instructions that matched.
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    /// The rule.
    pub rule: RuleId,
    /// How many bindings there are. The rest are 0.
    pub count: u8,
    /// The classes and immediates that its right side takes.
    pub bindings: [u32; MAX_BINDINGS],
}

/// A walk over the members of a class. It does not borrow the graph, so that a matcher can add nodes meanwhile.
pub struct Members(u32);

impl Members {
    /// The next member whose operator is `op`.
    #[inline]
    pub fn next(&mut self, graph: &Graph<'_>, op: Op) -> Option<ENode> {
        while let Some(entry) = graph.entries().get(self.0 as usize) {
            self.0 = entry.next;
            if entry.node.op == op {
                return Some(entry.node);
            }
        }
        None
    }

    /// The next member.
    #[inline]
    pub fn any(&mut self, graph: &Graph<'_>) -> Option<ENode> {
        let entry = graph.entries().get(self.0 as usize)?;
        self.0 = entry.next;
        Some(entry.node)
    }
}

/// The pure values of one function.
pub struct Graph<'m> {
    machine: &'m Machine,
    egraph: EGraph<Term, ()>,
    /// The class of each of egg's ids.
    classes: Vec<Class>,
    constants: FxHashMap<u32, Class>,
    entries: Vec<Entry>,
    depth: u32,
    proposals: Vec<ENode>,
    pub(super) offers: Vec<Offer>,
    /// The algebraic rules that applied, where they are asked for.
    pub(super) applied: Option<Vec<RuleId>>,
}

impl<'m> Graph<'m> {
    /// An empty graph, with room for about so many ids.
    pub fn new(machine: &'m Machine, room: usize) -> Self {
        let (classes, entries) = (Vec::with_capacity(room), Vec::with_capacity(room));
        let constants = FxHashMap::with_capacity_and_hasher(room.isqrt() * 2, Default::default());
        Graph {
            machine,
            egraph: EGraph::default(),
            classes,
            constants,
            entries,
            depth: 0,
            proposals: Vec::new(),
            offers: Vec::with_capacity(2 * MAX_MEMBERS),
            applied: None,
        }
    }

    #[inline]
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    #[inline]
    fn entry(&self, class: Class) -> &Entry {
        &self.entries()[usize::from(class)]
    }

    /// One more than the highest id.
    pub fn id_count(&self) -> usize {
        self.entries().len()
    }

    /// Whether `predicate` holds.
    #[inline]
    pub fn has(&self, predicate: Predicate) -> bool {
        self.machine.has(predicate)
    }

    /// The members of a class.
    #[inline]
    pub fn members(&self, class: Class) -> Members {
        Members(usize::from(class) as u32)
    }

    /// The node that a class started as.
    #[inline]
    pub fn first(&self, class: Class) -> &ENode {
        &self.entry(class).node
    }

    /// The number that a class is. A constant's class has no other member.
    #[inline]
    pub fn constant(&self, class: Class) -> Option<u32> {
        let node = self.first(class);
        (node.op == op::CONST).then_some(node.imm)
    }

    /// What is known of a word.
    #[inline]
    pub fn facts(&self, class: Class) -> Facts {
        self.entry(class).facts
    }

    /// The latest pinned value that a class depends on.
    #[inline]
    pub fn anchor(&self, class: Class) -> Option<Class> {
        self.entry(class).anchor.checked_sub(1).map(|id| Class::from(id as usize))
    }

    /// A new class for an opaque value or the result of an effect. A value is pinned after those that dominate it.
    pub fn pin(&mut self, facts: Facts) -> Class {
        let id = self.id_count() as u32;
        self.entries.push(Entry::new(Node::new(op::OPAQUE, id, &[]), facts, id + 1));
        Class::from(id as usize)
    }

    /// The class of a constant.
    #[inline]
    pub fn add_constant(&mut self, value: u32) -> Class {
        *self.constants.entry(value).or_insert_with(|| {
            self.entries.push(Entry::new(Node::new(op::CONST, value, &[]), Facts::exactly(value), 0));
            Class::from(self.entries.len() - 1)
        })
    }

    /// The class of a pure node.
    pub fn add(&mut self, node: ENode) -> Class {
        let entry = match self.reduce(node) {
            Ok(entry) => entry,
            Err(class) => return class,
        };
        let (class, is_new) = self.insert(entry);
        if !is_new || self.depth == MAX_DEPTH {
            return class;
        }
        self.depth += 1;
        let class = self.rewrite(class);
        self.depth -= 1;
        class
    }

    /// Notes that `rule` makes the node being rewritten equal to `node`.
    #[inline]
    pub fn propose(&mut self, rule: RuleId, node: ENode) {
        self.note(rule);
        self.proposals.push(node);
    }

    /// Notes that the instructions of `rule` compute the node being covered.
    #[inline]
    pub fn offer(&mut self, rule: RuleId, values: &[u32]) {
        let mut bindings = [0; MAX_BINDINGS];
        bindings[..values.len()].copy_from_slice(values);
        self.offers.push(Offer { rule, count: values.len() as u8, bindings });
    }

    #[inline]
    fn note(&mut self, rule: RuleId) {
        if let Some(applied) = &mut self.applied {
            applied.push(rule);
        }
    }

    /// The node's class, and whether it is new.
    #[inline]
    fn insert(&mut self, entry: Entry) -> (Class, bool) {
        let id = self.egraph.add(Term::new(&entry.node, |class| self.entries[usize::from(class)].id));
        let is_new = usize::from(id) == self.classes.len();
        if is_new {
            entry.node.args().iter().for_each(|&class| self.entries[usize::from(class)].is_used = true);
            self.classes.push(Class::from(self.entries.len()));
            self.entries.push(Entry { id: Some(id), ..entry });
        }
        (self.classes[usize::from(id)], is_new)
    }

    #[inline]
    fn describe(&self, node: &ENode) -> Entry {
        let anchor = node.args().iter().map(|&class| self.entry(class).anchor).max().unwrap_or(0);
        Entry::new(*node, Facts::of(node.op, node.imm, |at| self.facts(node.args[at])), anchor)
    }

    /// The entry for a node in its canonical order, or the simpler class that it equals.
    fn reduce(&mut self, mut node: ENode) -> Result<Entry, Class> {
        let tables = self.machine.tables;
        let info = tables.node(node.op);
        let rank = |class: Class| (self.constant(class).is_some(), class);
        if info.commutative && rank(node.args[0]) > rank(node.args[1]) {
            node.args.swap(0, 1);
        }
        let entry = self.describe(&node);
        if info.ty == ValueType::I32
            && let Some(value) = entry.facts.constant().or_else(|| self.fold(&node))
        {
            return Err(self.add_constant(value));
        }
        let Some((rule, class)) = (tables.simplify)(self, &node) else { return Ok(entry) };
        self.note(rule);
        Err(class)
    }

    /// The value of a word whose arguments are constants, or that is half of a pair of such.
    fn fold(&self, node: &ENode) -> Option<u32> {
        let whole = if matches!(node.op, op::LOW | op::HIGH) { self.first(node.args[0]) } else { node };
        let mut values = [0; 4];
        for (value, &class) in values.iter_mut().zip(whole.args()) {
            *value = self.constant(class)?;
        }
        let (low, high) = (self.machine.tables.fold)(whole.op, whole.imm, &values)?;
        Some(if node.op == op::HIGH { high } else { low })
    }

    /// Gives a new class its alternatives. The result is that class, or a better one to use in its place.
    fn rewrite(&mut self, class: Class) -> Class {
        let mut members: SmallVec<Class, MAX_MEMBERS> = [class].into();
        let mut matched = 0;
        while let Some(&member) = members.get(matched) {
            matched += 1;
            let (start, node) = (self.proposals.len(), *self.first(member));
            (self.machine.tables.rewrite)(self, &node);
            let outcome = (start..self.proposals.len()).try_for_each(|at| self.admit(self.proposals[at], &mut members));
            self.proposals.truncate(start);
            if let Err(better) = outcome {
                return better;
            }
        }
        class
    }

    /// Makes `node` one of `members`, or fails with the class that replaces theirs.
    fn admit(&mut self, node: ENode, members: &mut SmallVec<Class, MAX_MEMBERS>) -> Result<(), Class> {
        let class = members[0];
        let entry = match self.reduce(node) {
            Ok(entry) => entry,
            // Only an older class or a constant is surely not built on this one.
            Err(other) if other < class || self.constant(other).is_some() => return Err(other),
            Err(_) => return Ok(()),
        };
        if entry.anchor < self.entry(class).anchor {
            return Err(self.add(entry.node));
        }
        if members.len() == MAX_MEMBERS || self.entry(class).is_used || node.args().contains(&class) {
            return Ok(());
        }
        match self.insert(entry) {
            (member, true) => {
                // With no users on either side, egg keeps the first id.
                if let (Some(first), Some(added)) = (self.entry(class).id, self.entry(member).id) {
                    self.egraph.union(first, added);
                }
                let entries = &mut self.entries;
                entries[usize::from(members[members.len() - 1])].next = usize::from(member) as u32;
                entries[usize::from(class)].facts = entries[usize::from(class)].facts.both(entry.facts);
                members.push(member);
                Ok(())
            }
            (other, false) if other < class => Err(other),
            _ => Ok(()),
        }
    }
}
