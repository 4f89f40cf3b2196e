//! Finds the points at which each value is live, by walking back from each read to the one write.
//!
//! A constant has no write. It counts as starting in the lowest block that dominates its reads, moved out of loops, as
//! late there as it can.

use smallvec::SmallVec;

use super::mentions::{Code, Mention};
use super::{Point, Value};
use crate::entity::Table;
use crate::mir::{Block, Exit, Function};
use crate::tables::members;

/// Consecutive points at which a value is live.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub start: Point,
    pub end: Point,
    pub value: Value,
}

/// Disjoint ranges in order.
pub(super) type Ranges = SmallVec<Range, 2>;

const WORD: usize = u64::BITS as usize;

pub(super) fn find(code: &Code, function: &Function) -> Table<Value, Ranges> {
    let count = if function.order.len() > 1 { function.order.len() } else { 0 };
    let (live, work) = (vec![0; count.div_ceil(WORD)], Vec::with_capacity(count));
    let mut walk = Walk { code, order: &function.order, live, last_live: 0, live_until: vec![0; count], work };
    let ranges = code.types.keys().map(|value| {
        let mentions = code.mentions_of(value);
        let start = match code.constants[value] {
            None => mentions.first().filter(|first| first.is_write).map(|write| write.at),
            Some(_) => start_of_constant(code, function, mentions),
        };
        start.map_or_default(|start| walk.ranges(value, start, mentions))
    });
    ranges.collect()
}

fn start_of_constant(code: &Code, function: &Function, mentions: &[Mention]) -> Option<Point> {
    let mut reads = mentions.iter().filter(|mention| code.counts(mention));
    let first = reads.next()?;
    let mut home = reads.fold(first.block, |home, read| code.cfg.common_dominator(home, read.block));
    while let Some(around) = code.loops.of(home) {
        let outside = code.cfg.dominator(code.loops.loops[around].header);
        if code.extents[outside].frequency >= code.extents[home].frequency {
            break;
        }
        home = outside;
    }
    let extent = &code.extents[home];
    Some(match function.blocks[home].exit {
        _ if home == first.block => code.before_flags[first.at as usize / 2],
        Exit::Jump => extent.end - 1,
        _ => extent.exit,
    })
}

/// Blocks are named by their positions in the order, where none comes before a dominator.
struct Walk<'a> {
    code: &'a Code,
    order: &'a [Block],
    /// A bit for each block in which the value is live, and the last of those.
    live: Vec<u64>,
    last_live: usize,
    live_until: Vec<Point>,
    work: Vec<Block>,
}

impl Walk<'_> {
    fn ranges(&mut self, value: Value, start: Point, mentions: &[Mention]) -> Ranges {
        let code = self.code;
        let home = code.block_at(start);
        let reads = || mentions.iter().filter(|mention| !mention.is_write && code.counts(mention));
        if mentions.last().is_some_and(|last| last.block == home) {
            let end = reads().map(Mention::end).max().unwrap_or(start + 1);
            return [Range { start, end, value }].into();
        }
        let first = code.extents[home].position as usize;
        self.live[first / WORD] = 1 << (first % WORD);
        (self.last_live, self.live_until[first]) = (first, start + 1);
        reads().for_each(|read| self.reach(read.block, read.end()));
        while let Some(block) = self.work.pop() {
            code.cfg.predecessors(block).iter().for_each(|&before| self.reach(before, code.extents[before].end));
        }
        let mut ranges = Ranges::new();
        let mut range = Range { start, end: start, value };
        for word in first / WORD..=self.last_live / WORD {
            for position in members(std::mem::take(&mut self.live[word])).map(|bit| word * WORD + bit) {
                let start = code.extents[self.order[position]].start.max(start);
                if start != range.end {
                    ranges.push(range);
                    range.start = start;
                }
                range.end = self.live_until[position];
            }
        }
        ranges.push(range);
        ranges
    }

    #[inline]
    fn reach(&mut self, block: Block, until: Point) {
        let position = self.code.extents[block].position as usize;
        let (word, bit) = (&mut self.live[position / WORD], 1 << (position % WORD));
        if *word & bit != 0 {
            self.live_until[position] = self.live_until[position].max(until);
        } else {
            *word |= bit;
            (self.last_live, self.live_until[position]) = (self.last_live.max(position), until);
            self.work.push(block);
        }
    }
}
