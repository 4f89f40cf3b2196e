//! Clears the way for `le`, which must follow its `cbz` directly.
//!
//! A loop whose old value is needed after it has a copy on its back edge. That copy moves to the head, and the reverse
//! copy before the loop makes it right in the first round too.

use thenar_codegen::liveness::Liveness;
use thenar_codegen::mir::{Block, BlockData, Edge, Exit, Function, Inst, RegSet};
use thenar_codegen::tables::Machine;

use crate::generated::opcode;

/// `scratch` are the registers that may be overwritten where they are dead.
pub(super) fn move_to_heads(function: &mut Function, machine: &Machine, scratch: RegSet) {
    let lone_copy = |&block: &Block| match (&function.blocks[block].insts[..], function.blocks[block].exit) {
        (&[copy], Exit::Jump) if copy.opcode == opcode::MOVr && !copy.is_conditional() => {
            Some((block, copy, function.blocks[block].edges[0].target))
        }
        _ => None,
    };
    let mut candidates = Vec::from_iter(function.order.iter().filter_map(lone_copy));
    if candidates.is_empty() {
        return;
    }
    let (cfg, liveness) = (function.cfg(), Liveness::new(function, machine));
    candidates.retain(|&(block, copy, head)| {
        let &[latch] = cfg.predecessors(block) else { return false };
        let back_edges = cfg.predecessors(head).iter().filter(|&&from| cfg.dominates(head, from));
        let live = liveness.live_in(head).registers;
        ends_in_zero_test(&function.blocks[latch])
            && back_edges.eq([&block])
            && live.contains(machine.units(copy.reg(0)))
            && (scratch & !live).contains(machine.units(copy.reg(1)))
    });
    for (block, copy, head) in candidates {
        // `head` keeps its predecessors and becomes the way into the loop, whose head is then `block`.
        let entry = BlockData {
            insts: vec![Inst::new(opcode::MOVr, &[copy.ops[1], copy.ops[0]], copy.origin)],
            exit: Exit::Jump,
            edges: [Edge::to(block, 1.0)].into_iter().collect(),
            frequency: (function.blocks[head].frequency - function.blocks[block].frequency).max(f32::MIN_POSITIVE),
            ..BlockData::default()
        };
        function.blocks[block] = std::mem::replace(&mut function.blocks[head], entry);
        function.blocks[block].insts.insert(0, copy);
        function.order.retain(|&other| other != block);
        let place = function.order.iter().position(|&other| other == head).expect("a head is live");
        function.order.insert(place + 1, block);
    }
}

fn ends_in_zero_test(block: &BlockData) -> bool {
    matches!(block.insts[..], [.., compare, branch]
        if block.exit == Exit::Branch && branch.opcode == opcode::Bcc && compare.opcode == opcode::CMPri && compare.ops[1] == 0)
}
