//! A target: options that have been checked, and the subtargets that have been made for them.

use std::fmt;
use std::sync::Arc;

use thenar_codegen::builder::{Goal, Module};
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::GlobalId;

use super::code::{Code, Object};
use super::instruction::Opcode;
use super::stages::{MachineFunction, Selected};
use crate::assembler::Scope;
use crate::link::System;
use crate::module;
use crate::observer::Observer;
use crate::options::{FileType, Options};
use crate::pipeline::Job;
use crate::subtarget::{Subtarget, SubtargetKey, refuse_protected_module};
use crate::triple::Triple;

/// A subtarget, with its key. The strings are kept apart, as a key borrows them.
struct Known {
    cpu: Option<String>,
    features: String,
    flags: SubtargetKey<'static>,
    subtarget: Subtarget,
}

/// What code is compiled for, and how. Any number of threads can share one.
///
/// Its triple overrides a module's. Its core counts for the functions that name none.
///
/// ```
/// use thenar::{Goal, Target};
///
/// let target = Target::new("thumbv7em-none-eabihf", "cortex-m4", "")?;
/// assert_eq!(target.subtarget(Goal::Speed)?.predicate("UseMovt"), Some(true));
/// assert_eq!(target.subtarget(Goal::Size)?.predicate("UseMovt"), Some(false));
/// # Ok::<(), thenar::Error>(())
/// ```
pub struct Target {
    options: Options,
    triple: Triple,
    observer: Option<Arc<dyn Observer + Send>>,
    /// It only grows, so that functions can borrow from it. Two threads may add equal entries.
    known: boxcar::Vec<Known>,
    /// Stands in for a module's until its functions are laid out.
    empty_scope: Scope,
}

impl Target {
    /// The target with llc's `-mtriple`, `-mcpu` and `-mattr`. The core and the features may be empty.
    ///
    /// # Errors
    ///
    /// One of the three is unknown or not supported.
    pub fn new(triple: &str, core: &str, features: &str) -> Result<Target> {
        let (triple, cpu) = (Some(triple.to_owned()), (!core.is_empty()).then(|| core.to_owned()));
        Target::with_options(Options { triple, cpu, features: features.to_owned(), ..Options::default() })
    }

    /// The target with any of llc's flags. [`Options::file_type`] is not read: each method says what it gives.
    ///
    /// ```
    /// use thenar::Target;
    /// use thenar::options::{Options, RelocationModel};
    ///
    /// let triple = Some("armv7-linux-gnueabihf".into());
    /// Target::with_options(Options { triple, relocation_model: RelocationModel::Pic, ..Options::default() })?;
    /// # Ok::<(), thenar::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Target::new`], or the options have no triple.
    pub fn with_options(options: Options) -> Result<Target> {
        let triple = Triple::parse(options.triple.as_deref().ok_or_else(|| Error::new("a target needs a triple"))?)?;
        let options = Options { file_type: FileType::Object, ..options };
        let target =
            Target { options, triple, observer: None, known: boxcar::Vec::new(), empty_scope: Scope::default() };
        target.subtarget(Goal::Speed)?;
        Ok(target)
    }

    /// Sends what [`Options::print_after_all`], [`Options::explain`] and [`Options::time_passes`] ask for to `observer`.
    #[must_use]
    pub fn with_observer(self, observer: Arc<dyn Observer + Send>) -> Target {
        Target { observer: Some(observer), ..self }
    }

    /// Selects instructions by the sum of these costs, in place of their bytes and cycles. `cost` is asked once for
    /// each instruction of the patterns. The later stages keep their own costs.
    ///
    /// ```
    /// use thenar::{Expression, Target};
    ///
    /// let target = Target::new("thumbv7m-none-eabi", "", "")?;
    /// let target = target.with_costs(|opcode| if opcode.name() == "MLA" { 10 } else { 1 });
    /// let chosen = target.select_expression(&"(add (mul a b) c)".parse::<Expression>()?)?;
    /// assert!(chosen.iter().map(|it| it.opcode().name()).eq(["MUL", "ADDrr"]));
    /// # Ok::<(), thenar::Error>(())
    /// ```
    #[must_use]
    pub fn with_costs(self, cost: impl FnMut(Opcode) -> u16) -> Target {
        let options = Options { costs: Some(Opcode::all().map(cost).collect()), ..self.options };
        Target { options, known: boxcar::Vec::new(), ..self }
    }

    /// Its options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The subtarget of a function that has this goal, and names no core or features of its own.
    ///
    /// # Errors
    ///
    /// As for [`Target::new`].
    pub fn subtarget(&self, goal: Goal) -> Result<&Subtarget> {
        self.find(SubtargetKey { optsize: goal != Goal::Speed, minsize: goal == Goal::Size, ..SubtargetKey::default() })
    }

    /// Compiles a module, for an ELF file or for memory. A large one uses up to [`Options::threads`] threads.
    ///
    /// ```
    /// let target = thenar::Target::new("thumbv6m-none-eabi", "cortex-m0", "")?;
    /// let module = thenar::Module::parse("one.ll", "define i32 @one() nounwind { ret i32 1 }")?;
    /// let mut elf = Vec::new();
    /// target.compile(&module)?.write_elf(&mut elf)?;
    /// assert!(elf.starts_with(b"\x7fELF"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The first function or definition that is malformed or not supported.
    pub fn compile<'a>(&self, module: &'a Module<'a>) -> Result<Object<'a>> {
        let output = module::compile(module.ir(), &self.options, self.observer())?;
        Ok(Object::new(output, System::of(self.subtarget(Goal::Speed)?)))
    }

    /// Compiles a module to assembly text.
    ///
    /// ```
    /// let target = thenar::Target::new("thumbv6m-none-eabi", "cortex-m0", "")?;
    /// let module = thenar::Module::parse("one.ll", "define i32 @one() nounwind { ret i32 1 }")?;
    /// assert!(target.assembly(&module)?.contains("movs\tr0, #1"));
    /// # Ok::<(), thenar::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Target::compile`].
    pub fn assembly(&self, module: &Module<'_>) -> Result<String> {
        let (options, mut text) = (Options { file_type: FileType::Assembly, ..self.options.clone() }, Vec::new());
        let written = module::compile(module.ir(), &options, self.observer())?.write_to(&mut text);
        written.map_err(|error| Error::new(error.to_string()))?;
        String::from_utf8(text).map_err(|error| Error::new(error.to_string()))
    }

    /// Compiles one function on the calling thread, in a time that does not depend on the module's other functions.
    ///
    /// All else that it names, the module's own data too, is left to the linker's callback. It has no debug information,
    /// shares no code with other functions, and is not affected by [`Options::scalar_dsp`].
    ///
    /// ```
    /// let target = thenar::Target::new("thumbv6m-none-eabi", "cortex-m0", "")?;
    /// let module = thenar::Module::parse("one.ll", "define i32 @one() nounwind { ret i32 1 }")?;
    /// assert_eq!(target.compile_function(&module, "one")?.bytes(), [0x01, 0x20, 0x70, 0x47]);
    /// # Ok::<(), thenar::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The module defines no such function, or it is malformed or not supported.
    pub fn compile_function(&self, module: &Module<'_>, name: &str) -> Result<Code> {
        self.select(module, name)?.allocate()?.expand()?.lay_out()
    }

    /// The first of [the stages](crate::stages) of [`Target::compile_function`].
    ///
    /// # Errors
    ///
    /// As for [`Target::compile_function`].
    pub fn select<'a>(&'a self, module: &'a Module<'a>, name: &str) -> Result<MachineFunction<'a, Selected>> {
        let global = module.find(name).filter(|&global| module::body(&module.ir().globals[global]).is_some());
        let global = global.ok_or_else(|| Error::new(format!("the module defines no function `{name}`")))?;
        let module = module.ir();
        let job = self.job(module, global).map_err(|error| module.locate(error.or_at(module.globals[global].pos)))?;
        MachineFunction::select(job)
    }

    fn job<'a>(&'a self, module: &'a thenar_codegen::ir::Module<'a>, global: GlobalId) -> Result<Job<'a>> {
        refuse_protected_module(module)?;
        let subtarget = self.find(SubtargetKey::checked(&module.attribute_sets[module.globals[global].attributes])?)?;
        Ok(Job {
            module,
            global,
            subtarget,
            options: &self.options,
            scope: &self.empty_scope,
            observer: self.observer(),
        })
    }

    fn observer(&self) -> &dyn Observer {
        self.observer.as_deref().map_or(&(), |observer| observer)
    }

    fn find(&self, key: SubtargetKey<'_>) -> Result<&Subtarget> {
        let flags = SubtargetKey { cpu: None, features: "", ..key };
        let is_wanted = |it: &&Known| it.flags == flags && it.cpu.as_deref() == key.cpu && it.features == key.features;
        if let Some(known) = self.known.iter().map(|(_, known)| known).find(is_wanted) {
            return Ok(&known.subtarget);
        }
        let subtarget = Subtarget::new(self.triple, key, &self.options)?;
        let known = Known { cpu: key.cpu.map(str::to_owned), features: key.features.to_owned(), flags, subtarget };
        Ok(&self.known[self.known.push(known)].subtarget)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").field("options", &self.options).finish_non_exhaustive()
    }
}
