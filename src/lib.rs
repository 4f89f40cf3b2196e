//! Thenar: an instruction selector and back end for 32-bit Arm.
//!
//! Make a [`Target`], [parse](Module::parse) or [build](builder) a [`Module`], and compile it:
//!
//! | For | Call |
//! |---|---|
//! | An ELF object | [`Target::compile`], then [`Object::write_elf`] |
//! | Assembly text | [`Target::assembly`] |
//! | One function in memory | [`Target::compile_function`], then [`Code::link`] |
//! | A module in memory | [`Target::compile`], [`Object::to_code`], then [`Code::link`] |
//! | The instructions and the rules that chose them | [`Target::select`] and the [`stages`], or [`Target::select_expression`] |
//!
//! ```
//! use thenar::builder::{Signature, Type};
//! use thenar::{Module, Target};
//!
//! let mut module = Module::new();
//! let mut f = module.define_function("next", &Signature::new([Type::I32], Type::I32))?;
//! let sum = f.add(f.param(0), f.i32(1));
//! f.ret(sum);
//! f.finish()?;
//!
//! let target = Target::new("thumbv7em-none-eabihf", "cortex-m4", "")?;
//! let image = target.compile_function(&module, "next")?.link(0x2000_0000, |_| None)?;
//! assert_eq!(image.symbol("next"), Some(0x2000_0001));
//! assert!(target.assembly(&module)?.contains("adds"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The library keeps no global state and prints nothing. The default feature `commands` builds `thenar` and `thenar-cc`;
//! a program that embeds the library can turn it off.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod assembler;
mod attributes;
mod batch;
mod callees;
mod debug;
mod fuse;
mod ge_flags;
mod library;
mod link;
mod module;
mod observer;
pub mod options;
mod outline;
mod pipeline;

pub use builder::{Goal, Module};
pub use library::code::{Code, Object};
pub use library::expression::Expression;
pub use library::instruction::{Instruction, Opcode, Rule};
pub use library::stack_map::{LiveLocation, StackMap};
pub use library::stages;
pub use library::target::Target;
pub use link::{Image, LinkError};
pub use observer::Observer;
pub use subtarget::Subtarget;
#[doc(inline)]
pub use thenar_codegen::builder;
pub use thenar_codegen::error::{Error, Location};
pub use thenar_codegen::explain::Explanation;
pub use thenar_codegen::object::{FlatRelocation as Relocation, Place, Reference};

// The rest is for the commands and the tests, and may change in any release.
#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
pub mod expand;
#[doc(hidden)]
pub mod finish;
#[doc(hidden)]
pub mod frame;
#[doc(hidden)]
pub mod generated;
#[doc(hidden)]
pub mod late;
#[doc(hidden)]
pub mod machine_text;
#[doc(hidden)]
pub mod subtarget;
#[doc(hidden)]
pub mod triple;
#[doc(hidden)]
pub use {
    module::{Output, compile},
    thenar_codegen::reader::read,
};

/// The page's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
