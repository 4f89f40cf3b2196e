//! From each generic intrinsic to the code for it. The reader has checked the types of their arguments.

use smallvec::SmallVec;

use super::survey::check_product;
use super::{Builder, Parts, Typed, WORD_BYTES};
use crate::error::{Error, Result};
use crate::ir::{Call, GlobalId, Inst, Intrinsic, Type};
use crate::lir::op;
use crate::mir::Access;

/// Whether the intrinsic only informs an optimiser, and gives nothing.
pub(super) fn is_hint(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        LifetimeStart
            | LifetimeEnd
            | Assume
            | NoAliasScopeDecl
            | Sideeffect
            | Donothing
            | FakeUse
            | InvariantEnd
            | VarAnnotation
            | VaEnd
            | DbgValue
            | DbgDeclare
            | DbgAssign
            | DbgLabel
    )
}

impl Builder<'_> {
    pub(super) fn intrinsic(
        &self,
        intrinsic: Intrinsic,
        declaration: GlobalId,
        inst: &Inst,
        call: &Call,
    ) -> Result<Parts> {
        use Intrinsic::*;
        if is_hint(intrinsic) {
            return Ok(Parts::new());
        }
        let (operands, attributes) = (self.body.args(inst), self.body.arg_attributes(call));
        let args = || operands.iter().map(|&operand| self.typed(operand)).collect::<SmallVec<Typed, 4>>();
        let word = |index: usize| self.word(operands[index]);
        let area = |index: usize| {
            let align = attributes[index].align.map_or(1, |align| align.bytes());
            (word(index), Access { volatile: operands[3].as_unsigned() != Some(0), ..Access::aligned(align) })
        };
        if matches!(intrinsic, SmulWithOverflow | UmulWithOverflow | ReduceMul) {
            check_product(self.types().lane(operands[0].ty))?;
        }
        let result = match intrinsic {
            Abs | Smax | Smin | Umax | Umin | Scmp | Ucmp | Bitreverse | Bswap | Ctlz | Cttz | Ctpop | Fshl | Fshr
            | SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
            | UmulWithOverflow | SaddSat | UaddSat | SsubSat | UsubSat | SshlSat | UshlSat => {
                self.lanewise(inst.ty, &args(), |ty, lanes| self.integer_intrinsic(intrinsic, ty, lanes)).parts
            }
            FptosiSat | FptouiSat | Sqrt | Powi | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh
            | Sincos | Pow | Exp | Exp2 | Exp10 | Ldexp | Frexp | Modf | Log | Log10 | Log2 | Fma | Fmuladd | Fabs
            | Copysign | Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum | Floor | Ceil | Trunc
            | Rint | Nearbyint | Round | Roundeven | Lround | Llround | Lrint | Llrint | Canonicalize | IsFpclass
            | ConvertToFp16 | ConvertFromFp16 | ArithmeticFence => {
                let exponent = match intrinsic {
                    Powi | Ldexp => Some(operands[1].ty),
                    Frexp => self.types().member(inst.ty, 1).map(|(ty, _)| ty),
                    _ => None,
                };
                if exponent.is_some_and(|ty| self.types().lane(ty) != Type::I32) {
                    return Err(Error::new(format!("the exponent of `llvm.{}` must be an `i32`", intrinsic.keyword())));
                }
                self.lanewise(inst.ty, &args(), |ty, lanes| self.float_intrinsic(intrinsic, ty, lanes)).parts
            }
            ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSmax | ReduceSmin | ReduceUmax
            | ReduceUmin | ReduceFadd | ReduceFmul | ReduceFmax | ReduceFmin | ReduceFmaximum | ReduceFminimum => {
                self.reduce(intrinsic, &args())
            }
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter | MaskedExpandload | MaskedCompressstore => {
                let data = if inst.ty == Type::VOID { operands[0].ty } else { inst.ty };
                if !self.types().lane(data).bits().is_multiple_of(u8::BITS) {
                    return Err(Error::new("the lanes of a masked access must be whole bytes"));
                }
                self.masked(intrinsic, inst, &args(), attributes)
            }
            GetActiveLaneMask => self.active_lanes(inst.ty, &self.typed(operands[0]), &self.typed(operands[1])),
            CttzElts => self.first_active_lane(inst.ty, &self.typed(operands[0])),
            ExtractLastActive => self.last_active_lane(&args()),
            Memcpy | MemcpyInline | Memmove => {
                self.copy_memory(intrinsic, area(0), area(1), word(2));
                Parts::new()
            }
            Memset | MemsetInline => {
                self.fill_memory(intrinsic, area(0), word(1), word(2));
                Parts::new()
            }
            ClearCache => {
                self.library("__clear_cache", &[&self.typed(operands[0]), &self.typed(operands[1])], Type::VOID).parts
            }
            LoadRelative => {
                let offset = self.resize(&self.typed(operands[1]), Type::I32, true).top();
                let distance = self.load_bytes(self.add(word(0), offset), WORD_BYTES, Access::aligned(WORD_BYTES));
                [self.add(word(0), distance)].into()
            }
            Ptrmask => {
                self.lanewise(inst.ty, &args(), |_, lanes| [self.and(lanes[0].top(), lanes[1].parts[0])].into()).parts
            }
            ThreadlocalAddress
            | Expect
            | ExpectWithProbability
            | LaunderInvariantGroup
            | StripInvariantGroup
            | Annotation
            | PtrAnnotation => self.typed(operands[0]).parts,
            InvariantStart => self.zero(inst.ty).parts,
            IsConstant => [self.constant(super::survey::is_constant(operands[0]).into())].into(),
            // The size is unknown, which is 0 as a lower bound and all ones as an upper one.
            Objectsize => self.int_constant(inst.ty, if operands[1].as_unsigned() == Some(0) { -1 } else { 0 }).parts,
            VaStart => self.va_start(word(0)).map(|()| Parts::new())?,
            VaCopy => {
                let access = Access::aligned(WORD_BYTES);
                self.store(&self.load(Type::PTR, word(1), access), word(0), access);
                Parts::new()
            }
            Stacksave => {
                self.resources().dynamic_stack = true;
                [self.emit(op::STACK_POINTER, &[])].into()
            }
            Stackrestore => {
                self.resources().dynamic_stack = true;
                self.emit(op::SET_STACK_POINTER, &[word(0)]);
                Parts::new()
            }
            Stackguard => [self.target.stack_guard(self)?].into(),
            Stackprotector => {
                self.store(&self.typed(operands[0]), word(1), Access { volatile: true, ..Access::aligned(WORD_BYTES) });
                Parts::new()
            }
            Returnaddress if operands[0].as_unsigned() == Some(0) => [self.return_address()?].into(),
            Sponentry | EhDwarfCfa => {
                [self.add(self.incoming_area(0), operands.first().map_or(self.constant(0), |_| word(0)))].into()
            }
            EhTypeidFor => [self.constant(self.type_id(operands[0]))].into(),
            Trap | Ubsantrap => {
                self.mark_cold();
                self.emit(op::TRAP, &[]);
                Parts::new()
            }
            _ => self.target.intrinsic(self, inst, call, &self.module.globals[declaration].name)?,
        };
        Ok(result)
    }
}
