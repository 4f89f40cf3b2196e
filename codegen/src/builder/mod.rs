//! Builds functions and data from a program, with mutable variables.
//!
//! [`Module::define_function`] gives a [`FunctionBuilder`]. Its operations return their values directly, and check their
//! operands. The first misuse is kept, with the caller's source line, and [`FunctionBuilder::finish`] returns it.
//!
//! `finish` also turns [`Variable`]s into SSA form. Blocks need no sealing and can be filled in any order.
//!
//! ```
//! # use thenar_codegen as thenar;
//! use thenar::builder::{IntPredicate, Module, Signature, Type};
//!
//! let mut module = Module::new();
//! let mut f = module.define_function("gcd", &Signature::new([Type::I32, Type::I32], Type::I32))?;
//! let (a, b) = (f.variable_from(f.param(0)), f.variable_from(f.param(1)));
//! let (test, step, done) = (f.block(), f.block(), f.block());
//! f.jump(test);
//!
//! f.switch_to(test);
//! let (x, y) = (f.get(a), f.get(b));
//! let is_zero = f.icmp(IntPredicate::Eq, y, f.i32(0));
//! f.branch(is_zero, done, step);
//!
//! f.switch_to(step);
//! let rest = f.urem(x, y);
//! f.set(a, y);
//! f.set(b, rest);
//! f.jump(test);
//!
//! f.switch_to(done);
//! f.ret(x);
//! f.finish()?;
//! # Ok::<(), thenar::builder::BuildError>(())
//! ```

#![warn(missing_docs, missing_debug_implementations)]

mod arithmetic;
mod calls;
mod control;
mod data;
mod draft;
mod error;
mod function;
mod memory;
mod module;
mod ssa;
mod types;

use std::hash::{BuildHasher, RandomState};

pub use crate::ir::{FloatPredicate, IntPredicate, RmwOp};
pub use crate::tables::Goal;
pub use data::{Data, Mutability};
pub use error::{BuildError, Misuse};
pub use function::{Block, FunctionBuilder, Value, Variable};
pub use memory::Access;
pub use module::{Function, Linkage, Module, Symbol};
pub use types::{Signature, Type};

/// The mark by which a module or a builder knows its own handles. It is random, so that no counter is shared, and it
/// never reaches the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Owner(u64);

impl Owner {
    fn new() -> Owner {
        Owner(RandomState::new().hash_one(()))
    }
}
