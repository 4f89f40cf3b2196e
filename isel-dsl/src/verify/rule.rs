//! The claims of a rule, and of a declaration that two operands may be exchanged.
//!
//! A rule may assume what its matcher tests: its pattern, its predicates, its condition, and that each of its
//! instructions has a form for its immediates.

use super::Verdict;
use super::claim::{Claim, Goal, Shown};
use super::expansion;
use super::semantics::{Bindings, Semantics, Stated, Value};
use crate::model::*;

impl Claim<'_> {
    fn pattern(&mut self, rule: &Rule, pattern: &Pattern, ty: Type, bindings: &mut Bindings) -> Value {
        match pattern {
            Pattern::Any => self.semantics.unknown(ty),
            Pattern::Number(value) => vec![self.semantics.formula.number(*value)],
            Pattern::Node(node, parts) => {
                let arguments = self.arguments(rule, *node, parts, bindings);
                self.semantics.node(*node, arguments)
            }
            Pattern::Bind(id, inner) if **inner == Pattern::Any => {
                bindings.entry(*id).or_insert_with(|| self.variable(&rule.variables[*id])).clone()
            }
            Pattern::Bind(id, inner) => {
                let value = self.pattern(rule, inner, ty, bindings);
                self.variables.push(Shown::new(&rule.variables[*id].name, ty, &value));
                let Semantics { formula, assumptions, .. } = &mut self.semantics;
                let earlier = bindings.insert(*id, value.clone()).unwrap_or_default();
                assumptions.extend(earlier.iter().zip(&value).map(|(&a, &b)| formula.equal(a, b)));
                value
            }
        }
    }

    fn arguments(&mut self, rule: &Rule, node: NodeId, parts: &[Pattern], bindings: &mut Bindings) -> Vec<Value> {
        let parameters = &self.semantics.model.nodes[node].parameters;
        parts.iter().zip(parameters).map(|(part, it)| self.pattern(rule, part, it.ty, bindings)).collect()
    }
}

/// The value of an instruction in a rule. `arguments` are its inputs, then the parts of its `when`.
fn apply(semantics: &mut Semantics, it: &Application, arguments: Vec<Value>, goals: &mut Vec<Goal>) -> Stated<Value> {
    let (record, mut arguments) = (&semantics.model.instructions[it.instruction], arguments.into_iter());
    let mut operands: Bindings = record.select(Operand::is_input).into_iter().zip(arguments.by_ref()).collect();
    let fits = semantics.fits(record, &operands, |_| true);
    semantics.assumptions.push(fits);
    if !record.expansions.is_empty() && !record.is_trusted {
        let name = name_of(&semantics.model.instructions, it.instruction);
        let holds = expansion::is_encodable(semantics, record, &operands);
        goals.push(Goal {
            holds,
            complaint: format!("no form takes an instruction of `{name}`"),
            evidence: Vec::new(),
        });
    }
    let first = semantics.effects.len();
    semantics.execute(it.instruction, &mut operands)?;
    let value: Value = it.outputs.iter().flat_map(|at| operands[at].clone()).collect();
    let (Some(condition), Some(flags), Some((conditions, _))) =
        (arguments.next(), arguments.next(), semantics.model.conditions)
    else {
        return Ok(value);
    };
    goals.push(membership(semantics, conditions, condition[0]));
    let holds = semantics.guard(condition[0], flags[0], first)?;
    let otherwise = arguments.next().unwrap_or_default();
    Ok(value.into_iter().zip(otherwise).map(|(a, b)| semantics.formula.choose(holds, a, b)).collect())
}

fn membership(semantics: &mut Semantics, id: EnumId, word: super::formula::Word) -> Goal {
    let complaint = format!("it makes a number that is no `{}`", name_of(&semantics.model.enums, id));
    Goal {
        holds: semantics.is_member(id, word),
        complaint,
        evidence: vec![Shown::new("the number", Type::Int, &[word])],
    }
}

/// The right side has the effects of the left, and a value that the left allows.
pub(super) fn rule<'m>(model: &'m Model, rule: &Rule) -> Stated<Claim<'m>> {
    let (mut claim, mut bindings, root) = (Claim::new(model), Bindings::new(), &model.nodes[rule.root]);
    let Pattern::Node(_, parts) = &rule.pattern else { unreachable!("a pattern starts with a node") };
    let arguments = claim.arguments(rule, rule.root, parts, &mut bindings);
    let Claim { semantics, goals, .. } = &mut claim;
    // Only the root is free to choose. What was unspecified below it has some value already, which may be any.
    semantics.choices.clear();
    let left = semantics.node(rule.root, arguments);
    let (left_choices, left_effects) = (std::mem::take(&mut semantics.choices), std::mem::take(&mut semantics.effects));

    // A rule whose nodes are legal nowhere is off in this target, and has to be right all the same.
    let applies = semantics.requirement(rule.requires.iter().flatten());
    let condition = rule.condition.as_ref().map(|condition| semantics.expression(condition, &mut bindings));
    semantics.assumptions.extend(condition.into_iter().chain([applies]));

    let mut made = Vec::new();
    let right = semantics.term(
        &rule.term,
        &mut bindings,
        &mut |semantics, it, with| apply(semantics, it, with, goals),
        &mut made,
    );
    let has = |property| root.properties.contains(&property);
    let is_control = has(Property::Call) || has(Property::Branch) || has(Property::Effect) && root.meaning.is_empty();
    let right = right.map_err(|verdict| match verdict {
        Verdict::Unproved(_) if is_control => {
            Verdict::Outside("calls, jumps, traps and barriers by an instruction without `means`")
        }
        _ => verdict,
    })?;
    goals.extend(made.into_iter().map(|(id, word)| membership(semantics, id, word)));
    let (right_choices, right_effects) =
        (std::mem::take(&mut semantics.choices), std::mem::take(&mut semantics.effects));

    claim.demand_effects(&left_effects, &right_effects)?;
    let shown = || (Shown::new("the left side", root.ty, &left), Shown::new("the right side", root.ty, &right));
    claim.demand_value(shown().0, &left_choices, shown().1);
    // Algebra puts both sides in one class, where either may stand for the other.
    if !matches!(rule.action, Action::Cover { .. }) && !left_choices.is_empty() {
        claim.demand_value(shown().1, &right_choices, shown().0);
    }
    Ok(claim)
}

/// What `run` does with `variables` is the same with the two that are `exchanged`.
fn exchange<'m, 'v>(
    model: &'m Model,
    variables: impl Iterator<Item = (VariableId, &'v Variable)>,
    exchanged: (VariableId, VariableId),
    run: impl Fn(&mut Semantics, Bindings) -> Stated<Value>,
) -> Stated<Claim<'m>> {
    let mut claim = Claim::new(model);
    let straight: Bindings = variables.map(|(id, variable)| (id, claim.variable(variable))).collect();
    let (mut crossed, (a, b)) = (straight.clone(), exchanged);
    crossed.extend([(a, straight[&b].clone()), (b, straight[&a].clone())]);
    let semantics = &mut claim.semantics;
    let before = run(semantics, straight)?;
    let (choices, effects) = (std::mem::take(&mut semantics.choices), std::mem::take(&mut semantics.effects));
    let after = run(semantics, crossed)?;
    let crossed_effects = std::mem::take(&mut semantics.effects);
    // The same choices are made in the same order, so the two runs can agree on them.
    let agreed = Vec::from_iter(choices.iter().zip(&semantics.choices).map(|(&a, &b)| semantics.formula.equal(a, b)));
    semantics.assumptions.extend(agreed);
    claim.demand_effects(&effects, &crossed_effects)?;
    claim.demand_value(Shown::new("in order", Type::Int, &before), &[], Shown::new("exchanged", Type::Int, &after));
    Ok(claim)
}

/// A node with a meaning is as `commutative` as it says.
pub(super) fn commutative_node(model: &Model, id: NodeId) -> Stated<Claim<'_>> {
    let (node, values) = (&model.nodes[id], Vec::from_iter(model.nodes[id].values()));
    exchange(model, node.parameters.iter().enumerate(), (values[0], values[1]), |semantics, arguments| {
        let value = semantics.node(id, arguments.into_values().collect());
        semantics.effects.clear();
        Ok(value)
    })
}

/// An instruction's `commutes` is true.
pub(super) fn commuting_instruction(model: &Model, id: InstructionId, exchanged: (usize, usize)) -> Stated<Claim<'_>> {
    let record = &model.instructions[id];
    let inputs = record.select(Operand::is_input).into_iter().map(|at| (at, &record.operands[at].variable));
    exchange(model, inputs, exchanged, |semantics, mut operands| {
        semantics.execute(id, &mut operands)?;
        Ok(record.select(|operand| !operand.is_input()).iter().flat_map(|at| operands[at].clone()).collect())
    })
}
