//! Measures size, cycles and compile time on real programs, beside llc and GCC. `docs/performance.md` has the method.

mod build;
mod chart;
mod listing;
mod page;
pub mod profile;
mod programs;
mod tables;

use std::fmt;
use std::path::Path;

use crate::Result;
use crate::target::{LEVELS, Target};
use build::{Bench, Comparison};
use programs::PROGRAMS;

/// What to measure, and what to show of it.
#[derive(clap::Args)]
pub struct Request {
    /// The programs [default: all]
    programs: Vec<String>,
    /// Targets, each with a level
    #[arg(long, value_name = "TARGET:LEVEL", value_delimiter = ',', default_value = "m4:Oz,m4:O2")]
    #[arg(value_parser = Setting::parse)]
    on: Vec<Setting>,
    /// How many functions each table of losses lists
    #[arg(long, default_value_t = 10)]
    top: usize,
    /// In place of the tables, show this function beside llc's, with the runs and cycles of each block
    #[arg(long, value_name = "NAME", requires = "programs")]
    function: Option<String>,
    /// Write the figures and the chart of docs/performance.md
    #[arg(long, conflicts_with_all = ["programs", "function"])]
    publish: bool,
}

/// A target, and a level of optimisation.
#[derive(Clone, Copy)]
struct Setting {
    target: &'static Target,
    level: &'static str,
}

impl Setting {
    fn parse(text: &str) -> Result<Setting> {
        let (target, level) = text.split_once(':').ok_or("write a target and a level, as in m4:Oz")?;
        let target = Target::named(target).ok_or("no such target")?;
        if target.board.is_none() && !target.gcc.contains(&"-static") {
            return Err("a profile needs a program with fixed addresses".into());
        }
        Ok(Setting { target, level: LEVELS.into_iter().find(|&known| known == level).ok_or("no such level")? })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} -{}", self.target.name, self.level)
    }
}

/// The programs' figures in one setting.
struct Results {
    setting: Setting,
    programs: Vec<Comparison>,
}

/// Measures `thenar` and prints the tables. `folder` keeps sources, IR and GCC's objects from run to run.
pub fn run(thenar: &Path, folder: &Path, request: &Request) -> Result {
    if let Some(unknown) = request.programs.iter().find(|&name| PROGRAMS.iter().all(|known| known.name != name)) {
        return Err(format!("no program is called `{unknown}`").into());
    }
    let is_wanted = |name: &str| request.programs.is_empty() || request.programs.iter().any(|wanted| wanted == name);
    let (bench, mut all) = (Bench::new(thenar, folder)?, Vec::new());
    for &setting in &request.on {
        let compare = |program: &'static programs::Program| {
            eprintln!("Measuring {} on {setting}", program.name);
            bench.compare(program, setting).map_err(|error| format!("{} on {setting}: {error}", program.name).into())
        };
        let programs = PROGRAMS.iter().filter(|program| is_wanted(program.name)).map(compare).collect::<Result<_>>()?;
        let results = Results { setting, programs };
        match &request.function {
            Some(name) => println!("{}", listing::side_by_side(&results, name)?),
            None => println!("{}\n{}", tables::by_program(&results), tables::losses(&results, request.top)),
        }
        all.push(results);
    }
    if request.function.is_none() {
        print!("{}", tables::summary(&all));
    }
    if request.publish { page::publish(&all) } else { Ok(()) }
}
