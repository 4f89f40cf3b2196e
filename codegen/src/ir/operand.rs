//! Operands and constants.

use super::{BinaryOp, BlockAddressId, CastOp, GlobalId, MetadataId, Type};
use crate::entity;

entity!(
    /// A function's parameters come first, then one value for each instruction, with or without a result.
    ValueId,
    "%"
);
entity!(
    /// An index in [`Body::constants`](super::Body::constants).
    ConstantId,
    "const"
);

/// A typed use of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub ty: Type,
    pub value: Value,
}

/// What an [`Operand`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Local(ValueId),
    /// An integer, pointer or float of at most 64 bits, zero-extended. `null` is `Bits(0)`.
    Bits(u64),
    /// A global's address plus a byte offset. The type is `ptr`, or `i32` after a folded `ptrtoint`.
    Global(GlobalId, i32),
    /// `undef` or `poison`.
    Undef,
    /// All zeros, of a type that [`Value::Bits`] cannot have.
    Zero,
    Constant(ConstantId),
    /// An intrinsic's metadata argument: a numbered node, or `None` for anything written in place.
    Metadata(Option<MetadataId>),
}

impl Operand {
    /// The low bits of `bits` as a scalar of at most 64 bits.
    #[inline]
    pub fn bits(ty: Type, bits: u64) -> Self {
        let mask = u64::MAX.unbounded_shr(u64::BITS.saturating_sub(ty.bits()));
        Self { ty, value: Value::Bits(bits & mask) }
    }

    /// The zero of any type.
    pub fn zero(ty: Type) -> Self {
        Self { ty, value: if (1..=u64::BITS).contains(&ty.bits()) { Value::Bits(0) } else { Value::Zero } }
    }

    #[inline]
    pub fn local(ty: Type, value: ValueId) -> Self {
        Self { ty, value: Value::Local(value) }
    }

    /// The zero-extended value of a small constant.
    #[inline]
    pub fn as_unsigned(self) -> Option<u64> {
        if let Value::Bits(bits) = self.value { Some(bits) } else { None }
    }

    /// The sign-extended value of a small constant.
    #[inline]
    pub fn as_signed(self) -> Option<i64> {
        let unused = u64::BITS.saturating_sub(self.ty.bits());
        self.as_unsigned().map(|bits| (bits.wrapping_shl(unused) as i64).wrapping_shr(unused))
    }
}

/// A constant too large for an [`Operand`]. Its type is that of the operand that names it, and it names only constants
/// that come before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constant {
    /// A scalar of more than 64 bits: all of its words, lowest first, zero-extended.
    Wide(Box<[u64]>),
    /// Every member of an array, vector or struct.
    Aggregate(Box<[Operand]>),
    /// A vector with the same value in every lane.
    Splat(Operand),
    BlockAddress(BlockAddressId),
    /// An expression that does not fold. A `getelementptr` becomes an `Add` of a pointer and an `i32`.
    Binary(BinaryOp, Operand, Operand),
    Cast(CastOp, Operand),
}
