//! The calling convention: each word of the arguments takes the next of `a0` to `a7`, and then of the stack.
//!
//! For scalars of up to two words that is the standard ILP32 convention, but for variadic ones.

use thenar_codegen::ir::{CallingConvention, ParamFlags, Type};
use thenar_codegen::legalise::{self, Assignment, Builder, Location, ResultRegisters, Signature, WORD_BYTES};
use thenar_codegen::mir::{PhysReg, RegSet};

use crate::generated::reg::*;
use crate::{Rv32i, units};

const ARGUMENTS: [PhysReg; 8] = [a0, a1, a2, a3, a4, a5, a6, a7];
const RESULTS: [PhysReg; 2] = [a0, a1];
pub(crate) const CALLEE_SAVED: [PhysReg; 12] = [s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11];

impl legalise::Target for Rv32i {
    fn assign_arguments(&self, builder: &Builder, signature: &Signature) -> Assignment {
        let (mut out, mut registers) = (Assignment::default(), ARGUMENTS.into_iter());
        for &(ty, attributes) in signature.params {
            let mut on_stack = |bytes: u32| {
                out.stack_bytes += bytes.next_multiple_of(WORD_BYTES);
                Location::Stack(out.stack_bytes - bytes.next_multiple_of(WORD_BYTES))
            };
            match attributes.pointee.filter(|_| attributes.flags.contains(ParamFlags::BYVAL)) {
                Some(pointee) => out.locations.push(on_stack(builder.types().size(pointee))),
                None => out.locations.extend(
                    (0..builder.part_count(ty))
                        .map(|_| registers.next().map_or_else(|| on_stack(WORD_BYTES), Location::Register)),
                ),
            }
            out.ends.push(out.locations.len() as u32);
        }
        out.spare = registers.collect();
        out
    }

    fn assign_result(&self, builder: &Builder, _: CallingConvention, _: bool, ty: Type) -> Option<ResultRegisters> {
        RESULTS.get(..builder.part_count(ty)).map(ResultRegisters::from)
    }

    fn call_clobbers(&self) -> RegSet {
        units(&ARGUMENTS) | units(&[ra, t0, t1, t2, t3, t4, t5, t6])
    }
}
