//! The nodes of the e-graph as egg holds them.
//!
//! A pinned value or a constant is alone in its class for ever. So it needs no class in egg, and is part of each term
//! that takes it. That spares egg more than half of the classes.

use std::hash::{Hash, Hasher};

use egg::{Id, Language};

use super::ENode;
use crate::lir::{MAX_ARGUMENTS, Op};

crate::entity!(
    /// A class of equal values.
    Class,
    "c"
);

impl From<usize> for Class {
    #[inline]
    fn from(index: usize) -> Class {
        Class(index as u32)
    }
}

impl From<Class> for usize {
    #[inline]
    fn from(class: Class) -> usize {
        class.0 as usize
    }
}

/// A node whose arguments are egg's classes, then the numbers of leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term {
    op: Op,
    /// Which of the node's arguments are leaves, as a mask.
    leaves: u8,
    child_count: u8,
    imm: u32,
    args: [Id; MAX_ARGUMENTS],
}

impl Term {
    /// `id_of` gives nothing for a leaf.
    #[inline]
    pub fn new(node: &ENode, mut id_of: impl FnMut(Class) -> Option<Id>) -> Term {
        let mut term = Term { op: node.op, leaves: 0, child_count: 0, imm: node.imm, args: Default::default() };
        let mut first_leaf = MAX_ARGUMENTS;
        for (at, &class) in node.args().iter().enumerate() {
            if let Some(id) = id_of(class) {
                term.args[usize::from(term.child_count)] = id;
                term.child_count += 1;
            } else {
                first_leaf -= 1;
                term.args[first_leaf] = Id::from(usize::from(class));
                term.leaves |= 1 << at;
            }
        }
        term
    }
}

impl Hash for Term {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let pair = |at: usize| (usize::from(self.args[at]) as u64) << 32 | usize::from(self.args[at + 1]) as u64;
        state.write_u64(u64::from(self.imm) << 32 | u64::from(self.leaves) << 16 | u64::from(self.op.0));
        state.write_u64(pair(0));
        state.write_u64(pair(2));
    }
}

impl Language for Term {
    type Discriminant = Op;

    fn discriminant(&self) -> Op {
        self.op
    }

    fn matches(&self, other: &Self) -> bool {
        let children = usize::from(self.child_count);
        (self.op, self.leaves, self.imm, &self.args[children..])
            == (other.op, other.leaves, other.imm, &other.args[children..])
    }

    #[inline]
    fn children(&self) -> &[Id] {
        &self.args[..self.child_count.into()]
    }

    #[inline]
    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.args[..self.child_count.into()]
    }
}
