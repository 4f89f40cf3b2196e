//! The constraints of inline assembly (LangRef, "Inline Asm Constraint String"), with the letters of Arm.

use thenar_codegen::error::{Error, Result};
use thenar_codegen::mir::{PhysReg, RegSet};
use thenar_codegen::tables::ValueType;

use super::{Arm, units};
use crate::assembler::register_named;
use crate::generated::{TABLES, function, predicate, reg, regclass};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Output,
    Input,
    Clobber,
    /// A label of `asm goto`.
    Label,
}

/// One way to pass an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code<'a> {
    /// A letter, or what follows a `^`.
    Letters(&'a str),
    /// What stands in braces.
    Named(&'a str),
    /// The place of the output with this index.
    Tied(usize),
}

pub(super) struct Constraint<'a> {
    pub text: &'a str,
    pub direction: Direction,
    pub early: bool,
    /// The argument is the address of the operand.
    pub indirect: bool,
    /// Those of every alternative.
    pub codes: Vec<Code<'a>>,
}

/// Where the text has alternatives, only the codes of the one with this index are kept.
pub(super) fn parse(constraints: &str, alternative: usize) -> Result<Vec<Constraint<'_>>> {
    let texts = constraints.split(',').filter(|_| !constraints.is_empty());
    texts
        .map(|text| {
            parse_one(text, alternative).ok_or_else(|| Error::new(format!("the constraint `{text}` is malformed")))
        })
        .collect()
}

fn parse_one(text: &str, alternative: usize) -> Option<Constraint<'_>> {
    let prefixes = [('=', Direction::Output), ('~', Direction::Clobber), ('!', Direction::Label)];
    let prefixed = prefixes.into_iter().find_map(|(prefix, direction)| Some((direction, text.strip_prefix(prefix)?)));
    let (direction, rest) = prefixed.unwrap_or((Direction::Input, text));
    let alternatives: Vec<&str> = rest.split('|').collect();
    let mut rest = alternatives[alternative.min(alternatives.len() - 1)];
    let mut codes = Vec::new();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '{' => rest.find('}')? + 1,
            '^' => 3,
            '0'..='9' => rest.find(|digit: char| !digit.is_ascii_digit()).unwrap_or(rest.len()),
            _ => 1,
        };
        let code;
        (code, rest) = rest.split_at_checked(length)?;
        codes.push(match first {
            '&' | '*' | '%' => continue,
            '{' => Code::Named(&code[1..length - 1]),
            '0'..='9' => Code::Tied(code.parse().ok()?),
            _ => Code::Letters(code.trim_start_matches('^')),
        });
    }
    let modifiers =
        &alternatives[0][..alternatives[0].len() - alternatives[0].trim_start_matches(['&', '*', '%']).len()];
    (!codes.is_empty()).then(|| Constraint {
        text,
        direction,
        early: text.contains('&'),
        indirect: modifiers.contains('*'),
        codes,
    })
}

/// The registers that a clobber names.
pub(super) fn clobbered(name: &str) -> Result<RegSet> {
    const QUADS: u8 = 16;
    let lower = name.to_ascii_lowercase();
    let quad = lower.strip_prefix('q').and_then(|number| number.parse().ok()).filter(|&number: &u8| number < QUADS);
    match (register_named(name), quad, &*lower) {
        // Neither can differ afterwards, if the function is to go on.
        (Some(reg::sp | reg::pc), ..) => Ok(RegSet::EMPTY),
        (Some(register), ..) => Ok(units(&[register])),
        (_, Some(quad), _) => Ok(units(&[0, 1].map(|half| PhysReg(reg::d0.0 + 2 * quad + half)))),
        // No site keeps the flags, or lets an access pass it.
        (.., "cc" | "memory" | "cpsr" | "apsr" | "fpscr" | "vfpcc" | "vpr" | "p0" | "dirflag" | "flags" | "fpsr") => {
            Ok(RegSet::EMPTY)
        }
        _ => Err(Error::new(format!("the clobber `{name}` is not a register"))),
    }
}

pub(super) fn is_memory(letters: &str) -> bool {
    matches!(letters, "m" | "o" | "V" | "Q" | "g" | "X" | "Um" | "Un" | "Uq" | "Us" | "Ut" | "Uv" | "Uy")
}

impl Arm<'_> {
    /// The registers that hold a word unless more is asked.
    pub(super) fn general_registers(&self) -> RegSet {
        if self.has(predicate::IsThumb1) { regclass::Low } else { regclass::GPR }
    }

    /// The registers that the letters allow for a value of so many words, with their type.
    pub(super) fn register_class(&self, letters: &str, words: usize) -> Option<(RegSet, ValueType)> {
        const EVEN: RegSet = RegSet(0x5555);
        let (general, thumb) = (self.general_registers(), self.has(predicate::IsThumb));
        let below =
            |register: PhysReg| regclass::DPR & RegSet((1 << TABLES.register(register).units.0.trailing_zeros()) - 1);
        let core = match letters {
            "r" | "g" | "X" | "p" => general,
            "l" => {
                if thumb {
                    regclass::Low
                } else {
                    general
                }
            }
            "h" if thumb => regclass::High,
            "Te" => general & EVEN,
            "To" => general & !EVEN,
            "w" | "t" | "x" if self.has(predicate::HasFPRegs) => {
                let set = if letters == "x" {
                    below(reg::d8)
                } else if letters == "t" || words == 1 {
                    regclass::SPR
                } else {
                    regclass::DPR
                };
                return [ValueType::F32, ValueType::F64].get(words.checked_sub(1)?).map(|&ty| (set, ty));
            }
            _ => return None,
        };
        Some((core, ValueType::I32))
    }

    /// Whether the letters allow this number (GCC, "Constraints for Particular Machines").
    pub(super) fn takes_number(&self, letters: &str, number: i64) -> bool {
        let word = number as u32;
        let modified = |word: u32| {
            let field = if self.has(predicate::IsThumb) {
                function::thumb_modified(word)
            } else {
                function::arm_modified(word)
            };
            field != u32::MAX
        };
        let within = |low: i64, high: i64, step: i64| (low..=high).contains(&number) && number % step == 0;
        match (letters, self.has(predicate::IsThumb1)) {
            ("i" | "n" | "g" | "X", _) => true,
            _ if i32::try_from(number).is_err() => false,
            ("j", _) => self.has(predicate::HasV8MBaseline) && within(0, 0xffff, 1),
            ("I", true) => within(0, 255, 1),
            ("J", true) => within(-255, -1, 1),
            ("K", true) => word != 0 && word >> word.trailing_zeros() <= 0xff,
            ("L", true) => within(-7, 7, 1),
            ("M", true) => within(0, 1020, 4),
            ("N", true) => within(0, 31, 1),
            ("O", true) => within(-508, 508, 4),
            ("I", false) => modified(word),
            ("J", false) => within(-4095, 4095, 1),
            ("K", false) => modified(!word),
            ("L", false) => modified(word.wrapping_neg()),
            ("M", false) => within(0, 32, 1) || word.is_power_of_two(),
            _ => false,
        }
    }
}
