//! Features, settings, predicates, and the architectures and cores that have them.

use std::collections::BTreeSet;

use super::{Checker, every};
use crate::diagnostic::Diagnostic;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{Kind, Tree};

/// The bits of `thenar_codegen::tables::Predicates`.
const MAX_PREDICATES: usize = 512;

impl Checker {
    pub(super) fn predicates(&mut self, trees: &[Tree]) {
        let always = || Definition::Derived(Logic::All(Vec::new()));
        self.model.predicates.insert("true".to_owned(), Predicate { span: None, definition: always() });
        let mut trees = self.declared(trees, &[Kind::feature, Kind::setting, Kind::predicate]);
        trees.retain(|tree| {
            tree.name().parse::<bool>().is_err() || self.fail(tree.span, "this name is reserved") == Some(())
        });
        let mut spellings = Table::new();
        for tree in &trees {
            let definition = match tree.find(Kind::string) {
                Some(name) => {
                    if let Some(other) = spellings.insert(name.unquoted(), name.span) {
                        self.diagnostics.push(Diagnostic::duplicate(name.span, &name.unquoted(), other));
                    }
                    Definition::Feature { name: name.unquoted(), implies: Vec::new() }
                }
                None => Definition::Setting,
            };
            let span = tree.children[0].span;
            self.add_predicate(tree.name().to_owned(), Predicate { span: Some(span), definition }, span);
        }
        let mut direct = vec![Vec::new(); self.model.predicates.len()];
        for (id, tree) in (1..).zip(&trees) {
            if tree.kind == Kind::predicate {
                let definition = self.logic(&tree.children[1]).map_or_else(always, Definition::Derived);
                self.model.predicates[id].definition = definition;
            } else {
                direct[id] = tree.all(Kind::name).skip(1).filter_map(|name| self.feature(name)).collect();
            }
        }
        for (id, predicate) in self.model.predicates.values_mut().enumerate() {
            let (mut found, mut pending) = (BTreeSet::new(), direct[id].clone());
            while let Some(next) = pending.pop() {
                if next != id && found.insert(next) {
                    pending.extend(&direct[next]);
                }
            }
            if let Definition::Feature { implies, .. } = &mut predicate.definition {
                implies.extend(found);
            }
        }
        let uses = |id: PredicateId| match &self.model.predicates[id].definition {
            Definition::Derived(logic) => logic.mentioned(),
            _ => Vec::new(),
        };
        for id in post_order(direct.len(), &uses).1 {
            self.model.predicates[id].definition = always();
            self.error(trees[id - 1].children[0].span, format!("`{}` depends on itself", trees[id - 1].name()));
        }
    }

    fn add_predicate(&mut self, name: String, predicate: Predicate, span: Span) -> PredicateId {
        if self.model.predicates.len() == MAX_PREDICATES {
            self.error(span, format!("there are more than {MAX_PREDICATES} predicates and distinct requirements"));
        }
        self.model.predicates.insert_full(name, predicate).0
    }

    fn feature(&mut self, name: &Tree) -> Option<PredicateId> {
        let id = self.look_up(name, "feature", |model| &model.predicates)?;
        match self.model.predicates[id].definition {
            Definition::Feature { .. } => Some(id),
            _ => self.fail(name.span, format!("`{}` is not a feature", name.text())),
        }
    }

    pub(super) fn logic(&mut self, tree: &Tree) -> Option<Logic> {
        match (tree.kind, &tree.children[..]) {
            (Kind::name, _) if tree.text() == "false" => Some(Logic::Not(Box::new(Logic::Is(ALWAYS)))),
            (Kind::name, _) => self.look_up(tree, "predicate", |model| &model.predicates).map(Logic::Is),
            (Kind::unary, [inner]) if tree.text().starts_with('!') => Some(Logic::Not(Box::new(self.logic(inner)?))),
            (Kind::expression, [left, operator, right]) if matches!(operator.text(), "&&" | "||") => {
                let parts = every([left, right].into_iter().map(|part| self.logic(part)))?;
                Some(if operator.text() == "&&" { Logic::All(parts) } else { Logic::Any(parts) })
            }
            _ => self.fail(tree.span, "expected predicates joined by `!`, `&&` and `||`"),
        }
    }

    fn spell(&self, logic: &Logic) -> String {
        let join = |parts: &[Logic], with| Vec::from_iter(parts.iter().map(|part| self.spell(part))).join(with);
        match logic {
            Logic::Is(id) => name_of(&self.model.predicates, *id).to_owned(),
            Logic::Not(inner) => format!("!{}", self.spell(inner)),
            Logic::All(parts) => format!("({})", join(parts, " && ")),
            Logic::Any(parts) => format!("({})", join(parts, " || ")),
        }
    }

    /// The predicate that holds where `logic` does.
    pub(super) fn intern(&mut self, logic: Logic, span: Span) -> PredicateId {
        let name = self.spell(&logic);
        let known = self.model.predicates.get_index_of(&name);
        known.unwrap_or_else(|| {
            self.add_predicate(name, Predicate { span: None, definition: Definition::Derived(logic) }, span)
        })
    }

    /// The predicate that holds where all of `requirement` do.
    pub(super) fn conjunction(&mut self, requirement: &Requirement, span: Span) -> PredicateId {
        match requirement.len() {
            0 | 1 => requirement.first().copied().unwrap_or(ALWAYS),
            _ => self.intern(Logic::All(requirement.iter().copied().map(Logic::Is).collect()), span),
        }
    }

    /// What the `requires` among the children of `tree` ask for.
    pub(super) fn requirement(&mut self, tree: &Tree) -> Requirement {
        let conjuncts = tree.within(Kind::requires).flat_map(Tree::conjuncts);
        let ids = conjuncts.filter_map(|part| self.logic(part).map(|logic| self.intern(logic, part.span)));
        ids.filter(|&id| id != ALWAYS).collect()
    }

    pub(super) fn cores(&mut self, trees: &[Tree]) {
        let assumptions = trees.iter().filter(|tree| tree.kind == Kind::assumption);
        self.model.assumptions = assumptions.filter_map(|tree| self.logic(&tree.children[0])).collect();
        for tree in self.declared(trees, &[Kind::architecture]) {
            let core = self.core(tree, tree.children[0].unquoted());
            self.model.architectures.insert(tree.children[0].unquoted(), core);
        }
        for tree in self.declared(trees, &[Kind::core]) {
            let core = self.core(tree, tree.children[1].unquoted());
            if !self.model.architectures.contains_key(&core.architecture) {
                let (span, known) = (tree.children[1].span, self.model.architectures.keys().map(String::as_str));
                self.diagnostics.push(Diagnostic::unknown(span, "architecture", &core.architecture, known));
            }
            self.model.cores.insert(tree.children[0].unquoted(), core);
        }
    }

    fn core(&mut self, tree: &Tree, architecture: String) -> Core {
        let (mut features, mut fields) = (BTreeSet::new(), Vec::new());
        for field in tree.within(Kind::block) {
            if field.kind == Kind::field && field.name() == "features" {
                features.extend(field.children[1..].iter().filter_map(|name| self.feature(name)));
            } else if let Some(value) = self.field_value(field).and_then(|value| self.constant(value)) {
                fields.push((field.name().to_owned(), value));
            }
        }
        for id in features.clone() {
            if let Definition::Feature { implies, .. } = &self.model.predicates[id].definition {
                features.extend(implies);
            }
        }
        if let Some(base) = self.model.architectures.get(&architecture) {
            features.extend(&base.features);
            fields.extend(base.fields.iter().cloned());
        }
        Core { span: tree.children[0].span, architecture, features: features.into_iter().collect(), fields }
    }

    /// The value of a field that has exactly one.
    pub(super) fn field_value<'t>(&mut self, field: &'t Tree) -> Option<&'t Tree> {
        match &field.children[..] {
            [_, value] if field.kind == Kind::field => Some(value),
            _ => self.fail(field.span, "expected a name and one value"),
        }
    }
}
