//! The directives that make data, describe symbols, and choose a section or an instruction set.

use thenar_codegen::ir::Visibility;
use thenar_codegen::object::SectionHeading;
use thenar_codegen::object::constants::{self as elf, SectionFlags};
use thenar_codegen::tables::Predicate;

use super::expression::{Expression, Operator};
use super::program::{Definition, ItemKind, Symbol};
use super::reader::Reader;
use super::source::{Cursor, Outcome};
use super::{WORD_BYTES, instruction_bytes};
use crate::attributes::CONVENTIONS;
use crate::generated::{TABLES, predicate};

const NUMBERS: [(&str, u32); 10] = [
    (".byte", 1),
    (".short", 2),
    (".hword", 2),
    (".2byte", 2),
    (".word", 4),
    (".long", 4),
    (".int", 4),
    (".4byte", 4),
    (".quad", 8),
    (".8byte", 8),
];

/// What speaks only to debuggers, unwinders and listings, or repeats the build attributes.
const IGNORED: [&str; 24] = [
    ".file",
    ".loc",
    ".ident",
    ".func",
    ".endfunc",
    ".extern",
    ".eabi_attribute",
    ".object_arch",
    ".warning",
    ".print",
    ".list",
    ".nolist",
    ".fnstart",
    ".fnend",
    ".cantunwind",
    ".save",
    ".vsave",
    ".pad",
    ".setfp",
    ".movsp",
    ".unwind_raw",
    ".personalityindex",
    ".addrsig",
    ".addrsig_sym",
];

/// The features that `.arch_extension` names otherwise than `-mattr` does.
const EXTENSIONS: [(&str, &str); 5] =
    [("sec", "trustzone"), ("virt", "virtualization"), ("idiv", "hwdiv"), ("idiv", "hwdiv-arm"), ("fp", "fp-armv8")];

const MAX_ALIGN_LOG2: i64 = 24;
/// The first halfword of a 32-bit Thumb instruction is at least this.
const FIRST_WIDE_THUMB: u32 = 0xe800;

impl Reader<'_> {
    pub fn directive(&mut self, name: &str, text: &mut Cursor<'_>) -> Outcome {
        if let Some(&(_, bytes)) = NUMBERS.iter().find(|row| row.0 == name) {
            return self.each(text, |reader, text| {
                reader.expression(text).map(|value| reader.push(ItemKind::Number(value, bytes)))
            });
        }
        match name {
            _ if IGNORED.contains(&name) || name.starts_with(".cfi_") => text.0 = "",
            ".ascii" | ".asciz" | ".string" => self.each(text, |reader, text| {
                let mut bytes = text.string()?;
                while text.rest().starts_with('"') {
                    bytes.extend(text.string()?);
                }
                bytes.extend((name != ".ascii").then_some(0));
                reader.push(ItemKind::Bytes(bytes));
                Ok(())
            })?,
            ".float" | ".single" | ".double" => self.each(text, |reader, text| {
                let digits = text.take_while(|letter| letter != ',').trim();
                let bytes = match name {
                    ".double" => digits.parse().map(|number: f64| number.to_le_bytes().to_vec()),
                    _ => digits.parse().map(|number: f32| number.to_le_bytes().to_vec()),
                };
                bytes
                    .map(|bytes| reader.push(ItemKind::Bytes(bytes)))
                    .map_err(|_| format!("`{digits}` is not a number"))
            })?,
            ".inst" | ".inst.n" | ".inst.w" => self.each(text, |reader, text| reader.encoded(name, text))?,
            ".space" | ".skip" | ".zero" | ".org" => {
                let mut count = self.expression(text)?;
                if name == ".org" {
                    count = self.distance_to(count);
                }
                let fill = self.optional(text)?.unwrap_or(0);
                self.push(ItemKind::Fill(count, fill as u8));
            }
            ".fill" => self.fill(text)?,
            ".align" | ".p2align" | ".balign" => self.alignment(name, text)?,
            ".even" => self.align(2, Some(0)),
            ".ltorg" | ".pool" => self.place_literals(),
            ".error" => return Err(String::from_utf8_lossy(&text.string()?).into_owned()),
            ".err" => return Err("the text says `.err`".into()),
            ".unreq" => drop(self.scope.registers.remove(&text.name()?.to_ascii_lowercase())),
            _ if self.symbol_directive(name, text)? || self.section_directive(name, text)? => {}
            _ => self.machine_directive(name, text)?,
        }
        Ok(())
    }

    /// Reads a list, which may be empty.
    fn each(&mut self, text: &mut Cursor<'_>, read: impl Fn(&mut Self, &mut Cursor<'_>) -> Outcome) -> Outcome {
        let mut more = !text.rest().is_empty();
        while more {
            read(self, text)?;
            more = text.eat(",");
        }
        Ok(())
    }

    /// A further argument, which may be left out or empty.
    fn optional(&mut self, text: &mut Cursor<'_>) -> Outcome<Option<i64>> {
        if text.eat(",") && !text.rest().starts_with(',') { self.constant(text).map(Some) } else { Ok(None) }
    }

    fn encoded(&mut self, name: &str, text: &mut Cursor<'_>) -> Outcome {
        let bits = u32::try_from(self.constant(text)?).map_err(|_| "an instruction must fit in a word")?;
        let narrow = self.is_thumb() && (name == ".inst.n" || name == ".inst" && bits < FIRST_WIDE_THUMB);
        if narrow && bits > u16::MAX.into()
            || self.is_thumb() && name == ".inst" && !narrow && bits >> u16::BITS < FIRST_WIDE_THUMB
        {
            return Err(format!("{bits:#x} is no Thumb instruction of that width"));
        }
        self.it_block.pop();
        self.falls_through = true;
        self.push(ItemKind::Encoded(bits, instruction_bytes(narrow)));
        Ok(())
    }

    /// The bytes from here to an address, or to an offset from the start of what the text has put in the section.
    fn distance_to(&mut self, target: Expression) -> Expression {
        let binary = |operator, a, b| Expression::Binary(operator, Box::new([a, b]));
        let here = Expression::Symbol(self.label_here(), None);
        if let Expression::Number(_) = target {
            let start = self.program.temporary(self.line);
            let location = super::program::Location { section: self.section, ..Default::default() };
            self.program.symbols[start].definition = Definition::Label(location);
            return binary(
                Operator::Subtract,
                target,
                binary(Operator::Subtract, here, Expression::Symbol(start, None)),
            );
        }
        binary(Operator::Subtract, target, here)
    }

    fn fill(&mut self, text: &mut Cursor<'_>) -> Outcome {
        const MAX_PATTERNS: i64 = 1 << 16;
        let count = self.constant(text)?;
        let (size, value) = (self.optional(text)?.unwrap_or(1), self.optional(text)?.unwrap_or(0));
        let bytes = u64::from(value as u32).to_le_bytes();
        let pattern =
            usize::try_from(size).ok().and_then(|size| bytes.get(..size)).ok_or("a size of `.fill` is at most 8")?;
        if pattern.iter().all(|&byte| byte == bytes[0]) {
            self.push(ItemKind::Fill(Expression::Number(count.saturating_mul(size)), bytes[0]));
        } else if (0..=MAX_PATTERNS).contains(&count) {
            self.expansions.spend(pattern.len() * count as usize)?;
            self.push(ItemKind::Bytes(pattern.repeat(count as usize)));
        } else {
            return Err(format!("`.fill` repeats a pattern at most {MAX_PATTERNS} times"));
        }
        Ok(())
    }

    fn power_of_two(bytes: i64) -> Outcome<u32> {
        let fitting = u32::try_from(bytes.max(1)).ok().filter(|to| to.is_power_of_two() && *to <= 1 << MAX_ALIGN_LOG2);
        fitting
            .filter(|_| bytes >= 0)
            .ok_or_else(|| format!("an alignment is a power of two, up to 2^{MAX_ALIGN_LOG2}"))
    }

    fn alignment(&mut self, name: &str, text: &mut Cursor<'_>) -> Outcome {
        let to = match name {
            ".align" if text.rest().is_empty() => WORD_BYTES,
            ".balign" => Self::power_of_two(self.constant(text)?)?,
            _ => Self::power_of_two(u32::try_from(self.constant(text)?).map_or(-1, |power| 1 << power.min(u32::BITS)))?,
        };
        let (fill, most) = (self.optional(text)?, self.optional(text)?);
        let most = most.and_then(|most| u32::try_from(most).ok()).filter(|&most| most != 0).unwrap_or(u32::MAX);
        self.push(ItemKind::Align { to, fill: fill.map(|fill| fill as u8), most });
        Ok(())
    }

    fn named_symbol(&mut self, text: &mut Cursor<'_>) -> Outcome<&mut Symbol> {
        let id = self.program.symbol(&text.name()?, self.line);
        Ok(&mut self.program.symbols[id])
    }

    fn symbol_directive(&mut self, name: &str, text: &mut Cursor<'_>) -> Outcome<bool> {
        match name {
            ".global" | ".globl" | ".weak" | ".local" | ".hidden" | ".protected" => {
                self.each(text, |reader, text| {
                    let declaration = &mut reader.named_symbol(text)?.declaration;
                    match name {
                        ".hidden" => declaration.visibility = Some(Visibility::Hidden),
                        ".protected" => declaration.visibility = Some(Visibility::Protected),
                        ".weak" => declaration.binding = Some(elf::STB_WEAK),
                        ".local" => declaration.binding = Some(elf::STB_LOCAL),
                        _ => {
                            declaration.binding =
                                declaration.binding.filter(|&old| old == elf::STB_WEAK).or(Some(elf::STB_GLOBAL))
                        }
                    }
                    Ok(())
                })?
            }
            ".type" => {
                let symbol = self.named_symbol(text)?;
                text.eat(",");
                symbol.declaration.kind = Some(match text.take_while(|_| true).trim_matches(['%', '#', '"', ' ']) {
                    "function" | "STT_FUNC" => elf::STT_FUNC,
                    "object" | "STT_OBJECT" => elf::STT_OBJECT,
                    "tls_object" | "STT_TLS" => elf::STT_TLS,
                    "notype" | "STT_NOTYPE" => elf::STT_NOTYPE,
                    other => {
                        return Err(format!(
                            "unknown type of symbol `{other}`; the usual ones are `%function` and `%object`"
                        ));
                    }
                });
            }
            ".size" => {
                let id = self.program.symbol(&text.name()?, self.line);
                text.expect(",")?;
                self.program.symbols[id].size = Some((self.expression(text)?, self.line));
            }
            ".set" | ".equ" | ".equiv" | ".thumb_set" => {
                let symbol = text.name()?;
                if name == ".equiv" && self.is_defined(&symbol) {
                    return Err(format!("the symbol `{symbol}` is defined twice"));
                }
                text.expect(",")?;
                let id = self.assign(&symbol, text)?;
                if name == ".thumb_set" {
                    let declaration = &mut self.program.symbols[id].declaration;
                    (declaration.kind, declaration.thumb) = (Some(elf::STT_FUNC), true);
                }
            }
            ".comm" | ".lcomm" => {
                let id = self.program.symbol(&text.name()?, self.line);
                let size = Expression::Number(self.optional(text)?.ok_or("a size is missing")?);
                let align = Self::power_of_two(self.optional(text)?.unwrap_or(1))?;
                let symbol = &mut self.program.symbols[id];
                (symbol.size, symbol.declaration.kind) = (Some((size.clone(), self.line)), Some(elf::STT_OBJECT));
                if name == ".comm" && symbol.declaration.binding != Some(elf::STB_LOCAL) {
                    symbol.declaration.binding = Some(elf::STB_GLOBAL);
                    return self.program.define(id, Definition::Common(align), self.line).map(|()| true);
                }
                let sections = (self.section, self.previous_section);
                self.enter_section(SectionHeading::named(".bss"));
                self.align(align, Some(0));
                self.place_label(id)?;
                self.push(ItemKind::Fill(size, 0));
                (self.section, self.previous_section) = sections;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn section_directive(&mut self, name: &str, text: &mut Cursor<'_>) -> Outcome<bool> {
        let heading = match name {
            ".text" | ".data" | ".bss" => SectionHeading::named(name),
            ".section" => self.section_heading(text)?,
            ".pushsection" => {
                self.pushed_sections.push((self.section, self.previous_section));
                let heading = self.section_heading(text)?;
                self.enter_section(heading);
                return Ok(true);
            }
            ".popsection" => {
                (self.section, self.previous_section) =
                    self.pushed_sections.pop().ok_or("`.popsection` has no `.pushsection`")?;
                return Ok(true);
            }
            ".previous" => {
                std::mem::swap(&mut self.section, &mut self.previous_section);
                return Ok(true);
            }
            _ => return Ok(false),
        };
        // Inline assembly comes back to its function so, whichever section that has.
        let first = (heading.name == ".text").then(|| self.program.sections[0].heading.clone());
        self.enter_section(first.unwrap_or(heading));
        Ok(true)
    }

    fn section_heading(&mut self, text: &mut Cursor<'_>) -> Outcome<SectionHeading> {
        const MAX_SECTIONS: usize = 1 << 12;
        if self.program.sections.len() > MAX_SECTIONS {
            return Err(format!("assembly may name at most {MAX_SECTIONS} sections"));
        }
        let quoted = text.rest().starts_with('"');
        let name = if quoted {
            text.name()?
        } else {
            text.take_while(|letter| letter != ',' && !letter.is_whitespace()).to_owned()
        };
        if name.is_empty() {
            return Err(text.expected("a name"));
        }
        let mut heading = SectionHeading::named(&name);
        if text.eat(",") {
            for letter in text.string()? {
                let letters = SectionHeading::FLAG_LETTERS.into_iter().chain([CONVENTIONS.execute_only]);
                let flag = letters.into_iter().find(|row| row.1 == char::from(letter)).map(|row| row.0);
                let flag: SectionFlags =
                    flag.ok_or_else(|| format!("the section flag `{}` is not supported", char::from(letter)))?;
                heading.flags |= flag;
            }
        }
        if text.eat(",") {
            let word = text.take_while(|letter| letter != ',').trim().trim_matches(['%', '"']);
            let kind = SectionHeading::TYPE_NAMES.into_iter().find(|row| row.1 == word);
            heading.kind = kind.ok_or_else(|| format!("the section type `{word}` is not supported"))?.0;
        }
        if heading.flags.0 & elf::SHF_MERGE.0 != 0 {
            let size = self.optional(text)?.and_then(|size| u32::try_from(size).ok());
            heading.entry_size =
                size.filter(|&size| size != 0).ok_or("a mergeable section needs the size of an entry")?;
        }
        Ok(heading)
    }

    /// A directive that names a core, an architecture or a unit adds its instructions, and takes none away.
    fn machine_directive(&mut self, name: &str, text: &mut Cursor<'_>) -> Outcome {
        let argument = std::mem::take(&mut text.0).trim().to_ascii_lowercase();
        let feature = |name: &str| {
            let found = TABLES.features.iter().find(|feature| feature.name == name);
            found.into_iter().flat_map(|feature| feature.implies.iter().copied().chain([feature.predicate]))
        };
        let features: Vec<Predicate> = match (name, &*argument) {
            (".syntax", "unified" | "divided") => {
                self.is_unified = argument == "unified";
                return Ok(());
            }
            (".thumb_func", "") => {
                self.labels_function = true;
                return self.switch_set(true);
            }
            (".thumb" | ".force_thumb", "") | (".code", "16") => return self.switch_set(true),
            (".arm", "") | (".code", "32") => return self.switch_set(false),
            (".fpu", "softvfp" | "none") => return Ok(()),
            (".arch_extension", _) if argument.starts_with("no") => return Ok(()),
            (".fpu", _) => feature("fp-armv8").collect(),
            (".arch_extension", _) => {
                let renamed = EXTENSIONS.iter().filter(|row| row.0 == argument).map(|row| row.1);
                renamed.chain([&*argument]).flat_map(feature).collect()
            }
            (".cpu" | ".arch", _) => {
                let core = TABLES.cores.iter().chain(TABLES.architectures).find(|core| core.name == argument);
                let same_profile = |core: &&thenar_codegen::tables::Core| {
                    core.features.contains(&predicate::IsMClass) == self.predicates.has(predicate::IsMClass)
                };
                core.filter(same_profile).map_or_default(|core| core.features.to_vec())
            }
            (".syntax" | ".code" | ".thumb" | ".arm" | ".thumb_func", _) => Vec::new(),
            _ => return Err(format!("the directive `{name}` is not supported")),
        };
        if features.is_empty() {
            return Err(format!("`{name}` cannot take `{argument}` on this core"));
        }
        self.change_predicates(|predicates| features.iter().for_each(|&feature| predicates.set(feature, true)));
        Ok(())
    }

    fn switch_set(&mut self, thumb: bool) -> Outcome {
        if !thumb && self.predicates.has(predicate::NoARM) {
            return Err("the core has no A32 instructions".into());
        }
        if thumb != self.is_thumb() {
            self.align(instruction_bytes(thumb), None);
            self.change_predicates(|predicates| predicates.set(predicate::IsThumb, thumb));
        }
        Ok(())
    }
}
