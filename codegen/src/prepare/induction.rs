//! Strength reduction in innermost loops.
//!
//! Addresses that differ only by constants and move with one counter get a pointer of their own, which steps once in
//! each round. A counter that then serves only the exit test counts down to zero. All of it is arithmetic modulo 2^32,
//! so it needs no promise about wrapping.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::accesses::{shape_of, with_constant};
use super::affine::{Affine, Sums};
use crate::cfg::{Cfg, Shape};
use crate::entity::{Entity, Table};
use crate::lir::{BlockData, Detail, Edge, Function, Inst, IntTest, Node, Op, Value, op};
use crate::mir::{Block, Exit, Origin, Role};
use crate::tables::{Goal, Machine, ValueType};

/// The most pointers that one counter gives rise to.
const MAX_POINTERS: usize = 5;
/// How far apart the accesses through one pointer may be.
const MAX_SPREAD: u32 = 124;

/// A load or store whose address is a sum.
#[derive(Clone, Copy)]
struct Access {
    inst: Value,
    block: Block,
    offset: u32,
}

/// Accesses whose addresses differ by small constants; `address` is that of the first.
struct Family {
    address: Affine,
    accesses: SmallVec<Access, 4>,
}

/// A parameter of the header that grows by a constant in each round.
struct Counter {
    param: Value,
    start: Value,
    step: u32,
    families: Vec<Family>,
    /// A comparison for equality with an invariant: the instruction, and the difference of its sides.
    test: Option<(Value, Affine)>,
    /// Something else reads it, so it stays.
    escapes: bool,
}

struct Outline<'a> {
    blocks: &'a [Block],
    header: Block,
    latch: (Block, usize),
    entry: (Block, usize),
}

/// Runs the pass. Tells whether anything changed, which leaves unused parameters behind.
pub(super) fn reduce_strength(function: &mut Function, machine: &Machine) -> bool {
    let goes_back = |(block, data): (Block, &BlockData)| {
        data.edges.iter().any(|edge| edge.target <= block && !edge.args.is_empty())
    };
    if !function.blocks.entries().any(goes_back) {
        return false;
    }
    let (Shape { cfg, loops }, block_count) = (function.cfg().into(), function.blocks.len());
    let members = loops.members(&cfg);
    let (mut homes, mut uses) = (Table::filled(None, function.insts.len()), Table::filled(0u32, function.insts.len()));
    for &block in cfg.order() {
        let mut count = |value: Value| uses.get_mut(value.index()).into_iter().for_each(|uses| *uses += 1);
        let data = &function.blocks[block];
        for &value in data.params.iter().chain(&data.insts) {
            homes[value] = loops.of(block);
            function.insts[value].node.args().iter().for_each(|&arg| count(arg));
            if let Detail::Site(site) = function.insts[value].detail {
                for operand in &function.sites[site].operands {
                    if operand.role == Role::Use {
                        count(operand.value)
                    } else {
                        homes[operand.value] = loops.of(block)
                    }
                }
            }
        }
        data.edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| count(arg));
    }
    let mut changed = false;
    for (id, data) in loops.loops.entries().filter(|(_, data)| data.innermost) {
        let &[first, second] = cfg.predecessors(data.header) else { continue };
        let (latch, entry) = if loops.of(first) == Some(id) { (first, second) } else { (second, first) };
        let edge_from = |block: Block| {
            let source = &function.blocks[block];
            let at = source.edges.iter().position(|edge| edge.target == data.header);
            Some((block, at.filter(|_| matches!(source.exit, Exit::Jump | Exit::Branch))?))
        };
        let (Some(latch), Some(entry)) = (edge_from(latch), edge_from(entry)) else { continue };
        let shape = Outline { blocks: members.of(id.index()), header: data.header, latch, entry };
        let is_inside = |value: Value| homes.get(value.index()).is_some_and(|&home| home == Some(id));
        let counters = find_counters(function, &shape, &is_inside, &uses);
        let mut rewriter = Rewriter { function, shape, cfg: &cfg, origin: Origin(0) };
        for counter in counters {
            changed |= rewriter.reduce(counter, machine);
        }
    }
    // Edges change only where a preheader is added.
    function.shape = (function.blocks.len() == block_count).then_some(Shape { cfg, loops });
    changed
}

fn find_counters(
    function: &Function,
    shape: &Outline<'_>,
    is_inside: &dyn Fn(Value) -> bool,
    uses: &Table<Value, u32>,
) -> Vec<Counter> {
    let params = &function.blocks[shape.header].params;
    let mut sums = Sums { known: FxHashMap::default(), addresses: FxHashMap::default(), is_inside };
    for &param in params.iter().filter(|&&param| function.insts[param].ty == ValueType::I32) {
        sums.known.insert(param, Affine { counter: Some((param, 1)), ..Affine::default() });
    }
    let insts =
        || shape.blocks.iter().flat_map(|&block| function.blocks[block].insts.iter().map(move |&value| (block, value)));
    // The uses of each sum that this pass understands.
    let mut understood: FxHashMap<Value, u32> = FxHashMap::default();
    let mut understand = |values: &[Value]| values.iter().for_each(|&value| *understood.entry(value).or_default() += 1);
    for (_, value) in insts() {
        if sums.learn(function, value) {
            understand(function.insts[value].node.args());
        }
    }
    let args = |(block, at): (Block, usize)| &function.blocks[block].edges[at].args;
    let mut counters = Vec::new();
    for ((&param, &start), &next) in params.iter().zip(args(shape.entry)).zip(args(shape.latch)) {
        let steps = |next: &Affine| next.counter == Some((param, 1)) && next.terms.is_empty() && next.offset != 0;
        if let Some(sum) = sums.of(function, next).filter(|sum| steps(sum) && start != Value::UNDEFINED) {
            understand(&[next]);
            counters.push(Counter { param, start, step: sum.offset, families: Vec::new(), test: None, escapes: false });
        }
    }
    let position = |counters: &[Counter], sum: &Affine| {
        counters.iter().position(|c| Some(c.param) == sum.counter.map(|own| own.0))
    };
    for (block, inst) in insts().filter(|_| !counters.is_empty()).collect::<Vec<_>>() {
        let node = &function.insts[inst].node;
        if let Some((at, _)) = shape_of(node.op) {
            let Some(address) = sums.of(function, node.args[at]) else { continue };
            let Some(counter) = position(&counters, &address) else { continue };
            understand(&node.args[at..=at]);
            let families = &mut counters[counter].families;
            let access = Access { inst, block, offset: address.offset };
            let is_near = |family: &&mut Family| {
                (family.address.counter, &family.address.terms) == (address.counter, &address.terms)
                    && (family.address.offset.wrapping_sub(address.offset) as i32).unsigned_abs() <= MAX_SPREAD
            };
            match families.iter_mut().take(MAX_POINTERS + 1).find(is_near) {
                Some(family) => family.accesses.push(access),
                None => families.push(Family { address, accesses: [access].into() }),
            }
        } else if node.op == op::ICMP && node.imm <= IntTest::Ne as u32 && block == shape.latch.0 {
            let sides = sums.of(function, node.args[0]).zip(sums.of(function, node.args[1]));
            let Some(difference) = sides.and_then(|(a, b)| a.plus(&b.scaled(u32::MAX))) else { continue };
            if let Some(counter) = position(&counters, &difference).filter(|&at| counters[at].test.is_none()) {
                understand(node.args());
                counters[counter].test = Some((inst, difference));
            }
        }
    }
    for (value, sum) in &sums.known {
        if let Some(counter) = position(&counters, sum).filter(|_| understood.get(value) != uses.get(value.index())) {
            counters[counter].escapes = true;
        }
    }
    counters
}

/// `difference` or its negation, whichever falls from round to round, and its step.
fn falling(counter: &Counter, difference: &Affine) -> (Affine, u32) {
    let step = counter.step.wrapping_mul(difference.counter.map_or(0, |own| own.1));
    let sign = if (step as i32) < 0 { 1 } else { u32::MAX };
    (difference.clone().scaled(sign), step.wrapping_mul(sign))
}

/// How many low bits of a value are plainly 0.
fn trailing_zeros(function: &Function, value: Value) -> u32 {
    let mask = function.constant(value).or_else(|| Some(with_constant(function, value, op::AND)?.1));
    mask.map_or(0, u32::trailing_zeros)
}

struct Rewriter<'a> {
    function: &'a mut Function,
    shape: Outline<'a>,
    cfg: &'a Cfg<Block>,
    origin: Origin,
}

impl Rewriter<'_> {
    fn reduce(&mut self, counter: Counter, machine: &Machine) -> bool {
        let goal = machine.goal;
        self.origin = self.function.insts[counter.param].origin;
        let is_own =
            |family: &Family| family.address.counter == Some((counter.param, 1)) && family.address.terms.is_empty();
        // One access at `base + (counter << 0..3)` needs no instruction for its address.
        let is_free = |family: &Family| {
            let is_indexed = matches!(family.address.counter, Some((_, 1 | 2 | 4 | 8)))
                && matches!(family.address.terms[..], [(_, 1)]);
            let is_word = |access: &Access| {
                !matches!(
                    self.function.insts[access.inst].node.op,
                    op::F32_LOAD | op::F32_STORE | op::F64_LOAD | op::F64_STORE
                )
            };
            is_indexed && family.accesses.iter().all(|access| access.offset == 0 && is_word(access))
        };
        let stays = counter.escapes || counter.families.iter().any(is_own);
        let most = if goal == Goal::Speed { MAX_POINTERS } else { 1 };
        let wanted: Vec<&Family> = counter
            .families
            .iter()
            .filter(|&family| !is_own(family) && !(is_free(family) && (stays || goal == Goal::Size)))
            .collect();
        let goes = !stays && wanted.len() == counter.families.len();
        if wanted.len() > most || goal == Goal::Size && !goes {
            return false;
        }
        wanted.iter().for_each(|family| self.give_pointer(&counter, family));
        let is_zero_test = |difference: &Affine| difference.terms.is_empty() && difference.offset == counter.step;
        let test = counter.test.as_ref().filter(|(test, difference)| {
            goes && (machine.counts_rounds && self.count_rounds(&counter, *test, difference)
                || !is_zero_test(difference) && self.count_down(&counter, *test, difference))
        });
        !wanted.is_empty() || test.is_some()
    }

    fn give_pointer(&mut self, counter: &Counter, family: &Family) {
        let step = counter.step.wrapping_mul(family.address.counter.map_or(0, |own| own.1));
        let (first, last) = (family.accesses[0], family.accesses[family.accesses.len() - 1]);
        let lowest =
            family.accesses.iter().map(|access| access.offset.wrapping_sub(first.offset) as i32).min().unwrap_or(0);
        let lowest = first.offset.wrapping_add(lowest as u32);
        // The last access can take the step with it, if it is at the old pointer or at the new one.
        let before_last = last.offset.wrapping_sub(step);
        let bias =
            if last.offset != lowest && (lowest.wrapping_sub(before_last) as i32) >= 0 { before_last } else { lowest };
        let steps_in = Some(last.block)
            .filter(|&block| self.cfg.dominates(block, self.shape.latch.0))
            .unwrap_or(self.shape.latch.0);
        let start = self.first_value(counter, &Affine { offset: bias, ..family.address.clone() });
        let (pointer, _) = self.new_counter(start, step, steps_in, None);
        for access in &family.accesses {
            let offset = self.constant(access.offset.wrapping_sub(bias));
            let address = self.insert(access.block, Some(access.inst), op::ADD, pointer, offset);
            let node = &mut self.function.insts[access.inst].node;
            node.args[shape_of(node.op).map_or(0, |shape| shape.0)] = address;
        }
    }

    /// Replaces the test `difference == 0` by one of a counter that reaches zero.
    fn count_down(&mut self, counter: &Counter, test: Value, difference: &Affine) -> bool {
        let (mut before, step) = falling(counter, difference);
        before.offset = before.offset.wrapping_sub(step);
        let start = self.first_value(counter, &before);
        self.test_new_counter(test, start, step);
        true
    }

    /// The same with a counter of rounds, where the step is a power of two that divides the difference. The test must
    /// end the loop, as the two counters wrap differently.
    fn count_rounds(&mut self, counter: &Counter, test: Value, difference: &Affine) -> bool {
        let (left, step) = falling(counter, difference);
        let shift = step.trailing_zeros();
        let (function, (latch, back)) = (&*self.function, self.shape.latch);
        let mut terms = left.terms.iter().copied().chain(left.counter.map(|(_, factor)| (counter.start, factor)));
        let branch = function.blocks[latch].insts.last().map(|&last| &function.insts[last].node);
        let goes_on_if_equal = (function.insts[test].node.imm == IntTest::Eq as u32) == (back == 0);
        let other = function.blocks[latch].edges.get(1 - back.min(1)).map(|edge| edge.target);
        if shift == 0
            || !step.wrapping_neg().is_power_of_two()
            || branch.is_none_or(|branch| (branch.op, branch.args[0]) != (op::BRIF, test))
            || goes_on_if_equal
            || other.is_none_or(|other| self.shape.blocks.contains(&other))
            || left.offset.trailing_zeros() < shift
            || terms.any(|(value, factor)| trailing_zeros(function, value) + factor.trailing_zeros() < shift)
        {
            return false;
        }
        let (first, preheader) = (self.first_value(counter, &left), self.preheader());
        let (shift, one) = (self.constant(shift), self.constant(1));
        let further = self.insert(preheader, None, op::LSHR, first, shift);
        let rounds = self.insert(preheader, None, op::ADD, further, one);
        self.test_new_counter(test, rounds, u32::MAX);
        true
    }

    /// Makes `test` compare the next value of a new counter with zero.
    fn test_new_counter(&mut self, test: Value, start: Value, step: u32) {
        let (_, next) = self.new_counter(start, step, self.shape.latch.0, Some(test));
        let zero = self.constant(0);
        self.function.insts[test].node.args[..2].copy_from_slice(&[next, zero]);
    }

    /// What `sum` is in the first round.
    fn first_value(&mut self, counter: &Counter, sum: &Affine) -> Value {
        let preheader = self.preheader();
        let mut terms: SmallVec<(Value, u32), 4> = sum.terms.iter().copied().collect();
        let (factor, mut offset) = (sum.counter.map_or(0, |own| own.1), sum.offset);
        match self.function.constant(counter.start) {
            Some(start) => offset = offset.wrapping_add(start.wrapping_mul(factor)),
            None => terms.push((counter.start, factor)),
        }
        terms.sort_by_key(|term| (term.1 as i32) < 0);
        let mut start = self.constant(0);
        for (mut value, factor) in terms {
            if let node @ Node { op: op::SYMBOL | op::FRAME, .. } = self.function.insts[value].node {
                value = self.value(node);
                self.function.blocks[preheader].insts.push(value);
            }
            let magnitude = self.constant((factor as i32).unsigned_abs());
            let product = self.insert(preheader, None, op::MUL, value, magnitude);
            start = self.insert(preheader, None, if (factor as i32) < 0 { op::SUB } else { op::ADD }, start, product);
        }
        let offset = self.constant(offset);
        self.insert(preheader, None, op::ADD, start, offset)
    }

    /// A new parameter of the header, and its next value, which is computed in `block`.
    fn new_counter(&mut self, start: Value, step: u32, block: Block, before: Option<Value>) -> (Value, Value) {
        let step = self.constant(step);
        let param = self.value(Node::new(op::OPAQUE, 0, &[]));
        let next = self.insert(block, before, op::ADD, param, step);
        self.function.blocks[self.shape.header].params.push(param);
        for ((block, at), arg) in [(self.shape.entry, start), (self.shape.latch, next)] {
            self.function.blocks[block].edges[at].args.push(arg);
        }
        (param, next)
    }

    /// The block that only leads into the loop, which is made if there is none.
    fn preheader(&mut self) -> Block {
        let (source, at) = self.shape.entry;
        if self.function.blocks[source].exit != Exit::Jump {
            let between = self.function.blocks.add(BlockData { exit: Exit::Jump, ..BlockData::default() });
            let edge = &mut self.function.blocks[source].edges[at];
            let onward = std::mem::replace(edge, Edge { target: between, args: SmallVec::new(), weight: edge.weight });
            self.function.blocks[between].edges.push(onward);
            self.shape.entry = (between, 0);
        }
        self.shape.entry.0
    }

    fn value(&mut self, node: Node) -> Value {
        self.function.insts.add(Inst { node, ty: ValueType::I32, detail: Detail::None, origin: self.origin })
    }

    fn constant(&mut self, number: u32) -> Value {
        self.value(Node::new(op::CONST, number, &[]))
    }

    /// Adds an instruction before `before`, or else at the end of the block's straight code.
    fn insert(&mut self, block: Block, before: Option<Value>, operator: Op, a: Value, b: Value) -> Value {
        let value = self.value(Node::new(operator, 0, &[a, b]));
        let data = &mut self.function.blocks[block];
        let end = data.insts.len() - usize::from(!matches!(data.exit, Exit::Jump | Exit::End));
        let at = before.and_then(|before| data.insts.iter().rposition(|&inst| inst == before));
        data.insts.insert(at.unwrap_or(end), value);
        value
    }
}
