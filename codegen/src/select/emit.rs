//! Writes the chosen covers as machine instructions.
//!
//! A value is computed in the block where the input had it, so nothing moves above a guard or into a loop, and it is
//! reused wherever that block dominates. Within the block it keeps its place, unless it reads one register at most:
//! then it waits for its first user, which costs no register. Flags are computed directly before each reader. A
//! constant of one instruction is given no place; the register allocator finds those.

use smallvec::SmallVec;

use super::extract::{Cover, Extractor};
use super::{Class, Classes};
use crate::cfg::Cfg;
use crate::lir::{self, Detail, Value, op};
use crate::mir::{self, Block, Cond, EXTRA_OPERAND, Exit, Inst, Origin, Reg, Role, RuleId, Site, SiteOperand, Slot};
use crate::tables::{MAX_BINDINGS, OperandKind, Properties, Source, Step, ValueType, members};

/// A word or float, or the halves of a pair.
type Results = [Reg; 2];

/// Where a class was last computed.
#[derive(Clone, Copy)]
struct Computed {
    results: Results,
    block: Block,
    is_waiting: bool,
}

struct Emitter<'a, 'm> {
    out: &'a mut mir::Function,
    extractor: &'a Extractor<'m>,
    classes: &'a Classes<'a>,
    cfg: &'a Cfg<Block>,
    computed: Vec<Computed>,
    waiting: Vec<(Class, Origin)>,
    insts: Vec<Inst>,
    block: Block,
    origin: Origin,
    effects: usize,
}

/// Gives the register in which each class was last computed.
pub(super) fn emit(
    out: &mut mir::Function,
    extractor: &Extractor<'_>,
    classes: &Classes<'_>,
    cfg: &Cfg<Block>,
) -> impl Fn(Class) -> Reg + use<> {
    let nowhere = Computed { results: [Reg::NONE; 2], block: Block(0), is_waiting: false };
    let order = out.order.clone();
    out.sites.reserve_exact(classes.function.sites.len());
    out.types.reserve(classes.function.insts.len());
    let mut emitter = Emitter {
        out,
        extractor,
        classes,
        cfg,
        computed: vec![nowhere; extractor.graph.id_count()],
        waiting: Vec::new(),
        insts: Vec::with_capacity(mir::USUAL_BLOCK),
        block: Block(0),
        origin: Origin(0),
        effects: 0,
    };
    order.into_iter().for_each(|block| emitter.block(block));
    let computed = emitter.computed;
    move |class| computed[usize::from(class)].results[0]
}

impl<'a> Emitter<'a, '_> {
    #[inline]
    fn class(&self, value: Value) -> Class {
        self.classes.of_value[value].expect("every value that is used has a class")
    }

    fn block(&mut self, block: Block) {
        let function = self.classes.function;
        let data = &function.blocks[block];
        self.block = block;
        for &param in &data.params {
            let register = self.define(param);
            self.out.blocks[block].params.push(register);
        }
        let ends_in_instruction = !matches!(data.exit, Exit::End | Exit::Jump);
        let (body, last) = data.insts.split_at(data.insts.len() - usize::from(ends_in_instruction));
        body.iter().for_each(|&value| self.instruction(value));
        for (index, edge) in data.edges.iter().enumerate() {
            for &arg in &edge.args {
                let register = self.register(arg);
                self.out.blocks[block].edges[index].args.push(register);
            }
        }
        for index in 0..self.waiting.len() {
            let (class, origin) = self.waiting[index];
            if std::mem::take(&mut self.computed[usize::from(class)].is_waiting) && data.exit != Exit::End {
                self.origin = origin;
                self.value(class);
            }
        }
        self.waiting.clear();
        last.iter().for_each(|&value| self.instruction(value));
        let insts = &mut self.out.blocks[block].insts;
        insts.reserve_exact(self.insts.len() + 1);
        insts.append(&mut self.insts);
    }

    fn instruction(&mut self, value: Value) {
        let inst = &self.classes.function.insts[value];
        self.origin = inst.origin;
        if self.extractor.machine.tables.node(inst.node.op).properties != Properties::PURE {
            return self.effect(value, inst);
        }
        let class = self.class(value);
        let Some(cover) = self.extractor.needed_cover(class) else { return };
        let graph = &self.extractor.graph;
        let is_on_demand =
            graph.anchor(class).is_none() || self.extractor.is_flags(class) || self.extractor.is_local(class);
        if is_on_demand || self.available(class).is_some() {
            return;
        }
        let mut inputs = cover.inputs().filter(|&input| graph.anchor(input).is_some());
        match (inputs.next(), inputs.next()) {
            (Some(only), None) if !self.extractor.is_flags(only) => {
                // Computing the input now keeps a long chain from waiting, and from recursing later.
                self.value(only);
                self.computed[usize::from(class)].is_waiting = true;
                self.waiting.push((class, inst.origin));
            }
            _ => drop(self.value(class)),
        }
    }

    fn effect(&mut self, value: Value, inst: &lir::Inst) {
        let cover = self.extractor.effect_cover(self.effects);
        self.effects += 1;
        if inst.node.op == op::BRIF
            && let Some(condition) = self.extractor.graph.constant(self.class(inst.node.args[0]))
        {
            let block = &mut self.out.blocks[self.block];
            block.edges.remove(usize::from(condition != 0));
            (block.exit, block.edges[0].probability) = (Exit::Jump, 1.0);
            return;
        }
        let site = match inst.detail {
            Detail::Site(site) => {
                let Site { kind, operands, clobbers } = &self.classes.function.sites[site];
                let operands = operands.iter().map(|&SiteOperand { value, role, place }| {
                    let value = if role == Role::Use { self.register(value) } else { self.define(value) };
                    SiteOperand { value, role, place }
                });
                let site = Site { kind: *kind, operands: operands.collect(), clobbers: *clobbers };
                Some(self.out.sites.add(site))
            }
            _ => None,
        };
        self.compute_inputs(cover);
        const MEMORY: Properties = Properties::LOAD.with(Properties::STORE);
        let start = self.insts.len();
        let results = self.steps(cover);
        for emitted in &mut self.insts[start..] {
            let info = self.extractor.machine.info(emitted.opcode);
            match (inst.detail, site) {
                (_, Some(site)) if info.is(Properties::CALL) => emitted.ops[EXTRA_OPERAND] = site.0,
                // An effect that touches no memory has a volatile access to keep an instruction that is otherwise pure.
                (Detail::Access(access), _)
                    if info.is(MEMORY) || !self.extractor.machine.tables.node(inst.node.op).properties.any(MEMORY) =>
                {
                    emitted.access = access
                }
                _ => {}
            }
        }
        if inst.ty != ValueType::Unit
            && let Some(class) = self.classes.of_value[value]
        {
            self.record(class, results, self.block);
        }
    }

    /// Gives an opaque value its register.
    fn define(&mut self, value: Value) -> Reg {
        let register = self.out.new_register(self.classes.function.insts[value].ty);
        self.record(self.class(value), [register, Reg::NONE], self.block);
        register
    }

    fn register(&mut self, value: Value) -> Reg {
        if value == Value::UNDEFINED { Reg::NONE } else { self.value(self.class(value))[0] }
    }

    #[inline]
    fn record(&mut self, class: Class, results: Results, block: Block) {
        self.computed[usize::from(class)] = Computed { results, block, is_waiting: false };
    }

    /// A constant of several instructions is shared within a block only, as it could not be computed again for a spill.
    #[inline(always)]
    fn available(&self, class: Class) -> Option<Results> {
        let Computed { results, block, .. } = self.computed[usize::from(class)];
        let reaches = || match self.extractor.graph.anchor(class) {
            Some(_) => !self.extractor.is_local(class) && self.cfg.dominates(block, self.block),
            None => self.extractor.needed_cover(class).is_some_and(|cover| self.is_placeless(cover)),
        };
        (results[0] != Reg::NONE && (block == self.block || reaches())).then_some(results)
    }

    #[inline]
    fn cover(&self, class: Class) -> &'a Cover {
        self.extractor.needed_cover(class).expect("a pinned value dominates the classes that are anchored to it")
    }

    /// Whether a cover is one instruction that reads no register, and writes one.
    fn is_placeless(&self, cover: &Cover) -> bool {
        let machine = self.extractor.machine;
        cover.inputs().next().is_none()
            && matches!(machine.tables.rule(cover.offer.rule).steps, [step] if {
                let info = machine.info(step.opcode);
                info.defs == 1 && info.writes.is_empty() && !info.is(Properties::SETS_FLAGS)
            })
    }

    #[inline]
    fn value(&mut self, class: Class) -> Results {
        self.available(class).unwrap_or_else(|| self.compute(class))
    }

    fn compute(&mut self, class: Class) -> Results {
        let cover = self.cover(class);
        self.compute_inputs(cover);
        let results = self.steps(cover);
        if self.is_placeless(cover) {
            self.out.constants.extend(self.insts.pop());
        }
        self.record(class, results, self.block);
        results
    }

    /// Computes every register that a cover reads, through its flags too, so that nothing comes between the steps.
    fn compute_inputs(&mut self, cover: &Cover) {
        for input in cover.inputs() {
            if self.extractor.is_flags(input) {
                self.compute_inputs(self.cover(input));
            } else {
                self.value(input);
            }
        }
    }

    fn steps(&mut self, cover: &Cover) -> Results {
        let bindings = &cover.offer.bindings;
        let class = |binding: u8| Class::from(bindings[binding as usize] as usize);
        if cover.offer.rule == RuleId::NONE {
            return [self.value(class(0))[bindings[1] as usize], Reg::NONE];
        }
        let machine = self.extractor.machine;
        let rule = machine.tables.rule(cover.offer.rule);
        let inputs = self.input_registers(cover, rule.steps);
        let mut written: SmallVec<usize, 4> = SmallVec::new();
        let operand = |this: &Self, written: &[usize], source: Source| match source {
            Source::Class(binding) => inputs[binding as usize].0,
            Source::Immediate(binding) => bindings[binding as usize],
            Source::FrameBase(binding) => Reg::slot_base(Slot(bindings[binding as usize])).0,
            Source::Step(step, at) => this.insts[written[step as usize]].ops[at as usize],
            Source::Register(register) => Reg::from(register).0,
            Source::Label | Source::Output => 0,
        };
        for step in rule.steps {
            let mut inst = Inst::new(step.opcode, &[], self.origin);
            inst.rule = cover.offer.rule;
            for (at, &source) in step.operands.iter().enumerate() {
                inst.ops[at] = match (source, machine.info(step.opcode).operands[at].kind) {
                    (Source::Output, OperandKind::Def(ty) | OperandKind::EarlyDef(ty)) => self.out.new_register(ty).0,
                    _ => operand(self, &written, source),
                };
            }
            if let Some(condition) = step.condition {
                inst.cond = Cond(bindings[condition as usize] as u8);
            }
            if let Some(source) = step.otherwise {
                inst.ops[EXTRA_OPERAND] = operand(self, &written, source);
            }
            if let Some(flags) = step.flags {
                self.steps(self.cover(class(flags)));
            }
            written.push(self.insts.len());
            self.insts.push(inst);
        }
        let mut results = [Reg::NONE; 2];
        for (result, &source) in results.iter_mut().zip(rule.results) {
            *result = Reg(operand(self, &written, source));
        }
        results
    }

    /// The register of each class that a cover reads. A constant that is read while flags are live, and that could not
    /// be computed again there without overwriting them, gets a copy of its own.
    fn input_registers(&mut self, cover: &Cover, steps: &[Step]) -> [Reg; MAX_BINDINGS] {
        let machine = self.extractor.machine;
        let reads_flags =
            |step: &Step| step.condition.is_some() || machine.info(step.opcode).is(Properties::READS_FLAGS);
        let amid_flags = &steps[..steps.iter().rposition(reads_flags).map_or(0, |last| last + 1)];
        let mut registers = [Reg::NONE; MAX_BINDINGS];
        for binding in members(machine.tables.rule(cover.offer.rule).classes) {
            let class = Class::from(cover.offer.bindings[binding] as usize);
            registers[binding] = self.computed[usize::from(class)].results[0];
            let source = Source::Class(binding as u8);
            if amid_flags.iter().any(|step| step.operands.contains(&source) || step.otherwise == Some(source))
                && let Some(input) = self.extractor.needed_cover(class).filter(|input| self.is_placeless(input))
            {
                let opcode = machine.tables.rule(input.offer.rule).steps[0].opcode;
                let info = machine.info(opcode);
                if info.is(Properties::CLOBBERS_FLAGS)
                    || members(machine.selectable(opcode)).all(|form| info.forms[form].clobbers_flags)
                {
                    registers[binding] = self.steps(input)[0];
                }
            }
        }
        registers
    }
}
