//! The builder of one function: its handles, constants, variables and blocks, and how it keeps a misuse.

use std::cell::OnceCell;
use std::panic::Location;

use super::draft::{Action, BlockDraft, Draft, Step, VariableId};
use super::types::Kind;
use super::{BuildError, Function, Goal, Linkage, Misuse, Module, Owner, Signature, Symbol, Type, ssa};
use crate::ir::{self, BlockId, Body, InstFlags, Op, Operand, Span, ValueId};

/// Room for a small function, so that it grows no list.
const USUAL_STEPS: usize = 16;

/// The result of an operation, a parameter or a constant. It never changes.
///
/// A result can be used wherever every path has computed it. To carry one over a join or round a loop, put it in a
/// [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    owner: Owner,
    pub(super) ty: Type,
    value: ir::Value,
}

impl Value {
    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// A name for a value that can be set any number of times. It takes no memory, and has no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    owner: Owner,
    ty: Type,
    id: VariableId,
}

/// A run of operations that ends in a jump, a branch or a return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    owner: Owner,
    id: BlockId,
}

/// Builds the body of one function. [The module's page](super) has an example.
///
/// Operations are added to the current block, which at first is the entry. They mean what LLVM's instructions and
/// intrinsics of the same names mean. No exception may unwind through a built function.
#[derive(Debug)]
#[must_use = "the function has no body until `finish` is called"]
pub struct FunctionBuilder<'m> {
    pub(super) module: &'m mut Module<'static>,
    pub(super) draft: Draft,
    pub(super) signature: Signature,
    function: Function,
    owner: Owner,
    current: BlockId,
    linkage: Linkage,
    goal: Goal,
    misuse: OnceCell<BuildError>,
}

/// The function as a whole.
impl<'m> FunctionBuilder<'m> {
    #[track_caller]
    pub(super) fn new(module: &'m mut Module<'static>, function: Function, signature: &Signature) -> Self {
        let mut draft = Draft {
            param_count: signature.params().len() as u32,
            steps: Vec::with_capacity(USUAL_STEPS).into(),
            operand_pool: Vec::with_capacity(2 * USUAL_STEPS),
            ..Draft::default()
        };
        let current = draft.blocks.add(BlockDraft { targets: None, caller: Location::caller() });
        let (signature, owner, misuse) = (signature.clone(), Owner::new(), OnceCell::new());
        let (linkage, goal) = (Linkage::External, Goal::Speed);
        FunctionBuilder { module, draft, signature, function, owner, current, linkage, goal, misuse }
    }

    /// The function that is being built.
    pub fn function(&self) -> Function {
        self.function
    }

    /// The module, to declare or define what the function needs.
    pub fn module(&mut self) -> &mut Module<'static> {
        self.module
    }

    /// Gives the function this linkage, in place of [`Linkage::External`].
    pub fn set_linkage(&mut self, linkage: Linkage) {
        self.linkage = linkage;
    }

    /// Optimises the function for this goal, in place of [`Goal::Speed`].
    pub fn set_goal(&mut self, goal: Goal) {
        self.goal = goal;
    }

    /// Checks the function, and gives it to the module.
    ///
    /// # Errors
    ///
    /// The first [`Misuse`] of this builder. The function then stays a declaration, and can be built again.
    #[track_caller]
    pub fn finish(self) -> Result<Function, BuildError> {
        self.check(self.module.require_undefined(self.function.into()));
        if let Some(error) = self.misuse.into_inner() {
            return Err(error);
        }
        let (body, global) = (ssa::construct(self.draft)?, self.function.0.global);
        debug_assert_eq!(ir::verify(&self.module.ir, global, &body), Ok(()));
        self.module.set_goal(global, self.goal);
        self.module.set_body(global, Some(body), self.linkage);
        Ok(self.function)
    }
}

/// Parameters and constants, which any block can use.
impl FunctionBuilder<'_> {
    /// The parameter with this index, from 0.
    #[track_caller]
    pub fn param(&self, index: usize) -> Value {
        let ty = self.check(self.signature.params().get(index).copied().ok_or(Misuse::NoSuchParameter(index)));
        self.value(ty.unwrap_or(Type::Void), ir::Value::Local(ValueId(index as u32)))
    }

    /// An integer or a pointer. The number must fit the type, signed or unsigned.
    #[track_caller]
    pub fn int(&self, ty: Type, number: i64) -> Value {
        self.require(Kind::INT_OR_POINTER, ty);
        let limit = 1i128 << ty.bits();
        if !(-limit / 2..limit).contains(&number.into()) {
            self.fail(Misuse::ConstantOutOfRange { number, ty });
        }
        self.bits(ty, number as u64)
    }

    /// A [`Type::I32`].
    pub fn i32(&self, number: i32) -> Value {
        self.bits(Type::I32, number as u64)
    }

    /// A [`Type::I64`].
    pub fn i64(&self, number: i64) -> Value {
        self.bits(Type::I64, number as u64)
    }

    /// A [`Type::F32`].
    pub fn f32(&self, number: f32) -> Value {
        self.bits(Type::F32, number.to_bits().into())
    }

    /// A [`Type::F64`].
    pub fn f64(&self, number: f64) -> Value {
        self.bits(Type::F64, number.to_bits())
    }

    /// The address of data or of a function.
    #[track_caller]
    pub fn address(&self, symbol: impl Into<Symbol>) -> Value {
        let global = self.check(self.module.own(symbol.into()));
        self.value(Type::Ptr, ir::Value::Global(global.unwrap_or_default(), 0))
    }
}

/// Variables.
impl FunctionBuilder<'_> {
    /// A new variable, which every path must set before it reads it.
    #[track_caller]
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.require(Kind::VALUE, ty);
        Variable { owner: self.owner, ty, id: self.draft.variables.add(ty.ir()) }
    }

    /// A new variable, which is set to `value` here.
    #[track_caller]
    pub fn variable_from(&mut self, value: Value) -> Variable {
        let variable = self.variable(value.ty);
        self.set(variable, value);
        variable
    }

    /// The value that a variable has here.
    #[track_caller]
    pub fn get(&mut self, variable: Variable) -> Value {
        self.own(variable.owner, Misuse::ForeignVariable);
        let value = self.step(Action::Get(variable.id), variable.ty.ir(), []);
        self.value(variable.ty, value)
    }

    /// Gives a variable a new value.
    #[track_caller]
    pub fn set(&mut self, variable: Variable, value: Value) {
        self.own(variable.owner, Misuse::ForeignVariable);
        self.step(Action::Set(variable.id), ir::Type::VOID, [self.exactly(variable.ty, value)]);
    }
}

/// Blocks.
impl FunctionBuilder<'_> {
    /// A new block. The current block stays as it is.
    #[track_caller]
    pub fn block(&mut self) -> Block {
        Block { owner: self.owner, id: self.draft.blocks.add(BlockDraft { targets: None, caller: Location::caller() }) }
    }

    /// Adds what follows to the end of `block`. The block that is left can be continued later.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) {
        if self.own(block.owner, Misuse::ForeignBlock) {
            self.current = block.id;
        }
    }

    /// The block that operations are added to.
    pub fn current_block(&self) -> Block {
        Block { owner: self.owner, id: self.current }
    }

    /// Whether the current block has its jump, branch or return.
    pub fn has_ended(&self) -> bool {
        self.draft.blocks[self.current].targets.is_some()
    }
}

/// What the operations are made of. After a misuse they record anything, as that draft is never read.
impl FunctionBuilder<'_> {
    #[cold]
    #[track_caller]
    pub(super) fn fail(&self, misuse: Misuse) {
        let error = misuse.here();
        self.misuse.get_or_init(|| error);
    }

    #[inline]
    #[track_caller]
    pub(super) fn check<T>(&self, outcome: Result<T, Misuse>) -> Option<T> {
        match outcome {
            Ok(value) => return Some(value),
            Err(misuse) => self.fail(misuse),
        }
        None
    }

    #[inline]
    #[track_caller]
    pub(super) fn require(&self, kind: Kind, ty: Type) {
        self.check(kind.check(ty));
    }

    #[inline]
    #[track_caller]
    fn own(&self, owner: Owner, otherwise: Misuse) -> bool {
        self.check(if owner == self.owner { Ok(()) } else { Err(otherwise) }).is_some()
    }

    #[inline]
    pub(super) fn value(&self, ty: Type, value: ir::Value) -> Value {
        Value { owner: self.owner, ty, value }
    }

    #[inline]
    fn bits(&self, ty: Type, bits: u64) -> Value {
        self.value(ty, Operand::bits(ty.ir(), bits).value)
    }

    /// The operand for a value of this kind.
    #[inline]
    #[track_caller]
    pub(super) fn operand(&self, kind: Kind, value: Value) -> Operand {
        self.own(value.owner, Misuse::ForeignValue);
        self.require(kind, value.ty);
        Operand { ty: value.ty.ir(), value: value.value }
    }

    /// The operand for a value of this type.
    #[inline]
    #[track_caller]
    pub(super) fn exactly(&self, expected: Type, value: Value) -> Operand {
        if value.ty != expected {
            self.fail(Misuse::WrongType { expected, found: value.ty });
        }
        self.operand(Kind::VALUE, value)
    }

    /// Adds an instruction to the current block.
    #[inline]
    #[track_caller]
    pub(super) fn emit(&mut self, op: Op, ty: Type, operands: impl IntoIterator<Item = Operand>) -> Value {
        let value = self.step(Action::Emit(op, InstFlags::NONE), ty.ir(), operands);
        self.value(ty, value)
    }

    #[inline]
    #[track_caller]
    pub(super) fn step(
        &mut self,
        action: Action,
        ty: ir::Type,
        operands: impl IntoIterator<Item = Operand>,
    ) -> ir::Value {
        if self.has_ended() {
            self.fail(Misuse::BlockHasEnded);
        }
        self.step_in(self.current, action, ty, operands)
    }

    #[inline]
    #[track_caller]
    pub(super) fn step_in(
        &mut self,
        block: BlockId,
        action: Action,
        ty: ir::Type,
        operands: impl IntoIterator<Item = Operand>,
    ) -> ir::Value {
        let (draft, caller) = (&mut self.draft, Location::caller());
        let start = draft.operand_pool.len();
        draft.operand_pool.extend(operands);
        let operands = Span::new(start, draft.operand_pool.len());
        let step = draft.steps.add(Step { action, ty, operands, block, caller });
        ir::Value::Local(draft.result(step))
    }

    /// Ends the current block.
    #[track_caller]
    pub(super) fn end(
        &mut self,
        op: Op,
        operands: impl IntoIterator<Item = Operand>,
        targets: impl IntoIterator<Item = Block>,
    ) {
        self.emit(op, Type::Void, operands);
        let start = self.draft.target_pool.len();
        for target in targets {
            if self.own(target.owner, Misuse::ForeignBlock) && target.id == Body::ENTRY {
                self.fail(Misuse::JumpToEntry);
            }
            self.draft.target_pool.push(target.id);
        }
        self.draft.blocks[self.current].targets = Some(Span::new(start, self.draft.target_pool.len()));
    }
}
