//! The compiled form of a theory, which the machine and the reasoner read.

mod attribute_index;
mod clause;
mod code;
mod facts;
mod given;
mod ids;
mod implication;
mod instruction;
mod path;
mod plan;
mod predicate;
mod priority;
mod relation;
mod sorts;
mod statements;
mod table_rows;

use std::sync::OnceLock;

use optacc_grammar::{Comments, Sources};
use optacc_runtime::text::Pattern;
use optacc_runtime::{Map, Nesting};
use serde::{Deserialize, Serialize};

use crate::frontend::TypedTheory;
use crate::hir::Hir;
use crate::term::{Functor, PackedSpan, Term, Terms, TextInterner};

pub use crate::hir::{Field, Schema, Semantics, Table};
pub use attribute_index::TextFinder;
pub use attribute_index::{AttributeIndex, AttributeValue};
pub use clause::{Clause, ClauseKind, DefaultReading, Hypothesis, OneWay, Rule};
pub use code::{Code, PredicateEntry, SearchRisk};
pub use facts::Facts;
pub use given::GivenHypotheses;
pub use ids::{ClauseId, HypothesisId, RuleId, SlotId, StageId};
pub use instruction::{BuildArgument, Flow, Instruction, Label, Register, Switch, routine};
pub use instruction::{Operand, for_instruction_set};
pub use optacc_runtime::id;
pub use path::{PathAutomata, PathState, Transition};
pub use plan::{
    Claim, ConsistencyCheck, FallbackKind, FallbackReason, Guard, Implication, Plan, RuleStep,
    Slot, SlotConstraints, SolutionSource, Stage, StageClaims, StageRule, Strength, Termination,
    TimeArgument, Values, copy_terms,
};
pub use predicate::Predicate;
pub use priority::Preferences;
pub use priority::{OrderError, Priorities};
pub use relation::Relation;
pub use sorts::{Sort, SortId, SortProperties, Sorts};
pub use statements::MAX_EXAMINED_RULES;
pub use table_rows::{RowError, TableRows, make_conflict_error};

/// An atom written to the left of `=>`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Condition {
    pub predicate: Functor,
    pub is_negated: bool,
    pub span: PackedSpan,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub semantics: Semantics,
    pub schema: Schema,
    pub clauses: Vec<Clause>,
    pub hypotheses: Vec<Hypothesis>,
    pub preferences: Preferences,
    /// Indexed by functor.
    pub predicates: Vec<Predicate>,
    pub stages: Vec<Stage>,
    /// The names and the functors of the predicates that rule indexes may decide without the machine.
    pub indexed_predicates: (TextInterner, Vec<Functor>),

    pub rules: Vec<Rule>,
    /// The auxiliary predicate that holds if two terms denote the same individual. It is only needed with `exists`.
    pub equality_predicate: Option<Functor>,
    /// The auxiliary predicate that holds if an atom with unnamed individuals is in its closed table.
    pub membership_predicate: Option<Functor>,
    /// A hard rule that could lead to a contradiction tests an absence, or builds a list. A change to a closed
    /// predicate can then cause an inconsistency that forward chaining from the new facts would miss.
    pub has_absence_constraints: bool,
    /// Each predicate and argument index for which a rule may conclude `IDK`.
    pub abstaining_arguments: Vec<(Functor, usize)>,
    /// Arithmetic can create new terms without increasing their depth.
    pub has_arithmetic: bool,
    /// The maximum number of conditions in one clause that depend on a hypothesis or a disjunction.
    pub max_uncertain_conditions: usize,
    #[serde(skip)]
    pub sorts: OnceLock<Sorts>,
    /// The nesting of the deepest statement.
    pub nesting: Nesting,
    /// The first occurrence of each predicate as a condition, positive or negated.
    pub conditions: Vec<Condition>,
    /// The predicates that are written as fields, as in `x.name`.
    pub fields: Vec<Functor>,
    /// The predicates whose rows a rule counts or sums over.
    pub aggregated: Vec<Functor>,
    /// Each default that the learner copied, with its copy.
    pub copies: Vec<(HypothesisId, HypothesisId)>,
    /// The hypotheses that a `disable` names, other than one in a learned file.
    pub disabled_by_author: Vec<HypothesisId>,
    /// The names that Rust functions define.
    pub foreign: Vec<Functor>,
    pub code: Code,
    /// The same rules with all recursion tabled, used when depth-first search reaches a limit.
    #[serde(skip)]
    pub tabled_code: OnceLock<Option<Code>>,
    /// The regular expressions written in the theory, each compiled at its first use.
    #[serde(with = "keys_only")]
    pub patterns: Map<Term, OnceLock<Option<Pattern>>>,
    #[serde(with = "source_text")]
    pub sources: Sources,
    pub comments: Comments,
    /// It is built at first use if the program was deserialized, or had too many rules to keep it.
    #[serde(skip)]
    pub hir: OnceLock<Hir>,
}

impl Program {
    pub fn hir(&self) -> &Hir {
        self.hir.get_or_init(|| TypedTheory::from_sources(&self.sources).hir)
    }

    /// A predicate that the theory never mentions has no rules.
    #[inline]
    pub fn get_predicate(&self, functor: Functor) -> &Predicate {
        self.predicates.get(functor.index()).unwrap_or_else(|| Predicate::get_default())
    }

    /// The span of a statement that mentions the atom of `hypothesis`, other than its declaration.
    pub fn find_reference(&self, hypothesis: HypothesisId) -> Option<PackedSpan> {
        let declaration = &self.hypotheses[hypothesis];
        let predicate = self.get_predicate(declaration.atom.functor());
        let conclusions = predicate.in_conclusions.iter().filter(|_| predicate.is_concluded);
        let mut spans = predicate
            .in_conditions
            .iter()
            .chain(conclusions)
            .map(|&(clause, _)| self.clauses[clause].span);
        spans.find(|&span| span != declaration.span)
    }

    /// The sorts of the clauses and hypotheses, without the ground facts.
    pub fn get_sorts(&self, terms: &Terms) -> &Sorts {
        self.sorts.get_or_init(|| Sorts::new(terms, &self.clauses, &self.hypotheses, &[], &[]))
    }

    /// Reconstructs the source form of `clause`. A clause that draws a conclusion from a one-way default has the
    /// default's conditions restored, which gives one clause for each alternative of those conditions.
    pub fn to_source_clauses(&self, clause: &Clause) -> Vec<Clause> {
        let find_claim = |goal: &Term| {
            self.get_predicate(goal.functor()).claimed_by.map(|id| (*goal, &self.hypotheses[id]))
        };
        let is_condition = |atom: &Term| self.get_predicate(atom.functor()).is_condition;
        let Some((claim, declaration)) = clause.conditions.iter().find_map(find_claim) else {
            return Vec::from_iter(
                (!clause.conclusions.iter().any(is_condition)).then(|| clause.clone()),
            );
        };
        let alternatives = declaration
            .one_way
            .iter()
            .flat_map(|one_way| &self.get_predicate(one_way.condition.functor()).in_conclusions);
        let join_alternative = |&(alternative, _): &(ClauseId, Term)| {
            let (alternative, other_conditions) = (
                &self.clauses[alternative],
                clause.conditions.iter().filter(|&&goal| goal != claim),
            );
            let name = Some(&declaration.atom).filter(|_| clause.kind != ClauseKind::Naming);
            let negated_conditions =
                alternative.conclusions.iter().filter(|atom| !is_condition(atom));
            Clause::new(
                alternative
                    .conditions
                    .iter()
                    .chain(other_conditions)
                    .chain(name)
                    .copied()
                    .collect(),
                negated_conditions.chain(&clause.conclusions).copied().collect(),
                clause.span,
            )
        };
        alternatives.map(join_alternative).collect()
    }
}

mod keys_only {
    use serde::{Deserialize, Deserializer, Serializer};

    use optacc_runtime::Map;

    use crate::term::Term;

    pub fn serialize<S: Serializer, V>(
        map: &Map<Term, V>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let mut keys = Vec::from_iter(map.keys());
        optacc_runtime::sort_by_key(&mut keys, |&key| key);
        serializer.collect_seq(keys)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, V: Default>(
        deserializer: D,
    ) -> Result<Map<Term, V>, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().map(|key| (key, V::default())).collect())
    }
}

mod source_text {
    use optacc_grammar::Sources;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(sources: &Sources, serializer: S) -> Result<S::Ok, S::Error> {
        let parts =
            sources.iter().map(|source| (source.name(), source.text(), source.first_line()));
        parts.collect::<Vec<_>>().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Sources, D::Error> {
        let mut sources = Sources::default();
        for (name, text, first_line) in Vec::<(&str, &str, usize)>::deserialize(deserializer)? {
            sources.add(name, text, first_line);
        }
        Ok(sources)
    }
}
