//! What expressions, nodes and instructions mean, as words of a formula.
//!
//! A value is one word, or two with the low one first. Whatever else happens is listed, in order, as effects. Memory and
//! the nodes without a meaning are opaque functions, so what is proved of them holds whatever they are.

use std::collections::BTreeMap;

use super::Verdict;
use super::formula::{Formula, Word};
use crate::model::*;

/// The target's function that says whether a condition holds of some flags.
const HOLDS: &str = "holds";
/// The effect of going to a block's first successor.
const JUMP: &str = "brif";
const WORD_BYTES: u32 = 4;
const HALF_MASK: u32 = 0xffff;

pub(super) type Value = Vec<Word>;
/// The value of each variable that is bound.
pub(super) type Bindings = BTreeMap<VariableId, Value>;
/// An error says why there is nothing to prove from.
pub(super) type Stated<T> = Result<T, Verdict>;

/// Something that happens, besides a value.
#[derive(Clone, Debug)]
pub(super) struct Effect {
    /// The node; `load8`, `store32` and so on for every plain access to memory.
    pub name: String,
    pub operands: Vec<Word>,
    /// Whether it takes place.
    pub happens: Word,
}

pub(super) struct Semantics<'m> {
    pub model: &'m Model,
    pub formula: Formula,
    /// What is taken to be true.
    pub assumptions: Vec<Word>,
    pub effects: Vec<Effect>,
    /// The unknown that each use of `unspecified` gave.
    pub choices: Vec<Word>,
    /// The unknown for each fact that is asked about a word.
    pub facts: Vec<(Word, Aspect, Word)>,
    predicates: BTreeMap<PredicateId, Word>,
}

/// How many words a value of the type has.
pub(super) fn width(ty: Type) -> usize {
    match ty {
        Type::Unit => 0,
        Type::Pair | Type::F64 => 2,
        _ => 1,
    }
}

/// Gives the value of an instruction in a term, from those of its arguments.
type InstructionValue<'a, S> = dyn FnMut(&mut S, &Application, Vec<Value>) -> Stated<Value> + 'a;

impl<'m> Semantics<'m> {
    pub fn new(model: &'m Model) -> Self {
        Semantics {
            model,
            formula: Formula::default(),
            assumptions: Vec::new(),
            effects: Vec::new(),
            choices: Vec::new(),
            facts: Vec::new(),
            predicates: BTreeMap::new(),
        }
    }

    /// Any value of the type.
    pub fn unknown(&mut self, ty: Type) -> Value {
        let value: Value = (0..width(ty)).map(|_| self.formula.unknown()).collect();
        if let Type::Enum(id) = ty {
            let is_member = self.is_member(id, value[0]);
            self.assumptions.push(is_member);
        }
        value
    }

    pub fn is_member(&mut self, id: EnumId, word: Word) -> Word {
        let members = self.model.enums[id].members.values();
        let tests: Vec<Word> = members.map(|member| self.formula.with(Operator::Equal, word, member.0)).collect();
        self.formula.any(tests)
    }

    /// Features and settings are free but for what they imply, as options can change those of any core.
    fn predicate(&mut self, id: PredicateId) -> Word {
        if let Some(&word) = self.predicates.get(&id) {
            return word;
        }
        let definition = &self.model.predicates[id].definition;
        let word = if let Definition::Derived(logic) = definition { self.logic(logic) } else { self.formula.unknown() };
        self.predicates.insert(id, word);
        if let Definition::Feature { implies, .. } = definition {
            let implied = self.requirement(implies);
            self.assumptions.push(self.formula.implies(word, implied));
        }
        word
    }

    fn logic(&mut self, logic: &Logic) -> Word {
        match logic {
            Logic::Is(id) => self.predicate(*id),
            Logic::Not(inner) => {
                let inner = self.logic(inner);
                self.formula.not(inner)
            }
            Logic::All(parts) | Logic::Any(parts) => {
                let parts: Vec<Word> = parts.iter().map(|part| self.logic(part)).collect();
                if matches!(logic, Logic::All(_)) { self.formula.all(parts) } else { self.formula.any(parts) }
            }
        }
    }

    pub fn requirement<'a>(&mut self, predicates: impl IntoIterator<Item = &'a PredicateId>) -> Word {
        let parts: Vec<Word> = predicates.into_iter().map(|&id| self.predicate(id)).collect();
        self.formula.all(parts)
    }

    /// A fact may say less than is so, down to nothing.
    fn fact(&mut self, word: Word, aspect: Aspect) -> Word {
        if let Some(known) = self.facts.iter().find(|known| (known.0, known.1) == (word, aspect)) {
            return known.2;
        }
        let formula = &mut self.formula;
        let fact = formula.unknown();
        self.facts.push((word, aspect, fact));
        if aspect == Aspect::SignBits {
            let copies = formula.with(Operator::Subtract, fact, 1);
            let raised = formula.apply(Operator::ShiftLeft, &[word, copies]);
            let restored = formula.apply(Operator::Asr, &[raised, copies]);
            self.assumptions.extend([formula.with(Operator::Less, copies, u32::BITS), formula.equal(restored, word)]);
        } else {
            let bits = formula.apply(Operator::BitAnd, &[word, fact]);
            self.assumptions.push(if aspect == Aspect::KnownOnes {
                formula.equal(bits, fact)
            } else {
                formula.not(bits)
            });
        }
        fact
    }

    pub fn expression(&mut self, expr: &Expr, bindings: &mut Bindings) -> Word {
        match expr {
            Expr::Number(value) => self.formula.number(*value),
            Expr::Read(id, aspect) => {
                let value = bindings.entry(*id).or_insert_with(|| vec![self.formula.unknown()]);
                match aspect {
                    Aspect::Value | Aspect::Low => value[0],
                    Aspect::High => value[1],
                    _ => self.fact(value[0], *aspect),
                }
            }
            Expr::Apply(Operator::Unspecified, _) => {
                self.choices.push(self.formula.unknown());
                self.choices[self.choices.len() - 1]
            }
            Expr::Apply(operator, operands) => {
                let operands: Vec<Word> = operands.iter().map(|operand| self.expression(operand, bindings)).collect();
                self.formula.apply(*operator, &operands)
            }
            Expr::Call(function, arguments) => {
                let mut inner = arguments.iter().map(|it| vec![self.expression(it, bindings)]).enumerate().collect();
                self.expression(&self.model.functions[*function].body, &mut inner)
            }
            Expr::Let(id, parts) => {
                let value = self.expression(&parts[0], bindings);
                bindings.insert(*id, vec![value]);
                self.expression(&parts[1], bindings)
            }
        }
    }

    fn effect(&mut self, name: &str, operands: &[Word]) {
        let happens = self.formula.number(1);
        self.effects.push(Effect { name: name.to_owned(), operands: operands.to_vec(), happens });
    }

    /// An effect whose value is opaque. Its last operand counts the effects before it, which may have changed anything.
    fn observation(&mut self, name: &str, operands: &[Word], ty: Type) -> Value {
        let timed = [operands, &[self.formula.number(self.effects.len() as u32)]].concat();
        self.effect(name, operands);
        (0..width(ty)).map(|half| self.formula.opaque(name, half, &timed)).collect()
    }

    fn load(&mut self, bits: u32, is_signed: bool, address: Word) -> Word {
        let word = self.observation(&format!("load{bits}"), &[address], Type::I32)[0];
        let raised = self.formula.with(Operator::ShiftLeft, word, u32::BITS - bits);
        self.formula.with(if is_signed { Operator::Asr } else { Operator::ShiftRight }, raised, u32::BITS - bits)
    }

    fn store(&mut self, bits: u32, value: Word, address: Word) {
        let value = self.formula.with(Operator::BitAnd, value, u32::MAX >> (u32::BITS - bits));
        self.effect(&format!("store{bits}"), &[value, address]);
    }

    /// What the prelude says in words of a node that has no meaning, if it says anything.
    fn described(&mut self, name: &str, operands: &[Word]) -> Option<Value> {
        match (name, operands) {
            ("load8u" | "load8s", &[address]) => return Some(vec![self.load(8, name == "load8s", address)]),
            ("load16u" | "load16s", &[address]) => return Some(vec![self.load(16, name == "load16s", address)]),
            ("load32" | "f32_load", &[address]) => return Some(vec![self.load(32, false, address)]),
            ("f64_load", &[address]) => {
                let next = self.formula.with(Operator::Add, address, WORD_BYTES);
                return Some(vec![self.load(32, false, address), self.load(32, false, next)]);
            }
            ("f32_to_half" | "f64_to_half", _) => {
                let word = self.formula.opaque(name, 0, operands);
                return Some(vec![self.formula.with(Operator::BitAnd, word, HALF_MASK)]);
            }
            ("f32_from_half" | "f64_from_half", &[word]) => {
                let half = self.formula.with(Operator::BitAnd, word, HALF_MASK);
                let halves = 0..width(self.model.nodes[name].ty);
                return Some(halves.map(|at| self.formula.opaque(name, at, &[half])).collect());
            }
            ("store8", &[value, address]) => self.store(8, value, address),
            ("store16", &[value, address]) => self.store(16, value, address),
            ("store32" | "f32_store", &[value, address]) => self.store(32, value, address),
            ("f64_store", &[low, high, address]) => {
                let next = self.formula.with(Operator::Add, address, WORD_BYTES);
                self.store(32, low, address);
                self.store(32, high, next);
            }
            (JUMP, &[happens]) => self.effects.push(Effect { name: JUMP.to_owned(), operands: Vec::new(), happens }),
            ("call" | "tail_call", _) => {
                let address = self.formula.opaque("symbol", 0, operands);
                self.effect(&format!("{name}_indirect"), &[address]);
            }
            _ => return None,
        }
        Some(Value::new())
    }

    pub fn node(&mut self, id: NodeId, mut arguments: Vec<Value>) -> Value {
        let (name, node) = (name_of(&self.model.nodes, id), &self.model.nodes[id]);
        if !node.meaning.is_empty() {
            if !node.is_pure() && !node.only_status {
                self.effect(name, &arguments.concat());
            }
            let mut bindings = arguments.into_iter().enumerate().collect();
            return node.meaning.iter().map(|half| self.expression(half, &mut bindings)).collect();
        }
        if node.is_generic
            && let Some(value) = self.described(name, &arguments.concat())
        {
            return value;
        }
        if let (true, [first, second, ..]) = (node.commutative, &Vec::from_iter(node.values())[..]) {
            (arguments[*first], arguments[*second]) = self.in_order(&arguments[*first], &arguments[*second]);
        }
        match node.is_pure() {
            true => (0..width(node.ty)).map(|half| self.formula.opaque(name, half, &arguments.concat())).collect(),
            false => self.observation(name, &arguments.concat(), node.ty),
        }
    }

    /// The lesser value, then the greater, so that an opaque function of them commutes.
    fn in_order(&mut self, a: &Value, b: &Value) -> (Value, Value) {
        let (a, b, formula) = (a.min(b), a.max(b), &mut self.formula);
        let mut is_less = formula.number(0);
        for (&a, &b) in a.iter().zip(b) {
            let (is_same, differs_down) = (formula.equal(a, b), formula.apply(Operator::Less, &[a, b]));
            is_less = formula.choose(is_same, is_less, differs_down);
        }
        a.iter().zip(b).map(|(&a, &b)| (formula.choose(is_less, a, b), formula.choose(is_less, b, a))).unzip()
    }

    /// A term of an instruction's meaning.
    fn meaning(&mut self, term: &Term, bindings: &mut Bindings) -> Stated<Value> {
        self.term(term, bindings, &mut |_, _, _| unreachable!("a meaning holds no instruction"), &mut Vec::new())
    }

    /// The value of a term. `instruction` gives that of each instruction in it, and `made` gains each immediate that it
    /// hands to a node as a member of an enum.
    pub fn term(
        &mut self,
        term: &Term,
        bindings: &mut Bindings,
        instruction: &mut InstructionValue<'_, Self>,
        made: &mut Vec<(EnumId, Word)>,
    ) -> Stated<Value> {
        let mut each = |this: &mut Self, bindings: &mut Bindings, parts: &mut dyn Iterator<Item = &Term>| {
            parts.map(|part| this.term(part, bindings, instruction, made)).collect::<Stated<Vec<Value>>>()
        };
        Ok(match term {
            Term::Value(id) => bindings[id].clone(),
            Term::Immediate(expr) | Term::Computed(expr) => vec![self.expression(expr, bindings)],
            Term::Node(node, parts) => {
                let mut arguments = each(self, bindings, &mut parts.iter())?;
                for (parameter, argument) in self.model.nodes[*node].parameters.iter().zip(&mut arguments) {
                    argument.resize(width(parameter.ty), self.formula.number(0));
                    if let Type::Enum(id) = parameter.ty {
                        made.push((id, argument[0]));
                    }
                }
                self.node(*node, arguments)
            }
            Term::Pair(halves) => each(self, bindings, &mut halves.iter())?.concat(),
            Term::Let(names, parts) => {
                let value = each(self, bindings, &mut parts[..1].iter())?.concat();
                let widths = match &parts[0] {
                    _ if names.len() == 1 => vec![value.len()],
                    Term::Instruction(it) if it.outputs.len() == names.len() => {
                        it.outputs.iter().map(|&at| width(self.model.instructions[it.instruction].ty(at))).collect()
                    }
                    _ => vec![1; names.len()],
                };
                let mut words = value.into_iter();
                bindings.extend(names.iter().zip(widths).map(|(&name, n)| (name, words.by_ref().take(n).collect())));
                each(self, bindings, &mut parts[1..].iter())?.concat()
            }
            Term::Instruction(application) => {
                let condition = application.guard.as_ref().map(|guard| Term::Immediate(guard.condition.clone()));
                let guard =
                    application.guard.iter().flat_map(|guard| [&guard.flags].into_iter().chain(&guard.otherwise));
                let arguments = each(self, bindings, &mut application.inputs.iter().chain(&condition).chain(guard))?;
                instruction(self, application, arguments)?
            }
            Term::FrameBase(slot) => {
                let slot = self.expression(slot, bindings);
                vec![self.formula.opaque("frame", 0, &[slot])]
            }
            Term::Register(id) => {
                let halves = 0..width(self.model.banks[self.model.registers[*id].bank].ty);
                halves.map(|half| self.formula.opaque(name_of(&self.model.registers, *id), half, &[])).collect()
            }
            Term::Label => vec![self.formula.opaque("label", 0, &[])],
        })
    }

    /// Adds an instruction's outputs to `operands`, which hold its inputs. Those that its meaning leaves out are choices.
    pub fn execute(&mut self, id: InstructionId, operands: &mut Bindings) -> Stated<()> {
        let record = &self.model.instructions[id];
        if record.meanings.is_empty() {
            if !record.is(Property::Branch)
                || !matches!(&record.operands[..], [only] if only.kind == OperandKind::Label)
            {
                return Err(Verdict::Unproved(format!("`{}` has no `means`", name_of(&self.model.instructions, id))));
            }
            self.effect(JUMP, &[]);
        }
        let mut outputs = Bindings::new();
        for at in record.select(|operand| !operand.is_input()) {
            let scratch: Value = (0..width(record.ty(at))).map(|_| self.formula.unknown()).collect();
            self.choices.extend(&scratch);
            outputs.insert(at, scratch);
        }
        operands.extend(outputs.clone());
        for meaning in &record.meanings {
            let zero = self.formula.number(0);
            let mut words = self.meaning(&meaning.term, operands)?.into_iter().chain(std::iter::repeat(zero));
            outputs.extend(meaning.outputs.iter().map(|&at| (at, words.by_ref().take(width(record.ty(at))).collect())));
        }
        operands.extend(outputs);
        Ok(())
    }

    /// Makes the effects from `first` on depend on a condition, and gives whether that holds.
    pub fn guard(&mut self, condition: Word, flags: Word, first: usize) -> Stated<Word> {
        let function = self.model.functions.get(HOLDS).filter(|function| function.arity == 2);
        let missing = || Verdict::Unproved(format!("`when` has no meaning without `fn {HOLDS}(condition, flags)`"));
        let body = &function.ok_or_else(missing)?.body;
        let holds = self.expression(body, &mut Bindings::from([(0, vec![condition]), (1, vec![flags])]));
        for effect in &mut self.effects[first..] {
            effect.happens = self.formula.all([effect.happens, holds]);
        }
        Ok(holds)
    }

    /// Whether one of the `wanted` forms exists and takes the immediates. What only layout knows is taken to fit.
    pub fn fits(&mut self, record: &Instruction, operands: &Bindings, wanted: impl Fn(&Form) -> bool) -> Word {
        let is_placed = |id: VariableId| record.operands.get(id).is_none_or(Operand::is_placed);
        let mut forms = Vec::new();
        for form in record.forms.iter().filter(|form| wanted(form)) {
            let (mut tests, mut bindings) = (vec![self.requirement(&form.format.requires)], operands.clone());
            for check in form.checks.iter().filter(|check| !check.free_variables().into_iter().any(is_placed)) {
                tests.push(self.expression(check, &mut bindings));
            }
            forms.push(self.formula.all(tests));
        }
        self.formula.any(forms)
    }
}
