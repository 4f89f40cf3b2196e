//! Machine instructions, and the records and rules of the pattern files that they come from.

use std::fmt;

use thenar_codegen::mir::text::Printer;
use thenar_codegen::mir::{self, Origin, RuleId};
use thenar_codegen::tables::{InstInfo, Properties};

use crate::generated::TABLES;

/// An `inst` or a `pseudo` of the pattern files. It covers all encodings of one operation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Opcode(pub(super) mir::Opcode);

impl Opcode {
    /// Every one.
    pub fn all() -> impl ExactSizeIterator<Item = Opcode> {
        (0..TABLES.instructions.len() as u16).map(|index| Opcode(mir::Opcode(index)))
    }

    /// The name of its record, such as `ADDri`.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Its cost in time, as its record gives it.
    pub fn cycles(self) -> u16 {
        self.info().cycles.into()
    }

    /// The size of its smallest form on any core.
    pub fn least_bytes(self) -> u16 {
        self.info().forms.iter().map(|form| form.bytes).min().unwrap_or(0).into()
    }

    /// Whether it stands for other instructions.
    pub fn is_pseudo(self) -> bool {
        self.info().is(Properties::PSEUDO)
    }

    pub(super) fn info(self) -> &'static InstInfo {
        TABLES.info(self.0)
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A `rule` of the pattern files, or the plain rule that an instruction's meaning gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rule(RuleId);

impl Rule {
    /// Its name, or its instruction's.
    pub fn name(self) -> &'static str {
        TABLES.rule(self.0).name
    }

    /// The file that declares it.
    pub fn file(self) -> &'static str {
        TABLES.rule(self.0).file
    }

    /// The line there, from 1.
    pub fn line(self) -> u32 {
        TABLES.rule(self.0).line
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}:{})", self.name(), self.file(), self.line())
    }
}

/// One machine instruction. It prints as its record's name and its operands, such as `ADDri %2, %1, 4`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    opcode: Opcode,
    rule: Option<Rule>,
    block: Option<u32>,
    operands: Vec<String>,
    text: String,
}

impl Instruction {
    pub(super) fn new(printer: Printer<'_>, block: Option<mir::Block>, inst: &mir::Inst) -> Instruction {
        let (opcode, bare) = (Opcode(inst.opcode), mir::Inst { origin: Origin(0), rule: RuleId::NONE, ..*inst });
        Instruction {
            opcode,
            rule: (inst.rule != RuleId::NONE).then_some(Rule(inst.rule)),
            block: block.map(|block| block.0),
            operands: (0..opcode.info().operands.len()).map(|at| printer.operand(inst, at).to_string()).collect(),
            text: printer.inst(&bare).to_string(),
        }
    }

    /// Its record.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// The rule that chose it; `None` if a pass made it.
    pub fn rule(&self) -> Option<Rule> {
        self.rule
    }

    /// The number of its block; `None` for a constant that allocation has yet to place.
    pub fn block(&self) -> Option<u32> {
        self.block
    }

    /// The name of each operand in the record, with its text: `%3` for a virtual register, `r0`, a number or a symbol.
    pub fn operands(&self) -> impl ExactSizeIterator<Item = (&'static str, &str)> {
        self.opcode.info().operands.iter().zip(&self.operands).map(|(info, text)| (info.name, text.as_str()))
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
