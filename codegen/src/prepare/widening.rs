//! Joins narrow accesses of neighbouring bytes: loads that are put together into one number, and stores of a constant or
//! of the parts of one number, in either byte order.

use smallvec::SmallVec;

use super::accesses::{Insertions, Transfer, with_constant};
use crate::entity::Table;
use crate::lir::{Detail, Function, Node, Value, op};
use crate::mir::Block;
use crate::tables::{Machine, Properties};

/// The most terms of a sum of loads, and the most stores in a row that are looked at together.
const MAX_PARTS: usize = 16;

/// A narrow access, and how far to the left its bits lie in the number.
type Part = (Transfer, u32);
type Parts = SmallVec<Part, 4>;
/// Other values, with their shifts.
type Terms = SmallVec<(Value, u32), 4>;

struct Widener<'a> {
    function: &'a mut Function,
    machine: &'a Machine,
    /// Narrow loads with equal numbers see the same memory. A sum that is part of a larger one has [`TAKEN`].
    epochs: Table<Value, u32>,
    insertions: Insertions,
    block: Block,
    first_epoch: u32,
}

const TAKEN: u32 = u32::MAX;

/// Runs the pass. Tells whether anything changed, which leaves unused values behind.
pub(super) fn widen(function: &mut Function, machine: &Machine) -> bool {
    let epochs = Table::filled(0, function.insts.len());
    let mut widener =
        Widener { function, machine, epochs, insertions: Insertions::default(), block: Block(0), first_epoch: 0 };
    let (mut epoch, mut stores, mut sums) = (0, Vec::new(), Vec::new());
    for block in widener.function.blocks.keys() {
        widener.block = block;
        epoch += 1;
        widener.first_epoch = epoch;
        let mut narrow_loads = 0;
        for at in 0..widener.function.blocks[block].insts.len() {
            let value = widener.function.blocks[block].insts[at];
            let operator = widener.function.insts[value].node.op;
            let properties = machine.tables.node(operator).properties;
            if properties == Properties::PURE {
                sums.extend((narrow_loads > 1 && matches!(operator, op::OR | op::ADD)).then_some(value));
                continue;
            }
            let is_narrow = matches!(operator, op::LOAD8U | op::STORE8 | op::STORE16);
            let transfer =
                is_narrow.then(|| Transfer::of(widener.function, value)).flatten().filter(|t| !t.access.volatile);
            let is_store = transfer.is_some() && properties == Properties::STORE;
            if !is_store
                || stores.len() == MAX_PARTS
                || stores.first().is_some_and(|first: &Transfer| Some(first.base) != transfer.map(|t| t.base))
            {
                widener.join_stores(&mut stores);
            }
            stores.extend(transfer.filter(|_| is_store));
            if transfer.is_some() && !is_store {
                (widener.epochs[value], narrow_loads) = (epoch, narrow_loads + 1);
            } else if properties != Properties::LOAD
                || !matches!(widener.function.insts[value].detail, Detail::Access(access) if !access.volatile)
            {
                epoch += 1;
            }
        }
        widener.join_stores(&mut stores);
        sums.drain(..).rev().for_each(|sum| widener.join_loads(sum));
    }
    widener.insertions.apply(widener.function)
}

impl Widener<'_> {
    /// Whether `parts`, in the order of their addresses, can be one access; and if so whether the first is the highest.
    fn order(&self, parts: &[Part]) -> Option<bool> {
        let (first, bytes) = (parts[0].0, parts[0].0.bytes);
        let is_aligned = self.machine.memory.unaligned || 1 << first.access.align_log2 >= bytes * parts.len() as u32;
        let steps = |step: u32| {
            parts.windows(2).all(|pair| {
                let (a, b) = (pair[0].0, pair[1].0);
                (a.base, a.bytes, a.offset.wrapping_add(bytes as i32)) == (b.base, b.bytes, b.offset)
                    && pair[0].1.wrapping_add(step) == pair[1].1
            })
        };
        let is_reversed = bytes == 1 && self.machine.is_legal(op::BSWAP) && steps(8u32.wrapping_neg());
        (is_aligned && (is_reversed || steps(8 * bytes))).then_some(is_reversed)
    }

    /// `value` with its lowest `bytes` bytes in the other order, and zeros above them.
    fn reversed(&mut self, before: Value, value: Value, bytes: u32) -> Value {
        let place = (self.block, before);
        let swapped = self.insertions.add(self.function, place, Node::new(op::BSWAP, 0, &[value]), Detail::None);
        self.insertions.combine(self.function, place, op::LSHR, swapped, 32 - 8 * bytes)
    }

    /// Splits a sum into its loaded bytes and its other terms, all with their shifts. It must not mix `or` and `add`.
    fn terms(&self, sum: Value, inner: &mut SmallVec<Value, 8>) -> Option<(Parts, Terms)> {
        let (function, operator) = (&*self.function, self.function.insts[sum].node.op);
        let (mut parts, mut others) = (SmallVec::new(), SmallVec::new());
        let mut work: SmallVec<(Value, u32), 8> = [(sum, 0)].into();
        while let Some((value, shift)) = work.pop() {
            let node = &function.insts[value].node;
            if inner.len() > MAX_PARTS {
                return None;
            } else if let Some((below, 0)) = with_constant(function, value, op::ADD) {
                work.push((below, shift));
            } else if let Some((below, by)) = with_constant(function, value, op::SHL).filter(|&(_, by)| by < 32 - shift)
            {
                work.push((below, shift + by));
            } else if let Some((below, _)) =
                with_constant(function, value, op::AND).filter(|&(below, mask)| self.keeps_byte(below, mask))
            {
                work.push((below, shift));
            } else if node.op == operator {
                inner.push(value);
                work.extend([(node.args[0], shift), (node.args[1], shift)]);
            } else if node.op == op::LOAD8U && self.epochs.get(value.0 as usize).is_some_and(|&epoch| epoch != 0) {
                parts.push((Transfer::of(function, value)?, shift));
            } else {
                others.push((value, shift));
            }
        }
        Some((parts, others))
    }

    /// Whether `value` is a shifted byte that lies wholly within `mask`.
    fn keeps_byte(&self, value: Value, mask: u32) -> bool {
        let byte = with_constant(self.function, value, op::SHL)
            .filter(|&(below, _)| self.function.insts[below].node.op == op::LOAD8U);
        byte.and_then(|(_, by)| 0xffu32.checked_shl(by)).is_some_and(|bits| bits & !mask == 0)
    }

    fn join_loads(&mut self, sum: Value) {
        let mut inner = SmallVec::new();
        let Some((mut parts, mut terms)) = (self.epochs[sum] != TAKEN).then(|| self.terms(sum, &mut inner)).flatten()
        else {
            return;
        };
        parts.sort_by_key(|part| (part.0.base, part.0.offset));
        let (mut rest, mut is_joined) = (&parts[..], false);
        while let [first, ..] = rest {
            let is_local = |part: &Part| self.epochs[part.0.inst] == self.epochs[first.0.inst];
            let run = [4, 2].into_iter().find_map(|count| {
                let run = rest.get(..count).filter(|run| run.iter().all(is_local))?;
                Some((run, self.order(run)?))
            });
            let Some((run, is_reversed)) = run.filter(|_| self.epochs[first.0.inst] >= self.first_epoch) else {
                terms.push((first.0.inst, first.1));
                rest = &rest[1..];
                continue;
            };
            let place = (self.block, first.0.inst);
            let address = self.insertions.combine(self.function, place, op::ADD, first.0.base, first.0.offset as u32);
            let load = Node::new(if run.len() == 4 { op::LOAD32 } else { op::LOAD16U }, 0, &[address]);
            let loaded = self.insertions.add(self.function, place, load, Detail::Access(first.0.access));
            let value = if is_reversed { self.reversed(sum, loaded, run.len() as u32) } else { loaded };
            terms.push((value, first.1.min(run[run.len() - 1].1)));
            (rest, is_joined) = (&rest[run.len()..], true);
        }
        if !is_joined {
            return;
        }
        inner
            .into_iter()
            .for_each(|value| self.epochs.get_mut(value.0 as usize).into_iter().for_each(|epoch| *epoch = TAKEN));
        let (operator, place) = (self.function.insts[sum].node.op, (self.block, sum));
        let zero = self.insertions.add(self.function, place, Node::new(op::CONST, 0, &[]), Detail::None);
        let total = terms.into_iter().fold(zero, |total, (value, shift)| {
            let shifted = self.insertions.combine(self.function, place, op::SHL, value, shift);
            self.insertions.add(self.function, place, Node::new(operator, 0, &[total, shifted]), Detail::None)
        });
        (self.function.insts[sum].node, self.function.insts[sum].detail) =
            (Node::new(op::ADD, 0, &[total, zero]), Detail::None);
    }

    /// The number that a store takes its bits from, or `None` for a constant, and where they lie in it.
    fn source(&self, store: &Transfer) -> (Option<Value>, u32) {
        let (mut value, mut shift) = (self.function.insts[store.inst].node.args[0], 0);
        if self.function.constant(value).is_some() {
            return (None, (store.offset as u32).wrapping_mul(8));
        }
        for _ in 0..MAX_PARTS {
            let right =
                with_constant(self.function, value, op::LSHR).filter(|&(_, by)| by <= 32 - 8 * store.bytes - shift);
            let Some((below, by)) =
                right.or(with_constant(self.function, value, op::ADD).filter(|&(_, added)| added == 0))
            else {
                break;
            };
            (value, shift) = (below, shift + by);
        }
        (Some(value), shift)
    }

    /// Joins among stores through one base that follow one another, and forgets them.
    #[inline]
    fn join_stores(&mut self, stores: &mut Vec<Transfer>) {
        if let [_, .., last] = stores[..] {
            stores.sort_by_key(|store| store.offset);
            if stores
                .windows(2)
                .all(|pair| i64::from(pair[0].offset) + i64::from(pair[0].bytes) <= pair[1].offset.into())
            {
                let mut rest = &stores[..];
                while !rest.is_empty() {
                    let joined = [4, 2]
                        .into_iter()
                        .find(|&count| rest.get(..count).is_some_and(|run| self.join_run(run, last.inst)));
                    rest = &rest[joined.unwrap_or(1)..];
                }
            }
        }
        stores.clear();
    }

    fn join_run(&mut self, run: &[Transfer], last: Value) -> bool {
        let (first, bytes) = (run[0], run[0].bytes * run.len() as u32);
        let (source, _) = self.source(&first);
        let parts: Option<SmallVec<Part, 4>> = run
            .iter()
            .map(|store| Some(self.source(store)).filter(|own| own.0 == source).map(|own| (*store, own.1)))
            .collect();
        let Some((is_reversed, parts)) =
            parts.filter(|_| bytes <= 4).and_then(|parts| Some((self.order(&parts)?, parts)))
        else {
            return false;
        };
        let (place, lowest) = ((self.block, last), parts[0].1.min(parts[parts.len() - 1].1));
        let value = match source {
            Some(source) if is_reversed => {
                let shifted = self.insertions.combine(self.function, place, op::LSHR, source, lowest);
                self.reversed(last, shifted, bytes)
            }
            Some(source) => self.insertions.combine(self.function, place, op::LSHR, source, lowest),
            None => {
                let bits = |store: &Transfer| {
                    self.function.constant(self.function.insts[store.inst].node.args[0]).unwrap_or(0)
                };
                let field = u32::MAX >> (32 - 8 * first.bytes);
                let number =
                    run.iter().rev().fold(0, |number, store| number << (8 * first.bytes) | bits(store) & field);
                // A constant of more than a halfword may cost more than the stores that it saves.
                if number > u32::from(u16::MAX) && number != u32::MAX && run.len() == 2 {
                    return false;
                }
                self.insertions.add(self.function, place, Node::new(op::CONST, number, &[]), Detail::None)
            }
        };
        let address = self.insertions.combine(self.function, place, op::ADD, first.base, first.offset as u32);
        let store = Node::new(if bytes == 4 { op::STORE32 } else { op::STORE16 }, 0, &[value, address]);
        let store = self.insertions.add(self.function, place, store, Detail::Access(first.access));
        self.function.insts[store].ty = self.function.insts[first.inst].ty;
        // Each old store becomes a value that nothing uses.
        run.iter().for_each(|old| self.function.insts[old.inst].node = Node::new(op::CONST, 0, &[]));
        true
    }
}
