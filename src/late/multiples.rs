//! Merges loads or stores of neighbouring words into `ldrd`, `strd`, `ldm` and `stm`.
//!
//! A group is the word accesses through one base that could all be done at one place: loads at the first of them, and
//! stores at the last. Each run of consecutive words in it takes its smallest merged form, if that is better.

use smallvec::SmallVec;
use thenar_codegen::late::{size_of, wants_small};
use thenar_codegen::liveness::{Effects, Live, Liveness};
use thenar_codegen::mir::{Function, Inst, Opcode, Reg, RegSet};
use thenar_codegen::tables::{Machine, Properties};

use crate::generated::{opcode, predicate, reg};
use crate::subtarget::Subtarget;

/// How many other instructions may lie within a group.
const MAX_BETWEEN: usize = 6;
const MAX_GROUP: usize = 12;
const WORD: u32 = 4;

type Merged = SmallVec<Inst, 2>;

struct Merger<'a> {
    machine: &'a Machine,
    /// Each instruction of the block, with its effects and what is live after it.
    code: Vec<(Inst, Effects, Live)>,
    /// What stands in place of an instruction.
    replacements: Vec<Option<Merged>>,
    scratch: RegSet,
    is_small: bool,
}

fn is_word_access(inst: &Inst) -> bool {
    let is_aligned =
        1 << inst.access.align_log2 >= WORD || inst.reg(1) == reg::sp.into() && inst.ops[2].is_multiple_of(WORD);
    matches!(inst.opcode, opcode::LDRi | opcode::STRi)
        && is_aligned
        && !inst.access.volatile
        && !inst.is_conditional()
        && !inst.glued
}

pub(super) fn merge_accesses(function: &mut Function, subtarget: &Subtarget, liveness: &Liveness, scratch: RegSet) {
    let machine = &subtarget.machine;
    let mut merger = Merger { machine, code: Vec::new(), replacements: Vec::new(), scratch, is_small: false };
    for &block in &function.order {
        let data = &mut function.blocks[block];
        if !has_neighbours(&data.insts) {
            continue;
        }
        let mut live = liveness.live_out(block);
        merger.code.clear();
        merger.code.reserve(data.insts.len());
        for inst in data.insts.iter().rev() {
            let effects = Effects::of(machine, &function.sites, inst);
            merger.code.push((*inst, effects, live));
            live.step_back(&effects);
        }
        merger.code.reverse();
        merger.replacements.clear();
        merger.replacements.resize(data.insts.len(), None);
        merger.is_small = wants_small(machine, data.frequency);
        let mut at = 0;
        while at < data.insts.len() {
            at = merger.merge_from(at);
        }
        if merger.replacements.iter().all(Option::is_none) {
            continue;
        }
        data.insts.clear();
        for ((inst, ..), replacement) in merger.code.iter().zip(&merger.replacements) {
            data.insts.extend_from_slice(replacement.as_deref().unwrap_or(std::slice::from_ref(inst)));
        }
    }
}

/// A quick look for two accesses that might merge.
fn has_neighbours(insts: &[Inst]) -> bool {
    insts.iter().enumerate().filter(|(_, inst)| is_word_access(inst)).any(|(at, first)| {
        let mut near = insts[at + 1..].iter().take(MAX_BETWEEN + 1);
        near.any(|other| {
            other.opcode == first.opcode
                && other.ops[1] == first.ops[1]
                && (other.ops[2] as i32).abs_diff(first.ops[2] as i32) == WORD
        })
    })
}

impl Merger<'_> {
    /// Merges the group that starts at `start`. Gives where to go on: past it if anything moved, so that what is known
    /// of the later instructions stays true.
    fn merge_from(&mut self, start: usize) -> usize {
        if !is_word_access(&self.code[start].0) {
            return start + 1;
        }
        let mut group = self.group(start);
        let end = group[group.len() - 1] + 1;
        group.sort_by_key(|&at| self.code[at].0.ops[2] as i32);
        let (mut rest, mut is_merged) = (&group[..], false);
        while rest.len() > 1 {
            let offset = |at: usize| self.code[at].0.ops[2];
            let run =
                1 + rest.windows(2).take_while(|pair| offset(pair[0]).wrapping_add(WORD) == offset(pair[1])).count();
            let length = (2..=run).rev().find(|&length| self.merge(&rest[..length], &group, !is_merged));
            is_merged |= length.is_some();
            rest = &rest[length.unwrap_or(1)..];
        }
        if is_merged { end } else { start + 1 }
    }

    /// The accesses from `start` on that may be done in any order and at either end.
    fn group(&self, start: usize) -> SmallVec<usize, MAX_GROUP> {
        let (first, first_effects, _) = self.code[start];
        let (is_load, base) = (first.opcode == opcode::LDRi, self.machine.units(first.reg(1)));
        let mut group: SmallVec<usize, MAX_GROUP> = [start].into();
        // What the instructions so far read and write, and what the group's stores read.
        let (mut read, mut written, mut stored) = (RegSet::EMPTY, first_effects.writes, first_effects.reads);
        for (at, (inst, effects, _)) in self.code.iter().enumerate().skip(start + 1) {
            if written.meets(base) || at - start - group.len() >= MAX_BETWEEN || group.len() == MAX_GROUP {
                break;
            }
            let info = self.machine.info(inst.opcode);
            let is_member = is_word_access(inst)
                && (inst.opcode, inst.ops[1]) == (first.opcode, first.ops[1])
                && group.iter().all(|&other| (self.code[other].0.ops[2] as i32).abs_diff(inst.ops[2] as i32) >= WORD)
                && !effects.writes.meets(read | written);
            if is_member {
                group.push(at);
                stored |= effects.reads;
            } else if !self.machine.is_removable(inst)
                || inst.glued
                || !is_load && (info.is(Properties::LOAD) || effects.writes.meets(stored))
            {
                break;
            } else {
                read |= effects.reads;
            }
            written |= effects.writes;
        }
        group
    }

    /// Merges accesses of consecutive words, given in the order of their addresses. Only the first merge of a group may
    /// rely on liveness.
    fn merge(&mut self, run: &[usize], group: &[usize], is_first: bool) -> bool {
        let lowest = self.code[run[0]].0;
        let is_load = lowest.opcode == opcode::LDRi;
        let place = if is_load { run.iter().min() } else { run.iter().max() }.copied().unwrap_or(0);
        let [_, base, offset, ..] = lowest.ops;
        let registers: SmallVec<u32, MAX_GROUP> = run.iter().map(|&at| self.code[at].0.ops[0]).collect();
        // A load into the base ends its group, and may not pass the others.
        if is_load && registers.contains(&base) && group.iter().any(|at| *at > place && !run.contains(at)) {
            return false;
        }
        let make = |opcode: Opcode, operands: &[u32]| Inst {
            access: lowest.access,
            ..Inst::new(opcode, operands, self.code[place].0.origin)
        };
        let pick = |load: Opcode, store: Opcode| if is_load { load } else { store };
        let mut choices: SmallVec<Merged, 4> = SmallVec::new();
        if let &[first, second] = &registers[..] {
            // Erratum 602117 of the Cortex-M3: an interrupted `ldrd` may have overwritten its base.
            if !is_load || first != base || self.machine.has(predicate::HasDSP) {
                choices.push([make(pick(opcode::LDRD, opcode::STRD), &[first, second, base, offset])].into());
            }
        }
        if registers.is_sorted_by(|a, b| a < b) {
            let list = registers.iter().fold(0, |list, register| list | 1 << register);
            let (plain, updating) = (pick(opcode::LDM, opcode::STM), pick(opcode::LDMupd, opcode::STMupd));
            let last = run.iter().copied().max().unwrap_or(0);
            let others_read =
                |units: RegSet| (place..=last).any(|at| !run.contains(&at) && self.code[at].1.reads.meets(units));
            let is_dead = |units: RegSet| is_first && !self.code[last].2.registers.meets(units) && !others_read(units);
            if offset == 0 {
                choices.push([make(plain, &[base, list])].into());
                let units = self.machine.units(Reg(base));
                if list >> base & 1 == 0 && self.scratch.contains(units) && is_dead(units) {
                    choices.push([make(updating, &[base, base, list])].into());
                }
            } else if offset == WORD {
                choices.push([make(pick(opcode::LDMIB, opcode::STMIB), &[base, list])].into());
            } else if offset.wrapping_add(WORD * run.len() as u32) == 0 {
                choices.push([make(pick(opcode::LDMDB, opcode::STMDB), &[base, list])].into());
            }
            let free = (self.scratch & !self.code[place].2.registers & !self.code[place].1.reads)
                .units()
                .find(|&unit| unit < 16 && list >> unit & 1 == 0);
            let address = if is_load { Some(registers[0]) } else { free.filter(|_| is_first).map(|unit| unit as u32) };
            if let Some(address) = address.filter(|_| run.len() > 2) {
                let transfer =
                    if is_load { make(plain, &[address, list]) } else { make(updating, &[address, address, list]) };
                choices.push([Inst::new(opcode::ADDri, &[address, base, offset], transfer.origin), transfer].into());
            }
        }
        let keep_flags = self.code[place].2.flags;
        let size = |merged: &Merged| -> Option<u32> {
            merged
                .iter()
                .map(|inst| size_of(self.machine, inst).filter(|_| self.machine.fitting_forms(inst, keep_flags) != 0))
                .sum()
        };
        let Some((bytes, merged)) =
            choices.into_iter().filter_map(|merged| Some((size(&merged)?, merged))).min_by_key(|c| (c.0, c.1.len()))
        else {
            return false;
        };
        let apart: u32 = run.iter().filter_map(|&at| size_of(self.machine, &self.code[at].0)).sum();
        // An M-profile core stores a word in one cycle, and several in one cycle more than their number.
        let is_no_slower = is_load && merged.len() == 1
            || !self.machine.has(predicate::IsMClass)
            || self.machine.has(predicate::IsThumb1);
        let is_better =
            if self.is_small { bytes < apart || bytes == apart && is_load } else { is_no_slower && bytes <= apart };
        if is_better {
            run.iter().for_each(|&at| self.replacements[at] = Some(Merged::new()));
            self.replacements[place] = Some(merged);
        }
        is_better
    }
}
