//! The stack frame: slots, `alloca`, variadic arguments and the stack protector.

use smallvec::SmallVec;

use super::{Builder, Typed, WORD_BYTES};
use crate::error::{Error, Result};
use crate::ir::{self, Align, BlockId, Body, Callee, Compound, FunctionFlags, GlobalId, Op, Operand, Type};
use crate::lir::{Detail, IntTest, Node, Value, op};
use crate::mir::{Access, Block, PhysReg, Slot, SlotData, SlotKind, Symbol};
use crate::tables::ValueType;

/// The most bytes that a function's fixed `alloca`s may take together.
const MAX_FRAME_BYTES: u64 = i32::MAX as u64;
/// The size from which `ssp` protects an array of bytes, unless the function says otherwise.
const PROTECTED_BUFFER_BYTES: u32 = 8;
const GUARD_ACCESS: Access = Access { align_log2: WORD_BYTES.ilog2() as u8, volatile: true };

/// What is known of the frame so far.
#[derive(Default)]
pub(super) struct Frame {
    incoming: Option<Slot>,
    outgoing: Option<Slot>,
    guard: Option<Slot>,
    /// A constant that is set to the size of the outgoing area once that is known.
    outgoing_bytes: Option<Value>,
    local_bytes: u64,
    /// The block that reports an overwritten guard.
    smashed: Option<Block>,
    /// The size of the function's own stack arguments.
    pub incoming_bytes: u32,
    /// Each word that was loaded from them, in order, with its offset.
    pub stack_words: Vec<(Value, u32)>,
    /// The offset in the incoming area of the first variadic argument.
    pub first_unnamed: u32,
    /// The registers that may hold variadic arguments, for a `musttail` call to pass on.
    pub unnamed: SmallVec<(PhysReg, Value), 4>,
    /// Where the result goes, if it does not fit in registers.
    pub result_place: Option<Value>,
    /// Something has to be done before each return.
    pub works_on_leaving: bool,
    /// The direct callees of `counted_block`, sorted.
    pub callees: Vec<GlobalId>,
    pub counted_block: Option<BlockId>,
}

impl Builder<'_> {
    fn new_slot(&self, kind: SlotKind, size: u32, align: u32) -> Slot {
        self.resources().slots.add(SlotData { kind, size, align })
    }

    fn slot_address(&self, slot: Slot) -> Value {
        self.emit_with(op::FRAME, slot.0, &[], Detail::None)
    }

    /// The address of a new slot.
    pub fn local(&self, bytes: u32, align: u32) -> Value {
        self.slot_address(self.new_slot(SlotKind::Local, bytes, align))
    }

    /// The address of a new slot for a value of type `ty`, aligned at least as a word is.
    pub fn temporary(&self, ty: Type) -> Value {
        self.local(self.types().size(ty), self.types().align(ty).bytes().max(WORD_BYTES))
    }

    pub(super) fn incoming_slot(&self) -> Slot {
        let frame = &mut *self.frame.borrow_mut();
        *frame
            .incoming
            .get_or_insert_with(|| self.new_slot(SlotKind::Incoming, frame.incoming_bytes, self.settings.stack_align))
    }

    /// The address `offset` bytes from the stack pointer of the function's entry.
    pub fn incoming_area(&self, offset: u32) -> Value {
        self.offset(self.slot_address(self.incoming_slot()), offset)
    }

    fn outgoing_slot(&self) -> Slot {
        *self
            .frame
            .borrow_mut()
            .outgoing
            .get_or_insert_with(|| self.new_slot(SlotKind::Outgoing, 0, self.settings.stack_align))
    }

    /// A new node for the address of a call's stack arguments.
    pub(super) fn outgoing_area(&self) -> Value {
        self.slot_address(self.outgoing_slot())
    }

    pub(super) fn reserve_outgoing(&self, bytes: u32) {
        let slot = self.outgoing_slot();
        let data = &mut self.resources().slots[slot];
        data.size = data.size.max(bytes);
    }

    pub(super) fn finish_frame(&self) {
        let (frame, out) = (self.frame.borrow(), &mut *self.out.borrow_mut());
        if let (Some(constant), Some(slot)) = (frame.outgoing_bytes, frame.outgoing) {
            let size = &mut out.resources.slots[slot].size;
            *size = size.next_multiple_of(self.settings.stack_align);
            out.insts[constant].node.imm = *size;
        }
    }

    /// The size of an `alloca` that has a slot.
    fn fixed_size(&self, block: BlockId, element: Type, count: Operand) -> Option<u64> {
        count
            .as_unsigned()
            .filter(|_| block == Body::ENTRY)
            .map(|count| count.saturating_mul(self.types().size(element).into()))
    }

    pub(super) fn alloca(&self, element: Type, align: Align, count: Operand) -> Result<Value> {
        if let Some(bytes) = self.fixed_size(self.source.get().0, element, count) {
            let total = self.frame.borrow().local_bytes.saturating_add(bytes).saturating_add(align.bytes().into());
            if total > MAX_FRAME_BYTES {
                return Err(Error::new("the function's variables take more than 2 GiB of stack"));
            }
            self.frame.borrow_mut().local_bytes = total;
            // Even empty variables have addresses of their own.
            return Ok(self.local(bytes.max(1) as u32, align.bytes()));
        }
        // The outgoing area stays at the stack pointer, so the new variable ends where that area did.
        self.resources().dynamic_stack = true;
        let placeholder = || self.unlisted(Node::new(op::CONST, 0, &[]), ValueType::I32, Detail::None);
        let outgoing = *self.frame.borrow_mut().outgoing_bytes.get_or_insert_with(placeholder);
        let end = self.emit(op::ADD, &[self.emit(op::STACK_POINTER, &[]), outgoing]);
        let start = self.sub(end, self.mul(self.word(count), self.types().size(element)));
        let start = self.and(start, align.bytes().max(self.settings.stack_align).wrapping_neg());
        self.emit(op::SET_STACK_POINTER, &[self.emit(op::SUB, &[start, outgoing])]);
        Ok(start)
    }

    /// A `va_list` is the address of the next argument.
    pub(super) fn va_start(&self, list: Value) -> Result<()> {
        if !self.function.variadic {
            return Err(Error::new("`llvm.va_start` needs a variadic function"));
        }
        let offset = self.frame.borrow().first_unnamed;
        self.store(&Typed::pointer(self.incoming_area(offset)), list, Access::aligned(WORD_BYTES));
        Ok(())
    }

    pub(super) fn va_arg(&self, ty: Type, list: Value) -> Typed {
        let align = self.types().align(ty).bytes().clamp(WORD_BYTES, self.settings.stack_align);
        let mut place = self.load_bytes(list, WORD_BYTES, Access::aligned(WORD_BYTES));
        if align > WORD_BYTES {
            place = self.and(self.add(place, align - 1), align.wrapping_neg());
        }
        let next = self.add(place, self.types().size(ty).next_multiple_of(WORD_BYTES));
        self.store(&Typed::pointer(next), list, Access::aligned(WORD_BYTES));
        self.load(ty, place, Access::aligned(align))
    }

    /// The word at `__stack_chk_guard`.
    pub fn global_stack_guard(&self) -> Value {
        self.load_bytes(self.address(Symbol::Runtime("__stack_chk_guard"), 0), WORD_BYTES, GUARD_ACCESS)
    }

    pub(super) fn place_stack_guard(&self) -> Result<()> {
        if !self.needs_stack_guard() {
            return Ok(());
        }
        let slot = self.new_slot(SlotKind::Guard, WORD_BYTES, WORD_BYTES);
        self.store_bytes(self.target.stack_guard(self)?, self.slot_address(slot), WORD_BYTES, GUARD_ACCESS);
        let frame = &mut *self.frame.borrow_mut();
        (frame.guard, frame.works_on_leaving) = (Some(slot), true);
        Ok(())
    }

    pub(super) fn check_stack_guard(&self) -> Result<()> {
        let Some(slot) = self.frame.borrow().guard else { return Ok(()) };
        let kept = self.load_bytes(self.slot_address(slot), WORD_BYTES, GUARD_ACCESS);
        let intact = self.icmp(IntTest::Eq, kept, self.target.stack_guard(self)?);
        let known = self.frame.borrow().smashed;
        let (smashed, rest) = (known.unwrap_or_else(|| self.new_block()), self.new_block());
        self.branch(intact, self.edge(rest, &[], 0), self.edge(smashed, &[], 0));
        if known.is_none() {
            self.frame.borrow_mut().smashed = Some(smashed);
            self.switch_to(smashed);
            self.library_exit(self.routine("__stack_chk_fail"), &[]);
        }
        self.switch_to(rest);
        Ok(())
    }

    /// LangRef, "Function Attributes": `ssp` protects large arrays of bytes and dynamic `alloca`s, and `sspstrong` also
    /// any array and any variable whose address is taken.
    fn needs_stack_guard(&self) -> bool {
        let has = |flag| self.attributes().flags.contains(flag);
        let strong = has(FunctionFlags::SSP_STRONG);
        if has(FunctionFlags::SSP_REQ) || !(strong || has(FunctionFlags::SSP)) {
            return has(FunctionFlags::SSP_REQ);
        }
        let least = self.attributes().get("stack-protector-buffer-size").and_then(|size| size.parse().ok());
        let least = least.unwrap_or(PROTECTED_BUFFER_BYTES);
        let is_variable = |operand: &Operand| match operand.value {
            ir::Value::Local(value) => {
                self.body.definition(value).is_some_and(|inst| matches!(self.body.insts[inst].op, Op::Alloca { .. }))
            }
            _ => false,
        };
        self.body.insts.iter().any(|inst| match (inst.op, self.body.operands(inst)) {
            (Op::Alloca { element, .. }, [count]) => match count.as_unsigned() {
                Some(1) => self.holds_buffer(element, strong, least, &mut Vec::new()),
                count => strong || count.is_none_or(|count| count >= least.into()),
            },
            (Op::Load { .. }, _) => false,
            (Op::Store { .. }, [value, _]) => strong && is_variable(value),
            (Op::Call(call), _)
                if let Callee::Intrinsic(intrinsic, _) = self.body.calls[call].callee
                    && super::intrinsic::is_hint(intrinsic) =>
            {
                false
            }
            (_, operands) => strong && operands.iter().any(is_variable),
        })
    }

    fn holds_buffer(&self, ty: Type, any_array: bool, least: u32, cleared: &mut Vec<Type>) -> bool {
        match self.types().compound(ty) {
            Some(Compound::Array { element, len }) => any_array || *element == Type::I8 && *len >= least,
            Some(Compound::Struct { fields, .. }) if !cleared.contains(&ty) => {
                cleared.push(ty);
                fields.iter().any(|&field| self.holds_buffer(field, any_array, least, cleared))
            }
            _ => false,
        }
    }
}
