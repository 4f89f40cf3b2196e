//! Which rules the tests select.
//!
//! Beside the `test` blocks, each rule gets a function made of its own left side. If the rule does not win there by its
//! cost, extraction is told to prefer it. Either way the function must then be allocated and encoded, on one core for
//! each set of forms that its instructions have.

use std::collections::HashSet;
use std::fmt;

use thenar_codegen::lir;
use thenar_codegen::mir::{self, RuleId};
use thenar_codegen::select::{self, Settings};
use thenar_codegen::tables::Machine;

use super::{Target, function, instructions, machine, run_case, witness};
use crate::model::*;

/// How many witnesses of a rule go to the selector.
const MAX_WITNESSES: usize = 40;

/// How many of them are tried in the hope that a rule which was selected also wins by its cost.
const MAX_WITNESSES_FOR_COST: usize = 4;

/// How the tests select a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selected {
    /// They do not.
    Never,
    /// Only where extraction is told to prefer it.
    WhenPreferred,
    /// On its own left side it wins by its cost, or applies as algebra.
    ByCost,
    /// A `test` block selects it.
    InTestBlock,
}

/// The coverage of a target's rules. It displays as the report.
pub struct Coverage<'m> {
    model: &'m Model,
    /// Each rule that exists on some subtarget.
    pub rules: Vec<(&'m str, Selected)>,
    /// What went wrong with functions after they were selected.
    pub failures: Vec<String>,
}

/// Measures the coverage.
pub fn coverage<'m>(model: &'m Model, target: &dyn Target) -> Coverage<'m> {
    let in_blocks: HashSet<RuleId> = model.tests.iter().flat_map(|it| run_case(model, target, it)).flatten().collect();
    let (subtargets, mut out) = (model.subtargets(), Coverage { model, rules: Vec::new(), failures: Vec::new() });
    for (id, (name, rule)) in (0..).map(RuleId).zip(&model.rules) {
        if subtargets.can_hold(&model.where_rule_exists(rule)) {
            let selected = out.try_rule(target, &subtargets, id);
            out.rules.push((name, if in_blocks.contains(&id) { Selected::InTestBlock } else { selected }));
        }
    }
    out
}

/// The function's instructions, if the rule has a part in them.
fn select_with(function: &lir::Function, machine: &Machine, rule: RuleId, prefer: bool) -> Option<mir::Function> {
    let settings = Settings { prefer: prefer.then_some(rule), ..Settings::default() };
    let selected = select::select(function.clone(), machine, &settings).ok()?;
    let is_used = if machine.tables.rule(rule).steps.is_empty() {
        let trace = select::trace(function, machine, &settings).ok()?;
        trace.applied.contains(&rule) || trace.decisions.iter().any(|decision| decision.chosen.offer.rule == rule)
    } else {
        instructions(&selected).any(|inst| inst.rule == rule)
    };
    is_used.then_some(selected)
}

impl Coverage<'_> {
    /// How many rules are selected in this way.
    pub fn count(&self, how: Selected) -> usize {
        self.rules.iter().filter(|rule| rule.1 == how).count()
    }

    /// The share of the rules that are selected at all, in percent.
    pub fn percent(&self) -> f64 {
        100.0 * (1.0 - self.count(Selected::Never) as f64 / self.rules.len().max(1) as f64)
    }

    fn try_rule(&mut self, target: &dyn Target, subtargets: &Subtargets<'_>, id: RuleId) -> Selected {
        let (model, rule, mut best) = (self.model, &self.model.rules[id.0 as usize], Selected::Never);
        let steps = if let Action::Cover { steps, .. } = &rule.action { &steps[..] } else { &[] };
        let forms: Requirement =
            steps.iter().flat_map(|it| &model.instructions[it.instruction].forms).map(|it| it.predicate).collect();
        let witnesses = witness::search(model, rule).filter(|(_, goal)| subtargets.can_hold(goal));
        for (index, (witness, goal)) in witnesses.take(MAX_WITNESSES).enumerate() {
            if best == Selected::ByCost || best > Selected::Never && index >= MAX_WITNESSES_FOR_COST {
                break;
            }
            // The first subtarget for each requirement of a form, so that every instruction set has its turn.
            let with_form = forms.iter().map(|&form| Logic::All(vec![Logic::Is(form), goal.clone()]));
            let mut tried: Vec<Subtarget> = Vec::new();
            for goal in with_form.chain([goal.clone()]) {
                let Some(subtarget) = subtargets.satisfying(&goal).next().filter(|it| !tried.contains(it)) else {
                    continue;
                };
                let machine = machine(target, &subtarget);
                let Ok(function) = function::build(model, &machine, target, &rule.pattern, &witness) else { continue };
                let ways = [(Selected::ByCost, false), (Selected::WhenPreferred, true)];
                let found = ways
                    .into_iter()
                    .find_map(|(how, prefer)| Some((how, select_with(&function, &machine, id, prefer)?)));
                match found.map(|(how, selected)| target.finish(selected, machine, &subtarget.core).map(|()| how)) {
                    Some(Ok(how)) => best = best.max(how),
                    Some(Err(message)) => {
                        let mut numbers = String::new();
                        rule.pattern.visit(&mut |part| match part {
                            Pattern::Bind(id, _) if rule.variables[*id].ty.is_number() => {
                                numbers += &format!(", {} = {:#x}", rule.variables[*id].name, witness.numbers[*id]);
                            }
                            _ => {}
                        });
                        let (name, on) = (name_of(&model.rules, id.0.into()), model.describe(&subtarget));
                        self.failures.push(format!("`{name}` on {on}{numbers}: {message}"));
                        return Selected::Never;
                    }
                    None => {}
                }
                tried.push(subtarget);
            }
        }
        best
    }
}

impl fmt::Display for Coverage<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (how, label) in [(Selected::WhenPreferred, "only when preferred"), (Selected::Never, "never selected")] {
            for (name, _) in self.rules.iter().filter(|rule| rule.1 == how) {
                let (file, line) = self.model.sources.line(self.model.rules[*name].span);
                writeln!(out, "{label}: {name} ({}:{line})", file.path)?;
            }
        }
        self.failures.iter().try_for_each(|failure| writeln!(out, "error: {failure}"))?;
        let [blocks, by_cost, preferred, never] =
            [Selected::InTestBlock, Selected::ByCost, Selected::WhenPreferred, Selected::Never]
                .map(|it| self.count(it));
        writeln!(out, "{:.1}% of {} rules are selected:", self.percent(), self.rules.len())?;
        writeln!(out, "{blocks} in test blocks, {by_cost} more by cost, {preferred} only when preferred, {never} never")
    }
}
