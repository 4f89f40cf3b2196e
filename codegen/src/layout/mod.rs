//! Layout: from a line of instructions to their offsets, with constant islands placed and every branch in range.
//!
//! Each pass places the islands anew for the present sizes, then asks the tables whether each label and literal is in
//! reach. What is not takes a larger form, or is rewritten by the [`Target`]. Nothing ever shrinks, so the passes end,
//! and the last one has checked every range at the final addresses. A pass takes linear time.

mod islands;
mod line;
mod relax;

use crate::entity::{Entity, Table};
use crate::error::{Error, Result};
use crate::mir::{Block, Inst, Opcode, Origin, SymbolId};
use crate::tables::{InstInfo, Machine, OperandKind};
use islands::Placement;
pub use line::*;
pub use relax::Rewrite;

/// On each pass with a multiple of this number, what is near the end of its range grows too. That cuts short a chain in
/// which each growth puts just one more branch out of range.
const PASSES_BEFORE_SLACK: u32 = 8;

/// No function is known to need a tenth of this.
const MAX_PASSES: u32 = 256;

/// The alignment of a constant island, in bytes.
pub const ISLAND_ALIGN: u32 = 4;

/// What layout needs from a target beside its tables.
pub trait Target {
    /// The pseudo whose operand is a [`DataId`]. A target without literals or tables needs none.
    const DATA: Option<Opcode> = None;

    /// An unconditional jump, whose first operand is its label.
    fn jump(&self, to: Block, origin: Origin) -> Inst;

    /// The branch that is taken exactly when `branch` is not.
    fn invert(&self, branch: &Inst) -> Inst {
        Inst { cond: branch.cond.inverse(), ..*branch }
    }

    /// Pushes what stands for `inst`, a branch or a table that does not reach. Gives false, having changed nothing, if
    /// there is no way. By default a conditional branch becomes the opposite one around a jump.
    fn relax(&mut self, inst: &Inst, rewrite: &mut Rewrite<'_>) -> bool {
        let conditional = falls_through(rewrite.machine.info(inst.opcode), inst);
        if conditional {
            rewrite.branch_around_jump(self, inst);
        }
        conditional
    }
}

/// An entry of a constant pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// A number.
    Word(u32),
    /// Two words, the low one first.
    Pair(u32, u32),
    /// A symbol's address, or its distance from the label that [`anchor_of`] gives.
    Symbol(SymbolId, Option<Block>),
}

impl Literal {
    /// Its size.
    pub fn bytes(self) -> u32 {
        if matches!(self, Literal::Pair(..)) { 8 } else { 4 }
    }
}

/// A line with everything in its place.
pub struct Layout {
    /// Each island's entries are [`Data::Literal`]s in it, and each literal operand is now its entry's label.
    pub line: Line,
    /// The offset of each instruction of the line, and then the size of the whole.
    pub offsets: Vec<u32>,
    /// The offset of each label.
    pub labels: Table<Block, u32>,
    /// The alignment in bytes that the offsets rely on.
    pub align: u32,
}

impl Layout {
    /// Lays out `line`, in which each instruction has a form.
    pub fn new<T: Target>(mut line: Line, machine: &Machine, target: &mut T) -> Result<Layout> {
        let mut placement = Placement::default();
        placement.survey(&line, machine, T::DATA);
        for pass in 1..=MAX_PASSES {
            placement.place(&mut line, machine, target)?;
            let slack = pass % PASSES_BEFORE_SLACK == 0 && pass < MAX_PASSES;
            if !relax::bring_in_range(&mut line, &mut placement, machine, target, slack)? {
                return placement.into_layout(line, T::DATA);
            }
        }
        Err(Error::new("the layout of the function does not settle"))
    }

    /// The bytes of the instruction at `index`, which is neither a label nor data. A symbol operand is encoded as the
    /// number that `addend` gives for it.
    #[inline]
    pub fn encode(&self, machine: &Machine, index: usize, addend: impl FnOnce(SymbolId) -> u32, out: &mut Vec<u8>) {
        let inst = &self.line.insts[index];
        let (info, mut operands) = (machine.info(inst.opcode), inst.ops);
        match reference_operand(info) {
            Some((at, OperandKind::Symbol)) => operands[at] = addend(SymbolId(operands[at])),
            Some((at, _)) => operands[at] = self.labels[Block::new(operands[at] as usize)],
            None => {}
        }
        let bits = (machine.tables.encode)(inst.opcode, inst.form, &operands, inst.cond, self.offsets[index]);
        let form = &info.forms[inst.form as usize];
        let bits = if form.halfwords && form.bytes == 4 { bits.rotate_left(16) } else { bits };
        let end = out.len() + form.bytes as usize;
        out.extend_from_slice(&bits.to_le_bytes());
        out.truncate(end);
    }
}

/// [`InstInfo::reference`], with its type.
#[inline]
pub fn reference_operand(info: &InstInfo) -> Option<(usize, OperandKind)> {
    info.reference.map(|at| (at.into(), info.operands[at as usize].kind))
}
