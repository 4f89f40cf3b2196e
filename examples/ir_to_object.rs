//! Compiles LLVM IR text to an ELF object for a Cortex-M4, and shows its assembly.
//!
//! `cargo run --example ir_to_object -- average.o` also writes the object to that file.

use std::error::Error;

use thenar::{Module, Target};

const TEXT: &str = "
define i32 @average(i32 %a, i32 %b) nounwind {
  %common = and i32 %a, %b
  %different = xor i32 %a, %b
  %half = lshr i32 %different, 1
  %average = add i32 %common, %half
  ret i32 %average
}";

/// The object and the assembly.
fn compile() -> Result<(Vec<u8>, String), Box<dyn Error>> {
    let target = Target::new("thumbv7em-none-eabihf", "cortex-m4", "")?;
    let module = Module::parse("average.ll", TEXT)?;
    let mut object = Vec::new();
    target.compile(&module)?.write_elf(&mut object)?;
    Ok((object, target.assembly(&module)?))
}

fn main() -> Result<(), Box<dyn Error>> {
    let (object, assembly) = compile()?;
    println!("{assembly}\nThe object has {} bytes.", object.len());
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(path, object)?;
    }
    Ok(())
}

#[test]
fn the_object_defines_the_function() {
    use object::{Object, ObjectSymbol};
    let (object, assembly) = compile().unwrap();
    let file = object::File::parse(&*object).unwrap();
    assert_eq!(file.architecture(), object::Architecture::Arm);
    assert!(file.symbol_by_name("average").is_some_and(|symbol| symbol.is_definition() && symbol.size() > 0));
    assert!(assembly.contains("lsr #1"), "{assembly}");
}
