//! Changes to the low-level IR that need to see every use of a value, which a rule cannot.

mod demanded;

use crate::Effort;
use crate::lir::Function;
use crate::tables::Machine;

/// Readies a legal function for selection.
pub fn prepare(function: &mut Function, _machine: &Machine, _effort: Effort) {
    demanded::drop_undemanded(function, _machine);
}
