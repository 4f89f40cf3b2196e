//! LLVM's `DIExpression`s (LangRef, "DIExpression"), and the DWARF locations that they become (DWARF 5, 2.5 and 2.6).
//!
//! DWARF's stack holds words, so an expression that needs wider numbers has no location.

use gimli::write::{Address, Expression};
use gimli::{DwOp, Register, constants as dw};

use super::unit::Reference;
use super::{Abi, WORD_BITS};
use crate::ir::{GlobalId, GlobalKind, MetadataNode, MetadataValue, Module};

/// The operators that pass as they are.
const PLAIN_OPERATORS: [DwOp; 24] = [
    dw::DW_OP_plus,
    dw::DW_OP_minus,
    dw::DW_OP_mul,
    dw::DW_OP_div,
    dw::DW_OP_and,
    dw::DW_OP_or,
    dw::DW_OP_xor,
    dw::DW_OP_not,
    dw::DW_OP_neg,
    dw::DW_OP_shl,
    dw::DW_OP_shr,
    dw::DW_OP_shra,
    dw::DW_OP_eq,
    dw::DW_OP_ne,
    dw::DW_OP_lt,
    dw::DW_OP_le,
    dw::DW_OP_gt,
    dw::DW_OP_ge,
    dw::DW_OP_dup,
    dw::DW_OP_swap,
    dw::DW_OP_over,
    dw::DW_OP_lit0,
    dw::DW_OP_lit1,
    dw::DW_OP_deref,
];

/// The bits of a variable that an expression gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Fragment {
    pub start: u32,
    pub end: u32,
}

impl Fragment {
    pub const WHOLE: Fragment = Fragment { start: 0, end: u32::MAX };

    pub fn overlaps(self, other: Fragment) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn contains(self, other: Fragment) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Operand(usize),
    Number(u32),
    Load(u8),
    Plain(DwOp),
}

/// What the steps of a [`Formula`] give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// There are none: the variable is the operand, of any size.
    Operand,
    Value,
    Address,
    /// DWARF cannot say it.
    Nothing,
}

/// A `DIExpression` that has been read.
#[derive(Clone, Debug)]
pub(super) struct Formula {
    steps: Vec<Step>,
    pub meaning: Meaning,
    pub fragment: Fragment,
}

/// Where a word is, at some place in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Number(u32),
    Register(Register),
    /// The word is an address: so far from the register, or else from the CFA.
    Frame(Option<Register>, i32),
    /// The word lies at such an address.
    InFrame(Option<Register>, i32),
    Global(GlobalId, i32),
}

impl Formula {
    /// The formula of a variable that lies at the operand.
    pub fn at_operand(fragment: Fragment) -> Formula {
        Formula { steps: vec![Step::Operand(0)], meaning: Meaning::Address, fragment }
    }

    /// Reads `node`. With `is_address`, it gives the variable's address unless it says otherwise.
    pub fn read(node: &MetadataNode<'_>, is_address: bool) -> Formula {
        let mut values: Vec<&MetadataValue<'_>> = node.values().collect();
        let mut fragment = Fragment::WHOLE;
        if let [.., MetadataValue::Word("DW_OP_LLVM_fragment"), MetadataValue::Int(start), MetadataValue::Int(size)] =
            values[..]
        {
            let bits = |number: i128| u32::try_from(number).unwrap_or(u32::MAX);
            fragment = Fragment { start: bits(*start), end: bits(start.saturating_add(*size)) };
            values.truncate(values.len() - 3);
        }
        let is_value = values.pop_if(|last| **last == MetadataValue::Word("DW_OP_stack_value")).is_some();
        let mut steps = read_steps(&values).unwrap_or_default();
        let meaning = match steps[..] {
            [] => Meaning::Nothing,
            _ if fragment.start >= fragment.end => Meaning::Nothing,
            [Step::Operand(0)] if is_value || !is_address => Meaning::Operand,
            _ if is_value => Meaning::Value,
            _ if is_address => Meaning::Address,
            [.., Step::Plain(dw::DW_OP_deref)] => steps.pop().map_or(Meaning::Nothing, |_| Meaning::Address),
            _ => Meaning::Nothing,
        };
        Formula { steps, meaning, fragment }
    }

    /// Whether it gives a location for these words: those of one operand, or one for each.
    fn takes(&self, words: &[Option<(Term, u8)>], operands: usize) -> bool {
        let is_known = |step: &Step| !matches!(*step, Step::Operand(at) if words.get(at).is_none_or(Option::is_none));
        match self.meaning {
            Meaning::Operand => operands == 1 && words.iter().any(Option::is_some),
            Meaning::Value
                if self.fragment != Fragment::WHOLE && self.fragment.end - self.fragment.start > WORD_BITS =>
            {
                false
            }
            Meaning::Value | Meaning::Address => words.len() == operands && self.steps.iter().all(is_known),
            Meaning::Nothing => false,
        }
    }
}

fn read_steps(mut values: &[&MetadataValue<'_>]) -> Option<Vec<Step>> {
    use MetadataValue::{Int, Word};
    let names_operands = values.contains(&&Word("DW_OP_LLVM_arg"));
    let mut steps = if names_operands { Vec::new() } else { vec![Step::Operand(0)] };
    // LLVM writes a negative number as 64 bits without a sign.
    let number =
        |number: i128| u32::try_from(number).ok().or(i32::try_from(number as i64).ok().map(i32::cast_unsigned));
    while !values.is_empty() {
        let used = match *values {
            [Word("DW_OP_LLVM_arg"), &Int(at), ..] => push(&mut steps, &[Step::Operand(at.try_into().ok()?)], 2),
            [Word("DW_OP_constu" | "DW_OP_consts"), &Int(n), ..] => push(&mut steps, &[Step::Number(number(n)?)], 2),
            [Word("DW_OP_plus_uconst"), &Int(n), ..] => {
                push(&mut steps, &[Step::Number(number(n)?), Step::Plain(dw::DW_OP_plus)], 2)
            }
            [Word("DW_OP_deref_size"), &Int(bytes @ 1..=4), ..] => push(&mut steps, &[Step::Load(bytes as u8)], 2),
            // A pair of them converts from the first width to the second.
            [Word("DW_OP_LLVM_convert"), &Int(bits @ 1..=32), Word(sign), ..] => {
                let unused = Step::Number(WORD_BITS - bits as u32);
                let down = if *sign == "DW_ATE_signed" { dw::DW_OP_shra } else { dw::DW_OP_shr };
                let extension = [unused, Step::Plain(dw::DW_OP_shl), unused, Step::Plain(down)];
                push(&mut steps, if bits as u32 == WORD_BITS { &[] } else { &extension }, 3)
            }
            [Word(name), ..] => {
                let operator = PLAIN_OPERATORS.into_iter().find(|operator| operator.static_string() == Some(name))?;
                push(&mut steps, &[Step::Plain(operator)], 1)
            }
            _ => return None,
        };
        values = &values[used..];
    }
    Some(steps)
}

/// Appends `more`, and gives `used`.
fn push(steps: &mut Vec<Step>, more: &[Step], used: usize) -> usize {
    steps.extend_from_slice(more);
    used
}

/// Whether the debug information may name `global`. It must not make the linker look for a symbol.
pub(super) fn has_address(module: &Module<'_>, global: GlobalId) -> bool {
    let global = &module.globals[global];
    let is_emitted = !global.name.starts_with("llvm.") && global.section.as_deref() != Some("llvm.metadata");
    global.is_definition() && is_emitted && matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_))
}

/// Writes the location of one variable, from its fragments in rising order.
pub(super) struct LocationWriter<'a> {
    module: &'a Module<'a>,
    abi: &'a Abi,
    out: Expression,
    /// The bits so far.
    end: u32,
}

impl<'a> LocationWriter<'a> {
    pub fn new(module: &'a Module<'a>, abi: &'a Abi) -> Self {
        LocationWriter { module, abi, out: Expression::new(), end: 0 }
    }

    /// Adds a fragment whose `operands` have these words, each with the number of its bits that count.
    pub fn fragment(&mut self, formula: &Formula, words: &[Option<(Term, u8)>], operands: usize) {
        let Fragment { start, end } = formula.fragment;
        if start < self.end || !formula.takes(words, operands) {
            return;
        }
        self.end_piece(start);
        if formula.meaning != Meaning::Operand {
            self.compute(formula, words);
        } else if let [Some((term, _))] = *words {
            self.locate(term);
        } else {
            for word in words {
                if self.end < end {
                    word.inspect(|&(term, _)| self.locate(term));
                    self.end_piece(end.min(self.end.saturating_add(WORD_BITS)));
                }
            }
            return;
        }
        match (formula.fragment, formula.meaning) {
            (Fragment::WHOLE, _) => self.end = end,
            (_, Meaning::Operand) => self.end_piece(end.min(start.saturating_add(WORD_BITS))),
            _ => self.end_piece(end),
        }
    }

    /// The location, unless no fragment has one.
    pub fn finish(self) -> Option<Expression> {
        (self.end != 0).then_some(self.out)
    }

    fn end_piece(&mut self, end: u32) {
        match end - std::mem::replace(&mut self.end, end) {
            0 => {}
            bits if bits.is_multiple_of(u8::BITS) => self.out.op_piece((bits / u8::BITS).into()),
            bits => self.out.op_bit_piece(bits.into(), 0),
        }
    }

    fn compute(&mut self, formula: &Formula, words: &[Option<(Term, u8)>]) {
        for &step in &formula.steps {
            match step {
                Step::Operand(at) => {
                    let Some((term, bits)) = words[at] else { continue };
                    self.push(term);
                    if u32::from(bits) < WORD_BITS {
                        self.out.op_constu((1 << bits) - 1);
                        self.out.op(dw::DW_OP_and);
                    }
                }
                Step::Number(number) => self.push(Term::Number(number)),
                Step::Load(bytes) => self.out.op_deref_size(bytes),
                Step::Plain(operator) => self.out.op(operator),
            }
        }
        if formula.meaning == Meaning::Value {
            self.out.op(dw::DW_OP_stack_value);
        }
    }

    /// Names the place of a word.
    fn locate(&mut self, term: Term) {
        match term {
            Term::Register(register) => self.out.op_reg(register),
            Term::InFrame(base, offset) => self.push(Term::Frame(base, offset)),
            _ => {
                self.push(term);
                self.out.op(dw::DW_OP_stack_value);
            }
        }
    }

    /// Puts a word on the stack.
    fn push(&mut self, term: Term) {
        match term {
            Term::Number(number) if number.cast_signed() < 0 => self.out.op_consts(number.cast_signed().into()),
            Term::Number(number) => self.out.op_constu(number.into()),
            Term::Register(register) => self.out.op_breg(register, 0),
            Term::Frame(Some(base), offset) => self.out.op_breg(base, offset.into()),
            Term::Frame(None, offset) => self.out.op_fbreg(offset.into()),
            Term::InFrame(base, offset) => {
                self.push(Term::Frame(base, offset));
                self.out.op_deref();
            }
            Term::Global(id, offset) => {
                let global = &self.module.globals[id];
                let at = |reference: Reference| Address::Symbol { symbol: reference.number(id), addend: offset.into() };
                if global.tls.is_some() {
                    self.out.op_addr(at(Reference::ThreadOffset));
                    self.out.op(dw::DW_OP_GNU_push_tls_address);
                } else if let Some((base, _)) = self.abi.static_base
                    && global.variable().is_some_and(|variable| !variable.constant)
                {
                    self.out.op_addr(at(Reference::StaticOffset));
                    self.out.op_breg(base, 0);
                    self.out.op(dw::DW_OP_plus);
                } else {
                    self.out.op_addr(at(Reference::Address));
                }
            }
        }
    }
}
