//! The example's code runs under QEMU, and its patterns pass their checks and tests.

use std::process::Command;

use isel_dsl::testing::{self, Target};
use rv32i::generated::reg;
use thenar_codegen::mir::{Function, PhysReg};
use thenar_codegen::tables::{Machine, Predicates};

fn status(command: &mut Command) -> Option<i32> {
    command.status().unwrap_or_else(|error| panic!("cannot run {command:?} ({error}); run `cargo xtask setup`")).code()
}

#[test]
fn a_c_program_runs_under_qemu() {
    let folder = tempfile::tempdir().unwrap();
    let (ir, program) = (folder.path().join("program.ll"), folder.path().join("program"));
    for level in ["-O0", "-O2", "-Oz"] {
        let flags = ["--target=riscv32-none-elf", "-march=rv32i", "-ffreestanding", "-S", "-emit-llvm", level];
        assert_eq!(status(Command::new("clang-22").args(flags).args(["tests/program.c", "-o"]).arg(&ir)), Some(0));
        assert_eq!(status(Command::new(env!("CARGO_BIN_EXE_rv32i")).args([&ir, &program])), Some(0));
        assert_eq!(status(Command::new("timeout").args(["20", "qemu-riscv32"]).arg(&program)), Some(42), "{level}");
    }
}

#[test]
fn what_the_example_lacks_is_an_error() {
    let text = b"@x = global i32 1\ndefine i32 @main() {\n  %v = load i32, ptr @x\n  ret i32 %v\n}";
    let error = rv32i::compile(&thenar_codegen::reader::read("data.ll", text).unwrap()).unwrap_err().to_string();
    assert!(error.starts_with("data.ll:2:") && error.ends_with("no function `x`"), "{error}");
}

struct Rv32i;

impl Target for Rv32i {
    fn machine(&self, _: Predicates) -> Machine {
        rv32i::machine()
    }

    fn argument_registers(&self) -> Vec<PhysReg> {
        vec![reg::a0, reg::a1, reg::a2, reg::a3, reg::a4, reg::a5]
    }

    fn finish(&self, function: Function, machine: Machine, _: &str) -> Result<(), String> {
        rv32i::finish(function, &machine).map(drop).map_err(|error| error.to_string())
    }
}

#[test]
fn the_patterns_pass_their_checks_and_tests() {
    let model = isel_dsl::lint(&["patterns"]).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    testing::run(&model, &Rv32i).unwrap_or_else(|report| panic!("\n{report}"));
    let coverage = testing::coverage(&model, &Rv32i);
    assert!(coverage.failures.is_empty() && coverage.percent() >= 95.0, "{coverage}");
}
