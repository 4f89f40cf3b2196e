//! The output file: sections and symbols for a module's globals and compiled functions, as ELF or as assembly.

mod code;

pub use code::*;
