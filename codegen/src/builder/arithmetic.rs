//! The operations that only compute.

use super::types::Kind;
use super::{FloatPredicate, FunctionBuilder, IntPredicate, Misuse, Type, Value};
use crate::ir::{self, BinaryOp, CastOp, Compound, Intrinsic, Op, Operand};

/// Declares public methods that each hand their parameters to a private one, after some constants.
macro_rules! operations {
    ($through:ident $params:tt -> $result:ty; $($(#[$doc:meta])* $name:ident $constants:tt;)*) => {
        $(operations!(@one $(#[$doc])* $name $through $params $constants $result);)*
    };
    (@one $(#[$doc:meta])* $name:ident $through:ident ($($param:ident: $ty:ty),*) ($($constant:expr),*) $result:ty) => {
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&mut self, $($param: $ty),*) -> $result {
            self.$through($($constant,)* $($param),*)
        }
    };
}

/// Integers. Both operands have one type, and results wrap.
impl FunctionBuilder<'_> {
    operations! {
        binary(a: Value, b: Value) -> Value;
        /// `a + b`.
        add(BinaryOp::Add);
        /// `a - b`.
        sub(BinaryOp::Sub);
        /// `a * b`.
        mul(BinaryOp::Mul);
        /// `a / b`, unsigned. The behaviour is undefined if `b` is zero.
        udiv(BinaryOp::UDiv);
        /// `a / b`, signed and rounded to zero. The behaviour is undefined if `b` is zero or the quotient does not fit.
        sdiv(BinaryOp::SDiv);
        /// The remainder of [`udiv`](Self::udiv).
        urem(BinaryOp::URem);
        /// The remainder of [`sdiv`](Self::sdiv).
        srem(BinaryOp::SRem);
        /// `a & b`.
        and(BinaryOp::And);
        /// `a | b`.
        or(BinaryOp::Or);
        /// `a ^ b`.
        xor(BinaryOp::Xor);
        /// `a << b`. The result is undefined unless `b` is below the width.
        shl(BinaryOp::Shl);
        /// `a >> b`, filled with zeros. The result is undefined unless `b` is below the width.
        lshr(BinaryOp::LShr);
        /// `a >> b`, filled with the sign. The result is undefined unless `b` is below the width.
        ashr(BinaryOp::AShr);
    }
    operations! {
        of_two(a: Value, b: Value) -> Value;
        /// The lesser, signed.
        smin(Intrinsic::Smin, Kind::INT);
        /// The greater, signed.
        smax(Intrinsic::Smax, Kind::INT);
        /// The lesser, unsigned.
        umin(Intrinsic::Umin, Kind::INT);
        /// The greater, unsigned.
        umax(Intrinsic::Umax, Kind::INT);
    }
    operations! {
        rotate(a: Value, b: Value) -> Value;
        /// `a` rotated left by `b`, modulo the width.
        rotl(Intrinsic::Fshl);
        /// `a` rotated right by `b`, modulo the width.
        rotr(Intrinsic::Fshr);
    }
    operations! {
        count_zeros(a: Value) -> Value;
        /// The number of leading zeros; for zero, the width.
        ctlz(Intrinsic::Ctlz);
        /// The number of trailing zeros; for zero, the width.
        cttz(Intrinsic::Cttz);
    }
    operations! {
        of_one(a: Value) -> Value;
        /// The number of bits that are set.
        ctpop(Intrinsic::Ctpop, Kind::INT);
        /// The bytes in the opposite order.
        bswap(Intrinsic::Bswap, Kind::SEVERAL_BYTES);
    }
    operations! {
        with_overflow(a: Value, b: Value) -> (Value, Value);
        /// `a + b`, and a [`Type::I1`] that tells whether it overflows as signed.
        sadd_with_overflow(Intrinsic::SaddWithOverflow);
        /// `a + b`, and whether it overflows as unsigned.
        uadd_with_overflow(Intrinsic::UaddWithOverflow);
        /// `a - b`, and whether it overflows as signed.
        ssub_with_overflow(Intrinsic::SsubWithOverflow);
        /// `a - b`, and whether it overflows as unsigned.
        usub_with_overflow(Intrinsic::UsubWithOverflow);
        /// `a * b`, and whether it overflows as signed.
        smul_with_overflow(Intrinsic::SmulWithOverflow);
        /// `a * b`, and whether it overflows as unsigned.
        umul_with_overflow(Intrinsic::UmulWithOverflow);
    }
}

/// Floats. Both operands have one type. What the core has no instruction for calls the C library or its run time.
impl FunctionBuilder<'_> {
    operations! {
        binary(a: Value, b: Value) -> Value;
        /// `a + b`.
        fadd(BinaryOp::FAdd);
        /// `a - b`.
        fsub(BinaryOp::FSub);
        /// `a * b`.
        fmul(BinaryOp::FMul);
        /// `a / b`.
        fdiv(BinaryOp::FDiv);
        /// C's `fmod`.
        frem(BinaryOp::FRem);
    }
    operations! {
        of_two(a: Value, b: Value) -> Value;
        /// `a` with the sign of `b`.
        copysign(Intrinsic::Copysign, Kind::FLOAT);
        /// The lesser, or NaN if either is. -0 is less than +0.
        minimum(Intrinsic::Minimum, Kind::FLOAT);
        /// The greater, or NaN if either is. +0 is greater than -0.
        maximum(Intrinsic::Maximum, Kind::FLOAT);
    }
    operations! {
        of_one(a: Value) -> Value;
        /// The magnitude.
        fabs(Intrinsic::Fabs, Kind::FLOAT);
        /// The square root.
        sqrt(Intrinsic::Sqrt, Kind::FLOAT);
        /// Rounded down to a whole number.
        floor(Intrinsic::Floor, Kind::FLOAT);
        /// Rounded up to a whole number.
        ceil(Intrinsic::Ceil, Kind::FLOAT);
        /// Rounded to a whole number towards zero.
        ftrunc(Intrinsic::Trunc, Kind::FLOAT);
        /// Rounded to the nearest whole number, with ties to the even one.
        roundeven(Intrinsic::Roundeven, Kind::FLOAT);
    }

    /// `-a`.
    #[track_caller]
    pub fn fneg(&mut self, a: Value) -> Value {
        self.emit(Op::FNeg, a.ty, [self.operand(Kind::FLOAT, a)])
    }
}

/// Comparisons and conversions.
impl FunctionBuilder<'_> {
    /// Compares two integers or two pointers, and gives a [`Type::I1`].
    #[track_caller]
    pub fn icmp(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.emit(Op::ICmp(predicate), Type::I1, self.pair(Kind::INT_OR_POINTER, a, b))
    }

    /// Compares two floats, and gives a [`Type::I1`].
    #[track_caller]
    pub fn fcmp(&mut self, predicate: FloatPredicate, a: Value, b: Value) -> Value {
        self.emit(Op::FCmp(predicate), Type::I1, self.pair(Kind::FLOAT, a, b))
    }

    /// `yes` if the [`Type::I1`] is set, and otherwise `no`.
    #[track_caller]
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let (condition, [a, b]) = (self.exactly(Type::I1, condition), self.pair(Kind::VALUE, yes, no));
        self.emit(Op::Select, yes.ty, [condition, a, b])
    }

    operations! {
        cast(value: Value, to: Type) -> Value;
        /// The low bits of an integer, as a narrower one.
        trunc(CastOp::Trunc);
        /// An integer as a wider one, filled with zeros.
        zext(CastOp::ZExt);
        /// An integer as a wider one, filled with its sign.
        sext(CastOp::SExt);
        /// A float rounded to a narrower one.
        fptrunc(CastOp::FpTrunc);
        /// A float as a wider one.
        fpext(CastOp::FpExt);
        /// A float rounded towards zero, as a signed integer. The result is undefined unless it fits.
        fptosi(CastOp::FpToSi);
        /// A float rounded towards zero, as an unsigned integer. The result is undefined unless it fits.
        fptoui(CastOp::FpToUi);
        /// The float nearest to a signed integer.
        sitofp(CastOp::SiToFp);
        /// The float nearest to an unsigned integer.
        uitofp(CastOp::UiToFp);
        /// A pointer as an integer.
        ptrtoint(CastOp::PtrToInt);
        /// An integer as a pointer.
        inttoptr(CastOp::IntToPtr);
        /// The bits of an integer as a float of the same width, or the reverse.
        bitcast(CastOp::Bitcast);
    }
    operations! {
        saturate(value: Value, to: Type) -> Value;
        /// As [`fptosi`](Self::fptosi), but the nearest integer where it does not fit, and 0 for NaN.
        fptosi_sat(Intrinsic::FptosiSat);
        /// As [`fptoui`](Self::fptoui), but the nearest integer where it does not fit, and 0 for NaN.
        fptoui_sat(Intrinsic::FptouiSat);
    }
}

impl FunctionBuilder<'_> {
    #[inline]
    #[track_caller]
    pub(super) fn pair(&self, kind: Kind, a: Value, b: Value) -> [Operand; 2] {
        [self.operand(kind, a), self.exactly(a.ty, b)]
    }

    /// The operation that LLVM calls `op`.
    #[doc(hidden)]
    #[track_caller]
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), a.ty, self.pair(if op.is_float() { Kind::FLOAT } else { Kind::INT }, a, b))
    }

    #[track_caller]
    fn of_one(&mut self, intrinsic: Intrinsic, kind: Kind, a: Value) -> Value {
        self.intrinsic(intrinsic, a.ty, &[self.operand(kind, a)])
    }

    #[track_caller]
    fn of_two(&mut self, intrinsic: Intrinsic, kind: Kind, a: Value, b: Value) -> Value {
        self.intrinsic(intrinsic, a.ty, &self.pair(kind, a, b))
    }

    #[track_caller]
    fn rotate(&mut self, intrinsic: Intrinsic, a: Value, b: Value) -> Value {
        let [value, amount] = self.pair(Kind::INT, a, b);
        self.intrinsic(intrinsic, a.ty, &[value, value, amount])
    }

    #[track_caller]
    fn count_zeros(&mut self, intrinsic: Intrinsic, a: Value) -> Value {
        let zero_is_undefined = Operand::zero(ir::Type::I1);
        self.intrinsic(intrinsic, a.ty, &[self.operand(Kind::INT, a), zero_is_undefined])
    }

    #[track_caller]
    fn with_overflow(&mut self, intrinsic: Intrinsic, a: Value, b: Value) -> (Value, Value) {
        let (operands, ty) = (self.pair(Kind::INT, a, b), self.flagged(a.ty));
        let value = self.call_intrinsic(intrinsic, ty, &operands);
        self.split(Operand { ty, value }, a.ty)
    }

    /// The struct of `ty` and one bit. Only `Void` has none, and its use is a misuse already.
    pub(super) fn flagged(&self, ty: Type) -> ir::Type {
        let fields = [ty.ir(), ir::Type::I1].into();
        self.module.ir.types.intern(Compound::Struct { fields, packed: false }).unwrap_or(ir::Type::VOID)
    }

    /// The fields of such a struct.
    #[track_caller]
    pub(super) fn split(&mut self, both: Operand, ty: Type) -> (Value, Value) {
        let field = |index| [both, Operand::bits(ir::Type::I32, index)];
        (self.emit(Op::ExtractValue, ty, field(0)), self.emit(Op::ExtractValue, Type::I1, field(1)))
    }

    #[track_caller]
    fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        let operand = self.operand(Kind::VALUE, value);
        if ir::verify_cast(&self.module.ir.types, op, operand.ty, to.ir()).is_err() {
            self.fail(Misuse::BadConversion { operation: op.keyword(), from: value.ty, to });
        }
        self.emit(Op::Cast(op), to, [operand])
    }

    #[track_caller]
    fn saturate(&mut self, intrinsic: Intrinsic, value: Value, to: Type) -> Value {
        self.require(Kind::INT, to);
        self.intrinsic(intrinsic, to, &[self.operand(Kind::FLOAT, value)])
    }
}
