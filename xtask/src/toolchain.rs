//! The steps from C to a running program. Each writes its file in the shell's folder and gives the path.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::shell::Shell;
use crate::target::{Board, Target};
use crate::{Result, command};

/// Where the libraries of Linux programs are.
pub const LINUX_ROOT: &str = "/usr/arm-linux-gnueabihf";
/// The back end that Thenar is compared with.
pub const LLC: &str = "llc-22";

/// The offset of `e_entry` in an ELF32 header.
const ENTRY_OFFSET: usize = 24;

/// Which linker GCC's driver runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linker {
    /// GNU ld.
    #[default]
    Gnu,
    /// LLVM's lld. Only for Linux, as it cannot read picolibc's linker script.
    Lld,
}

/// A path in the shell's folder for what is made from `source`.
pub fn derived(shell: &Shell, source: &Path, extension: &str) -> PathBuf {
    shell.path(source.file_name().unwrap_or_default()).with_added_extension(extension)
}

/// The start of a command that compiles C to LLVM IR.
pub fn clang(target: &Target, level: &str) -> Command {
    let mut clang = command!("clang-22", format!("--target={}", target.triple), format!("-{level}"));
    if target.board.is_some() {
        clang.args(["-isystem", "/usr/lib/picolibc/arm-none-eabi/include", "-fshort-enums"]);
    }
    clang.args(target.clang).args(["-S", "-emit-llvm"]);
    clang
}

/// Compiles C to LLVM IR with clang.
pub fn to_ir(shell: &mut Shell, target: &Target, level: &str, source: &Path, flags: &[String]) -> Result<PathBuf> {
    let ir = derived(shell, source, "ll");
    shell.run(clang(target, level).args(flags).arg(source).arg("-o").arg(&ir))?;
    Ok(ir)
}

/// Compiles a Rust program to one module of LLVM IR, which holds what it uses of `core` and `alloc`. Those are built from
/// their source, once for each target, in the folder `libraries`.
pub fn rust_to_ir(shell: &mut Shell, target: &Target, level: &str, source: &Path, libraries: &Path) -> Result<PathBuf> {
    /// Other tests may hold the folder meanwhile.
    const MOST_SECONDS: u32 = 600;
    let ir = derived(shell, source, "ll");
    let triple = target.rust.ok_or_else(|| format!("no Rust target is set up for {}", target.name))?;
    fs::copy(source, shell.path("program.rs"))?;
    let manifest = "[workspace]\n[package]\nname = 'program'\nedition = '2024'\n\
        [lib]\npath = 'program.rs'\ncrate-type = ['staticlib']\n[profile.release]\nlto = 'fat'\ncodegen-units = 1\n";
    shell.write("Cargo.toml", manifest)?;
    let mut cargo = command!("env", "RUSTC_BOOTSTRAP=1", "cargo", "rustc", "--release", "-Zbuild-std=core,alloc");
    cargo.args(["--target", triple, "--target-dir"]).arg(libraries.join(triple)).arg("--");
    cargo.args([format!("-Copt-level={}", level.trim_start_matches('O')), format!("--emit=llvm-ir={}", ir.display())]);
    shell.run_within(&cargo, MOST_SECONDS)?;
    Ok(ir)
}

/// The start of a command for `thenar` or llc. `-Os` and `-Oz` travel in the IR.
pub fn backend(program: &Path, target: Option<&Target>, level: &str) -> Command {
    let mut backend = command!(program, format!("-{}", if matches!(level, "Os" | "Oz") { "O2" } else { level }));
    backend.args(target.iter().flat_map(|target| target.backend));
    backend
}

/// Compiles IR that names no core to an object, with `thenar` or llc.
pub fn ir_object(shell: &mut Shell, backend: &Path, target: &Target, flags: &[&str], ir: &Path) -> Result<PathBuf> {
    let object = derived(shell, ir, "o");
    let mut backend = command!(backend, format!("-mtriple={}", target.triple), "-filetype=obj", ir, "-o", &object);
    shell.run(backend.args(target.core).args(target.backend).args(flags))?;
    Ok(object)
}

/// The start of a command for GCC.
pub fn gcc(target: &Target) -> Command {
    let mut gcc = match target.board {
        Some(_) => command!("arm-none-eabi-gcc", "--specs=picolibc.specs", "--picolibc-buildtype=release"),
        None => Command::new("arm-linux-gnueabihf-gcc"),
    };
    gcc.args(target.gcc);
    gcc
}

/// Compiles C, C++ or assembly to an object with GCC.
pub fn gcc_object(shell: &mut Shell, target: &Target, level: &str, source: &Path) -> Result<PathBuf> {
    let object = derived(shell, source, "o");
    shell.run(gcc(target).arg(format!("-{level}")).arg("-c").arg(source).arg("-o").arg(&object))?;
    Ok(object)
}

/// Links objects with GCC's libraries. A warning, such as one about build attributes, is a failure.
pub fn link(
    shell: &mut Shell,
    target: &Target,
    linker: Linker,
    objects: &[PathBuf],
    flags: &[String],
) -> Result<PathBuf> {
    let (program, mut gcc) = (shell.path("program.elf"), gcc(target));
    gcc.args(objects).args(flags).args(["-lm", "-Wl,--gc-sections,--fatal-warnings", "-o"]).arg(&program);
    if linker == Linker::Lld {
        gcc.args(["-B/usr/lib/llvm-22/bin", "-fuse-ld=lld"]);
    }
    if let Some(Board { flash, ram, .. }) = target.board {
        gcc.args(["--oslib=semihost", "--crt0=semihost", "-Wl,-z,noexecstack"]);
        let sizes =
            [("flash_size", Board::FLASH_BYTES), ("ram_size", Board::RAM_BYTES), ("stack_size", Board::STACK_BYTES)];
        for (name, value) in [("flash", flash), ("ram", ram)].into_iter().chain(sizes) {
            gcc.arg(format!("-Wl,--defsym=__{name}={value:#x}"));
        }
    }
    shell.run(&gcc)?;
    Ok(program)
}

/// Runs a program under QEMU and gives its output. It must exit with status 0.
pub fn execute(shell: &mut Shell, target: &Target, program: &Path) -> Result<String> {
    let qemu = emulator(shell, target, program, &[])?;
    shell.run(&qemu)
}

/// The command that runs a program under QEMU, which takes `flags` too.
pub fn emulator(shell: &Shell, target: &Target, program: &Path, flags: &[&str]) -> Result<Command> {
    let Some(board) = target.board else {
        let mut qemu = command!("qemu-arm", "-L", LINUX_ROOT);
        qemu.args(flags).arg(program);
        return Ok(qemu);
    };
    let mut qemu = command!("qemu-system-arm", "-nodefaults", "-display", "none", "-kernel", program, "-M");
    qemu.args(board.machine).args(["-chardev", "stdio,id=console", "-semihosting-config", "enable=on,chardev=console"]);
    if board.flash != 0 {
        // The core reads its first stack pointer and pc at address 0, wherever the program is.
        let entry = fs::read(program)?.get(ENTRY_OFFSET..ENTRY_OFFSET + 4).ok_or("the program has no header")?.to_vec();
        let vector = shell.write("reset.bin", [&(board.ram + Board::RAM_BYTES).to_le_bytes(), &*entry].concat())?;
        let file = vector.display().to_string().replace(',', ",,");
        qemu.args(["-device", &format!("loader,file={file},addr=0,force-raw=on")]);
    }
    qemu.args(flags);
    Ok(qemu)
}

/// The bytes of code, constants and initialised data in an object.
pub fn flash_bytes(shell: &mut Shell, object: &Path) -> Result<u64> {
    let table = shell.run(&command!("llvm-size-22", "--format=sysv", object))?;
    let counted = |line: &&str| [".text", ".rodata", ".data"].iter().any(|name| line.starts_with(name));
    let size = |line: &str| Ok(line.split_whitespace().nth_back(1).ok_or("a section has no size")?.parse::<u64>()?);
    table.lines().filter(counted).map(size).sum()
}
