//! Reads the `TEST:` lines of a file. Each gives one case for each of its targets, levels and seeds.

use std::fs;
use std::path::{Path, PathBuf};

use xtask::Result;
use xtask::target::{FURTHER_TARGETS, LEVELS, TARGETS, Target};
use xtask::toolchain::Linker;

/// What a case checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The program exits with status 0, and its output matches any check lines.
    Run,
    /// The assembly matches the check lines.
    Assembly,
    /// What llvm-readelf says of the object matches the check lines.
    Object,
    /// Compilation fails cleanly, and the message matches the check lines.
    Error,
    /// The object takes at most this many bytes.
    Size(u64),
    /// llvm-mc assembles the assembly to the object's bytes.
    Reassemble,
    /// What gdb prints for the `GDB:` lines matches the check lines.
    Debug,
}

/// One test.
#[derive(Clone, Debug)]
pub struct Case {
    pub file: PathBuf,
    line: usize,
    pub kind: Kind,
    /// `None` for IR that names its own.
    pub target: Option<&'static Target>,
    pub level: &'static str,
    /// The seed of random extraction.
    pub seed: Option<u64>,
    pub flags: Vec<String>,
    pub clang_flags: Vec<String>,
    pub link_flags: Vec<String>,
    /// More files of the same program.
    pub companions: Vec<PathBuf>,
    /// FileCheck's prefixes, with commas.
    pub prefixes: String,
    pub linker: Linker,
}

impl Case {
    /// The cases that `file` asks for.
    pub fn all_in(file: &Path) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        for (index, line) in fs::read_to_string(file)?.lines().enumerate() {
            if let Some(words) = line.trim_start_matches(['/', ';', ' ']).strip_prefix("TEST:") {
                let line = index + 1;
                cases.extend(Case::all_on_line(file, line, words).map_err(|error| format!("line {line}: {error}"))?);
            }
        }
        Ok(cases)
    }

    fn all_on_line(file: &Path, line: usize, words: &str) -> Result<Vec<Case>> {
        let mut words = words.split_whitespace();
        let kind = match words.next() {
            Some("run") => Kind::Run,
            Some("asm") => Kind::Assembly,
            Some("object") => Kind::Object,
            Some("error") => Kind::Error,
            Some("size") => Kind::Size(words.next().ok_or("`size` needs a number of bytes")?.parse()?),
            Some("debug") => Kind::Debug,
            Some("reassemble") => Kind::Reassemble,
            other => return Err(format!("unknown kind of test `{}`", other.unwrap_or_default()).into()),
        };
        let mut case = Case {
            file: file.to_owned(),
            line,
            kind,
            target: None,
            level: "O2",
            seed: None,
            flags: Vec::new(),
            clang_flags: Vec::from_iter((kind == Kind::Debug).then(|| "-g".to_owned())),
            link_flags: Vec::new(),
            companions: Vec::new(),
            prefixes: "CHECK".to_owned(),
            linker: Linker::Gnu,
        };
        let (mut targets, mut levels, mut seeds) = (Vec::new(), Vec::new(), Vec::new());
        for word in words {
            match word.split_once(':') {
                _ if word.starts_with('-') => case.flags.push(word.to_owned()),
                Some(("clang", flag)) => case.clang_flags.push(flag.to_owned()),
                Some(("link", flag)) => case.link_flags.push(flag.to_owned()),
                Some(("with", name)) => case.companions.push(file.with_file_name(name)),
                Some(("check", prefixes)) => case.prefixes = prefixes.to_owned(),
                Some(("random", count)) => seeds.extend((1..=count.parse()?).map(Some)),
                None if word == "lld" => case.linker = Linker::Lld,
                None if word == "all" => targets.extend(TARGETS.iter().map(Some)),
                None if word == "further" => targets.extend(FURTHER_TARGETS.iter().map(Some)),
                None if let Some(target) = Target::named(word) => targets.push(Some(target)),
                None if let Some(&level) = LEVELS.iter().find(|&&level| level == word) => levels.push(level),
                _ => return Err(format!("unknown word `{word}`").into()),
            }
        }
        let mut cases = Vec::new();
        for target in or_default(targets, case.target) {
            for level in or_default(levels.clone(), case.level) {
                let seeds = or_default(seeds.clone(), case.seed).into_iter();
                cases.extend(seeds.map(|seed| Case { target, level, seed, ..case.clone() }));
            }
        }
        Ok(cases)
    }

    /// What tells it from the file's other cases.
    pub fn label(&self) -> String {
        let target = self.target.map_or_default(|target| format!(":{}", target.name));
        let seed = self.seed.map_or_default(|seed| format!(":random{seed}"));
        format!("{}{target}:{}{seed}", self.line, self.level)
    }

    /// The target, which C and running need.
    pub fn required_target(&self) -> Result<&'static Target> {
        Ok(self.target.ok_or("the `TEST:` line must name a target")?)
    }
}

fn or_default<T>(values: Vec<T>, default: T) -> Vec<T> {
    if values.is_empty() { vec![default] } else { values }
}
