//! One machine instruction.

use super::{Origin, Reg, Role, Site, SiteId};
use crate::entity::Table;
use crate::tables::{InstInfo, Properties, members};

/// An instruction or pseudo of the pattern files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// The prelude's `RECEIVE`. Register allocation removes it.
    pub const RECEIVE: Opcode = Opcode(0);
    /// The prelude's `LABEL`.
    pub const LABEL: Opcode = Opcode(1);
}

/// A rule of the pattern files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId(pub u16);

impl RuleId {
    /// A pass made the instruction.
    pub const NONE: RuleId = RuleId(u16::MAX);
}

/// A value of the target's `conditions` enum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cond(pub u8);

impl Cond {
    /// No condition. This is used in place of the enum's own `always` value.
    pub const ALWAYS: Cond = Cond(u8::MAX);

    /// The condition that holds exactly when this one does not.
    #[inline]
    pub fn inverse(self) -> Cond {
        debug_assert!(self != Cond::ALWAYS);
        Cond(self.0 ^ 1)
    }
}

/// What is known of a memory access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is a multiple of two to this power.
    pub align_log2: u8,
    /// Volatile or atomic: it is not removed, merged, split or reordered.
    pub volatile: bool,
}

/// The most operands that an instruction has, flags aside.
pub const MAX_OPERANDS: usize = 6;

/// Operands in the order of the record, flags left out, the rest 0. Each is a [`Reg`], a number, a `SymbolId`, a
/// `Block` or a list's mask, as the record says.
pub type Operands = [u32; 6];

/// The place in [`Operands`] that holds a site's index or, before allocation, the register whose value a conditional
/// instruction's output keeps when the condition fails.
pub const EXTRA_OPERAND: usize = MAX_OPERANDS - 1;

/// A machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// Which one it is.
    pub opcode: Opcode,
    /// It has its effect only if the flags satisfy this.
    pub cond: Cond,
    /// The index of its form in the record, once one is chosen.
    pub form: u8,
    /// Of a load or store.
    pub access: Access,
    /// Nothing may come between this instruction and the next.
    pub glued: bool,
    /// The rule that selected it.
    pub rule: RuleId,
    /// The input's instruction that it comes from.
    pub origin: Origin,
    /// Its operands.
    pub ops: Operands,
}

impl Inst {
    /// The value of `form` until one is chosen.
    pub const NO_FORM: u8 = u8::MAX;

    /// An unconditional instruction that no rule selected.
    #[inline]
    pub fn new(opcode: Opcode, operands: &[u32], origin: Origin) -> Inst {
        let mut ops = [0; MAX_OPERANDS];
        ops[..operands.len()].copy_from_slice(operands);
        let (cond, form, access, rule) = (Cond::ALWAYS, Inst::NO_FORM, Access::default(), RuleId::NONE);
        Inst { opcode, cond, form, access, glued: false, rule, origin, ops }
    }

    /// The register operand at `index`.
    #[inline]
    pub fn reg(&self, index: usize) -> Reg {
        Reg(self.ops[index])
    }

    /// The site of an instruction with the `call` property.
    #[inline]
    pub fn site(&self) -> SiteId {
        SiteId(self.ops[EXTRA_OPERAND])
    }

    /// The register operands that it writes.
    #[inline]
    pub fn written(&self, info: &InstInfo) -> impl Iterator<Item = Reg> + '_ {
        members(info.defs).map(|at| self.reg(at))
    }

    /// Before allocation, the operands that it reads as a mask by index: a conditional output reads its other value.
    #[inline]
    pub fn virtual_uses(&self, info: &InstInfo) -> u8 {
        info.uses | u8::from(self.is_conditional() && info.defs != 0) << EXTRA_OPERAND
    }

    /// Before allocation, visits every register that it or its site reads.
    #[inline]
    pub fn for_each_virtual_use(&self, info: &InstInfo, sites: &Table<SiteId, Site<Reg>>, mut visit: impl FnMut(Reg)) {
        members(self.virtual_uses(info)).for_each(|at| visit(self.reg(at)));
        if info.is(Properties::CALL) {
            let operands = sites[self.site()].operands.iter();
            operands.filter(|operand| operand.role == Role::Use).for_each(|operand| visit(operand.value));
        }
    }

    /// Whether it has a condition.
    #[inline]
    pub fn is_conditional(&self) -> bool {
        self.cond != Cond::ALWAYS
    }
}
