//! Subtargets: the core, features and goal under which a function is compiled.
//!
//! A subtarget never changes. It is found by everything that can make two differ, so neither the order of functions nor
//! a pass over the whole module can see a stale one.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use thenar_codegen::error::{Error, Result};
use thenar_codegen::ir::{AttributeSet, FunctionFlags, Module};
use thenar_codegen::tables::{Core, Goal, Machine, Memory, Predicate, Predicates, Timing};

use crate::generated::{TABLES, function, predicate, reg};
use crate::options::{Eabi, FloatAbi, Options, RelocationModel};
use crate::triple::Triple;

/// What a function is compiled for: a core with its features, under the options and the goal.
pub struct Subtarget {
    /// The tables under its predicates.
    #[doc(hidden)]
    pub machine: Machine,
    /// The triple.
    #[doc(hidden)]
    pub triple: Triple,
    /// The core, or the architecture where no core is named.
    #[doc(hidden)]
    pub core: &'static Core,
    /// The default calling convention passes floats in floating-point registers.
    #[doc(hidden)]
    pub hard_float: bool,
    /// The library has GNU's names (`memcpy`) in place of Arm's (`__aeabi_memcpy`).
    #[doc(hidden)]
    pub gnu_eabi: bool,
}

/// Everything about a function that can change its subtarget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SubtargetKey<'a> {
    /// `target-cpu`.
    pub cpu: Option<&'a str>,
    /// `target-features`.
    pub features: &'a str,
    /// `use-soft-float`.
    pub soft_float: bool,
    /// `optsize`.
    pub optsize: bool,
    /// `minsize`.
    pub minsize: bool,
    /// Selection may bring in instructions that overwrite the GE flags.
    pub may_overwrite_ge: bool,
}

impl<'a> SubtargetKey<'a> {
    /// The key of a function with these attributes.
    pub fn of(attributes: &'a AttributeSet<'_>) -> Self {
        SubtargetKey {
            cpu: attributes.get("target-cpu"),
            features: attributes.get("target-features").unwrap_or_default(),
            soft_float: attributes.get("use-soft-float") == Some("true"),
            optsize: attributes.flags.contains(FunctionFlags::OPTSIZE),
            minsize: attributes.flags.contains(FunctionFlags::MINSIZE),
            may_overwrite_ge: false,
        }
    }

    /// The key that a module's assembly names, if it names any.
    pub(crate) fn of_assembly(module: &'a Module<'_>) -> Option<Self> {
        let (cpu, features) = (module.asm_target.cpu.as_deref(), module.asm_target.features.as_deref());
        cpu.or(features).map(|_| SubtargetKey {
            cpu,
            features: features.unwrap_or_default(),
            ..SubtargetKey::default()
        })
    }

    /// The same, unless the attributes ask for a protection.
    pub(crate) fn checked(attributes: &'a AttributeSet<'_>) -> Result<Self> {
        let asked = |name: &&str| attributes.get(name).is_some_and(|value| !matches!(value, "none" | "false" | "skip"));
        let flagged = PROTECTION_FLAGS.into_iter().find(|&(flag, _)| attributes.flags.contains(flag));
        match PROTECTIONS.into_iter().find(asked).or(flagged.map(|(_, name)| name)) {
            Some(name) => Err(missing_protection(name)),
            None => Ok(SubtargetKey::of(attributes)),
        }
    }
}

/// Features whose promise the generated code would break.
const REFUSED_FEATURES: [Predicate; 4] =
    [predicate::HardenReturns, predicate::HardenCalls, predicate::AAPCSFrameChain, predicate::BigEndianInstructions];

impl Subtarget {
    /// The subtarget of a function with this key. The default key gives the one that the options alone describe.
    #[doc(hidden)]
    pub fn new(triple: Triple, key: SubtargetKey<'_>, options: &Options) -> Result<Subtarget> {
        let named = key.cpu.or(options.cpu.as_deref()).filter(|name| !matches!(*name, "" | "generic"));
        let named = named.map(find_core).transpose()?.or(triple.architecture);
        let mut predicates = Predicates::default();
        turn_on(&mut predicates, named.map_or_default(|core| core.features));
        predicates.set(predicate::IsThumb, triple.thumb || predicates.has(predicate::NoARM));
        predicates.set(predicate::SoftFloat, key.soft_float);
        let own = if key.features.is_empty() { &options.default_features } else { key.features };
        for item in own.split(',').chain(options.features.split(',')).filter(|item| !item.is_empty()) {
            apply_feature(&mut predicates, item)?;
        }
        let core = named.or_else(|| nearest_architecture(&predicates)).ok_or_else(|| {
            Error::new("the triple names no architecture, which means one older than v6-M; name a core with -mcpu")
        })?;
        check_features(&predicates, core)?;

        let model = options.relocation_model;
        let rwpi = matches!(model, RelocationModel::Rwpi | RelocationModel::RopiRwpi);
        predicates.set(predicate::IsPIC, model == RelocationModel::Pic);
        predicates.set(predicate::IsROPI, matches!(model, RelocationModel::Ropi | RelocationModel::RopiRwpi));
        predicates.set(predicate::IsRWPI, rwpi);
        predicates.set(predicate::ReserveR9, rwpi || predicates.has(predicate::ReserveR9));
        predicates.set(predicate::IsLinux, triple.linux);
        predicates.set(predicate::MayOverwriteGE, key.may_overwrite_ge);
        predicates.set(predicate::OptMinSize, key.minsize);
        predicates.set(predicate::OptSize, key.optsize || key.minsize);
        // Without literals, `movt` is the only way to a constant on a core that has it.
        if predicates.has(predicate::ExecuteOnly) {
            predicates.set(predicate::NoMovt, false);
        }

        let goal = match (key.minsize, key.optsize) {
            (true, _) => Goal::Size,
            (false, true) => Goal::Balance,
            (false, false) => Goal::Speed,
        };
        let reserved = TABLES.register(reg::sp).units | TABLES.register(reg::pc).units;
        let mut machine = Machine::new(&TABLES, predicates, goal, reserved);
        let (is_thumb, is_wide) = (machine.has(predicate::IsThumb).into(), machine.has(predicate::IsWide).into());
        machine.memory = Memory {
            unaligned: !machine.has(predicate::StrictAlign) && machine.has(predicate::IsWide),
            least_offset: function::least_offset(is_wide) as i32,
            reach: function::offset_reach(is_wide),
            short_elements: function::short_elements(is_thumb),
        };
        let field = |name: &str| field_of(core, name).unwrap_or(0);
        machine.counts_rounds = machine.has(predicate::HasLOB) && machine.goal == Goal::Speed;
        machine.timing = Timing {
            pipelines_loads: field("pipelines_loads") != 0,
            load_latency: field("load_latency"),
            float_latency: field("float_latency"),
        };
        machine.costs.clone_from(&options.costs);
        let hard_float = wants_hard_float(triple, options) && machine.has(predicate::HasFPRegs);
        let gnu_eabi = options.eabi == Eabi::Gnu || options.eabi == Eabi::Default && triple.gnu;
        Ok(Subtarget { machine, triple, core, hard_float, gnu_eabi })
    }

    /// Whether `predicate` holds.
    #[doc(hidden)]
    #[inline]
    pub fn has(&self, predicate: Predicate) -> bool {
        self.machine.has(predicate)
    }

    /// Whether the `predicate`, `feature` or `setting` of this name in the pattern files holds; `None` if there is none.
    pub fn predicate(&self, name: &str) -> Option<bool> {
        TABLES.predicates.iter().position(|&known| known == name).map(|index| self.has(Predicate(index as u16)))
    }

    /// The name of the core, or of the architecture where no core is named.
    pub fn core_name(&self) -> &'static str {
        self.core.name
    }

    /// A number in the record of the core or its architecture, such as `branch_cycles`.
    pub fn field(&self, name: &str) -> Option<u32> {
        field_of(self.core, name)
    }
}

impl std::fmt::Debug for Subtarget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subtarget")
            .field("core", &self.core.name)
            .field("goal", &self.machine.goal)
            .finish_non_exhaustive()
    }
}

/// Whether the triple and options ask for floats in floating-point registers.
pub(crate) fn wants_hard_float(triple: Triple, options: &Options) -> bool {
    options.float_abi == FloatAbi::Hard || options.float_abi == FloatAbi::Default && triple.hard_float
}

fn field_of(core: &Core, name: &str) -> Option<u32> {
    core.fields.iter().find(|(field, _)| *field == name).map(|&(_, value)| value)
}

fn find_core(name: &str) -> Result<&'static Core> {
    TABLES.cores.iter().find(|core| core.name == name).ok_or_else(|| {
        let known: Vec<&str> = TABLES.cores.iter().map(|core| core.name).collect();
        Error::new(format!("unknown core `{name}`; the cores are {}", known.join(", ")))
    })
}

fn turn_on(predicates: &mut Predicates, features: &[Predicate]) {
    features.iter().for_each(|&feature| predicates.set(feature, true));
}

/// The architecture that features alone describe best, as rustc's do for Linux. It only lends its name.
fn nearest_architecture(predicates: &Predicates) -> Option<&'static Core> {
    let distance = |architecture: &&Core| {
        let held = architecture.features.iter().filter(|&&feature| predicates.has(feature)).count();
        (architecture.features.len() - held, Reverse(held))
    };
    let profile =
        [predicate::IsAClass, predicate::IsRClass, predicate::IsMClass].into_iter().find(|&it| predicates.has(it))?;
    TABLES.architectures.iter().filter(|architecture| architecture.features.contains(&profile)).min_by_key(distance)
}

/// Applies one `+name` or `-name`. A name without a sign is turned on.
fn apply_feature(predicates: &mut Predicates, item: &str) -> Result<()> {
    let (on, name) = item.strip_prefix('-').map_or((true, item.trim_start_matches('+')), |name| (false, name));
    if let Some(feature) = TABLES.features.iter().find(|feature| feature.name == name) {
        if on {
            turn_on(predicates, feature.implies);
        } else if predicates.has(feature.predicate) {
            let dependants = TABLES.features.iter().filter(|other| other.implies.contains(&feature.predicate));
            dependants.for_each(|other| predicates.set(other.predicate, false));
        }
        predicates.set(feature.predicate, on);
    } else if let Some(architecture) = TABLES.architectures.iter().find(|architecture| architecture.name == name) {
        if on {
            turn_on(predicates, architecture.features);
        }
    } else {
        return Err(Error::new(format!("unknown feature `{name}`")));
    }
    Ok(())
}

fn check_features(predicates: &Predicates, core: &Core) -> Result<()> {
    let has = |predicate| predicates.has(predicate);
    let refused = |feature: &&thenar_codegen::tables::Feature| REFUSED_FEATURES.contains(&feature.predicate);
    if let Some(feature) = TABLES.features.iter().filter(refused).find(|feature| has(feature.predicate)) {
        return Err(Error::new(format!("the feature `{}` is not supported", feature.name)));
    }
    let oldest = if has(predicate::IsMClass) { predicate::HasV6M } else { predicate::HasV7 };
    if !has(oldest) {
        return Err(Error::new("the features describe an architecture older than v6-M"));
    }
    if has(predicate::NoARM) && !has(predicate::IsThumb) {
        return Err(Error::new(format!("`{}` has no A32 instruction set", core.name)));
    }
    Ok(())
}

/// String attributes and module flags that ask for a protection which Thenar does not give.
const PROTECTIONS: [&str; 7] = [
    "branch-target-enforcement",
    "sign-return-address",
    "branch-protection-pauth-lr",
    "zero-call-used-regs",
    "probe-stack",
    "split-stack",
    "kcfi",
];

/// Attributes without a value that do the same.
const PROTECTION_FLAGS: [(FunctionFlags, &str); 3] = [
    (FunctionFlags::SAFESTACK, "safestack"),
    (FunctionFlags::SHADOWCALLSTACK, "shadowcallstack"),
    (FunctionFlags::SPECULATIVE_LOAD_HARDENING, "speculative_load_hardening"),
];

fn missing_protection(name: &str) -> Error {
    Error::new(format!("`{name}` asks for a protection that is not supported"))
}

/// Fails if the module's flags ask for a protection.
pub(crate) fn refuse_protected_module(module: &Module<'_>) -> Result<()> {
    // Clang marks a module with 2 where only its functions' attributes count.
    let asked = PROTECTIONS.into_iter().find(|name| module.int_flag(name) == Some(1));
    asked.map_or(Ok(()), |name| Err(missing_protection(name)))
}

/// The subtargets of one module, each made once.
pub struct Subtargets<'a> {
    triple: Triple,
    options: &'a Options,
    known: FxHashMap<SubtargetKey<'a>, Arc<Subtarget>>,
}

impl<'a> Subtargets<'a> {
    /// Reads the triple, and refuses a module whose flags ask for a protection.
    pub fn new(module: &Module<'_>, options: &'a Options) -> Result<Self> {
        let triple = options.triple.as_deref().or(module.triple.as_deref()).filter(|triple| !triple.is_empty());
        let triple = triple.ok_or_else(|| Error::new("the module has no target triple; give one with -mtriple"))?;
        let triple = Triple::parse(triple)?;
        refuse_protected_module(module)?;
        Ok(Subtargets { triple, options, known: FxHashMap::default() })
    }

    /// The subtarget with this key.
    pub fn get(&mut self, key: SubtargetKey<'a>) -> Result<Arc<Subtarget>> {
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let subtarget = Arc::new(Subtarget::new(self.triple, key, self.options)?);
        self.known.insert(key, subtarget.clone());
        Ok(subtarget)
    }

    /// The subtarget of a function with these attributes, unless they ask for a protection.
    pub fn of_function(&mut self, attributes: &'a AttributeSet<'_>) -> Result<Arc<Subtarget>> {
        self.get(SubtargetKey::checked(attributes)?)
    }
}
