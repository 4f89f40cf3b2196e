//! Gives each item its size and offset, and each instruction its operands at that offset.
//!
//! Instructions start in their smallest form and only grow, so the passes end. One that no form can encode is left for
//! the emitter to report, as a later layout of the function may still bring it in range.

use thenar_codegen::mir::Inst;
use thenar_codegen::object::constants::{self as elf, RelocationType};
use thenar_codegen::tables::{OperandKind, Properties};

use super::expression::Value;
use super::program::{Candidate, Definition, Item, ItemKind, NameId, Program};
use super::source::{Failure, Outcome};
use super::syntax::{as_word, form_of};
use crate::finish::HALF_RELOCATIONS;
use crate::generated::{TABLES, opcode};

/// From this pass on, an instruction that fits takes its largest form that does, which cuts a chain of growth short.
const PASSES_BEFORE_SLACK: u32 = 16;
const MAX_PASSES: u32 = 64;
/// The most bytes that a program may put in the file, and the most in a section of zeros.
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_SECTION_BYTES: u64 = 1 << 31;

/// An instruction that can be encoded.
pub(super) struct Resolved<'a> {
    pub candidate: &'a Candidate,
    /// Its operands as the encoder takes them.
    pub inst: Inst,
    /// What its label or symbol operand was.
    pub value: Value,
    pub relocation: Option<(NameId, RelocationType)>,
}

impl Program {
    /// Brings every size and offset to a fixed point.
    pub fn place(&mut self) -> Result<(), Failure> {
        let mut last_change = Default::default();
        for pass in 0..MAX_PASSES {
            self.assign_offsets()?;
            let mut changed = false;
            for section in 0..self.sections.len() {
                for index in 0..self.sections[section].items.len() {
                    let item = &self.sections[section].items[index];
                    let size = match &item.kind {
                        ItemKind::Instruction(candidates) => {
                            let fitting =
                                candidates.iter().filter(|candidate| self.resolve(section, item, candidate).is_ok());
                            let mut sizes = fitting
                                .map(|candidate| form_of(&candidate.inst).bytes.into())
                                .filter(|&size| size >= item.size);
                            let has_slack = pass >= PASSES_BEFORE_SLACK && !candidates[0].open.is_empty();
                            (if has_slack { sizes.next_back() } else { sizes.next() }).unwrap_or(item.size)
                        }
                        ItemKind::Fill(count, _) => {
                            let count =
                                self.evaluate(count).and_then(Value::constant).map_err(|cause| (item.line, cause))?;
                            count.clamp(0, u32::MAX.into()) as u32
                        }
                        _ => continue,
                    };
                    if size != item.size {
                        (changed, last_change) = (true, item.line);
                        self.sections[section].items[index].size = size;
                    }
                }
            }
            if !changed {
                return Ok(());
            }
        }
        Err((last_change, "the size of this statement does not settle".into()))
    }

    /// Gives the offsets that follow from the present sizes.
    pub fn assign_offsets(&mut self) -> Result<(), Failure> {
        let mut in_file = 0;
        for section in &mut self.sections {
            let (mut here, mut text_start) = (0_u32, 0);
            for item in &mut section.items {
                item.offset = here;
                item.size = match item.kind {
                    ItemKind::Label(id) => {
                        if let Definition::Label(location) = &mut self.symbols[id].definition {
                            location.offset = here;
                        }
                        0
                    }
                    ItemKind::Instruction(ref candidates) => item.size.max(form_of(&candidates[0].inst).bytes.into()),
                    ItemKind::Encoded(_, bytes) | ItemKind::Number(_, bytes) => bytes,
                    ItemKind::Bytes(ref bytes) => bytes.len() as u32,
                    ItemKind::Fill(..) => item.size,
                    ItemKind::Align { to, most, .. } => {
                        Some(here.next_multiple_of(to) - here).filter(|&gap| gap <= most).unwrap_or(0)
                    }
                    ItemKind::Compiled(bytes) => {
                        text_start = here.saturating_add(bytes);
                        bytes
                    }
                    ItemKind::End(least) => least.saturating_sub(here - text_start),
                };
                if section.heading.kind != elf::SHT_NOBITS && !matches!(item.kind, ItemKind::Compiled(_)) {
                    in_file += u64::from(item.size);
                }
                if in_file > MAX_FILE_BYTES || u64::from(here) + u64::from(item.size) > MAX_SECTION_BYTES {
                    return Err((
                        item.line,
                        "assembly may make 64 MiB of contents, and a section of zeros 2 GiB".into(),
                    ));
                }
                here += item.size;
            }
        }
        Ok(())
    }

    /// The first way to encode an instruction in the size that it has. An error is that of the first way.
    pub fn chosen<'a>(&self, section: usize, item: &Item, candidates: &'a [Candidate]) -> Outcome<Resolved<'a>> {
        let of_size = candidates.iter().filter(|candidate| u32::from(form_of(&candidate.inst).bytes) == item.size);
        let mut outcomes = of_size.map(|candidate| self.resolve(section, item, candidate));
        let first = outcomes.next().expect("an instruction has the size of one of its forms");
        if first.is_ok() { first } else { outcomes.find(Result::is_ok).unwrap_or(first) }
    }

    fn resolve<'a>(&self, section: usize, item: &Item, candidate: &'a Candidate) -> Outcome<Resolved<'a>> {
        let mut resolved = Resolved { candidate, inst: candidate.inst, value: Value::default(), relocation: None };
        let info = TABLES.info(candidate.inst.opcode);
        let is_jump = info.is(Properties::BRANCH.with(Properties::CALL)) || info.writes != Default::default();
        for (at, expression) in &candidate.open {
            let (value, kind) = (self.evaluate(expression)?, info.operands[*at].kind);
            let number = if kind == OperandKind::Int {
                value.constant()?
            } else {
                resolved.value = value;
                let id =
                    value.plus.filter(|_| value.relocation.is_none()).ok_or("the operand must be a plain address")?;
                let symbol = &self.symbols[id];
                let near = symbol.location().filter(|location| location.section == section && value.minus.is_none());
                // The linker may replace a public function, and brings a call to one into the right instruction set.
                let switches =
                    symbol.declaration.kind == Some(elf::STT_FUNC) && near.is_some_and(|near| near.thumb != item.thumb);
                let is_linkers = symbol.is_public() || switches;
                let address =
                    near.filter(|_| !(is_jump && is_linkers)).map(|near| value.number.wrapping_add(near.offset.into()));
                match (kind, address) {
                    (OperandKind::Symbol, Some(address)) if is_jump && candidate.inst.opcode != opcode::BLX_symbol => {
                        address.wrapping_sub(item.offset.into())
                    }
                    (OperandKind::Symbol, _) => {
                        let own = RelocationType(form_of(&candidate.inst).relocation.into());
                        let relative = HALF_RELOCATIONS.iter().find(|row| row[0] == own).map(|row| row[1]);
                        let kind = if value.minus.is_some() {
                            relative.ok_or("the operand must be a plain address")?
                        } else {
                            own
                        };
                        resolved.relocation = Some((id, kind));
                        self.addend(section, item, value)?
                    }
                    (_, Some(address)) => {
                        address | i64::from(candidate.inst.opcode == opcode::ADR && symbol.is_thumb_function())
                    }
                    (_, None) => {
                        return Err(format!("`{}` is not a label of this assembly in the same section", symbol.name));
                    }
                }
            };
            resolved.inst.ops[*at] = as_word(number).ok_or("a number does not fit in a word")?;
        }
        match (TABLES.fits)(resolved.inst.opcode, &resolved.inst.ops, Some(item.offset)) >> resolved.inst.form & 1 {
            0 => Err("an operand is out of range, or is not aligned".into()),
            _ => Ok(resolved),
        }
    }

    /// What a relocation at `item` adds to its symbol. One with a subtracted label is relative to its own place.
    pub fn addend(&self, section: usize, item: &Item, value: Value) -> Outcome<i64> {
        let Some(minus) = value.minus else { return Ok(value.number) };
        let location = self.symbols[minus].location().filter(|location| location.section == section);
        let location = location.ok_or_else(|| {
            format!("`{}` is subtracted, but is not a label in this section", self.symbols[minus].name)
        })?;
        Ok(value.number.wrapping_add(i64::from(item.offset) - i64::from(location.offset)))
    }
}
