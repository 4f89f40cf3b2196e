//! Formats, attributes, and the records of instructions: operands, properties, fields and meanings.

use super::expression::{Context, Scope};
use super::node::SPECIAL_TERMS;
use super::{Checker, every};
use crate::model::*;
use crate::syntax::{Kind, Tree};

/// The bits of `thenar_codegen::tables::FormSet`.
const MAX_FORMS: usize = 16;

const PROPERTIES: &[(&str, Property)] = &[
    ("load", Property::Load),
    ("store", Property::Store),
    ("effect", Property::Effect),
    ("call", Property::Call),
    ("branch", Property::Branch),
    ("returns", Property::Returns),
    ("copy", Property::Copy),
    ("clobbers_flags", Property::ClobbersFlags),
    ("unselected", Property::Unselected),
];

const FIELDS: &[&str] =
    &["cycles", "bytes", "commutes", "reads", "writes", "means", "selects", "form", "expands", "allow", "aliases"];

const OPERAND_TYPES: &[(&str, (OperandKind, Type))] = &[
    ("flags", (OperandKind::Flags, Type::Flags)),
    ("int", (OperandKind::Int, Type::Int)),
    ("symbol", (OperandKind::Symbol, Type::Symbol)),
    ("label", (OperandKind::Label, Type::Label)),
    ("literal", (OperandKind::Literal, Type::Int)),
    ("literal_symbol", (OperandKind::LiteralSymbol, Type::Symbol)),
    ("literal64", (OperandKind::Literal64, Type::Int)),
];

const ATTRIBUTE_TYPES: &[(&str, AttributeKind)] = &[
    ("inst", AttributeKind::Instruction),
    ("operand", AttributeKind::Operand),
    ("int", AttributeKind::Int),
    ("flag", AttributeKind::Flag),
];

/// The field `name` of a record.
pub(super) fn field<'t>(tree: &'t Tree, name: &str) -> Option<&'t Tree> {
    tree.within(Kind::block).filter(|field| field.kind == Kind::field && field.name() == name).last()
}

/// A scope with the operands that satisfy `is_visible`. `here` and `cond` have their numbers, but are hidden.
pub(super) fn operand_scope(record: &Instruction, context: Context, is_visible: fn(&Operand) -> bool) -> Scope {
    let implicit = ["here", "cond"].map(|name| Variable { name: name.to_owned(), span: record.span, ty: Type::Int });
    let variables = record.operands.iter().map(|operand| operand.variable.clone()).chain(implicit).collect();
    Scope { variables, visible: record.select(is_visible), ..Scope::new(context) }
}

impl Checker {
    pub(super) fn instructions(&mut self, trees: &[Tree]) {
        for tree in self.declared(trees, &[Kind::attribute]) {
            let span = tree.children[0].span;
            if FIELDS.contains(&tree.name()) || PROPERTIES.iter().any(|entry| entry.0 == tree.name()) {
                self.error(span, format!("`{}` is built in", tree.name()));
            } else if let Some(kind) = self.keyword(&tree.children[1], "type of attribute", ATTRIBUTE_TYPES) {
                self.model.attributes.insert(tree.name().to_owned(), Attribute { span, kind });
            }
        }
        for tree in self.declared(trees, &[Kind::format]) {
            match self.format(tree) {
                Some(format) => drop(self.model.formats.insert(tree.name().to_owned(), format)),
                None => drop(self.broken.insert(tree.name().to_owned())),
            }
        }
        // Attributes and expansions name other instructions, so all have their operands before any has its fields.
        let mut trees = self.declared_after_prelude(trees, Kind::instruction);
        trees.retain(|tree| {
            let record = self.header(tree);
            let is_sound = record.is_some();
            self.model.instructions.extend(record.map(|record| (tree.name().to_owned(), record)));
            self.broken.extend((!is_sound).then(|| tree.name().to_owned()));
            is_sound
        });
        for (id, tree) in trees.iter().enumerate() {
            self.fields(id, tree);
        }
        self.pseudos(&trees);
        for (id, tree) in trees.iter().enumerate() {
            let record = &self.model.instructions[id];
            if let Some(form) = record.forms.get(MAX_FORMS) {
                self.error(form.span, format!("an instruction has at most {MAX_FORMS} forms"));
            } else if record.is(Property::Call) && record.slots().len() == MAX_OPERANDS {
                self.error(tree.children[1].span, format!("a call has at most {} operands", MAX_OPERANDS - 1));
            }
        }
    }

    fn format(&mut self, tree: &Tree) -> Option<Format> {
        let words = ["bytes", "halfwords", "unconditional", "clobbers_flags"].map(|word| (word, ()));
        for field in tree.within(Kind::block) {
            if field.kind != Kind::field {
                self.error(field.span, "a format cannot have this field");
            } else if self.keyword(&field.children[0], "field", &words).is_some() && field.name() != "bytes" {
                self.count(field, "value", 0, field.children.len() - 1);
            }
        }
        let (span, has) = (tree.children[0].span, |name| field(tree, name).is_some());
        let bytes = field(tree, "bytes").or_else(|| self.fail(span, "a format needs `bytes`"))?;
        let size = self.field_value(bytes).and_then(|value| self.byte(value))?;
        if !(1..=4).contains(&size) {
            return self.fail(bytes.span, "a format has 1 to 4 bytes");
        }
        Some(Format {
            span,
            requires: self.requirement(tree),
            bytes: size,
            halfwords: has("halfwords"),
            unconditional: has("unconditional"),
            clobbers_flags: has("clobbers_flags"),
        })
    }

    fn header(&mut self, tree: &Tree) -> Option<Instruction> {
        if self.model.nodes.contains_key(tree.name()) || SPECIAL_TERMS.contains(&tree.name()) {
            return self.fail(tree.children[0].span, format!("`{}` is the name of a node", tree.name()));
        }
        let (signature, mut scope) = (&tree.children[1], Scope::default());
        signature.children.iter().for_each(|typed| self.parameter(&typed.children[0], Type::Int, &mut scope));
        let operands = every(signature.children.iter().map(|typed| self.operand(typed, &scope)))?;
        let mut record = Instruction { span: tree.span, operands, cycles: 1, ..Instruction::default() };
        for at in 0..record.operands.len() {
            let Operand { kind, is_output, variable: Variable { span, .. }, .. } = record.operands[at];
            let flags = if is_output { Property::SetsFlags } else { Property::ReadsFlags };
            match kind {
                OperandKind::Tied(output) => match &record.operands[output] {
                    Operand { kind: OperandKind::Register(..), is_output: true, .. } => {
                        record.operands[at].variable.ty = record.ty(output);
                    }
                    _ => return self.fail(span, "an operand can only be tied to a register that is written"),
                },
                OperandKind::Flags if record.is(flags) => {
                    return self.fail(span, "an instruction reads the flags once and writes them once at most");
                }
                OperandKind::Flags => drop(record.properties.insert(flags)),
                OperandKind::Literal64 if record.operands.get(at + 1).is_none_or(|it| it.kind != OperandKind::Int) => {
                    return self.fail(span, "an `int` for the high half must follow a `literal64`");
                }
                _ => {}
            }
        }
        if record.slots().len() > MAX_OPERANDS {
            return self
                .fail(signature.span, format!("an instruction has at most {MAX_OPERANDS} operands besides flags"));
        }
        record.properties.extend(tree.text().starts_with("pseudo").then_some(Property::Pseudo));
        for holder in tree.within(Kind::block).filter(|field| field.kind == Kind::requirement).chain([tree]) {
            record.requires.extend(self.requirement(holder));
        }
        Some(record)
    }

    fn operand(&mut self, typed: &Tree, operands: &Scope) -> Option<Operand> {
        let (name, last) = (&typed.children[0], &typed.children[typed.children.len() - 1]);
        let modifiers: Vec<&str> = typed.children[1..typed.children.len() - 1].iter().map(Tree::text).collect();
        let class = self.model.classes.get(last.text());
        let (kind, ty) = match (&modifiers[..], class) {
            (["tied"], _) => {
                let output = operands.find(last.text());
                (
                    OperandKind::Tied(output.or_else(|| self.unknown(last, "operand", operands.names().collect()))?),
                    Type::I32,
                )
            }
            (["list"] | ["out", "list"], _) => {
                (OperandKind::List(self.look_up(last, "bank", |it| &it.banks)?), Type::Int)
            }
            ([] | ["out"] | ["early", "out"], Some(class)) => {
                (OperandKind::Register(class.bank, class.units), self.model.banks[class.bank].ty)
            }
            ([] | ["out"] | ["early", "out"], None) => {
                let enumeration =
                    self.model.enums.get_index_of(last.text()).map(|id| (OperandKind::Enum(id), Type::Enum(id)));
                let found =
                    OPERAND_TYPES.iter().find(|entry| entry.0 == last.text()).map(|entry| entry.1).or(enumeration);
                let Some((kind, ty)) = found else {
                    let declared = self.model.classes.keys().chain(self.model.enums.keys()).cloned();
                    let known = declared.chain(OPERAND_TYPES.iter().map(|entry| entry.0.to_owned())).collect();
                    return self.unknown(last, "operand type", known);
                };
                if !modifiers.is_empty() && kind != OperandKind::Flags {
                    return self.fail(typed.span, "only registers and flags can be written");
                }
                (kind, ty)
            }
            _ => {
                return self
                    .fail(typed.span, "expected `out`, `early out`, `tied`, `list` or `out list` before the type");
            }
        };
        let variable = Variable { name: name.text().to_owned(), span: name.span, ty };
        Some(Operand { variable, kind, is_output: modifiers.contains(&"out"), is_early: modifiers.contains(&"early") })
    }

    /// The operand that `name` names.
    pub(super) fn operand_named(&mut self, id: InstructionId, name: &Tree) -> Option<usize> {
        let names = || self.model.instructions[id].operands.iter().map(|operand| &operand.variable.name);
        let found = names().position(|other| other == name.text());
        match found {
            None => self.unknown(name, "operand", names().cloned().collect()),
            found => found,
        }
    }

    /// The same, for one that must be a register.
    pub(super) fn register_operand(&mut self, id: InstructionId, name: &Tree) -> Option<(usize, BankId)> {
        let at = self.operand_named(id, name)?;
        let bank = self.model.instructions[id].register(at).map(|(bank, _)| (at, bank));
        bank.or_else(|| self.fail(name.span, format!("`{}` is not a register", name.text())))
    }

    fn fields(&mut self, id: InstructionId, tree: &Tree) {
        let is_pseudo = self.model.instructions[id].is(Property::Pseudo);
        for name in tree.within(Kind::properties) {
            self.property(id, name);
        }
        for field in tree.within(Kind::block) {
            match field.kind {
                Kind::means => drop(self.meanings(id, field)),
                Kind::form if is_pseudo => self.error(field.span, "a pseudo has no forms"),
                Kind::form => {
                    let form = self.form(id, field);
                    self.model.instructions[id].forms.extend(form);
                }
                Kind::expands | Kind::allow if !is_pseudo => self.error(field.span, "only a pseudo has this field"),
                Kind::field if field.name() == "bytes" && !is_pseudo => {
                    self.error(field.span, "an instruction's size is that of its form");
                }
                Kind::field => drop(self.plain_field(id, field)),
                _ => {}
            }
        }
        let has_form = tree.within(Kind::block).any(|field| field.kind == Kind::form);
        if !is_pseudo && !has_form && !self.broken.contains(tree.name()) {
            self.error(tree.children[0].span, "an instruction needs a form; without one it is a `pseudo`");
        }
    }

    fn property(&mut self, id: InstructionId, name: &Tree) -> Option<()> {
        let record = &mut self.model.instructions[id];
        if let Some(&(_, property)) = PROPERTIES.iter().find(|entry| entry.0 == name.text()) {
            record.properties.insert(property);
        } else if self.model.attributes.get(name.text()).is_some_and(|it| it.kind == AttributeKind::Flag) {
            record.attributes.insert(name.text().to_owned(), 1);
        } else {
            let flags = self.model.attributes.iter().filter(|(_, it)| it.kind == AttributeKind::Flag);
            let known = PROPERTIES.iter().map(|entry| entry.0.to_owned()).chain(flags.map(|(name, _)| name.clone()));
            return self.unknown(name, "property", known.collect());
        }
        Some(())
    }

    fn plain_field(&mut self, id: InstructionId, field: &Tree) -> Option<()> {
        let (name, values) = (&field.children[0], &field.children[1..]);
        match name.text() {
            "bytes" => {}
            "cycles" => self.model.instructions[id].cycles = self.field_value(field).and_then(|it| self.byte(it))?,
            "commutes" => {
                self.count(field, "operand", 2, values.len())?;
                let (a, b) = (self.register_operand(id, &values[0])?, self.register_operand(id, &values[1])?);
                let record = &mut self.model.instructions[id];
                if a.0 == b.0 || a.1 != b.1 || record.operands[a.0].is_output || record.operands[b.0].is_output {
                    return self.fail(field.span, "only two inputs of one bank can be exchanged");
                }
                record.commutes = Some((a.0, b.0));
            }
            "aliases" => {
                let others = every(values.iter().map(|it| self.look_up(it, "instruction", |it| &it.instructions)))?;
                self.model.instructions[id].aliases.extend(others);
            }
            "reads" | "writes" => {
                let units = self.register_list(values)?.iter().fold(0, |units, register| units | register.units);
                let record = &mut self.model.instructions[id];
                *(if name.text() == "reads" { &mut record.reads } else { &mut record.writes }) |= units;
            }
            _ if values.is_empty() => return self.property(id, name),
            _ => {
                let Some(kind) = self.model.attributes.get(name.text()).map(|attribute| attribute.kind) else {
                    let known = FIELDS.iter().map(|&name| name.to_owned()).chain(self.model.attributes.keys().cloned());
                    return self.unknown(name, "field", known.collect());
                };
                let value = self.field_value(field)?;
                let value = match kind {
                    AttributeKind::Instruction => self.look_up(value, "instruction", |it| &it.instructions)? as u32,
                    AttributeKind::Operand => {
                        let at = self.operand_named(id, value)?;
                        if self.model.instructions[id].ty(at) == Type::Flags {
                            return self.fail(value.span, "flags have no place among the operands");
                        }
                        self.model.instructions[id].slot(at) as u32
                    }
                    AttributeKind::Int => self.constant(value)?,
                    AttributeKind::Flag => return self.fail(value.span, "a flag takes no value"),
                };
                self.model.instructions[id].attributes.insert(name.text().to_owned(), value);
            }
        }
        Some(())
    }

    fn meanings(&mut self, id: InstructionId, field: &Tree) -> Option<()> {
        let record = &self.model.instructions[id];
        if !record.meanings.is_empty() {
            return self.fail(field.span, "an instruction has one meaning; separate its items with commas");
        }
        let mut scope = operand_scope(record, Context::Meaning, Operand::is_input);
        scope.visible.splice(0..0, [record.here(), record.cond()]);
        let meanings =
            every(field.children.iter().map(|item| self.meaning(id, item, field.children.len(), &mut scope)))?;
        let record = &mut self.model.instructions[id];
        for meaning in &meanings {
            meaning.term.visit(&mut |part| {
                if let Term::Node(node, _) = part {
                    record.properties.extend(&self.model.nodes[*node].properties);
                }
            });
        }
        (record.meanings, record.variables) = (meanings, scope.variables);
        record.is_trusted = field.text().starts_with("selects");
        Some(())
    }

    fn meaning(&mut self, id: InstructionId, item: &Tree, items: usize, scope: &mut Scope) -> Option<Meaning> {
        let tree = &item.children[item.children.len() - 1];
        let mut outputs = every(item.within(Kind::outputs).map(|name| {
            let at = self.operand_named(id, name)?;
            let is_output = self.model.instructions[id].operands[at].is_output;
            is_output.then_some(at).or_else(|| self.fail(name.span, format!("`{}` is not an output", name.text())))
        }))?;
        let record = &self.model.instructions[id];
        if outputs.is_empty() && items == 1 {
            // The type of a node tells which outputs are meant; any others are scratch registers.
            let head = (tree.kind == Kind::application).then(|| tree.name());
            let ty = if head == Some("pair") {
                Some(Type::Pair)
            } else {
                head.and_then(|it| Some(self.model.nodes.get(it)?.ty))
            };
            outputs = super::term::outputs_for(record, ty);
        }
        let Some(ty) = super::term::type_of_outputs(record, &outputs) else {
            return self.fail(item.span, "a term gives one output, or a pair of two words");
        };
        // An effect's value may be dropped.
        let (term, found) = self.term(tree, Some(ty).filter(|&ty| ty != Type::Unit), scope)?;
        let mut has_effect = false;
        term.visit(&mut |part| has_effect |= matches!(part, Term::Node(node, _) if !self.model.nodes[*node].is_pure()));
        if ty == Type::Unit && !has_effect {
            return self.fail(tree.span, format!("no output takes this `{}`", self.model.type_name(found)));
        }
        Some(Meaning { outputs, term })
    }
}
