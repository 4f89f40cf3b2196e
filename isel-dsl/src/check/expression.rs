//! Expressions, and the declarations that serve them: `enum`, `const` and `fn`.

use super::{Checker, every};
use crate::diagnostic::Diagnostic;
use crate::model::*;
use crate::syntax::{Kind, Tree};

const ASPECTS: &[(&str, Aspect)] = &[
    ("low", Aspect::Low),
    ("high", Aspect::High),
    ("known_zeros", Aspect::KnownZeros),
    ("known_ones", Aspect::KnownOnes),
    ("sign_bits", Aspect::SignBits),
];

/// Where an expression stands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Context {
    /// In a function or a meaning, where a value is its bits.
    #[default]
    Meaning,
    /// In a form or an expansion, where a register is its number.
    Encoding,
    /// In a rule, where only facts are known of a value.
    Rule,
}

/// The variables of one declaration.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub context: Context,
    pub variables: Vec<Variable>,
    /// Those that can be named here, innermost last.
    pub visible: Vec<VariableId>,
    /// The immediates that a term's `let` names, which are put in wherever they are used.
    pub aliases: Vec<(VariableId, Expr)>,
}

impl Scope {
    pub fn new(context: Context) -> Scope {
        Scope { context, ..Scope::default() }
    }

    pub fn bind(&mut self, name: &Tree, ty: Type) -> VariableId {
        self.visible.push(self.variables.len());
        self.variables.push(Variable { name: name.text().to_owned(), span: name.span, ty });
        self.variables.len() - 1
    }

    pub fn find(&self, name: &str) -> Option<VariableId> {
        self.visible.iter().rev().copied().find(|&id| self.variables[id].name == name)
    }

    pub fn names(&self) -> impl Iterator<Item = String> + '_ {
        self.visible.iter().map(|&id| self.variables[id].name.clone())
    }

    pub fn read(&self, id: VariableId) -> Expr {
        self.aliases.iter().find(|alias| alias.0 == id).map_or(Expr::variable(id), |alias| alias.1.clone())
    }
}

fn operator(text: &str, arity: usize) -> Operator {
    let found = Operator::SPELLINGS.iter().find(|entry| entry.0 == text && entry.1 == arity);
    found.expect("the grammar has no other operators").2
}

impl Checker {
    pub(super) fn enums(&mut self, trees: &[Tree]) {
        for tree in self.declared(trees, &[Kind::enumeration]) {
            let (mut members, mut next) = (Table::new(), 0u32);
            for variant in tree.all(Kind::variant) {
                self.spellable(&variant.children[0]);
                let value = variant.find(Kind::number).and_then(|number| self.number(number)).unwrap_or(next);
                let text = variant.find(Kind::string).map_or(variant.name().to_owned(), Tree::unquoted);
                if members.insert(variant.name().to_owned(), (value, text)).is_some() {
                    self.error(variant.span, format!("`{}` is declared twice", variant.name()));
                }
                next = value.wrapping_add(1);
            }
            self.model.enums.insert(tree.name().to_owned(), Enumeration { span: tree.children[0].span, members });
        }
        for (index, tree) in trees.iter().filter(|tree| tree.kind == Kind::conditions).enumerate() {
            if index > 0 {
                self.error(tree.span, "`conditions` is declared twice");
            }
            self.model.conditions = self.member(tree);
            let is_wide = |(id, _): (EnumId, u32)| self.model.enums[id].members.values().any(|member| member.0 >= 255);
            if self.model.conditions.is_some_and(is_wide) {
                self.error(tree.span, "a condition must be below 255");
            }
        }
    }

    pub(super) fn functions(&mut self, trees: &[Tree]) {
        let trees = self.declared(trees, &[Kind::constant, Kind::function]);
        for tree in &trees {
            let (span, arity) = (tree.children[0].span, tree.within(Kind::parameters).count());
            if Operator::SPELLINGS.iter().any(|entry| entry.0 == tree.name()) {
                self.error(span, format!("`{}` is built in", tree.name()));
            }
            let function = Function { span, is_public: tree.text().starts_with("pub"), arity, body: Expr::Number(0) };
            self.model.functions.insert(tree.name().to_owned(), function);
        }
        for (id, tree) in trees.iter().enumerate() {
            let mut scope = Scope::default();
            tree.within(Kind::parameters).for_each(|name| self.parameter(name, Type::Int, &mut scope));
            if let Some(body) = self.expression(&tree.children[tree.children.len() - 1], &mut scope) {
                self.model.functions[id].body = body;
            }
        }
        let calls = |id: FunctionId| {
            let mut called = Vec::new();
            self.model.functions[id].body.visit(&mut |part| {
                if let Expr::Call(function, _) = part {
                    called.push(*function);
                }
            });
            called
        };
        for id in post_order(trees.len(), &calls).1 {
            self.model.functions[id].body = Expr::Number(0);
            self.error(self.model.functions[id].span, format!("`{}` depends on itself", trees[id].name()));
        }
    }

    /// Binds a name that must be new.
    pub(super) fn parameter(&mut self, name: &Tree, ty: Type, scope: &mut Scope) {
        if let Some(other) = scope.find(name.text()).filter(|_| name.text() != "_") {
            self.diagnostics.push(Diagnostic::duplicate(name.span, name.text(), scope.variables[other].span));
        }
        scope.bind(name, ty);
    }

    pub(super) fn number(&mut self, tree: &Tree) -> Option<u32> {
        let text = tree.text().replace('_', "");
        let prefixed = |prefix: &str, radix: u32| Some((text.strip_prefix(prefix)?, radix));
        let (digits, radix) = prefixed("0x", 16).or(prefixed("0b", 2)).unwrap_or((&text, 10));
        let value = u32::from_str_radix(digits, radix).ok();
        value.or_else(|| self.fail(tree.span, format!("`{}` is not a 32-bit number", tree.text())))
    }

    /// The member that two names, an enum's and its own, stand for.
    pub(super) fn member(&mut self, tree: &Tree) -> Option<(EnumId, u32)> {
        let id = self.look_up(&tree.children[0], "enum", |model| &model.enums)?;
        let members = &self.model.enums[id].members;
        match members.get(tree.children[1].text()) {
            Some(member) => Some((id, member.0)),
            None => self.unknown(&tree.children[1], "member", members.keys().cloned().collect()),
        }
    }

    /// The value of an expression without variables.
    pub(super) fn constant(&mut self, tree: &Tree) -> Option<u32> {
        let expr = self.expression(tree, &mut Scope::default())?;
        self.model.constant(&expr).or_else(|| self.fail(tree.span, "expected a constant"))
    }

    pub(super) fn byte(&mut self, tree: &Tree) -> Option<u8> {
        let value = self.constant(tree)?;
        value.try_into().ok().or_else(|| self.fail(tree.span, format!("{value} is more than {}", u8::MAX)))
    }

    pub(super) fn expression(&mut self, tree: &Tree, scope: &mut Scope) -> Option<Expr> {
        self.half(tree, None, scope)
    }

    /// With `half`, that word of an expression that gives a pair.
    pub(super) fn half(&mut self, tree: &Tree, half: Option<usize>, scope: &mut Scope) -> Option<Expr> {
        let children = &tree.children[..];
        match (tree.kind, half) {
            (Kind::choice, _) => {
                let parts = children.iter().zip([None, half, half]).map(|(part, half)| self.half(part, half, scope));
                Some(Expr::Apply(Operator::Choose, every(parts)?))
            }
            (Kind::naming, _) => {
                let value = self.expression(&children[1], scope);
                let id = scope.bind(&children[0], Type::Int);
                let body = self.half(&children[2], half, scope);
                scope.visible.pop();
                Some(Expr::Let(id, Box::new([value?, body?])))
            }
            (Kind::tuple, Some(half)) => self.expression(&children[half], scope),
            (_, Some(_)) => self.fail(tree.span, "expected a pair: `(low, high)`"),
            (Kind::number, _) => self.number(tree).map(Expr::Number),
            (Kind::negative, _) => Some(Expr::Number(self.number(&children[0])?.wrapping_neg())),
            (Kind::member, _) => Some(Expr::Number(self.member(tree)?.1)),
            (Kind::computed, _) => self.expression(&children[0], scope),
            (Kind::name, _) => self.named(tree, scope),
            (Kind::reference, _) => self.call(tree, scope),
            (Kind::unary, _) => {
                Some(Expr::Apply(operator(&tree.text()[..1], 1), vec![self.expression(&children[0], scope)?]))
            }
            (Kind::expression, _) => {
                let operands = every(children.iter().step_by(2).map(|operand| self.expression(operand, scope)))?;
                Some(Expr::Apply(operator(children[1].text(), 2), operands))
            }
            _ => self.fail(tree.span, "expected a number"),
        }
    }

    fn named(&mut self, tree: &Tree, scope: &Scope) -> Option<Expr> {
        let name = tree.text();
        if let Some(id) = scope.find(name) {
            return match (scope.context, scope.variables[id].ty) {
                (Context::Rule, ty) if !ty.is_immediate() => self.fail(
                    tree.span,
                    format!(
                        "`{name}` is not known during selection; match `(const {name})` or ask for a fact about it"
                    ),
                ),
                (Context::Rule, Type::Symbol | Type::Slot) => {
                    self.fail(tree.span, format!("`{name}` is not a number during selection"))
                }
                (_, Type::Pair) => self.fail(tree.span, format!("`{name}` is a pair; read it with `low` and `high`")),
                _ => Some(scope.read(id)),
            };
        }
        if let Ok(truth) = name.parse::<bool>() {
            return Some(Expr::Number(truth.into()));
        }
        if let Some(register) = self.model.registers.get(name).filter(|_| scope.context == Context::Encoding) {
            return Some(Expr::Number(register.number));
        }
        match self.model.functions.get_full(name) {
            Some((id, _, function)) if function.arity == 0 => Some(Expr::Call(id, Vec::new())),
            Some(_) => self.fail(tree.span, format!("`{name}` is a function, and needs arguments")),
            None => self.unknown(tree, "name", scope.names().chain(self.model.functions.keys().cloned()).collect()),
        }
    }

    fn call(&mut self, tree: &Tree, scope: &mut Scope) -> Option<Expr> {
        let (name, arguments) = (tree.name(), &tree.children[1].children);
        let declared = self.model.functions.get_index_of(name);
        if let Some(&(_, aspect)) = ASPECTS.iter().find(|entry| entry.0 == name && declared.is_none()) {
            self.count(tree, "argument", 1, arguments.len())?;
            let is_fact = !matches!(aspect, Aspect::Low | Aspect::High);
            if is_fact != (scope.context == Context::Rule) {
                let place = if is_fact { "a rule" } else { "a meaning" };
                return self.fail(tree.span, format!("`{name}` can only be used in {place}"));
            }
            let ty = if is_fact { Type::I32 } else { Type::Pair };
            let has_aspect = |found: Type| found == ty || !is_fact && found == Type::F64;
            return match scope.find(arguments[0].text()).filter(|&id| has_aspect(scope.variables[id].ty)) {
                Some(id) => Some(Expr::Read(id, aspect)),
                None => {
                    self.fail(arguments[0].span, format!("expected a variable of type `{}`", self.model.type_name(ty)))
                }
            };
        }
        let values = every(arguments.iter().map(|argument| self.expression(argument, scope)));
        if let Some(&(_, arity, operator)) = Operator::SPELLINGS.iter().find(|entry| entry.0 == name) {
            self.count(tree, "argument", arity, arguments.len())?;
            return Some(Expr::Apply(operator, values?));
        }
        let Some(id) = declared else {
            let built_in = Operator::SPELLINGS.iter().map(|entry| entry.0).chain(ASPECTS.iter().map(|entry| entry.0));
            let known = built_in.map(str::to_owned).chain(self.model.functions.keys().cloned()).collect();
            return self.unknown(&tree.children[0], "function", known);
        };
        self.count(tree, "argument", self.model.functions[id].arity, arguments.len())?;
        Some(Expr::Call(id, values?))
    }
}
