//! Proofs of a target's rules, expansions and exchanges, by z3.
//!
//! Each becomes a claim about a formula (`rule`, `expansion`), from the meanings of its nodes and instructions
//! (`semantics`), and is then decided (`proof`). Only a finished proof is remembered, under a hash of all that it says.

mod claim;
mod execution;
mod expansion;
mod formula;
mod proof;
mod report;
mod rule;
mod semantics;
mod solver;

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::model::*;
use crate::source::Span;
use claim::Claim;
pub use execution::{Behaviour, Execution};
pub use report::{Finding, Report, Subject, Verdict};
use semantics::Stated;
use solver::Solver;

/// The work that z3 may spend on one question, in its own units.
pub const DEFAULT_LIMIT: u32 = 200_000_000;

/// The code that decides claims. A change to it makes every remembered proof stale.
const PROVER: [&str; 4] = [
    include_str!("formula.rs"),
    include_str!("proof.rs"),
    include_str!("solver.rs"),
    include_str!("../model/expression.rs"),
];

/// How to verify.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The folder in which finished proofs are remembered.
    pub cache: Option<PathBuf>,
    /// The work that z3 may spend on one question.
    pub limit: u32,
}

/// A claim that is yet to be stated.
struct Task<'m> {
    subject: Subject,
    name: &'m str,
    span: Span,
    state: Box<dyn Fn() -> Stated<Claim<'m>> + Sync + 'm>,
}

fn tasks(model: &Model) -> Vec<Task<'_>> {
    let mut tasks = Vec::new();
    for (name, it) in &model.rules {
        let subject = if it.is_plain { Subject::PlainRule } else { Subject::Rule };
        tasks.push(Task { subject, name, span: it.span, state: Box::new(move || rule::rule(model, it)) });
    }
    for (id, (name, record)) in model.instructions.iter().enumerate().filter(|it| it.1.1.is(Property::Pseudo)) {
        for index in 0..record.expansions.len().max(record.meanings.len().min(1)) {
            let span = record.expansions.get(index).map_or(record.span, |expansion| expansion.span);
            let state = Box::new(move || expansion::expansion(model, id, index));
            tasks.push(Task { subject: Subject::Expansion, name, span, state });
        }
    }
    for (id, (name, node)) in model.nodes.iter().enumerate() {
        if node.commutative && !node.meaning.is_empty() {
            let state = Box::new(move || rule::commutative_node(model, id));
            tasks.push(Task { subject: Subject::Exchange, name, span: node.span, state });
        }
    }
    for (id, (name, record)) in model.instructions.iter().enumerate() {
        if let Some(exchanged) = record.commutes {
            let state = Box::new(move || rule::commuting_instruction(model, id, exchanged));
            tasks.push(Task { subject: Subject::Exchange, name, span: record.span, state });
        }
    }
    tasks
}

/// Decides the claims whose names are `wanted`, on all cores. An error is one of z3 or of the cache, not of a claim.
pub fn verify(model: &Model, settings: &Settings, wanted: &(dyn Fn(&str) -> bool + Sync)) -> io::Result<Report> {
    let prover = Sha256::new_with_prefix(PROVER.concat());
    let cache_error = |error: io::Error| io::Error::other(format!("cannot write the cache of proofs: {error}"));
    settings.cache.iter().try_for_each(std::fs::create_dir_all).map_err(cache_error)?;
    let idle: Mutex<Vec<Solver>> = Mutex::default();
    let idle = || idle.lock().expect("nothing panics while it holds the lock");

    let decide = |claim: Claim| -> io::Result<Verdict> {
        let hash = prover.clone().chain_update(proof::content(&claim)).finalize();
        let entry = settings
            .cache
            .as_ref()
            .map(|cache| cache.join(String::from_iter(hash.iter().map(|byte| format!("{byte:02x}")))));
        if entry.as_ref().is_some_and(|entry| entry.is_file()) {
            return Ok(Verdict::Proved);
        }
        let spare = idle().pop();
        let mut solver = spare.map_or_else(|| Solver::start(settings.limit), Ok)?;
        let verdict = proof::decide(&claim, &mut solver)?;
        idle().push(solver);
        if let (Verdict::Proved, Some(entry)) = (&verdict, entry) {
            std::fs::write(entry, "").map_err(cache_error)?;
        }
        Ok(verdict)
    };
    let find = |task: &Task| {
        let verdict = (task.state)().map_or_else(Ok, decide);
        let verdict = verdict.map_err(|error| io::Error::other(format!("while proving `{}`: {error}", task.name)))?;
        let (file, line) = model.sources.line(task.span);
        Ok(Finding {
            subject: task.subject,
            name: task.name.to_owned(),
            place: format!("{}:{line}", file.path),
            verdict,
        })
    };
    let tasks = tasks(model);
    let findings = tasks.par_iter().with_max_len(1).filter(|task| wanted(task.name)).map(find);
    Ok(Report { findings: findings.collect::<io::Result<_>>()? })
}
