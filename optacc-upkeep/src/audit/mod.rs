//! Static analysis of a theory's decisions, from its rules alone.

mod dead;
mod gaps;
mod isolation;
mod overlaps;

use std::fmt::{self, Display, Formatter};

use optacc_core::{Result, Theory};
use optacc_runtime::{Nesting, OrderedSet, with_stack};
use serde::Serialize;

use crate::Example;
use crate::listing::{MAX_DISPLAYED, write_inconclusive, write_omitted_count};
use crate::outcome::format_cause;
use crate::symbolic::{DecisionKind, Encoder, Inconclusive, InputSpace, Rulebook, UnanalyzedRule};
use gaps::MAX_GAPS;

/// The rules that can never decide, the inputs that get no answer, and the rules that can conflict.
/// It displays as a report.
///
/// Each statement about all inputs is proved, and each example is checked by running the theory. The rest is in `unsure`.
///
/// ```
/// use optacc::{Theory, upkeep::Audit};
///
/// let theory = Theory::parse("record Case { age: integer } decide Case.rate: Child | Adult;
///     default child: c.age < 18 => c.rate = Child;
///     default infant: c.age < 2 => c.rate = Adult;
///     default adult: c.age > 18 => c.rate = Adult;")?;
/// let audit = Audit::of(&theory)?;
/// assert_eq!(audit.dead[0].rule, "infant");
/// assert_eq!(audit.gaps[0].example.to_string(), r#"{"age":18}"#);
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Audit {
    /// The decisions that were examined.
    pub decisions: Vec<String>,
    /// The rules that decide no input under the order in force.
    pub dead: Vec<Dead>,
    /// An example of each kind of input that some decision leaves with no answer, up to ten for a decision.
    pub gaps: Vec<Gap>,
    /// The pairs of rules that can both apply and conflict, so that the order matters.
    /// Those with a fallback rule come last.
    pub overlaps: Vec<Overlap>,
    /// The questions for which the analysis was inconclusive.
    pub unsure: Vec<Inconclusive>,
}

/// A rule that can never decide.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Dead {
    /// Its name.
    pub rule: String,
    /// An input to which it applies, with the rule that decides that input instead. `None` if no such input was found.
    pub overruled: Option<(Example, String)>,
    /// Whether it is proved that its conditions never hold.
    pub never_applies: bool,
}

/// An input that gets no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// The field that is left with no value. For an inner record it is a path, such as `drivers[0].status`.
    pub decision: String,
    /// The decision is declared `required`.
    pub is_required: bool,
    /// The message, if the decision is in doubt or has an evaluation error.
    pub error: Option<String>,
    /// The input.
    pub example: Example,
}

/// Two rules that conflict on some input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Overlap {
    /// Their names, the higher first.
    pub rules: [String; 2],
    /// One of them applies to every input, so the conflict is expected.
    pub has_fallback: bool,
    /// An input to which both apply.
    pub example: Example,
}

impl Audit {
    /// Audits every decision about the theory's input and the records within it, under the order in force.
    ///
    /// # Errors
    ///
    /// The theory decides for several records, and none of those contains the others.
    pub fn of(theory: &Theory) -> Result<Self> {
        with_stack(Nesting::Deep, || {
            let (rulebook, mut space) = (Rulebook::new(theory), InputSpace::new(&[theory])?);
            let mut encoder = Encoder::new(&rulebook, &mut space.graph, &mut space.prover, None);
            let (decisions, unanalyzed) = encoder.encode_all();
            let clashes = Vec::from_iter(
                decisions.iter().map(|decision| overlaps::list_clashes(decision, &mut encoder)),
            );
            let with_values =
                decisions.iter().filter(|decision| decision.kind == DecisionKind::Value);
            space.prepare_searches(
                &Vec::from_iter(with_values.clone().map(|decision| decision.term.has_value)),
                &[],
            );

            let mut auditor = Auditor { rulebook: &rulebook, space, audit: Self::default() };
            auditor.audit.decisions =
                OrderedSet::from_iter(decisions.iter().map(|decision| decision.key.to_string()))
                    .into_iter()
                    .collect();
            auditor.find_dead_rules(&decisions, &unanalyzed);
            with_values.for_each(|decision| auditor.find_gaps(decision));
            auditor.find_overlaps(decisions.iter().zip(clashes));
            let mut audit = auditor.audit;
            for UnanalyzedRule { name, span, predicate } in unanalyzed {
                let inconclusive = Inconclusive::new(
                    format!("when `{name}` decides or clashes"),
                    Some(&rulebook.describe_approximation(span)),
                );
                audit
                    .unsure
                    .push(Inconclusive { decision: predicate.map(str::to_owned), ..inconclusive });
            }
            audit.overlaps.sort_by_key(|overlap| overlap.has_fallback);
            Ok(audit)
        })
    }
}

struct Auditor<'s> {
    rulebook: &'s Rulebook<'s>,
    space: InputSpace,
    audit: Audit,
}

impl Display for Audit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let write_heading = |f: &mut Formatter<'_>, count: usize, title: &str| {
            if count > 0 {
                writeln!(f, "{title}: {count}")
            } else {
                writeln!(f, "{title}: none{}", if self.unsure.is_empty() { "" } else { " found" })
            }
        };
        writeln!(
            f,
            "Decisions: {}\n",
            if self.decisions.is_empty() { "none".to_owned() } else { self.decisions.join(", ") }
        )?;
        write_heading(f, self.dead.len(), "Rules that can never decide")?;
        for Dead { rule, overruled, never_applies } in &self.dead {
            match overruled {
                Some((example, winner)) => writeln!(
                    f,
                    "  {rule} always loses to a higher rule. For example, {winner} decides {example}"
                ),
                None if *never_applies => {
                    writeln!(f, "  {rule} has conditions that can never hold")
                }
                None => writeln!(f, "  {rule} loses to a higher rule wherever it applies"),
            }?;
        }
        write_heading(f, self.gaps.len(), "\nKinds of input that get no answer")?;
        for Gap { decision, is_required, error, example } in &self.gaps {
            let qualifier = if *is_required { " is required, but" } else { "" };
            let cause = error
                .as_ref()
                .map_or(String::new(), |message| format!(" ({})", format_cause(message)));
            writeln!(f, "  {decision}{qualifier} has no value{cause} for {example}")?;
        }

        if self.gaps.chunk_by(|a, b| a.decision == b.decision).any(|gaps| gaps.len() == MAX_GAPS) {
            writeln!(f, "  and perhaps more, since only {MAX_GAPS} are listed for a decision")?;
        }

        let (fallbacks, overlaps): (Vec<_>, Vec<_>) =
            self.overlaps.iter().partition(|overlap| overlap.has_fallback);
        write_heading(
            f,
            overlaps.len(),
            "\nPairs of rules that can clash, apart from fallback rules",
        )?;
        for Overlap { rules: [higher, lower], example, .. } in overlaps.iter().take(MAX_DISPLAYED) {
            writeln!(f, "  {higher} beats {lower} on {example}")?;
        }
        write_omitted_count(f, overlaps.len())?;
        if !fallbacks.is_empty() {
            writeln!(
                f,
                "Pairs in which one is a fallback rule, with no conditions: {}",
                fallbacks.len()
            )?;
        }
        write_inconclusive(f, &self.unsure)
    }
}
