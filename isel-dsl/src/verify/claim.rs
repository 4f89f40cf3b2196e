//! Claims: what has to be proved, in words of a formula, and how a counterexample to one reads.

use std::collections::BTreeSet;

use super::Verdict;
use super::formula::{Head, Word};
use super::semantics::{Effect, Semantics, Stated, Value};
use crate::model::*;

/// One thing that must follow from the assumptions.
pub(super) struct Goal {
    pub holds: Word,
    /// What is wrong where it does not.
    pub complaint: String,
    /// The values that show it.
    pub evidence: Vec<Shown>,
}

/// A value with the name that a counterexample gives it.
pub(super) struct Shown {
    pub name: String,
    pub ty: Type,
    pub value: Value,
}

pub(super) struct Claim<'m> {
    pub semantics: Semantics<'m>,
    pub variables: Vec<Shown>,
    pub goals: Vec<Goal>,
}

impl Shown {
    pub fn new(name: impl Into<String>, ty: Type, value: &[Word]) -> Shown {
        Shown { name: name.into(), ty, value: value.to_vec() }
    }

    fn text(&self, model: &Model, values: &[u32]) -> String {
        let words: Vec<u32> = self.value.iter().map(|word| values[word.0]).collect();
        let number = |&word: &u32| if word < 10 { word.to_string() } else { format!("{word:#x}") };
        let text = match (self.ty, &words[..]) {
            (Type::Enum(id), &[word])
                if let Some((name, _)) = model.enums[id].members.iter().find(|it| it.1.0 == word) =>
            {
                format!("{}.{name}", name_of(&model.enums, id))
            }
            (Type::F32, &[word]) => format!("{:?} ({word:#x})", f32::from_bits(word)),
            (Type::F64, &[low, high]) => {
                let bits = u64::from(high) << u32::BITS | u64::from(low);
                format!("{:?} ({bits:#x})", f64::from_bits(bits))
            }
            (Type::Flags, &[word]) => format!("{word:#06b}"),
            (_, [word]) => number(word),
            _ => format!("({})", Vec::from_iter(words.iter().map(number)).join(", ")),
        };
        format!("{} = {text}", self.name)
    }
}

impl<'m> Claim<'m> {
    pub fn new(model: &'m Model) -> Self {
        Claim { semantics: Semantics::new(model), variables: Vec::new(), goals: Vec::new() }
    }

    /// Any value, under the name of a variable.
    pub fn variable(&mut self, variable: &Variable) -> Value {
        let value = self.semantics.unknown(variable.ty);
        self.variables.push(Shown::new(&variable.name, variable.ty, &value));
        value
    }

    pub fn demand(&mut self, holds: Word, complaint: impl Into<String>, evidence: Vec<Shown>) {
        self.goals.push(Goal { holds, complaint: complaint.into(), evidence });
    }

    /// Demands that `actual` be a value that `wanted` allows, whose `choices` may be anything.
    ///
    /// That is so if they are equal once each choice is `actual` itself, which finds the right choice wherever an
    /// unspecified bit stays in its place.
    pub fn demand_value(&mut self, wanted: Shown, choices: &[Word], actual: Shown) {
        let formula = &mut self.semantics.formula;
        let mut halves = Vec::new();
        for (&wanted, &actual) in wanted.value.iter().zip(&actual.value) {
            let allowed = formula.rewrite(wanted, |_, word, _| choices.contains(&word).then_some(actual));
            halves.push(formula.equal(allowed, actual));
        }
        let holds = formula.all(halves);
        self.demand(holds, "the values differ", vec![wanted, actual]);
    }

    /// Demands the same effects in the same order.
    pub fn demand_effects(&mut self, wanted: &[Effect], actual: &[Effect]) -> Stated<()> {
        let names = |effects: &[Effect]| Vec::from_iter(effects.iter().map(|effect| effect.name.as_str())).join(", ");
        if names(wanted) != names(actual) {
            return Err(Verdict::Wrong(format!("the effects are [{}] instead of [{}]", names(actual), names(wanted))));
        }
        for (wanted, actual) in wanted.iter().zip(actual) {
            let formula = &mut self.semantics.formula;
            let [is_wanted, happens] = [wanted, actual].map(|it| formula.with(Operator::NotEqual, it.happens, 0));
            let evidence = vec![Shown::new("the wanted condition", Type::Int, &[is_wanted])];
            let holds = formula.equal(is_wanted, happens);
            let equal =
                Vec::from_iter(wanted.operands.iter().zip(&actual.operands).map(|(&a, &b)| formula.equal(a, b)));
            let equal = formula.all(equal);
            self.demand(holds, format!("`{}` takes place under another condition", wanted.name), evidence);
            let evidence =
                [("wanted", wanted), ("given", actual)].map(|it| Shown::new(it.0, Type::Int, &it.1.operands));
            self.demand(equal, format!("the operands of `{}` differ", wanted.name), evidence.into());
        }
        Ok(())
    }

    /// What `values`, which are those of all words, show to be wrong. `None` if they are no counterexample.
    pub fn refutation(&self, values: &[u32]) -> Option<Verdict> {
        let Semantics { model, formula, assumptions, facts, .. } = &self.semantics;
        let is_possible = assumptions.iter().all(|word| values[word.0] != 0);
        let goal = self.goals.iter().find(|goal| is_possible && values[goal.holds.0] == 0)?;
        let facts = Vec::from_iter(facts.iter().filter_map(|&(word, aspect, fact)| {
            let function = match aspect {
                Aspect::KnownZeros => "known_zeros",
                Aspect::KnownOnes => "known_ones",
                _ => "sign_bits",
            };
            let variable = self.variables.iter().find(|variable| variable.value == [word])?;
            Some(Shown::new(format!("{function}({})", variable.name), Type::Int, &[fact]))
        }));
        let list =
            |shown: &mut dyn Iterator<Item = &Shown>| Vec::from_iter(shown.map(|it| it.text(model, values))).join(", ");
        let mut text = goal.complaint.clone();
        for (word, list) in
            [("for", list(&mut self.variables.iter().chain(&facts))), ("where", list(&mut goal.evidence.iter()))]
        {
            if !list.is_empty() {
                text += &format!("\n{word} {list}");
            }
        }
        // The solver may have made up a value that the real operation never gives.
        let is_float = |ty: Type| matches!(ty, Type::F32 | Type::F64);
        let guessed = BTreeSet::from_iter(formula.parts(&[goal.holds]).into_iter().filter_map(|word| {
            let Head::Opaque(name, _) = formula.get(word).0 else { return None };
            let node = model.nodes.get(name)?;
            (is_float(node.ty) || node.parameters.iter().any(|it| is_float(it.ty))).then_some(name.as_str())
        }));
        Some(match guessed.is_empty() {
            true => Verdict::Wrong(text),
            false => {
                Verdict::Unproved(format!("with any functions for {}, {text}", Vec::from_iter(guessed).join(" and ")))
            }
        })
    }
}
