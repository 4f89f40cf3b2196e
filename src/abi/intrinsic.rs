//! The intrinsics whose code is Arm's own: generic ones about frames and the floating-point unit, and `llvm.arm.*`.

use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{Call, Callee, Inst, Intrinsic, Type};
use thenar_codegen::legalise::{Builder, Parts, Typed, WORD_BYTES};
use thenar_codegen::lir::{Detail, Value};
use thenar_codegen::mir::{Access, RegSet, Site, SiteKind, Symbol};

use super::convention::CALL_CLOBBERS;
use super::{Arm, acle, register, units};
use crate::generated::{node, predicate, reg};

pub(super) const MCOUNT: &str = "llvm.arm.gnu.eabi.mcount";
pub(super) const MCOUNT_HOOK: &str = "__gnu_mcount_nc";
/// The most frames that `llvm.frameaddress` and `llvm.returnaddress` walk.
const MAX_FRAME_DEPTH: u64 = 1 << 12;
/// The place of the rounding mode in FPSCR. Its values are those of C's `FLT_ROUNDS`, less one, modulo 4.
const ROUNDING_SHIFT: u32 = 22;
const ROUNDING_MASK: u32 = 0b11;
/// The word of a `__builtin_setjmp` buffer that holds where to go on.
const RESUME_OFFSET: u32 = 4;

fn load_word(builder: &Builder, address: Value, offset: u32) -> Value {
    builder.load_bytes(builder.offset(address, offset), WORD_BYTES, Access::aligned(WORD_BYTES))
}

/// The record, `depth` calls up, that holds the caller's frame pointer and then the return address.
fn frame_record(builder: &Builder, depth: u64) -> Result<Value> {
    if depth > MAX_FRAME_DEPTH {
        return Err(Error::new(format!("no more than {MAX_FRAME_DEPTH} frames can be walked")));
    }
    builder.resources().frame_address_taken = true;
    Ok((0..depth).fold(builder.emit(node::ARMframe_pointer, &[]), |record, _| load_word(builder, record, 0)))
}

impl Arm<'_> {
    pub(super) fn target_intrinsic(&self, builder: &Builder, inst: &Inst, call: &Call, name: &str) -> Result<Parts> {
        let args = builder.body.args(inst);
        let (word, number) = (|index: usize| builder.word(args[index]), |index: usize| args[index].as_unsigned());
        let integer = |value: Value| builder.resize(&Typed::word(value), inst.ty, false).parts;
        let Callee::Intrinsic(intrinsic, _) = call.callee else { return Err(unsupported(name)) };
        match intrinsic {
            Intrinsic::Frameaddress => return Ok([frame_record(builder, number(0).unwrap_or(0))?].into()),
            Intrinsic::Returnaddress => {
                return Ok([load_word(builder, frame_record(builder, number(0).unwrap_or(0))?, WORD_BYTES)].into());
            }
            Intrinsic::Addressofreturnaddress => {
                return Ok([builder.add(frame_record(builder, 0)?, WORD_BYTES)].into());
            }
            Intrinsic::ThreadPointer => return Ok([self.thread_pointer(builder)].into()),
            Intrinsic::EhSjljSetjmp => return Ok(integer(self.set_jump(builder, word(0)))),
            Intrinsic::EhSjljLongjmp => {
                let (buffer, resume) = (word(0), load_word(builder, word(0), RESUME_OFFSET));
                let operands =
                    [builder.passed(reg::r0, 1), builder.passed(reg::r1, resume), builder.passed(reg::r2, buffer)]
                        .into();
                builder.emit_site(
                    node::ARMlongjmp,
                    0,
                    &[],
                    Site { kind: SiteKind::NoReturnCall, operands, clobbers: CALL_CLOBBERS },
                );
            }
            Intrinsic::EhUnwindInit => {
                let site = Site { kind: SiteKind::Call, operands: Default::default(), clobbers: self.every_register() };
                builder.emit_site(node::ARMclobber, 0, &[], site);
            }
            Intrinsic::PatchPoint | Intrinsic::StackMap => {
                return self.patch_point(builder, inst, call, intrinsic == Intrinsic::PatchPoint);
            }
            Intrinsic::Debugtrap => drop(builder.emit(node::ARMbreakpoint, &[])),
            Intrinsic::Prefetch => {
                let preload = match (number(1), number(3)) {
                    (Some(0), Some(0)) => node::ARMpreload_code,
                    (Some(0), _) => node::ARMpreload,
                    _ => node::ARMpreload_for_write,
                };
                if builder.machine.is_legal(preload) {
                    builder.emit(preload, &[word(0)]);
                }
            }
            Intrinsic::GetRounding if self.has(predicate::HasFPRegs) => {
                let mode = builder.lshr(builder.emit(node::ARMfloat_status, &[]), ROUNDING_SHIFT);
                return Ok(integer(builder.and(builder.add(mode, 1), ROUNDING_MASK)));
            }
            // The library's arithmetic always rounds to nearest.
            Intrinsic::GetRounding => return Ok(integer(builder.constant(1))),
            Intrinsic::SetRounding if self.has(predicate::HasFPRegs) => {
                let mode = builder.shl(builder.and(builder.sub(word(0), 1), ROUNDING_MASK), ROUNDING_SHIFT);
                let others = builder.and(builder.emit(node::ARMfloat_status, &[]), !(ROUNDING_MASK << ROUNDING_SHIFT));
                builder.emit(node::ARMset_float_status, &[builder.or(others, mode)]);
            }
            // LangRef gives 0 where there is no counter that any code may read.
            Intrinsic::Readcyclecounter => return Ok(integer(builder.constant(0))),
            Intrinsic::Other if name == MCOUNT && inst.ty == Type::VOID => self.call_mcount(builder),
            Intrinsic::Other if name == "llvm.arm.space" && inst.ty == Type::I32 && args.len() == 2 => {
                let bytes = number(0).ok_or_else(|| Error::new("the size of `llvm.arm.space` must be a constant"))?;
                builder.emit_with(node::ARMspace, bytes as u32, &[], Detail::None);
                return Ok(builder.zero(inst.ty).parts);
            }
            Intrinsic::ReadRegister | Intrinsic::ReadVolatileRegister | Intrinsic::WriteRegister => {
                return register::lower(builder, inst);
            }
            Intrinsic::Other => return acle::lower(builder, inst, call, name),
            _ => return Err(unsupported(name)),
        }
        Ok(Parts::new())
    }

    /// The hook keeps the core argument registers, but it is ordinary code to the floating-point ones.
    pub(super) fn call_mcount(&self, builder: &Builder) {
        let hook = builder.symbol_id(Symbol::Runtime(MCOUNT_HOOK), 0, 0);
        let site = Site { kind: SiteKind::Call, operands: Default::default(), clobbers: CALL_CLOBBERS };
        builder.emit_site(node::ARMcall_pushlr, hook.0, &[builder.entry_value(reg::lr)], site);
    }

    /// All that the core has and that the function may change.
    fn every_register(&self) -> RegSet {
        let kept =
            units(&[reg::sp, reg::pc]) | if self.has(predicate::ReserveR9) { units(&[reg::r9]) } else { RegSet::EMPTY };
        let core = RegSet((1 << reg::s0.0) - 1);
        !kept & if self.has(predicate::HasFPRegs) { RegSet::ALL } else { core | CALL_CLOBBERS }
    }

    /// The front end has stored the frame and stack pointers. Either way of getting past the site leaves the result in
    /// r0 and the address to go on at in r1, so storing that is right both times.
    fn set_jump(&self, builder: &Builder, buffer: Value) -> Value {
        builder.resources().returns_twice = true;
        let operands = [builder.passed(reg::r0, 0), builder.passed(reg::r1, buffer)].into();
        builder.emit_site(
            node::ARMsetjmp,
            0,
            &[],
            Site { kind: SiteKind::Call, operands, clobbers: self.every_register() },
        );
        let received = builder.receive(&[reg::r0, reg::r1]);
        let resume = builder.or(received[1], u32::from(self.has(predicate::IsThumb)));
        builder.store_bytes(resume, builder.offset(buffer, RESUME_OFFSET), WORD_BYTES, Access::aligned(WORD_BYTES));
        received[0]
    }
}

fn unsupported(name: &str) -> Error {
    Error::new(format!("the intrinsic `{name}` is not supported"))
}
