//! Making nodes and blocks. The operations on words fold constants and identities, which is what lets wide arithmetic
//! profit from words that are known, and they avoid optional nodes that the machine lacks.

use std::cell::RefMut;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Builder, Parts, Typed, WORD_BITS};
use crate::ir::Type;
use crate::lir::{BlockData, Detail, Edge, Inst, IntTest, Node, Op, Value, op};
use crate::mir::{
    Block, Exit, PhysReg, Place, RegSet, Resources, Role, Site, SiteKind, SiteOperand, Symbol, SymbolId, SymbolRef,
};
use crate::tables::ValueType;

/// Constants below this are found without hashing.
const SMALL_CONSTANTS: usize = 64;

/// The one instruction for each constant.
pub(super) struct Constants {
    small: [Value; SMALL_CONSTANTS],
    large: FxHashMap<u32, Value>,
}

impl Default for Constants {
    fn default() -> Self {
        Constants { small: [Value::UNDEFINED; SMALL_CONSTANTS], large: FxHashMap::default() }
    }
}

/// A value, or a number that stands for its constant.
pub trait Word: Copy {
    /// The value.
    fn value(self, builder: &Builder) -> Value;
}

impl Word for Value {
    #[inline]
    fn value(self, _: &Builder) -> Value {
        self
    }
}

impl Word for u32 {
    #[inline]
    fn value(self, builder: &Builder) -> Value {
        builder.constant(self)
    }
}

/// The lowest `bits` bits set, for up to 32.
#[inline]
pub(super) fn mask(bits: u32) -> u32 {
    u32::MAX.unbounded_shr(WORD_BITS - bits)
}

macro_rules! word_operations {
    ($($name:ident $op:ident)*) => {$(
        #[doc = concat!("The node `", stringify!($name), "`.")]
        #[inline]
        pub fn $name(&self, a: impl Word, b: impl Word) -> Value {
            self.binary(op::$op, a.value(self), b.value(self))
        }
    )*};
}

impl Builder<'_> {
    /// Makes an instruction that no block lists.
    #[inline]
    pub(super) fn unlisted(&self, node: Node, ty: ValueType, detail: Detail) -> Value {
        self.out.borrow_mut().insts.add(Inst { node, ty, detail, origin: self.origin() })
    }

    /// Appends a node to the current block, as it is.
    #[inline]
    pub fn emit_with(&self, op: Op, imm: u32, args: &[Value], detail: Detail) -> Value {
        let value = self.unlisted(Node::new(op, imm, args), self.machine.tables.node(op).ty, detail);
        self.out.borrow_mut().blocks[self.block.get()].insts.push(value);
        value
    }

    /// Appends a node without an immediate or a detail.
    #[inline]
    pub fn emit(&self, op: Op, args: &[Value]) -> Value {
        self.emit_with(op, 0, args, Detail::None)
    }

    /// Appends a node that gives a pair, and gives its low and its high word.
    pub fn emit_pair(&self, op: Op, args: &[Value]) -> [Value; 2] {
        self.halves(self.emit(op, args))
    }

    /// The low and the high word of a pair.
    pub fn halves(&self, pair: Value) -> [Value; 2] {
        [self.emit(op::LOW, &[pair]), self.emit(op::HIGH, &[pair])]
    }

    /// A value for a block's parameter or a site's result.
    #[inline]
    pub fn opaque(&self, ty: ValueType) -> Value {
        self.unlisted(Node::new(op::OPAQUE, 0, &[]), ty, Detail::None)
    }

    /// The constant `number`.
    #[inline]
    pub fn constant(&self, number: u32) -> Value {
        let constants = &mut *self.constants.borrow_mut();
        let value = match constants.small.get_mut(number as usize) {
            Some(value) => value,
            None => constants.large.entry(number).or_insert(Value::UNDEFINED),
        };
        if *value == Value::UNDEFINED {
            *value = self.unlisted(Node::new(op::CONST, number, &[]), ValueType::I32, Detail::None);
        }
        *value
    }

    /// The number that `value` is, if it is a constant.
    #[inline]
    pub fn known(&self, value: Value) -> Option<u32> {
        self.out.borrow().constant(value)
    }

    /// The instruction that gives `value`.
    #[inline]
    pub fn inst(&self, value: Value) -> Inst {
        self.out.borrow().insts[value]
    }

    /// The first operand of `value` and the second as a number, if it is `op` of a constant.
    #[inline]
    pub(super) fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let out = self.out.borrow();
        let node = &out.insts[value].node;
        if node.op == op { Some((node.args[0], out.constant(node.args[1])?)) } else { None }
    }

    /// The function's slots, symbols and tables. Nothing can be built while this is held.
    pub fn resources(&self) -> RefMut<'_, Resources> {
        RefMut::map(self.out.borrow_mut(), |out| &mut out.resources)
    }

    /// The number of a symbol operand.
    pub fn symbol_id(&self, symbol: Symbol, addend: i32, relocation: u8) -> SymbolId {
        self.resources().symbol(SymbolRef { symbol, addend, relocation })
    }

    /// The node `symbol`: the word that `relocation` makes of a symbol, or with 0 its absolute address.
    pub fn symbol(&self, symbol: Symbol, addend: i32, relocation: u8) -> Value {
        self.emit_with(op::SYMBOL, self.symbol_id(symbol, addend, relocation).0, &[], Detail::None)
    }

    /// A node of two words.
    pub fn binary(&self, op: Op, a: Value, b: Value) -> Value {
        match (op, self.known(a), self.known(b)) {
            (_, Some(x), Some(y)) if let Some((folded, _)) = (self.machine.tables.fold)(op, 0, &[x, y, 0, 0]) => {
                self.constant(folded)
            }
            (op::ADD | op::MUL | op::AND | op::OR | op::XOR, Some(_), None) => self.binary(op, b, a),
            (op::ADD | op::SUB | op::OR | op::XOR | op::SHL | op::LSHR | op::ASHR | op::ROTR, _, Some(0))
            | (op::SHL | op::LSHR | op::ASHR, Some(0), _)
            | (op::AND, _, Some(u32::MAX))
            | (op::MUL, _, Some(1)) => a,
            (op::AND | op::MUL, _, Some(0)) | (op::OR, _, Some(u32::MAX)) => b,
            _ => self.emit(op, &[a, b]),
        }
    }

    word_operations!(add ADD sub SUB and AND or OR xor XOR shl SHL lshr LSHR ashr ASHR);

    /// The low word of a product.
    pub fn mul(&self, a: impl Word, b: impl Word) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        match (self.known(a), self.known(b)) {
            (Some(_), None) => self.mul(b, a),
            (_, Some(factor)) if factor.is_power_of_two() => self.shl(a, factor.trailing_zeros()),
            (_, Some(0)) => b,
            _ if self.machine.is_legal(op::MUL) => self.binary(op::MUL, a, b),
            _ => self.library("__mulsi3", &[&Typed::word(a), &Typed::word(b)], Type::I32).parts[0],
        }
    }

    /// 1 if the test holds, and else 0.
    pub fn icmp(&self, test: IntTest, a: impl Word, b: impl Word) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        if let (Some(x), Some(y)) = (self.known(a), self.known(b))
            && let Some((holds, _)) = (self.machine.tables.fold)(op::ICMP, test as u32, &[x, y, 0, 0])
        {
            return self.constant(holds);
        }
        self.emit_with(op::ICMP, test as u32, &[a, b], Detail::None)
    }

    /// `a` if `condition` is 1, and `b` if it is 0. They are words or floats.
    pub fn select(&self, condition: Value, a: impl Word, b: impl Word) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        if a == b {
            return a;
        }
        if let Some(condition) = self.known(condition) {
            return if condition != 0 { a } else { b };
        }
        let ty = self.inst(a).ty;
        let op = match ty {
            ValueType::F32 => op::F32_SELECT,
            ValueType::F64 => op::F64_SELECT,
            _ => op::SELECT,
        };
        if self.machine.is_legal(op) {
            self.emit(op, &[condition, a, b])
        } else if ty == ValueType::I32 {
            self.xor(b, self.and(self.xor(a, b), self.sub(0, condition)))
        } else {
            let pairs = self.words(&[a]).into_iter().zip(self.words(&[b]));
            let words: Parts = pairs.map(|(a, b)| self.select(condition, a, b)).collect();
            self.regroup(&words, [ty])[0]
        }
    }

    /// The lowest `bits` bits of `word`, zero-extended.
    #[inline]
    pub fn truncate(&self, word: Value, bits: u32) -> Value {
        if bits == WORD_BITS { word } else { self.and(word, mask(bits)) }
    }

    /// Some word whose lowest `bits` bits are those of `word`.
    pub(super) fn any_extend(&self, word: Value, bits: u32) -> Value {
        self.with_constant(word, op::AND).filter(|&(_, kept)| kept == mask(bits)).map_or(word, |(whole, _)| whole)
    }

    /// The sign extension of `word`, which holds `bits` bits zero-extended.
    pub fn sign_extend(&self, word: Value, bits: u32) -> Value {
        let unused = WORD_BITS - bits;
        if unused == 0 {
            return word;
        }
        if let Some(number) = self.known(word) {
            return self.constant(((number << unused) as i32 >> unused) as u32);
        }
        let whole = self.any_extend(word, bits);
        match bits {
            _ if matches!(self.inst(whole).detail, Detail::Extended { signs, .. } if u32::from(signs) > unused) => {
                whole
            }
            1 => self.sub(0, word),
            8 => self.emit(op::SEXT8, &[whole]),
            16 => self.emit(op::SEXT16, &[whole]),
            _ => self.ashr(self.shl(whole, unused), unused),
        }
    }

    /// `address` plus `bytes`, with one constant at the end for an addressing mode to take.
    pub fn offset(&self, address: Value, bytes: u32) -> Value {
        if bytes == 0 {
            return address;
        }
        let (base, before) = self.with_constant(address, op::ADD).unwrap_or((address, 0));
        self.add(base, before.wrapping_add(bytes))
    }

    /// Appends a node with the `call` property.
    pub fn emit_site(&self, op: Op, imm: u32, args: &[Value], site: Site<Value>) -> Value {
        let site = self.out.borrow_mut().sites.add(site);
        self.emit_with(op, imm, args, Detail::Site(site))
    }

    /// Takes the values that a call, the caller or the unwinder has just left in `registers`.
    pub fn receive(&self, registers: &[PhysReg]) -> Parts {
        let operands: SmallVec<SiteOperand<Value>, 4> =
            registers.iter().map(|&register| self.received(register)).collect();
        let values = operands.iter().map(|operand| operand.value).collect();
        self.emit_site(op::RECEIVE, 0, &[], Site { kind: SiteKind::Receive, operands, clobbers: RegSet::EMPTY });
        values
    }

    pub(super) fn received(&self, register: PhysReg) -> SiteOperand<Value> {
        let value = self.opaque(self.machine.tables.register(register).ty);
        SiteOperand { value, role: Role::Def, place: Place::Fixed(register) }
    }

    /// The operand by which a site reads `value` from `register`.
    #[inline]
    pub fn passed(&self, register: PhysReg, value: impl Word) -> SiteOperand<Value> {
        SiteOperand { value: value.value(self), role: Role::Use, place: Place::Fixed(register) }
    }

    /// A new block, empty and unconnected.
    pub fn new_block(&self) -> Block {
        self.out.borrow_mut().blocks.add(BlockData::default())
    }

    /// Gives `block` one more parameter.
    pub fn block_param(&self, block: Block, ty: ValueType) -> Value {
        let param = self.opaque(ty);
        self.out.borrow_mut().blocks[block].params.push(param);
        param
    }

    /// Makes further instructions go to the end of `block`.
    #[inline]
    pub fn switch_to(&self, block: Block) {
        self.block.set(block);
    }

    /// Marks the current block as one that rarely runs.
    pub fn mark_cold(&self) {
        self.out.borrow_mut().blocks[self.block.get()].cold = true;
    }

    /// Ends the current block.
    pub(super) fn end_block(&self, exit: Exit, edges: impl IntoIterator<Item = Edge>) {
        let edges = edges.into_iter().collect();
        let block = &mut self.out.borrow_mut().blocks[self.block.get()];
        (block.exit, block.edges) = (exit, edges);
    }

    /// An edge to a block of [`Builder::new_block`].
    pub fn edge(&self, target: Block, args: &[Value], weight: u32) -> Edge {
        Edge { target, args: args.into(), weight }
    }

    /// Ends the current block with a jump.
    pub fn jump(&self, edge: Edge) {
        self.end_block(Exit::Jump, [edge]);
    }

    /// Ends the current block with a choice between two edges.
    pub fn branch(&self, condition: Value, taken: Edge, otherwise: Edge) {
        match self.known(condition) {
            Some(0) => self.jump(otherwise),
            Some(_) => self.jump(taken),
            None if taken.target == otherwise.target && taken.args == otherwise.args => self.jump(taken),
            None => {
                self.emit(op::BRIF, &[condition]);
                self.end_block(Exit::Branch, [taken, otherwise]);
            }
        }
    }

    /// Runs `then` only if `condition` is 1. Gives what it gives, or else `otherwise`.
    pub fn conditionally(&self, condition: Value, otherwise: &[Value], then: impl FnOnce() -> Parts) -> Parts {
        if let Some(condition) = self.known(condition) {
            return if condition != 0 { then() } else { otherwise.into() };
        }
        let (guarded, join) = (self.new_block(), self.new_block());
        self.branch(condition, self.edge(guarded, &[], 0), self.edge(join, otherwise, 0));
        self.switch_to(guarded);
        self.jump(self.edge(join, &then(), 0));
        self.switch_to(join);
        otherwise.iter().map(|&value| self.block_param(join, self.inst(value).ty)).collect()
    }

    /// A loop that runs at least once. `body` takes the state, and gives whether to repeat and the next state,
    /// perhaps with more values after it; the result is the last of those lists.
    pub fn repeat(&self, start: &[Value], body: impl FnOnce(&[Value]) -> (Value, Parts)) -> Parts {
        let (head, after) = (self.new_block(), self.new_block());
        self.jump(self.edge(head, start, 0));
        self.switch_to(head);
        let state: Parts = start.iter().map(|&value| self.block_param(head, self.inst(value).ty)).collect();
        let (again, next) = body(&state);
        self.branch(again, self.edge(head, &next[..start.len()], 0), self.edge(after, &[], 0));
        self.switch_to(after);
        next
    }
}
