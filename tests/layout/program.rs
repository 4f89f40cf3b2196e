//! Random allocated functions that hash their way through a graph, each with the result that it must give.
//!
//! r0 is the hash, r1 counts the steps that are left, and r2 and r3 are temporary.

use thenar::generated::{enums::Condition, opcode, predicate, reg};
use thenar::subtarget::Subtarget;
use thenar_codegen::mir::*;

/// How many nodes a run visits.
pub const STEPS: u32 = 200;

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (((self.0 >> 32) * u64::from(bound)) >> 32) as u32
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }
}

#[derive(Clone, Copy)]
enum Action {
    AddLiteral(u32),
    AddFloatLiteral(u32),
    AddAddress,
    Store(usize),
    AddCell(usize),
    /// Adds 12 if the hash is negative and 3 if not, and the cell, which is loaded while the flags are live.
    Choose(usize),
    Space(u32),
    /// The callee adds 1 and the stack's misalignment.
    Call,
    /// Passes the hash through a callee-saved register.
    Through(PhysReg),
}

enum Way {
    Jump(usize),
    /// To the first if the hash is odd.
    Branch(usize, usize),
    Table(Vec<usize>),
}

#[derive(Clone, Copy)]
struct Cell {
    slot: Slot,
    offset: u32,
    bytes: u32,
}

pub struct Program {
    nodes: Vec<(Vec<Action>, Way)>,
    cells: Vec<Cell>,
    resources: Resources,
    tail_call: bool,
}

impl Program {
    pub fn random(random: &mut Random, subtarget: &Subtarget) -> Program {
        let mut resources = Resources::default();
        let mut cells = Vec::new();
        for _ in 0..1 + random.below(3) {
            let (size, align) =
                (random.pick(&[4, 4, 8, 120, 500, 1100, 4200, 70_000]), random.pick(&[4, 4, 4, 8, 8, 64]));
            let slot = resources.slots.add(SlotData { kind: SlotKind::Local, size, align });
            let bytes = random.pick(&[1, 2, 4, 4]);
            cells.push(Cell { slot, offset: random.below(size / bytes) * bytes, bytes });
        }
        resources.home_bytes = random.pick(&[0, 0, 0, 4, 12]);
        resources.dynamic_stack = random.below(8) == 0;
        let count = random.pick(&[1, 3, 8, 30, 90]);
        let (length, space) = (random.pick(&[2, 6, 40]), random.pick(&[1, 70, 300, 2100]));
        let (pool, calls) = (random.pick(&[3, 40, u32::MAX]), random.below(3) != 0);
        let literals = !subtarget.has(predicate::ExecuteOnly);
        let floats = subtarget.has(predicate::HasFP32);
        let mut nodes = Vec::new();
        for _ in 0..count {
            let mut actions = Vec::new();
            for _ in 0..random.below(length) {
                let (cell, word) =
                    (random.below(cells.len() as u32) as usize, random.below(pool).wrapping_mul(0x9e37_79b9));
                actions.push(match random.below(12) {
                    0..3 if literals => Action::AddLiteral(word),
                    3 if literals && floats => Action::AddFloatLiteral(word),
                    4 => Action::Store(cell),
                    5 => Action::Choose(cell),
                    6 => Action::Space(4 * random.below(space)),
                    7 if calls => Action::Call,
                    8 if calls && floats => Action::Through(random.pick(&[reg::r5, reg::r8, reg::s17, reg::s22])),
                    8 if calls => Action::Through(random.pick(&[reg::r4, reg::r5, reg::r8, reg::r10])),
                    9 if literals => Action::AddAddress,
                    _ => Action::AddCell(cell),
                });
            }
            let (kind, entries) = (random.below(8), random.pick(&[2, 8, 64, 256]));
            let mut next = || random.below(count) as usize;
            let way = match kind {
                0 => Way::Jump(next()),
                1 => Way::Table((0..entries).map(|_| next()).collect()),
                _ => Way::Branch(next(), next()),
            };
            nodes.push((actions, way));
        }
        Program { nodes, cells, resources, tail_call: random.below(4) == 0 }
    }

    /// What the function returns for the hash 0, if the symbol `datum` is at `address`.
    pub fn result(&self, address: u32) -> u32 {
        let (mut hash, mut cells, mut at) = (0u32, vec![0u32; self.cells.len()], 0);
        for _ in 0..STEPS {
            let (actions, way) = &self.nodes[at];
            for &action in actions {
                hash = hash.wrapping_add(match action {
                    Action::AddLiteral(word) | Action::AddFloatLiteral(word) => word,
                    Action::AddAddress => address + 4,
                    Action::AddCell(cell) => cells[cell],
                    Action::Choose(cell) => cells[cell].wrapping_add(if (hash as i32) < 0 { 12 } else { 3 }),
                    Action::Call => 1,
                    Action::Space(_) | Action::Through(_) => 0,
                    Action::Store(cell) => {
                        cells[cell] = hash & u32::MAX >> (32 - 8 * self.cells[cell].bytes);
                        0
                    }
                });
            }
            hash = hash.wrapping_add(hash << 10).wrapping_add(77);
            hash ^= hash >> 6;
            at = match way {
                Way::Jump(next) => *next,
                Way::Branch(odd, even) => *if hash & 1 != 0 { odd } else { even },
                Way::Table(entries) => entries[(hash >> (32 - entries.len().ilog2())) as usize],
            };
        }
        hash.wrapping_add(self.tail_call.into())
    }

    /// The entry is block 0, node `n` is a test of the count in block `2n + 1` and a body in the next, and the last
    /// block returns.
    pub fn function(&self, subtarget: &Subtarget) -> Function {
        let mut builder = Builder { function: Function::default(), insts: Vec::new(), program: self };
        builder.function.resources = self.resources.clone();
        let (start, end) = (|node: usize| Block(2 * node as u32 + 1), Block(2 * self.nodes.len() as u32 + 1));
        (0..self.cells.len()).for_each(|cell| builder.action(Action::Store(cell)));
        builder.end(Exit::Jump, &[start(0)]);
        for (index, (actions, way)) in self.nodes.iter().enumerate() {
            builder.emit(opcode::CMPri, &[1, 0]);
            builder.when(Condition::eq, opcode::Bcc, &[0]);
            builder.end(Exit::Branch, &[end, Block(start(index).0 + 1)]);
            builder.emit(opcode::SUBri, &[1, 1, 1]);
            actions.iter().for_each(|&action| builder.action(action));
            builder.emit(opcode::LSLri, &[2, 0, 10]);
            builder.emit(opcode::ADDrr, &[0, 0, 2]);
            builder.emit(opcode::ADDri, &[0, 0, 77]);
            builder.emit(opcode::LSRri, &[2, 0, 6]);
            builder.emit(opcode::EORrr, &[0, 0, 2]);
            match way {
                Way::Jump(next) => builder.end(Exit::Jump, &[start(*next)]),
                Way::Branch(odd, even) => {
                    builder.emit(opcode::LSLri, &[2, 0, 31]);
                    builder.emit(opcode::CMPri, &[2, 0]);
                    builder.when(Condition::ne, opcode::Bcc, &[0]);
                    builder.end(Exit::Branch, &[start(*odd), start(*even)]);
                }
                Way::Table(entries) => {
                    builder.emit(opcode::LSRri, &[2, 0, 32 - entries.len().ilog2()]);
                    builder.table_jump(subtarget);
                    let table = builder.function.resources.tables.add(entries.iter().map(|&to| to as u32).collect());
                    builder.end(Exit::Table(table), &(0..self.nodes.len()).map(start).collect::<Vec<_>>());
                }
            }
        }
        if self.tail_call && subtarget.has(predicate::HasV8MBaseline) {
            let callee = builder.symbol("callee", 0);
            builder.site(opcode::TAILCALL, callee, SiteKind::Leave, 4);
        } else {
            self.tail_call.then(|| builder.action(Action::Call));
            builder.site(opcode::RET, 0, SiteKind::Leave, if self.cells.len() == 1 { 4 } else { 1 });
        }
        builder.end(Exit::End, &[]);
        builder.function
    }
}

struct Builder<'a> {
    function: Function,
    insts: Vec<Inst>,
    program: &'a Program,
}

impl Builder<'_> {
    fn emit(&mut self, opcode: Opcode, operands: &[u32]) {
        self.insts.push(Inst::new(opcode, operands, Origin(0)));
    }

    fn when(&mut self, condition: u32, opcode: Opcode, operands: &[u32]) {
        self.insts.push(Inst { cond: Cond(condition as u8), ..Inst::new(opcode, operands, Origin(0)) });
    }

    fn symbol(&mut self, name: &'static str, addend: i32) -> u32 {
        self.function.resources.symbol(SymbolRef { symbol: Symbol::Runtime(name), addend, relocation: 0 }).0
    }

    /// Appends a site that reads the first `arguments` registers. It keeps r0 and r1.
    fn site(&mut self, opcode: Opcode, operand: u32, kind: SiteKind, arguments: u8) {
        let read =
            |register| SiteOperand { value: Reg::from(register), role: Role::Use, place: Place::Fixed(register) };
        let operands = (0..arguments).map(PhysReg).map(read).collect();
        let site = self.function.sites.add(Site { kind, operands, clobbers: RegSet(1 << 2 | 1 << 3 | 1 << 12) });
        self.emit(opcode, &[operand, 0, 0, 0, 0, site.0]);
    }

    fn end(&mut self, exit: Exit, successors: &[Block]) {
        let edges = successors.iter().map(|&to| Edge::to(to, 1.0 / successors.len() as f32)).collect();
        let insts = std::mem::take(&mut self.insts);
        let block = self.function.blocks.add(BlockData { insts, exit, edges, ..BlockData::default() });
        self.function.order.push(block);
    }

    fn table_jump(&mut self, subtarget: &Subtarget) {
        if subtarget.has(predicate::IsARM) {
            self.emit(opcode::JUMP_TABLE, &[2]);
        } else if subtarget.has(predicate::ExecuteOnly) {
            self.emit(opcode::LSLri, &[2, 2, 2]);
            self.emit(opcode::JUMP_TABLE, &[2]);
        } else if subtarget.has(predicate::IsThumb1) {
            self.emit(opcode::OFFSET_TABLE_narrow, &[2, 2]);
        } else {
            self.emit(opcode::OFFSET_TABLE, &[2]);
        }
    }

    fn access(&mut self, opcodes: [Opcode; 3], register: u32, cell: usize) {
        let Cell { slot, offset, bytes } = self.program.cells[cell];
        self.emit(opcodes[bytes.ilog2() as usize], &[register, Reg::slot_base(slot).0, offset]);
    }

    fn action(&mut self, action: Action) {
        const LOADS: [Opcode; 3] = [opcode::LDRBi, opcode::LDRHi, opcode::LDRi];
        match action {
            Action::AddLiteral(word) => self.emit(opcode::LDRlit, &[2, word]),
            Action::AddFloatLiteral(word) => {
                self.emit(opcode::VLDRSlit, &[reg::s0.0.into(), word]);
                self.emit(opcode::VMOVRS, &[2, reg::s0.0.into()]);
            }
            Action::AddAddress => {
                let datum = self.symbol("datum", 4);
                self.emit(opcode::PC_RELATIVE, &[2, datum]);
            }
            Action::AddCell(cell) => self.access(LOADS, 2, cell),
            Action::Choose(cell) => {
                self.emit(opcode::CMPri, &[0, 0]);
                self.emit(opcode::MOVi, &[3, 1]);
                self.when(Condition::lt, opcode::MOVi, &[3, 7]);
                self.access(LOADS, 2, cell);
                self.when(Condition::lt, opcode::ADDri, &[3, 3, 5]);
                self.when(Condition::ge, opcode::ADDri, &[3, 3, 2]);
                self.emit(opcode::ADDrr, &[0, 0, 3]);
            }
            Action::Store(cell) => return self.access([opcode::STRBi, opcode::STRHi, opcode::STRi], 0, cell),
            Action::Space(bytes) => return self.emit(opcode::SPACE, &[bytes]),
            Action::Call => {
                let callee = self.symbol("callee", 0);
                return self.site(opcode::BL, callee, SiteKind::Call, 2);
            }
            Action::Through(register) => {
                let [to, back] = if register >= reg::s0 { [opcode::VMOVSR, opcode::VMOVRS] } else { [opcode::MOVr; 2] };
                self.emit(to, &[register.0.into(), 0]);
                return self.emit(back, &[0, register.0.into()]);
            }
        }
        self.emit(opcode::ADDrr, &[0, 0, 2]);
    }
}
