//! A function's body: instructions in one array, blocks as ranges of it, and pools for what varies in length.
//!
//! Blocks keep the order of the text, and the first is the entry. A block may be unreachable; only there may a value be
//! used where its definition does not dominate.

use std::ops::Range;

use super::{
    AsmId, BlockAddressId, Call, CallId, Constant, ConstantId, InlineAsm, Inst, Metadata, MetadataId, Operand,
    ParamAttributes, Type, Types, Value, ValueId,
};
use crate::entity;
use crate::entity::{Entity, Table};

entity!(
    /// An index in [`Body::insts`].
    InstId,
    "inst"
);
entity!(
    /// An index in [`Body::blocks`].
    BlockId,
    "bb"
);

/// A range of one of the arrays of a [`Body`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub param_count: u32,
    pub insts: Table<InstId, Inst>,
    /// The instructions of each block. Each range starts where the one before ends.
    pub blocks: Table<BlockId, Span>,
    pub operand_pool: Vec<Operand>,
    pub target_pool: Vec<BlockId>,
    /// Beside `target_pool`, and perhaps shorter: see [`Body::weights`].
    pub weight_pool: Vec<u32>,
    pub attribute_pool: Vec<ParamAttributes>,
    pub calls: Table<CallId, Call>,
    pub asms: Table<AsmId, InlineAsm>,
    pub constants: Table<ConstantId, Constant>,
    /// The blocks of this function that a `blockaddress` anywhere in the module names.
    pub addressed_blocks: Vec<(BlockAddressId, BlockId)>,
    /// In the order of their instructions.
    pub debug_records: Vec<DebugRecord>,
}

impl Body {
    pub const ENTRY: BlockId = BlockId(0);

    /// One more than the highest [`ValueId`].
    #[inline]
    pub fn value_count(&self) -> usize {
        self.param_count as usize + self.insts.len()
    }

    /// The value that `inst` defines.
    #[inline]
    pub fn result(&self, inst: InstId) -> ValueId {
        ValueId(self.param_count + inst.0)
    }

    /// The instruction that defines `value`; `None` for a parameter.
    #[inline]
    pub fn definition(&self, value: ValueId) -> Option<InstId> {
        value.0.checked_sub(self.param_count).map(InstId)
    }

    #[inline]
    pub fn block_insts(&self, block: BlockId) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + use<> {
        self.blocks[block].range().map(InstId::new)
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> &Inst {
        &self.insts[InstId(self.blocks[block].end - 1)]
    }

    /// The targets of the block's terminator, repeats included.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.targets(self.terminator(block))
    }

    #[inline]
    pub fn operands(&self, inst: &Inst) -> &[Operand] {
        &self.operand_pool[inst.operands.range()]
    }

    /// A terminator's successors, or a phi's predecessors.
    #[inline]
    pub fn targets(&self, inst: &Inst) -> &[BlockId] {
        &self.target_pool[inst.targets.range()]
    }

    /// The `!prof` weight of each target of a terminator, if it has any.
    pub fn weights(&self, inst: &Inst) -> Option<&[u32]> {
        self.weight_pool.get(inst.targets.range()).filter(|weights| weights.iter().any(|&weight| weight != 0))
    }

    /// The operands of a call without its callee.
    #[inline]
    pub fn args(&self, inst: &Inst) -> &[Operand] {
        self.operands(inst).split_last().map_or(&[], |(_, args)| args)
    }

    /// One entry for each argument.
    #[inline]
    pub fn arg_attributes(&self, call: &Call) -> &[ParamAttributes] {
        &self.attribute_pool[call.arg_attributes.range()]
    }

    /// A member of a constant array, vector or struct; `None` for a local value or an expression.
    pub fn member(&self, types: &Types, aggregate: Operand, index: u32) -> Option<Operand> {
        let (ty, _) = types.member(aggregate.ty, index)?;
        match aggregate.value {
            Value::Zero => Some(Operand::zero(ty)),
            Value::Undef => Some(Operand { ty, value: Value::Undef }),
            Value::Constant(constant) => match &self.constants[constant] {
                Constant::Aggregate(members) => members.get(index as usize).copied(),
                Constant::Splat(lane) => Some(*lane),
                _ => None,
            },
            _ => None,
        }
    }

    /// The type of `value`, given those of the parameters.
    #[inline]
    pub fn value_type(&self, value: ValueId, params: &[Type]) -> Type {
        self.definition(value).map_or_else(|| params[value.index()], |inst| self.insts[inst].ty)
    }
}

/// Where a source variable is. Records are not instructions, so they cannot change the code.
#[derive(Clone, Debug)]
pub struct DebugRecord {
    /// The record holds from just before this instruction.
    pub before: InstId,
    pub kind: DebugRecordKind,
    /// A range of [`Body::operand_pool`]: none if the variable has no place, several for a `!DIArgList`.
    pub operands: Span,
    /// Likewise, the address that a `#dbg_assign` stores to, if it gives that as it is.
    pub address: Span,
    /// The `DILocalVariable` or `DILabel`.
    pub variable: MetadataId,
    /// LLVM writes a `DIExpression` in place: see [`Module::metadata_at`](super::Module::metadata_at).
    pub expression: Option<Metadata>,
    pub location: Option<MetadataId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugRecordKind {
    Value,
    Declare,
    Assign,
    Label,
}
