//! The target-independent half of Thenar.

pub mod entity;
