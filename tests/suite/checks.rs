//! Carries out one case. Every compilation has the verifier on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use xtask::shell::Shell;
use xtask::toolchain::{self, derived};
use xtask::{Result, command};

use crate::THENAR;
use crate::case::{Case, Kind};

/// An assembler always starts with a `.text`, which must not move anything.
const LINKER_SCRIPT: &str = "SECTIONS {
  .rodata 0x1000 : { LONG(0) *(.rodata .rodata.* *_constants) }
  .data 0x100000 : { LONG(0) *(.data .data.*) }
  .text 0x200000 : { LONG(0) *(.text) *(.text.* *_code) } =0
  .bss 0x400000 : { *(.bss .bss.*) }
}";

/// Fails the test with a message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+).into());
        }
    };
}
pub(crate) use ensure;

pub fn check(shell: &mut Shell, case: &Case) -> Result {
    let ir = ir_of(shell, case, &case.file)?;
    match case.kind {
        Kind::Run => run(shell, case, &ir),
        Kind::Assembly => {
            let assembly = compile(shell, case, &ir, "asm")?;
            file_check(shell, case, &assembly)
        }
        Kind::Object => {
            let object = compile(shell, case, &ir, "obj")?;
            let tables = ["--sections", "--section-groups", "--relocations", "--symbols", "--arch-specific"];
            let listing = shell.run(command!("llvm-readelf-22", object).args(tables))?;
            file_check(shell, case, &shell.write("listing", listing)?)
        }
        Kind::Error => {
            let object = shell.path("refused.o");
            let message = refusal(shell, thenar(case, &ir, "obj").arg("-o").arg(&object))?;
            ensure!(!object.exists(), "an output was left behind");
            file_check(shell, case, &shell.write("message", message)?)
        }
        Kind::Size(most) => {
            let object = compile(shell, case, &ir, "obj")?;
            let bytes = toolchain::flash_bytes(shell, &object)?;
            ensure!((1..=most).contains(&bytes), "the object takes {bytes} bytes, and may take {most}");
            Ok(())
        }
        Kind::Debug => crate::debugger::check(shell, case, &ir),
        Kind::Reassemble => reassemble(shell, case, &ir),
    }
}

/// Runs a command that must fail as `thenar` does on bad input, and gives its message.
pub fn refusal(shell: &mut Shell, command: &Command) -> Result<String> {
    let output = shell.attempt(command)?;
    let message = String::from_utf8(output.stderr)?;
    ensure!(output.status.code() == Some(1), "expected status 1, found {}\n{message}", output.status);
    ensure!(message.starts_with("error: "), "the message does not start with `error: `\n{message}");
    Ok(message)
}

fn is_ir(source: &Path) -> bool {
    source.extension().is_some_and(|extension| extension == "ll" || extension == "mir")
}

fn ir_of(shell: &mut Shell, case: &Case, source: &Path) -> Result<PathBuf> {
    if is_ir(source) {
        return Ok(source.to_owned());
    }
    if source.extension().is_some_and(|extension| extension == "rs") {
        let libraries = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust-libraries");
        return toolchain::rust_to_ir(shell, case.required_target()?, case.level, source, &libraries);
    }
    toolchain::to_ir(shell, case.required_target()?, case.level, source, &case.clang_flags)
}

fn thenar(case: &Case, ir: &Path, file_type: &str) -> Command {
    let mut thenar = toolchain::backend(Path::new(THENAR), case.target, case.level);
    // What clang wrote lies in the scratch folder, and names its core itself.
    if let Some(target) = case.target.filter(|_| ir == case.file || case.companions.iter().any(|other| other == ir)) {
        thenar.arg(format!("-mtriple={}", target.triple)).args(target.core);
    }
    thenar.args(case.seed.map(|seed| format!("-extract=random:{seed}")));
    thenar.args(["-verify-machineinstrs", &format!("-filetype={file_type}")]).args(&case.flags).arg(ir);
    thenar
}

pub fn compile(shell: &mut Shell, case: &Case, ir: &Path, file_type: &str) -> Result<PathBuf> {
    let output = derived(shell, ir, if file_type == "obj" { "o" } else { "s" });
    shell.run(thenar(case, ir, file_type).arg("-o").arg(&output))?;
    Ok(output)
}

pub fn file_check(shell: &mut Shell, case: &Case, input: &Path) -> Result {
    shell
        .run(&command!("FileCheck-22", &case.file, "--check-prefixes", &case.prefixes, "--input-file", input))
        .map(drop)
}

fn run(shell: &mut Shell, case: &Case, ir: &Path) -> Result {
    let target = case.required_target()?;
    let mut objects = vec![compile(shell, case, ir, "obj")?];
    for source in &case.companions {
        let name = source.to_string_lossy();
        let object = if [".gcc.c", ".gcc.cpp", ".S"].iter().any(|end| name.ends_with(end)) {
            toolchain::gcc_object(shell, target, "O1", source)?
        } else if name.ends_with(".ld") {
            objects.push("-T".into());
            source.clone()
        } else if name.ends_with(".llc.ll") {
            toolchain::ir_object(shell, Path::new(toolchain::LLC), target, &["-O1"], source)?
        } else {
            let ir = ir_of(shell, case, source)?;
            compile(shell, case, &ir, "obj")?
        };
        objects.push(object);
    }
    let program = toolchain::link(shell, target, case.linker, &objects, &case.link_flags)?;
    let output = toolchain::execute(shell, target, &program)?;
    if case.prefixes != "CHECK" || fs::read_to_string(&case.file)?.contains("CHECK:") {
        return file_check(shell, case, &shell.write("output", output)?);
    }
    Ok(())
}

/// Compares the two objects once they are linked, as an assembler may settle a branch that Thenar leaves to the linker.
fn reassemble(shell: &mut Shell, case: &Case, ir: &Path) -> Result {
    let (direct, assembly) = (compile(shell, case, ir, "obj")?, compile(shell, case, ir, "asm")?);
    let assembled = derived(shell, &assembly, "o");
    let triple = case.required_target()?.triple;
    shell.run(&command!(
        "llvm-mc-22",
        "--fatal-warnings",
        "-filetype=obj",
        "-triple",
        triple,
        assembly,
        "-o",
        &assembled
    ))?;
    let script = shell.write("script.ld", LINKER_SCRIPT)?;
    let mut listings = Vec::new();
    for object in [direct, assembled] {
        let (linked, listing) = (derived(shell, &object, "elf"), derived(shell, &object, "txt"));
        shell.run(&command!(
            "ld.lld-22",
            "-T",
            &script,
            "--entry=0",
            "--target2=abs",
            "--discard-locals",
            "--unresolved-symbols=ignore-all",
            &object,
            "-o",
            &linked
        ))?;
        let contents = shell.run(&command!("llvm-objdump-22", "--full-contents", "--no-leading-headers", &linked))?;
        let symbols = shell.run(&command!("llvm-nm-22", "--print-size", &linked))?;
        let contents = contents.split("Contents of section ").skip(1);
        let tables = [".symtab:", ".strtab:", ".shstrtab:"];
        let contents: String =
            contents.filter(|section| !tables.iter().any(|name| section.starts_with(name))).collect();
        ensure!(!contents.is_empty(), "nothing was linked");
        fs::write(&listing, contents + &symbols)?;
        listings.push(listing);
    }
    shell.run(command!("diff", "--unified=1").args(listings)).map(drop)
}
