//! Numbers a function's code and collects what its instructions ask of each value.

use std::cmp::Reverse;

use super::clobbers::Clobbers;
use super::{Context, Point, Value};
use crate::cfg::{Cfg, Groups, Loops, Shape};
use crate::entity::{Entity, Table};
use crate::mir::{Block, EXTRA_OPERAND, Function, Inst, PhysReg, Place, Reg, RegSet, Role, Site, SlotKind};
use crate::tables::{Form, InstInfo, OperandKind, Properties, ValueType, members};

/// The chance that another operand has a register that a smaller form accepts.
const CHANCE_OF_FIT: f32 = 0.85;

/// The chance that a smaller form's tie is met.
const CHANCE_OF_TIE: f32 = 0.6;

/// One read or write of a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mention {
    pub value: Value,
    /// Even for a read by an instruction, odd for a write. A parameter is written at its block's first point, and an
    /// edge reads its arguments at its block's last.
    pub at: Point,
    pub is_write: bool,
    /// The read lasts until the instruction has written its outputs.
    pub is_late: bool,
    /// It is a parameter or an argument of an edge.
    pub on_edge: bool,
    /// The register that a parallel move takes it to or from.
    pub fixed: Option<PhysReg>,
    /// The registers that it may be in, or none if it can be anywhere.
    pub allowed: RegSet,
    /// The registers with which the instruction can be smaller, and the bytes that this is expected to save.
    pub cheap: RegSet,
    pub saving: f32,
    pub block: Block,
}

impl Mention {
    /// The first point after it.
    #[inline]
    pub fn end(&self) -> Point {
        self.at + 1 + Point::from(self.is_late)
    }

    #[inline]
    pub fn needs_register(&self) -> bool {
        !self.allowed.is_empty()
    }
}

/// Two values that are better in one register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Affinity {
    pub values: [Value; 2],
    pub cost: f32,
    /// Apart, they need a move, so they may as well share a slot too.
    pub is_copy: bool,
}

/// A block's place in the numbering.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub start: Point,
    pub end: Point,
    pub frequency: f32,
    /// Its position in the order.
    pub position: u32,
    /// Where the instructions start that must stay together at its end.
    pub exit: Point,
}

pub(super) struct Code {
    pub cfg: Cfg<Block>,
    pub loops: Loops<Block>,
    pub extents: Table<Block, Extent>,
    /// The block of each step.
    pub blocks: Vec<Block>,
    /// For each step, the point before the producer of the flags that are live there, or its own.
    pub before_flags: Vec<Point>,
    /// By value, in the order of their points.
    pub mentions: Groups<Mention>,
    pub affinities: Vec<Affinity>,
    pub clobbers: Clobbers,
    pub types: Table<Value, ValueType>,
    /// The index in `Function::constants` of each value that is one.
    pub constants: Table<Value, Option<u32>>,
    /// By block: the source of each incoming edge, its index there, and how often it is taken.
    pub incoming: Groups<(Block, u32, f32)>,
}

#[inline]
pub(super) fn value_of(register: Reg) -> Option<Value> {
    register.virtual_index().map(Value::new)
}

/// The forms that an instruction may end up in: the one that constrains it, and the best smaller one.
pub(super) fn forms(
    context: &Context<'_>,
    inst: &Inst,
    info: &'static InstInfo,
) -> (&'static Form, Option<&'static Form>) {
    let machine = context.machine;
    let (selectable, fitting) = (machine.selectable(inst.opcode), (machine.tables.fits)(inst.opcode, &inst.ops, None));
    let is_reserved = members(info.uses | info.defs).any(|at| inst.reg(at).virtual_index().is_none());
    let in_frame = is_reserved && members(info.uses).any(|at| inst.reg(at).slot().is_some());
    let reserved_forms = machine.available(inst.opcode) & !selectable & fitting;
    let constraining = match selectable & fitting {
        0 if in_frame && selectable != 0 => selectable,
        0 => reserved_forms,
        forms => forms,
    };
    let general = &info.forms[constraining.highest_one().unwrap_or(0) as usize];
    let smaller = members(if is_reserved { reserved_forms } else { constraining }).map(|index| &info.forms[index]);
    let smaller = smaller.filter(|form| form.bytes < general.bytes);
    let best = smaller.clone().max_by_key(|form| Reverse((form.bytes, form.tie.is_some())));
    // Several small forms may cover all registers between them.
    let untied = || smaller.clone().filter(|form| form.tie.is_none());
    let is_covered =
        |at: usize| untied().fold(RegSet::EMPTY, |all, form| all | form.registers[at]).contains(general.registers[at]);
    (general, best.filter(|_| untied().count() < 2 || !members(info.uses | info.defs).all(is_covered)))
}

/// The operand that commutes with `input`.
fn partner(info: &InstInfo, input: u8) -> Option<u8> {
    info.commutes.filter(|&(a, b)| input == a || input == b).map(|(a, b)| a + b - input)
}

/// How an instruction's outputs are tied to its inputs.
#[derive(Clone, Copy, Default)]
pub(super) struct Ties {
    /// For each operand that is read, the output whose register it must be in.
    pub to: [Option<u8>; 6],
    /// The tied operand, and another that may take its place. The two values of a conditional copy change places if
    /// the condition is inverted.
    pub either: Option<(u8, u8)>,
}

impl Ties {
    fn of(inst: &Inst, info: &InstInfo, general: &Form, is_computed: impl Fn(Reg) -> bool) -> Ties {
        let mut ties = Ties::default();
        for at in members(info.uses) {
            if let OperandKind::Tied(output) = info.operands[at].kind {
                ties.to[at] = Some(output);
            }
        }
        if inst.virtual_uses(info) != info.uses {
            ties.to[EXTRA_OPERAND] = Some(info.defs.trailing_zeros() as u8);
            // A conditional instruction that works only in place reads the very value that it may leave.
            if let Some((output, input)) = general.tie
                && inst.reg(input.into()) == inst.reg(EXTRA_OPERAND)
            {
                ties.to[input as usize] = Some(output);
            }
            let commutes =
                info.is(Properties::COPY) && is_computed(inst.reg(1)) && is_computed(inst.reg(EXTRA_OPERAND));
            ties.either = commutes.then_some((EXTRA_OPERAND as u8, 1));
        } else if let Some((output, input)) =
            general.tie.filter(|&(_, input)| value_of(inst.reg(input.into())).is_some())
        {
            ties.to[input as usize] = Some(output);
            ties.either = partner(info, input).filter(|_| info.uses.count_ones() == 2).map(|other| (input, other));
        }
        ties
    }
}

struct Collector<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    constants: &'a Table<Value, Option<u32>>,
    mentions: Vec<Mention>,
    affinities: Vec<Affinity>,
    clobbers: Vec<(Point, RegSet)>,
    ties: Vec<(Point, Ties)>,
    block: Block,
    frequency: f32,
}

impl Code {
    pub fn new(function: &mut Function, context: &Context<'_>) -> (Code, Vec<(Point, Ties)>) {
        treat_stack_arguments_as_constants(function, context);
        let Shape { cfg, loops } = function.shape.take().unwrap_or_else(|| function.cfg().into());
        let mut constants = Table::filled(None, function.types.len());
        for (index, inst) in function.constants.iter().enumerate() {
            value_of(inst.reg(0)).into_iter().for_each(|value| constants[value] = Some(index as u32));
        }
        let step_count: usize = function.order.iter().map(|&block| function.blocks[block].insts.len() + 1).sum();
        let mut collector = Collector {
            context,
            function,
            constants: &constants,
            mentions: Vec::with_capacity(step_count * 3),
            affinities: Vec::with_capacity(step_count),
            clobbers: Vec::with_capacity(2 * function.sites.len()),
            ties: Vec::new(),
            block: Block(0),
            frequency: 1.0,
        };
        let mut extents = Table::filled(Extent::default(), function.blocks.len());
        let (mut blocks, mut before_flags) = (Vec::with_capacity(step_count), Vec::with_capacity(step_count));
        let mut incoming = Vec::with_capacity(2 * (function.order.len() - 1));
        for (&block, position) in function.order.iter().zip(0..) {
            let data = &function.blocks[block];
            let start = 2 * blocks.len() as Point;
            blocks.resize(blocks.len() + 1 + data.insts.len(), block);
            let end = 2 * blocks.len() as Point;
            before_flags.extend((start..end).step_by(2));
            join_flag_groups(&mut before_flags[start as usize / 2 + 1..], &data.insts, context);
            extents[block] =
                Extent { start, end, frequency: data.frequency, position, exit: before_flags[blocks.len() - 1] };
            collector.collect_block(block, start, end);
            for (index, edge) in data.edges.iter().enumerate() {
                incoming.push((edge.target.0, (block, index as u32, data.frequency * edge.probability)));
            }
        }
        let Collector { mentions, affinities, clobbers, ties, .. } = collector;
        let code = Code {
            loops,
            cfg,
            incoming: Groups::new(extents.len(), &incoming),
            extents,
            blocks,
            before_flags,
            mentions: Groups::by(function.types.len(), &mentions, |mention| mention.value.0, |&mention| mention),
            affinities,
            clobbers: Clobbers::new(&clobbers, step_count),
            types: function.types.clone().into(),
            constants,
        };
        (code, ties)
    }

    #[inline]
    pub fn block_at(&self, point: Point) -> Block {
        self.blocks[point as usize / 2]
    }

    #[inline]
    pub fn mentions_of(&self, value: Value) -> &[Mention] {
        self.mentions.of(value.index())
    }

    #[inline]
    pub fn point_count(&self) -> usize {
        self.blocks.len() * 2
    }

    /// Whether a mention keeps its value alive. A constant is simply computed where a parallel move wants it.
    #[inline]
    pub fn counts(&self, mention: &Mention) -> bool {
        mention.needs_register() || self.constants[mention.value].is_none()
    }
}

/// Points each instruction between a producer of flags and their last reader at the producer.
fn join_flag_groups(points: &mut [Point], insts: &[Inst], context: &Context<'_>) {
    let mut producer = 0;
    for (at, inst) in insts.iter().enumerate() {
        let info = context.machine.info(inst.opcode);
        if inst.is_conditional() || info.is(Properties::READS_FLAGS) {
            let start = points[producer];
            points[producer..=at].fill(start);
        }
        if info.is(Properties::SETS_FLAGS) {
            producer = at;
        }
    }
}

/// A stack argument can be loaded again at any time, if the function does nothing with that area but load from it.
fn treat_stack_arguments_as_constants(function: &mut Function, context: &Context<'_>) {
    let slots = &function.resources.slots;
    if !slots.iter().any(|slot| slot.kind == SlotKind::Incoming) {
        return;
    }
    let info = |inst: &Inst| context.machine.info(inst.opcode);
    let is_incoming = |register: Reg| register.slot().is_some_and(|slot| slots[slot].kind == SlotKind::Incoming);
    let reaches_area = |inst: &Inst| members(info(inst).uses).any(|at| is_incoming(inst.reg(at)));
    let is_plain_load = |inst: &Inst| {
        let info = info(inst);
        info.properties == Properties::LOAD && info.defs == 1 && info.uses.count_ones() == 1 && !inst.access.volatile
    };
    let mut all = function.blocks.iter().flat_map(|block| &block.insts).chain(&function.constants);
    if all.all(|inst| !reaches_area(inst) || is_plain_load(inst)) {
        function.resources.arguments_are_constant = true;
        for block in function.blocks.iter_mut() {
            function.constants.extend(block.insts.extract_if(.., |inst| reaches_area(inst)));
        }
    }
}

impl Collector<'_> {
    /// A mention that can be anywhere, to be filled in further.
    #[inline]
    fn mention(&mut self, register: Reg, at: Point, is_write: bool) -> Option<&mut Mention> {
        let value = value_of(register)?;
        let mention = Mention {
            value,
            at,
            is_write,
            is_late: false,
            on_edge: false,
            fixed: None,
            allowed: RegSet::EMPTY,
            cheap: RegSet::ALL,
            saving: 0.0,
            block: self.block,
        };
        Some(self.mentions.push_mut(mention))
    }

    fn relate(&mut self, a: Reg, b: Reg, cost: f32, is_copy: bool) {
        if let (Some(a), Some(b)) = (value_of(a), value_of(b)) {
            let is_copy = is_copy && self.constants[a].is_none() && self.constants[b].is_none();
            self.affinities.push(Affinity { values: [a, b], cost, is_copy });
        }
    }

    fn collect_block(&mut self, block: Block, start: Point, end: Point) {
        let data = &self.function.blocks[block];
        (self.block, self.frequency) = (block, data.frequency);
        for &param in &data.params {
            self.mention(param, start, true).into_iter().for_each(|mention| mention.on_edge = true);
        }
        for (inst, at) in data.insts.iter().zip((start + 2..).step_by(2)) {
            self.collect_instruction(inst, at);
        }
        for edge in &data.edges {
            // A move on one of several edges needs a jump too.
            let size = if data.edges.len() > 1 { 1.5 } else { 1.0 };
            let cost = self.context.cost(2.0 * size, size * size, data.frequency * edge.probability);
            for (&arg, &param) in edge.args.iter().zip(&self.function.blocks[edge.target].params) {
                self.mention(arg, end - 1, false).into_iter().for_each(|mention| mention.on_edge = true);
                if value_of(arg).is_some_and(|value| self.constants[value].is_none()) {
                    self.relate(arg, param, cost, true);
                }
            }
        }
    }

    fn collect_instruction(&mut self, inst: &Inst, at: Point) {
        let info = self.context.machine.info(inst.opcode);
        let site = info.is(Properties::CALL).then(|| &self.function.sites[inst.site()]);
        let fixed = site.map_or(RegSet::EMPTY, |site| self.collect_site_reads(site, at));
        if !info.writes.is_empty() {
            self.clobbers.push((at + 1, info.writes));
        }
        if info.uses | info.defs != 0 {
            self.collect_operands(inst, info, at, fixed);
        }
        site.into_iter().for_each(|site| self.collect_site_writes(site, at, fixed));
    }

    fn collect_operands(&mut self, inst: &Inst, info: &'static InstInfo, at: Point, taken: RegSet) {
        let (general, smaller) = forms(self.context, inst, info);
        let ties = Ties::of(inst, info, general, |register| {
            value_of(register).is_some_and(|value| self.constants[value].is_none())
        });
        let reads = inst.virtual_uses(info);
        let tied = members(reads).filter(|&index| ties.to[index].is_some()).fold(0u8, |mask, index| mask | 1 << index);
        let is_early = members(info.defs).any(|index| matches!(info.operands[index].kind, OperandKind::EarlyDef(_)));
        let (cheap, mut saving) = match smaller {
            Some(form) => (form.registers, f32::from(general.bytes - form.bytes)),
            None => (general.registers, 0.0),
        };
        members(info.uses | info.defs).skip(1).for_each(|_| saving *= CHANCE_OF_FIT);
        let output = inst.reg(info.defs.trailing_zeros().min(1) as usize);
        if let Some((a, b)) = ties.either {
            [a, b].into_iter().for_each(|input| {
                self.relate(inst.reg(input.into()), output, self.context.cost(2.0, 1.0, self.frequency), false)
            });
        } else if let Some((_, input)) = smaller.and_then(|form| form.tie) {
            for input in std::iter::once(input).chain(partner(info, input)) {
                self.relate(inst.reg(input.into()), output, self.context.cost(saving, 0.0, 0.0), false);
            }
            saving *= CHANCE_OF_TIE;
        }
        // The move that meets a tie writes the output's register early, so other inputs must keep out of it.
        let only_tied = (tied.count_ones() == 1 && !is_early).then(|| inst.reg(tied.trailing_zeros() as usize));
        for index in members(reads) {
            let register = inst.reg(index);
            if let Some(output) = ties.to[index].filter(|_| ties.either.is_none()) {
                self.mention(register, at, false);
                self.relate(register, inst.reg(output.into()), self.context.cost(2.0, 1.0, self.frequency), true);
            } else if let Some(mention) = self.mention(register, at, false) {
                mention.is_late = is_early || tied != 0 && ties.either.is_none() && only_tied != Some(register);
                let index = if index == EXTRA_OPERAND && ties.either.is_some() { 1 } else { index };
                (mention.allowed, mention.cheap, mention.saving) =
                    (general.registers[index] & !taken, cheap[index], saving);
            }
        }
        for index in members(info.defs) {
            let inputs = members(tied & info.uses).filter(|&input| ties.to[input] == Some(index as u8));
            let allowed = inputs.fold(general.registers[index], |allowed, input| allowed & general.registers[input]);
            if let Some(mention) = self.mention(inst.reg(index), at + 1, true) {
                (mention.allowed, mention.cheap, mention.saving) = (allowed, cheap[index], saving);
            }
        }
        if tied != 0 {
            self.ties.push((at, ties));
        }
    }

    /// Gives the registers that the parallel move before the site writes.
    fn collect_site_reads(&mut self, site: &Site<Reg>, at: Point) -> RegSet {
        let mut fixed = RegSet::EMPTY;
        for operand in site.operands.iter().filter(|operand| operand.role == Role::Use) {
            if let Place::Fixed(register) = operand.place {
                fixed |= self.context.units(register);
            }
        }
        let writes_early =
            site.operands.iter().any(|o| o.role == Role::EarlyDef || matches!(o.place, Place::TiedTo(_)));
        for operand in site.operands.iter().filter(|operand| operand.role == Role::Use) {
            if let Place::TiedTo(output) = operand.place {
                let cost = self.context.cost(2.0, 1.0, self.frequency);
                self.relate(operand.value, site.operands[output as usize].value, cost, true);
            }
            let is_constant = value_of(operand.value).is_some_and(|value| self.constants[value].is_some());
            let Some(mention) = self.mention(operand.value, at, false) else { continue };
            match operand.place {
                Place::Fixed(register) => mention.fixed = Some(register),
                Place::Among(set) => (mention.allowed, mention.is_late) = (set & !fixed & !site.clobbers, writes_early),
                Place::TiedTo(_) => {}
                Place::Anywhere => {
                    mention.is_late = true;
                    mention.allowed = if is_constant { !fixed & !site.clobbers } else { RegSet::EMPTY };
                }
            }
        }
        if !(site.clobbers | fixed).is_empty() {
            self.clobbers.push((at + 1, site.clobbers | fixed));
        }
        fixed
    }

    fn collect_site_writes(&mut self, site: &Site<Reg>, at: Point, fixed: RegSet) {
        for operand in site.operands.iter().filter(|operand| operand.role != Role::Use) {
            let Some(mention) = self.mention(operand.value, at + 1, true) else { continue };
            match operand.place {
                Place::Fixed(register) => mention.fixed = Some(register),
                Place::Among(set) => mention.allowed = set & !fixed & !site.clobbers,
                Place::TiedTo(_) | Place::Anywhere => mention.allowed = !fixed & !site.clobbers,
            }
        }
    }
}
