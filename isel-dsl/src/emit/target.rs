//! `TABLES` itself, with the parts that describe the target as a whole: predicates, cores, registers and nodes.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::{index, operator, optional, predicate, register_set, word};
use crate::model::*;

pub(super) fn enumeration(model: &Model, id: EnumId) -> Ident {
    format_ident!("ENUM_{}", name_of(&model.enums, id))
}

pub(super) fn value_type(ty: Type) -> TokenStream {
    let name = format_ident!("{}", format!("{ty:?}"));
    quote!(ValueType::#name)
}

pub(super) fn properties(properties: &Properties) -> TokenStream {
    let names = properties.iter().filter_map(|property| match property {
        Property::Unselected => None,
        Property::ClobbersFlags => Some("CLOBBERS_FLAGS".to_owned()),
        Property::ReadsFlags => Some("READS_FLAGS".to_owned()),
        Property::SetsFlags => Some("SETS_FLAGS".to_owned()),
        _ => Some(format!("{property:?}").to_uppercase()),
    });
    let constants = names.map(|name| format_ident!("{name}")).map(|name| quote!(Properties::#name));
    constants.reduce(|all, next| quote!(#all.with(#next))).unwrap_or(quote!(Properties::PURE))
}

fn logic(expression: &Logic) -> TokenStream {
    match expression {
        Logic::Is(id) => {
            let id = predicate(*id);
            quote!(set.has(#id))
        }
        Logic::Not(inner) => {
            let inner = logic(inner);
            quote!(!#inner)
        }
        Logic::All(parts) if parts.is_empty() => quote!(true),
        Logic::All(parts) | Logic::Any(parts) => {
            let parts = parts.iter().map(logic);
            if matches!(expression, Logic::All(_)) { quote!((#(#parts)&&*)) } else { quote!((#(#parts)||*)) }
        }
    }
}

fn core((name, core): (&String, &Core)) -> TokenStream {
    let (architecture, features) = (&core.architecture, core.features.iter().copied().map(predicate));
    let fields = core.fields.iter().map(|(name, value)| quote!((#name, #value)));
    quote!(Core { name: #name, architecture: #architecture, features: &[#(#features),*], fields: &[#(#fields),*] })
}

fn node((name, node): (&String, &Node)) -> TokenStream {
    let (ty, arity, has_immediate) = (value_type(node.ty), index(node.values().count()), node.immediate().is_some());
    let (commutative, properties) = (node.commutative, properties(&node.properties));
    let legal = optional(node.legal.map(predicate));
    quote! {
        NodeInfo {
            name: #name, ty: #ty, arity: #arity, has_immediate: #has_immediate, commutative: #commutative,
            properties: #properties, legal: #legal,
        }
    }
}

pub(super) fn tables(model: &Model) -> TokenStream {
    let names = model.predicates.keys();
    let derivations = model.derivation_order().into_iter().map(|(id, definition)| {
        let (id, holds) = (predicate(id), logic(definition));
        quote!(set.set(#id, #holds);)
    });
    let features = model.predicates.values().enumerate().filter_map(|(id, declared)| {
        let Definition::Feature { name, implies } = &declared.definition else { return None };
        let (id, implies) = (predicate(id), implies.iter().copied().map(predicate));
        Some(quote!(Feature { name: #name, predicate: #id, implies: &[#(#implies),*] }))
    });
    let (architectures, cores) = (model.architectures.iter().map(core), model.cores.iter().map(core));
    let registers = model.registers.iter().map(|(name, register)| {
        let (number, ty) = (index(register.number as usize), value_type(model.banks[register.bank].ty));
        let units = register_set(register.units);
        quote!(Register { name: #name, number: #number, ty: #ty, units: #units })
    });
    let enums = model.enums.values().enumerate().map(|(id, declared)| {
        let (values, texts) =
            (declared.members.values().map(|it| word(it.0)), declared.members.values().map(|it| &it.1));
        let name = enumeration(model, id);
        quote!(const #name: Enumeration = &[#((#values, #texts)),*];)
    });
    let conditions = model.conditions.map(|(id, _)| enumeration(model, id)).map_or(quote!(&[]), |name| quote!(#name));
    let (nodes, patterns) = (model.nodes.iter().map(node), super::patterns::text(model));
    let node_enums = model.nodes.values().enumerate().filter_map(|(id, node)| {
        let Type::Enum(members) = node.parameters[node.immediate()?].ty else { return None };
        let (operator, members) = (operator(model, id), enumeration(model, members));
        Some(quote!((#operator, #members)))
    });
    let generic = model.nodes.values().take_while(|node| node.is_generic).count();
    let (operators, numbers) = ((0..generic).map(|id| operator(model, id)), (1..=generic).map(index));
    let (first_target, operands, bindings) = (index(generic + 1), index(MAX_OPERANDS), index(MAX_BINDINGS));
    quote! {
        /// The whole description of the target.
        pub static TABLES: Tables = Tables {
            predicates: &[#(#names),*],
            derive,
            features: &[#(#features),*],
            architectures: &[#(#architectures),*],
            cores: &[#(#cores),*],
            registers: &[#(#registers),*],
            conditions: #conditions,
            nodes: &[
                NodeInfo {
                    name: "opaque", ty: ValueType::I32, arity: 0, has_immediate: true, commutative: false,
                    properties: Properties::PURE, legal: Some(Predicate::ALWAYS),
                },
                #(#nodes),*
            ],
            node_enums: &[#(#node_enums),*],
            instructions: INSTRUCTIONS,
            rules: RULES,
            patterns: #patterns,
            fold, simplify, rewrite, cover, fits, encode, derived, expand,
        };

        /// The prelude and `thenar-codegen` agree.
        const _: () = {
            assert!(op::OPAQUE.0 == 0 && op::FIRST_TARGET == #first_target);
            #(assert!(#operators.0 == #numbers);)*
            assert!(opcode::RECEIVE.0 == Opcode::RECEIVE.0 && opcode::LABEL.0 == Opcode::LABEL.0);
            assert!(::thenar_codegen::mir::MAX_OPERANDS == #operands && MAX_BINDINGS >= #bindings);
        };

        #(#enums)*

        fn derive(set: &mut Predicates) { #(#derivations)* }
    }
}
