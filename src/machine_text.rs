//! One pass alone: machine code as text, written after a pass and read before one.
//!
//! The text is the IR module, unchanged, and then a `machine` function for each that it defines. After
//! [`Pass::Islands`] it is each function's assembly instead. The passes that run here are always verified.

use std::borrow::Cow;

use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::Module;
use thenar_codegen::mir::Symbol;
use thenar_codegen::mir::text::{Reader, module_part};
use thenar_codegen::object::SymbolName;
use thenar_codegen::reader::read;

use crate::generated::TABLES;
use crate::module::{Setup, body};
use crate::observer::Observer;
use crate::options::{FileType, Options, Pass};
use crate::pipeline::{Progress, stage_after};

/// Compiles the functions of `module` up to and with `pass`, and gives their text.
///
/// ```
/// use thenar::options::{Options, Pass};
///
/// let options = Options { triple: Some("thumbv7m-none-eabi".into()), ..Options::default() };
/// let module = thenar::read("next.ll", b"define i32 @next(i32 %x) { %y = add i32 %x, 1 ret i32 %y }")?;
/// let selected = thenar::machine_text::stop_after(&module, Pass::Select, &options, &())?;
/// let allocated = thenar::machine_text::run_pass("next.mir", selected.as_bytes(), Pass::Regalloc, &options, &())?;
/// assert!(allocated.contains("ADDri r0, r0, 1"));
/// # Ok::<(), thenar::Error>(())
/// ```
///
/// # Errors
///
/// As for [`compile`](crate::compile).
pub fn stop_after(module: &Module<'_>, pass: Pass, options: &Options, observer: &dyn Observer) -> Result<String> {
    let options = &verifying(options);
    let setup = Setup::new(module, options).map_err(|error| module.locate(error))?;
    let mut text = heading(module, pass);
    for job in module.globals.keys().filter_map(|global| setup.job(module, global, options, observer)) {
        let compile = || {
            let mut progress = job.select()?;
            progress.run_through(pass)?;
            text_after(progress, pass)
        };
        text += &compile().map_err(|error| module.locate(error.or_at(module.globals[job.global].pos)))?;
    }
    Ok(text)
}

/// Runs only `pass` on the machine functions in `text`, and gives their new text. Messages call it `file`.
///
/// # Errors
///
/// The text is malformed, the verifier refuses a function, or `pass` cannot take one at its stage.
pub fn run_pass(file: &str, text: &[u8], pass: Pass, options: &Options, observer: &dyn Observer) -> Result<String> {
    let module = read(file, module_part(text))?;
    run_on(&module, text, pass, &verifying(options), observer).map_err(|error| error.locate(file, text))
}

fn run_on(module: &Module<'_>, text: &[u8], pass: Pass, options: &Options, observer: &dyn Observer) -> Result<String> {
    let before = (pass as usize).checked_sub(1).ok_or_else(|| Error::new("selection takes IR, not machine code"))?;
    let before = Pass::NAMES[before].1;
    if module.text().len() == text.len() && module.globals.iter().any(|global| body(global).is_some()) {
        return Err(Error::new("the text has no machine code; write some with -stop-after"));
    }
    let (setup, mut reader) = (Setup::new(module, options)?, Reader::new(&TABLES, module, text)?);
    let mut result = heading(module, pass);
    while let Some(header) = reader.header(Pass::NAMES)? {
        let mut run = || {
            if stage_after(header.after) != stage_after(before) {
                let (pass, after, before) = (pass.name(), header.after.name(), before.name());
                return Err(Error::new(format!("`{pass}` takes code after `{before}`, and this is after `{after}`")));
            }
            let job = setup.job(module, header.global, options, observer);
            let job = job.ok_or_else(|| Error::new("the module must define the function; `unreachable` will do"))?;
            let mir = reader.body(|mir| job.verify(mir, header.after))?;
            let mut progress = job.resume(Cow::Owned(Default::default()), mir, header.after);
            progress.run(pass)?;
            text_after(progress, pass)
        };
        result += &run().map_err(|error| error.or_at(header.pos))?;
    }
    Ok(result)
}

fn verifying(options: &Options) -> Options {
    Options { verify: true, file_type: FileType::Assembly, ..options.clone() }
}

/// What comes before the functions.
fn heading(module: &Module<'_>, pass: Pass) -> String {
    if pass == Pass::Islands { String::new() } else { format!("{}\n", module.text().trim_end()) }
}

fn text_after(progress: Progress<'_>, pass: Pass) -> Result<String> {
    if pass != Pass::Islands {
        return Ok(format!("\n{progress}"));
    }
    // The unwinder's entry describes a prologue, of which machine code keeps no record.
    let job = progress.job;
    let code = job.assemble(crate::finish::Linear { unwind: None, ..progress.linearise()? })?;
    Ok(format!("{}:\n{}", SymbolName(job.module, Symbol::Global(job.global.0)), code.text.unwrap_or_default()))
}
