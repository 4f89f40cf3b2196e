//! The types of terms: right sides of rules, and meanings.

use super::expression::{Context, Scope};
use super::{Checker, every};
use crate::model::*;
use crate::syntax::{Kind, Tree};

/// The outputs that are an instruction's value where `wanted` is wanted.
pub(super) fn outputs_for(record: &Instruction, wanted: Option<Type>) -> Vec<usize> {
    let of_type = |outputs: &[usize]| wanted.is_none() || type_of_outputs(record, outputs) == wanted;
    if let [meaning] = &record.meanings[..]
        && of_type(&meaning.outputs)
    {
        return meaning.outputs.clone();
    }
    let mut registers = record.select(|operand| !operand.is_input() && operand.kind != OperandKind::Flags);
    let flags = record.select(|operand| operand.is_output && operand.kind == OperandKind::Flags);
    match wanted {
        Some(Type::Unit) => Vec::new(),
        Some(Type::Flags) if !flags.is_empty() => flags,
        _ if registers.is_empty() => flags,
        _ => {
            // While a meaning is being read, outputs after its value are scratch registers.
            let count = if wanted.is_none_or(|ty| ty == Type::Pair) || !record.meanings.is_empty() { 2 } else { 1 };
            registers.truncate(count);
            registers
        }
    }
}

pub(super) fn type_of_outputs(record: &Instruction, outputs: &[usize]) -> Option<Type> {
    match *outputs {
        [] => Some(Type::Unit),
        [only] => Some(record.ty(only)),
        [low, high] if record.ty(low) == Type::I32 && record.ty(high) == Type::I32 => Some(Type::Pair),
        _ => None,
    }
}

/// Whether a value of type `found` will do for `wanted`. A number will do for an enum and the other way round.
pub(super) fn agrees(found: Type, wanted: Type) -> bool {
    found == wanted || matches!((found, wanted), (Type::Int, Type::Enum(_)) | (Type::Enum(_), Type::Int))
}

impl Checker {
    pub(super) fn mismatch<T>(&mut self, tree: &Tree, wanted: Type, found: Type) -> Option<T> {
        let (wanted, found) = (self.model.type_name(wanted), self.model.type_name(found));
        self.fail(tree.span, format!("expected `{wanted}`, found `{found}`"))
    }

    /// The member of the enum `wanted` that `name` names.
    pub(super) fn bare_member(&self, name: &Tree, wanted: Option<Type>) -> Option<u32> {
        let Some(Type::Enum(id)) = wanted else { return None };
        Some(self.model.enums[id].members.get(name.text())?.0)
    }

    pub(super) fn immediate(&mut self, tree: &Tree, wanted: Type, scope: &mut Scope) -> Option<Expr> {
        match self.term(tree, Some(wanted), scope)?.0 {
            Term::Immediate(expr) => Some(expr),
            _ => self.fail(tree.span, "expected an immediate"),
        }
    }

    /// The first argument of a `when`.
    pub(super) fn condition(&mut self, tree: &Tree, scope: &mut Scope) -> Option<Expr> {
        let (id, _) =
            self.model.conditions.or_else(|| self.fail(tree.span, "`when` needs `conditions` to be declared"))?;
        self.immediate(tree, Type::Enum(id), scope)
    }

    /// A term and its type, which is `wanted` if that is given.
    pub(super) fn term(&mut self, tree: &Tree, wanted: Option<Type>, scope: &mut Scope) -> Option<(Term, Type)> {
        let (term, found) = match tree.kind {
            Kind::application => self.application(tree, wanted, scope)?,
            Kind::let_term => self.let_term(tree, wanted, scope)?,
            Kind::name => self.named_term(tree, wanted, scope)?,
            Kind::member => {
                self.member(tree).map(|(id, value)| (Term::Immediate(Expr::Number(value)), Type::Enum(id)))?
            }
            Kind::alias => return self.fail(tree.span, "`@` can only stand in a pattern"),
            _ => (Term::Immediate(self.expression(tree, scope)?), Type::Int),
        };
        let Some(wanted) = wanted else { return Some((term, found)) };
        let is_meaning = scope.context == Context::Meaning;
        let term = match term {
            term if agrees(found, wanted) => term,
            Term::Immediate(expr) if is_meaning && found.is_number() && !wanted.is_immediate() => {
                let is_immediate = |&id: &VariableId| scope.variables[id].ty.is_immediate();
                match wanted {
                    Type::I32 if expr.free_variables().iter().all(is_immediate) => {
                        Term::Node(Model::CONST, vec![Term::Immediate(expr)])
                    }
                    Type::Pair => return self.mismatch(tree, wanted, found),
                    _ => Term::Computed(expr),
                }
            }
            term if wanted == Type::I32 && found.is_number() => Term::Node(Model::CONST, vec![term]),
            term if wanted == Type::I32 && found == Type::Symbol => Term::Node(Model::SYMBOL, vec![term]),
            _ => return self.mismatch(tree, wanted, found),
        };
        Some((term, wanted))
    }

    fn named_term(&mut self, tree: &Tree, wanted: Option<Type>, scope: &mut Scope) -> Option<(Term, Type)> {
        if tree.text() == "_" {
            return Some((Term::Label, Type::Label));
        }
        if let Some(id) = scope.find(tree.text()) {
            let ty = scope.variables[id].ty;
            return Some((if ty.is_immediate() { Term::Immediate(scope.read(id)) } else { Term::Value(id) }, ty));
        }
        if let Some(value) = self.bare_member(tree, wanted) {
            return Some((Term::Immediate(Expr::Number(value)), Type::Int));
        }
        if let Some((id, _, register)) = self.model.registers.get_full(tree.text()) {
            return Some((Term::Register(id), self.model.banks[register.bank].ty));
        }
        Some((Term::Immediate(self.expression(tree, scope)?), Type::Int))
    }

    fn let_term(&mut self, tree: &Tree, wanted: Option<Type>, scope: &mut Scope) -> Option<(Term, Type)> {
        let (names, outer) = (&tree.children[0].children, scope.visible.len());
        let (mut value, ty) = self.term(&tree.children[1], None, scope)?;
        let types = match &mut value {
            _ if names.len() == 1 => vec![ty],
            Term::Instruction(application) if application.guard.is_none() => {
                let record = &self.model.instructions[application.instruction];
                application.outputs = record.select(|operand| !operand.is_input());
                application.outputs.iter().map(|&at| record.ty(at)).collect()
            }
            _ if ty == Type::Pair => vec![Type::I32; 2],
            _ => vec![ty],
        };
        if types.len() != names.len() {
            return self.fail(tree.children[0].span, format!("expected {} names, found {}", types.len(), names.len()));
        }
        let ids: Vec<VariableId> = names.iter().zip(types).map(|(name, ty)| scope.bind(name, ty)).collect();
        if let Term::Immediate(expr) = &value {
            // In a meaning, what is computed from a value is a value.
            if expr.free_variables().iter().all(|&id| scope.variables[id].ty.is_immediate())
                || scope.context == Context::Rule
            {
                scope.aliases.push((ids[0], expr.clone()));
            } else {
                (scope.variables[ids[0]].ty, value) = (Type::I32, Term::Computed(expr.clone()));
            }
        }
        let body = self.term(&tree.children[2], wanted, scope);
        scope.visible.truncate(outer);
        let (body, ty) = body?;
        Some((if matches!(value, Term::Immediate(_)) { body } else { Term::Let(ids, Box::new([value, body])) }, ty))
    }

    fn arguments(&mut self, tree: &Tree, what: &str, types: &[Type], scope: &mut Scope) -> Option<Vec<Term>> {
        self.count(tree, what, types.len(), tree.children.len() - 1)?;
        every(tree.children[1..].iter().zip(types).map(|(argument, &ty)| Some(self.term(argument, Some(ty), scope)?.0)))
    }

    fn application(&mut self, tree: &Tree, wanted: Option<Type>, scope: &mut Scope) -> Option<(Term, Type)> {
        let name = tree.name();
        if let Some((id, _, node)) = self.model.nodes.get_full(name) {
            let (ty, types) = (node.ty, Vec::from_iter(node.parameters.iter().map(|parameter| parameter.ty)));
            if scope.context == Context::Rule && !node.is_pure() {
                return self.fail(tree.span, format!("`{name}` has an effect, so a rule cannot make it"));
            }
            return Some((Term::Node(id, self.arguments(tree, "argument", &types, scope)?), ty));
        }
        if name == "pair" {
            let halves = self.arguments(tree, "argument", &[Type::I32; 2], scope)?;
            return Some((Term::Pair(halves.try_into().ok()?), Type::Pair));
        }
        let instruction = self.model.instructions.get_index_of(name);
        if instruction.is_none() && name != "when" && name != "frame_base" {
            let known = self.model.nodes.keys().chain(self.model.instructions.keys()).cloned().collect();
            return self.unknown(&tree.children[0], "node or instruction", known);
        }
        if scope.context != Context::Rule {
            return self.fail(tree.span, format!("`{name}` can only stand on the right of a rule"));
        }
        let Some(instruction) = instruction else {
            if name == "when" {
                return self.when(tree, wanted, scope);
            }
            self.count(tree, "argument", 1, tree.children.len() - 1)?;
            return Some((Term::FrameBase(self.immediate(&tree.children[1], Type::Slot, scope)?), Type::I32));
        };
        let record = &self.model.instructions[instruction];
        let mut outputs = outputs_for(record, wanted);
        if type_of_outputs(record, &outputs).is_none() {
            outputs.truncate(1);
        }
        let ty = type_of_outputs(record, &outputs)?;
        let types: Vec<Type> = record.select(Operand::is_input).into_iter().map(|at| record.ty(at)).collect();
        let inputs = self.arguments(tree, "input", &types, scope)?;
        Some((Term::Instruction(Box::new(Application { instruction, inputs, outputs, guard: None })), ty))
    }

    fn when(&mut self, tree: &Tree, wanted: Option<Type>, scope: &mut Scope) -> Option<(Term, Type)> {
        let (condition, flags, inner, otherwise) = match &tree.children[1..] {
            [condition, flags, inner] => (condition, flags, inner, None),
            [condition, flags, inner, otherwise] => (condition, flags, inner, Some(otherwise)),
            _ => return self.fail(tree.span, "expected `(when condition flags (INSTRUCTION ...) otherwise)`"),
        };
        let (condition, guard_flags) = (self.condition(condition, scope), self.term(flags, Some(Type::Flags), scope));
        // The instruction's own `flags` input is that of the `when`, and may be left out.
        let mut inner = inner.clone();
        if let Some(record) = inner.children.first().and_then(|name| self.model.instructions.get(name.text())) {
            let inputs = record.select(Operand::is_input);
            if let Some(at) = inputs.iter().position(|&at| record.ty(at) == Type::Flags)
                && inner.children.len() == inputs.len()
            {
                inner.children.insert(at + 1, flags.clone());
            }
        }
        let (term, ty) = self.term(&inner, wanted, scope)?;
        let mut application = match term {
            Term::Instruction(application) if application.guard.is_none() => application,
            _ => return self.fail(inner.span, "expected an instruction"),
        };
        let record = &self.model.instructions[application.instruction];
        let otherwise = match otherwise {
            None if ty == Type::Unit => None,
            None => return self.fail(tree.span, "`when` needs the value for when the condition fails"),
            Some(_) if record.slots().len() == MAX_OPERANDS => {
                return self.fail(inner.span, format!("a conditional value has at most {} operands", MAX_OPERANDS - 1));
            }
            Some(otherwise) if ty == Type::Unit || ty == Type::Pair => {
                return self.fail(otherwise.span, "only an instruction with one output has a value otherwise");
            }
            Some(otherwise) => Some(self.term(otherwise, Some(ty), scope)?.0),
        };
        application.guard = Some(Guard { condition: condition?, flags: guard_flags?.0, otherwise });
        Some((Term::Instruction(application), ty))
    }
}
