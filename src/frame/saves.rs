//! Which registers a function saves, and so the size of its frame.

use smallvec::SmallVec;
use thenar_codegen::entity::Table;
use thenar_codegen::liveness::{Effects, list_units};
use thenar_codegen::mir::{Block, Exit, Function, PhysReg, RegSet, SiteKind, Slot};
use thenar_codegen::tables::{Goal, Properties, members};

use super::sequence::Sequence;
use super::slots::Slots;
use super::*;

/// An upper estimate of what one Thumb-1 instruction, block or table entry can become, in bytes.
const WORST_THUMB1_BYTES: u64 = 16;

/// How far Thumb-1's `b` reaches. Beyond that, `bl` is used and overwrites lr.
const THUMB1_JUMP_REACH: u64 = 2046;

/// d16-d31 and d0-d15, as lists. One instruction pushes at most 16 doubles.
const HALVES_OF_BANK: [u32; 2] = [0xffff_0000, 0x0000_ffff];

/// What the allocated code asks of the frame.
pub(super) struct Demands {
    /// The registers whose values at the entry are lost on a way back to the caller.
    written: RegSet,
    /// It calls, or runs code that may.
    calls: bool,
    /// An upper estimate of its size as Thumb-1 code.
    worst_bytes: u64,
    /// The blocks that return or call in tail position.
    pub exits: SmallVec<Block, 4>,
    tail_calls: usize,
    /// At some exit, r0-r3 all hold values.
    crowded_exit: bool,
    pub slot_uses: Table<Slot, u32>,
    pub blocks_with_slots: Vec<Block>,
}

impl Demands {
    pub fn of(function: &Function, frame: &Frame<'_>) -> Demands {
        let machine = &frame.subtarget.machine;
        let mut demands = Demands {
            written: RegSet::EMPTY,
            calls: false,
            worst_bytes: 0,
            exits: SmallVec::new(),
            tail_calls: 0,
            crowded_exit: false,
            slot_uses: Table::filled(0, function.resources.slots.len()),
            blocks_with_slots: Vec::new(),
        };
        for &block in &function.order {
            let data = &function.blocks[block];
            let (mut written, mut has_slots, mut leaves) = (RegSet::EMPTY, false, false);
            for inst in &data.insts {
                let (info, effects) = (machine.info(inst.opcode), Effects::of(machine, &function.sites, inst));
                for slot in members(info.uses).filter_map(|at| inst.reg(at).slot()) {
                    demands.slot_uses[slot] += 1;
                    has_slots = true;
                }
                if inst.opcode == opcode::SPACE {
                    demands.worst_bytes += u64::from(inst.ops[0]);
                }
                if info.is(Properties::CALL) {
                    let site = &function.sites[inst.site()];
                    for slot in site.operands.iter().filter_map(|operand| operand.value.slot()) {
                        demands.slot_uses[slot] += 1;
                    }
                    match site.kind {
                        SiteKind::Leave => {
                            leaves = true;
                            demands.tail_calls += usize::from(inst.opcode != opcode::RET);
                            demands.crowded_exit |= effects.reads.contains(ARGUMENTS);
                            continue;
                        }
                        SiteKind::Call | SiteKind::NoReturnCall => written |= unit(reg::lr),
                        SiteKind::Target(index) => {
                            let embedded = &function.resources.embedded[index as usize];
                            demands.worst_bytes += u64::from(embedded.worst_bytes);
                            embedded.slots().for_each(|slot| demands.slot_uses[slot] += 1);
                            if !embedded.calls {
                                written |= effects.writes;
                                continue;
                            }
                        }
                        SiteKind::Receive => continue,
                    }
                    demands.calls = true;
                }
                written |= effects.writes;
            }
            if data.exit != Exit::End || leaves || frame.unwinds {
                demands.written |= written;
            }
            if let Exit::Table(table) = data.exit {
                let all_far = frame.subtarget.has(predicate::ExecuteOnly);
                let entries = function.resources.tables[table].len() as u64;
                demands.worst_bytes += if all_far { THUMB1_JUMP_REACH } else { entries * WORST_THUMB1_BYTES };
            }
            demands.worst_bytes += (data.insts.len() as u64 + 1) * WORST_THUMB1_BYTES;
            demands.exits.extend(leaves.then_some(block));
            demands.blocks_with_slots.extend(has_slots.then_some(block));
        }
        demands
    }
}

/// The parts of a frame, from the top.
#[derive(Clone, Copy, Default)]
pub(super) struct Saves {
    /// The bytes of the home area.
    pub home: u32,
    /// The registers of the first push.
    pub core: RegSet,
    /// High registers that are pushed after the frame pointer is set.
    pub high: RegSet,
    /// FPSCR and FPEXC are pushed.
    pub status: bool,
    /// A run of doubles in each half of the bank, as a list operand.
    pub doubles: u32,
    /// The bytes of slots and padding.
    pub locals: u32,
    /// The locals may be made by pushing more registers, and dropped by popping more.
    pub folds_locals: bool,
}

impl Saves {
    pub fn choose(frame: &Frame<'_>, demands: &Demands, slots: &Slots, home_bytes: u32) -> Saves {
        let (subtarget, lr) = (frame.subtarget, unit(reg::lr));
        let (thumb, thumb1) = (subtarget.has(predicate::IsThumb), frame.is_thumb1());
        let home = home_bytes.next_multiple_of(WORD);
        let mut written = demands.written;
        if subtarget.has(predicate::ReserveR9) {
            written &= !unit(reg::r9);
        }
        if thumb1 && !subtarget.has(predicate::HasV8MBaseline) && demands.worst_bytes > THUMB1_JUMP_REACH {
            written |= lr;
        }
        if frame.has_base_pointer {
            written |= unit(BASE_POINTER);
        }
        let restores_lr = home != 0 || demands.tail_calls != 0;
        let thumb1_needs_scratch = written.meets(CALLEE_SAVED_HIGH)
            || Sequence::stack_step_needs_scratch(subtarget, slots.bytes + WORD)
            || restores_lr && demands.crowded_exit && (written.meets(lr) || frame.frame_pointer.is_some());
        if frame.realign.is_some() || thumb && frame.has_base_pointer || thumb1 && thumb1_needs_scratch {
            written |= unit(SCRATCH);
        }
        let status = frame.kind.preserves_float_status && !demands.exits.is_empty();
        if status {
            written |= status_carriers();
        }
        if demands.exits.is_empty() && !frame.unwinds {
            written = RegSet::EMPTY;
        }
        let mut core = written & CORE & (frame.callee_saved() | lr);
        if let Some(pointer) = frame.frame_pointer {
            core |= unit(pointer) | lr;
        }
        let splits = thumb1 || thumb && frame.frame_pointer.is_some();
        let high = if splits { core & !(LOW | lr) } else { RegSet::EMPTY };
        core &= !high;

        // With lr in the list, the pop is the return. That is a loss only where a tail call's pop would grow.
        let wide = !thumb || core.meets(CALLEE_SAVED_HIGH);
        let returns = demands.exits.len() - demands.tail_calls;
        let lr_pays = if thumb1 { demands.tail_calls == 0 } else { wide || returns > demands.tail_calls };
        if !core.is_empty() && home == 0 && returns != 0 && lr_pays {
            core |= lr;
        }

        let floats = written & frame.callee_saved() & !CORE;
        let mut doubles = 0;
        if !floats.is_empty() {
            let usable = frame.allocation_order(ValueType::F64).iter();
            let lost = usable.filter(|&&double| floats.meets(TABLES.register(double).units));
            let lost = lost.fold(0u32, |list, double| list | 1 << (double.0 - reg::d0.0));
            doubles =
                double_runs(lost).map(|run| u32::MAX >> run.leading_zeros() & u32::MAX << run.trailing_zeros()).sum();
        }

        let mut saves = Saves { home, core, high, status, doubles, locals: slots.bytes, folds_locals: false };
        let foldable = !core.is_empty() && high.is_empty() && doubles == 0 && frame.realign.is_none();
        let foldable = foldable && frame.kind.preserves.is_empty();
        saves.folds_locals = foldable && (subtarget.machine.goal == Goal::Size || slots.bytes == 0);
        let aligned = demands.calls || slots.align >= STACK_ALIGN || frame.has_base_pointer;
        if aligned && frame.realign.is_none() && !saves.frame_bytes().is_multiple_of(STACK_ALIGN) {
            let spare = CALLEE_SAVED_CORE & !core & !frame.reserved & if wide { RegSet::ALL } else { LOW };
            match spare.units().next() {
                Some(spare) if !core.is_empty() && (slots.bytes == 0 || saves.folds_locals) => {
                    saves.core |= unit(PhysReg(spare as u8));
                }
                _ => saves.locals += WORD,
            }
        }
        saves
    }

    /// Every saved register.
    pub fn registers(&self, machine: &thenar_codegen::tables::Machine) -> RegSet {
        self.core | self.high | list_units(machine, reg::d0, self.doubles)
    }

    /// The bytes of the home area and all saved registers.
    pub fn pushed_bytes(&self) -> u32 {
        self.home + bytes_of(self.core | self.high) + 2 * WORD * (self.doubles.count_ones() + u32::from(self.status))
    }

    /// The bytes of the whole frame, without what realignment adds.
    pub fn frame_bytes(&self) -> u32 {
        self.pushed_bytes() + self.locals
    }

    /// The bytes from the saved value of `register`, which is in the first push, up to the incoming arguments.
    pub fn above(&self, register: PhysReg) -> u32 {
        self.home + bytes_of(self.core & !below(register))
    }
}

/// The lists that one VPUSH each can take, in the order of the pushes.
pub(super) fn double_runs(doubles: u32) -> impl DoubleEndedIterator<Item = u32> {
    HALVES_OF_BANK.into_iter().map(move |half| doubles & half).filter(|&run| run != 0)
}

pub(super) fn status_carriers() -> RegSet {
    unit(STATUS_CARRIERS[0]) | unit(STATUS_CARRIERS[1])
}

/// The bytes that these core registers take on the stack.
pub(super) fn bytes_of(registers: RegSet) -> u32 {
    WORD * registers.0.count_ones()
}

/// The core registers with lower numbers than `register`.
pub(super) fn below(register: PhysReg) -> RegSet {
    RegSet(unit(register).0 - 1)
}
