//! Runs the `test` blocks of the pattern files, and checks that tests select nearly every rule.

use isel_dsl::testing::{self, Target};
use thenar::frame::Frame;
use thenar::generated::{TABLES, opcode, predicate, reg};
use thenar::options::Options;
use thenar::subtarget::{Subtarget, SubtargetKey};
use thenar::triple::Triple;
use thenar::{expand, finish};
use thenar_codegen::mir::{self, PhysReg};
use thenar_codegen::tables::{Goal, Machine, Predicates};
use thenar_codegen::{Effort, regalloc};

const LEAST_PERCENT: f64 = 95.0;

struct Arm;

impl Target for Arm {
    fn machine(&self, predicates: Predicates) -> Machine {
        let goal = match (predicates.has(predicate::OptMinSize), predicates.has(predicate::OptSize)) {
            (true, _) => Goal::Size,
            (false, true) => Goal::Balance,
            (false, false) => Goal::Speed,
        };
        Machine::new(&TABLES, predicates, goal, TABLES.register(reg::sp).units | TABLES.register(reg::pc).units)
    }

    fn argument_registers(&self) -> Vec<PhysReg> {
        [reg::r0, reg::s0, reg::d3].iter().flat_map(|first| (first.0..first.0 + 6).map(PhysReg)).collect()
    }

    fn finish(&self, function: mir::Function, machine: Machine, core: &str) -> Result<(), String> {
        encode(function, machine, core).map_err(|error| error.to_string())
    }
}

fn encode(mut function: mir::Function, machine: Machine, core: &str) -> Result<(), thenar::Error> {
    let (module, options) = (thenar::read("rule.ll", b"define void @f() nounwind { ret void }")?, Options::default());
    let global = module.find("f").expect("it is defined");
    let core = TABLES.cores.iter().chain(TABLES.architectures).find(|it| it.name == core).expect("it is declared");
    let any = Subtarget::new(Triple::parse("thumbv7m-none-eabi")?, SubtargetKey::default(), &options)?;
    let subtarget = Subtarget { machine, core, ..any };
    let mut frame = Frame::plan(&function, &subtarget, &module, global, &options);
    let settings = regalloc::Settings { effort: Effort::Full, check: true };
    regalloc::allocate(&mut function, &subtarget.machine, &frame, &settings)
        .map_err(|it| thenar::Error::new(it.message))?;
    if function.blocks.iter().flat_map(|block| &block.insts).any(|inst| inst.opcode == opcode::EMBEDDED) {
        // Inline assembly has no encoding but that of its text, which a pattern does not have.
        return Ok(());
    }
    frame.insert(&mut function)?;
    expand::expand_pseudos(&mut function, &subtarget);
    finish::assemble(finish::linearise(function, &subtarget)?, &subtarget, &module, global, true).map(drop)
}

fn model() -> isel_dsl::model::Model {
    isel_dsl::check(&["patterns"]).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

#[test]
fn test_blocks_give_their_instructions() {
    let model = model();
    assert!(!model.tests.is_empty());
    testing::run(&model, &Arm).unwrap_or_else(|report| panic!("\n{report}"));
}

#[test]
fn coverage_of_the_rules() {
    let model = model();
    let coverage = testing::coverage(&model, &Arm);
    println!("{coverage}");
    assert!(coverage.failures.is_empty() && coverage.percent() >= LEAST_PERCENT, "see the report above");
}
