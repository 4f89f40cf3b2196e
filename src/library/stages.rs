//! One function, stage by stage. Each stage can be looked at, and the types keep them in order.
//!
//! ```
//! let target = thenar::Target::new("thumbv7m-none-eabi", "", "")?;
//! let text = "define i32 @less(i32 %x) nounwind { %y = add i32 %x, -5 ret i32 %y }";
//! let module = thenar::Module::parse("less.ll", text)?;
//!
//! let selected = target.select(&module, "less")?;
//! for instruction in selected.instructions() {
//!     println!("{instruction} by {:?}", instruction.rule().map(|rule| rule.name()));
//! }
//! let allocated = selected.allocate()?;
//! assert!(allocated.instructions().any(|it| it.to_string() == "SUBri r0, r0, 5"));
//! let code = allocated.expand()?.lay_out()?;
//! assert_eq!(code.bytes().len(), 4);
//! # Ok::<(), thenar::Error>(())
//! ```

use std::fmt;
use std::marker::PhantomData;

use thenar_codegen::error::Result;
use thenar_codegen::mir::text::Printer;
use thenar_codegen::object::Flat;

use super::code::Code;
use super::instruction::Instruction;
use crate::assembler;
use crate::finish::Linear;
use crate::frame::Unwind;
use crate::generated::TABLES;
use crate::link::System;
use crate::options::Pass;
use crate::pipeline::{Job, Progress};
use crate::subtarget::Subtarget;

/// The stage at which instructions are in SSA form over virtual registers.
#[derive(Debug)]
pub enum Selected {}

/// The stage at which registers are physical, and the frame is still a list of slots.
#[derive(Debug)]
pub enum Allocated {}

/// The stage at which the frame is made, pseudos are expanded and the blocks are in their final order.
#[derive(Debug)]
pub enum Expanded {}

/// A function's machine instructions at some stage. It prints as the text that `thenar -stop-after` writes.
pub struct MachineFunction<'a, Stage> {
    /// Boxed, as each stage moves it.
    progress: Box<Progress<'a>>,
    stage: PhantomData<Stage>,
}

/// Gives an error its line and column, which are those of the function unless it has its own.
fn located<T>(job: Job<'_>, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| job.module.locate(error.or_at(job.module.globals[job.global].pos)))
}

impl<'a, Stage> MachineFunction<'a, Stage> {
    /// The instructions, block by block. Before allocation, the constants that have no block yet come first.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        let function = &self.progress.mir;
        let printer = Printer { tables: &TABLES, module: self.progress.job.module, function };
        let of_block = |&block| function.blocks[block].insts.iter().map(move |inst| (Some(block), inst));
        let all = function.constants.iter().map(|inst| (None, inst)).chain(function.order.iter().flat_map(of_block));
        all.map(move |(block, inst)| Instruction::new(printer, block, inst))
    }

    /// What the function is compiled for.
    pub fn subtarget(&self) -> &'a Subtarget {
        self.progress.job.subtarget
    }

    fn advance<Next>(mut self, last: Pass) -> Result<MachineFunction<'a, Next>> {
        located(self.progress.job, self.progress.run_through(last))?;
        Ok(MachineFunction { progress: self.progress, stage: PhantomData })
    }
}

impl<'a> MachineFunction<'a, Selected> {
    pub(super) fn select(job: Job<'a>) -> Result<Self> {
        Ok(MachineFunction { progress: located(job, job.select().map(Box::new))?, stage: PhantomData })
    }

    /// Allocates registers.
    ///
    /// # Errors
    ///
    /// Inline assembly asks for more registers than there are.
    pub fn allocate(self) -> Result<MachineFunction<'a, Allocated>> {
        self.advance(Pass::Regalloc)
    }
}

impl<'a> MachineFunction<'a, Allocated> {
    /// Makes the frame, expands pseudos and runs the late passes.
    ///
    /// # Errors
    ///
    /// The frame is too large, or not possible on this subtarget.
    pub fn expand(self) -> Result<MachineFunction<'a, Expanded>> {
        self.advance(Pass::AfterFrame)
    }
}

impl MachineFunction<'_, Expanded> {
    /// Chooses each instruction's form, places constant islands, and encodes the result.
    ///
    /// # Errors
    ///
    /// Assembly is malformed, or the function cannot stand without its module.
    pub fn lay_out(self) -> Result<Code> {
        let job = self.progress.job;
        located(job, self.progress.linearise().and_then(|linear| encode(job, linear)))
    }
}

fn encode(job: Job<'_>, linear: Linear) -> Result<Code> {
    let has_assembly = !job.module.asm.is_empty() && !linear.line.resources.embedded.is_empty();
    let of_module =
        has_assembly.then(|| assembler::assemble_module(job.module, job.subtarget, job.options, false)).transpose()?;
    let scope = of_module.as_ref().map_or(job.scope, |(_, scope)| scope);
    // An unwinder stops at code that it has no index for, so an entry that only says so is left out.
    let unwind = linear.unwind.filter(|unwind| *unwind != Unwind::Refuse);
    let code = Job { scope, ..job }.assemble(Linear { unwind, debug: None, ..linear })?;
    Ok(Code::new(Flat::of_function(job.module, job.global, code)?, System::of(job.subtarget)))
}

impl<Stage> fmt::Display for MachineFunction<'_, Stage> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.progress, f)
    }
}

impl<Stage> fmt::Debug for MachineFunction<'_, Stage> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.progress, f)
    }
}
