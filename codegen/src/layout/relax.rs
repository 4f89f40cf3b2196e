//! Relaxation: what does not reach its label or literal takes a larger form, or is rewritten by the target.

use super::islands::Placement;
use super::{Data, DataId, Line, Target, aimed_at, label, no_form, reference_operand};
use crate::entity::Table;
use crate::error::{Error, Result};
use crate::mir::{Block, Inst};
use crate::tables::Machine;

/// A line while it is written anew, at an instruction that does not reach.
pub struct Rewrite<'a> {
    /// The machine.
    pub machine: &'a Machine,
    /// The new line, up to the instruction.
    pub line: &'a mut Line,
    /// What follows the instruction in the old line. Whatever is taken from its start is left out of the new one.
    pub rest: &'a [Inst],
    /// The offsets of the old line's labels.
    pub labels: &'a Table<Block, u32>,
    /// The instruction's offset in the old line.
    pub here: u32,
    formless: Option<Inst>,
}

impl Rewrite<'_> {
    /// Appends an instruction in its smallest form that leaves the flags alone or, failing that, in its smallest.
    pub fn push(&mut self, inst: Inst) {
        match self.machine.in_best_form(&inst, true).or_else(|| self.machine.in_best_form(&inst, false)) {
            Some(inst) => self.line.insts.push(inst),
            None => self.formless = Some(inst),
        }
    }

    /// The label that `branch` leads to.
    pub fn destination(&self, branch: &Inst) -> Block {
        Block(reference_operand(self.machine.info(branch.opcode)).map_or(0, |(at, _)| branch.ops[at]))
    }

    /// Whether some form of `branch`, in the instruction's place, would reach `offset` of the old line.
    pub fn reaches(&self, branch: &Inst, offset: u32) -> bool {
        let operands = aimed_at(self.machine, *branch, Block(offset)).ops;
        self.machine.fitting_forms(branch, true) & (self.machine.tables.fits)(branch.opcode, &operands, Some(self.here))
            != 0
    }

    /// Appends the opposite of `branch` around a jump to its destination, and gives the label of that jump.
    pub fn branch_around_jump(&mut self, target: &(impl Target + ?Sized), branch: &Inst) -> Block {
        let (jump, behind) = (self.line.new_label(), self.line.new_label());
        self.push(Inst { glued: true, ..aimed_at(self.machine, target.invert(branch), behind) });
        self.line.insts.push(Inst { glued: true, ..label(jump) });
        self.push(Inst { glued: true, ..target.jump(self.destination(branch), branch.origin) });
        self.line.insts.push(Inst { glued: branch.glued, ..label(behind) });
        jump
    }
}

/// Checks every reference at the offsets of `placement`, and enlarges those that fail; with `slack`, also the branches
/// that would fail at twice their distance. Gives whether any size has changed.
pub(super) fn bring_in_range<T: Target>(
    line: &mut Line,
    placement: &mut Placement,
    machine: &Machine,
    target: &mut T,
    slack: bool,
) -> Result<bool> {
    let Placement { items, branches, loads, tables, offsets, labels, entries, .. } = placement;
    let mut grown = false;
    let mut take_form = |inst: &mut Inst, at: usize, form: u8| {
        let bytes = machine.info(inst.opcode).forms[form as usize].bytes.into();
        inst.form = form;
        grown |= std::mem::replace(&mut items[at].bytes, bytes) != bytes;
    };
    for load in loads.iter() {
        let at = load.reference.at;
        let form = load.reference.form_for(machine, &line.insts[at], offsets[at], entries[load.entry].offset);
        let form = form.ok_or_else(|| Error::new("a literal is out of reach, as the code after it cannot be split"))?;
        take_form(&mut line.insts[at], at, form);
    }
    // Each instruction to rewrite, with whether it must be.
    let mut failed: Vec<(usize, bool)> = Vec::new();
    for branch in branches.iter() {
        let (inst, here) = (&mut line.insts[branch.at], offsets[branch.at]);
        let address = labels[Block(inst.ops[branch.operand])];
        let Some(form) = branch.form_for(machine, inst, here, address) else {
            failed.push((branch.at, true));
            continue;
        };
        take_form(inst, branch.at, form);
        if slack {
            match branch.form_for(machine, inst, here, address.wrapping_add(address.wrapping_sub(here))) {
                Some(larger)
                    if branch.form_for(machine, &Inst { form: larger, ..*inst }, here, address) == Some(larger) =>
                {
                    take_form(inst, branch.at, larger);
                }
                Some(_) => {}
                None => failed.push((branch.at, false)),
            }
        }
    }
    for &at in tables.iter() {
        if let Data::Offsets(table) = &line.data[DataId(line.insts[at].ops[0])]
            && table.targets.iter().any(|&to| table.entry(labels, to).is_none())
        {
            failed.push((at, true));
        }
    }
    if failed.is_empty() {
        return Ok(grown);
    }
    failed.sort_unstable();
    let capacity = line.insts.len() + 4 * failed.len();
    let old = std::mem::replace(&mut line.insts, Vec::with_capacity(capacity));
    let mut rewrite = Rewrite { machine, line, rest: &old, labels, here: 0, formless: None };
    for (at, needed) in failed {
        let Some(skipped) = at.checked_sub(old.len() - rewrite.rest.len()) else { continue };
        rewrite.line.insts.extend_from_slice(&rewrite.rest[..skipped]);
        (rewrite.rest, rewrite.here) = (&old[at + 1..], offsets[at]);
        if target.relax(&old[at], &mut rewrite) {
            grown = true;
        } else if needed {
            let what = if tables.contains(&at) { "a jump table" } else { "a branch" };
            return Err(Error::new(format!("the function is too large for {what} in it to reach its target")));
        } else {
            rewrite.line.insts.push(old[at]);
        }
    }
    if let Some(inst) = rewrite.formless {
        return Err(no_form(machine, &inst));
    }
    rewrite.line.insts.extend_from_slice(rewrite.rest);
    if grown {
        placement.survey(line, machine, T::DATA);
    }
    Ok(grown)
}
