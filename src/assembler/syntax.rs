//! The syntax of the instruction records, read backwards: from a mnemonic and its operands to a record's operands.
//!
//! The index by mnemonic is built on first use. A `{s}` counts as empty, as each form that has one has a twin in a
//! record that sets the flags.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use thenar_codegen::mir::{Inst, Opcode, Origin, PhysReg};
use thenar_codegen::tables::{Enumeration, Form, OperandKind, Style, Syntax, ValueType, members};

use super::expression::Expression;
use super::program::Candidate;
use super::reader::Reader;
use super::source::{Cursor, Outcome};
use crate::generated::{TABLES, reg};

/// One form with one spelling of its mnemonic.
pub(super) struct Template {
    /// With the operands that the mnemonic gives.
    pub inst: Inst,
    elements: Vec<Element>,
}

#[derive(Clone, Copy)]
enum Element {
    /// A word, the start of one, or a sign.
    Text(&'static str),
    /// `#`, which may be left out.
    Hash,
    Register(PhysReg),
    Number(i64),
    Operand(usize, Style),
    /// An operand that is the rest of a word, as in `p15`.
    Digits(usize),
}

/// By mnemonic, without a condition or a width, and with any data type: `vadd.f32`.
pub(super) static TEMPLATES: LazyLock<FxHashMap<String, Vec<Template>>> = LazyLock::new(|| {
    let mut templates: FxHashMap<String, Vec<Template>> = FxHashMap::default();
    for (opcode, info) in TABLES.instructions.iter().enumerate() {
        for (index, form) in info.forms.iter().enumerate().filter(|(_, form)| !form.syntax.is_empty()) {
            let inst = Inst { form: index as u8, ..Inst::new(Opcode(opcode as u16), &[], Origin::default()) };
            let Some((mnemonics, elements)) = read_form(inst, form) else { continue };
            for (mnemonic, inst) in mnemonics {
                let template = Template { inst, elements: elements.clone() };
                templates.entry(mnemonic.replace(".w", "")).or_default().push(template);
            }
        }
    }
    templates
});

type Mnemonics = Vec<(String, Inst)>;

/// A form that prints a derived value has no way back to its operands.
fn read_form(inst: Inst, form: &Form) -> Option<(Mnemonics, Vec<Element>)> {
    let (mut mnemonics, mut elements) = (vec![(String::new(), inst)], None::<Vec<Element>>);
    let mut in_word = false;
    for &part in form.syntax {
        match (part, &mut elements) {
            (Syntax::Text(text), None) => {
                let (end, operands) = text.split_once(' ').map_or((text, None), |(end, rest)| (end, Some(rest)));
                mnemonics.iter_mut().for_each(|(mnemonic, _)| mnemonic.push_str(end));
                elements = operands.map(|operands| text_elements(operands).collect());
            }
            (Syntax::Text(text), Some(elements)) => elements.extend(text_elements(text)),
            (Syntax::Operand(at, _), None) => {
                let OperandKind::Enum(choices) = TABLES.info(inst.opcode).operands[at as usize].kind else {
                    return None;
                };
                let spell = |(mnemonic, inst): (String, Inst)| {
                    choices.iter().map(move |&(value, text)| {
                        let mut inst = inst;
                        inst.ops[at as usize] = value;
                        (format!("{mnemonic}{text}"), inst)
                    })
                };
                mnemonics = mnemonics.into_iter().flat_map(spell).collect();
            }
            (Syntax::Operand(at, _), Some(elements)) if in_word => elements.push(Element::Digits(at.into())),
            (Syntax::Operand(at, style), Some(elements)) => elements.push(Element::Operand(at.into(), style)),
            (Syntax::Derived(..), _) => return None,
            (Syntax::Condition | Syntax::FlagSuffix, _) => {}
        }
        in_word = matches!(part, Syntax::Text(text) if text.ends_with(|last: char| last.is_ascii_alphabetic()));
    }
    Some((mnemonics, elements.unwrap_or_default()))
}

fn text_elements(text: &'static str) -> impl Iterator<Item = Element> {
    let mut text = Cursor(text);
    std::iter::from_fn(move || {
        let mut word = text.word();
        if word.is_empty() {
            (word, text.0) = text.0.split_at_checked(1)?;
        }
        let number = || word.parse().ok().map(Element::Number);
        let plain = if word == "#" { Element::Hash } else { Element::Text(word) };
        Some(register_named(word).map(Element::Register).or_else(number).unwrap_or(plain))
    })
}

/// The other names of registers (AAPCS32, "Core registers").
const REGISTER_ALIASES: [(&str, PhysReg); 19] = {
    use reg::*;
    [
        ("r13", sp),
        ("r14", lr),
        ("r15", pc),
        ("ip", r12),
        ("fp", r11),
        ("sl", r10),
        ("sb", r9),
        ("a1", r0),
        ("a2", r1),
        ("a3", r2),
        ("a4", r3),
        ("v1", r4),
        ("v2", r5),
        ("v3", r6),
        ("v4", r7),
        ("v5", r8),
        ("v6", r9),
        ("v7", r10),
        ("v8", r11),
    ]
};

/// The register with this name or alias, in either case.
pub(crate) fn register_named(name: &str) -> Option<PhysReg> {
    let own = TABLES.registers.iter().position(|register| register.name.eq_ignore_ascii_case(name));
    let alias = || REGISTER_ALIASES.iter().find(|alias| alias.0.eq_ignore_ascii_case(name)).map(|alias| alias.1);
    own.map(|index| PhysReg(index as u8)).or_else(alias)
}

/// The member that `word` spells. In an enum of sets of letters, such as the fields of `cpsr_fsxc`, their order is free.
pub(crate) fn member_named(choices: Enumeration, word: &str) -> Option<u32> {
    const CONDITION_ALIASES: [(&str, &str); 2] = [("cs", "hs"), ("cc", "lo")];
    let word = word.to_ascii_lowercase();
    let word = CONDITION_ALIASES
        .iter()
        .find(|alias| alias.0 == word && choices == TABLES.conditions)
        .map_or(&*word, |alias| alias.1);
    let is_letter = |letter: char| choices.iter().any(|choice| choice.1.chars().eq([letter]));
    let same_letters =
        |text: &str| text.len() == word.len() && text.chars().all(|letter| is_letter(letter) && word.contains(letter));
    let exact = choices.iter().find(|choice| choice.1 == word);
    exact.or_else(|| choices.iter().find(|choice| same_letters(choice.1))).map(|choice| choice.0)
}

/// Whether the form is of a Thumb instruction set.
pub(super) fn is_thumb(form: &Form) -> bool {
    form.halfwords || form.bytes == 2
}

/// The form that an instruction has.
pub(super) fn form_of(inst: &Inst) -> &'static Form {
    &TABLES.info(inst.opcode).forms[inst.form as usize]
}

/// A number as an operand. Both a signed and an unsigned word will do.
pub(super) fn as_word(number: i64) -> Option<u32> {
    (-(1 << u32::BITS)..1 << u32::BITS).contains(&number).then_some(number as u32)
}

impl Reader<'_> {
    pub fn register(&self, text: &mut Cursor<'_>) -> Option<PhysReg> {
        let word = text.word();
        register_named(word).or_else(|| self.register_alias(word))
    }

    /// The record's operands, if `text` has the shape of `template`. An error is one in an expression.
    pub fn match_template(&mut self, template: &Template, mut text: Cursor<'_>) -> Outcome<Option<Candidate>> {
        let mut candidate = Candidate { inst: template.inst, open: Default::default(), foreign: false };
        let mut given = 0_u8;
        for &element in &template.elements {
            let matches = match element {
                // GNU's `cr7` is `c7`.
                Element::Text("c") => text.eat("cr") || text.eat("c"),
                Element::Text(expected) => text.eat(expected),
                Element::Hash => text.eat("#") | text.eat("$") | true,
                Element::Register(register) => self.register(&mut text) == Some(register),
                Element::Number(0) if text.eat("0.0") => true,
                Element::Number(number) => self.immediate(&mut text)? == Some(Expression::Number(number)),
                Element::Digits(at) => text.word().parse().map(|number| candidate.inst.ops[at] = number).is_ok(),
                Element::Operand(at, style) => {
                    let before = candidate.inst.ops[at];
                    let is_repeated = given >> at & 1 != 0;
                    given |= 1 << at;
                    self.operand(&mut candidate, at, style, &mut text)?
                        && (!is_repeated || candidate.inst.ops[at] == before)
                }
            };
            if !matches {
                return Ok(None);
            }
        }
        Ok((text.rest().is_empty() && complete_registers(&mut candidate.inst, given)).then_some(candidate))
    }

    /// An expression, unless what comes is another kind of operand.
    fn immediate(&mut self, text: &mut Cursor<'_>) -> Outcome<Option<Expression>> {
        let mut unsigned = *text;
        let _ = unsigned.eat("-") || unsigned.eat("+");
        if text.rest().starts_with(['[', '{', ':', '#', '='])
            || text.0.is_empty()
            || self.register(&mut unsigned).is_some()
        {
            return Ok(None);
        }
        self.expression(text).map(Some)
    }

    fn operand(&mut self, candidate: &mut Candidate, at: usize, style: Style, text: &mut Cursor<'_>) -> Outcome<bool> {
        use OperandKind::*;
        let kind = TABLES.info(candidate.inst.opcode).operands[at].kind;
        let value = match kind {
            Use(_) | Def(_) | EarlyDef(_) | Tied(_) => {
                text.eat("+");
                let ty = register_type(candidate.inst.opcode, at);
                self.register(text)
                    .filter(|&register| Some(TABLES.register(register).ty) == ty)
                    .map(|register| register.0.into())
            }
            UseList(first) | DefList(first) => self.register_list(text, first),
            Enum(choices) => self.member(choices, text)?,
            Int if matches!(style, Style::F32 | Style::F64) => float_bits(text, style),
            Int | Symbol | Label | Literal | LiteralSymbol | Literal64 => match self.immediate(text)? {
                Some(Expression::Number(number)) => as_word(number).filter(|_| kind == Int),
                open => open.map(|open| candidate.open.push((at, open))).map(|()| 0),
            },
        };
        Ok(value.map(|value| candidate.inst.ops[at] = value).is_some())
    }

    /// A member by its text, by a number (`dsb 0xf`), or by the text before a `_` (`cpsr_c`).
    fn member(&mut self, choices: Enumeration, text: &mut Cursor<'_>) -> Outcome<Option<u32>> {
        if text.eat("#") || text.rest().starts_with(|first: char| first.is_ascii_digit()) {
            let number = self.constant(text)?;
            return Ok(choices.iter().map(|choice| choice.0).find(|&value| i64::from(value) == number));
        }
        let start = *text;
        Ok(member_named(choices, text.word()).or_else(|| {
            *text = start;
            member_named(choices, text.take_while(|character| character.is_ascii_alphanumeric()))
        }))
    }

    /// `{r0, r4-r7}`, as a mask by number in the bank that starts with `first`.
    pub fn register_list(&self, text: &mut Cursor<'_>, first: PhysReg) -> Option<u32> {
        let number = |text: &mut Cursor<'_>| {
            let register = TABLES.register(self.register(text)?);
            (register.ty == TABLES.register(first).ty).then_some(register.number)
        };
        let mut mask = 0;
        let mut more = text.eat("{");
        while more {
            let low = number(text)?;
            let high = if text.eat("-") { number(text).filter(|&high| high >= low)? } else { low };
            mask = (low..=high).fold(mask, |mask, number| mask | 1 << number);
            more = text.eat(",");
        }
        (mask != 0 && text.eat("}")).then_some(mask)
    }
}

fn register_type(opcode: Opcode, at: usize) -> Option<ValueType> {
    match TABLES.info(opcode).operands[at].kind {
        OperandKind::Use(ty) | OperandKind::Def(ty) | OperandKind::EarlyDef(ty) => Some(ty),
        OperandKind::Tied(other) => register_type(opcode, other.into()),
        _ => None,
    }
}

/// The bits that a form prints in this style, if they hold the number exactly.
fn float_bits(text: &mut Cursor<'_>, style: Style) -> Option<u32> {
    let number: f64 =
        text.take_while(|character| character.is_ascii_digit() || "+-.eE".contains(character)).parse().ok()?;
    match style {
        Style::F32 => (f64::from(number as f32) == number).then(|| (number as f32).to_bits()),
        _ => (number.to_bits() as u32 == 0).then(|| (number.to_bits() >> u32::BITS) as u32),
    }
}

/// Fills in the registers that the syntax leaves out, as they are tied or fixed. False if two differ that
/// are one in every form.
fn complete_registers(inst: &mut Inst, mut given: u8) -> bool {
    let (info, form) = (TABLES.info(inst.opcode), form_of(inst));
    for at in members((info.uses | info.defs) & !given) {
        if let Some(only) = TABLES.registers.iter().position(|register| register.units == form.registers[at]) {
            (inst.ops[at], given) = (only as u32, given | 1 << at);
        }
    }
    let declared = info.operands.iter().enumerate().filter_map(|(at, operand)| match operand.kind {
        OperandKind::Tied(other) => Some((other, at as u8)),
        _ => None,
    });
    declared.chain(form.tie).all(|(a, b)| {
        let (from, to) = if given >> a & 1 != 0 { (a as usize, b as usize) } else { (b as usize, a as usize) };
        if given >> to & 1 == 0 {
            inst.ops[to] = inst.ops[from];
        }
        inst.ops[to] == inst.ops[from] || form.tie == Some((a, b))
    })
}
