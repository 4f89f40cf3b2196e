//! What `isel check` finds in patterns that compile.

use std::path::Path;

/// A file to add to the toy target, the start of the text that the caret is under, and a part of the report.
#[rustfmt::skip]
const FINDINGS: &[(&str, &str, &str)] = &[
    ("rule a: (and x y) => x;", "y", "`y` is never used"),
    ("rule a: (and x y) => let (d, f) = (ADDS x y) in d;", "f", "`f` is never used"),
    ("fn f(x, y) = x;", "y", "start its name with `_`"),
    ("inst I(k: int) { form Short \"i {k}\" = 11111111 k[7:0] where h = k; }", "h", "`h` is never used"),
    ("inst I(rd: out GPR, k: int) { form Short \"i {rd}\" = 11111 rd k[7:0]; }", "form", "add `{k}`"),
    ("inst I() { form Short \"i\" = 111111111111 cond; }", "form", "`cond` is in the bits but missing"),
    ("inst I(k: int) { form Short \"i {k}\" = 0000100 k[8:0]; }", "form", "`I` and `ADDS` both encode 0x0800"),
    ("inst I(a: GPR, k: int) { form Short \"cmp {a}, {k}\" = 0001000000 a k[2:0]; }", "form", "`aliases CMP;`"),
    ("predicate P = HasDivide && !HasMultiply;", "P", "no core satisfies `P`"),
    ("setting S; assume !S || Small; predicate P = S && !Small;", "P", "no core satisfies `P`"),
    ("inst I() requires Fast && Small { form Short \"i\" = 1111111111111111; }", "form", "no core satisfies"),
    ("rule a requires Small: (mul x y) => (ADD x y);", "rule", "can never fire: no core has"),
    ("rule a: (and x (const c)) => x if c == 1 && LIMIT < 2;", "rule", "always false"),
    ("rule a: (and x y) => (ADD (SUB x y) (MOVi 1001));", "rule", "no form of `MOVi`"),
    ("rule a: (and (add 0 x) y) => (ADD x y);", "rule", "`add_zero` replaces what it matches"),
    ("node n(a: i32) -> i32 [optional]; legal n if HasMultiply; rule a requires HasDivide: (n x) => (ADD x x);",
     "n", "`v1` cannot select `(n ...)` of type `i32`"),
    ("node n(k: int) -> i32 [optional]; legal n if Fast; rule a: (n k) => (MOVi k);", "n", "cannot select `(n 0x"),
];

/// Near misses of those.
#[rustfmt::skip]
const ACCEPTED: &[&str] = &[
    "rule a: (and x _) => x;",
    "for (name, right) in [(a, x), (b, y)] { rule $name: (or x y) => (ADD $right $right); }",
    "inst I(k: int) { form Short \"i {k}\" = 0000100 k[8:0]; aliases ADDS; }",
    "inst I(a: GPR, b: GPR) { form Short \"cmp {a}, {b}\" = 0001000000 a b; }",
    "inst I(a: GPR) { form Short \"i {a}\" = 0001000000 111 a; }",
    "inst I() requires Small { form Short \"i\" = 1111111111111111; } inst J() requires Fast { form Short \"j\" = 1111111111111111; }",
    "node n(a: i32) -> i32 [optional]; legal n if Fast; rule a: (n x) => (add x x);",
];

/// The findings in `text`, each as the text that it marks, and the whole report. The toy target has some of its own.
fn findings(text: &str) -> (Vec<String>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("new.isle"), text).unwrap();
    let paths = [Path::new("tests/toy"), folder.path()];
    isel_dsl::check(&paths).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    let mut found = isel_dsl::lint(&paths).unwrap_err();
    let is_new = |span| found.sources.written(span).0.path.ends_with("new.isle");
    found.list.retain(|it| it.span.into_iter().chain(it.related.map(|it| it.0)).any(is_new));
    assert!(found.list.iter().all(|it| it.help.is_some()), "{found}");
    let marked = found.list.iter().map(|it| found.sources.written(it.span.unwrap()));
    (marked.map(|(file, span)| file.text[span.start..span.end].to_owned()).collect(), found.to_string())
}

#[test]
fn each_finding_has_its_place_and_a_suggestion() {
    for &(text, marked, message) in FINDINGS {
        let (places, report) = findings(text);
        assert!(places.len() == 1 && places[0].starts_with(marked) && report.contains(message), "{text}\n{report}");
    }
}

#[test]
fn near_misses_are_accepted() {
    for text in ACCEPTED {
        assert_eq!(findings(text).1, "", "{text}");
    }
}

#[test]
fn a_generic_node_without_a_rule_is_found() {
    let report = isel_dsl::lint(&["tests/toy"]).unwrap_err().to_string();
    assert!(report.contains("`big` cannot select `(xor ...)`") && !report.contains("`(sub ...)`"), "{report}");
}
