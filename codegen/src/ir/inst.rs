//! Instructions. Each [`Op`] lists its operands and its blocks, in order.

use super::{
    Align, AttributeSetId, CallingConvention, FunctionFlags, GlobalId, Intrinsic, MetadataId, ParamAttributes, Span,
    Type, flag_set, keywords,
};
use crate::entity;
use crate::error::SourcePos;

entity!(
    /// An index in [`Body::calls`](super::Body::calls).
    CallId,
    "call"
);
entity!(
    /// An index in [`Body::asms`](super::Body::asms).
    AsmId,
    "asm"
);

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// The type of the result, or `void`.
    pub ty: Type,
    pub flags: InstFlags,
    /// See [`Body::operands`](super::Body::operands).
    pub operands: Span,
    /// See [`Body::targets`](super::Body::targets).
    pub targets: Span,
    /// The `!dbg` attachment.
    pub location: Option<MetadataId>,
    pub pos: SourcePos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`
    FNeg,
    /// `[value]`
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[condition, if true, if false]`
    Select,
    /// `[value]`
    Freeze,
    /// One operand for each target. A predecessor appears once for each of its edges, always with the same value.
    Phi,
    /// `[base, index, scale, index, scale, ...]`: the base plus `offset` plus each index, sign-extended or truncated to
    /// 32 bits, times its scale, a constant `i32`. If the result is a vector, a scalar operand stands for every lane.
    Gep {
        offset: i32,
    },
    /// `[count]`
    Alloca {
        element: Type,
        align: Align,
    },
    /// `[address]`
    Load {
        align: Align,
        ordering: Option<Ordering>,
    },
    /// `[value, address]`
    Store {
        align: Align,
        ordering: Option<Ordering>,
    },
    /// `[address, value]`
    AtomicRmw {
        op: RmwOp,
        align: Align,
        ordering: Ordering,
    },
    /// `[address, expected, new]`; the result is `{ old, i1 }`.
    CmpXchg {
        align: Align,
        success: Ordering,
        failure: Ordering,
    },
    Fence(Ordering),
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[first, second, mask]`; see [`Body::member`](super::Body::member) for the lanes of the mask.
    ShuffleVector,
    /// `[aggregate, index, ...]`, with constant `i32` indices.
    ExtractValue,
    /// `[aggregate, member, index, ...]`, with constant `i32` indices.
    InsertValue,
    /// `[list]`
    VaArg,
    /// One operand for each clause: a pointer is a `catch`, and an array is a `filter`.
    LandingPad {
        cleanup: bool,
    },
    /// `[argument, ..., callee]`. The last operand is undefined for inline assembly.
    Call(CallId),
    /// Operands as in a call; targets `[normal, unwind]`.
    Invoke(CallId),
    /// Operands as in a call; targets `[fall through, indirect, ...]`.
    CallBr(CallId),
    /// `[]` or `[value]`
    Ret,
    /// Targets `[next]`.
    Jump,
    /// `[condition]`; targets `[if true, if false]`.
    Branch,
    /// `[value, case, ...]`; targets `[default, block, ...]`. The cases are distinct constants.
    Switch,
    /// `[address]`; targets: every block it may reach.
    IndirectBr,
    /// `[exception]`
    Resume,
    Unreachable,
}

impl Op {
    /// Whether the instruction ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Invoke(_) | CallBr(_) | Ret | Jump | Branch | Switch | IndirectBr | Resume | Unreachable)
    }

    /// The details of a `call`, `invoke` or `callbr`.
    #[inline]
    pub fn call(self) -> Option<CallId> {
        if let Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) = self { Some(call) } else { None }
    }
}

flag_set!(
    /// What qualifies an instruction. `fast` reads as all the fast-math flags.
    InstFlags(u32) {
        NSW = 0 "nsw",
        NUW = 1 "nuw",
        EXACT = 2 "exact",
        DISJOINT = 3 "disjoint",
        NNEG = 4 "nneg",
        SAMESIGN = 5 "samesign",
        INBOUNDS = 6 "inbounds",
        NUSW = 7 "nusw",
        VOLATILE = 8 "volatile",
        WEAK = 9 "weak",
        SINGLE_THREAD = 10 "singlethread",
        NNAN = 11 "nnan",
        NINF = 12 "ninf",
        NSZ = 13 "nsz",
        ARCP = 14 "arcp",
        CONTRACT = 15 "contract",
        AFN = 16 "afn",
        REASSOC = 17 "reassoc",
    }
);

keywords!(BinaryOp {
    Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
    And = "and", Or = "or", Xor = "xor", Shl = "shl", LShr = "lshr", AShr = "ashr",
    FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
});

impl BinaryOp {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem)
    }
}

keywords!(
    /// `ptrtoaddr` reads as `PtrToInt`.
    CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        PtrToInt = "ptrtoint", IntToPtr = "inttoptr", Bitcast = "bitcast",
    }
);

keywords!(
    /// A comparison of integers or pointers. `U` reads them as unsigned, and `S` as signed.
    IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
);

keywords!(
    /// A comparison of floats. If either is NaN, those with `O` fail and those with `U` hold.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
);

keywords!(
    /// The ordering of an atomic operation.
    Ordering {
        Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
);

keywords!(
    /// What an atomic read-modify-write makes of the old value and its operand.
    RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin",
        FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin", FMaximum = "fmaximum", FMinimum = "fminimum",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
    }
);

impl RmwOp {
    /// Whether it takes only floats.
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMax | Self::FMin | Self::FMaximum | Self::FMinimum)
    }
}

keywords!(
    /// The marker before `call`.
    TailKind { Tail = "tail", MustTail = "musttail", NoTail = "notail", }
);

/// What a call has beyond its operands.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub callee: Callee,
    pub convention: CallingConvention,
    pub tail: Option<TailKind>,
    /// How many arguments the function type names. The rest are variadic.
    pub fixed_args: u32,
    pub variadic: bool,
    /// The flags of the call site together with those of a direct callee.
    pub flags: FunctionFlags,
    /// The call site's attribute group.
    pub attributes: AttributeSetId,
    pub result: ParamAttributes,
    /// See [`Body::arg_attributes`](super::Body::arg_attributes).
    pub arg_attributes: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A symbol with no offset.
    Direct(GlobalId),
    /// The value of the last operand.
    Indirect,
    /// An intrinsic, and the declaration that gives its name.
    Intrinsic(Intrinsic, GlobalId),
    Asm(AsmId),
}

/// Inline assembly, with LLVM's string escapes undone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    pub side_effects: bool,
    pub align_stack: bool,
    pub unwinds: bool,
    /// The opening quote of the text.
    pub pos: SourcePos,
}
