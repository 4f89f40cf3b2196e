//! What became of each claim, and how that is shown.

use std::collections::BTreeMap;
use std::fmt;

/// The width at which lists of names are broken.
const LINE_WIDTH: usize = 116;

/// What makes a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// A `rule`.
    Rule,
    /// The rule that restates an instruction's meaning.
    PlainRule,
    /// An `expands`.
    Expansion,
    /// A `commutative` or a `commutes`.
    Exchange,
}

/// What became of a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It holds for all values.
    Proved,
    /// It is false, as this counterexample shows.
    Wrong(String),
    /// No values meet its assumptions.
    Vacuous,
    /// It is neither proved nor refuted, for this reason.
    Unproved(String),
    /// It is of this kind, which the pattern files declare to be outside the proofs.
    Outside(&'static str),
}

/// One claim and its verdict.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What makes it.
    pub subject: Subject,
    /// The name of the rule, pseudo, node or instruction.
    pub name: String,
    /// Its file and line.
    pub place: String,
    /// What became of it.
    pub verdict: Verdict,
}

/// The findings for a target. It displays as the report for the user.
#[derive(Debug)]
pub struct Report {
    /// Rules, expansions and exchanges, each in the order of their names.
    pub findings: Vec<Finding>,
}

impl Subject {
    fn noun(self) -> &'static str {
        match self {
            Subject::Rule => "rule",
            Subject::PlainRule => "plain rule",
            Subject::Expansion => "expansion",
            Subject::Exchange => "exchange",
        }
    }
}

impl Finding {
    /// Whether it is neither proved nor outside the proofs.
    pub fn is_failure(&self) -> bool {
        !matches!(self.verdict, Verdict::Proved | Verdict::Outside(_))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (outcome, reason) = match &self.verdict {
            Verdict::Proved => ("is proved", ""),
            Verdict::Wrong(example) => ("is wrong", example.as_str()),
            Verdict::Vacuous => {
                ("can never apply", "no values meet its condition, its predicates and its forms at once")
            }
            Verdict::Unproved(reason) => ("is not proved", reason.as_str()),
            Verdict::Outside(kind) => ("is outside the proofs", *kind),
        };
        writeln!(out, "the {} `{}` {outcome}\n  --> {}", self.subject.noun(), self.name, self.place)?;
        reason.lines().try_for_each(|line| writeln!(out, "  {line}"))
    }
}

impl Report {
    /// The findings that make verification fail.
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_failure())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut outside: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        let mut subjects: BTreeMap<Subject, Vec<&Finding>> = BTreeMap::new();
        for finding in &self.findings {
            subjects.entry(finding.subject).or_default().push(finding);
            if let Verdict::Outside(kind) = finding.verdict {
                outside.entry(kind).or_default().push(&finding.name);
            }
        }
        for (kind, mut names) in outside {
            names.dedup();
            write!(out, "outside the proofs, {kind}:")?;
            let mut column = LINE_WIDTH;
            for name in names {
                if column + name.len() >= LINE_WIDTH {
                    column = 0;
                    write!(out, "\n ")?;
                }
                column += name.len() + 1;
                write!(out, " {name}")?;
            }
            writeln!(out, "\n")?;
        }
        self.failures().try_for_each(|finding| writeln!(out, "error: {finding}"))?;
        for (subject, findings) in subjects {
            let proved = findings.iter().filter(|finding| finding.verdict == Verdict::Proved).count();
            let failed = findings.iter().filter(|finding| finding.is_failure()).count();
            let outside = findings.len() - proved - failed;
            writeln!(out, "{}s: {proved} proved, {failed} failed, {outside} outside the proofs", subject.noun())?;
        }
        Ok(())
    }
}
