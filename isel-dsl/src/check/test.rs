//! `test` blocks.

use super::expression::{Context, Scope};
use super::{Checker, every};
use crate::diagnostic::Diagnostic;
use crate::model::*;
use crate::syntax::{Kind, Tree};

impl Checker {
    pub(super) fn tests(&mut self, trees: &[Tree]) {
        for tree in self.declared(trees, &[Kind::test]) {
            let (span, core) = (tree.children[1].span, tree.children[1].unquoted());
            if !self.model.all_cores().any(|(name, _)| *name == core) {
                let known = self.model.all_cores().map(|(name, _)| name.as_str());
                self.diagnostics.push(Diagnostic::unknown(span, "core", &core, known));
            }
            let with = tree.all(Kind::name).skip(1);
            let with: Vec<_> = with.filter_map(|name| self.look_up(name, "predicate", |it| &it.predicates)).collect();
            for case in tree.all(Kind::case) {
                let mut scope = Scope::new(Context::Rule);
                let pattern = self.node_pattern(&case.children[0], true, &mut scope);
                let names = case.all(Kind::name);
                let expected = every(names.map(|name| self.look_up(name, "instruction", |it| &it.instructions)));
                if let Some(((pattern, _), expected)) = pattern.zip(expected) {
                    let (name, core, with) = (tree.name().to_owned(), core.clone(), with.clone());
                    let (span, variables) = (case.span, scope.variables);
                    self.model.tests.push(Test { span, name, core, with, variables, pattern, expected });
                }
            }
        }
    }
}
