//! Expressions over 32-bit numbers, and their values.

use super::{FunctionId, Model, VariableId};

/// An operator or a built-in function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Operator {
    Negate,
    Complement,
    Not,
    Multiply,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitXor,
    BitOr,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    /// `if`, `then` and `else`.
    Choose,
    Asr,
    Ror,
    Slt,
    Sle,
    Clz,
    Ctz,
    Popcount,
    ReverseBits,
    Umulhi,
    Smulhi,
    Udiv,
    Sdiv,
    Unspecified,
}

impl Operator {
    /// How each is written, with its number of operands.
    pub const SPELLINGS: &[(&str, usize, Operator)] = &[
        ("-", 1, Operator::Negate),
        ("~", 1, Operator::Complement),
        ("!", 1, Operator::Not),
        ("*", 2, Operator::Multiply),
        ("+", 2, Operator::Add),
        ("-", 2, Operator::Subtract),
        ("<<", 2, Operator::ShiftLeft),
        (">>", 2, Operator::ShiftRight),
        ("&", 2, Operator::BitAnd),
        ("^", 2, Operator::BitXor),
        ("|", 2, Operator::BitOr),
        ("==", 2, Operator::Equal),
        ("!=", 2, Operator::NotEqual),
        ("<", 2, Operator::Less),
        ("<=", 2, Operator::LessOrEqual),
        (">", 2, Operator::Greater),
        (">=", 2, Operator::GreaterOrEqual),
        ("&&", 2, Operator::And),
        ("||", 2, Operator::Or),
        ("if", 3, Operator::Choose),
        ("asr", 2, Operator::Asr),
        ("ror", 2, Operator::Ror),
        ("slt", 2, Operator::Slt),
        ("sle", 2, Operator::Sle),
        ("clz", 1, Operator::Clz),
        ("ctz", 1, Operator::Ctz),
        ("popcount", 1, Operator::Popcount),
        ("reverse_bits", 1, Operator::ReverseBits),
        ("umulhi", 2, Operator::Umulhi),
        ("smulhi", 2, Operator::Smulhi),
        ("udiv", 2, Operator::Udiv),
        ("sdiv", 2, Operator::Sdiv),
        ("unspecified", 1, Operator::Unspecified),
    ];

    /// Its value. Operands that it does not have are ignored.
    pub fn apply(self, [a, b, c]: [u32; 3]) -> u32 {
        let (signed_a, signed_b) = (a as i32, b as i32);
        match self {
            Operator::Negate => a.wrapping_neg(),
            Operator::Complement => !a,
            Operator::Not => (a == 0).into(),
            Operator::Multiply => a.wrapping_mul(b),
            Operator::Add => a.wrapping_add(b),
            Operator::Subtract => a.wrapping_sub(b),
            Operator::ShiftLeft => a.unbounded_shl(b),
            Operator::ShiftRight => a.unbounded_shr(b),
            Operator::BitAnd => a & b,
            Operator::BitXor => a ^ b,
            Operator::BitOr => a | b,
            Operator::Equal => (a == b).into(),
            Operator::NotEqual => (a != b).into(),
            Operator::Less => (a < b).into(),
            Operator::LessOrEqual => (a <= b).into(),
            Operator::Greater => (a > b).into(),
            Operator::GreaterOrEqual => (a >= b).into(),
            Operator::And => (a != 0 && b != 0).into(),
            Operator::Or => (a != 0 || b != 0).into(),
            Operator::Choose if a != 0 => b,
            Operator::Choose => c,
            Operator::Asr => signed_a.unbounded_shr(b) as u32,
            Operator::Ror => a.rotate_right(b),
            Operator::Slt => (signed_a < signed_b).into(),
            Operator::Sle => (signed_a <= signed_b).into(),
            Operator::Clz => a.leading_zeros(),
            Operator::Ctz => a.trailing_zeros(),
            Operator::Popcount => a.count_ones(),
            Operator::ReverseBits => a.reverse_bits(),
            Operator::Umulhi => ((u64::from(a) * u64::from(b)) >> u32::BITS) as u32,
            Operator::Smulhi => ((i64::from(signed_a) * i64::from(signed_b)) >> u32::BITS) as u32,
            Operator::Udiv => a.checked_div(b).unwrap_or(0),
            Operator::Sdiv => i64::from(signed_a).checked_div(signed_b.into()).unwrap_or(0) as u32,
            Operator::Unspecified => a,
        }
    }
}

/// What an expression reads of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Aspect {
    /// The number that it is. In a form or an expansion, a register operand is its number in its bank.
    Value,
    Low,
    High,
    KnownZeros,
    KnownOnes,
    SignBits,
}

/// An expression. No two `let`s of a declaration bind the same variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Expr {
    Number(u32),
    Read(VariableId, Aspect),
    Apply(Operator, Vec<Expr>),
    Call(FunctionId, Vec<Expr>),
    /// The variable, its value, and the body.
    Let(VariableId, Box<[Expr; 2]>),
}

impl Expr {
    /// The value of a variable.
    pub fn variable(id: VariableId) -> Expr {
        Expr::Read(id, Aspect::Value)
    }

    /// Calls `visitor` on it and on all its parts.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Expr)) {
        visitor(self);
        let parts = match self {
            Expr::Number(_) | Expr::Read(..) => &[][..],
            Expr::Apply(_, parts) | Expr::Call(_, parts) => parts,
            Expr::Let(_, parts) => &parts[..],
        };
        parts.iter().for_each(|part| part.visit(visitor));
    }

    /// The variables that it reads and does not bind, in order.
    pub fn free_variables(&self) -> Vec<VariableId> {
        let (mut read, mut bound) = (Vec::new(), Vec::new());
        self.visit(&mut |part| match part {
            Expr::Read(id, _) => read.push(*id),
            Expr::Let(id, _) => bound.push(*id),
            _ => {}
        });
        read.retain(|id| !bound.contains(id));
        read.sort_unstable();
        read.dedup();
        read
    }
}

impl Model {
    /// The value of `expr`, given those of its free variables.
    pub fn evaluate(&self, expr: &Expr, read: &dyn Fn(VariableId, Aspect) -> u32) -> u32 {
        match expr {
            Expr::Number(value) => *value,
            Expr::Read(id, aspect) => read(*id, *aspect),
            Expr::Apply(operator, operands) => {
                operator.apply(std::array::from_fn(|at| operands.get(at).map_or(0, |it| self.evaluate(it, read))))
            }
            Expr::Call(function, arguments) => {
                let values: Vec<u32> = arguments.iter().map(|argument| self.evaluate(argument, read)).collect();
                self.evaluate(&self.functions[*function].body, &|id, _| values[id])
            }
            Expr::Let(bound, parts) => {
                let value = self.evaluate(&parts[0], read);
                self.evaluate(&parts[1], &|id, aspect| if id == *bound { value } else { read(id, aspect) })
            }
        }
    }

    /// Whether `expr`, or a function that it calls, has an `unspecified` part.
    pub fn is_unspecified(&self, expr: &Expr) -> bool {
        let mut found = false;
        expr.visit(&mut |part| match part {
            Expr::Apply(Operator::Unspecified, _) => found = true,
            Expr::Call(function, _) => found = found || self.is_unspecified(&self.functions[*function].body),
            _ => {}
        });
        found
    }

    /// The value of `expr`, if it has one that depends on nothing.
    pub fn constant(&self, expr: &Expr) -> Option<u32> {
        (expr.free_variables().is_empty() && !self.is_unspecified(expr)).then(|| self.evaluate(expr, &|_, _| 0))
    }
}
