//! Decides a claim: that its assumptions can hold, and that no values meet them and miss a goal.
//!
//! Multiplication is what clauses cannot handle, so it is tried first as an opaque function, then case by case for an
//! immediate factor, and only then exactly. The first two can prove a claim but never refute it on their own: every
//! counterexample is evaluated again, with the model's own operators, before it is reported.

use std::io;

use super::Verdict;
use super::claim::Claim;
use super::formula::{Formula, Head, Word};
use super::solver::{Answer, Solver};
use crate::model::Operator;

/// The most values of a rule's immediates that are tried one by one.
const MAX_CASES: usize = 2048;

/// The operator of a word that multiplies or divides.
fn hard_operator(formula: &Formula, word: Word) -> Option<Operator> {
    use Operator::*;
    match *formula.get(word).0 {
        Head::Apply(operator @ (Multiply | Umulhi | Smulhi | Udiv | Sdiv)) => Some(operator),
        _ => None,
    }
}

/// `root` with an opaque function for each hard operator.
fn abstracted(formula: &mut Formula, root: Word) -> Word {
    formula.rewrite(root, |formula, word, operands| {
        let operator = hard_operator(formula, word)?;
        let (mut a, mut b) = (operands[0], operands[1]);
        if !matches!(operator, Operator::Udiv | Operator::Sdiv) {
            let is_less = formula.apply(Operator::Less, &[a, b]);
            (a, b) = (formula.choose(is_less, a, b), formula.choose(is_less, b, a));
        }
        Some(formula.opaque(&format!("operator {operator:?}"), 0, &[a, b]))
    })
}

/// Looks for values for which `assumed` is true and `goal` is not. `immediates` may be tried one by one.
fn refute(
    solver: &mut Solver,
    formula: &mut Formula,
    assumed: Word,
    goal: Word,
    immediates: &[Word],
) -> io::Result<Answer> {
    let goal = formula.without_ring_identities(goal);
    let missed = formula.not(goal);
    let wrong = formula.all([assumed, missed]);
    let hard =
        Vec::from_iter(formula.parts(&[goal]).into_iter().filter(|&word| hard_operator(formula, word).is_some()));
    if hard.is_empty() {
        return solver.satisfy(formula, wrong);
    }
    let loose = abstracted(formula, goal);
    let loose = formula.not(loose);
    let loose = formula.all([assumed, loose]);
    if let Answer::Never = solver.satisfy(formula, loose)? {
        return Ok(Answer::Never);
    }
    let mentioned = formula.parts(&[goal]);
    let split = Vec::from_iter(immediates.iter().copied().filter(|word| mentioned.contains(word)));
    let cases = if split.is_empty() { None } else { solver.enumerate(formula, assumed, &split, MAX_CASES)? };
    let Some(cases) = cases else { return solver.satisfy(formula, wrong) };
    for case in cases {
        let mut formula = formula.clone();
        let [assumed, goal] = [assumed, goal]
            .map(|root| formula.rewrite(root, |formula, word, _| Some(formula.number(*case.get(&word)?))));
        match refute(solver, &mut formula, assumed, goal, &[])? {
            Answer::Never => {}
            // The opaque words of the case are not those of the claim, so it is asked again in the claim's own words.
            Answer::For(_) => return Ok(Answer::For(case)),
            Answer::GaveUp => return Ok(Answer::GaveUp),
        }
    }
    Ok(Answer::Never)
}

/// A text that is the same only for claims that say the same.
pub(super) fn content(claim: &Claim) -> String {
    let goals = Vec::from_iter(claim.goals.iter().map(|goal| goal.holds));
    format!("{:?} {:?} {goals:?}", claim.semantics.formula, claim.semantics.assumptions)
}

pub(super) fn decide(claim: &Claim, solver: &mut Solver) -> io::Result<Verdict> {
    let mut formula = claim.semantics.formula.clone();
    let assumed = formula.all(claim.semantics.assumptions.iter().copied());
    let gave_up = || Ok(Verdict::Unproved("z3 reached its limit".to_owned()));
    match solver.satisfy(&formula, assumed)? {
        Answer::Never => return Ok(Verdict::Vacuous),
        Answer::GaveUp => return gave_up(),
        Answer::For(_) => {}
    }
    let immediates = claim.variables.iter().filter(|variable| variable.ty.is_number());
    let immediates = Vec::from_iter(
        immediates.map(|variable| variable.value[0]).filter(|&word| matches!(formula.get(word).0, Head::Unknown(_))),
    );
    let goal = formula.all(claim.goals.iter().map(|goal| goal.holds));
    let found = match refute(solver, &mut formula, assumed, goal, &immediates)? {
        Answer::Never => return Ok(Verdict::Proved),
        Answer::GaveUp => return gave_up(),
        Answer::For(found) => found,
    };
    // Simplification may have dropped or replaced words, so the rest of the values come from the claim as it was stated.
    let unknowns =
        Vec::from_iter(found.into_iter().filter(|&(word, _)| matches!(formula.get(word).0, Head::Unknown(_))));
    let mut parts =
        Vec::from_iter(unknowns.into_iter().map(|(word, value)| formula.with(Operator::Equal, word, value)));
    parts.extend([assumed, formula.not(goal)]);
    let wrong = formula.all(parts);
    let Answer::For(found) = solver.satisfy(&formula, wrong)? else { return gave_up() };
    let values = claim.semantics.formula.values(|word, _| found.get(&word).copied().unwrap_or(0));
    claim
        .refutation(&values)
        .ok_or_else(|| io::Error::other("z3 and the model's operators disagree on a counterexample"))
}
