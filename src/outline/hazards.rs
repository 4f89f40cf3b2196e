//! Where a line still needs lr, r12 or the flags, which the way to a routine may overwrite.

use thenar_codegen::entity::Table;
use thenar_codegen::layout::{Data, DataId, Line, falls_through, reference_operand};
use thenar_codegen::liveness::{Effects, Live};
use thenar_codegen::mir::{Block, Opcode, RegSet};
use thenar_codegen::tables::{Machine, OperandKind, Properties};

use crate::frame::unit;
use crate::generated::{opcode, reg};

/// Each pass carries a value over one more backward branch. A function that needs more is left alone.
const MAX_PASSES: usize = 12;

const WATCHED: RegSet = RegSet(unit(reg::lr).0 | unit(reg::r12).0);

/// The effects of each instruction of `line`. A return or tail call that does not pop pc reads lr.
pub(super) fn effects(line: &Line, machine: &Machine) -> Vec<Effects> {
    let of = |inst| {
        let mut effects = Effects::of(machine, &line.sites, inst);
        if machine.info(inst.opcode).is(Properties::RETURNS) && inst.opcode != opcode::POPret {
            effects.reads |= unit(reg::lr);
        }
        effects
    };
    line.insts.iter().map(of).collect()
}

/// Which of the three may be live before each instruction.
pub(super) fn live_before(line: &Line, machine: &Machine, effects: &[Effects]) -> Option<Vec<Live>> {
    let mut before = vec![Live::default(); line.insts.len()];
    // For each label: what is live there, and whether this pass has relied on that.
    let mut labels: Table<Block, (Live, bool)> = Table::filled(Default::default(), line.label_count as usize);
    for _ in 0..MAX_PASSES {
        labels.iter_mut().for_each(|label| label.1 = false);
        let follow = |labels: &mut Table<Block, (Live, bool)>, live: Live, to: Block| {
            labels[to].1 = true;
            live.union(labels[to].0)
        };
        let addressed = line.resources.taken_addresses.iter();
        let addressed = addressed.fold(Live::default(), |live, &(_, to)| follow(&mut labels, live, to));
        let (mut live, mut settled) = (Live::default(), true);
        for (at, inst) in line.insts.iter().enumerate().rev() {
            let info = machine.info(inst.opcode);
            if inst.opcode == Opcode::LABEL {
                let (known, relied_on) = &mut labels[Block(inst.ops[0])];
                settled &= std::mem::replace(known, live) == live || !*relied_on;
            } else if inst.opcode == opcode::DATA {
                if let Data::Offsets(table) = &line.data[DataId(inst.ops[0])] {
                    live = table.targets.iter().fold(Live::default(), |live, &to| follow(&mut labels, live, to));
                }
            } else if info.is(Properties::BRANCH.with(Properties::RETURNS)) {
                // A jump through a table is glued to it, and so is each jump in a row of them to the next.
                if !falls_through(info, inst) && !inst.glued {
                    live = Live::default();
                }
                match reference_operand(info) {
                    _ if info.is(Properties::RETURNS) => {}
                    Some((operand, OperandKind::Label)) => live = follow(&mut labels, live, Block(inst.ops[operand])),
                    _ => live = live.union(addressed),
                }
            }
            live.step_back(&effects[at]);
            live.registers &= WATCHED;
            before[at] = live;
        }
        if settled {
            return Some(before);
        }
    }
    None
}
