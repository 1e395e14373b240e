//! The public description of each predicate's evaluation plan.

use std::fmt;

use optacc_compiler::procedure::Unsupported;
use optacc_compiler::program::{FallbackKind, FallbackReason, Plan, RuleStep, Stage};
use optacc_compiler::term::{Functor, FunctorKind};
use optacc_runtime::OrderedSet;

use super::Theory;
use super::spelling::format_signature;
use crate::SourceLocation;

/// How the queries about one predicate are answered. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PredicatePlan {
    /// Its name and its number of arguments, as in `Risk/2`, or else the name of a record, as in `record Order`.
    pub predicate: String,
    /// The plan.
    pub kind: PlanKind,
}

/// The ways in which a predicate can be answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanKind {
    /// It has no uncertainty, so its rules are run as Horn clauses.
    Horn,
    /// Its rules are tried in priority order, for one subject at a time.
    Decision {
        /// The other predicates that are resolved together with it.
        with: Vec<String>,
        /// The decisions that its rules read.
        reads: Vec<String>,
    },
    /// It needs the general reasoner, which is far slower.
    General {
        /// The statement that requires it. `None` if that is an equality axiom, which `exists` introduces.
        location: Option<SourceLocation>,
        /// The reason, as a verb phrase whose subject is that statement.
        reason: &'static str,
    },
    /// This is a record, and one procedure makes every decision about an input of it, with no prover.
    Procedure,
    /// This is a record, and its decisions are asked of the prover one by one, which is far slower.
    Prover {
        /// The statement that prevents a procedure. `None` if the cause is the theory as a whole.
        location: Option<SourceLocation>,
        /// The reason, as a verb phrase whose subject is that statement.
        reason: &'static str,
    },
}

impl Theory {
    /// The plan of each predicate that a rule or a hypothesis can conclude or deny, in order of first mention.
    /// They are followed by the plan of each record that has decisions.
    pub fn plans(&self) -> Vec<PredicatePlan> {
        let (program, terms) = (&self.program, self.data.pool.as_terms());
        let is_visible = |&predicate: &Functor| {
            terms.get_kind(predicate) == FunctorKind::Named
                && !matches!(
                    program.get_predicate(predicate).plan,
                    Plan::General(FallbackReason { kind: FallbackKind::Name, .. })
                )
        };
        let make_plan = |predicate: Functor| {
            let info = program.get_predicate(predicate);
            let kind = match info.plan {
                Plan::Horn => info.is_concluded.then_some(PlanKind::Horn)?,
                Plan::Decision(stage, _) => {
                    let stage = &program.stages[stage];
                    let (mut resolved_with, mut reads) =
                        (OrderedSet::default(), OrderedSet::default());
                    let mut add_slots = |stage: &Stage| {
                        resolved_with.extend(stage.slots.iter().map(|slot| slot.predicate))
                    };
                    add_slots(stage);
                    for rule in &stage.rules {
                        rule.external_claims
                            .iter()
                            .for_each(|part| add_slots(&program.stages[part.stage]));
                        for step in &rule.steps {
                            if let RuleStep::Read(read_stage, _, claim) = step {
                                reads.insert(
                                    program.stages[*read_stage].slots[claim.slot].predicate,
                                );
                            }
                        }
                    }
                    resolved_with.shift_remove(&predicate);
                    let format_signatures = |predicates: OrderedSet<Functor>| {
                        predicates
                            .into_iter()
                            .filter(is_visible)
                            .map(|other| format_signature(other, &terms))
                            .collect()
                    };
                    PlanKind::Decision {
                        with: format_signatures(resolved_with),
                        reads: format_signatures(reads),
                    }
                }
                Plan::General(FallbackReason { span: packed_span, kind }) => PlanKind::General {
                    location: packed_span.to_span().map(|span| program.sources.get_location(span)),
                    reason: describe_fallback(kind),
                },
            };
            Some(PredicatePlan { predicate: format_signature(predicate, &terms), kind })
        };
        let mut plans =
            Vec::from_iter(terms.iter_functors().filter(is_visible).filter_map(make_plan));
        plans.extend(self.iter_record_plans());
        plans
    }

    fn iter_record_plans(&self) -> impl Iterator<Item = PredicatePlan> {
        let program = &self.program;
        let decided_records = program.schema.records.iter().enumerate().filter(|(_, name)| {
            program.schema.has_decisions(name)
                && program.schema.find_required_container(name).is_none()
        });
        decided_records.map(|(record_index, name)| PredicatePlan {
            predicate: format!("record {name}"),
            kind: match self.get_procedure(self.get_cached_record(record_index), false) {
                Ok(_) => PlanKind::Procedure,
                Err(Unsupported { span: packed_span, reason }) => PlanKind::Prover {
                    location: packed_span.to_span().map(|span| program.sources.get_location(span)),
                    reason,
                },
            },
        })
    }
}

fn describe_fallback(kind: FallbackKind) -> &'static str {
    match kind {
        FallbackKind::Disjunction => {
            "has a choice of conclusions, or a negated condition in a hard rule"
        }
        FallbackKind::SeveralSubjects => "lets conclusions about different subjects clash",
        FallbackKind::ConditionsByCases => {
            "has negated conditions that may need reasoning by cases"
        }
        FallbackKind::UnboundVariable => {
            "has a variable that neither its subject nor its other conditions give a value"
        }
        FallbackKind::CompoundClaim => "claims more than some atoms and their negations",
        FallbackKind::Implication => {
            "has a name that another statement concludes, or a parameter list that omits a variable of its conclusion"
        }
        FallbackKind::ChainOutsideCoherent => {
            "builds on another decision, under a semantics other than `coherent`"
        }
        FallbackKind::TooLarge => "joins too many predicates or conditions",
        FallbackKind::Name => "names a hypothesis",
    }
}

impl fmt::Display for PredicatePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.predicate)?;
        match &self.kind {
            PlanKind::Horn => f.write_str("Horn"),
            PlanKind::Decision { with, reads } => {
                f.write_str("decision")?;
                let mut lists = [("settled with", with), ("reads", reads)]
                    .into_iter()
                    .filter(|entry| !entry.1.is_empty());
                lists.try_for_each(|(heading, predicates)| {
                    write!(f, "; {heading} {}", predicates.join(", "))
                })
            }
            PlanKind::General { location: Some(location), reason } => {
                write!(
                    f,
                    "general, because the statement at {}:{} {reason}",
                    location.file, location.line
                )
            }
            PlanKind::Procedure => f.write_str("procedure"),
            PlanKind::Prover { location: Some(location), reason } => {
                write!(
                    f,
                    "prover, because the statement at {}:{} {reason}",
                    location.file, location.line
                )
            }
            PlanKind::Prover { location: None, reason } => {
                write!(f, "prover, because the theory {reason}")
            }
            PlanKind::General { location: None, .. } => {
                f.write_str("general, because an individual with no name may equal another")
            }
        }
    }
}
