//! Moves loads and slow arithmetic a little earlier, by what the core's record says of its pipeline.
//!
//! This runs before allocation, where only true dependences stand in the way. Each move is short, so that few values are
//! live for longer.

use crate::mir::{Function, Inst};
use crate::tables::{InstInfo, Machine, OperandKind, Properties, ValueType};

/// The most instructions that a load passes to stand beside another.
const MAX_DISTANCE: usize = 5;

pub(super) fn schedule(function: &mut Function, machine: &Machine) {
    let timing = machine.timing;
    for &block in &function.order {
        let insts = &mut function.blocks[block].insts;
        for at in 1..insts.len() {
            let info = machine.info(insts[at].opcode);
            let is_load = info.is(Properties::LOAD);
            let gives_float = matches!(
                info.operands.first().map(|first| first.kind),
                Some(OperandKind::Def(ValueType::F32 | ValueType::F64))
            );
            let latency = if is_load {
                timing.load_latency
            } else if gives_float {
                timing.float_latency
            } else {
                0
            };
            let joins = is_load && timing.pipelines_loads;
            if latency < 2 && !joins || !is_free(&insts[at], machine) {
                continue;
            }
            let feeds = |producer: &Inst, reader: &Inst| {
                let mut found = false;
                let written = || producer.written(machine.info(producer.opcode));
                reader.for_each_virtual_use(machine.info(reader.opcode), &function.sites, |read| {
                    found |= written().any(|own| own == read)
                });
                found
            };
            let passes = |other: &&Inst| {
                is_free(other, machine)
                    && !feeds(other, &insts[at])
                    && !(joins && machine.info(other.opcode).is(Properties::LOAD))
            };
            let room = insts[..at].iter().rev().take(MAX_DISTANCE).take_while(passes).count();
            let distance = if joins {
                let is_partner =
                    |other: &Inst| machine.info(other.opcode).is(Properties::LOAD) && !feeds(other, &insts[at]);
                if at > room && is_partner(&insts[at - room - 1]) { room } else { 0 }
            } else {
                let gap =
                    insts[at + 1..].iter().take(latency as usize - 1).position(|reader| feeds(&insts[at], reader));
                gap.map_or(0, |gap| room.min(latency as usize - 1 - gap))
            };
            insts[at - distance..=at].rotate_right(1);
        }
    }
}

/// Whether an instruction only computes or loads, without the flags.
fn is_free(inst: &Inst, machine: &Machine) -> bool {
    let info: &InstInfo = machine.info(inst.opcode);
    let uses_flags = inst.is_conditional() || info.is(Properties::READS_FLAGS.with(Properties::SETS_FLAGS));
    machine.is_removable(inst) && !uses_flags && info.reads.is_empty() && info.writes.is_empty()
}
