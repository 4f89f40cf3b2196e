//! The formatter.

use isel_dsl::format;

const TIDY: &str = r#"// A  comment ( stays.

/// So does documentation.
multiclass M(Name, extra) {
  inst ${Name}ri(rd: out GPR, imm: int) [load] { // here too
    form F "a  {rd} // \" b" = 01 rd[2:0] imm[7:0]
      if imm != 0;
    $extra
    use C(, [], a, );
  }
}

enum E {
  a,
  b = 2 "b",
}

rule r: (add x (const c)) =>
  (SUB x {-c});
"#;

#[test]
fn untidy_spellings_give_one_text() {
    let untidy = [
        TIDY.to_owned(),
        TIDY.lines().map(|line| format!("\t{}  \n", line.trim())).collect(),
        format!("\u{feff}\n\n{}", TIDY.replace("\n\n", "\n\n\n\n").trim_end()),
        TIDY.replace(" =>", "=>").replace("(add x", "( add   x").replace(", imm", " ,imm").replace("E {", "E{\n"),
    ];
    for text in untidy {
        assert_eq!(format::text(&text).unwrap(), TIDY, "{text}");
    }
    assert_eq!(format::text(&TIDY.replace('\n', " \r\n")).unwrap(), TIDY.replace('\n', "\r\n"));
}

#[test]
fn formatting_keeps_every_token_and_settles_at_once() {
    let toy = std::fs::read_to_string("tests/toy/toy.isle").unwrap().replace(") ", ")\n").replace("; ", " ;");
    let once = format::text(&toy).unwrap();
    let solid = |text: &str| text.replace(char::is_whitespace, "");
    assert_eq!((solid(&once), format::text(&once).unwrap()), (solid(&toy), once.clone()));
}

#[test]
fn files_are_checked_then_written_and_a_malformed_one_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("é.isle");
    std::fs::write(&path, "const A = 1;\nconst B=2;").unwrap();
    assert!(format::files(&[&path], true).unwrap_err().to_string().contains("é.isle:2:8"));
    format::files(&[folder.path()], false).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "const A = 1;\nconst B = 2;\n");
    format::files(&[&path], true).unwrap();
    for (text, message) in [
        ("fn f(x = 1;", "not closed"),
        ("a)", "closes nothing"),
        ("// a\rb", "carriage return"),
        ("core \"a;", "string is not closed"),
    ] {
        std::fs::write(&path, text).unwrap();
        assert!(format::files(&[&path], false).unwrap_err().to_string().contains(message));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
    }
}
