//! The last stages: blocks become one line of instructions in their final forms, and the line becomes bytes and text.

mod counted_loops;
mod encode;
mod forms;
mod handlers;
mod index_table;
mod it_blocks;
mod jump_tables;
mod print;
mod relax;
mod secure;
mod zero_tests;

use thenar_codegen::entity::Entity;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{GlobalId, Module};
use thenar_codegen::layout::{self, Data, Layout, Line};
use thenar_codegen::liveness::Liveness;
use thenar_codegen::mir::{Function, Inst, Origin, Symbol};
use thenar_codegen::object::FunctionCode;

use crate::abi::{FunctionKind, Return, SECURE_ENTRY_PREFIX};
use crate::debug::{FrameNotes, shared_frames};
use crate::frame::Unwind;
use crate::generated::{opcode, predicate};
use crate::subtarget::Subtarget;
pub(crate) use encode::{HALF_RELOCATIONS, is_call};
pub use handlers::Invoke;
pub(crate) use print::SPECIFIERS;
use relax::Relaxer;

/// A function as one line, before it has addresses.
#[derive(Clone, Debug)]
pub struct Linear {
    /// Instructions with their forms, IT instructions, labels and data.
    pub line: Line,
    /// Its entry in the unwinder's index, from [`Frame::unwind_entry`](crate::frame::Frame::unwind_entry).
    pub unwind: Option<Unwind>,
    /// Present if it has debug information.
    pub debug: Option<Box<FrameNotes>>,
    /// The sites that unwind to landing pads. Their labels must stay in the line, in this order.
    pub invokes: Vec<Invoke>,
    /// How often each block is expected to run for each call.
    pub frequencies: Vec<f32>,
    /// The index of the first instruction behind the prologue, if that is known.
    pub body_start: Option<usize>,
    /// Present if the outliner has made it: the instructions that it runs into.
    pub continuation: Option<Vec<Inst>>,
}

impl Linear {
    /// A line of which nothing else is known.
    pub fn new(line: Line) -> Linear {
        Linear {
            line,
            unwind: None,
            debug: None,
            invokes: Vec::new(),
            frequencies: Vec::new(),
            body_start: None,
            continuation: None,
        }
    }
}

/// Puts a function that has its frame in a line, in [`Function::order`].
pub fn linearise(mut function: Function, subtarget: &Subtarget) -> Result<Linear> {
    let machine = &subtarget.machine;
    let invokes = handlers::mark_invokes(&mut function);
    let mut ranks = vec![u32::MAX; function.blocks.len()];
    for (rank, block) in function.order.iter().enumerate() {
        ranks[block.index()] = rank as u32;
    }
    function.resources.taken_addresses.retain(|(_, block)| ranks[block.index()] != u32::MAX);
    crate::assembler::note_labels(&mut function);
    layout::spell_out_exits(&mut function, machine, &Relaxer::new(subtarget));
    let liveness = Liveness::of_flags(&function, machine);
    zero_tests::fuse(&mut function, subtarget, &liveness, &ranks);
    if machine.counts_rounds {
        counted_loops::fuse(&mut function, machine, &liveness, &ranks);
    }
    let mut line = forms::choose(&mut function, subtarget, &liveness)?;
    if subtarget.has(predicate::IsThumb2) {
        it_blocks::insert(&mut line, machine)?;
    }
    let frequencies = function.blocks.iter().map(|block| block.frequency).collect();
    Ok(Linear { frequencies, invokes, ..Linear::new(line) })
}

/// Gives each instruction and literal its offset. The result tells where each origin's code is.
pub fn lay_out(line: Line, subtarget: &Subtarget) -> Result<Layout> {
    let layout = Layout::new(line, &subtarget.machine, &mut Relaxer::new(subtarget))?;
    let has_literals = || layout.line.data.iter().any(|data| matches!(data, Data::Literal(_)));
    if subtarget.has(predicate::ExecuteOnly) && subtarget.has(predicate::IsThumb) && has_literals() {
        return Err(Error::new("execute-only code cannot hold the literal that this function needs"));
    }
    Ok(layout)
}

/// The code of the function `global`, as bytes and perhaps as text too.
pub fn assemble(
    linear: Linear,
    subtarget: &Subtarget,
    module: &Module<'_>,
    global: GlobalId,
    with_text: bool,
) -> Result<FunctionCode> {
    let layout = lay_out(linear.line, subtarget)?;
    let mut code = encode::encode(&layout, subtarget)?;
    code.debug = linear.debug.map_or(Ok(None), |frame| frame.describe(&layout, subtarget, module))?;
    if let Some(rest) = linear.continuation.filter(|_| thenar_codegen::debug::is_wanted(module)) {
        code.debug = Some(shared_frames::describe(&layout, &rest));
    }
    // A routine of the outliner is no global.
    let function = module.globals.get(global.index());
    let personality = function.and_then(|function| function.function()?.personality);
    let handlers = personality.filter(|_| !linear.invokes.is_empty()).map(|personality| {
        handlers::describe(&layout, &subtarget.machine, &linear.invokes, Symbol::Global(personality.0))
    });
    let entry = linear.unwind.as_ref().map(|unwind| index_table::Entry { unwind, handlers: handlers.as_ref() });
    code.attachments = entry.map_or_default(index_table::attachments);
    if let Some(function) = function {
        let kind = FunctionKind::of(&module.attribute_sets[function.attributes], subtarget)?;
        code.second_name = (kind.returns == Return::FromSecure).then_some(SECURE_ENTRY_PREFIX);
    }
    if with_text {
        code.text = Some(print::print(&layout, entry, subtarget, module, global)?);
    }
    Ok(code)
}

/// The pseudo that puts `data` in `line`.
fn data_inst(line: &mut Line, data: Data, origin: Origin) -> Inst {
    Inst::new(opcode::DATA, &[line.data.add(data).0], origin)
}

/// `inst`, glued to what follows it.
fn glued(inst: Inst) -> Inst {
    Inst { glued: true, ..inst }
}

/// The size of the smallest instruction, which is also how far pc is ahead of the end of one that reads it.
fn instruction_unit(subtarget: &Subtarget) -> u32 {
    if subtarget.has(predicate::IsThumb) { 2 } else { 4 }
}
