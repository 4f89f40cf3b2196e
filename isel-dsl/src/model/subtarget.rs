//! Searches the subtargets: each core or architecture, with the settings and the features that no core has on or off in
//! every way that the `assume` lines allow.

use super::{Core, Definition, Form, Logic, Model, PredicateId, Requirement, Rule, name_of};

/// A core with a choice of what it leaves open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subtarget {
    /// The core or architecture; empty if the target declares none.
    pub core: String,
    /// Its own features.
    pub features: Vec<PredicateId>,
    /// The settings and further features that are on.
    pub chosen: Vec<PredicateId>,
}

/// What is known of each feature and setting.
type Assignment = Vec<Option<bool>>;

/// The subtargets of a model.
pub struct Subtargets<'m> {
    model: &'m Model,
    cores: Vec<(&'m str, &'m [PredicateId], Assignment)>,
}

impl Logic {
    /// Holds where all of `requirement` do.
    pub fn of(requirement: &Requirement) -> Logic {
        Logic::All(requirement.iter().copied().map(Logic::Is).collect())
    }

    /// Holds where one of `forms` exists.
    pub fn any_form<'f>(forms: impl IntoIterator<Item = &'f Form>) -> Logic {
        let predicates: Requirement = forms.into_iter().map(|form| form.predicate).collect();
        Logic::Any(predicates.into_iter().map(Logic::Is).collect())
    }
}

impl Model {
    /// The cores, then the architectures.
    pub fn all_cores(&self) -> impl Iterator<Item = (&String, &Core)> {
        self.cores.iter().chain(&self.architectures)
    }

    /// Its subtargets.
    pub fn subtargets(&self) -> Subtargets<'_> {
        let mut blank: Assignment = vec![None; self.predicates.len()];
        self.all_cores().flat_map(|(_, core)| &core.features).for_each(|&feature| blank[feature] = Some(false));
        let cores = self.all_cores().map(|(name, core)| {
            let mut assignment = blank.clone();
            core.features.iter().for_each(|&feature| assignment[feature] = Some(true));
            (name.as_str(), &core.features[..], assignment)
        });
        let cores: Vec<_> = cores.collect();
        Subtargets { model: self, cores: if cores.is_empty() { vec![("", &[], blank)] } else { cores } }
    }

    /// Holds where a rule is on, the nodes that it matches are legal, and each of its instructions has a form.
    pub fn where_rule_exists(&self, rule: &Rule) -> Logic {
        let mut parts = vec![rule.requires.as_ref().map_or(Logic::Any(Vec::new()), Logic::of)];
        rule.pattern.visit(&mut |part| {
            if let super::Pattern::Node(node, _) = part {
                parts.push(Logic::Any(self.nodes[*node].legal.map(Logic::Is).into_iter().collect()));
            }
        });
        if let super::Action::Cover { steps, .. } = &rule.action {
            parts.extend(steps.iter().map(|step| Logic::any_form(&self.instructions[step.instruction].forms)));
        }
        Logic::All(parts)
    }

    /// A subtarget as messages name it.
    pub fn describe(&self, subtarget: &Subtarget) -> String {
        let core = if subtarget.core.is_empty() { "the target".to_owned() } else { format!("`{}`", subtarget.core) };
        let chosen: Vec<&str> = subtarget.chosen.iter().map(|&id| name_of(&self.predicates, id)).collect();
        if chosen.is_empty() { core } else { format!("{core} with {}", chosen.join(", ")) }
    }
}

impl Subtargets<'_> {
    /// For each core on which `goal` can hold, one subtarget where it does. What can be off is off.
    pub fn satisfying<'s>(&'s self, goal: &'s Logic) -> impl Iterator<Item = Subtarget> + 's {
        self.cores.iter().filter_map(move |(core, features, fixed)| {
            if self.value(goal, fixed) == Ok(false) {
                return None;
            }
            let mut assignment = fixed.clone();
            self.search(goal, &mut assignment).then(|| Subtarget {
                core: (*core).to_owned(),
                features: features.to_vec(),
                chosen: (0..fixed.len()).filter(|&id| fixed[id].is_none() && assignment[id] == Some(true)).collect(),
            })
        })
    }

    /// Whether `goal` holds on some subtarget.
    pub fn can_hold(&self, goal: &Logic) -> bool {
        self.satisfying(goal).next().is_some()
    }

    /// Extends `assignment` until the goal and the assumptions hold, if it can.
    fn search(&self, goal: &Logic, assignment: &mut Assignment) -> bool {
        let open = match self.join(std::iter::once(goal).chain(&self.model.assumptions), false, assignment) {
            Ok(holds) => return holds,
            Err(open) => open,
        };
        [Some(false), Some(true), None].into_iter().any(|choice| {
            assignment[open] = choice;
            choice.is_some() && self.search(goal, assignment)
        })
    }

    /// The truth of `logic`, or an open predicate that it depends on.
    fn value(&self, logic: &Logic, assignment: &Assignment) -> Result<bool, PredicateId> {
        match logic {
            Logic::Is(id) => match &self.model.predicates[*id].definition {
                Definition::Derived(logic) => self.value(logic, assignment),
                _ => assignment[*id].ok_or(*id),
            },
            Logic::Not(inner) => self.value(inner, assignment).map(|holds| !holds),
            Logic::All(parts) => self.join(parts.iter(), false, assignment),
            Logic::Any(parts) => self.join(parts.iter(), true, assignment),
        }
    }

    /// Joins parts of which one with the value `decisive` settles the whole.
    fn join<'l>(
        &self,
        parts: impl Iterator<Item = &'l Logic>,
        decisive: bool,
        assignment: &Assignment,
    ) -> Result<bool, PredicateId> {
        let mut outcome = Ok(!decisive);
        for part in parts {
            match self.value(part, assignment) {
                Ok(value) if value == decisive => return Ok(decisive),
                value => outcome = outcome.and(value),
            }
        }
        outcome
    }
}
