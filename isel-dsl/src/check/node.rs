//! Nodes, and where they are legal.

use super::expression::Scope;
use super::{Checker, every};
use crate::model::*;
use crate::syntax::{Kind, Tree};

/// The most values that a node takes.
const MAX_VALUES: usize = 4;

const TYPES: &[(&str, Type)] = &[
    ("i32", Type::I32),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("pair", Type::Pair),
    ("flags", Type::Flags),
    ("int", Type::Int),
    ("symbol", Type::Symbol),
    ("slot", Type::Slot),
];

const PROPERTIES: &[(&str, Option<Property>)] = &[
    ("commutative", None),
    ("optional", None),
    ("load", Some(Property::Load)),
    ("store", Some(Property::Store)),
    ("effect", Some(Property::Effect)),
    ("status", Some(Property::Effect)),
    ("call", Some(Property::Call)),
    ("branch", Some(Property::Branch)),
];

/// The heads of terms that are neither nodes nor instructions.
pub(super) const SPECIAL_TERMS: &[&str] = &["pair", "when", "frame_base"];

impl Checker {
    pub(super) fn nodes(&mut self, trees: &[Tree]) {
        for tree in self.declared_after_prelude(trees, Kind::node) {
            match self.node(tree) {
                Some(node) => drop(self.model.nodes.insert(tree.name().to_owned(), node)),
                None => drop(self.broken.insert(tree.name().to_owned())),
            }
        }
        let mut places = vec![Vec::new(); self.model.nodes.len()];
        let mut lines: Vec<&Tree> = trees.iter().filter(|tree| tree.kind == Kind::legal).collect();
        lines.sort_by_key(|&tree| tree.text());
        for tree in lines {
            let logic = tree.within(Kind::condition).find_map(|it| self.logic(it)).unwrap_or(Logic::Is(ALWAYS));
            for name in tree.all(Kind::name) {
                match self.look_up(name, "node", |model| &model.nodes) {
                    Some(id) if self.model.nodes[id].legal.is_none() => places[id].push(logic.clone()),
                    Some(_) => {
                        self.error(name.span, format!("`{}` is not optional, so it is always legal", name.text()))
                    }
                    None => {}
                }
            }
        }
        for (id, mut places) in places.into_iter().enumerate().filter(|(_, places)| !places.is_empty()) {
            let logic = if places.len() == 1 { places.remove(0) } else { Logic::Any(places) };
            self.model.nodes[id].legal = Some(self.intern(logic, self.model.nodes[id].span));
        }
    }

    fn ty(&mut self, name: &Tree) -> Option<Type> {
        self.model.enums.get_index_of(name.text()).map(Type::Enum).or_else(|| self.keyword(name, "type", TYPES))
    }

    fn node(&mut self, tree: &Tree) -> Option<Node> {
        let (span, mut scope) = (tree.children[0].span, Scope::default());
        if SPECIAL_TERMS.contains(&tree.name()) {
            return self.fail(span, format!("`{}` is reserved", tree.name()));
        }
        let parameters = every(tree.within(Kind::signature).map(|typed| {
            let [name, ty] = &typed.children[..] else { return self.fail(typed.span, "expected a name and one type") };
            self.ty(ty).map(|ty| self.parameter(name, ty, &mut scope))
        }));
        let ty = tree.within(Kind::result).next().map_or(Some(Type::Unit), |name| self.ty(name));
        let has = |word: &str| tree.within(Kind::properties).any(|name| name.text() == word);
        let properties = tree.within(Kind::properties).filter_map(|name| self.keyword(name, "property", PROPERTIES)?);
        let mut node = Node {
            span,
            properties: properties.collect(),
            is_generic: self.is_prelude(tree),
            parameters: parameters.map(|_| scope.variables.clone())?,
            ty: ty?,
            commutative: has("commutative"),
            only_status: has("status") && !["load", "store", "effect", "call", "branch"].into_iter().any(has),
            legal: (!has("optional")).then_some(ALWAYS),
            meaning: Vec::new(),
        };
        let values: Vec<Type> = node.values().map(|at| node.parameters[at].ty).collect();
        if values.len() > MAX_VALUES || node.parameters.len() > values.len() + 1 {
            return self.fail(span, format!("a node takes at most {MAX_VALUES} values and one immediate"));
        }
        if node.ty.is_immediate() || node.ty == Type::Unit && node.is_pure() {
            return self.fail(span, "a node gives a value or has an effect");
        }
        if node.commutative && (values.len() < 2 || values[0] != values[1]) {
            return self.fail(span, "a commutative node starts with two values of one type");
        }
        if let Some(meaning) = tree.within(Kind::meaning).next() {
            let halves = if matches!(node.ty, Type::Pair | Type::F64) { &[Some(0), Some(1)][..] } else { &[None] };
            node.meaning = every(halves.iter().map(|&half| self.half(meaning, half, &mut scope))).unwrap_or_default();
        }
        Some(node)
    }
}
