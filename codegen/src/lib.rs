//! The target-independent half of Thenar.

pub mod builder;
pub mod cfg;
pub mod debug;
pub mod entity;
pub mod error;
pub mod explain;
mod frequency;
pub mod ir;
pub mod layout;
pub mod legalise;
pub mod lir;
pub mod liveness;
pub mod mir;
pub mod object;
pub mod prepare;
pub mod reader;
pub mod select;
pub mod tables;

/// How much time is spent on making code good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Effort {
    /// The same stages with the smallest budgets: `-O0`.
    Least,
    /// `-O1` and above.
    #[default]
    Full,
}
pub mod late;
pub mod regalloc;
