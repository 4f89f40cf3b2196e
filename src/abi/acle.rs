//! `llvm.arm.*`: each intrinsic is the node that the pattern files name after it. `patterns/intrinsics.isle` has the rules.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{Call, Inst, ParamFlags, Type};
use thenar_codegen::legalise::{Builder, Parts};
use thenar_codegen::lir::{Detail, Op, Value};
use thenar_codegen::mir::{Access, Opcode};
use thenar_codegen::tables::{Properties, ValueType};

use crate::generated::TABLES;

const PREFIX: &str = "llvm.arm.";
/// The bits of each constant in a node's immediate.
const FIELD_BITS: u32 = 4;

static NODES: LazyLock<FxHashMap<&str, Op>> =
    LazyLock::new(|| TABLES.nodes.iter().zip(0..).map(|(node, op)| (node.name, Op(op))).collect());

/// The instruction that has the name of an intrinsic.
pub(crate) fn instruction_named_after(intrinsic: &str) -> Option<Opcode> {
    let name = intrinsic.strip_prefix(PREFIX)?;
    TABLES.instructions.iter().position(|info| info.name.eq_ignore_ascii_case(name)).map(|index| Opcode(index as u16))
}

/// The message for a node that no rule selects. Some intrinsics take only certain constants.
pub(crate) fn unselectable(node: &str) -> String {
    match node.strip_prefix("arm_") {
        Some(name) => format!("the core has no instruction for the intrinsic `{PREFIX}{name}` with these arguments"),
        None => format!("no instruction gives `{node}`"),
    }
}

/// Packs constants into a node's immediate.
pub(super) fn pack(fields: &[u64]) -> Option<u32> {
    let fit = fields.len() as u32 <= u32::BITS / FIELD_BITS && fields.iter().all(|&field| field >> FIELD_BITS == 0);
    fit.then(|| fields.iter().rfold(0, |packed, &field| packed << FIELD_BITS | field as u32))
}

/// Appends a node, and gives the parts of its value. The instruction of an effect is marked as one to keep.
pub(super) fn emit(builder: &Builder, op: Op, immediate: u32, values: &[Value]) -> Parts {
    let node = TABLES.node(op);
    let kept = Detail::Access(Access { volatile: true, ..Access::default() });
    let value =
        builder.emit_with(op, immediate, values, if node.properties == Properties::PURE { Detail::None } else { kept });
    match node.ty {
        ValueType::Unit => Parts::new(),
        ValueType::Pair => builder.halves(value).into_iter().collect(),
        _ => [value].into(),
    }
}

pub(super) fn lower(builder: &Builder, inst: &Inst, call: &Call, name: &str) -> Result<Parts> {
    let unsupported = |why: &str| Error::new(format!("the intrinsic `{name}` is not supported{why}"));
    let stem = name.strip_prefix(PREFIX).ok_or_else(|| unsupported(""))?;
    for (family, extension) in [("neon.", "NEON"), ("mve.", "MVE"), ("cde.", "CDE")] {
        if stem.starts_with(family) {
            return Err(unsupported(&format!(", nor is any other of {extension}")));
        }
    }
    let (args, attributes) = (builder.body.args(inst), builder.body.arg_attributes(call));
    let bits = attributes
        .iter()
        .find_map(|attributes| attributes.pointee)
        .map(|ty| builder.types().size(ty).saturating_mul(u8::BITS));
    let own = format!(
        "arm_{}{}",
        stem.trim_end_matches(".p0").replace('.', "_"),
        bits.map_or_default(|bits| bits.to_string())
    );
    let (op, is_present) = match (NODES.get(&*own), NODES.get(stem).zip(instruction_named_after(name))) {
        (Some(&op), _) => (op, builder.machine.is_legal(op)),
        (_, Some((&op, opcode))) => (op, builder.machine.available(opcode) != 0),
        _ => return Err(unsupported("")),
    };
    if !is_present {
        return Err(Error::new(format!("the core has no instruction for the intrinsic `{name}`")));
    }

    let node = TABLES.node(op);
    let (mut fields, mut values) = (Vec::new(), Parts::new());
    for (&argument, attributes) in args.iter().zip(attributes) {
        match node.has_immediate && attributes.flags.contains(ParamFlags::IMMARG) {
            true => fields.push(argument.as_unsigned().unwrap_or(u64::MAX)),
            false => values.extend(builder.typed(argument).parts),
        }
    }
    // Only an intrinsic with the type in its name takes floats.
    let takes = |&value: &Value| match builder.inst(value).ty {
        ValueType::F32 => stem.ends_with(".f32"),
        ValueType::F64 => stem.ends_with(".f64"),
        _ => node.ty != ValueType::F32,
    };
    let mut scalars = Vec::new();
    if inst.ty != Type::VOID {
        builder.each_scalar(inst.ty, &mut |scalar| scalars.push(scalar));
    }
    let gives = match node.ty {
        ValueType::Unit => scalars.is_empty(),
        ValueType::Pair => scalars == [Type::I64] || scalars == [Type::I32; 2],
        ValueType::F32 => inst.ty == Type::FLOAT,
        _ => inst.ty == Type::I32,
    };
    if !gives
        || values.len() != node.arity.into()
        || !values.iter().all(takes)
        || node.has_immediate == fields.is_empty()
    {
        return Err(Error::new(format!(
            "the intrinsic `{name}` is declared with the wrong type, or without its `immarg`"
        )));
    }
    let immediate =
        pack(&fields).ok_or_else(|| Error::new(format!("an immediate of `{name}` is not a constant below 16")))?;
    Ok(emit(builder, op, immediate, &values))
}
