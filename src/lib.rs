//! Thenar: an instruction selector and back end for 32-bit Arm.
//!
//! [`read`] turns LLVM IR text into a module, [`compile`] compiles it, and [`Output::write_to`] writes the result.
//!
//! ```
//! use thenar::options::Options;
//!
//! let text = "define i32 @next(i32 %x) { %y = add i32 %x, 1 ret i32 %y }";
//! let module = thenar::read("next.ll", text.as_bytes())?;
//! let options = Options { triple: Some("thumbv7m-none-eabi".into()), ..Options::default() };
//! let mut assembly = Vec::new();
//! thenar::compile(&module, &options, &())?.write_to(&mut assembly)?;
//! assert!(String::from_utf8(assembly)?.contains("adds"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod abi;
mod assembler;
mod attributes;
mod callees;
mod debug;
pub mod expand;
pub mod finish;
pub mod frame;
mod ge_flags;
pub mod generated;
pub mod late;
pub mod machine_text;
mod module;
mod observer;
pub mod options;
mod outline;
mod pipeline;
pub mod subtarget;
pub mod triple;

pub use module::{Output, compile};
pub use observer::Observer;
pub use thenar_codegen::error::Error;
pub use thenar_codegen::explain::Explanation;
pub use thenar_codegen::reader::read;
