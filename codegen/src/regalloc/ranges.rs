//! Finds the points at which each value is live, by walking back from each read to the one write.
//!
//! A constant has no write. It counts as starting in the lowest block that dominates its reads, moved out of loops, as
//! late there as it can.

use smallvec::SmallVec;

use super::mentions::{Code, Mention};
use super::{Point, Value};
use crate::entity::Table;
use crate::mir::{Block, Exit, Function};

/// Consecutive points at which a value is live.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub start: Point,
    pub end: Point,
    pub value: Value,
}

/// Disjoint ranges in order.
pub(super) type Ranges = SmallVec<[Range; 2]>;

pub(super) fn find(code: &Code, function: &Function) -> Table<Value, Ranges> {
    let mut walk =
        Walk { code, seen: Table::filled(Seen::default(), code.extents.len()), live: Vec::new(), work: Vec::new() };
    let ranges = code.types.keys().map(|value| {
        let mentions = code.mentions_of(value);
        let start = match code.constants[value] {
            None => mentions.first().filter(|first| first.is_write).map(|write| write.at),
            Some(_) => start_of_constant(code, function, mentions),
        };
        start.map_or_else(Ranges::new, |start| walk.ranges(value, start, mentions))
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

/// What the walk for `value` knows of a block.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// One more than the value's number.
    stamp: u32,
    live_until: Point,
}

struct Walk<'a> {
    code: &'a Code,
    seen: Table<Block, Seen>,
    live: Vec<Point>,
    work: Vec<Block>,
}

impl Walk<'_> {
    fn ranges(&mut self, value: Value, start: Point, mentions: &[Mention]) -> Ranges {
        let code = self.code;
        let home = code.block_at(start);
        let reads = || mentions.iter().filter(|mention| !mention.is_write && code.counts(mention));
        if mentions.last().is_some_and(|last| last.block == home) {
            let end = reads().map(Mention::end).max().unwrap_or(start + 1);
            return smallvec::smallvec![Range { start, end, value }];
        }
        self.live.clear();
        self.seen[home] = Seen { stamp: value.0 + 1, live_until: start + 1 };
        reads().for_each(|read| self.reach(value, read.block, read.end()));
        while let Some(block) = self.work.pop() {
            for &before in code.cfg.predecessors(block) {
                self.reach(value, before, code.extents[before].end);
            }
        }
        self.live.sort_unstable();
        let mut ranges: Ranges = smallvec::smallvec![Range { start, end: self.seen[home].live_until, value }];
        for &start in &self.live {
            let end = self.seen[code.block_at(start)].live_until;
            match ranges.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => ranges.push(Range { start, end, value }),
            }
        }
        ranges
    }

    #[inline]
    fn reach(&mut self, value: Value, block: Block, until: Point) {
        let seen = &mut self.seen[block];
        if seen.stamp == value.0 + 1 {
            seen.live_until = seen.live_until.max(until);
        } else {
            *seen = Seen { stamp: value.0 + 1, live_until: until };
            self.live.push(self.code.extents[block].start);
            self.work.push(block);
        }
    }
}
