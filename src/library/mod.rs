//! What a program that embeds Thenar sees: a target, and what comes out of it.

pub(crate) mod code;
pub(crate) mod expression;
pub(crate) mod instruction;
pub(crate) mod stack_map;
pub mod stages;
pub(crate) mod target;
