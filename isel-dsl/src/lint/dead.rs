//! Predicates that hold on no subtarget, and rules that can never fire.

use std::collections::HashMap;

use crate::diagnostic::Diagnostic;
use crate::model::*;

pub(super) fn predicates(model: &Model, subtargets: &Subtargets<'_>) -> Vec<Diagnostic> {
    let holds: Vec<bool> = (0..model.predicates.len()).map(|id| subtargets.can_hold(&Logic::Is(id))).collect();
    let is_reported = |id: &PredicateId| !holds[*id] && model.predicates[*id].span.is_some();
    let declared = model.predicates.values().enumerate().filter_map(|(id, predicate)| Some((id, predicate.span?)));
    let forms = model.instructions.values().flat_map(|record| &record.forms);
    let forms =
        forms.filter(|form| !form.format.requires.iter().any(is_reported)).map(|form| (form.predicate, form.span));
    let report = |(id, span)| {
        Diagnostic::new(span, format!("no core satisfies `{}`", name_of(&model.predicates, id)))
            .with_help("correct the requirement, or give a core the features that it needs")
    };
    declared.chain(forms).filter(|&(id, _)| !holds[id]).map(report).collect()
}

/// The prelude's rules serve every target, and a plain rule comes unasked, so neither is reported.
pub(super) fn rules(model: &Model, subtargets: &Subtargets<'_>) -> Vec<Diagnostic> {
    let is_written = |rule: &Rule| !rule.is_plain && !model.sources.written(rule.span).0.is_prelude;
    let always_replaces = |rule: &Rule| {
        matches!(rule.action, Action::Simplify(_))
            && rule.condition.is_none()
            && rule.requires.as_ref().is_some_and(Requirement::is_empty)
    };
    let replacing: Vec<(&String, &Rule)> = model.rules.iter().filter(|(_, rule)| always_replaces(rule)).collect();
    let findings = model.rules.iter().filter(|(_, rule)| is_written(rule)).filter_map(|(name, rule)| {
        let never = |reason: &str, help: &str| {
            Diagnostic::new(rule.span, format!("`{name}` can never fire: {reason}")).with_help(help)
        };
        if !subtargets.can_hold(&model.where_rule_exists(rule)) {
            let reason = "no core has its nodes and its instructions together with what it requires";
            return Some(never(reason, "compare its `requires` with those of its instructions and the `legal` lines"));
        }
        if rule.condition.as_ref().is_some_and(|condition| is_false(model, condition)) {
            return Some(never("its condition is always false", "correct the condition"));
        }
        if let Some(step) = step_without_form(model, subtargets, rule) {
            let reason =
                format!("no form of `{}` takes its immediates", name_of(&model.instructions, step.instruction));
            return Some(never(&reason, "look at the widths of the form's fields"));
        }
        let mut shadow = None;
        rule.pattern.visit(&mut |part| {
            // At the root, the first by name of two rules that replace a node wins.
            let competes = std::ptr::eq(part, &rule.pattern) && matches!(rule.action, Action::Simplify(_));
            let mut others = replacing.iter().filter(|other| !competes || other.0 < name);
            shadow = shadow.or_else(|| others.find(|other| covers(model, &other.1.pattern, part, &mut HashMap::new())));
        });
        let (other, declared) = shadow?;
        let finding = never(&format!("`{other}` replaces what it matches first"), "remove the rule");
        Some(Diagnostic { related: Some((declared.span, "this one applies first")), ..finding })
    });
    findings.collect()
}

fn is_false(model: &Model, condition: &Expr) -> bool {
    match condition {
        Expr::Apply(Operator::And, parts) => parts.iter().any(|part| is_false(model, part)),
        _ => model.constant(condition) == Some(0),
    }
}

/// A step whose immediates are all constants, and which has no form for them where the rule exists.
fn step_without_form<'r>(model: &Model, subtargets: &Subtargets<'_>, rule: &'r Rule) -> Option<&'r Step> {
    let Action::Cover { bindings, steps, .. } = &rule.action else { return None };
    let is_constant = |source: &Source| match source {
        Source::Immediate(at) => matches!(&bindings[*at], Binding::Immediate(expr) if model.constant(expr).is_some()),
        _ => true,
    };
    steps.iter().filter(|step| step.operands.iter().all(is_constant)).find(|step| {
        let forms = Logic::any_form(model.fitting_forms(step, bindings, &|_, _| 0));
        !subtargets.can_hold(&Logic::All(vec![forms, model.where_rule_exists(rule)]))
    })
}

/// Whether `general` matches all that `special` does.
fn covers<'p>(
    model: &Model,
    general: &Pattern,
    special: &'p Pattern,
    bound: &mut HashMap<VariableId, &'p Pattern>,
) -> bool {
    match (general, special.unnamed()) {
        (Pattern::Any, _) => true,
        (Pattern::Bind(id, inner), _) => match bound.insert(*id, special) {
            Some(first) => first == special && matches!(special, Pattern::Bind(..) | Pattern::Number(_)),
            None => covers(model, inner, special, bound),
        },
        (Pattern::Node(node, parts), Pattern::Node(other, given)) if node == other => {
            let mut orders = vec![Vec::from_iter(given)];
            if model.nodes[*node].commutative
                && let [a, b, ..] = Vec::from_iter(model.nodes[*node].values())[..]
            {
                orders.push(orders[0].clone());
                orders[1].swap(a, b);
            }
            let before = bound.clone();
            orders.into_iter().any(|given| {
                bound.clone_from(&before);
                parts.iter().zip(given).all(|(part, given)| covers(model, part, given, bound))
            })
        }
        (Pattern::Number(a), Pattern::Number(b)) => a == b,
        _ => false,
    }
}
