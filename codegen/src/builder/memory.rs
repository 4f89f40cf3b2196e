//! The operations on addresses and memory.

use super::draft::Action;
use super::types::{Kind, extent};
use super::{FunctionBuilder, RmwOp, Type, Value};
use crate::ir::{self, Align, Body, InstFlags, Intrinsic, Op, Operand, Ordering};

/// How a load or a store treats memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Access {
    /// The address is a multiple of the value's size.
    #[default]
    Aligned,
    /// The address may be any.
    Unaligned,
    /// Aligned, and never removed, merged or moved past another volatile access.
    Volatile,
    /// Aligned, atomic and sequentially consistent.
    Atomic,
}

impl Access {
    fn details(self, ty: Type) -> (Align, Option<Ordering>, InstFlags) {
        let natural = Align::new((ty.bits() / u8::BITS).into()).unwrap_or_default();
        match self {
            Access::Aligned => (natural, None, InstFlags::NONE),
            Access::Unaligned => (Align::ONE, None, InstFlags::NONE),
            Access::Volatile => (natural, None, InstFlags::VOLATILE),
            Access::Atomic => (natural, Some(Ordering::SeqCst), InstFlags::NONE),
        }
    }
}

/// Memory.
impl FunctionBuilder<'_> {
    /// The address of `size` bytes in the function's frame, aligned to `align`. Any block can use it.
    #[track_caller]
    pub fn stack_slot(&mut self, size: usize, align: u32) -> Value {
        let (size, align) = self.check(extent(size, align)).unwrap_or_default();
        let action = Action::Emit(Op::Alloca { element: ir::Type::I8, align }, InstFlags::NONE);
        let slot = self.step_in(Body::ENTRY, action, ir::Type::PTR, [Operand::bits(ir::Type::I32, size.into())]);
        self.value(Type::Ptr, slot)
    }

    /// The address `bytes` past `base`.
    #[track_caller]
    pub fn offset(&mut self, base: Value, bytes: i32) -> Value {
        let operand = self.exactly(Type::Ptr, base);
        if bytes == 0 { base } else { self.emit(Op::Gep { offset: bytes }, Type::Ptr, [operand]) }
    }

    /// The address `index * size` bytes past `base`. The index is a [`Type::I32`].
    #[track_caller]
    pub fn element(&mut self, base: Value, index: Value, size: u32) -> Value {
        let size = Operand::bits(ir::Type::I32, size.into());
        self.emit(
            Op::Gep { offset: 0 },
            Type::Ptr,
            [self.exactly(Type::Ptr, base), self.exactly(Type::I32, index), size],
        )
    }

    /// The value `offset` bytes past `base`, which is [`Access::Aligned`].
    #[track_caller]
    pub fn load(&mut self, ty: Type, base: Value, offset: i32) -> Value {
        self.load_with(Access::Aligned, ty, base, offset)
    }

    /// Writes a value `offset` bytes past `base`, which is [`Access::Aligned`].
    #[track_caller]
    pub fn store(&mut self, value: Value, base: Value, offset: i32) {
        self.store_with(Access::Aligned, value, base, offset);
    }

    /// As [`load`](Self::load), with any kind of access.
    #[track_caller]
    pub fn load_with(&mut self, access: Access, ty: Type, base: Value, offset: i32) -> Value {
        self.require(Kind::STORED, ty);
        let (address, (align, ordering, flags)) = (self.offset(base, offset), access.details(ty));
        let action = Action::Emit(Op::Load { align, ordering }, flags);
        let value = self.step(action, ty.ir(), [self.exactly(Type::Ptr, address)]);
        self.value(ty, value)
    }

    /// As [`store`](Self::store), with any kind of access.
    #[track_caller]
    pub fn store_with(&mut self, access: Access, value: Value, base: Value, offset: i32) {
        let (address, (align, ordering, flags)) = (self.offset(base, offset), access.details(value.ty));
        let operands = [self.operand(Kind::STORED, value), self.exactly(Type::Ptr, address)];
        self.step(Action::Emit(Op::Store { align, ordering }, flags), ir::Type::VOID, operands);
    }

    /// Copies `size` bytes, a [`Type::I32`], between places that may overlap.
    #[track_caller]
    pub fn memmove(&mut self, to: Value, from: Value, size: Value) {
        self.bulk(Intrinsic::Memmove, to, self.exactly(Type::Ptr, from), size);
    }

    /// Sets `size` bytes, a [`Type::I32`], to a [`Type::I8`].
    #[track_caller]
    pub fn memset(&mut self, to: Value, byte: Value, size: Value) {
        self.bulk(Intrinsic::Memset, to, self.exactly(Type::I8, byte), size);
    }

    /// Combines the value at `address` with `value` in one [`Access::Atomic`], and gives the old one.
    #[track_caller]
    pub fn atomic_rmw(&mut self, op: RmwOp, address: Value, value: Value) -> Value {
        let kind = match op {
            RmwOp::Xchg => Kind::STORED,
            _ if op.is_float() => Kind::FLOAT,
            _ => Kind::BYTES,
        };
        let op = Op::AtomicRmw { op, align: Access::Atomic.details(value.ty).0, ordering: Ordering::SeqCst };
        self.emit(op, value.ty, [self.exactly(Type::Ptr, address), self.operand(kind, value)])
    }

    /// Replaces the value at `address` by `new` if it is `expected`, in one [`Access::Atomic`]. Gives the old value,
    /// and a [`Type::I1`] that tells whether it was replaced.
    #[track_caller]
    pub fn cmpxchg(&mut self, address: Value, expected: Value, new: Value) -> (Value, Value) {
        let (address, [old, new]) = (self.exactly(Type::Ptr, address), self.pair(Kind::EXCHANGED, expected, new));
        let (align, ty) = (Access::Atomic.details(expected.ty).0, self.flagged(expected.ty));
        let op = Op::CmpXchg { align, success: Ordering::SeqCst, failure: Ordering::SeqCst };
        let value = self.step(Action::Emit(op, InstFlags::NONE), ty, [address, old, new]);
        self.split(Operand { ty, value }, expected.ty)
    }

    /// A sequentially consistent fence.
    #[track_caller]
    pub fn fence(&mut self) {
        self.emit(Op::Fence(Ordering::SeqCst), Type::Void, []);
    }

    #[track_caller]
    fn bulk(&mut self, intrinsic: Intrinsic, to: Value, source: Operand, size: Value) {
        let is_volatile = Operand::zero(ir::Type::I1);
        let args = [self.exactly(Type::Ptr, to), source, self.exactly(Type::I32, size), is_volatile];
        self.intrinsic(intrinsic, Type::Void, &args);
    }
}
