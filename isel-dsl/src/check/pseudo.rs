//! What only pseudos have: expansions, `allow` lines, and costs that follow from their expansions.

use super::expression::{Context, Scope};
use super::form::{share_tied, unconstrained};
use super::instruction::{field, operand_scope};
use super::{Checker, every};
use crate::model::*;
use crate::syntax::{Kind, Tree};

impl Checker {
    /// `trees` are the declarations of all instructions, by id.
    pub(super) fn pseudos(&mut self, trees: &[&Tree]) {
        for (id, tree) in trees.iter().enumerate() {
            let lines = tree.within(Kind::block).filter(|field| field.kind == Kind::expands);
            self.model.instructions[id].expansions = lines.filter_map(|line| self.expansion(id, line)).collect();
        }
        let parts = |id: InstructionId| {
            let expansions = self.model.instructions[id].expansions.iter();
            expansions.flat_map(|expansion| &expansion.instructions).map(|part| part.instruction).collect()
        };
        let (order, cyclic) = post_order(trees.len(), &parts);
        for id in cyclic {
            self.error(trees[id].children[0].span, format!("`{}` expands to itself", trees[id].name()));
        }
        for id in order {
            if self.model.instructions[id].is(Property::Pseudo) {
                self.pseudo_forms(id, trees[id]);
            }
        }
    }

    fn pseudo_forms(&mut self, id: InstructionId, tree: &Tree) {
        let record = &self.model.instructions[id];
        let (mut bytes, mut cycles) = (0u8, u8::from(record.expansions.is_empty()));
        for part in record.expansions.iter().take(1).flat_map(|expansion| &expansion.instructions) {
            let part = &self.model.instructions[part.instruction];
            bytes = bytes.saturating_add(part.forms.last().map_or(0, |form| form.format.bytes));
            cycles = cycles.saturating_add(part.cycles);
        }
        let mut forms = vec![unconstrained(record, tree.span)];
        forms[0].format.requires = record.requires.clone();
        let declared = field(tree, "bytes").and_then(|field| self.field_value(field));
        forms[0].format.bytes = declared.and_then(|value| self.byte(value)).unwrap_or(bytes);
        for line in tree.within(Kind::block).filter(|field| field.kind == Kind::allow) {
            let requires = &self.requirement(line) | &forms[0].format.requires;
            // The last form that exists constrains the allocator, so it keeps what earlier lines say there.
            let mut form = Form { span: line.span, ..forms[0].clone() };
            for earlier in forms.iter().filter(|earlier| earlier.format.requires.is_subset(&requires)) {
                form.registers.iter_mut().zip(&earlier.registers).for_each(|(units, other)| *units &= other);
            }
            form.format.requires = requires;
            let names: Vec<&Tree> = line.all(Kind::name).collect();
            for operand in &names[..names.len() - 1] {
                self.narrow(id, operand, names[names.len() - 1], &mut form);
            }
            share_tied(&self.model.instructions[id], &mut form);
            forms.push(form);
        }
        for form in &mut forms {
            form.predicate = self.conjunction(&form.format.requires, form.span);
        }
        let record = &mut self.model.instructions[id];
        record.forms = forms;
        if field(tree, "cycles").is_none() {
            record.cycles = cycles;
        }
    }

    fn expansion(&mut self, id: InstructionId, line: &Tree) -> Option<Expansion> {
        let is_held = |operand: &Operand| operand.kind != OperandKind::Flags;
        let mut scope = operand_scope(&self.model.instructions[id], Context::Encoding, is_held);
        let instructions = every(line.all(Kind::application).map(|tree| self.expanded(id, tree, &mut scope)));
        let condition = line.within(Kind::condition).find_map(|tree| self.expression(tree, &mut scope));
        Some(Expansion { span: line.span, requires: self.requirement(line), condition, instructions: instructions? })
    }

    fn expanded(&mut self, id: InstructionId, tree: &Tree, scope: &mut Scope) -> Option<Expanded> {
        let arguments = &tree.children[1..];
        if tree.name() == "when" {
            self.count(tree, "argument", 2, arguments.len())?;
            let condition = self.condition(&arguments[0], scope)?;
            if arguments[1].kind != Kind::application || arguments[1].name() == "when" {
                return self.fail(arguments[1].span, "expected an instruction");
            }
            return Some(Expanded { condition: Some(condition), ..self.expanded(id, &arguments[1], scope)? });
        }
        let instruction = self.look_up(&tree.children[0], "instruction", |model| &model.instructions)?;
        let slots = self.model.instructions[instruction].slots();
        self.count(tree, "operand", slots.len(), arguments.len())?;
        let operands = slots.into_iter().zip(arguments).map(|(at, argument)| {
            let record = &self.model.instructions[instruction];
            match (record.register(at), record.operands[at].kind, record.ty(at)) {
                (Some((bank, _)), ..) => self.register_number(id, argument, bank, scope),
                (_, OperandKind::List(bank), _) if argument.kind == Kind::register_list => {
                    let bits = every(argument.children.iter().map(|item| self.list_item(id, item, bank, scope)))?;
                    let join = |mask, bit| Expr::Apply(Operator::BitOr, vec![mask, bit]);
                    Some(bits.into_iter().reduce(join).unwrap_or(Expr::Number(0)))
                }
                (.., ty) => self.immediate(argument, ty, scope),
            }
        });
        Some(Expanded { instruction, operands: every(operands)?, condition: None })
    }

    /// The number of a register of `bank`: an operand, a register's name or a computed number.
    fn register_number(&mut self, id: InstructionId, tree: &Tree, bank: BankId, scope: &mut Scope) -> Option<Expr> {
        let number = self.expression(tree, scope)?;
        let found = match scope.find(tree.text()) {
            Some(at) => self.model.instructions[id].register(at).map(|class| class.0),
            None => self.model.registers.get(tree.text()).map(|register| register.bank),
        };
        if tree.kind != Kind::computed && found != Some(bank) {
            return self.fail(tree.span, format!("expected a register of `{}`", name_of(&self.model.banks, bank)));
        }
        Some(number)
    }

    fn list_item(&mut self, id: InstructionId, item: &Tree, bank: BankId, scope: &mut Scope) -> Option<Expr> {
        if item.kind == Kind::name {
            let number = self.register_number(id, item, bank, scope)?;
            return Some(Expr::Apply(Operator::ShiftLeft, vec![Expr::Number(1), number]));
        }
        let registers = self.register_list(std::slice::from_ref(item))?;
        if registers.iter().any(|register| register.bank != bank) {
            return self.fail(item.span, format!("expected registers of `{}`", name_of(&self.model.banks, bank)));
        }
        Some(Expr::Number(registers.iter().fold(0, |mask, register| mask | 1 << register.number)))
    }
}
