//! `switch`: cases merge into ranges, ranges into jump tables and bit tests, and a tree balanced by weight picks one.
//!
//! A value of several words is decided one word at a time, from the top. Words are ordered as signed numbers, so that
//! small negative cases lie beside 0.

use rustc_hash::FxHashMap;

use super::builder::mask;
use super::values::top_bits;
use super::{Builder, WORD_BITS};
use crate::ir::{BlockId, Op, Operand};
use crate::lir::{Edge, IntTest, Value, op};
use crate::mir::{Block, Exit};
use crate::tables::Goal;

const MAX_TABLE_ENTRIES: i64 = 4096;
const MIN_TABLE_RANGES: usize = 4;
/// The comparisons that testing bits has to replace, for one, two and three targets.
const MIN_BIT_TEST_COMPARISONS: [usize; 3] = [3, 5, 6];
/// The most clusters that are tested one after another, when speed counts.
const MAX_CHAIN: usize = 3;
/// Estimates in bytes: of a comparison with its branch, and of what a table needs beside its entries.
const COMPARISON_BYTES: i64 = 4;
const TABLE_BYTES: i64 = 10;

/// Consecutive values with one target.
#[derive(Clone, Copy)]
struct Case {
    low: i64,
    high: i64,
    target: Block,
    weight: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Table,
    Bits,
}

/// Consecutive cases that one piece of code decides among.
#[derive(Clone)]
struct Cluster<'a> {
    cases: &'a [Case],
    method: Method,
    weight: u64,
}

impl Cluster<'_> {
    fn bounds(&self) -> (i64, i64) {
        (self.cases[0].low, self.cases[self.cases.len() - 1].high)
    }
}

/// The decision on one word.
struct Decision {
    word: Value,
    default: Block,
    /// No value outside the cases occurs.
    exhaustive: bool,
}

fn saturate(weight: u64) -> u32 {
    weight.try_into().unwrap_or(u32::MAX)
}

fn comparisons(case: &Case) -> usize {
    if case.low == case.high { 1 } else { 2 }
}

/// How many of the first `cases` a table should hold.
fn table_length(cases: &[Case], goal: Goal) -> Option<usize> {
    let (mut values, mut compared, mut best) = (0, 0, None);
    for (index, case) in cases.iter().enumerate() {
        let entries = case.high - cases[0].low + 1;
        if entries > MAX_TABLE_ENTRIES {
            break;
        }
        values += case.high - case.low + 1;
        compared += COMPARISON_BYTES + if case.low == case.high { 0 } else { COMPARISON_BYTES / 2 };
        // Entries take one byte or two. Where they take two, the targets are far for a comparison's branch as well.
        let saving = compared - TABLE_BYTES - entries * 9 / 8;
        let (worthwhile, merit) = match goal {
            Goal::Speed => (values * 10 >= entries, index as i64),
            Goal::Balance => (values * 10 >= entries * 4, index as i64),
            Goal::Size => (saving >= 0, saving),
        };
        if worthwhile && index + 1 >= MIN_TABLE_RANGES && best.is_none_or(|(_, most)| merit >= most) {
            best = Some((index + 1, merit));
        }
    }
    best.map(|(length, _)| length)
}

/// How many of the first `cases` tests of bits should decide.
fn bit_test_length(cases: &[Case]) -> Option<usize> {
    let (mut targets, mut compared, mut best) = (Vec::new(), 0, None);
    for (index, case) in cases.iter().enumerate().take_while(|(_, case)| case.high - cases[0].low < WORD_BITS.into()) {
        if !targets.contains(&case.target) {
            targets.push(case.target);
        }
        let Some(&least) = MIN_BIT_TEST_COMPARISONS.get(targets.len() - 1) else { break };
        compared += comparisons(case);
        best = if compared >= least && index > 1 { Some(index + 1) } else { best };
    }
    best
}

impl Builder<'_> {
    pub(super) fn switch(&self, operands: &[Operand], targets: &[BlockId], weights: Option<&[u32]>) {
        let (value, weight) =
            (self.typed(operands[0]), |index: usize| weights.map_or(1, |weights| u64::from(weights[index])));
        let (default, words) = (Block(targets[0].0), value.parts.len());
        let exhaustive =
            self.body.block_insts(targets[0]).all(|inst| matches!(self.body.insts[inst].op, Op::Phi | Op::Unreachable));
        // For each case its words from the top, and its index.
        let mut keys = Vec::with_capacity(words * operands.len());
        for &case in &operands[1..] {
            match case.as_unsigned() {
                Some(bits) => keys.extend((0..words as u32).rev().map(|at| (bits >> (at * WORD_BITS)) as i32)),
                None => {
                    keys.extend(self.typed(case).parts.iter().rev().map(|&word| self.known(word).unwrap_or(0) as i32))
                }
            }
        }
        let mut rows: Vec<(&[i32], usize)> =
            keys.chunks(words).zip(1..).filter(|&(_, index)| targets[index] != targets[0] || exhaustive).collect();
        rows.sort_unstable();
        let exhaustive = exhaustive && rows.iter().all(|&(_, index)| targets[index] != targets[0]);

        let mut work = vec![(self.block.get(), &rows[..], 0)];
        while let Some((block, rows, depth)) = work.pop() {
            let mut cases: Vec<Case> = Vec::new();
            for run in rows.chunk_by(|a, b| a.0[depth] == b.0[depth]) {
                let target = if depth + 1 == words { Block(targets[run[0].1].0) } else { self.new_block() };
                if depth + 1 < words {
                    work.push((target, run, depth + 1));
                }
                let (key, weight) = (i64::from(run[0].0[depth]), run.iter().map(|&(_, index)| weight(index)).sum());
                match cases.last_mut() {
                    Some(last) if last.target == target && (last.high + 1 == key || exhaustive) => {
                        (last.high, last.weight) = (key, last.weight + weight);
                    }
                    _ => cases.push(Case { low: key, high: key, target, weight }),
                }
            }
            let bounds = match top_bits(value.ty) {
                bits if depth == 0 && bits < WORD_BITS => (0, mask(bits).into()),
                _ => (i32::MIN.into(), i32::MAX.into()),
            };
            self.switch_to(block);
            let decision = Decision { word: value.parts[words - 1 - depth], default, exhaustive };
            self.decide(&decision, &cases, bounds, if exhaustive { 0 } else { weight(0) });
        }
    }

    fn clusters<'c>(&self, mut cases: &'c [Case]) -> Vec<Cluster<'c>> {
        let tables = self.machine.is_legal(op::BR_TABLE) && self.attributes().get("no-jump-tables") != Some("true");
        let mut clusters = Vec::new();
        while !cases.is_empty() {
            let table = if tables { table_length(cases, self.machine.goal) } else { None };
            let (length, method) = match (table, bit_test_length(cases)) {
                (table, Some(bits)) if table.is_none_or(|table| bits >= table) => (bits, Method::Bits),
                (Some(table), _) => (table, Method::Table),
                _ => (1, Method::Compare),
            };
            let (taken, rest) = cases.split_at(length);
            clusters.push(Cluster { cases: taken, method, weight: taken.iter().map(|case| case.weight).sum() });
            cases = rest;
        }
        clusters
    }

    fn decide(&self, decision: &Decision, cases: &[Case], bounds: (i64, i64), default_weight: u64) {
        let mut clusters = self.clusters(cases);
        // The weight of the clusters before each; every cluster counts for something, which bounds the tree's depth.
        let mut before = vec![0];
        clusters.iter().for_each(|cluster| before.push(before[before.len() - 1] + cluster.weight + 1));
        let mut work = vec![(self.block.get(), 0..clusters.len(), bounds, default_weight)];
        while let Some((block, range, (least, most), default_weight)) = work.pop() {
            self.switch_to(block);
            if range.len() <= MAX_CHAIN || self.machine.goal == Goal::Size {
                self.chain(decision, &mut clusters[range], (least, most), default_weight);
                continue;
            }
            let half = before[range.start].midpoint(before[range.end]);
            let split = before.partition_point(|&weight| weight < half).clamp(range.start + 1, range.end - 1);
            let pivot = clusters[split].bounds().0;
            let [below, above] =
                [(range.start..split, (least, pivot - 1)), (split..range.end, (pivot, most))].map(|(side, bounds)| {
                    let (block, weight) =
                        (self.new_block(), before[side.end] - before[side.start] + default_weight / 2);
                    work.push((block, side, bounds, default_weight / 2));
                    self.edge(block, &[], saturate(weight))
                });
            self.branch(self.icmp(IntTest::Slt, decision.word, pivot as u32), below, above);
        }
    }

    /// Tests clusters one after another, the heaviest first, given bounds on the word.
    fn chain(
        &self,
        decision: &Decision,
        clusters: &mut [Cluster],
        (mut least, mut most): (i64, i64),
        default_weight: u64,
    ) {
        if clusters.is_empty() {
            return self.jump(self.way((decision.default, 0)));
        }
        clusters.sort_by_key(|cluster| std::cmp::Reverse(cluster.weight));
        let mut rest = default_weight + clusters.iter().map(|cluster| cluster.weight).sum::<u64>();
        for (index, cluster) in clusters.iter().enumerate() {
            let last = index + 1 == clusters.len();
            rest -= cluster.weight;
            let next = (if last { decision.default } else { self.new_block() }, saturate(rest));
            let (low, high) = cluster.bounds();
            let bounds = if last && decision.exhaustive { (low, high) } else { (least, most) };
            match cluster.method {
                Method::Compare => {
                    let inside = self.in_range(decision.word, (low, high), bounds);
                    self.branch(inside, self.way((cluster.cases[0].target, saturate(cluster.weight))), self.way(next));
                }
                Method::Table => self.jump_table(decision, cluster, bounds, next),
                Method::Bits => self.bit_tests(decision, cluster, bounds, next),
            }
            (least, most) = (if low == least { high + 1 } else { least }, if high == most { low - 1 } else { most });
            if !last {
                self.switch_to(next.0);
            }
        }
    }

    /// Whether `word`, which lies in the second range, lies in the first.
    fn in_range(&self, word: Value, (low, high): (i64, i64), (least, most): (i64, i64)) -> Value {
        match (low <= least, high >= most) {
            (true, true) => self.constant(1),
            _ if low == high => self.icmp(IntTest::Eq, word, low as u32),
            (true, false) => self.icmp(IntTest::Sle, word, high as u32),
            (false, true) => self.icmp(IntTest::Sge, word, low as u32),
            (false, false) => self.icmp(IntTest::Ule, self.add(word, -low as u32), (high - low) as u32),
        }
    }

    /// Goes to `next` unless `word` lies in `range`, and gives its distance from the start of that.
    fn checked_index(
        &self,
        word: Value,
        range: (i64, i64),
        bounds: (i64, i64),
        weight: u64,
        next: (Block, u32),
    ) -> Value {
        let index = self.add(word, -range.0 as u32);
        if range.0 > bounds.0 || range.1 < bounds.1 {
            let (inside, outside) = (self.new_block(), self.icmp(IntTest::Ugt, index, (range.1 - range.0) as u32));
            self.branch(outside, self.way(next), self.edge(inside, &[], saturate(weight)));
            self.switch_to(inside);
        }
        index
    }

    fn jump_table(&self, decision: &Decision, cluster: &Cluster, bounds: (i64, i64), next: (Block, u32)) {
        let (low, high) = cluster.bounds();
        // An entry or two more cost less than a subtraction.
        let base = if (1..=2).contains(&low) && high < MAX_TABLE_ENTRIES { 0 } else { low };
        let index = self.checked_index(decision.word, (base, high), bounds, cluster.weight, next);
        let (mut edges, mut numbers, mut entries) = (Vec::<Edge>::new(), FxHashMap::default(), Vec::new());
        let mut fill = |until: i64, target: Block, weight: u64| {
            if until - base < entries.len() as i64 {
                return;
            }
            let number = *numbers.entry(target).or_insert_with(|| {
                edges.push(self.way((target, 0)));
                edges.len() - 1
            });
            edges[number].weight = edges[number].weight.saturating_add(saturate(weight));
            entries.resize((until - base + 1) as usize, number as u32);
        };
        fill(low - 1, next.0, 1);
        for case in cluster.cases {
            if !decision.exhaustive {
                fill(case.low - 1, decision.default, 1);
            }
            fill(case.high, case.target, case.weight);
        }
        self.emit(op::BR_TABLE, &[index]);
        let table = self.resources().tables.add(entries);
        self.end_block(Exit::Table(table), edges);
    }

    fn bit_tests(&self, decision: &Decision, cluster: &Cluster, bounds: (i64, i64), next: (Block, u32)) {
        let (low, high) = cluster.bounds();
        let base = if low >= 0 && high < WORD_BITS.into() { 0 } else { low };
        let index = self.checked_index(decision.word, (base, high), bounds, cluster.weight, next);
        let mut tests: Vec<(Block, u32, u64)> = Vec::new();
        for case in cluster.cases {
            let bits = mask((case.high - case.low + 1) as u32) << (case.low - base);
            match tests.iter_mut().find(|test| test.0 == case.target) {
                Some(test) => (test.1, test.2) = (test.1 | bits, test.2 + case.weight),
                None => tests.push((case.target, bits, case.weight)),
            }
        }
        tests.sort_by_key(|test| std::cmp::Reverse(test.2));
        let mut rest = cluster.weight + u64::from(next.1);
        for (at, &(target, bits, weight)) in tests.iter().enumerate() {
            let last = at + 1 == tests.len();
            rest -= weight;
            let hit = match bits.count_ones() {
                _ if last && decision.exhaustive && bounds == (low, high) => self.constant(1),
                1 => self.icmp(IntTest::Eq, index, bits.trailing_zeros()),
                _ => self.icmp(IntTest::Ne, self.and(self.shl(1, index), bits), 0),
            };
            let onward = if last { next.0 } else { self.new_block() };
            self.branch(hit, self.way((target, saturate(weight))), self.way((onward, saturate(rest))));
            if !last {
                self.switch_to(onward);
            }
        }
    }
}
