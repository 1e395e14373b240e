//! Clauses and hypotheses.
//!
//! Under the coherent semantics, `default d: C => K` becomes three kinds of clause, with two auxiliary predicates:
//! `C => condition`, `claim => K & d`, and `d & condition => claim`. An instance assumes the claim
//! wherever the condition follows. The third is the paper's implication.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::term::{Functor, PackedSpan, Role, Term};

/// If every condition holds, some conclusion does. With no conclusion it is a *denial*.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clause {
    /// Goals, in the order that they are to run.
    pub conditions: Vec<Term>,
    pub conclusions: Vec<Term>,
    pub kind: ClauseKind,
    pub span: PackedSpan,
    /// It is a denial that forbids the values of a declared decision that fail a built-in test.
    pub is_value_bound: bool,
    /// The join order of the conditions when no atom is known, and then when each of the clause's atoms is known.
    #[serde(skip)]
    pub join_orders: OnceLock<Vec<(Option<Term>, Vec<Term>)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClauseKind {
    Fact,
    /// It is used only in consistency tests.
    Constraint,
    /// `claim => d`. The machine does not need it, because it always treats `d` as true.
    Naming,
    /// `d & condition => claim`, where it has no effect unless `d` is assumed, given or queried.
    Implication,
}

/// How one-way defaults are interpreted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DefaultReading {
    #[default]
    OneWay,
    /// As material implications, whose contrapositives also hold.
    Classical,
}

impl Clause {
    pub fn new(conditions: Vec<Term>, conclusions: Vec<Term>, span: PackedSpan) -> Self {
        Self {
            conditions,
            conclusions,
            kind: ClauseKind::Fact,
            span,
            is_value_bound: false,
            join_orders: OnceLock::new(),
        }
    }

    #[inline]
    pub fn is_active(&self, reading: DefaultReading) -> bool {
        self.kind != ClauseKind::Implication || reading == DefaultReading::Classical
    }

    /// The conditions that are atoms, rather than built-ins.
    #[inline]
    pub fn iter_calls(&self) -> impl Iterator<Item = Term> + Clone {
        self.conditions.iter().copied().filter(|goal| goal.functor().role() == Role::Call)
    }

    /// The calls, followed by the conclusions.
    pub(crate) fn collect_atoms(&self) -> Vec<Term> {
        let mut atoms = Vec::with_capacity(self.conditions.len() + self.conclusions.len());
        atoms.extend(self.iter_calls());
        atoms.extend_from_slice(&self.conclusions);
        atoms
    }

    pub(crate) fn collect_called_predicates(&self) -> Vec<Functor> {
        self.iter_calls().map(Term::functor).collect()
    }
}

/// A definite clause, as the machine runs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub head: Term,
    pub body: Vec<Term>,
    pub span: PackedSpan,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hypothesis {
    pub name: SmolStr,
    pub atom: Term,
    pub is_positive: bool,
    pub span: PackedSpan,
    pub one_way: Option<OneWay>,
    /// It may contribute to the conditions of a one-way default.
    pub supports_conditions: bool,
    /// It is a fact or a constraint between decided fields. It is evaluated as a default, but always ranks first,
    /// and no order names it.
    pub is_hard: bool,
}

/// The auxiliary atoms of a one-way default. Both have the same variables.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OneWay {
    pub condition: Term,
    pub claim: Term,
}

impl Hypothesis {
    pub fn new(name: SmolStr, (atom, is_positive): (Term, bool), span: PackedSpan) -> Self {
        Self {
            name,
            atom,
            is_positive,
            span,
            one_way: None,
            supports_conditions: false,
            is_hard: false,
        }
    }

    /// The atom of which an instance is assumed.
    #[inline]
    pub(crate) fn assumed_atom(&self) -> Term {
        self.one_way.map_or(self.atom, |one_way| one_way.claim)
    }
}
