//! The target-independent half of Thenar.

pub mod cfg;
pub mod entity;
pub mod error;
pub mod ir;
pub mod layout;
pub mod lir;
pub mod liveness;
pub mod mir;
pub mod object;
pub mod reader;
pub mod select;
pub mod tables;
