//! The types of random programs, and their constants.

use std::fmt;

use fastrand::Rng;

/// The type of a scalar or of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Int(u32),
    Float,
    Double,
}

/// A scalar, or a vector of `lanes` scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub scalar: Scalar,
    pub lanes: Option<u32>,
}

/// One of `choices`, which is not empty.
pub(super) fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

impl Type {
    pub const BOOL: Type = Type::int(1);
    pub const WORD: Type = Type::int(32);

    pub const fn int(bits: u32) -> Type {
        Type { scalar: Scalar::Int(bits), lanes: None }
    }

    pub fn random(rng: &mut Rng) -> Type {
        let scalar = match rng.u32(..10) {
            0..3 => Scalar::Int(pick(rng, &[8, 16, 32])),
            3..5 => Scalar::Int(64),
            5 => Scalar::Int(rng.u32(1..=64)),
            6 => Scalar::Int(pick(rng, &[1, 2, 24, 31, 33, 48, 63, 65, 96, 127, 128])),
            7 => Scalar::Int(pick(rng, &[8, 16])),
            8 => Scalar::Float,
            _ => Scalar::Double,
        };
        let ty = Type { scalar, lanes: None };
        Type { lanes: (ty.lane_bits() <= 64 && rng.u32(..8) == 0).then(|| pick(rng, &[1, 2, 3, 4, 4, 8])), ..ty }
    }

    /// The same shape, with other lanes.
    pub fn of(self, scalar: Scalar) -> Type {
        Type { scalar, ..self }
    }

    pub fn lane(self) -> Type {
        Type { lanes: None, ..self }
    }

    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    pub fn lane_bits(self) -> u32 {
        match self.scalar {
            Scalar::Int(bits) => bits,
            Scalar::Float => 32,
            Scalar::Double => 64,
        }
    }

    pub fn bits(self) -> u32 {
        self.lane_bits() * self.lanes.unwrap_or(1)
    }

    /// The constant with `lane` in every lane.
    pub fn splat(self, lane: impl fmt::Display) -> String {
        if self.lanes.is_some() { format!("splat ({} {lane})", self.lane()) } else { lane.to_string() }
    }

    /// A constant, most often one that instructions treat specially.
    pub fn constant(self, rng: &mut Rng) -> String {
        if let Some(lanes) = self.lanes {
            let lanes: Vec<_> = (0..lanes).map(|_| format!("{} {}", self.lane(), self.lane().constant(rng))).collect();
            return format!("<{}>", lanes.join(", "));
        }
        let Scalar::Int(bits) = self.scalar else {
            let special = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 2147483648.0, 4294967296.0, f32::INFINITY];
            let value = if rng.bool() { pick(rng, &special) } else { rng.i16(..) as f32 / rng.u8(1..) as f32 };
            return format!("0x{:016X}", f64::from(value).to_bits());
        };
        let power = 1u128 << rng.u32(..bits);
        let value = match rng.u32(..12) {
            0 | 1 => rng.u128(..3),
            2 => rng.u128(..33),
            3 => rng.u128(..4200),
            4 => power,
            5 => power - 1,
            6 => (power - 1) << rng.u32(..bits),
            7 => rng.u128(..256) << rng.u32(..bits),
            8 => (1u128 << pick(rng, &[7, 8, 15, 16, 31, 32, bits - 1])) + rng.u128(..3) - 1,
            9 => rng.u128(..256) * pick(rng, &[0x0001_0001, 0x0100_0100, 0x0101_0101]),
            10 => rng.u128(..300),
            _ => rng.u128(..),
        };
        let value = pick(rng, &[value, value, value, value, value.wrapping_neg(), !value]);
        ((value << (128 - bits)) as i128 >> (128 - bits)).to_string()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.scalar) {
            (Some(lanes), _) => write!(out, "<{lanes} x {}>", self.lane()),
            (None, Scalar::Int(bits)) => write!(out, "i{bits}"),
            (None, Scalar::Float) => out.write_str("float"),
            (None, Scalar::Double) => out.write_str("double"),
        }
    }
}
