//! The functions over an instruction's operands: `fits`, `encode`, `derived` and `expand`.
//!
//! Operands are written by position, so instructions and forms that differ only in names and fixed bits share their code.

use proc_macro2::TokenStream;
use quote::quote;

use super::expression::{Writer, local};
use super::{Shared, hex, index, predicate, word};
use crate::model::*;

/// Calls `write` with a writer for the variables of `record`.
fn over_operands<T>(model: &Model, record: &Instruction, write: impl FnOnce(&Writer<'_>) -> T) -> T {
    let read = |id: VariableId, _| {
        if id >= record.operands.len() {
            return (id == record.here()).then(|| quote!(here)).or((id == record.cond()).then(|| quote!(cond)));
        }
        let slot = index(record.slot(id));
        Some(match record.register(id).map(|(bank, _)| model.banks[bank].registers.start) {
            None | Some(0) => quote!(ops[#slot]),
            Some(first) => {
                let first = index(first);
                quote!(ops[#slot].wrapping_sub(#first))
            }
        })
    };
    write(&Writer { model, read: &read })
}

/// The test for one form, unless it always fits.
fn form_fits(record: &Instruction, form: &Form, writer: &Writer<'_>) -> Option<TokenStream> {
    let is_placed = |id: VariableId| record.operands.get(id).is_none_or(Operand::is_placed);
    let (late, early): (Vec<&Expr>, Vec<&Expr>) =
        form.checks.iter().partition(|check| check.free_variables().into_iter().any(is_placed));
    let mut tests: Vec<TokenStream> = early.into_iter().map(|check| writer.truth(check)).collect();
    if !late.is_empty() {
        let late = late.into_iter().map(|check| writer.truth(check));
        tests.push(quote!(address.is_none_or(|here| #(#late)&&*)));
    }
    (!tests.is_empty()).then(|| quote!(#(#tests)&&*))
}

pub(super) fn fits(model: &Model) -> TokenStream {
    let mut arms = Shared::new();
    for (id, record) in model.instructions.values().enumerate() {
        let (mut always, mut tests) = (0u64, Shared::new());
        for (at, form) in record.forms.iter().enumerate() {
            match over_operands(model, record, |writer| form_fits(record, form, writer)) {
                Some(test) => drop(tests.add(test, 1u64 << at)),
                None => always |= 1 << at,
            }
        }
        let tested = tests.into_pieces().map(|(test, forms)| {
            let forms = hex(forms.iter().sum(), "");
            quote!((if #test { #forms } else { 0 }))
        });
        let always = hex(always, "");
        arms.add(quote!(#always #(| #tested)*), id);
    }
    let arms = arms.into_arms();
    quote! {
        fn fits(opcode: Opcode, ops: &Operands, address: Option<u32>) -> FormSet {
            match opcode.0 { #(#arms)* _ => 0 }
        }
    }
}

/// The bits of a form that are not fixed.
fn layout(form: &Form, writer: &Writer<'_>) -> TokenStream {
    let derived = form.derived.iter().map(|(id, value)| {
        let (name, value) = (local(*id), writer.number(value));
        quote!(let #name = #value;)
    });
    let fields = form.fields.iter().rev().map(|field| {
        let (value, mask) = (writer.number(&Expr::variable(field.variable)), hex(field.mask().into(), ""));
        let distance = index(field.position.abs_diff(field.low) as usize);
        if field.position >= field.low {
            quote!((#value & #mask) << #distance)
        } else {
            quote!((#value & #mask) >> #distance)
        }
    });
    quote!({ #(#derived)* 0 #(| #fields)* })
}

pub(super) fn encode(model: &Model) -> TokenStream {
    let (mut layouts, mut printed): (Shared, Shared) = (Shared::new(), Shared::new());
    let (mut firsts, mut encodings) = (Vec::new(), Vec::new());
    for record in model.instructions.values() {
        firsts.push(index(encodings.len()));
        for form in &record.forms {
            over_operands(model, record, |writer| {
                let values = form.derived.iter().enumerate().map(|(at, (_, value))| {
                    let (at, value) = (index(at), writer.number(&form.with_derived(value.clone())));
                    quote!(#at => #value,)
                });
                let values = index(printed.add(quote!(match name { #(#values)* _ => 0 }), ()));
                let (fixed, layout) = (word(form.fixed), index(layouts.add(layout(form, writer), ())));
                encodings.push(quote!((#fixed, #layout, #values)));
            });
        }
    }
    let arms = |pieces: Shared| {
        pieces.into_pieces().zip((0..).map(index)).map(|((code, _), number)| quote!(#number => #code,))
    };
    let (layouts, printed, always) = (arms(layouts), arms(printed), model.conditions.map_or(0, |(_, always)| always));
    quote! {
        /// By opcode, the index of its first form in `ENCODINGS`.
        static FIRST_FORMS: &[u32] = &[#(#firsts),*];
        /// For each form: its fixed bits, its arm in `encode`, and its arm in `derived`.
        static ENCODINGS: &[(u32, u32, u32)] = &[#(#encodings),*];

        fn encode(opcode: Opcode, form: u8, ops: &Operands, cond: Cond, here: u32) -> u32 {
            let (fixed, arm, _) = ENCODINGS[FIRST_FORMS[opcode.0 as usize] as usize + form as usize];
            let cond = if cond == Cond::ALWAYS { #always } else { cond.0 as u32 };
            fixed | match arm { #(#layouts)* _ => 0 }
        }

        fn derived(opcode: Opcode, form: u8, ops: &Operands, name: u8) -> u32 {
            let (_, _, arm) = ENCODINGS[FIRST_FORMS[opcode.0 as usize] as usize + form as usize];
            let here = 0u32;
            match arm { #(#printed)* _ => 0 }
        }
    }
}

fn expanded(model: &Model, part: &Expanded, writer: &Writer<'_>) -> TokenStream {
    let record = &model.instructions[part.instruction];
    let operands = record.slots().into_iter().zip(&part.operands).map(|(at, value)| {
        match record.register(at).map_or(0, |(bank, _)| model.banks[bank].registers.start as u32) {
            0 => writer.number(value),
            first => writer.number(&Expr::Apply(Operator::Add, vec![value.clone(), Expr::Number(first)])),
        }
    });
    let condition =
        part.condition.as_ref().zip(model.conditions).map_or(quote!(Cond::ALWAYS), |(value, (_, always))| {
            let value = writer.number(value);
            quote!(match #value { #always => Cond::ALWAYS, value => Cond(value as u8) })
        });
    let name = super::identifier(name_of(&model.instructions, part.instruction));
    quote!(emit(opcode::#name, &[#(#operands),*], #condition);)
}

pub(super) fn expand(model: &Model) -> TokenStream {
    let mut arms = Shared::new();
    for (id, record) in model.instructions.values().enumerate().filter(|(_, record)| !record.expansions.is_empty()) {
        let choices = record.expansions.iter().map(|expansion| {
            over_operands(model, record, |writer| {
                let predicates = expansion.requires.iter().copied().map(predicate);
                let condition = expansion.condition.as_ref().map_or(quote!(true), |condition| writer.truth(condition));
                let parts = expansion.instructions.iter().map(|part| expanded(model, part, writer));
                quote!(if #(set.has(#predicates) &&)* #condition { #(#parts)* return true; })
            })
        });
        arms.add(quote!({ #(#choices)* false }), id);
    }
    let arms = arms.into_arms();
    quote! {
        fn expand(set: &Predicates, pseudo: Opcode, ops: &Operands, emit: &mut Expansion<'_>) -> bool {
            match pseudo.0 { #(#arms)* _ => false }
        }
    }
}
