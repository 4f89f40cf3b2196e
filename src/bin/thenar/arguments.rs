//! The command line, spelled as llc spells it: a flag has one dash or two, and its value follows `=` or a space.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use thenar::options::{Eabi, FileType, FloatAbi, FramePointer, OptLevel, Options, Pass, RelocationModel};

use crate::STANDARD_STREAM;

const LEVELS: &[(&str, OptLevel)] =
    &[("0", OptLevel::O0), ("1", OptLevel::O1), ("2", OptLevel::O2), ("3", OptLevel::O3)];
const FILE_TYPES: &[(&str, Option<FileType>)] =
    &[("asm", Some(FileType::Assembly)), ("obj", Some(FileType::Object)), ("null", None)];

/// A valid command line.
pub struct Arguments {
    pub input: PathBuf,
    matches: ArgMatches,
}

fn valued(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

/// A flag that is also written `-name=true` or `-name=false`.
fn switch(name: &'static str, help: &'static str) -> Arg {
    let switch = valued(name, "BOOL", help).num_args(0..=1).require_equals(true).default_missing_value("true");
    switch.value_parser(BoolishValueParser::new()).hide_possible_values(true)
}

/// Reads one of the names in `table`.
fn one_of<T: Copy + Send + Sync>(table: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    let value = |name: String| table.iter().find(|row| row.0 == name).map(|row| row.1).expect("the name is listed");
    PossibleValuesParser::new(table.iter().map(|row| row.0)).map(value)
}

fn random_seed(text: &str) -> Result<u64, &'static str> {
    text.strip_prefix("random:").and_then(|seed| seed.parse().ok()).ok_or("expected `random:` and a number")
}

fn command() -> Command {
    let path = || value_parser!(PathBuf);
    let arguments = [
        Arg::new("input")
            .value_name("INPUT")
            .help("LLVM IR as text")
            .value_parser(path())
            .default_value(STANDARD_STREAM),
        Arg::new("o")
            .short('o')
            .value_name("FILE")
            .help("The output [default: INPUT with .s or .o]")
            .value_parser(path()),
        (Arg::new("O").short('O').value_name("LEVEL").value_parser(one_of(LEVELS)).default_value("2"))
            .help("How hard to optimise; -Os and -Oz arrive in the IR"),
        valued("filetype", "TYPE", "What to write").value_parser(one_of(FILE_TYPES)).default_value("asm"),
        valued("mtriple", "TRIPLE", "The target, in place of the module's"),
        valued("mcpu", "CORE", "The core, for functions that name none"),
        (valued("mattr", "+A,-B", "Features to turn on or off").action(ArgAction::Append)).allow_hyphen_values(true),
        valued("float-abi", "ABI", "Where floats are passed").value_parser(one_of(FloatAbi::NAMES)),
        valued("relocation-model", "MODEL", "How addresses are formed").value_parser(one_of(RelocationModel::NAMES)),
        valued("frame-pointer", "WHICH", "Which functions keep one").value_parser(one_of(FramePointer::NAMES)),
        valued("meabi", "VERSION", "Which names the run-time library has").value_parser(one_of(Eabi::NAMES)),
        switch("function-sections", "Give each function a section of its own"),
        switch("data-sections", "Give each variable a section of its own"),
        switch("arm-enable-scalar-dsp", "Allow instructions that overwrite the GE flags"),
        valued("enable-machine-outliner", "WHEN", "`never` keeps minsize functions from sharing code")
            .value_parser(one_of(&[("never", true), ("default", false)])),
        valued("threads", "N", "Compile on N threads [default: up to one for each core]")
            .value_parser(value_parser!(NonZeroUsize)),
        switch("verify-machineinstrs", "Check the code after each pass"),
        valued("stop-after", "PASS", "Write machine code as this pass leaves it").value_parser(one_of(Pass::NAMES)),
        (valued("run-pass", "PASS", "Read machine code, run only this pass, and write the result"))
            .value_parser(one_of(&Pass::NAMES[1..]))
            .conflicts_with("stop-after"),
        switch("print-after-all", "Print each function after each pass"),
        valued("explain", "FUNCTION", "Print the rules that select a function, and those that lost or were stopped"),
        (valued("explain-html", "FILE", "Write that explanation as a web page instead").requires("explain"))
            .value_parser(path()),
        switch("time-passes", "Print the time that each pass takes"),
        valued("extract", "random:SEED", "Choose instructions at random").value_parser(random_seed).hide(true),
    ];
    Command::new("thenar")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Compiles LLVM IR to an ELF object or assembly for 32-bit Arm")
        .after_help("A flag may have one dash or two, as in llc. `-` is standard input or output.")
        .args_override_self(true)
        .args(arguments)
}

/// The words with two dashes on each long flag, and one on `-o` and `-O`.
fn with_standard_dashes(command: &Command, words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let (mut is_value, mut flags_ended) = (true, false);
    let respell = |word: OsString| {
        flags_ended |= word == "--";
        let flag = word.to_str().filter(|word| word.starts_with('-') && *word != STANDARD_STREAM);
        let literal = std::mem::take(&mut is_value) || flags_ended;
        let Some(flag) = flag.filter(|_| !literal).map(|flag| flag.trim_start_matches('-')) else { return word };
        let takes_value = |argument: &Arg| argument.get_id() == flag && !argument.is_require_equals_set();
        is_value = command.get_arguments().any(takes_value);
        let short = flag.len() == 1 || flag.starts_with('O') || flag.starts_with("o=");
        [if short { "-" } else { "--" }, flag].concat().into()
    };
    words.map(respell).collect()
}

impl Arguments {
    /// Reads the process's arguments. After `--help`, `--version` or a mistake, it prints and exits.
    pub fn from_command_line() -> Self {
        let command = command();
        let words = with_standard_dashes(&command, std::env::args_os());
        let mut matches = command.try_get_matches_from(words).unwrap_or_else(|error| {
            let failed = error.print().is_err() || error.use_stderr();
            process::exit(failed.into())
        });
        Arguments { input: matches.remove_one("input").unwrap_or_default(), matches }
    }

    fn get<T: Clone + Send + Sync + 'static>(&self, name: &str) -> Option<T> {
        self.matches.get_one(name).cloned()
    }

    /// `None` where nothing is to be written.
    fn file_type(&self) -> Option<FileType> {
        self.get::<Option<FileType>>("filetype").flatten()
    }

    pub fn options(&self) -> Options {
        let is_on = |name: &str| self.get(name).unwrap_or(false);
        let features: Vec<String> = self.matches.get_many("mattr").into_iter().flatten().cloned().collect();
        Options {
            level: self.get("O").unwrap_or_default(),
            triple: self.get("mtriple"),
            cpu: self.get("mcpu"),
            features: features.join(","),
            default_features: String::new(),
            float_abi: self.get("float-abi").unwrap_or_default(),
            relocation_model: self.get("relocation-model").unwrap_or_default(),
            file_type: self.file_type().unwrap_or(FileType::Object),
            function_sections: is_on("function-sections"),
            data_sections: is_on("data-sections"),
            frame_pointer: self.get("frame-pointer").unwrap_or_default(),
            eabi: self.get("meabi").unwrap_or_default(),
            scalar_dsp: is_on("arm-enable-scalar-dsp"),
            no_outliner: is_on("enable-machine-outliner"),
            verify: is_on("verify-machineinstrs"),
            print_after_all: is_on("print-after-all"),
            explain: self.get::<String>("explain").map(|name| name.trim_prefix('@').to_owned()),
            time_passes: is_on("time-passes"),
            threads: self.get("threads"),
            random_extraction: self.get("extract"),
            costs: None,
        }
    }

    /// Where the explanation goes as a page.
    pub fn explanation_page(&self) -> Option<PathBuf> {
        self.get("explain-html")
    }

    /// The pass that `-stop-after` names.
    pub fn stop_after(&self) -> Option<Pass> {
        self.get("stop-after")
    }

    /// The pass that `-run-pass` names.
    pub fn run_pass(&self) -> Option<Pass> {
        self.get("run-pass")
    }

    /// Where the output goes, if there is any.
    pub fn output(&self) -> Option<PathBuf> {
        let extension = if self.file_type()? == FileType::Object { "o" } else { "s" };
        let extension = if self.stop_after().is_some() { "mir" } else { extension };
        Some(self.get("o").unwrap_or_else(|| match self.input.extension() {
            _ if self.run_pass().is_some() => STANDARD_STREAM.into(),
            _ if self.input == Path::new(STANDARD_STREAM) => self.input.clone(),
            Some(old) if old == "ll" => self.input.with_extension(extension),
            _ => self.input.with_added_extension(extension),
        }))
    }
}
