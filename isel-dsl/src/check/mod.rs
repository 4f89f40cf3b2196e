//! Resolves names and checks types, turning declarations into a [`Model`].
//!
//! A step that gives `None` has reported why. Declarations are taken in the order of their names, so that no number
//! depends on where one is written.

mod expression;
mod form;
mod instruction;
mod node;
mod plan;
mod predicate;
mod pseudo;
mod register;
mod rule;
mod term;
mod test;

use indexmap::IndexSet;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::model::{Model, Table};
use crate::source::Span;
use crate::syntax::{Declarations, Kind, Tree};

/// Names that Rust cannot spell, even as raw identifiers.
const UNSPELLABLE: &[&str] = &["_", "self", "Self", "super", "crate"];

/// The most nodes, instructions or rules: their numbers have 16 bits, and one is reserved.
const MAX_DECLARATIONS: usize = u16::MAX as usize - 1;

struct Checker {
    model: Model,
    diagnostics: Vec<Diagnostic>,
    /// The names of declarations with a mistake. Their uses are not reported as well.
    broken: IndexSet<String>,
}

pub(crate) fn check(declarations: Declarations) -> Result<Model, Diagnostics> {
    let Declarations { sources, trees, mistakes, files, .. } = declarations;
    if files.is_empty() && !mistakes.diagnostics.is_empty() {
        return Err(Diagnostics::new(sources, mistakes.diagnostics));
    }
    let model = Model { sources, files, ..Model::default() };
    let mut checker = Checker { model, diagnostics: mistakes.diagnostics, broken: mistakes.broken };
    checker.enums(&trees);
    checker.functions(&trees);
    checker.predicates(&trees);
    checker.cores(&trees);
    checker.registers(&trees);
    checker.nodes(&trees);
    checker.instructions(&trees);
    checker.rules(&trees);
    checker.tests(&trees);
    let Checker { mut model, diagnostics, .. } = checker;
    model.trees = trees;
    if diagnostics.is_empty() { Ok(model) } else { Err(Diagnostics::new(model.sources, diagnostics)) }
}

/// Like collecting into an `Option`, but goes on after a failure, so that every mistake is reported.
fn every<T>(items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    items.collect::<Vec<_>>().into_iter().collect()
}

impl Checker {
    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::new(span, message));
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Option<T> {
        self.error(span, message);
        None
    }

    fn unknown<T>(&mut self, name: &Tree, what: &str, known: Vec<String>) -> Option<T> {
        if !self.broken.contains(name.text()) {
            self.diagnostics.push(Diagnostic::unknown(name.span, what, name.text(), known.iter().map(String::as_str)));
        }
        None
    }

    /// The index of `name` in a table of the model.
    fn look_up<T>(&mut self, name: &Tree, what: &str, table: fn(&Model) -> &Table<T>) -> Option<usize> {
        let found = table(&self.model).get_index_of(name.text());
        found.or_else(|| self.unknown(name, what, table(&self.model).keys().cloned().collect()))
    }

    /// What `name` stands for among a few fixed words.
    fn keyword<T: Copy>(&mut self, name: &Tree, what: &str, words: &[(&str, T)]) -> Option<T> {
        let found = words.iter().find(|(word, _)| *word == name.text()).map(|&(_, meaning)| meaning);
        found.or_else(|| self.unknown(name, what, words.iter().map(|(word, _)| (*word).to_owned()).collect()))
    }

    fn count(&mut self, tree: &Tree, what: &str, expected: usize, found: usize) -> Option<()> {
        if expected == found {
            return Some(());
        }
        let plural = if expected == 1 { "" } else { "s" };
        self.fail(tree.span, format!("`{}` takes {expected} {what}{plural}, found {found}", tree.name()))
    }

    fn is_prelude(&self, tree: &Tree) -> bool {
        self.model.sources.written(tree.span).0.is_prelude
    }

    /// Checks a name that the generated Rust has too.
    fn spellable(&mut self, name: &Tree) {
        if UNSPELLABLE.contains(&name.text()) {
            self.error(name.span, format!("`{}` is reserved", name.text()));
        }
    }

    /// The declarations of these kinds, which share a name space, in the order of their names.
    fn declared<'t>(&mut self, trees: &'t [Tree], kinds: &[Kind]) -> Vec<&'t Tree> {
        let mut found: Vec<&Tree> = trees.iter().filter(|tree| kinds.contains(&tree.kind)).collect();
        found.sort_by_key(|&tree| tree.name());
        found.dedup_by(|later, first| {
            let is_same = later.name() == first.name();
            if is_same {
                let duplicate = Diagnostic::duplicate(later.children[0].span, later.name(), first.children[0].span);
                self.diagnostics.push(duplicate);
            }
            is_same
        });
        found.iter().for_each(|tree| self.spellable(&tree.children[0]));
        if let Some(tree) = found.get(MAX_DECLARATIONS) {
            self.error(tree.span, format!("there are more than {MAX_DECLARATIONS} declarations of this kind"));
        }
        found
    }

    /// The same, but the prelude's come first and as written, since `thenar-codegen` has constants for them.
    fn declared_after_prelude<'t>(&mut self, trees: &'t [Tree], kind: Kind) -> Vec<&'t Tree> {
        let mut found = self.declared(trees, &[kind]);
        let position = |tree: &Tree| trees.iter().position(|other| std::ptr::eq(other, tree));
        found.sort_by_cached_key(|tree| self.is_prelude(tree).then(|| position(tree)).flatten().unwrap_or(usize::MAX));
        found
    }
}
