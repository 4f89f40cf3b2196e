//! Improvements of allocated code that need no knowledge of a target's instructions beyond its tables.
//!
//! Every pass keeps `Function::order` a list of exactly the live blocks with the entry first.

mod back_edges;
mod dead;
mod jumps;
mod placement;
mod predication;
mod speculation;
mod tails;
mod values;

pub use back_edges::move_copies_to_headers;
pub use dead::remove_dead;
pub use jumps::simplify_jumps;
pub use placement::{copy_small_tails, place_blocks};
pub use predication::{Predication, predicate};
pub use speculation::speculate;
pub use tails::merge_tails;
pub use values::{Knowledge, reuse_values};

use crate::entity::Table;
use crate::mir::{Block, BlockData, Edge, Exit, Function, Inst};
use crate::tables::{Goal, Machine, Properties};

/// Under any goal, a block that runs less often than this for each call of its function is made small, not fast.
const RARE: f32 = 1.0 / 64.0;

/// Whether bytes count for more than cycles in a block that runs `frequency` times.
#[inline]
pub fn wants_small(machine: &Machine, frequency: f32) -> bool {
    machine.goal != Goal::Speed || frequency < RARE
}

/// The size of an allocated instruction where the flags are dead, or `None` if it has no form.
#[inline]
pub fn size_of(machine: &Machine, inst: &Inst) -> Option<u32> {
    machine.in_best_form(inst, false).map(|inst| machine.info(inst.opcode).forms[inst.form as usize].bytes.into())
}

/// The size of several, counting one without a form as the largest that is common.
fn total_size(machine: &Machine, insts: &[Inst]) -> u32 {
    insts.iter().map(|inst| size_of(machine, inst).unwrap_or(4)).sum()
}

/// How many ways lead into each block. The entry, and a block that must keep its identity, count as very many.
pub fn entry_counts(function: &Function) -> Table<Block, u32> {
    let mut counts = roots(function, drop);
    function.order.iter().for_each(|&block| count_entries(&function.blocks[block], &mut counts, drop));
    counts
}

/// The counts before any edge is counted. Each block that has one is `reached`.
fn roots(function: &Function, mut reached: impl FnMut(Block)) -> Table<Block, u32> {
    let mut counts = Table::filled(0, function.blocks.len());
    for block in function.resources.taken_addresses.iter().map(|taken| taken.1).chain([Block(0)]) {
        if std::mem::replace(&mut counts[block], 2 * PINNED) == 0 {
            reached(block);
        }
    }
    counts
}

/// Counts the edges of a block. Each successor that had no count is `reached`.
#[inline]
fn count_entries(data: &BlockData, counts: &mut Table<Block, u32>, mut reached: impl FnMut(Block)) {
    let weight = if matches!(data.exit, Exit::Indirect | Exit::Site) { PINNED } else { 1 };
    for edge in &data.edges {
        let count = &mut counts[edge.target];
        if std::mem::replace(count, (*count + weight).min(2 * PINNED)) == 0 {
            reached(edge.target);
        }
    }
}

const PINNED: u32 = 1 << 24;

/// Whether a block's code may stand twice, or stand for another's. Sites of the target may hold labels or records.
fn is_plain(function: &Function, machine: &Machine, inst: &Inst) -> bool {
    let is_special_site = || matches!(function.sites[inst.site()].kind, crate::mir::SiteKind::Target(_));
    !(inst.glued || machine.info(inst.opcode).is(Properties::CALL) && is_special_site())
}

/// Gives `insts` a block of their own on an edge, which is named by its source and its index there.
pub fn insert_on_edge(function: &mut Function, (source, index): (Block, usize), insts: Vec<Inst>) {
    let Edge { target, probability, .. } = function.blocks[source].edges[index];
    let (edges, frequency) = ([Edge::to(target, 1.0)].into(), function.blocks[source].frequency * probability);
    let between = function.blocks.add(BlockData { insts, exit: Exit::Jump, edges, frequency, ..BlockData::default() });
    function.blocks[source].edges[index].target = between;
    function.order.push(between);
}

/// Appends the code and the exit of `tail` to a block.
fn continue_with(block: &mut BlockData, tail: &BlockData) {
    block.insts.extend_from_slice(&tail.insts);
    (block.exit, block.edges) = (tail.exit, tail.edges.clone());
}
