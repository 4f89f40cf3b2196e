//! Branches. An edge to a block of the input carries the values of that block's phis.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Builder, WORD_BITS};
use crate::entity::Entity;
use crate::ir::{self, BinaryOp, BlockId, Inst, Op, Operand, Type};
use crate::lir::{Edge, IntTest, Value, op};
use crate::mir::{Block, Exit, Symbol};

/// How deep a tree of `and` and `or` is taken apart into branches.
const MAX_CHAIN_DEPTH: u32 = 32;

/// The state of `indirectbr`s.
#[derive(Default)]
pub(super) struct Dispatch {
    /// For each target of a `br_indirect`, the block that has its address.
    landings: FxHashMap<BlockId, Block>,
    /// The block that makes the jump for every `indirectbr` with these targets.
    shared: Option<(Block, Vec<BlockId>)>,
}

/// A block to branch to, with the weight of going there.
type Way = (Block, u32);

impl Builder<'_> {
    /// An edge from the input's current block to its successor `target`. It may emit instructions.
    pub fn edge_to(&self, target: BlockId, weight: u32) -> Edge {
        let mut args = SmallVec::new();
        for (_, operand) in self.survey.incoming(self.body, self.source.get().0, target) {
            match operand.value {
                // Even an undefined narrow integer has to be zero-extended.
                ir::Value::Undef => self.each_scalar(operand.ty, &mut |scalar| {
                    let part =
                        if scalar.bits().is_multiple_of(WORD_BITS) { Value::UNDEFINED } else { self.constant(0) };
                    args.extend(self.part_types(scalar).map(|_| part));
                }),
                _ if operand.ty == Type::I32 || operand.ty == Type::PTR => args.push(self.word(operand)),
                _ => args.extend(self.typed(operand).parts),
            }
        }
        Edge { target: Block(target.0), args, weight }
    }

    /// An edge to a block of the input, or to an added one without parameters.
    pub(super) fn way(&self, (target, weight): Way) -> Edge {
        if target.index() < self.body.blocks.len() {
            self.edge_to(BlockId(target.0), weight)
        } else {
            self.edge(target, &[], weight)
        }
    }

    pub(super) fn transfer(&self, inst: &Inst, operands: &[Operand]) {
        let (targets, weights) = (self.body.targets(inst), self.body.weights(inst));
        let way = |index: usize| (Block(targets[index].0), weights.map_or(0, |weights| weights[index]));
        match inst.op {
            Op::Branch if let &[only] = super::survey::open_ways(self.body, inst) => self.jump(self.edge_to(only, 0)),
            Op::Branch => self.branch_on(operands[0], way(0), way(1), 0),
            Op::Switch => self.switch(operands, targets, weights),
            Op::IndirectBr => self.indirect_branch(self.word(operands[0]), targets),
            _ => {
                self.consider_sibling_call_before(targets[0]);
                self.jump(self.edge_to(targets[0], 0));
            }
        }
    }

    /// The instruction of the current block that gives `operand`, if nothing else uses that.
    fn only_use(&self, operand: Operand) -> Option<&Inst> {
        let ir::Value::Local(value) = operand.value else { return None };
        let inst = self.body.definition(value).filter(|_| self.survey.uses(value) == 1)?;
        self.body.blocks[self.source.get().0].range().contains(&inst.index()).then(|| &self.body.insts[inst])
    }

    /// A branch on `and` or `or` becomes one branch on each operand, which spares computing them as numbers.
    fn branch_on(&self, condition: Operand, taken: Way, otherwise: Way, depth: u32) {
        let inst = self.only_use(condition).filter(|_| depth < MAX_CHAIN_DEPTH);
        let (all, first, second) = match inst.map(|inst| (inst.op, self.body.operands(inst))) {
            Some((Op::Binary(BinaryOp::Xor), &[inner, one])) if one.as_unsigned() == Some(1) => {
                return self.branch_on(inner, otherwise, taken, depth + 1);
            }
            Some((Op::Binary(BinaryOp::And), &[a, b])) => (true, a, b),
            Some((Op::Binary(BinaryOp::Or), &[a, b])) => (false, a, b),
            Some((Op::Select, &[a, b, zero])) if zero.as_unsigned() == Some(0) => (true, a, b),
            Some((Op::Select, &[a, one, b])) if one.as_unsigned() == Some(1) => (false, a, b),
            _ => return self.branch(self.word(condition), self.way(taken), self.way(otherwise)),
        };
        // Each test takes half of the weight of the way that either can decide for.
        let (decided, undecided) = if all { (otherwise, taken) } else { (taken, otherwise) };
        let decided = (decided.0, decided.1.div_ceil(2));
        let onward = (self.new_block(), undecided.1.saturating_add(decided.1));
        let test = |condition, passed: Way| match all {
            true => self.branch_on(condition, passed, decided, depth + 1),
            false => self.branch_on(condition, decided, passed, depth + 1),
        };
        test(first, onward);
        self.switch_to(onward.0);
        test(second, undecided);
    }

    /// A block whose address is jumped to has one predecessor. Branches with the same targets share it, which changes no
    /// dominator; a branch with other targets compares its address with those that are spoken for.
    fn indirect_branch(&self, address: Value, targets: &[BlockId]) {
        let mut targets = targets.to_vec();
        targets.sort_unstable();
        targets.dedup();
        let shared = self.dispatch.borrow().shared.clone();
        let share = |block: Block| {
            let mut edge = self.edge(block, &[address], 0);
            edge.args.extend(targets.iter().flat_map(|&target| self.edge_to(target, 0).args));
            self.jump(edge);
        };
        match shared {
            Some((block, common)) if common == targets => share(block),
            None if self.survey.indirect_branches.len() > 1 => {
                let block = self.new_block();
                share(block);
                self.switch_to(block);
                let address = self.block_param(block, crate::tables::ValueType::I32);
                let forward = |&target: &BlockId| {
                    let params = self.out.borrow().blocks[Block(target.0)].params.clone();
                    let args = params.iter().map(|&param| self.block_param(block, self.inst(param).ty)).collect();
                    Edge { target: Block(target.0), args, weight: 0 }
                };
                self.dispatch_to(address, targets.iter().map(forward).collect());
                self.dispatch.borrow_mut().shared = Some((block, targets));
            }
            _ => {
                let is_taken = |target: &BlockId| self.dispatch.borrow().landings.contains_key(target);
                let listed = |target: &BlockId| targets.binary_search(target).is_ok();
                for &(id, target) in
                    self.body.addressed_blocks.iter().filter(|(_, target)| listed(target) && is_taken(target))
                {
                    let (same, next) = (
                        self.icmp(IntTest::Eq, address, self.address(Symbol::BlockAddress(id.0), 0)),
                        self.new_block(),
                    );
                    self.branch(same, self.edge_to(target, 0), self.edge(next, &[], 0));
                    self.switch_to(next);
                }
                targets.retain(|target| !is_taken(target));
                self.dispatch_to(address, targets.iter().map(|&target| self.edge_to(target, 0)).collect());
            }
        }
    }

    fn dispatch_to(&self, address: Value, onward: Vec<Edge>) {
        if onward.is_empty() {
            return;
        }
        let landings: Vec<Block> = onward.iter().map(|_| self.new_block()).collect();
        self.emit(op::BR_INDIRECT, &[address]);
        self.end_block(Exit::Indirect, landings.iter().map(|&landing| self.edge(landing, &[], 0)));
        for (landing, edge) in landings.into_iter().zip(onward) {
            self.dispatch.borrow_mut().landings.insert(BlockId(edge.target.0), landing);
            self.switch_to(landing);
            self.jump(edge);
        }
    }

    /// An address that nothing jumps to still needs a place: its block, or the entry if that is dead.
    pub(super) fn finish_block_addresses(&self) {
        let dispatch = self.dispatch.borrow();
        let place = |block: BlockId| match dispatch.landings.get(&block) {
            Some(&landing) => landing,
            None => Block(if self.survey.is_reachable(block) { block.0 } else { 0 }),
        };
        self.resources().taken_addresses =
            self.body.addressed_blocks.iter().map(|&(id, block)| (id.0, place(block))).collect();
    }

    /// Ends the current block, whose last instruction is a site that can lead to `others` of the input. Goes on in a
    /// new block for falling through, and gives the new block that stands before each of `others`; those are empty.
    pub fn leave_site(&self, others: usize) -> Vec<Block> {
        let (normal, landings) = (self.new_block(), Vec::from_iter((0..others).map(|_| self.new_block())));
        self.end_block(Exit::Site, [normal].iter().chain(&landings).map(|&block| self.edge(block, &[], 0)));
        self.switch_to(normal);
        landings
    }

    /// Runs `build` with instructions going to `block`, and comes back to the current one.
    pub fn within<T>(&self, block: Block, build: impl FnOnce() -> T) -> T {
        let current = self.block.replace(block);
        let built = build();
        self.switch_to(current);
        built
    }
}
