//! Operands for a form, found by asking the tables what fits. Nothing here knows an instruction by name.

use thenar::generated::{TABLES, enums, predicate, reg};
use thenar::subtarget::Subtarget;
use thenar_codegen::mir::{Cond, Inst, Origin, PhysReg};
use thenar_codegen::tables::{Form, InstInfo, OperandKind, ValueType, members};

use crate::FormId;

/// How often random immediates are tried before a form counts as having none.
const ATTEMPTS: usize = 100_000;

/// The random values that each immediate gets beside its extremes.
const RANDOM_VALUES: usize = 4;

/// What an instruction becomes in an object file.
#[derive(Debug, PartialEq, Eq)]
pub struct Encoding {
    pub bytes: Vec<u8>,
    pub relocation: u8,
}

/// An instruction in a chosen form.
#[derive(Clone, Copy)]
pub struct Sample {
    inst: Inst,
    /// Its address, counted from a multiple of four. Labels and literals are counted from there too.
    pub offset: u32,
    pub thumb: bool,
    /// An IT instruction comes directly before it.
    pub in_it_block: bool,
}

impl Sample {
    pub fn form(&self) -> FormId {
        (self.inst.opcode, self.inst.form)
    }

    fn info(&self) -> &'static InstInfo {
        TABLES.info(self.inst.opcode)
    }

    fn record(&self) -> &'static Form {
        &self.info().forms[self.inst.form as usize]
    }

    pub fn bytes(&self) -> usize {
        self.record().bytes.into()
    }

    fn fits(&self) -> bool {
        (TABLES.fits)(self.inst.opcode, &self.inst.ops, Some(self.offset)) >> self.inst.form & 1 != 0
    }

    pub fn encoding(&self) -> Encoding {
        let Inst { opcode, form, ops, cond, .. } = self.inst;
        let bits = (TABLES.encode)(opcode, form, &ops, cond, self.offset);
        let stored = if self.record().halfwords { bits.rotate_left(16) } else { bits };
        Encoding { bytes: stored.to_le_bytes()[..self.bytes()].to_vec(), relocation: self.record().relocation }
    }

    /// Its assembly text, in which a label or a literal is called `label`.
    pub fn text(&self, label: &str) -> String {
        let mut text = String::new();
        let mut reference = |out: &mut dyn std::fmt::Write, at: usize| match self.info().operands[at].kind {
            // llvm-mc judges the range of a short branch to a sum as if the symbol were at 0.
            OperandKind::Symbol if self.inst.ops[at] == 0 => out.write_str("elsewhere"),
            OperandKind::Symbol => write!(out, "(elsewhere{:+})", self.inst.ops[at] as i32),
            _ => out.write_str(label),
        };
        self.inst.print(&TABLES, &mut text, &mut reference).unwrap();
        text
    }

    /// The address of its label or literal; 0 without one.
    pub fn label_address(&self) -> i32 {
        use OperandKind::{Label, Literal, Literal64, LiteralSymbol};
        let mut kinds = self.info().operands.iter().map(|operand| operand.kind);
        let at = kinds.position(|kind| matches!(kind, Label | Literal | Literal64 | LiteralSymbol));
        at.map_or(0, |at| self.inst.ops[at] as i32)
    }

    /// Its text, for a message.
    pub fn quoted(&self) -> String {
        format!("`{}`", self.text(&format!(".{:+}", self.label_address().wrapping_sub(self.offset as i32))))
    }

    pub fn it_instruction(&self) -> Option<String> {
        self.in_it_block.then(|| format!("it {}", TABLES.conditions[self.inst.cond.0 as usize].1))
    }

    /// Whether `subtarget` has this form, or another of the instruction with the same bits.
    pub fn has_twin_on(&self, subtarget: &Subtarget) -> bool {
        members(subtarget.machine.available(self.inst.opcode)).any(|form| {
            let twin = Sample { inst: Inst { form: form as u8, ..self.inst }, ..*self };
            twin.fits() && twin.encoding() == self.encoding()
        })
    }
}

/// Makes samples for one subtarget, from a seed.
pub struct Sampler<'a> {
    subtarget: &'a Subtarget,
    random: fastrand::Rng,
    numbers: Vec<u32>,
}

impl<'a> Sampler<'a> {
    pub fn new(subtarget: &'a Subtarget, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut numbers: Vec<u32> = (0..=32).collect();
        for bit in 0..32 {
            let power = 1u32 << bit;
            for near in [-4, -2, -1, 0, 1, 2, 4, 6, 8] {
                numbers.extend([power.wrapping_add_signed(near), power.wrapping_neg().wrapping_add_signed(near)]);
            }
            let below = random.u32(..) & (power - 1);
            numbers.extend([below, below & !3, (below & !3).wrapping_neg(), below & !1]);
            numbers.extend([0xff, random.u32(..256)].map(|byte| byte.rotate_left(bit)));
        }
        numbers.extend([0x0001_0001, 0x0100_0100, 0x0101_0101].map(|pattern| pattern * random.u32(1..256)));
        for float in [0.125f32, 1.0, -1.9375, 2.0, -31.0] {
            numbers.extend([float.to_bits(), (f64::from(float).to_bits() >> 32) as u32]);
        }
        numbers.sort_unstable();
        numbers.dedup();
        Sampler { subtarget, random, numbers }
    }

    /// Samples of a form: each immediate at its extremes and at random, each with fresh registers and condition.
    pub fn samples(&mut self, (opcode, form): FormId) -> Vec<Sample> {
        let inst = Inst { form, ..Inst::new(opcode, &[], Origin(0)) };
        let thumb = self.subtarget.has(predicate::IsThumb);
        let offset = if thumb && self.random.bool() { 6 } else { 4 };
        let mut sample = Sample { inst, offset, thumb, in_it_block: false };
        let values: Vec<Vec<u32>> = sample.info().operands.iter().map(|operand| self.values(operand.kind)).collect();
        let immediates = || values.iter().enumerate().filter(|(_, values)| !values.is_empty());

        // Fields are mostly narrow, so with several immediates only small numbers have a chance together.
        let found = (0..ATTEMPTS).any(|attempt| {
            for (at, values) in immediates() {
                sample.inst.ops[at] = values[self.random.usize(..values.len().min(2 << (attempt % 12)))];
            }
            sample.fits()
        });
        if !found {
            return Vec::new();
        }

        let mut samples = vec![sample; RANDOM_VALUES];
        for (at, values) in immediates() {
            let with = |&value: &u32| {
                let mut changed = sample;
                changed.inst.ops[at] = value;
                changed
            };
            let fitting: Vec<Sample> = values.iter().map(with).filter(Sample::fits).collect();
            let last_positive = fitting.partition_point(|sample| sample.inst.ops[at] as i32 >= 0).saturating_sub(1);
            let extremes = [0, last_positive, last_positive + 1, fitting.len() - 1];
            samples.extend(extremes.iter().filter_map(|&index| fitting.get(index)));
            samples.extend((0..RANDOM_VALUES).map(|_| fitting[self.random.usize(..fitting.len())]));
            sample = samples[samples.len() - 1];
        }
        samples.into_iter().filter_map(|sample| (0..20).find_map(|_| self.complete(sample))).collect()
    }

    /// The values to try for an operand, in order; none for a register.
    fn values(&mut self, kind: OperandKind) -> Vec<u32> {
        match kind {
            OperandKind::Use(_) | OperandKind::Def(_) | OperandKind::EarlyDef(_) | OperandKind::Tied(_) => Vec::new(),
            OperandKind::Enum(enumeration) => enumeration.iter().map(|member| member.0).collect(),
            OperandKind::UseList(first) | OperandKind::DefList(first) => {
                let count = if first == reg::d0 && !self.subtarget.has(predicate::HasD32) { 16 } else { 32 };
                self.numbers.iter().copied().filter(|&list| u64::from(list) >> count == 0).collect()
            }
            _ => self.numbers.clone(),
        }
    }

    fn register(&mut self, form: &Form, at: usize, ty: ValueType) -> u32 {
        let has_d32 = self.subtarget.has(predicate::HasD32);
        let exists = |number: u8| ty != ValueType::F64 || number < 16 || has_d32;
        let allowed = |&index: &u8| {
            let register = TABLES.register(PhysReg(index));
            register.ty == ty && exists(register.number) && form.registers[at].contains(register.units)
        };
        let count = TABLES.registers.len() as u8;
        std::iter::repeat_with(|| self.random.u8(..count)).find(allowed).unwrap().into()
    }

    /// Gives a sample random registers and a condition, unless the back end would never write the result.
    fn complete(&mut self, mut sample: Sample) -> Option<Sample> {
        let (info, form) = (sample.info(), sample.record());
        let inst = &mut sample.inst;
        for (at, operand) in info.operands.iter().enumerate() {
            match operand.kind {
                OperandKind::Use(ty) | OperandKind::Def(ty) | OperandKind::EarlyDef(ty) => {
                    inst.ops[at] = self.register(form, at, ty);
                }
                OperandKind::Tied(def) => {
                    let ty = TABLES.register(PhysReg(inst.ops[def as usize] as u8)).ty;
                    inst.ops[at] = self.register(form, at, ty);
                    inst.ops[def as usize] = inst.ops[at];
                }
                _ => {}
            }
        }
        if let Some((def, tied)) = form.tie {
            inst.ops[tied as usize] = inst.ops[def as usize];
        }

        // A Thumb form that encodes a condition must have one.
        let thumb = sample.thumb;
        let optional = !form.unconditional && self.subtarget.has(predicate::IsWide);
        if thumb && form.encodes_condition || optional && self.random.bool() {
            inst.cond = Cond(self.random.u8(..enums::Condition::al as u8));
            sample.in_it_block = thumb && !form.encodes_condition;
        }

        // Only the flags or a distance can rule a narrow form out, and in an IT block `mul` has no way to say "wide".
        let best = self.subtarget.machine.in_best_form(inst, false)?;
        if sample.in_it_block && info.forms[best.form as usize].bytes < form.bytes {
            return None;
        }

        // Among forms of one size the first that fits is taken, and the text need not tell the others from it.
        let fitting = self.subtarget.machine.fitting_forms(inst, false);
        let placed = (TABLES.fits)(inst.opcode, &inst.ops, Some(sample.offset));
        let first = members(fitting & placed).find(|&index| info.forms[index].bytes == form.bytes);
        (first == Some(inst.form.into()) && !has_clash(info, inst)).then_some(sample)
    }
}

/// Whether an output shares its register with another output, with a listed register, or too early with an input.
fn has_clash(info: &InstInfo, inst: &Inst) -> bool {
    members(info.defs).any(|def| {
        let early = matches!(info.operands[def].kind, OperandKind::EarlyDef(_));
        let mut others = info.operands.iter().enumerate().filter(|&(at, _)| at != def);
        others.any(|(at, operand)| match operand.kind {
            OperandKind::Def(_) | OperandKind::EarlyDef(_) => inst.ops[at] == inst.ops[def],
            OperandKind::Use(_) => early && inst.ops[at] == inst.ops[def],
            OperandKind::UseList(first) | OperandKind::DefList(first) => {
                members(inst.ops[at]).any(|number| u32::from(first.0) + number as u32 == inst.ops[def])
            }
            _ => false,
        })
    })
}
