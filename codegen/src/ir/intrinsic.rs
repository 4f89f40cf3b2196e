//! The target-independent intrinsics, found by name once for each declaration.

use super::keywords;

keywords!(
    /// An intrinsic, spelled without `llvm.` and without its type suffixes. Calls of `dbg.*` become debug records.
    Intrinsic {
        Abs = "abs", Smax = "smax", Smin = "smin", Umax = "umax", Umin = "umin", Scmp = "scmp", Ucmp = "ucmp",
        Bitreverse = "bitreverse", Bswap = "bswap", Ctlz = "ctlz", Cttz = "cttz", Ctpop = "ctpop", Fshl = "fshl",
        Fshr = "fshr", SaddWithOverflow = "sadd.with.overflow", UaddWithOverflow = "uadd.with.overflow",
        SsubWithOverflow = "ssub.with.overflow", UsubWithOverflow = "usub.with.overflow",
        SmulWithOverflow = "smul.with.overflow", UmulWithOverflow = "umul.with.overflow", SaddSat = "sadd.sat",
        UaddSat = "uadd.sat", SsubSat = "ssub.sat", UsubSat = "usub.sat", SshlSat = "sshl.sat", UshlSat = "ushl.sat",
        FptosiSat = "fptosi.sat", FptouiSat = "fptoui.sat", Sqrt = "sqrt", Powi = "powi", Sin = "sin", Cos = "cos",
        Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan", Atan2 = "atan2", Sinh = "sinh", Cosh = "cosh",
        Tanh = "tanh", Sincos = "sincos", Pow = "pow", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10", Ldexp = "ldexp",
        Frexp = "frexp", Modf = "modf", Log = "log", Log10 = "log10", Log2 = "log2", Fma = "fma", Fmuladd = "fmuladd",
        Fabs = "fabs", Copysign = "copysign", Minnum = "minnum", Maxnum = "maxnum", Minimum = "minimum",
        Maximum = "maximum", Minimumnum = "minimumnum", Maximumnum = "maximumnum", Floor = "floor", Ceil = "ceil",
        Trunc = "trunc", Rint = "rint", Nearbyint = "nearbyint", Round = "round", Roundeven = "roundeven",
        Lround = "lround", Llround = "llround", Lrint = "lrint", Llrint = "llrint", Canonicalize = "canonicalize",
        IsFpclass = "is.fpclass", ConvertToFp16 = "convert.to.fp16", ConvertFromFp16 = "convert.from.fp16",
        ArithmeticFence = "arithmetic.fence", GetRounding = "get.rounding", SetRounding = "set.rounding",
        Memcpy = "memcpy", MemcpyInline = "memcpy.inline", Memmove = "memmove", Memset = "memset",
        MemsetInline = "memset.inline", Prefetch = "prefetch", ClearCache = "clear_cache",
        LoadRelative = "load.relative", Ptrmask = "ptrmask", ThreadlocalAddress = "threadlocal.address",
        ThreadPointer = "thread.pointer", VaStart = "va_start", VaEnd = "va_end", VaCopy = "va_copy",
        Stacksave = "stacksave", Stackrestore = "stackrestore", Stackprotector = "stackprotector",
        Stackguard = "stackguard", Returnaddress = "returnaddress", Addressofreturnaddress = "addressofreturnaddress",
        Frameaddress = "frameaddress", Sponentry = "sponentry", ReadRegister = "read_register",
        ReadVolatileRegister = "read_volatile_register", WriteRegister = "write_register",
        Readcyclecounter = "readcyclecounter", Trap = "trap", Debugtrap = "debugtrap", Ubsantrap = "ubsantrap",
        Expect = "expect", ExpectWithProbability = "expect.with.probability", IsConstant = "is.constant",
        Objectsize = "objectsize", Assume = "assume", Sideeffect = "sideeffect", Donothing = "donothing",
        FakeUse = "fake.use", LifetimeStart = "lifetime.start", LifetimeEnd = "lifetime.end",
        InvariantStart = "invariant.start", InvariantEnd = "invariant.end",
        LaunderInvariantGroup = "launder.invariant.group", StripInvariantGroup = "strip.invariant.group",
        Annotation = "annotation", VarAnnotation = "var.annotation", PtrAnnotation = "ptr.annotation",
        NoAliasScopeDecl = "experimental.noalias.scope.decl", EhTypeidFor = "eh.typeid.for",
        EhSjljSetjmp = "eh.sjlj.setjmp", EhSjljLongjmp = "eh.sjlj.longjmp", EhUnwindInit = "eh.unwind.init",
        EhDwarfCfa = "eh.dwarf.cfa", StackMap = "experimental.stackmap", PatchPoint = "experimental.patchpoint",
        ReduceAdd = "vector.reduce.add", ReduceMul = "vector.reduce.mul", ReduceAnd = "vector.reduce.and",
        ReduceOr = "vector.reduce.or", ReduceXor = "vector.reduce.xor", ReduceSmax = "vector.reduce.smax",
        ReduceSmin = "vector.reduce.smin", ReduceUmax = "vector.reduce.umax", ReduceUmin = "vector.reduce.umin",
        ReduceFadd = "vector.reduce.fadd", ReduceFmul = "vector.reduce.fmul", ReduceFmax = "vector.reduce.fmax",
        ReduceFmin = "vector.reduce.fmin", ReduceFmaximum = "vector.reduce.fmaximum",
        ReduceFminimum = "vector.reduce.fminimum", MaskedLoad = "masked.load", MaskedStore = "masked.store",
        MaskedGather = "masked.gather", MaskedScatter = "masked.scatter", MaskedExpandload = "masked.expandload",
        MaskedCompressstore = "masked.compressstore", GetActiveLaneMask = "get.active.lane.mask",
        CttzElts = "experimental.cttz.elts", ExtractLastActive = "experimental.vector.extract.last.active",
        DbgValue = "dbg.value", DbgDeclare = "dbg.declare", DbgAssign = "dbg.assign", DbgLabel = "dbg.label",
        /// A target's intrinsic or an unknown one: look at the name of its declaration.
        Other = "",
    }
);

impl Intrinsic {
    /// The intrinsic that a function called `name` declares, if any.
    pub fn from_name(name: &str) -> Option<Self> {
        let mut stem = name.strip_prefix("llvm.")?;
        loop {
            if let Some(intrinsic) = Self::from_keyword(stem) {
                return Some(intrinsic);
            }
            // Only types are dropped: `memcpy.element.unordered.atomic` is no `memcpy`.
            match stem.rsplit_once('.') {
                Some((rest, suffix)) if suffix == "void" || suffix.contains(|c: char| c.is_ascii_digit()) => {
                    stem = rest
                }
                _ => return Some(Self::Other),
            }
        }
    }
}
