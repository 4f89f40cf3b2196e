//! Turns the right side of a rule into what the selector does: bindings, and steps in an order that keeps flags alive.

use crate::model::*;

/// Steps are numbered in a byte.
const MAX_STEPS: usize = u8::MAX as usize;

type Outcome<T> = Result<T, String>;

/// One value of a term.
#[derive(Clone, PartialEq)]
enum Value {
    /// It is for the e-graph: nodes over matched values, or an immediate.
    Generic(Term),
    Emitted(Source),
}

struct Planner<'m> {
    model: &'m Model,
    named: Vec<(VariableId, Vec<Value>)>,
    bindings: Vec<Binding>,
    steps: Vec<Step>,
}

pub(super) fn plan(model: &Model, root: NodeId, term: &Term) -> Outcome<Action> {
    let root = &model.nodes[root];
    let mut planner = Planner { model, named: Vec::new(), bindings: Vec::new(), steps: Vec::new() };
    let values = planner.values(term)?;
    if planner.steps.is_empty() {
        match &values[..] {
            _ if !root.is_pure() => return Err("an effect can only be replaced by instructions".into()),
            [Value::Generic(Term::Node(node, parts))] if *node != Model::CONST => {
                return Ok(Action::Rewrite(*node, parts.clone()));
            }
            [Value::Generic(term)] => return Ok(Action::Simplify(term.clone())),
            _ => {}
        }
    }
    let mut results = values.into_iter().map(|value| planner.source(value)).collect::<Vec<_>>();
    if planner.bindings.len() > MAX_BINDINGS {
        return Err(format!("a rule's instructions take at most {MAX_BINDINGS} distinct values and immediates"));
    }
    if planner.steps.len() > MAX_STEPS {
        return Err(format!("a rule has at most {MAX_STEPS} instructions"));
    }
    planner.schedule(&mut results);
    planner.check_flags()?;
    if root.ty == Type::Flags {
        if !matches!(results[..], [Source::Step(step, _)] if step + 1 == planner.steps.len()) {
            return Err("the last instruction must write the flags that the rule gives".into());
        }
        results.clear();
    }
    Ok(Action::Cover { bindings: planner.bindings, steps: planner.steps, results })
}

fn step_of(source: &Source) -> Option<usize> {
    if let Source::Step(step, _) = source { Some(*step) } else { None }
}

impl Planner<'_> {
    /// The values of a term: two for a pair that is in two places, and any number for an instruction.
    fn values(&mut self, term: &Term) -> Outcome<Vec<Value>> {
        let value = match term {
            Term::Value(id) => match self.named.iter().find(|named| named.0 == *id) {
                Some((_, values)) => return Ok(values.clone()),
                None => Value::Generic(term.clone()),
            },
            Term::Immediate(_) | Term::Computed(_) => Value::Generic(term.clone()),
            Term::Node(node, parts) => {
                let mut generic = Vec::new();
                for part in parts {
                    match (&self.values(part)?[..], name_of(&self.model.nodes, *node)) {
                        ([Value::Generic(part)], _) => generic.push(part.clone()),
                        ([half, _], "low") | ([_, half], "high") => return Ok(vec![half.clone()]),
                        (_, name) => return Err(format!("the node `{name}` cannot hold an instruction or a register")),
                    }
                }
                Value::Generic(Term::Node(*node, generic))
            }
            Term::Instruction(application) => return self.instruction(application),
            Term::Let(names, parts) => {
                let values = self.values(&parts[0])?;
                match (&names[..], &values[..]) {
                    ([name], _) => self.named.push((*name, values)),
                    (_, [Value::Generic(pair)]) => {
                        for (name, half) in names.iter().zip(["low", "high"]) {
                            let node = self.model.nodes.get_index_of(half).ok_or("the prelude is broken")?;
                            self.named.push((*name, vec![Value::Generic(Term::Node(node, vec![pair.clone()]))]));
                        }
                    }
                    _ => self.named.extend(names.iter().zip(values).map(|(name, value)| (*name, vec![value]))),
                }
                return self.values(&parts[1]);
            }
            Term::Pair(halves) => return Ok([self.values(&halves[0])?, self.values(&halves[1])?].concat()),
            Term::FrameBase(slot) => Value::Emitted(Source::FrameBase(self.bind(Binding::Immediate(slot.clone())))),
            Term::Register(register) => Value::Emitted(Source::Register(*register)),
            Term::Label => Value::Emitted(Source::Label),
        };
        Ok(vec![value])
    }

    fn bind(&mut self, binding: Binding) -> usize {
        self.bindings.iter().position(|other| *other == binding).unwrap_or_else(|| {
            self.bindings.push(binding);
            self.bindings.len() - 1
        })
    }

    fn source(&mut self, value: Value) -> Source {
        match value {
            Value::Generic(Term::Immediate(expr)) => Source::Immediate(self.bind(Binding::Immediate(expr))),
            Value::Generic(term) => Source::Class(self.bind(Binding::Class(term))),
            Value::Emitted(source) => source,
        }
    }

    fn operand(&mut self, term: &Term) -> Outcome<Source> {
        let value = self.values(term)?.pop().ok_or("an operand needs a value")?;
        Ok(self.source(value))
    }

    fn instruction(&mut self, application: &Application) -> Outcome<Vec<Value>> {
        let Application { instruction, inputs, outputs, guard } = application;
        let mut step =
            Step { instruction: *instruction, operands: Vec::new(), flags: None, condition: None, otherwise: None };
        let mut inputs = inputs.iter();
        if let Some(guard) = guard {
            step.otherwise = guard.otherwise.as_ref().map(|term| self.operand(term)).transpose()?;
            step.flags = Some(self.operand(&guard.flags)?);
            step.condition = Some(self.bind(Binding::Immediate(guard.condition.clone())));
        }
        for operand in &self.model.instructions[*instruction].operands {
            let input = if operand.is_input() { inputs.next() } else { None };
            match (operand.kind, input, guard) {
                (OperandKind::Flags, None, _) => {}
                (OperandKind::Flags, Some(flags), None) => step.flags = Some(self.operand(flags)?),
                (OperandKind::Flags, Some(flags), Some(guard)) if *flags == guard.flags => {}
                (OperandKind::Flags, ..) => {
                    return Err("a conditional instruction reads the flags of its `when`".into());
                }
                (_, None, _) => step.operands.push(Source::Output),
                (_, Some(input), _) => step.operands.push(self.operand(input)?),
            }
        }
        self.steps.push(step);
        Ok(outputs.iter().map(|&output| Value::Emitted(Source::Step(self.steps.len() - 1, output))).collect())
    }

    /// The steps whose registers `step` reads.
    fn feeders(&self, step: usize) -> impl Iterator<Item = usize> + '_ {
        self.steps[step].operands.iter().chain(&self.steps[step].otherwise).filter_map(step_of)
    }

    fn producer(&self, step: usize) -> Option<usize> {
        self.steps[step].flags.as_ref().and_then(step_of)
    }

    /// Whether `step` is `other` or needs it.
    fn needs(&self, step: usize, other: usize) -> bool {
        step == other || step > other && self.feeders(step).chain(self.producer(step)).any(|it| self.needs(it, other))
    }

    /// Appends `step` after what it needs. Whatever else the readers of its flags need goes before it, if it can.
    fn place(&self, step: usize, entered: &mut [bool], order: &mut Vec<usize>) {
        if order.contains(&step) {
            return;
        }
        if !std::mem::replace(&mut entered[step], true) {
            let mut chain = vec![step];
            for reader in step + 1..self.steps.len() {
                if self.producer(reader).is_some_and(|producer| chain.contains(&producer)) {
                    chain.push(reader);
                    self.feeders(reader)
                        .filter(|&it| !self.needs(it, step))
                        .for_each(|it| self.place(it, entered, order));
                }
            }
        }
        self.feeders(step).chain(self.producer(step)).for_each(|needed| self.place(needed, entered, order));
        if !order.contains(&step) {
            order.push(step);
        }
    }

    fn schedule(&mut self, results: &mut [Source]) {
        let (mut entered, mut order) = (vec![false; self.steps.len()], Vec::new());
        (0..self.steps.len()).for_each(|step| self.place(step, &mut entered, &mut order));
        self.steps = order.iter().map(|&step| self.steps[step].clone()).collect();
        let operands =
            self.steps.iter_mut().flat_map(|it| it.operands.iter_mut().chain(&mut it.flags).chain(&mut it.otherwise));
        for source in operands.chain(results) {
            if let Source::Step(step, _) = source {
                *step = order.iter().position(|other| other == step).expect("every step is placed");
            }
        }
    }

    fn check_flags(&self) -> Outcome<()> {
        let name = |step: &Step| name_of(&self.model.instructions, step.instruction);
        let overwrites = |step: &&Step| {
            let record = &self.model.instructions[step.instruction];
            record.is(Property::SetsFlags)
                || record.is(Property::ClobbersFlags)
                || record.is(Property::Call)
                || matches!(step.flags, Some(Source::Class(_)))
                || step.condition.is_none() && record.forms.iter().any(|form| form.format.clobbers_flags)
        };
        for (at, reader) in self.steps.iter().enumerate() {
            if let Some(culprit) = self.producer(at).and_then(|from| self.steps[from + 1..at].iter().find(overwrites)) {
                return Err(format!(
                    "`{}` could overwrite the flags before `{}` reads them",
                    name(culprit),
                    name(reader)
                ));
            }
        }
        Ok(())
    }
}
