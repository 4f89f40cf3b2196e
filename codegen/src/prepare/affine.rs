//! Describes the words of a loop as `counter * scale + invariant terms + offset`, all modulo 2^32.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::lir::{Function, Value, op};

/// The most invariant values in one sum.
const MAX_TERMS: usize = 3;

/// The part of a sum that is not constant: values with their factors, in order and none with factor 0.
pub(super) type Terms = SmallVec<(Value, u32), 3>;

/// A sum.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Affine {
    /// A parameter of the loop's header, with its factor.
    pub counter: Option<(Value, u32)>,
    pub terms: Terms,
    pub offset: u32,
}

impl Affine {
    pub fn scaled(mut self, factor: u32) -> Affine {
        self.counter =
            self.counter.map(|(value, own)| (value, own.wrapping_mul(factor))).filter(|counter| counter.1 != 0);
        self.terms.retain_mut(|term| {
            term.1 = term.1.wrapping_mul(factor);
            term.1 != 0
        });
        Affine { offset: self.offset.wrapping_mul(factor), ..self }
    }

    pub fn plus(mut self, other: &Affine) -> Option<Affine> {
        self.counter = match (self.counter, other.counter) {
            (Some((a, own)), Some((b, added))) if a == b => Some((a, own.wrapping_add(added))).filter(|sum| sum.1 != 0),
            (Some(_), Some(_)) => return None,
            (own, added) => own.or(added),
        };
        for &(value, factor) in &other.terms {
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
                Err(at) => self.terms.insert(at, (value, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        (self.terms.len() <= MAX_TERMS).then(|| Affine { offset: self.offset.wrapping_add(other.offset), ..self })
    }

    fn as_constant(&self) -> Option<u32> {
        (self.counter.is_none() && self.terms.is_empty()).then_some(self.offset)
    }
}

/// The sums of one loop.
pub(super) struct Sums<'a> {
    pub known: FxHashMap<Value, Affine>,
    /// One value for each symbol or slot whose address the loop takes. It is invariant, though it stands in the loop.
    pub addresses: FxHashMap<(op::Op, u32), Value>,
    pub is_inside: &'a dyn Fn(Value) -> bool,
}

impl Sums<'_> {
    /// The sum that `value` is, if it is one.
    pub fn of(&self, function: &Function, value: Value) -> Option<Affine> {
        match function.constant(value) {
            Some(offset) => Some(Affine { offset, ..Affine::default() }),
            None if value == Value::UNDEFINED => None,
            None if (self.is_inside)(value) => self.known.get(&value).cloned(),
            None => Some(Affine { terms: [(value, 1)].into(), ..Affine::default() }),
        }
    }

    /// Learns what an instruction of the loop computes. Tells whether that is a sum.
    pub fn learn(&mut self, function: &Function, value: Value) -> bool {
        let node = &function.insts[value].node;
        if matches!(node.op, op::SYMBOL | op::FRAME) {
            let first = *self.addresses.entry((node.op, node.imm)).or_insert(value);
            self.known.insert(value, Affine { terms: [(first, 1)].into(), ..Affine::default() });
            return true;
        }
        if !matches!(node.op, op::ADD | op::SUB | op::SHL | op::MUL) {
            return false;
        }
        let sum =
            self.of(function, node.args[0]).zip(self.of(function, node.args[1])).and_then(|(a, b)| match node.op {
                op::ADD => a.plus(&b),
                op::SUB => a.plus(&b.scaled(u32::MAX)),
                op::SHL => Some(a.scaled(1u32.checked_shl(b.as_constant()?)?)),
                _ => Some(a.scaled(b.as_constant()?)),
            });
        sum.map(|sum| self.known.insert(value, sum)).is_some()
    }
}
