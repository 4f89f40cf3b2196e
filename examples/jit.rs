//! A JIT for a tape machine: `>` and `<` move the head, `+` and `-` count, `.` prints, and `[` and `]` loop.
//!
//! On Arm Linux it runs the code in its own process. Anywhere else it runs it under `qemu-arm`.

#[cfg(not(target_arch = "arm"))]
mod emulator;

use std::error::Error;

use thenar::builder::{Data, IntPredicate, Signature, Type};
use thenar::{Code, Module, Target};

const TRIPLE: &str = "thumbv7-linux-gnueabihf";
/// A power of two, so that the head can wrap around.
const CELLS: i32 = 1 << 12;
const PROGRAM: &str = "++++++++[>++++++++>++++++++++++++<<-]>+.>++.-----.<<++++++++++.";

fn compile(program: &str) -> Result<Code, Box<dyn Error>> {
    let mut module = Module::new();
    let put_byte = module.declare_function("put_byte", &Signature::new([Type::I32], Type::Void))?;
    let tape = module.define_data("tape", Data::zeroed(CELLS as usize))?;

    let mut f = module.define_function("main", &Signature::new([], Type::Void))?;
    let (head, mut loops) = (f.variable_from(f.i32(0)), Vec::new());
    for command in program.chars() {
        let position = f.get(head);
        let cell = f.element(f.address(tape), position, 1);
        let step = if matches!(command, '>' | '+') { 1 } else { -1 };
        match command {
            '>' | '<' => {
                let moved = f.add(position, f.i32(step));
                let wrapped = f.and(moved, f.i32(CELLS - 1));
                f.set(head, wrapped);
            }
            '+' | '-' => {
                let old = f.load(Type::I8, cell, 0);
                let new = f.add(old, f.int(Type::I8, step.into()));
                f.store(new, cell, 0);
            }
            '.' => {
                let byte = f.load(Type::I8, cell, 0);
                let word = f.zext(byte, Type::I32);
                f.call(put_byte, &[word]);
            }
            '[' | ']' => {
                if command == '[' {
                    loops.push((f.block(), f.block()));
                }
                let (body, behind) = *loops.last().ok_or("a `]` has no `[`")?;
                let byte = f.load(Type::I8, cell, 0);
                let is_zero = f.icmp(IntPredicate::Eq, byte, f.int(Type::I8, 0));
                f.branch(is_zero, behind, body);
                f.switch_to(if command == '[' { body } else { behind });
                loops.pop_if(|_| command == ']');
            }
            _ => return Err(format!("`{command}` is not supported").into()),
        }
    }
    f.ret_void();
    f.finish()?;
    Ok(Target::new(TRIPLE, "", "")?.compile(&module)?.to_code()?)
}

/// Runs the code's `main`, and gives what it prints.
#[cfg(not(target_arch = "arm"))]
fn run(code: &Code) -> Result<String, Box<dyn Error>> {
    let emulator = emulator::Emulator::new(TRIPLE)?;
    emulator.run(&[&code.link(0x10_0000, |name| emulator.symbol(name))?])
}

/// Runs the code's `main`, and gives what it prints.
#[cfg(target_arch = "arm")]
#[allow(unsafe_code)]
fn run(code: &Code) -> Result<String, Box<dyn Error>> {
    use std::cell::RefCell;

    const PAGE: usize = 4096;
    const READ_WRITE: i32 = 0b011;
    const READ_EXECUTE: i32 = 0b101;
    const PRIVATE_ANONYMOUS: i32 = 0x22;
    unsafe extern "C" {
        fn mmap(address: *mut u8, size: usize, protection: i32, flags: i32, file: i32, offset: isize) -> *mut u8;
        fn mprotect(address: *mut u8, size: usize, protection: i32) -> i32;
        fn munmap(address: *mut u8, size: usize) -> i32;
        fn __clear_cache(start: *mut u8, end: *mut u8);
    }
    thread_local!(static OUTPUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    extern "C" fn put_byte(byte: i32) {
        OUTPUT.with_borrow_mut(|output| output.push(byte as u8));
    }

    // The variables get pages of their own, so that none is both written and run.
    let code_size = code.max_linked_size().next_multiple_of(PAGE);
    let size = code_size + code.data().len();
    // SAFETY: a new anonymous mapping touches no other memory.
    let memory = unsafe { mmap(std::ptr::null_mut(), size, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0) };
    if memory.addr() == usize::MAX {
        return Err(std::io::Error::last_os_error().into());
    }
    let resolve = |name: &str| (name == "put_byte").then_some(put_byte as extern "C" fn(i32) as usize as u32);
    let image = code.link_apart(memory.addr() as u32, (memory.addr() + code_size) as u32, resolve)?;
    let main = memory.with_addr(image.symbol("main").ok_or("the code has no `main`")? as usize);
    // SAFETY: both parts fit the mapping, and `main` was built with this signature and keeps its head on the tape.
    unsafe {
        memory.copy_from(image.code().as_ptr(), image.code().len());
        memory.add(code_size).copy_from(image.data().as_ptr(), image.data().len());
        if mprotect(memory, code_size, READ_EXECUTE) != 0 {
            return Err(std::io::Error::last_os_error().into());
        }
        __clear_cache(memory, memory.add(code_size));
        std::mem::transmute::<*mut u8, extern "C" fn()>(main)();
        munmap(memory, size);
    }
    Ok(String::from_utf8(OUTPUT.take())?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let code = compile(PROGRAM)?;
    print!("{} bytes of code print: {}", code.bytes().len(), run(&code)?);
    Ok(())
}

#[test]
fn the_program_prints_its_word() {
    assert_eq!(run(&compile(PROGRAM).unwrap()).unwrap(), "Arm\n");
    assert!(compile("[").is_err() && compile("]").is_err());
}
