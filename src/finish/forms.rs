//! Chooses each instruction's form, walking backwards to know where the flags are dead.
//!
//! A run of instructions that cannot have their condition, which in Thumb-1 is all but branches, is branched around.
//! The pseudos that need labels or data are expanded here.

use thenar_codegen::error::{Error, Result};
use thenar_codegen::layout::{Data, Line, label, no_form};
use thenar_codegen::liveness::{Effects, Live, Liveness};
use thenar_codegen::mir::{Block, Cond, EXTRA_OPERAND, Exit, Function, Inst, Opcode, Origin, SiteKind, SymbolId};
use thenar_codegen::object::constants::{self as elf, RelocationType};
use thenar_codegen::tables::Properties;

use super::{counted_loops, data_inst, glued, instruction_unit, jump_tables, secure};
use crate::expand::expand_into;
use crate::generated::enums::{ApsrFields, SpecialRegister};
use crate::generated::{opcode, predicate, reg};
use crate::subtarget::Subtarget;

/// Puts the blocks of `function`, whose exits are spelt out, in a line.
pub(super) fn choose(function: &mut Function, subtarget: &Subtarget, liveness: &Liveness) -> Result<Line> {
    let mut line = Line::for_function(function);
    line.insts.reserve(function.order.iter().map(|&block| function.blocks[block].insts.len() + 2).sum::<usize>() + 8);
    let thumb1 = subtarget.has(predicate::IsThumb1);
    let mut chooser = Chooser { subtarget, thumb1, line, live: Live::default(), run: None, borrows_r12: false };
    for &block in function.order.iter().rev() {
        let data = &function.blocks[block];
        chooser.live = liveness.live_out(block);
        let mut insts = &data.insts[..];
        if let (Exit::Table(table), [before @ .., jump]) = (data.exit, insts) {
            let entries = chooser.line.resources.tables[table].iter();
            let targets = entries.map(|&edge| data.edges[edge as usize].target).collect();
            let code = jump_tables::expand(&mut chooser.line, subtarget, jump, targets)?;
            chooser.line.insts.extend(code.into_iter().rev());
            chooser.live.step_back(&Effects::on_flags(&subtarget.machine, jump));
            insts = before;
        }
        for inst in insts.iter().rev() {
            chooser.prepend(*inst)?;
        }
        chooser.close_run()?;
        chooser.line.insts.push(label(block));
    }
    let Chooser { mut line, borrows_r12, .. } = chooser;
    let r12 = subtarget.machine.units(reg::r12.into());
    let reads_r12 = |inst: &Inst| Effects::of(&subtarget.machine, &line.sites, inst).reads.meets(r12);
    if borrows_r12 && function.order.iter().any(|&block| function.blocks[block].insts.iter().any(reads_r12)) {
        return Err(Error::new("Thumb-1 code that uses r12 has nowhere to keep the flags"));
    }
    line.insts.reverse();
    Ok(line)
}

/// Instructions that are branched around.
#[derive(Clone, Copy)]
struct Run {
    cond: Cond,
    end: Block,
    origin: Origin,
}

struct Chooser<'a> {
    subtarget: &'a Subtarget,
    thumb1: bool,
    /// Last instruction first.
    line: Line,
    /// What is live before the instructions so far.
    live: Live,
    /// The run that they start with, which has no branch yet.
    run: Option<Run>,
    borrows_r12: bool,
}

impl Chooser<'_> {
    #[inline]
    fn prepend(&mut self, mut inst: Inst) -> Result<()> {
        let machine = &self.subtarget.machine;
        let info = machine.info(inst.opcode);
        if info.is(Properties::PSEUDO) {
            return self.prepend_pseudo(inst);
        }
        let mut effects = Effects::on_flags(machine, &inst);
        if self.run.is_some_and(|run| run.cond != inst.cond || effects.writes_flags) {
            self.close_run()?;
        }
        if inst.is_conditional() {
            if self.run.is_none() {
                let stands_alone = |inst: &Inst| !self.thumb1 || info.forms[inst.form as usize].encodes_condition;
                if let Some(formed) = machine.in_best_form(&inst, true).filter(stands_alone) {
                    self.line.insts.push(formed);
                    self.live.flags = true;
                    return Ok(());
                }
                self.open_run(&inst);
            }
            inst.cond = Cond::ALWAYS;
            effects = Effects::on_flags(machine, &inst);
        }
        let keep_flags = self.live.flags && !effects.writes_flags;
        match machine.in_best_form(&inst, keep_flags) {
            Some(formed) => self.line.insts.push(formed),
            None if keep_flags => self.prepend_keeping_flags(inst)?,
            None => return Err(no_form(machine, &inst)),
        }
        self.live.step_back(&effects);
        Ok(())
    }

    fn push(&mut self, inst: Inst) -> Result<()> {
        let machine = &self.subtarget.machine;
        self.line.insts.push(machine.in_best_form(&inst, false).ok_or_else(|| no_form(machine, &inst))?);
        Ok(())
    }

    fn open_run(&mut self, last: &Inst) {
        let end = self.line.new_label();
        self.line.insts.push(Inst { glued: last.glued, ..label(end) });
        self.run = Some(Run { cond: last.cond, end, origin: last.origin });
    }

    fn close_run(&mut self) -> Result<()> {
        let Some(Run { cond, end, origin }) = self.run.take() else { return Ok(()) };
        self.live.flags = true;
        self.push(Inst { cond: cond.inverse(), ..Inst::new(opcode::Bcc, &[end.0], origin) })
    }

    /// For a Thumb-1 instruction whose every form would overwrite live flags.
    #[cold]
    fn prepend_keeping_flags(&mut self, inst: Inst) -> Result<()> {
        if inst.opcode == opcode::MOVi && self.subtarget.has(predicate::HasV8MBaseline) {
            return self.push(Inst { opcode: opcode::MOVW, ..inst });
        }
        if inst.opcode == opcode::MOVi && !self.subtarget.has(predicate::ExecuteOnly) {
            return self.push(Inst { opcode: opcode::LDRlit, ..inst });
        }
        let r12 = u32::from(reg::r12.0);
        self.borrows_r12 = true;
        self.push(Inst { glued: inst.glued, ..Inst::new(opcode::MSR_apsr, &[ApsrFields::nzcvq, r12], inst.origin) })?;
        self.push(inst)?;
        self.push(Inst::new(opcode::MRS, &[r12, SpecialRegister::apsr], inst.origin))
    }

    fn prepend_pseudo(&mut self, pseudo: Inst) -> Result<()> {
        let machine = &self.subtarget.machine;
        match pseudo.opcode {
            opcode::PC_RELATIVE => self.prepend_pc_relative(pseudo),
            opcode::LOOP_DECREMENT => self.prepend(counted_loops::decrement(&pseudo)),
            opcode::EMBEDDED => {
                self.close_run()?;
                self.live.step_back(&Effects::on_flags(machine, &pseudo));
                let kind = self.line.sites[pseudo.site()].kind;
                let is_empty =
                    matches!(kind, SiteKind::Target(index) if self.line.resources.embedded[index as usize].is_empty());
                self.line.insts.extend((!is_empty).then_some(pseudo));
                Ok(())
            }
            opcode::SECURE_RETURN | opcode::NON_SECURE_CALL | opcode::NON_SECURE_CALL_floats => {
                let parts = secure::expand(&mut self.line, self.subtarget, pseudo);
                parts.into_iter().rev().try_for_each(|part| self.prepend(part))
            }
            opcode::SPACE | opcode::DATA | Opcode::LABEL => {
                self.close_run()?;
                let mut inst = pseudo;
                if pseudo.opcode == opcode::SPACE {
                    let unit = instruction_unit(self.subtarget);
                    let zeros = Data::Zeros(pseudo.ops[0].checked_next_multiple_of(unit).unwrap_or(u32::MAX));
                    inst = data_inst(&mut self.line, zeros, pseudo.origin);
                }
                self.line.insts.push(inst);
                Ok(())
            }
            _ => {
                let mut parts = Vec::new();
                expand_into(machine, pseudo, &mut parts);
                if parts.first().is_some_and(|part| part.opcode == pseudo.opcode) {
                    return Err(no_form(machine, &pseudo));
                }
                parts.into_iter().rev().try_for_each(|part| self.prepend(part))
            }
        }
    }

    /// The anchor follows the addition, where no IT instruction can come between them.
    fn prepend_pc_relative(&mut self, pseudo: Inst) -> Result<()> {
        let [rd, symbol, ..] = pseudo.ops;
        let anchor = self.line.new_label();
        let part =
            |opcode, operands: &[u32]| Inst { opcode, ops: Inst::new(opcode, operands, pseudo.origin).ops, ..pseudo };
        let anchored = |mut inst: Inst| {
            inst.ops[EXTRA_OPERAND] = anchor.0;
            inst
        };
        self.close_run()?;
        self.line.insts.push(Inst { glued: pseudo.glued, ..label(anchor) });
        self.prepend(glued(part(opcode::ADD_PC, &[rd, rd])))?;
        let relocation = RelocationType(self.line.resources.symbols[SymbolId(symbol)].relocation.into());
        let has = |predicate| self.subtarget.has(predicate);
        let by_halves = has(predicate::UseMovtInPic) || has(predicate::UseMovt) && has(predicate::ExecuteOnly);
        if by_halves && matches!(relocation, elf::R_ARM_NONE | elf::R_ARM_REL32) {
            self.prepend(glued(anchored(part(opcode::MOVT_symbol, &[rd, rd, symbol]))))?;
            self.prepend(glued(anchored(part(opcode::MOVW_symbol, &[rd, symbol]))))
        } else {
            self.prepend(anchored(part(opcode::LDRlit_symbol, &[rd, symbol])))
        }
    }
}
