//! Which registers and flags are live in allocated code.
//!
//! A conditional instruction reads the flags and kills nothing. A form that merely `clobbers_flags` is not a write, as
//! it is chosen only where the flags are dead. A return reads what its site and its record name, and no more: registers
//! that hold the caller's values are not live unless an instruction reads them.

use crate::entity::{Entity, Table};
use crate::mir::{Block, Function, Inst, PhysReg, Reg, RegSet, Role, Site, SiteId};
use crate::tables::{Machine, OperandKind, Properties, members};

/// So many operands are looked at without a branch for each, as they vary too much to predict.
const USUAL_OPERANDS: usize = 3;

/// What an instruction reads and writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// The registers that it reads.
    pub reads: RegSet,
    /// The registers that it may write, a call's clobbers included.
    pub writes: RegSet,
    /// It reads the flags, or has a condition.
    pub reads_flags: bool,
    /// It may write the flags.
    pub writes_flags: bool,
    /// Its writes happen only if its condition holds.
    pub conditional: bool,
}

impl Effects {
    /// The effects of `inst`, whose function has `sites`. Virtual registers and slots are left out.
    #[inline(always)]
    pub fn of(machine: &Machine, sites: &Table<SiteId, Site<Reg>>, inst: &Inst) -> Effects {
        let info = machine.info(inst.opcode);
        let (mut reads, mut writes) = (info.reads, info.writes);
        for at in 0..USUAL_OPERANDS {
            let units = machine.units(inst.reg(at));
            let if_in = |mask: u8| units & RegSet(u64::from(mask >> at & 1).wrapping_neg());
            (reads, writes) = (reads | if_in(info.uses), writes | if_in(info.defs));
        }
        if ((info.uses | info.defs) >> USUAL_OPERANDS != 0) | info.has_list | info.is(Properties::CALL) {
            let more = Effects::rarer_units(machine, sites, inst);
            (reads, writes) = (reads | more.0, writes | more.1);
        }
        Effects { reads, writes, ..Effects::on_flags(machine, inst) }
    }

    /// What later operands, lists and a site read and write.
    #[inline(never)]
    fn rarer_units(machine: &Machine, sites: &Table<SiteId, Site<Reg>>, inst: &Inst) -> (RegSet, RegSet) {
        let info = machine.info(inst.opcode);
        let later = |mask: u8| {
            let units = members(mask >> USUAL_OPERANDS).map(|at| machine.units(inst.reg(USUAL_OPERANDS + at)));
            units.fold(RegSet::EMPTY, |all, units| all | units)
        };
        let (mut reads, mut writes) = (later(info.uses), later(info.defs));
        if info.has_list {
            for (operand, &mask) in info.operands.iter().zip(&inst.ops) {
                match operand.kind {
                    OperandKind::UseList(first) => reads |= list_units(machine, first, mask),
                    OperandKind::DefList(first) => writes |= list_units(machine, first, mask),
                    _ => {}
                }
            }
        }
        if info.is(Properties::CALL) {
            let site = &sites[inst.site()];
            writes |= site.clobbers;
            for operand in &site.operands {
                let set = if operand.role == Role::Use { &mut reads } else { &mut writes };
                *set |= machine.units(operand.value);
            }
        }
        (reads, writes)
    }

    /// The effects of `inst` on the flags alone.
    #[inline]
    pub fn on_flags(machine: &Machine, inst: &Inst) -> Effects {
        const WRITES_FLAGS: Properties = Properties::SETS_FLAGS.with(Properties::CLOBBERS_FLAGS).with(Properties::CALL);
        let (info, conditional) = (machine.info(inst.opcode), inst.is_conditional());
        let reads_flags = conditional | info.is(Properties::READS_FLAGS);
        Effects { reads_flags, writes_flags: info.is(WRITES_FLAGS), conditional, ..Effects::default() }
    }

    /// What it surely overwrites.
    #[inline]
    fn killed(&self) -> Live {
        let registers = self.writes & RegSet(u64::from(self.conditional).wrapping_sub(1));
        Live { registers, flags: self.writes_flags & !self.conditional }
    }
}

/// The units of a list operand, a mask by number in the bank that starts with `first`.
pub fn list_units(machine: &Machine, first: PhysReg, mask: u32) -> RegSet {
    let units = |number: usize| machine.tables.registers[first.0 as usize + number].units;
    members(mask).map(units).fold(RegSet::EMPTY, |all, units| all | units)
}

/// What is live at one point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Live {
    /// The units whose values may still be read.
    pub registers: RegSet,
    /// The flags may still be read.
    pub flags: bool,
}

impl Live {
    /// Moves from after an instruction to before it.
    #[inline]
    pub fn step_back(&mut self, effects: &Effects) {
        *self = self.without(effects.killed()).union(Live { registers: effects.reads, flags: effects.reads_flags });
    }

    /// What is live in either.
    #[inline]
    pub fn union(self, other: Live) -> Live {
        Live { registers: self.registers | other.registers, flags: self.flags | other.flags }
    }

    #[inline]
    fn without(self, other: Live) -> Live {
        Live { registers: self.registers & !other.registers, flags: self.flags & !other.flags }
    }
}

/// What is live at the start and end of each block.
#[derive(Clone, Debug)]
pub struct Liveness {
    blocks: Table<Block, Summary>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    live_in: Live,
    killed: Live,
    live_out: Live,
}

impl Liveness {
    /// Analyses the blocks of [`Function::order`].
    pub fn new(function: &Function, machine: &Machine) -> Liveness {
        Self::with(
            function,
            #[inline(always)]
            |inst| Effects::of(machine, &function.sites, inst),
        )
    }

    /// Analyses the flags alone, which is quicker. No register is live in the result.
    pub fn of_flags(function: &Function, machine: &Machine) -> Liveness {
        Self::with(function, |inst| Effects::on_flags(machine, inst))
    }

    fn with(function: &Function, effects_of: impl Fn(&Inst) -> Effects) -> Liveness {
        let mut blocks = Table::filled(Summary::default(), function.blocks.len());
        let (mut is_any_live, mut edge_count) = (false, 0);
        for &block in &function.order {
            let (mut live, mut killed) = (Live::default(), Live::default());
            for inst in function.blocks[block].insts.iter().rev() {
                let effects = effects_of(inst);
                live.step_back(&effects);
                killed = killed.union(effects.killed());
            }
            blocks[block] = Summary { live_in: live, killed, live_out: Live::default() };
            is_any_live |= live != Live::default();
            edge_count += function.blocks[block].edges.len();
        }
        let mut liveness = Liveness { blocks };
        if is_any_live && edge_count != 0 {
            liveness.propagate(function, edge_count);
        }
        liveness
    }

    /// A block returns to `work` only when its set grows, which it can do at most once for each unit.
    fn propagate(&mut self, function: &Function, edge_count: usize) {
        let mut work = function.order.clone();
        work.retain(|&block| self.live_in(block) != Live::default());
        let mut edges: Vec<(u32, Block)> = Vec::with_capacity(edge_count);
        for &block in &function.order {
            function.successors(block).for_each(|next| edges.push((next.0, block)));
        }
        let predecessors = crate::cfg::Groups::new(function.blocks.len(), &edges);
        while let Some(block) = work.pop() {
            let live = self.live_in(block);
            for &before in predecessors.of(block.index()) {
                let Summary { live_in, killed, live_out } = &mut self.blocks[before];
                *live_out = live_out.union(live);
                let grown = live_in.union(live.without(*killed));
                if std::mem::replace(live_in, grown) != grown {
                    work.push(before);
                }
            }
        }
    }

    /// What is live before the first instruction of `block`.
    #[inline]
    pub fn live_in(&self, block: Block) -> Live {
        self.blocks[block].live_in
    }

    /// What is live after the last instruction of `block`.
    #[inline]
    pub fn live_out(&self, block: Block) -> Live {
        self.blocks[block].live_out
    }
}
