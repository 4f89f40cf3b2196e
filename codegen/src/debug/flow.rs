//! The control flow of a laid-out function. It may have edges that are never taken, but lacks none.

use std::ops::Range;

use super::Notes;
use crate::cfg::{Cfg, Groups};
use crate::entity;
use crate::entity::{Entity, Table};
use crate::layout::{Data, DataId, Line, falls_through, reference_operand};
use crate::mir::{Block, Opcode, SiteKind};
use crate::tables::{Machine, OperandKind, Properties};

entity!(
    /// A part of the line that is entered only at its start, and left only at its end. They are in the line's order.
    Run,
    "run"
);

/// The runs of a line, and the ways between them.
pub struct Flow {
    /// The indices of each run's instructions, without its label and any data. Inline assembly counts as one.
    pub runs: Table<Run, Range<usize>>,
    /// Their graph.
    pub cfg: Cfg<Run>,
    /// The opcode of data.
    pub(super) data: Option<Opcode>,
    successors: Groups<Run>,
}

impl Flow {
    /// Finds the flow of `line`, whose data are the instructions with the opcode `data`.
    pub fn new(line: &Line, notes: &Notes, machine: &Machine, data: Option<Opcode>) -> Flow {
        let mut runs = Table::<Run, _>::filled(0..0, 1);
        let mut of_label = Table::filled(Run(0), line.label_count as usize);
        let (mut edges, mut jumps) = (Vec::new(), Vec::new());
        // For each block, the last run that does more than jump.
        let mut last_runs = Table::filled(Run(0), notes.block_count);
        let (mut block, mut dispatch, mut is_open) = (Block(0), Run(0), true);
        for (index, inst) in line.insts.iter().enumerate() {
            let (run, info) = (Run::new(runs.len() - 1), machine.info(inst.opcode));
            let data = (Some(inst.opcode) == data).then(|| &line.data[DataId(inst.ops[0])]);
            if inst.opcode == Opcode::LABEL {
                let label = Block(inst.ops[0]);
                of_label[label] = Run(run.0 + 1);
                if label.index() < notes.block_count {
                    (block, last_runs[label]) = (label, of_label[label]);
                }
            } else if let Some(data) = data.filter(|data| !matches!(data, Data::Assembled(_))) {
                if let Data::Offsets(table) = data {
                    jumps.extend(table.targets.iter().map(|&to| (dispatch, to)));
                }
            } else {
                if !std::mem::replace(&mut is_open, true) {
                    // Code without a label that nothing falls into is a row of a table of jumps.
                    edges.push((dispatch.0, run));
                }
                runs[run].end = index + 1;
                let label = reference_operand(info).filter(|found| found.1 == OperandKind::Label);
                match label.filter(|_| info.is(Properties::BRANCH)) {
                    Some((at, _)) => jumps.push((run, Block(inst.ops[at]))),
                    None => last_runs[block] = run,
                }
                let never_returns = info.is(Properties::CALL) && line.sites[inst.site()].kind == SiteKind::NoReturnCall;
                if !never_returns && !info.is(Properties::BRANCH.with(Properties::RETURNS)) {
                    continue;
                }
                is_open = inst.is_conditional() || !never_returns && falls_through(info, inst);
                if label.is_none() && !is_open && !never_returns && !info.is(Properties::RETURNS) {
                    dispatch = run;
                }
            }
            edges.extend(is_open.then_some((run.0, Run(run.0 + 1))));
            is_open |= inst.opcode == Opcode::LABEL;
            runs.push(index + 1..index + 1);
        }
        jumps.extend(notes.hidden_edges.iter().map(|&(from, to)| (last_runs[from], to)));
        edges.extend(jumps.into_iter().map(|(from, to)| (from.0, of_label[to])));
        let successors = Groups::new(runs.len(), &edges);
        let cfg = Cfg::new(runs.len(), |run: Run| successors.of(run.index()).iter().copied());
        Flow { runs, cfg, data, successors }
    }

    /// Where `run` may lead.
    pub fn successors(&self, run: Run) -> &[Run] {
        self.successors.of(run.index())
    }
}
