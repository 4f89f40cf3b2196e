//! The Procedure Call Standard for the Arm Architecture (AAPCS), "Parameter Passing", on the types of LLVM IR.
//!
//! Clang lowers C's types on the understanding that a back end treats them as llc does: each scalar of an aggregate is
//! an argument of its own, except that with floating-point registers a homogeneous aggregate or an array of integers
//! stays together.

use smallvec::SmallVec;
use thenar_codegen::ir::{CallingConvention, Compound, ParamAttributes, ParamFlags, Type, Types};
use thenar_codegen::legalise::{
    Assignment, Builder, Location, Packing, ResultRegisters, Signature, WORD_BITS, WORD_BYTES, word_count,
};
use thenar_codegen::mir::{PhysReg, RegSet};

use super::{Arm, STACK_ALIGN};
use crate::generated::{predicate, reg};

/// r0-r3, r12, lr, s0-s15 and d16-d31.
pub(super) const CALL_CLOBBERS: RegSet = RegSet(0xffff_0000_ffff_500f);
/// r0-r3.
const CORE_REGISTERS: u32 = 4;
/// s0-s15.
const SINGLE_REGISTERS: u32 = 16;
const MAX_HOMOGENEOUS_MEMBERS: u64 = 4;
const DOUBLE_WORDS: u32 = 2;
const QUAD_WORDS: u32 = 4;

/// A piece of a value that one register, or one quad register, would hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// A word for a core register; one that starts a value aligned to 8 needs an even register.
    Core { even: bool },
    /// So many words for floating-point registers.
    Float(u32),
}

type Units = SmallVec<Unit, 8>;

/// The standard's NCRN and NSAA, and the floating-point registers that are taken.
#[derive(Default)]
struct Allocator {
    next_core: u32,
    singles: u32,
    placed: Assignment,
}

fn core_register(number: u32) -> PhysReg {
    PhysReg(reg::r0.0 + number as u8)
}

impl Allocator {
    fn stack(&mut self, bytes: u32, align: u32) -> u32 {
        let offset = self.placed.stack_bytes.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        self.placed.stack_bytes = offset.saturating_add(bytes);
        offset
    }

    fn stack_words(&mut self, words: u32, align: u32) {
        let start = self.stack(words * WORD_BYTES, align);
        self.placed.locations.extend((0..words).map(|word| Location::Stack(start.saturating_add(word * WORD_BYTES))));
    }

    /// Takes up to `words` core registers, and gives how many words are left. Rule C.5: a value is split between
    /// registers and the stack only while the stack is empty.
    fn core_registers(&mut self, words: u32, even: bool) -> u32 {
        let first = if even { self.next_core.next_multiple_of(2) } else { self.next_core };
        let free = CORE_REGISTERS - first;
        let taken = if words > free && self.placed.stack_bytes > 0 { 0 } else { words.min(free) };
        self.placed.locations.extend((first..first + taken).map(|number| Location::Register(core_register(number))));
        self.next_core = if taken < words { CORE_REGISTERS } else { first + taken };
        words - taken
    }

    /// Rules C.1.vfp and C.2.vfp: the lowest run of free registers, or none from now on.
    fn float_registers(&mut self, words: u32, count: u32) -> bool {
        let total = words * count;
        let run = |first: u32| ((1 << total) - 1) << first;
        let mut starts =
            (0..SINGLE_REGISTERS).step_by(words as usize).take_while(|first| first + total <= SINGLE_REGISTERS);
        let Some(first) = starts.find(|&first| self.singles & run(first) == 0) else {
            self.singles = u32::MAX;
            return false;
        };
        self.singles |= run(first);
        let (bank, width) = if words == 1 { (reg::s0, 1) } else { (reg::d0, DOUBLE_WORDS) };
        let registers = (first / width..(first + total) / width).map(|number| PhysReg(bank.0 + number as u8));
        self.placed.locations.extend(registers.map(Location::Register));
        true
    }

    /// Places `count` units like `unit` one after another, with this alignment if they start on the stack.
    fn block(&mut self, unit: Unit, count: u32, stack_align: u32) {
        let rest = match unit {
            Unit::Core { even } => self.core_registers(count, even),
            Unit::Float(words) if self.float_registers(words, count) => 0,
            Unit::Float(words) => words * count,
        };
        if rest > 0 {
            self.stack_words(rest, stack_align);
        }
    }

    fn unit(&mut self, unit: Unit) {
        let aligned = matches!(unit, Unit::Core { even: true } | Unit::Float(DOUBLE_WORDS..));
        self.block(unit, 1, if aligned { STACK_ALIGN } else { WORD_BYTES });
    }

    fn by_value(&mut self, bytes: u32, align: u32) {
        let rest = self.core_registers(bytes.div_ceil(WORD_BYTES).max(1), align >= STACK_ALIGN);
        if rest > 0 {
            let offset = self.stack(rest.saturating_mul(WORD_BYTES), align.clamp(WORD_BYTES, STACK_ALIGN));
            self.placed.locations.push(Location::Stack(offset));
        }
    }
}

/// The size of the one kind of member in `ty`, whether that is a vector, and how many there are.
fn homogeneous(types: &Types, ty: Type) -> Option<((u32, bool), u64)> {
    let (kind, count) = match types.compound(ty) {
        None => (matches!(ty, Type::FLOAT | Type::DOUBLE).then(|| (ty.bits(), false))?, 1),
        Some(Compound::Vector { .. }) => (matches!(types.bits(ty), 64 | 128).then(|| (types.bits(ty), true))?, 1),
        Some(Compound::Array { element, len }) => {
            homogeneous(types, *element).map(|(kind, count)| (kind, count * u64::from(*len)))?
        }
        Some(Compound::Struct { fields, .. }) => {
            let mut members = fields.iter().map(|&field| homogeneous(types, field));
            let first = members.next()??;
            members.try_fold(first, |(kind, sum), next| {
                next.filter(|next| next.0 == kind).map(|next| (kind, sum + next.1))
            })?
        }
    };
    (1..=MAX_HOMOGENEOUS_MEMBERS).contains(&count).then_some((kind, count))
}

impl Arm<'_> {
    /// Whether a call follows the VFP variant of the standard.
    pub(super) fn uses_float_registers(&self, convention: CallingConvention, variadic: bool) -> bool {
        !variadic
            && match convention {
                CallingConvention::C | CallingConvention::Cold => self.subtarget.hard_float,
                CallingConvention::Fast | CallingConvention::AapcsVfp => self.has(predicate::HasFPRegs),
                _ => false,
            }
    }

    /// With NEON or MVE a vector fills registers, its lanes widened if it is too short for one.
    pub(super) fn packing(&self, lane: Type, len: u32) -> Option<Packing> {
        let least_bits = match (self.has(predicate::HasNEON), self.has(predicate::HasMVE)) {
            (true, _) if len > 1 || lane == Type::I64 => DOUBLE_WORDS * WORD_BITS,
            (_, true) if len > 1 => QUAD_WORDS * WORD_BITS,
            _ => return None,
        };
        let (len, natural) = (len.next_power_of_two(), lane.bits().next_power_of_two().max(u8::BITS));
        let lane_bits = if lane.is_float() { natural } else { natural.max(least_bits / len) };
        (lane_bits <= u64::BITS).then(|| Packing { lane_bits, words: (len * lane_bits).max(least_bits) / WORD_BITS })
    }

    /// The units of a scalar or vector; the first needs an even register if `even`.
    fn leaf_units(&self, builder: &Builder, leaf: Type, floats: bool, even: bool, units: &mut Units) {
        let (lane, len) = builder.types().vector(leaf).unwrap_or((leaf, 1));
        let (words, float_words) = match builder.packing(leaf) {
            Some(packing) => (packing.words, Some(packing.words.min(QUAD_WORDS))),
            None => {
                let words = word_count(lane) as u32;
                (words * len, (lane.is_float() && words <= DOUBLE_WORDS).then_some(words))
            }
        };
        match float_words.filter(|_| floats) {
            Some(each) => units.extend((0..words / each).map(|_| Unit::Float(each))),
            None => units.extend((0..words).map(|word| Unit::Core { even: even && word == 0 })),
        }
    }

    fn place_argument(
        &self,
        builder: &Builder,
        allocator: &mut Allocator,
        floats: bool,
        ty: Type,
        attributes: &ParamAttributes,
    ) {
        let types = builder.types();
        if let Some(pointee) = attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BYVAL)) {
            let align = attributes.stack_align.or(attributes.align).unwrap_or(types.align(pointee));
            return allocator.by_value(types.size(pointee), align.bytes());
        }
        if attributes.flags.contains(ParamFlags::NEST) && ty == Type::PTR {
            return allocator.placed.locations.push(Location::Register(reg::r12));
        }
        if ty == Type::I32 || ty == Type::PTR {
            return allocator.unit(Unit::Core { even: false });
        }
        let mut units = Units::new();
        builder.each_leaf(ty, 0, &mut |leaf, _| {
            // An `fp128`, aligned to 16, is no type of the standard, and llc does not align it.
            let align = types.align(leaf).bytes();
            self.leaf_units(
                builder,
                leaf,
                floats,
                align == STACK_ALIGN || align > STACK_ALIGN && leaf.is_compound(),
                &mut units,
            );
        });
        let integers = matches!(types.compound(ty), Some(Compound::Array { element, .. }) if element.is_int());
        let alike = |first: Unit| {
            units.iter().all(|&unit| unit == first || matches!((unit, first), (Unit::Core { .. }, Unit::Core { .. })))
        };
        match units.first() {
            Some(&first) if floats && (integers || homogeneous(types, ty).is_some()) && alike(first) => {
                let align = attributes.stack_align.unwrap_or(types.align(ty)).bytes();
                allocator.block(first, units.len() as u32, align.clamp(WORD_BYTES, STACK_ALIGN));
            }
            _ => units.into_iter().for_each(|unit| allocator.unit(unit)),
        }
    }

    pub(super) fn place_arguments(&self, builder: &Builder, signature: &Signature) -> Assignment {
        let floats = self.uses_float_registers(signature.convention, signature.variadic_after.is_some());
        let mut allocator = Allocator::default();
        for (ty, attributes) in signature.params {
            self.place_argument(builder, &mut allocator, floats, *ty, attributes);
            allocator.placed.ends.push(allocator.placed.locations.len() as u32);
        }
        if allocator.placed.stack_bytes > i32::MAX as u32 {
            self.refuse(builder, "the arguments take more than 2 GiB of stack");
        }
        allocator.placed.spare.extend((allocator.next_core..CORE_REGISTERS).map(core_register));
        allocator.placed
    }

    pub(super) fn place_result(&self, builder: &Builder, floats: bool, ty: Type) -> Option<ResultRegisters> {
        match ty {
            Type::VOID => return Some(ResultRegisters::new()),
            Type::I32 | Type::PTR => return Some([reg::r0].into()),
            _ => {}
        }
        let (mut allocator, mut units) = (Allocator::default(), Units::new());
        builder.each_leaf(ty, 0, &mut |leaf, _| {
            // Of results, llc aligns only what it has moved out of a `d` register.
            let double = builder.types().lane(leaf) == Type::DOUBLE && self.has(predicate::HasFPRegs);
            self.leaf_units(builder, leaf, floats, double || builder.packing(leaf).is_some(), &mut units);
        });
        units.into_iter().for_each(|unit| allocator.unit(unit));
        let register =
            |&location: &Location| if let Location::Register(register) = location { Some(register) } else { None };
        allocator.placed.locations.iter().map(register).collect()
    }
}
