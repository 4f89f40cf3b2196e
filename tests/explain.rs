//! `-explain` as text.

use std::io::Write;
use std::process::{Command, Output, Stdio};

const INPUT: &str = r#"
define i32 @other() { ret i32 0 }
define i32 @"a b"(i32 %x, i32 %y) {
  %scaled = mul i32 %y, 8
  %sum = add i32 %x, %scaled
  %far = add i32 %sum, 70000
  ret i32 %far
}
"#;

fn thenar(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_thenar"));
    command.arg("-mtriple=thumbv7m-none-eabi").args(arguments);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(INPUT.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn it_names_the_winner_the_losers_and_each_kind_of_obstacle() {
    let output = thenar(&["--explain=a b"]);
    assert_eq!(output.stdout, thenar(&[]).stdout, "explaining changes no code");
    let text = String::from_utf8(output.stderr).unwrap();
    let lines = [
        &["input", "%sum = add i32 %x, %scaled"][..],
        &["chosen", "ADDrlsl (patterns/", "cost"],
        &["lost", "ADDrr (patterns/arithmetic.isle:", "cost"],
        &["stopped", "add_two_bytes", "requires IsThumb1"],
        &["stopped", "ADDri ", "no form here takes its immediates"],
        &["stopped", "` is false"],
        &["1 x mul_power_of_two (<prelude>/algebra.isle:"],
    ];
    for parts in lines {
        assert!(text.lines().any(|line| parts.iter().all(|part| line.contains(part))), "{parts:?} in\n{text}");
    }
    let line: usize =
        text.split("ADDrr (patterns/arithmetic.isle:").nth(1).unwrap().split(')').next().unwrap().parse().unwrap();
    let file = std::fs::read_to_string("patterns/arithmetic.isle").unwrap();
    assert!(file.lines().nth(line - 1).unwrap().starts_with("inst ADDrr"));
}

#[test]
fn an_unknown_function_is_an_error() {
    let output = thenar(&["-explain", "missing"]);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "error: <stdin> defines no function `missing`\n");
    assert!(!output.status.success() && output.stdout.is_empty());
}
