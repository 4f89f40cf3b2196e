//! Writes placed items as bytes, and as text that llvm-mc assembles to the same bytes.
//!
//! The text is not the input's. It spells each instruction in the syntax of its form, with macros expanded and literals
//! placed, so that its sizes are those that the layout counted on.

use std::fmt::{self, Display, Write};
use std::ops::Range;

use thenar_codegen::mir::{Inst, Origin};
use thenar_codegen::object::constants::{self as elf, RelocationType};
use thenar_codegen::object::{Assembled, Fragment, Mapping, NamedPlace, NamedSymbol, Quoted, Relocation, Run, Target};
use thenar_codegen::tables::Properties;

use super::expression::Value;
use super::place::Resolved;
use super::program::{Definition, Item, ItemKind, NameId, PRIVATE_PREFIX, Program, Symbol};
use super::source::{Failure, Outcome};
use super::syntax::{as_word, form_of, is_thumb};
use super::{WORD_BYTES, instruction_bytes};
use crate::attributes::CONVENTIONS;
use crate::finish::{SPECIFIERS, is_call};
use crate::generated::{TABLES, opcode};

struct Emitter<'a> {
    program: &'a Program,
    section: usize,
    run: Run,
    with_text: bool,
    /// The instruction set that the text is in.
    thumb: Option<bool>,
}

impl Program {
    /// Some items of a section. The text starts and ends in the instruction set `thumb`, if there is one.
    pub fn emit(
        &self,
        section: usize,
        items: Range<usize>,
        thumb: Option<bool>,
        with_text: bool,
    ) -> Result<Run, Failure> {
        let items = &self.sections[section].items[items];
        let mut emitter = Emitter { program: self, section, run: Run::default(), with_text, thumb };
        for item in items {
            emitter.item(item).map_err(|cause| (item.line, cause))?;
        }
        thumb.inspect(|&thumb| emitter.switch_to(thumb));
        Ok(emitter.run)
    }

    /// The symbols, and the sections from `first` on. One before that is the function's.
    pub fn assembled(&self, first: usize, with_text: bool) -> Result<Assembled, Failure> {
        let (mut fragments, mut numbers) = (Vec::new(), vec![None; self.sections.len()]);
        for (index, section) in self.sections.iter().enumerate().skip(first) {
            let Some(last) = section.items.last() else { continue };
            let run = self.emit(index, 0..section.items.len(), None, with_text)?;
            numbers[index] = Some(fragments.len());
            fragments.push(Fragment {
                heading: section.heading.clone(),
                align: section.align,
                size: last.offset + last.size,
                run,
            });
        }
        let describe = |(id, symbol): (NameId, &Symbol)| {
            let word = |value: Value| as_word(value.constant()?).ok_or("a number does not fit in a word".to_owned());
            let mut declaration = symbol.declaration;
            if let Some((size, line)) = &symbol.size {
                declaration.size = Some(self.evaluate(size).and_then(word).map_err(|cause| (*line, cause))?);
            }
            declaration.thumb |= symbol.is_thumb_function();
            let is_shown = self.names[&symbol.name] == id && (first == 0 || symbol.is_public());
            let place = match &symbol.definition {
                Definition::Label(location) if location.section < first => NamedPlace::Code(location.offset),
                Definition::Label(location) => numbers[location.section]
                    .map_or(NamedPlace::Unknown, |number| NamedPlace::Fragment(number, location.offset)),
                Definition::Common(align) => NamedPlace::Common(*align),
                Definition::Equal(value) if is_shown => match self
                    .evaluate(value)
                    .map_err(|cause| (symbol.line, cause))?
                {
                    Value { plus: None, minus: None, number, .. } => NamedPlace::Absolute(number as u32),
                    Value { plus: Some(other), minus: None, number, .. } => NamedPlace::Alias(other.0, number as i32),
                    _ => return Err((symbol.line, format!("`{}` is neither a number nor an address", symbol.name))),
                },
                Definition::Equal(_) | Definition::Undefined => NamedPlace::Unknown,
            };
            Ok(NamedSymbol {
                name: symbol.name.clone(),
                place,
                declaration,
                private: symbol.name.starts_with(PRIVATE_PREFIX),
            })
        };
        Ok(Assembled { symbols: self.symbols.entries().map(describe).collect::<Result<_, _>>()?, fragments })
    }
}

impl<'a> Emitter<'a> {
    fn line(&mut self, line: fmt::Arguments<'_>) {
        if self.with_text {
            writeln!(self.run.text, "{line}").expect("a string takes any text");
        }
    }

    fn switch_to(&mut self, thumb: bool) {
        if self.thumb.replace(thumb) != Some(thumb) {
            self.line(format_args!("\t.code\t{}", instruction_bytes(thumb) * u8::BITS));
        }
    }

    fn map(&mut self, mapping: Mapping) {
        if self.run.mappings.last().is_none_or(|last| last.1 != mapping) {
            self.run.mappings.push((self.run.bytes.len() as u32, mapping));
        }
    }

    fn relocate(&mut self, symbol: NameId, kind: RelocationType) {
        let offset = self.run.bytes.len() as u32;
        self.run.relocations.push(Relocation { offset, target: Target::Named(symbol.0), kind: kind.0 as u8 });
    }

    fn name(&self, id: NameId) -> Quoted<'a> {
        Quoted("", &self.program.symbols[id].name)
    }

    fn item(&mut self, item: &Item) -> Outcome {
        let heading = &self.program.sections[self.section].heading;
        let is_code = heading.flags.0 & elf::SHF_EXECINSTR.0 != 0;
        match item.kind {
            ItemKind::Label(id) => {
                if self.program.symbols[id].declaration.kind == Some(elf::STT_FUNC) {
                    self.switch_to(item.thumb);
                    let name = self.name(id);
                    self.line(format_args!("\t.type\t{name},%function"));
                }
                let name = self.name(id);
                self.line(format_args!("{name}:"));
            }
            ItemKind::Fill(ref count, _) if self.program.evaluate(count)?.number < 0 => {
                return Err("a size is negative".into());
            }
            _ if item.size == 0 => {}
            _ if heading.kind == elf::SHT_NOBITS => {
                let is_zero = match item.kind {
                    ItemKind::Fill(_, byte) => byte == 0,
                    ItemKind::Align { fill, .. } => fill.unwrap_or(0) == 0,
                    ItemKind::Bytes(ref bytes) => bytes.iter().all(|&byte| byte == 0),
                    ItemKind::Number(ref value, _) => self.program.evaluate(value)?.constant() == Ok(0),
                    _ => false,
                };
                if !is_zero {
                    return Err(format!("the section `{}` holds only zeros", heading.name));
                }
                self.line(format_args!("\t.zero\t{}", item.size));
            }
            ItemKind::Instruction(ref candidates) => {
                self.check_alignment(item)?;
                self.instruction(item, &self.program.chosen(self.section, item, candidates)?);
            }
            ItemKind::Encoded(bits, bytes) => {
                self.check_alignment(item)?;
                self.encoded(bits, bytes, item.thumb, true);
            }
            ItemKind::Bytes(ref bytes) => {
                self.map(Mapping::Data);
                self.run.bytes.extend_from_slice(bytes);
                for line in bytes.chunks(16) {
                    let rest = fmt::from_fn(|f| line[1..].iter().try_for_each(|byte| write!(f, ", {byte}")));
                    self.line(format_args!("\t.byte\t{}{rest}", line[0]));
                }
            }
            ItemKind::Number(ref value, _) => self.number(item, self.program.evaluate(value)?)?,
            ItemKind::Fill(_, byte) | ItemKind::Align { fill: Some(byte), .. } => self.fill(item.size, byte),
            ItemKind::Align { .. } | ItemKind::End(_) if is_code => self.no_ops(item),
            ItemKind::Align { .. } | ItemKind::End(_) | ItemKind::Compiled(_) => self.fill(item.size, 0),
        }
        Ok(())
    }

    fn check_alignment(&self, item: &Item) -> Outcome {
        match item.offset % instruction_bytes(item.thumb) {
            0 => Ok(()),
            _ => Err("the data before this instruction leaves it unaligned".into()),
        }
    }

    fn fill(&mut self, count: u32, byte: u8) {
        if count != 0 {
            self.map(Mapping::Data);
            self.run.bytes.resize(self.run.bytes.len() + count as usize, byte);
            self.line(format_args!("\t.space\t{count}, {byte}"));
        }
    }

    fn no_ops(&mut self, item: &Item) {
        let (bytes, forms) = (instruction_bytes(item.thumb), TABLES.info(opcode::NOP).forms);
        let form =
            forms.iter().position(|form| is_thumb(form) == item.thumb).expect("each instruction set has a no-op");
        let nop = Inst::new(opcode::NOP, &[], Origin::default());
        self.fill(item.size % bytes, 0);
        for _ in 0..item.size / bytes {
            self.encoded((TABLES.encode)(nop.opcode, form as u8, &nop.ops, nop.cond, 0), bytes, item.thumb, false);
            self.line(format_args!("\tnop"));
        }
    }

    fn encoded(&mut self, bits: u32, bytes: u32, thumb: bool, as_number: bool) {
        self.switch_to(thumb);
        self.map(Mapping::Set { thumb });
        let is_wide_thumb = thumb && bytes == WORD_BYTES;
        let stored = if is_wide_thumb { bits.rotate_left(u16::BITS) } else { bits };
        self.run.bytes.extend_from_slice(&stored.to_le_bytes()[..bytes as usize]);
        if as_number {
            self.line(format_args!(
                "\t.inst{}\t{bits:#x}",
                if is_wide_thumb {
                    ".w"
                } else if thumb {
                    ".n"
                } else {
                    ""
                }
            ));
        }
    }

    fn instruction(&mut self, item: &Item, resolved: &Resolved<'_>) {
        let &Resolved { candidate, inst, value, relocation } = resolved;
        relocation.inspect(|&(symbol, kind)| self.relocate(symbol, kind));
        let bits = (TABLES.encode)(inst.opcode, inst.form, &inst.ops, inst.cond, item.offset);
        let as_number = candidate.foreign && relocation.is_none();
        self.encoded(bits, form_of(&inst).bytes.into(), item.thumb, as_number);
        self.run.return_addresses.extend(is_call(TABLES.info(inst.opcode)).then_some(self.run.bytes.len() as u32));
        if self.with_text && !as_number {
            let is_bare = value.number == 0 && value.minus.is_none()
                || TABLES.info(inst.opcode).is(Properties::CALL)
                || relocation.is_none();
            let (open, close) = if is_bare { ("", "") } else { ("(", ")") };
            let mut text = String::new();
            inst.print(&TABLES, &mut text, &mut |out, _| write!(out, "{open}{}{close}", self.address(value, "")))
                .expect("a string takes any text");
            self.line(format_args!("\t{}", text.replacen(' ', "\t", 1)));
        }
    }

    fn address(&self, value: Value, specifier: &'a str) -> impl Display + use<'a> {
        let (plus, minus) = (value.plus.map(|id| self.name(id)), value.minus.map(|id| self.name(id)));
        fmt::from_fn(move |f| {
            plus.iter().try_for_each(|plus| write!(f, "{plus}{specifier}"))?;
            minus.iter().try_for_each(|minus| write!(f, "-{minus}"))?;
            if value.number == 0 { Ok(()) } else { write!(f, "{:+}", value.number) }
        })
    }

    fn number(&mut self, item: &Item, value: Value) -> Outcome {
        let width = item.size.ilog2() as usize;
        let (directive, mut number) = ([".byte", ".short", ".long", ".quad"][width], value.number);
        self.map(Mapping::Data);
        if let Some(symbol) = value.plus {
            let kind = match (value.relocation, value.minus) {
                (None, None) => CONVENTIONS.absolute.get(width).copied(),
                (kind, _) => (item.size == WORD_BYTES).then_some(kind.unwrap_or(CONVENTIONS.relative)),
            };
            let kind = kind.ok_or_else(|| format!("this address does not fit in `{directive}`"))?;
            self.relocate(symbol, kind);
            number = self.program.addend(self.section, item, value)?;
            let specifier = SPECIFIERS.iter().find(|row| row.0 == kind).map_or_default(|row| row.1);
            // An assembler takes a specifier to be relative already.
            let shown = if specifier.is_empty() { value } else { Value { number, minus: None, ..value } };
            let address = self.address(shown, specifier);
            self.line(format_args!("\t{directive}\t{address}"));
        } else {
            self.line(format_args!("\t{directive}\t{}", value.constant()?));
        }
        let bits = item.size * u8::BITS;
        if bits < i64::BITS
            && !(-(1 << (bits - 1))..1 << bits).contains(&number)
            && (bits < u32::BITS || as_word(number).is_none())
        {
            return Err(format!("{number} does not fit in `{directive}`"));
        }
        self.run.bytes.extend_from_slice(&number.to_le_bytes()[..item.size as usize]);
        Ok(())
    }
}
