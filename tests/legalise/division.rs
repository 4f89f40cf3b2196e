//! Proves, for every dividend, the code that the legaliser writes for a division by each of a set of constants.
//!
//! Every product has a constant factor, so words are integers modulo 2^32 and z3 needs only linear arithmetic.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::process::Command;

use rayon::prelude::*;
use thenar::generated::TABLES;
use thenar_codegen::lir::{Function, IntTest, Value, op};

use crate::machine;

/// A target with a widening multiplication, and one without, which multiplies only for narrow types.
const WIDENING: &str = "thumbv7m-none-eabi";
const PLAIN: &str = "thumbv6m-none-eabi";
const CASES: [(&str, &[u32]); 2] = [(WIDENING, &[8, 16, 32]), (PLAIN, &[8, 16])];
const LARGER_DIVISORS: [i64; 16] = [
    25,
    28,
    60,
    100,
    127,
    255,
    641,
    1000,
    3600,
    10_000,
    32_767,
    86_400,
    1_000_000,
    1_000_000_007,
    0x7fff_ffff,
    0x8000_0001,
];
/// The work that z3 may spend on one division, in its own units.
const LIMIT: u32 = 2_000_000;

const WORD: u64 = 1 << u32::BITS;

/// Integers in SMT-LIB. Each rounding is an unknown between two bounds, which z3 takes far better than `div` and `mod`.
#[derive(Default)]
struct Integers {
    text: String,
    floors: BTreeMap<(String, u64), String>,
}

impl Integers {
    fn floor(&mut self, n: &str, divisor: u64) -> String {
        let name = format!("q{}", self.floors.len());
        let declare = || {
            let remainder = format!("(- {n} (* {divisor} {name}))");
            writeln!(self.text, "(declare-const {name} Int) (assert (<= 0 {remainder} {}))", divisor - 1).unwrap();
            name
        };
        self.floors.entry((n.to_owned(), divisor)).or_insert_with(declare).clone()
    }

    fn modulo(&mut self, n: &str, count: u64) -> String {
        format!("(- {n} (* {count} {}))", self.floor(n, count))
    }

    fn signed(&mut self, n: &str, count: u64) -> String {
        format!("(- {n} (* {count} {}))", self.floor(&format!("(+ {n} {})", count / 2), count))
    }

    /// An integer that is `value` modulo 2^32, or all of a pair, where what is loaded is `x`. `None` if it takes a call
    /// or a real division.
    fn of(&mut self, function: &Function, value: Value) -> Option<String> {
        let node = function.insts[value].node;
        let constant =
            |at: usize| Some(function.insts[node.args[at]].node).filter(|it| it.op == op::CONST).map(|it| it.imm);
        let power = || constant(1).map(|amount| 1u64 << amount);
        match node.op {
            op::CONST => return Some(node.imm.to_string()),
            op::LOAD8U | op::LOAD16U | op::LOAD32 => return Some("x".to_owned()),
            op::UDIV | op::SDIV => return None,
            _ => {}
        }
        let arguments: Vec<String> = node.args().iter().map(|&it| self.of(function, it)).collect::<Option<_>>()?;
        let (a, b) = (arguments.first()?, arguments.last()?);
        Some(match node.op {
            op::ADD => format!("(+ {a} {b})"),
            op::SUB => format!("(- {a} {b})"),
            op::MUL => format!("(* {a} {b})"),
            op::UMUL_WIDE => format!("(* {} {})", self.modulo(a, WORD), constant(1)?),
            op::SMUL_WIDE => {
                let factor = constant(1)?;
                format!("(* {} (- {factor} {}))", self.signed(a, WORD), u64::from(factor >> 31) * WORD)
            }
            op::LOW => a.clone(),
            op::HIGH => self.floor(a, WORD),
            op::SHL => format!("(* {a} {})", power()?),
            op::LSHR | op::ASHR => {
                let whole = if node.op == op::LSHR { self.modulo(a, WORD) } else { self.signed(a, WORD) };
                self.floor(&whole, power()?)
            }
            op::AND => self.modulo(a, constant(1).map(|mask| u64::from(mask) + 1).filter(|it| it.is_power_of_two())?),
            op::SEXT8 => self.signed(a, 1 << 8),
            op::SEXT16 => self.signed(a, 1 << 16),
            op::ICMP if node.imm == IntTest::Uge as u32 => {
                format!("(ite (>= {} {}) 1 0)", self.modulo(a, WORD), constant(1)?)
            }
            other => panic!("the proof does not know `{}`", TABLES.node(other).name),
        })
    }
}

/// A triple, `udiv` or `sdiv`, the bits of the type, and the divisor.
type Division = (&'static str, &'static str, u32, i64);

/// The question whether the code for a division ever differs from dividing by `divisor`. `None` if it calls the library.
fn question((triple, operation, bits, compiled): Division, divisor: i64) -> Option<String> {
    let text = format!(
        "define void @f(ptr %p) {{\n%a = load i{bits}, ptr %p\n%r = {operation} i{bits} %a, {compiled}\n\
         store i{bits} %r, ptr %p\nret void\n}}"
    );
    let function = machine::lower(triple, &text).unwrap();
    let store = function.insts.iter().find(|inst| matches!(inst.node.op, op::STORE8 | op::STORE16 | op::STORE32));
    let mut integers = Integers::default();
    let quotient = integers.of(&function, store.unwrap().node.args[0])?;
    let (count, magnitude) = (1u64 << bits, divisor.unsigned_abs());
    let (given, wanted) = if operation == "udiv" {
        (integers.modulo(&quotient, count), integers.floor("x", magnitude))
    } else {
        let x = integers.signed("x", count);
        let [down, up] = [x.clone(), format!("(+ {x} {})", magnitude - 1)].map(|n| integers.floor(&n, magnitude));
        (
            integers.signed(&quotient, count),
            format!("({} 0 (ite (< {x} 0) {up} {down}))", if divisor < 0 { '-' } else { '+' }),
        )
    };
    Some(format!(
        "(declare-const x Int) {} (assert (and (<= 0 x) (< x {count}) (distinct {given} {wanted})))",
        integers.text
    ))
}

/// What z3 says to each question.
fn answers(questions: &[String]) -> Vec<String> {
    // The default solver for arithmetic does not always heed the limit.
    let options = format!("(set-option :smt.arith.solver 2) (set-option :rlimit {LIMIT})");
    let file = tempfile::NamedTempFile::new().unwrap();
    let script = questions.iter().map(|question| format!("{options} {question} (check-sat) (reset)\n"));
    std::fs::write(&file, String::from_iter(script)).unwrap();
    let output = Command::new("z3").arg("-smt2").arg(file.path()).output().expect("z3 must be installed");
    let answers = Vec::from_iter(String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned));
    assert_eq!(answers.len(), questions.len(), "{answers:?}");
    answers
}

#[test]
fn the_code_for_another_divisor_is_refuted() {
    let questions = ["udiv", "sdiv"].map(|operation| question((WIDENING, operation, 32, 7), 8).unwrap());
    assert_eq!(answers(&questions), ["sat", "sat"]);
}

#[test]
fn division_by_constants_is_exact_for_every_dividend() {
    let mut claims = Vec::new();
    for (triple, widths) in CASES {
        for &bits in widths {
            for divisor in BTreeSet::from_iter((2..=16).chain(LARGER_DIVISORS)) {
                claims.extend((divisor < 1 << bits).then_some((triple, "udiv", bits, divisor)));
                for signed in [divisor, -divisor].into_iter().filter(|_| divisor < 1 << (bits - 1)) {
                    claims.push((triple, "sdiv", bits, signed));
                }
            }
        }
    }
    let ask = |claim: Division| {
        let question = question(claim, claim.3);
        // A multiplier for sixteen bits may need seventeen, and then the product does not fit a word.
        assert!(question.is_some() || matches!(claim, (PLAIN, _, 16, _)), "{claim:?} is left to a division");
        Some((claim, question?))
    };
    let (asked, questions): (Vec<Division>, Vec<String>) = claims.into_iter().filter_map(ask).unzip();
    let answers: Vec<String> = questions.par_chunks(16).flat_map_iter(answers).collect();
    let failures = Vec::from_iter(asked.iter().zip(answers).filter(|(_, answer)| answer != "unsat"));
    assert!(failures.is_empty(), "these divisions are wrong (sat) or not proved (unknown): {failures:?}");
    println!("{} divisions are proved", asked.len());
}
