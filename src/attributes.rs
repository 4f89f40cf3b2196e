//! What an object says about its code: Arm's ELF conventions (AAELF32) and the build attributes ("Addenda to the ABI").
//!
//! The attributes describe the features of all the module's functions together, so a linker can trust them.

use thenar_codegen::ir::Module;
use thenar_codegen::object::constants::{self as elf, SectionFlags};
use thenar_codegen::object::{AttributeValue, Conventions};
use thenar_codegen::tables::{Core, Predicate};

use crate::generated::TABLES;
use crate::generated::predicate::*;
use crate::options::{OptLevel, Options};
use crate::subtarget::{Subtarget, wants_hard_float};

const SHF_ARM_PURECODE: SectionFlags = SectionFlags(0x2000_0000);

pub(crate) static CONVENTIONS: Conventions = Conventions {
    machine: elf::EM_ARM,
    flags: elf::EF_ARM_EABI_VER5,
    absolute: [elf::R_ARM_ABS8, elf::R_ARM_ABS16, elf::R_ARM_ABS32],
    relative: elf::R_ARM_REL32,
    constructor: (elf::R_ARM_TARGET1, "(target1)"),
    execute_only: (SHF_ARM_PURECODE, 'y'),
    modes: [("$a", "\t.code\t32\n"), ("$t", "\t.code\t16\n\t.thumb_func\n")],
    data_mapping: "$d",
    attribute_section: (".ARM.attributes", elf::SHT_ARM_ATTRIBUTES, "aeabi"),
    attribute_directive: ".eabi_attribute",
};

/// The tags that are written, by their names in the specification.
#[derive(Clone, Copy)]
enum Tag {
    CpuName = 5,
    CpuArch = 6,
    CpuArchProfile = 7,
    ArmIsaUse = 8,
    ThumbIsaUse = 9,
    FpArch = 10,
    AdvancedSimdArch = 12,
    PcsR9Use = 14,
    PcsRwData = 15,
    PcsRoData = 16,
    PcsGotUse = 17,
    PcsWcharT = 18,
    FpDenormal = 20,
    FpExceptions = 21,
    FpNumberModel = 23,
    AlignNeeded = 24,
    AlignPreserved = 25,
    EnumSize = 26,
    HardFpUse = 27,
    VfpArgs = 28,
    OptimizationGoals = 30,
    CpuUnalignedAccess = 34,
    FpHpExtension = 36,
    Fp16BitFormat = 38,
    MpExtensionUse = 42,
    DivUse = 44,
    DspExtension = 46,
    MveArch = 48,
    PacExtension = 50,
    BtiExtension = 52,
    Conformance = 67,
    VirtualizationUse = 68,
}

/// Values of `Tag_CPU_arch`. The first row whose features are all present counts.
const ARCHITECTURES: [(&[Predicate], u32); 8] = [
    (&[HasV8, IsRClass], 15),
    (&[HasV8], 14),
    (&[HasV81MMainline], 21),
    (&[HasV8MMainline], 17),
    (&[HasV7, IsMClass, HasDSP], 13),
    (&[HasV7], 10),
    (&[HasV8MBaseline], 16),
    (&[HasV6M], 12),
];

/// Floating-point units: the name in `.fpu` and the value of `Tag_FP_arch`. The first row that is present counts.
const UNITS: [(&[Predicate], (&str, u32)); 16] = [
    (&[HasNEON, HasFPARMv8], ("neon-fp-armv8", 7)),
    (&[HasNEON, HasFMA], ("neon-vfpv4", 5)),
    (&[HasNEON, HasFP16], ("neon-fp16", 3)),
    (&[HasNEON], ("neon", 3)),
    (&[HasFPARMv8, HasD32], ("fp-armv8", 7)),
    (&[HasFPARMv8, HasFP64], ("fpv5-d16", 8)),
    (&[HasFPARMv8], ("fpv5-sp-d16", 8)),
    (&[HasFMA, HasD32], ("vfpv4", 5)),
    (&[HasFMA, HasFP64], ("vfpv4-d16", 6)),
    (&[HasFMA], ("fpv4-sp-d16", 6)),
    (&[HasVFP3, HasD32, HasFP16], ("vfpv3-fp16", 3)),
    (&[HasVFP3, HasD32], ("vfpv3", 3)),
    (&[HasVFP3, HasFP16], ("vfpv3-d16-fp16", 4)),
    (&[HasVFP3, HasFP64], ("vfpv3-d16", 4)),
    (&[HasVFP3], ("vfpv3xd", 4)),
    (&[HasFP32], ("vfpv2", 2)),
];

/// What tells one version of the architecture from another.
const VERSIONS: [Predicate; 7] = [IsMClass, IsRClass, HasV8MBaseline, HasV7, HasV8MMainline, HasV81MMainline, HasV8];

/// Optional instructions. llvm-mc has no `.arch_extension` for some, so assembly names a core that has them.
const EXTENSIONS: [Predicate; 7] = [HasDSP, HasDivideInThumb, HasDivideInARM, HasCRC, HasLOB, HasMultiprocessing, MVE];

/// llvm-mc 22 crashes on `.arch` with this name, so assembly names one of its cores.
const FATAL_ARCHITECTURE: &str = "armv7ve";

/// The distinct subtargets of a module's functions, or the options' own where there is no function. Never empty.
pub(crate) struct UsedSubtargets<'a>(pub Vec<&'a Subtarget>);

impl UsedSubtargets<'_> {
    fn has(&self, predicate: Predicate) -> bool {
        self.0.iter().any(|subtarget| subtarget.has(predicate))
    }

    fn first_present<T: Copy>(&self, rows: &[(&[Predicate], T)]) -> Option<T> {
        rows.iter().find(|(features, _)| features.iter().all(|&feature| self.has(feature))).map(|&(_, value)| value)
    }

    /// The one whose core has the most features.
    fn largest(&self) -> &Subtarget {
        self.0.iter().max_by_key(|subtarget| subtarget.core.features.len()).expect("there is always a subtarget")
    }

    /// The directives that let an assembler take every instruction of the module.
    pub fn preamble(&self) -> String {
        let own = self.largest().core;
        let serves = |core: &&Core| {
            core.name != FATAL_ARCHITECTURE
                && VERSIONS.iter().all(|version| self.has(*version) == core.features.contains(version))
                && EXTENSIONS.iter().all(|extension| !self.has(*extension) || core.features.contains(extension))
        };
        let core = [own].into_iter().chain(TABLES.cores).find(serves).unwrap_or(own);
        let directive = if core.name == core.architecture { "arch" } else { "cpu" };
        let unit = self.first_present(&UNITS).map(|(name, _)| format!("\t.fpu\t{name}\n"));
        format!("\t.syntax\tunified\n\t.{directive}\t{}\n{}", core.name, unit.unwrap_or_default())
    }

    /// The build attributes, in the order of the file: the conformance first, then by tag.
    pub fn attributes(&self, module: &Module<'_>, options: &Options) -> Vec<(u32, AttributeValue)> {
        let mut numbers = self.of_hardware();
        numbers.extend(self.of_conventions(module, options));
        numbers.sort_by_key(|&(tag, _)| tag as u32);
        let texts = [(Tag::Conformance, "2.09"), (Tag::CpuName, self.largest().core.name)];
        let texts = texts.into_iter().map(|(tag, text)| (tag as u32, AttributeValue::Text(text.into())));
        let numbers = numbers.into_iter().filter_map(|(tag, value)| Some((tag as u32, AttributeValue::Number(value?))));
        texts.chain(numbers).collect()
    }

    fn of_hardware(&self) -> Vec<(Tag, Option<u32>)> {
        let has = |predicate| self.has(predicate);
        let v8m = has(IsMClass) && (has(HasV8MMainline) || has(HasV8MBaseline) && !has(HasV7));
        let profile = self.first_present(&[(&[IsAClass], b'A'), (&[IsRClass], b'R'), (&[IsMClass], b'M')]);
        let simd =
            [(&[HasNEON, HasV81A][..], 4), (&[HasNEON, HasFPARMv8], 3), (&[HasNEON, HasFMA], 2), (&[HasNEON], 1)];
        let virtualization = u32::from(has(HasTrustZone)) | u32::from(has(HasVirtualization)) << 1;
        vec![
            (Tag::CpuArch, self.first_present(&ARCHITECTURES)),
            (Tag::CpuArchProfile, profile.map(u32::from)),
            (Tag::ArmIsaUse, Some((!has(NoARM)).into())),
            (Tag::ThumbIsaUse, Some(if v8m { 3 } else { 1 + u32::from(has(HasThumb2)) })),
            (Tag::FpArch, self.first_present(&UNITS).map(|(_, value)| value)),
            (Tag::AdvancedSimdArch, self.first_present(&simd)),
            (Tag::HardFpUse, (has(HasFP32) && !has(HasFP64)).then_some(1)),
            (Tag::FpHpExtension, has(HasFP16).then_some(1)),
            (Tag::CpuUnalignedAccess, Some(self.0.iter().any(|subtarget| !subtarget.has(StrictAlign)).into())),
            (Tag::MpExtensionUse, has(HasMultiprocessing).then_some(1)),
            (Tag::DivUse, (has(HasDivideInARM) && !has(HasV8)).then_some(2)),
            (Tag::DspExtension, (has(HasDSP) && v8m).then_some(1)),
            (Tag::MveArch, has(HasMVE).then(|| 1 + u32::from(has(MVEFloat)))),
            (Tag::PacExtension, has(HasPACBTI).then_some(2)),
            (Tag::BtiExtension, has(HasPACBTI).then_some(2)),
            (Tag::VirtualizationUse, (virtualization != 0).then_some(virtualization)),
        ]
    }

    fn of_conventions(&self, module: &Module<'_>, options: &Options) -> Vec<(Tag, Option<u32>)> {
        let has = |predicate| self.has(predicate);
        let all = |predicate| self.0.iter().all(|subtarget| subtarget.has(predicate));
        let goal = match (all(OptMinSize), all(OptSize), has(OptSize)) {
            (true, ..) => Some(4),
            (_, true, _) => Some(3),
            (.., false) if options.level > OptLevel::O0 => Some(1),
            _ => None,
        };
        vec![
            (Tag::PcsR9Use, self.first_present(&[(&[IsRWPI], 1), (&[ReserveR9], 3), (&[], 0)])),
            (Tag::PcsRwData, self.first_present(&[(&[IsPIC], 1), (&[IsRWPI], 2)])),
            (Tag::PcsRoData, (has(IsPIC) || has(IsROPI)).then_some(1)),
            (Tag::PcsGotUse, Some(1 + u32::from(has(IsPIC)))),
            (Tag::PcsWcharT, module.int_flag("wchar_size").map(|bytes| bytes as u32)),
            (Tag::FpDenormal, Some(1)),
            (Tag::FpExceptions, Some(0)),
            (Tag::FpNumberModel, Some(3)),
            (Tag::AlignNeeded, Some(1)),
            (Tag::AlignPreserved, Some(1)),
            (Tag::EnumSize, module.int_flag("min_enum_size").map(|bytes| if bytes == 1 { 1 } else { 2 })),
            (Tag::VfpArgs, wants_hard_float(self.largest().triple, options).then_some(1)),
            (Tag::OptimizationGoals, goal),
            (Tag::Fp16BitFormat, Some(1)),
        ]
    }
}
