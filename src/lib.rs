//! Thenar: an instruction selector and back end for 32-bit Arm.

pub mod abi;
pub mod expand;
pub mod finish;
pub mod frame;
pub mod generated;
pub mod late;
pub mod options;
pub mod subtarget;
pub mod triple;
