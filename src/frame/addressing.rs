//! Turns each slot's address into a register and an offset.
//!
//! Where no form takes the offset, most of it is added to the base in another register: the one that is loaded, a dead
//! one, or one that is pushed and popped around the access. Live flags are kept.

use thenar_codegen::error::Result;
use thenar_codegen::layout::no_form;
use thenar_codegen::liveness::{Effects, Live, Liveness};
use thenar_codegen::mir::{Block, Function, Inst, PhysReg, Reg, RegSet, Resources};
use thenar_codegen::tables::members;

use super::*;
use crate::generated::attribute;

/// The low bits of an offset that may be left to the access, from the most to none.
const OFFSET_MASKS: [u32; 8] = [0xfff, 0x3ff, 0xff, 0x7f, 0x3f, 0x1f, 0x3, 0];

/// An instruction's operands `base` and `offset`.
#[derive(Clone, Copy)]
struct AddressOperands {
    base: usize,
    offset: usize,
}

impl AddressOperands {
    /// `inst` with this address.
    fn set(self, mut inst: Inst, base: PhysReg, offset: u32) -> Inst {
        (inst.ops[self.base], inst.ops[self.offset]) = (Reg::from(base).0, offset);
        inst
    }
}

impl Frame<'_> {
    /// Rewrites the instructions of `blocks` that name a slot.
    pub(super) fn address_slots(&self, function: &mut Function, blocks: &[Block]) -> Result<()> {
        let machine = &self.subtarget.machine;
        let mut awkward = Vec::new();
        for &block in blocks {
            let mut all_fit = true;
            for inst in &mut function.blocks[block].insts {
                let Some((operands, base, offset)) = self.slot_address(inst, &function.resources) else { continue };
                let mut direct = operands.set(*inst, base, offset);
                if direct.opcode == opcode::ADDri && offset == 0 {
                    direct.opcode = opcode::MOVr;
                }
                if machine.fitting_forms(&direct, true) != 0 {
                    *inst = direct;
                } else {
                    all_fit = false;
                }
            }
            awkward.extend((!all_fit).then_some(block));
        }
        if awkward.is_empty() {
            return Ok(());
        }
        let liveness = Liveness::new(function, machine);
        for block in awkward {
            let old = std::mem::take(&mut function.blocks[block].insts);
            let (mut live, mut reversed) = (liveness.live_out(block), Vec::with_capacity(2 * old.len()));
            for inst in old.iter().rev() {
                let effects = Effects::of(machine, &function.sites, inst);
                match self.slot_address(inst, &function.resources) {
                    Some(address) => {
                        let mut code = self.far_access(inst, address, &effects, live)?.insts;
                        let last = code.len().saturating_sub(1);
                        code.iter_mut().skip(last).for_each(|last| last.glued = inst.glued);
                        reversed.extend(code.into_iter().rev());
                    }
                    None => reversed.push(*inst),
                }
                live.step_back(&effects);
            }
            reversed.reverse();
            function.blocks[block].insts = reversed;
        }
        Ok(())
    }

    /// If the base of `inst` is a slot: its address operands, and the register and whole offset that they mean.
    #[inline]
    fn slot_address(&self, inst: &Inst, resources: &Resources) -> Option<(AddressOperands, PhysReg, u32)> {
        let base = attribute::base(inst.opcode)?;
        let slot = inst.reg(base).slot()?;
        let offset = attribute::offset(inst.opcode)?;
        let (register, start) = self.address_of(slot, resources.slots[slot].kind);
        Some((AddressOperands { base, offset }, register, start.wrapping_add(inst.ops[offset])))
    }

    /// What stands for `inst`, after which `live` is live.
    fn far_access(
        &self,
        inst: &Inst,
        (operands, base, mut offset): (AddressOperands, PhysReg, u32),
        effects: &Effects,
        live: Live,
    ) -> Result<Sequence<'_>> {
        let machine = &self.subtarget.machine;
        let mut code = Sequence::replacing(self.subtarget, inst, live.flags);
        let usable = self.core_order.iter().fold(RegSet::EMPTY, |set, &register| set | unit(register));
        let untouched = usable & !(effects.reads | effects.writes);
        let (mut dead, mut pushed) = (untouched & self.scratch_registers() & !live.registers, RegSet::EMPTY);
        let mut victims = untouched & LOW & !dead;
        let mut borrow = || {
            let from_dead = !dead.is_empty();
            let pool = if from_dead { &mut dead } else { &mut victims };
            let register = PhysReg(pool.units().next().ok_or_else(|| no_form(machine, inst))? as u8);
            *pool &= !unit(register);
            pushed |= if from_dead { RegSet::EMPTY } else { unit(register) };
            Result::<PhysReg>::Ok(register)
        };

        // Thumb-1 moves a high register to or from memory only through a low one.
        let mut access = *inst;
        let high = inst.reg(0).physical().filter(|&data| self.is_thumb1() && !LOW.contains(unit(data)));
        let carrier = high.map(|_| borrow()).transpose()?;
        access.ops[0] = carrier.map_or(inst.ops[0], |carrier| carrier.0.into());

        let defs = machine.info(inst.opcode).defs;
        let is_address = |register: &PhysReg| register.0 <= reg::lr.0 && !effects.reads.meets(unit(*register));
        let loaded = members(defs).filter_map(|at| access.reg(at).physical()).find(is_address);
        let address = loaded.map_or_else(&mut borrow, Ok)?;

        code.emit_list(opcode::PUSH, pushed);
        if base == reg::sp {
            offset = offset.wrapping_add(saves::bytes_of(pushed));
        }
        let moved = high.zip(carrier);
        if let Some((high, carrier)) = moved.filter(|_| defs == 0) {
            code.copy(carrier, high);
        }
        if inst.opcode == opcode::ADDri {
            code.add(address, base, offset as i32);
        } else if code.fits(&operands.set(access, base, offset)) {
            code.insts.push(operands.set(access, base, offset));
        } else {
            let mut parts = OFFSET_MASKS.into_iter().map(|mask| offset & mask);
            let near = parts.find(|&near| code.fits(&operands.set(access, address, near)));
            let near = near.ok_or_else(|| no_form(machine, inst))?;
            code.add(address, base, (offset - near) as i32);
            code.insts.push(Inst { glued: false, ..operands.set(access, address, near) });
        }
        if let Some((high, carrier)) = moved.filter(|_| defs != 0) {
            code.copy(high, carrier);
        }
        code.emit_list(opcode::POP, pushed);
        Ok(code)
    }
}
