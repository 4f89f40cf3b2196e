//! llvm-mc as the judge of the assembler: hand-written text, in the ways that people spell it, must give the same object.

use std::fs;
use std::path::Path;
use std::process::Command;

use thenar::options::{FileType, Options};

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The code and its relocations, without the line that names the file.
fn listing(object: &Path, cpu: &str) -> Vec<String> {
    let text = output_of(Command::new("llvm-objdump-22").args(["-dr", &format!("--mcpu={cpu}")]).arg(object));
    text.lines().skip(2).map(str::to_owned).collect()
}

fn compare(file: &str, triple: &str, cpu: &str) {
    let (folder, source) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/spellings").join(file));
    let escaped = |line: &str| line.bytes().map(|byte| format!("\\{byte:02X}")).collect::<String>();
    let text = fs::read_to_string(&source).unwrap();
    let ir: String = text.lines().map(|line| format!("module asm \"{}\"\n", escaped(line))).collect();
    let module = thenar::read(file, ir.as_bytes()).unwrap();
    let compile = |file_type: FileType, name: &str| {
        let options = Options { triple: Some(triple.into()), cpu: Some(cpu.into()), file_type, ..Options::default() };
        let (mut bytes, path) = (Vec::new(), folder.path().join(name));
        thenar::compile(&module, &options, &()).unwrap_or_else(|error| panic!("{error}")).write_to(&mut bytes).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    };
    let by_llvm = |source: &Path| {
        let (flags, object) = ([format!("-triple={triple}"), format!("-mcpu={cpu}")], folder.path().join("llvm.o"));
        output_of(Command::new("llvm-mc-22").args(flags).arg("-filetype=obj").arg(source).arg("-o").arg(&object));
        listing(&object, cpu)
    };
    let wanted = by_llvm(&source);
    assert!(wanted.len() > text.lines().count() / 2, "the listing is too short");
    let object = listing(&compile(FileType::Object, "ours.o"), cpu);
    for (what, ours) in [("object", object), ("assembly", by_llvm(&compile(FileType::Assembly, "ours.s")))] {
        let differences: Vec<_> = ours.iter().zip(&wanted).filter(|(ours, wanted)| ours != wanted).take(8).collect();
        assert!(ours == wanted, "the {what} of {file} differs; ours, then llvm-mc's: {differences:#?}");
    }
}

#[test]
fn thumb1() {
    compare("thumb1.s", "thumbv6m-none-eabi", "cortex-m0");
}

#[test]
fn thumb2() {
    compare("thumb2.s", "thumbv7em-none-eabihf", "cortex-m7");
}

#[test]
fn a32() {
    compare("a32.s", "armv7a-none-eabihf", "cortex-a15");
}
