//! Sibling calls.
//!
//! Every call is first made as an ordinary one. Where nothing with an effect follows it, and the function then returns
//! the very registers that the call gave, it is noted; at the end it is turned into a jump, and its stack arguments move
//! to the incoming area. Incoming arguments are loaded in the entry block, so none that is still needed is overwritten.

use smallvec::SmallVec;

use super::{Builder, Destination};
use crate::error::{Error, Result};
use crate::ir::{self, BlockId, Callee, Op};
use crate::lir::{Detail, Value, op};
use crate::mir::{Block, Exit, PhysReg, RegSet, SiteKind};
use crate::tables::{Goal, Properties};

/// A call that could become a jump.
#[derive(Clone)]
pub(super) struct LastCall {
    pub call: Value,
    pub block: Block,
    /// Its index in the block.
    pub position: usize,
    pub destination: Destination,
    /// The `frame` node that is the base of its stack arguments, and of nothing else.
    pub stack: Option<Value>,
    pub stack_bytes: u32,
    pub results: SmallVec<(PhysReg, Value), 4>,
}

#[derive(Default)]
pub(super) struct Siblings {
    /// The latest call, if it may become a jump.
    last: Option<LastCall>,
    candidates: Vec<LastCall>,
    /// How many ordinary calls there are, candidates included.
    calls: usize,
    /// The size of the stack arguments of each.
    stack_bytes: Vec<(Value, u32)>,
    /// The block of the input whose `musttail` call has been made.
    left: Option<BlockId>,
}

impl Builder<'_> {
    pub(super) fn note_call(&self, call: LastCall, may_leave: bool) {
        let siblings = &mut *self.siblings.borrow_mut();
        siblings.calls += 1;
        siblings.stack_bytes.extend(call.stack.map(|_| (call.call, call.stack_bytes)));
        siblings.last = may_leave.then_some(call);
    }

    /// Whether the current block of the input has ended in a `musttail` call.
    pub(super) fn has_left(&self) -> bool {
        self.siblings.borrow().left == Some(self.source.get().0)
    }

    /// The latest call, if it lies in the current block and can become a jump.
    fn last_call(&self, required: bool) -> Option<LastCall> {
        let last = self.siblings.borrow_mut().last.take().filter(|last| last.block == self.block.get())?;
        let callee = if let Destination::Symbol(callee) = last.destination { Some(callee) } else { None };
        let fits = last.stack_bytes <= self.frame.borrow().incoming_bytes;
        (fits && self.target.allows_sibling_call(callee, required)).then_some(last)
    }

    /// Makes the `musttail` call that has just been emitted a jump.
    pub(super) fn require_sibling_call(&self) -> Result<()> {
        let last = self.last_call(true).ok_or_else(|| Error::new("this `musttail` call cannot be made a jump"))?;
        self.make_jump(&last);
        self.siblings.borrow_mut().left = Some(self.source.get().0);
        // The block has ended; whatever stands before the `ret` goes where nothing leads.
        self.switch_to(self.new_block());
        Ok(())
    }

    /// Notes the latest call, given that the function goes on to return `returned` and do nothing else.
    pub(super) fn consider_sibling_call(&self, returned: &[(PhysReg, Value)]) {
        let Some(last) = self.last_call(false) else { return };
        let out = self.out.borrow();
        let idle = |&value: &Value| {
            let op = out.insts[value].node.op;
            op == op::RECEIVE || self.machine.tables.node(op).properties == Properties::PURE
        };
        if returned.iter().all(|result| last.results.contains(result))
            && out.blocks[last.block].insts[last.position + 1..].iter().all(idle)
            && !self.frame.borrow().works_on_leaving
            && !self.resources_forbid_jump(&out.resources)
        {
            self.siblings.borrow_mut().candidates.push(last);
        }
    }

    fn resources_forbid_jump(&self, resources: &crate::mir::Resources) -> bool {
        // A `va_list` points into the home area and the incoming arguments, and a callee may find it in memory.
        resources.returns_twice
            || self.survey.starts_va_list
            || self.attributes().get("disable-tail-calls") == Some("true")
    }

    /// Notes the latest call if `target`, to which the current block jumps, does nothing but return.
    pub(super) fn consider_sibling_call_before(&self, target: BlockId) {
        let ret = self.body.terminator(target);
        let pending = self.siblings.borrow().last.as_ref().is_some_and(|last| last.block == self.block.get());
        if !pending || ret.op != Op::Ret || self.frame.borrow().result_place.is_some() {
            return;
        }
        let idle = |id| match self.body.insts[id].op {
            Op::Phi | Op::Ret => true,
            Op::Call(call) => {
                matches!(self.body.calls[call].callee, Callee::Intrinsic(intrinsic, _) if super::intrinsic::is_hint(intrinsic))
            }
            _ => false,
        };
        if !self.body.block_insts(target).all(idle) {
            return;
        }
        let result = self.body.operands(ret).first().map(|&result| {
            let mut phis = self.survey.incoming(self.body, self.source.get().0, target);
            phis.find(|&(phi, _)| result.value == ir::Value::Local(self.body.result(phi))).map_or(result, |phi| phi.1)
        });
        if result.is_none_or(|result| matches!(result.value, ir::Value::Local(_) | ir::Value::Undef)) {
            self.consider_sibling_call(&self.returned(result));
        }
    }

    /// Under [`Goal::Size`] a jump pays only if it spares the function from saving its return address.
    pub(super) fn finish_sibling_calls(&self) {
        let candidates = std::mem::take(&mut self.siblings.borrow_mut().candidates);
        if self.machine.goal != Goal::Size || candidates.len() == self.siblings.borrow().calls {
            candidates.iter().for_each(|last| self.make_jump(last));
        }
        for &(call, bytes) in &self.siblings.borrow().stack_bytes {
            if !matches!(self.inst(call).node.op, op::TAIL_CALL | op::TAIL_CALL_INDIRECT) {
                self.reserve_outgoing(bytes);
            }
        }
    }

    fn make_jump(&self, last: &LastCall) {
        self.siblings.borrow_mut().calls -= 1;
        let incoming = last.stack.map(|stack| (stack, self.incoming_slot()));
        let (frame, out) = (self.frame.borrow(), &mut *self.out.borrow_mut());
        let inst = &mut out.insts[last.call];
        inst.node.op = if inst.node.op == op::CALL { op::TAIL_CALL } else { op::TAIL_CALL_INDIRECT };
        if let Detail::Site(site) = inst.detail {
            (out.sites[site].kind, out.sites[site].clobbers) = (SiteKind::Leave, RegSet::EMPTY);
        }
        let mut insts = std::mem::take(&mut out.blocks[last.block].insts);
        insts.truncate(last.position + 1);
        if let Some((stack, slot)) = incoming {
            out.insts[stack].node.imm = slot.0;
            // An argument that is passed on in the same place is there already.
            insts.retain(|&inst| {
                let (node, address) = (out.insts[inst].node, out.insts[inst].node.args[1]);
                let offset = || match out.insts[address].node {
                    _ if address == stack => Some(0),
                    sum if sum.op == op::ADD && sum.args[0] == stack => out.constant(sum.args[1]),
                    _ => None,
                };
                let is_own = |offset| frame.stack_words.binary_search(&(node.args[0], offset)).is_ok();
                node.op != op::STORE32 || !offset().is_some_and(is_own)
            });
        }
        let block = &mut out.blocks[last.block];
        (block.insts, block.exit, block.edges) = (insts, Exit::End, SmallVec::new());
    }
}
