//! The code at Armv8-M's security boundary. Non-secure code must find nothing in a register or a flag but its arguments
//! or its result, and cannot be trusted to preserve anything.
//!
//! Registers are cleared with lr, which holds the non-secure address in both directions.

use thenar_codegen::layout::{Data, Line, label};
use thenar_codegen::mir::{Block, Cond, EXTRA_OPERAND, Inst, Opcode, PhysReg, RegSet};

use super::data_inst;
use crate::generated::enums::{ApsrFields, Condition, FloatSystemRegister, SpecialRegister};
use crate::generated::{opcode, predicate, reg};
use crate::subtarget::Subtarget;

const LR: u32 = reg::lr.0 as u32;
const SP: u32 = reg::sp.0 as u32;
const R12: u32 = reg::r12.0 as u32;
const R4: u32 = reg::r4.0 as u32;
/// r4-r7 and r8-r11, as lists.
const SAVED_LOW: u32 = 0x00f0;
const SAVED_HIGH: u32 = 0x0f00;
/// r4 for FPSCR, and r5 to keep the stack aligned.
const STATUS_PAIR: u32 = 0x0030;
/// d8-d15, as a list.
const SAVED_DOUBLES: u32 = 0xff00;
/// CONTROL.SFPA: the floating-point registers hold secure values.
const SECURE_FLOATS_ACTIVE: u32 = 1 << 3;
/// The flags of FPSCR: the cumulative exceptions, and N, Z, C, V and QC.
const FLOAT_FLAGS: [u32; 2] = [0x9f, 0xf800_0000];
/// What VLSTM reserves: s0-s31, FPSCR and VPR.
const LAZY_FRAME_BYTES: u32 = 136;
/// `vmov.f32 s0, s0`, for code that is compiled without the floating-point unit but may run with one.
const FLOAT_NO_OPERATION: [u8; 4] = [0xb0, 0xee, 0x40, 0x0a];

/// What stands for `pseudo`: a `SECURE_RETURN`, a `NON_SECURE_CALL` or a `NON_SECURE_CALL_floats`.
pub(super) fn expand(line: &mut Line, subtarget: &Subtarget, pseudo: Inst) -> Vec<Inst> {
    let passed = line.sites[pseudo.site()].operands.iter();
    let passed = passed.fold(RegSet::EMPTY, |set, operand| set | subtarget.machine.units(operand.value));
    let mut code = Crossing { line, subtarget, pseudo, passed, insts: Vec::new() };
    let skip = pseudo.is_conditional().then(|| code.branch_ahead(pseudo.cond.inverse()));
    match pseudo.opcode {
        opcode::SECURE_RETURN => code.leave(),
        _ => code.call(),
    }
    code.insts.extend(skip.map(label));
    code.insts
}

struct Crossing<'a> {
    line: &'a mut Line,
    subtarget: &'a Subtarget,
    pseudo: Inst,
    /// The registers of the arguments or the result.
    passed: RegSet,
    insts: Vec<Inst>,
}

impl Crossing<'_> {
    fn emit(&mut self, opcode: Opcode, operands: &[u32]) {
        self.insts.push(Inst::new(opcode, operands, self.pseudo.origin));
    }

    fn branch_ahead(&mut self, cond: Cond) -> Block {
        let end = self.line.new_label();
        self.insts.push(Inst { cond, ..Inst::new(opcode::Bcc, &[end.0], self.pseudo.origin) });
        end
    }

    fn is_passed(&self, register: PhysReg) -> bool {
        self.passed.meets(self.subtarget.machine.units(register.into()))
    }

    fn leave(&mut self) {
        if self.subtarget.has(predicate::HasFPRegs) {
            self.if_floats_are_secure(|code| code.clear_floats(reg::d8));
        }
        self.clear_core(reg::r4);
        self.emit(opcode::BXNS, &[LR]);
    }

    fn call(&mut self) {
        let (mainline, floats) =
            (self.subtarget.has(predicate::HasV8MMainline), self.pseudo.opcode == opcode::NON_SECURE_CALL_floats);
        let pairs = || (reg::r4.0..reg::r8.0).zip(reg::r8.0..).map(|(low, high)| [low, high].map(u32::from));
        if self.pseudo.ops[0] != LR {
            self.emit(opcode::MOVr, &[LR, self.pseudo.ops[0]]);
        }
        if mainline {
            self.emit(opcode::PUSH, &[SAVED_LOW | SAVED_HIGH]);
        } else {
            self.emit(opcode::PUSH, &[SAVED_LOW]);
            pairs().for_each(|[low, high]| self.emit(opcode::MOVr, &[low, high]));
            self.emit(opcode::PUSH, &[SAVED_LOW]);
        }
        if floats {
            self.emit(opcode::VPUSH, &[SAVED_DOUBLES]);
            self.emit(opcode::VMRS, &[R4, FloatSystemRegister::fpscr]);
            self.emit(opcode::PUSH, &[STATUS_PAIR]);
            self.clear_floats(reg::d16);
        } else if mainline {
            // It does nothing without a floating-point unit, and code that has none may be called by code that has.
            self.emit(opcode::SUBri, &[SP, SP, LAZY_FRAME_BYTES]);
            self.emit(opcode::VLSTM, &[SP]);
        }
        self.clear_core(reg::r12);

        let mut call = Inst::new(opcode::BLXNS, &[LR], self.pseudo.origin);
        call.ops[EXTRA_OPERAND] = self.pseudo.ops[EXTRA_OPERAND];
        self.insts.push(call);

        if floats {
            self.emit(opcode::POP, &[STATUS_PAIR]);
            self.emit(opcode::VMSR, &[FloatSystemRegister::fpscr, R4]);
            self.emit(opcode::VPOP, &[SAVED_DOUBLES]);
        } else if mainline {
            if self.subtarget.has(predicate::FixCMSEErratum) {
                self.if_floats_are_secure(Self::touch_floats);
            }
            self.emit(opcode::VLLDM, &[SP]);
            self.emit(opcode::ADDri, &[SP, SP, LAZY_FRAME_BYTES]);
        }
        if mainline {
            self.emit(opcode::POP, &[SAVED_LOW | SAVED_HIGH]);
        } else {
            self.emit(opcode::POP, &[SAVED_LOW]);
            pairs().for_each(|[low, high]| self.emit(opcode::MOVr, &[high, low]));
            self.emit(opcode::POP, &[SAVED_LOW]);
        }
    }

    /// Clears the core registers below `end`, r12 and the flags.
    fn clear_core(&mut self, end: PhysReg) {
        for register in (reg::r0.0..end.0).map(PhysReg).chain([reg::r12]) {
            if !self.is_passed(register) {
                self.emit(opcode::MOVr, &[register.0.into(), LR]);
            }
        }
        let fields = if self.subtarget.has(predicate::HasDSP) { ApsrFields::nzcvqg } else { ApsrFields::nzcvq };
        self.emit(opcode::MSR_apsr, &[fields, LR]);
    }

    /// Clears the floating-point registers below `end`, and the unit's flags. It overwrites r12.
    fn clear_floats(&mut self, end: PhysReg) {
        for number in 0..end.0 - reg::d0.0 {
            let (double, singles) = (PhysReg(reg::d0.0 + number), [0, 1].map(|half| reg::s0.0 + 2 * number + half));
            if !self.is_passed(double) {
                self.emit(opcode::VMOVDRR, &[double.0.into(), LR, LR]);
            } else if let Some(single) = singles.into_iter().find(|&single| !self.is_passed(PhysReg(single))) {
                self.emit(opcode::VMOVSR, &[single.into(), LR]);
            }
        }
        self.emit(opcode::VMRS, &[R12, FloatSystemRegister::fpscr]);
        FLOAT_FLAGS.into_iter().for_each(|flags| self.emit(opcode::BICri, &[R12, R12, flags]));
        self.emit(opcode::VMSR, &[FloatSystemRegister::fpscr, R12]);
        if self.subtarget.has(predicate::HasMVE) {
            self.emit(opcode::MOVi, &[R12, 0]);
            self.emit(opcode::VMSR_vpr, &[R12]);
        }
    }

    /// CVE-2021-35465: some cores need a floating-point instruction before VLLDM.
    fn touch_floats(&mut self) {
        if self.subtarget.has(predicate::HasFPRegs) {
            return self.emit(opcode::VMOVS, &[reg::s0.0.into(), reg::s0.0.into()]);
        }
        self.insts.push(data_inst(self.line, Data::Bytes(FLOAT_NO_OPERATION.to_vec()), self.pseudo.origin));
    }

    /// Skips `body` unless secure code has used the floating-point unit, which may be off. It overwrites r12.
    fn if_floats_are_secure(&mut self, body: impl FnOnce(&mut Self)) {
        self.emit(opcode::MRS, &[R12, SpecialRegister::control]);
        self.emit(opcode::TSTri, &[R12, SECURE_FLOATS_ACTIVE]);
        let end = self.branch_ahead(Cond(Condition::eq as u8));
        body(self);
        self.insts.push(label(end));
    }
}
