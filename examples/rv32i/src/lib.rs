//! A small compiler from LLVM IR to a RISC-V RV32I program for Linux. `docs/own-target.md` walks through it.

mod convention;
mod frame;
mod program;

/// What `build.rs` makes of the pattern files.
pub mod generated {
    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{GlobalId, Module};
use thenar_codegen::layout::{self, Layout};
use thenar_codegen::mir::{self, Block, Inst, Origin, PhysReg, RegSet};
use thenar_codegen::tables::{Goal, Machine, Predicates};
use thenar_codegen::{Effort, legalise, prepare, regalloc, select};

use generated::{TABLES, attribute, opcode, reg};

/// The target's answers to what `thenar-codegen` asks: its calling convention, its registers and its branches.
struct Rv32i;

fn units(registers: &[PhysReg]) -> RegSet {
    registers.iter().fold(RegSet::EMPTY, |all, &register| all | TABLES.register(register).units)
}

/// The tables of the one subtarget that there is.
pub fn machine() -> Machine {
    Machine::new(&TABLES, Predicates::default(), Goal::Balance, units(&[reg::zero, reg::ra, reg::sp, reg::gp, reg::tp]))
}

/// An ELF executable that runs the module's `main` and exits with its result.
pub fn compile(module: &Module<'_>) -> Result<Vec<u8>> {
    let machine = machine();
    let defined = module.globals.entries().filter(|(_, global)| global.function().is_some() && global.is_definition());
    let compile =
        |(id, _)| Ok((id, function(module, id, &machine).map_err(|error| error.or_at(module.globals[id].pos))?));
    let functions: Result<Vec<(GlobalId, Layout)>> = defined.map(compile).collect();
    functions.and_then(|functions| program::link(module, &machine, &functions)).map_err(|error| module.locate(error))
}

fn function(module: &Module<'_>, global: GlobalId, machine: &Machine) -> Result<Layout> {
    let body = module.body(global)?;
    let mut lir = legalise::legalise(module, global, &body, machine, &Rv32i)?;
    prepare::prepare(&mut lir, machine, Effort::Full);
    let selected = select::select(lir, machine, &select::Settings::default());
    finish(selected.map_err(|failure| Error::new(format!("no instruction gives `{}`", failure.node)))?, machine)
}

/// Gives a selected function its registers, its frame and its offsets.
pub fn finish(mut function: mir::Function, machine: &Machine) -> Result<Layout> {
    let settings = regalloc::Settings { check: true, ..Default::default() };
    regalloc::allocate(&mut function, machine, &Rv32i, &settings).map_err(|failure| Error::new(failure.message))?;
    frame::insert(&mut function, machine)?;
    Layout::new(layout::linearise(function, machine, &Rv32i)?, machine, &mut Rv32i)
}

impl layout::Target for Rv32i {
    fn jump(&self, to: Block, origin: Origin) -> Inst {
        Inst::new(opcode::J, &[to.0], origin)
    }

    fn invert(&self, branch: &Inst) -> Inst {
        Inst { opcode: attribute::opposite(branch.opcode).expect("every conditional branch has one"), ..*branch }
    }
}
