//! Builds and compiles with Cranelift, for AArch64 at `opt_level=speed`, with its contexts reused and no verifier.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, ExtFuncData, ExternalName, FuncRef, InstBuilder, MemFlagsData, Signature, Type, UserExternalName,
    Value,
};
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};

use crate::Result;
use crate::shapes::{self, Emit, Operator};

pub struct Compiler {
    isa: OwnedTargetIsa,
    context: Context,
    builder_context: FunctionBuilderContext,
}

fn fill(signature: &mut Signature, params: &[Type]) {
    signature.call_conv = CallConv::SystemV;
    signature.params.extend(params.iter().copied().map(AbiParam::new));
    signature.returns.push(AbiParam::new(I32));
}

impl Compiler {
    pub fn new() -> Result<Compiler> {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed")?;
        flags.set("enable_verifier", "false")?;
        let isa = isa::lookup_by_name("aarch64-unknown-linux-gnu")?.finish(settings::Flags::new(flags))?;
        Ok(Compiler { isa, context: Context::new(), builder_context: FunctionBuilderContext::new() })
    }

    /// Gives the size of the code.
    pub fn compile(&mut self, loops: usize) -> Result<usize> {
        self.context.clear();
        fill(&mut self.context.func.signature, &[I64, I32, I32]);
        let mut f = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        let entry = f.create_block();
        f.append_block_params_for_function_params(entry);
        let mut emitter = Emitter { f, entry, callee: None };
        emitter.enter(entry, true);
        shapes::emit(&mut emitter, loops);
        emitter.f.finalize(self.isa.frontend_config());
        let code = self.context.compile(&*self.isa, &mut ControlPlane::default()).map_err(|error| error.inner)?;
        Ok(code.code_buffer().len())
    }
}

struct Emitter<'a> {
    f: FunctionBuilder<'a>,
    entry: Block,
    callee: Option<FuncRef>,
}

impl Emitter<'_> {
    fn address(&mut self, index: Value) -> Value {
        let (base, wide) = (self.f.block_params(self.entry)[0], self.f.ins().sextend(I64, index));
        let offset = self.f.ins().ishl_imm_u(wide, 2);
        self.f.ins().iadd(base, offset)
    }
}

impl Emit for Emitter<'_> {
    type Value = Value;
    type Variable = Variable;
    type Block = Block;

    fn param(&mut self, index: usize) -> Value {
        self.f.block_params(self.entry)[1 + index]
    }

    fn constant(&mut self, number: i32) -> Value {
        self.f.ins().iconst(I32, i64::from(number))
    }

    fn binary(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        match operator {
            Operator::Add => self.f.ins().iadd(a, b),
            Operator::Sub => self.f.ins().isub(a, b),
            Operator::Mul => self.f.ins().imul(a, b),
            Operator::And => self.f.ins().band(a, b),
            Operator::Xor => self.f.ins().bxor(a, b),
            Operator::Shl => self.f.ins().ishl(a, b),
            Operator::Shr => self.f.ins().ushr(a, b),
        }
    }

    fn load(&mut self, index: Value) -> Value {
        let address = self.address(index);
        self.f.ins().load(I32, MemFlagsData::trusted(), address, 0)
    }

    fn store(&mut self, index: Value, value: Value) {
        let address = self.address(index);
        self.f.ins().store(MemFlagsData::trusted(), value, address, 0);
    }

    fn call(&mut self, argument: Value) -> Value {
        let callee = *self.callee.get_or_insert_with(|| {
            let mut signature = Signature::new(CallConv::SystemV);
            fill(&mut signature, &[I32]);
            let name = ExternalName::user(self.f.func.declare_imported_user_function(UserExternalName::new(0, 0)));
            let signature = self.f.import_signature(signature);
            self.f.import_function(ExtFuncData { name, signature, colocated: true, patchable: false })
        });
        let call = self.f.ins().call(callee, &[argument]);
        self.f.inst_results(call)[0]
    }

    fn variable(&mut self, value: Value) -> Variable {
        let variable = self.f.declare_var(I32);
        self.set(variable, value);
        variable
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.f.use_var(variable)
    }

    fn set(&mut self, variable: Variable, value: Value) {
        self.f.def_var(variable, value);
    }

    fn block(&mut self) -> Block {
        self.f.create_block()
    }

    fn enter(&mut self, block: Block, is_complete: bool) {
        self.f.switch_to_block(block);
        if is_complete {
            self.complete(block);
        }
    }

    fn complete(&mut self, block: Block) {
        self.f.seal_block(block);
    }

    fn jump(&mut self, target: Block) {
        self.f.ins().jump(target, &[]);
    }

    fn branch_if_less(&mut self, a: Value, b: Value, yes: Block, no: Block) {
        let is_less = self.f.ins().icmp(IntCC::SignedLessThan, a, b);
        self.f.ins().brif(is_less, yes, &[], no, &[]);
    }

    fn ret(&mut self, value: Value) {
        self.f.ins().return_(&[value]);
    }
}
