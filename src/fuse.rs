//! Makes one instruction of a compare and arithmetic on the same operands.
//!
//! Selection computes the flags apart from every value. Joining the two before allocation ends the operands' lives at
//! one point, so the result can take the register of either.

use thenar_codegen::late::entry_counts;
use thenar_codegen::mir::{Exit, Function, Inst};
use thenar_codegen::tables::{Machine, members};

use crate::generated::attribute;

/// How many instructions the arithmetic may move past.
const REACH: usize = 8;

/// Runs the pass on selected code.
pub(crate) fn fuse_compares(function: &mut Function, machine: &Machine) {
    for &block in &function.order {
        let (insts, mut kept) = (&mut function.blocks[block].insts, 0usize);
        for at in 0..insts.len() {
            let mut inst = insts[at];
            if attribute::keeping_result(inst.opcode).is_some() && !inst.is_conditional() {
                let is_partner = |&earlier: &usize| keeps_result_of(&inst, &insts[earlier], machine);
                let reads = |reader: &Inst, arithmetic: &Inst| {
                    let mut is_read = false;
                    let info = machine.info(reader.opcode);
                    reader.for_each_virtual_use(info, &function.sites, |used| is_read |= used == arithmetic.reg(0));
                    is_read
                };
                if let Some(partner) = (kept.saturating_sub(REACH)..kept).rfind(is_partner)
                    && let Some(setter) = setting_flags(&insts[partner], machine)
                    && !insts[partner + 1..kept].iter().any(|between| reads(between, &setter))
                {
                    insts.copy_within(partner + 1..kept, partner);
                    (inst, kept) = (setter, kept - 1);
                }
            }
            insts[kept] = inst;
            kept += 1;
        }
        insts.truncate(kept);
    }
    take_from_successors(function, machine);
}

/// Where only one side of a branch wants the result, the arithmetic has sunk there. It is free in the compare's place.
fn take_from_successors(function: &mut Function, machine: &Machine) {
    let mut counts = None;
    for index in 0..function.order.len() {
        let block = function.order[index];
        let data = &function.blocks[block];
        let (Exit::Branch, &[.., compare, _]) = (data.exit, &data.insts[..]) else { continue };
        if attribute::keeping_result(compare.opcode).is_none() || compare.is_conditional() {
            continue;
        }
        let found = data.edges.iter().find_map(|edge| {
            let insts = &function.blocks[edge.target].insts;
            let at = insts.iter().take(REACH).position(|inst| keeps_result_of(&compare, inst, machine))?;
            let is_only_way = counts.get_or_insert_with(|| entry_counts(function))[edge.target] == 1;
            Some((edge.target, at, setting_flags(&insts[at], machine).filter(|_| is_only_way)?))
        });
        if let Some((successor, at, setter)) = found {
            function.blocks[successor].insts.remove(at);
            if let [.., compare, _] = &mut function.blocks[block].insts[..] {
                *compare = setter;
            }
        }
    }
}

/// Whether `inst` computes the result that `compare` throws away.
pub(crate) fn keeps_result_of(compare: &Inst, inst: &Inst, machine: &Machine) -> bool {
    let [a, b, ..] = compare.ops;
    attribute::keeping_result(compare.opcode) == Some(inst.opcode)
        && !inst.is_conditional()
        && (inst.ops[1..3] == [a, b] || machine.info(inst.opcode).commutes.is_some() && inst.ops[1..3] == [b, a])
}

/// The variant of `inst` that sets the flags, if the allocator can give it a form.
fn setting_flags(inst: &Inst, machine: &Machine) -> Option<Inst> {
    let opcode = attribute::flag_setting(inst.opcode)?;
    let info = machine.info(opcode);
    let is_virtual = members(info.uses | info.defs).all(|at| inst.reg(at).virtual_index().is_some());
    let has_form = machine.selectable(opcode) & (machine.tables.fits)(opcode, &inst.ops, None) != 0;
    (is_virtual && has_form).then_some(Inst { opcode, ..*inst })
}
