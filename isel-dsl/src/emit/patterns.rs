//! The left sides of the rules as one text, in the format that `thenar_codegen::select::Patterns` states.
//!
//! A text costs the Rust compiler and the program's start nothing, unlike a second matcher or a table of references.

use std::collections::HashMap;

use crate::model::*;
use crate::syntax::Kind;

pub(super) fn text(model: &Model) -> String {
    let written = model.trees.iter().filter(|tree| tree.kind == Kind::equality);
    let conditions = written
        .filter_map(|tree| Some((tree.name(), tree.find(Kind::condition)?.text().strip_prefix("if")?.trim_start())));
    let conditions: HashMap<&str, &str> = conditions.collect();
    let line = |(name, rule): (&String, &Rule)| {
        let mut words = Vec::new();
        push_words(model, &rule.pattern, &mut words);
        let requires = rule.requires.as_ref().map(|all| Vec::from_iter(all.iter().map(usize::to_string)).join(" "));
        let lines = conditions.get(name.as_str()).into_iter().flat_map(|text| text.lines());
        let condition = Vec::from_iter(lines.filter_map(|line| line.split("//").next()).map(str::trim)).join(" ");
        format!("{};{};{condition}\n", words.join(" "), requires.as_deref().unwrap_or("-"))
    };
    model.rules.iter().map(line).collect()
}

fn push_words(model: &Model, pattern: &Pattern, words: &mut Vec<String>) {
    match pattern {
        Pattern::Any => words.push("_".to_owned()),
        Pattern::Number(value) => words.push(format!("={value}")),
        Pattern::Bind(id, inner) => {
            words.push(format!("v{id}"));
            push_words(model, inner, words);
        }
        Pattern::Node(id, parts) => {
            // Operator 0 is the opaque value.
            words.push(format!("n{}", id + 1));
            let node = &model.nodes[*id];
            node.immediate().into_iter().chain(node.values()).for_each(|at| push_words(model, &parts[at], words));
        }
    }
}
