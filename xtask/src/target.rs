//! The machines that programs are built for and run on.

/// A core with its C library and its emulator.
#[derive(Debug)]
pub struct Target {
    /// Its name in tests.
    pub name: &'static str,
    /// Its triple.
    pub triple: &'static str,
    /// clang's further flags.
    pub clang: &'static [&'static str],
    /// GCC's flags.
    pub gcc: &'static [&'static str],
    /// The flags for `thenar` that clang's IR does not carry.
    pub backend: &'static [&'static str],
    /// The flags that give the core to IR that does not name it.
    pub core: &'static [&'static str],
    /// rustc's name of a target whose code it runs.
    pub rust: Option<&'static str>,
    /// `None` for a Linux process.
    pub board: Option<Board>,
}

/// One of QEMU's boards. Its programs use picolibc and semihosting.
#[derive(Clone, Copy, Debug)]
pub struct Board {
    /// The arguments from `-M` on.
    pub machine: &'static [&'static str],
    /// The address of [`Board::FLASH_BYTES`] for code.
    pub flash: u32,
    /// The address of [`Board::RAM_BYTES`] for data.
    pub ram: u32,
}

impl Board {
    /// The room for code on every board.
    pub const FLASH_BYTES: u32 = 2 << 20;
    /// The room for data on every board.
    pub const RAM_BYTES: u32 = 4 << 20;
    /// The part of it that is the stack.
    pub const STACK_BYTES: u32 = 1 << 20;

    const fn at_usual_addresses(machine: &'static [&'static str]) -> Option<Board> {
        Some(Board { machine, flash: 0, ram: 0x2000_0000 })
    }
}

const LARGE_MICROBIT: &[&str] =
    &["microbit", "-global", "nrf51-soc.sram-size=0x400000", "-global", "nrf51-soc.flash-size=0x400000"];

/// Its Cortex-M55 runs the code of every Armv8-M core.
const V8M_BOARD: Option<Board> = Some(Board { machine: &["mps3-an547"], flash: 0x0100_0000, ram: 0x6000_0000 });

/// The targets that most tests run on.
pub static TARGETS: [Target; 6] = [
    Target {
        name: "m0",
        triple: "thumbv6m-none-eabi",
        clang: &["-mcpu=cortex-m0"],
        gcc: &["-mcpu=cortex-m0"],
        backend: &[],
        core: &["-mcpu=cortex-m0"],
        rust: Some("thumbv6m-none-eabi"),
        board: Board::at_usual_addresses(LARGE_MICROBIT),
    },
    Target {
        name: "m3",
        triple: "thumbv7m-none-eabi",
        clang: &["-mcpu=cortex-m3"],
        gcc: &["-mcpu=cortex-m3"],
        backend: &[],
        core: &["-mcpu=cortex-m3"],
        rust: None,
        board: Board::at_usual_addresses(&["mps2-an385"]),
    },
    Target {
        name: "m4",
        triple: "thumbv7em-none-eabihf",
        clang: &["-mcpu=cortex-m4"],
        gcc: &["-mcpu=cortex-m4", "-mfloat-abi=hard"],
        backend: &[],
        core: &["-mcpu=cortex-m4"],
        rust: Some("thumbv7em-none-eabihf"),
        board: Board::at_usual_addresses(&["mps2-an386"]),
    },
    Target {
        name: "m55",
        triple: "thumbv8.1m.main-none-eabihf",
        clang: &["-mcpu=cortex-m55+nomve"],
        gcc: &["-mcpu=cortex-m55+nomve", "-mfloat-abi=hard"],
        backend: &[],
        core: &["-mcpu=cortex-m55", "-mattr=-mve"],
        rust: Some("thumbv8m.main-none-eabihf"),
        board: V8M_BOARD,
    },
    Target {
        name: "a32",
        triple: "armv7a-linux-gnueabihf",
        clang: &["-mfpu=vfpv3-d16", "-fno-pic"],
        gcc: &["-marm", "-fno-pic", "-static"],
        backend: &[],
        core: &["-mattr=-d32"],
        rust: None,
        board: None,
    },
    Target {
        name: "t32-pic",
        triple: "thumbv7a-linux-gnueabihf",
        // For Linux, clang writes A32 unless told, whatever the triple says.
        clang: &["-mthumb", "-mfpu=vfpv3-d16", "-fPIE"],
        gcc: &["-mthumb", "-fPIE", "-pie"],
        backend: &["-relocation-model=pic"],
        core: &["-mattr=-d32"],
        rust: None,
        board: None,
    },
];

/// More cores and conventions, for the tests that name them. R-profile code borrows the A profile's glibc.
pub static FURTHER_TARGETS: [Target; 11] = [
    Target {
        name: "m23",
        triple: "thumbv8m.base-none-eabi",
        clang: &["-mcpu=cortex-m23"],
        gcc: &["-mcpu=cortex-m23"],
        backend: &[],
        core: &["-mcpu=cortex-m23"],
        rust: None,
        board: V8M_BOARD,
    },
    Target {
        name: "m7",
        triple: "thumbv7em-none-eabihf",
        clang: &["-mcpu=cortex-m7"],
        gcc: &["-mcpu=cortex-m7", "-mfloat-abi=hard"],
        backend: &[],
        core: &["-mcpu=cortex-m7"],
        rust: None,
        board: Board::at_usual_addresses(&["mps2-an500"]),
    },
    Target {
        name: "m33",
        triple: "thumbv8m.main-none-eabihf",
        clang: &["-mcpu=cortex-m33"],
        gcc: &["-mcpu=cortex-m33", "-mfloat-abi=hard"],
        backend: &[],
        core: &["-mcpu=cortex-m33"],
        rust: None,
        board: V8M_BOARD,
    },
    Target {
        name: "m85",
        triple: "thumbv8.1m.main-none-eabihf",
        clang: &["-mcpu=cortex-m85"],
        gcc: &["-mcpu=cortex-m55", "-mfloat-abi=hard"],
        backend: &[],
        core: &["-mcpu=cortex-m85"],
        rust: None,
        board: V8M_BOARD,
    },
    Target {
        name: "softfp",
        triple: "thumbv7em-none-eabi",
        clang: &["-mcpu=cortex-m4", "-mfloat-abi=softfp"],
        gcc: &["-mcpu=cortex-m4", "-mfloat-abi=softfp"],
        backend: &[],
        core: &["-mcpu=cortex-m4"],
        rust: None,
        board: Board::at_usual_addresses(&["mps2-an386"]),
    },
    Target {
        name: "r4f",
        triple: "armv7r-linux-gnueabihf",
        clang: &["-mcpu=cortex-r4f", "-fno-pic"],
        gcc: &["-Wl,--no-warn-mismatch", "-fno-pic", "-static"],
        backend: &[],
        core: &["-mcpu=cortex-r4f"],
        rust: None,
        board: None,
    },
    Target {
        name: "r5",
        triple: "thumbv7r-linux-gnueabihf",
        clang: &["-mcpu=cortex-r5", "-fno-pic", "-mthumb"],
        gcc: &["-Wl,--no-warn-mismatch", "-fno-pic", "-static"],
        backend: &[],
        core: &["-mcpu=cortex-r5"],
        rust: None,
        board: None,
    },
    Target {
        name: "r52",
        triple: "armv8r-linux-gnueabihf",
        clang: &["-mcpu=cortex-r52", "-fno-pic"],
        gcc: &["-Wl,--no-warn-mismatch", "-fno-pic", "-static"],
        backend: &[],
        core: &["-mcpu=cortex-r52"],
        rust: None,
        board: None,
    },
    Target {
        name: "a9",
        triple: "armv7a-linux-gnueabihf",
        clang: &["-mcpu=cortex-a9", "-fno-pic"],
        gcc: &["-mcpu=cortex-a9", "-mfpu=neon", "-fno-pic", "-static"],
        backend: &[],
        core: &["-mcpu=cortex-a9"],
        rust: None,
        board: None,
    },
    Target {
        name: "a15",
        triple: "thumbv7a-linux-gnueabihf",
        clang: &["-mcpu=cortex-a15", "-fno-pic", "-mthumb"],
        gcc: &["-mcpu=cortex-a15", "-mfpu=neon", "-fno-pic", "-static"],
        backend: &[],
        core: &["-mcpu=cortex-a15"],
        rust: None,
        board: None,
    },
    Target {
        name: "a53",
        triple: "thumbv8a-linux-gnueabihf",
        clang: &["-mcpu=cortex-a53", "-fno-pic", "-mthumb"],
        gcc: &["-mcpu=cortex-a53", "-fno-pic", "-static"],
        backend: &[],
        core: &["-mcpu=cortex-a53"],
        rust: None,
        board: None,
    },
];

impl Target {
    /// The target called `name`.
    pub fn named(name: &str) -> Option<&'static Target> {
        TARGETS.iter().chain(&FURTHER_TARGETS).find(|target| target.name == name)
    }
}

/// The levels of optimisation, as clang spells them after the dash.
pub const LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];
