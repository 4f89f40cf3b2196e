//! `thenar`: compiles LLVM IR text to an Arm ELF object or to assembly, with llc's flags.

mod arguments;
mod output;
mod report;

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Instant;
use std::{fs, process};

use arguments::Arguments;
use output::STANDARD_STREAM;
use report::Report;
use thenar::{Observer, Output, machine_text};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What is written.
#[expect(clippy::large_enum_variant, reason = "there is only one")]
enum Compiled<'a> {
    Module(Output<'a>),
    Text(String),
}

fn main() {
    if let Err(error) = run(&Arguments::from_command_line()) {
        // With standard error closed, the status is all that is left to say.
        let _ = writeln!(io::stderr(), "error: {error}");
        process::exit(1);
    }
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn std::error::Error>> {
    let (options, report, start) = (arguments.options(), Report::default(), Instant::now());
    let name = if arguments.input == Path::new(STANDARD_STREAM) {
        "<stdin>".into()
    } else {
        arguments.input.to_string_lossy()
    };
    let text = read(&arguments.input).map_err(|error| format!("cannot read {name}: {error}"))?;
    let placed = |error: thenar::Error| match error.location() {
        Some(_) => error.to_string(),
        None => format!("{name}: {error}"),
    };
    let module;
    let compiled = if let Some(pass) = arguments.run_pass() {
        Compiled::Text(machine_text::run_pass(&name, &text, pass, &options, &report).map_err(placed)?)
    } else {
        module = thenar::read(&name, &text)?;
        report.timed("read module", start.elapsed());
        match arguments.stop_after() {
            Some(pass) => Compiled::Text(machine_text::stop_after(&module, pass, &options, &report).map_err(placed)?),
            None => Compiled::Module(thenar::compile(&module, &options, &report).map_err(placed)?),
        }
    };

    if let Some(function) = &options.explain {
        let explanation = report.explanation.get().ok_or_else(|| format!("{name} defines no function `{function}`"))?;
        match arguments.explanation_page() {
            Some(path) => output::write(&path, |out| write!(out, "{}", explanation.html()))
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?,
            // A reader that has seen enough, such as `head`, must not stop the compilation.
            None => drop(io::stderr().write_all(explanation.to_string().as_bytes())),
        }
    }

    let start = Instant::now();
    if let Some(path) = arguments.output() {
        output::write(&path, |out| match &compiled {
            Compiled::Module(output) => output.write_to(out),
            Compiled::Text(text) => out.write_all(text.as_bytes()),
        })
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    report.timed("write", start.elapsed());
    if options.time_passes {
        report.print_times()?;
    }
    // The system takes the memory back faster than destructors would.
    process::exit(0)
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new(STANDARD_STREAM) {
        return fs::read(path);
    }
    let mut text = Vec::new();
    io::stdin().read_to_end(&mut text)?;
    Ok(text)
}
