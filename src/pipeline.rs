//! The passes that one function goes through, in order.

use std::fmt;

use thenar_codegen::error::{Error, Result};
use thenar_codegen::explain::Explanation;
use thenar_codegen::ir::{Body, GlobalId, Module};
use thenar_codegen::mir::{Embedded, Origin};
use thenar_codegen::object::FunctionCode;
use thenar_codegen::{Effort, prepare, regalloc, select};

use crate::frame::Frame;
use crate::generated::TABLES;
use crate::observer::{Observer, Stopwatch};
use crate::options::{FileType, OptLevel, Options};
use crate::subtarget::Subtarget;
use crate::{abi, assembler, expand, finish, late};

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

impl Job<'_> {
    /// From the function's text to one line of instructions in their final forms.
    pub fn linear(&self) -> Result<finish::Linear> {
        let Job { module, global, subtarget, options, observer, .. } = *self;
        let (machine, mut watch) = (&subtarget.machine, Stopwatch::start(options, observer));
        let effort = if options.level == OptLevel::O0 { Effort::Least } else { Effort::Full };

        let body = module.body(global)?;
        watch.lap("read");
        let mut lir = abi::lower(module, global, &body, subtarget, options)?;
        self.after("legalise", &mut watch, |out| lir.print(&TABLES, out));
        prepare::prepare(&mut lir, machine, effort);
        self.after("prepare", &mut watch, |out| lir.print(&TABLES, out));
        let settings = select::Settings { effort, random: options.random_extraction, prefer: None };
        if options.explain.as_deref() == Some(&module.globals[global].name)
            && let Ok(trace) = select::trace(&lir, machine, &settings)
        {
            observer.explained(&Explanation::new(module, global, &body, &lir, machine, trace));
        }
        let mut mir = select::select(lir, machine, &settings)
            .map_err(|failure| error_at(&body, failure.origin, format!("no instruction gives `{}`", failure.node)))?;
        self.after("select", &mut watch, |out| mir.print(&TABLES, out));

        let mut frame = Frame::plan(&mir, subtarget, module, global, options);
        regalloc::allocate(&mut mir, machine, &frame, &regalloc::Settings { effort, check: options.verify })
            .map_err(|failure| error_at(&body, failure.origin, failure.message))?;
        self.after("regalloc", &mut watch, |out| mir.print(&TABLES, out));
        late::before_frame(&mut mir, subtarget, &frame, effort);
        self.after("before-frame", &mut watch, |out| mir.print(&TABLES, out));
        frame.insert(&mut mir)?;
        self.after("frame", &mut watch, |out| mir.print(&TABLES, out));
        expand::expand_pseudos(&mut mir, subtarget);
        self.after("expand", &mut watch, |out| mir.print(&TABLES, out));
        late::after_frame(&mut mir, subtarget, &frame, effort);
        self.after("after-frame", &mut watch, |out| mir.print(&TABLES, out));

        let linear = finish::Linear { unwind: frame.unwind_entry(), ..finish::linearise(mir, subtarget)? };
        watch.lap("linearise");
        Ok(linear)
    }

    /// From a line of instructions to bytes, with islands placed and every branch in range.
    pub fn assemble(&self, linear: finish::Linear) -> Result<FunctionCode> {
        let mut watch = Stopwatch::start(self.options, self.observer);
        let with_text = self.options.file_type == FileType::Assembly;
        let code = match linear.line.resources.embedded.iter().all(Embedded::is_empty) {
            true => finish::assemble(linear, self.subtarget, self.module, self.global, with_text)?,
            false => assembler::assemble_function(linear, self)?,
        };
        watch.lap("assemble");
        Ok(code)
    }

    /// Tells the observer what it asked to know of a pass that has just run.
    #[inline]
    fn after(&self, pass: &'static str, watch: &mut Stopwatch<'_>, print: impl FnOnce(&mut String) -> fmt::Result) {
        watch.lap(pass);
        if self.options.print_after_all {
            let mut text = String::new();
            print(&mut text).expect("a string takes any text");
            self.observer.printed(pass, &self.module.globals[self.global].name, &text);
            watch.lap("print");
        }
    }
}

/// An error at the input's instruction `origin`, if there is one.
fn error_at(body: &Body, origin: Origin, message: impl Into<String>) -> Error {
    Error::at(body.insts.get(origin.0 as usize).map(|inst| inst.pos).unwrap_or_default(), message)
}
