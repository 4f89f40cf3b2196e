//! Rules and their patterns, and the plain rules that follow from meanings.

use super::expression::{Context, Scope};
use super::term::agrees;
use super::{Checker, MAX_DECLARATIONS, every, plan};
use crate::diagnostic::Diagnostic;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{Kind, Tree};

/// Each commutative node of a pattern doubles its matcher.
const MAX_COMMUTATIVE_NODES: usize = 8;

/// A rule whose right side is not yet planned.
struct Equality {
    span: Span,
    is_plain: bool,
    requires: Requirement,
    variables: Vec<Variable>,
    pattern: Pattern,
    condition: Option<Expr>,
    term: Term,
}

fn commutative_nodes(model: &Model, pattern: &Pattern) -> usize {
    match pattern {
        Pattern::Any | Pattern::Number(_) => 0,
        Pattern::Bind(_, inner) => commutative_nodes(model, inner),
        Pattern::Node(node, parts) => {
            usize::from(model.nodes[*node].commutative)
                + parts.iter().map(|it| commutative_nodes(model, it)).sum::<usize>()
        }
    }
}

/// The pattern that a meaning is, if nothing in it is computed. `bound` gains its variables.
fn as_pattern(model: &Model, term: &Term, is_root: bool, bound: &mut Vec<VariableId>) -> Option<Pattern> {
    match term {
        Term::Value(id) | Term::Immediate(Expr::Read(id, Aspect::Value)) if !is_root => {
            bound.push(*id);
            Some(Pattern::Bind(*id, Box::new(Pattern::Any)))
        }
        Term::Immediate(expr) if !is_root => model.constant(expr).map(Pattern::Number),
        Term::Node(node, parts) if is_root || model.nodes[*node].is_pure() => Some(Pattern::Node(
            *node,
            parts.iter().map(|part| as_pattern(model, part, false, bound)).collect::<Option<_>>()?,
        )),
        _ => None,
    }
}

fn plain_rule(model: &Model, instruction: InstructionId) -> Option<Equality> {
    let (record, mut bound) = (&model.instructions[instruction], Vec::new());
    let [meaning] = &record.meanings[..] else { return None };
    let pattern = as_pattern(model, &meaning.term, true, &mut bound)?;
    let Pattern::Node(root, _) = pattern else { return None };
    let has_its_value = super::term::type_of_outputs(record, &meaning.outputs) == Some(model.nodes[root].ty);
    if record.is(Property::Unselected) || !has_its_value || bound.iter().any(|&id| id >= record.operands.len()) {
        return None;
    }
    let inputs = record.select(Operand::is_input).into_iter().map(|at| match record.ty(at) {
        Type::Label => Some(Term::Label),
        _ if !bound.contains(&at) => None,
        ty if ty.is_immediate() => Some(Term::Immediate(Expr::variable(at))),
        _ => Some(Term::Value(at)),
    });
    let (inputs, outputs) = (inputs.collect::<Option<_>>()?, meaning.outputs.clone());
    Some(Equality {
        span: record.span,
        is_plain: true,
        requires: Requirement::new(),
        variables: record.variables.clone(),
        pattern,
        condition: None,
        term: Term::Instruction(Box::new(Application { instruction, inputs, outputs, guard: None })),
    })
}

impl Checker {
    pub(super) fn rules(&mut self, trees: &[Tree]) {
        for id in 0..self.model.instructions.len() {
            if let Some(equality) = plain_rule(&self.model, id) {
                self.add_rule(name_of(&self.model.instructions, id).to_owned(), equality);
            }
        }
        for tree in self.declared(trees, &[Kind::equality]) {
            if let Some(other) = self.model.rules.get(tree.name()) {
                self.diagnostics.push(Diagnostic::duplicate(tree.children[0].span, tree.name(), other.span));
            } else if let Some(equality) = self.equality(tree) {
                self.add_rule(tree.name().to_owned(), equality);
            }
        }
        self.model.rules.sort_unstable_keys();
        if let Some((_, rule)) = self.model.rules.get_index(MAX_DECLARATIONS) {
            self.error(rule.span, format!("there are more than {MAX_DECLARATIONS} rules"));
        }
    }

    fn equality(&mut self, tree: &Tree) -> Option<Equality> {
        let (requires, mut scope) = (self.requirement(tree), Scope::new(Context::Rule));
        let mut sides = tree.children[1..].iter().filter(|side| side.kind != Kind::requires);
        let (left, right) = (sides.next()?, sides.next()?);
        if left.kind != Kind::application {
            return self.fail(left.span, "a pattern starts with a node");
        }
        let (pattern, ty) = self.node_pattern(left, true, &mut scope)?;
        let matched = scope.variables.len();
        let term = self.term(right, Some(ty), &mut scope);
        let condition = every(tree.within(Kind::condition).map(|condition| self.expression(condition, &mut scope)));
        let (term, condition) = (term?.0, condition?.pop());
        let mut is_known = true;
        term.visit(&mut |part| {
            let guard = if let Term::Instruction(application) = part { application.guard.as_ref() } else { None };
            let immediate = if let Term::Immediate(expr) = part { Some(expr) } else { None };
            let expressions = immediate.into_iter().chain(guard.map(|guard| &guard.condition));
            is_known &= expressions.flat_map(Expr::free_variables).all(|id| id < matched);
        });
        if !is_known {
            return self.fail(right.span, "facts are known only of matched values");
        }
        Some(Equality {
            span: tree.span,
            is_plain: false,
            requires,
            variables: scope.variables,
            pattern,
            condition,
            term,
        })
    }

    fn add_rule(&mut self, name: String, equality: Equality) {
        let Equality { span, is_plain, requires, variables, pattern, condition, term } = equality;
        let Pattern::Node(root, _) = pattern else { return };
        if commutative_nodes(&self.model, &pattern) > MAX_COMMUTATIVE_NODES {
            return self.error(span, format!("a pattern has at most {MAX_COMMUTATIVE_NODES} commutative nodes"));
        }
        let action = match plan::plan(&self.model, root, &term) {
            Ok(action) => action,
            Err(message) => return self.error(span, message),
        };
        let mut requires = Some(requires);
        term.visit(&mut |part| {
            let more = match part {
                Term::Node(node, _) => self.model.nodes[*node].legal.map(|legal| Requirement::from([legal])),
                Term::Instruction(it) => Some(self.model.instructions[it.instruction].common_requirement()),
                _ => return,
            };
            requires =
                requires.take().zip(more).map(|(so_far, more)| &(&so_far | &more) - &Requirement::from([ALWAYS]));
        });
        self.model
            .rules
            .insert(name, Rule { span, is_plain, requires, variables, root, pattern, condition, term, action });
    }

    pub(super) fn node_pattern(&mut self, tree: &Tree, is_root: bool, scope: &mut Scope) -> Option<(Pattern, Type)> {
        if self.model.instructions.contains_key(tree.name()) {
            return self.fail(tree.children[0].span, "a pattern matches nodes, not instructions");
        }
        let id = self.look_up(&tree.children[0], "node", |model| &model.nodes)?;
        let node = &self.model.nodes[id];
        let (ty, types) = (node.ty, Vec::from_iter(node.parameters.iter().map(|parameter| parameter.ty)));
        if !is_root && !node.is_pure() {
            return self.fail(tree.span, format!("`{}` has an effect, so it can only be the root", tree.name()));
        }
        self.count(tree, "argument", types.len(), tree.children.len() - 1)?;
        let parts = every(tree.children[1..].iter().zip(types).map(|(part, ty)| self.pattern(part, ty, scope)))?;
        Some((Pattern::Node(id, parts), ty))
    }

    fn pattern(&mut self, tree: &Tree, wanted: Type, scope: &mut Scope) -> Option<Pattern> {
        let is_constant = |name: &str| {
            name.parse::<bool>().is_ok() || self.model.functions.get(name).is_some_and(|function| function.arity == 0)
        };
        let value = match tree.kind {
            Kind::application => {
                let (pattern, found) = self.node_pattern(tree, false, scope)?;
                return if found == wanted { Some(pattern) } else { self.mismatch(tree, wanted, found) };
            }
            Kind::alias => {
                let id = self.pattern_variable(&tree.children[0], wanted, scope);
                let inner = self.pattern(&tree.children[1], wanted, scope);
                return Some(Pattern::Bind(id?, Box::new(inner?)));
            }
            Kind::name if tree.text() == "_" => return Some(Pattern::Any),
            Kind::name if !is_constant(tree.text()) => match self.bare_member(tree, Some(wanted)) {
                Some(value) => value,
                None => {
                    return Some(Pattern::Bind(self.pattern_variable(tree, wanted, scope)?, Box::new(Pattern::Any)));
                }
            },
            Kind::member => match self.member(tree)? {
                (id, value) if wanted == Type::I32 || agrees(Type::Enum(id), wanted) => value,
                (id, _) => return self.mismatch(tree, wanted, Type::Enum(id)),
            },
            _ => self.constant(tree)?,
        };
        match wanted {
            Type::I32 => Some(Pattern::Node(Model::CONST, vec![Pattern::Number(value)])),
            _ if wanted.is_number() => Some(Pattern::Number(value)),
            _ => self.mismatch(tree, wanted, Type::Int),
        }
    }

    fn pattern_variable(&mut self, name: &Tree, wanted: Type, scope: &mut Scope) -> Option<VariableId> {
        match scope.find(name.text()) {
            None => Some(scope.bind(name, wanted)),
            Some(id) if agrees(scope.variables[id].ty, wanted) => Some(id),
            Some(id) => self.mismatch(name, wanted, scope.variables[id].ty),
        }
    }
}
