//! The record of a rule.

use crate::mir::{Opcode, PhysReg};

/// The most classes and immediates that the right side of a rule takes from a match.
pub const MAX_BINDINGS: usize = 8;

/// Where an operand of a rule's instruction comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// It is an output, and gets a new register.
    Output,
    /// The value of the class that is the binding with this index.
    Class(u8),
    /// The binding with this index, as it is.
    Immediate(u8),
    /// The address of the slot that is the binding with this index.
    FrameBase(u8),
    /// The register that an earlier step (first index) wrote as its operand (second index).
    Step(u8, u8),
    /// A reserved register.
    Register(PhysReg),
    /// A label that is filled in later.
    Label,
}

/// One instruction on the right of a rule.
#[derive(Debug)]
pub struct Step {
    /// The instruction.
    pub opcode: Opcode,
    /// One for each operand of its record, flags left out.
    pub operands: &'static [Source],
    /// The binding that is the class of the flags it reads, unless it reads none or those of an earlier step.
    pub flags: Option<u8>,
    /// The binding that is its condition.
    pub condition: Option<u8>,
    /// With a condition, the value that its output has when the condition fails.
    pub otherwise: Option<Source>,
}

/// A `rule`, or the plain rule of an instruction.
#[derive(Debug)]
pub struct Rule {
    /// Its name, or its instruction's.
    pub name: &'static str,
    /// The file that declares it.
    pub file: &'static str,
    /// The line there, from 1.
    pub line: u32,
    /// The bindings that are classes, as a mask by index. No binding is unused.
    pub classes: u8,
    /// Its instructions in the order of emission; none for algebra. Between a step that writes flags and the last one
    /// that reads them stands none that could overwrite them. For a rule that gives flags, the last step writes them.
    pub steps: &'static [Step],
    /// Its value: one source, two for a pair, none for flags or a bare effect.
    pub results: &'static [Source],
}
