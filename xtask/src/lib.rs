//! The outside tools that build and run programs: clang, GCC, the linkers and QEMU. Tasks and tests share them.

pub mod bench;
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

/// The workspace's folder.
pub fn root() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}
