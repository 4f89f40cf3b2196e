//! Puts the chosen registers into the code, with the moves that join them.
//!
//! A spilled value is stored where it is written, unless nothing ever reads its slot.

use smallvec::SmallVec;

use super::assign::Allocation;
use super::bundles::BundleId;
use super::cache::piece_at;
use super::check::{Event, Trace};
use super::mentions::{Ties, value_of};
use super::moves::{self, Location, Move, Sink};
use super::{Failure, Point, Value, slots};
use crate::cfg::Groups;
use crate::entity::{Entity, Table};
use crate::mir::*;
use crate::tables::{InstInfo, Properties, ValueType, members};

/// Room in a block for what later passes add, such as a jump.
const SPARE_INSTRUCTIONS: usize = 2;

struct Rewriter<'a> {
    allocation: &'a Allocation<'a>,
    /// By point: the values that enter a register there from their slot or by being computed.
    loads: Groups<(Value, PhysReg)>,
    is_stored: Table<Value, bool>,
    slots: Table<BundleId, Slot>,
    ties: &'a [(Point, Ties)],
    /// What the instruction that ends a block wrote, which can only be stored on the edges.
    late_stores: rustc_hash::FxHashMap<Block, SmallVec<Value, 2>>,
    /// Where the output's current group of instructions with live flags starts, once it has.
    flags_start: usize,
    moves: Vec<Move>,
    out: Output<'a>,
}

/// The code of the block or edge being written.
struct Output<'a> {
    allocation: &'a Allocation<'a>,
    constants: Vec<Inst>,
    slots: Table<Slot, SlotData>,
    used: RegSet,
    origin: Origin,
    insts: Vec<Inst>,
    trace: Option<Trace>,
}

impl Sink for Output<'_> {
    fn step(&mut self, step: Move) {
        let (target, origin) = (self.allocation.context.target, self.origin);
        self.insts.push(match (step.to, step.from) {
            (Location::Register(to), Location::Register(from)) => target.copy(to, from, origin),
            (Location::Register(to), Location::Slot(from)) => target.reload(to, from, origin),
            (Location::Slot(to), Location::Register(from)) => target.spill(to, from, origin),
            (Location::Register(to), Location::Constant(value)) => {
                let index = self.allocation.code.constants[value].expect("only a constant is located so");
                let mut inst = Inst { origin, ..self.constants[index as usize] };
                inst.ops[0] = Reg::from(to).0;
                inst
            }
            _ => unreachable!("one end of an ordered move is a register"),
        });
        self.note(|| Event::Move(step.to, step.from));
    }

    fn temporary_slot(&mut self, ty: ValueType) -> Slot {
        self.slots.add(slots::spill_slot(ty))
    }

    fn used(&mut self) -> &mut RegSet {
        &mut self.used
    }
}

impl Output<'_> {
    #[inline]
    fn note(&mut self, event: impl FnOnce() -> Event) {
        if let Some(trace) = &mut self.trace {
            trace.push(event());
        }
    }
}

pub(super) fn rewrite(
    function: &mut Function,
    allocation: &Allocation<'_>,
    ties: &[(Point, Ties)],
    check: bool,
) -> Result<(), Failure> {
    let is_stored = slots::stored_values(allocation, function);
    let slots = slots::share(allocation, &is_stored, &mut function.resources);
    let out = Output {
        allocation,
        trace: check.then(|| Trace::new(function)),
        constants: std::mem::take(&mut function.constants),
        slots: std::mem::take(&mut function.resources.slots),
        used: allocation.used,
        origin: Origin(0),
        insts: Vec::with_capacity(USUAL_BLOCK),
    };
    let (loads, late_stores, moves) = (loads(allocation), Default::default(), Vec::new());
    let mut rewriter = Rewriter { allocation, loads, is_stored, slots, ties, late_stores, flags_start: 0, moves, out };
    let order = Vec::with_capacity(function.order.len() * 3 / 2);
    for block in std::mem::replace(&mut function.order, order) {
        function.order.push(block);
        rewriter.block(function, block);
    }
    for block in function.blocks.iter_mut() {
        block.params.clear();
        block.edges.iter_mut().for_each(|edge| edge.args.clear());
    }
    function.resources.slots = rewriter.out.slots;
    function.types.clear();
    rewriter.out.trace.map_or(Ok(()), |trace| trace.check(function, allocation.context.machine))
}

fn loads(allocation: &Allocation<'_>) -> Groups<(Value, PhysReg)> {
    let code = allocation.code;
    let pieces = allocation.pieces.iter().flatten().filter(|piece| piece.start % 2 == 0);
    let mut loads: Vec<_> = pieces.map(|piece| (piece.start, (piece.value, piece.register))).collect();
    for (value, _) in code.constants.entries().filter(|entry| entry.1.is_some()) {
        let id = allocation.bundles.of[value];
        loads.extend(
            allocation.registers[id].map(|register| (allocation.bundles.all[id].ranges[0].start, (value, register))),
        );
    }
    Groups::new(code.point_count(), &loads)
}

impl Rewriter<'_> {
    /// Where a value is kept when it is in no register.
    #[inline]
    fn home(&self, value: Value) -> Location {
        match self.allocation.code.constants[value] {
            Some(_) => Location::Constant(value),
            None => Location::Slot(self.slots[self.allocation.bundles.of[value]]),
        }
    }

    #[inline(always)]
    fn register(&self, value: Value, point: Point) -> Option<PhysReg> {
        let id = self.allocation.bundles.of[value];
        self.allocation.registers[id]
            .or_else(|| piece_at(&self.allocation.pieces[id], point).map(|piece| piece.register))
    }

    fn is_live(&self, value: Value, point: Point) -> bool {
        let ranges = &self.allocation.bundles.all[self.allocation.bundles.of[value]].ranges;
        let next = ranges.get(ranges.partition_point(|range| range.end <= point));
        next.is_some_and(|range| range.start <= point && range.value == value)
    }

    /// Adds a move of `value`, from the best place that has it at `point`.
    #[inline]
    fn push_move(&mut self, to: Location, value: Value, point: Point) {
        let mut from = self.register(value, point).map_or_else(|| self.home(value), Location::Register);
        if self.allocation.code.constants[value].is_some() {
            // A constant is live only for the reads that need a register. A small one is as good computed again.
            let reload = self.allocation.bundles.all[self.allocation.bundles.of[value]].reload;
            let is_small = reload.bytes <= 2.0 && reload.cycles <= 1.0 && matches!(to, Location::Register(_));
            if is_small && from != to || !self.is_live(value, point) {
                from = Location::Constant(value);
            }
        }
        self.moves.push(Move { to, from, ty: self.allocation.code.types[value] });
    }

    /// Does the pending moves, keeping what is in registers at `point`.
    #[inline(always)]
    fn flush(&mut self, point: Point) {
        if !self.moves.is_empty() {
            self.do_moves(point);
        }
    }

    fn do_moves(&mut self, point: Point) {
        if self.moves.iter().all(|step| step.to == step.from) {
            return self.moves.clear();
        }
        moves::order(
            &mut self.moves,
            self.allocation.occupancy.taken.at(point),
            self.allocation.context,
            &mut self.out,
        );
    }

    #[inline]
    fn load_at(&mut self, point: Point) {
        for &(value, register) in self.loads.of(point as usize) {
            let ty = self.allocation.code.types[value];
            self.moves.push(Move { to: Location::Register(register), from: self.home(value), ty });
        }
        self.flush(point);
    }

    fn block(&mut self, function: &mut Function, block: Block) {
        let code = self.allocation.code;
        let (extent, mut insts) = (code.extents[block], std::mem::take(&mut function.blocks[block].insts));
        let exit = function.blocks[block].exit;
        self.out.origin = insts.first().map_or(Origin::NONE, |first| first.origin);
        self.out.note(|| Event::Block(block));
        if let &[(source, index, _)] = code.incoming.of(block.index())
            && function.blocks[source].exit != Exit::Jump
        {
            // Moves before a `receive` would destroy what it takes, so they join its own.
            let joins_receive = insts.first().is_some_and(|first| first.opcode == Opcode::RECEIVE);
            self.edge(function, source, index as usize, !joins_receive);
        }
        for (inst, at) in insts.iter().zip((extent.start + 2..).step_by(2)) {
            let info = self.allocation.context.machine.info(inst.opcode);
            let written = self.instruction(function, *inst, info, at);
            if at + 2 == extent.end && !matches!(exit, Exit::Jump | Exit::End) && !written.is_empty() {
                self.late_stores.insert(block, written);
            } else {
                written.into_iter().for_each(|value| self.push_move(self.home(value), value, at + 1));
                self.flush(at + 1);
            }
        }
        if exit == Exit::Jump {
            self.load_at(extent.end - 1);
            self.edge(function, block, 0, true);
        }
        if insts.capacity() < self.out.insts.len() {
            insts = Vec::with_capacity(self.out.insts.len() + SPARE_INSTRUCTIONS);
        }
        insts.clear();
        insts.append(&mut self.out.insts);
        function.blocks[block].insts = insts;
        if exit != Exit::Jump {
            (0..function.blocks[block].edges.len()).for_each(|index| self.split_edge(function, block, index));
        }
    }

    /// Gives the moves of an edge a block of their own, if neither end can take them.
    fn split_edge(&mut self, function: &mut Function, source: Block, index: usize) {
        let target = function.blocks[source].edges[index].target;
        if self.allocation.code.incoming.of(target.index()).len() == 1 {
            return;
        }
        self.out.note(|| Event::Edge(source, index));
        self.edge(function, source, index, true);
        if !self.out.insts.is_empty() {
            crate::late::insert_on_edge(function, (source, index), self.out.insts.clone());
            self.out.insts.clear();
        }
    }

    fn edge(&mut self, function: &Function, source: Block, index: usize, flush: bool) {
        let (allocation, code) = (self.allocation, self.allocation.code);
        let edge = &function.blocks[source].edges[index];
        let (last, first) = (code.extents[source].end - 1, code.extents[edge.target].start);
        let pairs = || function.blocks[edge.target].params.iter().copied().zip(edge.args.iter().copied());
        for (param, arg) in pairs() {
            let (Some(param), Some(arg)) = (value_of(param), value_of(arg)) else { continue };
            if let Some(register) = self.register(param, first).filter(|_| code.mentions_of(param).len() > 1) {
                self.push_move(Location::Register(register), arg, last);
            }
            if self.is_stored[param] && allocation.bundles.of[param] != allocation.bundles.of[arg] {
                self.push_move(self.home(param), arg, last);
            }
        }
        for at in 0..self.loads.of(first as usize).len() {
            let (value, register) = self.loads.of(first as usize)[at];
            if code.mentions_of(value)[0].at != first {
                self.push_move(Location::Register(register), value, last);
            }
        }
        for value in self.late_stores.get(&source).cloned().unwrap_or_default() {
            if self.is_live(value, first) {
                self.push_move(self.home(value), value, last);
            }
        }
        if flush {
            self.flush(first);
        }
        self.out.note(|| Event::Parameters(pairs().collect()));
    }

    /// Writes one instruction with the moves before it. Gives the values that must be stored after it.
    fn instruction(
        &mut self,
        function: &mut Function,
        mut original: Inst,
        info: &InstInfo,
        at: Point,
    ) -> SmallVec<Value, 2> {
        let mut written = SmallVec::new();
        self.out.origin = original.origin;
        if original.opcode == Opcode::RECEIVE {
            self.site(&mut function.sites[original.site()], at, &mut written);
            self.out.note(|| Event::Inst(original, original));
            self.flush(at + 1);
            return written;
        }
        if self.allocation.code.before_flags[at as usize / 2] == at {
            self.flags_start = usize::MAX;
        }
        let loaded = self.out.insts.len();
        self.load_at(at);
        let mut inst = original;
        for index in members(info.defs | inst.virtual_uses(info)) {
            let Some(value) = value_of(inst.reg(index)) else { continue };
            let is_write = info.defs >> index & 1 != 0;
            inst.ops[index] = self.register(value, at + Point::from(is_write)).map_or(Reg::NONE, Reg::from).0;
            written.extend((is_write && self.is_stored[value]).then_some(value));
        }
        if let [(point, ties), rest @ ..] = self.ties
            && *point == at
        {
            self.ties = rest;
            self.meet_ties(&mut original, &mut inst, ties, at);
        }
        if info.is(Properties::CALL) {
            self.site(&mut function.sites[original.site()], at, &mut written);
        }
        self.flush(at);
        self.hoist_constants(loaded, at);
        self.flags_start = self.flags_start.min(self.out.insts.len());
        self.out.note(|| Event::Inst(original, inst));
        if inst.virtual_uses(info) != info.uses {
            inst.ops[EXTRA_OPERAND] = 0;
        }
        self.out.insts.push(inst);
        written
    }

    fn meet_ties(&mut self, original: &mut Inst, inst: &mut Inst, ties: &Ties, at: Point) {
        for (input, output) in ties.to.into_iter().enumerate() {
            let Some(register) = output.map(|output| inst.reg(output.into())) else { continue };
            if let Some((a, b)) = ties.either.filter(|&(_, other)| inst.reg(other.into()) == register) {
                for inst in [&mut *original, &mut *inst] {
                    inst.ops.swap(a.into(), b.into());
                    inst.cond = if input == EXTRA_OPERAND { inst.cond.inverse() } else { inst.cond };
                }
            }
            if let (Some(value), Some(to)) = (value_of(original.reg(input)), register.physical()) {
                if !ties.to[..input].contains(&output) {
                    self.push_move(Location::Register(to), value, at);
                }
                inst.ops[input] = register.0;
            }
        }
    }

    /// Moves constants that were just computed amid live flags to before their producer, where their register is free.
    /// There they can have a form that overwrites the flags.
    fn hoist_constants(&mut self, loaded: usize, at: Point) {
        if self.flags_start >= loaded {
            return;
        }
        let (machine, start) = (self.allocation.context.machine, self.allocation.code.before_flags[at as usize / 2]);
        for index in loaded..self.out.insts.len() {
            let info = machine.info(self.out.insts[index].opcode);
            let units = machine.units(self.out.insts[index].reg(0));
            let touches = |other: &Inst| {
                let info = machine.info(other.opcode);
                members(info.uses | info.defs).any(|at| machine.units(other.reg(at)).meets(units))
            };
            if (info.uses, info.defs) == (0, 1)
                && self.allocation.occupancy.taken.absent(start, at, units) == units
                && !self.out.insts[self.flags_start..index].iter().any(touches)
            {
                self.out.insts[self.flags_start..=index].rotate_right(1);
            }
        }
    }

    /// Allocates a site's operands, and adds the moves to and from its fixed registers.
    fn site(&mut self, site: &mut Site<Reg>, at: Point, written: &mut SmallVec<Value, 2>) {
        for index in 0..site.operands.len() {
            let SiteOperand { value: register, role, place } = site.operands[index];
            let value = value_of(register);
            let allocated = match place {
                Place::Fixed(fixed) => Some(fixed),
                Place::TiedTo(output) => {
                    let output = site.operands[output as usize].value;
                    value_of(output).map_or(output.physical(), |value| self.register(value, at + 1))
                }
                Place::Among(_) if role == Role::Use => value.and_then(|value| self.register(value, at)),
                Place::Among(_) | Place::Anywhere => value.and_then(|value| self.register(value, at + 1)),
            };
            site.operands[index].value = match (allocated, value.map(|value| self.home(value))) {
                (Some(allocated), _) => allocated.into(),
                (None, Some(Location::Slot(slot))) => Reg::slot_base(slot),
                _ => register,
            };
            let (Some(value), Some(allocated)) = (value, allocated.map(Location::Register)) else { continue };
            match (role, place) {
                (Role::Use, Place::Fixed(_) | Place::TiedTo(_)) => self.push_move(allocated, value, at),
                (Role::Use, _) => {}
                (_, Place::Fixed(_)) => self.receive(value, allocated, at + 1),
                _ => written.extend(self.is_stored[value].then_some(value)),
            }
        }
    }

    fn receive(&mut self, value: Value, from: Location, at: Point) {
        let is_read = self.allocation.code.mentions_of(value).len() > 1;
        let register = self.register(value, at).filter(|_| is_read).map(Location::Register);
        for to in register.into_iter().chain(self.is_stored[value].then(|| self.home(value))) {
            self.moves.push(Move { to, from, ty: self.allocation.code.types[value] });
        }
    }
}
