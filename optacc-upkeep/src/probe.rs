//! Runs a theory on an example, for one decision about one subject.

use optacc_core::view::{AtomArgument, TheoryView};
use optacc_core::{Answer, ErrorKind, Theory, Value};

use crate::symbolic::graph::Graph;
use crate::symbolic::{DecisionKey, DecisionKind};
use crate::{Example, Outcome};

pub struct Probe {
    predicate: String,
    /// For a flag, its item if it has one.
    item: Option<Value>,
    kind: DecisionKind,
    /// The path to the subject.
    path: String,
}

impl Probe {
    pub fn new(key: &DecisionKey, kind: DecisionKind, graph: &Graph) -> Self {
        Self {
            predicate: key.predicate.clone(),
            item: key.item.clone(),
            kind,
            path: graph.inputs.format_path(key.subject),
        }
    }

    /// The name of the decision in reports, such as `drivers[0].status` or `Bulk in flags`.
    pub fn format_name(&self) -> String {
        self.item
            .as_ref()
            .map_or_else(|| self.format_path(), |item| format!("{item} in {}", self.format_path()))
    }

    fn format_path(&self) -> String {
        if self.path.is_empty() {
            self.predicate.clone()
        } else {
            format!("{}.{}", self.path, self.predicate)
        }
    }

    /// Like [`Probe::prove_outcome`], but by the theory's procedure where that gives the outcome.
    pub fn find_outcome(&self, theory: &Theory, example: &Example) -> Option<Outcome> {
        let decide = || {
            let (decisions, path) =
                (theory.decide(&theory.input(example).ok()?).ok()?, self.format_path());
            decisions
                .list_with_paths()
                .into_iter()
                .find(|entry| entry.0 == path)
                .map(|entry| Outcome::from_decision(entry.1))
        };
        let has_procedure =
            self.kind != DecisionKind::Flag && !TheoryView(theory).schema().records.is_empty();
        has_procedure.then(decide).flatten().or_else(|| self.prove_outcome(theory, example))
    }

    /// What `theory` decides, or the error that it gives. The value of a list's item is `true` if the list has it.
    /// `None` if the prover reaches a limit.
    pub fn prove_outcome(&self, theory: &Theory, example: &Example) -> Option<Outcome> {
        let make_query = |argument| example.build_query(&self.predicate, &self.path, argument);
        let value_query = || make_query(Some(AtomArgument::Variable("v".into())));
        let decide = || TheoryView(theory).decide_declared(&self.predicate, &value_query());
        let find_outcome = || {
            if self.kind != DecisionKind::Flag
                && let Some(decision) = decide()?
            {
                return Ok(Some(Outcome::from_decision(&decision)));
            }
            let is_flag = self.kind == DecisionKind::Flag;
            let (answer, because) = theory.ask_because(if is_flag {
                make_query(self.item.clone().map(AtomArgument::Value))
            } else {
                value_query()
            })?;
            Ok(match answer {
                Answer::Limit(_) => None,
                Answer::Yes(_) if is_flag => Some(Outcome::new(Some(true.into()), &because)),
                Answer::No if is_flag && self.item.is_none() => {
                    Some(Outcome::new(Some(false.into()), &because))
                }
                _ if is_flag => decide().map(|_| Some(Outcome::new(None, &because)))?,
                _ => Some(Outcome::new(answer.value().cloned(), &because)),
            })
        };
        find_outcome().unwrap_or_else(|error: optacc_core::Error| {
            matches!(
                error.kind(),
                ErrorKind::Undecided | ErrorKind::BuiltIn | ErrorKind::Inconsistent
            )
            .then(|| Outcome::from_error(&error))
        })
    }
}
