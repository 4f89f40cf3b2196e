//! The record of an instruction.

use super::{Enumeration, Predicate, ValueType};
use crate::mir::{MAX_OPERANDS, PhysReg, RegSet};

/// Forms of one instruction, as a mask by index.
pub type FormSet = u16;

/// Properties of an instruction or node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties(pub u16);

impl Properties {
    /// None.
    pub const PURE: Properties = Properties(0);
    /// Reads memory.
    pub const LOAD: Properties = Properties(1);
    /// Writes memory.
    pub const STORE: Properties = Properties(1 << 1);
    /// Has some other effect.
    pub const EFFECT: Properties = Properties(1 << 2);
    /// Has a site.
    pub const CALL: Properties = Properties(1 << 3);
    /// Ends its block.
    pub const BRANCH: Properties = Properties(1 << 4);
    /// Leaves the function.
    pub const RETURNS: Properties = Properties(1 << 5);
    /// Copies operand 1 to operand 0.
    pub const COPY: Properties = Properties(1 << 6);
    /// Has an operand `flags`.
    pub const READS_FLAGS: Properties = Properties(1 << 7);
    /// Has an operand `out flags`.
    pub const SETS_FLAGS: Properties = Properties(1 << 8);
    /// Leaves the flags undefined, in every form.
    pub const CLOBBERS_FLAGS: Properties = Properties(1 << 9);
    /// Is a pseudo.
    pub const PSEUDO: Properties = Properties(1 << 10);

    /// Those of either.
    pub const fn with(self, other: Properties) -> Properties {
        Properties(self.0 | other.0)
    }

    /// Whether it has any of `other`.
    #[inline]
    pub const fn any(self, other: Properties) -> bool {
        self.0 & other.0 != 0
    }
}

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A register that is read.
    Use(ValueType),
    /// A register that is written.
    Def(ValueType),
    /// A register that is written before all are read.
    EarlyDef(ValueType),
    /// A read of the register that the operand with this index writes.
    Tied(u8),
    /// A number.
    Int,
    /// A member of an enum.
    Enum(Enumeration),
    /// A `SymbolId`.
    Symbol,
    /// A `Block`.
    Label,
    /// A number in a constant pool.
    Literal,
    /// A `SymbolId` whose address is in a constant pool.
    LiteralSymbol,
    /// The low half of eight bytes in a constant pool; the next operand is the high half.
    Literal64,
    /// Registers that are read, as a mask by number in the bank that starts with this register.
    UseList(PhysReg),
    /// Registers that are written, likewise.
    DefList(PhysReg),
}

/// An operand of a record.
#[derive(Debug)]
pub struct OperandInfo {
    /// Its name.
    pub name: &'static str,
    /// Its type.
    pub kind: OperandKind,
}

impl OperandInfo {
    /// Finds [`InstInfo::reference`].
    pub const fn reference_among(operands: &[OperandInfo]) -> Option<u8> {
        use OperandKind::*;
        let mut at = 0;
        while at < operands.len() {
            if matches!(operands[at].kind, Symbol | Label | Literal | LiteralSymbol | Literal64) {
                return Some(at as u8);
            }
            at += 1;
        }
        None
    }
}

/// How a number prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// As its type says; a number in signed decimal.
    Plain,
    /// In hexadecimal.
    Hex,
    /// As the float with these bits.
    F32,
    /// As the double with this high half.
    F64,
}

/// A part of a form's syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Itself.
    Text(&'static str),
    /// `{c}`.
    Condition,
    /// `{s}`.
    FlagSuffix,
    /// The operand with this index.
    Operand(u8, Style),
    /// The `where` name with this index.
    Derived(u8, Style),
}

/// One encoding of an instruction.
///
/// A pseudo has forms too, without syntax or bits: one for each `allow` line, after one with the declared classes.
#[derive(Debug)]
pub struct Form {
    /// The instruction's, the format's and the form's own requirements together.
    pub requires: Predicate,
    /// Its size.
    pub bytes: u8,
    /// It is stored as 16-bit units, highest first.
    pub halfwords: bool,
    /// It cannot have a condition.
    pub unconditional: bool,
    /// Its bits hold the condition.
    pub encodes_condition: bool,
    /// Without a condition, it leaves the flags undefined.
    pub clobbers_flags: bool,
    /// Two operands that must be one register in this form: the written one, then the read one.
    pub tie: Option<(u8, u8)>,
    /// The registers that each register operand may be; empty for other operands.
    pub registers: &'static [RegSet; MAX_OPERANDS],
    /// The ELF relocation for its symbol operand, or 0.
    pub relocation: u8,
    /// Its assembly syntax.
    pub syntax: &'static [Syntax],
}

/// An `inst` or a `pseudo`.
#[derive(Debug)]
pub struct InstInfo {
    /// Its name.
    pub name: &'static str,
    /// Its operands, flags left out.
    pub operands: &'static [OperandInfo],
    /// The register operands that it reads, tied ones included, as a mask by index.
    pub uses: u8,
    /// The register operands that it writes, as a mask by index.
    pub defs: u8,
    /// The operand that is a symbol, a label or a literal. No instruction has two.
    pub reference: Option<u8>,
    /// Whether it has a list operand.
    pub has_list: bool,
    /// Its properties.
    pub properties: Properties,
    /// Its cost in time.
    pub cycles: u8,
    /// Two operands that may be exchanged.
    pub commutes: Option<(u8, u8)>,
    /// Registers that it reads beside its operands.
    pub reads: RegSet,
    /// Registers that it writes beside its operands.
    pub writes: RegSet,
    /// Its encodings, in the record's order.
    pub forms: &'static [Form],
}

impl InstInfo {
    /// Whether it has any of `properties`.
    #[inline]
    pub fn is(&self, properties: Properties) -> bool {
        self.properties.any(properties)
    }
}

/// The indices of the bits that are set in `mask`, lowest first.
#[inline]
pub fn members(mask: impl Into<u64>) -> impl Iterator<Item = usize> + Clone {
    RegSet(mask.into()).units()
}
