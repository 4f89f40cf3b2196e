//! Removes instructions whose results nothing reads.

use crate::liveness::{Effects, Liveness};
use crate::mir::{Function, RegSet};
use crate::tables::Machine;

/// Removes dead instructions. Writes to `reserved` registers count as read.
pub fn remove_dead(function: &mut Function, machine: &Machine, liveness: &Liveness, reserved: RegSet) {
    for &block in &function.order {
        let (insts, mut live) = (&mut function.blocks[block].insts, liveness.live_out(block));
        let mut kept = insts.len();
        for at in (0..insts.len()).rev() {
            let effects = Effects::of(machine, &function.sites, &insts[at]);
            let is_read = effects.writes.meets(live.registers | reserved) || effects.writes_flags && live.flags;
            if is_read || !machine.is_removable(&insts[at]) {
                live.step_back(&effects);
                kept -= 1;
                insts[kept] = insts[at];
            }
        }
        insts.drain(..kept);
    }
}
