//! `invoke`, `landingpad` and `resume`.
//!
//! Each `invoke` unwinds to a block of its own, which receives the exception and its selector and passes them to the
//! input's landing pad as two last parameters.

use super::{Builder, Parts, Routine, Typed};
use crate::error::{Error, Result};
use crate::ir::{self, BlockId, Op, Operand, Type};
use crate::mir::{Clause, LandingPad};
use crate::tables::ValueType;

impl Builder<'_> {
    /// Makes the site that ends the current block unwind to the input's block `pad`.
    pub fn invoke(&self, pad: BlockId) {
        let block = self.leave_site(1)[0];
        self.within(block, || {
            self.mark_cold();
            let received = self.receive(self.settings.exception_registers.as_ref().map_or(&[], |registers| registers));
            let mut edge = self.edge_to(pad, 0);
            edge.args.extend(received);
            self.jump(edge);
        });
        let insts = self.body.block_insts(pad).map(|inst| &self.body.insts[inst]);
        if let Some(inst) = insts.take_while(|inst| matches!(inst.op, Op::Phi | Op::LandingPad { .. })).last() {
            let clause = |&operand: &Operand| match operand.ty {
                Type::PTR => Clause::Catch(self.type_id(operand)),
                _ => {
                    let members = (0..).map_while(|index| self.body.member(self.types(), operand, index));
                    Clause::Filter(members.map(|member| self.type_id(member)).collect())
                }
            };
            let clauses = self.body.operands(inst).iter().map(clause).collect();
            let cleanup = inst.op == Op::LandingPad { cleanup: true };
            self.resources().landing_pads.push(LandingPad { block, cleanup, clauses });
        }
    }

    /// The selector that the personality gives for an exception of the type that `info` describes.
    pub(super) fn type_id(&self, info: Operand) -> u32 {
        let global = if let ir::Value::Global(global, _) = info.value { Some(global.0) } else { None };
        let infos = &mut self.resources().type_infos;
        let index = infos.iter().position(|&known| known == global).unwrap_or_else(|| {
            infos.push(global);
            infos.len() - 1
        });
        index as u32 + 1
    }

    fn check_exception_type(&self, ty: Type) -> Result<()> {
        let word = |index| {
            self.types().member(ty, index).is_some_and(|(member, _)| member == Type::PTR || member == Type::I32)
        };
        match self.settings.exception_registers {
            None => Err(Error::new("exceptions are not supported")),
            Some(_) if self.types().member_count(ty) == 2 && word(0) && word(1) => Ok(()),
            Some(_) => {
                Err(Error::new(format!("an exception has type `{{ ptr, i32 }}`, not `{}`", self.types().name(ty))))
            }
        }
    }

    pub(super) fn landing_pad_result(&self, ty: Type) -> Result<Parts> {
        self.check_exception_type(ty)?;
        self.mark_cold();
        Ok((0..2).map(|_| self.block_param(self.block.get(), ValueType::I32)).collect())
    }

    pub(super) fn resume(&self, exception: &Typed) -> Result<()> {
        self.check_exception_type(exception.ty)?;
        match self.target.routine(Routine::EndCleanup) {
            Some(routine) => self.library_exit(routine, &[]),
            None => self.library_exit(self.routine("_Unwind_Resume"), &[&Typed::pointer(exception.parts[0])]),
        }
        Ok(())
    }
}
