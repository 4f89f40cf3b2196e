//! Folds the increment of a base register into a nearby access, by the records' `pre_indexed` and `post_indexed`.

use thenar_codegen::late::{size_of, wants_small};
use thenar_codegen::liveness::Effects;
use thenar_codegen::mir::{Function, Inst};
use thenar_codegen::tables::{Machine, Properties};

use crate::generated::{attribute, opcode};

/// How far from the increment an access is looked for.
const REACH: usize = 24;
const WORD: u32 = 4;

pub(super) fn fold_increments(function: &mut Function, machine: &Machine) {
    for &block in &function.order {
        let is_small = wants_small(machine, function.blocks[block].frequency);
        let insts = &mut function.blocks[block].insts;
        let mut folded = Vec::new();
        for at in 0..insts.len() {
            let increment = insts[at];
            let step = match increment.opcode {
                opcode::ADDri => increment.ops[2],
                opcode::SUBri => increment.ops[2].wrapping_neg(),
                _ => continue,
            };
            if increment.ops[0] != increment.ops[1] || increment.is_conditional() {
                continue;
            }
            let base = machine.units(increment.reg(0));
            let touches = |&index: &usize| {
                let effects = Effects::of(machine, &function.sites, &insts[index]);
                !folded.contains(&index) && (effects.reads | effects.writes).meets(base)
            };
            let before = (at.saturating_sub(REACH)..at).rev().find(touches).map(|index| (index, 0));
            let after = (at + 1..insts.len().min(at + REACH)).find(touches).map(|index| (index, step));
            let fold = |(index, done): (usize, u32)| {
                let merged = with_write_back(&insts[index], &increment, step, done, machine)?;
                let apart = size_of(machine, &insts[index])? + size_of(machine, &increment)?;
                (!is_small || size_of(machine, &merged)? <= apart).then_some((index, merged))
            };
            if let Some((index, merged)) = before.and_then(fold).or_else(|| after.and_then(fold)) {
                insts[index] = merged;
                folded.push(at);
            }
        }
        folded.into_iter().rev().for_each(|at| _ = insts.remove(at));
    }
}

/// `access`, also adding `step` to its base, of which `done` had been added when it ran.
fn with_write_back(access: &Inst, increment: &Inst, step: u32, done: u32, machine: &Machine) -> Option<Inst> {
    let (pre, post) = (attribute::pre_indexed(access.opcode)?, attribute::post_indexed(access.opcode)?);
    let [data, base, offset, ..] = access.ops;
    if attribute::base(access.opcode) != Some(1) || base != increment.ops[0] || data == base || access.is_conditional()
    {
        return None;
    }
    let from_old_base = offset.wrapping_add(done);
    let opcode = if from_old_base == 0 { post } else { (from_old_base == step).then_some(pre)? };
    let is_load = machine.info(access.opcode).is(Properties::LOAD);
    let operands = if is_load { [data, base, base, step] } else { [base, data, base, step] };
    let indexed = Inst { access: access.access, ..Inst::new(opcode, &operands, access.origin) };
    let is_next_word = matches!(access.opcode, opcode::LDRi | opcode::STRi) && opcode == post && step == WORD;
    let multiple = (is_next_word && 1 << access.access.align_log2 >= WORD && !access.access.volatile).then(|| {
        let opcode = if is_load { opcode::LDMupd } else { opcode::STMupd };
        Inst { access: access.access, ..Inst::new(opcode, &[base, base, 1 << data], access.origin) }
    });
    // A multiple transfer of one word is smaller and a little slower.
    let wants_multiple = machine.goal != thenar_codegen::tables::Goal::Speed || size_of(machine, &indexed).is_none();
    let choices = [Some(indexed), multiple.filter(|_| wants_multiple)];
    choices
        .into_iter()
        .flatten()
        .filter_map(|inst| Some((size_of(machine, &inst)?, inst)))
        .min_by_key(|choice| choice.0)
        .map(|c| c.1)
}
