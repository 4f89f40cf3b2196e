//! Compares what an instruction means with what QEMU does: its outputs, and that all else stays as it was.

use std::collections::BTreeMap;

use isel_dsl::model::*;
use isel_dsl::verify::{Behaviour, Execution};
use rayon::prelude::*;

use crate::ieee::{self, Outcome};
use crate::machine::{self, APSR, CORE, FLOAT, MEMORY, Profile, RESERVED_SINGLE, STUB, State, Stub, WORDS};
use crate::samples::{Encoder, Placed, Sampler, words_of};

pub const THUMB: Profile = Profile { core: "cortex-a53", thumb: true, board: None };
pub const A32: Profile = Profile { thumb: false, ..THUMB };
pub const CORTEX_M55: Profile = Profile { core: "cortex-m55", thumb: true, board: Some("mps3-an547") };
pub const CORTEX_M4: Profile = Profile { core: "cortex-m4", thumb: true, board: Some("mps2-an386") };

/// Each encoding is run once from each value of the flags.
const FLAG_VALUES: u32 = 16;
const FLAGS_SHIFT: u32 = 28;
const FLAGS: u32 = 0xf << FLAGS_SHIFT;
const GE_SHIFT: u32 = 16;
const GE: u32 = 0xf << GE_SHIFT;
/// Where in a state's memory an access is pointed.
const ACCESS_OFFSET: u32 = 8;

/// A form: its instruction and its index there.
pub type FormId = (InstructionId, usize);

/// What became of each form that could be run: a complaint, or none.
pub type Verdicts = BTreeMap<FormId, Option<String>>;

/// One encoding, and the seed of its states.
struct Trial {
    placed: Placed,
    stub: Stub,
    seed: u64,
}

/// The state that an instruction should leave.
struct Expected {
    state: State,
    /// The bits that are specified.
    mask: State,
    /// The registers that may hold any NaN.
    nans: Vec<(Type, u32)>,
}

fn read(state: &State, ty: Type, number: u32) -> u64 {
    state[words_of(ty, number)].iter().rfold(0, |high, &word| high << u32::BITS | u64::from(word))
}

fn write(state: &mut State, ty: Type, number: u32, value: u64) {
    state[words_of(ty, number)]
        .iter_mut()
        .zip([0, u32::BITS])
        .for_each(|(word, shift)| *word = (value >> shift) as u32);
}

fn is_nan(ty: Type, bits: u64) -> bool {
    ty == Type::F32 && f32::from_bits(bits as u32).is_nan() || ty == Type::F64 && f64::from_bits(bits).is_nan()
}

/// The bits of a load or store with this name.
fn access_bits(name: &str, kind: &str) -> Option<u32> {
    name.strip_prefix(kind)?.parse().ok()
}

/// One run of a trial, from the state with the memory at `memory`.
struct Case<'a> {
    model: &'a Model,
    behaviour: &'a Behaviour<'a>,
    trial: &'a Trial,
    memory: u32,
}

impl Case<'_> {
    /// The word of a state and the bit in it where an address lies.
    fn locate(&self, address: u32, bits: u32) -> Option<(usize, u32)> {
        let offset = address.wrapping_sub(self.memory);
        let word = MEMORY + offset as usize / 4;
        (word < STUB && offset.is_multiple_of(bits / 8)).then_some((word, offset % 4 * 8))
    }

    /// What the model says, and whether some NaN went into it. `None` where nothing here gives a node's value.
    fn execute(&self, state: &State) -> Option<(Execution, bool)> {
        let (placed, (record, _)) = (&self.trial.placed, self.trial.placed.record(self.model));
        let value = |(at, operand): (usize, &Operand)| match operand.kind {
            OperandKind::Flags => (state[APSR] >> FLAGS_SHIFT).into(),
            OperandKind::Register(..) | OperandKind::Tied(_) => read(state, record.ty(at), placed.operands[at]),
            OperandKind::Literal | OperandKind::Literal64 => self.trial.stub.literal,
            _ => placed.operands[at].into(),
        };
        let (mut is_known, mut has_nan) = (true, false);
        let execution =
            self.behaviour.run(&Vec::from_iter(record.operands.iter().enumerate().map(value)), &mut |name, words| {
                if let Some(bits) = access_bits(name, "load") {
                    return self.locate(words[0], bits).map_or(0, |(word, shift)| (state[word] >> shift).into());
                }
                if name == "sel" {
                    let first: u32 =
                        (0..4).map(|byte| (state[APSR] >> (GE_SHIFT + byte) & 1) * (0xff << (8 * byte))).sum();
                    return (words[0] & first | words[1] & !first).into();
                }
                let outcome = ieee::evaluate(name, words);
                has_nan |= matches!(outcome, Some(Outcome::Nan(_)));
                let Some(Outcome::Bits(bits) | Outcome::Nan(bits)) = outcome else {
                    is_known = false;
                    return 0;
                };
                bits
            });
        is_known.then_some((execution, has_nan))
    }

    /// The state to start from, with one register moved so that any access hits its memory.
    fn start(&self, sampler: &mut Sampler, flags: u32) -> Option<State> {
        let (placed, (record, _)) = (&self.trial.placed, self.trial.placed.record(self.model));
        let (mut state, mut last) = (sampler.state(), None);
        state[APSR] = state[APSR] & !FLAGS | flags << FLAGS_SHIFT;
        let inputs =
            record.select(|it| it.is_input() && matches!(it.kind, OperandKind::Register(..) | OperandKind::Tied(_)));
        for &at in &inputs {
            // Equal operands are a boundary too.
            let same = last.filter(|&(ty, _)| ty == record.ty(at) && sampler.random.u8(..8) == 0);
            let value = same.map_or_else(|| sampler.value(record.ty(at)), |(_, value)| value);
            write(&mut state, record.ty(at), placed.operands[at], value);
            last = Some((record.ty(at), value));
        }
        if !record.is(Property::Load) && !record.is(Property::Store) {
            return Some(state);
        }
        let access = |state: &State| {
            let (name, operands) = self.execute(state)?.0.effects.into_iter().next()?;
            Some((access_bits(&name, "load").or(access_bits(&name, "store"))?, *operands.last()?))
        };
        let (bits, address) = access(&state)?;
        let wanted = self.memory + ACCESS_OFFSET + sampler.random.u32(..u32::BITS / bits) * bits / 8;
        inputs.iter().filter(|&&at| record.ty(at) == Type::I32).find_map(|&at| {
            let (mut moved, register) = (state, CORE + placed.operands[at] as usize);
            moved[register] = moved[register].wrapping_add(wanted.wrapping_sub(address));
            (access(&moved)?.1 == wanted).then_some(moved)
        })
    }

    fn expect(&self, start: &State) -> Option<Expected> {
        let (model, placed, (record, form)) = (self.model, &self.trial.placed, self.trial.placed.record(self.model));
        let (execution, has_nan) = self.execute(start)?;
        let mut expected = Expected { state: *start, mask: [u32::MAX; WORDS], nans: Vec::new() };
        let Expected { state, mask, nans } = &mut expected;
        (mask[APSR], mask[STUB], mask[FLOAT + RESERVED_SINGLE]) = (FLAGS | GE, 0, 0);
        let test = [placed.condition, start[APSR] >> FLAGS_SHIFT];
        if model.evaluate(&model.functions["holds"].body, &|id, _| test[id]) == 0 {
            return Some(expected);
        }
        if record.is(Property::ClobbersFlags) || form.format.clobbers_flags && placed.condition == model.conditions?.1 {
            mask[APSR] &= !FLAGS;
        }
        if record.attributes.contains_key("writes_ge") {
            mask[APSR] &= !GE;
        }
        for (at, value, specified) in execution.outputs {
            let (ty, number) = (record.ty(at), placed.operands[at]);
            if ty == Type::Flags {
                state[APSR] = state[APSR] & !FLAGS | (value as u32) << FLAGS_SHIFT;
                mask[APSR] = mask[APSR] & !FLAGS | (specified as u32) << FLAGS_SHIFT;
                continue;
            }
            let is_any_nan = has_nan && is_nan(ty, value);
            nans.extend(is_any_nan.then_some((ty, number)));
            write(state, ty, number, value);
            write(mask, ty, number, if is_any_nan { 0 } else { specified });
        }
        for (name, operands) in execution.effects {
            if let Some(bits) = access_bits(&name, "store") {
                let (word, shift) = self.locate(operands[1], bits)?;
                state[word] = state[word] & !(u32::MAX >> (u32::BITS - bits) << shift) | operands[0] << shift;
            } else if access_bits(&name, "load").is_none()
                && model.nodes.get(&name).is_none_or(|node| node.ty == Type::Unit)
            {
                return None;
            }
        }
        Some(expected)
    }

    fn complaint(&self, start: &State, expected: &Expected, found: &State) -> Option<String> {
        let differs = (0..WORDS).find(|&at| (expected.state[at] ^ found[at]) & expected.mask[at] != 0);
        let not_nan = expected.nans.iter().find(|&&(ty, number)| !is_nan(ty, read(found, ty, number)));
        let at = differs.or(not_nan.map(|&(ty, number)| words_of(ty, number).start))?;
        let place = match at {
            CORE..APSR => format!("r{at}"),
            APSR => "APSR".to_owned(),
            FLOAT..MEMORY => format!("word {} of the float registers", at - FLOAT),
            _ => format!("word {} of memory", at - MEMORY),
        };
        let (placed, (record, _)) = (&self.trial.placed, self.trial.placed.record(self.model));
        let operand = |at: usize| {
            let (name, number) = (&record.operands[at].variable.name, placed.operands[at]);
            match record.register(at) {
                Some(_) => format!("{name} in register {number} = {:#x}", read(start, record.ty(at), number)),
                None => format!("{name} = {number:#x}"),
            }
        };
        Some(format!(
            "{place} should be {:#x} but QEMU gives {:#x}, for {:x?} with {}, condition {} and APSR {:#x}",
            expected.state[at],
            found[at],
            self.trial.stub.code,
            Vec::from_iter(record.slots().into_iter().map(operand)).join(", "),
            placed.condition,
            start[APSR] & (FLAGS | GE),
        ))
    }
}

/// Runs trials in one program. If that faults, its halves are run, until one culprit is known.
fn run(model: &Model, profile: Profile, trials: &[Trial]) -> Vec<(FormId, Option<String>)> {
    let ids = Vec::from_iter(
        trials.chunk_by(|a, b| a.placed.instruction == b.placed.instruction).map(|it| it[0].placed.instruction),
    );
    let behaviours = BTreeMap::from_iter(ids.iter().map(|&id| (id, Behaviour::of(model, id).unwrap())));
    let (mut sampler, mut cases, mut states) = (Sampler::new(model, profile), Vec::new(), Vec::new());
    for (index, trial) in trials.iter().enumerate() {
        sampler.random.seed(trial.seed);
        for flags in 0..FLAG_VALUES {
            let memory = machine::memory_address(states.len());
            let case = Case { model, behaviour: &behaviours[&trial.placed.instruction], trial, memory };
            let Some((mut start, expected)) =
                case.start(&mut sampler, flags).and_then(|it| Some((it, case.expect(&it)?)))
            else {
                continue;
            };
            start[STUB] = index as u32;
            states.push(start);
            cases.push((case, expected));
        }
    }
    if states.is_empty() {
        return Vec::new();
    }
    let form = |trial: &Trial| (trial.placed.instruction, trial.placed.form);
    match machine::run(profile, &Vec::from_iter(trials.iter().map(|trial| &trial.stub)), &states) {
        Ok(found) => {
            let runs = cases.iter().zip(states.iter().zip(&found));
            runs.map(|((case, expected), (start, found))| (form(case.trial), case.complaint(start, expected, found)))
                .collect()
        }
        Err(end) if trials.iter().all(|trial| form(trial) == form(&trials[0])) => vec![(form(&trials[0]), Some(end))],
        Err(_) => {
            let forms = Vec::from_iter(trials.chunk_by(|a, b| form(a) == form(b)).map(<[Trial]>::len));
            let (first, second) = trials.split_at(forms[..forms.len() / 2].iter().sum());
            let found = run(model, profile, first);
            if found.iter().any(|(_, complaint)| complaint.is_some()) { found } else { run(model, profile, second) }
        }
    }
}

/// Whether it has a meaning that one stub could show: no jump, and nothing for a linker to fill in.
fn can_run(record: &Instruction) -> bool {
    let is_linked = |operand: &Operand| matches!(operand.variable.ty, Type::Symbol | Type::Label);
    let is_jump = [Property::Call, Property::Branch, Property::Returns].into_iter().any(|property| record.is(property));
    // The other pseudos are proved from the meanings of what they expand to.
    let is_fixed_expansion =
        record.is_trusted && !record.operands.iter().any(|operand| operand.variable.ty.is_immediate());
    !record.meanings.is_empty()
        && !is_jump
        && !record.operands.iter().any(is_linked)
        && (!record.is(Property::Pseudo) || is_fixed_expansion)
}

/// Judges the `wanted` forms that the profile has, and counts the runs.
pub fn judge(
    model: &Model,
    profile: Profile,
    encoder: Encoder,
    wanted: &(dyn Fn(FormId) -> bool + Sync),
) -> (Verdicts, usize) {
    let records = model.instructions.values().enumerate().filter(|(_, record)| can_run(record));
    let forms = Vec::from_iter(records.flat_map(|(id, record)| (0..record.forms.len()).map(move |form| (id, form))));
    let trials = forms.into_par_iter().filter(|&form| wanted(form)).map_init(
        || Sampler::new(model, profile),
        |sampler, (id, form)| {
            let mut trials = Vec::new();
            if sampler.has(&model.instructions[id].forms[form].format.requires) {
                // By name, so that one more instruction changes no other's values.
                let name = name_of(&model.instructions, id).bytes();
                sampler.random.seed(name.fold(form as u64, |seed, byte| seed.rotate_left(7) ^ u64::from(byte)));
                for placed in sampler.placements(id, form) {
                    let (stub, seed) = (sampler.stub(&placed, encoder), sampler.random.u64(..));
                    trials.extend(stub.map(|stub| Trial { placed, stub, seed }));
                }
            }
            trials
        },
    );
    let runs = run(model, profile, &trials.flatten().collect::<Vec<Trial>>());
    let mut verdicts = Verdicts::new();
    for (form, complaint) in &runs {
        let verdict = verdicts.entry(*form).or_default();
        *verdict = verdict.take().or(complaint.clone());
    }
    (verdicts, runs.len())
}
