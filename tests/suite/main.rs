//! The tests of the `thenar` command: every file under `tests/` and `examples/` with `TEST:` lines, the generated
//! programs, and the command line's own behaviour. `docs/testing.md` describes them.

/// A trial for each function, named after it in a group.
macro_rules! trials {
    ($group:literal: $($test:ident),* $(,)?) => {
        vec![$(crate::trial(concat!($group, "/", stringify!($test)).to_owned(), $test)),*]
    };
}

mod case;
mod checks;
mod command_line;
mod compiler_driver;
mod debugger;
mod generated;
mod mutations;
mod random;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use case::Case;
use libtest_mimic::{Arguments, Trial};
use xtask::Result;
use xtask::shell::Shell;

const THENAR: &str = env!("CARGO_BIN_EXE_thenar");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

fn main() -> Result {
    let (tests, scratch) = (Path::new(ROOT).join("tests"), Path::new(SCRATCH));
    let mut trials = command_line::trials();
    trials.extend(compiler_driver::trials());
    trials.extend(random::trials());
    trials.extend(mutations::trials());
    let mut files = generated::write_all(&scratch.join("generated"))?;
    find_sources(&tests, &mut files)?;
    files.push(Path::new(ROOT).join("examples/demo.c"));
    files.push(tests.join("rust/program.rs"));
    let (mut companions, mut without_tests) = (Vec::new(), Vec::new());
    for file in files {
        let name = [scratch, &tests, Path::new(ROOT)].iter().find_map(|base| file.strip_prefix(base).ok());
        let name = name.unwrap_or(&file).display().to_string();
        let cases = Case::all_in(&file).map_err(|error| format!("{name}: {error}"))?;
        if cases.is_empty() {
            without_tests.push(file);
        }
        for case in cases {
            companions.extend(case.companions.clone());
            trials.push(trial(format!("{name}:{}", case.label()), move |shell| checks::check(shell, &case)));
        }
    }
    if let Some(unused) = without_tests.iter().find(|file| !companions.contains(file)) {
        return Err(format!("{} has no `TEST:` line, and no test names it", unused.display()).into());
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// Adds the files of C, C++, IR and machine code below `folder`, in order.
fn find_sources(folder: &Path, found: &mut Vec<PathBuf>) -> Result {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            find_sources(&path, found)?;
        } else if path
            .extension()
            .is_some_and(|extension| ["c", "cpp", "ll", "mir"].map(OsStr::new).contains(&extension))
        {
            found.push(path);
        }
    }
    Ok(())
}

/// A test with a folder of its own. A failure keeps the folder, and prints the commands that repeat it.
fn trial(name: String, test: impl FnOnce(&mut Shell) -> Result + Send + 'static) -> Trial {
    let folder = Path::new(SCRATCH).join("suite").join(name.replace(['/', ':'], "_"));
    Trial::test(name, move || {
        let mut shell = Shell::new(folder.clone())?;
        test(&mut shell).map_err(|error| format!("{error}\nTo repeat it:\n  {}", shell.history().join("\n  ")))?;
        Ok(fs::remove_dir_all(folder)?)
    })
}
