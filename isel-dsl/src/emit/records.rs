//! The records of instructions and rules. Lists that several records have are written once.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::target::{enumeration, properties, value_type};
use super::{Shared, index, optional, predicate, register_set};
use crate::model::*;

/// Constants of one type.
struct Pool {
    prefix: &'static str,
    ty: TokenStream,
    values: Shared,
}

impl Pool {
    fn new(prefix: &'static str, ty: TokenStream) -> Pool {
        Pool { prefix, ty, values: Shared::new() }
    }

    /// The name of a constant that refers to these items.
    fn list(&mut self, items: impl Iterator<Item = TokenStream>) -> TokenStream {
        let name = format_ident!("{}_{}", self.prefix, self.values.add(quote!(&[#(#items),*]), ()));
        quote!(#name)
    }

    fn into_items(self) -> TokenStream {
        let Pool { prefix, ty, values } = self;
        let items = values.into_pieces().enumerate().map(|(number, (value, _))| {
            let name = format_ident!("{prefix}_{number}");
            quote!(static #name: #ty = #value;)
        });
        quote!(#(#items)*)
    }
}

fn slot_pair(record: &Instruction, pair: Option<(usize, usize)>) -> TokenStream {
    optional(pair.map(|(a, b)| (index(record.slot(a)), index(record.slot(b)))).map(|(a, b)| quote!((#a, #b))))
}

fn operand(model: &Model, record: &Instruction, at: usize) -> TokenStream {
    let Operand { variable, kind, is_output, is_early } = &record.operands[at];
    let kind = match *kind {
        OperandKind::Register(..) => match (value_type(variable.ty), is_output, is_early) {
            (ty, _, true) => quote!(EarlyDef(#ty)),
            (ty, true, _) => quote!(Def(#ty)),
            (ty, ..) => quote!(Use(#ty)),
        },
        OperandKind::Tied(output) => {
            let output = index(record.slot(output));
            quote!(Tied(#output))
        }
        OperandKind::Enum(id) => {
            let members = enumeration(model, id);
            quote!(Enum(#members))
        }
        OperandKind::List(bank) => {
            let first = index(model.banks[bank].registers.start);
            if *is_output { quote!(DefList(PhysReg(#first))) } else { quote!(UseList(PhysReg(#first))) }
        }
        plain => {
            let name = format_ident!("{}", format!("{plain:?}"));
            quote!(#name)
        }
    };
    let name = &variable.name;
    quote!(OperandInfo { name: #name, kind: OperandKind::#kind })
}

fn syntax(record: &Instruction, part: &Syntax) -> TokenStream {
    let (variant, at, style) = match part {
        Syntax::Text(text) => return quote!(Syntax::Text(#text)),
        Syntax::Condition => return quote!(Syntax::Condition),
        Syntax::FlagSuffix => return quote!(Syntax::FlagSuffix),
        Syntax::Operand(at, style) => (quote!(Operand), index(record.slot(*at)), style),
        Syntax::Derived(at, style) => (quote!(Derived), index(*at), style),
    };
    let style = format_ident!("{}", format!("{style:?}"));
    quote!(Syntax::#variant(#at, Style::#style))
}

pub(super) fn instructions(model: &Model) -> TokenStream {
    let mut operands = Pool::new("OPERANDS", quote!(&[OperandInfo]));
    let mut registers = Pool::new("REGISTERS", quote!(&[RegSet; 6]));
    let mut syntaxes = Pool::new("SYNTAX", quote!(&[Syntax]));
    let mut shapes: Shared = Shared::new();
    let mut records = Vec::new();
    for (name, record) in &model.instructions {
        let slots = record.slots();
        let mut forms = Vec::new();
        for form in &record.forms {
            let Format { bytes, halfwords, unconditional, clobbers_flags, .. } = form.format;
            let encodes_condition = form.fields.iter().any(|field| field.variable == record.cond());
            let (requires, tie, relocation) = (predicate(form.predicate), slot_pair(record, form.tie), form.relocation);
            let sets = (0..MAX_OPERANDS).map(|slot| register_set(slots.get(slot).map_or(0, |&at| form.registers[at])));
            let sets = registers.list(sets);
            let shape = quote! {
                Form {
                    requires: #requires, bytes: #bytes, halfwords: #halfwords, unconditional: #unconditional,
                    encodes_condition: #encodes_condition, clobbers_flags: #clobbers_flags, tie: #tie, registers: #sets,
                    relocation: #relocation, syntax: &[],
                }
            };
            let shape = format_ident!("SHAPE_{}", shapes.add(shape, ()));
            let syntax = syntaxes.list(form.syntax.iter().map(|part| syntax(record, part)));
            forms.push(quote!(Form { syntax: #syntax, ..#shape }));
        }
        let mask = |is_output: bool| {
            let is_wanted = |&&at: &&usize| record.register(at).is_some() && record.operands[at].is_output == is_output;
            index(slots.iter().filter(is_wanted).map(|&at| 1 << record.slot(at)).sum())
        };
        let (uses, defs, cycles, commutes) =
            (mask(false), mask(true), record.cycles, slot_pair(record, record.commutes));
        let has_list = record.operands.iter().any(|operand| matches!(operand.kind, OperandKind::List(_)));
        let (properties, reads, writes) =
            (properties(&record.properties), register_set(record.reads), register_set(record.writes));
        let operands = operands.list(slots.iter().map(|&at| operand(model, record, at)));
        records.push(quote! {
            InstInfo {
                name: #name, operands: #operands, reference: OperandInfo::reference_among(#operands), uses: #uses, defs: #defs, has_list: #has_list, properties: #properties,
                cycles: #cycles, commutes: #commutes, reads: #reads, writes: #writes, forms: &[#(#forms),*],
            }
        });
    }
    let shapes = shapes.into_pieces().enumerate().map(|(number, (shape, _))| {
        let name = format_ident!("SHAPE_{number}");
        quote!(const #name: Form = #shape;)
    });
    let pools = [operands, registers, syntaxes].map(Pool::into_items);
    quote! {
        static INSTRUCTIONS: &[InstInfo] = &[#(#records),*];
        #(#shapes)*
        #(#pools)*
    }
}

fn source(model: &Model, steps: &[Step], source: Source) -> TokenStream {
    let (variant, number) = match source {
        Source::Output => return quote!(Source::Output),
        Source::Label => return quote!(Source::Label),
        Source::Step(step, operand) => {
            let (slot, step) = (index(model.instructions[steps[step].instruction].slot(operand)), index(step));
            return quote!(Source::Step(#step, #slot));
        }
        Source::Register(register) => {
            let register = index(register);
            return quote!(Source::Register(PhysReg(#register)));
        }
        Source::Class(binding) => (quote!(Class), index(binding)),
        Source::Immediate(binding) => (quote!(Immediate), index(binding)),
        Source::FrameBase(binding) => (quote!(FrameBase), index(binding)),
    };
    quote!(Source::#variant(#number))
}

pub(super) fn rules(model: &Model) -> TokenStream {
    let mut sources = Pool::new("SOURCES", quote!(&[Source]));
    let mut records = Vec::new();
    for (name, rule) in &model.rules {
        let (bindings, steps, results) = match &rule.action {
            Action::Cover { bindings, steps, results } => (&bindings[..], &steps[..], &results[..]),
            _ => (&[][..], &[][..], &[][..]),
        };
        let mut list = |list: &[Source]| sources.list(list.iter().map(|&it| source(model, steps, it)));
        let results = list(results);
        let binding = |at: Option<usize>| optional(at.map(index).map(|at| quote!(#at)));
        let steps = steps.iter().map(|step| {
            let (opcode, operands) = (index(step.instruction), list(&step.operands));
            let flags = binding(if let Some(Source::Class(at)) = step.flags { Some(at) } else { None });
            let (condition, otherwise) = (binding(step.condition), optional(step.otherwise.map(|it| source(model, steps, it))));
            quote! {
                Step { opcode: Opcode(#opcode), operands: #operands, flags: #flags, condition: #condition, otherwise: #otherwise }
            }
        });
        let classes = bindings.iter().enumerate().map(|(at, it)| usize::from(matches!(it, Binding::Class(_))) << at);
        let (classes, (file, line)) = (index(classes.sum()), model.sources.line(rule.span));
        let (file, line) = (&file.path, index(line));
        records.push(quote! {
            Rule { name: #name, file: #file, line: #line, classes: #classes, steps: &[#(#steps),*], results: #results }
        });
    }
    let sources = sources.into_items();
    quote! {
        static RULES: &[Rule] = &[#(#records),*];
        #sources
    }
}
