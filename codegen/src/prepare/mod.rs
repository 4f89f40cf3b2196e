//! Changes to the low-level IR that need to see every use of a value, which a rule cannot.

mod accesses;
mod affine;
mod demanded;
mod induction;
mod rebasing;
mod widening;

use crate::Effort;
use crate::lir::{Function, op};
use crate::tables::Machine;

/// Readies a legal function for selection.
pub fn prepare(function: &mut Function, machine: &Machine, effort: Effort) {
    demanded::drop_undemanded(function, machine);
    if effort == Effort::Least {
        return;
    }
    if widening::widen(function, machine) {
        demanded::drop_undemanded(function, machine);
    }
    if machine.is_legal(op::MUL) && induction::reduce_strength(function, machine) {
        demanded::drop_undemanded(function, machine);
    }
    rebasing::rebase(function, machine);
}
