//! Linking in memory, judged by running the result and by lld.

use std::process::Command;

use thenar::options::{Options, RelocationModel};
use thenar::{Code, LinkError, LiveLocation, Module, Place, Reference, Target};

use crate::emulator::Emulator;
use crate::{ADDRESS, ARM, THUMB, numbers, options, target};

const M0: &str = "thumbv6m-none-eabi";

fn function(target: &Target, text: &str, name: &str) -> Code {
    target.compile_function(&Module::parse("test.ll", text).unwrap(), name).unwrap()
}

fn module(target: &Target, text: &str) -> Result<Code, thenar::Error> {
    target.compile(&Module::parse("test.ll", text)?)?.to_code()
}

const CALLS: &str = "
declare void @print(i32)
declare extern_weak void @missing()
define i32 @mix(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e) nounwind {
  %ab = sub i32 %a, %b
  %cd = mul i32 %c, %d
  %abcd = add i32 %ab, %cd
  %all = add i32 %abcd, %e
  ret i32 %all
}
define void @main() nounwind {
  %first = call i32 @mix(i32 9, i32 2, i32 10, i32 30, i32 4000)
  call void @missing()
  call void @print(i32 %first)
  tail call void @print(i32 ptrtoint (ptr @missing to i32))
  ret void
}";

#[test]
fn calls_reach_either_instruction_set_near_and_far() {
    // The emulator's own functions are at 0x3000_0000.
    let places =
        [(ADDRESS, ADDRESS + 0x7000), (ADDRESS, 0x2abc_def0), (0x2ff0_0000, 0x2f70_0000), (0x2ff0_0000, ADDRESS)];
    for (from, to) in [(ARM, ARM), (ARM, THUMB), (THUMB, ARM), (THUMB, THUMB), (M0, THUMB)] {
        let (main, mix) = (function(&target(from, ""), CALLS, "main"), function(&target(to, ""), CALLS, "mix"));
        let emulator = Emulator::new(to).unwrap();
        for (main_address, mix_address) in places {
            let mix = mix.link(mix_address, |_| None).unwrap();
            let image = main.link(main_address, |name| mix.symbol(name).or(emulator.symbol(name))).unwrap();
            assert!(image.code().len() <= main.max_linked_size());
            let all_near = mix_address.abs_diff(emulator.symbol("print").unwrap()) < 1 << 24;
            assert_eq!(image.code().len() == main.bytes().len(), all_near && (from == to || from == M0));
            let printed = numbers(&emulator.run(&[&image, &mix]).unwrap());
            assert_eq!(printed, [4307, 0], "{from} at {main_address:#x} to {to} at {mix_address:#x}");
        }
    }
}

const DATA: &str = r#"
@table = internal constant [3 x i32] [i32 11, i32 22, i32 33]
@state = global [2 x i32] [i32 100, i32 200]
@zero = common global i32 0
@outside = external global i32
declare void @print(i32)
define internal void @show(ptr %address) nounwind noinline {
  %value = load volatile i32, ptr %address
  call void @print(i32 %value)
  ret void
}
define void @main() nounwind {
  call void asm sideeffect "mov r9, $0", "r"(i32 305418240)
  call void @show(ptr getelementptr (i8, ptr @table, i32 8))
  call void @show(ptr getelementptr (i8, ptr @state, i32 4))
  store i32 7, ptr @zero
  call void @show(ptr @zero)
  call void @show(ptr @outside)
  ret void
}"#;

#[test]
fn addresses_under_each_relocation_model() {
    use RelocationModel::*;
    let emulator = Emulator::new(THUMB).unwrap();
    let outside = module(&target(THUMB, ""), "@outside = global i32 55").unwrap().link(0x2089_abc0, |_| None).unwrap();
    for triple in [ARM, THUMB, M0] {
        for (relocation_model, features) in [(Static, ""), (Static, "+execute-only"), (Pic, ""), (RopiRwpi, "")] {
            // Only `rwpi` keeps r9, and the emulator's start needs none of its registers back.
            let options = Options { relocation_model, features: features.into(), ..options(triple, "") };
            let code = module(&Target::with_options(options).unwrap(), DATA).unwrap();
            let image = code.link_apart(0x10_ff80, 0x1234_5000, |name| outside.symbol(name).or(emulator.symbol(name)));
            let printed = numbers(&emulator.run(&[&image.unwrap(), &outside]).unwrap());
            assert_eq!(printed, [33, 200, 7, 55], "{triple} {relocation_model:?} {features}");
        }
    }
}

/// With one section, and no need of a veneer, the two linkers have no choice to make.
#[test]
fn the_bytes_are_those_of_lld() {
    let text = r#"
      module asm ".thumb; b.w thumb; beq.w thumb; bl arm; blx thumb; bl thumb + 8"
      module asm ".balign 4; .arm; b arm; bleq arm; bl thumb; blx arm; .word thumb - ."
      @variable = external global [100 x i8]
      define ptr @address() nounwind { ret ptr getelementptr (i8, ptr @variable, i32 90) }"#;
    let symbols = [("thumb", 0x9_0001), ("arm", 0x80_0000), ("variable", 0xfedc_ffc0), ("near", ADDRESS - 31)];
    let short = r#"module asm "b near; beq near; bl thumb""#;
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, target: &Target, text: &str| {
        let (module, file) = (Module::parse(name, text).unwrap(), std::fs::File::create(folder.path().join(name)));
        target.compile(&module).unwrap().write_elf(file.unwrap()).unwrap();
    };
    let define = |(name, value): &(&str, u32)| {
        let kind = if *name == "variable" { "object" } else { "function" };
        format!("module asm \".globl {name}; .type {name}, %{kind}; .set {name}, {value}\"\n")
    };
    for (triple, text) in [("armv7-none-eabi", text), ("thumbv7-none-eabi", text), (M0, short)] {
        let target = target(triple, "");
        write("code.o", &target, text);
        write("symbols.o", &target, &symbols.iter().map(define).collect::<String>());
        let mut lld = Command::new("ld.lld-22");
        lld.args(["code.o", "symbols.o", "--oformat=binary", "-e0", "--image-base=0", "-o", "linked"]);
        let output = lld.arg(format!("-Ttext={ADDRESS:#x}")).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let resolve = |name: &str| symbols.iter().find(|symbol| symbol.0 == name).map(|symbol| symbol.1);
        let image = module(&target, text).unwrap().link(ADDRESS, resolve).unwrap();
        assert_eq!(image.code(), std::fs::read(folder.path().join("linked")).unwrap());
    }
}

#[test]
fn every_call_has_its_return_address() {
    let text = r#"
      declare void @print(i32)
      declare ptr @llvm.returnaddress(i32)
      declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
      @pointer = global ptr @report
      define void @report() nounwind noinline {
        %address = call ptr @llvm.returnaddress(i32 0)
        %number = ptrtoint ptr %address to i32
        call void @print(i32 %number)
        ret void
      }
      define void @main() nounwind {
        %slot = alloca i32
        call void @report()
        %callee = load volatile ptr, ptr @pointer
        call void %callee()
        call void asm sideeffect "nop; bl report; nop", "~{r0},~{r1},~{r2},~{r3},~{r12},~{lr},~{cc}"()
        call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 7, i32 12, ptr @report, i32 0, ptr %slot, i32 -3)
        ret void
      }"#;
    let emulator = Emulator::new(THUMB).unwrap();
    for triple in [ARM, THUMB, M0] {
        let target = target(triple, "");
        let (whole, main) = (module(&target, text).unwrap(), function(&target, text, "main"));
        let whole_image = whole.link(0x20_0000, |name| emulator.symbol(name)).unwrap();
        let main_image = main.link(ADDRESS, |name| whole_image.symbol(name)).unwrap();
        // In the module, the first call is that of `print`.
        for (code, images, skipped) in [(&whole, &[&whole_image][..], 1), (&main, &[&main_image, &whole_image], 0)] {
            let address = |offset: &u32| images[0].code_address() + offset + u32::from(triple != ARM);
            let expected: Vec<u32> = code.return_addresses()[skipped..].iter().map(address).collect();
            assert_eq!(numbers(&emulator.run(images).unwrap()), expected, "{triple}");
            let [map] = &code.stack_maps().collect::<Vec<_>>()[..] else { panic!("there is one map") };
            assert_eq!((map.id, map.return_address), (7, code.return_addresses().last().copied()));
            assert!(matches!(map.locations[..], [LiveLocation::Address { .. }, LiveLocation::Constant(-3)]));
        }
    }
}

#[test]
fn relocations_name_their_symbols_and_the_callback_is_asked_once() {
    let text = "define i32 @f(i32 %a, i32 %b) nounwind { %q = udiv i32 %a, %b %r = udiv i32 %q, %b ret i32 %r }";
    let code = function(&target(M0, ""), text, "f");
    let divide = Reference::External { name: "__aeabi_uidiv".into(), weak: false };
    for (relocation, offset) in code.relocations().iter().zip(code.return_addresses()) {
        assert_eq!((relocation.at, relocation.kind, &relocation.target), (Place::Code(offset - 4), 10, &divide));
    }
    let mut asked = 0;
    let image = code.link(ADDRESS, |_| (asked += 1, Some(0x4000_0001)).1).unwrap();
    assert_eq!((code.relocations().len(), asked), (2, 1));
    assert!(image.code().len() < code.max_linked_size(), "both calls share one veneer");
}

#[test]
fn unwinding_tables_follow_their_code() {
    let text = "declare void @g()\n define void @f() { call void @g() call void @g() ret void }";
    let target = target(THUMB, "");
    for code in [function(&target, text, "f"), module(&target, text).unwrap()] {
        let image = code.link(ADDRESS, |name| (name == "g").then_some(ADDRESS + 0x101)).unwrap();
        let (_, index) = image.sections().find(|section| section.0 == ".ARM.exidx").unwrap();
        let word = u32::from_le_bytes(*image.code()[(index.start - ADDRESS) as usize..].first_chunk().unwrap());
        assert_eq!((index.len(), word), (8, ADDRESS.wrapping_sub(index.start) & 0x7fff_ffff));
    }
}

#[test]
fn what_cannot_be_linked_is_an_error() {
    let (m0, thumb) = (target(M0, ""), target(THUMB, ""));
    let main = function(&m0, CALLS, "main");
    assert_eq!(main.link(ADDRESS, |_| None), Err(LinkError::Undefined("mix".into())));
    assert_eq!(main.link(ADDRESS + 2, |_| Some(1)), Err(LinkError::Misaligned { address: ADDRESS + 2, align: 4 }));
    assert_eq!(main.link(ADDRESS, |_| Some(0x2000)), Err(LinkError::NotCode(0x2000)));
    assert_eq!(main.link(u32::MAX - 7, |_| Some(1)), Err(LinkError::NoRoom));
    assert_eq!(module(&thumb, DATA).unwrap().link_apart(ADDRESS, ADDRESS + 8, |_| Some(1)), Err(LinkError::NoRoom));
    let short = module(&thumb, r#"module asm ".short far""#).unwrap();
    assert_eq!(short.link(ADDRESS, |_| Some(0xfedc)).unwrap().code(), [0xdc, 0xfe]);
    assert_eq!(short.link(ADDRESS, |_| Some(1 << 16)), Err(LinkError::OutOfRange { at: ADDRESS, target: 1 << 16 }));

    let text = "@own = thread_local global i32 1\n define ptr @f() nounwind { ret ptr @own }";
    assert!(module(&thumb, text).unwrap_err().message().contains("thread-local"));
    assert!(matches!(function(&thumb, text, "f").link(ADDRESS, |_| Some(1)), Err(LinkError::Unsupported(_))));
    let text =
        r#"define void @f() { call void asm sideeffect ".pushsection .data; .word 1; .popsection", ""() ret void }"#;
    let error = thumb.compile_function(&Module::parse("f.ll", text).unwrap(), "f").unwrap_err();
    assert!(error.to_string().starts_with("f.ll:1:") && error.message().contains("compile its module"), "{error}");
}
