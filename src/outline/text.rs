//! The instructions of all functions that take part, as one row of numbers that are equal where the code is.
//!
//! A function has one [`Item`] for each entry of its line, and starts with a label, so no repeat spans two.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use thenar_codegen::entity::Table;
use thenar_codegen::ir::{GlobalId, Linkage};
use thenar_codegen::layout::{ISLAND_ALIGN, anchor_of, reference_operand};
use thenar_codegen::liveness::Effects;
use thenar_codegen::mir::{Cond, EXTRA_OPERAND, Inst, Opcode, Operands, Symbol, SymbolId, SymbolRef};
use thenar_codegen::tables::{InstInfo, OperandKind, Properties};

use super::hazards;
use crate::callees::{callee, is_final};
use crate::finish::Linear;
use crate::frame::{Unwind, unit};
use crate::generated::{opcode, predicate, reg};
use crate::pipeline::Job;
use crate::subtarget::Subtarget;

/// The most that calls from loops raise the frequency of a function's code.
const MAX_HEAT: f32 = 16.0;

/// What an instruction may be in a routine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// Nothing.
    #[default]
    Barrier,
    /// Any part of any routine.
    Plain,
    /// Only part of a tail, as it uses lr or moves sp.
    InTail,
    /// The end of a thunk.
    Call,
    /// The end of a tail.
    Leave,
}

/// One entry of a line.
#[derive(Clone, Copy, Default)]
pub(super) struct Item {
    /// Equal for instructions that can stand for each other. Barriers have none.
    pub token: u32,
    /// How often it is expected to run, where 1 is once for each call of a function that no loop calls.
    pub frequency: f32,
    pub role: Role,
    pub bytes: u8,
    /// The size of its literal, and the share of that which its function's pool loses with it.
    pub literal_bytes: u8,
    pub pool_bytes: u8,
    /// A routine may be entered in its place.
    pub may_start: bool,
    pub may_end: bool,
    /// A `bl` may overwrite lr before it.
    pub may_link: bool,
}

/// What holds for all instructions with one token.
#[derive(Clone, Copy)]
pub(super) struct Token {
    /// The size of `bx lr`.
    pub return_bytes: u8,
    /// The subtarget has a jump that reaches any routine.
    pub has_far_jump: bool,
    /// For a call of a symbol.
    pub callee: Option<Symbol>,
    /// For a call of a function that code may be put before: its index, and its alignment in bytes.
    pub runs_into: Option<(usize, u32)>,
}

pub(super) struct Text {
    pub items: Vec<Item>,
    pub tokens: Vec<Token>,
    /// Each function's index, with the position of its first item, in rising order.
    pub starts: Vec<(usize, usize)>,
}

/// What makes two instructions the same. Symbols have module-wide numbers, and a site's place holds the number of the
/// frame that a return leaves.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    ops: Operands,
    subtarget: u32,
    opcode: Opcode,
    cond: Cond,
    form: u8,
    glued: bool,
}

/// The number of `key`: keys are counted as they are first seen.
fn number<K: Hash + Eq>(numbers: &mut FxHashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}

#[derive(Default)]
struct Numbers<'a> {
    tokens: FxHashMap<Key, u32>,
    symbols: FxHashMap<SymbolRef, u32>,
    subtargets: FxHashMap<*const Subtarget, u32>,
    frames: FxHashMap<&'a Option<Unwind>, u32>,
}

impl Text {
    /// The text of the functions whose indices are `members`.
    pub fn new(jobs: &[Job<'_>], lines: &[Linear], members: &[usize]) -> Text {
        let items = Vec::with_capacity(members.iter().map(|&member| lines[member].line.insts.len()).sum());
        let (mut text, mut numbers) = (Text { items, tokens: Vec::new(), starts: Vec::new() }, Numbers::default());
        let mut hosts = FxHashMap::default();
        for &member in members {
            let (job, line) = (&jobs[member], &lines[member].line);
            let global = &job.module.globals[job.global];
            let has_pool = line.insts.iter().any(|inst| literal_bytes(job.subtarget.machine.info(inst.opcode)) != 0);
            let align = global.align.map_or(1, |align| align.bytes()).max(if has_pool { ISLAND_ALIGN } else { 1 });
            if is_final(global) && align <= ISLAND_ALIGN {
                hosts.insert(Symbol::Global(job.global.0), (member, align));
            }
        }
        let heats = heats(jobs, lines);
        for &member in members {
            let (job, known) = (&jobs[member], text.tokens.len());
            text.add(job, member, &lines[member], heats[job.global], &mut numbers);
            for token in &mut text.tokens[known..] {
                let host = token.callee.and_then(|callee| hosts.get(&callee)).copied();
                token.runs_into = host.filter(|&(host, _)| std::ptr::eq(jobs[host].subtarget, job.subtarget));
            }
        }
        text
    }

    /// The function that holds the item at `position`, and the index in its line.
    pub fn place(&self, position: usize) -> (usize, usize) {
        let (function, start) = self.starts[self.starts.partition_point(|&(_, start)| start <= position) - 1];
        (function, position - start)
    }

    fn add<'a>(&mut self, job: &Job<'_>, index: usize, linear: &'a Linear, heat: f32, numbers: &mut Numbers<'a>) {
        let (machine, line) = (&job.subtarget.machine, &linear.line);
        let effects = hazards::effects(line, machine);
        let Some(live) = hazards::live_before(line, machine, &effects) else { return };
        let Some(body) = linear.body_start else { return };
        // A branch between an exclusive load and its store may make the store fail for ever.
        let is_exclusive = |inst: &Inst| {
            let info = machine.info(inst.opcode);
            info.is(Properties::LOAD) && info.is(Properties::EFFECT) && !info.has_list
        };
        if line.insts.iter().any(is_exclusive) {
            return;
        }
        let symbols: Vec<u32> = line.resources.symbols.iter().map(|&it| number(&mut numbers.symbols, it)).collect();
        let subtarget = number(&mut numbers.subtargets, job.subtarget);
        let frame = number(&mut numbers.frames, &linear.unwind);
        let pushes_lr = |inst: &Inst| inst.opcode == opcode::PUSH && inst.ops[0] >> reg::lr.0 & 1 != 0;
        let saves_lr = line.insts[..body].iter().any(pushes_lr);

        let start = self.items.len();
        self.starts.push((index, start));
        let (mut frequency, mut after_glue, mut in_epilogue, mut literals) = (1.0, false, false, Vec::new());
        for (at, inst) in line.insts.iter().enumerate() {
            let (info, effects) = (machine.info(inst.opcode), &effects[at]);
            frequency = frequency_after(linear, inst, frequency);
            let symbol = symbol_operand(info);
            let reference = symbol.map(|operand| line.resources.symbols[SymbolId(inst.ops[operand])]);
            let role = if at < body { Role::Barrier } else { role(job, info, inst, effects, reference) };
            let enterable = !(after_glue || in_epilogue || live[at].flags || live[at].registers.meets(unit(reg::r12)));
            after_glue = inst.glued;
            in_epilogue = role != Role::Barrier && (in_epilogue || effects.writes.meets(unit(reg::sp)));
            if role == Role::Barrier {
                self.items.push(Item::default());
                continue;
            }
            let mut ops = inst.ops;
            if let Some(operand) = symbol {
                ops[operand] = symbols[ops[operand] as usize];
            }
            if info.is(Properties::CALL) {
                ops[EXTRA_OPERAND] = if role == Role::Leave { frame } else { 0 };
            }
            let Inst { opcode, cond, form, glued, .. } = *inst;
            let token = number(&mut numbers.tokens, Key { ops, subtarget, opcode, cond, form, glued });
            if token as usize == self.tokens.len() {
                self.tokens.push(Token {
                    return_bytes: if job.subtarget.has(predicate::IsThumb) { 2 } else { 4 },
                    has_far_jump: machine.available(opcode::TAILCALL) != 0,
                    callee: reference.filter(|_| role == Role::Call).map(|reference| reference.symbol),
                    runs_into: None,
                });
            }
            let literal_bytes = literal_bytes(info);
            if literal_bytes != 0 {
                literals.push(((symbol.is_some(), ops[1], ops[2]), start + at));
            }
            self.items.push(Item {
                token,
                frequency: frequency * heat,
                role,
                bytes: info.forms[inst.form as usize].bytes,
                literal_bytes,
                pool_bytes: 0,
                may_start: enterable,
                may_end: !inst.glued && role != Role::InTail,
                may_link: saves_lr && !live[at].registers.meets(unit(reg::lr)),
            });
        }
        literals.sort_unstable();
        for loads in literals.chunk_by(|a, b| a.0 == b.0) {
            for &(_, position) in loads {
                self.items[position].pool_bytes = (usize::from(self.items[position].literal_bytes) / loads.len()) as u8;
            }
        }
    }
}

/// The frequency of the code behind `inst`, given that of the code before it.
fn frequency_after(linear: &Linear, inst: &Inst, before: f32) -> f32 {
    let block = (inst.opcode == Opcode::LABEL).then_some(inst.ops[0] as usize);
    block.and_then(|block| linear.frequencies.get(block).copied()).unwrap_or(before)
}

/// How hot each function is: the highest frequency of any of its calls, between 1 and [`MAX_HEAT`].
fn heats(jobs: &[Job<'_>], lines: &[Linear]) -> Table<GlobalId, f32> {
    let mut heats = Table::filled(1.0f32, jobs.first().map_or(0, |job| job.module.globals.len()));
    for linear in lines {
        let mut frequency = 1.0;
        for inst in &linear.line.insts {
            frequency = frequency_after(linear, inst, frequency);
            if let Some(callee) = callee(&linear.line.resources, inst) {
                heats[callee] = heats[callee].max(frequency.min(MAX_HEAT));
            }
        }
    }
    heats
}

/// The operand that is a `SymbolId`.
pub(super) fn symbol_operand(info: &InstInfo) -> Option<usize> {
    let (operand, kind) = reference_operand(info)?;
    matches!(kind, OperandKind::Symbol | OperandKind::LiteralSymbol).then_some(operand)
}

fn literal_bytes(info: &InstInfo) -> u8 {
    match reference_operand(info) {
        Some((_, OperandKind::Literal | OperandKind::LiteralSymbol)) => size_of::<u32>() as u8,
        Some((_, OperandKind::Literal64)) => size_of::<u64>() as u8,
        _ => 0,
    }
}

fn role(job: &Job<'_>, info: &InstInfo, inst: &Inst, effects: &Effects, reference: Option<SymbolRef>) -> Role {
    let (lr, sp) = (unit(reg::lr), unit(reg::sp));
    let knows_its_place = effects.reads.meets(unit(reg::pc))
        || matches!(reference_operand(info), Some((_, OperandKind::Label)))
        || reference.is_some_and(|reference| reference.relocation != 0 || anchor_of(info, inst).is_some())
        || inst.opcode == opcode::ADD_PC;
    // AAELF32 makes a call of an undefined weak symbol do nothing, but says nothing of a jump to one.
    let is_weak = |symbol| matches!(symbol, Symbol::Global(id) if job.module.globals[GlobalId(id)].linkage == Linkage::ExternWeak);
    let stands_alone = !inst.is_conditional() && !inst.glued;
    match inst.opcode {
        Opcode::LABEL => Role::Barrier,
        _ if knows_its_place || info.is(Properties::PSEUDO) => Role::Barrier,
        opcode::RET | opcode::POPret | opcode::TAILCALL | opcode::TAILCALLr if stands_alone => Role::Leave,
        opcode::BL | opcode::BLX if stands_alone && !effects.reads.meets(lr) => match reference {
            Some(reference) if reference.addend != 0 || is_weak(reference.symbol) => Role::Barrier,
            _ => Role::Call,
        },
        opcode::IT => Role::Plain,
        _ if info.is(Properties::CALL.with(Properties::BRANCH).with(Properties::RETURNS)) => Role::Barrier,
        opcode::POP | opcode::VPOP => Role::InTail,
        opcode::ADDri if effects.writes == sp && effects.reads == sp => Role::InTail,
        _ if info.is(Properties::EFFECT) || effects.writes.meets(sp) => Role::Barrier,
        _ if (effects.reads | effects.writes).meets(lr) => Role::InTail,
        _ => Role::Plain,
    }
}
