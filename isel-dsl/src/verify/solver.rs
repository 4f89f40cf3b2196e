//! Formulas as bit vectors, and the z3 that answers questions about them.
//!
//! Every question stands alone and has a limit on work, not on time, so the answers do not depend on the machine's load.

use std::collections::BTreeMap;
use std::io;

use easy_smt::{Context, ContextBuilder, SExpr};

use super::formula::{Formula, Head, Word};
use crate::model::Operator;

/// Each opaque word is a constant to z3, so that nothing but bit vectors is left to turn into clauses.
const TACTIC: &str = "(then simplify propagate-values solve-eqs simplify max-bv-sharing bit-blast aig sat)";
const SORT: &str = "(_ BitVec 32)";
const ZERO: &str = "#x00000000";

pub(super) enum Answer {
    Never,
    /// The values of the unknown and opaque words for which it is true.
    For(BTreeMap<Word, u32>),
    GaveUp,
}

pub(super) struct Solver(Context);

fn name(word: Word) -> String {
    format!("w{}", word.0)
}

fn bit(word: &str, at: u32) -> String {
    format!("((_ extract {at} {at}) {word})")
}

/// The position of the first set bit among `positions`, counted along them.
fn first_set(word: &str, positions: impl Iterator<Item = u32>) -> String {
    let tests: String =
        positions.enumerate().map(|(n, at)| format!("(ite (= {} #b1) #x{n:08x} ", bit(word, at))).collect();
    format!("{tests}#x{:08x}{}", u32::BITS, ")".repeat(u32::BITS as usize))
}

fn operation(operator: Operator, operands: &[Word]) -> String {
    let [a, b, c] = std::array::from_fn(|at| operands.get(at).map_or(String::new(), |&word| name(word)));
    let plain = |function: &str| format!("({function} {a} {b})");
    let truth = |test: String| format!("(ite {test} #x00000001 {ZERO})");
    let high = |extend: &str| format!("((_ extract 63 32) (bvmul ((_ {extend} 32) {a}) ((_ {extend} 32) {b})))");
    let divide = |function: &str| format!("(ite (= {b} {ZERO}) {ZERO} {})", plain(function));
    match operator {
        Operator::Negate => plain("bvneg"),
        Operator::Complement => plain("bvnot"),
        Operator::Not => truth(format!("(= {a} {ZERO})")),
        Operator::Multiply => plain("bvmul"),
        Operator::Add => plain("bvadd"),
        Operator::Subtract => plain("bvsub"),
        Operator::ShiftLeft => plain("bvshl"),
        Operator::ShiftRight => plain("bvlshr"),
        Operator::BitAnd => plain("bvand"),
        Operator::BitXor => plain("bvxor"),
        Operator::BitOr => plain("bvor"),
        Operator::Equal => truth(plain("=")),
        Operator::NotEqual => truth(format!("(not {})", plain("="))),
        Operator::Less => truth(plain("bvult")),
        Operator::LessOrEqual => truth(plain("bvule")),
        Operator::Greater => truth(plain("bvugt")),
        Operator::GreaterOrEqual => truth(plain("bvuge")),
        Operator::And => truth(format!("(not (or (= {a} {ZERO}) (= {b} {ZERO})))")),
        Operator::Or => truth(format!("(not (and (= {a} {ZERO}) (= {b} {ZERO})))")),
        Operator::Choose => format!("(ite (= {a} {ZERO}) {c} {b})"),
        Operator::Asr => plain("bvashr"),
        Operator::Ror => {
            format!("(bvor (bvlshr {a} (bvand {b} #x0000001f)) (bvshl {a} (bvand (bvneg {b}) #x0000001f)))")
        }
        Operator::Slt => truth(plain("bvslt")),
        Operator::Sle => truth(plain("bvsle")),
        Operator::Clz => first_set(&a, (0..u32::BITS).rev()),
        Operator::Ctz => first_set(&a, 0..u32::BITS),
        Operator::Popcount => {
            let bits: String = (0..u32::BITS).map(|at| format!(" ((_ zero_extend 5) {})", bit(&a, at))).collect();
            format!("((_ zero_extend 26) (bvadd{bits}))")
        }
        Operator::ReverseBits => format!("(concat {})", Vec::from_iter((0..u32::BITS).map(|at| bit(&a, at))).join(" ")),
        Operator::Umulhi => high("zero_extend"),
        Operator::Smulhi => high("sign_extend"),
        Operator::Udiv => divide("bvudiv"),
        Operator::Sdiv => divide("bvsdiv"),
        Operator::Unspecified => unreachable!("it is an unknown in a formula"),
    }
}

/// `truth` in SMT-LIB, with equal results for equal operands of each opaque function; and its free words.
fn translate(formula: &Formula, truth: Word) -> (String, Vec<Word>) {
    let (mut bindings, mut free, mut congruences) = (Vec::new(), Vec::<Word>::new(), String::new());
    for word in formula.parts(&[truth]) {
        let (head, operands) = formula.get(word);
        match head {
            Head::Number(value) => bindings.push(format!("(let (({} #x{value:08x}))\n", name(word))),
            Head::Apply(operator) => {
                bindings.push(format!("(let (({} {}))\n", name(word), operation(*operator, operands)))
            }
            Head::Unknown(_) | Head::Opaque(..) => {
                let equal = |(&a, &b): (&Word, &Word)| format!(" (= {} {})", name(a), name(b));
                for other in free.iter().filter(|&&other| formula.get(other).0 == head) {
                    let same: String = operands.iter().zip(formula.get(*other).1).map(equal).collect();
                    congruences += &format!(" (=> (and true{same}){})", equal((&word, other)));
                }
                free.push(word);
            }
        }
    }
    (
        format!(
            "{}(and (not (= {} {ZERO})){congruences}){}",
            bindings.concat(),
            name(truth),
            ")".repeat(bindings.len())
        ),
        free,
    )
}

impl Solver {
    pub fn start(limit: u32) -> io::Result<Solver> {
        let started = ContextBuilder::new().solver("z3").solver_args(["-smt2", "-in"]).build();
        let mut context = started.map_err(|error| io::Error::other(format!("cannot run z3: {error}")))?;
        context.set_option(":rlimit", context.numeral(limit))?;
        context.set_logic("QF_BV")?;
        Ok(Solver(context))
    }

    /// Opens a scope in which `truth` is asserted, and gives its free words.
    fn assume(&mut self, formula: &Formula, truth: Word) -> io::Result<Vec<Word>> {
        let (text, free) = translate(formula, truth);
        self.0.push()?;
        for &word in &free {
            self.0.declare_const(name(word), self.0.atom(SORT))?;
        }
        self.0.assert(self.0.atom(text))?;
        Ok(free)
    }

    fn answer(&mut self, command: SExpr, wanted: &[Word]) -> io::Result<Answer> {
        self.0.raw_send(command)?;
        let reply = self.0.raw_recv()?;
        let unexpected = |context: &Context, reply| io::Error::other(format!("z3 said {}", context.display(reply)));
        match self.0.get_atom(reply) {
            Some("unsat") => Ok(Answer::Never),
            Some("unknown") => Ok(Answer::GaveUp),
            Some("sat") if wanted.is_empty() => Ok(Answer::For(BTreeMap::new())),
            Some("sat") => {
                let values = self.0.get_value(wanted.iter().map(|&word| self.0.atom(name(word))).collect())?;
                let read =
                    |(&word, (_, value))| Ok((word, self.0.get_u32(value).ok_or_else(|| unexpected(&self.0, value))?));
                wanted.iter().zip(values).map(read).collect::<io::Result<_>>().map(Answer::For)
            }
            _ => Err(unexpected(&self.0, reply)),
        }
    }

    /// Whether `truth` can be true.
    pub fn satisfy(&mut self, formula: &Formula, truth: Word) -> io::Result<Answer> {
        if formula.constant(truth) == Some(0) {
            return Ok(Answer::Never);
        }
        let free = self.assume(formula, truth)?;
        let answer = self.answer(self.0.list(vec![self.0.atom("check-sat-using"), self.0.atom(TACTIC)]), &free)?;
        self.0.pop()?;
        Ok(answer)
    }

    /// All the values of the unknowns `wanted` for which `truth` can be true, unless there are more than `most`.
    pub fn enumerate(
        &mut self,
        formula: &Formula,
        truth: Word,
        wanted: &[Word],
        most: usize,
    ) -> io::Result<Option<Vec<BTreeMap<Word, u32>>>> {
        let (free, mut cases) = (self.assume(formula, truth)?, Vec::new());
        let is_complete = wanted.iter().all(|word| free.contains(word))
            && loop {
                match self.answer(self.0.list(vec![self.0.atom("check-sat")]), wanted)? {
                    Answer::For(case) if cases.len() < most => {
                        let same = case
                            .iter()
                            .map(|(&word, &value)| self.0.eq(self.0.atom(name(word)), self.0.binary(32, value)));
                        self.0.assert(self.0.not(self.0.and_many(same)))?;
                        cases.push(case);
                    }
                    answer => break matches!(answer, Answer::Never),
                }
            };
        self.0.pop()?;
        Ok(is_complete.then_some(cases))
    }
}
