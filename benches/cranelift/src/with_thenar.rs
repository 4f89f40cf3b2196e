//! Builds and compiles with Thenar, for Thumb-2 on a Cortex-A9.

use std::sync::Arc;

use thenar::builder::{Block, Function, FunctionBuilder, IntPredicate, Signature, Type, Value, Variable};
use thenar::options::{OptLevel, Options};
use thenar::{Module, Observer, Target};

use crate::Result;
use crate::shapes::{self, Emit, Operator};

pub struct Compiler {
    target: Target,
    module: Module<'static>,
    signature: Signature,
    callee: Function,
}

impl Compiler {
    /// An observer is told the time of each pass.
    pub fn new(level: OptLevel, observer: Option<Arc<dyn Observer + Send>>) -> Result<Compiler> {
        let (triple, cpu) = (Some("thumbv7-linux-gnueabihf".into()), Some("cortex-a9".into()));
        let target = Target::with_options(Options {
            triple,
            cpu,
            level,
            time_passes: observer.is_some(),
            ..Options::default()
        })?;
        let (target, mut module) = (observer.into_iter().fold(target, Target::with_observer), Module::new());
        let callee = module.declare_function("callee", &Signature::new([Type::I32], Type::I32))?;
        Ok(Compiler { target, module, signature: Signature::new([Type::Ptr, Type::I32, Type::I32], Type::I32), callee })
    }

    /// Gives the size of the code.
    pub fn compile(&mut self, loops: usize) -> Result<usize> {
        let mut emitter = Emitter { f: self.module.define_function("f", &self.signature)?, callee: self.callee };
        shapes::emit(&mut emitter, loops);
        let function = emitter.f.finish()?;
        let code = self.target.compile_function(&self.module, "f")?;
        self.module.discard_body(function)?;
        Ok(code.bytes().len())
    }
}

struct Emitter<'a> {
    f: FunctionBuilder<'a>,
    callee: Function,
}

impl Emit for Emitter<'_> {
    type Value = Value;
    type Variable = Variable;
    type Block = Block;

    fn param(&mut self, index: usize) -> Value {
        self.f.param(1 + index)
    }

    fn constant(&mut self, number: i32) -> Value {
        self.f.i32(number)
    }

    fn binary(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        match operator {
            Operator::Add => self.f.add(a, b),
            Operator::Sub => self.f.sub(a, b),
            Operator::Mul => self.f.mul(a, b),
            Operator::And => self.f.and(a, b),
            Operator::Xor => self.f.xor(a, b),
            Operator::Shl => self.f.shl(a, b),
            Operator::Shr => self.f.lshr(a, b),
        }
    }

    fn load(&mut self, index: Value) -> Value {
        let address = self.f.element(self.f.param(0), index, 4);
        self.f.load(Type::I32, address, 0)
    }

    fn store(&mut self, index: Value, value: Value) {
        let address = self.f.element(self.f.param(0), index, 4);
        self.f.store(value, address, 0);
    }

    fn call(&mut self, argument: Value) -> Value {
        self.f.call(self.callee, &[argument])
    }

    fn variable(&mut self, value: Value) -> Variable {
        self.f.variable_from(value)
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.f.get(variable)
    }

    fn set(&mut self, variable: Variable, value: Value) {
        self.f.set(variable, value);
    }

    fn block(&mut self) -> Block {
        self.f.block()
    }

    fn enter(&mut self, block: Block, _is_complete: bool) {
        self.f.switch_to(block);
    }

    fn complete(&mut self, _block: Block) {}

    fn jump(&mut self, target: Block) {
        self.f.jump(target);
    }

    fn branch_if_less(&mut self, a: Value, b: Value, yes: Block, no: Block) {
        let is_less = self.f.icmp(IntPredicate::Slt, a, b);
        self.f.branch(is_less, yes, no);
    }

    fn ret(&mut self, value: Value) {
        self.f.ret(value);
    }
}
