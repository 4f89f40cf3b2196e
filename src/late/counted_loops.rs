//! Moves the counter of an innermost loop into lr, so that `dls` can start the loop and `le` can end it.
//!
//! `le` takes a count of 0 for 1, where the loop would run 2^32 times, and does not subtract in the last round. So the
//! count must be known not to be 0, and nothing else may read the counter.

use thenar_codegen::cfg::{Cfg, Groups, Loops};
use thenar_codegen::entity::Entity;
use thenar_codegen::late::insert_on_edge;
use thenar_codegen::liveness::{Effects, Liveness};
use thenar_codegen::mir::{Block, Exit, Function, Inst, PhysReg, Reg, RegSet};
use thenar_codegen::tables::{Machine, Properties, members};

use crate::frame::unit;
use crate::generated::enums::Condition;
use crate::generated::{attribute, opcode, reg};

/// How many blocks before a loop are searched for what makes its count positive.
const MAX_BLOCKS_BACK: usize = 4;
/// A longer loop is surely out of the reach of `le`.
const MAX_INSTRUCTIONS: usize = 2048;

const LINK: RegSet = unit(reg::lr);

/// A loop that can count in lr.
struct Counted<'a> {
    blocks: &'a [Block],
    /// The edge that leads into it.
    entry: (Block, usize),
    latch: Block,
    /// The index of the latch's subtraction.
    decrement: usize,
    counter: Reg,
    /// Where the loop keeps what it had in lr.
    spare: Option<PhysReg>,
    /// Whether that value comes from outside, and the exits behind which it is read.
    link_enters: bool,
    link_leaves: Vec<(Block, usize)>,
}

struct Finder<'a> {
    function: &'a Function,
    machine: &'a Machine,
    cfg: &'a Cfg<Block>,
    loops: &'a Loops<Block>,
    liveness: Liveness,
    usable: &'a [PhysReg],
}

/// Runs the pass, before the frame is made. `usable` are the registers of the allocator.
pub(super) fn count_in_link_register(function: &mut Function, machine: &Machine, usable: &[PhysReg]) {
    if !function.order.iter().any(|&block| function.blocks[block].insts.iter().any(is_decrement)) {
        return;
    }
    let cfg = &function.cfg();
    let loops = &Loops::new(cfg);
    let members: Groups<Block> = loops.members(cfg);
    let finder = Finder { function, machine, cfg, loops, liveness: Liveness::new(function, machine), usable };
    let innermost = loops.loops.entries().filter(|(_, data)| data.innermost);
    let found: Vec<_> =
        innermost.filter_map(|(id, data)| finder.counted(data.header, members.of(id.index()))).collect();
    // Where one loop leads straight into another, what leaves the first must come before what starts the second.
    found.iter().for_each(|counted| start(function, machine, counted));
    for counted in &found {
        for &edge in &counted.link_leaves {
            let spare = counted.spare.map_or(0, |spare| spare.0.into());
            let origin = function.blocks[counted.latch].insts[counted.decrement].origin;
            insert_on_edge(function, edge, vec![Inst::new(opcode::MOVr, &[reg::lr.0.into(), spare], origin)]);
        }
    }
}

fn is_decrement(inst: &Inst) -> bool {
    inst.opcode == opcode::SUBSri && inst.ops[0] == inst.ops[1] && inst.ops[2] == 1 && !inst.is_conditional()
}

/// The condition under which the block goes to `target`, if its branch tells.
fn condition_of_edge(function: &Function, source: Block, target: Block) -> Option<u32> {
    let data = &function.blocks[source];
    let branch = data.insts.last().filter(|last| data.exit == Exit::Branch && last.opcode == opcode::Bcc)?;
    let cond = if data.edges[0].target == target { branch.cond } else { branch.cond.inverse() };
    (data.edges[0].target != data.edges[1].target).then_some(cond.0.into())
}

impl Finder<'_> {
    fn effects(&self, inst: &Inst) -> Effects {
        Effects::of(self.machine, &self.function.sites, inst)
    }

    fn counted<'b>(&self, header: Block, blocks: &'b [Block]) -> Option<Counted<'b>> {
        let Finder { function, machine, liveness, .. } = self;
        let is_inside = |block: Block| self.loops.of(block) == self.loops.of(header);
        let &[first, second] = self.cfg.predecessors(header) else { return None };
        let (latch, before) = if is_inside(first) { (first, second) } else { (second, first) };
        let (_, body) = function.blocks[latch].insts.split_last()?;
        let touches_flags = |inst: &Inst| self.effects(inst).reads_flags || self.effects(inst).writes_flags;
        let decrement = body.iter().rposition(touches_flags).filter(|&at| is_decrement(&body[at]))?;
        let (counter, units) = (body[decrement].reg(0), machine.units(body[decrement].reg(0)));
        if condition_of_edge(function, latch, header)? != Condition::ne
            || !matches!(function.blocks[before].exit, Exit::Jump | Exit::Branch)
            || !self.is_never_zero(counter, before, header)
        {
            return None;
        }
        let (mut mentioned, mut count, mut link_leaves) = (RegSet::EMPTY, 0, Vec::new());
        for &block in blocks {
            let data = &function.blocks[block];
            for (_, inst) in data.insts.iter().enumerate().filter(|&(at, _)| (block, at) != (latch, decrement)) {
                let (info, effects) = (machine.info(inst.opcode), self.effects(inst));
                if info.is(Properties::CALL) || info.has_list || (info.reads | info.writes).meets(LINK) {
                    return None;
                }
                (mentioned, count) = (mentioned | effects.reads | effects.writes, count + 1);
            }
            for (index, edge) in data.edges.iter().enumerate().filter(|(_, edge)| !is_inside(edge.target)) {
                let live = liveness.live_in(edge.target).registers;
                if live.meets(units) || !matches!(data.exit, Exit::Branch) {
                    return None;
                }
                link_leaves.extend(live.meets(LINK).then_some((block, index)));
            }
        }
        let live = liveness.live_in(header).registers;
        let leaves = function.successors(latch).any(|next| !is_inside(next));
        if mentioned.meets(units) || count > MAX_INSTRUCTIONS || !leaves {
            return None;
        }
        let mut free = self.usable.iter().copied().filter(|&it| !unit(it).meets(mentioned | live | LINK));
        let spare = if (mentioned | live & !units).meets(LINK) { Some(free.next()?) } else { None };
        let entry = (before, function.successors(before).position(|next| next == header)?);
        Some(Counted { blocks, entry, latch, decrement, counter, spare, link_enters: live.meets(LINK), link_leaves })
    }

    /// Whether `register` cannot be 0 on the way from `block` to `next`.
    fn is_never_zero(&self, mut register: Reg, mut block: Block, mut next: Block) -> bool {
        // It is known to be one more than `register`.
        let mut is_successor = false;
        for _ in 0..MAX_BLOCKS_BACK {
            let mut condition = condition_of_edge(self.function, block, next);
            for inst in self.function.blocks[block].insts.iter().rev() {
                let (effects, is_own) = (self.effects(inst), inst.reg(0) == register && !inst.is_conditional());
                if effects.writes_flags
                    && let Some(condition) = condition.take()
                    && is_own
                    && !is_successor
                    && excludes_zero(inst, condition)
                {
                    return true;
                }
                if !effects.writes.meets(self.machine.units(register)) {
                    continue;
                }
                match inst.opcode {
                    _ if !is_own => return false,
                    opcode::MOVr | opcode::MOVSr => register = inst.reg(1),
                    opcode::ADDri if inst.ops[2] == 1 && !is_successor => {
                        (register, is_successor) = (inst.reg(1), true)
                    }
                    opcode::LSRri => return is_successor && inst.ops[2] != 0,
                    // 1 + (x >> n), with the shift folded in.
                    opcode::ADDrlsr if !is_successor && inst.ops[3] != 0 => {
                        return self.is_one_before(inst, block);
                    }
                    other => {
                        let number = attribute::loads_number(other).map(|at| inst.ops[at]);
                        return number.is_some_and(|number| number.wrapping_add(is_successor.into()) != 0);
                    }
                }
            }
            let &[before] = self.cfg.predecessors(block) else { return false };
            (block, next) = (before, block);
        }
        false
    }

    /// Whether the first input of `sum`, an instruction of `block`, was set to 1 there.
    fn is_one_before(&self, sum: &Inst, block: Block) -> bool {
        let earlier = self.function.blocks[block].insts.iter().rev().skip_while(|&inst| !std::ptr::eq(inst, sum));
        let writer = earlier.skip(1).find(|inst| self.effects(inst).writes.meets(self.machine.units(sum.reg(1))));
        writer.is_some_and(|inst| {
            !inst.is_conditional() && attribute::loads_number(inst.opcode).is_some_and(|at| inst.ops[at] == 1)
        })
    }
}

/// Whether the first operand of `setter` is not 0 afterwards, if the flags then satisfy `condition`.
fn excludes_zero(setter: &Inst, condition: u32) -> bool {
    if setter.opcode != opcode::CMPri {
        let is_result = [opcode::MOVSr, opcode::ANDSri, opcode::SUBSri, opcode::SUBSrr].contains(&setter.opcode);
        return is_result && condition == Condition::ne;
    }
    let (unsigned, signed) = (setter.ops[1], setter.ops[1] as i32);
    match condition {
        Condition::ne => unsigned == 0,
        Condition::hi => true,
        Condition::hs => unsigned > 0,
        Condition::gt => signed >= 0,
        Condition::ge => signed > 0,
        _ => false,
    }
}

fn start(function: &mut Function, machine: &Machine, counted: &Counted<'_>) {
    let (link, insts) = (Reg::from(reg::lr), &mut function.blocks[counted.latch].insts);
    let origin = insts[counted.decrement].origin;
    let mut starts = Vec::new();
    if let Some(spare) = counted.spare.map(Reg::from) {
        starts.extend(counted.link_enters.then(|| Inst::new(opcode::MOVr, &[spare.0, link.0], origin)));
        for &block in counted.blocks {
            for inst in &mut function.blocks[block].insts {
                let info = machine.info(inst.opcode);
                for at in members(info.uses | info.defs) {
                    inst.ops[at] = if inst.reg(at) == link { spare.0 } else { inst.ops[at] };
                }
            }
        }
    }
    starts.push(Inst::new(opcode::DLS, &[link.0, counted.counter.0], origin));
    insert_on_edge(function, counted.entry, starts);
    let insts = &mut function.blocks[counted.latch].insts;
    insts.remove(counted.decrement);
    insts.insert(insts.len() - 1, Inst::new(opcode::LOOP_DECREMENT, &[link.0, link.0], origin));
}
