//! Puts each Thumb-2 instruction whose form does not hold its condition in an IT block.
//!
//! A block has up to four instructions with one condition or its opposite, and is glued together. It ends at a label,
//! and after an instruction that branches or changes the flags.

use thenar_codegen::error::Result;
use thenar_codegen::layout::{Line, no_form};
use thenar_codegen::liveness::Effects;
use thenar_codegen::mir::Inst;
use thenar_codegen::tables::{Machine, Properties};

use super::glued;
use crate::generated::opcode;

const MAX_LENGTH: usize = 4;

pub(super) fn insert(line: &mut Line, machine: &Machine) -> Result<()> {
    let needs_block =
        |inst: &Inst| inst.is_conditional() && !machine.info(inst.opcode).forms[inst.form as usize].encodes_condition;
    let ends_block = |inst: &Inst| {
        machine.info(inst.opcode).is(Properties::BRANCH.with(Properties::RETURNS))
            || Effects::on_flags(machine, inst).writes_flags
    };
    let Some(first) = line.insts.iter().position(needs_block) else { return Ok(()) };
    let old = line.insts.split_off(first);
    let mut rest = &old[..];
    while let Some(start) = rest.iter().position(needs_block) {
        line.insts.extend_from_slice(&rest[..start]);
        rest = &rest[start..];
        let cond = rest[0].cond;
        let joins = |pair: &&[Inst]| !ends_block(&pair[0]) && needs_block(&pair[1]) && pair[1].cond.0 | 1 == cond.0 | 1;
        let length = 1 + rest.windows(2).take(MAX_LENGTH - 1).take_while(joins).count();
        // From the top: a bit for each later instruction, set for the opposite condition, then a one.
        let opposites = rest[1..length].iter().fold(0, |bits, inst| bits << 1 | u32::from(inst.cond != cond));
        let pattern = (opposites << 1 | 1) << (MAX_LENGTH - length);
        let it = Inst::new(opcode::IT, &[cond.0.into(), pattern], rest[0].origin);
        line.insts.push(glued(machine.in_best_form(&it, true).ok_or_else(|| no_form(machine, &it))?));
        line.insts.extend(rest[..length - 1].iter().copied().map(glued));
        line.insts.push(rest[length - 1]);
        rest = &rest[length..];
    }
    line.insts.extend_from_slice(rest);
    Ok(())
}
