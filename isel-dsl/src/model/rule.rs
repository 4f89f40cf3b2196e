//! Rules: as they are written, and as the selector carries them out.

use super::{Aspect, Expr, InstructionId, Model, NodeId, PredicateId, RegisterId, Requirement, Variable, VariableId};
use crate::source::Span;

/// The most classes and immediates that the right side of a rule takes from a match.
pub const MAX_BINDINGS: usize = 8;

/// The left side of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// `_`.
    Any,
    /// A variable that stands for what the pattern matches. Where it is bound twice, the two are equal.
    Bind(VariableId, Box<Pattern>),
    /// This immediate.
    Number(u32),
    /// A node, with a pattern for each parameter.
    Node(NodeId, Vec<Pattern>),
}

/// The right side of a rule, or a meaning. An immediate that stands for a value is inside a `const` or `symbol` node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// A variable that is a value.
    Value(VariableId),
    /// An immediate.
    Immediate(Expr),
    /// In a meaning, a value of any type with these bits.
    Computed(Expr),
    /// A node, with a term for each parameter.
    Node(NodeId, Vec<Term>),
    /// An instruction.
    Instruction(Box<Application>),
    /// Names for an instruction's outputs, a pair's halves or one value; that term; and the body.
    Let(Vec<VariableId>, Box<[Term; 2]>),
    /// Two words, the low one first.
    Pair(Box<[Term; 2]>),
    /// The address of a slot.
    FrameBase(Expr),
    /// A reserved register.
    Register(RegisterId),
    /// The label of a branch.
    Label,
}

/// An instruction in a term.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Application {
    /// Which one it is.
    pub instruction: InstructionId,
    /// One term for each input operand.
    pub inputs: Vec<Term>,
    /// The operands that are the term's value.
    pub outputs: Vec<usize>,
    /// The `when` around it.
    pub guard: Option<Guard>,
}

/// A `when`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    /// A value of the enum of conditions.
    pub condition: Expr,
    /// The flags that it tests.
    pub flags: Term,
    /// The value if it fails.
    pub otherwise: Option<Term>,
}

/// What a matcher hands to the selector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The class of a term of nodes and matched values.
    Class(Term),
    /// A number, symbol or slot.
    Immediate(Expr),
}

/// Where an operand of a step comes from. Indices are of bindings, but in `Step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Source {
    Output,
    Class(usize),
    Immediate(usize),
    FrameBase(usize),
    /// A step and its operand.
    Step(usize, usize),
    Register(RegisterId),
    Label,
}

/// One instruction that a rule emits.
#[derive(Clone, Debug)]
pub struct Step {
    /// The instruction.
    pub instruction: InstructionId,
    /// One for each operand but flags.
    pub operands: Vec<Source>,
    /// The flags that it reads.
    pub flags: Option<Source>,
    /// The binding that is its condition.
    pub condition: Option<usize>,
    /// Its value where the condition fails.
    pub otherwise: Option<Source>,
}

/// What the selector does where a rule matches.
#[derive(Clone, Debug)]
pub enum Action {
    /// Replaces the node by a matched value or a constant.
    Simplify(Term),
    /// Adds an equal node.
    Rewrite(NodeId, Vec<Term>),
    /// Offers instructions.
    Cover {
        /// What it takes from the match.
        bindings: Vec<Binding>,
        /// In the order of emission.
        steps: Vec<Step>,
        /// Its value: one source, two for a pair, none for flags or a bare effect.
        results: Vec<Source>,
    },
}

/// A `rule`, or the plain rule of an instruction.
#[derive(Debug)]
pub struct Rule {
    /// Where it is declared.
    pub span: Span,
    /// It follows from its instruction's meaning.
    pub is_plain: bool,
    /// What it, its instructions and the nodes that it makes require; `None` if one of those is legal nowhere.
    pub requires: Option<Requirement>,
    /// Its variables.
    pub variables: Vec<Variable>,
    /// The node at the root of its left side.
    pub root: NodeId,
    /// Its left side.
    pub pattern: Pattern,
    /// When it applies.
    pub condition: Option<Expr>,
    /// Its right side.
    pub term: Term,
    /// The same, as the selector carries it out.
    pub action: Action,
}

/// One case of a `test` block.
#[derive(Debug)]
pub struct Test {
    /// Where it is written.
    pub span: Span,
    /// The block's name.
    pub name: String,
    /// The core or architecture.
    pub core: String,
    /// Further predicates that hold.
    pub with: Vec<PredicateId>,
    /// Its variables, of which nothing is known.
    pub variables: Vec<Variable>,
    /// What is selected.
    pub pattern: Pattern,
    /// The instructions that it must give, in order.
    pub expected: Vec<InstructionId>,
}

impl Pattern {
    /// Calls `visitor` on it and on all its parts.
    pub fn visit<'p>(&'p self, visitor: &mut dyn FnMut(&'p Pattern)) {
        visitor(self);
        match self {
            Pattern::Bind(_, inner) => inner.visit(visitor),
            Pattern::Node(_, parts) => parts.iter().for_each(|part| part.visit(visitor)),
            Pattern::Any | Pattern::Number(_) => {}
        }
    }

    /// The pattern without the names that it binds at its root.
    pub fn unnamed(&self) -> &Pattern {
        if let Pattern::Bind(_, inner) = self { inner.unnamed() } else { self }
    }
}

impl Model {
    /// The forms of a step's instruction that take its immediates, given what the rule's variables are.
    pub fn fitting_forms(
        &self,
        step: &Step,
        bindings: &[Binding],
        read: &dyn Fn(VariableId, Aspect) -> u32,
    ) -> Vec<&super::Form> {
        let record = &self.instructions[step.instruction];
        let mut values = vec![None; record.operands.len() + 2];
        for (at, source) in record.slots().into_iter().zip(&step.operands) {
            if let Source::Immediate(binding) = source
                && let Binding::Immediate(expr) = &bindings[*binding]
                && !record.operands[at].is_placed()
            {
                values[at] = Some(self.evaluate(expr, read));
            }
        }
        // Layout and the frame pass see to what depends on an address.
        let in_frame = step.operands.iter().any(|source| matches!(source, Source::FrameBase(_)));
        let holds = |check: &Expr| {
            check.free_variables().iter().any(|&id| values[id].is_none())
                || self.evaluate(check, &|id, _| values[id].unwrap_or(0)) != 0
        };
        record.forms.iter().filter(|form| in_frame || form.checks.iter().all(holds)).collect()
    }
}

impl Term {
    /// Calls `visitor` on it and on all its parts.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Term)) {
        visitor(self);
        let parts = match self {
            Term::Node(_, parts) => parts,
            Term::Let(_, parts) | Term::Pair(parts) => &parts[..],
            Term::Instruction(application) => {
                let guard = application.guard.iter().flat_map(|guard| guard.otherwise.iter().chain([&guard.flags]));
                guard.for_each(|part| part.visit(visitor));
                &application.inputs
            }
            _ => &[],
        };
        parts.iter().for_each(|part| part.visit(visitor));
    }
}
