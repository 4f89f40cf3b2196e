//! Removes compares whose flags an earlier instruction can give, or has given.

use thenar_codegen::liveness::Effects;
use thenar_codegen::mir::{Exit, Function, Inst, RegSet, Site, SiteId};
use thenar_codegen::tables::{Machine, Properties, members};

use crate::fuse::keeps_result_of;
use crate::generated::enums::Condition;
use crate::generated::{attribute, opcode};

/// How many instructions back a setter is looked for.
const REACH: usize = 6;

type Sites = thenar_codegen::entity::Table<SiteId, Site<thenar_codegen::mir::Reg>>;

/// Lets arithmetic set the flags in place of a compare. The flags must be dead between blocks.
pub(super) fn reuse_flags(function: &mut Function, machine: &Machine) {
    for &block in &function.order {
        let insts = &mut function.blocks[block].insts;
        let (mut kept, mut last_setter) = (0usize, None::<usize>);
        for at in 0..insts.len() {
            let inst = insts[at];
            if is_compare(&inst) && !inst.is_conditional() {
                let (earlier, later) = insts.split_at_mut(at + 1);
                let earlier = &mut earlier[last_setter.unwrap_or(0).max(kept.saturating_sub(REACH))..kept];
                if let Some(setter) = absorb(&inst, earlier, later, machine, &function.sites) {
                    last_setter = Some(kept - earlier.len() + setter);
                    continue;
                }
            }
            if Effects::on_flags(machine, &inst).writes_flags {
                last_setter = Some(kept);
            }
            insts[kept] = inst;
            kept += 1;
        }
        insts.truncate(kept);
    }
}

fn is_compare(inst: &Inst) -> bool {
    matches!(inst.opcode, opcode::CMPri | opcode::CMPrr | opcode::CMNri | opcode::CMNrr)
}

/// Whether an instruction may stand where the flags are live without becoming larger.
fn leaves_flags(machine: &Machine, inst: &Inst) -> bool {
    let info = machine.info(inst.opcode);
    let overwrites = members(machine.available(inst.opcode)).any(|form| info.forms[form].clobbers_flags);
    // A slot that is out of reach is addressed without the flags, but its address may not be computed so.
    !Effects::on_flags(machine, inst).writes_flags
        && (inst.is_conditional() || !overwrites)
        && !info.is(Properties::PSEUDO)
}

/// Makes one of `earlier` set the flags that `compare` would for the readers in `later`, and gives its index.
fn absorb(compare: &Inst, earlier: &mut [Inst], later: &[Inst], machine: &Machine, sites: &Sites) -> Option<usize> {
    let compared = Effects::of(machine, sites, compare).reads;
    let is_zero_test = compare.opcode == opcode::CMPri && compare.ops[1] == 0;
    let mut flags_are_read = false;
    for at in (0..earlier.len()).rev() {
        let (inst, effects) = (earlier[at], Effects::of(machine, sites, &earlier[at]));
        if (inst.opcode, inst.cond, inst.ops) == (compare.opcode, compare.cond, compare.ops) {
            return Some(at);
        }
        let gives_operand = is_zero_test && effects.writes == compared && inst.ops[0] == compare.ops[0];
        let is_same_arithmetic = keeps_result_of(compare, &inst, machine) && !effects.writes.meets(compared);
        let is_copy_of_operand = is_zero_test && inst.opcode == opcode::MOVr && inst.ops[1] == compare.ops[0];
        if !flags_are_read
            && !inst.is_conditional()
            && (is_same_arithmetic
                || (gives_operand || is_copy_of_operand) && only_sign_and_zero_are_read(later, machine))
            && let Some(opcode) = attribute::flag_setting(inst.opcode)
            && inst.reg(1).slot().is_none()
        {
            let setter = Inst { opcode, ..inst };
            let size = |inst: &Inst| thenar_codegen::late::size_of(machine, inst);
            let growth = size(&setter).zip(size(&inst)).map(|(new, old)| new.saturating_sub(old));
            if growth.is_some_and(|growth| growth == 0 || Some(growth) < size(compare)) {
                earlier[at] = setter;
                return Some(at);
            }
        }
        flags_are_read |= effects.reads_flags;
        if effects.writes.meets(compared) || !leaves_flags(machine, &inst) {
            return None;
        }
    }
    None
}

/// Whether all that read the current flags ask only for N or Z.
fn only_sign_and_zero_are_read(later: &[Inst], machine: &Machine) -> bool {
    for inst in later {
        let is_simple = [Condition::eq, Condition::ne, Condition::mi, Condition::pl].contains(&inst.cond.0.into());
        let effects = Effects::on_flags(machine, inst);
        if machine.info(inst.opcode).is(Properties::READS_FLAGS) || effects.conditional && !is_simple {
            return false;
        }
        if effects.writes_flags && !effects.conditional || is_compare(inst) {
            // A compare that follows could be dropped only in favour of another compare, which this one no longer is.
            return true;
        }
    }
    true
}

/// Drops a compare that starts a block if the only way there has just made the same.
pub(super) fn drop_repeated_compares(function: &mut Function, machine: &Machine) {
    let counts = thenar_codegen::late::entry_counts(function);
    for index in 0..function.order.len() {
        let data = &function.blocks[function.order[index]];
        let (Exit::Branch, &[.., compare, _]) = (data.exit, &data.insts[..]) else { continue };
        let effects = Effects::of(machine, &function.sites, &compare);
        if effects.writes != RegSet::EMPTY
            || !effects.writes_flags
            || effects.reads_flags
            || !machine.is_removable(&compare)
        {
            continue;
        }
        for target in [data.edges[0].target, data.edges[1].target] {
            let insts = &mut function.blocks[target].insts;
            if counts[target] == 1
                && insts.first().is_some_and(|first| {
                    (first.opcode, first.cond, first.ops) == (compare.opcode, compare.cond, compare.ops)
                })
            {
                insts.remove(0);
            }
        }
    }
}

/// Makes an instruction conditional whose result a following conditional one replaces: among live flags, only a
/// conditional instruction can have a small form.
pub(super) fn complete_choices(function: &mut Function, machine: &Machine) {
    for &block in &function.order {
        let insts = &mut function.blocks[block].insts;
        for at in 1..insts.len() {
            if !insts[at].is_conditional() || insts[at - 1].is_conditional() {
                continue;
            }
            let (first, second) = (insts[at - 1], insts[at]);
            if machine.info(second.opcode).is(Properties::BRANCH) || !machine.is_removable(&first) {
                continue;
            }
            let (own, other) =
                (Effects::of(machine, &function.sites, &first), Effects::of(machine, &function.sites, &second));
            if own.writes_flags
                || own.writes != other.writes
                || own.writes.meets(other.reads)
                || machine.info(first.opcode).is(Properties::PSEUDO)
            {
                continue;
            }
            let conditional = Inst { cond: second.cond.inverse(), ..first };
            let size = |inst: &Inst| {
                machine.in_best_form(inst, true).map(|inst| machine.info(inst.opcode).forms[inst.form as usize].bytes)
            };
            if size(&conditional).is_some_and(|bytes| Some(bytes) < size(&first)) {
                insts[at - 1] = conditional;
            }
        }
    }
}
