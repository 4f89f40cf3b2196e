//! Writes a laid-out function as bytes, with its relocations (AAELF32, 5.6) and mapping symbols.
//!
//! Every reference to a symbol is relocated, with its addend in the bytes. The linker adds the Thumb bit.

use thenar_codegen::error::{Error, Result};
use thenar_codegen::layout::{Data, DataId, Layout, Literal, anchor_of, reference_operand};
use thenar_codegen::mir::{Block, Opcode, SymbolId, SymbolRef};
use thenar_codegen::object::constants::{self as elf, RelocationType};
use thenar_codegen::object::{FunctionCode, Mapping, Relocation, Target};
use thenar_codegen::tables::{InstInfo, OperandKind, Properties};

use super::instruction_unit;
use crate::generated::{opcode, predicate};
use crate::subtarget::Subtarget;

/// The relocations of MOVW and MOVT: absolute, relative to the place, and relative to the static base.
pub(crate) const HALF_RELOCATIONS: [[RelocationType; 3]; 4] = [
    [elf::R_ARM_MOVW_ABS_NC, elf::R_ARM_MOVW_PREL_NC, elf::R_ARM_MOVW_BREL_NC],
    [elf::R_ARM_MOVT_ABS, elf::R_ARM_MOVT_PREL, elf::R_ARM_MOVT_BREL],
    [elf::R_ARM_THM_MOVW_ABS_NC, elf::R_ARM_THM_MOVW_PREL_NC, elf::R_ARM_THM_MOVW_BREL_NC],
    [elf::R_ARM_THM_MOVT_ABS, elf::R_ARM_THM_MOVT_PREL, elf::R_ARM_THM_MOVT_BREL],
];

/// Whether the instruction is a call that comes back behind itself.
#[inline]
pub(crate) fn is_call(info: &InstInfo) -> bool {
    info.is(Properties::CALL) && !info.is(Properties::RETURNS) && !info.writes.is_empty()
}

/// The relocation of a word that holds `reference`.
pub(super) fn word_relocation(reference: &SymbolRef, anchor: Option<Block>) -> RelocationType {
    match (reference.relocation, anchor) {
        (0, None) => elf::R_ARM_ABS32,
        (0, Some(_)) => elf::R_ARM_REL32,
        (kind, _) => RelocationType(kind.into()),
    }
}

/// The addend of `reference` at `here`. With an anchor, the value is added to the pc of the instruction before that.
pub(super) fn addend(layout: &Layout, unit: u32, reference: &SymbolRef, anchor: Option<Block>, here: u32) -> u32 {
    let from_pc = anchor.map_or(0, |anchor| here.wrapping_sub(layout.labels[anchor] + unit));
    from_pc.wrapping_add_signed(reference.addend)
}

pub(super) fn encode(layout: &Layout, subtarget: &Subtarget) -> Result<FunctionCode> {
    let (machine, line, unit) = (&subtarget.machine, &layout.line, instruction_unit(subtarget));
    let mut code = FunctionCode {
        bytes: Vec::with_capacity(layout.offsets[line.insts.len()] as usize + size_of::<u32>()),
        align: layout.align.max(unit),
        thumb: subtarget.has(predicate::IsThumb),
        block_addresses: line.resources.taken_addresses.iter().map(|&(id, block)| (id, layout.labels[block])).collect(),
        ..FunctionCode::default()
    };
    let mut mapping = Mapping::Code;
    let mut map = |code: &mut FunctionCode, wanted: Mapping| {
        if std::mem::replace(&mut mapping, wanted) != wanted {
            code.mappings.push((code.bytes.len() as u32, wanted));
        }
    };
    for (index, inst) in line.insts.iter().enumerate() {
        let here = layout.offsets[index];
        debug_assert_eq!(here as usize, code.bytes.len());
        if inst.opcode == Opcode::LABEL {
            continue;
        }
        if inst.opcode == opcode::DATA {
            let (data, end) = (&line.data[DataId(inst.ops[0])], layout.offsets[index + 1]);
            if let Data::Assembled(run) = data {
                for &(offset, wanted) in &run.mappings {
                    code.bytes.resize((here + offset) as usize, 0);
                    map(&mut code, wanted);
                }
                code.bytes.truncate(here as usize);
            } else if !matches!(data, Data::Align(_)) && end != here {
                map(&mut code, Mapping::Data);
            }
            encode_data(layout, unit, data, &mut code);
            code.bytes.resize(end as usize, 0);
            continue;
        }
        map(&mut code, Mapping::Code);
        let info = machine.info(inst.opcode);
        let mut symbol_addend = 0;
        let kind = RelocationType(info.forms[inst.form as usize].relocation.into());
        if kind != elf::R_ARM_NONE
            && let Some((at, OperandKind::Symbol)) = reference_operand(info)
        {
            let (reference, anchor) = (&line.resources.symbols[SymbolId(inst.ops[at])], anchor_of(info, inst));
            let mut operands = inst.ops;
            operands[at] = addend(layout, unit, reference, anchor, here);
            symbol_addend = operands[at];
            if symbol_addend != 0 && (machine.tables.fits)(inst.opcode, &operands, Some(here)) >> inst.form & 1 == 0 {
                return Err(Error::new(format!("`{}` cannot add {} to a symbol", info.name, reference.addend)));
            }
            let halves = || HALF_RELOCATIONS.iter().find(|row| row[0] == kind);
            let kind = match word_relocation(reference, anchor) {
                elf::R_ARM_ABS32 => Some(kind),
                elf::R_ARM_REL32 => halves().map(|row| row[1]),
                elf::R_ARM_SBREL32 => halves().map(|row| row[2]),
                _ => None,
            };
            let unfit = || Error::new(format!("`{}` cannot take the relocation {}", info.name, reference.relocation));
            let kind = kind.ok_or_else(unfit)?.0 as u8;
            code.relocations.push(Relocation { offset: here, target: Target::Symbol(reference.symbol), kind });
        }
        layout.encode(machine, index, |_| symbol_addend, &mut code.bytes);
        code.return_addresses.extend(is_call(info).then_some(code.bytes.len() as u32));
    }
    Ok(code)
}

/// Appends `data` without its padding.
fn encode_data(layout: &Layout, unit: u32, data: &Data, code: &mut FunctionCode) {
    let here = code.bytes.len() as u32;
    match *data {
        Data::Zeros(_) | Data::Align(_) => {}
        Data::Assembled(ref run) => {
            let moved = |relocation: &Relocation| Relocation { offset: here + relocation.offset, ..*relocation };
            code.relocations.extend(run.relocations.iter().map(moved));
            code.return_addresses.extend(run.return_addresses.iter().map(|offset| here + offset));
            code.bytes.extend_from_slice(&run.bytes);
        }
        Data::Bytes(ref bytes) => code.bytes.extend_from_slice(bytes),
        Data::Offsets(ref table) => {
            for entry in table.targets.iter().filter_map(|&to| table.entry(&layout.labels, to)) {
                code.bytes.extend_from_slice(&entry.to_le_bytes()[..table.entry_bytes as usize]);
            }
        }
        Data::Literal(Literal::Word(word)) => code.bytes.extend(word.to_le_bytes()),
        Data::Literal(Literal::Pair(low, high)) => code.bytes.extend([low, high].map(u32::to_le_bytes).as_flattened()),
        Data::Literal(Literal::Symbol(symbol, anchor)) => {
            let reference = &layout.line.resources.symbols[symbol];
            let kind = word_relocation(reference, anchor).0 as u8;
            code.relocations.push(Relocation { offset: here, target: Target::Symbol(reference.symbol), kind });
            code.bytes.extend(addend(layout, unit, reference, anchor, here).to_le_bytes());
        }
    }
}
