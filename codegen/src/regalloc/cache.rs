//! Keeps spilled values in registers between their mentions, wherever registers are left.
//!
//! The slot of a spilled bundle always holds its value, so a register is only a cache: it can be given up anywhere for
//! nothing, and the question is where to load it. A bundle's life is cut at its mentions and at the ends of blocks into
//! *spans*. For one register at a time, all spans in which it is free are assumed held, and then those are dropped that
//! no read follows, or whose loads on incoming edges cost at least as much as loading later. This splits a value around
//! calls, and moves loads of values and constants out of loops.

use super::assign::Allocation;
use super::bundles::BundleId;
use super::mentions::value_of;
use super::spill::Piece;
use super::{Point, Value};
use crate::Effort;
use crate::entity::{Entity, Table};
use crate::mir::{Block, Function, PhysReg, RegSet};

/// How many registers one bundle tries.
const MAX_ROUNDS: usize = 4;
/// How often the spans of one round are gone over.
const MAX_SWEEPS: usize = 3;
/// Caching stops when it has made so many spans for each point of the function.
const SPAN_BUDGET: usize = 24;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    /// Points between mentions.
    Gap,
    /// A read or write that needs a register.
    Read,
    Write,
    /// A read or write by a parallel move.
    MovedFrom,
    MovedTo,
}

#[derive(Clone, Copy, Debug)]
struct Span {
    piece: Piece,
    kind: Kind,
    block: Block,
    /// The register of the parallel move.
    wish: Option<PhysReg>,
    /// It starts with its block, and whether it directly continues the span before it.
    is_entry: bool,
    continues: bool,
    free: RegSet,
    /// An earlier round gave it its register.
    is_done: bool,
    is_held: bool,
    is_useful: bool,
    /// What it saves to have the value in this round's register when the span starts.
    worth: f32,
    /// For the last span of a block, the cost of the links from it to held spans.
    outgoing: f32,
    /// The span that stands for its region, or one nearer to that.
    leader: u32,
    /// For an entry span, its links.
    incoming: (u32, u32),
}

impl Span {
    #[inline]
    fn links<'a>(&self, all: &'a [Link]) -> &'a [Link] {
        &all[self.incoming.0 as usize..self.incoming.1 as usize]
    }
}

/// A way into an entry span, from the span that ends the predecessor or from outside the bundle.
#[derive(Clone, Copy)]
struct Link {
    from: u32,
    cost: f32,
}

struct Cache {
    spans: Vec<Span>,
    links: Vec<Link>,
    has_cycle: bool,
    /// In order, the spans that this round has not yet been seen to drop.
    held: Vec<u32>,
    last_span: Table<Block, u32>,
    work: Vec<u32>,
}

pub(super) fn keep_in_registers(allocation: &mut Allocation<'_>, function: &Function) {
    let mut queue: Vec<BundleId> =
        allocation.bundles.all.keys().filter(|&id| !allocation.pieces[id].is_empty()).collect();
    queue.retain(|&id| allocation.bundles.all[id].length > 2);
    if queue.is_empty() || allocation.context.effort == Effort::Least {
        return;
    }
    queue.sort_by(|&a, &b| allocation.bundles.all[b].spill_cost.total_cmp(&allocation.bundles.all[a].spill_cost));
    let room = allocation.code.extents.len() + 16;
    let mut cache = Cache {
        spans: Vec::with_capacity(room),
        links: Vec::with_capacity(room),
        has_cycle: false,
        held: Vec::with_capacity(room),
        last_span: Table::filled(NONE, allocation.code.extents.len()),
        work: Vec::with_capacity(room),
    };
    let mut budget = SPAN_BUDGET * allocation.code.point_count();
    for id in queue {
        cache.cut(allocation, id);
        cache.link(allocation, id, function);
        let mut tried = RegSet::EMPTY;
        for _ in 0..MAX_ROUNDS {
            let Some(units) = cache.hold_in_best_register(allocation, id, tried) else { break };
            tried |= units;
            allocation.used |= units;
        }
        cache.commit(allocation, id);
        let Some(left) = budget.checked_sub(cache.spans.len() + allocation.bundles.all[id].length as usize / 64) else {
            break;
        };
        budget = left;
    }
}

impl Cache {
    /// Takes the bundle's pieces back and cuts its life into spans.
    fn cut(&mut self, allocation: &mut Allocation<'_>, id: BundleId) {
        let (code, context) = (allocation.code, allocation.context);
        let pieces = &allocation.pieces[id];
        pieces
            .iter()
            .for_each(|piece| allocation.occupancy.taken.remove(piece.start, piece.end, context.units(piece.register)));
        let bundle = &allocation.bundles.all[id];
        let (taken, bank) = (&allocation.occupancy.taken, context.bank(bundle.ty).1);
        let banned = &allocation.banned[allocation.banned.partition_point(|ban| ban.0 < id)..];
        let banned = &banned[..banned.partition_point(|ban| ban.0 == id)];
        let is_banned = |block: Block| {
            !banned.is_empty() && code.loops.of(block).is_some_and(|inner| banned.binary_search(&(id, inner)).is_ok())
        };
        let mut pieces = pieces.iter().peekable();
        self.spans.clear();
        for range in &bundle.ranges {
            let mentions = code.mentions_of(range.value);
            let mut mentions =
                mentions[mentions.partition_point(|mention| mention.at < range.start)..].iter().peekable();
            let mut start = range.start;
            while start < range.end {
                let block = code.block_at(start);
                let (extent, limit) = (&code.extents[block], range.end.min(code.extents[block].end));
                while mentions.next_if(|mention| mention.at < start || mention.on_edge).is_some() {}
                let mention = mentions.peek().filter(|mention| mention.at < limit);
                let any = Piece {
                    start,
                    end: limit,
                    value: range.value,
                    register: PhysReg(0),
                    allowed: bank,
                    cheap: RegSet::ALL,
                };
                let (piece, kind) = match (pieces.next_if(|piece| piece.start == start), mention) {
                    (Some(&piece), _) => (piece, if start % 2 == 1 { Kind::Write } else { Kind::Read }),
                    (None, Some(mention)) if mention.at == start => {
                        let end = mention.end().min(limit);
                        (Piece { end, ..any }, if mention.is_write { Kind::MovedTo } else { Kind::MovedFrom })
                    }
                    (None, mention) => (Piece { end: mention.map_or(limit, |mention| mention.at), ..any }, Kind::Gap),
                };
                let free = if is_banned(block) { RegSet::EMPTY } else { taken.absent(start, piece.end, piece.allowed) };
                if free.is_empty() && kind == Kind::Gap && (start, piece.end) == (extent.start, extent.end) {
                    // Nothing can be held here, and an edge from a block without a span says as much.
                    start = piece.end;
                    continue;
                }
                self.spans.push(Span {
                    piece,
                    kind,
                    block,
                    wish: mention.filter(|mention| mention.at == start).and_then(|mention| mention.fixed),
                    is_entry: start == extent.start,
                    continues: start != extent.start && start != range.start,
                    free,
                    is_done: false,
                    is_held: false,
                    is_useful: false,
                    worth: 0.0,
                    outgoing: 0.0,
                    leader: NONE,
                    incoming: (0, 0),
                });
                if piece.end == extent.end {
                    self.last_span[block] = self.spans.len() as u32 - 1;
                }
                start = piece.end;
            }
        }
    }

    fn link(&mut self, allocation: &Allocation<'_>, id: BundleId, function: &Function) {
        let (code, context) = (allocation.code, allocation.context);
        let bundle = &allocation.bundles.all[id];
        self.links.clear();
        self.has_cycle = false;
        for to in 0..self.spans.len() {
            let span = &self.spans[to];
            if !span.is_entry {
                continue;
            }
            let (first, edges) = (self.links.len() as u32, code.incoming.of(span.block.index()));
            let position =
                || function.blocks[span.block].params.iter().position(|&it| value_of(it) == Some(span.piece.value));
            let param = (code.mentions_of(span.piece.value)[0].at == span.piece.start).then(position).flatten();
            for &(source, index, frequency) in edges {
                let source_edges = &function.blocks[source].edges;
                let wanted: Option<Value> =
                    param.map_or(Some(span.piece.value), |at| value_of(source_edges[index as usize].args[at]));
                let last = self.last_span[source];
                let is_ours = self.spans.get(last as usize).is_some_and(|from| {
                    from.block == source
                        && from.piece.end == code.extents[source].end
                        && Some(from.piece.value) == wanted
                });
                let jump =
                    if edges.len() > 1 && source_edges.len() > 1 { context.cost(2.0, 2.0, frequency) } else { 0.0 };
                // A value from outside the bundle passes through a register on its way to the slot anyway.
                let cost = if wanted.is_some_and(|wanted| allocation.bundles.of[wanted] == id) {
                    bundle.reload_cost(frequency, context) + jump
                } else {
                    context.cost(1.0, 0.5, frequency)
                };
                self.links.push(Link { from: if is_ours { last } else { NONE }, cost });
                self.has_cycle |= is_ours && last >= to as u32;
            }
            self.spans[to].incoming = (first, self.links.len() as u32);
        }
    }

    /// What it saves to have the value in `register` when a span starts.
    #[inline]
    fn worth(span: &Span, register: Option<PhysReg>, allocation: &Allocation<'_>, id: BundleId) -> f32 {
        let (context, frequency) = (allocation.context, allocation.code.extents[span.block].frequency);
        let reload = allocation.bundles.all[id].reload_cost(frequency, context);
        match span.kind {
            Kind::Read => reload,
            Kind::MovedFrom if span.wish == register || register.is_none() => reload,
            Kind::MovedFrom => (reload - context.cost(2.0, 1.0, frequency)).max(0.0),
            _ => 0.0,
        }
    }

    fn best_register(&self, allocation: &Allocation<'_>, id: BundleId, tried: RegSet) -> Option<(PhysReg, RegSet)> {
        let (context, bundle) = (allocation.context, &allocation.bundles.all[id]);
        let mut gains = [0.0f32; u64::BITS as usize];
        // The registers that are free all the way back to an earlier mention or to the start of the block.
        let (mut reaching, mut certainty, mut reached) = (RegSet::EMPTY, 1.0, RegSet::EMPTY);
        for span in &self.spans {
            if !span.continues {
                (reaching, certainty) = if span.is_entry { (RegSet::ALL, 0.5) } else { (RegSet::EMPTY, 1.0) };
            }
            let free = if span.is_done { RegSet::EMPTY } else { span.free };
            reaching &= free;
            if matches!(span.kind, Kind::Read | Kind::MovedFrom) && !reaching.is_empty() {
                reached |= reaching;
                let gain = Self::worth(span, span.wish.map(|_| PhysReg(u8::MAX)), allocation, id) * certainty;
                let dear = context.cost(2.0, 0.0, 0.0);
                for unit in reaching.units() {
                    gains[unit] += gain - if span.piece.cheap.0 >> unit & 1 == 0 { dear * certainty } else { 0.0 };
                }
                if let Some(units) = span.wish.map(|wish| context.units(wish)).filter(|&units| reaching.contains(units))
                {
                    gains[units.0.trailing_zeros() as usize] +=
                        Self::worth(span, None, allocation, id) * certainty - gain;
                }
            }
            if matches!(span.kind, Kind::Read | Kind::Write | Kind::MovedTo) {
                (reaching, certainty) = (free, 1.0);
            }
        }
        let net = |(register, units): (PhysReg, RegSet)| {
            let gain = units.units().map(|unit| gains[unit]).fold(f32::INFINITY, f32::min);
            (gain - context.cost_to_save(register, units, allocation.used), (register, units))
        };
        let best = context
            .registers(bundle.ty, reached & !tried)
            .map(net)
            .reduce(|best, next| if next.0 > best.0 { next } else { best });
        best.filter(|best| best.0 > 0.0).map(|best| best.1)
    }

    /// One round. Gives the register's units if any span got it.
    fn hold_in_best_register(&mut self, allocation: &Allocation<'_>, id: BundleId, tried: RegSet) -> Option<RegSet> {
        let (register, units) = self.best_register(allocation, id, tried)?;
        self.held.clear();
        for (span, at) in self.spans.iter_mut().zip(0..) {
            span.is_held = !span.is_done && span.free.contains(units);
            if span.is_held {
                span.worth = Self::worth(span, Some(register), allocation, id);
                self.held.push(at);
            }
        }
        self.drop_useless();
        for _ in 0..MAX_SWEEPS {
            if !self.drop_dear() {
                break;
            }
            self.drop_useless();
        }
        if self.has_cycle && self.drop_losing_regions() {
            self.drop_useless();
        }
        let mut any = false;
        for at in self.held.iter().map(|&at| at as usize) {
            let span = &self.spans[at];
            let joins_next = self.spans.get(at + 1).is_some_and(|next| next.is_held && next.continues);
            let joins_previous = span.is_entry || span.continues && self.spans[at - 1].is_held;
            if joins_next || joins_previous || span.outgoing > 0.0 {
                (self.spans[at].is_done, self.spans[at].piece.register, any) = (true, register, true);
            }
        }
        any.then_some(units)
    }

    /// Drops the spans that the value cannot get into, and those from which no held path leads to a read.
    fn drop_useless(&mut self) {
        let Cache { spans, links, held, work, .. } = self;
        for at in held.iter().map(|&at| at as usize) {
            let span = &spans[at];
            let is_fed = span.is_entry | (span.continues & spans[at.saturating_sub(1)].is_held);
            let is_held = span.is_held & (is_fed | !matches!(span.kind, Kind::Gap | Kind::MovedFrom));
            let is_useful = is_held & ((span.kind == Kind::Write) | (span.worth > 0.0));
            (spans[at].is_held, spans[at].is_useful, spans[at].outgoing) = (is_held, is_useful, 0.0);
            if is_useful {
                work.push(at as u32);
            }
        }
        while let Some(at) = work.pop() {
            let (own, continues) = (spans[at as usize].links(links), spans[at as usize].continues);
            let mut reach = |from: u32| {
                if let Some(span) = spans.get_mut(from as usize).filter(|span| span.is_held & !span.is_useful) {
                    span.is_useful = true;
                    work.push(from);
                }
            };
            if continues { reach(at - 1) } else { own.iter().for_each(|link| reach(link.from)) }
        }
        held.retain(|&at| {
            let span = &mut spans[at as usize];
            span.is_held = span.is_useful;
            span.is_held
        });
        for &at in held.iter() {
            for link in spans[at as usize].links(links) {
                spans.get_mut(link.from as usize).into_iter().for_each(|from| from.outgoing += link.cost);
            }
        }
    }

    /// What it costs to load on those edges into a span that do not come from a held one.
    #[inline]
    fn loads_into(&self, span: &Span) -> f32 {
        let is_held = |link: &Link| self.spans.get(link.from as usize).is_some_and(|from| from.is_held);
        span.links(&self.links).iter().map(|link| if is_held(link) { 0.0 } else { link.cost }).sum()
    }

    /// Drops each block's first spans where loading on the edges into them is no cheaper than loading later.
    fn drop_dear(&mut self) -> bool {
        let mut dropped = false;
        for entry in self.held.iter().map(|&at| at as usize) {
            let loads = self.loads_into(&self.spans[entry]);
            if loads == 0.0 {
                continue;
            }
            // Without the edges' loads, the value is in no register until its first read that needs one.
            let (mut saving, mut end) = (0.0, entry);
            loop {
                saving += self.spans[end].worth;
                if self.spans[end].kind == Kind::Read {
                    break;
                }
                saving += self.spans[end].outgoing;
                end += 1;
                if !self.spans.get(end).is_some_and(|next| next.continues && next.is_held) {
                    break;
                }
            }
            if loads >= saving * 0.999 {
                self.spans[entry..end].iter_mut().for_each(|span| span.is_held = false);
                dropped = true;
            }
        }
        dropped
    }

    /// Held spans in a cycle support one another, however much it costs to get into them. So each region that edges
    /// connect is judged as a whole too, and left to load within its blocks if that is cheaper.
    fn drop_losing_regions(&mut self) -> bool {
        let passes = |span: &Span| span.is_held && !matches!(span.kind, Kind::Read | Kind::Write);
        let find = |spans: &mut [Span], mut at: u32| {
            while let Some(above) = spans.get(at as usize).map(|span| span.leader).filter(|&above| above != at) {
                spans[at as usize].leader = spans.get(above as usize).map_or(NONE, |above| above.leader);
                at = above;
            }
            at
        };
        // At first, a region is the spans of a block up to its first read or write.
        for &at in &self.held {
            let span = &self.spans[at as usize];
            let previous = span.continues.then(|| &self.spans[at as usize - 1]).filter(|previous| passes(previous));
            self.spans[at as usize].leader = if span.is_entry { at } else { previous.map_or(NONE, |it| it.leader) };
        }
        for &at in &self.held {
            for link in self.spans[at as usize].links(&self.links) {
                if self.spans.get(link.from as usize).is_some_and(passes) {
                    let (from, to) = (find(&mut self.spans, link.from), find(&mut self.spans, at));
                    if from != NONE {
                        self.spans[from.max(to) as usize].leader = from.min(to);
                    }
                }
            }
        }
        let mut balances = vec![0.0f32; self.spans.len()];
        for &at in &self.held {
            let region = find(&mut self.spans, at);
            self.spans[at as usize].leader = region;
            if let Some(balance) = balances.get_mut(region as usize) {
                *balance += self.spans[at as usize].worth - self.loads_into(&self.spans[at as usize]);
            }
        }
        let mut dropped = false;
        for &at in &self.held {
            let span = &mut self.spans[at as usize];
            if passes(span) && balances.get(span.leader as usize).is_some_and(|&balance| balance < 0.0) {
                (span.is_held, dropped) = (false, true);
            }
        }
        dropped
    }

    /// Takes the registers of all spans that got one, and gives the other mentions theirs back.
    fn commit(&mut self, allocation: &mut Allocation<'_>, id: BundleId) {
        let mut pieces = std::mem::take(&mut allocation.pieces[id]);
        pieces.clear();
        for span in self.spans.iter().filter(|span| span.is_done || matches!(span.kind, Kind::Read | Kind::Write)) {
            let Piece { start, end, register, .. } = span.piece;
            allocation.occupancy.taken.add(start, end, allocation.context.units(register));
            match pieces.last_mut() {
                Some(last) if span.continues && last.end == start && last.register == register => last.end = end,
                _ => pieces.push(span.piece),
            }
        }
        allocation.pieces[id] = pieces;
    }
}

/// The piece that holds a point.
#[inline]
pub(super) fn piece_at(pieces: &[Piece], point: Point) -> Option<&Piece> {
    pieces.get(pieces.partition_point(|piece| piece.end <= point)).filter(|piece| piece.start <= point)
}
