//! Finds the return address of a call in a stack map, as a garbage collector does, and checks it against a run.

mod emulator;

use std::error::Error;

use emulator::Emulator;
use thenar::builder::{Signature, Type};
use thenar::{Module, Target};

const TRIPLE: &str = "thumbv7-linux-gnueabihf";
const ADDRESS: u32 = 0x10_0000;

/// Stands for a collector: it prints the address that it will return to.
const COLLECT: &str = "
declare void @print(i32)
declare ptr @llvm.returnaddress(i32)
define void @collect() nounwind {
  %pointer = call ptr @llvm.returnaddress(i32 0)
  %address = ptrtoint ptr %pointer to i32
  call void @print(i32 %address)
  ret void
}";

fn main() -> Result<(), Box<dyn Error>> {
    let mut module = Module::parse("collect.ll", COLLECT)?;
    let nothing = Signature::new([], Type::Void);
    let collect = module.declare_function("collect", &nothing)?;

    let mut f = module.define_function("main", &nothing)?;
    let roots = f.stack_slot(8, 4);
    f.call_with_stack_map(collect, &[], 1, &[roots]);
    let object = f.load(Type::Ptr, roots, 0);
    f.call_with_stack_map(collect, &[], 2, &[roots, object]);
    f.ret_void();
    f.finish()?;

    let (emulator, code) = (Emulator::new(TRIPLE)?, Target::new(TRIPLE, "", "")?.compile(&module)?.to_code()?);
    let image = code.link(ADDRESS, |name| emulator.symbol(name))?;
    let mut expected = String::new();
    for map in code.stack_maps() {
        let offset = map.return_address.ok_or("the map has no call")?;
        // A return to Thumb code has its lowest bit set.
        let address = (image.code_address() + offset) | 1;
        println!("map {} returns to {address:#x}, with {:?}", map.id, map.locations);
        assert!(code.return_addresses().contains(&offset));
        expected += &format!("{address}\n");
    }
    assert_eq!((code.stack_maps().len(), emulator.run(&[&image])?), (2, expected));
    println!("`collect` saw the same addresses.");
    Ok(())
}

#[test]
fn the_run_agrees_with_the_maps() {
    main().unwrap();
}
