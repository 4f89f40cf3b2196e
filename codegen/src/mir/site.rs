//! Sites: calls, returns, inline assembly and whatever else has operands that no record can list.

use smallvec::SmallVec;

use super::{PhysReg, RegSet};
use crate::entity;

entity!(
    /// A [`Site`] of a function.
    SiteId,
    "site"
);

/// Whether a site reads or writes an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Read.
    Use,
    /// Written after all are read.
    Def,
    /// Written while others may still be read.
    EarlyDef,
}

/// Where an operand of a site must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In this register. The only writes with a fixed place are those of a `receive`, which directly follows its call,
    /// or starts its block.
    Fixed(PhysReg),
    /// In one of these registers, which the site does not clobber.
    Among(RegSet),
    /// A read from the register that the site's operand with this index writes.
    TiedTo(u8),
    /// A read from a register that the site does not clobber, or from a spill slot.
    Anywhere,
}

/// An operand of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SiteOperand<V> {
    /// The value. After allocation it is a physical register or, for [`Place::Anywhere`], a slot's address.
    pub value: V,
    /// Read or written.
    pub role: Role,
    /// Where it must be.
    pub place: Place,
}

/// What a site is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SiteKind {
    /// A call that comes back.
    #[default]
    Call,
    /// A call that never comes back, though it may unwind.
    NoReturnCall,
    /// A return or a tail call.
    Leave,
    /// A `receive`.
    Receive,
    /// Inline assembly or a patch point. The number is an index in [`Resources::embedded`](super::Resources::embedded).
    Target(u32),
}

/// The operands of an instruction with the `call` property, beside those in its record.
#[derive(Clone, Debug)]
pub struct Site<V> {
    /// What it is.
    pub kind: SiteKind,
    /// What it reads and writes.
    pub operands: SmallVec<SiteOperand<V>, 4>,
    /// The registers that do not survive it, those of a following `receive` included. The flags never do.
    pub clobbers: RegSet,
}
