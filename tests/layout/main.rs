//! The frame and the layout alone, on random allocated functions. Each function's text must assemble to its bytes, and
//! under QEMU it must give its result, keep the callee-saved registers and call with an aligned stack.

mod limits;
mod program;

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use program::{Program, Random, STEPS};
use thenar::finish;
use thenar::frame::Frame;
use thenar::generated::predicate;
use thenar::options::{FramePointer, Options};
use thenar::subtarget::{Subtarget, SubtargetKey};
use thenar::triple::Triple;
use thenar_codegen::ir::{Global, GlobalId, GlobalKind, Module, Type, Variable};

/// At most 254, as the exit status names the one that fails.
const FUNCTIONS: u64 = 60;
const DATUM: u32 = 0x1234_5678;

/// How a program starts and exits with the status in r0, and the commands that link and run it.
struct Runner {
    start: &'static str,
    exit: &'static str,
    link: &'static [&'static str],
    run: &'static [&'static str],
}

/// A process on a core that has every instruction but the low-overhead loops.
const PROCESS: Runner =
    Runner { start: "", exit: "mov r7, #1\nsvc #0\n", link: &[], run: &["qemu-arm", "-cpu", "cortex-a15", "main"] };

/// A Cortex-M55 board. The program turns on the floating-point unit, and exits by semihosting.
const BOARD: Runner = Runner {
    start: ".section .vectors, \"a\"\n.long 0x70000000, _start\n.text\n\
            movw r0, #0xed88\nmovt r0, #0xe000\nmov r1, #0xf00000\nstr r1, [r0]\nisb\n",
    exit: "mov r1, r0\nmovw r0, #0x26\nmovt r0, #2\npush {r0, r1}\nmov r1, sp\nmov r0, #0x20\nbkpt #0xab\n",
    link: &[
        "--image-base=0",
        "--nmagic",
        "--section-start=.vectors=0",
        "-Ttext=0x60000000",
        "--section-start=.ARM.exidx=0x68000000",
        "--section-start=.ARM.extab=0x69000000",
    ],
    run: &[
        "qemu-system-arm",
        "-M",
        "mps3-an547",
        "-display",
        "none",
        "-nic",
        "none",
        "-semihosting",
        "-kernel",
        "main",
    ],
};

/// Runs a tool in `directory`, and gives its exit status if that is not 0.
fn run(directory: &Path, command: &[&str]) -> Option<String> {
    let output = Command::new(command[0]).args(&command[1..]).current_dir(directory).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {}: {error}", command[0]));
    (!output.status.success()).then(|| format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)))
}

/// Tells where a section of `code.o` differs from `bytes`.
fn compare(directory: &Path, section: &str, bytes: &[u8]) -> Option<String> {
    run(directory, &["llvm-objcopy-22", "-O", "binary", "-j", section, "code.o", "section"]).or_else(|| {
        let assembled = std::fs::read(directory.join("section")).unwrap();
        let same = assembled.iter().zip(bytes).take_while(|(a, b)| a == b).count();
        (assembled != bytes).then(|| format!("the text assembles to other bytes in {section} from offset {same:#x} on"))
    })
}

/// Thumb-2 code that calls the function `seed` and exits with `seed + 1` unless all is well.
fn write_check(out: &mut String, seed: u64, expected: u32, floats: bool) {
    let load = |register: &str, value: u32| {
        format!("movw {register}, #{}\nmovt {register}, #{}\n", value & 0xffff, value >> 16)
    };
    let singles = || (16..32).filter(|_| floats);
    (4..12).for_each(|n| writeln!(out, "mov r{n}, #{n}").unwrap());
    singles().for_each(|n| writeln!(out, "mov r0, #{n}\nvmov s{n}, r0").unwrap());
    writeln!(out, "mov r0, sp\npush {{r0, r1}}\nmov r0, #0\nmov r1, #{STEPS}\nbl f{seed}").unwrap();
    writeln!(out, "{}eor r0, r1\npop {{r1, r2}}\nsub r1, sp, r1\norr r0, r1", load("r1", expected)).unwrap();
    (4..12).for_each(|n| writeln!(out, "eor r1, r{n}, #{n}\norr r0, r1").unwrap());
    singles().for_each(|n| writeln!(out, "vmov r1, s{n}\neor r1, #{n}\norr r0, r1").unwrap());
    writeln!(out, "cbz r0, 1f\nmov r0, #{}\nb.w leave\n1:", seed + 1).unwrap();
}

/// A global without attributes, which is all that the frame asks of a function's.
fn declare(module: &mut Module<'_>, name: String) -> GlobalId {
    let kind = GlobalKind::Variable(Variable { ty: Type::I32, constant: true, init: None });
    module.globals.add(Global::new(name.into(), kind))
}

fn check(triple: &str, cpu: &str, features: &str, runner: Runner) {
    let mut module = Module::default();
    let (mut text, mut bytes) = (String::from(".syntax unified\n.text\n"), Vec::new());
    let mut long_entries = Vec::new();
    let mut harness = String::from(".syntax unified\n.thumb\n.globl _start, callee\n.thumb_func\n_start:\n");
    harness.push_str(runner.start);
    harness.push_str(
        ".globl __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1\n__aeabi_unwind_cpp_pr0:\n__aeabi_unwind_cpp_pr1:\n",
    );
    for seed in 0..FUNCTIONS {
        let mut random = Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let frame_pointer = if random.below(4) == 0 { FramePointer::All } else { FramePointer::None };
        let options = Options { frame_pointer, ..Options::default() };
        let key = SubtargetKey { cpu: Some(cpu), features, minsize: random.below(2) == 0, ..SubtargetKey::default() };
        let subtarget = Subtarget::new(Triple::parse(triple).unwrap(), key, &options).unwrap();
        let global = declare(&mut module, format!("f{seed}"));
        let program = Program::random(&mut random, &subtarget);
        let mut function = program.function(&subtarget);
        let mut frame = Frame::plan(&function, &subtarget, &module, global, &options);
        let code = frame.insert(&mut function).and_then(|()| {
            let linear = finish::Linear { unwind: frame.unwind_entry(), ..finish::linearise(function, &subtarget)? };
            finish::assemble(linear, &subtarget, &module, global, true)
        });
        let code = code.unwrap_or_else(|error| panic!("function {seed}: {error}"));
        let mode = if code.thumb { ".thumb" } else { ".arm" };
        writeln!(text, ".balign {}, 0\n{mode}\n.globl f{seed}\n.type f{seed}, %function\nf{seed}:", code.align)
            .unwrap();
        text.push_str(&code.text.unwrap());
        bytes.resize(bytes.len().next_multiple_of(code.align as usize), 0);
        bytes.extend(code.bytes);
        long_entries.extend(code.attachments.into_iter().skip(1).flat_map(|entry| entry.bytes));
        write_check(&mut harness, seed, program.result(DATUM), subtarget.has(predicate::HasFP32));
    }
    write!(harness, "mov r0, #0\nleave:\n{}", runner.exit).unwrap();
    harness.push_str(".thumb_func\ncallee: mov r2, sp\nand r2, #7\nadd r0, r2\nadds r0, #1\nbx lr\n");

    let directory = tempfile::tempdir().unwrap();
    let path = directory.path();
    std::fs::write(path.join("code.s"), text).unwrap();
    std::fs::write(path.join("main.s"), harness).unwrap();
    let (triple, cpu, datum) = (format!("-triple={triple}"), format!("-mcpu={cpu}"), format!("--defsym=datum={DATUM}"));
    let failure = run(path, &["llvm-mc-22", &triple, &cpu, "-filetype=obj", "code.s", "-o", "code.o"])
        .or_else(|| compare(path, ".text", &bytes))
        .or_else(|| compare(path, ".ARM.extab", &long_entries))
        .or_else(|| {
            run(path, &["llvm-mc-22", "-triple=thumbv7a", "-mattr=+vfp3", "-filetype=obj", "main.s", "-o", "main.o"])
        })
        .or_else(|| run(path, &[&["ld.lld-22", &datum, "main.o", "code.o", "-o", "main"], runner.link].concat()))
        .or_else(|| run(path, &[&["timeout", "60"], runner.run].concat()));
    if let Some(failure) = failure {
        panic!("{failure}\nthe files are in {}", directory.keep().display());
    }
}

macro_rules! targets {
    ($($name:ident: $($argument:literal)* $runner:ident;)*) => { $(#[test] fn $name() { check($($argument,)* $runner) })* };
}

targets! {
    v6m: "thumbv6m-none-eabi" "cortex-m0" "" PROCESS;
    v6m_execute_only: "thumbv6m-none-eabi" "cortex-m0" "+execute-only" PROCESS;
    v8m_baseline: "thumbv8m.base-none-eabi" "cortex-m23" "" PROCESS;
    v7m: "thumbv7em-none-eabihf" "cortex-m4" "" PROCESS;
    v7m_execute_only: "thumbv7em-none-eabihf" "cortex-m4" "+execute-only" PROCESS;
    v81m: "thumbv8.1m.main-none-eabihf" "cortex-m55" "" BOARD;
    a32: "armv7a-none-eabihf" "cortex-a9" "" PROCESS;
}
