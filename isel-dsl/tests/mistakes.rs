//! Each kind of mistake is reported once, at its place, and does not hide the next.

use std::path::Path;

use isel_dsl::Diagnostics;

/// A file to add to the toy target, the text that the caret is under, and a part of the report.
#[rustfmt::skip]
const MISTAKES: &[(&str, &str, &str)] = &[
    ("rul a: (add x y) => x;", "rul", "did you mean `rule`?"),
    ("rule a: (add x y) -> x;", "-", "expected `=>`"),
    ("rule a: (add x y) => x", "", "`;`"),
    ("// Note.\rconst A = 1;", "\r", "carriage return alone"),
    ("format F { bytes 2;", "{", "balanced braces"),
    ("rule a: (ad x y) => x;", "ad", "did you mean `add`?"),
    ("rule a: (add x) => x;", "(add x)", "`add` takes 2 arguments, found 1"),
    ("rule a: (add left y) => (SUB lefd y);", "lefd", "did you mean `left`?"),
    ("rule a: (add x y) => (ADDD x y);", "ADDD", "did you mean `ADD`?"),
    ("rule a: (add x y) => (CMP x y);", "(CMP x y)", "expected `i32`, found `flags`"),
    ("rule a: (add x y) => (MOVi y);", "y", "expected `int`, found `i32`"),
    ("rule a: (add x y) => x if y == 0;", "y", "not known during selection"),
    ("rule a: (symbol s) => (MOVi {s + 1});", "s", "not a number during selection"),
    ("rule a: (add x (f32_neg y)) => x;", "(f32_neg y)", "expected `i32`, found `f32`"),
    ("rule a: (add x (load32 p)) => x;", "(load32 p)", "can only be the root"),
    ("rule a: (add x y) => (load32 x);", "(load32 x)", "a rule cannot make it"),
    ("rule a: (load32 p) => p;", "rule a: (load32 p) => p;", "only be replaced by instructions"),
    ("rule a: (clz x) => (sext8 (ADD x x));", "rule a: (clz x) => (sext8 (ADD x x));", "cannot hold an instruction"),
    ("rule a: (icmp t x y) => (when t (CMP x y) (MOVi 1) 0);", "t", "expected `Condition`, found `IntTest`"),
    ("rule a: (clz x) => (when eq (CMP x x) (MOVi 1));", "(when eq (CMP x x) (MOVi 1))", "when the condition fails"),
    ("rule a: (clz x) => let (d, f) = (ADDS x x) in (ADC (ADDS d d) d f);",
     "rule a: (clz x) => let (d, f) = (ADDS x x) in (ADC (ADDS d d) d f);", "`ADDS` could overwrite the flags before `ADC`"),
    ("rule a requires Fasd: (add x 0) => x;", "Fasd", "did you mean `Fast`?"),
    ("rule ADD: (add x 0) => x;", "ADD", "declared twice"),
    ("const BIG = 0x1_0000_0000;", "0x1_0000_0000", "not a 32-bit number"),
    ("const A = Condition.eqq;", "eqq", "did you mean `eq`?"),
    ("fn f(x) = f(x - 1);", "f", "depends on itself"),
    ("fn f(x) = known_zeros(x);", "known_zeros(x)", "only be used in a rule"),
    ("predicate P = !P;", "P", "depends on itself"),
    ("setting self;", "self", "is reserved"),
    ("core \"c\" : \"v2\" {}", "\"v2\"", "did you mean `v1`?"),
    ("core \"c\" : \"v1\" { features Small; }", "Small", "not a feature"),
    ("regclass C = r0, s0;", "C", "one bank only"),
    ("bank B: i32 = x0..x40;", "x0..x40", "too many registers"),
    ("legal add;", "add", "not optional"),
    ("node n(a: int, b: int) -> i32;", "n", "one immediate"),
    ("node n(a: i32) -> pair = a;", "a", "expected a pair"),
    ("inst I(rd: out GRP) {}", "GRP", "did you mean `GPR`?"),
    ("inst I(rd: out GPR) {}", "I", "needs a form"),
    ("inst I(rd: GPR, rn: tied rd) {}", "rn", "a register that is written"),
    ("inst I(rd: out GPR) { form Short \"i {rd}\" = 0000 rd; }", "0000 rd", "has 7 bits, but its format has 16"),
    ("inst I(rd: out GPR) { form Short \"i {rn}\" = 0000000000000 rd; }", "{rn}", "unknown operand `rn`"),
    ("inst I(rd: out GPR, k: int) { form Short \"i\" = 0000000000000 rd; }", "0000000000000 rd", "`k` is missing from the bits"),
    ("inst I(k: int) { form Short \"i\" = k[0:15]; }", "k[0:15]", "[high:low]"),
    ("inst I(a: GPR, b: GPR) { form Short \"i\" = 0000000000 a b if a < b; }", "a < b", "cannot relate a register"),
    ("pseudo P() { cycles 300; }", "300", "more than 255"),
    ("pseudo P() { cylces 3; }", "cylces", "did you mean `cycles`?"),
    ("pseudo P() [efect] {}", "efect", "did you mean `effect`?"),
    ("pseudo P() { expands (P); }", "P", "expands to itself"),
    ("pseudo P(rd: out GPR) { expands (ADD rd rd s0); }", "s0", "a register of `Core`"),
    ("defm Binary(A, add);", "defm Binary(A, add);", "expected 3 arguments, found 2"),
    ("defm Binery(A, add, 0);", "Binery", "did you mean `Binary`?"),
    ("multiclass M() { defm M(); } defm M();", "defm M();", "use itself"),
    ("for x in [a, b] { const ${x}_one = $y; }", "$y", "unknown parameter"),
    ("for x in [ad] { rule r: ($x a b) => a; }", "$x", "in this expansion"),
    ("include \"missing.isle\";", "include \"missing.isle\";", "cannot read"),
];

fn mistakes(text: &str) -> Diagnostics {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.isle"), text).unwrap();
    match isel_dsl::check(&[Path::new("tests/toy"), folder.path()]) {
        Ok(_) => panic!("this was accepted: {text}"),
        Err(diagnostics) => diagnostics,
    }
}

#[test]
fn each_mistake_has_its_message_and_place() {
    let failures = MISTAKES.iter().filter_map(|&(text, marked, message)| {
        let found = mistakes(text);
        let (file, span) = found.sources.written(found.list[0].span.unwrap());
        let is_placed = file.path.ends_with("bad.isle") && &file.text[span.start..span.end] == marked;
        let is_right = found.list.len() == 1 && is_placed && found.to_string().contains(message);
        (!is_right).then(|| format!("{text}\nshould mark `{marked}` with `{message}`:\n{found}"))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn one_run_reports_every_mistake_and_none_that_follows_from_another() {
    let text = "\
fn broken(x) = x +;
rule uses_it: (add x (const c)) => x if broken(c);
inst I(rd: out GPR) {
  cycles = 1;
  form Short \"i {rd}\" = 0 rd;
}
rule wrong: (add x y) => (I x);
";
    for text in [text.to_owned(), format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n").replace("  ", "\t"))] {
        let found = mistakes(&text);
        let lines: Vec<usize> = found.list.iter().map(|it| found.sources.line(it.span.unwrap()).1).collect();
        assert_eq!(lines, [1, 4, 5, 7], "{found}");
    }
}

#[test]
fn a_file_cut_short_anywhere_is_checked_without_a_panic() {
    let text = std::fs::read_to_string("tests/toy/toy.isle").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut refused = 0;
    for end in (0..text.len()).step_by(41) {
        std::fs::write(folder.path().join("cut.isle"), format!("{}é", &text[..end])).unwrap();
        refused +=
            usize::from(isel_dsl::check(&[folder.path()]).is_err_and(|found| found.to_string().contains("error")));
    }
    assert_eq!(refused, text.len().div_ceil(41));
}

#[test]
fn a_missing_folder_is_the_only_mistake() {
    let found = isel_dsl::check(&["tests/nowhere"]).unwrap_err();
    assert_eq!(found.list.len(), 1);
    assert!(found.to_string().starts_with("error: cannot read `tests/nowhere`"), "{found}");
}
