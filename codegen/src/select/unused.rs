//! Removes what emission wrote in vain: a value that one path needs and another does not.

use crate::mir::{Function, Reg};
use crate::tables::{Machine, Properties};

pub(super) fn remove_unused(function: &mut Function, machine: &Machine) {
    let mut is_used = vec![false; function.types.len()];
    let is_needed = |is_used: &[bool], register: Reg| register.virtual_index().is_none_or(|index| is_used[index]);
    // Backwards, every use comes before its definition.
    for &block in function.order.iter().rev() {
        let data = &mut function.blocks[block];
        let mark =
            |is_used: &mut [bool], register: Reg| register.virtual_index().inspect(|&index| is_used[index] = true);
        data.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| _ = mark(&mut is_used, arg));
        let (mut kept, mut flags_live) = (data.insts.len(), false);
        for at in (0..data.insts.len()).rev() {
            let inst = data.insts[at];
            let info = machine.info(inst.opcode);
            let sets_flags = info.is(Properties::SETS_FLAGS);
            let is_wanted = sets_flags && flags_live || inst.written(info).any(|reg| is_needed(&is_used, reg));
            if !is_wanted && machine.is_removable(&inst) && info.writes.is_empty() {
                continue;
            }
            flags_live = flags_live && !sets_flags || inst.is_conditional() || info.is(Properties::READS_FLAGS);
            inst.for_each_virtual_use(info, &function.sites, |register| _ = mark(&mut is_used, register));
            kept -= 1;
            data.insts[kept] = inst;
        }
        data.insts.drain(..kept);
    }
    function.constants.retain(|constant| is_needed(&is_used, constant.reg(0)));
}
