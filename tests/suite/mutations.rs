//! Damaged inputs for each of our parsers. Every one must be compiled or refused, and none may crash or hang.
//!
//! `MUTATIONS=N` sets how many each parser gets.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use libtest_mimic::Trial;
use xtask::shell::Shell;
use xtask::{Result, command};

use crate::{ROOT, THENAR};

const USUAL_COUNT: u64 = 40;
/// Words at the edges of what a parser holds.
const EDGES: [&str; 16] = [
    "0",
    "-1",
    "255",
    "65536",
    "2147483648",
    "4294967295",
    "18446744073709551615",
    "i1",
    "i65",
    "ptr",
    "double",
    "undef",
    "void",
    "pc",
    "sp",
    "é",
];

pub fn trials() -> Vec<Trial> {
    trials!("mutations": ir, machine_code, assembly, patterns)
}

/// `text` with one to three words or lines replaced, dropped or repeated.
fn mutated(text: &str, random: &mut Rng) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || "_.%@".contains(letter);
    let lines = text.split_inclusive('\n').filter(|line| !line.starts_with(';') && !line.starts_with("//"));
    let mut pieces: Vec<&str> = lines.collect();
    if random.u32(..4) != 0 {
        let words = |line| str::split_inclusive(line, move |letter| !is_word(letter));
        let apart =
            |word| <[&str; 2]>::from(str::split_at(word, str::trim_end_matches(word, |letter| !is_word(letter)).len()));
        pieces = pieces.into_iter().flat_map(words).flat_map(apart).filter(|piece| !piece.is_empty()).collect();
    }
    for _ in 0..random.u32(1..=3) {
        let at = random.usize(..pieces.len());
        let start = |piece: &str| piece.chars().next().map(|first| if first.is_ascii_digit() { '0' } else { first });
        let alike = pieces.iter().copied().filter(|&other| start(other) == start(pieces[at]));
        pieces[at] = match random.u32(..6) {
            0 => "",
            1 => pieces[random.usize(..pieces.len())],
            2 => EDGES[random.usize(..EDGES.len())],
            _ => random.choice(Vec::from_iter(alike)).unwrap_or_default(),
        };
    }
    pieces.concat()
}

/// Gives `check` a mutation of one of the files in `folders` with this extension, for each seed.
fn for_each(folders: &[&str], extension: &str, mut check: impl FnMut(&Path, String, &mut Rng) -> Result) -> Result {
    let mut files: Vec<PathBuf> = Vec::new();
    for folder in folders {
        files.extend(fs::read_dir(Path::new(ROOT).join(folder))?.flatten().map(|entry| entry.path()));
    }
    files.retain(|file| file.extension().is_some_and(|own| own == extension));
    files.sort();
    let count = std::env::var("MUTATIONS").map_or(Ok(USUAL_COUNT), |count| count.parse())?;
    let mut faults = Vec::new();
    for seed in 0..count {
        let random = &mut Rng::with_seed(seed);
        let file = &files[random.usize(..files.len())];
        let outcome = check(file, mutated(&fs::read_to_string(file)?, random), random);
        faults.extend(outcome.err().map(|error| format!("seed {seed}: {error}")));
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

/// Compiles `text`. A file that crashes the compiler stays in the shell's folder.
fn compile(shell: &mut Shell, text: &str, flags: &[&str]) -> Result {
    let input = shell.write(&format!("{}.in", shell.history().len()), text)?;
    let output = shell.attempt(command!(THENAR, &input, "-o", "out").args(flags))?;
    let message = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => Ok(fs::remove_file(input)?),
        Some(1) if message.starts_with("error: ") => Ok(fs::remove_file(input)?),
        _ => {
            Err(format!("{} {flags:?}: {}", input.display(), Vec::from_iter(message.lines().take(3)).join(" ")).into())
        }
    }
}

const TRIPLES: [&str; 3] =
    ["-mtriple=thumbv6m-none-eabi", "-mtriple=thumbv7em-none-eabihf", "-mtriple=armv7a-linux-gnueabihf"];

fn ir(shell: &mut Shell) -> Result {
    let folders = ["tests/execution", "tests/object", "tests/behaviours", "tests/assembly", "tests/sharing"];
    for_each(&folders, "ll", |_, text, random| {
        compile(shell, &text, &[TRIPLES[random.usize(..TRIPLES.len())], "-filetype=obj"])
    })
}

fn machine_code(shell: &mut Shell) -> Result {
    for_each(&["tests/passes"], "mir", |file, text, _| {
        let original = fs::read_to_string(file)?;
        let pass = original.split_whitespace().find(|word| word.starts_with("-run-pass="));
        compile(shell, &text, &[pass.ok_or("the file names no pass")?])
    })
}

fn assembly(shell: &mut Shell) -> Result {
    for_each(&["tests/spellings"], "s", |file, text, _| {
        let triple = ["thumb1", "thumb2", "a32"].iter().position(|name| file.ends_with(format!("{name}.s")));
        let line = |line: &str| format!("module asm \"{}\"\n", line.replace('\\', "\\\\").replace('"', "\\22"));
        compile(shell, &text.lines().map(line).collect::<String>(), &[TRIPLES[triple.unwrap_or(1)], "-filetype=obj"])
    })
}

fn patterns(shell: &mut Shell) -> Result {
    const FOLDER: &str = "examples/rv32i/patterns";
    for_each(&[FOLDER], "isle", |file, text, _| {
        let others = fs::read_dir(Path::new(ROOT).join(FOLDER))?.flatten().map(|entry| entry.path());
        let paths = Vec::from_iter(others.filter(|other| other != file).chain([shell.write("mutated.isle", text)?]));
        let outcome = std::panic::catch_unwind(|| drop((isel_dsl::lint(&paths), isel_dsl::compile(&paths))));
        Ok(outcome.map_err(|_| format!("the pattern compiler panics on a mutation of {}", file.display()))?)
    })
}
