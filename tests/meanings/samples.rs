//! Operands and values to try, from a seed, and their encodings by the checked model alone.

use isel_dsl::model::*;

use crate::machine::{self, CODE_OFFSET, FLOAT, LITERAL_OFFSET, Profile, RESERVED_SINGLE, State, Stub};

/// How many encodings of a form get random operands, beside those with each immediate at its extremes.
const RANDOM_ENCODINGS: usize = 4;
const ATTEMPTS: usize = 400;
const SP: u32 = 13;
const PC: u32 = 15;
/// The IT instruction for one instruction, without its condition.
const IT: u32 = 0xbf08;

const WORDS: [u32; 20] = [
    0,
    1,
    2,
    31,
    32,
    33,
    0x7f,
    0x80,
    0xff,
    0x100,
    0x7fff,
    0x8000,
    0xffff,
    0x7fff_7fff,
    0x8000_8000,
    0x807f_ff00,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_0001,
    0xffff_ffff,
];
const FLOATS: [f64; 14] = [
    0.0,
    0.5,
    1.0,
    1.5,
    2.5,
    0.1,
    65520.0,
    2147483648.0,
    4294967296.0,
    1e-40,
    5e-324,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

/// An instruction in one of its forms.
#[derive(Clone, Debug)]
pub struct Placed {
    pub instruction: InstructionId,
    pub form: usize,
    /// One for each operand. A register is its number in its bank, and a literal its address.
    pub operands: Vec<u32>,
    pub condition: u32,
    /// Its address in its stub.
    pub here: u32,
}

/// Gives the bits of an instruction.
pub type Encoder = fn(&Model, &Placed) -> u32;

impl Placed {
    fn evaluate(&self, model: &Model, expr: &Expr) -> u32 {
        let variables = [&self.operands[..], &[self.here, self.condition]].concat();
        model.evaluate(expr, &|id, _| variables[id])
    }

    pub fn record<'m>(&self, model: &'m Model) -> (&'m Instruction, &'m Form) {
        let record = &model.instructions[self.instruction];
        (record, &record.forms[self.form])
    }

    fn fits(&self, model: &Model) -> bool {
        self.record(model).1.checks.iter().all(|check| self.evaluate(model, check) != 0)
    }
}

/// The bits that the model gives.
pub fn encode(model: &Model, placed: &Placed) -> u32 {
    let form = placed.record(model).1;
    form.fields.iter().fold(form.fixed, |bits, field| {
        let value = placed.evaluate(model, &form.with_derived(Expr::variable(field.variable)));
        bits | (value & field.mask()) >> field.low << field.position
    })
}

/// The words of a state that a register is.
pub fn words_of(ty: Type, number: u32) -> std::ops::Range<usize> {
    let (first, count) = match ty {
        Type::F32 => (FLOAT, 1),
        Type::F64 => (FLOAT, 2),
        _ => (machine::CORE, 1),
    };
    first + number as usize * count..first + (number as usize + 1) * count
}

pub struct Sampler<'m> {
    model: &'m Model,
    profile: Profile,
    holds: Vec<bool>,
    numbers: Vec<u32>,
    pub random: fastrand::Rng,
}

fn is_true(logic: &Logic, holds: &[bool]) -> bool {
    match logic {
        Logic::Is(id) => holds[*id],
        Logic::Not(inner) => !is_true(inner, holds),
        Logic::All(parts) => parts.iter().all(|part| is_true(part, holds)),
        Logic::Any(parts) => parts.iter().any(|part| is_true(part, holds)),
    }
}

impl<'m> Sampler<'m> {
    pub fn new(model: &'m Model, profile: Profile) -> Self {
        let mut holds = vec![false; model.predicates.len()];
        model.cores[profile.core].features.iter().for_each(|&feature| holds[feature] = true);
        holds[model.predicates.get_index_of("IsThumb").unwrap()] = profile.thumb;
        for (id, logic) in model.derivation_order() {
            holds[id] = is_true(logic, &holds);
        }
        let mut numbers = Vec::from_iter((0..=33).chain([
            0x0035_0035,
            0x9c00_9c00,
            0xa7a7_a7a7,
            0xc13c_0000,
            0xc1f8_0000,
            0x3fc5_0000,
            0xc03a_0000,
        ]));
        for power in (0..u32::BITS).map(|bit| 1u32 << bit) {
            let near = [0, 1, 2, 4].map(|less| power.wrapping_sub(less));
            numbers.extend(
                near.into_iter().chain(near.map(u32::wrapping_neg)).chain([0xb5u32.rotate_left(power.ilog2())]),
            );
        }
        numbers.sort_unstable();
        numbers.dedup();
        Sampler { model, profile, holds, numbers, random: fastrand::Rng::with_seed(0) }
    }

    pub fn has(&self, requirement: &Requirement) -> bool {
        requirement.iter().all(|&id| self.holds[id])
    }

    fn pick<T: Copy>(&mut self, values: &[T]) -> T {
        values[self.random.usize(..values.len())]
    }

    pub fn word(&mut self) -> u32 {
        match self.random.u8(..5) {
            0 | 1 => self.pick(&WORDS),
            2 => self.random.u32(..) >> self.random.u32(..u32::BITS),
            _ => self.random.u32(..),
        }
    }

    /// A value for a register.
    pub fn value(&mut self, ty: Type) -> u64 {
        let sign = self.pick(&[1.0, -1.0]);
        let float = sign * if self.random.bool() { self.pick(&FLOATS) } else { self.random.f64() * 100.0 };
        match ty {
            Type::F32 if self.random.u8(..4) != 0 => (float as f32).to_bits().into(),
            Type::F64 if self.random.u8(..4) != 0 => float.to_bits(),
            Type::F64 => self.random.u64(..),
            _ => self.word().into(),
        }
    }

    pub fn state(&mut self) -> State {
        let mut state: State = std::array::from_fn(|_| self.random.u32(..));
        state[SP as usize] &= !3;
        state
    }

    fn candidates(&self, kind: OperandKind) -> Vec<u32> {
        match kind {
            OperandKind::Int => self.numbers.clone(),
            OperandKind::Enum(id) => self.model.enums[id].members.values().map(|member| member.0).collect(),
            _ => Vec::new(),
        }
    }

    /// A form with each immediate at its extremes and at random, and with random registers and conditions.
    pub fn placements(&mut self, instruction: InstructionId, form: usize) -> Vec<Placed> {
        let (model, record) = (self.model, &self.model.instructions[instruction]);
        let operands = record.operands.iter().map(|it| if it.is_placed() { LITERAL_OFFSET } else { 0 }).collect();
        let mut placed =
            Placed { instruction, form, operands, condition: model.conditions.unwrap().1, here: CODE_OFFSET };
        let candidates = record.operands.iter().map(|operand| self.candidates(operand.kind)).enumerate();
        let immediates = Vec::from_iter(candidates.filter(|(_, values)| !values.is_empty()));
        // Fields are mostly narrow, so with several immediates only small numbers have a chance together.
        let is_found = (0..ATTEMPTS).any(|attempt| {
            for (at, values) in &immediates {
                placed.operands[*at] = match immediates.len() {
                    1 => values[attempt % values.len()],
                    _ => self.pick(&values[..values.len().min(2 << (attempt % 10))]),
                };
            }
            placed.fits(model)
        });
        let mut all = Vec::new();
        for (at, values) in immediates.iter().filter(|_| is_found) {
            let with = |&value: &u32| {
                let mut changed = placed.clone();
                changed.operands[*at] = value;
                changed
            };
            let fitting = Vec::from_iter(values.iter().map(with).filter(|it| it.fits(model)));
            let positive = fitting.partition_point(|it| it.operands[*at] as i32 >= 0);
            let mut chosen = vec![0, positive.saturating_sub(1), positive.min(fitting.len() - 1), fitting.len() - 1];
            chosen.dedup();
            chosen.extend((0..RANDOM_ENCODINGS).map(|_| self.random.usize(..fitting.len())));
            if let OperandKind::Enum(_) = record.operands[*at].kind {
                chosen = Vec::from_iter(0..fitting.len());
            }
            all.extend(chosen.into_iter().map(|index| fitting[index].clone()));
            placed = all[all.len() - 1].clone();
        }
        if immediates.is_empty() && is_found {
            all = vec![placed; RANDOM_ENCODINGS];
        }
        let complete = |(index, placed): (usize, Placed)| {
            (0..ATTEMPTS).find_map(|_| self.complete(placed.clone(), index % 3 == 2))
        };
        all.into_iter().enumerate().filter_map(complete).collect()
    }

    /// Gives an instruction registers that the allocator could give it, unless those that it draws clash.
    fn complete(&mut self, mut placed: Placed, is_conditional: bool) -> Option<Placed> {
        let (model, (record, form)) = (self.model, placed.record(self.model));
        let registers =
            record.select(|operand| matches!(operand.kind, OperandKind::Register(..) | OperandKind::Tied(_)));
        for &at in &registers {
            let bank = &model.banks[record.register(at)?.0];
            let is_usable = |it: &&Register| match bank.ty {
                Type::I32 => it.number != PC && !(self.profile.board.is_some() && it.number == SP),
                ty => {
                    !(words_of(ty, it.number).contains(&(FLOAT + RESERVED_SINGLE))
                        || self.profile.board.is_some() && it.units.count_ones() == 1 && ty == Type::F64)
                }
            };
            let allowed =
                bank.registers.clone().map(|id| &model.registers[id]).filter(|it| it.units & !form.registers[at] == 0);
            placed.operands[at] = self.random.choice(Vec::from_iter(allowed.filter(is_usable)))?.number;
        }
        let tied = |at: usize| {
            if let OperandKind::Tied(output) = record.operands[at].kind { Some((output, at)) } else { None }
        };
        for (output, input) in registers.iter().filter_map(|&at| tied(at)).chain(form.tie) {
            placed.operands[output] = placed.operands[input];
        }
        let clashes = |a: usize, b: usize| {
            let (output, other) = (&record.operands[a], &record.operands[b]);
            let must_differ =
                output.is_output && (other.is_output || output.is_early && other.kind != OperandKind::Tied(a));
            a != b && must_differ && record.ty(a) == record.ty(b) && placed.operands[a] == placed.operands[b]
        };
        let is_allowed = |at: usize| {
            let first = model.banks[record.register(at).unwrap().0].registers.start;
            model.registers[first + placed.operands[at] as usize].units & !form.registers[at] == 0
        };
        if registers.iter().any(|&a| !is_allowed(a) || registers.iter().any(|&b| clashes(a, b))) {
            return None;
        }
        if is_conditional && !form.format.unconditional && !record.is(Property::Pseudo) {
            placed.condition = self.random.u32(..placed.condition);
            placed.here += if self.profile.thumb { 2 } else { 0 };
        }
        Some(placed)
    }

    /// The code of an instruction, or of a pseudo's expansion if it has one here.
    pub fn stub(&mut self, placed: &Placed, encoder: Encoder) -> Option<Stub> {
        let (model, (record, form)) = (self.model, placed.record(self.model));
        let mut stub = Stub { code: Vec::new(), literal: self.random.u64(..) };
        if let Some(at) = record.operands.iter().position(|operand| operand.kind == OperandKind::Literal64) {
            stub.literal = u64::from(placed.operands[at + 1]) << u32::BITS | u64::from(self.word());
        }
        if !record.is(Property::Pseudo) {
            stub.code.extend((placed.here != CODE_OFFSET).then_some((2, IT | placed.condition << 4)));
            stub.code.push((form.format.bytes, encoder(model, placed)));
            return Some(stub);
        }
        for part in &record.expansions.iter().find(|it| it.condition.is_none() && self.has(&it.requires))?.instructions
        {
            let inner = &model.instructions[part.instruction];
            let mut operands = vec![0; inner.operands.len()];
            inner
                .slots()
                .into_iter()
                .zip(&part.operands)
                .for_each(|(at, expr)| operands[at] = placed.evaluate(model, expr));
            let form = inner.forms.iter().rposition(|form| self.has(&form.format.requires))?;
            let placed = Placed { instruction: part.instruction, form, operands, ..placed.clone() };
            stub.code.extend(self.stub(&placed, encoder)?.code);
        }
        Some(stub)
    }
}
