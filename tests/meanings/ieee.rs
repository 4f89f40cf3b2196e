//! The floating-point nodes that the proofs leave opaque, by the host's IEEE 754 arithmetic.

use half::f16;

/// What a node gives.
pub enum Outcome {
    Bits(u64),
    /// Some NaN, of which these are the bits of one.
    Nan(u64),
    /// The IR leaves it open.
    Open,
}

macro_rules! arithmetic {
    ($name:ident, $float:ty, $bits:ty) => {
        fn $name(operation: &str, words: &[u32]) -> Option<Outcome> {
            let join = |words: &[u32]| words.iter().rfold(0, |high: u64, &word| high << 32 | u64::from(word));
            let floats =
                Vec::from_iter(words.chunks(size_of::<$float>() / 4).map(|it| <$float>::from_bits(join(it) as $bits)));
            let is_signalling = |x: $float| x.is_nan() && x.to_bits() >> (<$float>::MANTISSA_DIGITS - 2) & 1 == 0;
            let value: $float = match (operation, &floats[..]) {
                ("add", &[a, b]) => a + b,
                ("sub", &[a, b]) => a - b,
                ("mul", &[a, b]) => a * b,
                ("div", &[a, b]) => a / b,
                ("fma", &[a, b, c]) => a.mul_add(b, c),
                ("sqrt", &[a]) => a.sqrt(),
                ("floor", &[a]) => a.floor(),
                ("ceil", &[a]) => a.ceil(),
                ("trunc", &[a]) => a.trunc(),
                ("round", &[a]) => a.round(),
                ("rint" | "nearbyint" | "roundeven", &[a]) => a.round_ties_even(),
                ("minnum" | "maxnum", &[a, b]) if is_signalling(a) || is_signalling(b) || a == 0.0 && b == 0.0 => {
                    return Some(Outcome::Open);
                }
                ("minnum", &[a, b]) => a.min(b),
                ("maxnum", &[a, b]) => a.max(b),
                ("from_sint", _) => words[0] as i32 as $float,
                ("from_uint", _) => words[0] as $float,
                ("from_half", _) => f16::from_bits(words[0] as u16).into(),
                ("from_f32", _) => f32::from_bits(words[0]) as $float,
                ("from_f64", _) => f64::from_bits(join(words)) as $float,
                ("to_sint", &[a]) => return Some(Outcome::Bits(u64::from(a as i32 as u32))),
                ("to_uint", &[a]) => return Some(Outcome::Bits(u64::from(a as u32))),
                ("to_half", &[a]) if a.is_nan() => return Some(Outcome::Open),
                ("to_half", &[a]) => return Some(Outcome::Bits(f16::from_f64(a.into()).to_bits().into())),
                _ => return None,
            };
            Some(if value.is_nan() { Outcome::Nan } else { Outcome::Bits }(value.to_bits().into()))
        }
    };
}

arithmetic!(single, f32, u32);
arithmetic!(double, f64, u64);

/// The value of the node `name`, if it is one of these.
pub fn evaluate(name: &str, words: &[u32]) -> Option<Outcome> {
    match name.split_once('_')? {
        ("f32", operation) => single(operation, words),
        ("f64", operation) => double(operation, words),
        _ => None,
    }
}
