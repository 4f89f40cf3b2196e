//! The parts of the input's values and constants, and the conversions between parts, words and packed bits.

use std::iter::repeat_n;
use std::ops::Range;

use smallvec::SmallVec;

use super::Builder;
use crate::entity::Entity;
use crate::ir::{self, Compound, Constant, InstFlags, Operand, Type, ValueId};
use crate::lir::{Value, op};
use crate::mir::Symbol;
use crate::tables::ValueType;

/// The bits of a word.
pub const WORD_BITS: u32 = 32;
/// The bytes of a word.
pub const WORD_BYTES: u32 = 4;

/// Values of the low-level IR, lowest first.
pub type Parts = SmallVec<Value, 4>;

/// A value of one of the input's types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Typed {
    /// Its type.
    pub ty: Type,
    /// Its parts.
    pub parts: Parts,
}

impl Typed {
    /// A value of one part.
    #[inline]
    pub fn single(ty: Type, value: Value) -> Self {
        Typed { ty, parts: [value].into() }
    }

    /// An `i32`.
    #[inline]
    pub fn word(value: Value) -> Self {
        Self::single(Type::I32, value)
    }

    /// A `ptr`.
    #[inline]
    pub fn pointer(value: Value) -> Self {
        Self::single(Type::PTR, value)
    }

    /// The highest part of a scalar.
    #[inline]
    pub fn top(&self) -> Value {
        self.parts[self.parts.len() - 1]
    }
}

/// The words that the bits of a scalar take.
#[inline]
pub fn word_count(ty: Type) -> usize {
    ty.bits().div_ceil(WORD_BITS) as usize
}

/// The bits of a scalar that lie in its top word.
#[inline]
pub(super) fn top_bits(ty: Type) -> u32 {
    (ty.bits() - 1) % WORD_BITS + 1
}

/// The parts of each value that has been translated.
pub(super) struct Definitions {
    /// A value's only part, or the start of its parts in `pool`; and their number.
    entries: Vec<(u32, u32)>,
    pool: Vec<Value>,
}

impl Definitions {
    pub fn new(values: usize) -> Self {
        Definitions { entries: vec![(0, 0); values], pool: Vec::new() }
    }

    /// None for a value that has not been translated.
    #[inline]
    pub fn parts(&self, value: ValueId) -> Parts {
        match self.entries[value.index()] {
            (only, 1) => [Value(only)].into(),
            (start, len) => self.pool[start as usize..][..len as usize].into(),
        }
    }
}

impl Builder<'_> {
    #[inline]
    pub(super) fn define(&self, value: ValueId, parts: &[Value]) {
        let definitions = &mut *self.definitions.borrow_mut();
        definitions.entries[value.index()] = match parts {
            [only] => (only.0, 1),
            _ => {
                let start = definitions.pool.len();
                definitions.pool.extend_from_slice(parts);
                (start as u32, parts.len() as u32)
            }
        };
    }

    /// The only part of an operand, or the lowest one of a scalar.
    #[inline]
    pub fn word(&self, operand: Operand) -> Value {
        match operand.value {
            ir::Value::Local(value) if let (only, 1) = self.definitions.borrow().entries[value.index()] => Value(only),
            ir::Value::Bits(bits) if !operand.ty.is_float() => self.constant(bits as u32),
            _ => self.typed(operand).parts[0],
        }
    }

    /// An operand. An undefined one is zero.
    pub fn typed(&self, operand: Operand) -> Typed {
        let ty = operand.ty;
        match operand.value {
            ir::Value::Local(value) => Typed { ty, parts: self.definitions.borrow().parts(value) },
            ir::Value::Bits(bits) => self.scalar_constant(ty, &[bits]),
            ir::Value::Global(global, addend) => Typed::single(ty, self.address(Symbol::Global(global.0), addend)),
            ir::Value::Undef | ir::Value::Zero | ir::Value::Metadata(_) => self.zero(ty),
            ir::Value::Constant(constant) => match &self.body.constants[constant] {
                Constant::Wide(bits) => self.scalar_constant(ty, bits),
                Constant::Aggregate(members) => {
                    Typed { ty, parts: members.iter().flat_map(|&member| self.typed(member).parts).collect() }
                }
                Constant::Splat(lane) => {
                    Typed { ty, parts: self.typed(*lane).parts.repeat(self.types().member_count(ty) as usize).into() }
                }
                Constant::BlockAddress(block) => Typed::single(ty, self.address(Symbol::BlockAddress(block.0), 0)),
                Constant::Binary(op, a, b) => self.lanewise(ty, &[self.typed(*a), self.typed(*b)], |_, lanes| {
                    self.arithmetic(*op, InstFlags::NONE, &lanes[0], &lanes[1]).parts
                }),
                Constant::Cast(op, value) => self.cast(*op, &self.typed(*value), ty),
            },
        }
    }

    /// The address of `symbol`, plus `addend`.
    #[inline]
    pub fn address(&self, symbol: Symbol, addend: i32) -> Value {
        self.target.address(self, symbol, addend)
    }

    /// The scalar with these bits, lowest first; those that are missing are zero.
    pub(super) fn scalar_constant(&self, ty: Type, bits: &[u64]) -> Typed {
        let word = |at: usize| bits.get(at / 2).map_or(0, |&double| (double >> (at as u32 % 2 * WORD_BITS)) as u32);
        self.with_bits(ty, (0..word_count(ty)).map(|at| self.constant(word(at))).collect())
    }

    /// Gives the current instruction its result early, for the edges that it ends its block with.
    pub fn define_result(&self, parts: &[Value]) {
        self.define(self.body.result(self.source.get().1), parts);
    }

    /// The zero of any type.
    pub fn zero(&self, ty: Type) -> Typed {
        let mut parts = Parts::new();
        self.each_scalar(ty, &mut |scalar| parts.extend(self.scalar_constant(scalar, &[]).parts));
        Typed { ty, parts }
    }

    /// The register type of a float that the machine has arithmetic for.
    #[inline]
    pub(super) fn native_float(&self, ty: Type) -> Option<ValueType> {
        match ty {
            Type::FLOAT if self.machine.is_legal(op::F32_ADD) => Some(ValueType::F32),
            Type::DOUBLE if self.machine.is_legal(op::F64_ADD) => Some(ValueType::F64),
            _ => None,
        }
    }

    /// The types of a scalar's parts.
    #[inline]
    pub(super) fn part_types(&self, scalar: Type) -> std::iter::RepeatN<ValueType> {
        match self.native_float(scalar) {
            Some(float) => repeat_n(float, 1),
            None => repeat_n(ValueType::I32, word_count(scalar)),
        }
    }

    /// How many parts a value of type `ty` has.
    pub fn part_count(&self, ty: Type) -> usize {
        match self.types().compound(ty) {
            None => self.part_types(ty).len(),
            Some(Compound::Array { element, len } | Compound::Vector { element, len }) => {
                self.part_count(*element) * *len as usize
            }
            Some(Compound::Struct { fields, .. }) => fields.iter().map(|&field| self.part_count(field)).sum(),
        }
    }

    /// The parts of the member at `path` among those of an aggregate of type `ty`.
    pub(super) fn member_parts(&self, mut ty: Type, path: &[Operand]) -> Range<usize> {
        let mut start = 0;
        for index in path.iter().map(|index| index.as_unsigned().unwrap_or(0) as usize) {
            (ty, start) = match self.types().compound(ty) {
                Some(Compound::Struct { fields, .. }) => {
                    (fields[index], start + fields[..index].iter().map(|&field| self.part_count(field)).sum::<usize>())
                }
                Some(Compound::Array { element, .. } | Compound::Vector { element, .. }) => {
                    (*element, start + index * self.part_count(*element))
                }
                None => (ty, start),
            };
        }
        start..start + self.part_count(ty)
    }

    /// Visits the scalars and vectors of `ty` in order, each with its offset in memory plus `offset`.
    pub fn each_leaf(&self, ty: Type, offset: u32, visit: &mut impl FnMut(Type, u32)) {
        match self.types().compound(ty) {
            None if !ty.is_scalar() => {}
            None | Some(Compound::Vector { .. }) => visit(ty, offset),
            Some(_) => {
                for (member, at) in (0..).map_while(|index| self.types().member(ty, index)) {
                    self.each_leaf(member, offset + at, visit);
                }
            }
        }
    }

    /// Visits the scalars of `ty` in order.
    pub fn each_scalar(&self, ty: Type, visit: &mut impl FnMut(Type)) {
        self.each_leaf(ty, 0, &mut |leaf, _| {
            let (lane, len) = self.types().vector(leaf).unwrap_or((leaf, 1));
            (0..len).for_each(|_| visit(lane));
        });
    }

    /// Visits the scalars and vectors of `value` in order, each with its offset in memory.
    pub(super) fn each_leaf_value(&self, value: &Typed, mut visit: impl FnMut(Typed, u32)) {
        let mut rest = value.parts.iter().copied();
        self.each_leaf(value.ty, 0, &mut |ty, offset| {
            visit(Typed { ty, parts: rest.by_ref().take(self.part_count(ty)).collect() }, offset);
        });
    }

    /// The bits of `parts`, as words.
    pub fn words(&self, parts: &[Value]) -> Parts {
        let mut words = Parts::new();
        for &part in parts {
            let inst = self.inst(part);
            match (inst.ty, inst.node.op) {
                (_, op::F32_FROM_BITS | op::F64_FROM_BITS) => words.extend_from_slice_copy(inst.node.args()),
                (ValueType::F32, _) => words.push(self.emit(op::F32_BITS, &[part])),
                (ValueType::F64, _) => words.extend(self.emit_pair(op::F64_BITS, &[part])),
                _ => words.push(part),
            }
        }
        words
    }

    /// The bits of `parts` as values of the types `wanted`, which have as many words in all.
    pub fn regroup(&self, parts: &[Value], wanted: impl IntoIterator<Item = ValueType>) -> Parts {
        let (mut rest, mut pending) = (parts, Parts::new());
        let operand_of = |value: Value, op| Some(self.inst(value).node).filter(|node| node.op == op).map(|n| n.args[0]);
        let next = |ty: ValueType| {
            if pending.is_empty() && self.inst(rest[0]).ty == ty {
                return rest.split_off_first().copied().unwrap_or_default();
            }
            let count = if ty == ValueType::F64 { 2 } else { 1 };
            while pending.len() < count {
                pending.extend(self.words(&rest[..1]));
                rest = &rest[1..];
            }
            let words: Parts = pending.drain(..count).collect();
            match ty {
                ValueType::F32 => {
                    operand_of(words[0], op::F32_BITS).unwrap_or_else(|| self.emit(op::F32_FROM_BITS, &words))
                }
                ValueType::F64 => operand_of(words[0], op::LOW)
                    .filter(|&pair| operand_of(words[1], op::HIGH) == Some(pair))
                    .and_then(|pair| operand_of(pair, op::F64_BITS))
                    .unwrap_or_else(|| self.emit(op::F64_FROM_BITS, &words)),
                _ => words[0],
            }
        };
        wanted.into_iter().map(next).collect()
    }

    /// The scalar whose bits are `words`.
    #[inline]
    pub fn with_bits(&self, ty: Type, words: Parts) -> Typed {
        Typed { ty, parts: if let Some(float) = self.native_float(ty) { self.regroup(&words, [float]) } else { words } }
    }

    /// The bits of a scalar, as an integer.
    pub fn bits_of(&self, scalar: &Typed) -> Typed {
        Typed { ty: Type::int(scalar.ty.bits()), parts: self.words(&scalar.parts) }
    }

    /// The bits of a scalar, or of a vector with a lane every `stride` bits, in `count` words.
    pub(super) fn pack(&self, value: &Typed, stride: u32, count: usize) -> Parts {
        let mut packed: Parts = repeat_n(self.constant(0), count).collect();
        let lane = self.types().lane(value.ty);
        for (index, words) in self.words(&value.parts).chunks(word_count(lane)).enumerate() {
            for (&word, low) in words.iter().zip((0..).step_by(WORD_BITS as usize)) {
                let position = index as u32 * stride + low;
                let (at, shift) = ((position / WORD_BITS) as usize, position % WORD_BITS);
                packed[at] = self.or(packed[at], self.shl(word, shift));
                if shift + (lane.bits() - low).min(WORD_BITS) > WORD_BITS {
                    packed[at + 1] = self.or(packed[at + 1], self.lshr(word, WORD_BITS - shift));
                }
            }
        }
        packed
    }

    /// The inverse of [`Builder::pack`]. Bits between and after the lanes may hold anything.
    pub(super) fn unpack(&self, packed: &[Value], ty: Type, stride: u32) -> Typed {
        let (lane, len) = self.types().vector(ty).unwrap_or((ty, 1));
        let word = |position: u32, bits: u32| {
            let (at, shift) = ((position / WORD_BITS) as usize, position % WORD_BITS);
            let mut word = self.lshr(packed[at], shift);
            if shift + bits > WORD_BITS {
                word = self.or(word, self.shl(packed[at + 1], WORD_BITS - shift));
            }
            self.truncate(word, bits)
        };
        let lane_at = |index: u32| {
            let lows = (0..lane.bits()).step_by(WORD_BITS as usize);
            self.with_bits(
                lane,
                lows.map(|low| word(index * stride + low, (lane.bits() - low).min(WORD_BITS))).collect(),
            )
        };
        Typed { ty, parts: (0..len).flat_map(|index| lane_at(index).parts).collect() }
    }

    /// The scalar or vector of type `ty` with the bits of `value`.
    pub fn bitcast(&self, value: &Typed, ty: Type) -> Typed {
        let stride = |ty: Type| self.types().lane(ty).bits();
        let count = self.types().bits(ty).div_ceil(WORD_BITS) as usize;
        match value.ty {
            from if from == ty => value.clone(),
            from if from.is_scalar() && ty.is_scalar() => self.with_bits(ty, self.words(&value.parts)),
            from => self.unpack(&self.pack(value, stride(from), count), ty, stride(ty)),
        }
    }

    /// `a` if `condition` is 1, and `b` if it is 0.
    pub fn choose(&self, condition: Value, a: &Typed, b: &Typed) -> Typed {
        Typed { ty: a.ty, parts: a.parts.iter().zip(&b.parts).map(|(&a, &b)| self.select(condition, a, b)).collect() }
    }
}
