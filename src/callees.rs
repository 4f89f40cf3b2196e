//! What a `minsize` module knows of its own functions as callees: which registers each leaves alone.
//!
//! Functions are allocated in waves, callees first, and a call of a function from an earlier wave overwrites only what
//! that function's code does. The waves follow from the calls alone, so they are the same on any number of threads.

use thenar_codegen::entity::Table;
use thenar_codegen::ir::{FunctionFlags, Global, GlobalId, Linkage};
use thenar_codegen::liveness::Effects;
use thenar_codegen::mir::{Exit, Function, Inst, Opcode, Place, RegSet, Resources, SiteKind, Symbol, SymbolId};
use thenar_codegen::tables::Properties;

use crate::finish::Linear;
use crate::frame::unit;
use crate::generated::{TABLES, opcode, reg};
use crate::options::OptLevel;
use crate::pipeline::Job;

/// Functions with these attributes have rules of their own for entry, exit or scratch registers.
const SPECIAL_FUNCTIONS: [&str; 4] =
    ["interrupt", "cmse_nonsecure_entry", "patchable-function-entry", "patchable-function-prefix"];

/// What any call overwrites. A linker's veneer may use r12.
const ALWAYS_LOST: RegSet = RegSet(unit(reg::r12).0 | unit(reg::lr).0);

/// For each global, the registers that a call of it may overwrite.
pub(crate) struct Clobbers(Table<GlobalId, RegSet>);

impl Clobbers {
    /// Nothing is known of any of `globals` globals.
    pub fn unknown(globals: usize) -> Clobbers {
        Clobbers(Table::filled(RegSet::ALL, globals))
    }

    /// Notes what the code of a function writes.
    pub fn learn(&mut self, job: &Job<'_>, linear: &Linear) {
        if !is_final(&job.module.globals[job.global]) || !is_ordinary(job, linear) {
            return;
        }
        let writes = |inst: &Inst| match inst.opcode {
            opcode::TAILCALL | opcode::TAILCALLr => self.of_call(&linear.line.resources, inst),
            _ => Effects::of(&job.subtarget.machine, &linear.line.sites, inst).writes,
        };
        self.0[job.global] = linear.line.insts.iter().map(writes).fold(ALWAYS_LOST, |all, writes| all | writes);
    }

    fn of_call(&self, resources: &Resources, call: &Inst) -> RegSet {
        callee(resources, call).map_or(RegSet::ALL, |callee| self.0[callee])
    }

    /// Takes from each call in `function`, which is not yet allocated, the registers that its callee leaves alone.
    pub fn narrow(&self, function: &mut Function) {
        for &block in &function.order {
            let data = &function.blocks[block];
            // An unwinder restores only the callee-saved registers.
            let insts = &data.insts[..data.insts.len() - usize::from(data.exit == Exit::Site)];
            for (at, call) in insts.iter().enumerate().filter(|(_, inst)| inst.opcode == opcode::BL) {
                let mut lost = self.of_call(&function.resources, call);
                if let Some(receive) = insts.get(at + 1).filter(|next| next.opcode == Opcode::RECEIVE) {
                    for result in &function.sites[receive.site()].operands {
                        let Place::Fixed(register) = result.place else { continue };
                        lost |= TABLES.register(register).units;
                    }
                }
                function.sites[call.site()].clobbers &= lost;
            }
        }
    }
}

/// The global that an instruction calls or jumps to.
pub(crate) fn callee(resources: &Resources, inst: &Inst) -> Option<GlobalId> {
    let direct = matches!(inst.opcode, opcode::BL | opcode::TAILCALL);
    match direct.then(|| resources.symbols[SymbolId(inst.ops[0])]).filter(|reference| reference.addend == 0)?.symbol {
        Symbol::Global(index) => Some(GlobalId(index)),
        _ => None,
    }
}

/// Whether `function` calls only what `is_done`.
pub(crate) fn calls_only(function: &Function, is_done: impl Fn(GlobalId) -> bool) -> bool {
    let insts = function.order.iter().flat_map(|&block| &function.blocks[block].insts);
    let is_call = |inst: &&Inst| {
        !matches!(inst.opcode, opcode::RET | Opcode::RECEIVE) && TABLES.info(inst.opcode).is(Properties::CALL)
    };
    insts.filter(is_call).all(|call| callee(&function.resources, call).is_some_and(&is_done))
}

/// Whether every call of `global` runs this module's code for it.
pub(crate) fn is_final(global: &Global<'_>) -> bool {
    global.dso_local
        && global.comdat.is_none()
        && matches!(global.linkage, Linkage::Private | Linkage::Internal | Linkage::External)
}

/// Whether the function is optimised, and its line shows all that it does.
pub(crate) fn is_ordinary(job: &Job<'_>, linear: &Linear) -> bool {
    let attributes = &job.module.attribute_sets[job.module.globals[job.global].attributes];
    job.options.level != OptLevel::O0
        && !attributes.flags.contains(FunctionFlags::OPTNONE)
        && !attributes.flags.contains(FunctionFlags::NAKED)
        && SPECIAL_FUNCTIONS.iter().all(|key| attributes.get(key).is_none())
        && linear.line.resources.landing_pads.is_empty()
        && !linear.line.resources.returns_twice
        && !linear.line.sites.iter().any(|site| matches!(site.kind, SiteKind::Target(_)))
}
