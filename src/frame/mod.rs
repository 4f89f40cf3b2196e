//! The stack frame: which registers the allocator may use, and afterwards the prologue, the epilogues and the
//! addresses of slots.
//!
//! From high addresses to low, a frame holds:
//!
//! | Part | |
//! |---|---|
//! | Incoming arguments | Start at the stack pointer of the entry, a multiple of 8 |
//! | Home area | Arguments that came in registers |
//! | Saved core registers | The frame pointer points at its own saved value, directly below the return address |
//! | Saved high registers | Only in Thumb code that cannot push them with the others |
//! | Saved floating-point status | Only in a handler that asks for it |
//! | Saved doubles | |
//! | Padding, the guard, other slots | |
//! | Outgoing arguments | Start at the stack pointer, a multiple of 8 if the function calls (AAPCS32, 6.2.1.2) |

mod addressing;
mod embedded;
mod prologue;
mod saves;
mod sequence;
mod slots;
mod unwind;

use smallvec::SmallVec;
use thenar_codegen::debug::FrameLayout;
use thenar_codegen::entity::Table;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{FunctionFlags, GlobalId, Module};
use thenar_codegen::mir::verify::Given;
use thenar_codegen::mir::{Block, Function, Inst, Origin, PhysReg, Reg, RegSet, SiteKind, Slot, SlotKind};
use thenar_codegen::tables::{Registers, ValueType};

use crate::abi::{FunctionKind, Return};
use crate::generated::{TABLES, opcode, predicate, reg};
use crate::options::{FramePointer, Options};
use crate::subtarget::Subtarget;
pub use prologue::{Change, Step};
use saves::{Demands, Saves};
pub(crate) use sequence::Sequence;
use slots::Slots;
pub use unwind::Unwind;

/// The alignment of the stack at a call, in bytes.
const STACK_ALIGN: u32 = 8;
const WORD: u32 = 4;
const BASE_POINTER: PhysReg = reg::r6;
/// What the prologue and epilogues compute in, having saved it.
const SCRATCH: PhysReg = reg::r4;

/// r0-r3.
const ARGUMENTS: RegSet = RegSet(0x000f);
/// r0-r7.
const LOW: RegSet = RegSet(0x00ff);
/// r4-r11.
const CALLEE_SAVED_CORE: RegSet = RegSet(0x0ff0);
/// r8-r11.
const CALLEE_SAVED_HIGH: RegSet = RegSet(0x0f00);
/// r0-r12 and lr.
const CORE: RegSet = RegSet(0x5fff);
/// What holds FPSCR and FPEXC on their way to the stack.
const STATUS_CARRIERS: [PhysReg; 2] = [reg::r4, reg::r5];
/// d8-d15.
const CALLEE_SAVED_FLOAT: RegSet = RegSet(0xffff << 32);

const CORE_ORDER: [PhysReg; 14] = {
    use reg::*;
    [r0, r1, r2, r3, r4, r5, r6, r7, r12, lr, r8, r9, r10, r11]
};
const SINGLE_ORDER: [PhysReg; 32] = bank_order(reg::s0, [0..16, 16..32, 0..0]);
const DOUBLE_ORDER: [PhysReg; 16] = bank_order(reg::d0, [0..8, 8..16, 0..0]);
const DOUBLE_ORDER_D32: [PhysReg; 32] = bank_order(reg::d0, [0..8, 16..32, 8..16]);

const fn bank_order<const N: usize>(first: PhysReg, runs: [std::ops::Range<u8>; 3]) -> [PhysReg; N] {
    let (mut order, mut at, mut run) = ([first; N], 0, 0);
    while run < runs.len() {
        let mut number = runs[run].start;
        while number < runs[run].end {
            order[at] = PhysReg(first.0 + number);
            (at, number) = (at + 1, number + 1);
        }
        run += 1;
    }
    order
}

/// The unit of a core register. A set of them is also the mask of a list operand.
pub(crate) const fn unit(register: PhysReg) -> RegSet {
    RegSet(1 << register.0)
}

/// The frame of one function.
pub struct Frame<'a> {
    subtarget: &'a Subtarget,
    frame_pointer: Option<PhysReg>,
    /// Slots are addressed from [`BASE_POINTER`], as the stack pointer moves.
    has_base_pointer: bool,
    /// The alignment that the prologue gives the stack pointer by rounding it down.
    realign: Option<u32>,
    reserved: RegSet,
    core_order: SmallVec<PhysReg, 16>,
    calls: bool,
    /// An exception or an unwinder may pass through the function.
    unwinds: bool,
    naked: bool,
    kind: FunctionKind,
    saves: Saves,
    slot_offsets: Table<Slot, u32>,
    slot_uses: Table<Slot, u32>,
    steps: Vec<Step>,
}

impl<'a> Frame<'a> {
    /// Decides what the allocator may use in `function`, the code of `global`.
    pub fn plan(
        function: &Function,
        subtarget: &'a Subtarget,
        module: &Module<'_>,
        global: GlobalId,
        options: &Options,
    ) -> Frame<'a> {
        let attributes = &module.attribute_sets[module.globals[global].attributes];
        let resources = &function.resources;
        let calls = function.sites.iter().any(|site| matches!(site.kind, SiteKind::Call | SiteKind::NoReturnCall))
            || resources.embedded.iter().any(|embedded| embedded.calls);
        let naked = attributes.flags.contains(FunctionFlags::NAKED);

        let locals = resources.slots.iter().filter(|slot| slot.kind == SlotKind::Local);
        let wanted = locals.map(|slot| slot.align).chain(attributes.stack_align.map(|align| align.bytes()));
        let align = wanted.fold(STACK_ALIGN, u32::max);
        let distrusts_caller = attributes.stack_align.is_some() || attributes.get("stackrealign").is_some();
        let realign = (!naked && (align > STACK_ALIGN || distrusts_caller)).then_some(align);

        let rule = options.frame_pointer_of(attributes);
        let asked = rule == FramePointer::All || rule == FramePointer::NonLeaf && calls;
        let needed = resources.dynamic_stack || resources.frame_address_taken || realign.is_some();
        let frame_register = if subtarget.has(predicate::IsThumb) { reg::r7 } else { reg::r11 };
        let frame_pointer = (!naked && (asked || needed)).then_some(frame_register);

        let mut reserved = unit(reg::sp) | unit(reg::pc);
        for (register, is_reserved) in [
            (frame_register, frame_pointer.is_some() || rule != FramePointer::None),
            (BASE_POINTER, resources.dynamic_stack),
            (reg::r9, subtarget.has(predicate::ReserveR9)),
        ] {
            reserved |= if is_reserved { unit(register) } else { RegSet::EMPTY };
        }
        let usable = !reserved & if subtarget.has(predicate::IsThumb1) { LOW } else { RegSet::ALL };
        Frame {
            subtarget,
            frame_pointer,
            has_base_pointer: resources.dynamic_stack,
            realign,
            reserved,
            core_order: CORE_ORDER.into_iter().filter(|&register| usable.contains(unit(register))).collect(),
            calls,
            unwinds: !attributes.flags.contains(FunctionFlags::NOUNWIND)
                || attributes.flags.contains(FunctionFlags::UWTABLE)
                || !resources.landing_pads.is_empty(),
            naked,
            // Legalisation has refused what is no kind.
            kind: FunctionKind::of(attributes, subtarget).unwrap_or_default(),
            saves: Saves::default(),
            slot_offsets: Table::default(),
            slot_uses: Table::default(),
            steps: Vec::new(),
        }
    }

    /// Gives an allocated function its prologue at the entry, its epilogues, and the addresses of its slots.
    pub fn insert(&mut self, function: &mut Function) -> Result<()> {
        self.check_embedded(function)?;
        self.replace_returns(function);
        let demands = Demands::of(function, self);
        let slots = Slots::lay_out(&function.resources.slots, &demands.slot_uses)?;
        if self.naked {
            return match demands.slot_uses.iter().any(|&uses| uses != 0) {
                true => Err(Error::new("a naked function has no frame to keep values in")),
                false => Ok(()),
            };
        }
        self.saves = Saves::choose(self, &demands, &slots, function.resources.home_bytes);
        self.slot_offsets = slots.offsets;
        self.address_live_values(function);
        self.address_slots(function, &demands.blocks_with_slots)?;
        self.enclose(function, Block(0), &demands.exits);
        self.slot_uses = demands.slot_uses;
        Ok(())
    }

    /// Gives a handler or a secure entry function its own kind of return, which the epilogue treats as a tail call.
    fn replace_returns(&self, function: &mut Function) {
        let (opcode, operand) = match self.kind.returns {
            Return::Plain => return,
            Return::FromException(offset) => (opcode::EXCEPTION_RETURN, offset),
            Return::FromSecure => (opcode::SECURE_RETURN, 0),
        };
        for &block in &function.order {
            if let Some(last) = function.blocks[block].insts.last_mut().filter(|last| last.opcode == opcode::RET) {
                (last.opcode, last.ops[0]) = (opcode, operand);
            }
        }
    }

    /// The frame pointer, if the function keeps one.
    pub fn frame_pointer(&self) -> Option<PhysReg> {
        self.frame_pointer
    }

    /// The registers that never hold a value of the function.
    pub fn reserved(&self) -> RegSet {
        self.reserved
    }

    /// What the function may read without having written it, beside its arguments.
    pub fn given(&self) -> Given {
        Given { at_entry: self.callee_saved() | unit(reg::lr), always: self.reserved }
    }

    /// The registers that the prologue saves. None before [`Frame::insert`].
    pub fn saved(&self) -> RegSet {
        self.saves.registers(&self.subtarget.machine)
    }

    /// The registers that code between the prologue and the epilogues may overwrite wherever they are dead. Before
    /// [`Frame::insert`], only those that cost no saving.
    pub fn scratch_registers(&self) -> RegSet {
        let preserved = (self.callee_saved() | unit(reg::lr)) & !self.saved();
        // Any jump of Thumb-1 may become a `bl`.
        let link = if self.is_thumb1() { unit(reg::lr) } else { RegSet::EMPTY };
        !(preserved | link | self.reserved)
    }

    /// Whether an exception or an unwinder may pass through the function.
    pub fn unwinds(&self) -> bool {
        self.unwinds
    }

    /// The instructions of the prologue, with what each does to the frame.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Where the function's own slots are, for a debugger.
    pub fn layout(&self) -> FrameLayout {
        let slots =
            self.slot_uses.entries().map(|(slot, &uses)| (uses != 0).then(|| self.slot_offsets[slot])).collect();
        FrameLayout { slots, base: self.slot_base(), depth: self.realign.is_none().then(|| self.saves.frame_bytes()) }
    }

    fn slot_base(&self) -> PhysReg {
        if self.has_base_pointer { BASE_POINTER } else { reg::sp }
    }

    /// The index in `insts`, the function's final code, behind the last of [`Frame::steps`].
    pub fn body_start(&self, insts: &[Inst]) -> Option<usize> {
        self.steps.iter().try_fold(0, |start, step| {
            let is_step = |inst: &Inst| (inst.opcode, inst.ops) == (step.inst.opcode, step.inst.ops);
            Some(start + insts[start..].iter().position(is_step)? + 1)
        })
    }

    /// A slot's base register and its offset from that, after [`Frame::insert`].
    pub fn address_of(&self, slot: Slot, kind: SlotKind) -> (PhysReg, u32) {
        let base = self.slot_base();
        match (kind, self.frame_pointer) {
            (SlotKind::Outgoing, _) => (reg::sp, 0),
            (SlotKind::Incoming, Some(pointer)) if self.realign.is_some() => (pointer, self.saves.above(pointer)),
            (SlotKind::Incoming, _) => (base, self.saves.frame_bytes()),
            _ => (base, self.slot_offsets[slot]),
        }
    }

    fn is_thumb1(&self) -> bool {
        self.subtarget.has(predicate::IsThumb1)
    }
}

impl Registers for Frame<'_> {
    fn allocation_order(&self, ty: ValueType) -> &[PhysReg] {
        match ty {
            ValueType::I32 => &self.core_order,
            ValueType::F32 if self.subtarget.has(predicate::HasFPRegs) => &SINGLE_ORDER,
            ValueType::F64 if self.subtarget.has(predicate::HasD32) => &DOUBLE_ORDER_D32,
            ValueType::F64 if self.subtarget.has(predicate::HasFPRegs) => &DOUBLE_ORDER,
            _ => &[],
        }
    }

    fn callee_saved(&self) -> RegSet {
        CALLEE_SAVED_CORE | CALLEE_SAVED_FLOAT | self.kind.preserves
    }

    fn bytes_to_save(&self, register: PhysReg, used: RegSet) -> u32 {
        // A push is added, and the return becomes a pop; or both grow; or a second pair is added.
        const FIRST_NARROW: u32 = 2;
        const FIRST_WIDE: u32 = 4;
        const PAIR: u32 = 8;
        let units = TABLES.register(register).units;
        let pushed = CALLEE_SAVED_CORE | unit(reg::lr);
        let pushes = self.calls || self.frame_pointer.is_some() || used.meets(pushed);
        if units.meets(CALLEE_SAVED_FLOAT) {
            return if used.meets(CALLEE_SAVED_FLOAT) { 0 } else { PAIR };
        }
        if !units.meets(pushed) {
            return 0;
        }
        if !self.subtarget.has(predicate::IsThumb) {
            return if pushes { 0 } else { FIRST_WIDE };
        }
        let widens = units.meets(CALLEE_SAVED_HIGH) && !used.meets(CALLEE_SAVED_HIGH);
        let widening = if self.frame_pointer.is_some() { PAIR } else { FIRST_WIDE };
        (if pushes { 0 } else { FIRST_NARROW }) + if widens { widening } else { 0 }
    }

    fn copy(&self, to: PhysReg, from: PhysReg, origin: Origin) -> Inst {
        let opcode = of_bank(to, [opcode::MOVr, opcode::VMOVS, opcode::COPYD]);
        Inst::new(opcode, &[to.0.into(), from.0.into()], origin)
    }

    fn spill(&self, to: Slot, from: PhysReg, origin: Origin) -> Inst {
        slot_access(of_bank(from, [opcode::STRi, opcode::VSTRS, opcode::VSTRD]), from, to, origin)
    }

    fn reload(&self, to: PhysReg, from: Slot, origin: Origin) -> Inst {
        slot_access(of_bank(to, [opcode::LDRi, opcode::VLDRS, opcode::VLDRD]), to, from, origin)
    }
}

fn of_bank<T>(register: PhysReg, [core, single, double]: [T; 3]) -> T {
    match TABLES.register(register).ty {
        ValueType::F32 => single,
        ValueType::F64 => double,
        _ => core,
    }
}

fn slot_access(opcode: thenar_codegen::mir::Opcode, register: PhysReg, slot: Slot, origin: Origin) -> Inst {
    let mut inst = Inst::new(opcode, &[register.0.into(), Reg::slot_base(slot).0, 0], origin);
    inst.access.align_log2 = WORD.ilog2() as u8;
    inst
}
