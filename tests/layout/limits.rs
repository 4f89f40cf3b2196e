//! Each range on both sides of its limit, and a function far larger than any range.

use thenar::finish;
use thenar::frame::Frame;
use thenar::generated::{enums::Condition, opcode};
use thenar::options::Options;
use thenar::subtarget::{Subtarget, SubtargetKey};
use thenar::triple::Triple;
use thenar_codegen::mir::*;

fn inst(opcode: Opcode, operands: &[u32]) -> Inst {
    Inst::new(opcode, operands, Origin(0))
}

fn space(bytes: u32) -> Inst {
    inst(opcode::SPACE, &[bytes])
}

fn branch_if_r0_is(value: u32) -> [Inst; 2] {
    [inst(opcode::CMPri, &[0, value]), Inst { cond: Cond(Condition::eq as u8), ..inst(opcode::Bcc, &[0]) }]
}

/// The instructions of the function with these blocks and their successors. A block without any returns.
fn compile(cpu: &str, blocks: Vec<(Vec<Inst>, Vec<u32>)>) -> Vec<String> {
    let (options, key) = (Options::default(), SubtargetKey { cpu: Some(cpu), ..SubtargetKey::default() });
    let subtarget = Subtarget::new(Triple::parse("thumbv7m-none-eabi").unwrap(), key, &options).unwrap();
    let mut function = Function::default();
    function.sites.add(Site { kind: SiteKind::Leave, operands: Default::default(), clobbers: RegSet::EMPTY });
    for (mut insts, successors) in blocks {
        insts.extend(successors.is_empty().then(|| inst(opcode::RET, &[])));
        let exit = [Exit::End, Exit::Jump, Exit::Branch][successors.len()];
        let edges = successors.iter().map(|&to| Edge::to(Block(to), 0.5)).collect();
        function.order.push(function.blocks.add(BlockData { insts, exit, edges, ..BlockData::default() }));
    }
    let mut module = Default::default();
    let global = super::declare(&mut module, "f".into());
    Frame::plan(&function, &subtarget, &module, global, &options).insert(&mut function).unwrap();
    let linear = finish::linearise(function, &subtarget).unwrap();
    let text = finish::assemble(linear, &subtarget, &module, global, true).unwrap().text.unwrap();
    let mnemonics =
        text.lines().filter(|line| line.starts_with('\t')).filter_map(|line| line.split_whitespace().next());
    mnemonics.filter(|mnemonic| !mnemonic.starts_with('.')).map(str::to_owned).collect()
}

/// A branch over `bytes` if r0 is `value`.
fn skip(cpu: &str, value: u32, bytes: u32) -> String {
    compile(cpu, vec![(branch_if_r0_is(value).into(), vec![2, 1]), (vec![space(bytes)], vec![2]), (vec![], vec![])])
        .join(" ")
}

#[test]
fn cbz_reaches_126_bytes() {
    assert_eq!(skip("cortex-m4", 0, 128), "cbz bx");
    assert_eq!(skip("cortex-m4", 0, 130), "cmp beq bx");
}

#[test]
fn conditional_branch_grows_then_takes_a_jump() {
    assert_eq!(skip("cortex-m4", 1, 256), "cmp beq bx");
    assert_eq!(skip("cortex-m4", 1, 258), "cmp beq.w bx");
    assert_eq!(skip("cortex-m4", 1, 1 << 20), "cmp bne b.w bx");
    assert_eq!(skip("cortex-m0", 1, 258), "cmp bne b bx");
}

#[test]
fn far_jump_has_lr_saved() {
    assert_eq!(skip("cortex-m0", 1, 2048), "push cmp bne b pop");
    assert_eq!(skip("cortex-m0", 1, 2050), "push cmp bne bl pop");
}

#[test]
fn literal_load_grows_then_takes_an_island() {
    let load = |cpu, bytes| compile(cpu, vec![(vec![inst(opcode::LDRlit, &[0, 1]), space(bytes)], vec![])]).join(" ");
    assert_eq!(load("cortex-m4", 1020), "ldr bx");
    assert_eq!(load("cortex-m4", 1022), "ldr.w bx");
    assert_eq!(load("cortex-m4", 4088), "ldr.w bx");
    assert_eq!(load("cortex-m4", 4096), "ldr b bx");
    assert_eq!(load("cortex-m0", 1022), "ldr b bx");
}

#[test]
fn loop_end_needs_head_and_exit_in_range() {
    let spin = |body, gap| {
        let latch = [&[space(body)][..], &branch_if_r0_is(0)].concat();
        let blocks = vec![(vec![], vec![1]), (latch, vec![3, 1]), (vec![space(gap)], vec![3]), (vec![], vec![])];
        compile("cortex-m55", blocks).join(" ")
    };
    assert_eq!(spin(4088, 124), "cbz le bx");
    assert_eq!(spin(4090, 124), "cmp bne.w b bx");
    assert_eq!(spin(4088, 126), "cmp bne.w b bx");
}

/// Each branch is at the end of its range, and spans the next: growth would spread by one branch in each pass.
#[test]
fn chain_of_growing_branches_settles() {
    const LINKS: u32 = 20_000;
    let link = |index| ([&[space(124)][..], &branch_if_r0_is(1)].concat(), vec![index + 3, index + 1]);
    let mut blocks: Vec<_> = (0..=LINKS).map(link).collect();
    blocks.extend([(vec![space(300)], vec![LINKS + 2]), (vec![], vec![LINKS + 3]), (vec![], vec![])]);
    let wide = compile("cortex-m4", blocks).iter().filter(|mnemonic| *mnemonic == "beq.w").count();
    assert_eq!(wide, LINKS as usize + 1);
}
