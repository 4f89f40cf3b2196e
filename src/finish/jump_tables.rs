//! Jump tables. A table of offsets starts with bytes, and relaxation widens it to halfwords or adds jumps behind it for
//! the targets that lie backwards or too far. A table is glued to its jump and to those.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use thenar_codegen::error::Result;
use thenar_codegen::layout::{Data, DataId, Line, Offsets, Rewrite, label, no_form};
use thenar_codegen::mir::{Block, Inst, Opcode, Origin};
use thenar_codegen::tables::{Goal, members};

use super::{data_inst, glued};
use crate::generated::{opcode, predicate, reg};
use crate::subtarget::Subtarget;

/// Offsets count halfwords.
const UNIT: u32 = 2;
const LONGEST_JUMP: u32 = 4;

/// From the pc that Thumb-1's ADD_PC reads to the table, and from the table to the pc that its JUMP_AHEAD reads.
const THUMB1_PC_TO_TABLE: u32 = 4;
const THUMB1_TABLE_TO_PC: u32 = 2;

/// The instructions, with their forms, and the table that stand for the pseudo `jump`.
pub(super) fn expand(line: &mut Line, subtarget: &Subtarget, jump: &Inst, targets: Vec<Block>) -> Result<Vec<Inst>> {
    let (machine, origin, index) = (&subtarget.machine, jump.origin, jump.ops[0]);
    let formed = |inst: Inst| machine.in_best_form(&inst, false).map(glued).ok_or_else(|| no_form(machine, &inst));
    if jump.opcode == opcode::JUMP_TABLE {
        let skipped = Inst::new(opcode::MOVr, &[reg::r8.0.into(), reg::r8.0.into()], origin);
        let mut code = vec![formed(Inst::new(opcode::JUMP_AHEAD, &[index], origin))?, formed(skipped)?];
        let opcode = if machine.available(opcode::FAR_JUMP) == 0 { opcode::B } else { opcode::FAR_JUMP };
        let is_long = |&form: &usize| u32::from(machine.info(opcode).forms[form].bytes) == LONGEST_JUMP;
        let form = members(machine.available(opcode)).find(is_long).ok_or_else(|| no_form(machine, jump))? as u8;
        for (entry, to) in targets.iter().enumerate() {
            code.push(Inst { form, glued: entry + 1 < targets.len(), ..Inst::new(opcode, &[to.0], origin) });
        }
        return Ok(code);
    }
    let thumb1 = subtarget.has(predicate::IsThumb1);
    let mut code = dispatch(thumb1, index, 1, origin).into_iter().map(formed).collect::<Result<Vec<Inst>>>()?;
    let (base, bias) = (line.new_label(), if thumb1 { THUMB1_TABLE_TO_PC } else { 0 });
    let table = Data::Offsets(Offsets { base, bias, unit: UNIT, entry_bytes: 1, targets });
    code.extend([glued(label(base)), data_inst(line, table, origin)]);
    Ok(code)
}

/// The instructions that jump through a table which follows them. The last one's last operand is `index`.
fn dispatch(thumb1: bool, index: u32, entry_bytes: u32, origin: Origin) -> SmallVec<Inst, 5> {
    let inst = |opcode, operands: &[u32]| Inst::new(opcode, operands, origin);
    if !thumb1 {
        return [inst(if entry_bytes == 1 { opcode::TBB } else { opcode::TBH }, &[reg::pc.0.into(), index])].into();
    }
    let double = inst(opcode::LSLri, &[index, index, 1]);
    let load = inst(if entry_bytes == 1 { opcode::LDRBi } else { opcode::LDRHi }, &[index, index, THUMB1_PC_TO_TABLE]);
    let code = [double, inst(opcode::ADD_PC, &[index, index]), load, double, inst(opcode::JUMP_AHEAD, &[index])];
    code[usize::from(entry_bytes == 1)..].into()
}

/// Rewrites the table `inst`, some of whose targets are out of reach.
pub(super) fn relax(inst: &Inst, rewrite: &mut Rewrite<'_>, subtarget: &Subtarget) -> bool {
    let id = DataId(inst.ops[0]);
    let Data::Offsets(mut table) = rewrite.line.data[id].clone() else { return false };
    let labels = rewrite.labels;
    let unreached = |table: &Offsets| {
        let mut all: Vec<Block> =
            table.targets.iter().copied().filter(|&to| table.entry(labels, to).is_none()).collect();
        all.sort_unstable();
        all.dedup();
        all
    };
    // Each earlier jump behind the table is a label and a branch, all glued but the last.
    let earlier = if inst.glued { rewrite.rest.iter().take_while(|next| next.glued).count().div_ceil(2) } else { 0 };
    let has_room = |table: &Offsets, jumps: usize| {
        let bytes = table.targets.len() * table.entry_bytes as usize + (earlier + jumps) * LONGEST_JUMP as usize;
        bytes < (UNIT as usize) << (8 * table.entry_bytes)
    };
    let mut far = unreached(&table);
    if table.entry_bytes == 1 {
        let ahead = far.iter().filter(|&&to| labels[to] > labels[table.base]).count();
        let jumps_are_smaller = ahead * (LONGEST_JUMP as usize) < table.targets.len();
        if !has_room(&table, far.len()) || ahead != 0 && !(jumps_are_smaller && subtarget.machine.goal == Goal::Size) {
            table.entry_bytes = 2;
            far = unreached(&table);
        }
    }
    if !has_room(&table, far.len()) {
        return false;
    }
    if matches!(&rewrite.line.data[id], Data::Offsets(old) if old.entry_bytes != table.entry_bytes) {
        widen_dispatch(rewrite, subtarget.has(predicate::IsThumb1), inst.origin);
    }
    rewrite.line.insts.push(Inst { glued: inst.glued || !far.is_empty(), ..*inst });
    let mut jumps = FxHashMap::default();
    for (position, &to) in far.iter().enumerate() {
        let jump = rewrite.line.new_label();
        jumps.insert(to, jump);
        rewrite.line.insts.push(glued(label(jump)));
        rewrite
            .push(Inst { glued: inst.glued || position + 1 < far.len(), ..Inst::new(opcode::B, &[to.0], inst.origin) });
    }
    table.targets.iter_mut().for_each(|to| *to = jumps.get(to).copied().unwrap_or(*to));
    rewrite.line.data[id] = Data::Offsets(table);
    true
}

/// Replaces the jump through a table of bytes, with whose label the line ends.
fn widen_dispatch(rewrite: &mut Rewrite<'_>, thumb1: bool, origin: Origin) {
    let insts = &mut rewrite.line.insts;
    let [.., jump, base] = insts[..] else { return };
    debug_assert!(base.opcode == Opcode::LABEL);
    let index = jump.ops[rewrite.machine.info(jump.opcode).operands.len() - 1];
    insts.truncate(insts.len() - 1 - dispatch(thumb1, index, 1, origin).len());
    dispatch(thumb1, index, 2, origin).into_iter().for_each(|inst| rewrite.push(glued(inst)));
    rewrite.line.insts.push(base);
}
