//! Integer and floating-point literals.

use super::Parser;
use crate::error::Result;
use crate::ir::{Constant, Operand, Type, Value};

const DOUBLE_FRACTION_BITS: u32 = 52;
const DOUBLE_EXPONENT_BITS: u32 = 11;
const BFLOAT_FRACTION_BITS: u32 = 7;
const HALF_FRACTION_BITS: u32 = 10;
const FLOAT_FRACTION_BITS: u32 = 23;

impl Parser<'_, '_> {
    /// A decimal literal. As in LLVM, one that does not fit its type is truncated.
    #[inline]
    pub(super) fn integer(&mut self, ty: Type) -> Result<Operand> {
        let start = self.text;
        let negative = self.text.prefix(b'-');
        if ty.bits() <= u64::BITS {
            let magnitude = self.text.digits().ok_or_else(|| start.expected("an integer of at most 64 bits"))?;
            return Ok(Operand::bits(ty, if negative { magnitude.wrapping_neg() } else { magnitude }));
        }
        let words = self.text.keyword(|digits| wide_integer(digits, negative, ty.bits()));
        Ok(self.wide(ty, words.ok_or_else(|| start.expected("an integer that fits its type"))?))
    }

    /// LangRef, "Simple Constants": `u0x` or `s0x`, and digits. The highest bit that is set in a signed one is its sign.
    pub(super) fn hexadecimal(&mut self, ty: Type, literal: &str) -> Option<Operand> {
        const DIGITS_IN_A_WORD: usize = 16;
        let (is_signed, digits) = (literal.starts_with('s'), literal.split_once('x')?.1);
        let word = |chunk| u64::from_str_radix(str::from_utf8(chunk).ok()?, 16).ok();
        let mut words: Vec<u64> = digits.as_bytes().rchunks(DIGITS_IN_A_WORD).map(word).collect::<Option<_>>()?;
        let (len, top) = (ty.bits().div_ceil(u64::BITS) as usize, words.iter().rposition(|&word| word != 0));
        words.resize(len.max(words.len()), 0);
        if let Some(top) = top.filter(|_| is_signed) {
            words[top] |= u64::MAX << words[top].ilog2();
            words[top + 1..].fill(u64::MAX);
        }
        words.truncate(len);
        words[len - 1] &= u64::MAX >> (len as u32 * u64::BITS - ty.bits());
        (!digits.is_empty()).then(|| if len == 1 { Operand::bits(ty, words[0]) } else { self.wide(ty, words) })
    }

    fn wide(&mut self, ty: Type, words: Vec<u64>) -> Operand {
        if words.iter().all(|&word| word == 0) {
            return Operand::zero(ty);
        }
        Operand { ty, value: Value::Constant(self.body.constants.add(Constant::Wide(words.into()))) }
    }

    /// LangRef, "Simple Constants": a double in decimal or hexadecimal that the type holds exactly, or the type's own
    /// bits after a letter.
    pub(super) fn float(&mut self, ty: Type) -> Result<Operand> {
        let start = self.text;
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let len = self.text.rest().iter().take_while(is_part).count();
        self.text.advance(len);
        let literal = &self.text.since(start.pos())[..len];
        let invalid = || start.error(format!("`{literal}` is not a constant of type `{}`", self.module.types.name(ty)));
        let own_prefix = match ty {
            Type::HALF => "0xH",
            Type::BFLOAT => "0xR",
            Type::FP128 => "0xL",
            _ => "f0x",
        };
        if let Some(digits) = literal.strip_prefix(own_prefix) {
            let bits = u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() as u32 * 4 == ty.bits());
            let bits = bits.ok_or_else(invalid)?;
            // The low word of an `fp128` is written first.
            return Ok(match ty {
                Type::FP128 => self.wide(ty, vec![(bits >> u64::BITS) as u64, bits as u64]),
                _ => Operand::bits(ty, bits as u64),
            });
        }
        let double = match literal.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => literal.parse().ok().filter(|_| literal.contains('.')).map(f64::to_bits),
        };
        let bits = double.and_then(|double| match ty {
            Type::DOUBLE => Some(double),
            Type::FLOAT => narrow(double, ty.bits(), FLOAT_FRACTION_BITS),
            Type::HALF => narrow(double, ty.bits(), HALF_FRACTION_BITS),
            Type::BFLOAT => narrow(double, ty.bits(), BFLOAT_FRACTION_BITS),
            _ => None,
        });
        bits.map(|bits| Operand::bits(ty, bits)).ok_or_else(invalid)
    }
}

fn wide_integer(digits: &str, negative: bool, bits: u32) -> Option<Vec<u64>> {
    const DIGITS_IN_A_WORD: usize = 19;
    let len = bits.div_ceil(u64::BITS) as usize;
    let mut words = Vec::new();
    for chunk in digits.as_bytes().chunks(DIGITS_IN_A_WORD) {
        let mut carry: u64 = str::from_utf8(chunk).ok()?.parse().ok()?;
        for word in &mut words {
            (*word, carry) = u64::carrying_mul(*word, 10u64.pow(chunk.len() as u32), carry);
        }
        words.extend((carry != 0).then_some(carry));
        if words.len() > len {
            return None;
        }
    }
    words.resize(len, 0);
    if negative {
        let mut borrow = false;
        for word in &mut words {
            (*word, borrow) = 0u64.borrowing_sub(*word, borrow);
        }
    }
    words[len - 1] &= u64::MAX >> (len as u32 * u64::BITS - bits);
    (!digits.is_empty()).then_some(words)
}

/// A double in a narrower binary format, if that holds it exactly. A NaN keeps its payload and its quiet bit.
fn narrow(double: u64, bits: u32, fraction_bits: u32) -> Option<u64> {
    let ones = |count: u32| (1u64 << count) - 1;
    let exponent_bits = bits - 1 - fraction_bits;
    let fraction = double & ones(DOUBLE_FRACTION_BITS);
    let exponent = double >> DOUBLE_FRACTION_BITS & ones(DOUBLE_EXPONENT_BITS);
    let rebiased = exponent as i64 - ones(DOUBLE_EXPONENT_BITS - 1) as i64 + ones(exponent_bits - 1) as i64;
    let dropped = DOUBLE_FRACTION_BITS - fraction_bits;
    let (exponent, significand, dropped) = if exponent == ones(DOUBLE_EXPONENT_BITS) {
        (ones(exponent_bits), fraction, dropped)
    } else if exponent == 0 && fraction == 0 {
        (0, 0, 0)
    } else if rebiased <= 0 {
        (0, fraction | 1 << DOUBLE_FRACTION_BITS, dropped + (1 - rebiased) as u32)
    } else if (rebiased as u64) < ones(exponent_bits) {
        (rebiased as u64, fraction, dropped)
    } else {
        return None;
    };
    let sign = double >> (u64::BITS - 1);
    (significand.trailing_zeros() >= dropped)
        .then(|| sign << (bits - 1) | exponent << fraction_bits | significand >> dropped)
}
