//! How the command behaves as a process: flags, streams, files and statuses.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use libtest_mimic::Trial;
use xtask::shell::Shell;
use xtask::{Result, command};

use crate::THENAR;
use crate::checks::{ensure, refusal};

const TRIPLE: &str = "target triple = \"thumbv7m-none-eabi\"\n";
const FUNCTION: &str = "define i32 @next(i32 %x) {\n\t%y = add i32 %x, 1\n\tret i32 %y\n}\n";

pub fn trials() -> Vec<Trial> {
    trials![
        "command-line":
        help_and_version,
        spellings_agree,
        mistakes_in_flags,
        default_output_names,
        standard_streams,
        unwritable_outputs,
        failure_keeps_old_output,
        special_outputs,
        saved_files_agree,
        threads_agree,
        first_error_wins,
        passes_are_shown,
        every_core,
        many_sections,
    ]
}

fn sample(shell: &Shell) -> Result<PathBuf> {
    shell.write("sample.ll", [TRIPLE, FUNCTION].concat())
}

/// Runs a line of bash in which `$0` is `thenar`, and `$1` a small module.
fn bash(shell: &Shell, line: &str) -> Result<std::process::Command> {
    Ok(command!("bash", "-o", "pipefail", "-c", line, THENAR, sample(shell)?))
}

fn help_and_version(shell: &mut Shell) -> Result {
    for dashes in ["-", "--"] {
        let help = shell.run(&command!(THENAR, format!("{dashes}help")))?;
        ensure!(help.contains("-mtriple") && help.contains("-function-sections"), "{help}");
        let version = shell.run(&command!(THENAR, format!("{dashes}version")))?;
        ensure!(version.trim() == concat!("thenar ", env!("CARGO_PKG_VERSION")), "{version}");
    }
    Ok(())
}

fn spellings_agree(shell: &mut Shell) -> Result {
    let input = sample(shell)?;
    let mut compile = |flags: &str| shell.run(command!(THENAR, &input).args(flags.split(' ')));
    let expected = compile("-O2 -mcpu=cortex-m4 -mattr=-dsp,+no-movt -function-sections -o -")?;
    ensure!(expected.contains(".text.next") && expected.contains("cortex-m4"), "{expected}");
    for flags in [
        "--O=2 --mcpu=cortex-m4 --mattr=-dsp,+no-movt --function-sections --o=-",
        "-O 2 -mcpu cortex-m4 -mattr -dsp -mattr +no-movt -function-sections=true -data-sections=0 -o=-",
        "-mcpu=cortex-m0 -mcpu=cortex-m4 -mattr=-dsp,+no-movt -function-sections -filetype asm -o -",
    ] {
        ensure!(compile(flags)? == expected, "`{flags}` gives other output");
    }
    Ok(())
}

fn mistakes_in_flags(shell: &mut Shell) -> Result {
    let input = sample(shell)?;
    for (flag, cause) in [
        ("-frobnicate", "frobnicate"),
        ("-O7", "'7'"),
        ("-filetype=exe", "exe"),
        ("-threads=0", "threads"),
        ("-mcpu=cortex-x9", "unknown core `cortex-x9`"),
        ("-mattr=+warp", "unknown feature `warp`"),
        ("-mattr=+minsize", "unknown feature `minsize`"),
        ("-mattr=-thumb-mode", "no A32 instruction set"),
        ("-mattr=+harden-sls-blr", "`harden-sls-blr` is not supported"),
        ("-mtriple=armebv7-none-eabi", "big-endian"),
        ("-mtriple=thumbv7emeb-none-eabi", "big-endian"),
        ("-mtriple=armv5te-none-eabi", "older than v6-M"),
        ("-mtriple=arm-none-eabi", "older than v6-M"),
        ("-mtriple=thumbv7-apple-ios", "not ELF"),
        ("-mtriple=thumbv7-pc-windows-msvc", "not ELF"),
        ("-mtriple=arm64-linux-gnu", "not 32-bit Arm"),
        ("-mtriple=x86_64-linux-gnu", "not 32-bit Arm"),
    ] {
        let message = refusal(shell, &command!(THENAR, flag, &input))?;
        ensure!(message.contains(cause), "expected `{cause}` in: {message}");
    }
    let message = refusal(shell, &command!(THENAR, shell.path("absent.ll")))?;
    ensure!(message.contains("cannot read") && message.contains("absent.ll"), "{message}");
    ensure!(fs::read_dir(shell.path(""))?.count() == 1, "a file was left behind");
    Ok(())
}

fn default_output_names(shell: &mut Shell) -> Result {
    for (input, file_type, output) in
        [("a.b.ll", "asm", "a.b.s"), ("größe 1.ll", "obj", "größe 1.o"), ("c.s", "asm", "c.s.s")]
    {
        let input = shell.write(input, [TRIPLE, FUNCTION].concat())?;
        shell.run(&command!(THENAR, "-filetype", file_type, &input))?;
        let [made, written] =
            [shell.path(output), input].map(|path| fs::metadata(path).map(|file| file.permissions().mode()));
        ensure!(made? == written?, "{output} has unusual permissions");
    }
    shell.run(&command!(THENAR, "-filetype=null", sample(shell)?))?;
    ensure!(fs::read_dir(shell.path(""))?.count() == 7, "a file was left behind");
    Ok(())
}

fn standard_streams(shell: &mut Shell) -> Result {
    shell.run(&bash(shell, r#""$0" -filetype=obj "$1" -o file.o && "$0" -filetype=obj < "$1" | cmp - file.o"#)?)?;
    let message = refusal(shell, &bash(shell, r#"echo nonsense | "$0" -"#)?)?;
    ensure!(message.starts_with("error: <stdin>:1:1: "), "{message}");
    Ok(())
}

fn unwritable_outputs(shell: &mut Shell) -> Result {
    // The value is larger than a pipe's buffer and than the limit on a file's size.
    shell.write("large.ll", [TRIPLE, "@large = constant [4000000 x i8] zeroinitializer\n"].concat())?;
    for line in [
        r#""$0" "$1" -o absent/out.s"#,
        r#""$0" "$1" -o ."#,
        r#""$0" "$1" -o /dev/full"#,
        r#""$0" -filetype=obj large.ll -o - | true"#,
        r#"trap '' XFSZ; ulimit -f 8; "$0" -filetype=obj large.ll"#,
    ] {
        let message = refusal(shell, &bash(shell, line)?)?;
        ensure!(message.contains("cannot write"), "{message}");
    }
    ensure!(fs::read_dir(shell.path(""))?.count() == 2, "a file was left behind");
    Ok(())
}

fn failure_keeps_old_output(shell: &mut Shell) -> Result {
    let (input, output) = (shell.write("bad.ll", [TRIPLE, "nonsense"].concat())?, shell.write("bad.s", "old")?);
    refusal(shell, &command!(THENAR, input))?;
    ensure!(fs::read(output)? == b"old", "the old output changed");
    Ok(())
}

fn special_outputs(shell: &mut Shell) -> Result {
    let (target, link) = (shell.write("target.s", "old")?, shell.path("link.s"));
    symlink(&target, &link)?;
    shell.run(&command!(THENAR, sample(shell)?, "-o", &link))?;
    ensure!(link.is_symlink() && fs::read_to_string(target)?.contains("next:"), "the link was not followed");
    shell
        .run(&bash(shell, r#"mkfifo pipe; "$0" "$1" -o pipe & cmp pipe target.s && wait $! && test -p pipe"#)?)
        .map(drop)
}

fn saved_files_agree(shell: &mut Shell) -> Result {
    let clean = [TRIPLE, FUNCTION].concat();
    let saved = ["\u{feff}", clean.replace('\n', "\r\n").trim_end()].concat();
    let [clean, saved] =
        [clean, saved].map(|text| shell.run(&command!(THENAR, shell.write("in.ll", text)?, "-o", "-")));
    ensure!(clean? == saved?, "a byte-order mark and CRLF change the output");
    Ok(())
}

/// A module of many different functions that call each other. Those for which `is_bad` holds use an unknown value.
fn chain(is_bad: impl Fn(usize) -> bool) -> Result<String> {
    let mut text = format!("{TRIPLE}declare i32 @f0(i32)\n");
    for index in 1..200 {
        let (value, goal) = (if is_bad(index) { "unknown" } else { "x" }, if index % 7 == 0 { "minsize" } else { "" });
        write!(text, "define i32 @f{index}(i32 %x) {goal} {{ %y = mul i32 %{value}, {} ", index * 12345)?;
        writeln!(text, "%z = call i32 @f{}(i32 %y) %w = sdiv i32 %z, %x ret i32 %w }}", index - 1)?;
    }
    Ok(text)
}

fn threads_agree(shell: &mut Shell) -> Result {
    let input = shell.write("chain.ll", chain(|_| false)?)?;
    for threads in ["1", "2", "7"] {
        shell.run(&command!(THENAR, "-filetype=obj", "-threads", threads, &input, "-o", shell.path(threads)))?;
        ensure!(fs::read(shell.path(threads))? == fs::read(shell.path("1"))?, "{threads} threads give other bytes");
    }
    Ok(())
}

fn first_error_wins(shell: &mut Shell) -> Result {
    let input = shell.write("chain.ll", chain(|index| index >= 98)?)?;
    for threads in ["1", "7"] {
        let message = refusal(shell, &command!(THENAR, "-threads", threads, &input))?;
        ensure!(message.contains("chain.ll:100:") && message.lines().count() == 1, "{message}");
    }
    Ok(())
}

fn passes_are_shown(shell: &mut Shell) -> Result {
    let report = shell.run(&bash(shell, r#""$0" -print-after-all -time-passes "$1" 2>&1"#)?)?;
    for expected in ["; @next after legalise", "; @next after regalloc", "ADDri", "%  select", "100.0%  total"] {
        ensure!(report.contains(expected), "expected `{expected}` in:\n{report}");
    }
    Ok(())
}

/// Takes the features that clang writes for each core, and describes the hardware to the linker as clang does.
fn every_core(shell: &mut Shell) -> Result {
    const CORES: &str = "m0 m0plus m23 m3 m4 m7 m33 m55 m85 a5 a7 a8 a9 a15 a53 r4 r5 r52";
    const COMPARED: [&str; 7] = ["CPU_arch", "_ISA_use", "FP_arch", "SIMD_arch", "HardFP_use", "DIV_use", "VFP_args"];
    let source = shell.write("f.c", "float f(float x, int n) { return x * (n / 3); }")?;
    for core in CORES.split(' ') {
        let [ir, ours, theirs] = ["ll", "o", "clang.o"].map(|extension| shell.path(format!("{core}.{extension}")));
        let clang = || {
            command!(
                "clang-22",
                "--target=arm-none-eabi",
                "-mfloat-abi=softfp",
                format!("-mcpu=cortex-{core}"),
                &source
            )
        };
        shell.run(clang().args(["-S", "-emit-llvm", "-o"]).arg(&ir))?;
        shell.run(clang().args(["-c", "-o"]).arg(&theirs))?;
        shell.run(&command!(THENAR, "-verify-machineinstrs", "-filetype=obj", &ir, "-o", &ours))?;
        let [ours, theirs] = [ours, theirs].map(|object| -> Result<Vec<String>> {
            let listing = shell.run(&command!("arm-none-eabi-readelf", "--arch-specific", object))?;
            Ok(listing.lines().filter(|line| COMPARED.iter().any(|tag| line.contains(tag))).map(Into::into).collect())
        });
        let (ours, theirs) = (ours?, theirs?);
        ensure!(!ours.is_empty() && ours == theirs, "cortex-{core}: {ours:?}, but clang has {theirs:?}");
    }
    Ok(())
}

/// From 65,280 sections on, ELF keeps their numbers in another table.
fn many_sections(shell: &mut Shell) -> Result {
    const LAST: usize = 33_000;
    let mut text = format!("{TRIPLE}@v0 = global ptr null\n");
    (1..=LAST).try_for_each(|index| writeln!(text, "@v{index} = global ptr @v{}", index / 2))?;
    let (input, object, linked) = (shell.write("many.ll", text)?, shell.path("many.o"), shell.path("many.elf"));
    shell.run(&command!(THENAR, "-filetype=obj", "-data-sections", input, "-o", &object))?;
    for linker in ["ld.lld-22", "arm-none-eabi-ld"] {
        shell.run(&command!(linker, "--gc-sections", format!("--entry=v{LAST}"), &object, "-o", &linked))?;
        let symbols = shell.run(&command!("llvm-nm-22", "--defined-only", &linked))?;
        let kept = symbols.lines().filter(|line| line.contains(" v")).count();
        ensure!(kept == LAST.ilog2() as usize + 2 && symbols.contains(&format!("D v{LAST}\n")), "{linker}: {symbols}");
    }
    Ok(())
}
