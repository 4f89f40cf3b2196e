//! Runs random programs, and compares their output with that of llc's build.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::shell::Shell;
use crate::target::Target;
use crate::toolchain::{self, LLC, Linker};
use crate::{Result, random_ir};

/// A program prints the same on every target, so llc builds it for this one alone.
const REFERENCE_TARGET: &str = "a32";
/// How many functions each program of a long run has.
const FUNCTIONS: usize = 200;

/// Flags that change the code and not what it does. The last needs Thumb without a global offset table.
pub const VARIATIONS: [&str; 7] = [
    "-O0",
    "-mattr=+long-calls",
    "-mattr=+reserve-r9",
    "-mattr=+strict-align",
    "-mattr=+no-movt",
    "-frame-pointer=all",
    "-mattr=+execute-only",
];

/// One way to compile a program.
pub struct Build<'a> {
    /// The machine.
    pub target: &'a Target,
    /// Thenar's flags.
    pub flags: Vec<String>,
}

/// Checks a program for each seed, built once for each target with flags that the seed chooses. The files of one that
/// fails stay beside `thenar`, in `fuzz/SEED`.
pub fn run(thenar: &Path, seeds: Range<u64>, targets: &[&Target]) -> Result {
    let (mut agreed, mut failures, mut set_aside) = (0, 0, 0);
    for seed in seeds {
        let (folder, mut rng) = (thenar.with_file_name("fuzz").join(seed.to_string()), Rng::with_seed(seed));
        let builds = targets.iter().map(|&target| {
            let variations = &VARIATIONS[..VARIATIONS.len() - usize::from(target.board.is_none())];
            let variation = rng.choice(variations).filter(|_| rng.bool()).map(|&flag| flag.to_owned());
            let random = (rng.u32(..3) == 0).then(|| format!("-extract=random:{seed}"));
            Build { target, flags: variation.into_iter().chain(random).collect() }
        });
        let mut shell = Shell::new(folder.clone())?;
        let outcome = match Reference::new(&mut shell, seed, FUNCTIONS) {
            Ok(reference) => reference.compare(&mut shell, thenar, builds).map(|()| agreed += 1),
            Err(error) => {
                println!("seed {seed} is set aside: {}", error.to_string().lines().next().unwrap_or_default());
                set_aside += 1;
                Ok(())
            }
        };
        match outcome {
            Ok(()) => fs::remove_dir_all(folder)?,
            Err(error) => {
                println!("{}:\n{error}", folder.display());
                failures += 1;
            }
        }
    }
    println!("{agreed} programs agree with llc's build, {failures} do not, and {set_aside} have no such build");
    if failures == 0 && agreed != 0 { Ok(()) } else { Err("some programs failed".into()) }
}

/// A random program, and what llc's build of it prints.
pub struct Reference {
    seed: u64,
    program: PathBuf,
    expected: String,
}

impl Reference {
    /// This fails where llc crashes, or calls a routine that no library has.
    pub fn new(shell: &mut Shell, seed: u64, functions: usize) -> Result<Reference> {
        let program = random_ir::write(shell, seed, functions)?;
        let target = Target::named(REFERENCE_TARGET).expect("it is in the list");
        let expected = output(shell, Path::new(LLC), target, &["-O0", "-fast-isel=false"], &program)?;
        if expected.lines().count() != functions {
            return Err(format!("llc's build printed\n{expected}").into());
        }
        Ok(Reference { seed, program, expected })
    }

    /// Checks each build of the program. The error names every build and function that differs.
    pub fn compare<'a>(self, shell: &mut Shell, thenar: &Path, builds: impl IntoIterator<Item = Build<'a>>) -> Result {
        let Reference { seed, program, expected } = self;
        let mut faults = Vec::new();
        for Build { target, flags } in builds {
            let all_flags: Vec<_> = flags.iter().map(String::as_str).chain(["-verify-machineinstrs"]).collect();
            let fault = match output(shell, thenar, target, &all_flags, &program) {
                Ok(found) if found == expected => continue,
                Ok(found) => {
                    let wrong = expected.lines().filter(|line| !found.lines().any(|other| other == *line));
                    let names: Vec<_> = wrong.filter_map(|line| line.split(' ').next()).collect();
                    format!("results differ from llc's in {}", names.join(", "))
                }
                Err(error) => error.to_string(),
            };
            faults.push(format!("seed {seed}, {} {}: {}", target.name, flags.join(" "), fault.trim_end()));
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
    }
}

fn output(shell: &mut Shell, backend: &Path, target: &Target, flags: &[&str], ir: &Path) -> Result<String> {
    let object = toolchain::ir_object(shell, backend, target, flags, ir)?;
    let program = toolchain::link(shell, target, Linker::Gnu, &[object], &[])?;
    toolchain::execute(shell, target, &program)
}
