//! A target's tables as one subtarget sees them.

use super::{Form, FormSet, InstInfo, Predicate, Predicates, Properties, Tables, ValueType, members};
use crate::lir::Op;
use crate::mir::{Inst, Opcode, Origin, PhysReg, Reg, RegSet, Slot};

/// How many physical registers there can be.
const PHYSICAL: usize = 1 << u8::BITS;

/// What code is made good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    /// Few cycles.
    Speed,
    /// Few bytes, where that costs little time: `optsize`.
    Balance,
    /// Few bytes: `minsize`.
    Size,
}

/// What a target's loads and stores can do, for the passes that shape addresses before selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    /// Words and halfwords may lie at any address.
    pub unaligned: bool,
    /// The least offset from a base, and one more than the greatest.
    pub least_offset: i32,
    /// See `least_offset`.
    pub reach: u32,
    /// How many elements from the base on a smaller form reaches, or 0.
    pub short_elements: u32,
}

impl Default for Memory {
    /// What makes those passes do nothing.
    fn default() -> Self {
        Memory { unaligned: false, least_offset: i32::MIN, reach: i32::MAX as u32, short_elements: 0 }
    }
}

/// How a core's pipeline delays results. The default is a core on which order does not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// A load is quicker directly after another that it does not depend on.
    pub pipelines_loads: bool,
    /// The cycles from a load to the first instruction that can read its result without waiting.
    pub load_latency: u32,
    /// The same for floating-point arithmetic.
    pub float_latency: u32,
}

/// The tables under one set of predicates.
pub struct Machine {
    /// The target.
    pub tables: &'static Tables,
    /// What holds.
    pub predicates: Predicates,
    /// What to optimise for.
    pub goal: Goal,
    /// What loads and stores can do. A target sets this once the machine is made.
    pub memory: Memory,
    /// What scheduling should mind. Set likewise.
    pub timing: Timing,
    /// A loop whose counter goes down by 1 to zero can end without overhead. Set likewise.
    pub counts_rounds: bool,
    /// By opcode, what selection takes each instruction to cost in place of its bytes and cycles. Set likewise.
    pub costs: Option<std::sync::Arc<[u16]>>,
    instructions: &'static [InstInfo],
    /// By physical register, and then nothing.
    units: Box<[RegSet; PHYSICAL + 1]>,
    available: Box<[FormSet]>,
    selectable: Box<[FormSet]>,
    pub(crate) prices: crate::select::Prices,
}

impl Machine {
    /// The machine with these features and settings. No value is ever given a register of `reserved`.
    pub fn new(tables: &'static Tables, mut predicates: Predicates, goal: Goal, reserved: RegSet) -> Machine {
        (tables.derive)(&mut predicates);
        let forms = |wanted: &dyn Fn(&Form) -> bool| -> Box<[FormSet]> {
            let holds = |form: &Form| predicates.has(form.requires) && wanted(form);
            let mask = |info: &InstInfo| info.forms.iter().rfold(0, |mask, form| mask << 1 | holds(form) as FormSet);
            tables.instructions.iter().map(mask).collect()
        };
        let selectable = forms(&|form| form.registers.iter().all(|&set| set.is_empty() || !reserved.contains(set)));
        let units = std::array::from_fn(|at| tables.registers.get(at).map_or(RegSet::EMPTY, |info| info.units));
        Machine {
            instructions: tables.instructions,
            units: Box::new(units),
            tables,
            predicates,
            goal,
            memory: Memory::default(),
            timing: Timing::default(),
            counts_rounds: false,
            costs: None,
            available: forms(&|_| true),
            selectable,
            prices: Default::default(),
        }
    }

    /// Whether `predicate` holds.
    #[inline]
    pub fn has(&self, predicate: Predicate) -> bool {
        self.predicates.has(predicate)
    }

    /// Whether the node exists here.
    #[inline]
    pub fn is_legal(&self, op: Op) -> bool {
        self.tables.node(op).legal.is_some_and(|predicate| self.has(predicate))
    }

    /// The record of an instruction.
    #[inline]
    pub fn info(&self, opcode: Opcode) -> &'static InstInfo {
        &self.instructions[opcode.0 as usize]
    }

    /// The forms that exist here.
    #[inline]
    pub fn available(&self, opcode: Opcode) -> FormSet {
        self.available[opcode.0 as usize]
    }

    /// The forms that exist here and need no reserved register.
    #[inline]
    pub fn selectable(&self, opcode: Opcode) -> FormSet {
        self.selectable[opcode.0 as usize]
    }

    /// The units of a register operand; none unless it is physical.
    #[inline]
    pub fn units(&self, reg: Reg) -> RegSet {
        self.units[(reg.0 as usize).min(PHYSICAL)]
    }

    /// The forms that can encode an allocated instruction, labels and literals aside. With `keep_flags`, only those
    /// that leave the flags alone.
    pub fn fitting_forms(&self, inst: &Inst, keep_flags: bool) -> FormSet {
        let info = self.info(inst.opcode);
        let fitting =
            members(self.forms_for_immediates(inst)).filter(|&at| self.takes(inst, info, &info.forms[at], keep_flags));
        fitting.fold(0, |mask, index| mask | 1 << index)
    }

    #[inline]
    fn forms_for_immediates(&self, inst: &Inst) -> FormSet {
        self.available(inst.opcode) & (self.tables.fits)(inst.opcode, &inst.ops, None)
    }

    /// Whether a form takes the registers and the condition of `inst`.
    #[inline(always)]
    fn takes(&self, inst: &Inst, info: &InstInfo, form: &Form, keep_flags: bool) -> bool {
        let ruled_out = if inst.is_conditional() { form.unconditional } else { keep_flags & form.clobbers_flags };
        let outside = |all: RegSet, at: usize| all | self.units(inst.reg(at)) & !form.registers[at];
        !ruled_out
            && form.tie.is_none_or(|(def, tied)| inst.ops[def as usize] == inst.ops[tied as usize])
            && members(info.uses | info.defs).fold(RegSet::EMPTY, outside).is_empty()
    }

    /// An allocated instruction in its first smallest form, with operands exchanged if that is smaller.
    pub fn in_best_form(&self, inst: &Inst, keep_flags: bool) -> Option<Inst> {
        let (info, forms) = (self.info(inst.opcode), self.forms_for_immediates(inst));
        let smallest = |inst: &Inst, mut below: u8| {
            let mut best = None;
            for (at, form) in members(forms).map(|at| (at as u8, &info.forms[at])) {
                if form.bytes < below && self.takes(inst, info, form, keep_flags) {
                    (best, below) = (Some(at), form.bytes);
                }
            }
            (best, below)
        };
        let (best, bytes) = smallest(inst, u8::MAX);
        if let Some((a, b)) = info.commutes {
            let mut exchanged = *inst;
            exchanged.ops.swap(a as usize, b as usize);
            if let (Some(form), _) = smallest(&exchanged, bytes) {
                return Some(Inst { form, ..exchanged });
            }
        }
        best.map(|form| Inst { form, ..*inst })
    }

    /// Whether the instruction does nothing but write its outputs, and perhaps the flags.
    #[inline]
    pub fn is_removable(&self, inst: &Inst) -> bool {
        const KEPT: Properties = Properties::STORE
            .with(Properties::EFFECT)
            .with(Properties::CALL)
            .with(Properties::BRANCH)
            .with(Properties::RETURNS);
        !self.info(inst.opcode).is(KEPT) && !inst.access.volatile
    }
}

/// What the register allocator needs from a target beside its tables.
pub trait Registers {
    /// The registers that a value of this type may have in this function, the most wanted first.
    fn allocation_order(&self, ty: ValueType) -> &[PhysReg];

    /// The registers that a function must preserve for its caller.
    fn callee_saved(&self) -> RegSet;

    /// The bytes that the prologue and epilogue grow by if `register` is used beside `used`.
    fn bytes_to_save(&self, register: PhysReg, used: RegSet) -> u32;

    /// Copies a register to another of its bank, leaving the flags alone.
    fn copy(&self, to: PhysReg, from: PhysReg, origin: Origin) -> Inst;

    /// Stores a register in a slot, leaving the flags alone.
    fn spill(&self, to: Slot, from: PhysReg, origin: Origin) -> Inst;

    /// Loads a register from a slot, leaving the flags alone.
    fn reload(&self, to: PhysReg, from: Slot, origin: Origin) -> Inst;
}
