//! `cargo xtask`: the project's tasks.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;
use xtask::shell::{Shell, run_in_view};
use xtask::target::{FURTHER_TARGETS, TARGETS, Target};
use xtask::toolchain::{self, Linker};
use xtask::{Result, bench, fuzz, packages, root, scale};

/// Thenar's development tasks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install the Debian packages that are missing
    Setup,
    /// Compile a C program with Thenar and run it under QEMU
    Demo {
        /// The program [default: examples/demo.c]
        source: Option<PathBuf>,
        /// m0, m3, m4, m55, a32 or t32-pic
        #[arg(long, default_value = "m4", value_parser = target_named)]
        target: &'static Target,
    },
    /// List the rules that no test selects
    Coverage,
    /// Run random programs, and compare their output with that of llc's build
    Fuzz {
        /// The seed of the first program
        #[arg(long, default_value_t = 1)]
        first_seed: u64,
        /// How many programs
        #[arg(long, default_value_t = 100)]
        count: u64,
        /// A target to try [default: all]
        #[arg(long, value_parser = target_named)]
        target: Vec<&'static Target>,
        /// The compiler to try [default: a fresh release build]
        #[arg(long)]
        compiler: Option<PathBuf>,
    },
    /// Measure size, cycles and compile time beside llc and GCC
    Bench {
        #[command(flatten)]
        request: bench::Request,
        /// The compiler to measure [default: a fresh release build]
        #[arg(long)]
        compiler: Option<PathBuf>,
    },
    /// Measure how time and memory grow with the size of the input
    Scale {
        /// The shapes of input [default: all]
        shapes: Vec<String>,
        /// m0, m3, m4, m55, a32 or t32-pic
        #[arg(long, default_value = "m4", value_parser = target_named)]
        target: &'static Target,
        /// LLVM's attributes for every function, such as "minsize optsize"
        #[arg(long, default_value = "")]
        attributes: String,
        /// The compiler to measure [default: a fresh release build]
        #[arg(long)]
        compiler: Option<PathBuf>,
    },
    /// Run the whole workspace's tests
    Test {
        /// More arguments for `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> ExitCode {
    let task = Task::parse();
    let outcome = packages::install_missing().and_then(|()| match task {
        Task::Setup => Ok(()),
        Task::Demo { source, target } => demo(&source.unwrap_or_else(|| root().join("examples/demo.c")), target),
        Task::Coverage => run_in_view(cargo().args(["test", "--test", "patterns", "coverage", "--", "--nocapture"])),
        Task::Fuzz { first_seed, count, target, compiler } => {
            let targets = if target.is_empty() { TARGETS.iter().chain(&FURTHER_TARGETS).collect() } else { target };
            fuzz::run(&compiler_or_release(compiler)?, first_seed..first_seed + count, &targets)
        }
        Task::Bench { request, compiler } => {
            bench::run(&compiler_or_release(compiler)?, &target_folder()?.join("bench"), &request)
        }
        Task::Scale { shapes, target, attributes, compiler } => {
            scale::run(&compiler_or_release(compiler)?, target, &attributes, &shapes)
        }
        Task::Test { arguments } => run_in_view(cargo().args(["test", "--workspace"]).args(arguments)),
    });
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn target_named(name: &str) -> Result<&'static Target> {
    Ok(Target::named(name).ok_or("no such target")?)
}

/// The path of the named compiler, or else of the optimised `thenar`, which this builds.
fn compiler_or_release(named: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(named) = named {
        return Ok(std::path::absolute(named)?);
    }
    run_in_view(cargo().args(["build", "--release", "--bin", "thenar"]))?;
    Ok(target_folder()?.join("release/thenar"))
}

fn target_folder() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).ok_or("xtask lies in no target folder")?.to_owned())
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo
}

fn demo(source: &Path, target: &Target) -> Result {
    run_in_view(cargo().args(["build", "--bin", "thenar"]))?;
    // Cargo puts both programs in one folder, wherever that is.
    let thenar = std::env::current_exe()?.with_file_name("thenar");
    let mut shell = Shell::new(thenar.with_file_name("demo"))?;
    let output = build_and_run(&mut shell, &thenar, &std::path::absolute(source)?, target);
    shell.history().iter().for_each(|command| println!("$ {command}"));
    print!("\n{}", output?);
    Ok(())
}

fn build_and_run(shell: &mut Shell, thenar: &Path, source: &Path, target: &Target) -> Result<String> {
    const LEVEL: &str = "O2";
    let ir = toolchain::to_ir(shell, target, LEVEL, source, &[])?;
    let object = toolchain::derived(shell, source, "o");
    shell.run(toolchain::backend(thenar, Some(target), LEVEL).arg("-filetype=obj").arg(ir).arg("-o").arg(&object))?;
    let program = toolchain::link(shell, target, Linker::Gnu, &[object], &[])?;
    toolchain::execute(shell, target, &program)
}
