//! Checks that a machine function is well formed for its stage.
//!
//! [`shape`] looks at each block and instruction alone, and proves every index in range. Only then do [`ssa`] and
//! [`defined`] follow the edges.

mod defined;
mod shape;
mod ssa;

use super::{Block, Function, RegSet};
use crate::tables::Machine;
pub use defined::Definitions;

/// How far a function has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// In SSA form over virtual registers.
    Selected,
    /// Registers are physical, but slots have no addresses.
    Allocated,
    /// It has its frame.
    Framed,
}

/// What is wrong, and where.
#[derive(Clone, Debug)]
pub struct Failure {
    /// `None` for the function's declarations and constants.
    pub block: Option<Block>,
    /// The instruction or constant. One past the last instruction stands for the exit.
    pub index: Option<usize>,
    /// The cause.
    pub message: String,
}

impl Failure {
    fn at(block: Block, index: usize, message: String) -> Failure {
        Failure { block: Some(block), index: Some(index), message }
    }
}

/// The registers that hold something without the function having written them, beside its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Given {
    /// The caller's values.
    pub at_entry: RegSet,
    /// The reserved registers, which no site destroys.
    pub always: RegSet,
}

/// Checks `function`.
pub fn verify(function: &Function, machine: &Machine, stage: Stage, given: Given) -> Result<(), Failure> {
    shape::check(function, machine, stage)?;
    if stage == Stage::Selected {
        ssa::check(function, machine)?;
    }
    defined::check(function, machine, stage, given)
}

/// Fails with a message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
use require;
