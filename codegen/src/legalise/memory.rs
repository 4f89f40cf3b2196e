//! Loads and stores of any type at any alignment. No access touches a byte outside the value's own.

use super::{Builder, Parts, Typed, WORD_BITS, WORD_BYTES};
use crate::ir::{self, Align, Inst, InstFlags, Operand, Type};
use crate::lir::{Detail, Value, op};
use crate::mir::{Access, Symbol};

impl Access {
    /// An ordinary access to a multiple of `bytes`, a power of two.
    pub fn aligned(bytes: u32) -> Self {
        Access { align_log2: bytes.trailing_zeros() as u8, volatile: false }
    }

    /// The alignment in bytes.
    pub fn align(self) -> u32 {
        1 << self.align_log2
    }

    /// What is known `offset` bytes further on.
    pub fn at(self, offset: u32) -> Self {
        Access { align_log2: self.align_log2.min(offset.trailing_zeros() as u8), ..self }
    }
}

/// The offset and size of each word of an area of `bytes` bytes; the last may be partial.
fn word_spans(bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..bytes).step_by(WORD_BYTES as usize).map(move |offset| (offset, (bytes - offset).min(WORD_BYTES)))
}

impl Builder<'_> {
    #[inline]
    pub(super) fn access(&self, inst: &Inst, align: Align) -> Access {
        Access { align_log2: align.log2(), volatile: inst.flags.contains(InstFlags::VOLATILE) }
    }

    /// An operand that is the address of an access. One base then serves all the fields of a global.
    #[inline]
    pub fn accessed_address(&self, operand: Operand) -> Value {
        match operand.value {
            ir::Value::Global(global, offset) => self.offset(self.address(Symbol::Global(global.0), 0), offset as u32),
            _ => self.word(operand),
        }
    }

    /// The size of the first access to an area of `bytes` bytes.
    #[inline]
    pub(super) fn piece(&self, bytes: u32, access: Access) -> u32 {
        let widest = 1 << bytes.min(WORD_BYTES).ilog2();
        if self.settings.unaligned_access { widest } else { access.align().min(widest) }
    }

    /// Loads one to four bytes, zero-extended.
    pub fn load_bytes(&self, address: Value, bytes: u32, access: Access) -> Value {
        let size = self.piece(bytes, access);
        let node = match size {
            1 => op::LOAD8U,
            2 => op::LOAD16U,
            _ => op::LOAD32,
        };
        let low = self.emit_with(node, 0, &[address], Detail::Access(access));
        if size == bytes {
            return low;
        }
        let rest = self.load_bytes(self.offset(address, size), bytes - size, access.at(size));
        self.or(low, self.shl(rest, size * u8::BITS))
    }

    /// Stores the lowest one to four bytes of `word`.
    pub fn store_bytes(&self, word: Value, address: Value, bytes: u32, access: Access) {
        let mut done = 0;
        while done < bytes {
            let size = self.piece(bytes - done, access.at(done));
            let node = match size {
                1 => op::STORE8,
                2 => op::STORE16,
                _ => op::STORE32,
            };
            let piece = if done == 0 { word } else { self.lshr(word, done * u8::BITS) };
            self.emit_with(node, 0, &[piece, self.offset(address, done)], Detail::Access(access.at(done)));
            done += size;
        }
    }

    /// Loads `bytes` bytes as words.
    pub(super) fn load_words(&self, address: Value, bytes: u32, access: Access) -> Parts {
        word_spans(bytes).map(|(at, size)| self.load_bytes(self.offset(address, at), size, access.at(at))).collect()
    }

    /// Stores the lowest `bytes` bytes of `words`.
    pub(super) fn store_words(&self, words: &[Value], address: Value, bytes: u32, access: Access) {
        for (&word, (at, size)) in words.iter().zip(word_spans(bytes)) {
            self.store_bytes(word, self.offset(address, at), size, access.at(at));
        }
    }

    pub(super) fn load_instruction(&self, inst: &Inst, address: Operand, align: Align) -> Typed {
        let (place, access) = (self.accessed_address(address), self.access(inst, align));
        match (inst.ty, address.value) {
            // A global of this type starts as 0 or 1, and a store of this type writes a whole byte.
            (Type::I1, ir::Value::Global(global, 0))
                if self.module.globals[global].variable().is_some_and(|variable| variable.ty == Type::I1) =>
            {
                Typed::single(Type::I1, self.load_bytes(place, 1, access))
            }
            _ => self.load(inst.ty, place, access),
        }
    }

    /// The lane of a vector whose lanes are whole bytes.
    fn byte_lane(&self, ty: Type) -> Option<Type> {
        self.types().vector(ty).map(|(lane, _)| lane).filter(|lane| lane.bits().is_multiple_of(u8::BITS))
    }

    /// Loads a value of any type.
    pub fn load(&self, ty: Type, address: Value, access: Access) -> Typed {
        if let Some(node) = self.float_node(op::F32_LOAD, ty).filter(|_| access.align() >= WORD_BYTES) {
            return Typed::single(ty, self.emit_with(node, 0, &[address], Detail::Access(access)));
        }
        if ty.is_scalar() {
            let words = self.load_words(address, ty.bits().div_ceil(u8::BITS), access);
            return if ty.bits().is_multiple_of(u8::BITS) {
                self.with_bits(ty, words)
            } else {
                self.normalise(ty, words)
            };
        }
        let mut parts = Parts::new();
        let mut load = |ty: Type, at: u32| parts.extend(self.load(ty, self.offset(address, at), access.at(at)).parts);
        if let Some(lane) = self.byte_lane(ty) {
            (0..self.types().member_count(ty)).for_each(|index| load(lane, index * lane.bits() / u8::BITS));
        } else if let Some((lane, _)) = self.types().vector(ty) {
            return self.unpack(&self.load_words(address, self.types().store_size(ty), access), ty, lane.bits());
        } else {
            self.each_leaf(ty, 0, &mut load);
        }
        Typed { ty, parts }
    }

    /// Stores a value of any type.
    pub fn store(&self, value: &Typed, address: Value, access: Access) {
        let ty = value.ty;
        let store = |member: Typed, at: u32| self.store(&member, self.offset(address, at), access.at(at));
        if let Some(node) = self.float_node(op::F32_STORE, ty)
            && access.align() >= WORD_BYTES
            && (access.volatile || !matches!(self.inst(value.top()).node.op, op::F32_FROM_BITS | op::F64_FROM_BITS))
        {
            self.emit_with(node, 0, &[value.top(), address], Detail::Access(access));
        } else if ty.is_scalar() {
            self.store_words(&self.words(&value.parts), address, ty.bits().div_ceil(u8::BITS), access);
        } else if let Some(lane) =
            self.byte_lane(ty).filter(|lane| lane.bits() >= WORD_BITS || !self.is_constant(value))
        {
            self.lanes(value)
                .zip((0..).step_by((lane.bits() / u8::BITS) as usize))
                .for_each(|(lane, at)| store(lane, at));
        } else if let Some((lane, _)) = self.types().vector(ty) {
            let bytes = self.types().store_size(ty);
            self.store_words(
                &self.pack(value, lane.bits(), bytes.div_ceil(WORD_BYTES) as usize),
                address,
                bytes,
                access,
            );
        } else {
            self.each_leaf_value(value, store);
        }
    }

    fn is_constant(&self, value: &Typed) -> bool {
        value.parts.iter().all(|&part| self.known(part).is_some())
    }
}
