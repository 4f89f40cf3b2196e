//! From files to a flat list of declarations, with all families expanded.

mod expand;
mod parse;

use std::sync::Arc;

use crate::source::Span;
pub(crate) use expand::{Declarations, Unsaved, expand, list};
pub(crate) use parse::Rule as Kind;
#[cfg(feature = "command")]
pub(crate) use parse::{DECLARATIONS, FIELDS};

/// A node of the syntax tree. An `expression` has three children: two operands around an operator. The `block` of a
/// record has its fields as children, once it is expanded.
#[derive(Clone, Debug)]
pub(crate) struct Tree {
    pub kind: Kind,
    pub span: Span,
    pub children: Vec<Tree>,
    source: Arc<str>,
}

impl Tree {
    pub fn text(&self) -> &str {
        &self.source[self.span.start..self.span.end]
    }

    /// The contents of a `string`.
    pub fn unquoted(&self) -> String {
        let text = self.text();
        text[1..text.len() - 1].replace("\\\"", "\"").replace("\\t", "\t")
    }

    /// What a declaration or field is called: the text of its first child.
    pub fn name(&self) -> &str {
        self.children[0].text()
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Tree> {
        self.children.iter().filter(move |child| child.kind == kind)
    }

    pub fn find(&self, kind: Kind) -> Option<&Tree> {
        self.all(kind).next()
    }

    /// The children of the children of this kind.
    pub fn within(&self, kind: Kind) -> impl Iterator<Item = &Tree> {
        self.all(kind).flat_map(|child| &child.children)
    }

    /// Calls `visitor` on it and on all its parts.
    pub fn visit<'t>(&'t self, visitor: &mut dyn FnMut(&'t Tree)) {
        visitor(self);
        self.children.iter().for_each(|child| child.visit(visitor));
    }

    /// The terms that `&&` joins.
    pub fn conjuncts(&self) -> Vec<&Tree> {
        match &self.children[..] {
            [left, and, right] if self.kind == Kind::expression && and.text() == "&&" => {
                [left.conjuncts(), right.conjuncts()].concat()
            }
            _ => vec![self],
        }
    }
}
