//! Takes several functions through each pass together.
//!
//! The code of all passes is larger than a processor's near caches, and the data of a small function is not. So it is
//! quicker to keep a pass warm for several functions than a function for several passes.

use thenar_codegen::error::Result;
use thenar_codegen::ir::BodySource;
use thenar_codegen::object::CompiledFunction;

use crate::module::body;
use crate::options::Pass;
use crate::pipeline::{Job, Progress};

/// The IR text of one batch, unless one function has more.
const BATCH_BYTES: usize = 384 << 10;
/// Several threads get at least so many batches each, so that they end at about the same time.
const BATCHES_PER_THREAD: usize = 16;
/// About how much text an instruction takes, for bodies that have none.
const TEXT_BYTES_PER_INSTRUCTION: usize = 60;

/// How much work a job is, in bytes of IR text.
pub(crate) fn text_bytes(job: &Job<'_>) -> usize {
    match body(&job.module.globals[job.global]) {
        Some(BodySource::Text { blocks, .. }) => blocks.range().len(),
        Some(BodySource::Ready(body)) => body.insts.len() * TEXT_BYTES_PER_INSTRUCTION,
        None => 0,
    }
}

/// Cuts `jobs` into batches. Functions that are printed after each pass stay apart.
pub(crate) fn cut<'j, 'a>(jobs: &'j [Job<'a>], threads: usize) -> Vec<&'j [Job<'a>]> {
    let least_count = if threads > 1 { threads * BATCHES_PER_THREAD } else { 1 };
    let most = BATCH_BYTES.min(jobs.iter().map(text_bytes).sum::<usize>() / least_count);
    let mut bytes = jobs.first().map_or(0, text_bytes);
    let fits = |_: &Job<'_>, next: &Job<'_>| {
        let is_joined = bytes + text_bytes(next) <= most && !next.options.print_after_all;
        bytes = text_bytes(next) + if is_joined { bytes } else { 0 };
        is_joined
    };
    jobs.chunk_by(fits).collect()
}

/// Compiles one batch. It fails with the error of its first function that has one, in whichever pass.
pub(crate) fn compile(jobs: &[Job<'_>]) -> Result<Vec<CompiledFunction>> {
    let bodies = jobs.iter().map(Job::read).collect();
    let lowered = each(jobs, bodies, Job::legalise);
    let prepared = each(jobs, lowered, |job, lowered| Ok(job.prepare(lowered)));
    let mut selected = each(jobs, prepared, Job::choose_instructions);
    for pass in [Pass::Regalloc, Pass::BeforeFrame, Pass::Frame, Pass::Expand, Pass::AfterFrame] {
        for outcome in &mut selected {
            if let Err(error) = outcome.as_mut().map_or(Ok(()), |progress| progress.run(pass)) {
                *outcome = Err(error);
            }
        }
    }
    let lines = each(jobs, selected, |_, progress| Progress::linearise(progress));
    let compiled = |(job, line): (&Job<'_>, Result<_>)| {
        line.and_then(|line| job.assemble(line)).map(|code| job.compiled(code)).map_err(|error| job.placed(error))
    };
    jobs.iter().zip(lines).map(compiled).collect()
}

/// Runs `pass` on each function that has not failed.
fn each<'a, I, O>(jobs: &[Job<'a>], inputs: Vec<Result<I>>, pass: impl Fn(&Job<'a>, I) -> Result<O>) -> Vec<Result<O>> {
    jobs.iter().zip(inputs).map(|(job, input)| pass(job, input?)).collect()
}
