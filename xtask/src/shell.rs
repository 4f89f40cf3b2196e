//! Runs commands, and remembers them so that a failure can say how to repeat it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::Result;

/// A miscompiled program may never end.
const USUAL_SECONDS: u32 = 60;
/// The statuses of `timeout` for a command that ran out of time, and for one that is not installed.
const TIMED_OUT: i32 = 124;
const NOT_FOUND: i32 = 127;
const MOST_CHARACTERS_SHOWN: usize = 4000;

/// Builds a [`Command`] from a program and arguments of any types.
#[macro_export]
macro_rules! command {
    ($program:expr $(, $argument:expr)* $(,)?) => {{
        let mut command = std::process::Command::new($program);
        command$(.arg($argument))*;
        command
    }};
}

/// A folder for files, which outlives the shell, and the commands run so far.
pub struct Shell {
    folder: PathBuf,
    history: Vec<String>,
    most_seconds: u32,
}

impl Shell {
    /// A shell whose files go in `folder`, which is emptied.
    pub fn new(folder: PathBuf) -> Result<Shell> {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Shell { folder, history: Vec::new(), most_seconds: USUAL_SECONDS })
    }

    /// The same shell, in which a command may take so long.
    pub fn with_limit(self, most_seconds: u32) -> Shell {
        Shell { most_seconds, ..self }
    }

    /// The path of a file in the shell's folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// Writes a file in the shell's folder.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), contents)?;
        Ok(self.path(name))
    }

    /// The commands run so far, as a POSIX shell takes them.
    pub fn history(&self) -> &[String] {
        &self.history
    }

    /// Runs a command to its end, whatever its status.
    pub fn attempt(&mut self, command: &Command) -> Result<Output> {
        let words: Vec<&OsStr> = [command.get_program()].into_iter().chain(command.get_args()).collect();
        let text: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        self.history.push(shlex::try_join(text.iter().map(|word| &**word))?);
        let limit = format!("{}s", self.most_seconds);
        let output = command!("timeout", &limit).args(words).current_dir(&self.folder).stdin(Stdio::null()).output()?;
        match output.status.code() {
            Some(TIMED_OUT) => Err(format!("{} did not end in {limit}", text[0]).into()),
            Some(NOT_FOUND) => Err(format!("{} is missing; run `cargo xtask setup`", text[0]).into()),
            _ => Ok(output),
        }
    }

    /// Runs a command that must succeed, and gives its standard output.
    pub fn run(&mut self, command: &Command) -> Result<String> {
        let Output { status, stdout, stderr } = self.attempt(command)?;
        if status.success() {
            return Ok(String::from_utf8_lossy_owned(stdout));
        }
        let shown =
            |bytes: &[u8]| String::from_utf8_lossy(bytes).chars().take(MOST_CHARACTERS_SHOWN).collect::<String>();
        Err(format!("{} failed ({status})\n{}{}", command.get_program().display(), shown(&stdout), shown(&stderr))
            .into())
    }

    /// As [`Shell::run`], for one command that may take so long.
    pub fn run_within(&mut self, command: &Command, most_seconds: u32) -> Result<String> {
        let usual = std::mem::replace(&mut self.most_seconds, most_seconds);
        let output = self.run(command);
        self.most_seconds = usual;
        output
    }
}

/// Runs a command on the terminal, without a limit of time. It must succeed.
pub fn run_in_view(command: &mut Command) -> Result {
    let program = command.get_program().display().to_string();
    let status = command.status().map_err(|error| format!("cannot run {program}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{program} failed ({status})").into()) }
}
