//! Removing a rule from the pattern files changes the code and not the result.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

const PROGRAM: &[u8] = b"
define i32 @low_half(i32 %x) {
  %low = and i32 %x, 65535
  ret i32 %low
}

define i32 @main() {
  %low = call i32 @low_half(i32 -32000)
  %is_right = icmp eq i32 %low, 33536
  %status = select i1 %is_right, i32 42, i32 1
  ret i32 %status
}";

fn status(name: &str, program: &[u8]) -> Option<i32> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&path, program).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    Command::new("timeout").args(["20", "qemu-riscv32"]).arg(path).status().unwrap().code()
}

#[test]
fn removing_a_rule_changes_the_code_and_not_the_result() {
    assert_eq!(without_rule::generated::TABLES.rules.len() + 1, rv32i::generated::TABLES.rules.len());
    let module = thenar_codegen::reader::read("mask.ll", PROGRAM).unwrap();
    let (with, without) = (rv32i::compile(&module).unwrap(), without_rule::compile(&module).unwrap());
    // Two shifts give way to an `and` with a constant, which itself takes two instructions.
    assert_eq!(without.len(), with.len() + 4);
    assert_eq!([status("with-rule", &with), status("without-rule", &without)], [Some(42); 2]);
}
