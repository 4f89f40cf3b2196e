//! Floating-point arithmetic: a node where the machine has one, and otherwise the library. The 16-bit formats are only
//! stored; their arithmetic is done in a wider one.

use smallvec::SmallVec;

use super::{Builder, Parts, Routine, Typed, WORD_BYTES};
use crate::ir::{BinaryOp, FloatPredicate, Intrinsic, Type};
use crate::lir::{Detail, FloatTest, IntTest, Op, Value, op};
use crate::mir::Access;

/// The names of a routine for `float`, `double` and `fp128`.
pub(super) type Names = [&'static str; 3];

macro_rules! libgcc {
    ($before:literal, $after:literal) => {
        [
            concat!("__", $before, "sf", $after),
            concat!("__", $before, "df", $after),
            concat!("__", $before, "tf", $after),
        ]
    };
}
pub(super) use libgcc;

macro_rules! libm {
    ($name:literal) => {
        [concat!($name, "f"), $name, concat!($name, "f128")]
    };
}

/// The one of `names` for `ty`.
pub(super) fn named(names: Names, ty: Type) -> &'static str {
    match ty {
        Type::FLOAT => names[0],
        Type::DOUBLE => names[1],
        _ => names[2],
    }
}

/// The bits of a float's fraction.
pub(super) fn fraction_bits(ty: Type) -> u32 {
    match ty {
        Type::BFLOAT => 7,
        Type::HALF => 10,
        Type::FLOAT => 23,
        Type::DOUBLE => 52,
        _ => 112,
    }
}

/// The stored exponent of 1.
pub(super) fn exponent_bias(ty: Type) -> u32 {
    (1 << (ty.bits() - fraction_bits(ty) - 2)) - 1
}

fn is_storage_only(ty: Type) -> bool {
    ty == Type::HALF || ty == Type::BFLOAT
}

impl Builder<'_> {
    /// The node for `ty` that does what `single` does for `float`, if the machine has it.
    pub(super) fn float_node(&self, single: Op, ty: Type) -> Option<Op> {
        self.native_float(ty)?;
        let node = if ty == Type::FLOAT { single } else { Op(single.0 - op::F32_ADD.0 + op::F64_ADD.0) };
        self.machine.is_legal(node).then_some(node)
    }

    /// `value` in a format that has arithmetic.
    pub(super) fn promote(&self, value: &Typed) -> Typed {
        if is_storage_only(value.ty) { self.float_convert(value, Type::FLOAT) } else { value.clone() }
    }

    /// An operation whose result has the type of its first operand.
    fn float_operation(&self, single: Option<Op>, names: Names, args: &[&Typed]) -> Typed {
        let ty = args[0].ty;
        if is_storage_only(ty) {
            // A sum of a product needs more than twice the digits to be rounded only once.
            let wide = if single == Some(op::F32_FMA) { Type::DOUBLE } else { Type::FLOAT };
            let widen = |&arg: &&Typed| if arg.ty == ty { self.float_convert(arg, wide) } else { arg.clone() };
            let args: Vec<Typed> = args.iter().map(widen).collect();
            return self.float_convert(&self.float_operation(single, names, &Vec::from_iter(&args)), ty);
        }
        match single.and_then(|single| self.float_node(single, ty)) {
            Some(node) => Typed::single(ty, self.emit(node, &args.iter().map(|arg| arg.top()).collect::<Parts>())),
            None => self.library(named(names, ty), args, ty),
        }
    }

    /// `fadd`, `fsub`, `fmul`, `fdiv` or `frem`.
    pub fn float_arithmetic(&self, operator: BinaryOp, a: &Typed, b: &Typed) -> Typed {
        let (single, names) = match operator {
            BinaryOp::FAdd => (Some(op::F32_ADD), libgcc!("add", "3")),
            BinaryOp::FSub => (Some(op::F32_SUB), libgcc!("sub", "3")),
            BinaryOp::FMul => (Some(op::F32_MUL), libgcc!("mul", "3")),
            BinaryOp::FDiv => (Some(op::F32_DIV), libgcc!("div", "3")),
            _ => (None, libm!("fmod")),
        };
        self.float_operation(single, names, &[a, b])
    }

    /// Changes the word that holds the sign, given that word and the sign's mask.
    fn change_sign(&self, single: Option<Op>, value: &Typed, change: impl FnOnce(Value, u32) -> Value) -> Typed {
        if let Some(node) = single.and_then(|single| self.float_node(single, value.ty)) {
            return Typed::single(value.ty, self.emit(node, &value.parts));
        }
        let mut words = self.words(&value.parts);
        let top = words.len() - 1;
        words[top] = change(words[top], 1 << (super::values::top_bits(value.ty) - 1));
        self.with_bits(value.ty, words)
    }

    pub(super) fn float_negate(&self, value: &Typed) -> Typed {
        self.change_sign(Some(op::F32_NEG), value, |word, sign| self.xor(word, sign))
    }

    pub(super) fn float_abs(&self, value: &Typed) -> Typed {
        self.change_sign(Some(op::F32_ABS), value, |word, sign| self.and(word, !sign))
    }

    /// 1 if the predicate holds, and else 0.
    pub fn float_compare(&self, predicate: FloatPredicate, a: &Typed, b: &Typed) -> Value {
        let (a, b) = (self.promote(a), self.promote(b));
        let test = |test: FloatTest| self.float_test(test, &a, &b);
        match predicate {
            FloatPredicate::False => self.constant(0),
            FloatPredicate::True => self.constant(1),
            FloatPredicate::One => self.and(test(FloatTest::Une), test(FloatTest::Ord)),
            FloatPredicate::Ueq => self.or(test(FloatTest::Oeq), test(FloatTest::Uno)),
            FloatPredicate::Oeq => test(FloatTest::Oeq),
            FloatPredicate::Ogt => test(FloatTest::Ogt),
            FloatPredicate::Oge => test(FloatTest::Oge),
            FloatPredicate::Olt => test(FloatTest::Olt),
            FloatPredicate::Ole => test(FloatTest::Ole),
            FloatPredicate::Ord => test(FloatTest::Ord),
            FloatPredicate::Uno => test(FloatTest::Uno),
            FloatPredicate::Ugt => test(FloatTest::Ugt),
            FloatPredicate::Uge => test(FloatTest::Uge),
            FloatPredicate::Ult => test(FloatTest::Ult),
            FloatPredicate::Ule => test(FloatTest::Ule),
            FloatPredicate::Une => test(FloatTest::Une),
        }
    }

    fn float_test(&self, test: FloatTest, a: &Typed, b: &Typed) -> Value {
        use FloatTest::*;
        if let Some(node) = self.float_node(op::F32_CMP, a.ty) {
            return self.emit_with(node, test as u32, &[a.top(), b.top()], Detail::None);
        }
        // The test that the library has, and how libgcc's result compares with 0 when it holds and when it fails.
        let (base, names, holds, fails) = match test {
            Oeq | Une => (Oeq, libgcc!("eq", "2"), IntTest::Eq, IntTest::Ne),
            Olt | Uge => (Olt, libgcc!("lt", "2"), IntTest::Slt, IntTest::Sge),
            Ogt | Ule => (Ogt, libgcc!("gt", "2"), IntTest::Sgt, IntTest::Sle),
            Ole | Ugt => (Ole, libgcc!("le", "2"), IntTest::Sle, IntTest::Sgt),
            Oge | Ult => (Oge, libgcc!("ge", "2"), IntTest::Sge, IntTest::Slt),
            Uno | Ord => (Uno, libgcc!("unord", "2"), IntTest::Ne, IntTest::Eq),
        };
        if let Some(truth) = self.own_routine(Routine::Compare(a.ty, base), &[a, b], Type::I32) {
            self.promise_extension(truth.top(), 1, false);
            return self.icmp(if test == base { IntTest::Ne } else { IntTest::Eq }, truth.top(), 0);
        }
        let order = self.library(named(names, a.ty), &[a, b], Type::I32);
        self.icmp(if test == base { holds } else { fails }, order.top(), 0)
    }

    /// The parts of the result of an intrinsic on scalar floats, where the first member of that has type `ty`.
    pub(super) fn float_intrinsic(&self, intrinsic: Intrinsic, ty: Type, args: &[Typed]) -> Parts {
        use Intrinsic::*;
        let a = &args[0];
        let (single, names) = match intrinsic {
            Sqrt => (Some(op::F32_SQRT), libm!("sqrt")),
            Floor => (Some(op::F32_FLOOR), libm!("floor")),
            Ceil => (Some(op::F32_CEIL), libm!("ceil")),
            Trunc => (Some(op::F32_TRUNC), libm!("trunc")),
            Round => (Some(op::F32_ROUND), libm!("round")),
            Rint => (Some(op::F32_RINT), libm!("rint")),
            Nearbyint => (Some(op::F32_NEARBYINT), libm!("nearbyint")),
            // Outside `strictfp` code, whose intrinsics are others, rounding is to the nearest even.
            Roundeven => (Some(op::F32_NEARBYINT), libm!("nearbyint")),
            Minnum => (Some(op::F32_MINNUM), libm!("fmin")),
            Maxnum => (Some(op::F32_MAXNUM), libm!("fmax")),
            Fma => (Some(op::F32_FMA), libm!("fma")),
            Fmuladd if self.settings.fuse_multiply_add && self.float_node(op::F32_FMA, ty).is_some() => {
                (Some(op::F32_FMA), libm!("fma"))
            }
            Sin => (None, libm!("sin")),
            Cos => (None, libm!("cos")),
            Tan => (None, libm!("tan")),
            Asin => (None, libm!("asin")),
            Acos => (None, libm!("acos")),
            Atan => (None, libm!("atan")),
            Atan2 => (None, libm!("atan2")),
            Sinh => (None, libm!("sinh")),
            Cosh => (None, libm!("cosh")),
            Tanh => (None, libm!("tanh")),
            Pow => (None, libm!("pow")),
            Exp => (None, libm!("exp")),
            Exp2 => (None, libm!("exp2")),
            Exp10 => (None, libm!("exp10")),
            Log => (None, libm!("log")),
            Log2 => (None, libm!("log2")),
            Log10 => (None, libm!("log10")),
            Powi => (None, libgcc!("powi", "2")),
            Ldexp => (None, libm!("ldexp")),
            _ => return self.composite_float_intrinsic(intrinsic, ty, a, &args[1..]),
        };
        self.float_operation(single, names, &args.iter().collect::<SmallVec<_, 3>>()).parts
    }

    fn composite_float_intrinsic(&self, intrinsic: Intrinsic, ty: Type, a: &Typed, rest: &[Typed]) -> Parts {
        use Intrinsic::*;
        let result = match intrinsic {
            Fabs => self.float_abs(a),
            Copysign => self.change_sign(None, a, |word, sign| {
                self.or(self.and(word, !sign), self.and(self.bits_of(&rest[0]).top(), sign))
            }),
            Fmuladd => {
                self.float_arithmetic(BinaryOp::FAdd, &self.float_arithmetic(BinaryOp::FMul, a, &rest[0]), &rest[1])
            }
            Minimum | Maximum | Minimumnum | Maximumnum => self.float_extreme(intrinsic, a, &rest[0]),
            Canonicalize => self.float_arithmetic(BinaryOp::FMul, a, &self.power_of_two(ty, 0u32)),
            Lround | Llround | Lrint | Llrint => {
                let (names, returned) = match (matches!(intrinsic, Lround | Llround), ty.bits() <= Type::I32.bits()) {
                    (true, true) => (libm!("lround"), Type::I32),
                    (true, false) => (libm!("llround"), Type::I64),
                    (false, true) => (libm!("lrint"), Type::I32),
                    (false, false) => (libm!("llrint"), Type::I64),
                };
                let a = self.promote(a);
                self.resize(&self.library(named(names, a.ty), &[&a], returned), ty, true)
            }
            Sincos => {
                return [Sin, Cos]
                    .into_iter()
                    .flat_map(|part| self.float_intrinsic(part, ty, std::slice::from_ref(a)))
                    .collect();
            }
            Frexp | Modf => {
                let a = self.promote(a);
                let (names, stored) =
                    if intrinsic == Frexp { (libm!("frexp"), Type::I32) } else { (libm!("modf"), a.ty) };
                let place = self.temporary(stored);
                let first = self.library(named(names, a.ty), &[&a, &Typed::pointer(place)], a.ty);
                let second = self.load(stored, place, Access::aligned(WORD_BYTES));
                let second = if intrinsic == Frexp { second } else { self.float_convert(&second, ty) };
                return self.float_convert(&first, ty).parts.into_iter().chain(second.parts).collect();
            }
            IsFpclass => Typed::single(Type::I1, self.is_in_class(a, self.known(rest[0].top()).unwrap_or(0))),
            FptosiSat | FptouiSat => self.saturating_conversion(a, ty, intrinsic == FptosiSat),
            ConvertToFp16 => self.float_convert(a, Type::HALF),
            ConvertFromFp16 => self.float_convert(&Typed::single(Type::HALF, a.top()), ty),
            _ => a.clone(),
        };
        result.parts
    }

    /// The extremes of IEEE 754-2019, for which -0 is less than +0.
    fn float_extreme(&self, intrinsic: Intrinsic, a: &Typed, b: &Typed) -> Typed {
        let least = matches!(intrinsic, Intrinsic::Minimum | Intrinsic::Minimumnum);
        let (beats, join) = if least { (FloatPredicate::Olt, op::OR) } else { (FloatPredicate::Ogt, op::AND) };
        let tie = self.with_bits(a.ty, self.int_logic(join, &self.bits_of(a), &self.bits_of(b)).parts);
        let ordered = self.choose(self.float_compare(beats, a, b), a, b);
        let mut result = self.choose(self.float_compare(FloatPredicate::Oeq, a, b), &tie, &ordered);
        if matches!(intrinsic, Intrinsic::Minimumnum | Intrinsic::Maximumnum) {
            result = self.choose(self.float_compare(FloatPredicate::Uno, b, b), a, &result);
            let nan = self.float_compare(FloatPredicate::Uno, &result, &result);
            return self.choose(nan, &self.quiet_nan(a.ty), &result);
        }
        self.choose(self.float_compare(FloatPredicate::Uno, a, b), &self.quiet_nan(a.ty), &result)
    }

    fn quiet_nan(&self, ty: Type) -> Typed {
        let bits = i128::from(4 * exponent_bias(ty) + 3) << (fraction_bits(ty) - 1);
        self.with_bits(ty, self.int_constant(Type::int(ty.bits()), bits).parts)
    }

    /// `llvm.is.fpclass`. The bits of `classes` are the two kinds of NaN, then the numbers from -inf to +inf.
    fn is_in_class(&self, value: &Typed, classes: u32) -> Value {
        let bits = self.bits_of(value);
        let magnitude = self.int_logic(op::AND, &bits, &self.int_not(&self.sign_mask(bits.ty)));
        let normal = 1i128 << fraction_bits(value.ty);
        let infinity = i128::from(2 * exponent_bias(value.ty) + 1) * normal;
        // The least magnitude of each kind, with the bits of `classes` for its negative and its positive members.
        let kinds = [
            (0, 5, 6),
            (1, 4, 7),
            (normal, 3, 8),
            (infinity, 2, 9),
            (infinity + 1, 0, 0),
            (infinity + normal / 2, 1, 1),
        ];
        let signs = |&(_, negative, positive): &(i128, u32, u32)| (classes >> negative & 1, classes >> positive & 1);
        let negative = self.sign(&bits);
        kinds.chunk_by(|a, b| signs(a) == signs(b)).fold(self.constant(0), |below, run| {
            let reaches = match run[0].0 {
                0 => self.constant(1),
                least => self.int_compare(IntTest::Uge, &magnitude, &self.int_constant(bits.ty, least)),
            };
            let (if_negative, if_positive) = signs(&run[0]);
            self.select(reaches, self.select(negative, if_negative, if_positive), below)
        })
    }
}
