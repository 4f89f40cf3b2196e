//! Division and remainder. A constant divisor becomes a multiplication, after Granlund and Montgomery, "Division by
//! Invariant Integers using Multiplication"; others use the machine's divide, the library, or past 64 bits a loop.

use rustc_hash::FxHashMap;

use super::{Builder, Parts, Routine, Typed, WORD_BITS, word_count};
use crate::ir::{BinaryOp, BlockId, Compound, InstFlags, Op, Operand, Type};
use crate::lir::{IntTest, op};
use crate::tables::Goal;

/// The quotient and remainder that the library has given for two operands and a signedness, and in which block.
pub(super) type Quotients = FxHashMap<(Operand, Operand, bool), (BlockId, Parts)>;

/// The greatest power of two by which one short instruction can divide after another has loaded it.
const SMALL_POWER: u64 = 128;

/// The multiplier and the least shift such that `x * multiplier >> (width + shift)` is `x / divisor` for every `x` up
/// to 2 to the power `bits`, exclusive. The multiplier has at most `width` bits, and `divisor` is no power of two.
fn reciprocal(divisor: u64, width: u32, bits: u32) -> Option<(u64, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let power = 1u128 << (width + shift);
        let multiplier = power.div_ceil(divisor.into());
        let error = multiplier * u128::from(divisor) - power;
        (multiplier >> width == 0 && error << bits <= power).then_some((multiplier as u64, shift))
    })
}

/// The inverse of an odd number modulo 2 to the power 64, by Newton's iteration.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))))
}

impl Builder<'_> {
    /// `udiv`, `sdiv`, `urem` or `srem`.
    pub(super) fn int_divide(&self, operator: BinaryOp, flags: InstFlags, a: &Typed, b: &Typed) -> Typed {
        let signed = matches!(operator, BinaryOp::SDiv | BinaryOp::SRem);
        let remainder = matches!(operator, BinaryOp::URem | BinaryOp::SRem);
        let whole = Type::int(word_count(a.ty) as u32 * WORD_BITS);
        let (x, y) = (self.resize(a, whole, signed), self.resize(b, whole, signed));
        let from_quotient =
            |quotient: Typed| if remainder { self.int_sub(&x, &self.int_mul(&quotient, &y)) } else { quotient };
        let divide = if signed { op::SDIV } else { op::UDIV };
        let divisor = self.known_int(&y).filter(|&divisor| divisor != 0 && whole.bits() <= u64::BITS);
        let result = match divisor {
            Some(divisor) if !signed && remainder && divisor.is_power_of_two() => {
                self.int_logic(op::AND, &x, &self.int_constant(whole, i128::from(divisor) - 1))
            }
            Some(divisor) if let Some(quotient) = self.divide_by_constant(&x, a.ty.bits(), divisor, signed, flags) => {
                from_quotient(quotient)
            }
            _ if whole == Type::I32 && self.machine.is_legal(divide) => {
                from_quotient(Typed::word(self.emit(divide, &[x.top(), y.top()])))
            }
            _ if whole.bits() <= u64::BITS => self.divide_by_library(operator, &x, &y),
            _ => self.long_division(&x, &y, signed, remainder),
        };
        self.resize(&result, a.ty, false)
    }

    /// The quotient of `x`, which is one or two whole words extended from `bits` bits, if that is better than dividing.
    fn divide_by_constant(&self, x: &Typed, bits: u32, divisor: u64, signed: bool, flags: InstFlags) -> Option<Typed> {
        let width = x.ty.bits();
        let negative = signed && divisor >> (width - 1) != 0;
        let magnitude = if negative { divisor.wrapping_neg() & u64::MAX >> (u64::BITS - width) } else { divisor };
        let (twos, small) = (magnitude.trailing_zeros(), self.machine.goal == Goal::Size);
        let shift = if signed { op::ASHR } else { op::LSHR };
        let quotient = if flags.contains(InstFlags::EXACT) {
            let odd = magnitude >> twos;
            if odd > 1 && small && width == WORD_BITS && self.machine.is_legal(op::SDIV) {
                return None;
            }
            self.int_mul(&self.int_shift(shift, x, twos), &self.int_constant(x.ty, inverse(odd).into()))
        } else if magnitude == 1 || magnitude.is_power_of_two() && !signed {
            self.int_shift(shift, x, twos)
        } else if magnitude.is_power_of_two() {
            if small && width == WORD_BITS && (4..=SMALL_POWER).contains(&magnitude) && self.machine.is_legal(op::SDIV)
            {
                return None;
            }
            let signs = if twos == 1 { x.clone() } else { self.int_shift(op::ASHR, x, width - 1) };
            self.int_shift(op::ASHR, &self.int_add(x, &self.int_shift(op::LSHR, &signs, width - twos)), twos)
        } else if !signed && divisor >> (bits - 1) != 0 {
            let fits = self.int_compare(IntTest::Uge, x, &self.int_constant(x.ty, divisor.into()));
            self.resize(&Typed::word(fits), x.ty, false)
        } else if small || width > WORD_BITS && self.machine.goal != Goal::Speed {
            return None;
        } else if signed {
            self.signed_by_reciprocal(x, bits, magnitude)?
        } else {
            self.unsigned_by_reciprocal(x, bits, magnitude)?
        };
        Some(if negative { self.int_sub(&self.zero(x.ty), &quotient) } else { quotient })
    }

    /// The high half of the product of `x` and `factor`, which is below 2 to the power of the width of `x`.
    fn high_product(&self, x: &Typed, factor: u64, signed: bool) -> Typed {
        let (width, wide) = (x.ty.bits(), Type::int(2 * x.ty.bits()));
        let factor = self.int_constant(x.ty, factor.into());
        let words_are_signed = signed && width == WORD_BITS;
        let product =
            self.int_mul(&self.resize(x, wide, words_are_signed), &self.resize(&factor, wide, words_are_signed));
        let high = Typed { ty: x.ty, parts: product.parts[x.parts.len()..].into() };
        match signed {
            true if words_are_signed && self.known(self.sign(&factor)) == Some(1) => self.int_add(&high, x),
            true if !words_are_signed => {
                self.int_sub(&high, &self.int_logic(op::AND, &self.int_shift(op::ASHR, x, width - 1), &factor))
            }
            _ => high,
        }
    }

    /// Divides a narrow number by one plain multiplication, on a machine without a widening one.
    fn by_narrow_reciprocal(&self, x: &Typed, bits: u32, divisor: u64, signed: bool) -> Option<Typed> {
        let room = WORD_BITS.checked_sub(bits).filter(|&room| room >= bits && self.machine.is_legal(op::MUL))?;
        let (multiplier, shift) = reciprocal(divisor, room, bits - u32::from(signed))?;
        let product = Typed::word(self.mul(x.top(), multiplier as u32));
        (room + shift < WORD_BITS)
            .then(|| self.int_shift(if signed { op::ASHR } else { op::LSHR }, &product, room + shift))
    }

    fn signed_by_reciprocal(&self, x: &Typed, bits: u32, divisor: u64) -> Option<Typed> {
        let floor = if self.machine.is_legal(op::SMUL_WIDE) {
            let (multiplier, shift) = reciprocal(divisor, x.ty.bits(), bits - 1)?;
            self.int_shift(op::ASHR, &self.high_product(x, multiplier, true), shift)
        } else {
            self.by_narrow_reciprocal(x, bits, divisor, true)?
        };
        Some(self.int_add(&floor, &self.resize(&Typed::word(self.sign(x)), x.ty, false)))
    }

    fn unsigned_by_reciprocal(&self, x: &Typed, bits: u32, divisor: u64) -> Option<Typed> {
        if !self.machine.is_legal(op::UMUL_WIDE) {
            return self.by_narrow_reciprocal(x, bits, divisor, false);
        }
        let width = x.ty.bits();
        for twos in [0, divisor.trailing_zeros()] {
            if let Some((multiplier, shift)) = reciprocal(divisor >> twos, width, bits - twos) {
                let high = self.high_product(&self.int_shift(op::LSHR, x, twos), multiplier, false);
                return Some(self.int_shift(op::LSHR, &high, shift));
            }
        }
        // The multiplier needs one more bit than there is, which stands for adding `x` once more.
        let shift = divisor.ilog2();
        let multiplier = (((2u128 << shift) - u128::from(divisor)) << width) / u128::from(divisor) + 1;
        let high = self.high_product(x, multiplier as u64, false);
        let mean = self.int_add(&self.int_shift(op::LSHR, &self.int_sub(x, &high), 1), &high);
        Some(self.int_shift(op::LSHR, &mean, shift))
    }

    /// One call serves a division and a remainder of the same operands, where the first dominates the second.
    fn divide_by_library(&self, operator: BinaryOp, x: &Typed, y: &Typed) -> Typed {
        let (signed, remainder, names) = match operator {
            BinaryOp::UDiv => (false, false, ["__udivsi3", "__udivdi3"]),
            BinaryOp::SDiv => (true, false, ["__divsi3", "__divdi3"]),
            BinaryOp::URem => (false, true, ["__umodsi3", "__umoddi3"]),
            _ => (true, true, ["__modsi3", "__moddi3"]),
        };
        let (ty, count, inst, block) = (x.ty, x.parts.len(), self.current(), self.source.get().0);
        let key = match (inst.op, self.body.operands(inst)) {
            (Op::Binary(own), &[a, b]) if own == operator && inst.ty.is_scalar() => Some((a, b, signed)),
            _ => None,
        };
        let pick = |both: &[_]| Typed { ty, parts: both[usize::from(remainder) * count..][..count].into() };
        if let Some((home, both)) = key.and_then(|key| self.quotients.borrow().get(&key).cloned())
            && self.survey.cfg(self.body).dominates(home, block)
        {
            return pick(&both);
        }
        if (remainder || count > 1 || key.is_some_and(|key| self.survey.remainders.contains(&key)))
            && let Ok(pair) = self.types().intern(Compound::Array { element: ty, len: 2 })
            && let Some(both) = self.own_routine(Routine::DivideWithRemainder(ty, signed), &[x, y], pair)
        {
            self.quotients.borrow_mut().extend(key.map(|key| (key, (block, both.parts.clone()))));
            return pick(&both.parts);
        }
        self.library(names[count - 1], &[x, y], ty)
    }

    /// Restoring division, one bit in each round. The dividend's place fills with the quotient as it empties.
    fn long_division(&self, x: &Typed, y: &Typed, signed: bool, remainder: bool) -> Typed {
        let (ty, count, zero) = (x.ty, x.parts.len(), self.constant(0));
        let (x_negative, y_negative) = if signed { (self.sign(x), self.sign(y)) } else { (zero, zero) };
        let divisor = self.negate_if(y_negative, y);
        let mut start = self.negate_if(x_negative, x).parts;
        start.resize(2 * count, zero);
        start.push(self.constant(ty.bits()));
        let end = self.repeat(&start, |state| {
            // Before round n the remainder has fewer than n bits, so doubling it loses nothing.
            let both = Typed { ty: Type::int(2 * ty.bits()), parts: state[..2 * count].into() };
            let mut next = self.int_shift(op::SHL, &both, 1).parts;
            let rest = Typed { ty, parts: next.drain(count..).collect() };
            let fits = self.int_compare(IntTest::Uge, &rest, &divisor);
            next[0] = self.or(next[0], fits);
            next.extend(self.choose(fits, &self.int_sub(&rest, &divisor), &rest).parts);
            next.push(self.sub(state[2 * count], 1));
            (self.icmp(IntTest::Ne, next[2 * count], 0), next)
        });
        let result = Typed { ty, parts: end[usize::from(remainder) * count..][..count].into() };
        self.negate_if(if remainder { x_negative } else { self.xor(x_negative, y_negative) }, &result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_every_byte() {
        for divisor in (3..128u64).filter(|divisor| !divisor.is_power_of_two()) {
            if let Some((multiplier, shift)) = reciprocal(divisor, 8, 8) {
                assert!((0..256).all(|x| (x * multiplier) >> (8 + shift) == x / divisor), "udiv by {divisor}");
            }
            let (multiplier, shift) = reciprocal(divisor, 8, 7).expect("a signed divisor always has a reciprocal");
            let quotient = |x: i64| ((x * multiplier as i64) >> (8 + shift)) + i64::from(x < 0);
            assert!((-128..128).all(|x| quotient(x) == x / divisor as i64), "sdiv by {divisor}");
        }
    }

    #[test]
    fn inverses_undo_a_multiplication() {
        for odd in [1, 3, 7, 0xffff_ffff, u64::MAX - 2] {
            assert_eq!(odd.wrapping_mul(inverse(odd)), 1);
        }
    }
}
