//! Drafts the rules and implications of each stage, with their conditions still as goals.

use optacc_runtime::{OrderedMap, OrderedSet, Set};
use smallvec::{SmallVec, smallvec};

use super::clause_analysis::{
    Alternative, ClauseAnalysis, HypothesisRule, Literal, can_conflict, is_refutable,
};
use super::layout::{AtomLocation, StageLayout, get_strength};
use crate::program::{
    Claim, Clause, FallbackKind, FallbackReason, HypothesisId, Implication, Program, Rule,
    Semantics, StageClaims, StageId, Strength, Values,
};
use crate::term::{Functor, FunctorKind, Goal, PackedSpan, Tag, Term, Terms};

/// The maximum number of slots in a stage that has implications.
const MAX_IMPLICATION_STAGE_SLOTS: usize = 256;
/// The maximum number of slots among the conditions of one implication.
const MAX_IMPLICATION_CONDITIONS: usize = 16;

/// A rule's read of a decision.
#[derive(Clone)]
pub struct DecisionRead {
    pub stage: StageId,
    pub subject: Values,
    pub claim: Claim,
}

#[derive(Clone)]
pub struct RuleDraft {
    pub hypothesis: Option<HypothesisId>,
    pub strength: Strength,
    pub span: PackedSpan,
    /// Its certain conditions.
    pub goals: Vec<Term>,
    pub reads: Vec<DecisionRead>,
    /// Its claims in the stage that owns this draft.
    pub local_part: StageClaims,
    /// Its claims in other stages where they can be refuted.
    pub external_parts: Vec<StageClaims>,
    pub may_tie_externally: bool,
    pub has_single_claim: bool,
}

pub struct ImplicationDraft {
    /// Its `guard` is still `None`.
    pub implication: Implication,
    pub subject: Values,
    pub goals: Vec<Term>,
    pub span: PackedSpan,
}

#[derive(Default)]
pub struct StageDraft {
    pub rules: Vec<RuleDraft>,
    pub implications: Vec<ImplicationDraft>,
    pub fallback_reason: Option<FallbackReason>,
    /// The rules of the auxiliary predicates that the stage needs.
    pub auxiliary_rules: Vec<Rule>,
}

struct Drafter<'d> {
    analysis: &'d ClauseAnalysis,
    layout: &'d StageLayout,
    program: &'d Program,
    stages: Vec<StageDraft>,
    /// The predicates of which some atom may be claimed or concluded.
    concluded: Set<Functor>,
    /// By predicate, sign and strength: the auxiliary predicate that holds the hard rules about a constant subject.
    hard_rule_tables: OrderedMap<(Functor, bool, Strength), Functor>,
}

/// `None` if the theory runs out of functors.
pub fn draft_stages(
    analysis: &ClauseAnalysis,
    layout: &StageLayout,
    program: &Program,
    terms: &mut Terms,
) -> Option<Vec<StageDraft>> {
    let mut concluded = analysis.rule_names.clone();
    for rule in &analysis.hypothesis_rules {
        for &(atom, is_positive) in &rule.claims {
            if is_positive {
                concluded.insert(atom.functor());
            }
        }
    }
    for &id in &analysis.clauses {
        for atom in &program.clauses[id].conclusions {
            concluded.insert(atom.functor());
        }
    }
    for &(predicate, _) in &analysis.fallback_reasons {
        concluded.insert(predicate);
    }
    let mut drafter = Drafter {
        analysis,
        layout,
        program,
        stages: layout.stages.iter().map(|_| StageDraft::default()).collect(),
        concluded,
        hard_rule_tables: OrderedMap::default(),
    };
    for &(predicate, fallback_reason) in &analysis.fallback_reasons {
        drafter.set_fallback(
            layout.slot_ids[&predicate].0,
            fallback_reason.span,
            fallback_reason.kind,
        );
    }
    for &id in analysis.clauses.iter().filter(|id| !layout.exclusions.contains(id)) {
        drafter.add_clause(&program.clauses[id], terms)?;
    }
    analysis.hypothesis_rules.iter().for_each(|rule| drafter.add_hypothesis(rule, terms));
    if program.semantics != Semantics::Coherent {
        drafter.reject_chains();
    }
    Some(drafter.stages)
}

impl Drafter<'_> {
    fn set_fallback(&mut self, stage: StageId, span: PackedSpan, kind: FallbackKind) {
        // An equality axiom has no span, so a reason that points to a source statement is preferred.
        let fallback_reason = &mut self.stages[stage].fallback_reason;
        if fallback_reason.is_none_or(|existing| existing.span == PackedSpan::NONE) {
            *fallback_reason = Some(FallbackReason { span, kind });
        }
    }

    fn make_part(&self, (atom, is_positive): Literal, terms: &Terms) -> StageClaims {
        let AtomLocation { stage, slot, subject, value } = self.layout.locate_atom(atom, terms);
        StageClaims { stage, subject, claims: smallvec![Claim { slot, value, is_positive }] }
    }

    /// Splits the conditions of `alternative` into certain goals and reads of decisions.
    fn split_conditions(
        &self,
        alternative: &Alternative,
        terms: &mut Terms,
    ) -> (Vec<Term>, Vec<DecisionRead>) {
        let (mut goals, mut literals) = (Vec::new(), Vec::new());
        for &goal in &alternative.conditions {
            if !self.analysis.is_slot(goal)
                || !self.program.get_predicate(goal.functor()).is_uncertain
            {
                goals.push(goal);
            } else if self.concluded.contains(&goal.functor()) {
                literals.push((goal, true));
            } else {
                // It is uncertain only because some default reads its negation.
                goals.push(terms.intern_goal(Goal::Rows(goal)));
            }
        }
        literals.extend(alternative.negated.iter().map(|&atom| (atom, false)));
        let make_read = |literal| {
            let StageClaims { stage, subject, claims } = self.make_part(literal, terms);
            DecisionRead { stage, subject, claim: claims[0] }
        };
        (goals, literals.into_iter().map(make_read).collect())
    }

    /// Adds `clause` as a hard rule or an implication, or sets a fallback. `None` if the theory runs out of functors.
    fn add_clause(&mut self, clause: &Clause, terms: &mut Terms) -> Option<()> {
        let (slots, certain_goals): (Vec<Term>, Vec<Term>) =
            clause.conditions.iter().partition(|&&goal| self.analysis.is_slot(goal));
        let is_conflicting = can_conflict(clause, self.program);
        match (&slots[..], &clause.conclusions[..]) {
            (_, atoms @ [_, _, ..]) => {
                for &atom in atoms
                    .iter()
                    .filter(|&&atom| is_conflicting || !is_refutable(self.program, atom))
                {
                    if self.analysis.is_slot(atom) {
                        self.set_fallback(
                            self.layout.locate_atom(atom, terms).stage,
                            clause.span,
                            FallbackKind::Disjunction,
                        );
                    }
                }
            }
            (_, &[atom]) if !self.analysis.is_slot(atom) => {}
            (_, &[atom]) if slots.is_empty() || !is_conflicting => {
                let alternative =
                    Alternative { conditions: clause.conditions.clone(), negated: Vec::new() };
                let (goals, reads) = self.split_conditions(&alternative, terms);
                self.add_hard_rule(clause, (atom, true), goals, reads, terms)?;
            }
            (&[atom], []) if terms.is_ground(self.layout.locate_atom(atom, terms).value) => {
                self.add_hard_rule(clause, (atom, false), certain_goals, Vec::new(), terms)?
            }
            _ => self.add_implication(clause, &slots, certain_goals, terms),
        }
        Some(())
    }

    fn add_hard_rule(
        &mut self,
        clause: &Clause,
        (mut atom, is_positive): Literal,
        mut goals: Vec<Term>,
        reads: Vec<DecisionRead>,
        terms: &mut Terms,
    ) -> Option<()> {
        let (location, predicate) = (self.layout.locate_atom(atom, terms), atom.functor());
        // There may be thousands of these, so they share one auxiliary predicate, which the machine indexes.
        if reads.is_empty()
            && !location.subject.is_empty()
            && location.subject.iter().all(|&term| terms.is_ground(term))
        {
            let (key, previous_table_count) =
                ((predicate, is_positive, get_strength(clause)), self.hard_rule_tables.len());
            let auxiliary = match self.hard_rule_tables.get(&key) {
                Some(&auxiliary) => auxiliary,
                None => *self
                    .hard_rule_tables
                    .entry(key)
                    .or_insert(terms.new_functor(predicate.arity(), FunctorKind::Auxiliary)?),
            };
            let head =
                terms.intern_compound(auxiliary, &Values::from_slice(terms.get_arguments(atom)));
            self.stages[location.stage].auxiliary_rules.push(Rule {
                head,
                body: goals,
                span: clause.span,
            });
            // Only the first rule of a table adds the stage rule that calls it.
            if self.hard_rule_tables.len() == previous_table_count {
                return Some(());
            }
            let variables = Vec::from_iter((0..predicate.arity()).map(Term::from_variable_index));
            (atom, goals) = (
                terms.intern_compound(predicate, &variables),
                vec![terms.intern_compound(auxiliary, &variables)],
            );
        }
        let local_part = self.make_part((atom, is_positive), terms);
        self.stages[location.stage].rules.push(RuleDraft {
            hypothesis: None,
            strength: get_strength(clause),
            span: clause.span,
            goals,
            reads,
            local_part,
            external_parts: Vec::new(),
            may_tie_externally: false,
            has_single_claim: true,
        });
        Some(())
    }

    fn add_implication(
        &mut self,
        clause: &Clause,
        slots: &[Term],
        goals: Vec<Term>,
        terms: &Terms,
    ) {
        let atoms = [slots, &clause.conclusions].concat();
        let atoms = Vec::from_iter(atoms.iter().map(|&atom| self.layout.locate_atom(atom, terms)));
        let (stage, subject) = (atoms[0].stage, atoms[0].subject.clone());
        if atoms.iter().any(|atom| atom.subject != subject) {
            return self.set_fallback(stage, clause.span, FallbackKind::SeveralSubjects);
        }
        if slots.len() > MAX_IMPLICATION_CONDITIONS
            || self.layout.stages[stage].slots.len() > MAX_IMPLICATION_STAGE_SLOTS
        {
            return self.set_fallback(stage, clause.span, FallbackKind::TooLarge);
        }
        let mut values = atoms.iter().map(|atom| (atom.slot, atom.value));
        let conditions: SmallVec<_> = values.by_ref().take(slots.len()).collect();
        let implication = Implication {
            conditions,
            conclusion: values.next(),
            strength: get_strength(clause),
            guard: None,
        };
        self.stages[stage].implications.push(ImplicationDraft {
            implication,
            subject,
            goals,
            span: clause.span,
        });
    }

    /// Drafts one rule for each alternative of `rule` and each stage and subject that it makes a claim about.
    fn add_hypothesis(&mut self, rule: &HypothesisRule, terms: &mut Terms) {
        let mut parts = OrderedMap::<(StageId, Values), StageClaims>::default();
        let mut refutable_stages = Set::default();
        for &literal in &rule.claims {
            let part = self.make_part(literal, terms);
            if is_refutable(self.program, literal.0) {
                refutable_stages.insert(part.stage);
            }
            let key = (part.stage, part.subject.clone());
            parts
                .entry(key)
                .and_modify(|existing| existing.claims.extend_from_slice(&part.claims))
                .or_insert(part);
        }
        let refutable_parts =
            Vec::from_iter(parts.values().filter(|part| refutable_stages.contains(&part.stage)));
        let fallback_reason = if refutable_parts.len() > refutable_stages.len() {
            Some(FallbackKind::SeveralSubjects)
        } else {
            self.needs_case_analysis(rule).then_some(FallbackKind::ConditionsByCases)
        };
        if let Some(kind) = fallback_reason {
            return parts.values().for_each(|part| self.set_fallback(part.stage, rule.span, kind));
        }
        let computations = OrderedSet::from_iter(rule.computations.iter().copied());
        for alternative in &rule.alternatives {
            let (mut goals, reads) = self.split_conditions(alternative, terms);
            goals.extend(&computations);
            for local_part in parts.values() {
                let other_parts =
                    refutable_parts.iter().filter(|part| part.stage != local_part.stage);
                let external_parts = Vec::from_iter(other_parts.map(|&part| part.clone()));
                // Instances that all make the same claim about another subject cannot tie in that stage.
                let may_tie = |part: &StageClaims| {
                    let collect_variables =
                        |subject: &Values| Set::from_iter(subject.iter().copied());
                    let is_same_subject = collect_variables(&part.subject)
                        == collect_variables(&local_part.subject)
                        && local_part
                            .subject
                            .iter()
                            .all(|term| term.has_tag(Tag::Variable) || terms.is_ground(*term));
                    !is_same_subject
                        && !part.claims.iter().all(|claim| terms.is_ground(claim.value))
                };
                self.stages[local_part.stage].rules.push(RuleDraft {
                    hypothesis: Some(rule.hypothesis),
                    strength: Strength::Fact,
                    span: rule.span,
                    goals: goals.clone(),
                    reads: reads.clone(),
                    local_part: local_part.clone(),
                    may_tie_externally: external_parts.iter().any(may_tie),
                    external_parts,
                    has_single_claim: rule.claims.len() == 1,
                });
            }
        }
    }

    /// Whether the conditions might be provable by case analysis though no single alternative is, as with `P | !P`.
    fn needs_case_analysis(&self, rule: &HypothesisRule) -> bool {
        let is_shared =
            |atom: &&Term| rule.alternatives.iter().all(|other| other.negated.contains(atom));
        let get_component = |atom: &Term| self.layout.get_component(*atom, self.analysis);
        let conflicts_with = |atom: &Term, other: &Alternative| {
            let mut literals =
                other.conditions.iter().chain(other.negated.iter().filter(|atom| !is_shared(atom)));
            literals.any(|literal| get_component(literal) == get_component(atom))
        };
        rule.alternatives.iter().enumerate().any(|(index, alternative)| {
            let other_alternatives =
                || rule.alternatives.iter().enumerate().filter(move |other| other.0 != index);
            alternative
                .negated
                .iter()
                .filter(|atom| !is_shared(atom))
                .any(|atom| other_alternatives().any(|other| conflicts_with(atom, other.1)))
        })
    }

    /// Under `single` and `lexicographic`, conflicts are never resolved, so one stage cannot depend on another.
    fn reject_chains(&mut self) {
        for stage in StageId::all(self.stages.len()) {
            let is_name = |part: &StageClaims| {
                self.analysis
                    .rule_names
                    .contains(&self.layout.stages[part.stage].slots[0].predicate)
            };
            let is_chained = |rule: &&RuleDraft| {
                !rule.reads.is_empty() || !rule.external_parts.iter().all(is_name)
            };
            if let Some(span) =
                self.stages[stage].rules.iter().find(is_chained).map(|rule| rule.span)
            {
                self.set_fallback(stage, span, FallbackKind::ChainOutsideCoherent);
            }
        }
    }
}
