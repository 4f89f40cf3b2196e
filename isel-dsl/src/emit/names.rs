//! The modules through which a target's Rust names what its pattern files declare.

use proc_macro2::TokenStream;
use quote::quote;

use super::expression::{function_name, local};
use super::{Shared, hex, identifier, index, register_set, word};
use crate::model::*;

/// A constant of the one-field type `ty` for each name, with its number.
fn numbered<'a>(ty: TokenStream, entries: impl Iterator<Item = (usize, &'a String)>) -> TokenStream {
    let constants = entries.map(|(number, name)| {
        let (name, number) = (identifier(name), index(number));
        quote!(pub const #name: super::#ty = super::#ty(#number);)
    });
    quote!(#(#constants)*)
}

pub(super) fn modules(model: &Model) -> TokenStream {
    let declared = model.predicates.keys().enumerate().filter(|&(id, _)| model.predicates[id].span.is_some());
    let predicates = numbered(quote!(Predicate), declared);
    let opcodes = numbered(quote!(Opcode), model.instructions.keys().enumerate());
    // `OPAQUE` comes before the declared nodes.
    let nodes = numbered(quote!(Op), (1..).zip(model.nodes.keys()).filter(|(_, name)| !model.nodes[*name].is_generic));
    let registers = numbered(quote!(PhysReg), model.registers.keys().enumerate());
    let classes = model.classes.iter().map(|(name, class)| {
        let (name, units) = (identifier(name), register_set(class.units));
        quote!(pub const #name: super::RegSet = super::#units;)
    });
    let enums = model.enums.iter().map(|(name, enumeration)| {
        let (name, members) = (identifier(name), enumeration.members.keys().map(|name| identifier(name)));
        let values = enumeration.members.values().map(|member| word(member.0));
        quote!(pub mod #name { #(pub const #members: u32 = #values;)* })
    });
    let attributes = model.attributes.iter().map(|(name, declared)| attribute(model, name, declared.kind));
    let functions = model.functions.iter().filter(|(_, function)| function.is_public).map(|(name, function)| {
        let (inner, name) = (function_name(name), identifier(name));
        let parameters: Vec<_> = (0..function.arity).map(local).collect();
        quote!(#[inline] pub fn #name(#(#parameters: u32),*) -> u32 { super::#inner(#(#parameters),*) })
    });
    quote! {
        /// Features, settings and predicates.
        pub mod predicate { #predicates }
        /// Instructions and pseudos.
        pub mod opcode { #opcodes }
        /// The target's own nodes.
        pub mod node { #nodes }
        /// Registers.
        pub mod reg { #registers }
        /// Classes of registers.
        pub mod regclass { #(#classes)* }
        /// The members of each enum.
        pub mod enums { #(#enums)* }
        /// The attributes of instructions.
        pub mod attribute { #(#attributes)* }
        /// The functions that are `pub`.
        pub mod function { #(#functions)* }
    }
}

fn attribute(model: &Model, name: &str, kind: AttributeKind) -> TokenStream {
    let mut arms = Shared::new();
    for (id, record) in model.instructions.values().enumerate() {
        let Some(value) = record.attributes.get(name).map(|&value| hex(value.into(), "")) else { continue };
        let value = match kind {
            AttributeKind::Instruction => quote!(Option::Some(super::Opcode(#value))),
            AttributeKind::Operand | AttributeKind::Int => quote!(Option::Some(#value)),
            AttributeKind::Flag => quote!(true),
        };
        arms.add(value, id);
    }
    let (ty, absent) = match kind {
        AttributeKind::Instruction => (quote!(Option<super::Opcode>), quote!(Option::None)),
        AttributeKind::Operand => (quote!(Option<usize>), quote!(Option::None)),
        AttributeKind::Int => (quote!(Option<u32>), quote!(Option::None)),
        AttributeKind::Flag => (quote!(bool), quote!(false)),
    };
    let (name, arms) = (identifier(name), arms.into_arms());
    quote!(#[inline] pub const fn #name(opcode: super::Opcode) -> #ty { match opcode.0 { #(#arms)* _ => #absent } })
}
