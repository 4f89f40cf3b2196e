//! The operations that end a block.

use rustc_hash::FxHashSet;

use super::types::Kind;
use super::{Block, FunctionBuilder, Misuse, Type, Value};
use crate::ir::{Intrinsic, Op};

/// The ends of blocks.
impl FunctionBuilder<'_> {
    /// Goes on in `target`.
    #[track_caller]
    pub fn jump(&mut self, target: Block) {
        self.end(Op::Jump, [], [target]);
    }

    /// Goes on in `yes` if the [`Type::I1`] is set, and otherwise in `no`.
    #[track_caller]
    pub fn branch(&mut self, condition: Value, yes: Block, no: Block) {
        self.end(Op::Branch, [self.exactly(Type::I1, condition)], [yes, no]);
    }

    /// Goes on in the block of the case that equals the integer, or else in `default`.
    #[track_caller]
    pub fn switch(&mut self, value: Value, cases: &[(i64, Block)], default: Block) {
        let (mut operands, mut seen) = (vec![self.operand(Kind::INT, value)], FxHashSet::default());
        for &(number, _) in cases {
            let case = self.exactly(value.ty, self.int(value.ty, number));
            if !seen.insert(case) {
                self.fail(Misuse::RepeatedCase(number));
            }
            operands.push(case);
        }
        self.end(Op::Switch, operands, [default].into_iter().chain(cases.iter().map(|case| case.1)));
    }

    /// Returns a value.
    #[track_caller]
    pub fn ret(&mut self, value: Value) {
        self.end(Op::Ret, [self.exactly(self.signature.result(), value)], []);
    }

    /// Returns from a function without a result.
    #[track_caller]
    pub fn ret_void(&mut self) {
        if self.signature.result() != Type::Void {
            self.fail(Misuse::WrongType { expected: self.signature.result(), found: Type::Void });
        }
        self.end(Op::Ret, [], []);
    }

    /// Stops the program with an undefined instruction.
    #[track_caller]
    pub fn trap(&mut self) {
        self.intrinsic(Intrinsic::Trap, Type::Void, &[]);
        self.unreachable();
    }

    /// Promises that control never gets here. If it does, anything may happen.
    #[track_caller]
    pub fn unreachable(&mut self) {
        self.end(Op::Unreachable, [], []);
    }
}
