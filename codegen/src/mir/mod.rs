//! Machine code: instructions of the pattern files, in blocks.
//!
//! From selection until register allocation a function is in SSA form over virtual registers, and edges carry
//! arguments. Afterwards all registers are physical, and parameters and arguments are gone. The entry is block 0 and has
//! no predecessor.

mod embedded;
mod inst;
mod print;
mod register;
mod resources;
mod site;
pub mod text;
pub mod verify;

use smallvec::SmallVec;

use crate::entity;
use crate::entity::Table;
use crate::tables::ValueType;
pub use embedded::*;
pub use inst::*;
pub use print::WriteReference;
pub use register::*;
pub use resources::*;
pub use site::*;

entity!(
    /// A basic block. Blocks keep their numbers from the low-level IR on.
    Block,
    "b"
);

entity!(
    /// The index of an instruction in the input's function, for messages and debug information.
    Origin,
    "i"
);

impl Origin {
    /// The instruction stands for none of the input's, or for several.
    pub const NONE: Origin = Origin(u32::MAX);
}

/// Room for so many instructions is enough for most blocks.
pub(crate) const USUAL_BLOCK: usize = 24;

/// How a block ends, and what its successors mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// No successor: the last instruction returns or calls in tail position, or the end is never reached.
    #[default]
    End,
    /// Goes on to the one successor. No instruction stands for this until the blocks are in a line.
    Jump,
    /// The last instruction goes to the first successor, or else control goes to the second. Its label operand is
    /// filled in when the blocks are put in a line.
    Branch,
    /// The last instruction jumps through this table of [`Resources::tables`].
    Table(JumpTableId),
    /// The last instruction jumps to an address. Each successor has no other predecessor.
    Indirect,
    /// The last instruction is a site. Control goes on to the first successor, or the site leads to another: a landing
    /// pad, or a label of `asm goto`. Each successor has no other predecessor, and takes no arguments.
    Site,
}

/// A way from one block to another.
#[derive(Clone, Debug)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// The share of the block's runs that take it.
    pub probability: f32,
    /// One register for each parameter of the target, or [`Reg::NONE`] where any value will do.
    pub args: SmallVec<Reg, 4>,
}

impl Edge {
    /// An edge without arguments.
    pub fn to(target: Block, probability: f32) -> Self {
        Edge { target, probability, args: SmallVec::new() }
    }
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Virtual registers that the incoming edges give.
    pub params: SmallVec<Reg, 4>,
    /// In order.
    pub insts: Vec<Inst>,
    /// How it ends.
    pub exit: Exit,
    /// Its successors, as `exit` says.
    pub edges: SmallVec<Edge, 2>,
    /// How often it is expected to run for each run of the entry.
    pub frequency: f32,
}

/// A function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Every block, dead ones too.
    pub blocks: Table<Block, BlockData>,
    /// The live blocks, the entry first. Before block placement, every block comes after its dominator.
    pub order: Vec<Block>,
    /// Before allocation, the instructions that are in no block. Each gives its first operand the same value wherever
    /// it runs, and the allocator puts it where it is needed.
    pub constants: Vec<Inst>,
    /// The type of each virtual register, by its number.
    pub types: Vec<ValueType>,
    /// The operands of calls and their like.
    pub sites: Table<SiteId, Site<Reg>>,
    /// Slots, symbols and tables.
    pub resources: Resources,
    /// What the verifier must know of allocated code. It is filled in only where that is checked or printed.
    pub definitions: verify::Definitions,
    /// The shape of the blocks, if selection has left it for the allocator. No pass between them changes an edge.
    pub shape: Option<crate::cfg::Shape<Block>>,
}

impl Function {
    /// A new virtual register.
    #[inline]
    pub fn new_register(&mut self, ty: ValueType) -> Reg {
        self.types.push(ty);
        Reg::virtual_register(self.types.len() - 1)
    }

    /// The shape of the control-flow graph.
    pub fn cfg(&self) -> crate::cfg::Cfg<Block> {
        crate::cfg::Cfg::new(self.blocks.len(), |block| self.successors(block))
    }

    /// The successors of `block`.
    #[inline]
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self.blocks[block].edges.iter().map(|edge| edge.target)
    }
}
