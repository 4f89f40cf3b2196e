//! Register allocation, priced in the goal's own bytes and cycles.
//!
//! 1. [`mentions`] numbers the instructions and notes what each asks of each value.
//! 2. [`ranges`] finds where each value is live.
//! 3. [`bundles`] joins values that edges and ties want in one place, and prices each bundle's choices.
//! 4. [`assign`] gives whole bundles registers, the most valuable first, then trades where that lowers the total.
//!    [`congestion`] takes registers back from those that only pass through a hot loop.
//! 5. A bundle without a register lives in a slot, or is a constant that can be computed again. [`spill`] finds a
//!    register for each of its mentions, and [`cache`] keeps it in one between mentions wherever one is free.
//! 6. [`rewrite`] puts the registers in, and [`moves`] orders the copies, stores and loads that join the pieces.
//!
//! Calls, returns and edges take their operands from anywhere by one parallel move, so fixed registers constrain no
//! value: they are only wishes.

mod assign;
mod bundles;
mod cache;
mod check;
mod clobbers;
mod congestion;
mod mentions;
mod moves;
mod occupancy;
mod ranges;
mod rewrite;
mod slots;
mod spill;

use crate::mir::{Function, Origin, PhysReg, RegSet};
use crate::tables::{Goal, Machine, Registers, ValueType};
use crate::{Effort, entity};

entity!(
    /// A virtual register, by its number.
    Value,
    "%"
);

/// A place in the numbered code. Step `n` reads at `2n` and writes at `2n + 1`; a step is an instruction or the start
/// of a block.
type Point = u32;

/// How to allocate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How hard to try.
    pub effort: Effort,
    /// Proves afterwards that every instruction reads the values that it read before.
    pub check: bool,
}

/// The function cannot be allocated, or the check failed.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The instruction.
    pub origin: Origin,
    /// What went wrong.
    pub message: String,
}

/// What all stages consult.
struct Context<'a> {
    machine: &'a Machine,
    target: &'a dyn Registers,
    effort: Effort,
    /// For words, singles and doubles: the registers in the order of preference, and all their units.
    banks: [(Vec<(PhysReg, RegSet)>, RegSet); 3],
    callee_saved: RegSet,
    rates: Rates,
}

/// What a goal pays for a byte and for a cycle.
#[derive(Clone, Copy)]
struct Rates {
    byte: f32,
    cycle: f32,
    /// A loop counts as running no more often than this.
    most_frequent: f32,
}

impl<'a> Context<'a> {
    fn new(machine: &'a Machine, target: &'a dyn Registers, effort: Effort, types: &[ValueType]) -> Self {
        let has_floats = types.iter().any(|&ty| ty != ValueType::I32);
        let banks = [ValueType::I32, ValueType::F32, ValueType::F64].map(|ty| {
            let order = if has_floats || ty == ValueType::I32 { target.allocation_order(ty) } else { &[] };
            let order = order.iter().map(|&register| (register, machine.units(register.into())));
            let order: Vec<_> = order.collect();
            let all = order.iter().fold(RegSet::EMPTY, |all, &(_, units)| all | units);
            (order, all)
        });
        let rates = match machine.goal {
            Goal::Size => Rates { byte: 1.0, cycle: 0.02, most_frequent: 16.0 },
            Goal::Balance => Rates { byte: 1.0, cycle: 0.25, most_frequent: f32::INFINITY },
            Goal::Speed => Rates { byte: 0.04, cycle: 1.0, most_frequent: f32::INFINITY },
        };
        Context { machine, target, effort, banks, callee_saved: target.callee_saved(), rates }
    }

    #[inline]
    fn bank(&self, ty: ValueType) -> &(Vec<(PhysReg, RegSet)>, RegSet) {
        &self.banks[usize::from(ty == ValueType::F32) + 2 * usize::from(ty == ValueType::F64)]
    }

    /// The registers of a type that lie within `allowed`, in the order of preference.
    #[inline]
    fn registers(&self, ty: ValueType, allowed: RegSet) -> impl Iterator<Item = (PhysReg, RegSet)> + '_ {
        self.bank(ty).0.iter().copied().filter(move |&(_, units)| allowed.contains(units))
    }

    #[inline]
    fn units(&self, register: PhysReg) -> RegSet {
        self.machine.units(register.into())
    }

    /// The cost of so many bytes that take so many cycles, in a place that runs `frequency` times.
    #[inline]
    fn cost(&self, bytes: f32, cycles: f32, frequency: f32) -> f32 {
        let Rates { byte, cycle, most_frequent } = self.rates;
        bytes * byte + cycles * if frequency < most_frequent { frequency } else { most_frequent } * cycle
    }

    /// The cost of starting to use a register, beside those in `used`.
    #[inline]
    fn cost_to_save(&self, register: PhysReg, units: RegSet, used: RegSet) -> f32 {
        if !self.callee_saved.meets(units) || used.contains(units) {
            return 0.0;
        }
        self.cost(self.target.bytes_to_save(register, used) as f32, 2.0, 1.0)
    }
}

/// Replaces the virtual registers of `function` by physical ones.
pub fn allocate(
    function: &mut Function,
    machine: &Machine,
    target: &dyn Registers,
    settings: &Settings,
) -> Result<(), Failure> {
    let context = Context::new(machine, target, settings.effort, &function.types);
    let (code, ties) = mentions::Code::new(function, &context);
    let ranges = ranges::find(&code, function);
    let bundles = bundles::Bundles::new(&code, ranges, function, &context);
    let mut allocation = assign::assign(&code, bundles, &context);
    if machine.goal != Goal::Size && settings.effort == Effort::Full {
        congestion::relieve(&mut allocation);
    }
    spill::place_mentions(&mut allocation, function)?;
    cache::keep_in_registers(&mut allocation, function);
    rewrite::rewrite(function, &allocation, &ties, settings.check)
}
