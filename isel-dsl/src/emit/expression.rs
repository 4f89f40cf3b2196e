//! Expressions as Rust of type `u32` that cannot overflow or panic; the target's functions; and constant folding.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::{index, operator, word};
use crate::model::*;

/// Writes the expressions of one place.
pub(super) struct Writer<'a> {
    pub model: &'a Model,
    /// The code for a variable that the place provides. Any other is a [`local`].
    pub read: &'a dyn Fn(VariableId, Aspect) -> Option<TokenStream>,
}

pub(super) fn local(id: VariableId) -> Ident {
    format_ident!("v{id}")
}

pub(super) fn function_name(name: &str) -> Ident {
    format_ident!("fn_{name}")
}

impl Writer<'_> {
    /// Code that can be an operand of any operator.
    pub fn number(&self, expr: &Expr) -> TokenStream {
        if let Some(value) = self.model.constant(expr) {
            let value = word(value);
            return quote!(#value);
        }
        match expr {
            Expr::Number(_) => unreachable!("a number is constant"),
            Expr::Read(id, aspect) => (self.read)(*id, *aspect).unwrap_or_else(|| {
                let name = local(*id);
                quote!(#name)
            }),
            Expr::Call(function, arguments) => {
                let name = function_name(name_of(&self.model.functions, *function));
                let arguments = arguments.iter().map(|argument| self.number(argument));
                quote!(#name(#(#arguments),*))
            }
            Expr::Let(id, parts) => {
                let (name, value, body) = (local(*id), self.number(&parts[0]), self.number(&parts[1]));
                quote!(({ let #name = #value; #body }))
            }
            Expr::Apply(operator, operands) => match self.test(*operator, operands) {
                Some(test) => quote!((#test as u32)),
                None => self.arithmetic(*operator, operands),
            },
        }
    }

    /// Code of type `bool`, in parentheses.
    pub fn truth(&self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Apply(operator, operands) if let Some(test) = self.test(*operator, operands) => test,
            Expr::Let(id, parts) => {
                let (name, value, body) = (local(*id), self.number(&parts[0]), self.truth(&parts[1]));
                quote!(({ let #name = #value; #body }))
            }
            _ => {
                let number = self.number(expr);
                quote!((#number != 0))
            }
        }
    }

    fn test(&self, operator: Operator, operands: &[Expr]) -> Option<TokenStream> {
        let (sign, is_signed) = match operator {
            Operator::Not => {
                let inner = self.truth(&operands[0]);
                return Some(quote!((!#inner)));
            }
            Operator::And | Operator::Or => {
                let (a, b) = (self.truth(&operands[0]), self.truth(&operands[1]));
                return Some(if operator == Operator::And { quote!((#a && #b)) } else { quote!((#a || #b)) });
            }
            Operator::Equal => (quote!(==), false),
            Operator::NotEqual => (quote!(!=), false),
            Operator::Less | Operator::Slt => (quote!(<), operator == Operator::Slt),
            Operator::LessOrEqual | Operator::Sle => (quote!(<=), operator == Operator::Sle),
            Operator::Greater => (quote!(>), false),
            Operator::GreaterOrEqual => (quote!(>=), false),
            _ => return None,
        };
        let (a, b) = (self.number(&operands[0]), self.number(&operands[1]));
        Some(if is_signed { quote!(((#a as i32) #sign (#b as i32))) } else { quote!((#a #sign #b)) })
    }

    fn arithmetic(&self, operator: Operator, operands: &[Expr]) -> TokenStream {
        if let (Operator::Choose, [test, then, otherwise]) = (operator, operands) {
            let (test, then, otherwise) = (self.truth(test), self.number(then), self.number(otherwise));
            return quote!((if #test { #then } else { #otherwise }));
        }
        let (a, b) = (self.number(&operands[0]), operands.get(1).map(|operand| self.number(operand)));
        match operator {
            Operator::Negate => quote!(#a.wrapping_neg()),
            Operator::Complement => quote!((!#a)),
            Operator::Multiply => quote!(#a.wrapping_mul(#b)),
            Operator::Add => quote!(#a.wrapping_add(#b)),
            Operator::Subtract => quote!(#a.wrapping_sub(#b)),
            Operator::ShiftLeft => quote!(#a.unbounded_shl(#b)),
            Operator::ShiftRight => quote!(#a.unbounded_shr(#b)),
            Operator::BitAnd => quote!((#a & #b)),
            Operator::BitXor => quote!((#a ^ #b)),
            Operator::BitOr => quote!((#a | #b)),
            Operator::Asr => quote!(((#a as i32).unbounded_shr(#b) as u32)),
            Operator::Ror => quote!(#a.rotate_right(#b)),
            Operator::Clz => quote!(#a.leading_zeros()),
            Operator::Ctz => quote!(#a.trailing_zeros()),
            Operator::Popcount => quote!(#a.count_ones()),
            Operator::ReverseBits => quote!(#a.reverse_bits()),
            Operator::Umulhi => quote!((((#a as u64 * #b as u64) >> 32) as u32)),
            Operator::Smulhi => quote!((((#a as i32 as i64 * #b as i32 as i64) >> 32) as u32)),
            Operator::Udiv => quote!(#a.checked_div(#b).unwrap_or(0)),
            Operator::Sdiv => quote!(((#a as i32 as i64).checked_div(#b as i32 as i64).unwrap_or(0) as u32)),
            Operator::Unspecified => a,
            _ => unreachable!("tests and choices are written above"),
        }
    }
}

pub(super) fn functions(model: &Model) -> TokenStream {
    let writer = Writer { model, read: &|_, _| None };
    let functions = model.functions.iter().map(|(name, function)| {
        let (name, parameters, body) =
            (function_name(name), (0..function.arity).map(local), writer.number(&function.body));
        quote!(#[inline] fn #name(#(#parameters: u32),*) -> u32 { #body })
    });
    quote!(#(#functions)*)
}

pub(super) fn fold(model: &Model) -> TokenStream {
    let arms = model.nodes.values().enumerate().filter_map(|(id, node)| {
        let takes_words = node.parameters.iter().all(|it| it.ty == Type::I32 || it.ty.is_number());
        let is_defined = !node.meaning.is_empty() && !node.meaning.iter().any(|half| model.is_unspecified(half));
        if !takes_words || !is_defined || !node.is_pure() || !matches!(node.ty, Type::I32 | Type::Pair) {
            return None;
        }
        let read = |id: VariableId, _| match node.values().position(|at| at == id).map(index) {
            Some(at) => Some(quote!(values[#at])),
            None => (node.immediate() == Some(id)).then(|| quote!(imm)),
        };
        let writer = Writer { model, read: &read };
        let (low, high) =
            (writer.number(&node.meaning[0]), writer.number(node.meaning.get(1).unwrap_or(&Expr::Number(0))));
        let operator = operator(model, id);
        Some(quote!(#operator => Some((#low, #high)),))
    });
    quote! {
        fn fold(operator: Op, imm: u32, values: &[u32; 4]) -> Option<(u32, u32)> {
            match operator { #(#arms)* _ => None }
        }
    }
}
