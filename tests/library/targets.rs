//! Targets, the stages, expressions and costs.

use std::sync::{Arc, Mutex};

use thenar::builder::{BuildError, Linkage, Signature, Type};
use thenar::options::Options;
use thenar::{Code, Expression, Goal, Image, LinkError, Module, Observer, Target};

use crate::{THUMB, options, target};

const M3: &str = "thumbv7m-none-eabi";
const TEXT: &str = r#"
@g = external global i32
define ptr @quick() nounwind { ret ptr @g }
define ptr @small() nounwind minsize { ret ptr @g }
define i32 @old(i32 %a, i32 %b) nounwind "target-cpu"="cortex-m0" { %q = udiv i32 %a, %b ret i32 %q }
define i32 @new(i32 %a, i32 %b) nounwind { %q = udiv i32 %a, %b ret i32 %q }
define void @guarded() "sign-return-address"="all" { ret void }
define i32 @wrong() {
  ret i64 0
}"#;

fn selected(target: &Target, expression: &str) -> Vec<&'static str> {
    let chosen = target.select_expression(&expression.parse().unwrap()).unwrap();
    chosen.iter().map(|it| it.opcode().name()).collect()
}

#[test]
fn mistakes_in_a_target_are_errors() {
    for (triple, core, features, word) in [
        ("x86_64-linux-gnu", "", "", "x86_64"),
        (M3, "z80", "", "z80"),
        (M3, "", "+wings", "wings"),
        ("arm", "", "", "core"),
    ] {
        assert!(Target::new(triple, core, features).unwrap_err().message().contains(word));
    }
    assert!(Target::with_options(Options::default()).unwrap_err().message().contains("triple"));
}

#[test]
fn subtargets_answer_predicates() {
    let holds = |triple, features, goal, name| {
        Target::new(triple, "", features).unwrap().subtarget(goal).unwrap().predicate(name)
    };
    assert_eq!(holds(M3, "", Goal::Speed, "UseMovt"), Some(true));
    assert_eq!(holds(M3, "", Goal::Size, "UseMovt"), Some(false));
    assert_eq!(holds(M3, "+execute-only", Goal::Size, "UseMovt"), Some(true));
    assert_eq!(holds("thumbv6m-none-eabi", "", Goal::Speed, "UseMovt"), Some(false));
    assert_eq!(holds(M3, "", Goal::Speed, "HasWings"), None);
}

#[test]
fn each_function_has_its_own_subtarget_on_any_thread() {
    fn shared<T: Send + Sync>() {}
    shared::<(Target, Module<'_>, Code, Image, Expression, thenar::Error, BuildError, LinkError)>();

    let (target, module) = (target(M3, "cortex-m3"), Module::parse("test.ll", TEXT).unwrap());
    let compile =
        |target: &Target| ["small", "quick", "old", "new"].map(|name| target.compile_function(&module, name).unwrap());
    let results =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(|| compile(&target))).map(|it| it.join().unwrap()));
    let alone = compile(&crate::target(M3, "cortex-m3"));
    assert!(results.iter().all(|result| *result == alone));
    // A literal, `movw` and `movt`, a call of the library, and `udiv`.
    assert_eq!(alone.map(|code| code.relocations().len()), [1, 2, 1, 0]);
    assert_eq!(target.select(&module, "old").unwrap().subtarget().core_name(), "cortex-m0");
}

#[test]
fn errors_have_their_places() {
    let (target, module) = (target(M3, ""), Module::parse("test.ll", TEXT).unwrap());
    let error = |name| target.compile_function(&module, name).unwrap_err();
    assert_eq!(error("wrong").location().map(|place| place.line), Some(9));
    assert_eq!(error("guarded").location().map(|place| place.line), Some(7));
    assert_eq!(error("g").message(), "the module defines no function `g`");
    assert!(target.compile(&module).is_err() && target.assembly(&module).is_err());
}

#[test]
fn the_stages_show_rules_registers_and_expansions() {
    let (target, module) = (target(M3, ""), Module::parse("test.ll", TEXT).unwrap());
    let selected = target.select(&module, "quick").unwrap();
    let address = selected.instructions().find(|it| it.opcode().name() == "MOVaddress").unwrap();
    let rule = address.rule().unwrap();
    let declaration =
        std::fs::read_to_string(rule.file()).unwrap().lines().nth(rule.line() as usize - 1).map(str::to_owned);
    assert!(declaration.unwrap().starts_with(&format!("rule {} ", rule.name())));
    assert!(address.opcode().is_pseudo() && address.operands().next().unwrap().1.starts_with('%'));

    let allocated = selected.allocate().unwrap();
    assert!(allocated.instructions().next().unwrap().operands().eq([("rd", "r0"), ("target", "@g")]));
    assert!(allocated.to_string().starts_with("machine @quick after regalloc"));
    let expanded = allocated.expand().unwrap();
    assert!(expanded.instructions().map(|it| it.opcode().name()).eq(["MOVW_symbol", "MOVT_symbol", "RET"]));
    assert_eq!(expanded.lay_out().unwrap(), target.compile_function(&module, "quick").unwrap());
}

#[test]
fn expressions_follow_the_core_and_the_costs() {
    let (m3, m0) = (target(M3, ""), target("thumbv6m-none-eabi", ""));
    assert_eq!(selected(&m3, "(sub c (mul a b))"), ["MLS"]);
    assert_eq!(selected(&m0, "(sub c (mul a b))"), ["MUL", "SUBrr"]);
    assert_eq!(selected(&m3, "(and (lshr x 4) 0xfff)"), ["UBFX"]);
    assert!(selected(&m3, "(sub (add a b) b)").is_empty());

    let averse =
        m3.with_costs(|opcode| if matches!(opcode.name(), "MLS" | "UBFX") { u16::MAX } else { opcode.cycles() });
    assert_eq!(selected(&averse, "(sub c (mul a b))"), ["MUL", "SUBrr"]);
    let text = "define i32 @f(i32 %x) { %y = lshr i32 %x, 4 %z = and i32 %y, 4095 ret i32 %z }";
    assert!(!averse.assembly(&Module::parse("f.ll", text).unwrap()).unwrap().contains("ubfx"));
}

#[test]
fn malformed_expressions_are_errors() {
    let deep = "(add 1 ".repeat(100_000);
    for text in
        ["", "(", ")", "()", "(add a)", "(add a b c)", "(add a b) c", "(fadd a b)", "(add a 0x100000000)", "1x", &deep]
    {
        assert!(text.parse::<Expression>().is_err(), "{text}");
    }
}

#[test]
fn a_body_can_be_replaced_and_linkage_reaches_the_output() {
    let (target, mut module) = (target(THUMB, ""), Module::new());
    for (number, linkage, directive) in
        [(1, Linkage::Weak, Some(".weak")), (2, Linkage::Internal, None), (3, Linkage::External, Some(".globl"))]
    {
        let mut f = module.define_function("f", &Signature::new([], Type::I32)).unwrap();
        f.set_linkage(linkage);
        f.ret(f.i32(number));
        let function = f.finish().unwrap();
        let assembly = target.assembly(&module).unwrap();
        assert!(assembly.contains(&format!("r0, #{number}")));
        assert_eq!([".weak", ".globl"].into_iter().find(|it| assembly.contains(it)), directive);
        module.discard_body(function).unwrap();
        assert!(target.compile_function(&module, "f").is_err());
    }
}

#[test]
fn an_observer_sees_the_passes() {
    #[derive(Default)]
    struct Passes(Mutex<Vec<&'static str>>);
    impl Observer for Passes {
        fn printed(&self, pass: &'static str, _function: &str, _text: &str) {
            self.0.lock().unwrap().push(pass);
        }
    }
    let (passes, options) = (Arc::new(Passes::default()), Options { print_after_all: true, ..options(M3, "") });
    let target = Target::with_options(options).unwrap().with_observer(passes.clone());
    target.compile_function(&Module::parse("test.ll", TEXT).unwrap(), "new").unwrap();
    assert!(passes.0.lock().unwrap().contains(&"regalloc"));
}
