//! Arm's half of legalisation: the procedure call standard, addresses, atomics and the run-time library.
//!
//! The nodes that it makes beside the generic ones are declared in `patterns/lowering.isle`.

mod acle;
mod address;
mod assembly;
mod atomic;
mod constraint;
mod convention;
mod intrinsic;
mod kind;
mod patch_point;
mod register;
mod runtime;

use std::cell::OnceCell;

use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{
    Body, Call, CallingConvention, FunctionFlags, GlobalId, InlineAsm, Inst, Linkage, Module, Ordering, Type,
};
use thenar_codegen::legalise::{
    Assignment, Builder, CallSite, Packing, Parts, ResultRegisters, Routine, Settings, Signature, Target, Typed,
    legalise,
};
use thenar_codegen::lir::{self, Value};
use thenar_codegen::mir::{PhysReg, RegSet, Symbol};
use thenar_codegen::tables::Predicate;

use crate::generated::{TABLES, predicate, reg};
use crate::options::Options;
use crate::subtarget::Subtarget;
pub(crate) use acle::{instruction_named_after, unselectable};
pub use kind::{FunctionKind, Return, SECURE_ENTRY_PREFIX};
pub(crate) use register::reads_status_register;

/// AAPCS, "Stack constraints at a public interface".
const STACK_ALIGN: u32 = 8;
/// From this many calls on, a literal and 16-bit calls through a register are no larger than 32-bit calls.
const CALLS_TO_SHARE_ADDRESS: u32 = 3;

/// The target, for one function.
struct Arm<'a> {
    module: &'a Module<'a>,
    global: GlobalId,
    subtarget: &'a Subtarget,
    kind: FunctionKind,
    /// The first refusal by a hook that cannot return one.
    refusal: OnceCell<Error>,
}

/// Legalises `body`, the body of the function `global`.
pub fn lower(
    module: &Module<'_>,
    global: GlobalId,
    body: &Body,
    subtarget: &Subtarget,
    _options: &Options,
) -> Result<lir::Function> {
    let kind = FunctionKind::of(&module.attribute_sets[module.globals[global].attributes], subtarget)?;
    let arm = Arm { module, global, subtarget, kind, refusal: OnceCell::new() };
    let function = legalise(module, global, body, &subtarget.machine, &arm)?;
    kind.check(&function)?;
    arm.refusal.into_inner().map_or(Ok(function), Err)
}

/// The units of `registers`.
fn units(registers: &[PhysReg]) -> RegSet {
    registers.iter().fold(RegSet::EMPTY, |set, &register| set | TABLES.register(register).units)
}

impl Arm<'_> {
    #[inline]
    fn has(&self, predicate: Predicate) -> bool {
        self.subtarget.has(predicate)
    }

    /// Fails the function, at the instruction that is being translated.
    fn refuse(&self, builder: &Builder, cause: &str) {
        self.refusal.get_or_init(|| Error::at(builder.current().pos, cause));
    }
}

impl Target for Arm<'_> {
    fn settings(&self) -> Settings {
        let has = |predicate| self.has(predicate);
        let cheap_address = has(predicate::DontUseMovt)
            && !(has(predicate::ExecuteOnly) || has(predicate::IsPIC) || has(predicate::IsROPI));
        let shares_addresses = has(predicate::OptMinSize) && has(predicate::IsThumb) && cheap_address;
        Settings {
            stack_align: STACK_ALIGN,
            unaligned_access: !has(predicate::StrictAlign) && has(predicate::IsWide),
            shifts_by_library: has(predicate::OptMinSize) || has(predicate::IsThumb1),
            fuse_multiply_add: !has(predicate::SlowFPVFMx),
            calls_to_share_address: shares_addresses.then_some(CALLS_TO_SHARE_ADDRESS),
            exception_registers: Some([reg::r0, reg::r1]),
            link_register: Some(reg::lr),
            trusts_callers: self.kind.returns != Return::FromSecure,
        }
    }

    fn check_convention(&self, convention: CallingConvention) -> Result<()> {
        use CallingConvention::*;
        match convention {
            C | Fast | Cold | PreserveMost | PreserveAll | Aapcs | AapcsVfp => Ok(()),
            _ => Err(Error::new(format!("the calling convention `{}` is not supported", convention.keyword()))),
        }
    }

    fn assign_arguments(&self, builder: &Builder, signature: &Signature) -> Assignment {
        self.place_arguments(builder, signature)
    }

    fn assign_result(
        &self,
        builder: &Builder,
        convention: CallingConvention,
        variadic: bool,
        ty: Type,
    ) -> Option<ResultRegisters> {
        self.place_result(builder, self.uses_float_registers(convention, variadic), ty)
    }

    fn call_clobbers(&self) -> RegSet {
        convention::CALL_CLOBBERS
    }

    fn vector_packing(&self, lane: Type, len: u32) -> Option<Packing> {
        self.packing(lane, len)
    }

    fn calls_directly(&self, _callee: Symbol) -> bool {
        !self.has(predicate::LongCalls)
    }

    /// AAELF32 makes a call of an undefined weak symbol do nothing, but says nothing of a jump to one. Thumb-1 has no
    /// low register left for an address once the arguments are in theirs.
    fn allows_sibling_call(&self, callee: Option<Symbol>, required: bool) -> bool {
        let weak = matches!(callee, Some(Symbol::Global(index)) if self.module.globals[GlobalId(index)].linkage == Linkage::ExternWeak);
        let fits = !weak && (self.has(predicate::IsWide) || self.has(predicate::HasV8MBaseline) && callee.is_some());
        self.kind.allows_jump() && (required || fits)
    }

    fn call(&self, builder: &Builder, call: &Call, site: &CallSite) -> Result<Typed> {
        let is_non_secure = call.flags.contains(FunctionFlags::NON_SECURE_CALL);
        if is_non_secure { self.call_non_secure(builder, site) } else { Ok(builder.call(site)) }
    }

    fn routine(&self, routine: Routine) -> Option<(&'static str, CallingConvention)> {
        Some((self.routine_name(routine)?, CallingConvention::Aapcs))
    }

    fn address(&self, builder: &Builder, symbol: Symbol, addend: i32) -> Value {
        self.address_of(builder, symbol, addend)
    }

    fn stack_guard(&self, builder: &Builder) -> Result<Value> {
        self.guard(builder)
    }

    fn atomic(&self, builder: &Builder, inst: &Inst) -> Result<Parts> {
        self.atomic_instruction(builder, inst)
    }

    fn fence(&self, builder: &Builder, _ordering: Ordering, single_thread: bool) {
        self.barrier(builder, single_thread);
    }

    fn profiling_call(&self, builder: &Builder, name: &str) -> bool {
        let known = name == intrinsic::MCOUNT || name.strip_prefix('\u{1}') == Some(intrinsic::MCOUNT_HOOK);
        if known {
            self.call_mcount(builder);
        }
        known
    }

    fn intrinsic(&self, builder: &Builder, inst: &Inst, call: &Call, name: &str) -> Result<Parts> {
        self.target_intrinsic(builder, inst, call, name)
    }

    fn inline_assembly(&self, builder: &Builder, inst: &Inst, call: &Call, asm: &InlineAsm) -> Result<Parts> {
        self.lower_assembly(builder, inst, call, asm)
    }
}
