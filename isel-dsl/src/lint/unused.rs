//! Variables that are bound and never read. One in a family counts as read if any expansion reads it.

use indexmap::IndexMap;

use crate::diagnostic::Diagnostic;
use crate::model::Model;
use crate::source::Span;
use crate::syntax::{Kind, Tree};

pub(super) fn variables(model: &Model) -> Vec<Diagnostic> {
    // By where it is written: the first binding, if no expansion has read it so far.
    let mut unread: IndexMap<Span, Option<(&Tree, &str)>> = IndexMap::new();
    let forms = model.trees.iter().flat_map(|tree| tree.within(Kind::block));
    for tree in model.trees.iter().chain(forms) {
        let help = match tree.kind {
            Kind::equality => "write `_` for a value that does not matter",
            Kind::form => "remove it",
            Kind::function | Kind::constant | Kind::node | Kind::means => "remove it, or start its name with `_`",
            _ => continue,
        };
        let (bound, mentioned) = names(model, tree);
        for name in bound.into_iter().filter(|name| !name.text().starts_with('_')) {
            let text = name.text();
            let is_printed =
                |syntax: &Tree| ["}", ":"].iter().any(|end| syntax.text().contains(&format!("{{{text}{end}")));
            let is_read = mentioned.iter().filter(|other| other.text() == text).count() > 1
                || tree.find(Kind::string).is_some_and(is_printed);
            let entry = unread.entry(model.sources.written(name.span).1).or_insert(Some((name, help)));
            *entry = entry.filter(|_| !is_read);
        }
    }
    let report = |(name, help): (&Tree, &str)| {
        Diagnostic::new(name.span, format!("`{}` is never used", name.text())).with_help(help)
    };
    unread.into_values().flatten().map(report).collect()
}

/// The names that a declaration or field binds, and all that could be variables, the bound ones included.
fn names<'t>(model: &Model, tree: &'t Tree) -> (Vec<&'t Tree>, Vec<&'t Tree>) {
    let (mut bound, mut mentioned, mut heads) = (Vec::new(), Vec::new(), Vec::new());
    tree.visit(&mut |part| match part.kind {
        Kind::name if !heads.contains(&part.span) => mentioned.push(part),
        Kind::application | Kind::reference | Kind::equality | Kind::function => heads.push(part.children[0].span),
        Kind::member => heads.extend(part.children.iter().map(|name| name.span)),
        Kind::parameters => bound.extend(&part.children),
        Kind::let_term => bound.extend(&part.children[0].children),
        Kind::naming | Kind::derived => bound.push(&part.children[0]),
        _ => {}
    });
    if tree.kind == Kind::equality {
        let variables = &model.rules[tree.name()].variables;
        bound = mentioned.iter().copied().filter(|name| variables.iter().any(|it| it.span == name.span)).collect();
    }
    (bound, mentioned)
}
