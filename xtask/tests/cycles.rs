//! The benchmark's cycle model, on a loop whose cycles can be counted on paper.

use std::path::Path;

use xtask::Result;
use xtask::bench::profile::{self, Profile};
use xtask::shell::Shell;
use xtask::target::Target;
use xtask::toolchain::{self, Linker};

const PROGRAM: &str = "
  .syntax unified; .thumb; .global main; .type main, %function
main:
  push {r4, lr}      @ 3
  movs r0, #10       @ 1
1:
  ldr r1, [sp]       @ 2
  ldr r2, [sp, #4]   @ 1, after an independent load
  subs r0, #1        @ 1
  bne 1b             @ 1, and 2 more if taken
  pop {r4, pc}       @ 3 and 2
  .size main, . - main
";

#[test]
fn each_instruction_gets_its_runs_and_cycles() -> Result {
    let mut shell = Shell::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cycles"))?;
    let (target, source) = (Target::named("m4").ok_or("no m4")?, shell.write("loop.s", PROGRAM)?);
    let object = toolchain::gcc_object(&mut shell, target, "O2", &source)?;
    let program = toolchain::link(&mut shell, target, Linker::Gnu, &[object], &[])?;
    let plugin = profile::plugin(&mut shell)?;
    let (profile, _) = Profile::of_run(&mut shell, target, &plugin, &program)?;
    let counts = profile.ranges("main").flat_map(|range| profile.counts.range(range));
    let counts: Vec<_> = counts.map(|(_, count)| (count.runs, count.cycles)).collect();
    assert_eq!(counts, [(1, 3), (1, 1), (10, 20), (10, 10), (10, 10), (10, 28), (1, 5)]);
    assert_eq!((profile.bytes_of("main"), profile.cycles_in("main")), (14, 77));
    Ok(())
}
