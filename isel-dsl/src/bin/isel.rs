//! `isel`: the tool for pattern files.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};

/// Checks and compiles Thenar's pattern files.
#[derive(Parser)]
#[command(name = "isel", version)]
enum Command {
    /// Report every mistake in a target's pattern files
    Check(Target),
    /// Indent and space pattern files, keeping their comments and line breaks
    Fmt {
        /// Change nothing, and fail if a file would change
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Print the Rust that a target's pattern files compile to
    Emit(Target),
}

#[derive(Args)]
struct Target {
    /// Folders of .isle files, or single files, that together describe one target
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Check(target) => isel_dsl::lint(&target.paths).map(|model| {
            let forms: usize = model.instructions.values().map(|instruction| instruction.forms.len()).sum();
            format!("{} instructions, {forms} forms, {} rules\n", model.instructions.len(), model.rules.len())
        }),
        Command::Fmt { check, target } => isel_dsl::format::files(&target.paths, check).map(|()| String::new()),
        Command::Emit(target) => isel_dsl::compile(&target.paths),
    };
    match outcome.map(|text| std::io::stdout().write_all(text.as_bytes())) {
        Ok(Err(error)) if error.kind() != ErrorKind::BrokenPipe => eprintln!("error: cannot write the output: {error}"),
        Ok(_) => return ExitCode::SUCCESS,
        Err(diagnostics) => eprint!("{diagnostics}"),
    }
    ExitCode::FAILURE
}
