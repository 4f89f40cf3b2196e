//! What the pattern compiler generates: the whole description of a target, as static data and functions.

mod instruction;
mod machine;
mod rule;

use crate::lir::Op;
use crate::mir::{Cond, Opcode, Operands, PhysReg, RegSet, RuleId};
use crate::select::{Class, ENode, Graph};
pub use instruction::*;
pub use machine::*;
pub use rule::*;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// A word.
    I32,
    /// A single-precision float.
    F32,
    /// A double-precision float.
    F64,
    /// Two words.
    Pair,
    /// The flags.
    Flags,
    /// No value.
    Unit,
}

/// A feature, a setting, a declared predicate, or a conjunction that some record requires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate(pub u16);

impl Predicate {
    /// Holds everywhere.
    pub const ALWAYS: Predicate = Predicate(0);
}

/// The predicates that hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Predicates(pub [u64; 8]);

impl Predicates {
    /// Whether `predicate` holds.
    #[inline]
    pub const fn has(&self, predicate: Predicate) -> bool {
        self.0[predicate.0 as usize / 64] >> (predicate.0 % 64) & 1 != 0
    }

    /// Makes `predicate` hold or fail.
    #[inline]
    pub const fn set(&mut self, predicate: Predicate, holds: bool) {
        let (word, bit) = (&mut self.0[predicate.0 as usize / 64], predicate.0 % 64);
        *word = *word & !(1 << bit) | (holds as u64) << bit;
    }
}

/// A `feature`.
#[derive(Debug)]
pub struct Feature {
    /// Its name in `-mattr`.
    pub name: &'static str,
    /// Its predicate.
    pub predicate: Predicate,
    /// All that it implies, directly or not.
    pub implies: &'static [Predicate],
}

/// An `architecture` or a `core`.
#[derive(Debug)]
pub struct Core {
    /// Its name.
    pub name: &'static str,
    /// A core's architecture; an architecture's own name.
    pub architecture: &'static str,
    /// Its features and its architecture's, with all that they imply.
    pub features: &'static [Predicate],
    /// Its other fields, then its architecture's.
    pub fields: &'static [(&'static str, u32)],
}

/// A physical register.
#[derive(Debug)]
pub struct Register {
    /// Its name in assembly.
    pub name: &'static str,
    /// Its position in its bank.
    pub number: u8,
    /// Its bank's type.
    pub ty: ValueType,
    /// What it covers.
    pub units: RegSet,
}

/// An `enum`: the value and text of each member.
pub type Enumeration = &'static [(u32, &'static str)];

/// A `node`.
#[derive(Debug)]
pub struct NodeInfo {
    /// Its name.
    pub name: &'static str,
    /// The type of its value.
    pub ty: ValueType,
    /// How many values it takes.
    pub arity: u8,
    /// Whether it takes an immediate.
    pub has_immediate: bool,
    /// Whether the first two values may be exchanged.
    pub commutative: bool,
    /// Its properties among `LOAD`, `STORE`, `EFFECT`, `CALL` and `BRANCH`. A node without any is pure.
    pub properties: Properties,
    /// Where it exists, or `None` for nowhere.
    pub legal: Option<Predicate>,
}

/// A target.
pub struct Tables {
    /// The name of each predicate; for an unnamed one, its expression.
    pub predicates: &'static [&'static str],
    /// Given features and settings, computes all other predicates, [`Predicate::ALWAYS`] included.
    pub derive: fn(&mut Predicates),
    /// The features.
    pub features: &'static [Feature],
    /// The architectures.
    pub architectures: &'static [Core],
    /// The cores.
    pub cores: &'static [Core],
    /// By [`PhysReg`].
    pub registers: &'static [Register],
    /// The `conditions` enum; empty without one.
    pub conditions: Enumeration,
    /// By [`Op`].
    pub nodes: &'static [NodeInfo],
    /// The nodes whose immediate is a member of an enum.
    pub node_enums: &'static [(Op, Enumeration)],
    /// By [`Opcode`].
    pub instructions: &'static [InstInfo],
    /// By [`RuleId`], in the order of their names.
    pub rules: &'static [Rule],
    /// The left side of each rule, as [`Patterns`](crate::select::Patterns) reads it. Only explanations need this.
    pub patterns: &'static str,
    /// The value of a node with a meaning, from its immediate and constant words: a word and 0, or a pair.
    pub fold: fn(Op, u32, &[u32; 4]) -> Option<Words>,
    /// The class that a node equals, by a rule that gives a variable or a constant.
    pub simplify: fn(&mut Graph, &ENode) -> Option<(RuleId, Class)>,
    /// Calls [`Graph::propose`] for each other algebraic rule that matches the node.
    pub rewrite: fn(&mut Graph, &ENode),
    /// Calls [`Graph::offer`] for each rule with instructions that matches the node.
    pub cover: fn(&mut Graph, &ENode),
    /// The forms, as a mask by index, that take the instruction's immediates. Registers and predicates are not looked
    /// at. With the instruction's address, labels and literals are addresses and symbols addends; without, all fit.
    pub fits: fn(Opcode, &Operands, Option<u32>) -> FormSet,
    /// The bits of an instruction in the form with this index, at this address. Registers are [`PhysReg`]s.
    pub encode: fn(Opcode, u8, &Operands, Cond, u32) -> u32,
    /// The value of the `where` name with the given index, for an instruction in the form with the given index.
    pub derived: fn(Opcode, u8, &Operands, u8) -> u32,
    /// Hands over the instructions that an allocated pseudo expands to; false if no expansion holds.
    pub expand: fn(&Predicates, Opcode, &Operands, &mut Expansion<'_>) -> bool,
}

/// The low and high word of a constant.
pub type Words = (u32, u32);

/// Receives each instruction of a pseudo's expansion.
pub type Expansion<'a> = dyn FnMut(Opcode, &[u32], Cond) + 'a;

impl Tables {
    /// The record of a node.
    #[inline]
    pub fn node(&self, op: Op) -> &'static NodeInfo {
        &self.nodes[op.0 as usize]
    }

    /// The record of an instruction.
    #[inline]
    pub fn info(&self, opcode: Opcode) -> &'static InstInfo {
        &self.instructions[opcode.0 as usize]
    }

    /// The record of a register.
    #[inline]
    pub fn register(&self, register: PhysReg) -> &'static Register {
        &self.registers[register.0 as usize]
    }

    /// The record of a rule.
    #[inline]
    pub fn rule(&self, rule: RuleId) -> &'static Rule {
        &self.rules[rule.0 as usize]
    }
}
