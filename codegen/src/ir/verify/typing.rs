//! The operands, targets and result that each operation asks for.

use rustc_hash::FxHashSet;

use super::{Verifier, intrinsics, require};
use crate::entity::Entity;
use crate::error::{Error, Result};
use crate::ir::{
    BinaryOp, CallId, Callee, CastOp, Compound, Constant, Inst, Op, Operand, Ordering, RmwOp, Type, Types, Value,
};

#[inline]
pub(super) fn same(types: &Types, expected: Type, found: Type) -> Result<()> {
    if expected == found { Ok(()) } else { Err(types.mismatch(expected, found)) }
}

#[cold]
fn unsuitable(types: &Types, expected: &str, found: Type) -> Error {
    Error::new(format!("expected {expected}, found `{}`", types.name(found)))
}

#[inline]
fn numbers(types: &Types, float: bool, ty: Type) -> Result<()> {
    match (float, types.lane(ty)) {
        (true, lane) if !lane.is_float() => Err(unsuitable(types, "a floating-point type", ty)),
        (false, lane) if !lane.is_int() => Err(unsuitable(types, "an integer type", ty)),
        _ => Ok(()),
    }
}

#[inline]
fn lane_count(types: &Types, ty: Type) -> Option<u32> {
    types.vector(ty).map(|(_, len)| len)
}

#[inline]
pub(crate) fn verify_binary(types: &Types, op: BinaryOp, left: Type, right: Type) -> Result<()> {
    numbers(types, op.is_float(), left)?;
    same(types, left, right)
}

pub(crate) fn verify_cast(types: &Types, op: CastOp, from: Type, to: Type) -> Result<()> {
    let (a, b) = (types.lane(from), types.lane(to));
    let lanes_agree = match op {
        CastOp::Trunc => a.is_int() && b.is_int() && a.bits() > b.bits(),
        CastOp::ZExt | CastOp::SExt => a.is_int() && b.is_int() && a.bits() < b.bits(),
        CastOp::FpTrunc => a.is_float() && b.is_float() && a.bits() > b.bits(),
        CastOp::FpExt => a.is_float() && b.is_float() && a.bits() < b.bits(),
        CastOp::FpToUi | CastOp::FpToSi => a.is_float() && b.is_int(),
        CastOp::UiToFp | CastOp::SiToFp => a.is_int() && b.is_float(),
        CastOp::PtrToInt => a == Type::PTR && b.is_int(),
        CastOp::IntToPtr => a.is_int() && b == Type::PTR,
        CastOp::Bitcast => a.is_scalar() && (a == Type::PTR) == (b == Type::PTR) && types.bits(from) == types.bits(to),
    };
    if lanes_agree && (op == CastOp::Bitcast || lane_count(types, from) == lane_count(types, to)) {
        return Ok(());
    }
    Err(Error::new(format!("`{}` cannot turn `{}` into `{}`", op.keyword(), types.name(from), types.name(to))))
}

impl Verifier<'_> {
    #[inline]
    pub(super) fn typing(&self, inst: &Inst) -> Result<()> {
        let types = &self.module.types;
        let same = |expected, found| same(types, expected, found);
        let sized = |ty: Type| if ty.is_sized() { Ok(ty) } else { Err(unsuitable(types, "a type with a size", ty)) };
        let int = |ty: Type| if ty.is_int() { Ok(()) } else { Err(unsuitable(types, "an integer type", ty)) };
        let vector = |ty: Type| types.vector(ty).ok_or_else(|| unsuitable(types, "a vector", ty));
        let result = match (inst.op, self.body.operands(inst), inst.targets.range().len()) {
            (Op::Binary(op), [left, right], 0) => verify_binary(types, op, left.ty, right.ty).map(|()| left.ty)?,
            (Op::FNeg, [value], 0) => numbers(types, true, value.ty).map(|()| value.ty)?,
            (Op::Cast(op), [value], 0) => verify_cast(types, op, value.ty, inst.ty).map(|()| inst.ty)?,
            (Op::ICmp(_) | Op::FCmp(_), [left, right], 0) => {
                let float = matches!(inst.op, Op::FCmp(_));
                if float || types.lane(left.ty) != Type::PTR {
                    numbers(types, float, left.ty)?;
                }
                same(left.ty, right.ty)?;
                types.with_lane(left.ty, Type::I1)?
            }
            (Op::Select, [condition, yes, no], 0) => {
                if condition.ty != Type::I1 {
                    same(types.with_lane(yes.ty, Type::I1)?, condition.ty)?;
                }
                same(yes.ty, no.ty)?;
                sized(yes.ty)?
            }
            (Op::Freeze, [value], 0) => sized(value.ty)?,
            (Op::Phi, values, targets) if values.len() == targets => {
                values.iter().try_for_each(|value| same(inst.ty, value.ty))?;
                sized(inst.ty)?
            }
            (Op::Gep { .. }, [base, terms @ ..], 0) if terms.len() % 2 == 0 => {
                let fits = |ty: Type| !ty.is_compound() || lane_count(types, ty) == lane_count(types, inst.ty);
                same(Type::PTR, types.lane(base.ty))?;
                require(fits(base.ty), "the vectors differ in length")?;
                for [index, scale] in terms.as_chunks().0 {
                    numbers(types, false, index.ty)?;
                    require(fits(index.ty), "the vectors differ in length")?;
                    require(
                        scale.ty == Type::I32 && scale.as_unsigned().is_some(),
                        "a scale must be a constant `i32`",
                    )?;
                }
                types.with_lane(inst.ty, Type::PTR)?
            }
            (Op::Alloca { element, .. }, [count], 0) => sized(element).and(int(count.ty)).map(|()| Type::PTR)?,
            (Op::Load { ordering, .. }, [address], 0) => {
                self.access(address, inst.ty, ordering, &[Ordering::Release, Ordering::AcqRel])?;
                inst.ty
            }
            (Op::Store { ordering, .. }, [value, address], 0) => {
                self.access(address, value.ty, ordering, &[Ordering::Acquire, Ordering::AcqRel])?;
                Type::VOID
            }
            (Op::AtomicRmw { op, ordering, .. }, [address, value], 0) => {
                self.access(address, value.ty, Some(ordering), &[Ordering::Unordered])?;
                if op != RmwOp::Xchg {
                    numbers(types, op.is_float(), value.ty)?;
                }
                value.ty
            }
            (Op::CmpXchg { success, failure, .. }, [address, old, new], 0) => {
                self.access(address, old.ty, Some(success), &[Ordering::Unordered])?;
                self.access(
                    address,
                    old.ty,
                    Some(failure),
                    &[Ordering::Unordered, Ordering::Release, Ordering::AcqRel],
                )?;
                if old.ty != Type::PTR {
                    int(old.ty)?;
                }
                same(old.ty, new.ty)?;
                types.intern(Compound::Struct { fields: [old.ty, Type::I1].into(), packed: false })?
            }
            (Op::Fence(ordering), [], 0) => {
                require(
                    !matches!(ordering, Ordering::Unordered | Ordering::Monotonic),
                    "a fence cannot have this ordering",
                )?;
                Type::VOID
            }
            (Op::ExtractElement, [from, index], 0) => int(index.ty).and(vector(from.ty))?.0,
            (Op::InsertElement, [into, element, index], 0) => {
                same(int(index.ty).and(vector(into.ty))?.0, element.ty)?;
                into.ty
            }
            (Op::ShuffleVector, [first, second, mask], 0) => {
                let ((element, len), (mask_element, mask_len)) = (vector(first.ty)?, vector(mask.ty)?);
                same(first.ty, second.ty).and(same(Type::I32, mask_element))?;
                let in_range = |lane| match self.body.member(types, *mask, lane).map(|lane| lane.value) {
                    Some(Value::Bits(source)) => source < 2 * u64::from(len),
                    other => other == Some(Value::Undef),
                };
                require((0..mask_len).all(in_range), "the mask must hold constant lane numbers")?;
                types.with_lane(mask.ty, element)?
            }
            (Op::ExtractValue, [aggregate, indices @ ..], 0) => self.member(aggregate.ty, indices)?,
            (Op::InsertValue, [aggregate, member, indices @ ..], 0) => {
                same(self.member(aggregate.ty, indices)?, member.ty)?;
                aggregate.ty
            }
            (Op::VaArg, [list], 0) => same(Type::PTR, list.ty).and(sized(inst.ty))?,
            (Op::LandingPad { .. }, _, 0) => self.needs_personality().and(sized(inst.ty))?,
            (Op::Call(call), [args @ .., callee], 0)
            | (Op::Invoke(call), [args @ .., callee], 2)
            | (Op::CallBr(call), [args @ .., callee], 1..) => {
                same(Type::PTR, callee.ty)?;
                self.call(inst, call, args)?;
                if inst.ty == Type::VOID { inst.ty } else { sized(inst.ty)? }
            }
            (Op::Ret, [], 0) => same(self.function.result, Type::VOID).map(|()| Type::VOID)?,
            (Op::Ret, [value], 0) => same(self.function.result, value.ty).map(|()| Type::VOID)?,
            (Op::Jump, [], 1) | (Op::Unreachable, [], 0) => Type::VOID,
            (Op::Branch, [condition], 2) => same(Type::I1, condition.ty).map(|()| Type::VOID)?,
            (Op::Switch, [value, cases @ ..], targets) if targets == cases.len() + 1 => {
                int(value.ty).and_then(|()| self.cases(value.ty, cases)).map(|()| Type::VOID)?
            }
            (Op::IndirectBr, [address], _) => same(Type::PTR, address.ty).map(|()| Type::VOID)?,
            (Op::Resume, [value], 0) => self.needs_personality().and(sized(value.ty)).map(|_| Type::VOID)?,
            _ => return Err(Error::new("the instruction has the wrong number of operands or targets")),
        };
        same(result, inst.ty)
    }

    #[inline]
    fn access(&self, address: &Operand, ty: Type, ordering: Option<Ordering>, forbidden: &[Ordering]) -> Result<()> {
        let types = &self.module.types;
        same(types, Type::PTR, address.ty)?;
        match ordering {
            None if ty.is_sized() => Ok(()),
            None => Err(unsuitable(types, "a type with a size", ty)),
            Some(_) if types.bits(ty) < u8::BITS || !types.bits(ty).is_power_of_two() => {
                Err(unsuitable(types, "a type whose size in bytes is a power of two", ty))
            }
            Some(ordering) => require(!forbidden.contains(&ordering), "this access cannot have this ordering"),
        }
    }

    fn needs_personality(&self) -> Result<()> {
        require(self.function.personality.is_some(), "a function that handles exceptions needs a personality")
    }

    fn member(&self, aggregate: Type, indices: &[Operand]) -> Result<Type> {
        let types = &self.module.types;
        require(!indices.is_empty(), "an index is missing")?;
        indices.iter().try_fold(aggregate, |ty, index| {
            let member = index.as_unsigned().and_then(|index| types.member(ty, index.try_into().ok()?));
            let member = member.filter(|_| types.vector(ty).is_none());
            Ok(member.ok_or_else(|| unsuitable(types, "a struct or an array with that member", ty))?.0)
        })
    }

    fn cases(&self, ty: Type, cases: &[Operand]) -> Result<()> {
        let mut seen = FxHashSet::<&[u64]>::with_capacity_and_hasher(cases.len(), Default::default());
        for case in cases {
            same(&self.module.types, ty, case.ty)?;
            let words = match &case.value {
                Value::Bits(bits) => std::slice::from_ref(bits),
                Value::Zero => &[],
                Value::Constant(id) if let Constant::Wide(words) = &self.body.constants[*id] => words,
                _ => return Err(Error::new("a case must be an integer constant")),
            };
            require(seen.insert(words), "two cases have the same value")?;
        }
        Ok(())
    }

    fn call(&self, inst: &Inst, call: CallId, args: &[Operand]) -> Result<()> {
        let body = self.body;
        let call = body.calls.get(call.index()).ok_or_else(|| Error::new("the call is out of range"))?;
        let described = body.attribute_pool.get(call.arg_attributes.range()).map(<[_]>::len) == Some(args.len());
        let counted =
            call.fixed_args as usize == args.len() || (call.variadic && (call.fixed_args as usize) < args.len());
        require(described && counted, "the arguments do not match the function type")?;
        let is_asm = matches!(call.callee, Callee::Asm(_));
        require(is_asm || !matches!(inst.op, Op::CallBr(_)), "`callbr` needs inline assembly")?;
        match call.callee {
            Callee::Intrinsic(intrinsic, _) => return intrinsics::verify(&self.module.types, intrinsic, inst.ty, args),
            Callee::Asm(asm) => require(asm.index() < body.asms.len(), "the assembly is out of range")?,
            Callee::Direct(global) => {
                require(global.index() < self.module.globals.len(), "the callee is out of range")?
            }
            Callee::Indirect => {}
        }
        require(args.iter().all(|arg| arg.ty.is_sized()), "an argument's type must have a size")
    }
}
