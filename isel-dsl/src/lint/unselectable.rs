//! Nodes that are legal on a subtarget which has no instructions for them.
//!
//! A node must be selectable whatever its arguments are, so only rules whose patterns ask nothing of those count. Its
//! immediate is tried with every member of its enum, or with boundary numbers.

use std::collections::HashMap;

use crate::diagnostic::Diagnostic;
use crate::model::*;

/// How many rules deep the search follows the nodes that rules make; the e-graph's own limit.
const MAX_DEPTH: u32 = 3;

struct Search<'m> {
    model: &'m Model,
    /// By node, the rules that take any arguments.
    general: Vec<Vec<&'m Rule>>,
    known: HashMap<(NodeId, u32, u32), Logic>,
}

pub(super) fn nodes(model: &Model, subtargets: &Subtargets<'_>) -> Vec<Diagnostic> {
    let mut search = Search { model, general: vec![Vec::new(); model.nodes.len()], known: HashMap::new() };
    for rule in model.rules.values().filter(|rule| takes_any_arguments(rule)) {
        search.general[rule.root].push(rule);
    }
    let findings = model.nodes.iter().enumerate().filter_map(|(id, (name, node))| {
        // Only the target's Rust knows where it makes a node of its own, unless a `legal` line says.
        let legal = node.legal.filter(|&legal| node.is_generic || legal != ALWAYS)?;
        let immediates = match node.immediate().map(|at| node.parameters[at].ty) {
            Some(Type::Enum(id)) => {
                model.enums[id].members.iter().map(|(name, it)| (it.0, format!(" {name}"))).collect()
            }
            Some(Type::Int) => super::boundary_numbers().into_iter().map(|it| (it, format!(" {it:#x}"))).collect(),
            _ => vec![(0, String::new())],
        };
        immediates.into_iter().filter(|(_, shown)| is_written(name, shown.trim())).find_map(|(immediate, shown)| {
            let goal = Logic::All(vec![Logic::Is(legal), Logic::Not(Box::new(search.selectable(id, immediate, 0)))]);
            let subtarget = model.describe(&subtargets.satisfying(&goal).next()?);
            let message =
                format!("{subtarget} cannot select `({name}{shown} ...)` of type `{}`", model.type_name(node.ty));
            let or_narrow = if legal == ALWAYS { "" } else { ", or narrow its `legal` line" };
            Some(
                Diagnostic::new(node.span, message)
                    .with_help(format!("add a rule that takes any arguments{or_narrow}")),
            )
        })
    });
    findings.collect()
}

/// Whether the legaliser writes the node with this member of its enum, as the prelude states.
fn is_written(node: &str, member: &str) -> bool {
    node != "icmp64" || matches!(member, "ult" | "uge" | "slt" | "sge")
}

fn takes_any_arguments(rule: &Rule) -> bool {
    let Pattern::Node(_, parts) = &rule.pattern else { return false };
    parts.iter().enumerate().all(|(at, part)| match part.unnamed() {
        Pattern::Any => *part == Pattern::Any || !parts[..at].contains(part),
        inner => matches!(inner, Pattern::Number(_)),
    })
}

impl Search<'_> {
    /// Where the node with this immediate can be selected.
    fn selectable(&mut self, node: NodeId, immediate: u32, depth: u32) -> Logic {
        if matches!(name_of(&self.model.nodes, node), "low" | "high") {
            return Logic::Is(ALWAYS);
        }
        if let Some(known) = self.known.get(&(node, immediate, depth)) {
            return known.clone();
        }
        let rules = if depth > MAX_DEPTH { Vec::new() } else { self.general[node].clone() };
        let logic = Logic::Any(rules.into_iter().filter_map(|rule| self.by_rule(rule, immediate, depth)).collect());
        self.known.insert((node, immediate, depth), logic.clone());
        logic
    }

    fn by_rule(&mut self, rule: &Rule, immediate: u32, depth: u32) -> Option<Logic> {
        let (model, Pattern::Node(_, parts)) = (self.model, &rule.pattern) else { return None };
        let read = |_, aspect| match aspect {
            Aspect::Value => immediate,
            _ => u32::from(aspect == Aspect::SignBits),
        };
        if parts.iter().any(|part| matches!(part.unnamed(), Pattern::Number(wanted) if *wanted != immediate))
            || rule.condition.as_ref().is_some_and(|condition| model.evaluate(condition, &read) == 0)
        {
            return None;
        }
        let (mut needs, mut made) = (vec![Logic::of(rule.requires.as_ref()?)], Vec::new());
        match &rule.action {
            Action::Simplify(_) | Action::Rewrite(..) => made.push(&rule.term),
            Action::Cover { bindings, steps, .. } => {
                for step in steps {
                    let forms = model.fitting_forms(step, bindings, &read);
                    forms.first()?;
                    needs.push(Logic::any_form(forms));
                }
                made.extend(
                    bindings.iter().filter_map(|it| if let Binding::Class(term) = it { Some(term) } else { None }),
                );
            }
        }
        for term in made {
            term.visit(&mut |part| {
                let Term::Node(node, parts) = part else { return };
                let immediate = match model.nodes[*node].immediate().map(|at| &parts[at]) {
                    Some(Term::Immediate(expr)) => model.evaluate(expr, &read),
                    _ => 0,
                };
                needs.push(self.selectable(*node, immediate, depth + 1));
            });
        }
        Some(Logic::All(needs))
    }
}
