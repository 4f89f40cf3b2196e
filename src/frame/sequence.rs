//! Short runs of instructions that make any constant or add it to a register, in every instruction set.

use smallvec::SmallVec;
use thenar_codegen::mir::{Cond, Inst, Opcode, Origin, PhysReg, RegSet};

use super::{SCRATCH, WORD};
use crate::generated::{opcode, predicate, reg};
use crate::subtarget::Subtarget;

/// More steps of the stack pointer than this are larger than one by a register.
const MAX_STACK_STEPS: u32 = 3;

/// No narrow form has an immediate of more bits.
const NARROW_IMMEDIATE_BITS: u32 = 10;

/// Allocated instructions that share an origin and a condition.
pub(crate) struct Sequence<'a> {
    subtarget: &'a Subtarget,
    origin: Origin,
    cond: Cond,
    keep_flags: bool,
    /// The instructions so far.
    pub insts: SmallVec<Inst, 8>,
}

impl<'a> Sequence<'a> {
    /// An empty sequence, for a place where the flags are dead.
    pub fn new(subtarget: &'a Subtarget, origin: Origin) -> Self {
        Sequence { subtarget, origin, cond: Cond::ALWAYS, keep_flags: false, insts: SmallVec::new() }
    }

    /// An empty sequence that is to stand for `inst`.
    pub fn replacing(subtarget: &'a Subtarget, inst: &Inst, flags_live: bool) -> Self {
        let keep_flags = flags_live || inst.is_conditional();
        Sequence { cond: inst.cond, keep_flags, ..Sequence::new(subtarget, inst.origin) }
    }

    fn inst(&self, opcode: Opcode, operands: &[u32]) -> Inst {
        Inst { cond: self.cond, ..Inst::new(opcode, operands, self.origin) }
    }

    /// Whether some form takes `inst` here. Its condition is left aside, as any instruction can be branched around.
    pub fn fits(&self, inst: &Inst) -> bool {
        self.subtarget.machine.fitting_forms(&Inst { cond: Cond::ALWAYS, ..*inst }, self.keep_flags) != 0
    }

    /// Appends an instruction.
    pub fn emit(&mut self, opcode: Opcode, operands: &[u32]) {
        self.insts.push(self.inst(opcode, operands));
    }

    fn emit_if_it_fits(&mut self, opcode: Opcode, operands: &[u32]) -> bool {
        let inst = self.inst(opcode, operands);
        let fits = self.fits(&inst);
        self.insts.extend(fits.then_some(inst));
        fits
    }

    /// Appends an instruction whose one operand is a list of core registers, unless that is empty.
    pub fn emit_list(&mut self, opcode: Opcode, registers: RegSet) {
        if !registers.is_empty() {
            self.emit(opcode, &[registers.0 as u32]);
        }
    }

    /// Copies a core register.
    pub fn copy(&mut self, to: PhysReg, from: PhysReg) {
        if to != from {
            self.emit(opcode::MOVr, &[to.0.into(), from.0.into()]);
        }
    }

    /// Puts `value` in a register, which in Thumb-1 is a low one. Only execute-only v6-M code needs the flags for it.
    pub fn constant(&mut self, to: PhysReg, value: u32) {
        let to = u32::from(to.0);
        if self.emit_if_it_fits(opcode::MOVi, &[to, value]) {
            return;
        }
        if !self.subtarget.has(predicate::ExecuteOnly) {
            self.emit(opcode::LDRlit, &[to, value]);
        } else if self.subtarget.has(predicate::HasV8MBaseline) {
            self.emit(opcode::MOVW, &[to, value & 0xffff]);
            if value >> 16 != 0 {
                self.emit(opcode::MOVT, &[to, to, value >> 16]);
            }
        } else {
            let bytes = value.to_be_bytes();
            let first = bytes.iter().position(|&byte| byte != 0).unwrap_or(bytes.len() - 1);
            self.emit(opcode::MOVi, &[to, bytes[first].into()]);
            for &byte in &bytes[first + 1..] {
                self.emit(opcode::LSLri, &[to, to, u8::BITS]);
                if byte != 0 {
                    self.emit(opcode::ADDri, &[to, to, byte.into()]);
                }
            }
        }
    }

    /// The largest narrow immediate that `opcode` takes with these registers, of those that are a multiple of a word.
    fn largest_step(&self, opcode: Opcode, to: PhysReg, from: PhysReg) -> u32 {
        let mut steps = (WORD.ilog2() + 1..=NARROW_IMMEDIATE_BITS).rev().map(|bits| (1 << bits) - WORD);
        steps.find(|&step| self.fits(&self.inst(opcode, &[to.0.into(), from.0.into(), step]))).unwrap_or(0)
    }

    /// Whether moving the stack pointer by `bytes` overwrites [`SCRATCH`].
    pub(super) fn stack_step_needs_scratch(subtarget: &Subtarget, bytes: u32) -> bool {
        let step = || Sequence::new(subtarget, Origin::default()).largest_step(opcode::ADDri, reg::sp, reg::sp);
        subtarget.has(predicate::IsThumb1) && bytes > MAX_STACK_STEPS * step()
    }

    /// Puts `from + value` in `to`. In Thumb-1, `to` is either the stack pointer and `from` too, or another low
    /// register than `from`.
    pub fn add(&mut self, to: PhysReg, from: PhysReg, value: i32) {
        let opcode = if value < 0 { opcode::SUBri } else { opcode::ADDri };
        let (rd, rn, mut rest) = (u32::from(to.0), u32::from(from.0), value.unsigned_abs());
        if rest == 0 {
            return self.copy(to, from);
        }
        if self.emit_if_it_fits(opcode, &[rd, rn, rest]) {
            return;
        }
        if !self.subtarget.has(predicate::IsThumb1) {
            // Eight bits at an even position are an immediate in both wide instruction sets.
            let part = rest & 0xff << (rest.ilog2() & !1).saturating_sub(6);
            self.emit(opcode, &[rd, rn, part]);
            return self.add(to, to, (rest - part) as i32 * value.signum());
        }
        if to == reg::sp && Self::stack_step_needs_scratch(self.subtarget, rest) {
            self.constant(SCRATCH, value as u32);
            return self.emit(opcode::ADDrr, &[rd, rd, SCRATCH.0.into()]);
        }
        let step = self.largest_step(opcode, to, from).min(rest - rest % WORD);
        if to == reg::sp {
            while rest != 0 {
                self.emit(opcode, &[rd, rd, step.min(rest)]);
                rest -= step.min(rest);
            }
            return;
        }
        let second = self.inst(opcode, &[rd, rd, rest - step]);
        if self.fits(&second) {
            self.add(to, from, step as i32 * value.signum());
            self.insts.push(second);
        } else {
            self.constant(to, value as u32);
            self.emit(opcode::ADDrr, &[rd, rd, rn]);
        }
    }
}
