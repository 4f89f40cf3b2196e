//! What every target's atomics share: the arithmetic of `atomicrmw`, and the calls of libatomic.

use super::{Builder, Parts, Typed, WORD_BYTES};
use crate::error::{Error, Result};
use crate::ir::{BinaryOp, Inst, InstFlags, Intrinsic, Op, Operand, Ordering, RmwOp, Type};
use crate::lir::{IntTest, Value, op};
use crate::mir::Access;

/// A routine's names for 1, 2, 4 and 8 bytes.
macro_rules! sized {
    ($name:literal) => {
        [
            concat!("__atomic_", $name, "_1"),
            concat!("__atomic_", $name, "_2"),
            concat!("__atomic_", $name, "_4"),
            concat!("__atomic_", $name, "_8"),
        ]
    };
}

/// The memory that an atomic instruction works on.
#[derive(Clone, Copy, Debug)]
pub struct AtomicPlace {
    /// Its address.
    pub address: Operand,
    /// The type of its value.
    pub ty: Type,
    /// Its size.
    pub bytes: u32,
    /// Its alignment is at least its size.
    pub aligned: bool,
}

/// The value of C's `memory_order`.
fn memory_order(ordering: Ordering) -> u32 {
    match ordering {
        Ordering::Unordered | Ordering::Monotonic => 0,
        Ordering::Acquire => 2,
        Ordering::Release => 3,
        Ordering::AcqRel => 4,
        Ordering::SeqCst => 5,
    }
}

impl Builder<'_> {
    /// The memory of an atomic load or store, an `atomicrmw` or a `cmpxchg`.
    pub fn atomic_place(&self, inst: &Inst) -> Result<AtomicPlace> {
        let (address, ty, align) = match (inst.op, self.body.operands(inst)) {
            (Op::Load { align, .. }, &[address]) => (address, inst.ty, align),
            (Op::Store { align, .. }, &[value, address])
            | (Op::AtomicRmw { align, .. } | Op::CmpXchg { align, .. }, &[address, value, ..]) => {
                (address, value.ty, align)
            }
            _ => return Err(Error::new("the instruction is not atomic")),
        };
        let bits = self.types().bits(ty);
        if bits < u8::BITS || !bits.is_power_of_two() {
            return Err(Error::new(format!(
                "a value of type `{}` cannot be accessed atomically",
                self.types().name(ty)
            )));
        }
        Ok(AtomicPlace { address, ty, bytes: bits / u8::BITS, aligned: align.bytes() >= bits / u8::BITS })
    }

    /// What an `atomicrmw` stores in place of `old`.
    pub fn atomic_update(&self, operator: RmwOp, old: &Typed, operand: &Typed) -> Typed {
        self.lanewise(old.ty, &[old.clone(), operand.clone()], |ty, lanes| {
            let (old, operand) = (&lanes[0], &lanes[1]);
            let arithmetic = |operator| self.arithmetic(operator, InstFlags::NONE, old, operand);
            let float = |intrinsic| Typed { ty, parts: self.float_intrinsic(intrinsic, ty, lanes) };
            let compare = |test| self.int_compare(test, old, operand);
            let step = |by| self.int_add(old, &self.int_constant(ty, by));
            let new = match operator {
                RmwOp::Xchg => operand.clone(),
                RmwOp::Add => arithmetic(BinaryOp::Add),
                RmwOp::Sub => arithmetic(BinaryOp::Sub),
                RmwOp::And => arithmetic(BinaryOp::And),
                RmwOp::Nand => self.int_not(&self.int_logic(op::AND, old, operand)),
                RmwOp::Or => arithmetic(BinaryOp::Or),
                RmwOp::Xor => arithmetic(BinaryOp::Xor),
                RmwOp::Max => self.extreme(IntTest::Sgt, old, operand),
                RmwOp::Min => self.extreme(IntTest::Slt, old, operand),
                RmwOp::UMax => self.extreme(IntTest::Ugt, old, operand),
                RmwOp::UMin => self.extreme(IntTest::Ult, old, operand),
                RmwOp::FAdd => arithmetic(BinaryOp::FAdd),
                RmwOp::FSub => arithmetic(BinaryOp::FSub),
                RmwOp::FMax => float(Intrinsic::Maxnum),
                RmwOp::FMin => float(Intrinsic::Minnum),
                RmwOp::FMaximum => float(Intrinsic::Maximum),
                RmwOp::FMinimum => float(Intrinsic::Minimum),
                RmwOp::UIncWrap => self.choose(compare(IntTest::Uge), &self.zero(ty), &step(1)),
                RmwOp::UDecWrap => self.choose(self.int_compare(IntTest::Uge, &step(-1), operand), operand, &step(-1)),
                RmwOp::USubCond => self.choose(compare(IntTest::Uge), &arithmetic(BinaryOp::Sub), old),
                RmwOp::USubSat => self.saturating(Intrinsic::UsubSat, old, operand),
            };
            new.parts
        })
    }

    /// Updates memory by repeating `exchange`, which takes the expected bits and the new ones, and gives the bits that
    /// it found and whether it stored. Gives the old value.
    pub fn update_by_exchange(
        &self,
        place: AtomicPlace,
        operator: RmwOp,
        operand: &Typed,
        exchange: impl Fn(&Typed, &Typed) -> (Typed, Value),
    ) -> Parts {
        let bits = Type::int(place.bytes * u8::BITS);
        let access = Access { volatile: true, ..Access::aligned(if place.aligned { place.bytes } else { 1 }) };
        let found = self.repeat(&self.load(bits, self.accessed_address(place.address), access).parts, |guess| {
            let guess = Typed { ty: bits, parts: guess.into() };
            let new = self.atomic_update(operator, &self.bitcast(&guess, place.ty), operand);
            let (found, stored) = exchange(&guess, &self.bitcast(&new, bits));
            (self.icmp(IntTest::Eq, stored, 0), found.parts)
        });
        self.bitcast(&Typed { ty: bits, parts: found }, place.ty).parts
    }

    /// An atomic instruction as calls of libatomic, whose sized routines need natural alignment.
    pub fn atomic_by_library(&self, inst: &Inst) -> Result<Parts> {
        let (place, operands) = (self.atomic_place(inst)?, self.body.operands(inst));
        let (bits, address) = (Type::int(place.bytes * u8::BITS), &Typed::pointer(self.word(place.address)));
        let sized = (place.aligned && bits.bits() <= u64::BITS).then(|| place.bytes.ilog2() as usize);
        let size = &Typed::word(self.constant(place.bytes));
        let order = |ordering| Typed::word(self.constant(memory_order(ordering)));
        let operand = |index: usize| self.bitcast(&self.typed(operands[index]), bits);
        let argument = |value: &Typed| self.resize(value, Type::int(bits.bits().max(u32::BITS)), false);
        let fetch = |memory: &Typed| self.load(bits, memory.top(), Access::aligned(WORD_BYTES));
        let empty = || Typed::pointer(self.temporary(bits));
        let spill = |value: &Typed| {
            let memory = empty();
            self.store(value, memory.top(), Access::aligned(WORD_BYTES));
            memory
        };
        let exchange = |expected: &Typed, new: &Typed, success: Ordering, failure: Ordering| {
            let (expected, success, failure) = (&spill(expected), &order(success), &order(failure));
            let stored = match sized {
                Some(at) => self.library(
                    sized!("compare_exchange")[at],
                    &[address, expected, &argument(new), success, failure],
                    Type::I1,
                ),
                None => self.library(
                    "__atomic_compare_exchange",
                    &[size, address, expected, &spill(new), success, failure],
                    Type::I1,
                ),
            };
            (fetch(expected), stored.top())
        };
        let old = match (inst.op, sized) {
            (Op::Load { ordering: Some(ordering), .. }, Some(at)) => {
                self.library(sized!("load")[at], &[address, &order(ordering)], bits)
            }
            (Op::Load { ordering: Some(ordering), .. }, None) => {
                let result = empty();
                self.library("__atomic_load", &[size, address, &result, &order(ordering)], Type::VOID);
                fetch(&result)
            }
            (Op::Store { ordering: Some(ordering), .. }, Some(at)) => {
                return Ok(self
                    .library(sized!("store")[at], &[address, &argument(&operand(0)), &order(ordering)], Type::VOID)
                    .parts);
            }
            (Op::Store { ordering: Some(ordering), .. }, None) => {
                return Ok(self
                    .library("__atomic_store", &[size, address, &spill(&operand(0)), &order(ordering)], Type::VOID)
                    .parts);
            }
            (Op::CmpXchg { success, failure, .. }, _) => {
                let (mut found, stored) = exchange(&operand(1), &operand(2), success, failure);
                found.parts.push(stored);
                return Ok(found.parts);
            }
            (Op::AtomicRmw { op, ordering, .. }, Some(at)) if let Some(names) = fetching_routines(op) => {
                self.library(names[at], &[address, &argument(&operand(1)), &order(ordering)], bits)
            }
            (Op::AtomicRmw { op, ordering, .. }, _) => {
                let exchange = |expected: &Typed, new: &Typed| exchange(expected, new, ordering, Ordering::Monotonic);
                return Ok(self.update_by_exchange(place, op, &self.typed(operands[1]), exchange));
            }
            _ => return Err(Error::new("the instruction is not atomic")),
        };
        Ok(self.bitcast(&old, place.ty).parts)
    }
}

fn fetching_routines(operator: RmwOp) -> Option<[&'static str; 4]> {
    Some(match operator {
        RmwOp::Xchg => sized!("exchange"),
        RmwOp::Add => sized!("fetch_add"),
        RmwOp::Sub => sized!("fetch_sub"),
        RmwOp::And => sized!("fetch_and"),
        RmwOp::Nand => sized!("fetch_nand"),
        RmwOp::Or => sized!("fetch_or"),
        RmwOp::Xor => sized!("fetch_xor"),
        _ => return None,
    })
}
