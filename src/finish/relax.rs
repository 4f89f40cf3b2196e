//! What stands for a branch that no form of its own can bring to its label.

use rustc_hash::FxHashMap;
use thenar_codegen::layout::{Line, Rewrite, Target};
use thenar_codegen::mir::{Block, Inst, Opcode, Origin};
use thenar_codegen::tables::{Goal, Properties};

use super::{counted_loops, jump_tables, zero_tests};
use crate::generated::{opcode, reg};
use crate::subtarget::Subtarget;

/// Bcc has one operand, and this place marks one that has changed roles with its jump, which it may do only once.
const EXCHANGED: usize = 1;

pub(super) struct Relaxer<'a> {
    subtarget: &'a Subtarget,
    /// For a label, the latest jump to it that a relaxed branch has made, with that branch's offset.
    jumps: FxHashMap<Block, (Block, u32)>,
    lr_is_free: Option<bool>,
}

impl<'a> Relaxer<'a> {
    pub fn new(subtarget: &'a Subtarget) -> Self {
        Relaxer { subtarget, jumps: FxHashMap::default(), lr_is_free: None }
    }

    fn relax_conditional(&mut self, branch: &Inst, rewrite: &mut Rewrite<'_>) {
        let to = Block(branch.ops[0]);
        if let [jump, rest @ ..] = rewrite.rest
            && jump.opcode == opcode::B
            && branch.ops[EXCHANGED] == 0
            && rewrite.reaches(branch, rewrite.labels[Block(jump.ops[0])])
        {
            let mut near = self.invert(branch);
            (near.ops[0], near.ops[EXCHANGED]) = (jump.ops[0], 1);
            rewrite.rest = rest;
            rewrite.push(near);
            return rewrite.push(Inst { glued: jump.glued, ..self.jump(to, branch.origin) });
        }
        match self.jumps.get(&to) {
            Some(&(jump, offset)) if self.subtarget.machine.goal != Goal::Speed && rewrite.reaches(branch, offset) => {
                let mut shared = *branch;
                shared.ops[0] = jump.0;
                rewrite.push(shared);
            }
            _ => {
                let jump = rewrite.branch_around_jump(self, branch);
                self.jumps.insert(to, (jump, rewrite.here));
            }
        }
    }

    /// Whether the function has saved lr or never leaves. The frame sees to that in any function that may be large.
    fn lr_is_free(&mut self, line: &Line, rest: &[Inst]) -> bool {
        let machine = &self.subtarget.machine;
        let insts = || line.insts.iter().chain(rest);
        *self.lr_is_free.get_or_insert_with(|| {
            insts().any(|inst| inst.opcode == opcode::PUSH && !inst.glued && inst.ops[0] >> reg::lr.0 & 1 != 0)
                || !insts().any(|inst| machine.info(inst.opcode).is(Properties::RETURNS))
        })
    }
}

impl Target for Relaxer<'_> {
    const DATA: Option<Opcode> = Some(opcode::DATA);

    fn jump(&self, to: Block, origin: Origin) -> Inst {
        Inst::new(opcode::B, &[to.0], origin)
    }

    fn relax(&mut self, inst: &Inst, rewrite: &mut Rewrite<'_>) -> bool {
        match inst.opcode {
            opcode::DATA => return jump_tables::relax(inst, rewrite, self.subtarget),
            fused if zero_tests::is_fused(fused) => return zero_tests::undo(inst, rewrite),
            fused if counted_loops::is_fused(fused) => counted_loops::undo(inst, rewrite),
            opcode::Bcc => self.relax_conditional(inst, rewrite),
            opcode::B
                if rewrite.machine.available(opcode::FAR_JUMP) != 0 && self.lr_is_free(rewrite.line, rewrite.rest) =>
            {
                rewrite.push(Inst { opcode: opcode::FAR_JUMP, ..*inst });
            }
            _ => return false,
        }
        true
    }
}
