//! Runs a program under QEMU with the cycle model of `xtask/bench/cycles.c`, and says where its time goes.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol, SymbolKind};

use crate::shell::Shell;
use crate::target::Target;
use crate::{Result, command, root, toolchain};

/// What one instruction took in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// How often it ran.
    pub runs: u64,
    /// Its cycles in all. The model is of the M profile, so elsewhere an instruction counts as one.
    pub cycles: u64,
}

/// One run of a linked program.
pub struct Profile {
    /// The program.
    pub program: PathBuf,
    /// The instructions that ran, by address.
    pub counts: BTreeMap<u64, Count>,
    /// The addresses of each function. Local functions of several files may have one name.
    pub functions: BTreeMap<String, Vec<Range<u64>>>,
}

/// Builds the plugin for QEMU.
pub fn plugin(shell: &mut Shell) -> Result<PathBuf> {
    let plugin = shell.path("cycles.so");
    shell.run(&command!("cc", "-O2", "-shared", "-fPIC", root().join("xtask/bench/cycles.c"), "-o", &plugin))?;
    Ok(plugin)
}

impl Profile {
    /// Runs `program`, which must succeed. Also gives what it prints.
    pub fn of_run(shell: &mut Shell, target: &Target, plugin: &Path, program: &Path) -> Result<(Profile, String)> {
        let plugin = format!("file={}", plugin.display().to_string().replace(',', ",,"));
        let output = shell.run(&toolchain::emulator(shell, target, program, &["-plugin", &plugin])?)?;
        let mut counts = BTreeMap::<u64, Count>::new();
        for line in fs::read_to_string(shell.path("profile"))?.lines() {
            let numbers = line.split(' ').map(|number| Ok(number.parse()?)).collect::<Result<Vec<u64>>>()?;
            let [address, runs, cycles] = numbers[..] else { return Err(format!("the plugin wrote `{line}`").into()) };
            let count = counts.entry(address).or_default();
            count.runs += runs;
            count.cycles += if target.board.is_some() { cycles } else { runs };
        }
        let (bytes, mut functions) = (fs::read(program)?, BTreeMap::<_, Vec<_>>::new());
        let file = object::File::parse(&*bytes).map_err(|error| format!("{}: {error}", program.display()))?;
        for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() != 0) {
            // The lowest bit says that the code is Thumb.
            let (name, start) = (symbol.name().map_err(|error| error.to_string())?, symbol.address() & !1);
            functions.entry(name.to_owned()).or_default().push(start..start + symbol.size());
        }
        Ok((Profile { program: program.to_owned(), counts, functions }, output))
    }

    /// The cycles of the whole run, with the C library's.
    pub fn cycles(&self) -> u64 {
        self.counts.values().map(|count| count.cycles).sum()
    }

    /// The cycles of a function without those of its callees.
    pub fn cycles_in(&self, name: &str) -> u64 {
        self.ranges(name).flat_map(|range| self.counts.range(range)).map(|(_, count)| count.cycles).sum()
    }

    /// The size of a function.
    pub fn bytes_of(&self, name: &str) -> u64 {
        self.ranges(name).map(|range| range.end - range.start).sum()
    }

    /// The addresses of the functions that have this name.
    pub fn ranges(&self, name: &str) -> impl Iterator<Item = Range<u64>> {
        self.functions.get(name).into_iter().flatten().cloned()
    }
}
