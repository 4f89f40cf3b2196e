//! `thenar-cc` as a process, and under make, CMake and ccache.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use xtask::shell::Shell;
use xtask::{Result, command};

use crate::ROOT;
use crate::checks::ensure;

const THENAR_CC: &str = env!("CARGO_BIN_EXE_thenar-cc");
const M4: &str = "--target=thumbv7em-none-eabihf -mcpu=cortex-m4";
const LINUX: &str = "--target=arm-linux-gnueabihf";
const QEMU: &str = "qemu-arm -L /usr/arm-linux-gnueabihf";
const FUNCTION: &str = "int next(int x) { return x + 1; }\n";

pub fn trials() -> Vec<Trial> {
    trials![
        "thenar-cc": stages,
        several_inputs,
        failures,
        back_end_options,
        files_without_functions,
        never_llvm,
        cxx,
        make_and_ccache,
        example_firmware,
        a_profile_handler,
    ]
}

/// A script for bash that stops at the first failure, in which `$CC` is `thenar-cc`.
fn bash(script: &str) -> Command {
    command!("env", format!("CC={THENAR_CC}"), "bash", "-e", "-o", "pipefail", "-c", script)
}

fn expect(shell: &mut Shell, script: &str, wanted: &[&str]) -> Result {
    let output = shell.run(&bash(script))?;
    wanted.iter().try_for_each(|text| {
        ensure!(output.contains(text), "`{text}` is not in\n{output}");
        Ok(())
    })
}

fn expect_failure(shell: &mut Shell, script: &str, wanted: &str) -> Result {
    let output = shell.attempt(&bash(script))?;
    let message = String::from_utf8(output.stderr)?;
    ensure!(output.status.code() == Some(1) && message.contains(wanted), "{}\n{message}", output.status);
    Ok(())
}

/// LLVM's code generator leaves a `.llvm_addrsig` or a `.comment`, and Thenar neither.
fn is_ours(shell: &mut Shell, object: &str) -> Result {
    let sections = shell.run(&command!("llvm-readelf-22", "--sections", object))?;
    ensure!(!sections.contains(".llvm_addrsig") && !sections.contains(".comment"), "{object} is LLVM's\n{sections}");
    Ok(())
}

fn stages(shell: &mut Shell) -> Result {
    shell.write("a b.h", "#define STEP 41\n")?;
    shell.write("größe \"$x\".c", "#include \"a b.h\"\nint next(int x) { return x + STEP + MORE; }\n")?;
    shell.write("flags", format!("{M4} -O2 \"-DMORE=(2 - 1)\"\r\n"))?;
    expect(shell, r#""$CC" @flags -E gr*.c"#, &["x + 41 + (2 - 1)"])?;
    expect(shell, r#""$CC" @flags -S gr*.c; cat gr*.s"#, &["next:", "#42"])?;
    expect(shell, r#""$CC" @flags -S -x c - -o - < gr*.c"#, &["next:", "#42"])?;
    expect(shell, r#""$CC" @flags -c -MD gr*.c -o 'out put.o'; cat 'out put.d'"#, &[r"out\ put.o:", r"a\ b.h"])?;
    is_ours(shell, "out put.o")?;
    expect(shell, r#""$CC" @flags -c -save-temps -Wa,-L gr*.c -o again.o; grep -c addrsig gr*.s || true"#, &["0"])?;
    expect(shell, r#""$CC" @flags -c -v gr*.c -I $'two\nlines' 2>&1"#, &["clang version", "-cc1"])?;
    expect(shell, r#""$CC" --version"#, &["clang version 22"])?;
    let said = shell.run(&bash(r#"mkdir t; TMPDIR=t "$CC" @flags -c gr*.c 2>&1; ls t"#))?;
    ensure!(said.is_empty(), "a clean compilation said or left\n{said}");
    Ok(())
}

fn several_inputs(shell: &mut Shell) -> Result {
    shell.write(
        "main.c",
        "int next(int), seven(void), printf(const char *, ...);\nint main(void) { printf(\"%d\", next(seven())); }",
    )?;
    shell.write("next.c", FUNCTION)?;
    shell.write("seven.S", "#define VALUE 7\n.globl seven\n.type seven, %function\nseven: mov r0, #VALUE\nbx lr\n")?;
    expect(shell, &format!(r#""$CC" {LINUX} -O2 main.c next.c seven.S -o one; {QEMU} one"#), &["8"])?;
    expect(
        shell,
        &format!(r#""$CC" {LINUX} -c main.c next.c seven.S; "$CC" {LINUX} -fuse-ld=lld *.o; {QEMU} a.out"#),
        &["8"],
    )?;
    ["main.o", "next.o"].into_iter().try_for_each(|object| is_ours(shell, object))
}

fn failures(shell: &mut Shell) -> Result {
    shell.write("good.c", FUNCTION)?;
    shell.write("bad.c", "int broken(void) { return missing; }\n")?;
    shell.write("asm.c", "void f(void) { __asm__(\"frobnicate\"); }\n")?;
    for name in ["bad.o", "asm.o"] {
        shell.write(name, "stale")?;
    }
    expect_failure(shell, &format!(r#""$CC" {M4} -c bad.c good.c"#), "bad.c:1:27: error: use of undeclared")?;
    expect_failure(shell, &format!(r#""$CC" {M4} -c asm.c"#), "frobnicate")?;
    expect_failure(shell, &format!(r#""$CC" {LINUX} bad.c good.c"#), "undeclared")?;
    let left = ["good.o", "bad.o", "asm.o", "a.out"].map(|name| shell.path(name).exists());
    ensure!(left == [true, false, false, false], "the outputs that exist are {left:?}");
    expect_failure(shell, &format!(r#""$CC" {LINUX} good.c"#), "undefined reference to `main'")?;
    expect_failure(shell, &format!(r#""$CC" {M4} -c absent.c"#), "no such file")?;
    expect_failure(shell, &format!(r#""$CC" {M4} -c -fno-such-flag good.c"#), "unknown argument")?;
    expect_failure(shell, &format!(r#""$CC" {M4} -c good.c -o no/folder.o"#), "no/folder.o")?;
    expect_failure(shell, r#"THENAR_CLANG=no-clang "$CC" -c good.c"#, "cannot run no-clang")?;
    expect(shell, &format!(r#""$CC" {M4} -c good.c -lm -fstack-usage 2>&1"#), &["'linker' input unused", "no effect"])
}

fn back_end_options(shell: &mut Shell) -> Result {
    shell.write("a.c", "int count = 1; extern int other;\nfloat f(float x) { return x + count + other; }\n")?;
    for (flags, wanted) in [
        ("-ffunction-sections -fdata-sections", &[".text.f", ".data.count", "AAPCS VFP"][..]),
        ("-fPIC", &["R_ARM_GOT_PREL"]),
        ("-frwpi", &["R_ARM_THM_MOVW_BREL_NC"]),
        ("-mexecute-only", &["AXy"]),
        ("-mfloat-abi=soft", &["__aeabi_fadd"]),
    ] {
        expect(shell, &format!(r#""$CC" {M4} -O2 {flags} -c a.c; llvm-readelf-22 -SrA a.o"#), wanted)?;
    }
    let softfp = shell.run(&bash(&format!(r#""$CC" {M4} -O2 -mfloat-abi=softfp -S a.c -o -"#)))?;
    ensure!(softfp.contains("vadd.f32") && softfp.contains("vmov\tr0, s"), "{softfp}");
    Ok(())
}

/// The IR names a core only in functions, but a file of data or assembly needs one too.
fn files_without_functions(shell: &mut Shell) -> Result {
    shell.write("a.c", "__asm__(\"vsqrt.f32 s0, s1\");\nint count = 1;\n")?;
    for core in ["m4", "m7", "m33", "m55", "r5", "a7", "a53"] {
        let script = format!(r#""$CC" --target=arm-none-eabihf -mcpu=cortex-{core} -c a.c; llvm-readelf-22 -A a.o"#);
        expect(shell, &script, &["FP_arch"])?;
    }
    expect_failure(shell, &format!(r#""$CC" {M4} -mfloat-abi=soft -c a.c"#), "vsqrt")
}

fn never_llvm(shell: &mut Shell) -> Result {
    shell.write("a.c", FUNCTION)?;
    expect_failure(shell, r#""$CC" --target=x86_64-linux-gnu -c a.c"#, "--target=")?;
    for flag in ["-flto", "-flto=thin", "-femulated-tls", "-fno-zero-initialized-in-bss"] {
        expect_failure(shell, &format!(r#""$CC" {M4} {flag} -c a.c"#), "is not supported")?;
    }
    shell.run(&bash(&format!(r#""$CC" {M4} -c -emit-llvm a.c; "$CC" {M4} -c a.bc"#)))?;
    is_ours(shell, "a.o")?;
    expect_failure(shell, &format!(r#""$CC" {LINUX} -flto -fuse-ld=lld a.o"#), "`-flto` is not supported")
}

fn cxx(shell: &mut Shell) -> Result {
    shell.write("a.txt", "extern \"C\" int puts(const char *);\nint main() { try { throw \"thrown\"; } catch (const char *text) { puts(text); } }")?;
    symlink(THENAR_CC, shell.path("thenar-c++"))?;
    expect(shell, &format!(r#""$CC" {LINUX} -x c++ a.txt -lstdc++; {QEMU} a.out"#), &["thrown"])?;
    expect(shell, &format!("./thenar-c++ {LINUX} -O2 -x c++ a.txt; {QEMU} a.out"), &["thrown"])
}

fn make_and_ccache(shell: &mut Shell) -> Result {
    shell.write("Makefile", format!("CFLAGS = {M4} -Os -MMD\nnext.o:\n-include next.d\n"))?;
    shell.write("step.h", "#define STEP 1\n")?;
    shell.write("next.c", "#include \"step.h\"\nint next(int x) { return x + STEP; }\n")?;
    let make =
        r#"export CCACHE_DIR=$PWD/cache; make CC="ccache '$CC'" >&2; ccache --print-stats; llvm-objdump-22 -d next.o"#;
    expect(shell, make, &["cache_miss\t1\n", "#0x1"])?;
    is_ours(shell, "next.o")?;
    expect(shell, &format!("rm next.o; {make}"), &["cache_miss\t1\n", "_cache_hit\t1\n", "#0x1"])?;
    expect(
        shell,
        &format!("echo '#define STEP 5' > step.h; touch -d yesterday next.o next.c; {make}"),
        &["cache_miss\t2\n", "#0x5"],
    )
}

fn example_firmware(shell: &mut Shell) -> Result {
    const OUTPUT: &str = "ping 20\npong 12\nping 50\npong 18\nping 125\npong 27\nping 312\npong 40\n";
    let (source, compiler) = (Path::new(ROOT).join("examples/firmware"), format!("-DCMAKE_C_COMPILER={THENAR_CC}"));
    for kind in ["Debug", "Release", "MinSizeRel"] {
        let mut configure =
            command!("cmake", "-S", &source, "-B", "build here", "--toolchain", source.join("toolchain.cmake"));
        shell.run(configure.arg(&compiler).arg(format!("-DCMAKE_BUILD_TYPE={kind}")))?;
        let output = shell.run(&command!("cmake", "--build", "build here", "--target", "run"))?;
        ensure!(output.contains(OUTPUT), "{output}");
        is_ours(shell, "build here/CMakeFiles/firmware.elf.dir/threads.c.obj")?;
    }
    Ok(())
}

/// Only a whole system can take an exception of the A profile.
fn a_profile_handler(shell: &mut Shell) -> Result {
    fs::copy(Path::new(ROOT).join("tests/kinds/a-profile-handlers.c"), shell.path("a.c"))?;
    for flags in ["-O0", "-O2", "-Oz -mthumb"] {
        let build = "--target=armv7a-none-eabihf -mcpu=cortex-a15 -w -DSYSTEM -nostdlib -fuse-ld=lld -Wl,--image-base=0x40100000";
        let run = "qemu-system-arm -M virt -cpu cortex-a15 -nodefaults -display none -semihosting -kernel a.out";
        shell.run(&bash(&format!(r#""$CC" {build} {flags} a.c; {run}"#)))?;
    }
    Ok(())
}
