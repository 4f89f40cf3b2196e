//! What `isel verify` proves, refutes, refuses to count and remembers, on a target of a few lines.
#![cfg(feature = "command")]

use std::path::Path;
use std::process::Command;

use isel_dsl::model::Operator;
use isel_dsl::verify::{DEFAULT_LIMIT, Settings, Verdict, verify};

const TARGET: &str = r#"
    fn shift_amount(n) = n & 31;
    bank Core: i32 = r0..r3;
    regclass GPR = r0..r3;
    format Short { bytes 2; }
    legal mul, udiv, umul_wide;
    node vague(x: i32) -> flags = (x == 0) | unspecified(x) & 2;
    node exact(x: i32) -> flags = (x == 0) | x & 2;
    node bit(n: int, f: flags) -> i32 = f >> n & 1;
    inst ADD(rd: out GPR, a: GPR, b: GPR) { means (add a b); form Short "add {rd}, {a}, {b}" = 0000000000 rd a b; }
    inst SUB(rd: out GPR, a: GPR, b: GPR) { means (sub a b); form Short "sub {rd}, {a}, {b}" = 0000000001 rd a b; }
    inst ODD(rd: out GPR, a: GPR) { form Short "odd {rd}, {a}" = 000000001000 rd a; }
    inst NIBBLE(rd: out GPR, n: int) { means (const {n & 15}); form Short "mov {rd}, {n}" = 0000000011 rd n[3:0]; }
    inst VAGUE(f: out flags, a: GPR) { means (vague a); form Short "vague {a}" = 10000000000000 a; }
    inst EXACT(f: out flags, a: GPR) { means (exact a); form Short "exact {a}" = 11000000000000 a; }
"#;

/// A declaration named `it`, and a part of what is said of it.
#[rustfmt::skip]
const CLAIMS: &[(&str, &str)] = &[
    ("rule it: (sub x (sub 0 y)) => (ADD x y);", "is proved"),
    ("rule it: (add x (const c)) => x if c < 2 && known_zeros(x) == NONE;", "for x = 0, c = 1, known_zeros(x) = 0xffffffff"),
    ("rule it: (const c) => (NIBBLE c);", "is proved"),
    ("rule it: (const c) => (NIBBLE c) if c > 15;", "can never apply"),
    ("rule it: (add x y) => (ODD x);", "`ODD` has no `means`"),
    ("rule it: (br_indirect x) => (ODD x);", "is outside the proofs"),
    ("rule it: (icmp t x y) => (icmp {t | 16} x y) if t == IntTest.sle;", "is wrong"),
    ("rule it: (mul (add x y) z) => (add (mul z y) (mul x z));", "is proved"),
    ("rule it: (mul x (const c)) => (sub (shl x {ctz(c + 1)}) x) if popcount(c + 1) == 1;", "is proved"),
    ("rule it: (mul x (const c)) => (sub (shl x {ctz(c + 1)}) x) if popcount(c + 1) <= 1;", "c = 0xffffffff"),
    ("legal f32_add, f32_sub; rule it: (f32_sub a b) => (f32_sub b a);", "with any functions for f32_sub"),
    ("legal f64_add, f64_neg; rule it: (f64_add a (f64_neg (f64_neg b))) => (f64_add b a);", "is proved"),
    // An instruction may settle what a node leaves open. Nothing may rely on it, and algebra may not settle it.
    ("rule it: (vague x) => (EXACT x);", "is proved"),
    ("rule it: (exact x) => (VAGUE x);", "is wrong"),
    ("rule it: (vague x) => (exact x);", "is wrong"),
    ("rule it: (bit 0 (vague x)) => (icmp eq x 0);", "is proved"),
    ("rule it: (bit 1 (vague x)) => 0;", "is wrong"),
    ("node it(a: i32, b: i32) -> i32 [commutative] = a - b;", "is wrong"),
    // The allocator may give an output the register of an input, unless it is early.
    ("pseudo it(rd: out GPR, a: GPR) [unselected] { means (mul a 3); expands (ADD rd a a) (ADD rd rd a); }", "is wrong"),
    ("pseudo it(rd: early out GPR, a: GPR) [unselected] { means (mul a 3); expands (ADD rd a a) (ADD rd rd a); }", "is proved"),
    ("pseudo it(rd: out GPR, a: GPR) [unselected] { means (add a a); expands (ADD a a a) (SUB rd a rd); }", "is wrong"),
    ("pseudo it(rd: out GPR) [unselected] { means (const 0); expands (NIBBLE r3 0) (NIBBLE rd 0); }", "no output"),
    ("pseudo it(rd: out GPR) [unselected] { selects (const 0); expands (ODD rd rd); }", "is outside the proofs"),
];

fn target(more: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("target.isle"), format!("{TARGET}{more}")).unwrap();
    folder
}

fn findings(more: &str) -> Vec<isel_dsl::verify::Finding> {
    let model = isel_dsl::check(&[target(more).path()]).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    verify(&model, &Settings { cache: None, limit: DEFAULT_LIMIT }, &|name| name.starts_with("it")).unwrap().findings
}

#[test]
fn each_claim_gets_its_verdict() {
    for (declaration, wanted) in CLAIMS {
        let report: String = findings(declaration).iter().map(ToString::to_string).collect();
        assert!(report.contains(wanted), "{declaration}\n{report}");
    }
}

/// z3 must find, for operands that only a condition fixes, the value that the model's evaluator gives.
#[test]
fn operators_mean_the_same_to_z3() {
    const OPERANDS: [[u32; 2]; 7] = [
        [0, 0],
        [5, 0],
        [0x8000_0000, u32::MAX],
        [0xdead_beef, 32],
        [0x8765_4321, 37],
        [0x00f0_0f00, 7],
        [3, 0xffff_fff9],
    ];
    let mut rules = String::new();
    for (at, &(text, arity, operator)) in Operator::SPELLINGS.iter().enumerate() {
        let expression = match (operator, arity) {
            (Operator::Unspecified, _) => continue,
            (Operator::Choose, _) => "if a then b else 9".to_owned(),
            (_, 1) => format!("{text}(a)"),
            _ if text.starts_with(char::is_alphabetic) => format!("{text}(a, b)"),
            _ => format!("a {text} b"),
        };
        for (case, [a, b]) in OPERANDS.into_iter().enumerate() {
            let value = operator.apply([a, b, 9]);
            rules += &format!(
                "rule it_{at}_{case}: (select (const a) (const b) {value}) => {{if ({expression}) == {value} then {} else 77}}
                 if a == {a} && b == {b};\n",
                if a != 0 { b } else { value }
            );
        }
    }
    let findings = findings(&rules);
    assert_eq!(findings.len(), (Operator::SPELLINGS.len() - 1) * OPERANDS.len());
    findings.iter().for_each(|finding| assert_eq!(finding.verdict, Verdict::Proved, "{finding}"));
}

/// Whether `isel verify` succeeds in `folder`, and what it prints.
fn run(folder: &Path, arguments: &[&str], has_z3: bool) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_isel"));
    command.current_dir(folder).args(["verify", "target.isle"]).args(arguments);
    if !has_z3 {
        command.env("PATH", folder);
    }
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn only_finished_proofs_count_and_are_remembered() {
    let rule =
        |mask: &str| format!("rule it: (lshr (shl x (const n)) (const n)) => (and x {{{mask} >> n}}) if n < 32;");
    let folder = target(&rule("NONE"));
    let expect = |arguments: &[&str], has_z3: bool, succeeds: bool, wanted: &str| {
        let (success, text) = run(folder.path(), arguments, has_z3);
        assert!(success == succeeds && text.contains(wanted), "{arguments:?}\n{text}");
    };
    expect(&["--limit=1"], true, false, "the rule `it` is not proved");
    expect(&[], false, false, "cannot run z3");
    expect(&[], true, true, " 0 failed");
    expect(&[], false, true, " 0 failed");
    expect(&["--no-cache"], false, false, "cannot run z3");
    expect(&["--only=nothing_has_this_name"], true, false, "no claim's name contains");
    std::fs::write(folder.path().join("target.isle"), format!("{TARGET}{}", rule("mask(31)"))).unwrap();
    for _ in 0..2 {
        expect(&[], true, false, "the rule `it` is wrong");
    }
}
