//! What the caller can ask for: llc's flags, with llc's defaults.

use thenar_codegen::ir::AttributeSet;

/// `-O`. Optimising for size is asked for by each function's attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    /// The least work.
    O0,
    /// The same as `O2`.
    O1,
    /// Every pass.
    #[default]
    O2,
    /// The same as `O2`.
    O3,
}

/// `-float-abi`: where floating-point arguments and results travel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FloatAbi {
    /// As the triple says.
    #[default]
    Default,
    /// In core registers. The code may still use the floating-point unit.
    Soft,
    /// In floating-point registers.
    Hard,
}

impl FloatAbi {
    /// How llc and clang spell each value.
    pub const NAMES: &[(&str, Self)] = &[("default", Self::Default), ("soft", Self::Soft), ("hard", Self::Hard)];
}

/// `-relocation-model`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RelocationModel {
    /// Absolute addresses.
    #[default]
    Static,
    /// Position-independent, with a global offset table.
    Pic,
    /// Code and read-only data are addressed from the pc.
    Ropi,
    /// Writable data is addressed from r9.
    Rwpi,
    /// Both `Ropi` and `Rwpi`.
    RopiRwpi,
}

impl RelocationModel {
    /// How llc and clang spell each value.
    pub const NAMES: &[(&str, Self)] = &[
        ("static", Self::Static),
        ("pic", Self::Pic),
        ("dynamic-no-pic", Self::Static),
        ("ropi", Self::Ropi),
        ("rwpi", Self::Rwpi),
        ("ropi-rwpi", Self::RopiRwpi),
    ];
}

/// `-filetype`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    /// Assembly text.
    #[default]
    Assembly,
    /// A relocatable ELF object.
    Object,
}

/// `-frame-pointer`: which functions keep one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FramePointer {
    /// Only those that need it.
    #[default]
    None,
    /// Only those that need it, but no other uses its register.
    Reserved,
    /// Those that call.
    NonLeaf,
    /// Every one.
    All,
}

impl FramePointer {
    /// How the flag and the attribute spell each value.
    pub const NAMES: &[(&str, Self)] = &[
        ("none", Self::None),
        ("reserved", Self::Reserved),
        ("non-leaf", Self::NonLeaf),
        ("non-leaf-no-reserve", Self::NonLeaf),
        ("all", Self::All),
    ];
}

/// `-meabi`: which names the run-time library has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Eabi {
    /// As the triple says.
    #[default]
    Default,
    /// Arm's, such as `__aeabi_memcpy`.
    Arm,
    /// GNU's, such as `memcpy`.
    Gnu,
}

/// A pass that leaves machine code, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Pass {
    /// Instruction selection.
    Select,
    /// Register allocation.
    Regalloc,
    /// The improvements that can free a register or a slot.
    BeforeFrame,
    /// The prologue, the epilogues and the addresses of slots.
    Frame,
    /// The expansion of pseudos.
    Expand,
    /// Multiple loads, tail merging, if-conversion and the order of blocks.
    AfterFrame,
    /// Forms, IT blocks, loop ends, constant islands and branch ranges. It leaves assembly.
    Islands,
}

impl Pass {
    /// How flags and machine code spell each pass, in their order.
    pub const NAMES: &[(&str, Self)] = &[
        ("select", Self::Select),
        ("regalloc", Self::Regalloc),
        ("before-frame", Self::BeforeFrame),
        ("frame", Self::Frame),
        ("expand", Self::Expand),
        ("after-frame", Self::AfterFrame),
        ("islands", Self::Islands),
    ];

    /// Its spelling.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

impl Eabi {
    /// How llc and clang spell each value.
    pub const NAMES: &[(&str, Self)] =
        &[("default", Self::Default), ("4", Self::Arm), ("5", Self::Arm), ("gnu", Self::Gnu)];
}

/// How to compile a module.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `-O`.
    pub level: OptLevel,
    /// `-mtriple`, which overrides the module's.
    pub triple: Option<String>,
    /// `-mcpu`, for functions without a `target-cpu`.
    pub cpu: Option<String>,
    /// `-mattr`: a list with commas, applied after each function's `target-features`.
    pub features: String,
    /// Such a list for functions without `target-features`, and for what lies outside functions.
    pub default_features: String,
    /// `-float-abi`.
    pub float_abi: FloatAbi,
    /// `-relocation-model`.
    pub relocation_model: RelocationModel,
    /// `-filetype`.
    pub file_type: FileType,
    /// `-function-sections`.
    pub function_sections: bool,
    /// `-data-sections`.
    pub data_sections: bool,
    /// `-frame-pointer`, for functions without that attribute.
    pub frame_pointer: FramePointer,
    /// `-meabi`.
    pub eabi: Eabi,
    /// `-arm-enable-scalar-dsp`: selection may bring in instructions that overwrite the GE flags.
    pub scalar_dsp: bool,
    /// `-enable-machine-outliner=never`: functions share no code.
    pub no_outliner: bool,
    /// `-verify-machineinstrs`: check the code after each pass, and prove each register allocation.
    pub verify: bool,
    /// `-print-after-all`: show the observer each function after each pass.
    pub print_after_all: bool,
    /// The function whose selection is explained to the observer.
    pub explain: Option<String>,
    /// `-time-passes`: measure each pass.
    pub time_passes: bool,
    /// `-threads`: how many threads to use, or `None` for up to one on each core.
    pub threads: Option<std::num::NonZeroUsize>,
    /// `-extract=random:SEED`: choose among equal alternatives by this seed and not by cost, to test rare rules.
    pub random_extraction: Option<u64>,
    /// By opcode, the costs of [`Target::with_costs`](crate::Target::with_costs).
    #[doc(hidden)]
    pub costs: Option<std::sync::Arc<[u16]>>,
}

impl Options {
    /// The frame-pointer rule of a function with these attributes, which come before the flag.
    #[doc(hidden)]
    pub fn frame_pointer_of(&self, attributes: &AttributeSet<'_>) -> FramePointer {
        let name = attributes.get("frame-pointer");
        FramePointer::NAMES.iter().find(|row| Some(row.0) == name).map_or(self.frame_pointer, |row| row.1)
    }
}
