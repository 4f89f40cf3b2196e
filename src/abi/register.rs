//! `llvm.read_register` and its like, with the names of ACLE ("System register access").

use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{self, Inst, MetadataValue, Module, Operand, Type};
use thenar_codegen::legalise::{Builder, Parts};
use thenar_codegen::lir::{Op, op};
use thenar_codegen::mir::{self, Opcode, Origin};
use thenar_codegen::tables::OperandKind;

use super::acle;
use crate::assembler::{member_named, register_named, with_status_fields};
use crate::generated::{TABLES, node, opcode, reg};

/// The name that an argument's metadata holds, in lower case.
fn name_in(module: &Module<'_>, argument: Operand) -> Option<String> {
    let ir::Value::Metadata(Some(id)) = argument.value else { return None };
    match module.metadata(id).ok()?.values().next()? {
        MetadataValue::String(name) => Some(String::from_utf8_lossy(name).to_ascii_lowercase()),
        _ => None,
    }
}

/// Whether the register that an argument names may hold the GE flags.
pub(crate) fn reads_status_register(module: &Module<'_>, argument: Operand) -> bool {
    name_in(module, argument).is_none_or(|name| name.contains("psr"))
}

/// The immediate for `opcode`, if `words` name its enum operands and the core has a form for them.
fn named_operands(builder: &Builder, opcode: Opcode, words: &[&str]) -> Option<u32> {
    let (mut inst, mut words, mut fields) = (mir::Inst::new(opcode, &[], Origin::default()), words.iter(), Vec::new());
    for (operand, value) in TABLES.info(opcode).operands.iter().zip(&mut inst.ops) {
        if let OperandKind::Enum(choices) = operand.kind {
            *value = member_named(choices, words.next()?)?;
            fields.push(u64::from(*value));
        }
    }
    let immediate = if let [only] = fields[..] { Some(only as u32) } else { acle::pack(&fields) };
    immediate.filter(|_| builder.machine.fitting_forms(&inst, false) != 0)
}

/// The node and immediate that read or write a register of this name and type.
fn access(builder: &Builder, name: &str, ty: Type, writes: bool) -> Option<(Op, u32)> {
    let either = |read: Op, write: Op| if writes { write } else { read };
    if name.contains(':') {
        let numbers = name.split(':').map(|field| field.trim_start_matches(['c', 'p']).parse().ok());
        let fields: Vec<u64> = numbers.collect::<Option<_>>()?;
        let op = match (fields.len(), ty) {
            (5, Type::I32) => either(node::arm_mrc, node::arm_mcr),
            (3, Type::I64) => either(node::arm_mrrc, node::arm_mcrr),
            _ => return None,
        };
        return Some((op, acle::pack(&fields)?));
    }
    if ty != Type::I32 {
        return None;
    }
    let full = if writes { with_status_fields(name) } else { name };
    let (register, fields) = full.split_once('_').unwrap_or((full, ""));
    let named = |op: Op, opcode: Opcode, words: &[&str]| Some((op, named_operands(builder, opcode, words)?));
    match register_named(name) {
        Some(reg::sp) => Some((either(op::STACK_POINTER, op::SET_STACK_POINTER), 0)),
        Some(reg::r9) => Some((either(node::arm_get_r9, node::arm_set_r9), 0)),
        _ if writes && register == "apsr" => named(node::arm_msr_apsr, opcode::MSR_apsr, &[fields]),
        _ if writes => named(node::arm_msr, opcode::MSR, &[full])
            .or_else(|| named(node::arm_vmsr, opcode::VMSR, &[full]))
            .or_else(|| named(node::arm_msr_status, opcode::MSR_status, &[register, fields])),
        _ => named(node::arm_mrs, opcode::MRS, &[full])
            .or_else(|| named(node::arm_vmrs, opcode::VMRS, &[full]))
            .or_else(|| named(node::arm_mrs_status, opcode::MRS_status, &[full])),
    }
}

/// A read has one argument, and a write two.
pub(super) fn lower(builder: &Builder, inst: &Inst) -> Result<Parts> {
    let args = builder.body.args(inst);
    let name = name_in(builder.module, args[0])
        .ok_or_else(|| Error::new("a register is named by a node that holds a string"))?;
    let (ty, written) =
        (args.get(1).map_or(inst.ty, |value| value.ty), args.get(1).map(|&value| builder.typed(value).parts));
    let (op, immediate) = access(builder, &name, ty, written.is_some())
        .filter(|&(op, _)| builder.machine.is_legal(op))
        .ok_or_else(|| {
            let (verb, ty) = (if written.is_some() { "write" } else { "read" }, builder.types().name(ty));
            let hint = if register_named(&name).is_some() {
                "; of the core registers only sp and a reserved r9 have names"
            } else {
                ""
            };
            Error::new(format!("the core cannot {verb} a register `{name}` of type `{ty}`{hint}"))
        })?;
    // Locals are then addressed from another register.
    builder.resources().dynamic_stack |= op == op::SET_STACK_POINTER;
    Ok(acle::emit(builder, op, immediate, &written.unwrap_or_default()))
}
