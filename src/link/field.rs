//! Where each type of relocation keeps its number, and what that number is (AAELF32, 5.6.1).

use thenar_codegen::object::constants::{self as elf, RelocationType};

/// How an instruction or a datum is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    /// As a little-endian number of so many bytes.
    Bytes(usize),
    /// As two halfwords, the high one first.
    Halfwords,
}

/// The bits of an instruction or a datum that hold a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Field {
    unit: Unit,
    /// For each run of bits: its lowest in the number, its lowest in the unit, and its length.
    runs: &'static [(u8, u8, u8)],
}

const WORD: Unit = Unit::Bytes(4);
const HALFWORD: Unit = Unit::Bytes(2);

impl Field {
    const BYTE: Field = Field { unit: Unit::Bytes(1), runs: &[(0, 0, 8)] };
    const HALFWORD: Field = Field { unit: HALFWORD, runs: &[(0, 0, 16)] };
    const WORD: Field = Field { unit: WORD, runs: &[(0, 0, 32)] };
    const LOW_31: Field = Field { unit: WORD, runs: &[(0, 0, 31)] };
    pub const ARM_HALF: Field = Field { unit: WORD, runs: &[(0, 0, 12), (12, 16, 4)] };
    pub const THUMB_HALF: Field =
        Field { unit: Unit::Halfwords, runs: &[(0, 0, 8), (8, 12, 3), (11, 26, 1), (12, 16, 4)] };
    pub const THUMB_BYTE: Field = Field { unit: HALFWORD, runs: &[(0, 0, 8)] };
    pub const ARM_BRANCH: Field = Field { unit: WORD, runs: &[(2, 0, 24)] };
    pub const ARM_EXCHANGE: Field = Field { unit: WORD, runs: &[(1, 24, 1), (2, 0, 24)] };
    const THUMB_BRANCH_9: Field = Field { unit: HALFWORD, runs: &[(1, 0, 8)] };
    const THUMB_BRANCH_12: Field = Field { unit: HALFWORD, runs: &[(1, 0, 11)] };
    const THUMB_BRANCH_21: Field =
        Field { unit: Unit::Halfwords, runs: &[(1, 0, 11), (12, 16, 6), (18, 13, 1), (19, 11, 1), (20, 26, 1)] };
    const THUMB_BRANCH_25: Field =
        Field { unit: Unit::Halfwords, runs: &[(1, 0, 11), (12, 16, 10), (22, 11, 1), (23, 13, 1), (24, 26, 1)] };

    /// The size of the instruction or datum.
    pub fn bytes(self) -> usize {
        if let Unit::Bytes(count) = self.unit { count } else { size_of::<u32>() }
    }

    /// The width of the number.
    pub fn bits(self) -> u32 {
        self.runs.last().map_or(0, |&(lowest, _, length)| u32::from(lowest + length))
    }

    /// The whole instruction or datum at the start of `bytes`.
    pub fn load(self, bytes: &[u8]) -> u32 {
        self.in_order(bytes[..self.bytes()].iter().rfold(0, |unit, &byte| unit << u8::BITS | u32::from(byte)))
    }

    /// The number in `unit`, with its sign.
    pub fn read(self, unit: u32) -> i32 {
        let gather = |number, &(lowest, at, length): &(u8, u8, u8)| number | (unit >> at & mask(length)) << lowest;
        self.extend(self.stored(self.runs.iter().fold(0, gather)))
    }

    /// Stores `unit` with `number` in this field, as far as it fits.
    pub fn store(self, bytes: &mut [u8], unit: u32, number: u32) {
        let number = self.stored(number);
        let scatter = |unit: u32, &(lowest, at, length): &(u8, u8, u8)| {
            unit & !(mask(length) << at) | (number >> lowest & mask(length)) << at
        };
        let unit = self.in_order(self.runs.iter().fold(unit, scatter));
        bytes[..self.bytes()].copy_from_slice(&unit.to_le_bytes()[..self.bytes()]);
    }

    /// Whether the field holds `number` exactly, as a signed one.
    pub fn holds(self, number: u32) -> bool {
        self.extend(number) as u32 == number && number & mask(self.runs[0].0) == 0
    }

    fn extend(self, number: u32) -> i32 {
        (number << (u32::BITS - self.bits())) as i32 >> (u32::BITS - self.bits())
    }

    fn in_order(self, unit: u32) -> u32 {
        if self.unit == Unit::Halfwords { unit.rotate_left(u16::BITS) } else { unit }
    }

    /// The longest Thumb branch stores two bits inverted unless the sign is set. Doing so twice undoes it.
    fn stored(self, number: u32) -> u32 {
        const SIGN: u32 = 1 << 24;
        const INVERTED: u32 = 0b11 << 22;
        if self == Field::THUMB_BRANCH_25 && number & SIGN == 0 { number ^ INVERTED } else { number }
    }
}

fn mask(length: u8) -> u32 {
    u32::MAX.unbounded_shr(u32::BITS - u32::from(length))
}

/// What is measured, and from where.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Base {
    /// The symbol, from 0.
    Zero,
    /// The symbol, from the field.
    Place,
    /// The symbol, from the start of the variables.
    Static,
    /// A word that holds the symbol, from the field.
    Table,
}

/// What a relocation does.
#[derive(Clone, Copy)]
pub(super) enum Formula {
    /// The field gets the whole number, which must fit.
    Whole(Base),
    /// The field gets the number's bits from this one on.
    Part(Base, u32),
    /// A branch in Thumb or A32 code. A call can change the instruction set.
    Branch { thumb: bool, is_call: bool },
}

/// The field and formula of a type, if it can be linked in memory.
pub(super) fn describe(kind: u32, linux: bool) -> Option<(Field, Formula)> {
    use Formula::{Branch, Part, Whole};
    const BASES: [Base; 3] = [Base::Zero, Base::Place, Base::Static];
    const HALVES: [(Field, u32); 4] =
        [(Field::ARM_HALF, 0), (Field::ARM_HALF, 16), (Field::THUMB_HALF, 0), (Field::THUMB_HALF, 16)];
    let (kind, thumb_jump) = (RelocationType(kind), Branch { thumb: true, is_call: false });
    Some(match kind {
        elf::R_ARM_THM_PC22 => (Field::THUMB_BRANCH_25, Branch { thumb: true, is_call: true }),
        elf::R_ARM_THM_JUMP24 => (Field::THUMB_BRANCH_25, thumb_jump),
        elf::R_ARM_THM_JUMP19 => (Field::THUMB_BRANCH_21, thumb_jump),
        elf::R_ARM_THM_PC11 => (Field::THUMB_BRANCH_12, thumb_jump),
        elf::R_ARM_THM_PC9 => (Field::THUMB_BRANCH_9, thumb_jump),
        elf::R_ARM_CALL => (Field::ARM_BRANCH, Branch { thumb: false, is_call: true }),
        elf::R_ARM_JUMP24 => (Field::ARM_BRANCH, Branch { thumb: false, is_call: false }),
        elf::R_ARM_ABS8 => (Field::BYTE, Whole(Base::Zero)),
        elf::R_ARM_ABS16 => (Field::HALFWORD, Whole(Base::Zero)),
        elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 => (Field::WORD, Whole(Base::Zero)),
        elf::R_ARM_GOT_PREL => (Field::WORD, Whole(Base::Table)),
        elf::R_ARM_TARGET2 if linux => (Field::WORD, Whole(Base::Table)),
        elf::R_ARM_REL32 | elf::R_ARM_TARGET2 => (Field::WORD, Whole(Base::Place)),
        elf::R_ARM_SBREL32 => (Field::WORD, Whole(Base::Static)),
        elf::R_ARM_PREL31 => (Field::LOW_31, Whole(Base::Place)),
        RelocationType(number @ FIRST_BYTE..=LAST_BYTE) => {
            (Field::THUMB_BYTE, Part(Base::Zero, (number - FIRST_BYTE) * u8::BITS))
        }
        _ => crate::finish::HALF_RELOCATIONS.iter().zip(HALVES).find_map(|(row, (field, lowest))| {
            Some((field, Part(BASES[row.iter().position(|&other| other == kind)?], lowest)))
        })?,
    })
}

/// `R_ARM_THM_ALU_ABS_G0_NC` to `R_ARM_THM_ALU_ABS_G3`: the bytes of an address, lowest first.
const FIRST_BYTE: u32 = 132;
const LAST_BYTE: u32 = 135;
