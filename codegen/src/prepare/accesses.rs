//! What the passes on loads and stores share: their widths and addresses, and a way to add instructions among them.

use crate::lir::{Detail, Function, Inst, Node, Op, Value, op};
use crate::mir::{Access, Block};
use crate::tables::ValueType;

/// How many additions of constants an address is followed through.
const MAX_STEPS: usize = 8;

/// A load or store.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub inst: Value,
    /// The position of the address among the node's arguments.
    pub address: usize,
    pub bytes: u32,
    pub base: Value,
    pub offset: i32,
    pub access: Access,
}

/// For a load or store, the position of its address and the bytes that it moves.
#[inline]
pub(super) fn shape_of(operator: Op) -> Option<(usize, u32)> {
    Some(match operator {
        op::LOAD8U | op::LOAD8S => (0, 1),
        op::LOAD16U | op::LOAD16S => (0, 2),
        op::LOAD32 | op::F32_LOAD => (0, 4),
        op::F64_LOAD => (0, 8),
        op::STORE8 => (1, 1),
        op::STORE16 => (1, 2),
        op::STORE32 | op::F32_STORE => (1, 4),
        op::F64_STORE => (1, 8),
        _ => return None,
    })
}

/// The first argument of `value` and its second, if that is a constant and the operator is `operator`.
#[inline]
pub(super) fn with_constant(function: &Function, value: Value, operator: Op) -> Option<(Value, u32)> {
    let node = &function.insts[value].node;
    (node.op == operator).then(|| Some((node.args[0], function.constant(node.args[1])?)))?
}

impl Transfer {
    #[inline]
    pub fn of(function: &Function, inst: Value) -> Option<Transfer> {
        let Inst { node, detail, .. } = &function.insts[inst];
        let ((address, bytes), &Detail::Access(access)) = (shape_of(node.op)?, detail) else { return None };
        let (mut base, mut offset) = (node.args[address], 0i32);
        for _ in 0..MAX_STEPS {
            let Some((inner, added)) = with_constant(function, base, op::ADD) else { break };
            (base, offset) = (inner, offset.wrapping_add(added as i32));
        }
        Some(Transfer { inst, address, bytes, base, offset, access })
    }
}

/// New instructions, each to stand before an old one.
#[derive(Default)]
pub(super) struct Insertions {
    pending: Vec<(Value, Value)>,
    blocks: Vec<Block>,
}

impl Insertions {
    /// Adds a word's node before the instruction `before` of `block`.
    pub fn add(
        &mut self,
        function: &mut Function,
        (block, before): (Block, Value),
        node: Node,
        detail: Detail,
    ) -> Value {
        let value =
            function.insts.add(Inst { node, ty: ValueType::I32, detail, origin: function.insts[before].origin });
        if node.op != op::CONST {
            self.pending.push((before, value));
            self.blocks.push(block);
        }
        value
    }

    /// Adds `value` combined with a constant.
    pub fn combine(
        &mut self,
        function: &mut Function,
        place: (Block, Value),
        operator: Op,
        value: Value,
        constant: u32,
    ) -> Value {
        let constant = self.add(function, place, Node::new(op::CONST, constant, &[]), Detail::None);
        self.add(function, place, Node::new(operator, 0, &[value, constant]), Detail::None)
    }

    /// Puts them in their blocks. Tells whether there were any.
    pub fn apply(mut self, function: &mut Function) -> bool {
        self.pending.sort_by_key(|pair| pair.0);
        self.blocks.sort_unstable();
        self.blocks.dedup();
        for &block in &self.blocks {
            let old = std::mem::take(&mut function.blocks[block].insts);
            for value in old {
                let own = &self.pending[self.pending.partition_point(|pair| pair.0 < value)..];
                let added = own.iter().take_while(|pair| pair.0 == value).map(|pair| pair.1);
                function.blocks[block].insts.extend(added.chain([value]));
            }
        }
        !self.pending.is_empty()
    }
}
