//! Registers and the stack frame. From the stack pointer up lie the outgoing arguments, the slots, the saved registers
//! and the home of variadic arguments. Every offset must fit an instruction's twelve bits.

use thenar_codegen::entity::Table;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::legalise::WORD_BYTES;
use thenar_codegen::mir::{Block, Function, Inst, Opcode, Origin, PhysReg, Reg, RegSet, Slot, SlotKind};
use thenar_codegen::tables::{Machine, Properties, Registers, ValueType};

use crate::convention::CALLEE_SAVED;
use crate::generated::reg::*;
use crate::generated::{attribute, opcode};
use crate::{Rv32i, units};

const STACK_ALIGN: u32 = 16;
const INSTRUCTION_BYTES: u32 = 4;

const ALLOCATION_ORDER: [PhysReg; 27] =
    [a0, a1, a2, a3, a4, a5, a6, a7, t0, t1, t2, t3, t4, t5, t6, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11];

/// An instruction with a register, a base and an offset.
pub(crate) fn with_offset(
    opcode: Opcode,
    register: PhysReg,
    base: impl Into<Reg>,
    offset: u32,
    origin: Origin,
) -> Inst {
    Inst::new(opcode, &[Reg::from(register).0, base.into().0, offset], origin)
}

impl Registers for Rv32i {
    fn allocation_order(&self, ty: ValueType) -> &[PhysReg] {
        if ty == ValueType::I32 { &ALLOCATION_ORDER } else { &[] }
    }

    fn callee_saved(&self) -> RegSet {
        units(&CALLEE_SAVED)
    }

    fn bytes_to_save(&self, _: PhysReg, _: RegSet) -> u32 {
        2 * INSTRUCTION_BYTES
    }

    fn copy(&self, to: PhysReg, from: PhysReg, origin: Origin) -> Inst {
        with_offset(opcode::ADDI, to, from, 0, origin)
    }

    fn spill(&self, to: Slot, from: PhysReg, origin: Origin) -> Inst {
        with_offset(opcode::SW, from, Reg::slot_base(to), 0, origin)
    }

    fn reload(&self, to: PhysReg, from: Slot, origin: Origin) -> Inst {
        with_offset(opcode::LW, to, Reg::slot_base(from), 0, origin)
    }
}

/// Gives slots their addresses, and adds the prologue and the epilogues.
pub(crate) fn insert(function: &mut Function, machine: &Machine) -> Result<()> {
    let slots = &function.resources.slots;
    if function.resources.dynamic_stack || slots.iter().any(|slot| slot.align > STACK_ALIGN) {
        return Err(Error::new("a frame of variable size or with extra alignment is not supported"));
    }
    let mut size = slots.iter().filter(|slot| slot.kind == SlotKind::Outgoing).map(|slot| slot.size).max().unwrap_or(0);
    let mut reserve = |bytes: u32, align: u32| {
        let start = size.next_multiple_of(align);
        size = start.checked_add(bytes).filter(|&end| end <= i16::MAX as u32)?;
        Some(start)
    };
    let too_large = || Error::new("the frame is too large");
    let mut offsets: Table<Slot, u32> = Table::filled(0, slots.len());
    for (slot, data) in
        slots.entries().filter(|(_, data)| !matches!(data.kind, SlotKind::Incoming | SlotKind::Outgoing))
    {
        offsets[slot] = reserve(data.size, data.align).ok_or_else(too_large)?;
    }
    let mut written = RegSet::EMPTY;
    for inst in function.order.iter().flat_map(|&block| &function.blocks[block].insts) {
        let info = machine.info(inst.opcode);
        written = inst.written(info).fold(written | info.writes, |all, register| all | machine.units(register));
    }
    let saved = CALLEE_SAVED.into_iter().chain([ra]).filter(|&register| written.meets(units(&[register])));
    let saved: Option<Vec<_>> = saved.map(|register| Some((register, reserve(WORD_BYTES, WORD_BYTES)?))).collect();
    let (saved, size) =
        (saved.ok_or_else(too_large)?, (size + function.resources.home_bytes).next_multiple_of(STACK_ALIGN));
    slots.entries().filter(|(_, data)| data.kind == SlotKind::Incoming).for_each(|(slot, _)| offsets[slot] = size);

    let origin = Origin::default();
    let adjust = |bytes: u32| (bytes != 0).then(|| with_offset(opcode::ADDI, sp, sp, bytes, origin));
    let each_saved =
        |opcode| saved.iter().map(move |&(register, offset)| with_offset(opcode, register, sp, offset, origin));
    for &block in &function.order {
        let insts = &mut function.blocks[block].insts;
        for inst in insts.iter_mut() {
            if let Some((base, offset)) = attribute::base(inst.opcode).zip(attribute::offset(inst.opcode))
                && let Some(slot) = inst.reg(base).slot()
            {
                (inst.ops[base], inst.ops[offset]) = (Reg::from(sp).0, inst.ops[offset].wrapping_add(offsets[slot]));
            }
        }
        if let Some(leave) = insts.pop_if(|last| machine.info(last.opcode).is(Properties::RETURNS)) {
            insts.extend(each_saved(opcode::LW).chain(adjust(size)).chain([leave]));
        }
    }
    function.blocks[Block(0)].insts.splice(..0, adjust(size.wrapping_neg()).into_iter().chain(each_saved(opcode::SW)));
    Ok(())
}
