//! Moves each selected value towards its real users, and removes those that have none.
//!
//! Emission puts a value where the input had it, though many of its users may have folded it in. Going backwards, all
//! the users of an instruction are known when it is met, so it can move to the block that dominates them.

use crate::cfg::{Cfg, Groups, Loops};
use crate::entity::{Entity, Table};
use crate::mir::{Block, Function, Inst, Opcode, Reg};
use crate::tables::{Goal, InstInfo, Machine, Properties, members};

/// Frequencies that differ by this factor are equal but for rounding.
const ROUNDING: f32 = 1.01;

struct Sinker<'a> {
    machine: &'a Machine,
    cfg: &'a Cfg<Block>,
    loops: &'a Loops<Block>,
    frequencies: Table<Block, f32>,
    is_constant: Vec<bool>,
    /// For each virtual register, the lowest block that dominates its users.
    users: Vec<Option<Block>>,
}

pub(super) fn sink(function: &mut Function, machine: &Machine, cfg: &Cfg<Block>, loops: &Loops<Block>) {
    let mut is_constant = vec![false; function.types.len()];
    function
        .constants
        .iter()
        .filter_map(|inst| inst.reg(0).virtual_index())
        .for_each(|index| is_constant[index] = true);
    let frequencies = function.blocks.iter().map(|block| block.frequency).collect();
    let mut sinker = Sinker { machine, cfg, loops, frequencies, is_constant, users: vec![None; function.types.len()] };
    let mut moved = Vec::new();
    for &block in function.order.iter().rev() {
        let data = &mut function.blocks[block];
        data.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| sinker.note_use(arg, block));
        let (mut kept, mut flags_live) = (data.insts.len(), false);
        for at in (0..data.insts.len()).rev() {
            let inst = &data.insts[at];
            let info = machine.info(inst.opcode);
            let (sets_flags, reads_flags) =
                (info.is(Properties::SETS_FLAGS), inst.is_conditional() || info.is(Properties::READS_FLAGS));
            let mut home = block;
            if machine.is_removable(inst) && info.writes.is_empty() && !(sets_flags && flags_live) {
                let Some(users) =
                    inst.written(info).filter_map(|register| sinker.users_of(register, block)).reduce(|_, _| block)
                else {
                    continue;
                };
                if users != block && !reads_flags && !info.is(Properties::LOAD) && info.reads.is_empty() {
                    home = sinker.better_block(inst, info, block, users);
                }
            }
            inst.for_each_virtual_use(info, &function.sites, |register| sinker.note_use(register, home));
            if home != block {
                moved.push((home.0, *inst));
                continue;
            }
            flags_live = flags_live && !sets_flags || reads_flags;
            kept -= 1;
            data.insts[kept] = data.insts[at];
        }
        data.insts.drain(..kept);
    }
    function.constants.retain(|constant| sinker.users_of(constant.reg(0), Block(0)).is_some());
    if !moved.is_empty() {
        let moved = Groups::new(function.blocks.len(), &moved);
        for &block in function.order.iter().filter(|block| !moved.of(block.index()).is_empty()) {
            let insts = &mut function.blocks[block].insts;
            let start = usize::from(insts.first().is_some_and(|first| first.opcode == Opcode::RECEIVE));
            insts.splice(start..start, moved.of(block.index()).iter().rev().copied());
        }
    }
}

impl Sinker<'_> {
    #[inline]
    fn note_use(&mut self, register: Reg, block: Block) {
        if let Some(index) = register.virtual_index() {
            let known = self.users[index].filter(|&known| known != block && !self.is_constant[index]);
            self.users[index] = Some(known.map_or(block, |known| self.cfg.common_dominator(known, block)));
        }
    }

    /// A physical register counts as used `here`.
    #[inline]
    fn users_of(&self, register: Reg, here: Block) -> Option<Block> {
        register.virtual_index().map_or(Some(here), |index| self.users[index])
    }

    /// The best block from `home` down to `users`, never in a loop that `home` is not in.
    fn better_block(&self, inst: &Inst, info: &InstInfo, home: Block, mut users: Block) -> Block {
        while let Some(inner) = self.loops.of(users).filter(|&inner| !self.loops.contains(inner, home)) {
            users = self.cfg.dominator(self.loops.loops[inner].header);
        }
        let is_variable = |&at: &usize| inst.reg(at).virtual_index().is_some_and(|index| !self.is_constant[index]);
        // One that reads several registers keeps more values live by moving, which only saved cycles can pay for.
        let may_move = self.machine.goal == Goal::Speed || members(info.uses).filter(is_variable).count() < 2;
        if may_move && self.frequencies[users] <= self.frequencies[home] * ROUNDING { users } else { home }
    }
}
