//! `thenar-cc`: clang's command line, with Thenar as the code generator.
//!
//! clang's own driver reads the command line and says which programs it would run. They are run as it says, except that
//! one that would generate code stops at the optimised IR, which Thenar compiles. So every flag means what it means to
//! clang, and a command that generates no code is clang's alone.

mod backend;
#[path = "../thenar/output.rs"]
mod output;
mod plan;

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use backend::Backend;
use plan::{Job, Plan};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The variable that names clang, and the one whose IR Thenar reads.
const CLANG_VARIABLE: &str = "THENAR_CLANG";
const DEFAULT_CLANG: &str = "clang-22";
const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;

fn main() -> ExitCode {
    let mut words = env::args_os();
    let is_for_cxx = words.next().is_some_and(|name| name.as_encoded_bytes().ends_with(b"++"));
    let arguments: Vec<OsString> = is_for_cxx.then(|| "--driver-mode=g++".into()).into_iter().chain(words).collect();
    ExitCode::from(drive(&arguments).unwrap_or_else(|error| report(&*error)))
}

fn say(message: std::fmt::Arguments<'_>) {
    // With standard error closed, the status is all that is left to say.
    let _ = writeln!(io::stderr(), "thenar-cc: {message}");
}

fn report(error: &dyn std::error::Error) -> u8 {
    say(format_args!("error: {error}"));
    FAILURE
}

fn cannot_run(program: &OsStr, error: &io::Error) -> String {
    format!("cannot run {}: {error}", program.display())
}

/// The status to pass on for a program that has said what went wrong, unless a signal ended it.
fn status_of(program: &OsStr, status: ExitStatus) -> Result<u8> {
    let code = status.code().ok_or_else(|| format!("{} ended with {status}", program.display()))?;
    Ok(u8::try_from(code).unwrap_or(FAILURE))
}

fn run(command: &mut Command) -> Result<u8> {
    let status = command.status().map_err(|error| cannot_run(command.get_program(), &error))?;
    status_of(command.get_program(), status)
}

fn drive(arguments: &[OsString]) -> Result<u8> {
    let clang = env::var_os(CLANG_VARIABLE).unwrap_or_else(|| DEFAULT_CLANG.into());
    let scratch = tempfile::Builder::new().prefix("thenar-cc").tempdir();
    let scratch = scratch.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let mut ask = Command::new(&clang);
    ask.arg("-###").args(arguments).env("TMPDIR", scratch.path()).stdin(Stdio::null());
    let answer =
        ask.output().map_err(|error| format!("{}; {CLANG_VARIABLE} can name it", cannot_run(&clang, &error)))?;
    let plan = Plan::read(&answer.stderr)?;
    if !answer.status.success() {
        io::stderr().write_all(&plan.diagnostics)?;
        return status_of(&clang, answer.status);
    }
    let backends = plan.jobs.iter().map(Backend::of).collect::<Result<Vec<_>>>()?;
    if backends.iter().all(Option::is_none) || arguments.iter().any(|word| word == "-###") {
        return run(Command::new(&clang).args(arguments));
    }

    let verbose = plan.jobs.iter().any(|job| job.is_front_end() && job.has("-v"));
    io::stderr().write_all(if verbose { &plan.remarks } else { &plan.diagnostics })?;
    let (mut worst, mut missing) = (SUCCESS, Vec::new());
    for (job, backend) in plan.jobs.iter().zip(backends) {
        // As in clang, a failure stops only the jobs that need its output.
        let status = if missing.iter().any(|&file| job.has(file)) {
            worst
        } else {
            if verbose {
                io::stderr().write_all(&job.line)?;
            }
            let status = match backend {
                Some(backend) => backend.run(job),
                None => run(Command::new(&job.program).args(&job.arguments)),
            };
            status.unwrap_or_else(|error| report(&*error))
        };
        if status != SUCCESS {
            worst = worst.max(status);
            missing.extend(job.value("-o"));
            discard_output(job);
        }
    }
    Ok(worst)
}

/// Removes what an earlier build left under the name of a failed job's output, so that nothing takes it for new.
fn discard_output(job: &Job) {
    let is_file = |path: &&OsStr| *path != output::STANDARD_STREAM && Path::new(path).is_file();
    if let Some(path) = job.value("-o").filter(is_file).filter(|path| !output::names_descriptor(Path::new(path)))
        && let Err(error) = fs::remove_file(path)
    {
        say(format_args!("error: cannot remove {}: {error}", path.display()));
    }
}
