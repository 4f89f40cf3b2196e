//! Forms: their bits, their syntax, and what they ask of registers and immediates.

use indexmap::IndexMap;

use super::expression::{Context, Scope};
use super::instruction::operand_scope;
use super::{Checker, every};
use crate::diagnostic::Diagnostic;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{Kind, Tree};

/// The width of a bare `cond`.
const CONDITION_BITS: u32 = 4;

/// `where` names are numbered in a byte.
const MAX_DERIVED: usize = u8::MAX as usize;

/// A form with the declared classes and nothing else.
pub(super) fn unconstrained(record: &Instruction, span: Span) -> Form {
    let registers = (0..record.operands.len()).map(|at| record.register(at).map_or(0, |class| class.1)).collect();
    Form { span, registers, ..Form::default() }
}

/// Gives operands that are one register the same choice.
pub(super) fn share_tied(record: &Instruction, form: &mut Form) {
    let tied = record.operands.iter().enumerate().filter_map(|(at, operand)| match operand.kind {
        OperandKind::Tied(output) => Some((output, at)),
        _ => None,
    });
    let ties: Vec<(usize, usize)> = tied.chain(form.tie).collect();
    for &(a, b) in ties.iter().chain(&ties) {
        form.registers[a] &= form.registers[b];
        form.registers[b] = form.registers[a];
    }
}

impl Checker {
    pub(super) fn form(&mut self, id: InstructionId, tree: &Tree) -> Option<Form> {
        let errors = self.diagnostics.len();
        let record = &self.model.instructions[id];
        let mut form = unconstrained(record, tree.span);
        let mut scope = operand_scope(record, Context::Encoding, |operand| operand.kind != OperandKind::Flags);
        scope.visible.insert(0, record.here());
        let format = self.look_up(&tree.children[0], "format", |model| &model.formats)?;
        form.format = self.model.formats[format].clone();
        form.format.requires.extend(self.requirement(tree));
        form.format.requires.extend(&self.model.instructions[id].requires);
        form.predicate = self.conjunction(&form.format.requires, tree.span);
        for derived in tree.all(Kind::derived) {
            let value = self.expression(&derived.children[1], &mut scope).unwrap_or(Expr::Number(0));
            form.derived.push((scope.bind(&derived.children[0], Type::Int), value));
        }
        if form.derived.len() > MAX_DERIVED {
            return self.fail(tree.span, format!("a form has at most {MAX_DERIVED} `where` names"));
        }
        form.relocation = tree.within(Kind::relocation).find_map(|value| self.byte(value)).unwrap_or(0);
        let (bits, syntax) = (tree.find(Kind::bits)?, tree.find(Kind::string)?);
        self.syntax(id, syntax, &scope, &mut form);
        let mut used = Vec::new();
        let mut conjuncts: Vec<&Tree> = tree.within(Kind::constraints).flat_map(Tree::conjuncts).collect();
        conjuncts.retain(|conjunct| self.register_constraint(id, conjunct, &mut form).is_none());
        for conjunct in conjuncts {
            if let Some(check) = self.expression(conjunct, &mut scope) {
                used.extend(form.with_derived(check.clone()).free_variables());
                self.add_check(id, check, conjunct.span, &mut form);
            }
        }
        self.bits(id, bits, &scope, &mut form)?;
        let mut encoded: IndexMap<VariableId, u32> = IndexMap::new();
        for field in form.fields.iter().filter(|field| field.variable != self.model.instructions[id].cond()) {
            *encoded.entry(field.variable).or_default() |= field.mask();
        }
        let mut in_bits = Vec::new();
        for (variable, mask) in encoded {
            in_bits.extend(form.with_derived(Expr::variable(variable)).free_variables());
            if mask != u32::MAX {
                let rest = Expr::Apply(Operator::BitAnd, vec![Expr::variable(variable), Expr::Number(!mask)]);
                self.add_check(id, Expr::Apply(Operator::Equal, vec![rest, Expr::Number(0)]), bits.span, &mut form);
            }
        }
        share_tied(&self.model.instructions[id], &mut form);
        if self.diagnostics.len() == errors {
            self.check_complete(id, &form, bits.span, &in_bits, &used);
        }
        Some(form)
    }

    /// Checks that the bits and the conditions together settle every operand.
    fn check_complete(&mut self, id: InstructionId, form: &Form, span: Span, in_bits: &[usize], tested: &[usize]) {
        let record = &self.model.instructions[id];
        let written = |at: usize| match (record.operands[at].kind, form.tie) {
            (OperandKind::Tied(output), _) => output,
            (_, Some((output, input))) if input == at => output,
            _ => at,
        };
        for (at, operand) in record.operands.iter().enumerate() {
            let is_encoded = in_bits.iter().any(|&it| it < record.operands.len() && written(it) == written(at));
            let problem = match record.register(at) {
                Some(_) if form.registers[at] == 0 => "can be no register in this form",
                Some((bank, _)) => {
                    let mut registers = self.model.banks[bank].registers.clone();
                    if is_encoded || registers.any(|it| self.model.registers[it].units == form.registers[at]) {
                        continue;
                    }
                    "is missing from the bits"
                }
                None if is_encoded || tested.contains(&at) || operand.kind == OperandKind::Flags => continue,
                None if operand.kind == OperandKind::Symbol && form.relocation != 0 => continue,
                None if at > 0 && record.operands[at - 1].kind == OperandKind::Literal64 => continue,
                None => "is missing from the bits",
            };
            self.diagnostics.push(Diagnostic::new(span, format!("`{}` {problem}", operand.variable.name)));
        }
    }

    /// Applies `rn == rd`, `rn == sp` or `rn in Low`; `None` if the condition is of another kind.
    fn register_constraint(&mut self, id: InstructionId, tree: &Tree, form: &mut Form) -> Option<()> {
        if tree.kind == Kind::membership {
            self.narrow(id, &tree.children[0], &tree.children[1], form);
            return Some(());
        }
        let [left, operator, right] = &tree.children[..] else { return None };
        let record = &self.model.instructions[id];
        let find = |name: &Tree| {
            let at = record.operands.iter().position(|operand| operand.variable.name == name.text())?;
            Some((at, record.register(at)?.0))
        };
        let (at, bank) = find(left).filter(|_| tree.kind == Kind::expression && operator.text() == "==")?;
        let Some((other, other_bank)) = find(right) else {
            form.registers[at] = self.model.registers.get(right.text()).filter(|it| it.bank == bank)?.units;
            return Some(());
        };
        let tie = if record.operands[at].is_output { (at, other) } else { (other, at) };
        if bank != other_bank || !record.operands[tie.0].is_output || record.operands[tie.1].is_output {
            self.error(tree.span, "only an output and an input of one bank can be tied");
        } else if form.tie.replace(tie).is_some() {
            self.error(tree.span, "a form ties one pair of operands at most");
        }
        Some(())
    }

    /// Keeps an operand within a class.
    pub(super) fn narrow(&mut self, id: InstructionId, operand: &Tree, class: &Tree, form: &mut Form) -> Option<()> {
        let (at, bank) = self.register_operand(id, operand)?;
        let found = self.look_up(class, "register class", |model| &model.classes)?;
        form.registers[at] &= self.model.classes[found].units;
        if self.model.classes[found].bank != bank || form.registers[at] == 0 {
            return self.fail(class.span, format!("`{}` can be no register of this class", operand.text()));
        }
        Some(())
    }

    /// Makes the form depend on `check`. One that is about a register is decided here, for each that it could be.
    fn add_check(&mut self, id: InstructionId, check: Expr, span: Span, form: &mut Form) {
        let (record, check) = (&self.model.instructions[id], form.with_derived(check));
        let free = check.free_variables();
        match free.iter().find_map(|&at| Some((at, record.register(at)?.0))) {
            None => form.checks.push(check),
            Some((at, bank)) if free.len() == 1 => {
                for register in self.model.banks[bank].registers.clone().map(|it| &self.model.registers[it]) {
                    if self.model.evaluate(&check, &|_, _| register.number) == 0 {
                        form.registers[at] &= !register.units;
                    }
                }
            }
            Some(_) => self.error(span, "a form cannot relate a register to another operand, except by `==`"),
        }
    }

    fn bits(&mut self, id: InstructionId, tree: &Tree, scope: &Scope, form: &mut Form) -> Option<()> {
        let mut position = 0;
        let parts = tree.children.iter().rev().map(|part| {
            if part.kind == Kind::digits {
                for digit in part.text().bytes().rev().filter(|&digit| digit != b'_') {
                    form.fixed |= u32::from(digit == b'1').unbounded_shl(position);
                    position += 1;
                }
                return Some(());
            }
            let field = self.slice(id, part, position, scope)?;
            position += field.width;
            form.fields.push(field);
            Some(())
        });
        every(parts)?;
        let width = u32::from(form.format.bytes) * u8::BITS;
        if position != width {
            return self.fail(tree.span, format!("this encoding has {position} bits, but its format has {width}"));
        }
        Some(())
    }

    fn slice(&mut self, id: InstructionId, tree: &Tree, position: u32, scope: &Scope) -> Option<Field> {
        let bounds = every(tree.all(Kind::number).map(|number| self.number(number)))?;
        let record = &self.model.instructions[id];
        let is_cond = tree.name() == "cond" && self.model.conditions.is_some();
        let Some(variable) = scope.find(tree.name()).or(is_cond.then_some(record.cond())) else {
            return self.unknown(&tree.children[0], "operand", scope.names().collect());
        };
        let (high, low) = match (&bounds[..], record.register(variable)) {
            (&[bit], _) => (bit, bit),
            (&[high, low], _) => (high, low),
            (_, Some((bank, _))) => ((self.model.banks[bank].registers.len().max(2) - 1).ilog2(), 0),
            _ if variable == record.cond() => (CONDITION_BITS - 1, 0),
            _ => return self.fail(tree.span, format!("say which bits: `{}[high:low]`", tree.name())),
        };
        if low > high || high >= u32::BITS {
            return self.fail(tree.span, "bits are written `[high:low]`, from 31 down to 0");
        }
        Some(Field { variable, low, width: high - low + 1, position })
    }

    fn syntax(&mut self, id: InstructionId, tree: &Tree, scope: &Scope, form: &mut Form) {
        let (whole, mut text) = (tree.unquoted(), String::new());
        let mut rest = &whole[..];
        while let Some(letter) = rest.chars().next() {
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text.push(letter);
                rest = &rest[2..];
            } else if letter == '{' || letter == '}' {
                let Some((inside, after)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) else {
                    return self.error(tree.span, "unbalanced brace; write `{{` or `}}` for a brace itself");
                };
                form.syntax.extend((!text.is_empty()).then(|| Syntax::Text(std::mem::take(&mut text))));
                let start = tree.span.start + tree.text().find(&rest[..inside.len() + 2]).unwrap_or(0);
                let span = Span { start, end: start + inside.len() + 2, ..tree.span };
                let part = self.placeholder(
                    id,
                    inside,
                    if tree.text().contains(inside) { span } else { tree.span },
                    scope,
                    form,
                );
                form.syntax.extend(part);
                rest = after;
            } else {
                text.push(letter);
                rest = &rest[letter.len_utf8()..];
            }
        }
        form.syntax.extend((!text.is_empty()).then_some(Syntax::Text(text)));
    }

    fn placeholder(&mut self, id: InstructionId, text: &str, span: Span, scope: &Scope, form: &Form) -> Option<Syntax> {
        let (name, style) = match text.split_once(':') {
            None => (text, Style::Plain),
            Some((name, "x")) => (name, Style::Hex),
            Some((name, "f32")) => (name, Style::F32),
            Some((name, "f64")) => (name, Style::F64),
            Some(_) => return self.fail(span, "the styles are `x`, `f32` and `f64`"),
        };
        let here = self.model.instructions[id].here();
        match (scope.find(name).filter(|&variable| variable != here), name) {
            (Some(variable), _) => Some(match form.derived.iter().position(|derived| derived.0 == variable) {
                Some(index) => Syntax::Derived(index, style),
                None => Syntax::Operand(variable, style),
            }),
            (None, "c") => Some(Syntax::Condition),
            (None, "s") => Some(Syntax::FlagSuffix),
            (None, _) => {
                let known: Vec<String> = scope.names().collect();
                self.diagnostics.push(Diagnostic::unknown(span, "operand", name, known.iter().map(String::as_str)));
                None
            }
        }
    }
}
