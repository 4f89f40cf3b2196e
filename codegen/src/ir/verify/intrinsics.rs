//! The signatures of the target-independent intrinsics.

use crate::error::{Error, Result};
use crate::ir::{Compound, Intrinsic, Operand, Type, Types};

/// The signatures of an intrinsic, with `|` between those of different LLVM versions. Each is the result, a colon and
/// the arguments; `*` allows any further arguments.
///
/// | Letter | Type |
/// |---|---|
/// | `I`, `F`, `T` | Integers, floats or anything with a size; the same type wherever a capital stands |
/// | `i`, `f` | Integers or floats, with as many lanes as the capital |
/// | `m`, `q` | `i1` or `ptr`, with as many lanes as the capital |
/// | `e` | An element of the capital, which is a vector |
/// | `o`, `d`, `x` | A struct of the capital and: `m`, the capital, `i` |
/// | `n`, `c` | A scalar integer; a constant one |
/// | `p`, `v`, `M`, `_` | `ptr`, `void`, `metadata`, anything |
fn signatures(intrinsic: Intrinsic) -> &'static str {
    use Intrinsic::*;
    match intrinsic {
        Bitreverse | Bswap | Ctpop => "I:I",
        Abs | Ctlz | Cttz => "I:Ic",
        Smax | Smin | Umax | Umin | SaddSat | UaddSat | SsubSat | UsubSat | SshlSat | UshlSat | Expect => "I:II",
        Scmp | Ucmp => "i:II",
        Fshl | Fshr => "I:III",
        SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
        | UmulWithOverflow => "o:II",
        FptosiSat | FptouiSat | Lround | Llround | Lrint | Llrint | ConvertToFp16 => "i:F",
        Sqrt | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10 | Log | Log10 | Log2
        | Fabs | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven | Canonicalize | ArithmeticFence => "F:F",
        Atan2 | Pow | Copysign | Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum => "F:FF",
        Fma | Fmuladd => "F:FFF",
        Powi => "F:Fn",
        Ldexp => "F:Fi",
        Sincos | Modf => "d:F",
        Frexp => "x:F",
        IsFpclass => "m:Fc",
        ConvertFromFp16 => "f:I",
        GetRounding | Readcyclecounter => "n:",
        SetRounding | Assume => "v:n",
        Memcpy | MemcpyInline | Memmove => "v:ppnc",
        Memset | MemsetInline => "v:pnnc",
        Prefetch => "v:pccc",
        ClearCache | VaCopy | Stackprotector => "v:pp",
        LoadRelative => "p:pn",
        Ptrmask => "T:Ti",
        ThreadlocalAddress | LaunderInvariantGroup | StripInvariantGroup => "p:p",
        ThreadPointer | Stacksave | Stackguard | Addressofreturnaddress | Sponentry => "p:",
        VaStart | VaEnd | Stackrestore | EhSjljLongjmp => "v:p",
        Returnaddress | Frameaddress => "p:c",
        ReadRegister | ReadVolatileRegister => "n:M",
        WriteRegister => "v:Mn",
        Trap | Debugtrap | Sideeffect | Donothing | EhUnwindInit => "v:",
        Ubsantrap => "v:c",
        ExpectWithProbability => "I:II_",
        IsConstant => "n:_",
        Objectsize => "n:pccc",
        LifetimeStart | LifetimeEnd => "v:p|v:cp",
        InvariantStart => "p:cp",
        InvariantEnd => "v:pcp",
        Annotation | PtrAnnotation => "T:T*",
        FakeUse | VarAnnotation | NoAliasScopeDecl | DbgValue | DbgDeclare | DbgAssign | DbgLabel => "v:*",
        EhTypeidFor | EhSjljSetjmp => "n:p",
        EhDwarfCfa => "p:n",
        StackMap => "v:cc*",
        PatchPoint => "_:ccpc*",
        ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSmax | ReduceSmin | ReduceUmax
        | ReduceUmin => "e:I",
        ReduceFadd | ReduceFmul => "e:eF",
        ReduceFmax | ReduceFmin | ReduceFmaximum | ReduceFminimum => "e:F",
        MaskedLoad => "T:pmT|T:pcmT",
        MaskedStore => "v:Tpm|v:Tpcm",
        MaskedGather => "T:qmT|T:qcmT",
        MaskedScatter => "v:Tqm|v:Tqcm",
        MaskedExpandload => "T:pmT",
        MaskedCompressstore => "v:Tpm",
        GetActiveLaneMask => "I:nn",
        CttzElts => "n:Ic",
        ExtractLastActive => "e:Tme",
        Other => "_:*",
    }
}

pub(super) fn verify(types: &Types, intrinsic: Intrinsic, result: Type, args: &[Operand]) -> Result<()> {
    let mut signatures = signatures(intrinsic).as_bytes().split(|&letter| letter == b'|');
    if signatures.any(|signature| fits(types, signature, result, args)) {
        return Ok(());
    }
    Err(Error::new(format!("the arguments or the result do not suit `llvm.{}`", intrinsic.keyword())))
}

fn fits(types: &Types, signature: &[u8], result: Type, args: &[Operand]) -> bool {
    let [result_letter, b':', letters @ ..] = signature else { return false };
    let (letters, counted) = match letters {
        [named @ .., b'*'] => (named, args.len() >= named.len()),
        _ => (letters, args.len() == letters.len()),
    };
    let capital =
        letters.iter().zip(args).find(|(letter, _)| b"IFT".contains(letter)).map_or(result, |(_, arg)| arg.ty);
    let lanes = |ty: Type| types.vector(ty).map(|(_, len)| len);
    let parallel = |ty: Type, letter: u8| {
        lanes(ty) == lanes(capital)
            && match letter {
                b'i' | b'x' => types.lane(ty).is_int(),
                b'f' => types.lane(ty).is_float(),
                b'm' | b'o' => types.lane(ty) == Type::I1,
                b'q' => types.lane(ty) == Type::PTR,
                _ => ty == capital,
            }
    };
    let suits = |letter: u8, ty: Type| match letter {
        b'I' => ty == capital && types.lane(ty).is_int(),
        b'F' => ty == capital && types.lane(ty).is_float(),
        b'T' => ty == capital && ty.is_sized(),
        b'e' => types.vector(capital).is_some_and(|(element, _)| element == ty),
        b'o' | b'd' | b'x' => matches!(types.compound(ty), Some(Compound::Struct { fields, .. })
            if matches!(**fields, [first, second] if first == capital && parallel(second, letter))),
        b'n' | b'c' => ty.is_int(),
        b'p' => ty == Type::PTR,
        b'v' => ty == Type::VOID,
        b'M' => ty == Type::METADATA,
        b'_' => true,
        _ => parallel(ty, letter),
    };
    let takes =
        |(&letter, arg): (&u8, &Operand)| suits(letter, arg.ty) && (letter != b'c' || arg.as_unsigned().is_some());
    counted && suits(*result_letter, result) && letters.iter().zip(args).all(takes)
}
