//! `isel`: the tool for pattern files.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use isel_dsl::verify;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    /// Serve an editor through the Language Server Protocol, on standard input and output
    Lsp,
    /// Print the Rust that a target's pattern files compile to
    Emit(Target),
    /// Prove a target's rules and expansions with z3
    Verify(Verify),
}

#[derive(Args)]
struct Verify {
    #[command(flatten)]
    target: Target,
    /// Prove only the claims whose names contain this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Where finished proofs are remembered
    #[arg(long, value_name = "FOLDER", default_value = "target/proofs")]
    cache: PathBuf,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    /// The work that z3 may spend on one question, in its own units
    #[arg(long, value_name = "N", default_value_t = verify::DEFAULT_LIMIT, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

impl Verify {
    fn run(self) -> Result<ExitCode, Box<dyn std::error::Error>> {
        let model = isel_dsl::check(&self.target.paths)?;
        let settings = verify::Settings { cache: (!self.no_cache).then_some(self.cache), limit: self.limit };
        let report = verify::verify(&model, &settings, &|name| name.contains(&self.only));
        let report = report.map_err(|error| format!("error: {error}"))?;
        if report.findings.is_empty() {
            return Err(format!("error: no claim's name contains `{}`", self.only).into());
        }
        match write!(std::io::stdout(), "{report}") {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(format!("error: cannot write the output: {error}").into())
            }
            _ => Ok(if report.failures().next().is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
        }
    }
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
        Command::Lsp => {
            let outcome = isel_dsl::lsp::serve().inspect_err(|error| eprintln!("error: {error}"));
            return outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
        }
        Command::Emit(target) => isel_dsl::compile(&target.paths),
        Command::Verify(verify) => {
            return verify.run().inspect_err(|error| eprintln!("{error}")).unwrap_or(ExitCode::FAILURE);
        }
    };
    match outcome.map(|text| std::io::stdout().write_all(text.as_bytes())) {
        Ok(Err(error)) if error.kind() != ErrorKind::BrokenPipe => eprintln!("error: cannot write the output: {error}"),
        Ok(_) => return ExitCode::SUCCESS,
        Err(diagnostics) => eprint!("{diagnostics}"),
    }
    ExitCode::FAILURE
}
