//! Programs that are too regular to write by hand. Each is a file with `TEST:` lines like any other, holds many
//! functions so that one run checks them all, and is the same every time.

mod calls;
mod hazards;
mod ranges;

use std::fs;
use std::path::{Path, PathBuf};

use xtask::Result;

/// Counts and reports a failed condition with the name of what was tried.
const EXPECT: &str = r#"
#include <stdio.h>
#define NOINLINE __attribute__((noinline))
static int failures;
static NOINLINE void expect(int holds, const char *what) {
  if (!holds) { fputs("failed: ", stdout); puts(what); failures++; }
}
"#;

/// A C program under construction: definitions, and the conditions that `main` checks.
struct Program {
    definitions: String,
    checks: String,
}

impl Program {
    fn new(header: &str) -> Self {
        Program { definitions: [header, EXPECT].concat(), checks: String::new() }
    }

    fn define(&mut self, text: &str) {
        self.definitions.extend([text, "\n"]);
    }

    fn expect(&mut self, name: &str, condition: &str) {
        self.checks += &format!("  expect({condition}, \"{name}\");\n");
    }

    fn finish(self) -> String {
        format!("{}int main(void) {{\n{}  return failures != 0;\n}}\n", self.definitions, self.checks)
    }
}

/// Writes every program in `folder`, and gives the paths.
pub fn write_all(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder)?;
    let files = calls::files().into_iter().chain(ranges::files()).chain(hazards::files());
    files.map(|(name, text)| Ok(fs::write(folder.join(&name), text).map(|()| folder.join(name))?)).collect()
}
