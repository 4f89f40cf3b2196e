//! The compiler of Thenar's pattern language: `.isle` files in, Rust for `thenar-codegen` out.
//!
//! A target's build script calls [`build`], and its crate includes `generated.rs` from `OUT_DIR`.

mod check;
mod diagnostic;
mod emit;
pub mod format;
mod lint;
#[cfg(feature = "command")]
pub mod lsp;
pub mod model;
pub mod source;
mod syntax;
#[cfg(feature = "testing")]
pub mod testing;
#[cfg(feature = "verify")]
pub mod verify;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use diagnostic::{Diagnostic, Diagnostics};
pub use emit::emit;
use model::Model;

/// Reads and checks the prelude and `paths`, each a folder of pattern files or one file.
pub fn check(paths: &[impl AsRef<Path>]) -> Result<Model, Diagnostics> {
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let declarations = syntax::expand(&paths, syntax::Unsaved::new());
    check::check(declarations)
}

/// Like [`check`], and also refuses what compiles but cannot be meant, such as a rule that can never fire.
pub fn lint(paths: &[impl AsRef<Path>]) -> Result<Model, Diagnostics> {
    let model = check(paths)?;
    let findings = lint::findings(&model);
    if findings.is_empty() { Ok(model) } else { Err(Diagnostics::new(model.sources, findings)) }
}

/// The Rust for the target that `paths` describe.
pub fn compile(paths: &[impl AsRef<Path>]) -> Result<String, Diagnostics> {
    let model = check(paths)?;
    Ok(emit(&model))
}

/// The whole of a build script: compiles `paths` to `generated.rs` in `OUT_DIR`, or prints the mistakes.
pub fn build(paths: &[impl AsRef<Path>]) -> ExitCode {
    let write = || -> Result<(), Box<dyn std::error::Error>> {
        let model = check(paths)?;
        // Cargo watches a folder's entries too. An included file may lie outside the folders.
        for path in paths.iter().map(AsRef::as_ref).chain(model.files.iter().map(PathBuf::as_path)) {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        let folder = std::env::var_os("OUT_DIR").ok_or("error: OUT_DIR is not set")?;
        Ok(std::fs::write(Path::new(&folder).join("generated.rs"), emit(&model))?)
    };
    write().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
