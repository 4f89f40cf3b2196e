//! The target-independent half of Thenar.

pub mod entity;
pub mod error;
pub mod ir;
pub mod reader;
