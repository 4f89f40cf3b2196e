//! Expressions, with the operators and precedence of GNU `as`. Numbers have 64 bits and wrap.
//!
//! What is constant where it is written is folded at once. The rest is evaluated whenever addresses have changed.

use thenar_codegen::object::constants::RelocationType;

use super::program::{Definition, NameId, Program};
use super::reader::Reader;
use super::source::{Cursor, Outcome};
use crate::finish::SPECIFIERS;

/// The most operands and brackets in an expression, with those of the symbols that it goes through. It bounds recursion.
const MAX_TERMS: u32 = 256;
const TOO_LONG: &str = "an expression is too long, or a symbol is defined by itself";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expression {
    Number(i64),
    /// With the relocation that a specifier such as `(GOT)` asks for.
    Symbol(NameId, Option<RelocationType>),
    Binary(Operator, Box<[Expression; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Either,
    Both,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Or,
    And,
    Xor,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

/// Each spelling with its precedence, before any that it starts with.
const OPERATORS: [(&str, u8, Operator); 19] = {
    use Operator::*;
    [
        ("||", 1, Either),
        ("&&", 2, Both),
        ("<<", 6, ShiftLeft),
        (">>", 6, ShiftRight),
        ("==", 3, Equal),
        ("!=", 3, Unequal),
        ("<>", 3, Unequal),
        ("<=", 3, AtMost),
        (">=", 3, AtLeast),
        ("<", 3, Less),
        (">", 3, Greater),
        ("+", 4, Add),
        ("-", 4, Subtract),
        ("|", 5, Or),
        ("&", 5, And),
        ("^", 5, Xor),
        ("*", 6, Multiply),
        ("/", 6, Divide),
        ("%", 6, Remainder),
    ]
};

impl Operator {
    /// A comparison that holds gives -1.
    fn apply(self, a: i64, b: i64) -> Outcome<i64> {
        use Operator::*;
        let amount = u32::try_from(b).unwrap_or(u32::MAX);
        Ok(match self {
            Either => (a != 0 || b != 0).into(),
            Both => (a != 0 && b != 0).into(),
            Equal => -i64::from(a == b),
            Unequal => -i64::from(a != b),
            Less => -i64::from(a < b),
            AtMost => -i64::from(a <= b),
            Greater => -i64::from(a > b),
            AtLeast => -i64::from(a >= b),
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            Or => a | b,
            And => a & b,
            Xor => a ^ b,
            Multiply => a.wrapping_mul(b),
            Divide | Remainder if b == 0 => return Err("an expression divides by zero".into()),
            Divide => a.wrapping_div(b),
            Remainder => a.wrapping_rem(b),
            ShiftLeft => a.unbounded_shl(amount),
            ShiftRight => (a as u64).unbounded_shr(amount) as i64,
        })
    }

    fn of(self, a: Expression, b: Expression) -> Outcome<Expression> {
        match (&a, &b) {
            (&Expression::Number(a), &Expression::Number(b)) => self.apply(a, b).map(Expression::Number),
            _ => Ok(Expression::Binary(self, Box::new([a, b]))),
        }
    }
}

impl Reader<'_> {
    pub fn expression(&mut self, text: &mut Cursor<'_>) -> Outcome<Expression> {
        self.operators_above(0, text, &mut { MAX_TERMS })
    }

    /// An expression whose value is known where it stands.
    pub fn constant(&mut self, text: &mut Cursor<'_>) -> Outcome<i64> {
        let start = text.rest();
        match self.expression(text)? {
            Expression::Number(number) => Ok(number),
            _ => Err(format!("`{}` is not a constant here", start[..start.len() - text.0.len()].trim())),
        }
    }

    fn operators_above(&mut self, least: u8, text: &mut Cursor<'_>, terms: &mut u32) -> Outcome<Expression> {
        let mut left = self.term(text, terms)?;
        while let Some(&(spelling, precedence, operator)) = OPERATORS.iter().find(|row| text.rest().starts_with(row.0))
            && precedence > least
        {
            text.eat(spelling);
            left = operator.of(left, self.operators_above(precedence, text, terms)?)?;
        }
        Ok(left)
    }

    fn term(&mut self, text: &mut Cursor<'_>, terms: &mut u32) -> Outcome<Expression> {
        use Expression::Number;
        *terms = terms.checked_sub(1).ok_or(TOO_LONG)?;
        for (sign, operator, other) in [("-", Operator::Subtract, 0), ("+", Operator::Add, 0), ("~", Operator::Xor, -1)]
        {
            if text.eat(sign) {
                return operator.of(Number(other), self.term(text, terms)?);
            }
        }
        if text.eat("!") {
            return Operator::And.of(Operator::Equal.of(self.term(text, terms)?, Number(0))?, Number(1));
        }
        if text.eat("(") {
            let inner = self.operators_above(0, text, terms)?;
            return text.expect(")").map(|()| inner);
        }
        if text.eat("'") {
            let mut bytes = Vec::new();
            text.character(&mut bytes)?;
            text.0 = text.0.trim_prefix('\'');
            return if let [byte] = bytes[..] {
                Ok(Number(byte.into()))
            } else {
                Err("a character must be ASCII".into())
            };
        }
        if text.rest().starts_with(|first: char| first.is_ascii_digit()) {
            return self.number(text.word());
        }
        let name = { *text }.name().map_err(|_| text.expected("an expression"))?;
        text.name()?;
        if name == "." {
            return Ok(Expression::Symbol(self.label_here(), None));
        }
        if let Some(number) = self.known_constant(&name) {
            return Ok(Number(number));
        }
        let specifiers = SPECIFIERS.iter();
        let specifier = specifiers.filter(|row| !row.1.is_empty()).find(|row| text.eat(row.1));
        // A call goes through the procedure linkage table wherever the linker finds that it must.
        text.eat("(PLT)");
        Ok(Expression::Symbol(self.program.symbol(&name, self.line), specifier.map(|row| row.0)))
    }

    /// A number, or a numeric label such as `1b`.
    fn number(&mut self, word: &str) -> Outcome<Expression> {
        if let Some(label) = word.strip_suffix(['b', 'f']).and_then(|digits| digits.parse().ok()) {
            return self.numeric_label(label, word.ends_with('f')).map(|id| Expression::Symbol(id, None));
        }
        // Headers that C shares write `1UL`.
        let lower = word.to_ascii_lowercase();
        let (digits, radix) = match lower.trim_end_matches(['u', 'l']) {
            digits if digits.starts_with("0x") => (&digits[2..], 16),
            digits if digits.starts_with("0b") => (&digits[2..], 2),
            digits => (digits, if digits.starts_with('0') { 8 } else { 10 }),
        };
        let number = u64::from_str_radix(digits, radix).map_err(|_| format!("`{word}` is not a number"))?;
        Ok(Expression::Number(number as i64))
    }
}

/// `plus - minus + number`.
#[derive(Clone, Copy, Default)]
pub(super) struct Value {
    pub number: i64,
    pub plus: Option<NameId>,
    pub minus: Option<NameId>,
    pub relocation: Option<RelocationType>,
}

impl Value {
    pub fn constant(self) -> Outcome<i64> {
        match (self.plus, self.minus) {
            (None, None) => Ok(self.number),
            _ => Err("an address stands where a constant is needed".into()),
        }
    }
}

impl Program {
    /// The value of `expression` at the present addresses.
    pub fn evaluate(&self, expression: &Expression) -> Outcome<Value> {
        self.value(expression, &mut { 2 * MAX_TERMS })
    }

    fn value(&self, expression: &Expression, terms: &mut u32) -> Outcome<Value> {
        *terms = terms.checked_sub(1).ok_or(TOO_LONG)?;
        let (operator, [a, b]) = match *expression {
            Expression::Number(number) => return Ok(Value { number, ..Value::default() }),
            Expression::Symbol(id, relocation) => {
                let (symbol, itself) = (&self.symbols[id], Value { plus: Some(id), relocation, ..Value::default() });
                let Definition::Equal(other) = &symbol.definition else { return Ok(itself) };
                let value = self.value(other, terms)?;
                let replaceable = symbol.is_public() && value.plus.is_some();
                return Ok(if replaceable {
                    itself
                } else {
                    Value { relocation: relocation.or(value.relocation), ..value }
                });
            }
            Expression::Binary(operator, ref operands) => (operator, &**operands),
        };
        let (a, mut b) = (self.value(a, terms)?, self.value(b, terms)?);
        if !matches!(operator, Operator::Add | Operator::Subtract) {
            return Ok(Value { number: operator.apply(a.constant()?, b.constant()?)?, ..Value::default() });
        }
        if operator == Operator::Subtract {
            (b.plus, b.minus) = (b.minus, b.plus);
        }
        if a.plus.and(b.plus).or(a.minus.and(b.minus)).is_some() {
            return Err("two addresses cannot be added".into());
        }
        let (number, relocation) = (operator.apply(a.number, b.number)?, a.relocation.or(b.relocation));
        let sum = Value { number, plus: a.plus.or(b.plus), minus: a.minus.or(b.minus), relocation };
        let location = |id: Option<NameId>| self.symbols[id?].location();
        Ok(match (location(sum.plus), location(sum.minus)) {
            (Some(plus), Some(minus)) if plus.section == minus.section && relocation.is_none() => {
                let distance = i64::from(plus.offset) - i64::from(minus.offset);
                Value { number: number.wrapping_add(distance), ..Value::default() }
            }
            _ => sum,
        })
    }
}
