//! Checks that the flags, and after allocation each register, hold something on every path to a read.
//!
//! A conditional instruction counts as writing its outputs and as clobbering nothing, since its neighbour may have the
//! opposite condition. A push may hold registers as padding, so its list is not checked.

use super::{Failure, Given, Stage};
use crate::entity::{Entity, Table};
use crate::liveness::{Effects, Live};
use crate::mir::{Block, Exit, Function, Inst, Opcode, Place, Reg, RegSet, Role, SiteId};
use crate::tables::{Machine, Properties};

/// What defines registers without an instruction to show for it, once allocation has removed each `RECEIVE`.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    /// The registers in which the function gets arguments.
    pub arguments: RegSet,
    /// The registers in which each site gives results.
    pub results: Table<SiteId, RegSet>,
    /// Registers that stand for an `undef` somewhere, and so may be read at any time.
    pub undefined: RegSet,
}

impl Definitions {
    /// Notes the `RECEIVE`s of a function that is about to be allocated.
    pub fn before_allocation(function: &Function, machine: &Machine) -> Definitions {
        let received = |inst: Option<&Inst>| {
            let site = inst.filter(|inst| inst.opcode == Opcode::RECEIVE).map(|inst| &function.sites[inst.site()]);
            site.into_iter().flat_map(|site| &site.operands).fold(RegSet::EMPTY, |all, operand| match operand.place {
                Place::Fixed(register) => all | machine.units(register.into()),
                _ => all,
            })
        };
        let at_start = |block: Block| received(function.blocks[block].insts.first());
        let mut results = Table::filled(RegSet::EMPTY, function.sites.len());
        let mut operands = function.sites.iter().flat_map(|site| &site.operands);
        let mut undefined =
            if operands.any(|operand| operand.value == Reg::NONE) { RegSet::ALL } else { RegSet::EMPTY };
        for &block in &function.order {
            let data = &function.blocks[block];
            for (index, inst) in data.insts.iter().enumerate() {
                if inst.opcode != Opcode::RECEIVE && machine.info(inst.opcode).is(Properties::CALL) {
                    let successors = function.successors(block);
                    let onward = successors.filter(|_| data.exit == Exit::Site && index + 1 == data.insts.len());
                    results[inst.site()] =
                        onward.fold(received(data.insts.get(index + 1)), |all, to| all | at_start(to));
                }
            }
            if data.edges.iter().any(|edge| edge.args.contains(&Reg::NONE)) {
                undefined = RegSet::ALL;
            }
        }
        Definitions { arguments: at_start(Block(0)), results, undefined }
    }

    /// Narrows [`Definitions::undefined`] to the registers that the allocator chose, whose reads its own checker proves.
    pub fn after_allocation(function: &mut Function, machine: &Machine, given: Given) {
        let mut read = RegSet::EMPTY;
        visit_undefined_reads(function, machine, given, |_, _, undefined| read |= undefined.registers);
        function.definitions.undefined &= read & !given.always;
    }

    /// The registers in which `site` gives results.
    pub fn results_of(&self, site: SiteId) -> RegSet {
        self.results.get(site.index()).copied().unwrap_or_default()
    }
}

pub(super) fn check(function: &Function, machine: &Machine, stage: Stage, given: Given) -> Result<(), Failure> {
    let checked =
        if stage == Stage::Selected { RegSet::EMPTY } else { !(function.definitions.undefined | given.always) };
    let mut failure = None;
    visit_undefined_reads(function, machine, given, |block, index, undefined| {
        let mut registers = machine.tables.registers.iter();
        let message = match registers.find(|register| register.units.meets(undefined.registers & checked)) {
            Some(register) => format!("{} is read where it is undefined", register.name),
            None if undefined.flags => "the flags are read where they are undefined".into(),
            None => return,
        };
        failure.get_or_insert(Failure::at(block, index, message));
    });
    failure.map_or(Ok(()), Err)
}

/// Moves `undefined` from before an instruction to after it, and gives the part of it that the instruction reads.
fn step(function: &Function, machine: &Machine, inst: &Inst, undefined: &mut Live) -> Live {
    let (info, effects) = (machine.info(inst.opcode), Effects::of(machine, &function.sites, inst));
    let is_push = info.has_list && info.is(Properties::STORE) && !info.writes.is_empty();
    let reads = if is_push { info.reads } else { effects.reads };
    let read = Live { registers: undefined.registers & reads, flags: undefined.flags && effects.reads_flags };
    let mut defined = effects.writes;
    if info.is(Properties::CALL) && !effects.conditional {
        let site = &function.sites[inst.site()];
        let outputs = site.operands.iter().filter(|operand| operand.role != Role::Use);
        let results = function.definitions.results_of(inst.site());
        let lost = site.clobbers & !outputs.fold(results, |all, output| all | machine.units(output.value));
        (undefined.registers, defined) = (undefined.registers | lost, defined & !lost | results);
    }
    undefined.registers &= !defined;
    if info.is(Properties::SETS_FLAGS) || effects.writes_flags && !effects.conditional {
        undefined.flags = !info.is(Properties::SETS_FLAGS);
    }
    read
}

/// Calls `visit` with each instruction that reads something undefined, and with what that is.
fn visit_undefined_reads(
    function: &Function,
    machine: &Machine,
    given: Given,
    mut visit: impl FnMut(Block, usize, Live),
) {
    let mut entries: Table<Block, Option<Live>> = Table::filled(None, function.blocks.len());
    entries[Block(0)] = Some(Live { registers: !(given.at_entry | function.definitions.arguments), flags: true });
    // A block returns to the list only when its set grows, which it can do at most once for each unit.
    let mut work = vec![Block(0)];
    while let Some(block) = work.pop() {
        let mut undefined = entries[block].unwrap_or_default();
        for inst in &function.blocks[block].insts {
            step(function, machine, inst, &mut undefined);
        }
        for next in function.successors(block) {
            let joined = Some(undefined.union(entries[next].unwrap_or_default()));
            if std::mem::replace(&mut entries[next], joined) != joined {
                work.push(next);
            }
        }
    }
    for &block in &function.order {
        let mut undefined = entries[block].unwrap_or_default();
        for (index, inst) in function.blocks[block].insts.iter().enumerate() {
            let read = step(function, machine, inst, &mut undefined);
            if read != Live::default() {
                visit(block, index, read);
            }
        }
    }
}
