//! `llvm.experimental.patchpoint` and `llvm.experimental.stackmap`: reserved bytes, and values that may be anywhere.

use smallvec::SmallVec;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{self, Call, Inst, Operand, Type};
use thenar_codegen::legalise::{Builder, CallSite, Destination, Parts, Target, WORD_BYTES};
use thenar_codegen::lir::{Value, op};
use thenar_codegen::mir::{
    Embedded, EmbeddedKind, LiveValue, PatchCallee, Place, RegSet, Role, Site, SiteKind, SiteOperand, Slot, Symbol,
};
use thenar_codegen::tables::ValueType;

use super::assembly::emit_embedded;
use super::{Arm, units};
use crate::assembler::call_bytes;
use crate::generated::{predicate, reg};

/// The most bytes that a site may reserve.
const MAX_BYTES: u64 = 1 << 16;

impl Arm<'_> {
    /// With `calls`, the ID and the size are followed by a target and the number of its arguments.
    pub(super) fn patch_point(&self, builder: &Builder, inst: &Inst, call: &Call, calls: bool) -> Result<Parts> {
        let args = builder.body.args(inst);
        let number = |index: usize| {
            let number = args.get(index).and_then(|argument| argument.as_unsigned());
            number.ok_or_else(|| Error::new("the ID, size and number of arguments of a patch point must be constants"))
        };
        let (id, bytes, thumb) = (number(0)?, number(1)?, self.has(predicate::IsThumb));
        let unit = call_bytes(PatchCallee::Register(reg::r12), thumb);
        if bytes % u64::from(unit) != 0 || bytes > MAX_BYTES {
            return Err(Error::new(format!(
                "the {bytes} reserved bytes must be a multiple of {unit}, and at most {MAX_BYTES}"
            )));
        }
        let passed = if calls { 4..(number(3)? as usize).saturating_add(4) } else { 2..2 };
        let recorded =
            args.get(passed.end..).ok_or_else(|| Error::new("the patch point has fewer arguments than it says"))?;
        let mut values = Parts::new();
        let mut live: Vec<LiveValue> =
            recorded.iter().flat_map(|&operand| live_values(builder, operand, &mut values)).collect();
        if live.len() > u16::MAX.into() {
            return Err(Error::new(format!("a record lists at most {} values", u16::MAX)));
        }
        let emit = |mut site: Site<Value>, callee: Option<PatchCallee>| {
            for value in &mut live {
                if let LiveValue::Operand(index, _) = value {
                    *index += site.operands.len();
                }
            }
            site.operands.extend(values.iter().map(|&value| SiteOperand {
                value,
                role: Role::Use,
                place: Place::Anywhere,
            }));
            let kind = EmbeddedKind::PatchPoint { id, bytes: bytes as u32, callee, live, frame_bytes: None };
            emit_embedded(builder, Embedded { kind, pos: inst.pos, worst_bytes: bytes as u32, calls }, site)
        };
        if !calls {
            if inst.ty != Type::VOID || !builder.body.targets(inst).is_empty() {
                return Err(Error::new("a stack map gives nothing, and cannot be invoked"));
            }
            emit(Site { kind: SiteKind::Call, operands: SmallVec::new(), clobbers: RegSet::EMPTY }, None);
            return Ok(Parts::new());
        }
        self.check_convention(call.convention)?;
        let (callee, address) = match args[2].value {
            ir::Value::Bits(0) => (None, None),
            ir::Value::Global(global, 0) if self.calls_directly(Symbol::Global(global.0)) => {
                (Some(PatchCallee::Symbol(Symbol::Global(global.0))), None)
            }
            _ if args[2].ty == Type::PTR => (Some(PatchCallee::Register(reg::r12)), Some(builder.word(args[2]))),
            _ => return Err(Error::new("the target of a patch point must be a pointer")),
        };
        let least = callee.map_or(0, |callee| call_bytes(callee, thumb));
        if bytes < least.into() {
            return Err(Error::new(format!("the patch point reserves {bytes} bytes, but its call takes {least}")));
        }
        let arguments = builder.arguments(&args[passed.clone()], &builder.body.arg_attributes(call)[passed]);
        let site = CallSite {
            convention: call.convention,
            result_flags: call.result.flags,
            unwinds_to: builder.body.targets(inst).get(1).copied(),
            ..CallSite::new(Destination::Address(builder.constant(0)), &arguments, inst.ty)
        };
        Ok(builder
            .call_through(&site, |_, mut site| {
                site.operands.extend(address.map(|address| builder.passed(reg::r12, address)));
                site.clobbers |= units(&[reg::lr]);
                emit(site, callee)
            })
            .parts)
    }
}

/// The locations of an operand: one for a constant, else one for each part. Those that take a place join `values`.
fn live_values(builder: &Builder, operand: Operand, values: &mut Parts) -> Vec<LiveValue> {
    if let Some(number) = operand.as_signed() {
        return vec![LiveValue::Constant(if operand.ty == Type::I1 { number & 1 } else { number })];
    }
    let location = |part: Value| match builder.inst(part) {
        inst if inst.node.op == op::CONST => LiveValue::Constant((inst.node.imm as i32).into()),
        inst if inst.node.op == op::FRAME => LiveValue::Slot(Slot(inst.node.imm)),
        inst => {
            values.push(part);
            LiveValue::Operand(values.len() - 1, (WORD_BYTES << u32::from(inst.ty == ValueType::F64)) as u16)
        }
    };
    builder.typed(operand).parts.into_iter().map(location).collect()
}
