//! Stack maps as values, for a caller that does not want to read `.llvm_stackmaps`.

use thenar_codegen::object::{StackMapLocation, StackMapRecord};

use crate::assembler::location_kind;

/// Where some values are at one point of the code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackMap {
    /// The number that the input gave it.
    pub id: u64,
    /// The offset in the code of the point, or of the bytes that a patch point reserves.
    pub offset: u32,
    /// The offset that its call returns to, if it has one. In Thumb code, lr is one more than that address.
    pub return_address: Option<u32>,
    /// How far sp is below its value at the function's entry, if that is fixed.
    pub frame_bytes: Option<u32>,
    /// The place of each value. One in several registers has a place for each part, the lowest first.
    pub locations: Vec<LiveLocation>,
}

/// The place of a value. Registers have their DWARF numbers: 0 to 15 for r0 to r15, 64 for s0 and 256 for d0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LiveLocation {
    /// The value is in a register.
    Register {
        /// Its number.
        register: u16,
        /// The size of the value.
        bytes: u16,
    },
    /// The value is in memory, at a register plus an offset.
    Memory {
        /// The register's number.
        base: u16,
        /// The offset.
        offset: i32,
        /// The size of the value.
        bytes: u16,
    },
    /// The value is the address of a stack slot: a register plus an offset.
    Address {
        /// The register's number.
        base: u16,
        /// The offset.
        offset: i32,
    },
    /// The value is this number.
    Constant(i64),
}

impl StackMap {
    pub(super) fn of(record: &StackMapRecord) -> StackMap {
        let location = |&StackMapLocation { kind, bytes, register, number }: &StackMapLocation| match kind {
            location_kind::REGISTER => LiveLocation::Register { register, bytes },
            location_kind::INDIRECT => LiveLocation::Memory { base: register, offset: number as i32, bytes },
            location_kind::DIRECT => LiveLocation::Address { base: register, offset: number as i32 },
            _ => LiveLocation::Constant(number),
        };
        let StackMapRecord { id, offset, return_address, frame_bytes, .. } = *record;
        StackMap { id, offset, return_address, frame_bytes, locations: record.locations.iter().map(location).collect() }
    }
}
