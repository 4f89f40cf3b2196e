//! The tests of debug information: the code is the same without it, it is well formed, and gdb makes sense of it.

use std::fs;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use xtask::shell::Shell;
use xtask::toolchain::{self, derived};
use xtask::{Result, command};

use crate::case::Case;
use crate::checks::{compile, ensure, file_check};

/// Relative to the test's folder, as the path of a socket must be short.
const SOCKET: &str = "gdb.socket";
const POLL: Duration = Duration::from_millis(10);
const MOST_POLLS: u32 = 3000;

/// QEMU, which ends with the test.
struct Emulator(Child);

impl Drop for Emulator {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// `ir` has debug information.
pub fn check(shell: &mut Shell, case: &Case, ir: &Path) -> Result {
    let (target, object) = (case.required_target()?, compile(shell, case, ir, "obj")?);
    same_code_without(shell, case, ir, &object)?;
    shell.run(&command!("llvm-dwarfdump-22", "--verify", &object))?;

    let program = toolchain::link(shell, target, case.linker, &[object], &[])?;
    let server = format!("unix:{SOCKET},server=on");
    let waiting: &[&str] = if target.board.is_some() { &["-S", "-gdb", &server] } else { &["-g", SOCKET] };
    let mut qemu = toolchain::emulator(shell, target, &program, waiting)?;
    let _emulator = Emulator(
        qemu.current_dir(shell.path("")).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
    );
    let mut polls = (0..MOST_POLLS).map(|_| std::thread::sleep(POLL));
    ensure!(polls.any(|()| shell.path(SOCKET).exists()), "{qemu:?} did not start");

    let source = fs::read_to_string(&case.file)?;
    let commands = source.lines().filter_map(|line| line.trim_start_matches(['/', ';', ' ']).strip_prefix("GDB:"));
    let start = [
        "set width 0",
        &format!("set sysroot {}", toolchain::LINUX_ROOT),
        "set remotetimeout 30",
        &format!("target remote {SOCKET}"),
    ];
    let script = shell.write("script.gdb", start.into_iter().chain(commands).collect::<Vec<_>>().join("\n"))?;
    let session = shell.run(&command!(
        "gdb-multiarch",
        "--batch",
        "--nx",
        "-iex",
        "set debuginfod enabled off",
        "--command",
        script,
        program
    ))?;
    file_check(shell, case, &shell.write("session", session)?)
}

fn same_code_without(shell: &mut Shell, case: &Case, ir: &Path, object: &Path) -> Result {
    let stripped = derived(shell, ir, "plain.ll");
    shell.run(&command!("opt-22", "--strip-debug", "-S", ir, "-o", &stripped))?;
    let plain = compile(shell, case, &stripped, "obj")?;
    let mut listing = |object: &Path| {
        shell
            .run(&command!("llvm-objdump-22", "--disassemble", "--reloc", object))
            .map(|text| text.split_once("Disassembly").map(|parts| parts.1.to_owned()))
    };
    let (with, without) = (listing(object)?, listing(&plain)?);
    ensure!(with.is_some() && with == without, "debug information changes the code");
    Ok(())
}
