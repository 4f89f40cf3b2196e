//! Casts. Conversions between floats and integers of more than 64 bits are inline, as 32-bit libraries lack them.

use super::float::{exponent_bias, fraction_bits, libgcc, named};
use super::{Builder, Typed, WORD_BITS, Word};
use crate::ir::{BinaryOp, CastOp, FloatPredicate, Type};
use crate::lir::{IntTest, op};

impl Builder<'_> {
    /// A cast of a scalar or a vector.
    pub(super) fn cast(&self, operator: CastOp, value: &Typed, ty: Type) -> Typed {
        let scalar = |value: &Typed, ty: Type| match operator {
            CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr => self.resize(value, ty, false),
            CastOp::SExt => self.resize(value, ty, true),
            CastOp::FpTrunc | CastOp::FpExt => self.float_convert(value, ty),
            CastOp::FpToUi | CastOp::FpToSi => self.float_to_int(value, ty, operator == CastOp::FpToSi),
            CastOp::UiToFp | CastOp::SiToFp => self.int_to_float(value, ty, operator == CastOp::SiToFp),
            CastOp::Bitcast => self.bitcast(value, ty),
        };
        if ty.is_scalar() || operator == CastOp::Bitcast {
            return scalar(value, ty);
        }
        self.lanewise(ty, std::slice::from_ref(value), |ty, lanes| scalar(&lanes[0], ty).parts)
    }

    /// `value` in another floating-point format.
    pub fn float_convert(&self, value: &Typed, ty: Type) -> Typed {
        let legal = |node| self.machine.is_legal(node).then_some(node);
        let both_native = |node| self.native_float(Type::DOUBLE).and_then(|_| legal(node));
        let (node, name) = match (value.ty, ty) {
            (from, to) if from == to => return value.clone(),
            (Type::BFLOAT, Type::FLOAT) => {
                return self.with_bits(ty, Typed::word(self.shl(value.top(), u16::BITS)).parts);
            }
            (Type::HALF, Type::FLOAT) => (self.float_node(op::F32_FROM_HALF, ty), "__extendhfsf2"),
            (Type::HALF, _) if let Some(node) = self.float_node(op::F32_FROM_HALF, ty) => (Some(node), "__extendhfdf2"),
            (Type::HALF | Type::BFLOAT, _) => return self.float_convert(&self.promote(value), ty),
            (from, Type::HALF) => (self.float_node(op::F32_TO_HALF, from), named(libgcc!("trunc", "hf2"), from)),
            (from, Type::BFLOAT) => (None, named(libgcc!("trunc", "bf2"), from)),
            (Type::FLOAT, Type::DOUBLE) => (both_native(op::F64_FROM_F32), "__extendsfdf2"),
            (Type::DOUBLE, Type::FLOAT) => (both_native(op::F32_FROM_F64), "__truncdfsf2"),
            (Type::FP128, to) => (None, named(libgcc!("trunctf", "2"), to)),
            (from, _) => (None, named(libgcc!("extend", "tf2"), from)),
        };
        match node {
            Some(node) => Typed::single(ty, self.emit(node, &value.parts)),
            None => self.library(name, &[value], ty),
        }
    }

    /// 2 to the power `exponent`, which is not negative; infinity if that is too large.
    pub(super) fn power_of_two(&self, ty: Type, exponent: impl Word) -> Typed {
        let biased = Typed::word(self.add(exponent, exponent_bias(ty)));
        let capped = self.extreme(IntTest::Ult, &biased, &Typed::word(self.constant(2 * exponent_bias(ty) + 1)));
        let bits = self.int_shift(op::SHL, &self.resize(&capped, Type::int(ty.bits()), false), fraction_bits(ty));
        self.with_bits(ty, bits.parts)
    }

    fn float_to_int(&self, value: &Typed, ty: Type, signed: bool) -> Typed {
        let value = self.promote(value);
        let (single, words, pairs) = match signed {
            true => (op::F32_TO_SINT, libgcc!("fix", "si"), libgcc!("fix", "di")),
            false => (op::F32_TO_UINT, libgcc!("fixuns", "si"), libgcc!("fixuns", "di")),
        };
        let whole = match (ty.bits(), self.float_node(single, value.ty)) {
            (..=WORD_BITS, Some(node)) => Typed::word(self.emit(node, &value.parts)),
            (..=WORD_BITS, None) => self.library(named(words, value.ty), &[&value], Type::I32),
            (..=u64::BITS, _) => self.library(named(pairs, value.ty), &[&value], Type::I64),
            _ => self.float_to_wide(&value, Type::int(ty.bits().max(value.ty.bits()))),
        };
        self.resize(&whole, ty, false)
    }

    /// Shifts the significand by the exponent. `ty` is at least as wide as the float.
    fn float_to_wide(&self, value: &Typed, ty: Type) -> Typed {
        let (bits, fraction, bias) = (self.bits_of(value), fraction_bits(value.ty), exponent_bias(value.ty));
        let exponent = self.sub(self.and(self.int_shift(op::LSHR, &bits, fraction).parts[0], 2 * bias + 1), bias);
        let stored = self.resize(&self.resize(&bits, Type::int(fraction), false), ty, false);
        let significand = self.int_logic(op::OR, &stored, &self.int_constant(ty, 1 << fraction));
        let magnitude = self.choose(
            self.icmp(IntTest::Slt, exponent, fraction),
            &self.int_shift(op::LSHR, &significand, self.sub(fraction, exponent)),
            &self.int_shift(op::SHL, &significand, self.sub(exponent, fraction)),
        );
        self.choose(self.icmp(IntTest::Slt, exponent, 0), &self.zero(ty), &self.negate_if(self.sign(&bits), &magnitude))
    }

    pub(super) fn saturating_conversion(&self, value: &Typed, ty: Type, signed: bool) -> Typed {
        let value = self.promote(value);
        let (zero, limit) = (self.zero(ty), self.power_of_two(value.ty, ty.bits() - u32::from(signed)));
        let clamp = |predicate, bound: &Typed, clamped: &Typed, result: Typed| {
            self.choose(self.float_compare(predicate, &value, bound), clamped, &result)
        };
        let least = if signed { self.sign_mask(ty) } else { zero.clone() };
        let result = clamp(FloatPredicate::Oge, &limit, &self.int_not(&least), self.float_to_int(&value, ty, signed));
        if !signed {
            return clamp(FloatPredicate::Ule, &self.zero(value.ty), &zero, result);
        }
        clamp(
            FloatPredicate::Uno,
            &value,
            &zero,
            clamp(FloatPredicate::Ole, &self.float_negate(&limit), &least, result),
        )
    }

    fn int_to_float(&self, value: &Typed, ty: Type, signed: bool) -> Typed {
        match ty {
            // What `float` would round is already infinite as a `half`.
            Type::HALF => return self.float_convert(&self.int_to_float(value, Type::FLOAT, signed), ty),
            Type::BFLOAT if value.ty.bits() <= WORD_BITS => {
                return self.float_convert(&self.int_to_float(value, Type::DOUBLE, signed), ty);
            }
            _ => {}
        }
        let (single, words, pairs) = match signed {
            true => (op::F32_FROM_SINT, libgcc!("floatsi", ""), libgcc!("floatdi", "")),
            false => (op::F32_FROM_UINT, libgcc!("floatunsi", ""), libgcc!("floatundi", "")),
        };
        let extended = |whole: Type| self.resize(value, whole, signed);
        match (value.ty.bits(), self.float_node(single, ty)) {
            (..=WORD_BITS, Some(node)) => Typed::single(ty, self.emit(node, &extended(Type::I32).parts)),
            (..=WORD_BITS, None) => self.library(named(words, ty), &[&extended(Type::I32)], ty),
            (..=u64::BITS, _) if ty != Type::BFLOAT => self.library(named(pairs, ty), &[&extended(Type::I64)], ty),
            _ => self.wide_to_float(value, ty, signed),
        }
    }

    /// Keeps a few more digits than the float has, with a last one that is set if any lower one was, which rounds as
    /// the whole number does. Converts those, and scales the result.
    fn wide_to_float(&self, value: &Typed, ty: Type, signed: bool) -> Typed {
        const GUARD_BITS: u32 = 3;
        let digits = Type::int(fraction_bits(ty) + 1 + GUARD_BITS);
        let whole = Type::int(value.ty.bits().max(digits.bits()));
        let negative = if signed { self.sign(value) } else { self.constant(0) };
        let magnitude = self.resize(&self.negate_if(negative, value), whole, false);
        let excess = Typed::word(self.sub(whole.bits() - digits.bits(), self.leading_zeros(&magnitude, false)));
        let dropped = self.extreme(IntTest::Sgt, &excess, &self.zero(Type::I32)).top();
        let mut kept = self.int_shift(op::LSHR, &magnitude, dropped);
        let inexact = self.int_compare(IntTest::Ne, &self.int_shift(op::SHL, &kept, dropped), &magnitude);
        kept.parts[0] = self.or(kept.parts[0], inexact);
        let kept = self.resize(&kept, digits, false);
        let rounded = if digits.bits() <= u64::BITS {
            self.int_to_float(&kept, ty, false)
        } else {
            let half = |words: &[_]| self.int_to_float(&Typed { ty: Type::I64, parts: words.into() }, ty, false);
            let high =
                self.float_arithmetic(BinaryOp::FMul, &half(&kept.parts[2..]), &self.power_of_two(ty, u64::BITS));
            self.float_arithmetic(BinaryOp::FAdd, &high, &half(&kept.parts[..2]))
        };
        let scaled = self.float_arithmetic(BinaryOp::FMul, &rounded, &self.power_of_two(ty, dropped));
        self.choose(negative, &self.float_negate(&scaled), &scaled)
    }
}
