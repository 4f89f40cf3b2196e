//! Veneers: code that reaches any address in either instruction set, for a branch that cannot.
//!
//! They change only r12 or the flags (AAPCS32, "Use of IP by the linker"), and read no literal, so that they suit
//! execute-only memory.

use super::field::Field;

/// The size of the largest.
pub(super) const MOST_BYTES: usize = 20;

/// Each instruction with the field that takes a part of the address, and the lowest bit of that part.
type Instructions = &'static [(u32, Field, Option<u32>)];

const ARM: Instructions = &[
    (0xe300_c000, Field::ARM_HALF, Some(0)),  // movw r12, #low
    (0xe340_c000, Field::ARM_HALF, Some(16)), // movt r12, #high
    (0xe12f_ff1c, Field::ARM_HALF, None),     // bx r12
];

const THUMB: Instructions = &[
    (0xf240_0c00, Field::THUMB_HALF, Some(0)),  // movw r12, #low
    (0xf2c0_0c00, Field::THUMB_HALF, Some(16)), // movt r12, #high
    (0x4760, Field::THUMB_BYTE, None),          // bx r12
];

/// Armv6-M can put a number only in a low register, and none is free.
const THUMB_WITHOUT_MOVW: Instructions = &[
    (0xb403, Field::THUMB_BYTE, None),     // push {r0, r1}
    (0x2000, Field::THUMB_BYTE, Some(24)), // movs r0, #byte
    (0x0200, Field::THUMB_BYTE, None),     // lsls r0, r0, #8
    (0x3000, Field::THUMB_BYTE, Some(16)), // adds r0, #byte
    (0x0200, Field::THUMB_BYTE, None),     // lsls r0, r0, #8
    (0x3000, Field::THUMB_BYTE, Some(8)),  // adds r0, #byte
    (0x0200, Field::THUMB_BYTE, None),     // lsls r0, r0, #8
    (0x3000, Field::THUMB_BYTE, Some(0)),  // adds r0, #byte
    (0x9001, Field::THUMB_BYTE, None),     // str r0, [sp, #4]
    (0xbd01, Field::THUMB_BYTE, None),     // pop {r0, pc}
];

/// Appends a veneer to `address`, which is odd for Thumb code.
pub(super) fn append(out: &mut Vec<u8>, address: u32, thumb: bool, has_movw: bool) {
    let instructions = match (thumb, has_movw) {
        (false, _) => ARM,
        (true, true) => THUMB,
        (true, false) => THUMB_WITHOUT_MOVW,
    };
    for &(bits, field, part) in instructions {
        let start = out.len();
        out.resize(start + field.bytes(), 0);
        field.store(&mut out[start..], bits, part.map_or(field.read(bits) as u32, |lowest| address >> lowest));
    }
}
