//! Thenar: an instruction selector and back end for 32-bit Arm.

pub mod generated;
pub mod options;
