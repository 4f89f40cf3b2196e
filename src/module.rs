//! Compiles a whole module.
//!
//! Functions share nothing that changes, and their results are gathered in the order of the text. So the output, and
//! which error is reported, are the same on any number of threads.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use thenar_codegen::entity::Table;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{AttributeSetId, BodySource, Global, GlobalId, Module};
use thenar_codegen::object::{self, CompiledFunction, Object};

use crate::attributes::{CONVENTIONS, UsedSubtargets};
use crate::callees::{self, Clobbers};
use crate::debug;
use crate::finish::Linear;
use crate::generated::predicate;
use crate::observer::{Observer, Stopwatch};
use crate::options::{FileType, Options, RelocationModel};
use crate::outline;
use crate::pipeline::{Job, Progress};
use crate::subtarget::{Subtarget, SubtargetKey, Subtargets};
use crate::{assembler, batch, ge_flags};

/// The IR text that is worth starting one more thread for: about a millisecond of work.
const TEXT_BYTES_PER_THREAD: usize = 48 << 10;
/// The usual stack of a main thread, so that a function compiles alike on either kind.
const STACK_BYTES: usize = 8 << 20;
/// How many rounds of register allocation a `minsize` module gets, callees first.
const WAVES: usize = 3;

/// A compiled module. Nothing but input and output can fail any more.
pub struct Output<'a> {
    pub(crate) object: Object<'a>,
    file_type: FileType,
}

impl Output<'_> {
    /// Writes the object or the assembly, in many small pieces: `out` should be buffered.
    pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        match self.file_type {
            FileType::Assembly => self.object.write_assembly(out),
            FileType::Object => self.object.write_elf(out),
        }
    }
}

/// Compiles `module`. An error has its line and column in the module's text, where it has a place.
pub fn compile<'a>(module: &'a Module<'a>, options: &Options, observer: &dyn Observer) -> Result<Output<'a>> {
    let object = compile_to_object(module, options, observer).map_err(|error| module.locate(error))?;
    Ok(Output { object, file_type: options.file_type })
}

/// What the functions of a module share.
pub(crate) struct Setup {
    by_attributes: Table<AttributeSetId, Option<Arc<Subtarget>>>,
    /// The subtargets of the functions that may overwrite the GE flags; empty unless the options allow that.
    overwriting_ge: Table<GlobalId, Option<Arc<Subtarget>>>,
    of_options: Result<Arc<Subtarget>>,
    scope: assembler::Scope,
    /// The module's own assembly.
    assembled: Vec<object::Assembled>,
}

impl Setup {
    /// Finds each function's subtarget, and assembles the module's own assembly.
    pub fn new<'a>(module: &'a Module<'a>, options: &'a Options) -> Result<Setup> {
        let mut subtargets = Subtargets::new(module, options)?;
        // A mistake on the command line is an error even where every function overrides it.
        let of_options = subtargets.get(SubtargetKey::default());
        if options.cpu.is_some() {
            of_options.clone()?;
        }
        let mut by_attributes: Table<AttributeSetId, Option<Arc<Subtarget>>> =
            Table::filled(None, module.attribute_sets.len());
        for global in module.globals.iter().filter(|global| body(global).is_some()) {
            if by_attributes[global.attributes].is_none() {
                let subtarget = subtargets.of_function(&module.attribute_sets[global.attributes]);
                by_attributes[global.attributes] = Some(subtarget.map_err(|error| error.or_at(global.pos))?);
            }
        }
        let mut overwriting_ge = Table::default();
        if options.scalar_dsp {
            for (global, &allowed) in module.globals.iter().zip(ge_flags::may_overwrite(module).iter()) {
                let key = SubtargetKey {
                    may_overwrite_ge: true,
                    ..SubtargetKey::of(&module.attribute_sets[global.attributes])
                };
                overwriting_ge.add((allowed && body(global).is_some()).then(|| subtargets.get(key)).transpose()?);
            }
        }
        let with_text = options.file_type == FileType::Assembly;
        let (mut assembled, mut scope) = (Vec::new(), assembler::Scope::default());
        if !module.asm.is_empty() {
            // clang names the core only in the attributes of functions.
            let first = by_attributes.iter().flatten().next().filter(|_| options.cpu.is_none());
            let subtarget = first.map_or_else(|| of_options.as_ref().map_err(Error::clone), Ok)?;
            let own;
            (own, scope) = assembler::assemble_module(module, subtarget, options, with_text)?;
            assembled.push(own);
        }

        Ok(Setup { by_attributes, overwriting_ge, of_options, scope, assembled })
    }

    /// The job of compiling `global`, if it is a function that the module defines.
    pub fn job<'a>(
        &'a self,
        module: &'a Module<'a>,
        global: GlobalId,
        options: &'a Options,
        observer: &'a dyn Observer,
    ) -> Option<Job<'a>> {
        let data = &module.globals[global];
        let subtarget = body(data).and(self.by_attributes[data.attributes].as_ref())?;
        let subtarget = self.overwriting_ge.get(global.0 as usize).and_then(Option::as_ref).unwrap_or(subtarget);
        Some(Job { module, global, subtarget, options, scope: &self.scope, observer })
    }
}

fn compile_to_object<'a>(module: &'a Module<'a>, options: &Options, observer: &dyn Observer) -> Result<Object<'a>> {
    let mut setup = Setup::new(module, options)?;
    let (mut assembled, with_text) = (std::mem::take(&mut setup.assembled), options.file_type == FileType::Assembly);
    let jobs: Vec<Job<'_>> = module.globals.keys().filter_map(|id| setup.job(module, id, options, observer)).collect();
    let functions = compile_functions(&jobs, options, observer)?;

    let mut watch = Stopwatch::start(options, observer);
    let mut used = UsedSubtargets(setup.by_attributes.iter().flatten().map(|subtarget| &**subtarget).collect());
    if used.0.is_empty() {
        used.0.push(setup.of_options.as_ref().map_err(Error::clone)?);
    }
    assembled.extend(assembler::assemble_stack_maps(module, &functions, with_text)?);
    let settings = object::Settings {
        function_sections: options.function_sections,
        data_sections: options.data_sections,
        position_independent: options.relocation_model == RelocationModel::Pic,
        attributes: used.attributes(module, options),
        preamble: used.preamble(),
        assembled,
        debug: Some(debug::abi(used.0[0])),
    };
    let object = Object::new(module, functions, &CONVENTIONS, settings);
    watch.lap("place");
    object
}

/// The body of a function that the object defines.
pub(crate) fn body<'a>(global: &'a Global<'_>) -> Option<&'a BodySource> {
    global.function()?.body.as_ref().filter(|_| global.is_definition())
}

fn compile_functions(jobs: &[Job<'_>], options: &Options, observer: &dyn Observer) -> Result<Vec<CompiledFunction>> {
    let pool = thread_pool(jobs, options)?;
    if jobs.iter().any(|job| job.subtarget.has(predicate::OptMinSize)) {
        // Saving bytes across functions needs them all at once, which is worth the memory only here.
        let mut lines = callees_first(pool.as_ref(), jobs)?;
        let mut watch = Stopwatch::start(options, observer);
        let sharing = outline::share(jobs, &mut lines);
        watch.lap("outline");
        let functions = for_each(pool.as_ref(), jobs, lines, |job, linear| Ok(job.compiled(job.assemble(linear)?)))?;
        sharing.arrange(jobs, functions)
    } else {
        let batches = batch::cut(jobs, pool.as_ref().map_or(1, ThreadPool::current_num_threads));
        Ok(in_parallel(pool.as_ref(), batches, batch::compile)?.into_iter().flatten().collect())
    }
}

/// A function between two waves of [`callees_first`].
enum Stage<'a> {
    Unread,
    Waiting(Box<Progress<'a>>),
    Done(Result<Box<Linear>>),
}

/// The line of each function. One that calls nothing, or only functions of earlier waves, is finished in each wave but
/// the last, which takes the rest.
fn callees_first<'a>(pool: Option<&ThreadPool>, jobs: &[Job<'a>]) -> Result<Vec<Linear>> {
    let globals = jobs.first().map_or(0, |job| job.module.globals.len());
    let (mut clobbers, mut is_done) = (Clobbers::unknown(globals), Table::filled(false, globals));
    let mut stages: Vec<Stage<'a>> = jobs.iter().map(|_| Stage::Unread).collect();
    for wave in 1..=WAVES {
        stages = for_each(pool, jobs, stages, |job, stage| {
            let mut progress = match stage {
                Stage::Unread => match job.select() {
                    Ok(progress) => Box::new(progress),
                    Err(error) => return Ok(Stage::Done(Err(error))),
                },
                Stage::Waiting(progress) => progress,
                done => return Ok(done),
            };
            if wave < WAVES && !callees::calls_only(&progress.mir, |callee| is_done[callee]) {
                return Ok(Stage::Waiting(progress));
            }
            clobbers.narrow(&mut progress.mir);
            Ok(Stage::Done(progress.finish().map(Box::new)))
        })?;
        for (job, stage) in jobs.iter().zip(&stages).filter(|_| wave < WAVES) {
            if let Stage::Done(Ok(linear)) = stage
                && !std::mem::replace(&mut is_done[job.global], true)
            {
                clobbers.learn(job, linear);
            }
        }
    }
    for_each(None, jobs, stages, |_, stage| match stage {
        Stage::Done(linear) => Ok(*linear?),
        _ => unreachable!("the last wave finishes every function"),
    })
}

/// Runs `work` on each job with its input, and gives all results or the first job's error.
fn for_each<'a, I: Send, O: Send>(
    pool: Option<&ThreadPool>,
    jobs: &[Job<'a>],
    inputs: Vec<I>,
    work: impl Fn(&Job<'a>, I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    let inputs = jobs.iter().zip(inputs).collect();
    in_parallel(pool, inputs, |(job, input)| work(job, input).map_err(|error| job.placed(error)))
}

/// Runs `work` on each input, and gives all results or the first input's error.
fn in_parallel<I: Send, O: Send>(
    pool: Option<&ThreadPool>,
    inputs: Vec<I>,
    work: impl Fn(I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    match pool {
        None => inputs.into_iter().map(work).collect(),
        Some(pool) => {
            // Inputs differ too much in size to be handed out several at a time.
            let results: Vec<_> = pool.install(|| inputs.into_par_iter().with_max_len(1).map(&work).collect());
            results.into_iter().collect()
        }
    }
}

/// A pool, unless the calling thread is enough. Without a number in the options, a small module gets fewer threads.
fn thread_pool(jobs: &[Job<'_>], options: &Options) -> Result<Option<ThreadPool>> {
    let worthwhile = || jobs.iter().map(batch::text_bytes).sum::<usize>() / TEXT_BYTES_PER_THREAD;
    let wanted = options.threads.map_or_else(worthwhile, NonZeroUsize::get).min(jobs.len());
    if wanted < 2 || options.print_after_all {
        return Ok(None);
    }
    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = if options.threads.is_some() { wanted } else { wanted.min(cores()) };
    let pool = (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build());
    pool.transpose().map_err(|error| Error::new(format!("cannot start {threads} threads ({error}); try -threads=1")))
}
