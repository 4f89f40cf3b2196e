//! What is learnt about a function before any of it is translated. Afterwards no value is too large to list its parts.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::values::word_count;
use crate::cfg::{Cfg, Groups, reverse_post_order};
use crate::entity::Entity;
use crate::error::{Error, Result};
use crate::ir::{
    BinaryOp, BlockId, Body, Callee, Compound, Constant, Function, Inst, InstId, Intrinsic, Op, Operand, TailKind,
    Type, Types, Value, ValueId,
};

/// The most words and members that one value may have.
const MAX_PARTS: u64 = 1 << 16;
/// The widest integer that is multiplied or divided: the code for a product grows with the square of the width.
const MAX_PRODUCT_BITS: u32 = 1 << 14;

pub(super) struct Survey {
    /// The reachable blocks in reverse post-order, and the position of each block there.
    pub order: Vec<BlockId>,
    ranks: Vec<u32>,
    /// Few functions need it.
    cfg: OnceCell<Cfg<BlockId>>,
    /// How often each value is an operand, up to 255.
    uses: Vec<u8>,
    /// For each block, the phis that take a value from it, in order, with that value's index in the operand pool.
    incoming: Groups<(InstId, u32)>,
    /// The operands of every remainder, and whether it is signed.
    pub remainders: FxHashSet<(Operand, Operand, bool)>,
    pub indirect_branches: Vec<BlockId>,
    pub starts_va_list: bool,
    pub has_musttail: bool,
}

impl Survey {
    pub fn new(types: &Types, function: &Function, body: &Body) -> Result<Self> {
        let (order, ranks) = reverse_post_order(body.blocks.len(), |block| successors(body, block));
        let mut uses = vec![0u8; body.value_count()];
        let (mut incoming, mut last_phi) = (Vec::with_capacity(body.blocks.len()), vec![None; body.blocks.len()]);
        let (mut remainders, mut indirect_branches) = (FxHashSet::default(), Vec::new());
        let (mut starts_va_list, mut has_musttail) = (false, false);
        function.params.iter().chain([&function.result]).try_for_each(|&ty| check_size(types, ty))?;
        for constant in body.constants.iter() {
            if let Constant::Cast(_, operand) | Constant::Binary(_, operand, _) = constant {
                check_size(types, operand.ty)?;
            }
        }
        for (id, inst) in body.insts.entries() {
            let at_inst = |error: Error| error.or_at(inst.pos);
            let operands = body.operands(inst);
            check_size(types, inst.ty).map_err(at_inst)?;
            for operand in operands {
                match operand.value {
                    Value::Local(value) => uses[value.index()] = uses[value.index()].saturating_add(1),
                    _ => check_size(types, operand.ty).map_err(at_inst)?,
                }
            }
            match inst.op {
                Op::Phi => {
                    for (from, at) in body.targets(inst).iter().zip(inst.operands.start..) {
                        if last_phi[from.index()].replace(id) != Some(id) {
                            incoming.push((from.0, (id, at)));
                        }
                    }
                }
                Op::Binary(
                    op @ (BinaryOp::Mul | BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem),
                ) => {
                    check_product(types.lane(inst.ty)).map_err(at_inst)?;
                    if matches!(op, BinaryOp::URem | BinaryOp::SRem) {
                        remainders.insert((operands[0], operands[1], op == BinaryOp::SRem));
                    }
                }
                Op::Call(call) => {
                    let call = &body.calls[call];
                    starts_va_list |= matches!(call.callee, Callee::Intrinsic(Intrinsic::VaStart, _));
                    has_musttail |= call.tail == Some(TailKind::MustTail);
                }
                _ => {}
            }
        }
        indirect_branches.extend(order.iter().filter(|&&block| matches!(body.terminator(block).op, Op::IndirectBr)));
        let incoming = Groups::new(body.blocks.len(), &incoming);
        Ok(Survey {
            order,
            ranks,
            cfg: OnceCell::new(),
            uses,
            incoming,
            remainders,
            indirect_branches,
            starts_va_list,
            has_musttail,
        })
    }

    pub fn cfg(&self, body: &Body) -> &Cfg<BlockId> {
        self.cfg.get_or_init(|| Cfg::new(body.blocks.len(), |block| successors(body, block)))
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        (self.ranks[block.index()] as usize) < self.order.len()
    }

    #[inline]
    pub fn uses(&self, value: ValueId) -> u8 {
        self.uses[value.index()]
    }

    /// Each phi of `to`, in order, with the value that it takes from `from`.
    pub fn incoming<'a>(
        &'a self,
        body: &'a Body,
        from: BlockId,
        to: BlockId,
    ) -> impl Iterator<Item = (InstId, Operand)> {
        let (all, span) = (self.incoming.of(from.index()), body.blocks[to]);
        all[all.partition_point(|(phi, _)| phi.0 < span.start)..]
            .iter()
            .take_while(move |(phi, _)| phi.0 < span.end)
            .map(|&(phi, at)| (phi, body.operand_pool[at as usize]))
    }
}

fn successors(body: &Body, block: BlockId) -> impl Iterator<Item = BlockId> {
    open_ways(body, body.terminator(block)).iter().copied()
}

/// The answer of `llvm.is.constant`.
pub(super) fn is_constant(operand: Operand) -> bool {
    matches!(operand.value, Value::Bits(_) | Value::Zero)
}

/// Where a terminator can go. Code that `llvm.is.constant` rules out is not translated, as it may need a constant that it
/// does not have.
#[inline]
pub(super) fn open_ways<'a>(body: &'a Body, terminator: &Inst) -> &'a [BlockId] {
    let targets = body.targets(terminator);
    if matches!(terminator.op, Op::Branch)
        && let Value::Local(condition) = body.operands(terminator)[0].value
        && let Some(test) = body.definition(condition).map(|id| &body.insts[id])
        && let Op::Call(call) = test.op
        && let Callee::Intrinsic(Intrinsic::IsConstant, _) = body.calls[call].callee
    {
        return if is_constant(body.args(test)[0]) { &targets[..1] } else { &targets[1..] };
    }
    targets
}

/// Refuses a product of integers that are too wide.
pub(super) fn check_product(ty: Type) -> Result<()> {
    if ty.bits() > MAX_PRODUCT_BITS {
        return Err(Error::new(format!(
            "integers of more than {MAX_PRODUCT_BITS} bits cannot be multiplied or divided"
        )));
    }
    Ok(())
}

#[inline]
fn check_size(types: &Types, ty: Type) -> Result<()> {
    if (ty.is_compound() || ty.bits() > u64::BITS) && weight(types, ty, MAX_PARTS) > MAX_PARTS {
        let name = types.name(ty);
        return Err(Error::new(format!("a value of type `{name}` has more than {MAX_PARTS} parts: keep it in memory")));
    }
    Ok(())
}

/// The words and members of `ty`, or any larger number once that passes `limit`. The time is bounded by `limit`.
fn weight(types: &Types, ty: Type, limit: u64) -> u64 {
    match types.compound(ty) {
        None => word_count(ty) as u64,
        Some(Compound::Array { element, len } | Compound::Vector { element, len }) => {
            weight(types, *element, limit).saturating_mul(u64::from(*len).max(1)).saturating_add(1)
        }
        Some(Compound::Struct { fields, .. }) => fields.iter().fold(1, |sum, &field| match limit.checked_sub(sum) {
            Some(rest) => sum.saturating_add(weight(types, field, rest)),
            None => sum,
        }),
    }
}
