//! Takes a function through the stages, and selects an expression under two cost functions.

use std::error::Error;
use std::fmt::Write;

use thenar::{Expression, Module, Target};

const TEXT: &str = "
define i32 @scaled(ptr %table, i32 %index) nounwind {
  %address = getelementptr i32, ptr %table, i32 %index
  %entry = load i32, ptr %address
  %scaled = mul i32 %entry, 9
  ret i32 %scaled
}";

fn report() -> Result<String, Box<dyn Error>> {
    let (target, module) = (Target::new("thumbv7m-none-eabi", "cortex-m3", "")?, Module::parse("scaled.ll", TEXT)?);
    let mut out = String::new();

    let selected = target.select(&module, "scaled")?;
    writeln!(out, "UseMovt: {:?}", selected.subtarget().predicate("UseMovt"))?;
    for instruction in selected.instructions() {
        let rule = instruction.rule().map(|rule| format!("{} at {}:{}", rule.name(), rule.file(), rule.line()));
        writeln!(out, "{instruction:<56} {}", rule.unwrap_or_default())?;
    }
    let allocated = selected.allocate()?;
    writeln!(out, "\n{allocated}")?;
    let expanded = allocated.expand()?;
    writeln!(out, "{expanded}")?;
    writeln!(out, "{:02x?}\n", expanded.lay_out()?.bytes())?;

    let expression: Expression = "(add (mul a b) c)".parse()?;
    let names = |target: &Target| -> Result<Vec<_>, thenar::Error> {
        Ok(target.select_expression(&expression)?.iter().map(|it| it.opcode().name()).collect())
    };
    writeln!(out, "by Thenar's costs: {:?}", names(&target)?)?;
    let target = target.with_costs(|opcode| if opcode.name() == "MLA" { 10 } else { 1 });
    writeln!(out, "with a slow MLA: {:?}", names(&target)?)?;
    Ok(out)
}

fn main() -> Result<(), Box<dyn Error>> {
    print!("{}", report()?);
    Ok(())
}

#[test]
fn the_report_names_rules_and_follows_the_costs() {
    let report = report().unwrap();
    for expected in ["UseMovt: Some(true)", "at patterns/memory.isle:", "costs: [\"MLA\"]", "MLA: [\"MUL\", \"ADDrr\"]"]
    {
        assert!(report.contains(expected), "{expected} is not in\n{report}");
    }
}
