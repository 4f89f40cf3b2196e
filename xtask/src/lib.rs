//! The outside tools that build and run programs: clang, GCC, the linkers and QEMU. Tasks and tests share them.

pub mod fuzz;
pub mod packages;
pub mod random_ir;
pub mod scale;
pub mod shell;
pub mod target;
pub mod toolchain;

/// Why a task or test failed.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The result of a step.
pub type Result<T = ()> = std::result::Result<T, Error>;
