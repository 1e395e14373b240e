//! Lints for missing and unintended conflicts between defaults.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, OrderedMap, Set};

use crate::lower::source_rule::{RuleLiteral, SourceRule};
use crate::program::{Clause, DefaultReading, HypothesisId, Priorities, Program, Semantics};
use crate::term::{Functor, PackedSpan, Term, Terms};

/// The maximum number of other claims of its predicate that a claim is compared with.
const MAX_COMPARED_CLAIMS: usize = 50;

/// A default, and one of its conclusions.
type DefaultClaim<'a> = (HypothesisId, &'a RuleLiteral);

pub struct ConflictLinter<'a> {
    rules: &'a [SourceRule],
    program: &'a Program,
    terms: &'a Terms<'a>,
    claims: OrderedMap<Functor, Vec<DefaultClaim<'a>>>,
    /// The predicates for which a fact or a constraint may forbid two simultaneous values.
    exclusive: Set<Functor>,
    /// The subset for which a statement forbids that directly.
    functions: Set<Functor>,
}

impl<'a> ConflictLinter<'a> {
    pub fn new(rules: &'a [SourceRule], program: &'a Program, terms: &'a Terms<'a>) -> Self {
        let mut claims = OrderedMap::<Functor, Vec<_>>::default();
        for (default, rule) in rules.iter().filter_map(|rule| Some((rule.default?, rule))) {
            rule.conclusions.iter().for_each(|claim| {
                claims.entry(claim.atom.functor()).or_default().push((default, claim))
            });
        }
        let default_spans = Set::from_iter(
            rules
                .iter()
                .filter(|rule| rule.default.is_some())
                .map(|rule| PackedSpan::new(rule.span)),
        );
        let is_refutable = |atom: &Term| {
            program.get_predicate(atom.functor()).is_refutable(DefaultReading::Classical)
        };
        let can_be_violated = |clause: &&Clause| {
            !default_spans.contains(&clause.span) && clause.conclusions.iter().all(is_refutable)
        };
        let (mut exclusive, mut functions) = (Set::default(), Set::default());
        for clause in program.clauses.iter().filter(can_be_violated) {
            let mut seen_predicates = Set::default();
            for predicate in clause.iter_calls().map(Term::functor) {
                if !seen_predicates.insert(predicate) {
                    functions.insert(predicate);
                    exclusive.insert(predicate);
                } else if !clause.conclusions.is_empty() {
                    exclusive.insert(predicate);
                }
            }
        }

        Self { rules, program, terms, claims, exclusive, functions }
    }

    fn get_name(&self, default: HypothesisId) -> &str {
        &self.program.hypotheses[default].name
    }

    /// Whether the argument lists `a` and `b`, from different rules, could be equal.
    fn could_unify(&self, a: &[Term], b: &[Term]) -> bool {
        a.iter()
            .zip(b)
            .all(|(&a, &b)| a == b || !self.terms.is_ground(a) || !self.terms.is_ground(b))
    }

    /// Whether two literals of one predicate, in different rules, could give one subject different values.
    fn could_differ(&self, a: &RuleLiteral, b: &RuleLiteral) -> bool {
        let [Some((&first, subject)), Some((&second, other))] =
            [a, b].map(|literal| self.terms.get_arguments(literal.atom).split_last())
        else {
            return false;
        };
        let is_value =
            |literal: &RuleLiteral, value: Term| literal.is_computed || self.terms.is_ground(value);
        a.is_positive
            && b.is_positive
            && !subject.is_empty()
            && self.could_unify(subject, other)
            && (is_value(a, first) || is_value(b, second))
            && (first != second || !self.terms.is_ground(first))
    }

    /// Warns of each predicate that two defaults give different values, with no statement that makes those conflict.
    pub fn check_missing_conflicts(&self) -> impl Iterator<Item = SpannedDiagnostic> {
        self.claims
            .iter()
            .filter_map(|(&predicate, claims)| self.check_missing_conflict(predicate, claims))
    }

    fn check_missing_conflict(
        &self,
        predicate: Functor,
        claims: &[DefaultClaim],
    ) -> Option<SpannedDiagnostic> {
        let name = self.terms.get_name(predicate);
        // A default that claims one value and denies another creates the conflict itself.
        let is_opposed = |pair: &[DefaultClaim]| {
            pair[0].0 == pair[1].0 && pair[0].1.is_positive != pair[1].1.is_positive
        };
        if self.exclusive.contains(&predicate)
            || self.program.schema.find_decision(name).is_some()
            || claims.windows(2).any(is_opposed)
        {
            return None;
        }
        let (first, second) = claims.iter().enumerate().find_map(|(index, second)| {
            let mut earlier = claims[..index.min(MAX_COMPARED_CLAIMS)].iter();
            Some((
                earlier
                    .find(|first| first.0 != second.0 && self.could_differ(first.1, second.1))?,
                second,
            ))
        })?;
        let variables = "xyzcdefghijklmnopqrstuvw".chars().take(predicate.arity() - 1);
        let subject = Vec::from_iter(variables.map(String::from)).join(", ");
        let message = format!(
            "`{}` and `{}` give `{name}` different values, but nothing makes them conflict, so where both apply it has both values",
            self.get_name(first.0),
            self.get_name(second.0)
        );
        let help = format!(
            "if it has only one value, add `fact {name}({subject}, a) & {name}({subject}, b) => a = b;`"
        );
        Some(
            SpannedDiagnostic::warning(
                DiagnosticCode::ConflictingConclusions,
                second.1.span,
                message,
                help,
            )
            .with_label(first.1.span, "the other value"),
        )
    }

    /// Warns of one-way defaults that contradict their own conditions, or whose claim contains an implication.
    pub fn check_default_claims(&self) -> impl Iterator<Item = SpannedDiagnostic> {
        self.rules.iter().filter_map(|rule| self.check_default_claim(rule))
    }

    fn check_default_claim(&self, rule: &SourceRule) -> Option<SpannedDiagnostic> {
        if self.program.semantics != Semantics::Coherent {
            return None;
        }
        let name = self.get_name(rule.default?);
        if rule.has_nested_implication {
            let message = format!(
                "the claim of `{name}` has a `=>` inside it, and that part can also be used backwards, unlike the conditions of a default"
            );
            let help = "put every condition before the first `=>`, with no `forall` around them, and write a default for each rule";
            return Some(SpannedDiagnostic::warning(
                DiagnosticCode::InvalidHypothesis,
                rule.span,
                message,
                help,
            ));
        }
        let (condition, claim) = rule.conditions.iter().find_map(|condition| {
            let is_contradiction = |claim: &&RuleLiteral| {
                !condition.is_disjunct && self.contradicts_condition(claim, condition)
            };
            Some((condition, rule.conclusions.iter().find(is_contradiction)?))
        })?;
        let message = format!(
            "`{name}` concludes something that contradicts its own condition, so it can never give an answer"
        );
        let help = "remove this condition and put the default above the one that it corrects, or give the earlier value a predicate of its own";
        Some(
            SpannedDiagnostic::warning(
                DiagnosticCode::ConflictingConclusions,
                condition.span,
                message,
                help,
            )
            .with_label(claim.span, "this contradicts it"),
        )
    }

    /// Whether `claim` contradicts a `condition` of the same rule.
    fn contradicts_condition(&self, claim: &RuleLiteral, condition: &RuleLiteral) -> bool {
        if claim.is_positive != condition.is_positive {
            return claim.atom == condition.atom;
        }
        let [claimed, tested] =
            [claim, condition].map(|literal| self.terms.get_arguments(literal.atom).split_last());
        claim.atom.functor() == condition.atom.functor()
            && self.functions.contains(&claim.atom.functor())
            && claimed
                .zip(tested)
                .is_some_and(|(claimed, tested)| claimed.1 == tested.1 && claimed.0 != tested.0)
            && self.could_differ(claim, condition)
    }

    /// Warns of facts through which a default defeats one of an earlier stage, only because of source order.
    pub fn check_backward_defeats(
        &self,
        priorities: &Priorities,
    ) -> impl Iterator<Item = SpannedDiagnostic> {
        self.rules.iter().filter_map(move |rule| self.check_backward_defeat(rule, priorities))
    }

    fn check_backward_defeat(
        &self,
        rule: &SourceRule,
        priorities: &Priorities,
    ) -> Option<SpannedDiagnostic> {
        if rule.default.is_some() || self.program.semantics != Semantics::Coherent {
            return None;
        }
        let get_claims = |literal: &RuleLiteral| {
            self.claims.get(&literal.atom.functor()).map_or(&[][..], Vec::as_slice)
        };
        let could_match = |a: &RuleLiteral, b: &RuleLiteral| {
            self.could_unify(self.terms.get_arguments(a.atom), self.terms.get_arguments(b.atom))
        };
        // The lowest-ranked claim that supports a condition.
        let mut support: Option<(u32, HypothesisId, &RuleLiteral)> = None;
        for condition in &rule.conditions {
            for &(default, claim) in get_claims(condition) {
                if let Some(rank) = priorities.get_rank(default)
                    && claim.is_positive == condition.is_positive
                    && could_match(claim, condition)
                    && support.is_none_or(|support| support.0 <= rank)
                {
                    support = Some((rank, default, claim));
                }
            }
        }
        let (supporting_rank, earlier, supporting_claim) = support?;
        let &(later, claim) = rule.conclusions.iter().find_map(|conclusion| {
            if conclusion.atom.functor() == supporting_claim.atom.functor() {
                return None;
            }
            get_claims(conclusion).iter().find(|&&(later, claim)| {
                let is_competitor = match claim.is_positive == conclusion.is_positive {
                    true => {
                        self.functions.contains(&claim.atom.functor())
                            && self.could_differ(claim, conclusion)
                    }
                    false => could_match(claim, conclusion),
                };
                is_competitor
                    && priorities.get_rank(later).is_some_and(|rank| rank < supporting_rank)
                    && !self.program.preferences.get_superiors(earlier).contains(&later)
            })
        })?;
        let (later, earlier) = (self.get_name(later), self.get_name(earlier));
        let message = format!(
            "through this statement `{later}` defeats `{earlier}`, of an earlier stage, only because it is written first"
        );
        let help = format!(
            "add `prefer {earlier} > {later};`, or `prefer {later} > {earlier};` if that is meant"
        );
        Some(
            SpannedDiagnostic::warning(DiagnosticCode::IneffectiveRule, rule.span, message, help)
                .with_label(claim.span, "this is written first")
                .with_label(supporting_claim.span, "this is defeated"),
        )
    }
}
