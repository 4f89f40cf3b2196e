//! Installs and depends on Thenar from outside the checkout, as a user does: `cargo test --test install`.
//!
//! The tests build the crates several times, without optimisation, in `CARGO_TARGET_DIR` if that is set. The one that
//! installs from Git sees only what is committed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use xtask::command;
use xtask::shell::Shell;
use xtask::target::Target;
use xtask::toolchain::{self, LINUX_ROOT, Linker};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const CRATES: [&str; 3] = ["thenar-codegen", "isel-dsl", "thenar"];

/// Where the builds share their dependencies.
static BUILDS: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os("CARGO_TARGET_DIR")
        .map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("install"), PathBuf::from)
});

/// A folder outside the checkout. Only one exists at a time, as the builds write to the same files.
struct Outside {
    folder: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Outside {
    fn new() -> Outside {
        static TURN: Mutex<()> = Mutex::new(());
        Outside { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner), folder: tempfile::tempdir().unwrap() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments).current_dir(&self.folder).env("CARGO_TARGET_DIR", &*BUILDS);
        cargo
    }

    /// Unpacks the packages, which `cargo package` has verified, and gives the table that makes them find each other.
    fn unpack(&self) -> String {
        static PACKAGED: std::sync::Once = std::sync::Once::new();
        let mut package = self.cargo(&["package", "--locked", "--allow-dirty"]);
        package.args(CRATES.map(|name| format!("--package={name}"))).current_dir(ROOT);
        PACKAGED.call_once(|| drop(output(&mut package)));
        let mut patch = String::from("[patch.crates-io]\n");
        for name in CRATES.map(|name| (name, format!("{name}-{VERSION}"))) {
            output(command!("tar", "-xmf", BUILDS.join(format!("package/{}.crate", name.1))).current_dir(&self.folder));
            patch += &format!("{} = {{ path = {:?} }}\n", name.0, self.path(&name.1));
        }
        patch
    }

    /// Follows the README with `examples/demo.c`. `compile` makes the command that turns the IR into the object.
    fn run_demo(&self, compile: impl FnOnce(&Path, &Path) -> Command) {
        let (mut shell, target) = (Shell::new(self.path("demo")).unwrap(), Target::named("m4").unwrap());
        let ir = toolchain::to_ir(&mut shell, target, "Oz", &Path::new(ROOT).join("examples/demo.c"), &[]).unwrap();
        let object = ir.with_extension("o");
        output(&mut compile(&ir, &object));
        let program = toolchain::link(&mut shell, target, Linker::Gnu, &[object], &[]).unwrap();
        let printed = toolchain::execute(&mut shell, target, &program).unwrap();
        assert!(printed.contains("= cbf43926") && printed.contains("= 2880067194370816120"), "{printed}");
    }

    fn install(&self, source: &[&str]) {
        output(self.cargo(&["install", "--debug", "--root", "installed"]).args(source));
    }

    fn check_commands(&self) {
        self.run_demo(|ir, _| command!(self.path("installed/bin/thenar"), "-filetype=obj", ir));
        output(&mut command!(
            self.path("installed/bin/isel"),
            "check",
            Path::new(ROOT).join("examples/rv32i/patterns")
        ));
    }
}

#[test]
fn from_git() {
    let outside = Outside::new();
    for name in ["thenar", "isel-dsl"] {
        outside.install(&["--locked", "--git", &format!("file://{ROOT}"), name]);
    }
    outside.check_commands();
}

#[test]
fn from_the_packages() {
    let outside = Outside::new();
    outside.write("patch.toml", &outside.unpack());
    for name in ["thenar", "isel-dsl"] {
        outside.install(&["--config", "patch.toml", "--path", &format!("{name}-{VERSION}")]);
    }
    outside.check_commands();
}

const USER: &str = r#"
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, input, output] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("expected two paths".into()) };
    let (target, text) = (thenar::Target::new("thumbv7em-none-eabihf", "cortex-m4", "")?, std::fs::read(input)?);
    target.compile(&thenar::Module::parse(input, &text)?)?.write_elf(std::fs::File::create(output)?)?;

    let acme = thenar::Target::new("thumbv8m.main-none-eabi", "acme-m33", "")?;
    let rounded = "(add (lshr x 4) (and (lshr x 3) 1))".parse()?;
    assert_eq!(acme.subtarget(thenar::Goal::Speed)?.predicate("HasRoundingShift"), Some(true));
    assert_eq!(acme.select_expression(&rounded)?[0].rule().map(|rule| rule.name()), Some("shift_with_rounding"));
    assert!(target.select_expression(&rounded)?.len() > 1);
    Ok(())
}"#;

#[test]
fn a_new_crate_with_extra_patterns() {
    let outside = Outside::new();
    let dependency = format!("[dependencies]\nthenar = {{ version = '{VERSION}', default-features = false }}");
    outside.write(
        "user/Cargo.toml",
        &format!("[package]\nname = 'user'\nedition = '2024'\n{dependency}\n{}", outside.unpack()),
    );
    outside.write("user/src/main.rs", USER);
    outside.write("user/patterns/acme.isle", include_str!("../examples/extra-patterns/acme.isle"));
    outside.write("user/.cargo/config.toml", "[env]\nTHENAR_PATTERNS = { value = 'patterns', relative = true }\n");
    outside.run_demo(|ir, object| {
        let mut run = outside.cargo(&["run", "--"]);
        run.args([ir, object]).current_dir(outside.path("user"));
        run
    });
    let lock = fs::read_to_string(outside.path("user/Cargo.lock")).unwrap();
    assert!(!lock.contains("clap") && !lock.contains("mimalloc"));
}

#[test]
fn the_jit_runs_its_code_in_an_arm_process() {
    const ARM: &str = "armv7-unknown-linux-gnueabihf";
    let outside = Outside::new();
    let mut run = outside.cargo(&["run", "--locked", "--no-default-features", "--example", "jit", "--target", ARM]);
    run.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1");
    run.env("CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER", "arm-linux-gnueabihf-gcc");
    run.env("CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_RUNNER", format!("qemu-arm -L {LINUX_ROOT}"));
    assert!(output(run.current_dir(ROOT)).ends_with("print: Arm\n"));
}
