//! The LLVM reader and the verifier, through their public interface.

mod accepted;
mod refused;

use thenar_codegen::error::Result;
use thenar_codegen::ir::{Body, Module};
use thenar_codegen::reader::read;

const SAMPLE: &str = include_str!("sample.ll");

/// Reads a module and all of its bodies.
fn read_all(text: &[u8]) -> Result<(Module<'_>, Vec<Body>)> {
    let module = read("in.ll", text)?;
    let defined = module.globals.entries().filter(|(_, global)| global.function().is_some_and(|f| f.body.is_some()));
    let bodies = defined.map(|(id, _)| Ok(module.body(id)?.into_owned())).collect::<Result<_>>()?;
    Ok((module, bodies))
}
