//! Runs linked images under `qemu-arm`, for a computer that cannot run Arm code itself.

use std::collections::BTreeMap;
use std::error::Error;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use thenar::{Image, Module, Target};

const PAGE: u32 = 4096;
/// Further from any low address than a branch reaches.
const RUNTIME_ADDRESS: u32 = 0x3000_0000;
const START_ADDRESS: u32 = RUNTIME_ADDRESS - PAGE;

/// A Linux process of its own, which has the functions `put_byte(i32)` and `print(i32)`.
pub struct Emulator {
    target: Target,
    runtime: Image,
}

impl Emulator {
    /// An emulator whose own functions are compiled for `triple`.
    pub fn new(triple: &str) -> Result<Emulator, Box<dyn Error>> {
        let (target, module) = (Target::new(triple, "", "")?, Module::parse("runtime.ll", include_str!("runtime.ll"))?);
        let runtime = target.compile(&module)?.to_code()?.link(RUNTIME_ADDRESS, |_| None)?;
        Ok(Emulator { target, runtime })
    }

    /// The address of one of its functions.
    pub fn symbol(&self, name: &str) -> Option<u32> {
        self.runtime.symbol(name)
    }

    /// Loads `images`, calls the function `main` of the first, and gives what is printed.
    pub fn run(&self, images: &[&Image]) -> Result<String, Box<dyn Error>> {
        let text = "declare void @main()
            declare void @exit()
            define void @start() nounwind { call void @main() call void @exit() unreachable }";
        let start = self.target.compile_function(&Module::parse("start.ll", text)?, "start")?;
        let start = start.link(START_ADDRESS, |name| self.symbol(name).or_else(|| images.first()?.symbol(name)))?;
        let entry = start.symbol("start").ok_or("the entry is missing")?;

        let folder = tempfile::tempdir()?;
        let program = folder.path().join("program");
        std::fs::write(&program, executable(&[images, &[&start, &self.runtime]].concat(), entry))?;
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o700))?;
        let output = Command::new("qemu-arm").arg(&program).current_dir(&folder).output();
        let output = output.map_err(|error| format!("cannot run qemu-arm, of Debian's qemu-user: {error}"))?;
        if !output.status.success() {
            return Err(format!("the program failed: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// An ELF file with one segment for each page that the images touch. The headers fill whole pages too.
fn executable(images: &[&Image], entry: u32) -> Vec<u8> {
    const HEADER_BYTES: u32 = 52;
    const SEGMENT_BYTES: u32 = 32;
    let mut pages = BTreeMap::new();
    for (start, bytes) in images.iter().flat_map(|it| [(it.code_address(), it.code()), (it.data_address(), it.data())])
    {
        for (&byte, address) in bytes.iter().zip(start..) {
            pages.entry(address / PAGE).or_insert([0; PAGE as usize])[(address % PAGE) as usize] = byte;
        }
    }
    let count = pages.len() as u32;
    let first_page = (HEADER_BYTES + SEGMENT_BYTES * count).next_multiple_of(PAGE);
    let halves = |low: u32, high: u32| low | high << 16;
    let (executable_for_arm, version, eabi) = (halves(2, 40), 1, 5 << 24);
    let mut words = vec![u32::from_le_bytes(*b"\x7fELF"), u32::from_le_bytes([1, 1, 1, 0]), 0, 0];
    words.extend([
        executable_for_arm,
        version,
        entry,
        HEADER_BYTES,
        0,
        eabi,
        halves(HEADER_BYTES, SEGMENT_BYTES),
        count,
        0,
    ]);
    for (page, index) in pages.keys().zip(0..) {
        let (load, all_permissions) = (1, 0b111);
        words.extend([load, first_page + index * PAGE, page * PAGE, page * PAGE, PAGE, PAGE, all_permissions, PAGE]);
    }
    let mut file: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    file.resize(first_page as usize, 0);
    file.extend(pages.values().flatten());
    file
}
