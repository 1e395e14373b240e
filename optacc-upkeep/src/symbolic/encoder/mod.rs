//! Encodes the decisions of one theory in the graph.
//!
//! A condition or a term is *uncertain* where it depends on a decision that is in doubt, or on an evaluation error.
//! Everywhere else its encoding is exact, apart from the unknown conditions and the opaque terms in it.

mod conditions;
mod decisions;
mod formulas;
mod lists;
mod opaque;
mod region;
mod resolution;
mod rules;
mod tables;
mod terms;

use std::rc::Rc;

use optacc_compiler::hir::VariableId;
use optacc_core::Value;
use optacc_grammar::Span;
use optacc_runtime::Map;

use super::Approximation;
use super::graph::{FALSE, Graph, InputId, Lit, NodeId, TRUE};
use super::prover::Prover;
use super::rulebook::Rulebook;

pub use decisions::{DecisionKey, EncodedDecision, EncodedDecisions, UnanalyzedRule};
pub use rules::{EncodedClaim, EncodedRule};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Truth {
    pub holds: Lit,
    pub is_uncertain: Lit,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term {
    pub node: NodeId,
    pub has_value: Lit,
    pub is_uncertain: Lit,
}

/// One possible item of a list. With generic items, it stands for an item for each of their values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Item {
    pub is_present: Lit,
    pub node: NodeId,
    pub generic_items: Vec<InputId>,
}

#[derive(Clone, Hash)]
struct ListTerm {
    items: Vec<Item>,
    has_value: Lit,
    is_uncertain: Lit,
    /// Equal items count once.
    is_set: bool,
}

/// What a variable is bound to.
#[derive(Clone, Hash)]
enum Operand {
    Term(Term),
    List(Rc<ListTerm>),
}

/// The state at one position in a rule.
#[derive(Clone, Default)]
pub struct Scope {
    bindings: Vec<(VariableId, Operand)>,
    /// The greatest generic depth of the bindings.
    generic_depth: usize,
    /// It is within an iteration.
    is_nested: bool,
    /// Decided lists are read as a whole.
    is_settled: bool,
    /// While a bound is tested, its decision and the value on offer.
    candidate: Option<(String, NodeId)>,
}

/// A test in a rule, by which the inputs that get no answer are sorted into kinds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Observation {
    pub holds: Lit,
    pub has_operands: Lit,
}

/// What is noted while one rule is encoded.
#[derive(Clone, Default)]
pub struct RuleNotes {
    /// Its first expression that is not modelled exactly, or else such an expression in a decision that it reads.
    pub approximation: Option<Approximation>,
    inherited_approximation: Option<Approximation>,
    pub observations: Vec<Observation>,
    /// Its lookups in tables with a range.
    pub range_lookups: Vec<NodeId>,
    /// The number of solutions that its conditions have been expanded to.
    solution_count: usize,
}

pub struct Encoder<'s, 'c> {
    rulebook: &'s Rulebook<'s>,
    graph: &'c mut Graph,
    prover: &'c mut Prover,
    /// The version that this one is compared with, and its decisions.
    reference: Option<(&'s Rulebook<'s>, &'c EncodedDecisions<'s>)>,
    notes: RuleNotes,
    tables: tables::TableCache,
    decisions: EncodedDecisions<'s>,
    resolutions: Map<DecisionKey, resolution::Resolution<'s>>,
    /// By the index of a rule and its subject, that rule and whether each of its instances is accepted.
    verdicts: Map<(usize, InputId), resolution::Verdict<'s>>,
    /// The decisions, apart from their subjects, that could not be proved equal to those of the reference.
    changed_decisions: optacc_runtime::Set<(String, Option<Value>)>,
    /// The number of decisions that are being encoded.
    depth: usize,
}

impl Truth {
    const TRUE: Self = Self::from_literal(TRUE);

    const fn from_literal(holds: Lit) -> Self {
        Self { holds, is_uncertain: FALSE }
    }
}

impl Term {
    fn from_node(node: NodeId) -> Self {
        Self { node, has_value: TRUE, is_uncertain: FALSE }
    }
}

impl Scope {
    fn find_binding(&self, variable: VariableId) -> Option<&Operand> {
        self.bindings.iter().rfind(|binding| binding.0 == variable).map(|binding| &binding.1)
    }

    fn bind_node(&mut self, variable: VariableId, node: NodeId) {
        self.bindings.push((variable, Operand::Term(Term::from_node(node))));
    }

    /// The scope within a comprehension, a conditional term or a quantifier.
    fn enter_settled(&self) -> Self {
        Self { is_settled: true, ..self.clone() }
    }
}

impl<'s, 'c> Encoder<'s, 'c> {
    pub fn new(
        rulebook: &'s Rulebook<'s>,
        graph: &'c mut Graph,
        prover: &'c mut Prover,
        reference: Option<(&'s Rulebook<'s>, &'c EncodedDecisions<'s>)>,
    ) -> Self {
        let (notes, tables, decisions, resolutions, verdicts, changed_decisions) =
            Default::default();
        Self {
            rulebook,
            graph,
            prover,
            reference,
            notes,
            tables,
            decisions,
            resolutions,
            verdicts,
            changed_decisions,
            depth: 0,
        }
    }

    pub fn graph(&mut self) -> &mut Graph {
        self.graph
    }

    /// Every decision that has been encoded.
    pub fn into_decisions(self) -> EncodedDecisions<'s> {
        self.decisions
    }

    fn note_approximation(&mut self, span: Span) {
        self.notes.approximation.get_or_insert_with(|| self.rulebook.describe_approximation(span));
    }

    /// A conjunction is certain if one of its parts is certainly false.
    fn conjoin(&mut self, parts: &[Truth]) -> Truth {
        let holds = self.graph.add_and(parts.iter().map(|part| part.holds));
        let mut causes = vec![self.graph.add_or(parts.iter().map(|part| part.is_uncertain))];
        if causes[0] != FALSE {
            causes.extend(
                parts.iter().map(|part| self.graph.add_or([part.holds, part.is_uncertain])),
            );
        }
        Truth { holds, is_uncertain: self.graph.add_and(causes) }
    }

    /// The test that one of the `alternatives` holds, each for some value of its generic items.
    fn disjoin<'a>(&mut self, alternatives: impl Iterator<Item = (Truth, &'a [InputId])>) -> Truth {
        let (holds, uncertainties): (Vec<_>, Vec<_>) = alternatives
            .map(|(truth, items)| ((truth.holds, items), (truth.is_uncertain, items)))
            .unzip();
        Truth {
            holds: self.graph.add_any(&holds),
            is_uncertain: self.graph.add_any(&uncertainties),
        }
    }

    /// The test that `operands` have values, and `holds` is true of them.
    fn require_operands(&mut self, holds: Lit, operands: &[Term]) -> Truth {
        let has_values = operands
            .iter()
            .map(|operand| Truth { holds: operand.has_value, is_uncertain: operand.is_uncertain });
        let has_values = self.conjoin(&Vec::from_iter(has_values));
        Truth { holds: self.graph.add_and([has_values.holds, holds]), ..has_values }
    }
}
