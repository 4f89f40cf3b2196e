//! Estimates how often each edge and block runs, from branch weights or else from the shape of the code.

use crate::cfg::{Cfg, Groups, Loop, Loops};
use crate::entity::{Entity, Table};
use crate::lir::{BlockData, Function, IntTest, op};
use crate::mir::{self, Block, Exit};

/// The weight of an edge that leaves a loop, and of one to rarely run code, beside 1 for an ordinary edge.
const LOOP_EXIT: f32 = 1.0 / 15.0;
const COLD: f32 = 1.0 / 1024.0;
/// The weight of the edge on which two words are equal, or one is negative.
const SPECIAL_CASE: f32 = 0.6;
/// The most rounds that one loop is taken to run.
const MAX_ROUNDS: f32 = 64.0;
const FREQUENCIES: (f32, f32) = (1e-6, 1e9);

/// A key that sorts by falling `weight`, which is not negative, and then by `index`, which is its low half.
#[inline]
pub(crate) fn greatest_first(weight: f32, index: u32) -> u64 {
    u64::from(!weight.to_bits()) << u32::BITS | u64::from(index)
}

/// The blocks of the machine function, with their edges' probabilities and their frequencies but no code yet.
pub(crate) fn estimate(function: &Function, cfg: &Cfg<Block>, loops: &Loops<Block>) -> Table<Block, mir::BlockData> {
    let mut blocks: Table<Block, mir::BlockData> = function.blocks.iter().map(|_| mir::BlockData::default()).collect();
    let mut cold = Table::filled(false, blocks.len());
    for &block in cfg.order().iter().rev() {
        let data = &function.blocks[block];
        let returns =
            |value| matches!(function.insts[value].node.op, op::RETURN | op::TAIL_CALL | op::TAIL_CALL_INDIRECT);
        let goes_on = data.edges.iter().any(|edge| !cold[edge.target]);
        cold[block] = data.cold || !goes_on && !data.insts.last().is_some_and(|&last| returns(last));
        let is_weighted = data.edges.iter().any(|edge| edge.weight != 0);
        let special = special_edge(function, data);
        let weights = data.edges.iter().enumerate().map(|(index, edge)| match loops.of(block) {
            _ if is_weighted => edge.weight.max(1) as f32,
            _ if cold[edge.target] => COLD,
            Some(inner) if !loops.contains(inner, edge.target) => LOOP_EXIT,
            _ if special == Some(index) => SPECIAL_CASE,
            _ => 1.0,
        });
        let mir::BlockData { exit, edges, .. } = &mut blocks[block];
        *exit = data.exit;
        data.edges.iter().zip(weights).for_each(|(edge, weight)| edges.push(mir::Edge::to(edge.target, weight)));
        let total: f32 = edges.iter().map(|edge| edge.probability).sum();
        edges.iter_mut().for_each(|edge| edge.probability /= total);
    }
    if blocks.len() == 1 {
        blocks[Block(0)].frequency = 1.0;
    } else {
        propagate(&mut blocks, cfg, loops);
    }
    blocks
}

fn special_edge(function: &Function, block: &BlockData) -> Option<usize> {
    let branch = block.insts.last().filter(|_| block.exit == Exit::Branch)?;
    let test = &function.insts[*function.insts[*branch].node.args().first()?].node;
    let constant = (test.op == op::ICMP).then(|| function.constant(test.args[1]))?;
    let is = |wanted: IntTest| test.imm == wanted as u32;
    let fails = is(IntTest::Ne) || is(IntTest::Sgt) && matches!(constant, Some(0 | u32::MAX));
    (fails || is(IntTest::Eq) || is(IntTest::Slt) && matches!(constant, Some(0 | 1))).then_some(fails.into())
}

/// Solves each loop by itself, inner ones first, and lets it stand in the next as one block with the loop's exits.
fn propagate(blocks: &mut Table<Block, mir::BlockData>, cfg: &Cfg<Block>, loops: &Loops<Block>) {
    let outside = loops.loops.len();
    let region_of = |block: Block| loops.headed_by(block).map_or(loops.of(block), |own| loops.loops[own].parent);
    let members: Vec<_> = cfg.order().iter().map(|&b| (region_of(b).map_or(outside as u32, |l| l.0), b)).collect();
    let members = Groups::new(outside + 1, &members);
    let mut exits: Table<Loop, Vec<(Block, f32)>> = Table::filled(Vec::new(), outside);
    let mut rounds: Table<Loop, f32> = Table::filled(1.0, outside);
    // Runs of a block for each run of its region's header.
    let mut shares: Table<Block, f32> = Table::filled(0.0, blocks.len());
    shares[Block(0)] = 1.0;
    for index in 0..=outside {
        let region = (index < outside).then(|| Loop::new(index));
        let header = region.map(|region| loops.loops[region].header);
        let mut leaving = Vec::new();
        for &block in header.iter().chain(members.of(index)) {
            let share = if Some(block) == header { 1.0 } else { shares[block] };
            let mut send = |target: Block, part: f32| match region {
                _ if Some(target) == header => {}
                Some(region) if !loops.contains(region, target) => leaving.push((target, share * part)),
                _ => shares[target] += share * part,
            };
            match loops.headed_by(block).filter(|&inner| Some(inner) != region) {
                Some(inner) => std::mem::take(&mut exits[inner]).into_iter().for_each(|(to, part)| send(to, part)),
                None => blocks[block].edges.iter().for_each(|edge| send(edge.target, edge.probability)),
            }
        }
        if let Some(region) = region {
            let total = leaving.iter().map(|exit| exit.1).sum::<f32>().max(FREQUENCIES.0);
            leaving.iter_mut().for_each(|exit| exit.1 /= total);
            (exits[region], rounds[region]) = (leaving, (1.0 / total).min(MAX_ROUNDS));
        }
    }
    for &block in cfg.order() {
        let around = region_of(block).map_or(1.0, |region| blocks[loops.loops[region].header].frequency);
        let own = loops.headed_by(block).map_or(1.0, |own| rounds[own]);
        blocks[block].frequency = (around * shares[block] * own).clamp(FREQUENCIES.0, FREQUENCIES.1);
    }
}
