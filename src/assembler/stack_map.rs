//! The calls of patch points, and `.llvm_stackmaps` in version 3 of its format (LLVM, "Stack maps and patch points").
//!
//! The section is written as assembly, which gives both its bytes and its text.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::Module;
use thenar_codegen::mir::{EmbeddedKind, LiveValue, PatchCallee, PhysReg, Reg, Site, Symbol};
use thenar_codegen::object::{Assembled, CompiledFunction, StackMapLocation, StackMapRecord, SymbolName};
use thenar_codegen::tables::{Predicates, ValueType};

use super::{WORD_BYTES, assemble_text, instruction_bytes};
use crate::generated::TABLES;
use location_kind::*;

const VERSION: u8 = 3;

/// The kinds of location.
pub(crate) mod location_kind {
    pub const REGISTER: u8 = 1;
    pub const DIRECT: u8 = 2;
    pub const INDIRECT: u8 = 3;
    pub const CONSTANT: u8 = 4;
    pub const CONSTANT_INDEX: u8 = 5;
}

/// The size of the call that ends a patch point.
pub(crate) fn call_bytes(callee: PatchCallee, thumb: bool) -> u32 {
    if let PatchCallee::Register(_) = callee { instruction_bytes(thumb) } else { WORD_BYTES }
}

pub(super) fn call_text(callee: PatchCallee, module: &Module<'_>) -> String {
    match callee {
        // The brackets keep a name such as `r0` from being a register.
        PatchCallee::Symbol(symbol) => format!("bl ({})", SymbolName(module, symbol)),
        PatchCallee::Register(register) => format!("blx {}", TABLES.register(register).name),
    }
}

/// AADWARF32, "DWARF register names".
fn dwarf_number(register: PhysReg) -> u16 {
    const FIRST_SINGLE: u16 = 64;
    const FIRST_DOUBLE: u16 = 256;
    let register = TABLES.register(register);
    u16::from(register.number)
        + match register.ty {
            ValueType::F32 => FIRST_SINGLE,
            ValueType::F64 => FIRST_DOUBLE,
            _ => 0,
        }
}

/// The record of a patch point at `offset`.
pub(super) fn record(kind: &EmbeddedKind, site: &Site<Reg>, offset: u32) -> Option<StackMapRecord> {
    let &EmbeddedKind::PatchPoint { id, bytes, callee, ref live, frame_bytes } = kind else { return None };
    let at = |kind, bytes, register, number: u32| StackMapLocation {
        kind,
        bytes,
        register: dwarf_number(register),
        number: (number as i32).into(),
    };
    let location = |value: &LiveValue| match *value {
        LiveValue::Constant(number) => {
            StackMapLocation { kind: CONSTANT, bytes: size_of::<i64>() as u16, register: 0, number }
        }
        LiveValue::Direct(base, offset) => at(DIRECT, WORD_BYTES as u16, base, offset),
        LiveValue::Indirect(base, offset, bytes) => at(INDIRECT, bytes, base, offset),
        LiveValue::Operand(index, bytes) => at(
            REGISTER,
            bytes,
            site.operands[index].value.physical().expect("the frame has given each slot its address"),
            0,
        ),
        LiveValue::Slot(_) => unreachable!("the frame has given each slot its address"),
    };
    let return_address = callee.map(|_| offset + bytes);
    Some(StackMapRecord { id, offset, return_address, frame_bytes, locations: live.iter().map(location).collect() })
}

/// The section, if any function has a record.
pub(crate) fn assemble_stack_maps(
    module: &Module<'_>,
    functions: &[CompiledFunction],
    with_text: bool,
) -> Result<Option<Assembled>> {
    let functions: Vec<&CompiledFunction> =
        functions.iter().filter(|function| !function.code.stack_map.is_empty()).collect();
    if functions.is_empty() {
        return Ok(None);
    }
    let mut text = String::new();
    write_section(module, &functions, &mut text).expect("a string takes any text");
    let assembled = assemble_text(&text, "maps", Predicates::default(), with_text);
    assembled
        .map(|(assembled, _)| Some(assembled))
        .map_err(|(_, cause)| Error::new(format!("cannot write the stack maps: {cause}")))
}

fn write_section(module: &Module<'_>, functions: &[&CompiledFunction], out: &mut String) -> fmt::Result {
    let (mut records, mut constants, mut indices) = (String::new(), Vec::new(), FxHashMap::default());
    for record in functions.iter().flat_map(|function| &function.code.stack_map) {
        writeln!(records, ".quad {}; .long {}; .short 0, {}", record.id, record.offset, record.locations.len())?;
        for &StackMapLocation { mut kind, bytes, register, mut number } in &record.locations {
            if i32::try_from(number).is_err() {
                let new = || (constants.len() as i64, constants.push(number)).0;
                (kind, number) = (CONSTANT_INDEX, *indices.entry(number).or_insert_with(new));
            }
            writeln!(records, ".byte {kind}, 0; .short {bytes}, {register}, 0; .long {number}")?;
        }
        // Live-out registers are for conventions that keep more than the usual ones, so none is listed.
        writeln!(records, ".balign 8; .short 0, 0; .balign 8")?;
    }
    let count: usize = functions.iter().map(|function| function.code.stack_map.len()).sum();
    writeln!(out, ".section .llvm_stackmaps, \"a\"; .balign 8; __LLVM_StackMaps:")?;
    writeln!(out, ".byte {VERSION}, 0; .short 0; .long {}, {}, {count}", functions.len(), constants.len())?;
    for CompiledFunction { global, code, .. } in functions {
        let (name, frame) =
            (SymbolName(module, Symbol::Global(global.0)), code.stack_map[0].frame_bytes.map_or(-1, i64::from));
        writeln!(out, ".long {name}, 0; .quad {frame}, {}", code.stack_map.len())?;
    }
    constants.iter().try_for_each(|constant| writeln!(out, ".quad {constant}"))?;
    out.write_str(&records)
}
