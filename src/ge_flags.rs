//! The functions in which selection may bring in instructions that overwrite the GE flags (`patterns/ge_flags.isle`).
//!
//! GE is undefined only across a public interface (AAPCS32, "Core registers"). So in a module where anything reads it,
//! it may also pass into and out of the functions that are not public.

use thenar_codegen::entity::Table;
use thenar_codegen::ir::{Body, Callee, GlobalId, Intrinsic, Module};

use crate::abi::{instruction_named_after, reads_status_register};
use crate::generated::attribute;

/// What a function has to do with GE.
#[derive(Clone, Copy, Default)]
struct Uses {
    reads: bool,
    /// It calls a function that is not public.
    calls_within: bool,
}

/// For each global, whether it is a function that may overwrite GE wherever it likes.
pub(crate) fn may_overwrite(module: &Module<'_>) -> Table<GlobalId, bool> {
    // A body that cannot be read gets its error when it is compiled.
    let of_global = |global| module.body(global).map_or(Uses::default(), |body| uses(module, &body));
    let uses: Table<GlobalId, Uses> = module.globals.keys().map(of_global).collect();
    let anything_reads = !module.asm.is_empty() || uses.iter().any(|uses| uses.reads);
    let is_free = |(global, uses): (GlobalId, &Uses)| {
        !(uses.reads || anything_reads && (uses.calls_within || module.globals[global].linkage.is_local()))
    };
    uses.entries().map(is_free).collect()
}

fn uses(module: &Module<'_>, body: &Body) -> Uses {
    let mut uses = Uses::default();
    for inst in body.insts.iter() {
        match inst.op.call().map(|call| body.calls[call].callee) {
            Some(Callee::Asm(_)) => uses.reads = true,
            Some(Callee::Intrinsic(Intrinsic::ReadRegister | Intrinsic::ReadVolatileRegister, _)) => {
                uses.reads |= reads_status_register(module, body.args(inst)[0]);
            }
            Some(Callee::Intrinsic(Intrinsic::Other, declaration)) => {
                uses.reads |=
                    instruction_named_after(&module.globals[declaration].name).is_some_and(attribute::reads_ge);
            }
            Some(Callee::Direct(callee)) => uses.calls_within |= module.globals[callee].linkage.is_local(),
            _ => {}
        }
    }
    uses
}
