//! The prologue and the epilogues. The flags are dead in both, and no saved value ever lies below the stack pointer.

use thenar_codegen::liveness::Effects;
use thenar_codegen::mir::{Block, EXTRA_OPERAND, Function, Inst, Origin, PhysReg, RegSet};

use super::saves::{Saves, below, bytes_of, double_runs, status_carriers};
use super::*;
use crate::generated::enums::FloatSystemRegister;

/// What an instruction of the prologue does to the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Lowers the stack pointer by so many bytes.
    Allocate(u32),
    /// Pushes the values that these core registers had at the entry, then lowers the stack pointer by `padding`.
    Push {
        /// As a mask by number.
        registers: u16,
        /// In bytes.
        padding: u32,
    },
    /// Pushes a run of doubles, given as a mask by number.
    PushDoubles(u32),
    /// Sets the frame pointer to the stack pointer and so many bytes more.
    SetFramePointer(PhysReg, u32),
    /// Lowers the stack pointer by an amount that is not known.
    Realign,
}

/// A change of the frame, and the instruction that completes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The instruction, without its form.
    pub inst: Inst,
    /// What it does.
    pub change: Change,
}

/// The `bytes / 4` highest of `candidates`, if there are so many.
fn filler(candidates: RegSet, bytes: u32) -> Option<RegSet> {
    let surplus = bytes_of(candidates).checked_sub(bytes)? / WORD;
    Some(RegSet((0..surplus).fold(candidates.0, |set, _| set & (set - 1))))
}

fn registers(set: RegSet) -> impl Iterator<Item = PhysReg> {
    set.units().map(|unit| PhysReg(unit as u8))
}

impl Frame<'_> {
    /// Puts the prologue at the start of `entry`, and an epilogue before the last instruction of each of `exits`.
    pub(super) fn enclose(&mut self, function: &mut Function, entry: Block, exits: &[Block]) {
        if self.saves.frame_bytes() == 0 {
            return;
        }
        for &exit in exits {
            if let Some(leave) = function.blocks[exit].insts.pop() {
                let reads = Effects::of(&self.subtarget.machine, &function.sites, &leave).reads;
                function.blocks[exit].insts.extend_from_slice(&self.epilogue(leave, reads).insts);
            }
        }
        let insts = &mut function.blocks[entry].insts;
        let prologue = self.prologue(insts.first().map_or(Origin::default(), |inst| inst.origin));
        insts.splice(0..0, prologue);
    }

    fn prologue(&mut self, origin: Origin) -> SmallVec<Inst, 8> {
        let Saves { home, core, high, status, doubles, mut locals, folds_locals } = self.saves;
        let mut code = Sequence::new(self.subtarget, origin);
        let mut steps = Vec::new();
        let mut note = |code: &Sequence<'_>, change| steps.extend(code.insts.last().map(|&inst| Step { inst, change }));
        if home != 0 {
            code.add(reg::sp, reg::sp, -(home as i32));
            note(&code, Change::Allocate(home));
        }
        if let Some(lowest) = registers(core).next() {
            let filler = filler(LOW & below(lowest), locals).filter(|_| folds_locals).unwrap_or_default();
            locals -= bytes_of(filler);
            code.emit_list(opcode::PUSH, core | filler);
            note(&code, Change::Push { registers: core.0 as u16, padding: bytes_of(filler) });
            if let Some(pointer) = self.frame_pointer {
                let offset = bytes_of((core | filler) & below(pointer));
                code.add(pointer, reg::sp, offset as i32);
                note(&code, Change::SetFramePointer(pointer, offset));
            }
        }
        if self.is_thumb1() {
            for register in registers(high).collect::<SmallVec<_, 4>>().into_iter().rev() {
                code.copy(SCRATCH, register);
                code.emit_list(opcode::PUSH, unit(SCRATCH));
                note(&code, Change::Push { registers: unit(register).0 as u16, padding: 0 });
            }
        } else if !high.is_empty() {
            code.emit_list(opcode::PUSH, high);
            note(&code, Change::Push { registers: high.0 as u16, padding: 0 });
        }
        if status {
            self.status_registers().for_each(|(special, carrier)| code.emit(opcode::VMRS, &[carrier, special]));
            code.emit_list(opcode::PUSH, status_carriers());
            note(&code, Change::Allocate(bytes_of(status_carriers())));
        }
        for run in double_runs(doubles) {
            code.emit(opcode::VPUSH, &[run]);
            note(&code, Change::PushDoubles(run));
        }
        if locals != 0 {
            code.add(reg::sp, reg::sp, -(locals as i32));
            note(&code, Change::Allocate(locals));
        }
        if let Some(align) = self.realign {
            let scratch = u32::from(SCRATCH.0);
            code.copy(SCRATCH, reg::sp);
            code.emit(opcode::LSRri, &[scratch, scratch, align.ilog2()]);
            code.emit(opcode::LSLri, &[scratch, scratch, align.ilog2()]);
            code.copy(reg::sp, SCRATCH);
            note(&code, Change::Realign);
        }
        if self.has_base_pointer {
            code.copy(BASE_POINTER, reg::sp);
        }
        self.steps = steps;
        code.insts
    }

    /// The floating-point status registers, each with the core register that carries it. The M profile has no FPEXC.
    fn status_registers(&self) -> impl Iterator<Item = (u32, u32)> {
        let count = if self.subtarget.has(predicate::IsMClass) { 1 } else { 2 };
        let carriers = STATUS_CARRIERS.map(|carrier| carrier.0.into());
        [FloatSystemRegister::fpscr, FloatSystemRegister::fpexc].into_iter().zip(carriers).take(count)
    }

    /// What stands for `leave`, a return or tail call that reads `reads`.
    fn epilogue(&self, mut leave: Inst, mut reads: RegSet) -> Sequence<'_> {
        let Saves { home, core, high, status, doubles, locals, folds_locals } = self.saves;
        let mut code = Sequence::new(self.subtarget, leave.origin);
        let lr = unit(reg::lr);
        if leave.opcode == opcode::TAILCALLr
            && let Some(callee) = leave.reg(0).physical().filter(|&callee| (core | high).meets(unit(callee)))
        {
            code.copy(reg::r12, callee);
            (leave.ops[0], reads) = (reg::r12.0.into(), reads | unit(reg::r12));
        }
        let free = ARGUMENTS & !reads;
        let pops_pc = core.meets(lr) && home == 0 && leave.opcode == opcode::RET;
        let lr_apart = self.is_thumb1() && core.meets(lr) && !pops_pc;

        let mut popped = core;
        match self.frame_pointer.filter(|_| self.has_base_pointer || self.realign.is_some()) {
            Some(pointer) => {
                let depth = self.saves.pushed_bytes() - self.saves.above(pointer);
                let direct = depth == 0 || !self.subtarget.has(predicate::IsThumb);
                let through = if direct { reg::sp } else { SCRATCH };
                code.add(through, pointer, -(depth as i32));
                code.copy(reg::sp, through);
            }
            None => match filler(free, locals).filter(|_| folds_locals && !lr_apart) {
                Some(filler) => popped |= filler,
                None => code.add(reg::sp, reg::sp, locals as i32),
            },
        }
        double_runs(doubles).rev().for_each(|run| code.emit(opcode::VPOP, &[run]));
        if status {
            code.emit_list(opcode::POP, status_carriers());
            self.status_registers().for_each(|(special, carrier)| code.emit(opcode::VMSR, &[special, carrier]));
        }
        if self.is_thumb1() {
            for register in registers(high) {
                code.emit_list(opcode::POP, unit(SCRATCH));
                code.copy(register, SCRATCH);
            }
        } else {
            code.emit_list(opcode::POP, high);
        }

        if pops_pc {
            let mut ops = [0; 6];
            (ops[0], ops[EXTRA_OPERAND]) = ((popped & !lr | unit(reg::pc)).0 as u32, leave.ops[EXTRA_OPERAND]);
            code.insts.push(Inst { opcode: opcode::POPret, ops, ..leave });
            return code;
        }
        let mut rest = home;
        // Thumb-1 cannot pop lr.
        match registers(free).last().filter(|_| lr_apart) {
            Some(carrier) => {
                code.emit_list(opcode::POP, popped & !lr);
                code.emit_list(opcode::POP, unit(carrier));
                if leave.opcode == opcode::RET {
                    (leave.opcode, leave.ops[0]) = (opcode::TAILCALLr, carrier.0.into());
                } else {
                    code.copy(reg::lr, carrier);
                }
            }
            None if lr_apart => {
                code.emit(opcode::LDRi, &[SCRATCH.0.into(), reg::sp.0.into(), bytes_of(popped & !lr)]);
                code.copy(reg::lr, SCRATCH);
                code.emit_list(opcode::POP, popped & !lr);
                rest += WORD;
            }
            None => code.emit_list(opcode::POP, popped),
        }
        code.add(reg::sp, reg::sp, rest as i32);
        code.insts.push(leave);
        code
    }
}
