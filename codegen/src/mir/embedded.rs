//! What a [`SiteKind::Target`](super::SiteKind::Target) stands for: inline assembly or a patch point.

use smallvec::SmallVec;

use super::{Block, PhysReg, Slot, Symbol};
use crate::error::SourcePos;

/// Code that the input spells out itself. Its site is never copied, merged or made conditional.
#[derive(Clone, Debug)]
pub struct Embedded {
    /// What it is.
    pub kind: EmbeddedKind,
    /// Where the input has it; for assembly, the opening quote.
    pub pos: SourcePos,
    /// An upper estimate of its size.
    pub worst_bytes: u32,
    /// It may call, so the stack must be aligned as for a call.
    pub calls: bool,
}

impl Embedded {
    /// Whether it leaves nothing in the output.
    pub fn is_empty(&self) -> bool {
        matches!(&self.kind, EmbeddedKind::Assembly { template, .. } if template.trim().is_empty())
    }

    /// The slots whose addresses its record gives.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        let live = if let EmbeddedKind::PatchPoint { live, .. } = &self.kind { &live[..] } else { &[] };
        live.iter().filter_map(|value| if let LiveValue::Slot(slot) = *value { Some(slot) } else { None })
    }
}

/// The kinds of [`Embedded`] code.
#[derive(Clone, Debug)]
pub enum EmbeddedKind {
    /// Inline assembly.
    Assembly {
        /// With its `$0` and the like.
        template: String,
        /// What each of those stands for.
        operands: Vec<AssemblyOperand>,
        /// The labels of `asm goto`, once the blocks are in their final order.
        labels: Vec<Block>,
    },
    /// Reserved bytes with a record in the stack map.
    PatchPoint {
        /// The record's ID.
        id: u64,
        /// How many bytes.
        bytes: u32,
        /// The call that ends them.
        callee: Option<PatchCallee>,
        /// What the record lists.
        live: Vec<LiveValue>,
        /// The size of the frame, once that is laid out and if it is fixed.
        frame_bytes: Option<u32>,
    },
}

/// An operand of inline assembly.
#[derive(Clone, Debug)]
pub enum AssemblyOperand {
    /// One register for each part of a value.
    Registers(SmallVec<Held, 2>),
    /// Memory at the address in a register.
    Memory(Held),
    /// A number.
    Number(i64),
    /// An address, with bytes to add.
    Symbol(Symbol, i32),
    /// The label of `asm goto` with this index.
    Label(usize),
}

/// A register of inline assembly.
#[derive(Clone, Copy, Debug)]
pub enum Held {
    /// That of the site's operand with this index.
    Operand(usize),
    /// This one.
    Fixed(PhysReg),
}

/// What a patch point calls.
#[derive(Clone, Copy, Debug)]
pub enum PatchCallee {
    /// A function by name.
    Symbol(Symbol),
    /// The address in this register.
    Register(PhysReg),
}

/// Where a value of a stack map is.
#[derive(Clone, Copy, Debug)]
pub enum LiveValue {
    /// Nowhere, as it is known.
    Constant(i64),
    /// It has so many bytes, and is the site's operand with the index that comes first.
    Operand(usize, u16),
    /// It is the address of this slot, until the frame is laid out.
    Slot(Slot),
    /// It is a register plus an offset.
    Direct(PhysReg, u32),
    /// It is in memory at a register plus an offset, and has so many bytes.
    Indirect(PhysReg, u32, u16),
}
