//! Integer literals.

use super::Parser;
use crate::error::Result;
use crate::ir::{Constant, Operand, Type, Value};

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

    pub(super) fn wide(&mut self, ty: Type, words: Vec<u64>) -> Operand {
        if words.iter().all(|&word| word == 0) {
            return Operand::zero(ty);
        }
        Operand { ty, value: Value::Constant(self.body.constants.add(Constant::Wide(words.into()))) }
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
