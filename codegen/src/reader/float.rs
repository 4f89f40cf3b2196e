//! Floating-point literals, in the spellings of LLVM 23 and of the releases before it.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, Round, Status};

use super::Parser;
use crate::error::Result;
use crate::ir::{Operand, Type};

const DOUBLE_FRACTION_BITS: u32 = 52;
const DOUBLE_EXPONENT_BITS: u32 = 11;
/// The conversion of a number takes a time that grows with the square of its length. A double needs at most 767 digits.
const LONGEST_LITERAL: usize = 2048;

impl Parser<'_, '_> {
    pub(super) fn float(&mut self, ty: Type) -> Result<Operand> {
        let (start, rest) = (self.text, self.text.rest());
        let mut len = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        if let Some(payload) = rest[len..].strip_prefix(b"(").filter(|_| rest[..len].ends_with(b"nan")) {
            let digits = payload.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            len += 1 + digits + usize::from(payload.get(digits) == Some(&b')'));
        }
        if len > LONGEST_LITERAL {
            return Err(start.error(format!("a floating-point constant has at most {LONGEST_LITERAL} characters")));
        }
        self.text.advance(len);
        let literal = &self.text.since(start.pos())[..len];
        let own_bits = |prefix: &str| literal.strip_prefix(prefix).and_then(|digits| all_bits(digits, ty.bits()));
        let bits = match ty {
            Type::HALF => own_bits("0xH").or_else(|| value::<Half>(literal)),
            Type::BFLOAT => own_bits("0xR").or_else(|| value::<BFloat>(literal)),
            Type::FLOAT => value::<Single>(literal),
            Type::DOUBLE => value::<Double>(literal),
            // This spelling has the low word first.
            _ => own_bits("0xL").map(|bits| bits.rotate_left(u64::BITS)).or_else(|| value::<Quad>(literal)),
        };
        let invalid = || start.error(format!("`{literal}` is not a constant of type `{}`", self.module.types.name(ty)));
        let bits = bits.ok_or_else(invalid)?;
        Ok(match ty {
            Type::FP128 => self.wide(ty, vec![bits as u64, (bits >> u64::BITS) as u64]),
            _ => Operand::bits(ty, bits as u64),
        })
    }
}

fn hexadecimal(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

fn all_bits(digits: &str, width: u32) -> Option<u128> {
    hexadecimal(digits).filter(|_| digits.len() == width as usize / 4)
}

/// The bits of a literal in a spelling that every type has (LangRef, "Simple Constants").
fn value<F: Float>(literal: &str) -> Option<u128> {
    let (width, fraction_bits) = (F::BITS as u32, F::PRECISION as u32 - 1);
    if let Some(digits) = literal.strip_prefix("f0x") {
        return all_bits(digits, width);
    }
    if let Some(double) = literal.strip_prefix("0x").and_then(hexadecimal).filter(|_| width <= u64::BITS) {
        let double = u64::try_from(double).ok()?;
        return if width == u64::BITS { Some(double) } else { narrow(double, width, fraction_bits) }.map(u128::from);
    }
    if let Some(name) = literal.strip_prefix(['+', '-']).filter(|name| name.starts_with(char::is_alphabetic)) {
        let quiet = 1 << (fraction_bits - 1);
        let payload = |kind| name.strip_circumfix(kind, ")").and_then(hexadecimal).filter(|&payload| payload < quiet);
        let fraction = match name {
            "inf" => 0,
            "qnan" => quiet,
            _ => payload("nan(0x").map(|bits| quiet | bits).or(payload("snan(0x").filter(|&bits| bits != 0))?,
        };
        return Some(u128::from(literal.starts_with('-')) << (width - 1) | F::INFINITY.to_bits() | fraction);
    }
    let number = F::from_str_r(literal, Round::NearestTiesToEven).ok().filter(|_| literal.contains('.'))?;
    let is_lost = !number.value.is_finite() || number.status.contains(Status::UNDERFLOW) && number.value.is_zero();
    (!is_lost).then(|| number.value.to_bits())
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
