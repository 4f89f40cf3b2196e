//! Runs a target's `test` blocks and measures which of its rules tests select, with the target's generated selector.
//!
//! The [`Model`] must be that of the files from which the target's tables were generated.

mod coverage;
mod function;
mod witness;

use thenar_codegen::mir::{self, Opcode, PhysReg};
use thenar_codegen::select::{self, Settings};
use thenar_codegen::tables::{Machine, Predicate, Predicates, Properties};

use crate::diagnostic::Diagnostic;
use crate::model::{Logic, Model, Subtarget, Test, name_of};
pub use coverage::{Coverage, Selected, coverage};

/// What tests need of a target beside its patterns.
pub trait Target {
    /// The machine with these features and settings.
    fn machine(&self, predicates: Predicates) -> Machine;

    /// Registers that do not overlap, in which a function may take its arguments and give its results: six of each bank.
    fn argument_registers(&self) -> Vec<PhysReg>;

    /// Takes a selected function the rest of the way: allocates it with the checker on, and encodes it.
    fn finish(&self, function: mir::Function, machine: Machine, core: &str) -> Result<(), String>;
}

fn machine(target: &dyn Target, subtarget: &Subtarget) -> Machine {
    let mut predicates = Predicates::default();
    subtarget.features.iter().chain(&subtarget.chosen).for_each(|&id| predicates.set(Predicate(id as u16), true));
    target.machine(predicates)
}

/// The instructions of a selected function, those without a place first.
fn instructions(function: &mir::Function) -> impl Iterator<Item = &mir::Inst> {
    function.constants.iter().chain(function.order.iter().flat_map(|&block| &function.blocks[block].insts))
}

/// Runs every case of every `test` block. The error is a report of those that fail.
pub fn run(model: &Model, target: &dyn Target) -> Result<(), String> {
    let failures = model.tests.iter().filter_map(|test| {
        let message = run_case(model, target, test).err()?;
        Some(Diagnostic::new(test.span, format!("`{}` fails: {message}", test.name)).render(&model.sources) + "\n\n")
    });
    let report: String = failures.collect();
    if report.is_empty() { Ok(()) } else { Err(report) }
}

/// Gives the rules that the case selects.
fn run_case(model: &Model, target: &dyn Target, test: &Test) -> Result<Vec<mir::RuleId>, String> {
    let (subtargets, goal) = (model.subtargets(), Logic::All(test.with.iter().copied().map(Logic::Is).collect()));
    let subtarget = subtargets.satisfying(&goal).find(|subtarget| subtarget.core == test.core);
    let machine = machine(target, &subtarget.ok_or("its core cannot satisfy what follows `with`")?);
    let plain = witness::Witness::plain(test.variables.len());
    let function = function::build(model, &machine, target, &test.pattern, &plain)?;
    let unselectable = |failure: select::Unselectable| format!("no instruction gives `{}`", failure.node);
    let mut rules = select::trace(&function, &machine, &Settings::default()).map_err(unselectable)?.applied;
    let selected = select::select(function, &machine, &Settings::default()).map_err(unselectable)?;
    let is_scaffold = |opcode: Opcode| opcode == Opcode::RECEIVE || machine.info(opcode).is(Properties::RETURNS);
    let found: Vec<usize> =
        instructions(&selected).map(|it| it.opcode).filter(|&it| !is_scaffold(it)).map(|it| it.0.into()).collect();
    if found != test.expected {
        let names = Vec::from_iter(found.iter().map(|&id| name_of(&model.instructions, id))).join(", ");
        return Err(format!("it gives {}", if found.is_empty() { "no instruction" } else { &names }));
    }
    rules.extend(instructions(&selected).map(|inst| inst.rule));
    target.finish(selected, machine, &test.core).map(|()| rules)
}
