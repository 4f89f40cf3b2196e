//! Follows which registers and spill slots hold equal words, to drop or cheapen copies, reloads and constants.
//!
//! Knowledge flows forward along edges, and a join keeps what all its predecessors agree on. A loop's header starts
//! from nothing. An edge whose numbers decide the test that it leads to goes past that test, so a loop that surely runs
//! is tested at its foot only. A copy that loses its last reader here is left for `remove_dead`.

use rustc_hash::FxHashMap;

use super::size_of;
use crate::entity::Table;
use crate::liveness::Effects;
use crate::mir::{Block, Cond, Exit, Function, Inst, Operands, PhysReg, Reg, RegSet, Slot, SlotKind};
use crate::tables::{Machine, OperandKind, Properties, Registers, members};

/// The registers that are followed: the first so many, which must be words with one unit each.
const TRACKED: usize = 16;
/// The most spill slots that are remembered.
const SLOTS: usize = 4;

/// What only the target can say about its instructions.
pub trait Knowledge {
    /// The number that an instruction without inputs puts in its output.
    fn constant(&self, inst: &Inst) -> Option<u32>;

    /// The register and the number that are equal when `condition` holds after the instruction that set the flags.
    fn equality(&self, setter: &Inst, condition: Cond) -> Option<(PhysReg, u32)>;

    /// Whether `condition` holds after an instruction that only sets the flags, if the registers' numbers decide that.
    fn outcome(&self, setter: &Inst, condition: Cond, number_in: &dyn Fn(Reg) -> Option<u32>) -> Option<bool>;

    /// A smaller way to get `wanted` into the output of `inst`, from a register that holds the number `known`.
    fn derive(&self, inst: &Inst, wanted: u32, from: PhysReg, known: u32) -> Option<Inst>;
}

/// Equal words have equal identities. A number's has it in the low half and 1 in the high half; 0 is none.
type Identity = u64;
const NUMBER: Identity = 1 << 32;

#[derive(Clone, Copy)]
struct State {
    registers: [Identity; TRACKED],
    /// For each register, the one that its word was first in. A reader is better off with that one.
    sources: [u8; TRACKED],
    slots: [(Slot, Identity); SLOTS],
}

struct Follower<'a> {
    machine: &'a Machine,
    target: &'a dyn Registers,
    knowledge: &'a dyn Knowledge,
    usable: RegSet,
    /// The opcodes that store and load a spilled word.
    spill: Inst,
    reload: Inst,
    next: Identity,
    addresses: FxHashMap<(u16, Operands), Identity>,
    state: State,
}

/// Runs the pass. `usable` are the word registers that the allocator gives out.
pub fn reuse_values(function: &mut Function, machine: &Machine, target: &dyn Registers, knowledge: &dyn Knowledge) {
    let order = target.allocation_order(crate::tables::ValueType::I32);
    let usable = order.iter().fold(RegSet::EMPTY, |all, &register| all | machine.units(register.into()));
    let blank = State { registers: [0; TRACKED], sources: [0; TRACKED], slots: [(Slot(0), 0); SLOTS] };
    let mut follower = Follower {
        machine,
        target,
        knowledge,
        usable: usable & RegSet((1 << TRACKED) - 1),
        spill: target.spill(Slot(0), order[0], Default::default()),
        reload: target.reload(order[0], Slot(0), Default::default()),
        next: 2 * NUMBER,
        addresses: FxHashMap::default(),
        state: blank,
    };
    let mut awaited = super::entry_counts(function);
    // Indices into `states`, which holds only those of blocks that are waiting.
    let mut entries: Table<Block, Option<u32>> = Table::filled(None, function.blocks.len());
    let (mut states, mut unused): (Vec<State>, Vec<u32>) = Default::default();
    let mut shortcuts = Vec::new();
    for index in 0..function.order.len() {
        let block = function.order[index];
        unused.extend(entries[block]);
        follower.state = *entries[block].filter(|_| awaited[block] == 0).map_or(&blank, |at| &states[at as usize]);
        awaited[block] = super::PINNED;
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.retain_mut(|inst| follower.instruction(function, inst));
        let data = &function.blocks[block];
        for (position, edge) in data.edges.iter().enumerate() {
            let (mut state, mut learnt) = (&follower.state, None);
            if let (Exit::Branch, [.., setter, branch]) = (data.exit, &insts[..])
                && branch.is_conditional()
                && let Some((register, number)) =
                    knowledge.equality(setter, if position == 0 { branch.cond } else { branch.cond.inverse() })
            {
                let learnt = learnt.insert(*state);
                learnt.learn_number(register, number);
                state = learnt;
            }
            let next = &function.blocks[edge.target];
            if let (Exit::Jump | Exit::Branch, Exit::Branch, [setter, branch]) = (data.exit, next.exit, &next.insts[..])
                && branch.is_conditional()
                && let Some(is_taken) = knowledge.outcome(setter, branch.cond, &|register| state.number_in(register))
            {
                shortcuts.push(((block, position), usize::from(!is_taken)));
            }
            if awaited[edge.target] >= super::PINNED / 2 {
                continue;
            }
            awaited[edge.target] -= 1;
            match entries[edge.target] {
                Some(at) => states[at as usize].meet(state),
                None => {
                    let at = unused.pop().unwrap_or(states.len() as u32);
                    match states.get_mut(at as usize) {
                        Some(place) => *place = *state,
                        None => states.push(*state),
                    }
                    entries[edge.target] = Some(at);
                }
            }
        }
        function.blocks[block].insts = insts;
    }
    super::jumps::take_shortcuts(function, &shortcuts);
}

impl State {
    fn number_in(&self, register: Reg) -> Option<u32> {
        let identity = *self.registers.get(register.0 as usize)?;
        (identity & !Identity::from(u32::MAX) == NUMBER).then_some(identity as u32)
    }

    #[inline]
    fn holders(&self, identity: Identity) -> RegSet {
        RegSet(self.registers.iter().rfold(0, |set, &held| set << 1 | u64::from(held == identity)))
    }

    fn meet(&mut self, other: &State) {
        for (own, other) in self.registers.iter_mut().zip(other.registers) {
            *own = if *own == other { other } else { 0 };
        }
        self.slots.iter_mut().filter(|slot| !other.slots.contains(slot)).for_each(|slot| slot.1 = 0);
    }

    fn learn_number(&mut self, register: PhysReg, number: u32) {
        let Some(&old) = self.registers.get(register.0 as usize) else { return };
        self.registers
            .iter_mut()
            .filter(|held| old != 0 && **held == old)
            .for_each(|held| *held = NUMBER | Identity::from(number));
        self.registers[register.0 as usize] = NUMBER | Identity::from(number);
    }

    fn remember(&mut self, slot: Slot, identity: Identity) {
        let at = self.slots.iter().position(|known| known.0 == slot).unwrap_or(SLOTS - 1);
        self.slots[..=at].rotate_right(1);
        self.slots[0] = (slot, identity);
    }
}

impl Follower<'_> {
    #[inline]
    fn tracked(&self, register: Reg) -> Option<usize> {
        (register.0 < TRACKED as u32 && self.usable.0 >> register.0 & 1 != 0).then_some(register.0 as usize)
    }

    fn fresh(&mut self) -> Identity {
        self.next += 1;
        self.next
    }

    fn identity(&mut self, register: usize) -> Identity {
        if self.state.registers[register] == 0 {
            (self.state.registers[register], self.state.sources[register]) = (self.fresh(), register as u8);
        }
        self.state.registers[register]
    }

    /// The spill slot of an instruction that is `model` but for its registers.
    fn spill_slot(&self, function: &Function, inst: &Inst, model: &Inst) -> Option<Slot> {
        let slot = (inst.opcode == model.opcode).then(|| inst.reg(1).slot())??;
        (function.resources.slots[slot].kind == SlotKind::Spill).then_some(slot)
    }

    /// Improves one instruction and follows it. Tells whether it is still needed.
    #[inline]
    fn instruction(&mut self, function: &Function, inst: &mut Inst) -> bool {
        let info = self.machine.info(inst.opcode);
        self.choose_inputs(inst);
        let output = self.tracked(inst.reg(0)).filter(|_| info.defs == 1 && !inst.is_conditional());
        let Some((output, identity)) = output.and_then(|output| Some((output, self.result(function, inst)?))) else {
            if let Some(slot) =
                members(info.uses).find_map(|at| inst.reg(at).slot()).filter(|_| info.is(Properties::STORE))
            {
                let stored = self.spill_slot(function, inst, &self.spill).and(self.tracked(inst.reg(0)));
                let identity = stored.map_or(0, |register| self.identity(register));
                if identity != 0 && self.state.slots.contains(&(slot, identity)) {
                    return false;
                }
                if function.resources.slots[slot].kind == SlotKind::Spill {
                    self.state.remember(slot, identity);
                }
            }
            let written = Effects::of(self.machine, &function.sites, inst).writes & self.usable;
            written.units().for_each(|register| self.state.registers[register] = 0);
            if function.resources.returns_twice && info.is(Properties::CALL) {
                (self.state.registers, self.state.slots) = ([0; TRACKED], [(Slot(0), 0); SLOTS]);
            }
            return true;
        };
        if self.state.registers[output] == identity {
            return false;
        }
        let mut source = output as u8;
        if info.is(Properties::COPY) {
            let from = inst.ops[1] as usize;
            let first = self.state.sources[from];
            source = if self.state.registers[first as usize] == identity { first } else { from as u8 };
        } else {
            self.cheapen(inst, identity);
        }
        (self.state.registers[output], self.state.sources[output]) = (identity, source);
        true
    }

    /// The identity of what a copy, a reload or a constant gives.
    #[inline]
    fn result(&mut self, function: &Function, inst: &Inst) -> Option<Identity> {
        let info = self.machine.info(inst.opcode);
        if info.is(Properties::COPY) {
            return self.tracked(inst.reg(1)).map(|from| self.identity(from));
        }
        if let Some(slot) = self.spill_slot(function, inst, &self.reload) {
            let known = self.state.slots.iter().find(|known| known.0 == slot && known.1 != 0).map(|known| known.1);
            let identity = known.unwrap_or_else(|| self.fresh());
            self.state.remember(slot, identity);
            return Some(identity);
        }
        let is_argument = function.resources.arguments_are_constant
            && !inst.access.volatile
            && members(info.uses).any(|at| {
                inst.reg(at).slot().is_some_and(|slot| function.resources.slots[slot].kind == SlotKind::Incoming)
            });
        let is_constant = members(info.uses).all(|at| {
            inst.reg(at).slot().is_some_and(|slot| function.resources.slots[slot].kind != SlotKind::Outgoing)
        }) && (is_argument || !info.is(Properties::LOAD))
            && !info.is(Properties::READS_FLAGS.with(Properties::SETS_FLAGS))
            && info.reads.is_empty()
            && info.writes.is_empty()
            && self.machine.is_removable(inst);
        if !is_constant {
            return None;
        }
        if let Some(number) = self.knowledge.constant(inst) {
            return Some(NUMBER | Identity::from(number));
        }
        let (mut operands, fresh) = (inst.ops, self.fresh());
        operands[0] = 0;
        Some(*self.addresses.entry((inst.opcode.0, operands)).or_insert(fresh))
    }

    /// Replaces a reload or a constant by a copy or a short step from another register.
    fn cheapen(&mut self, inst: &mut Inst, identity: Identity) {
        let (info, Some(output)) = (self.machine.info(inst.opcode), inst.reg(0).physical()) else { return };
        let holders = || self.usable.units().map(|register| (PhysReg(register as u8), self.state.registers[register]));
        if let Some((holder, _)) = holders().find(|&(_, held)| held == identity) {
            let copy = self.target.copy(output, holder, inst.origin);
            if info.cycles > 1 || size_of(self.machine, &copy) < size_of(self.machine, inst) {
                *inst = copy;
            }
        } else if identity & !Identity::from(u32::MAX) == NUMBER && identity as u32 > u32::from(u8::MAX) {
            let mut numbers = holders().filter(|&(_, held)| held & !Identity::from(u32::MAX) == NUMBER);
            let derived =
                numbers.find_map(|(from, held)| self.knowledge.derive(inst, identity as u32, from, held as u32));
            *inst = derived.unwrap_or(*inst);
        }
    }

    /// Reads each input from the register that makes the instruction smallest, or else from where it first was.
    #[inline]
    fn choose_inputs(&mut self, inst: &mut Inst) {
        let info = self.machine.info(inst.opcode);
        for at in members(info.uses) {
            let Some(register) = self.tracked(inst.reg(at)) else { continue };
            let identity = self.state.registers[register];
            if identity == 0 || matches!(info.operands[at].kind, OperandKind::Tied(_)) || info.is(Properties::CALL) {
                continue;
            }
            let others = self.state.holders(identity) & self.usable & !RegSet(1 << register);
            // An output that is written early, or written back, must stay apart from the inputs.
            if others.is_empty()
                || info.defs.count_ones() > 1
                || info.operands.iter().any(|o| matches!(o.kind, OperandKind::EarlyDef(_)))
            {
                continue;
            }
            let source = self.state.sources[register] as usize;
            let rank = |choice: usize| {
                let mut changed = *inst;
                changed.ops[at] = choice as u32;
                size_of(self.machine, &changed).map(|size| (size, choice != source, choice != register, choice))
            };
            if let Some(own) = rank(register) {
                inst.ops[at] = others.units().filter_map(rank).fold(own, Ord::min).3 as u32;
                // A size is that of the better order of operands, which may be the only one with a form.
                if let Some((a, b)) = info.commutes.filter(|_| self.machine.fitting_forms(inst, false) == 0) {
                    inst.ops.swap(a.into(), b.into());
                }
            }
        }
    }
}
