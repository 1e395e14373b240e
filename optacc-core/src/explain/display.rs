//! Explanations as text.

use std::fmt::{self, Display, Formatter, Write};

use super::{Abduction, Assumption, DefeatReason, Dependence, Explanation, Step, StepKind};
use crate::Answer;

fn join_items<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        _ = write!(text, "{}{item}", if index == 0 { "" } else { separator });
    }
    text
}

/// The instance, after the name of its hypothesis if that is not its predicate's.
impl Display for Assumption {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.instance.split('(').next() != Some(&self.hypothesis) {
            write!(f, "{}: ", self.hypothesis)?;
        }
        f.write_str(&self.instance)
    }
}

/// Premises are numbered from 1.
impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}, ", self.conclusion)?;
        let premises = self
            .premises
            .iter()
            .map(|premise| (premise + 1).to_string())
            .chain(self.tests.iter().cloned());
        let (premises, rules) = (join_items(premises, ", "), join_items(&self.rules, " and "));
        let locations =
            join_items(self.rules.iter().map(|rule| format!(" ({}:{})", rule.file, rule.line)), "");
        match self.kind {
            StepKind::Fact => write!(f, "a fact{locations}"),
            StepKind::Omitted => f.write_str("by steps that are left out"),
            StepKind::Assumed => write!(f, "assumed{locations}"),
            StepKind::Rule => write!(f, "from {premises} by {rules}"),
            StepKind::Cases if rules.is_empty() => f.write_str("as it contradicts itself"),
            StepKind::Cases if premises.is_empty() => write!(f, "in every case allowed by {rules}"),
            StepKind::Cases => write!(f, "from {premises} in every case allowed by {rules}"),
            StepKind::Query if premises.is_empty() => {
                f.write_str("by closed predicates and built-ins alone")
            }
            StepKind::Query => write!(f, "from {premises}"),
        }
    }
}

impl Display for DefeatReason {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocked(rules) if rules.is_empty() => f.write_str("contradicts the facts"),
            Self::Blocked(rules) => write!(f, "is blocked by {}", join_items(rules, " and ")),
            Self::Overruled(instances) => {
                write!(f, "is overruled by {}", join_items(instances, " and "))
            }
            Self::Tied(instances) => write!(f, "ties with {}", join_items(instances, " and ")),
            Self::InDoubt => f.write_str("has conditions that are left in doubt"),
            Self::Contested(instances) => {
                write!(f, "is contested by {}, which may apply", join_items(instances, " and "))
            }
            Self::Outranked(instances) if instances.is_empty() => {
                f.write_str("is outranked by the facts")
            }
            Self::Outranked(instances) => {
                write!(f, "is outranked by {}", join_items(instances, " and "))
            }
            Self::TooMany => f.write_str(
                "needs more than one assumption, and `semantics single` allows only one",
            ),
        }
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.answer)?;
        if let Answer::Limit(reason) = &self.answer {
            return write!(f, "\n  {reason}");
        }
        for (step, number) in self.proof.iter().zip(1..) {
            write!(f, "\n  {number}. {step}")?;
        }
        for competitor in &self.rivals {
            write!(
                f,
                "\n  not {}: {} {}",
                competitor.answer,
                join_items(&competitor.assumed, " with "),
                competitor.fate
            )?;
        }
        for miss in &self.near_misses {
            write!(f, "\n  {} lacks {}", miss.rule, join_items(&miss.lacking, " and "))?;
        }
        if self.is_abridged {
            f.write_str("\n  (a limit cut this explanation short)")?;
        } else if self.proof.is_empty() && self.rivals.is_empty() && self.near_misses.is_empty() {
            f.write_str("\n  nothing explains this, or its negation")?;
        }
        Ok(())
    }
}

/// One explanation a line, or `IDK` if there is none.
impl Display for Abduction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let lines = self.explanations.iter().map(|(bindings, assumed)| {
            format!("{bindings} assuming {{{}}}", join_items(assumed, ", "))
        });
        let last_line = match self.doubt {
            Some(_) => Some("IDK (limit)"),
            None => self.explanations.is_empty().then_some("IDK"),
        };
        f.write_str(&join_items(lines.chain(last_line.map(str::to_owned)), "\n"))
    }
}

impl Display for Dependence {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stable => f.write_str("holds under every order that `prefer` allows"),
            Self::Varies(others) => write!(
                f,
                "depends on the order: another gives {}",
                join_items(others.iter().map(|other| &other.0), " or ")
            ),
            Self::Unknown => f.write_str("may depend on the order: there are too many to try"),
        }
    }
}
