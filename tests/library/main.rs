//! The public API, used as a program that embeds Thenar uses it.

#[path = "../../examples/emulator/mod.rs"]
mod emulator;
mod linking;
mod misuse;
mod operations;
mod package;
mod targets;
mod variables;

use emulator::Emulator;
use thenar::builder::{Function, Signature, Type};
use thenar::options::Options;
use thenar::{Module, Target};

const ARM: &str = "armv7-linux-gnueabihf";
const THUMB: &str = "thumbv7-linux-gnueabihf";
const ADDRESS: u32 = 0x10_0000;

fn options(triple: &str, core: &str) -> Options {
    Options { triple: Some(triple.into()), cpu: Some(core.into()), verify: true, ..Options::default() }
}

/// A target that checks the code after each pass.
fn target(triple: &str, core: &str) -> Target {
    Target::with_options(options(triple, core)).unwrap()
}

fn declare_print(module: &mut Module<'static>) -> Function {
    module.declare_function("print", &Signature::new([Type::I32], Type::Void)).unwrap()
}

fn numbers(output: &str) -> Vec<u32> {
    output.lines().map(|line| line.parse().unwrap()).collect()
}

/// The numbers that the module's `main` prints.
fn run(target: &Target, module: &Module<'_>) -> Vec<u32> {
    let (emulator, code) = (Emulator::new(THUMB).unwrap(), target.compile(module).unwrap().to_code().unwrap());
    numbers(&emulator.run(&[&code.link(ADDRESS, |name| emulator.symbol(name)).unwrap()]).unwrap())
}
