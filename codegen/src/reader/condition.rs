//! The constant expressions `icmp` and `select`, which clang wrote up to version 16 for tests of weak symbols.
//!
//! Both are restated as arithmetic, so later stages need not know them. No pooled constant is used twice, which keeps
//! an expression a tree no larger than a multiple of its text.

use super::Parser;
use crate::error::{Error, Result, SourcePos};
use crate::ir::{BinaryOp, CastOp, Constant, IntPredicate, Operand, Type, Value};

impl Parser<'_, '_> {
    pub(super) fn constant_comparison(&mut self, pos: SourcePos) -> Result<Operand> {
        use IntPredicate::*;
        let predicate = self.text.expect_keyword("a predicate", IntPredicate::from_keyword)?;
        let [left, right] = self.constant_arguments()?;
        if left.ty != right.ty || left.ty.is_float() || !(1..=Type::POINTER_BITS).contains(&left.ty.bits()) {
            return Err(Error::at(pos, "a constant `icmp` needs two pointers or integers of at most 32 bits"));
        }
        let extension = if matches!(predicate, Slt | Sle | Sgt | Sge) { CastOp::SExt } else { CastOp::ZExt };
        let [left, right] = [left, right].map(|operand| {
            let integer = self.as_integer(operand);
            self.pooled(Type::I64, Constant::Cast(extension, integer))
        });
        // In 64 bits the difference cannot overflow, so its sign says whether `low < high`.
        let (low, high) = match predicate {
            Eq | Ne => (Operand::zero(Type::I64), self.fold_binary(BinaryOp::Xor, left, right)),
            Ult | Slt | Uge | Sge => (left, right),
            Ugt | Sgt | Ule | Sle => (right, left),
        };
        let difference = self.fold_binary(BinaryOp::Sub, low, high);
        let sign = self.fold_binary(BinaryOp::LShr, difference, Operand::bits(Type::I64, (u64::BITS - 1).into()));
        let less = self.pooled(Type::I1, Constant::Cast(CastOp::Trunc, sign));
        Ok(match predicate {
            Eq | Uge | Sge | Ule | Sle => self.fold_binary(BinaryOp::Xor, less, Operand::bits(Type::I1, 1)),
            _ => less,
        })
    }

    /// `no ^ ((yes ^ no) * condition)`
    pub(super) fn constant_selection(&mut self, pos: SourcePos) -> Result<Operand> {
        let [mut condition, yes, no] = self.constant_arguments()?;
        let ty = yes.ty;
        if condition.ty != Type::I1 || ty != no.ty || !(ty.is_int() || ty == Type::PTR) {
            return Err(Error::at(pos, "a constant `select` needs an `i1` and two integers or pointers"));
        }
        let [yes, no] = [yes, no].map(|operand| self.as_integer(operand));
        if matches!(no.value, Value::Constant(_) | Value::Undef) || yes.value == Value::Undef {
            return Err(Error::at(pos, "this constant `select` is not supported"));
        }
        if no.ty != Type::I1 {
            condition = self.pooled(no.ty, Constant::Cast(CastOp::ZExt, condition));
        }
        let difference = self.fold_binary(BinaryOp::Xor, yes, no);
        let change = self.fold_binary(BinaryOp::Mul, difference, condition);
        let chosen = self.fold_binary(BinaryOp::Xor, no, change);
        Ok(if ty == Type::PTR { self.fold_cast(CastOp::IntToPtr, chosen, ty) } else { chosen })
    }

    fn as_integer(&mut self, operand: Operand) -> Operand {
        if operand.ty == Type::PTR { self.fold_cast(CastOp::PtrToInt, operand, Type::I32) } else { operand }
    }
}
