//! Instructions and pseudos. Operands are numbered as declared, flags included; [`Instruction::slot`] gives their place
//! in machine code.

use std::collections::BTreeSet;

use super::{BankId, EnumId, Expr, InstructionId, PredicateId, Table, Term, Type, Units, Variable, VariableId};
use crate::source::Span;

/// The most operands that an instruction has, flags aside.
pub const MAX_OPERANDS: usize = 6;

/// A property of a node or an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Property {
    Load,
    Store,
    Effect,
    Call,
    Branch,
    Returns,
    Copy,
    ClobbersFlags,
    ReadsFlags,
    SetsFlags,
    Pseudo,
    Unselected,
}

/// A set of properties.
pub type Properties = BTreeSet<Property>;

/// Predicates that must all hold.
pub type Requirement = BTreeSet<PredicateId>;

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum OperandKind {
    Register(BankId, Units),
    /// A read of the register that this operand writes.
    Tied(usize),
    Flags,
    Int,
    Enum(EnumId),
    Symbol,
    Label,
    Literal,
    LiteralSymbol,
    Literal64,
    List(BankId),
}

/// An operand.
#[derive(Clone, Debug)]
pub struct Operand {
    /// Its name, place and type.
    pub variable: Variable,
    /// What it is.
    pub kind: OperandKind,
    /// It is written.
    pub is_output: bool,
    /// It is written before all inputs are read.
    pub is_early: bool,
}

impl Operand {
    /// Whether an encoding sees an address or addend in its place, which only layout knows.
    pub fn is_placed(&self) -> bool {
        use OperandKind::{Label, Literal, Literal64, LiteralSymbol, Symbol};
        matches!(self.kind, Symbol | Label | Literal | LiteralSymbol | Literal64)
    }

    /// Whether a rule gives it. The mask of a list is given even where the registers are written.
    pub fn is_input(&self) -> bool {
        !self.is_output || matches!(self.kind, OperandKind::List(_))
    }
}

/// The type of an `attribute`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum AttributeKind {
    Instruction,
    Operand,
    Int,
    Flag,
}

/// An `attribute`.
#[derive(Debug)]
pub struct Attribute {
    /// Its name's place.
    pub span: Span,
    /// Its type.
    pub kind: AttributeKind,
}

/// A `format`.
#[derive(Clone, Debug, Default)]
pub struct Format {
    /// Its name's place.
    pub span: Span,
    /// Where it exists.
    pub requires: Requirement,
    /// Its size.
    pub bytes: u8,
    /// It is stored as 16-bit units, highest first.
    pub halfwords: bool,
    /// It cannot have a condition.
    pub unconditional: bool,
    /// Without a condition, it leaves the flags undefined.
    pub clobbers_flags: bool,
}

/// How a number prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Style {
    Plain,
    Hex,
    F32,
    F64,
}

/// A part of a form's syntax.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Syntax {
    Text(String),
    Condition,
    FlagSuffix,
    Operand(usize, Style),
    /// An index into [`Form::derived`].
    Derived(usize, Style),
}

/// Bits of a variable in an encoding.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// An operand, the condition or a `where` name.
    pub variable: VariableId,
    /// The lowest bit that is taken.
    pub low: u32,
    /// How many are taken.
    pub width: u32,
    /// Where the lowest one goes.
    pub position: u32,
}

impl Field {
    /// The bits of the variable that it takes.
    pub fn mask(&self) -> u32 {
        u32::MAX >> (u32::BITS - self.width) << self.low
    }
}

/// An encoding, or for a pseudo a choice of registers. Its variables are the operands, [`Instruction::here`],
/// [`Instruction::cond`] and the `where` names.
#[derive(Clone, Debug, Default)]
pub struct Form {
    /// Where it is written.
    pub span: Span,
    /// Its format, with what the instruction and the form require added.
    pub format: Format,
    /// The same requirement as one predicate.
    pub predicate: PredicateId,
    /// Its assembly syntax.
    pub syntax: Vec<Syntax>,
    /// The bits that are always set.
    pub fixed: u32,
    /// The other bits.
    pub fields: Vec<Field>,
    /// The `where` names.
    pub derived: Vec<(VariableId, Expr)>,
    /// What must hold of the immediates and `here`. Each binds the `where` names that it uses.
    pub checks: Vec<Expr>,
    /// The registers that each operand may be; none if it is no register.
    pub registers: Vec<Units>,
    /// An output and an input that must be one register.
    pub tie: Option<(usize, usize)>,
    /// The ELF relocation for its symbol, or 0.
    pub relocation: u8,
}

impl Form {
    /// `expr` inside a `let` for each `where` name that it needs.
    pub fn with_derived(&self, expr: Expr) -> Expr {
        self.derived.iter().rfold(expr, |body, (id, value)| match body.free_variables().contains(id) {
            true => Expr::Let(*id, Box::new([value.clone(), body])),
            false => body,
        })
    }
}

/// One item of `means` or `selects`.
#[derive(Clone, Debug)]
pub struct Meaning {
    /// The operands that get its value: none for an effect, two for a pair.
    pub outputs: Vec<usize>,
    /// The value or effect.
    pub term: Term,
}

/// One instruction of an expansion.
#[derive(Debug)]
pub struct Expanded {
    /// The instruction.
    pub instruction: InstructionId,
    /// Its operands but flags. A register is its number in its bank.
    pub operands: Vec<Expr>,
    /// Its condition.
    pub condition: Option<Expr>,
}

/// An `expands`.
#[derive(Debug)]
pub struct Expansion {
    /// Where it is written.
    pub span: Span,
    /// Where it applies.
    pub requires: Requirement,
    /// When it applies.
    pub condition: Option<Expr>,
    /// What replaces the pseudo.
    pub instructions: Vec<Expanded>,
}

/// An `inst` or a `pseudo`.
#[derive(Debug, Default)]
pub struct Instruction {
    /// Where it is declared.
    pub span: Span,
    /// Its operands.
    pub operands: Vec<Operand>,
    /// What the record itself requires.
    pub requires: Requirement,
    /// Its properties, declared or implied.
    pub properties: Properties,
    /// Its cost in time.
    pub cycles: u8,
    /// Two operands that may be exchanged.
    pub commutes: Option<(usize, usize)>,
    /// Registers that it reads beside its operands.
    pub reads: Units,
    /// Registers that it writes beside its operands.
    pub writes: Units,
    /// What it does.
    pub meanings: Vec<Meaning>,
    /// The variables of `meanings`: the operands, `here`, `cond`, and what `let` binds.
    pub variables: Vec<Variable>,
    /// The meaning is given by `selects`, so the expansion is outside the proofs.
    pub is_trusted: bool,
    /// Its encodings.
    pub forms: Vec<Form>,
    /// The instructions that share some of its encodings under another syntax.
    pub aliases: Vec<InstructionId>,
    /// A pseudo's expansions.
    pub expansions: Vec<Expansion>,
    /// The values of its attributes: an instruction, a slot, a number, or 1 for a flag.
    pub attributes: Table<u32>,
}

impl Instruction {
    /// Whether it has the property.
    pub fn is(&self, property: Property) -> bool {
        self.properties.contains(&property)
    }

    /// The variable that is its address.
    pub fn here(&self) -> VariableId {
        self.operands.len()
    }

    /// The variable that is its condition.
    pub fn cond(&self) -> VariableId {
        self.operands.len() + 1
    }

    /// The operands that satisfy `wanted`.
    pub fn select(&self, wanted: impl Fn(&Operand) -> bool) -> Vec<usize> {
        (0..self.operands.len()).filter(|&at| wanted(&self.operands[at])).collect()
    }

    /// The operands that machine code holds: all but flags.
    pub fn slots(&self) -> Vec<usize> {
        self.select(|operand| operand.kind != OperandKind::Flags)
    }

    /// The place of an operand in machine code.
    pub fn slot(&self, operand: usize) -> usize {
        self.operands[..operand].iter().filter(|operand| operand.kind != OperandKind::Flags).count()
    }

    /// The type of an operand.
    pub fn ty(&self, operand: usize) -> Type {
        self.operands[operand].variable.ty
    }

    /// The bank and class of a register operand.
    pub fn register(&self, operand: usize) -> Option<(BankId, Units)> {
        match self.operands.get(operand)?.kind {
            OperandKind::Register(bank, units) => Some((bank, units)),
            OperandKind::Tied(output) => self.register(output),
            _ => None,
        }
    }

    /// What holds wherever one of its forms exists.
    pub fn common_requirement(&self) -> Requirement {
        let forms = self.forms.iter().map(|form| form.format.requires.clone());
        forms.reduce(|common, next| &common & &next).unwrap_or_default()
    }
}
