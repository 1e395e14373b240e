//! The results of analysis for one predicate.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{
    Clause, ClauseId, ConsistencyCheck, DefaultReading, HypothesisId, PathAutomata, Plan, Program,
};
use crate::term::{Functor, FunctorKind, Term, Terms};

/// An occurrence of an atom in a clause.
pub type Occurrence = (ClauseId, Term);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Predicate {
    pub plan: Plan,
    pub is_closed: bool,
    /// It depends on a hypothesis, a disjunction or a constraint. The machine then finds the atoms
    /// that *might* hold; for any other predicate it finds exactly those that do.
    pub is_uncertain: bool,
    /// Its rules can generate unboundedly many new terms.
    pub is_generative: bool,
    /// For each [`DefaultReading`], whether assuming more of its atoms can lead to a contradiction.
    pub refutable: [bool; 2],
    /// A new fact can make the hard facts inconsistent.
    pub needs_consistency_check: bool,
    /// How to check consistency after a new fact without the general reasoner, if that is possible.
    pub consistency_check: Option<ConsistencyCheck>,
    /// Some statement concludes it. A default does not count as concluding its own name.
    pub is_concluded: bool,
    /// No atom of it holds unless a hypothesis is assumed or given as a fact.
    pub needs_hypothesis: bool,
    /// It is the auxiliary predicate for the conditions of a one-way default.
    pub is_condition: bool,
    /// It is the auxiliary predicate for the claim of this one-way default.
    pub claimed_by: Option<HypothesisId>,
    /// Its connected component in the graph of clauses. `None` if the theory never mentions it.
    pub component: Option<u32>,
    /// Its tables can be completed without those of any higher stratum.
    pub stratum: u32,
    pub in_conditions: Vec<Occurrence>,
    pub in_conclusions: Vec<Occurrence>,
    pub hypotheses: Vec<HypothesisId>,
    /// Set if it is a transitive closure that the machine computes by traversing ground facts. It then has no rules.
    pub path_automata: Option<Box<PathAutomata>>,
}

impl Predicate {
    /// The entry for a predicate that the theory never mentions.
    #[cold]
    pub fn get_default() -> &'static Self {
        static DEFAULT: LazyLock<Predicate> = LazyLock::new(Predicate::default);
        &DEFAULT
    }

    /// It is in some statement other than a ground fact.
    #[inline]
    pub fn is_mentioned(&self) -> bool {
        self.is_closed
            || self.in_conditions.len() + self.in_conclusions.len() + self.hypotheses.len() > 0
    }

    /// Only a hypothesis, or a ground fact, can make it hold.
    #[inline]
    pub fn is_only_assumed(&self) -> bool {
        !self.hypotheses.is_empty() && !self.is_concluded
    }

    #[inline]
    pub fn is_refutable(&self, reading: DefaultReading) -> bool {
        self.refutable[reading as usize]
    }
}

impl Program {
    /// Whether only ground facts can make `functor` hold.
    pub(crate) fn is_stored(&self, functor: Functor, terms: &Terms) -> bool {
        let predicate = self.get_predicate(functor);
        predicate.in_conclusions.is_empty()
            && predicate.hypotheses.is_empty()
            && terms.get_kind(functor) == FunctorKind::Named
    }

    /// Whether `clause` can lead to a contradiction with no hypothesis assumed.
    pub(crate) fn can_contradict_facts(&self, clause: &Clause) -> bool {
        clause
            .conclusions
            .iter()
            .all(|atom| self.get_predicate(atom.functor()).needs_consistency_check)
            && !clause.iter_calls().any(|atom| self.get_predicate(atom.functor()).needs_hypothesis)
    }
}
