//! Improvements of allocated code, before and after the frame is made.

mod costs;
mod counted_loops;
mod flag_reuse;
mod multiples;
mod numbers;
mod write_back;

use thenar_codegen::Effort;
use thenar_codegen::late;
use thenar_codegen::late::Predication;
use thenar_codegen::liveness::Liveness;
use thenar_codegen::mir::Function;
use thenar_codegen::tables::{Registers, ValueType};

use crate::frame::Frame;
use crate::generated::predicate;
use crate::subtarget::Subtarget;

/// The passes that can free a register or a slot.
pub fn before_frame(function: &mut Function, subtarget: &Subtarget, frame: &Frame<'_>, effort: Effort) {
    if effort == Effort::Least {
        return;
    }
    let machine = &subtarget.machine;
    late::reuse_values(function, machine, frame, &numbers::Numbers(machine));
    let liveness = Liveness::new(function, machine);
    late::remove_dead(function, machine, &liveness, frame.reserved());
    flag_reuse::reuse_flags(function, machine);
    write_back::fold_increments(function, machine);
    late::move_copies_to_headers(function, machine, &liveness);
    if machine.counts_rounds {
        counted_loops::count_in_link_register(function, machine, frame.allocation_order(ValueType::I32));
    }
}

/// The passes that need final offsets and real instructions, and those that change the blocks.
pub fn after_frame(function: &mut Function, subtarget: &Subtarget, frame: &Frame<'_>, effort: Effort) {
    let (machine, costs) = (&subtarget.machine, costs::Costs::of(subtarget));
    late::simplify_jumps(function);
    if effort == Effort::Full {
        let has_branches = function.order.len() > 1;
        if has_branches && late::merge_tails(function, machine, costs.jump_bytes()) {
            late::simplify_jumps(function);
        }
        let liveness = Liveness::new(function, machine);
        multiples::merge_accesses(function, subtarget, &liveness, frame.scratch_registers());
        if has_branches {
            if late::speculate(function, machine, &liveness) {
                late::simplify_jumps(function);
            }
            if subtarget.has(predicate::IsWide) {
                late::predicate(function, machine, &costs);
                late::simplify_jumps(function);
            }
            flag_reuse::drop_repeated_compares(function, machine);
        }
        if subtarget.has(predicate::IsThumb2) {
            flag_reuse::complete_choices(function, machine);
        }
    }
    late::place_blocks(function, machine);
    if effort == Effort::Full && late::copy_small_tails(function, machine, costs.jump_bytes()) {
        late::simplify_jumps(function);
    }
}
