//! The shape of a control-flow graph: predecessors, order, dominators and loops.
//!
//! Block 0 is the entry. Blocks that it does not reach are in no order, no loop and no list of predecessors. Nothing
//! here recurses.

use crate::entity::{Entity, Table};

const UNREACHED: u32 = u32::MAX;

/// Lists of items for dense keys, in one allocation.
#[derive(Clone, Debug)]
pub struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Groups `pairs` by their keys, which are below `keys`, keeping their order.
    #[inline]
    pub fn new(keys: usize, pairs: &[(u32, T)]) -> Self {
        Self::by(keys, pairs, |pair| pair.0, |pair| pair.1)
    }

    /// Groups the `item` of each of `all` by its `key`, likewise.
    pub fn by<S>(keys: usize, all: &[S], key: impl Fn(&S) -> u32, item: impl Fn(&S) -> T) -> Self {
        let Some(first) = all.first() else { return Groups { starts: Vec::new(), items: Vec::new() } };
        let mut starts = vec![0u32; keys + 2];
        all.iter().for_each(|it| starts[key(it) as usize + 2] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = vec![item(first); all.len()];
        for it in all {
            let next = &mut starts[key(it) as usize + 1];
            items[*next as usize] = item(it);
            *next += 1;
        }
        Groups { starts, items }
    }

    /// The items of `key`, which may be beyond the last.
    #[inline]
    pub fn of(&self, key: usize) -> &[T] {
        match self.starts.get(key..key + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// The blocks that the entry reaches, in reverse post-order, and the position of each block there or `u32::MAX`.
pub fn reverse_post_order<B: Entity, I: IntoIterator<Item = B>>(
    count: usize,
    mut successors: impl FnMut(B) -> I,
) -> (Vec<B>, Vec<u32>) {
    let (mut order, mut ranks) = (Vec::with_capacity(count), vec![UNREACHED; count]);
    // The last successor is visited first, so that the first one comes first in the order.
    let mut stack = Vec::with_capacity(count + 1);
    stack.push((B::new(0), false));
    while let Some((block, finished)) = stack.pop() {
        if finished {
            order.push(block);
        } else if std::mem::replace(&mut ranks[block.index()], 0) == UNREACHED {
            stack.push((block, true));
            for next in successors(block).into_iter().filter(|next| ranks[next.index()] == UNREACHED) {
                stack.push((next, false));
            }
        }
    }
    order.reverse();
    for (rank, block) in order.iter().enumerate() {
        ranks[block.index()] = rank as u32;
    }
    (order, ranks)
}

/// A graph's predecessors, order and dominator tree.
#[derive(Clone, Debug)]
pub struct Cfg<B> {
    order: Vec<B>,
    ranks: Vec<u32>,
    predecessors: Groups<B>,
    /// By rank: the immediate dominator's rank, and the block's interval in a pre-order walk of the tree.
    parents: Vec<u32>,
    intervals: Vec<(u32, u32)>,
}

impl<B: Entity> Cfg<B> {
    /// Analyses the graph of `count` blocks, at least one.
    pub fn new<I: Iterator<Item = B>>(count: usize, successors: impl Fn(B) -> I) -> Self {
        let (order, ranks) = reverse_post_order(count, &successors);
        let mut edges = Vec::with_capacity(if count == 1 { 0 } else { count * 2 });
        for &block in &order {
            successors(block).for_each(|next| edges.push((next.index() as u32, block)));
        }
        let predecessors = Groups::new(count, &edges);
        let mut cfg = Cfg { order, ranks, predecessors, parents: Vec::new(), intervals: Vec::new() };
        cfg.find_dominators();
        cfg
    }

    /// The iteration of Cooper, Harvey and Kennedy. A walk up the tree stops where an earlier one for the same block
    /// passed, so a join of many predecessors costs no more than the tree's size.
    fn find_dominators(&mut self) {
        let count = self.order.len();
        let (mut parents, mut passed) = (vec![UNREACHED; count], vec![0u32; count]);
        parents[0] = 0;
        let (mut walk, mut backward) = (0, Vec::new());
        loop {
            let mut changed = false;
            for rank in 1..count {
                let mut common = UNREACHED;
                walk += 1;
                for &predecessor in self.predecessors(self.order[rank]) {
                    let mut other = self.ranks[predecessor.index()];
                    if parents[other as usize] == UNREACHED {
                        backward.push((predecessor, self.order[rank]));
                        continue;
                    }
                    if common == UNREACHED {
                        common = other;
                    }
                    while other != common && passed[other as usize] != walk {
                        let lower = if other > common { &mut other } else { &mut common };
                        passed[*lower as usize] = walk;
                        *lower = parents[*lower as usize];
                    }
                }
                changed |= std::mem::replace(&mut parents[rank], common) != common;
            }
            // The first pass leaves out the edges that lead back, and is final if each leads to a dominator.
            let is_first = walk as usize == count - 1;
            if is_first || !changed {
                self.intervals = intervals(&parents);
                if !is_first || backward.iter().all(|&(source, target)| self.dominates(target, source)) {
                    return self.parents = parents;
                }
            }
        }
    }

    /// The reachable blocks in reverse post-order.
    #[inline]
    pub fn order(&self) -> &[B] {
        &self.order
    }

    /// The position of a reachable block in [`Cfg::order`].
    #[inline]
    pub fn rank(&self, block: B) -> u32 {
        self.ranks[block.index()]
    }

    /// Whether the entry reaches `block`.
    #[inline]
    pub fn is_reachable(&self, block: B) -> bool {
        self.rank(block) != UNREACHED
    }

    /// The source of each edge to `block`.
    #[inline]
    pub fn predecessors(&self, block: B) -> &[B] {
        self.predecessors.of(block.index())
    }

    /// The immediate dominator of a reachable block; of the entry, the entry.
    #[inline]
    pub fn dominator(&self, block: B) -> B {
        self.order[self.parents[self.rank(block) as usize] as usize]
    }

    /// Whether every path to `lower` passes `upper`. Both are reachable, and a block dominates itself.
    #[inline]
    pub fn dominates(&self, upper: B, lower: B) -> bool {
        let (start, end) = self.intervals[self.rank(upper) as usize];
        (start..end).contains(&self.intervals[self.rank(lower) as usize].0)
    }

    /// The lowest block that dominates both.
    pub fn common_dominator(&self, mut a: B, b: B) -> B {
        if self.dominates(b, a) {
            return b;
        }
        while !self.dominates(a, b) {
            a = self.dominator(a);
        }
        a
    }

    /// The reachable blocks, each directly followed by those that it dominates. Forward edges stay forward.
    pub fn dominator_order(&self) -> Vec<B> {
        let mut blocks = self.order.clone();
        for (&block, &(start, _)) in self.order.iter().zip(&self.intervals) {
            blocks[start as usize] = block;
        }
        blocks
    }
}

/// Each node's interval in a pre-order walk of a tree in which parents have lower numbers.
fn intervals(parents: &[u32]) -> Vec<(u32, u32)> {
    // At first, how far before its parent's end each node starts, and its size.
    let mut intervals = vec![(0, 1); parents.len()];
    for node in (1..parents.len()).rev() {
        let (size, parent) = (intervals[node].1, &mut intervals[parents[node] as usize].1);
        *parent += size;
        intervals[node].0 = *parent - 1;
    }
    for node in 1..parents.len() {
        let (before_end, size) = intervals[node];
        let start = intervals[parents[node] as usize].1 - before_end;
        intervals[node] = (start, start + size);
    }
    intervals
}

crate::entity!(
    /// A natural loop. An inner loop has a lower number than those around it.
    Loop,
    "loop"
);

/// A natural loop.
#[derive(Clone, Debug)]
pub struct LoopData<B> {
    /// The block that dominates the others.
    pub header: B,
    /// The loop directly around it.
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// No loop lies inside it.
    pub innermost: bool,
}

/// The natural loops of a graph.
#[derive(Clone, Debug)]
pub struct Loops<B> {
    /// Every loop.
    pub loops: Table<Loop, LoopData<B>>,
    of_block: Vec<Option<Loop>>,
}

impl<B: Entity> Loops<B> {
    /// Finds the loops of `cfg`.
    pub fn new(cfg: &Cfg<B>) -> Self {
        let mut loops: Table<Loop, LoopData<B>> = Table::default();
        let mut of_block = vec![None; cfg.ranks.len()];
        let mut outermost: Table<Loop, Loop> = Table::default();
        let mut work = Vec::new();
        for &header in cfg.order().iter().rev() {
            work.extend(cfg.predecessors(header).iter().filter(|&&latch| cfg.dominates(header, latch)));
            if work.is_empty() {
                continue;
            }
            let this = loops.add(LoopData { header, parent: None, depth: 1, innermost: true });
            outermost.add(this);
            of_block[header.index()] = Some(this);
            while let Some(block) = work.pop() {
                let Some(mut inner) = of_block[B::index(block)] else {
                    of_block[block.index()] = Some(this);
                    work.extend(cfg.predecessors(block));
                    continue;
                };
                while outermost[inner] != inner {
                    inner = std::mem::replace(&mut outermost[inner], this);
                }
                if inner != this {
                    outermost[inner] = this;
                    loops[inner].parent = Some(this);
                    loops[this].innermost = false;
                    work.extend(cfg.predecessors(loops[inner].header));
                }
            }
        }
        for this in loops.keys().rev() {
            loops[this].depth = loops[this].parent.map_or(1, |parent| loops[parent].depth + 1);
        }
        Loops { loops, of_block }
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn of(&self, block: B) -> Option<Loop> {
        self.of_block[block.index()]
    }

    /// By loop, the blocks that lie in it and in no loop inside it, in [`Cfg::order`].
    pub fn members(&self, cfg: &Cfg<B>) -> Groups<B> {
        let members: Vec<_> = cfg.order().iter().filter_map(|&block| Some((self.of(block)?.0, block))).collect();
        Groups::new(self.loops.len(), &members)
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: B) -> u32 {
        self.of(block).map_or(0, |inner| self.loops[inner].depth)
    }

    /// The loop that `block` is the header of.
    #[inline]
    pub fn headed_by(&self, block: B) -> Option<Loop> {
        self.of(block).filter(|&inner| self.loops[inner].header.index() == block.index())
    }

    /// Whether `block` lies in `outer` or a loop inside it.
    pub fn contains(&self, outer: Loop, block: B) -> bool {
        let mut around = std::iter::successors(self.of(block), |&inner| self.loops[inner].parent);
        around.find(|&inner| inner >= outer) == Some(outer)
    }
}

/// A graph with its loops, which one pass can hand to the next while no edge changes.
#[derive(Clone, Debug)]
pub struct Shape<B> {
    /// The graph.
    pub cfg: Cfg<B>,
    /// Its loops.
    pub loops: Loops<B>,
}

impl<B: Entity> From<Cfg<B>> for Shape<B> {
    fn from(cfg: Cfg<B>) -> Self {
        Shape { loops: Loops::new(&cfg), cfg }
    }
}
