//! Puts the operands of inline assembly in its text (LangRef, "Inline Assembler Expressions" and "Asm template argument
//! modifiers"). The lines stay as they are.

use thenar_codegen::ir::Module;
use thenar_codegen::mir::{AssemblyOperand, Held, PhysReg, Reg, Site};
use thenar_codegen::object::SymbolName;
use thenar_codegen::tables::{Register, ValueType};

use super::source::Outcome;
use crate::generated::{TABLES, reg};

pub(super) struct Operands<'a> {
    pub module: &'a Module<'a>,
    pub operands: &'a [AssemblyOperand],
    pub site: &'a Site<Reg>,
    /// The names of the labels of `asm goto`.
    pub labels: &'a [String],
    /// Digits that no other text of the module has.
    pub unique: String,
}

impl Operands<'_> {
    /// Appends the text to `out`, which after an error ends in the line of that.
    pub fn substitute(&self, template: &str, out: &mut String) -> Outcome {
        let mut rest = template;
        // Of the variants in `$( | $)`, the first counts.
        let (mut in_variants, mut hidden) = (false, false);
        while let Some((before, after)) = rest.split_once('$') {
            out.extend(before.chars().filter(|&character| !hidden || character == '\n'));
            let length = match after.chars().next() {
                Some('{') => after.find('}').ok_or("a `${` has no end")? + 1,
                Some('0'..='9') => after.find(|digit: char| !digit.is_ascii_digit()).unwrap_or(after.len()),
                Some('$' | '(' | '|' | ')') => 1,
                _ => return Err("a `$` names no operand; `$$` stands for the sign itself".into()),
            };
            let reference;
            (reference, rest) = after.split_at(length);
            match reference.trim_matches(['{', '}']) {
                "(" | ")" => (in_variants, hidden) = (reference == "(", false),
                "|" if in_variants => hidden = true,
                _ if hidden => {}
                "$" | "|" => out.push_str(reference),
                ":uid" => out.push_str(&self.unique),
                ":comment" => out.push('@'),
                ":private" => out.push_str(super::program::PRIVATE_PREFIX),
                inner => {
                    let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
                    let operand = number.parse().ok().and_then(|number: usize| self.operands.get(number));
                    let operand = operand.ok_or_else(|| format!("there is no operand `{inner}`"))?;
                    let unfit = || format!("the modifier `{modifier}` does not suit operand {number}");
                    out.push_str(&self.spell(operand, modifier).ok_or_else(unfit)?);
                }
            }
        }
        out.push_str(rest);
        Ok(())
    }

    fn register(&self, held: Held) -> Option<&'static Register> {
        let register: PhysReg = match held {
            Held::Fixed(register) => register,
            Held::Operand(index) => self.site.operands[index].value.physical()?,
        };
        Some(TABLES.register(register))
    }

    fn spell(&self, operand: &AssemblyOperand, modifier: &str) -> Option<String> {
        Some(match (operand, modifier) {
            (AssemblyOperand::Registers(parts), _) => {
                let registers: Vec<&Register> = parts.iter().map(|&part| self.register(part)).collect::<Option<_>>()?;
                let (first, names) = (registers.first()?, registers.iter().map(|register| register.name));
                let double = |number: u8| TABLES.register(PhysReg(reg::d0.0 + number)).name;
                match (modifier, first.ty) {
                    ("" | "P", _) | ("Q", ValueType::I32) => first.name.to_owned(),
                    ("R" | "H", ValueType::I32) => registers.get(1)?.name.to_owned(),
                    ("a", ValueType::I32) => format!("[{}]", first.name),
                    ("M", _) => format!("{{{}}}", names.collect::<Vec<_>>().join(", ")),
                    ("y", ValueType::F32) => format!("{}[{}]", double(first.number / 2), first.number % 2),
                    ("p", ValueType::F64) => TABLES
                        .register(PhysReg(first.units.units().next().filter(|&unit| unit < reg::d0.0.into())? as u8))
                        .name
                        .to_owned(),
                    ("q", ValueType::F64) => format!("q{}", first.number / 2),
                    _ => return None,
                }
            }
            (&AssemblyOperand::Memory(base), "" | "A") => format!("[{}]", self.register(base)?.name),
            (&AssemblyOperand::Memory(base), "m") => self.register(base)?.name.to_owned(),
            (&AssemblyOperand::Number(number), _) => match modifier {
                "" | "P" => format!("#{number}"),
                "c" | "a" => number.to_string(),
                "n" => number.wrapping_neg().to_string(),
                "B" => (!number).to_string(),
                "L" => (number as u16).to_string(),
                _ => return None,
            },
            (&AssemblyOperand::Symbol(symbol, addend), "" | "c" | "a" | "l" | "P") => {
                match SymbolName(self.module, symbol) {
                    name if addend == 0 => name.to_string(),
                    name => format!("{name}{addend:+}"),
                }
            }
            (&AssemblyOperand::Label(index), "" | "c" | "l") => self.labels.get(index)?.clone(),
            _ => return None,
        })
    }
}
