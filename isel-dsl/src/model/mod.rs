//! A checked target: every name is resolved and every type agrees.
//!
//! Each table is in the order of the generated numbers, which is by name, after the prelude's nodes and pseudos. Sets of
//! registers are masks of units.

mod expression;
mod instruction;
mod rule;
mod subtarget;

use std::path::PathBuf;

use indexmap::IndexMap;

use crate::source::{Sources, Span};
pub use expression::*;
pub use instruction::*;
pub use rule::*;
pub use subtarget::*;

/// Declarations by name and by index.
pub type Table<T> = IndexMap<String, T>;
/// An index into [`Model::functions`].
pub type FunctionId = usize;
/// An index into [`Model::enums`].
pub type EnumId = usize;
/// An index into [`Model::predicates`].
pub type PredicateId = usize;
/// An index into [`Model::banks`].
pub type BankId = usize;
/// An index into [`Model::registers`].
pub type RegisterId = usize;
/// An index into [`Model::nodes`].
pub type NodeId = usize;
/// An index into [`Model::instructions`].
pub type InstructionId = usize;
/// An index into the variables of the enclosing declaration. Operands and parameters come first, in order.
pub type VariableId = usize;
/// A set of register units.
pub type Units = u64;

/// The predicate that holds everywhere.
pub const ALWAYS: PredicateId = 0;

/// A target.
#[derive(Debug, Default)]
pub struct Model {
    /// What the spans point into.
    pub sources: Sources,
    /// The files that were read.
    pub files: Vec<PathBuf>,
    /// Each `fn`, and each `const` as a function without parameters.
    pub functions: Table<Function>,
    /// Each `enum`.
    pub enums: Table<Enumeration>,
    /// The enum of conditions, and its value for "always".
    pub conditions: Option<(EnumId, u32)>,
    /// [`ALWAYS`], the declared predicates, then those that records require, named by their text.
    pub predicates: Table<Predicate>,
    /// Each `architecture`.
    pub architectures: Table<Core>,
    /// Each `core`.
    pub cores: Table<Core>,
    /// Each `bank`, in the order of their types.
    pub banks: Table<Bank>,
    /// The registers of all banks.
    pub registers: Table<Register>,
    /// Each `regclass`.
    pub classes: Table<RegisterClass>,
    /// Each `node`.
    pub nodes: Table<Node>,
    /// Each `attribute`.
    pub attributes: Table<Attribute>,
    /// Each `format`.
    pub formats: Table<Format>,
    /// Each `inst` and `pseudo`.
    pub instructions: Table<Instruction>,
    /// Each `rule`, and the plain rules under the names of their instructions.
    pub rules: Table<Rule>,
    /// Each `assume`.
    pub assumptions: Vec<Logic>,
    /// The cases of all `test` blocks.
    pub tests: Vec<Test>,
    /// The declarations as they are written.
    pub(crate) trees: Vec<crate::syntax::Tree>,
}

/// The type of a value or an immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Type {
    I32,
    F32,
    F64,
    Pair,
    Flags,
    /// Of an effect without a value.
    Unit,
    Int,
    Enum(EnumId),
    Symbol,
    Slot,
    Label,
}

impl Type {
    /// Whether it is known during selection, as opposed to computed by the program.
    pub fn is_immediate(self) -> bool {
        self > Type::Unit
    }

    /// Whether it is an `int` or an enum.
    pub fn is_number(self) -> bool {
        matches!(self, Type::Int | Type::Enum(_))
    }
}

/// A parameter, an operand, or a name that a pattern, a `let` or a `where` binds.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Where it is bound.
    pub span: Span,
    /// Its type.
    pub ty: Type,
}

/// A `fn` or a `const`.
#[derive(Debug)]
pub struct Function {
    /// Its name's place.
    pub span: Span,
    /// The target's Rust may call it.
    pub is_public: bool,
    /// How many parameters it has.
    pub arity: usize,
    /// Its value.
    pub body: Expr,
}

/// An `enum`.
#[derive(Debug)]
pub struct Enumeration {
    /// Its name's place.
    pub span: Span,
    /// The value and text of each member.
    pub members: Table<(u32, String)>,
}

/// An expression of predicates.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Logic {
    Is(PredicateId),
    Not(Box<Logic>),
    All(Vec<Logic>),
    Any(Vec<Logic>),
}

impl Logic {
    /// The predicates that it mentions.
    pub fn mentioned(&self) -> Vec<PredicateId> {
        match self {
            Logic::Is(id) => vec![*id],
            Logic::Not(inner) => inner.mentioned(),
            Logic::All(parts) | Logic::Any(parts) => parts.iter().flat_map(Logic::mentioned).collect(),
        }
    }
}

/// What decides a predicate.
#[derive(Debug)]
pub enum Definition {
    /// A core, an architecture or an option.
    Feature {
        /// Its name in `-mattr`.
        name: String,
        /// All that it implies, directly or not.
        implies: Vec<PredicateId>,
    },
    /// The target's Rust.
    Setting,
    /// Other predicates.
    Derived(Logic),
}

/// A `feature`, a `setting`, a `predicate`, or what some record requires.
#[derive(Debug)]
pub struct Predicate {
    /// Its name's place, if it is declared.
    pub span: Option<Span>,
    /// What decides it.
    pub definition: Definition,
}

/// An `architecture` or a `core`.
#[derive(Clone, Debug)]
pub struct Core {
    /// Its name's place.
    pub span: Span,
    /// A core's architecture; an architecture's own name.
    pub architecture: String,
    /// Its features and its architecture's, with all that they imply.
    pub features: Vec<PredicateId>,
    /// Its other fields, then its architecture's.
    pub fields: Vec<(String, u32)>,
}

/// A `bank`.
#[derive(Debug)]
pub struct Bank {
    /// Its name's place.
    pub span: Span,
    /// The type of its registers.
    pub ty: Type,
    /// Its registers.
    pub registers: std::ops::Range<RegisterId>,
}

/// A physical register.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    /// Where its bank lists it.
    pub span: Span,
    /// Its bank.
    pub bank: BankId,
    /// Its position there.
    pub number: u32,
    /// What it covers.
    pub units: Units,
}

/// A `regclass`.
#[derive(Clone, Copy, Debug)]
pub struct RegisterClass {
    /// Its name's place.
    pub span: Span,
    /// The bank of all its registers.
    pub bank: BankId,
    /// What they cover.
    pub units: Units,
}

/// A `node`.
#[derive(Debug)]
pub struct Node {
    /// Its name's place.
    pub span: Span,
    /// It is declared by the prelude.
    pub is_generic: bool,
    /// Its values and its immediate, as declared.
    pub parameters: Vec<Variable>,
    /// The type of its value.
    pub ty: Type,
    /// The first two values may be exchanged.
    pub commutative: bool,
    /// Its only effect is on status bits that no meaning describes.
    pub only_status: bool,
    /// Its effects.
    pub properties: Properties,
    /// Where it exists, or `None` for nowhere.
    pub legal: Option<PredicateId>,
    /// Its value: one expression, two for a pair, or none.
    pub meaning: Vec<Expr>,
}

impl Node {
    /// The positions of the parameters that are values.
    pub fn values(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.parameters.len()).filter(|&at| !self.parameters[at].ty.is_immediate())
    }

    /// The position of the parameter that is an immediate.
    pub fn immediate(&self) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.ty.is_immediate())
    }

    /// Whether it has no effect.
    pub fn is_pure(&self) -> bool {
        self.properties.is_empty()
    }
}

/// The name of the entry `index` of a table.
pub fn name_of<T>(table: &Table<T>, index: usize) -> &str {
    table.get_index(index).map_or_default(|(name, _)| name.as_str())
}

impl Model {
    /// The node `const`, which the prelude declares first.
    pub const CONST: NodeId = 0;
    /// The node `symbol`, which the prelude declares second.
    pub const SYMBOL: NodeId = 1;

    /// A type as pattern files write it.
    pub fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Enum(id) => name_of(&self.enums, id).to_owned(),
            Type::Unit => "effect".to_owned(),
            _ => format!("{ty:?}").to_lowercase(),
        }
    }

    /// The derived predicates, each after all that it mentions.
    pub fn derivation_order(&self) -> Vec<(PredicateId, &Logic)> {
        let logic = |id: PredicateId| match &self.predicates[id].definition {
            Definition::Derived(logic) => Some(logic),
            _ => None,
        };
        let (order, _) = post_order(self.predicates.len(), &|id| logic(id).map_or_default(Logic::mentioned));
        order.into_iter().filter_map(|id| Some((id, logic(id)?))).collect()
    }
}

/// The numbers below `count`, each after those that it `uses`; and one of each cycle, for which that fails.
pub(crate) fn post_order(count: usize, uses: &dyn Fn(usize) -> Vec<usize>) -> (Vec<usize>, Vec<usize>) {
    let (mut seen, mut done) = (vec![false; count], vec![false; count]);
    let (mut order, mut cyclic) = (Vec::new(), Vec::new());
    let mut stack: Vec<(usize, bool)> = (0..count).rev().map(|id| (id, false)).collect();
    while let Some((id, is_leaving)) = stack.pop() {
        if is_leaving {
            done[id] = true;
            order.push(id);
        } else if !std::mem::replace(&mut seen[id], true) {
            stack.push((id, true));
            stack.extend(uses(id).into_iter().map(|used| (used, false)));
        } else if !done[id] {
            cyclic.push(id);
        }
    }
    (order, cyclic)
}
