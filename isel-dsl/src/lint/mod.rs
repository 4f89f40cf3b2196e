//! Finds what compiles but cannot be meant. A build does not wait for these searches; `isel check` and the editor do.
//!
//! Each finding is certain. Where only samples can be tried, a finding has one as its witness.

mod dead;
mod overlap;
mod syntax;
mod unselectable;
mod unused;

use crate::diagnostic::Diagnostic;
use crate::model::Model;

pub(crate) fn findings(model: &Model) -> Vec<Diagnostic> {
    let subtargets = model.subtargets();
    [
        unused::variables(model),
        syntax::missing_operands(model),
        overlap::encodings(model, &subtargets),
        dead::predicates(model, &subtargets),
        dead::rules(model, &subtargets),
        unselectable::nodes(model, &subtargets),
    ]
    .concat()
}

/// Small numbers, and those on either side of each power of two and of its negation.
pub(crate) fn boundary_numbers() -> Vec<u32> {
    let powers = (3..u32::BITS).map(|exponent| 1u32 << exponent);
    let around = powers.flat_map(|power| [power, power - 1, power + 1, power - 4, power.wrapping_neg(), !power]);
    let all: indexmap::IndexSet<u32> =
        (0..=8).chain((1..=4).map(u32::wrapping_neg)).chain(9..=33).chain(around).collect();
    all.into_iter().collect()
}
