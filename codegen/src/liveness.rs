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
    #[inline]
    pub fn of(machine: &Machine, sites: &Table<SiteId, Site<Reg>>, inst: &Inst) -> Effects {
        let info = machine.info(inst.opcode);
        let (mut reads, mut writes) = (info.reads, info.writes);
        let mut add = |at: usize| {
            let units = machine.units(inst.reg(at));
            let if_in = |mask: u8| units & RegSet(u64::from(mask >> at & 1).wrapping_neg());
            (reads, writes) = (reads | if_in(info.uses), writes | if_in(info.defs));
        };
        (0..USUAL_OPERANDS).for_each(&mut add);
        members((info.uses | info.defs) >> USUAL_OPERANDS).for_each(|at| add(USUAL_OPERANDS + at));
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
        Effects { reads, writes, ..Effects::on_flags(machine, inst) }
    }

    /// The effects of `inst` on the flags alone.
    #[inline]
    pub fn on_flags(machine: &Machine, inst: &Inst) -> Effects {
        const WRITES_FLAGS: Properties = Properties::SETS_FLAGS.with(Properties::CLOBBERS_FLAGS).with(Properties::CALL);
        let (info, conditional) = (machine.info(inst.opcode), inst.is_conditional());
        let reads_flags = conditional || info.is(Properties::READS_FLAGS);
        Effects { reads_flags, writes_flags: info.is(WRITES_FLAGS), conditional, ..Effects::default() }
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
        if !effects.conditional {
            self.registers &= !effects.writes;
            self.flags &= !effects.writes_flags;
        }
        self.registers |= effects.reads;
        self.flags |= effects.reads_flags;
    }

    /// What is live in either.
    #[inline]
    pub fn union(self, other: Live) -> Live {
        Live { registers: self.registers | other.registers, flags: self.flags | other.flags }
    }

    fn without(self, other: Live) -> Live {
        Live { registers: self.registers & !other.registers, flags: self.flags && !other.flags }
    }
}

/// What is live at the start and end of each block.
#[derive(Clone, Debug)]
pub struct Liveness {
    live_in: Vec<Live>,
    live_out: Vec<Live>,
}

impl Liveness {
    /// Analyses the blocks of [`Function::order`].
    pub fn new(function: &Function, machine: &Machine) -> Liveness {
        Self::with(function, |inst| Effects::of(machine, &function.sites, inst))
    }

    /// Analyses the flags alone, which is quicker. No register is live in the result.
    pub fn of_flags(function: &Function, machine: &Machine) -> Liveness {
        Self::with(function, |inst| Effects::on_flags(machine, inst))
    }

    fn with(function: &Function, effects_of: impl Fn(&Inst) -> Effects) -> Liveness {
        let nothing = vec![Live::default(); function.blocks.len()];
        let (mut live_in, mut killed, live_out) = (nothing.clone(), nothing.clone(), nothing);
        let mut work = Vec::with_capacity(function.order.len());
        for &block in &function.order {
            let (live, killed) = (&mut live_in[block.index()], &mut killed[block.index()]);
            for inst in function.blocks[block].insts.iter().rev() {
                let effects = effects_of(inst);
                live.step_back(&effects);
                if !effects.conditional {
                    *killed = killed.union(Live { registers: effects.writes, flags: effects.writes_flags });
                }
            }
            if *live != Live::default() {
                work.push(block);
            }
        }
        let mut liveness = Liveness { live_in, live_out };
        if !work.is_empty() && function.order.iter().any(|&block| !function.blocks[block].edges.is_empty()) {
            liveness.propagate(function, &killed, work);
        }
        liveness
    }

    /// A block returns to `work` only when its set grows, which it can do at most once for each unit.
    fn propagate(&mut self, function: &Function, killed: &[Live], mut work: Vec<Block>) {
        let mut edges: Vec<(u32, Block)> = Vec::with_capacity(2 * function.order.len());
        for &block in &function.order {
            function.successors(block).for_each(|next| edges.push((next.0, block)));
        }
        let predecessors = crate::cfg::Groups::new(function.blocks.len(), &edges);
        while let Some(block) = work.pop() {
            let live = self.live_in[block.index()];
            for &before in predecessors.of(block.index()) {
                let at = before.index();
                self.live_out[at] = self.live_out[at].union(live);
                let grown = self.live_in[at].union(live.without(killed[at]));
                if std::mem::replace(&mut self.live_in[at], grown) != grown {
                    work.push(before);
                }
            }
        }
    }

    /// What is live before the first instruction of `block`.
    #[inline]
    pub fn live_in(&self, block: Block) -> Live {
        self.live_in[block.index()]
    }

    /// What is live after the last instruction of `block`.
    #[inline]
    pub fn live_out(&self, block: Block) -> Live {
        self.live_out[block.index()]
    }
}
