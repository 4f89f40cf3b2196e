//! What `clang -###` prints: the programs that its driver would run, among remarks for the user.

use std::ffi::{OsStr, OsString};

use crate::Result;

/// How a job's line starts. Each of its words is quoted as for a shell.
const JOB_START: &[u8] = b" \"";
/// The driver's note that it would not start a process for the next job.
const IN_PROCESS: &[u8] = b" (in-process)";
/// The remarks about clang itself, which only `-v` shows, start so or hold its version.
const BANNER_STARTS: [&str; 7] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
];
const VERSION: &str = "clang version ";

/// One run of a program.
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// As clang printed it.
    pub line: Vec<u8>,
}

#[derive(Default)]
pub struct Plan {
    /// In the order in which they run.
    pub jobs: Vec<Job>,
    /// All other lines.
    pub remarks: Vec<u8>,
    /// Those of them that are warnings, errors and their notes.
    pub diagnostics: Vec<u8>,
}

#[cfg(unix)]
fn word(bytes: Vec<u8>) -> Result<OsString> {
    Ok(std::os::unix::ffi::OsStringExt::from_vec(bytes))
}

#[cfg(not(unix))]
fn word(bytes: Vec<u8>) -> Result<OsString> {
    Ok(String::from_utf8(bytes)?.into())
}

impl Plan {
    pub fn read(text: &[u8]) -> Result<Plan> {
        let (mut plan, mut lines) = (Plan::default(), text.split_inclusive(|&byte| byte == b'\n'));
        while let Some(line) = lines.next() {
            if line.starts_with(JOB_START) {
                let mut line = line.to_vec();
                // A word may hold line ends.
                let words = loop {
                    match shlex::bytes::split(line.trim_ascii_end()) {
                        Some(words) => break words,
                        None => line.extend(lines.next().ok_or("clang's list of commands ends inside a word")?),
                    }
                };
                let mut arguments = words.into_iter().map(word).collect::<Result<Vec<_>>>()?;
                plan.jobs.push(Job { program: arguments.remove(0), arguments, line });
            } else if !line.starts_with(IN_PROCESS) {
                plan.remarks.extend(line);
                let text = String::from_utf8_lossy(line);
                if !text.contains(VERSION) && !BANNER_STARTS.iter().any(|start| text.starts_with(start)) {
                    plan.diagnostics.extend(line);
                }
            }
        }
        Ok(plan)
    }
}

impl Job {
    /// Whether it is clang's compiler proper, and not its assembler or a linker.
    pub fn is_front_end(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1")
    }

    pub fn has(&self, word: impl AsRef<OsStr>) -> bool {
        self.arguments.iter().any(|argument| argument == word.as_ref())
    }

    /// The words that follow each `flag`.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    /// The word that follows the last `flag`.
    pub fn value<'a>(&'a self, flag: &'a str) -> Option<&'a OsStr> {
        self.values(flag).last()
    }

    /// The arguments that are text.
    pub fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.arguments.iter().filter_map(|argument| argument.to_str())
    }
}
