//! The figures, as Markdown tables.

use super::Results;
use super::build::Comparison;
use super::profile::Profile;

/// One figure of each compiler.
#[derive(Clone, Copy)]
pub struct Figures {
    pub thenar: f64,
    pub llc: f64,
    /// GCC has no time from IR.
    pub gcc: Option<f64>,
}

/// What is measured.
pub struct Measure {
    pub title: &'static str,
    of: fn(&Comparison) -> Figures,
}

pub const SIZE: Measure = Measure {
    title: "Code size",
    // Data beyond llc's counts as code, so that moving a table out of the code gains nothing.
    of: |it| Figures {
        thenar: (it.thenar.code + it.thenar.data - it.llc.data) as f64,
        llc: it.llc.code as f64,
        gcc: Some(it.gcc.code as f64),
    },
};

pub const CYCLES: Measure = Measure {
    title: "Modelled cycles",
    of: |it| {
        let [thenar, llc, gcc] = [&it.thenar, &it.llc, &it.gcc].map(|build| build.profile.cycles() as f64);
        Figures { thenar, llc, gcc: Some(gcc) }
    },
};

pub const TIME_FROM_IR: Measure = Measure {
    title: "Compile time from IR",
    of: |it| Figures { thenar: it.thenar.milliseconds, llc: it.llc.milliseconds, gcc: None },
};

const TIME_FROM_C: Measure = Measure {
    title: "Compile time from C",
    of: |it| Figures {
        thenar: it.clang_milliseconds + it.thenar.milliseconds,
        llc: it.clang_milliseconds + it.llc.milliseconds,
        gcc: Some(it.gcc.milliseconds),
    },
};

impl Measure {
    /// The geometric means of the programs' ratios to llc.
    pub fn ratios(&self, results: &Results) -> Figures {
        let mean = |part: fn(Figures) -> Option<f64>| {
            let logarithms = results.programs.iter().map(self.of).map(|it| Some((part(it)? / it.llc).ln()));
            Some((logarithms.sum::<Option<f64>>()? / results.programs.len() as f64).exp())
        };
        let thenar = mean(|figures| Some(figures.thenar)).expect("every program has Thenar's figure");
        Figures { thenar, llc: 1.0, gcc: mean(|figures| figures.gcc) }
    }
}

/// The first `names` columns are text, and the others numbers.
fn table(titles: &[&str], names: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> =
        [titles.iter().map(|&title| title.to_owned()).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or_default();
    let line = |cell: &dyn Fn(usize, usize) -> String| {
        format!("| {} |\n", Vec::from_iter((0..titles.len()).map(|column| cell(column, width(column)))).join(" | "))
    };
    let padded = |row: &Vec<String>| {
        line(&|at, width| if at < names { format!("{:<width$}", row[at]) } else { format!("{:>width$}", row[at]) })
    };
    let rule = line(&|at, width| if at < names { "-".repeat(width) } else { format!("{:->width$}", ":") });
    [padded(&rows[0]), rule].into_iter().chain(rows[1..].iter().map(padded)).collect()
}

/// With commas between thousands.
pub fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// A row of mean ratios for each setting.
pub fn summary(all: &[Results]) -> String {
    let titles = ["Ratio to llc", "Size", "GCC's", "Cycles", "GCC's", "Time from IR", "Time from C", "GCC's"];
    let row = |results: &Results| {
        let ratios = [SIZE, CYCLES, TIME_FROM_IR, TIME_FROM_C].map(|measure| measure.ratios(results));
        let cells = ratios.iter().flat_map(|it| [Some(it.thenar), it.gcc]).flatten().map(|ratio| format!("{ratio:.3}"));
        [results.setting.to_string()].into_iter().chain(cells).collect()
    };
    table(&titles, 1, all.iter().map(row))
}

/// A row for each program.
pub fn by_program(results: &Results) -> String {
    let setting = results.setting.to_string();
    let titles =
        [&*setting, "Bytes", "llc", "GCC", "Kilocycles", "llc", "GCC", "ms from IR", "llc", "ms from C", "llc", "GCC"];
    let row = |program: &Comparison| {
        let cells = [(SIZE, 1.0), (CYCLES, 1e3), (TIME_FROM_IR, 1.0), (TIME_FROM_C, 1.0)].map(|(measure, unit)| {
            let Figures { thenar, llc, gcc } = (measure.of)(program);
            [Some(thenar), Some(llc), gcc].into_iter().flatten().map(move |it| grouped((it / unit).round() as u64))
        });
        [program.name.to_owned()].into_iter().chain(cells.into_iter().flatten()).collect()
    };
    table(&titles, 1, results.programs.iter().map(row))
}

/// The `top` functions that lose most bytes to llc's, and those that lose most cycles.
pub fn losses(results: &Results, top: usize) -> String {
    let bytes = losses_in(results, top, "Bytes", Profile::bytes_of, |program| program.llc.code);
    let cycles = losses_in(results, top, "Cycles", Profile::cycles_in, |program| program.llc.profile.cycles());
    format!("{bytes}\n{cycles}")
}

/// Programs weigh the same in a mean, so a loss is ranked by its share of llc's `whole` program.
fn losses_in(
    results: &Results,
    top: usize,
    unit: &str,
    of: fn(&Profile, &str) -> u64,
    whole: fn(&Comparison) -> u64,
) -> String {
    let mut losses = Vec::new();
    for program in &results.programs {
        let (ours, theirs, whole) = (&program.thenar.profile, &program.llc.profile, whole(program) as f64);
        for name in ours.functions.keys().filter(|&name| theirs.functions.contains_key(name)) {
            let (ours, theirs) = (of(ours, name), of(theirs, name));
            if ours > theirs {
                losses.push((100.0 * (ours - theirs) as f64 / whole, program.name, name, ours, theirs));
            }
        }
    }
    losses.sort_by(|a, b| b.0.total_cmp(&a.0));
    let rows = losses.into_iter().take(top).map(|(percent, program, name, ours, theirs)| {
        vec![name.clone(), program.to_owned(), grouped(ours), grouped(theirs), format!("{percent:.2}%")]
    });
    table(&["Function", "Program", unit, "llc", "Loss"], 2, rows)
}
