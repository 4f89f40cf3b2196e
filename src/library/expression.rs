//! Selection for one expression, which is the body of a function that nothing else sees.

use std::str::FromStr;

use thenar_codegen::builder::{BuildError, FunctionBuilder, Module, Signature, Type, Value};
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::BinaryOp;
use thenar_codegen::mir;
use thenar_codegen::tables::Properties;

use super::instruction::Instruction;
use super::target::Target;

const NAME: &str = "expression";

/// A computation without a function around it, for [`Target::select_expression`].
///
/// It is built, or parsed from text such as `(add (shl a 2) b)`. In text every value is a [`Type::I32`], a name is an
/// input, and the operators are `add`, `sub`, `mul`, `udiv`, `sdiv`, `urem`, `srem`, `and`, `or`, `xor`, `shl`, `lshr`
/// and `ashr`.
#[derive(Debug)]
pub struct Expression(Module<'static>);

impl Expression {
    /// The value that `compute` gives, from inputs that are the signature's parameters.
    ///
    /// ```
    /// use thenar::builder::{Signature, Type};
    ///
    /// let signature = Signature::new([Type::Ptr], Type::I32);
    /// let expression = thenar::Expression::build(&signature, |f| {
    ///     let byte = f.load(Type::I8, f.param(0), 3);
    ///     f.sext(byte, Type::I32)
    /// })?;
    /// let chosen = thenar::Target::new("armv7-none-eabi", "", "")?.select_expression(&expression)?;
    /// assert_eq!(chosen.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `compute` misuses the builder.
    #[track_caller]
    pub fn build(
        signature: &Signature,
        compute: impl FnOnce(&mut FunctionBuilder<'_>) -> Value,
    ) -> Result<Expression, BuildError> {
        let mut module = Module::new();
        let mut builder = module.define_function(NAME, signature)?;
        let value = compute(&mut builder);
        builder.ret(value);
        builder.finish()?;
        Ok(Expression(module))
    }
}

/// A word of an expression, in the order of evaluation.
enum Term {
    Input(usize),
    Number(i64),
    Operator(BinaryOp),
}

/// The terms of `text`, and how many inputs it has.
fn terms(text: &str) -> Result<(Vec<Term>, usize)> {
    let spaced = text.replace('(', " ( ").replace(')', " ) ");
    let (mut words, mut terms, mut inputs) = (spaced.split_whitespace(), Vec::new(), Vec::new());
    let unexpected = |word: &str| Error::new(format!("the expression has an unexpected `{word}`"));
    // The operators that are open, each with the number of operands that it has.
    let mut open: Vec<(BinaryOp, u8)> = Vec::new();
    while let Some(word) = words.next() {
        terms.push(match (word, open.last().copied()) {
            (")", Some((operator, 2))) => {
                open.pop();
                Term::Operator(operator)
            }
            (")", _) | (_, Some((_, 2))) => return Err(unexpected(word)),
            ("(", _) => {
                let Some(name) = words.next() else { break };
                open.push((
                    BinaryOp::from_keyword(name).filter(|it| !it.is_float()).ok_or_else(|| unexpected(name))?,
                    0,
                ));
                continue;
            }
            _ if word.starts_with(char::is_alphabetic) => {
                let known = inputs.iter().position(|&input| input == word);
                inputs.extend(known.is_none().then_some(word));
                Term::Input(known.unwrap_or(inputs.len() - 1))
            }
            _ => {
                let number = word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| i64::from_str_radix(hex, 16));
                Term::Number(number.map_err(|_| unexpected(word))?)
            }
        });
        match open.last_mut() {
            Some((_, operands)) => *operands += 1,
            None => return words.next().map_or(Ok((terms, inputs.len())), |word| Err(unexpected(word))),
        }
    }
    Err(Error::new("the expression ends early"))
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Expression> {
        let (terms, inputs) = terms(text)?;
        let built = Expression::build(&Signature::new(vec![Type::I32; inputs], Type::I32), |builder| {
            let mut stack = Vec::new();
            for term in terms {
                let value = match term {
                    Term::Input(index) => builder.param(index),
                    Term::Number(number) => builder.int(Type::I32, number),
                    Term::Operator(operator) => {
                        let operands = stack.split_off(stack.len() - 2);
                        builder.binary(operator, operands[0], operands[1])
                    }
                };
                stack.push(value);
            }
            stack[0]
        });
        built.map_err(|error| Error::new(error.misuse().to_string()))
    }
}

impl Target {
    /// The instructions that compute an expression, over virtual registers. The inputs arrive as a function's arguments
    /// do, so those that find no register are loaded.
    ///
    /// ```
    /// let target = thenar::Target::new("thumbv7m-none-eabi", "", "")?;
    /// let chosen = target.select_expression(&"(add (mul a b) c)".parse()?)?;
    /// assert!(chosen.iter().map(|it| it.opcode().name()).eq(["MLA"]));
    /// # Ok::<(), thenar::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The target has no way to compute it.
    pub fn select_expression(&self, expression: &Expression) -> Result<Vec<Instruction>> {
        let computes = |it: &Instruction| {
            let info = it.opcode().info();
            it.opcode().0 != mir::Opcode::RECEIVE && !(info.is(Properties::RETURNS) && info.operands.is_empty())
        };
        Ok(self.select(&expression.0, NAME)?.instructions().filter(computes).collect())
    }
}
