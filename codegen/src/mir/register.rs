//! Registers, and sets of them.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};

use super::Slot;

/// A physical register: its position among all banks, in the order of their declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhysReg(pub u8);

/// A register operand: physical, virtual, or a stack slot's address until the frame is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

impl Reg {
    const FIRST_VIRTUAL: u32 = 1 << 8;
    const FIRST_SLOT: u32 = 1 << 31;
    /// No register.
    pub const NONE: Reg = Reg(u32::MAX);

    /// The virtual register numbered `index`.
    #[inline]
    pub const fn virtual_register(index: usize) -> Reg {
        Reg(Self::FIRST_VIRTUAL + index as u32)
    }

    /// The address of `slot`.
    #[inline]
    pub const fn slot_base(slot: Slot) -> Reg {
        Reg(Self::FIRST_SLOT + slot.0)
    }

    /// Its number, if it is virtual.
    #[inline]
    pub fn virtual_index(self) -> Option<usize> {
        (Self::FIRST_VIRTUAL..Self::FIRST_SLOT).contains(&self.0).then(|| (self.0 - Self::FIRST_VIRTUAL) as usize)
    }

    /// The register, if it is physical.
    #[inline]
    pub fn physical(self) -> Option<PhysReg> {
        (self.0 < Self::FIRST_VIRTUAL).then_some(PhysReg(self.0 as u8))
    }

    /// The slot, if it stands for one's address.
    #[inline]
    pub fn slot(self) -> Option<Slot> {
        (self.0 >= Self::FIRST_SLOT && self != Self::NONE).then(|| Slot(self.0 - Self::FIRST_SLOT))
    }
}

impl From<PhysReg> for Reg {
    #[inline]
    fn from(register: PhysReg) -> Reg {
        Reg(register.0.into())
    }
}

/// A set of register units. A unit is a register that no smaller one overlaps; they are numbered through the banks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegSet(pub u64);

impl RegSet {
    /// No unit.
    pub const EMPTY: RegSet = RegSet(0);
    /// Every unit.
    pub const ALL: RegSet = RegSet(u64::MAX);

    /// Whether it has no unit.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the two share a unit.
    #[inline]
    pub const fn meets(self, other: RegSet) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether it has every unit of `other`.
    #[inline]
    pub const fn contains(self, other: RegSet) -> bool {
        self.0 & other.0 == other.0
    }

    /// The numbers of its units, lowest first.
    #[inline]
    pub fn units(self) -> impl Iterator<Item = usize> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let unit = (rest != 0).then(|| rest.trailing_zeros() as usize);
            rest &= rest.wrapping_sub(1);
            unit
        })
    }
}

macro_rules! set_operator {
    ($binary:ident $method:ident $assign:ident $assign_method:ident) => {
        impl $binary for RegSet {
            type Output = RegSet;
            #[inline]
            fn $method(self, other: RegSet) -> RegSet {
                RegSet(self.0.$method(other.0))
            }
        }

        impl $assign for RegSet {
            #[inline]
            fn $assign_method(&mut self, other: RegSet) {
                self.0.$assign_method(other.0);
            }
        }
    };
}
set_operator!(BitAnd bitand BitAndAssign bitand_assign);
set_operator!(BitOr bitor BitOrAssign bitor_assign);

impl Not for RegSet {
    type Output = RegSet;
    #[inline]
    fn not(self) -> RegSet {
        RegSet(!self.0)
    }
}
