//! Two forms that give the same bits on one subtarget but read differently, so that one of them is encoded wrongly.
//!
//! Records may share encodings, as `movs` does with a `mov` that leaves the flags undefined. That is no mistake where
//! their syntax has the same shape, or where one record names the other in `aliases`.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use crate::diagnostic::Diagnostic;
use crate::model::*;

/// The most combinations of immediates that are tried for one form.
const MAX_SAMPLES: usize = 400;

/// Bits of an encoding that depend on each other, with values that they can have together.
struct Group {
    mask: u32,
    values: BTreeSet<u32>,
}

struct Encoding<'m> {
    id: InstructionId,
    form: &'m Form,
    fixed_mask: u32,
    /// The syntax with `R` for each register and `N` for each number, and with each text that an enum can have.
    shapes: BTreeSet<String>,
    groups: OnceCell<Vec<Group>>,
}

pub(super) fn encodings(model: &Model, subtargets: &Subtargets<'_>) -> Vec<Diagnostic> {
    let records = model.instructions.values().enumerate().filter(|(_, record)| !record.is(Property::Pseudo));
    let all = records.flat_map(|(id, record)| record.forms.iter().map(move |form| Encoding::new(model, id, form)));
    let all: Vec<Encoding<'_>> = all.collect();
    let (mut findings, mut coexist) = (Vec::new(), HashMap::new());
    for (at, a) in all.iter().enumerate() {
        for b in &all[..at] {
            let predicates = [a.form.predicate, b.form.predicate];
            let both = || subtargets.can_hold(&Logic::of(&predicates.into()));
            let names = |a: &Encoding<'_>, b: &Encoding<'_>| model.instructions[a.id].aliases.contains(&b.id);
            if (a.form.fixed ^ b.form.fixed) & a.fixed_mask & b.fixed_mask != 0
                || a.form.format.bytes != b.form.format.bytes
                || a.reads_like(b)
                || names(a, b)
                || names(b, a)
                || !*coexist.entry(predicates).or_insert_with(both)
            {
                continue;
            }
            let groups: Vec<&Group> = a.groups(model).iter().chain(b.groups(model)).collect();
            if let Some(word) = common_word(a.form.fixed | b.form.fixed, a.fixed_mask | b.fixed_mask, groups) {
                let (first, second) = (name_of(&model.instructions, a.id), name_of(&model.instructions, b.id));
                let digits = 2 * usize::from(a.form.format.bytes);
                let message = format!("`{first}` and `{second}` both encode 0x{word:0digits$x}, with different syntax");
                let help = format!("correct the bits or narrow a form; if it is meant, add `aliases {second};`");
                let related = Some((b.form.span, "the other form"));
                findings.push(Diagnostic { related, ..Diagnostic::new(a.form.span, message).with_help(help) });
            }
        }
    }
    findings
}

/// Like [`complete`], but takes apart what shares no open bit, so that one clash is not tried for every register.
fn common_word(mut word: u32, known: u32, mut groups: Vec<&Group>) -> Option<u32> {
    while let Some(first) = groups.pop() {
        let (mut linked, mut open) = (vec![first], first.mask & !known);
        while let Some(at) = groups.iter().position(|group| group.mask & open != 0) {
            open |= groups[at].mask & !known;
            linked.push(groups.remove(at));
        }
        word = complete(word, known, &linked)?;
    }
    Some(word)
}

/// A word that agrees with `word` on the `known` bits and has one of each group's values.
fn complete(word: u32, known: u32, groups: &[&Group]) -> Option<u32> {
    let agrees = |group: &Group, value: u32| (value ^ word) & group.mask & known == 0;
    if groups.iter().any(|group| !group.values.iter().any(|&value| agrees(group, value))) {
        return None;
    }
    let Some((first, rest)) = groups.split_first() else { return Some(word) };
    // Values that differ only in bits that no later group has are as good as each other.
    let shared = rest.iter().fold(0, |mask, group| mask | group.mask);
    let mut tried = BTreeSet::new();
    let mut values = first.values.iter().filter(|&&value| agrees(first, value) && tried.insert(value & shared));
    values.find_map(|&value| complete(word | value, known | first.mask, rest))
}

fn placed(field: &Field, value: u32) -> u32 {
    (value & field.mask()) >> field.low << field.position
}

impl<'m> Encoding<'m> {
    fn new(model: &'m Model, id: InstructionId, form: &'m Form) -> Self {
        let record = &model.instructions[id];
        let mut shapes = BTreeSet::from([String::new()]);
        for part in &form.syntax {
            let (mut shape, mut texts) = (String::new(), Vec::new());
            let has_operands = |shape: &str| shape.contains(' ') || shapes.iter().any(|it| it.contains(' '));
            match part {
                Syntax::Text(text) => {
                    for piece in text.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
                        let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
                        shape += match word {
                            _ if model.registers.contains_key(word) => "R",
                            _ if word.parse::<u32>().is_ok() && has_operands(&shape) => "N",
                            _ => word,
                        };
                        shape += &piece[word.len()..];
                    }
                }
                Syntax::Condition => {}
                Syntax::FlagSuffix => shape.push('s'),
                Syntax::Operand(at, _) if record.register(*at).is_some() => shape.push('R'),
                Syntax::Operand(at, _) if let Type::Enum(id) = record.ty(*at) => {
                    shape.push('N');
                    texts.extend(model.enums[id].members.values().map(|member| member.1.clone()));
                }
                Syntax::Operand(..) | Syntax::Derived(..) => shape.push('N'),
            }
            texts.push(shape);
            shapes = shapes.iter().flat_map(|start| texts.iter().map(move |text| format!("{start}{text}"))).collect();
        }
        let fixed_mask = form.fields.iter().fold(u32::MAX, |mask, field| mask & !placed(field, u32::MAX));
        Encoding { id, form, fixed_mask, shapes, groups: OnceCell::new() }
    }

    /// A relocated operand has a syntax of its own, so there the mnemonic must do.
    fn reads_like(&self, other: &Encoding<'_>) -> bool {
        let is_relocated = self.form.relocation != 0 || other.form.relocation != 0;
        let mnemonics = |it: &Encoding<'_>| -> BTreeSet<String> {
            it.shapes.iter().filter_map(|shape| shape.split(' ').next().map(str::to_owned)).collect()
        };
        !self.shapes.is_disjoint(&other.shapes) || is_relocated && !mnemonics(self).is_disjoint(&mnemonics(other))
    }

    /// One group for each register, one for the condition, and one of samples for all the immediates.
    fn groups(&self, model: &Model) -> &[Group] {
        self.groups.get_or_init(|| {
            let (record, form) = (&model.instructions[self.id], self.form);
            let value = |field: &Field| form.with_derived(Expr::variable(field.variable));
            let mut fields: Vec<(&Field, Expr)> = form.fields.iter().map(|field| (field, value(field))).collect();
            let mut group = |variables: &[VariableId], samples: Vec<Vec<u32>>, checks: &[Expr]| {
                let is_own =
                    |(_, value): &mut (_, Expr)| value.free_variables().iter().all(|id| variables.contains(id));
                let own: Vec<(&Field, Expr)> = fields.extract_if(.., is_own).collect();
                let values = samples.iter().filter_map(|sample| {
                    let read = |id, _| {
                        variables.iter().position(|&it| it == id).and_then(|at| sample.get(at)).map_or(0, |it| *it)
                    };
                    let bits =
                        || own.iter().fold(0, |bits, (field, it)| bits | placed(field, model.evaluate(it, &read)));
                    checks.iter().all(|check| model.evaluate(check, &read) != 0).then(bits)
                });
                Group { mask: own.iter().fold(0, |mask, own| mask | placed(own.0, u32::MAX)), values: values.collect() }
            };
            let members = |id: EnumId| model.enums[id].members.values().map(|member| member.0).collect::<Vec<u32>>();
            let singly = |values: Vec<u32>| values.into_iter().map(|value| vec![value]).collect();
            let mut groups = Vec::new();
            for (at, units) in form.registers.iter().enumerate() {
                let Some((bank, _)) = record.register(at) else { continue };
                let registers = model.banks[bank].registers.clone().map(|id| &model.registers[id]);
                let allowed = registers.filter(|it| it.units & !units == 0).map(|it| it.number);
                groups.push(group(&[at], singly(allowed.collect()), &[]));
            }
            if let Some((id, always)) = model.conditions {
                // A conditional branch lends its encoding for "always" to other instructions.
                let conditions = members(id).into_iter().filter(|&condition| condition != always);
                groups.push(group(&[record.cond()], singly(conditions.collect()), &[]));
            }

            let mut immediates = record.slots();
            immediates.retain(|&at| record.register(at).is_none());
            let each = (MAX_SAMPLES as f64).powf(1.0 / immediates.len().max(1) as f64) as usize;
            let samples = immediates.iter().fold(vec![Vec::new()], |samples: Vec<Vec<u32>>, &at| {
                let values = if let Type::Enum(id) = record.ty(at) { members(id) } else { super::boundary_numbers() };
                let extended =
                    samples.iter().flat_map(|it| values.iter().take(each).map(|&value| [it, &[value][..]].concat()));
                extended.collect()
            });
            immediates.push(record.here());
            groups.push(group(&immediates, samples, &form.checks));
            groups
        })
    }
}
