//! Checks that each virtual register is written once, in a place that dominates its reads.

use super::{Failure, require};
use crate::entity::Table;
use crate::mir::{Block, Function, Reg, Role};
use crate::tables::{Machine, Properties};

pub(super) fn check(function: &Function, machine: &Machine) -> Result<(), Failure> {
    let cfg = function.cfg();
    let mut homes: Vec<Option<Block>> = vec![None; function.types.len()];
    let define = |homes: &mut [Option<Block>], register: Reg, block: Block| {
        let Some(index) = register.virtual_index() else { return Ok(()) };
        require!(homes[index].replace(block).is_none(), "%{index} is written twice");
        Ok(())
    };
    let read = |homes: &[Option<Block>], register: Reg, block: Block| {
        let Some(index) = register.virtual_index() else { return Ok(()) };
        let reaches = homes[index].is_some_and(|home| cfg.dominates(home, block));
        require!(reaches, "%{index} is read where no write dominates");
        Ok(())
    };
    for (index, constant) in function.constants.iter().enumerate() {
        define(&mut homes, constant.reg(0), Block(0)).map_err(|message| Failure {
            block: None,
            index: Some(index),
            message,
        })?;
    }
    // Blocks come after their dominators, so one walk meets each write before its reads.
    let mut is_seen = Table::filled(false, function.blocks.len());
    let mut reads = Vec::new();
    for &block in &function.order {
        let data = &function.blocks[block];
        let at_start = |message| Failure { block: Some(block), index: None, message };
        if block != Block(0) && !(cfg.is_reachable(block) && is_seen[cfg.dominator(block)]) {
            return Err(at_start(format!("{block} is unreachable, or comes before its dominator")));
        }
        is_seen[block] = true;
        data.params.iter().try_for_each(|&param| define(&mut homes, param, block)).map_err(at_start)?;
        for (index, inst) in data.insts.iter().enumerate() {
            let (info, here) = (machine.info(inst.opcode), |message| Failure::at(block, index, message));
            inst.for_each_virtual_use(info, &function.sites, |register| reads.push(register));
            reads.drain(..).try_for_each(|register| read(&homes, register, block)).map_err(here)?;
            let site = info.is(Properties::CALL).then(|| &function.sites[inst.site()].operands);
            let outputs = site.into_iter().flatten().filter(|operand| operand.role != Role::Use);
            let mut written = inst.written(info).chain(outputs.map(|operand| operand.value));
            written.try_for_each(|register| define(&mut homes, register, block)).map_err(here)?;
        }
        let mut args = data.edges.iter().flat_map(|edge| &edge.args);
        args.try_for_each(|&arg| read(&homes, arg, block))
            .map_err(|message| Failure::at(block, data.insts.len(), message))?;
    }
    Ok(())
}
