//! What the editor shows for a name, in Markdown: its declaration and documentation, then what the model knows of it.

use super::index::{Index, Name};
use crate::model::*;
use crate::syntax::Kind;

/// The most declarations that are shown for a name in a family.
const MAX_DECLARATIONS: usize = 4;

pub(super) fn text(index: &Index, model: Option<&Model>, file: usize, offset: usize) -> Option<String> {
    let related = index.related(file, offset);
    let mut parts: Vec<String> =
        related.into_iter().filter_map(|name| describe(index, model, name)).take(MAX_DECLARATIONS).collect();
    parts.dedup();
    (!parts.is_empty()).then(|| parts.join("\n\n---\n\n"))
}

fn describe(index: &Index, model: Option<&Model>, name: &Name) -> Option<String> {
    let (kind, span) = name.defines?;
    let text = &index.files[&span.source].text;
    let above = text[..span.start].trim_end().lines().rev().map_while(|line| line.trim().strip_prefix("///"));
    let mut documentation: Vec<&str> = above.map(str::trim).filter(|_| kind != "variable").collect();
    documentation.reverse();
    let whole = &text[span.start..span.end];
    let shown = if matches!(kind, "instruction" | "family") {
        whole.lines().next()?.trim_end_matches([' ', '{'])
    } else {
        whole
    };
    let facts = model.and_then(|model| facts(model, kind, &name.text)).unwrap_or_default();
    let parts = [format!("{kind} `{}`\n```isle\n{shown}\n```", name.text), documentation.join(" "), facts];
    Some(Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n"))
}

fn facts(model: &Model, kind: &str, name: &str) -> Option<String> {
    let (details, exists) = match kind {
        "instruction" => {
            let record = model.instructions.get(name)?;
            let forms = record.forms.iter().map(|form| format!("- {}\n", describe_form(model, record, form)));
            (format!("Cycles: {}\n\n{}\n", record.cycles, String::from_iter(forms)), Logic::any_form(&record.forms))
        }
        "rule" => {
            let rule = model.rules.get(name)?;
            let cost = match &rule.action {
                Action::Cover { steps, .. } => {
                    let cycles: u32 = steps.iter().map(|it| u32::from(model.instructions[it.instruction].cycles)).sum();
                    format!("Instructions: {}. Cycles: {cycles}\n\n", steps.len())
                }
                _ => String::new(),
            };
            (cost, model.where_rule_exists(rule))
        }
        "node" => (String::new(), Logic::Any(model.nodes.get(name)?.legal.map(Logic::Is).into_iter().collect())),
        "predicate" => (String::new(), Logic::Is(model.predicates.get_index_of(name)?)),
        _ => return None,
    };
    let mut cores: Vec<String> = model.subtargets().satisfying(&exists).map(|subtarget| subtarget.core).collect();
    cores.retain(|core| model.cores.contains_key(core));
    let cores = match cores.len() {
        count if count == model.cores.len() => "all".to_owned(),
        0 => "none".to_owned(),
        _ => cores.join(", "),
    };
    Some(format!("{details}Cores: {cores}"))
}

fn describe_form(model: &Model, record: &Instruction, form: &Form) -> String {
    let cost = format!("{} bytes, requires `{}`", form.format.bytes, name_of(&model.predicates, form.predicate));
    if record.is(Property::Pseudo) {
        return format!("pseudo: {cost}");
    }
    // A form's `where` names are numbered for that form alone, so they are read from its text.
    let trees = model.trees.iter().flat_map(|tree| tree.within(Kind::block));
    let written = trees.filter(|tree| tree.span == form.span).flat_map(|tree| &tree.children);
    let shown = written.filter(|part| matches!(part.kind, Kind::string | Kind::bits));
    let shown: Vec<String> = shown.map(|part| Vec::from_iter(part.text().split_whitespace()).join(" ")).collect();
    format!("`{}`: {cost}", shown.join(" = "))
}
