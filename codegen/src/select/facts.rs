//! What is known of the bits of a word wherever it exists.
//!
//! Facts follow from operators alone, never from a branch, so they hold for every member of a class.

use crate::lir::{Detail, Op, op};

/// Known bits of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// These bits are 0.
    pub zeros: u32,
    /// These bits are 1.
    pub ones: u32,
    /// So many of the highest bits are equal; at least 1.
    pub sign_bits: u32,
}

fn low_bits(count: u32) -> u32 {
    1u32.checked_shl(count).unwrap_or(0).wrapping_sub(1)
}

fn high_bits(count: u32) -> u32 {
    !u32::MAX.checked_shr(count).unwrap_or(0)
}

impl Facts {
    /// Nothing is known.
    pub const UNKNOWN: Facts = Facts { zeros: 0, ones: 0, sign_bits: 1 };

    #[inline]
    fn new(zeros: u32, ones: u32, sign_bits: u32) -> Facts {
        Facts { zeros, ones, sign_bits: sign_bits.max(zeros.leading_ones()).max(ones.leading_ones()).max(1) }
    }

    /// The facts of a constant.
    #[inline]
    pub fn exactly(value: u32) -> Facts {
        Facts::new(!value, value, 1)
    }

    /// The facts of a word whose `zeros` highest bits are 0 and whose `signs` highest bits are equal.
    pub fn extended(zeros: u32, signs: u32) -> Facts {
        Facts::new(high_bits(zeros), 0, signs)
    }

    /// The facts of an opaque value or an effect.
    #[inline]
    pub fn of_pinned(operator: Op, detail: Detail) -> Facts {
        match (operator, detail) {
            (op::LOAD8U, _) => Facts::extended(24, 0),
            (op::LOAD16U, _) => Facts::extended(16, 0),
            (op::LOAD8S, _) => Facts::extended(0, 25),
            (op::LOAD16S, _) => Facts::extended(0, 17),
            (_, Detail::Extended { zeros, signs }) => Facts::extended(zeros.into(), signs.into()),
            _ => Facts::UNKNOWN,
        }
    }

    /// The value, if every bit is known.
    #[inline]
    pub fn constant(self) -> Option<u32> {
        (self.zeros | self.ones == u32::MAX).then_some(self.ones)
    }

    /// What is known of a value that is one or the other.
    #[inline]
    pub fn either(self, other: Facts) -> Facts {
        let sign_bits = self.sign_bits.min(other.sign_bits);
        Facts { zeros: self.zeros & other.zeros, ones: self.ones & other.ones, sign_bits }
    }

    /// What is known of a value of which both are true.
    #[inline]
    pub fn both(self, other: Facts) -> Facts {
        Facts::new(self.zeros | other.zeros, self.ones | other.ones, self.sign_bits.max(other.sign_bits))
    }

    fn inverted(self) -> Facts {
        Facts { zeros: self.ones, ones: self.zeros, ..self }
    }

    /// A bit of a sum is known where both inputs are, and the least and the greatest sum agree on the carry.
    fn sum(self, other: Facts, carry: u32) -> Facts {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let greatest = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(least ^ greatest);
        Facts::new(!least & known, least & known, self.sign_bits.min(other.sign_bits) - 1)
    }

    fn shifted_left(self, by: u32) -> Facts {
        Facts::new(self.zeros << by | low_bits(by), self.ones << by, self.sign_bits.saturating_sub(by))
    }

    fn shifted_right_signed(self, by: u32) -> Facts {
        let shift = |bits: u32| (bits as i32 >> by) as u32;
        Facts::new(shift(self.zeros), shift(self.ones), (self.sign_bits + by).min(32))
    }

    fn sign_extended(self, spare: u32) -> Facts {
        if self.sign_bits > spare { self } else { self.shifted_left(spare).shifted_right_signed(spare) }
    }

    /// The facts of a pure node's value, from those of its arguments.
    #[inline]
    pub fn of(operator: Op, imm: u32, argument: impl Fn(usize) -> Facts) -> Facts {
        let amount = || argument(1).constant().filter(|&by| by < 32);
        match operator {
            op::CONST => Facts::exactly(imm),
            op::ADD => argument(0).sum(argument(1), 0),
            op::SUB => argument(0).sum(argument(1).inverted(), 1),
            op::AND | op::OR | op::XOR => {
                let (a, b) = (argument(0), argument(1));
                let (zeros, ones) = match operator {
                    op::AND => (a.zeros | b.zeros, a.ones & b.ones),
                    op::OR => (a.zeros & b.zeros, a.ones | b.ones),
                    _ => (a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros),
                };
                Facts::new(zeros, ones, a.sign_bits.min(b.sign_bits))
            }
            op::MUL => {
                let (a, b) = (argument(0), argument(1));
                let leading = (a.zeros.leading_ones() + b.zeros.leading_ones()).saturating_sub(32);
                let trailing = a.zeros.trailing_ones() + b.zeros.trailing_ones();
                Facts::new(high_bits(leading) | low_bits(trailing), 0, (a.sign_bits + b.sign_bits).saturating_sub(33))
            }
            op::SHL => amount().map_or(Facts::UNKNOWN, |by| argument(0).shifted_left(by)),
            op::LSHR => match (argument(0), amount()) {
                (a, Some(by)) => Facts::new(a.zeros >> by | high_bits(by), a.ones >> by, 1),
                (a, None) => Facts::extended(a.zeros.leading_ones(), 0),
            },
            op::ASHR => match amount() {
                Some(by) => argument(0).shifted_right_signed(by),
                None => Facts::extended(0, argument(0).sign_bits),
            },
            op::UDIV => Facts::extended(argument(0).zeros.leading_ones(), 0),
            op::SEXT8 => argument(0).sign_extended(24),
            op::SEXT16 => argument(0).sign_extended(16),
            op::CLZ => Facts::extended(26, 0),
            op::F32_TO_HALF | op::F64_TO_HALF => Facts::extended(16, 0),
            op::SELECT => argument(1).either(argument(2)),
            op::ICMP | op::ICMP64 | op::F32_CMP | op::F64_CMP | op::SADD_OVERFLOWS | op::SSUB_OVERFLOWS => {
                Facts::extended(31, 0)
            }
            _ => Facts::UNKNOWN,
        }
    }
}
