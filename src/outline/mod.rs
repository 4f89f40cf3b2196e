//! The outliner: code that several `minsize` functions repeat becomes one routine, which they call or jump to.
//!
//! It works on lines whose forms are chosen, so every size is exact but that of constant pools. The module's
//! instructions become one [`text`], the [`repeats`] in it are found from their ends backwards, a greedy [`choice`]
//! takes those that pay, and [`rewrite`] makes the routines. Before that, [`twins`] folds whole functions.
//!
//! A routine never moves the stack pointer unless it ends its user, so offsets from sp stay right. A linker may put a
//! veneer before any routine, so r12 and the flags are dead wherever one is entered (AAPCS32, "Use of IP by the
//! linker"). Nothing here reads debug information.

mod choice;
mod hazards;
mod order;
mod repeats;
mod rewrite;
mod text;
mod twins;

use thenar_codegen::ir::FunctionFlags;

use crate::callees::is_ordinary;
use crate::finish::Linear;
use crate::generated::predicate;
use crate::pipeline::Job;

/// Code that the outliner has made. Its symbol is `Symbol::Shared` with its index in [`Sharing::routines`].
struct Routine {
    linear: Linear,
    /// The index of a function that uses it, whose subtarget it has.
    user: usize,
    next: Next,
}

/// What must lie directly behind a routine.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    /// Nothing, as it ends in a jump or a return.
    Anything,
    /// The next routine.
    Routine,
    /// The function with this index.
    Function(usize),
}

/// What the outliner adds to a module.
#[derive(Default)]
pub(crate) struct Sharing {
    routines: Vec<Routine>,
    /// Each function that has lost all its code, with the one whose address it takes.
    aliases: Vec<(usize, usize)>,
}

/// Shortens `lines`, which hold the code of `jobs`.
pub(crate) fn share(jobs: &[Job<'_>], lines: &mut [Linear]) -> Sharing {
    let mut members: Vec<usize> = (0..jobs.len()).filter(|&index| takes_part(&jobs[index], &lines[index])).collect();
    let aliases = twins::fold(jobs, lines, &mut members);
    let text = text::Text::new(jobs, lines, &members);
    let repeats = repeats::Repeats::find(&text);
    let choice = choice::choose(&text, &repeats);
    Sharing { routines: rewrite::apply(jobs, lines, &text, &repeats, &choice), aliases }
}

/// Whether the function may give up code, and may have code put before it. One in a group or a section of its own may
/// be discarded, or run from another memory, without the rest.
fn takes_part(job: &Job<'_>, linear: &Linear) -> bool {
    let global = &job.module.globals[job.global];
    job.subtarget.has(predicate::OptMinSize)
        && !job.options.no_outliner
        && !job.subtarget.has(predicate::LongCalls)
        && global.comdat.is_none()
        && global.section.is_none()
        && !job.module.attribute_sets[global.attributes].flags.contains(FunctionFlags::NOOUTLINE)
        && is_ordinary(job, linear)
}
