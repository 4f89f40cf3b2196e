//! Searches, from a fixed seed, for immediates and facts under which a rule applies.

use crate::model::*;

/// How many choices are tried for one rule.
const MAX_TRIES: usize = 6000;

/// Numbers with the shapes that encodings like, beside the boundaries.
const PATTERNED: &[u32] = &[
    48,
    300,
    0xff0,
    0xff00,
    0x1234,
    0x1_2345,
    0x1_0100,
    0xff_0000,
    0xff00_0000,
    0x00ff_00ff,
    0xff00_ff00,
    0xffff_00ff,
    0xffff_f00f,
    0x3f80_0000,
    0x4000_0000,
    0x3ff0_0000,
    0x1234_5678,
    0xffff_fed4,
    0xfffe_dcbb,
    0xffff_ff9c,
];

/// What selection is made to know of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Knowledge {
    Nothing,
    HighZeros(u8),
    SignBits(u8),
    LowZeros(u8),
    Ones(u32),
}

const KNOWLEDGE: &[Knowledge] = {
    use Knowledge::*;
    &[
        Nothing,
        HighZeros(16),
        HighZeros(24),
        HighZeros(27),
        HighZeros(31),
        SignBits(17),
        SignBits(25),
        LowZeros(8),
        LowZeros(16),
        Ones(0xff),
    ]
};

/// A choice for each variable of a pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Witness {
    pub numbers: Vec<u32>,
    pub knowledge: Vec<Knowledge>,
    /// What is tested of the flags, where the pattern gives flags.
    pub condition: u32,
}

impl Witness {
    /// Every immediate is 0, and nothing is known.
    pub fn plain(variables: usize) -> Witness {
        Witness { numbers: vec![0; variables], knowledge: vec![Knowledge::Nothing; variables], condition: 0 }
    }

    fn read(&self, id: VariableId, aspect: Aspect) -> u32 {
        match (aspect, self.knowledge[id]) {
            (Aspect::Value, _) => self.numbers[id],
            (Aspect::KnownZeros, Knowledge::HighZeros(count)) => !(u32::MAX >> count),
            (Aspect::KnownZeros, Knowledge::LowZeros(count)) => !(u32::MAX << count),
            (Aspect::KnownOnes, Knowledge::Ones(mask)) => mask,
            (Aspect::SignBits, Knowledge::HighZeros(count) | Knowledge::SignBits(count)) => count.into(),
            _ => u32::from(aspect == Aspect::SignBits),
        }
    }
}

/// Witnesses that satisfy the rule's condition, each with where its instructions have forms for the immediates.
pub(super) fn search<'m>(model: &'m Model, rule: &'m Rule) -> impl Iterator<Item = (Witness, Logic)> + 'm {
    let boundaries = [crate::lint::boundary_numbers(), PATTERNED.to_vec()].concat();
    let (mut asked, mut written) = (Vec::new(), vec![1]);
    if let Some(condition) = &rule.condition {
        condition.visit(&mut |part| match part {
            Expr::Read(id, aspect) if *aspect != Aspect::Value => asked.push(*id),
            _ => written.extend(model.constant(part)),
        });
    }
    let mut state: u64 = 1;
    let mut below = move |count: usize| {
        // Knuth's linear congruential sequence.
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> u32::BITS) as usize % count
    };
    let is_fixed = asked.is_empty() && !rule.variables.iter().any(|variable| variable.ty.is_number());
    // An effect's own number may be a size, which must leave room for the rest of the function.
    let root = &model.nodes[rule.root];
    let is_size = !root.is_pure() && root.immediate().is_some();
    (0..if is_fixed { 1 } else { MAX_TRIES }).filter_map(move |attempt| {
        let mut witness = Witness::plain(rule.variables.len());
        for (id, variable) in rule.variables.iter().enumerate() {
            witness.numbers[id] = match (variable.ty, below(6)) {
                (Type::Enum(id), _) => {
                    // No node tests "always".
                    let members = model.enums[id].members.values().filter(|it| model.conditions != Some((id, it.0)));
                    let members: Vec<u32> = members.map(|member| member.0).collect();
                    members[below(members.len())]
                }
                _ if is_size && attempt < MAX_TRIES / 2 => 4 * below(9) as u32,
                (_, 0) => below(33) as u32,
                (_, 1) => written[below(written.len())],
                // A run of ones, or all but one.
                (_, 2) => ((u32::MAX >> below(32)) << below(32)) ^ [0, u32::MAX][below(2)],
                _ => boundaries[below(boundaries.len())],
            };
        }
        asked.iter().for_each(|&id| witness.knowledge[id] = KNOWLEDGE[below(KNOWLEDGE.len())]);
        let read = |id, aspect| witness.read(id, aspect);
        if rule.condition.as_ref().is_some_and(|condition| model.evaluate(condition, &read) == 0) {
            return None;
        }
        let mut needs = vec![model.where_rule_exists(rule)];
        if let Action::Cover { bindings, steps, .. } = &rule.action {
            for step in steps {
                let forms = model.fitting_forms(step, bindings, &read);
                forms.first()?;
                needs.push(Logic::any_form(forms));
            }
        }
        Some((witness, Logic::All(needs)))
    })
}
