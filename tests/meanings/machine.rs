//! Runs single instructions under QEMU, each from a given state to the state that it leaves.
//!
//! One program serves a whole batch. It walks a row of states, jumps from each to its stub, overwrites it with what the
//! stub leaves, and at the end writes the row to a file. Nothing that it runs comes from the pattern files but the stubs.

use std::process::Command;

/// A core of the pattern files, and how QEMU runs its code.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    pub core: &'static str,
    pub thumb: bool,
    /// The board with that core, for the M profile. That has half the d registers, and an sp that stays aligned.
    pub board: Option<&'static str>,
}

// The words of a state.
/// r0 to r12, sp and lr.
pub const CORE: usize = 0;
pub const APSR: usize = 15;
/// d0 to d31, or s0 to s31.
pub const FLOAT: usize = 16;
/// What loads and stores are pointed at.
pub const MEMORY: usize = 80;
/// The address of its stub.
pub const STUB: usize = 86;
pub const WORDS: usize = 88;

pub type State = [u32; WORDS];

/// The s register through which the program saves r0.
pub const RESERVED_SINGLE: usize = 28;

// Semihosting.
const SYS_OPEN: u32 = 0x01;
const SYS_WRITE: u32 = 0x05;
const SYS_EXIT: u32 = 0x18;
const WRITE_BINARY: u32 = 5;
const APPLICATION_EXIT: u32 = 0x2_0026;
/// The M profile's register that turns the floating-point unit on.
const CPACR: u32 = 0xe000_ed88;

// Both boards have memory at these. The stubs are within a jump of the program, as a linker's veneer would change r12.
const STUBS_ADDRESS: u32 = 0x4_0000;
const STATES_ADDRESS: u32 = 0x2100_0000;
const STUB_BYTES: usize = 32;
/// Where a stub's instructions start, and where its literal lies.
pub const CODE_OFFSET: u32 = 4;
pub const LITERAL_OFFSET: u32 = 24;

/// The instructions under test.
#[derive(Clone, Default)]
pub struct Stub {
    /// The size and bits of each.
    pub code: Vec<(u8, u32)>,
    pub literal: u64,
}

/// The address of the `MEMORY` of the state `index`.
pub fn memory_address(index: usize) -> u32 {
    STATES_ADDRESS + (size_of::<State>() * index + size_of::<u32>() * MEMORY) as u32
}

fn source(profile: Profile, stubs: &[&Stub]) -> String {
    let (set, wide) = if profile.thumb { (".thumb", ".w") } else { (".arm", "") };
    let floats = |operation: &str| {
        let upper = if profile.board.is_some() { String::new() } else { format!("{operation} r1, {{d16-d31}}") };
        format!("add r1, r0, #4 * {FLOAT}; {operation} r1!, {{d0-d15}}; {upper}")
    };
    let registers =
        |operation: &str| String::from_iter((1..APSR).map(|n| format!("{operation} r{n}, [r0, #4 * {n}]; ")));
    let (load_floats, store_floats, load, store) =
        (floats("vldmia"), floats("vstmia"), registers("ldr"), registers("str"));
    let (trap, enable_floats) = match profile {
        Profile { board: Some(_), .. } => {
            ("bkpt 0xab", format!("address r0, {CPACR}; mov r1, #0xf << 20; str r1, [r0]; isb"))
        }
        Profile { thumb: true, .. } => ("svc 0xab", String::new()),
        _ => ("svc 0x123456", String::new()),
    };
    let mut text = format!(
        r#".syntax unified; {set}; .fpu neon; .global _start; .type _start, %function; .type fault, %function
        .macro address register, symbol; movw \register, :lower16:\symbol; movt \register, :upper16:\symbol; .endm
        .data
        states: .incbin "states"
        end: cursor: .word states
        file: .word name, {WRITE_BINARY}, 5
        block: .word 0, states, end - states
        name: .asciz "found"
        .text
        .word {STATES_ADDRESS}, _start; .rept 14; .word fault; .endr
        _start: {enable_floats}
            address r0, states
        next: {load_floats}
            ldr r1, [r0, #4 * {APSR}]; msr APSR_nzcvqg, r1
            {load}
            ldr pc, [r0, #4 * {STUB}]
        done: vmov s{RESERVED_SINGLE}, r0; address r0, cursor; ldr r0, [r0]
            {store}
            mrs r1, APSR; str r1, [r0, #4 * {APSR}]
            vmov r1, s{RESERVED_SINGLE}; str r1, [r0]
            {store_floats}
            add r0, r0, #4 * {WORDS}; address r4, cursor; str r0, [r4]; cmp r0, r4; blo next
            address r1, file; mov r0, #{SYS_OPEN}; {trap}
            address r1, block; str r0, [r1]; mov r0, #{SYS_WRITE}; {trap}
            address r1, {APPLICATION_EXIT}
        fault: mov r0, #{SYS_EXIT}; {trap}
        .section .stubs, "ax"
        "#
    );
    for (at, stub) in stubs.iter().enumerate() {
        let start = at * STUB_BYTES;
        text += &format!(".org {start}; ldr{wide} r0, [r0]; ");
        for &(bytes, bits) in &stub.code {
            text += &format!(".inst{} {bits:#x}; ", if bytes == 2 { ".n" } else { wide });
        }
        text += &format!("b{wide} done; .org {start} + {LITERAL_OFFSET}; .quad {:#x}\n", stub.literal);
    }
    text
}

/// Runs each of `states`, whose `STUB` is an index into `stubs`. An error is how QEMU ended.
pub fn run(profile: Profile, stubs: &[&Stub], states: &[State]) -> Result<Vec<State>, String> {
    let folder = tempfile::tempdir().unwrap();
    let tool = |name: &str, arguments: &[&str]| {
        let output = Command::new(name).args(arguments).current_dir(folder.path()).output();
        output.unwrap_or_else(|error| panic!("{name} must be installed: {error}"))
    };
    let mut bytes = Vec::with_capacity(size_of_val(states));
    for mut state in states.iter().copied() {
        state[STUB] = STUBS_ADDRESS + state[STUB] * STUB_BYTES as u32 + u32::from(profile.thumb);
        state.iter().for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()));
    }
    std::fs::write(folder.path().join("states"), bytes).unwrap();
    std::fs::write(folder.path().join("judge.s"), source(profile, stubs)).unwrap();
    let triple = if profile.board.is_some() { "-triple=thumbv7em-none-eabi" } else { "-triple=armv7a-none-eabi" };
    let (stubs_start, states_start) =
        (format!("--section-start=.stubs={STUBS_ADDRESS:#x}"), format!("-Tdata={STATES_ADDRESS:#x}"));
    let [text_start, base, pages] = if profile.board.is_some() {
        ["-Ttext=0", "--image-base=0", "--nmagic"]
    } else {
        ["-Ttext=0x20000", "--image-base=0x10000", "--no-nmagic"]
    };
    for (name, arguments) in [
        ("llvm-mc-22", &[triple, "-arm-add-build-attributes", "-filetype=obj", "judge.s", "-o", "judge.o"][..]),
        ("ld.lld-22", &["judge.o", "-o", "judge", text_start, base, pages, &stubs_start, &states_start]),
    ] {
        let output = tool(name, arguments);
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    }
    // A wrong encoding may jump anywhere, or fault.
    let qemu = match profile.board {
        Some(board) => {
            vec!["qemu-system-arm", "-M", board, "-display", "none", "-nodefaults", "-semihosting", "-kernel"]
        }
        None => vec!["qemu-arm", "-cpu", "max"],
    };
    let output = tool("prlimit", &[&["--cpu=20", "--core=0"], &qemu[..], &["judge"]].concat());
    if !output.status.success() {
        return Err(format!("QEMU ends with {}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim()));
    }
    let found = std::fs::read(folder.path().join("found")).unwrap();
    assert_eq!(found.len(), size_of_val(states));
    let words = Vec::from_iter(found.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    Ok(words.as_chunks().0.to_vec())
}
