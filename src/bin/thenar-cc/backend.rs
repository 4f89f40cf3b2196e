//! A job of `clang -cc1` that would generate code: the options that it has for a back end, and running it with Thenar.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use thenar::options::{Eabi, FileType, FloatAbi, OptLevel, Options, RelocationModel};
use thenar::triple::Triple;

use crate::plan::Job;
use crate::{Result, SUCCESS, cannot_run, output, say, status_of};

/// The actions that end in LLVM's code generator.
const ACTIONS: [(&str, FileType); 2] = [("-emit-obj", FileType::Object), ("-S", FileType::Assembly)];

/// The beginnings of flags that would change the program, but that neither the IR nor Thenar carries out. Each has the
/// driver's flag that leads to it.
const REFUSED: [(&str, &str); 10] = [
    ("-flto", "-flto"),
    ("-fthinlto-index", "-fthinlto-index"),
    ("-fembed-bitcode=", "-fembed-bitcode"),
    ("-femulated-tls", "-femulated-tls"),
    ("-exception-model=sjlj", "-fsjlj-exceptions"),
    ("-exception-model=dwarf", "-fdwarf-exceptions"),
    ("-fno-use-init-array", "-fno-use-init-array"),
    ("-fno-zero-initialized-in-bss", "-fno-zero-initialized-in-bss"),
    ("-fbasic-block-sections=", "-fbasic-block-sections"),
    ("-split-dwarf-file", "-gsplit-dwarf"),
];

/// Likewise, for the reports of LLVM's back end. The program is the same without them.
const WITHOUT_EFFECT: [(&str, &str); 3] = [
    ("-stack-usage-file", "-fstack-usage"),
    ("-fstack-size-section", "-fstack-size-section"),
    ("-fwarn-stack-size=", "-Wframe-larger-than"),
];

/// The second half of a job.
pub struct Backend {
    /// The flag that asks for code.
    action: &'static str,
    options: Options,
}

/// The driver's names of those `flags` that `job` has.
fn among(flags: &'static [(&str, &str)], job: &Job) -> impl Iterator<Item = &'static str> {
    flags.iter().filter(|(start, _)| job.words().any(|word| word.starts_with(start))).map(|row| row.1)
}

/// What the value of `flag` stands for in `names`.
fn choice<T: Copy + Default>(job: &Job, flag: &str, names: &[(&str, T)]) -> Result<T> {
    let Some(value) = job.value(flag) else { return Ok(T::default()) };
    let known = names.iter().find(|row| value == row.0);
    Ok(known.ok_or_else(|| format!("`{flag} {}` is not supported", value.display()))?.1)
}

impl Backend {
    /// The back end that `job` needs, if it generates code.
    pub fn of(job: &Job) -> Result<Option<Backend>> {
        let refuse = |flag: &str| Err(format!("`{flag}` is not supported").into());
        // A linker generates the code of bitcode objects with LLVM.
        let leaves_code_to_linker = |word: &str| word.starts_with("-flto") || word.starts_with("-plugin-opt=mcpu");
        if job.words().any(leaves_code_to_linker) && !job.has("-E") && !job.has("-fsyntax-only") {
            return refuse("-flto");
        }
        let action = ACTIONS.into_iter().find(|(flag, _)| job.is_front_end() && job.has(flag));
        let Some((action, file_type)) = action else { return Ok(None) };
        let text = |flag| job.value(flag).map(|value| value.to_string_lossy().into_owned());
        Triple::parse(&text("-triple").unwrap_or_default())
            .map_err(|error| format!("{error}; name another with --target="))?;
        if let Some(flag) = among(&REFUSED, job).next() {
            return refuse(flag);
        }
        let is_level = |word: &&str| ["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og", "-Ofast"].contains(word);
        let is_on = |flag: &str| job.values("-mllvm").any(|value| value == flag);
        // That one is for clang itself, and `-mfloat-abi` says the same.
        let features = job.values("-target-feature").filter(|&feature| feature != "+soft-float-abi");
        let features: Vec<_> = features.map(OsStr::to_string_lossy).collect();
        let options = Options {
            level: if job.words().rfind(is_level).is_none_or(|level| level == "-O0") {
                OptLevel::O0
            } else {
                OptLevel::O2
            },
            cpu: text("-target-cpu"),
            default_features: features.join(","),
            float_abi: choice(job, "-mfloat-abi", FloatAbi::NAMES)?,
            relocation_model: choice(job, "-mrelocation-model", RelocationModel::NAMES)?,
            eabi: choice(job, "-meabi", Eabi::NAMES)?,
            file_type,
            function_sections: job.has("-ffunction-sections"),
            data_sections: job.has("-fdata-sections"),
            verify: is_on("-verify-machineinstrs"),
            ..Options::default()
        };
        Ok(Some(Backend { action, options }))
    }

    /// Runs `job` as far as the IR, and compiles that. Gives clang's status if it has reported an error.
    pub fn run(&self, job: &Job) -> Result<u8> {
        for flag in among(&WITHOUT_EFFECT, job) {
            say(format_args!("warning: `{flag}` has no effect"));
        }
        let path = Path::new(job.value("-o").ok_or("clang names no output")?);
        let words = job.arguments.iter().map(|word| if word == self.action { OsStr::new("-emit-llvm") } else { word });
        let mut clang = Command::new(&job.program);
        // The last `-o` counts.
        clang.args(words).args(["-o", output::STANDARD_STREAM]).stdin(Stdio::inherit()).stderr(Stdio::inherit());
        let ir = clang.output().map_err(|error| cannot_run(&job.program, &error))?;
        if !ir.status.success() {
            return status_of(&job.program, ir.status);
        }
        let name = format!("<LLVM IR of {}>", job.value("-main-file-name").unwrap_or_default().display());
        let module = thenar::read(&name, &ir.stdout)?;
        let compiled = thenar::compile(&module, &self.options, &()).map_err(|error| match error.location() {
            Some(_) => error.to_string(),
            None => format!("{name}: {error}"),
        })?;
        output::write(path, |out| compiled.write_to(out))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(SUCCESS)
    }
}
