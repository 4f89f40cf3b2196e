//! Folds functions with the same code. A twin whose address means nothing takes that of the first; another keeps its
//! address and jumps to the first.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use thenar_codegen::ir::{Linkage, ParamFlags, UnnamedAddr};
use thenar_codegen::layout::{Line, label};
use thenar_codegen::mir::{Block, EXTRA_OPERAND, Inst, Origin, Symbol};
use thenar_codegen::tables::Properties;

use super::choice::BRANCH_BYTES;
use super::rewrite;
use crate::callees::is_final;
use crate::finish::Linear;
use crate::generated::opcode;
use crate::pipeline::Job;

/// Takes the twins out of `members`, and gives each that is left without code with the function that it stands for.
pub(super) fn fold(jobs: &[Job<'_>], lines: &mut [Linear], members: &mut Vec<usize>) -> Vec<(usize, usize)> {
    let (mut firsts, mut aliases) = (FxHashMap::default(), Vec::new());
    members.retain(|&member| {
        let (job, line) = (&jobs[member], &lines[member].line);
        let (machine, global) = (&job.subtarget.machine, &job.module.globals[job.global]);
        if !is_final(global) || !line.resources.taken_addresses.is_empty() {
            return true;
        }
        let mix = |hash: u64, inst: &Inst| FxBuildHasher.hash_one((hash, inst.opcode, &inst.ops[..EXTRA_OPERAND]));
        let hash = line.insts.iter().fold(FxBuildHasher.hash_one(&*line.resources.symbols), mix);
        let first = match firsts.entry(hash) {
            Entry::Occupied(first) => *first.get(),
            Entry::Vacant(vacant) => *vacant.insert(member),
        };
        if first == member || !are_twins((&jobs[first], &lines[first]), (job, &lines[member])) {
            return true;
        }
        let is_local = matches!(global.linkage, Linkage::Private | Linkage::Internal);
        let is_unnamed = global.unnamed_addr.is_some_and(|unnamed| unnamed == UnnamedAddr::Global || is_local);
        let forms = line.insts.iter().filter_map(|inst| machine.info(inst.opcode).forms.get(inst.form as usize));
        let mut short = Line { insts: vec![label(Block(0))], label_count: 1, ..Line::default() };
        if is_unnamed {
            aliases.push((member, first));
        } else if machine.available(opcode::TAILCALL) != 0
            && forms.map(|form| u32::from(form.bytes)).sum::<u32>() > BRANCH_BYTES.into()
            && !takes_r12(job)
        {
            let target = Symbol::Global(jobs[first].global.0);
            let jump = rewrite::branch(machine, &mut short, opcode::TAILCALL, target, Origin::default());
            short.insts.push(jump);
        } else {
            return true;
        }
        let unwind = lines[member].unwind.as_ref().filter(|_| !is_unnamed).map(|unwind| unwind.of_leaf());
        lines[member] = Linear { unwind, continuation: Some(Vec::new()), ..Linear::new(short) };
        false
    });
    aliases
}

/// Whether an argument comes in r12, which a veneer before the first twin would overwrite.
fn takes_r12(job: &Job<'_>) -> bool {
    let params = job.module.globals[job.global].function().into_iter().flat_map(|it| &it.param_attributes);
    params.into_iter().any(|param| param.flags.contains(ParamFlags::NEST))
}

fn are_twins((job, linear): (&Job<'_>, &Linear), (other_job, other): (&Job<'_>, &Linear)) -> bool {
    let code = |inst: &Inst| {
        let mut ops = inst.ops;
        if job.subtarget.machine.info(inst.opcode).is(Properties::CALL) {
            ops[EXTRA_OPERAND] = 0;
        }
        (inst.opcode, inst.cond, inst.form, inst.glued, ops)
    };
    std::ptr::eq(job.subtarget, other_job.subtarget)
        && job.module.globals[job.global].align == job.module.globals[other_job.global].align
        && linear.unwind == other.unwind
        && linear.line.data == other.line.data
        && linear.line.resources.symbols == other.line.resources.symbols
        && linear.line.insts.iter().map(code).eq(other.line.insts.iter().map(code))
}
