//! Builds a program with each of the three compilers, times that, and runs the results.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection, SectionKind};

use super::Setting;
use super::profile::{self, Profile};
use super::programs::{Program, Sources};
use crate::shell::Shell;
use crate::toolchain::{self, LLC, Linker};
use crate::{Result, command};

/// SQLite is one file, and takes minutes on a slow machine.
pub const MOST_SECONDS: u32 = 1200;
/// Of a time that is cheap to measure, the least of so many runs counts.
const RUNS: usize = 3;

/// What one compiler makes of one program.
pub struct Build {
    /// The bytes of its objects' code, with pools, tables and padding.
    pub code: u64,
    /// The bytes of their constants and initialised data.
    pub data: u64,
    /// Processor time: from IR for Thenar and llc, and from C for GCC.
    pub milliseconds: f64,
    pub profile: Profile,
}

/// The three builds of a program, which all print the same.
pub struct Comparison {
    pub name: &'static str,
    pub thenar: Build,
    pub llc: Build,
    pub gcc: Build,
    /// The time from C to the IR that Thenar and llc share.
    pub clang_milliseconds: f64,
}

/// What all measurements share.
pub struct Bench<'a> {
    thenar: &'a Path,
    folder: &'a Path,
    plugin: PathBuf,
    /// The time that llc takes for an empty module.
    llc_start_up: f64,
}

/// A file for each source, and the time that they took together.
type Made = (Vec<PathBuf>, f64);

impl<'a> Bench<'a> {
    pub fn new(thenar: &'a Path, folder: &'a Path) -> Result<Bench<'a>> {
        let mut shell = Shell::new(folder.join("tools"))?;
        let empty = command!(LLC, "-mtriple=thumbv7m-none-eabi", "-filetype=obj", shell.write("empty.ll", "")?);
        let llc_start_up = least_milliseconds(&mut shell, &empty, RUNS)?;
        Ok(Bench { thenar, folder, plugin: profile::plugin(&mut shell)?, llc_start_up })
    }

    pub fn compare(&self, program: &Program, setting: Setting) -> Result<Comparison> {
        let Setting { target, level } = setting;
        let sources = program.sources(&self.folder.join("sources"))?;
        let place = |name: &str| self.folder.join(format!("{}-{level}/{}/{name}", target.name, program.name));
        let shell = |name| Ok::<_, crate::Error>(Shell::new(place(name))?.with_limit(MOST_SECONDS));

        let (texts, clang_milliseconds) = from_c(&place("ir"), &toolchain::clang(target, level), program, &sources)?;
        let mut gcc = toolchain::gcc(target);
        // GCC 12 does nothing more for `-Oz` on Arm.
        gcc.arg(format!("-{}", level.replace('z', "s"))).args(["-ffunction-sections", "-fdata-sections", "-c"]);
        let gcc_made = from_c(&place("gcc-objects"), &gcc, program, &sources)?;
        let (gcc, gcc_output) = self.link_and_run(&mut shell("gcc")?, setting, gcc_made)?;

        let backend = |program: &Path| {
            let mut backend = toolchain::backend(program, Some(target), level);
            backend.args(["-function-sections", "-data-sections", "-filetype=obj"]);
            backend
        };
        let mut theirs = shell("llc")?;
        // Bitcode is llc's faster input.
        let (bitcode, _) = compile_each(&mut theirs, &Command::new("llvm-as-22"), &texts, "bc", 1)?;
        let (objects, whole) = compile_each(&mut theirs, &backend(Path::new(LLC)), &bitcode, "o", 1)?;
        let llc_made = (objects, whole - self.llc_start_up * texts.len() as f64);
        let (llc, expected) = self.link_and_run(&mut theirs, setting, llc_made)?;

        let mut ours = shell("thenar")?;
        let made = compile_each(&mut ours, backend(self.thenar).arg("-threads=1"), &texts, "o", RUNS)?;
        let (thenar, output) = self.link_and_run(&mut ours, setting, made)?;
        if output != expected || gcc_output != expected {
            return Err(format!("Thenar's build prints {output:?}, llc's {expected:?} and GCC's {gcc_output:?}").into());
        }
        Ok(Comparison { name: program.name, thenar, llc, gcc, clang_milliseconds })
    }

    /// Also gives what the program prints.
    fn link_and_run(&self, shell: &mut Shell, setting: Setting, made: Made) -> Result<(Build, String)> {
        let (objects, milliseconds) = made;
        let (code, data) = flash_bytes(&objects)?;
        let program = toolchain::link(shell, setting.target, Linker::Gnu, &objects, &[])?;
        let (profile, output) = Profile::of_run(shell, setting.target, &self.plugin, &program)?;
        Ok((Build { code, data, milliseconds, profile }, output))
    }
}

/// Compiles C with clang or GCC, unless `folder` holds what the same compiler made of the same program.
fn from_c(folder: &Path, compiler: &Command, program: &Program, sources: &Sources) -> Result<Made> {
    let extension = if compiler.get_args().any(|word| word == "-emit-llvm") { "ll" } else { "o" };
    let version = command!(compiler.get_program(), "--version").output()?.stdout;
    let identity = format!("{compiler:?}\n{}{}", String::from_utf8(version)?, program.identity()?);
    let record = fs::read_to_string(folder.join("record")).unwrap_or_default();
    if let Some(milliseconds) = record.strip_prefix(&identity).and_then(|rest| rest.parse().ok()) {
        return Ok((sources.files.iter().map(|file| output_of(folder, file, extension)).collect(), milliseconds));
    }
    let mut shell = Shell::new(folder.to_owned())?.with_limit(MOST_SECONDS);
    let mut with_flags = Command::new(compiler.get_program());
    with_flags.args(compiler.get_args()).args(&sources.flags);
    let made = compile_each(&mut shell, &with_flags, &sources.files, extension, 1)?;
    shell.write("record", format!("{identity}{}", made.1))?;
    Ok(made)
}

fn output_of(folder: &Path, input: &Path, extension: &str) -> PathBuf {
    folder.join(input.file_name().unwrap_or_default()).with_extension(extension)
}

fn compile_each(shell: &mut Shell, tool: &Command, inputs: &[PathBuf], extension: &str, runs: usize) -> Result<Made> {
    let (mut outputs, mut milliseconds) = (Vec::new(), 0.0);
    for input in inputs {
        let (output, mut command) = (output_of(&shell.path(""), input, extension), Command::new(tool.get_program()));
        command.args(tool.get_args()).arg(input).arg("-o").arg(&output);
        milliseconds += least_milliseconds(shell, &command, runs)?;
        outputs.push(output);
    }
    Ok((outputs, milliseconds))
}

/// The user and system time of a command and its children. bash's `time` has milliseconds, and GNU's does not.
fn least_milliseconds(shell: &mut Shell, command: &Command, runs: usize) -> Result<f64> {
    const SCRIPT: &str = r#"LC_NUMERIC=C TIMEFORMAT='%3U %3S'; { time "$@" >&3 2>&3; } 3>&2 2>&1"#;
    let (mut timed, mut least) = (command!("bash", "-c", SCRIPT, "bash", command.get_program()), f64::INFINITY);
    timed.args(command.get_args());
    for _ in 0..runs {
        let report = shell.run(&timed).map_err(|error| format!("in timing {command:?}, {error}"))?;
        let seconds = report.split_whitespace().map(|part| Ok(part.parse::<f64>()?)).sum::<Result<f64>>()?;
        least = least.min(seconds * 1000.0);
    }
    Ok(least)
}

/// The bytes of code, with the padding that aligns it, and of initialised data. Unwind indexes do not count.
fn flash_bytes(objects: &[PathBuf]) -> Result<(u64, u64)> {
    let (mut code, mut data) = (0u64, 0);
    for path in objects {
        let bytes = fs::read(path)?;
        let file = object::File::parse(&*bytes).map_err(|error| format!("{}: {error}", path.display()))?;
        for section in file.sections().filter(|section| section.size() != 0) {
            match section.kind() {
                SectionKind::Text => code = code.next_multiple_of(section.align().max(1)) + section.size(),
                SectionKind::Data | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString | SectionKind::Tls => {
                    data += section.size();
                }
                _ => {}
            }
        }
    }
    Ok((code, data))
}
