//! `rv32i INPUT.ll OUTPUT`: compiles LLVM IR to a program for `qemu-riscv32`.

use std::error::Error;
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::ExitCode;

const EXECUTABLE: u32 = 0o755;

fn run() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output] = &arguments[..] else { return Err("usage: rv32i INPUT.ll OUTPUT".into()) };
    let text = fs::read(input).map_err(|error| format!("cannot read {}: {error}", input.display()))?;
    let program = rv32i::compile(&thenar_codegen::reader::read(&input.to_string_lossy(), &text)?)?;
    let file = fs::File::options().write(true).create(true).truncate(true).mode(EXECUTABLE).open(output);
    let written = file.and_then(|mut file| file.write_all(&program));
    Ok(written.map_err(|error| format!("cannot write {}: {error}", output.display()))?)
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
