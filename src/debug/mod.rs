//! Arm's part of debug information (AADWARF32): register numbers, accesses to the frame, and call frames.

mod call_frames;
pub(crate) mod shared_frames;

use smallvec::SmallVec;
use thenar_codegen::debug::{self, Abi, Code, Description, Flow, FrameAccess, FrameLayout, Register};
use thenar_codegen::error::Result;
use thenar_codegen::ir::Module;
use thenar_codegen::layout::Layout;
use thenar_codegen::mir::{Function, Inst, Opcode, PhysReg};
use thenar_codegen::object::constants as elf;
use thenar_codegen::tables::members;

use crate::frame::{Change, Frame, Step};
use crate::generated::{TABLES, attribute, opcode, predicate, reg};
use crate::subtarget::Subtarget;

const WORD: u32 = 4;
/// AADWARF32, 4.1. Debuggers take the singles by their older numbers, as GCC writes them.
const FIRST_SINGLE: u16 = 64;
const FIRST_DOUBLE: u16 = 256;

fn core_number(register: PhysReg) -> Register {
    Register(register.0.into())
}

/// The conventions of code for `subtarget`.
pub(crate) fn abi(subtarget: &Subtarget) -> Abi {
    let static_base = (core_number(reg::r9), (elf::R_ARM_SBREL32.0 as u8, "(sbrel)"));
    Abi {
        stack_pointer: core_number(reg::sp),
        return_address: core_number(reg::lr),
        code_alignment: 2,
        thread_offset: (elf::R_ARM_TLS_LDO32.0 as u8, "(TLSLDO)"),
        static_base: subtarget.has(predicate::IsRWPI).then_some(static_base),
    }
}

/// What a function's description needs of its frame.
#[derive(Clone, Debug)]
pub struct FrameNotes {
    layout: FrameLayout,
    steps: Vec<Step>,
    pointer: Option<PhysReg>,
}

impl FrameNotes {
    /// The notes for a function with debug information, whose blocks are final.
    pub(crate) fn take(function: &mut Function, frame: &Frame<'_>) -> Option<Box<FrameNotes>> {
        function.resources.debug.as_ref()?;
        debug::Notes::note_edges(function);
        let (layout, steps, pointer) = (frame.layout(), frame.steps().to_vec(), frame.frame_pointer());
        Some(Box::new(FrameNotes { layout, steps, pointer }))
    }

    /// The index after the prologue's last instruction, where the function starts with its prologue.
    fn body_start(&self, insts: &[Inst], flow: &Flow) -> usize {
        let first = flow.runs.iter().find(|run| !run.is_empty()).cloned().unwrap_or_default();
        let mut rest = first.clone();
        for step in &self.steps {
            if rest
                .find(|&index| (insts[index].opcode, insts[index].ops) == (step.inst.opcode, step.inst.ops))
                .is_none()
            {
                return first.start;
            }
        }
        let sets_base = |inst: &Inst| {
            inst.opcode == opcode::MOVr && inst.ops[..2] == [self.layout.base, reg::sp].map(|own| own.0.into())
        };
        rest.start + usize::from(insts[rest].first().is_some_and(sets_base))
    }

    /// The most bytes that one step of the prologue allocates.
    fn largest_allocation(&self) -> u32 {
        let bytes = |step: &Step| if let Change::Allocate(bytes) = step.change { bytes } else { 0 };
        self.steps.iter().map(bytes).max().unwrap_or(0)
    }

    /// Describes the laid-out function.
    pub(crate) fn describe(
        &self,
        layout: &Layout,
        subtarget: &Subtarget,
        module: &Module<'_>,
    ) -> Result<Option<Box<Description>>> {
        let Some(notes) = &layout.line.resources.debug else { return Ok(None) };
        let (machine, abi) = (&subtarget.machine, &abi(subtarget));
        let flow = &Flow::new(&layout.line, notes, machine, Some(opcode::DATA));
        let body_start = self.body_start(&layout.line.insts, flow);
        let code = Code { module, machine, target: &Arm, abi, layout, notes, flow, frame: &self.layout, body_start };
        Ok(Some(Box::new(debug::describe(&code, call_frames::describe(&code, self))?)))
    }
}

struct Arm;

impl debug::Target for Arm {
    fn register_number(&self, unit: usize) -> Option<Register> {
        let unit = unit as u8;
        match unit.checked_sub(reg::s0.0) {
            None => Some(core_number(PhysReg(unit))),
            Some(single) => (unit < reg::d0.0).then_some(Register(FIRST_SINGLE + u16::from(single))),
        }
    }

    fn is_variant(&self, selected: Opcode, found: Opcode) -> bool {
        attribute::flag_setting(selected) == Some(found)
    }

    fn frame_access(&self, inst: &Inst, base: PhysReg) -> Option<FrameAccess> {
        if matches!(inst.opcode, opcode::LDM | opcode::STM) && inst.reg(0) == base.into() {
            let registers: SmallVec<_, _> = members(inst.ops[1]).map(|number| PhysReg(number as u8)).collect();
            return Some(FrameAccess { offset: 0, bytes: WORD * registers.len() as u32, registers });
        }
        let at = attribute::base(inst.opcode).filter(|&at| inst.reg(at) == base.into())?;
        let (offset, bytes) = (inst.ops[attribute::offset(inst.opcode)?], attribute::access_bytes(inst.opcode)?);
        // The registers that are moved come before the base.
        let info = TABLES.info(inst.opcode);
        let moved = members(info.uses | info.defs).take_while(|&own| own < at);
        let registers = moved.filter_map(|own| inst.reg(own).physical()).collect();
        Some(FrameAccess { offset, bytes, registers })
    }
}
