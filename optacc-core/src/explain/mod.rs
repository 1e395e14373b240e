//! Explanations of answers, in terms of the theory's source rules.

mod account;
mod dependence;
mod display;

pub use dependence::Dependence;

use optacc_compiler::term::{FunctorKind, Goal, PackedSpan, Term};
use optacc_runtime::Citation;
use optacc_runtime::Test;

use crate::solver::{
    self, AssumedInstance, ExplanationDetail, Inference, RawAnswer, RawDefeatReason,
};
use crate::vm::Machine;
use crate::{Answer, Bindings, Error, ErrorKind, IncompleteReason, Query, Result, Theory};

/// Why a query has its answer, or why it has none. It displays as indented text.
///
/// ```
/// let theory = optacc::Theory::parse("default flies: Bird(x) => Flies(x); fact Bird(Polly);")?;
/// let explanation = theory.explain("Flies(Polly)")?;
/// assert!(explanation.answer.is_yes() && explanation.to_string().contains("flies"));
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Explanation {
    /// The answer, as [`Theory::ask`] returns it.
    pub answer: Answer,
    /// The instances of hypotheses that the answer depends on.
    pub assumed: Vec<Assumption>,
    /// Each step comes after its premises, and the last concludes the answer.
    pub proof: Vec<Step>,
    /// Explanations of other answers, and why each was defeated. Only the best few are listed.
    pub rivals: Vec<Competitor>,
    /// For `IDK`, the few rules that came closest to applying.
    pub near_misses: Vec<NearMiss>,
    /// A limit was reached while explaining, so some steps or competitors are omitted.
    pub is_abridged: bool,
}

/// An instance of a hypothesis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Assumption {
    /// The name of the hypothesis.
    pub hypothesis: String,
    /// The ground literal that is assumed.
    pub instance: String,
}

/// One step of a proof.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Step {
    /// A ground literal, or in the last step perhaps the whole query or its negation.
    pub conclusion: String,
    /// How it follows.
    pub kind: StepKind,
    /// The statements that it follows from. A fact added at run time has none.
    pub rules: Vec<Citation>,
    /// The earlier steps that it follows from, by their index.
    pub premises: Vec<usize>,
    /// The built-ins, and the absences from closed predicates, that it depends on.
    pub tests: Vec<String>,
}

/// How a step of a proof follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum StepKind {
    /// It is given.
    Fact,
    /// It follows from the facts, but a limit was reached before its proof was listed.
    Omitted,
    /// It is an instance of a hypothesis.
    Assumed,
    /// It follows from its premises by a rule, read in whichever direction is needed.
    Rule,
    /// It holds in every case that its rules and premises allow.
    Cases,
    /// It is the query, derived from its premises and tests. For `No` with neither, the
    /// closed predicates and built-ins have no solution.
    Query,
}

/// A defeated explanation of a different answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Competitor {
    /// The answer that it would have given.
    pub answer: Answer,
    /// What it assumes.
    pub assumed: Vec<Assumption>,
    /// Why it was defeated.
    pub fate: DefeatReason,
}

/// Why a competitor was defeated, and by what.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum DefeatReason {
    /// It contradicts the facts or constraints, through these statements.
    Blocked(Vec<Citation>),
    /// It conflicts with these instances of higher priority.
    Overruled(Vec<Assumption>),
    /// It conflicts with these instances, one of which has the same priority.
    Tied(Vec<Assumption>),
    /// Its conditions depend on claims that tied, or on the conflict that it takes part in.
    InDoubt,
    /// It conflicts with these instances of higher priority, which only possibly apply.
    Contested(Vec<Assumption>),
    /// It is admitted, but the explanation of the answer, which assumes these instances, ranks better.
    Outranked(Vec<Assumption>),
    /// It needs several instances, and the semantics is `single`.
    TooMany,
}

/// A rule that would have answered the query if all its conditions held.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct NearMiss {
    /// The rule.
    pub rule: Citation,
    /// The conditions that could not be proved.
    pub lacking: Vec<String>,
}

/// The minimal explanations of an observation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Abduction {
    /// Each with the binding that it explains, best-ranked first.
    pub explanations: Vec<(Bindings, Vec<Assumption>)>,
    /// Why the search is incomplete. The listed explanations are valid, but there may be better ones, or smaller
    /// subsets of them.
    pub doubt: Option<IncompleteReason>,
}

const DENIAL_ABDUCTION_MESSAGE: &str = "abduction cannot explain a negation that contains `_`; replace `_` with a value, or with `?_y` to mean that it fails for some value";

impl Theory {
    /// The answer, with its proof and its defeated competitors; or for `IDK`, the rules that came closest to applying.
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`].
    pub fn explain<'q>(&self, query: impl Into<Query<'q>>) -> Result<Explanation> {
        let original_query = query.into();
        self.with_query(&original_query, |machine, query| {
            let mut explanation = Explanation {
                answer: Answer::Idk,
                assumed: Vec::new(),
                proof: Vec::new(),
                rivals: Vec::new(),
                near_misses: Vec::new(),
                is_abridged: false,
            };
            let raw_answer = match solver::answer_query(
                machine,
                &self.priorities,
                query,
                ExplanationDetail::Any,
            ) {
                Ok((raw_answer, _)) => raw_answer,
                Err(uncertainty) => {
                    return Ok(Explanation {
                        answer: Answer::Limit(IncompleteReason::new(uncertainty, machine)?),
                        ..explanation
                    });
                }
            };
            explanation.answer = Answer::new(&raw_answer, query, &machine.terms);
            let mut winner = Vec::new();
            if raw_answer == RawAnswer::Idk {
                let misses = solver::find_near_misses(machine, &self.priorities, query);
                explanation.is_abridged = misses.is_err();
                explanation.near_misses.extend(misses.unwrap_or_default().iter().filter_map(
                    |miss| {
                        let unsatisfied = miss
                            .unsatisfied
                            .iter()
                            .map(|&literal| format_condition(literal, machine))
                            .collect();
                        Some(NearMiss {
                            rule: self.program.cite_statement(miss.span)?,
                            lacking: unsatisfied,
                        })
                    },
                ));
            } else {
                let proof = solver::build_proof(machine, &self.priorities, query, &raw_answer)
                    .unwrap_or_default();
                let query_text = if explanation.answer == Answer::No {
                    format!("!({original_query})")
                } else {
                    original_query.to_string()
                };
                explanation.proof = proof
                    .steps
                    .iter()
                    .map(|step| self.to_step(step, &query_text, machine))
                    .collect();
                (explanation.is_abridged, winner) = (!proof.is_complete, proof.assumed);
            }
            explanation.assumed = self.to_assumptions(&winner, machine);

            // Without a proof, there is no winning explanation to compare competitors with.
            if explanation.is_abridged
                && raw_answer != RawAnswer::Idk
                && explanation.proof.is_empty()
                && winner.is_empty()
            {
                return Ok(explanation);
            }
            let (competitors, is_truncated) =
                solver::find_competitors(machine, &self.priorities, query, &raw_answer, &winner)
                    .unwrap_or((Vec::new(), true));
            explanation.is_abridged |= is_truncated;
            for competitor in competitors {
                let defeat_reason = match competitor.defeat_reason {
                    RawDefeatReason::Blocked(spans) => DefeatReason::Blocked(
                        spans
                            .into_iter()
                            .filter_map(|span| self.program.cite_statement(span))
                            .collect(),
                    ),
                    RawDefeatReason::Overruled(instances) => {
                        DefeatReason::Overruled(self.to_assumptions(&instances, machine))
                    }
                    RawDefeatReason::Tied(instances) => {
                        DefeatReason::Tied(self.to_assumptions(&instances, machine))
                    }
                    RawDefeatReason::UncertainConditions => DefeatReason::InDoubt,
                    RawDefeatReason::Contested(instances) => {
                        DefeatReason::Contested(self.to_assumptions(&instances, machine))
                    }
                    RawDefeatReason::Outranked => {
                        DefeatReason::Outranked(explanation.assumed.clone())
                    }
                    RawDefeatReason::TooManyInstances => DefeatReason::TooMany,
                };
                let answer = Answer::new(&competitor.answer, query, &machine.terms);
                explanation.rivals.push(Competitor {
                    answer,
                    assumed: self.to_assumptions(&competitor.assumed, machine),
                    fate: defeat_reason,
                });
            }
            Ok(explanation)
        })
    }

    /// Every minimal consistent set of instances from which `observation` follows: Theorist's `explain`, for diagnosis.
    /// The best has the fewest instances of the lowest-ranked hypothesis, then of the next lowest, and so on.
    /// The semantics plays no part.
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`].
    pub fn abduce<'q>(&self, observation: impl Into<Query<'q>>) -> Result<Abduction> {
        self.abduce_first(observation, usize::MAX)
    }

    /// Like [`Theory::abduce`], but stops after the best `count` explanations, however many others exist.
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`].
    pub fn abduce_first<'q>(
        &self,
        observation: impl Into<Query<'q>>,
        count: usize,
    ) -> Result<Abduction> {
        self.with_query(&observation.into(), |machine, query| {
            if query.is_denial {
                return Err(Error::new(ErrorKind::Query, DENIAL_ABDUCTION_MESSAGE));
            }
            let convert = |machine: &Machine, values: &[Term], assumed: &[AssumedInstance]| {
                match Answer::from_values(values, query, &machine.terms) {
                    Answer::Yes(bindings) => {
                        Some((bindings, self.to_assumptions(assumed, machine)))
                    }
                    _ => None,
                }
            };
            let (explanations, uncertainty) =
                solver::abduce(machine, &self.priorities, query, count, convert);
            Ok(Abduction {
                explanations,
                doubt: uncertainty
                    .map(|uncertainty| IncompleteReason::new(uncertainty, machine))
                    .transpose()?,
            })
        })
    }

    fn to_assumptions(&self, assumed: &[AssumedInstance], machine: &Machine) -> Vec<Assumption> {
        let convert = |assumed: &AssumedInstance| {
            let hypothesis = &self.program.hypotheses[assumed.hypothesis];
            Assumption {
                hypothesis: hypothesis.name.to_string(),
                instance: machine.terms.format_literal(assumed.name, hypothesis.is_positive),
            }
        };
        assumed.iter().map(convert).collect()
    }

    fn to_step(&self, inference: &Inference, query_text: &str, machine: &Machine) -> Step {
        let is_row = |&(atom, _): &(Term, bool)| machine.find_fact_span(atom).is_some();
        let kind = match inference {
            Inference { hypothesis: Some(_), .. } => StepKind::Assumed,
            Inference { is_by_cases: true, .. } => StepKind::Cases,
            Inference { is_last: true, .. } => StepKind::Query,
            _ if !inference.premises.is_empty() || !inference.tests.is_empty() => StepKind::Rule,
            _ if inference.spans.is_empty() && !inference.conclusion.iter().all(is_row) => {
                StepKind::Omitted
            }
            _ => StepKind::Fact,
        };
        let literals: Vec<String> = inference
            .conclusion
            .iter()
            .map(|&(atom, is_positive)| machine.terms.format_literal(atom, is_positive))
            .collect();
        let mut rules = Vec::new();
        for &span in &inference.spans {
            rules.extend(self.program.cite_statement(span));
        }
        if let Some(hypothesis) = inference.hypothesis {
            rules.extend(self.program.cite_statement(self.program.hypotheses[hypothesis].span));
        }
        let mut premises = Vec::from_iter(inference.premises.iter().copied());
        premises.sort_unstable();
        Step {
            conclusion: if literals.is_empty() {
                query_text.to_owned()
            } else {
                literals.join(" & ")
            },
            kind,
            rules,
            premises,
            tests: inference
                .tests
                .iter()
                .filter(|&&goal| is_source_goal(goal, machine))
                .map(|&goal| machine.terms.format_goal(goal))
                .collect(),
        }
    }
}

/// Whether `goal` could appear in the source, as opposed to being generated by the compiler.
fn is_source_goal(goal: Term, machine: &Machine) -> bool {
    match machine.terms.decode_goal(goal) {
        Goal::Call(atom) | Goal::Absent(atom) => {
            machine.terms.get_kind(atom.functor()) == FunctorKind::Named
                || atom.functor() == optacc_compiler::term::Functor::MEMBER
        }
        Goal::Test(_, _, Term::NO_VALUE, _)
        | Goal::Test(_, _, Term::ABSTENTION, PackedSpan::NONE) => false,
        Goal::Test(Test::Named | Test::Unnamed | Test::Apart, ..) => false,
        Goal::Test(Test::Differ, ..) => !machine.terms.has_skolem(goal),
        _ => true,
    }
}

fn format_condition((goal, is_positive): (Term, bool), machine: &Machine) -> String {
    match (is_source_goal(goal, machine), is_positive) {
        (false, _) => "its compound condition".to_owned(),
        (true, true) if machine.program.get_predicate(goal.functor()).is_only_assumed() => {
            let reason = if machine.terms.get_metadata(goal).has_unnamed {
                "cannot be assumed of an individual that only an `exists` introduces"
            } else {
                "is disabled or does not match"
            };
            format!("{}, whose hypothesis {reason}", machine.terms.format_goal(goal))
        }
        (true, true) => machine.terms.format_goal(goal),
        (true, false) => machine.terms.format_literal(goal, false),
    }
}
