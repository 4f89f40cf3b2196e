//! A function as the builder has recorded it: steps in the order of the calls, with variables still in them.
//!
//! Types and handles are already checked. Values are numbered as in a body: the parameters, then one for each step.

use super::error::Caller;
use crate::entity;
use crate::entity::Table;
use crate::ir::{BlockId, Call, CallId, InstFlags, Op, Operand, ParamAttributes, Span, Type, ValueId};

entity!(
    /// An index in [`Draft::steps`].
    StepId,
    "step"
);
entity!(
    /// An index in [`Draft::variables`].
    VariableId,
    "variable"
);

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Emit(Op, InstFlags),
    Get(VariableId),
    /// `[value]`
    Set(VariableId),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub action: Action,
    pub ty: Type,
    pub operands: Span,
    pub block: BlockId,
    pub caller: Caller,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BlockDraft {
    /// The targets of its last step, once it has ended.
    pub targets: Option<Span>,
    pub caller: Caller,
}

#[derive(Debug, Default)]
pub(super) struct Draft {
    pub param_count: u32,
    pub steps: Table<StepId, Step>,
    pub blocks: Table<BlockId, BlockDraft>,
    pub variables: Table<VariableId, Type>,
    pub operand_pool: Vec<Operand>,
    pub target_pool: Vec<BlockId>,
    pub calls: Table<CallId, Call>,
    pub attribute_pool: Vec<ParamAttributes>,
}

impl Draft {
    #[inline]
    pub fn result(&self, step: StepId) -> ValueId {
        ValueId(self.param_count + step.0)
    }

    #[inline]
    pub fn operands(&self, step: &Step) -> &[Operand] {
        &self.operand_pool[step.operands.range()]
    }

    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.target_pool[self.blocks[block].targets.unwrap_or_default().range()]
    }
}
