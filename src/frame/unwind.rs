//! The frame as unwinding instructions (EHABI32, 10.3). They hold everywhere between the prologue and the epilogues.

use smallvec::SmallVec;

use super::{ARGUMENTS, Change, Frame, WORD};
use crate::generated::{predicate, reg};

const ADD_TO_VSP: u8 = 0x00;
const SUBTRACT_FROM_VSP: u8 = 0x40;
/// The most bytes that one of those two moves by.
const SHORT_STEP: u32 = 0x100;
const POP_BY_MASK: u16 = 0x8000;
const VSP_FROM_REGISTER: u8 = 0x90;
const POP_FROM_R4: u8 = 0xa0;
const AND_LR: u8 = 0x08;
const POP_ARGUMENTS: u8 = 0xb1;
const POP_DOUBLES_FROM_D16: u8 = 0xc8;
const ADD_LEB128_TO_VSP: u8 = 0xb2;
const POP_DOUBLES: u8 = 0xc9;
const POP_DOUBLES_FROM_D8: u8 = 0xd0;

type Instructions = SmallVec<u8, 16>;

/// What the index table says of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unwind {
    /// No exception passes through it.
    Refuse,
    /// These instructions undo its frame.
    By(Instructions),
}

impl Unwind {
    /// The like entry for code without a frame.
    pub fn of_leaf(&self) -> Unwind {
        if *self == Unwind::Refuse { Unwind::Refuse } else { Unwind::By(Instructions::new()) }
    }
}

impl Frame<'_> {
    /// The function's entry in the index table, after [`Frame::insert`]. Bare-metal code that never unwinds has none.
    pub fn unwind_entry(&self) -> Option<Unwind> {
        if !self.unwinds {
            return self.subtarget.has(predicate::IsLinux).then_some(Unwind::Refuse);
        }
        // Depths are in bytes below the stack pointer of the entry.
        let (mut depth, mut pointer) = (0, None);
        let mut pushes: SmallVec<(u32, u32, Change), 4> = SmallVec::new();
        for step in &self.steps {
            let (saved, padding) = match step.change {
                Change::Allocate(bytes) => (0, bytes),
                Change::Push { registers, padding } => (WORD * registers.count_ones(), padding),
                Change::PushDoubles(doubles) => (2 * WORD * doubles.count_ones(), 0),
                Change::SetFramePointer(register, offset) => {
                    pointer = Some((register, depth - offset));
                    continue;
                }
                Change::Realign => continue,
            };
            pushes.extend((saved != 0).then_some((depth, depth + saved, step.change)));
            depth += saved + padding;
        }
        let mut out = Instructions::new();
        if let Some((register, pointed_at)) = pointer {
            out.push(VSP_FROM_REGISTER | register.0);
            depth = pointed_at;
        }
        for &(top, bottom, change) in pushes.iter().rev() {
            move_vsp(&mut out, depth, bottom);
            match change {
                Change::Push { registers, .. } => pop_core(&mut out, registers),
                Change::PushDoubles(doubles) => {
                    match (doubles.trailing_zeros() as u8, doubles.count_ones() as u8 - 1) {
                        (8, more) => out.push(POP_DOUBLES_FROM_D8 | more),
                        (first @ 16.., more) => out.extend([POP_DOUBLES_FROM_D16, (first - 16) << 4 | more]),
                        (first, more) => out.extend([POP_DOUBLES, first << 4 | more]),
                    }
                }
                _ => {}
            }
            depth = top;
        }
        move_vsp(&mut out, depth, 0);
        Some(Unwind::By(out))
    }
}

fn move_vsp(out: &mut Instructions, from_depth: u32, to_depth: u32) {
    let mut bytes = from_depth.abs_diff(to_depth);
    if from_depth > to_depth && bytes > 2 * SHORT_STEP {
        let mut number = Vec::new();
        leb128::write::unsigned(&mut number, ((bytes - 2 * SHORT_STEP - WORD) / WORD).into())
            .expect("a vector takes any bytes");
        out.push(ADD_LEB128_TO_VSP);
        return out.extend(number);
    }
    while bytes != 0 {
        let step = bytes.min(SHORT_STEP);
        out.push(if from_depth > to_depth { ADD_TO_VSP } else { SUBTRACT_FROM_VSP } | (step / WORD - 1) as u8);
        bytes -= step;
    }
}

fn pop_core(out: &mut Instructions, registers: u16) {
    let arguments = registers & ARGUMENTS.0 as u16;
    if arguments != 0 {
        out.extend([POP_ARGUMENTS, arguments as u8]);
    }
    let (lr, from_r4) = (1 << reg::lr.0, registers >> reg::r4.0);
    let run = (registers & !lr) >> reg::r4.0;
    if run != 0 && (run + 1).is_power_of_two() {
        out.push(POP_FROM_R4 | if registers & lr != 0 { AND_LR } else { 0 } | (run.count_ones() - 1) as u8);
    } else if from_r4 != 0 {
        out.extend((POP_BY_MASK | from_r4).to_be_bytes());
    }
}
