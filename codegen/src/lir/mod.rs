//! The low-level IR: the legaliser's output and selection's input.
//!
//! A function is in SSA form over the nodes of the pattern files. Every value is a word, a float or a pair. An integer
//! narrower than a word is held zero-extended, by explicit `and` nodes. Only legal nodes occur. The entry is block 0,
//! has no predecessor, and starts with a `receive`. Unreachable blocks and unused values are allowed.

pub mod op;
mod print;
mod verify;

use smallvec::SmallVec;

use crate::cfg::{Cfg, Shape};
use crate::entity;
use crate::entity::Table;
use crate::mir::{Access, Block, Exit, Origin, Resources, Site, SiteId};
use crate::tables::ValueType;
pub use op::Op;

entity!(
    /// An instruction and the value that it gives.
    Value,
    "v"
);

impl Value {
    /// Any value will do. Allowed only as an edge's argument and as a site's operand in a fixed register.
    pub const UNDEFINED: Value = Value(u32::MAX);
}

/// The most values that a node takes.
pub const MAX_ARGUMENTS: usize = 4;

/// An operator applied to values: in a function [`Value`]s, in the e-graph classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node<V = Value> {
    /// The operator.
    pub op: Op,
    /// How many of `args` count; the others are the default.
    pub arity: u8,
    /// The immediate, or 0: a number, an enum's value, a `SymbolId` or a `Slot`.
    pub imm: u32,
    /// The values, in the order of the node's declaration.
    pub args: [V; MAX_ARGUMENTS],
}

impl<V: Copy + Default> Node<V> {
    /// The node `op` of `imm` and `values`.
    #[inline]
    pub fn new(op: Op, imm: u32, values: &[V]) -> Self {
        assert!(values.len() <= MAX_ARGUMENTS);
        let args = std::array::from_fn(|at| values.get(at).copied().unwrap_or_default());
        Node { op, arity: values.len() as u8, imm, args }
    }

    /// The values that it takes.
    #[inline]
    pub fn args(&self) -> &[V] {
        &self.args[..self.arity as usize]
    }

    /// The values that it takes, to change.
    #[inline]
    pub fn args_mut(&mut self) -> &mut [V] {
        &mut self.args[..self.arity as usize]
    }
}

/// The prelude's `IntTest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum IntTest {
    Eq,
    Ne,
    Ult,
    Uge,
    Ugt,
    Ule,
    Slt,
    Sge,
    Sgt,
    Sle,
}

/// The prelude's `FloatTest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum FloatTest {
    Oeq,
    Une,
    Olt,
    Uge,
    Ogt,
    Ule,
    Ole,
    Ugt,
    Oge,
    Ult,
    Ord,
    Uno,
}

/// What an instruction carries beside its node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// Nothing.
    #[default]
    None,
    /// Of a load or store.
    Access(Access),
    /// Of a `call` node.
    Site(SiteId),
    /// Of an opaque word: what the calling convention promises. Each count is of the highest bits.
    Extended {
        /// So many are zero.
        zeros: u8,
        /// So many are equal.
        signs: u8,
    },
    /// Of `add`, `sub`, `mul` or `shl` on a whole word: the input promised that it does not wrap.
    NoWrap {
        /// LLVM's `nsw`.
        signed: bool,
        /// LLVM's `nuw`.
        unsigned: bool,
    },
}

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// What it computes or does.
    pub node: Node,
    /// The type of its value.
    pub ty: ValueType,
    /// What else is known of it.
    pub detail: Detail,
    /// The input's instruction that it comes from.
    pub origin: Origin,
}

/// A way from one block to another.
#[derive(Clone, Debug)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// One value for each parameter of the target.
    pub args: SmallVec<Value, 4>,
    /// How often it is taken beside the block's other edges; 0 on all of them where the input does not say.
    pub weight: u32,
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Opaque values that the incoming edges give.
    pub params: SmallVec<Value, 4>,
    /// In order. A site's results are opaque values that are listed in the site only.
    pub insts: Vec<Value>,
    /// How it ends.
    pub exit: Exit,
    /// Its successors, as `exit` says.
    pub edges: SmallVec<Edge, 2>,
    /// It calls a `cold` function or handles an exception.
    pub cold: bool,
}

/// A function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Every instruction. A `const` may be used anywhere without being listed in a block.
    pub insts: Table<Value, Inst>,
    /// Every block.
    pub blocks: Table<Block, BlockData>,
    /// The operands of `call` nodes.
    pub sites: Table<SiteId, Site<Value>>,
    /// What passes unchanged to the machine function.
    pub resources: Resources,
    /// The shape of the blocks, if the last pass that can change it has left it for selection.
    pub shape: Option<Shape<Block>>,
}

impl Function {
    /// The control-flow graph.
    pub fn cfg(&self) -> Cfg<Block> {
        Cfg::new(self.blocks.len(), |block: Block| self.blocks[block].edges.iter().map(|edge| edge.target))
    }

    /// The number that `value` is, if it is a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u32> {
        let node = &self.insts.get(value.0 as usize)?.node;
        (node.op == op::CONST).then_some(node.imm)
    }
}
