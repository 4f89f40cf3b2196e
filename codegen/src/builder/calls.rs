//! Calls of functions, addresses and intrinsics, and the stack maps that describe them.

use smallvec::SmallVec;

use super::draft::Action;
use super::types::Kind;
use super::{Function, FunctionBuilder, Misuse, Signature, Type, Value};
use crate::ir::{self, Call, Callee, FunctionFlags, InstFlags, Intrinsic, Op, Operand, Span, TailKind};

type Operands = SmallVec<Operand, 8>;

/// What a patch point reserves: room for one call in any instruction set.
const CALL_BYTES: i32 = 4;

/// A call whose arguments have been checked.
struct Checked {
    args: Operands,
    /// How many of them the signature names, if it is variadic.
    named: Option<usize>,
    result: Type,
}

/// Calls. The result of a function that gives none is a value of [`Type::Void`], which nothing takes.
impl FunctionBuilder<'_> {
    /// Calls a function.
    #[track_caller]
    pub fn call(&mut self, callee: Function, args: &[Value]) -> Value {
        self.call_function(callee, args, None)
    }

    /// Calls the function at an address.
    #[track_caller]
    pub fn call_indirect(&mut self, signature: &Signature, address: Value, args: &[Value]) -> Value {
        self.call_address(signature, address, args, None)
    }

    /// Ends the block by a call that takes this function's place on the stack, and so must have its type of result.
    /// Compiling fails if its arguments take more of the stack than those of this function.
    #[track_caller]
    pub fn tail_call(&mut self, callee: Function, args: &[Value]) {
        let result = self.call_function(callee, args, Some(TailKind::MustTail));
        self.return_result(result);
    }

    /// As [`tail_call`](Self::tail_call), for the function at an address.
    #[track_caller]
    pub fn tail_call_indirect(&mut self, signature: &Signature, address: Value, args: &[Value]) {
        let result = self.call_address(signature, address, args, Some(TailKind::MustTail));
        self.return_result(result);
    }

    /// Calls a function, and records under `id` where each of `live` is while it runs. The callee may read those places,
    /// but the function need not see what is written to them.
    #[track_caller]
    pub fn call_with_stack_map(&mut self, callee: Function, args: &[Value], id: u64, live: &[Value]) -> Value {
        let Checked { args, named, result } = self.arguments_of(callee, args);
        if named.is_some() {
            self.fail(Misuse::Variadic);
        }
        let head = [self.i64(id as i64), self.i32(CALL_BYTES), self.address(callee), self.i32(args.len() as i32)];
        let mut operands = self.operands(&head);
        operands.extend(args.into_iter().chain(self.operands(live)));
        self.intrinsic(Intrinsic::PatchPoint, result, &operands)
    }

    /// Records under `id` where each of `live` is at this point.
    #[track_caller]
    pub fn stack_map(&mut self, id: u64, live: &[Value]) {
        let mut operands = self.operands(&[self.i64(id as i64), self.i32(0)]);
        operands.extend(self.operands(live));
        self.intrinsic(Intrinsic::StackMap, Type::Void, &operands);
    }

    #[track_caller]
    fn operands(&self, values: &[Value]) -> Operands {
        let mut operands = Operands::new();
        for &value in values {
            operands.push(self.operand(Kind::VALUE, value));
        }
        operands
    }

    #[track_caller]
    fn return_result(&mut self, result: Value) {
        if result.ty == Type::Void { self.ret_void() } else { self.ret(result) }
    }

    #[track_caller]
    fn arguments_of(&self, callee: Function, args: &[Value]) -> Checked {
        self.arguments(self.check(self.module.signature(callee)).unwrap_or(&self.signature), args)
    }

    #[track_caller]
    fn arguments(&self, signature: &Signature, values: &[Value]) -> Checked {
        let (expected, found) = (signature.params().len(), values.len());
        if found < expected || found > expected && !signature.is_variadic() {
            self.fail(Misuse::WrongArgumentCount { expected, found });
        }
        let mut args = Operands::new();
        for (index, &value) in values.iter().enumerate() {
            args.push(match signature.params().get(index) {
                Some(&ty) => self.exactly(ty, value),
                None => self.operand(Kind::UNNAMED, value),
            });
        }
        Checked { args, named: signature.is_variadic().then_some(expected), result: signature.result() }
    }

    #[track_caller]
    fn call_function(&mut self, callee: Function, args: &[Value], tail: Option<TailKind>) -> Value {
        let Checked { args, named, result } = self.arguments_of(callee, args);
        let (global, address) = (callee.0.global, self.exactly(Type::Ptr, self.address(callee)));
        let declared = self.module.ir.globals.get(global.0 as usize).map(|global| global.attributes);
        let flags = self.module.ir.attribute_sets[declared.unwrap_or_default()].flags;
        let call = Call { tail, flags, ..self.describe(Callee::Direct(global), args.len(), named) };
        let value = self.emit_call(call, result.ir(), &args, address);
        self.value(result, value)
    }

    #[track_caller]
    fn call_address(&mut self, signature: &Signature, address: Value, args: &[Value], tail: Option<TailKind>) -> Value {
        self.check(signature.check());
        let (address, Checked { args, named, result }) =
            (self.exactly(Type::Ptr, address), self.arguments(signature, args));
        let call = Call { tail, ..self.describe(Callee::Indirect, args.len(), named) };
        let value = self.emit_call(call, result.ir(), &args, address);
        self.value(result, value)
    }

    #[track_caller]
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, result: Type, args: &[Operand]) -> Value {
        let value = self.call_intrinsic(intrinsic, result.ir(), args);
        self.value(result, value)
    }

    #[track_caller]
    pub(super) fn call_intrinsic(&mut self, intrinsic: Intrinsic, result: ir::Type, args: &[Operand]) -> ir::Value {
        let declaration = self.module.intrinsic(intrinsic);
        let call = self.describe(Callee::Intrinsic(intrinsic, declaration), args.len(), None);
        self.emit_call(call, result, args, Operand { ty: ir::Type::PTR, value: ir::Value::Global(declaration, 0) })
    }

    /// A plain call with so many arguments.
    fn describe(&mut self, callee: Callee, args: usize, named: Option<usize>) -> Call {
        // No argument has attributes, so all calls share the start of the pool.
        let pool = &mut self.draft.attribute_pool;
        pool.resize(pool.len().max(args), Default::default());
        Call {
            callee,
            convention: ir::CallingConvention::C,
            tail: None,
            fixed_args: named.unwrap_or(args) as u32,
            variadic: named.is_some(),
            flags: FunctionFlags::NONE,
            attributes: Default::default(),
            result: Default::default(),
            arg_attributes: Span::new(0, args),
        }
    }

    #[track_caller]
    fn emit_call(&mut self, call: Call, result: ir::Type, args: &[Operand], address: Operand) -> ir::Value {
        // A variadic tail call passes the caller's own unnamed arguments on, and may return in other registers.
        if call.tail.is_some() && (call.variadic || self.signature.is_variadic()) {
            self.fail(Misuse::Variadic);
        }
        let action = Action::Emit(Op::Call(self.draft.calls.add(call)), InstFlags::NONE);
        self.step(action, result, args.iter().copied().chain([address]))
    }
}
