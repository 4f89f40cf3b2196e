//! The passes that one function goes through, in order.

use std::borrow::Cow;
use std::fmt;

use thenar_codegen::error::{Error, Result};
use thenar_codegen::explain::Explanation;
use thenar_codegen::ir::{Body, GlobalId, Module};
use thenar_codegen::mir::text::Printer;
use thenar_codegen::mir::verify::{self, Definitions, Stage};
use thenar_codegen::mir::{self, Embedded, Origin};
use thenar_codegen::object::{CompiledFunction, FunctionCode};
use thenar_codegen::{Effort, lir, prepare, regalloc, select};

use crate::debug::FrameNotes;
use crate::frame::Frame;
use crate::generated::{TABLES, predicate};
use crate::observer::{Observer, Stopwatch};
use crate::options::{FileType, OptLevel, Options, Pass};
use crate::subtarget::Subtarget;
use crate::{abi, assembler, expand, finish, fuse, late};

/// One function to compile, with all that its passes read.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub module: &'a Module<'a>,
    pub global: GlobalId,
    pub subtarget: &'a Subtarget,
    pub options: &'a Options,
    /// What the module's assembly has defined for that of its functions.
    pub scope: &'a assembler::Scope,
    pub observer: &'a dyn Observer,
}

/// A function's machine code on its way through the passes.
pub(crate) struct Progress<'a> {
    pub job: Job<'a>,
    /// What origins refer to.
    pub body: Cow<'a, Body>,
    pub mir: mir::Function,
    /// The last pass that has run.
    pub done: Pass,
    frame: Frame<'a>,
}

/// A function between legalisation and selection.
pub(crate) struct Lowered<'a> {
    body: Cow<'a, Body>,
    lir: lir::Function,
}

impl<'a> Job<'a> {
    /// From the function's text to machine instructions.
    pub fn select(&self) -> Result<Progress<'a>> {
        self.choose_instructions(self.prepare(self.legalise(self.read()?)?))
    }

    pub fn read(&self) -> Result<Cow<'a, Body>> {
        let mut watch = self.watch();
        self.module.body(self.global).inspect(|_| watch.lap("read"))
    }

    pub fn legalise(&self, body: Cow<'a, Body>) -> Result<Lowered<'a>> {
        let mut watch = self.watch();
        let lir = abi::lower(self.module, self.global, &body, self.subtarget, self.options)?;
        self.show("legalise", &mut watch, |out| lir.print(&TABLES, out));
        Ok(Lowered { body, lir })
    }

    pub fn prepare(&self, mut lowered: Lowered<'a>) -> Lowered<'a> {
        let mut watch = self.watch();
        prepare::prepare(&mut lowered.lir, &self.subtarget.machine, self.effort());
        self.show("prepare", &mut watch, |out| lowered.lir.print(&TABLES, out));
        lowered
    }

    pub fn choose_instructions(&self, Lowered { body, lir }: Lowered<'a>) -> Result<Progress<'a>> {
        let Job { module, global, subtarget, options, observer, .. } = *self;
        let (machine, effort, mut watch) = (&subtarget.machine, self.effort(), self.watch());
        let settings = select::Settings { effort, random: options.random_extraction, prefer: None };
        if options.explain.as_deref() == Some(&module.globals[global].name)
            && let Ok(trace) = select::trace(&lir, machine, &settings)
        {
            observer.explained(&Explanation::new(module, global, &body, &lir, machine, trace));
        }
        let mut mir = select::select(lir, machine, &settings)
            .map_err(|failure| error_at(&body, failure.origin, abi::unselectable(failure.node)))?;
        if effort == Effort::Full {
            fuse::fuse_compares(&mut mir, machine);
        }
        let mut progress = self.resume(body, mir, Pass::Select);
        progress.after(Pass::Select, &mut watch)?;
        Ok(progress)
    }

    /// Takes up machine code that has gone through the pass `done`.
    pub fn resume(&self, body: Cow<'a, Body>, mir: mir::Function, done: Pass) -> Progress<'a> {
        let frame = self.plan_frame(&mir);
        Progress { job: *self, body, mir, done, frame }
    }

    /// From a line of instructions to bytes, with islands placed and every branch in range.
    pub fn assemble(&self, linear: finish::Linear) -> Result<FunctionCode> {
        let mut watch = self.watch();
        let with_text = self.options.file_type == FileType::Assembly;
        let code = match linear.line.resources.embedded.iter().all(Embedded::is_empty) {
            true => finish::assemble(linear, self.subtarget, self.module, self.global, with_text)?,
            false => assembler::assemble_function(linear, self)?,
        };
        watch.lap("assemble");
        Ok(code)
    }

    /// The function with `code`, for the object.
    pub fn compiled(&self, code: FunctionCode) -> CompiledFunction {
        let execute_only = self.subtarget.has(predicate::ExecuteOnly);
        CompiledFunction { global: self.global, shared: None, code, execute_only, falls_through: false }
    }

    /// Gives an error without a place that of the function.
    pub fn placed(&self, error: Error) -> Error {
        error.or_at(self.module.globals[self.global].pos)
    }

    /// Checks machine code that has gone through the pass `done`.
    pub fn verify(&self, mir: &mir::Function, done: Pass) -> Result<(), verify::Failure> {
        verify::verify(mir, &self.subtarget.machine, stage_after(done), self.plan_frame(mir).given())
    }

    fn plan_frame(&self, mir: &mir::Function) -> Frame<'a> {
        Frame::plan(mir, self.subtarget, self.module, self.global, self.options)
    }

    fn watch(&self) -> Stopwatch<'a> {
        Stopwatch::start(self.options, self.observer)
    }

    fn effort(&self) -> Effort {
        if self.options.level == OptLevel::O0 { Effort::Least } else { Effort::Full }
    }

    /// Tells the observer what it asked to know of a pass that has just run.
    #[inline]
    fn show(&self, pass: &'static str, watch: &mut Stopwatch<'_>, print: impl FnOnce(&mut String) -> fmt::Result) {
        watch.lap(pass);
        if self.options.print_after_all {
            let mut text = String::new();
            print(&mut text).expect("a string takes any text");
            self.observer.printed(pass, &self.module.globals[self.global].name, &text);
            watch.lap("print");
        }
    }
}

impl Progress<'_> {
    /// Runs one pass between selection and layout.
    pub fn run(&mut self, pass: Pass) -> Result<()> {
        let Progress { job, body, mir, frame, .. } = self;
        let (subtarget, machine, effort) = (job.subtarget, &job.subtarget.machine, job.effort());
        let mut watch = job.watch();
        match pass {
            Pass::Regalloc => {
                let is_watched = job.options.verify || job.options.print_after_all;
                if is_watched {
                    mir.definitions = Definitions::before_allocation(mir, machine);
                }
                regalloc::allocate(mir, machine, frame, &regalloc::Settings { effort, check: job.options.verify })
                    .map_err(|failure| error_at(body, failure.origin, failure.message))?;
                if is_watched {
                    Definitions::after_allocation(mir, machine, frame.given());
                }
            }
            Pass::BeforeFrame => late::before_frame(mir, subtarget, frame, effort),
            Pass::Frame => frame.insert(mir)?,
            Pass::Expand => expand::expand_pseudos(mir, subtarget),
            Pass::AfterFrame => late::after_frame(mir, subtarget, frame, effort),
            Pass::Select | Pass::Islands => return Ok(()),
        }
        self.after(pass, &mut watch)
    }

    /// Runs the passes that have not yet run, up to and with `last`.
    pub fn run_through(&mut self, last: Pass) -> Result<()> {
        let mut passes = Pass::NAMES[self.done as usize + 1..].iter().take_while(|row| row.1 <= last);
        passes.try_for_each(|row| self.run(row.1))
    }

    /// Runs all remaining passes, and puts the blocks in a line.
    pub fn finish(mut self) -> Result<finish::Linear> {
        self.run_through(Pass::AfterFrame)?;
        self.linearise()
    }

    /// Puts the blocks in a line.
    pub fn linearise(self) -> Result<finish::Linear> {
        let Progress { job, mut mir, frame, .. } = self;
        let mut watch = job.watch();
        let (unwind, debug) = (frame.unwind_entry(), FrameNotes::take(&mut mir, &frame));
        let mut linear = finish::Linear { unwind, debug, ..finish::linearise(mir, job.subtarget)? };
        linear.body_start = frame.body_start(&linear.line.insts);
        watch.lap("linearise");
        Ok(linear)
    }

    /// Does what the options ask for after each pass.
    fn after(&mut self, pass: Pass, watch: &mut Stopwatch<'_>) -> Result<()> {
        let Progress { job, mir, .. } = self;
        self.done = pass;
        let printer = Printer { tables: &TABLES, module: job.module, function: mir };
        job.show(pass.name(), watch, |out| printer.function(job.global, pass.name(), out));
        if !job.options.verify {
            return Ok(());
        }
        let checked = job.verify(mir, pass);
        watch.lap("verify");
        checked.map_err(|verify::Failure { block, index, message }| {
            let insts = block.map_or(&mir.constants, |block| &mir.blocks[block].insts);
            let inst = index.and_then(|index| insts.get(index));
            let name = inst.map_or_default(|inst| format!(" at `{}`", TABLES.info(inst.opcode).name));
            let place = block.map_or_default(|block| format!(" in {block}"));
            let message = format!("bad machine code after {}{name}{place}: {message}", pass.name());
            error_at(&self.body, inst.map_or(Origin(u32::MAX), |inst| inst.origin), message)
        })
    }
}

/// The machine code's text form.
impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let printer = Printer { tables: &TABLES, module: self.job.module, function: &self.mir };
        printer.function(self.job.global, self.done.name(), f)
    }
}

/// What holds of machine code after `pass`.
pub(crate) fn stage_after(pass: Pass) -> Stage {
    match pass {
        Pass::Select => Stage::Selected,
        Pass::Regalloc | Pass::BeforeFrame => Stage::Allocated,
        Pass::Frame | Pass::Expand | Pass::AfterFrame | Pass::Islands => Stage::Framed,
    }
}

/// An error at the input's instruction `origin`, if there is one.
fn error_at(body: &Body, origin: Origin, message: impl Into<String>) -> Error {
    Error::at(body.insts.get(origin.0 as usize).map_or_default(|inst| inst.pos), message)
}
