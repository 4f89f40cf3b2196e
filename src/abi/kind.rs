//! Functions and calls that keep another contract than the procedure call standard's: exception handlers, and the two
//! crossings of Armv8-M's security boundary ("Armv8-M Security Extensions: Requirements on Development Tools").

use smallvec::SmallVec;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{AttributeSet, ParamFlags, TailKind};
use thenar_codegen::legalise::{Builder, CallSite, Destination, Location, Signature, Typed};
use thenar_codegen::lir::{self, op};
use thenar_codegen::mir::{RegSet, SlotKind};

use super::{Arm, units};
use crate::generated::{node, predicate, reg};
use crate::subtarget::Subtarget;

/// A linker makes a gateway for each function that also has its name with this in front.
pub const SECURE_ENTRY_PREFIX: &str = "__acle_se_";

/// The values of `interrupt`, and by how many bytes lr lies past the instruction to return to on the A and R profiles.
const EXCEPTIONS: [(&str, u32); 6] = [("", 4), ("IRQ", 4), ("FIQ", 4), ("ABORT", 4), ("SWI", 0), ("UNDEF", 0)];

/// How a function is entered and left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionKind {
    /// What stands for a return.
    pub returns: Return,
    /// The registers that it must preserve, beyond those of any function.
    pub preserves: RegSet,
    /// It preserves the floating-point unit's status too.
    pub preserves_float_status: bool,
}

/// The ways back to a caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Return {
    /// To lr. On the M profile that also ends a handler.
    #[default]
    Plain,
    /// From an exception of the A and R profiles, to so many bytes before lr.
    FromException(u32),
    /// To a caller that may be non-secure.
    FromSecure,
}

impl FunctionKind {
    /// The kind that `attributes` ask for.
    pub fn of(attributes: &AttributeSet<'_>, subtarget: &Subtarget) -> Result<FunctionKind> {
        let mut kind = FunctionKind::default();
        if let Some(name) = attributes.get("interrupt") {
            let known = EXCEPTIONS.iter().find(|row| row.0 == name);
            let &(_, offset) = known.ok_or_else(|| Error::new(format!("`{name}` is no kind of interrupt")))?;
            // The M profile stacks the argument registers itself, and FIQ mode has an r12 of its own.
            if !subtarget.has(predicate::IsMClass) {
                kind.returns = Return::FromException(offset);
                kind.preserves = units(&[reg::r0, reg::r1, reg::r2, reg::r3]);
                kind.preserves |= if name == "FIQ" { RegSet::EMPTY } else { units(&[reg::r12]) };
            }
            if attributes.get("save-fp").is_some() && subtarget.has(predicate::HasFPRegs) {
                kind.preserves |= FLOAT_REGISTERS;
                kind.preserves_float_status = true;
            }
        }
        if attributes.get("cmse_nonsecure_entry").is_some() {
            need_security_extension(subtarget)?;
            kind.returns = Return::FromSecure;
        }
        Ok(kind)
    }

    /// Whether a callee can return in this function's place.
    pub(super) fn allows_jump(&self) -> bool {
        *self == FunctionKind::default()
    }

    /// Refuses what the legalised function cannot do as this kind.
    pub(super) fn check(&self, function: &lir::Function) -> Result<()> {
        let reads_stack = || function.resources.slots.iter().any(|slot| slot.kind == SlotKind::Incoming);
        match self.returns {
            Return::FromSecure if reads_stack() => {
                Err(Error::new("a secure entry function cannot take arguments on the stack"))
            }
            _ => Ok(()),
        }
    }
}

/// The units of s0-s31 and d16-d31.
const FLOAT_REGISTERS: RegSet = RegSet(u64::MAX << reg::s0.0);

fn need_security_extension(subtarget: &Subtarget) -> Result<()> {
    match subtarget.has(predicate::Has8MSecExt) {
        true => Ok(()),
        false => Err(Error::new("secure entry functions and non-secure calls need Armv8-M's security extension")),
    }
}

impl Arm<'_> {
    /// A call of a function that cannot be trusted, not even to extend its result.
    pub(super) fn call_non_secure(&self, builder: &Builder, site: &CallSite) -> Result<Typed> {
        need_security_extension(self.subtarget)?;
        let params: SmallVec<_, 4> = site.args.iter().map(|arg| (arg.value.ty, arg.attributes)).collect();
        let CallSite { convention, variadic_after, .. } = *site;
        let arguments = self.place_arguments(builder, &Signature { convention, params: &params, variadic_after });
        let floats = self.uses_float_registers(convention, variadic_after.is_some());
        let Some(result) = self.place_result(builder, floats, site.result).filter(|_| arguments.stack_bytes == 0)
        else {
            return Err(Error::new("a non-secure call must pass its arguments and its result in registers"));
        };
        if site.tail == Some(TailKind::MustTail) {
            return Err(Error::new("a non-secure call cannot be made a jump"));
        }
        let site = CallSite { tail: None, result_flags: ParamFlags::NONE, ..*site };
        Ok(builder.call_through(&site, |destination, site| {
            let address = match destination {
                Destination::Symbol(callee) => builder.address(callee, 0),
                Destination::Address(callee) => callee,
            };
            let is_float = |location: &_| matches!(*location, Location::Register(register) if register.0 >= reg::s0.0);
            let passes_floats = units(&result).meets(FLOAT_REGISTERS) || arguments.locations.iter().any(is_float);
            let call = if passes_floats { node::ARMcall_non_secure_floats } else { node::ARMcall_non_secure };
            // It is the cleared lowest bit that makes BLXNS change the state.
            builder.emit_site(call, 0, &[builder.binary(op::AND, address, builder.constant(!1))], site)
        }))
    }
}
