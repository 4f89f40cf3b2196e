//! Copying and filling memory: a few loads and stores for a short constant length, and otherwise the library.

use smallvec::SmallVec;

use super::{Builder, Parts, Routine, Typed, WORD_BYTES};
use crate::ir::{GlobalId, Intrinsic, Type};
use crate::lir::{IntTest, Value, op};
use crate::mir::{Access, Slot, SlotKind, Symbol, SymbolId};
use crate::tables::Goal;

/// How many loads of a copy come before their stores, so that they can merge into one instruction.
const BATCH: usize = 4;
/// The most accesses that stand for a copy or fill that may not call the library; a longer one is a loop.
const MAX_FORCED_PIECES: usize = 32;

/// An address, and what is known of accesses to it.
pub(super) type Area = (Value, Access);
/// The offset and size of each access.
type Pieces = SmallVec<(u32, u32), 16>;

impl Builder<'_> {
    /// The area with the best alignment that can be shown. A local that is worth it is given that of a word.
    fn realigned(&self, (address, access): Area) -> Area {
        let (base, offset) = self.with_constant(address, op::ADD).unwrap_or((address, 0));
        let node = self.inst(base).node;
        let mut resources = self.resources();
        let known = match node.op {
            op::FRAME if resources.slots[Slot(node.imm)].kind == SlotKind::Local => {
                let slot = &mut resources.slots[Slot(node.imm)];
                slot.align = slot.align.max(if slot.size >= WORD_BYTES { WORD_BYTES } else { 1 });
                Access::aligned(slot.align)
            }
            op::SYMBOL => match resources.symbols[SymbolId(node.imm)] {
                reference if let (Symbol::Global(index), 0) = (reference.symbol, reference.relocation) => {
                    let global = &self.module.globals[GlobalId(index)];
                    let align = global.variable().and(global.align).map_or(1, |align| align.bytes());
                    Access::aligned(align).at(reference.addend as u32)
                }
                _ => Access::default(),
            },
            _ => Access::default(),
        };
        (address, Access { align_log2: access.align_log2.max(known.at(offset).align_log2), ..access })
    }

    /// The accesses that cover `length` bytes, if that is a constant and they are at most `limit`.
    fn pieces(&self, length: Value, access: Access, limit: usize) -> Option<Pieces> {
        let (length, mut pieces, mut done) = (self.known(length)?, Pieces::new(), 0);
        while done < length {
            if pieces.len() == limit {
                return None;
            }
            let overlaps =
                self.settings.unaligned_access && !access.volatile && done > 0 && length - done == WORD_BYTES - 1;
            let at = if overlaps { length - WORD_BYTES } else { done };
            let size = self.piece(length - at, access.at(at));
            pieces.push((at, size));
            done = at + size;
        }
        Some(pieces)
    }

    /// `llvm.memcpy`, `llvm.memcpy.inline` or `llvm.memmove`.
    pub(super) fn copy_memory(&self, kind: Intrinsic, to: Area, from: Area, length: Value) {
        let (to, from) = (self.realigned(to), self.realigned(from));
        let common = Access { align_log2: to.1.align_log2.min(from.1.align_log2), ..to.1 };
        let limit = match (kind, self.machine.goal) {
            (Intrinsic::MemcpyInline, _) => MAX_FORCED_PIECES,
            (_, Goal::Size) => 2,
            (Intrinsic::Memmove, _) => BATCH,
            (_, Goal::Speed) if common.align() >= WORD_BYTES => 16,
            (_, Goal::Speed) => 8,
            (_, Goal::Balance) => 4,
        };
        if let Some(pieces) = self.pieces(length, common, limit) {
            for batch in pieces.chunks(BATCH) {
                let load = |&(at, size): &(u32, u32)| self.load_bytes(self.offset(from.0, at), size, from.1.at(at));
                for (word, &(at, size)) in batch.iter().map(load).collect::<Parts>().into_iter().zip(batch) {
                    self.store_bytes(word, self.offset(to.0, at), size, to.1.at(at));
                }
            }
        } else if kind == Intrinsic::MemcpyInline {
            let byte = |at: Value| self.load_bytes(self.add(from.0, at), 1, from.1.at(1));
            self.store_each_byte(to, length, byte);
        } else {
            let args = [&Typed::pointer(to.0), &Typed::pointer(from.0), &Typed::word(length)];
            let (own, name) = match kind {
                Intrinsic::Memmove => (Routine::Move(common.align()), "memmove"),
                _ => (Routine::Copy(common.align()), "memcpy"),
            };
            self.own_routine(own, &args, Type::VOID).unwrap_or_else(|| self.library(name, &args, Type::VOID));
        }
    }

    /// `llvm.memset` or `llvm.memset.inline`.
    pub(super) fn fill_memory(&self, kind: Intrinsic, to: Area, byte: Value, length: Value) {
        let (address, access) = self.realigned(to);
        let limit = match (kind, self.machine.goal) {
            (Intrinsic::MemsetInline, _) => MAX_FORCED_PIECES,
            (_, Goal::Speed) => 12,
            _ => 4,
        };
        if let Some(pieces) = self.pieces(length, access, limit) {
            let word = match pieces.first() {
                Some((_, WORD_BYTES)) => self.mul(byte, 0x0101_0101),
                Some((_, 2)) => self.mul(byte, 0x0101),
                _ => byte,
            };
            pieces.iter().for_each(|&(at, size)| self.store_bytes(word, self.offset(address, at), size, access.at(at)));
        } else if kind == Intrinsic::MemsetInline {
            self.store_each_byte(to, length, |_| byte);
        } else {
            let (to, length, value) = (&Typed::pointer(address), &Typed::word(length), &Typed::word(byte));
            let clear = || self.own_routine(Routine::Clear(access.align()), &[to, length], Type::VOID);
            (self.known(byte) == Some(0))
                .then(clear)
                .flatten()
                .or_else(|| self.own_routine(Routine::Fill(access.align()), &[to, length, value], Type::VOID))
                .unwrap_or_else(|| self.library("memset", &[to, value, length], Type::VOID));
        }
    }

    fn store_each_byte(&self, (address, access): Area, length: Value, byte_at: impl Fn(Value) -> Value) {
        self.conditionally(self.icmp(IntTest::Ne, length, 0), &[], || {
            self.repeat(&[self.constant(0)], |at| {
                self.store_bytes(byte_at(at[0]), self.add(address, at[0]), 1, access.at(1));
                let next = self.add(at[0], 1);
                (self.icmp(IntTest::Ne, next, length), [next].into())
            });
            Parts::new()
        });
    }
}
