//! Vectors, one lane at a time.

use smallvec::SmallVec;

use super::{Builder, Parts, Typed};
use crate::ir::{BinaryOp, Compound, Inst, InstFlags, Intrinsic, Operand, ParamAttributes, Type};
use crate::lir::{IntTest, Value};
use crate::mir::Access;

impl Builder<'_> {
    /// Lane `index` of a vector. A scalar stands for every lane.
    fn lane(&self, value: &Typed, index: usize) -> Typed {
        let Some((ty, len)) = self.types().vector(value.ty) else { return value.clone() };
        let count = value.parts.len() / len as usize;
        Typed { ty, parts: value.parts[index * count..][..count].into() }
    }

    pub(super) fn lanes(&self, vector: &Typed) -> impl Iterator<Item = Typed> {
        (0..self.types().member_count(vector.ty) as usize).map(|index| self.lane(vector, index))
    }

    /// Applies `scalar` to each lane of `operands`, or once if `ty` has no lanes. `ty` may be a struct of two members
    /// with the same shape; `scalar` takes the type of the first one's lane, and gives the parts of both.
    #[inline]
    pub(super) fn lanewise(&self, ty: Type, operands: &[Typed], scalar: impl Fn(Type, &[Typed]) -> Parts) -> Typed {
        let first = match self.types().compound(ty) {
            Some(Compound::Struct { fields, .. }) => fields.first().copied().unwrap_or(ty),
            _ => ty,
        };
        let Some((lane, len)) = self.types().vector(first) else { return Typed { ty, parts: scalar(first, operands) } };
        let (mut parts, mut seconds) = (Parts::new(), Parts::new());
        for index in 0..len as usize {
            let lanes: SmallVec<Typed, 3> = operands.iter().map(|operand| self.lane(operand, index)).collect();
            let both = scalar(lane, &lanes);
            let (own, second) = both.split_at(self.part_count(lane));
            parts.extend_from_slice_copy(own);
            seconds.extend_from_slice_copy(second);
        }
        parts.extend(seconds);
        Typed { ty, parts }
    }

    pub(super) fn extract_element(&self, vector: &Typed, index: Value) -> Typed {
        match self.known(index) {
            Some(index) => self.lane(vector, index.min(self.types().member_count(vector.ty) - 1) as usize),
            None => self.lanes(vector).zip(0..).skip(1).fold(self.lane(vector, 0), |other, (lane, at)| {
                self.choose(self.icmp(IntTest::Eq, index, at), &lane, &other)
            }),
        }
    }

    pub(super) fn insert_element(&self, mut vector: Typed, lane: &Typed, index: Value) -> Typed {
        let known = self.known(index);
        for (parts, at) in
            vector.parts.chunks_mut(lane.parts.len()).zip(0..).filter(|&(_, at)| known.is_none_or(|known| known == at))
        {
            let here = self.icmp(IntTest::Eq, index, at);
            parts.iter_mut().zip(&lane.parts).for_each(|(part, &new)| *part = self.select(here, new, *part));
        }
        vector
    }

    pub(super) fn shuffle(&self, ty: Type, first: &Typed, second: &Typed, mask: Operand) -> Typed {
        let len = self.types().member_count(first.ty) as usize;
        let picks = (0..).map_while(|index| self.body.member(self.types(), mask, index));
        let lane = |pick: Operand| match pick.as_unsigned().unwrap_or(0) as usize {
            index if index < len => self.lane(first, index).parts,
            index => self.lane(second, index % len).parts,
        };
        Typed { ty, parts: picks.flat_map(lane).collect() }
    }

    /// A `llvm.vector.reduce` intrinsic. Lanes are taken in order, after the start value if there is one.
    pub(super) fn reduce(&self, intrinsic: Intrinsic, args: &[Typed]) -> Parts {
        use Intrinsic::*;
        let combine = |a: Typed, b: Typed| {
            let ty = a.ty;
            let arithmetic = |operator| self.arithmetic(operator, InstFlags::NONE, &a, &b);
            let float = |scalar| Typed { ty, parts: self.float_intrinsic(scalar, ty, &[a.clone(), b.clone()]) };
            match intrinsic {
                ReduceAdd => arithmetic(BinaryOp::Add),
                ReduceMul => arithmetic(BinaryOp::Mul),
                ReduceAnd => arithmetic(BinaryOp::And),
                ReduceOr => arithmetic(BinaryOp::Or),
                ReduceXor => arithmetic(BinaryOp::Xor),
                ReduceFadd => arithmetic(BinaryOp::FAdd),
                ReduceFmul => arithmetic(BinaryOp::FMul),
                ReduceSmax => self.extreme(IntTest::Sgt, &a, &b),
                ReduceSmin => self.extreme(IntTest::Slt, &a, &b),
                ReduceUmax => self.extreme(IntTest::Ugt, &a, &b),
                ReduceUmin => self.extreme(IntTest::Ult, &a, &b),
                ReduceFmax => float(Maxnum),
                ReduceFmin => float(Minnum),
                ReduceFmaximum => float(Maximum),
                _ => float(Minimum),
            }
        };
        let (start, vector) = args.split_at(args.len() - 1);
        start
            .iter()
            .cloned()
            .chain(self.lanes(&vector[0]))
            .reduce(combine)
            .map(|result| result.parts)
            .unwrap_or_default()
    }

    /// A lane is active if its index plus `base`, computed without wrapping, is below `count`.
    pub(super) fn active_lanes(&self, ty: Type, base: &Typed, count: &Typed) -> Parts {
        let wide = Type::int(base.ty.bits().max(Type::I32.bits()));
        let left = self.resize(&self.saturating(Intrinsic::UsubSat, count, base), wide, false);
        let active = |index: u32| self.int_compare(IntTest::Ugt, &left, &self.int_constant(wide, index.into()));
        (0..self.types().member_count(ty)).map(active).collect()
    }

    /// The index of the first lane that is not zero, or else the number of lanes, as a `ty`.
    pub(super) fn first_active_lane(&self, ty: Type, vector: &Typed) -> Parts {
        let count = self.types().member_count(vector.ty).max(1);
        let index = (0..count).rev().fold(self.constant(count), |later, at| {
            let lane = self.lane(vector, at as usize);
            self.select(self.int_compare(IntTest::Ne, &lane, &self.zero(lane.ty)), self.constant(at), later)
        });
        self.resize(&Typed::single(Type::I32, index), ty, false).parts
    }

    /// Given data, a mask and a scalar: the last lane of the data that the mask selects, or else the scalar.
    pub(super) fn last_active_lane(&self, args: &[Typed]) -> Parts {
        let lanes = self.lanes(&args[0]).zip(&args[1].parts);
        lanes.fold(args[2].clone(), |earlier, (lane, &active)| self.choose(active, &lane, &earlier)).parts
    }

    /// A `llvm.masked` intrinsic: each active lane is accessed under a branch of its own.
    pub(super) fn masked(
        &self,
        intrinsic: Intrinsic,
        inst: &Inst,
        args: &[Typed],
        attributes: &[ParamAttributes],
    ) -> Parts {
        use Intrinsic::*;
        let stores = matches!(intrinsic, MaskedStore | MaskedScatter | MaskedCompressstore);
        let (place, last) = (usize::from(stores), args.len() - 1);
        let (data, mask) = if stores { (&args[0], &args[last]) } else { (&args[last], &args[last - 1]) };
        // Before LLVM 22 the alignment was an operand after the address.
        let stated = (args.len() > 3).then(|| self.known(args[place + 1].top())).flatten();
        let align = stated.or(attributes[place].align.map(|align| align.bytes())).unwrap_or(1).max(1);
        let lane = self.types().lane(if stores { data.ty } else { inst.ty });
        let (size, mut result, mut next) = (self.types().store_size(lane), Parts::new(), args[place].top());
        for (index, (value, &active)) in self.lanes(data).zip(&mask.parts).enumerate() {
            let (offset, access) = (index as u32 * size, Access::aligned(align));
            let (address, access) = match intrinsic {
                MaskedGather | MaskedScatter => (args[place].parts[index], access),
                MaskedLoad | MaskedStore => (self.offset(next, offset), access.at(offset)),
                _ => (next, access.at(size)),
            };
            if stores {
                self.conditionally(active, &[], || {
                    self.store(&value, address, access);
                    Parts::new()
                });
            } else {
                result.extend(self.conditionally(active, &value.parts, || self.load(lane, address, access).parts));
            }
            if matches!(intrinsic, MaskedExpandload | MaskedCompressstore) {
                next = self.add(next, self.mul(active, size));
            }
        }
        result
    }
}
