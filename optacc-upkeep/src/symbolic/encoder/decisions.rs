//! The decisions about each subject, and how rules read them.

use std::fmt::{self, Display, Formatter};
use std::rc::Rc;

use optacc_core::Value;
use optacc_core::view::TheoryView;
use optacc_grammar::Span;
use optacc_runtime::{Map, Type};

use super::{EncodedRule, Encoder, Item, ListTerm, Term, Truth};
use crate::symbolic::Approximation;
use crate::symbolic::graph::{FALSE, Graph, InputId, Lit, Step, TRUE};
use crate::symbolic::rulebook::DecisionKind;

/// The decisions about the records at this many paths in the input are analysed.
const MAX_SUBJECTS: usize = 64;

/// One decision about one subject: the value of a field, the items of a list, or whether a list has one item.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DecisionKey {
    pub predicate: String,
    pub item: Option<Value>,
    pub subject: InputId,
}

#[derive(Clone)]
pub struct RankedRule<'s> {
    pub rule: Rc<EncodedRule<'s>>,
    /// It applies, and has an effect on the decision.
    pub decides: Lit,
}

pub struct EncodedDecision<'s> {
    pub key: DecisionKey,
    pub kind: DecisionKind,
    /// Best first.
    pub rules: Vec<RankedRule<'s>>,
    /// It is uncertain where it is in doubt, or has an evaluation error.
    pub term: Term,
    /// For a list, its items.
    pub items: Vec<Item>,
    /// A rule concludes `IDK`.
    pub abstains: Lit,
    /// The hard rules contradict each other, so the input is rejected.
    pub is_contradicted: Lit,
    /// The first expression in its rules, or in those that they read, that is not modelled exactly.
    pub approximation: Option<Approximation>,
}

pub type EncodedDecisions<'s> = Map<DecisionKey, Rc<EncodedDecision<'s>>>;

/// A rule that is not analysed for every subject.
pub struct UnanalyzedRule<'s> {
    /// The name of the rule, or of its decision if the rule has none.
    pub name: &'s str,
    pub span: Span,
    /// The predicate that it makes a claim about, if that is known.
    pub predicate: Option<&'s str>,
}

/// The name of the decision, without its subject.
impl Display for DecisionKey {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.item.iter().try_for_each(|item| write!(f, "{item} in "))?;
        f.write_str(&self.predicate)
    }
}

impl EncodedDecision<'_> {
    /// The test that it is a flag whose value is `expected`.
    pub fn encode_flag_test(&self, expected: bool, graph: &mut Graph) -> Lit {
        let expected = graph.add_constant(expected);
        let is_equal = graph.add_equality(self.term.node, expected);
        graph.add_and([self.term.has_value, is_equal])
    }

    /// The test that its value differs from that of `other`, which is not a list.
    pub fn encode_value_change(&self, other: &Self, graph: &mut Graph) -> Lit {
        let is_equal = graph.add_equality(self.term.node, other.term.node);
        let changes = [
            graph.add_xor(self.term.has_value, other.term.has_value),
            graph.add_and([self.term.has_value, other.term.has_value, !is_equal]),
        ];
        graph.add_or(changes)
    }
}

impl<'s> Encoder<'s, '_> {
    /// Every decision about the input, and about one record at each path within it. The first item of a list stands
    /// for any of them. Also returns each rule that these do not cover.
    pub fn encode_all(&mut self) -> (Vec<Rc<EncodedDecision<'s>>>, Vec<UnanalyzedRule<'s>>) {
        let rulebook = self.rulebook;
        let hypotheses = rulebook.unsupported_hypotheses.iter();
        let mut unanalyzed = Vec::from_iter(hypotheses.map(|&(name, span)| UnanalyzedRule {
            name,
            span,
            predicate: None,
        }));
        let ((subjects, omitted_records), mut decisions) = (self.list_subjects(), Vec::new());
        for (&name, predicate) in &rulebook.predicates {
            let field = TheoryView(rulebook.theory).schema().find_decision(name);
            let (record, previous_count) =
                (field.and_then(|field| field.record.as_deref()), decisions.len());
            let items = match predicate.kind {
                DecisionKind::Value if rulebook.is_single_valued(name) => vec![None],
                DecisionKind::List if field.is_some() && predicate.unsupported_span.is_none() => {
                    vec![None]
                }
                DecisionKind::Flag
                    if field.is_some() || rulebook.order_dependent.contains(name) =>
                {
                    predicate.rules.keys().cloned().collect()
                }
                _ => Vec::new(),
            };
            for &subject in subjects.iter().take(if record.is_some() { subjects.len() } else { 1 })
            {
                let keys = items.iter().map(|item| DecisionKey {
                    predicate: name.to_owned(),
                    item: item.clone(),
                    subject,
                });
                decisions.extend(keys.filter_map(|key| self.get_decision(&key)));
            }
            if decisions.len() == previous_count
                || record
                    .is_some_and(|record| omitted_records.iter().any(|omitted| omitted == record))
            {
                let rules = || predicate.iter_rules().map(|index| &rulebook.rules[index]);
                let mut named =
                    Vec::from_iter(rules().filter_map(|rule| Some((rule.name?, rule.span))));
                let span = rules().next().map(|rule| rule.span).or(predicate.unsupported_span);
                named.extend(
                    span.filter(|_| named.is_empty() && field.is_some()).map(|span| (name, span)),
                );
                unanalyzed.extend(named.into_iter().map(|(rule_name, span)| UnanalyzedRule {
                    name: rule_name,
                    span,
                    predicate: Some(name),
                }));
            }
        }
        (decisions, unanalyzed)
    }

    /// The input and one record at each path within it, and the names of the records that are also at other paths.
    fn list_subjects(&mut self) -> (Vec<InputId>, Vec<String>) {
        let (schema, mut subjects, mut omitted_records) =
            (TheoryView(self.rulebook.theory).schema(), vec![InputId::default()], Vec::new());
        let mut next = 0;
        while let Some(&owner) = subjects.get(next) {
            next += 1;
            let record = self.graph.inputs[owner].as_record().unwrap_or_default().to_owned();
            for (_, field) in schema.list_decided_inputs(&record) {
                let (Some(inner), Some(mut part)) =
                    (field.get_inner_record(), self.graph.add_field(owner, &field.name))
                else {
                    continue;
                };
                while matches!(self.graph.inputs[part].declared_type, Some(Type::List(_))) {
                    part = self.graph.add_item(part, Step::Item(0));
                }
                let is_recursive = self
                    .graph
                    .inputs
                    .iter_ancestors(owner)
                    .any(|ancestor| self.graph.inputs[ancestor].as_record() == Some(inner));
                if is_recursive || subjects.len() >= MAX_SUBJECTS {
                    omitted_records.extend(
                        schema
                            .list_nested_records(inner)
                            .into_iter()
                            .chain([inner])
                            .map(ToString::to_string),
                    );
                } else {
                    subjects.push(part);
                }
            }
        }
        (subjects, omitted_records)
    }

    /// `None` if the subject is of another record, or the decision depends on itself.
    pub fn get_decision(&mut self, key: &DecisionKey) -> Option<Rc<EncodedDecision<'s>>> {
        if let Some(decision) = self.decisions.get(key) {
            return Some(decision.clone());
        }
        let predicate = self.rulebook.predicates.get(key.predicate.as_str())?;
        let record = TheoryView(self.rulebook.theory)
            .schema()
            .find_decision(&key.predicate)
            .and_then(|field| field.record.as_deref());
        let is_owner =
            record.is_none_or(|record| self.graph.inputs[key.subject].as_record() == Some(record));
        (is_owner && self.is_subject(key.subject) && self.advance_resolution(key, usize::MAX))
            .then_some(())?;

        let resolution = self.resolutions.get_mut(key)?;
        let (is_uncertain, is_list) =
            (resolution.is_failed.to_literal(self.graph), predicate.kind == DecisionKind::List);
        let values = if is_list { &[] } else { &resolution.values[..] };
        let node = self.graph.add_cases(values.iter().map(|value| (value.is_present, value.node)));
        let has_value = self.graph.add_or(values.iter().map(|value| value.is_present));
        let rules = resolution.rules.clone();
        let unsupported =
            predicate.unsupported_span.map(|span| self.rulebook.describe_approximation(span));
        let mut decision = EncodedDecision {
            key: key.clone(),
            kind: predicate.kind,
            term: Term {
                node,
                has_value: self.graph.add_and([has_value, !is_uncertain]),
                is_uncertain,
            },
            items: if is_list { resolution.values.clone() } else { Vec::new() },
            abstains: self.graph.add_or(resolution.abstentions.iter().copied()),
            is_contradicted: self.graph.add_or(resolution.contradictions.iter().copied()),
            approximation: unsupported.or_else(|| {
                rules.iter().find_map(|ranked| ranked.rule.notes.approximation.clone())
            }),
            rules,
        };
        if let Some(equal) = self.find_equal_reference(&decision) {
            (decision.term, decision.items) = (equal.term, equal.items.clone());
        }
        Some(self.decisions.entry(key.clone()).or_insert(Rc::new(decision)).clone())
    }

    /// The same decision in the reference, if the two are proved equal. The decisions that read them then share a term.
    fn find_equal_reference(
        &mut self,
        decision: &EncodedDecision,
    ) -> Option<Rc<EncodedDecision<'s>>> {
        let (reference, decisions) = self.reference?;
        let (name, rulebooks) = (decision.key.predicate.as_str(), [reference, self.rulebook]);
        let other = decisions.get(&decision.key).filter(|other| {
            other.kind == decision.kind
                && (other.term, &other.items) != (decision.term, &decision.items)
        })?;
        let [old_fingerprint, new_fingerprint] =
            rulebooks.map(|rulebook| rulebook.fingerprints.compute_fingerprint(name));
        if old_fingerprint == new_fingerprint {
            return Some(other.clone());
        }
        let name_and_item = (name.to_owned(), decision.key.item.clone());
        if decision.kind == DecisionKind::List
            || self.changed_decisions.contains(&name_and_item)
            || reference.hash_own_rules(name) == self.rulebook.hash_own_rules(name)
        {
            return None;
        }
        let failures = [other.term.is_uncertain, decision.term.is_uncertain];
        let changes = [
            decision.encode_value_change(other, self.graph),
            if failures[0] == failures[1] { FALSE } else { self.graph.add_or(failures) },
        ];
        let is_changed = [self.graph.add_or(changes)];
        let is_equal = self.prover.check_with_short_lists(self.graph, &is_changed) == Some(false)
            && self.prover.check_with_tails(self.graph, &is_changed) == Some(false);
        self.changed_decisions.extend((!is_equal).then_some(name_and_item));
        is_equal.then(|| other.clone())
    }

    /// `None` unless the decision is of this `kind`, and can be modelled.
    fn read_decision(
        &mut self,
        name: &str,
        item: Option<Value>,
        subject: InputId,
        kind: DecisionKind,
    ) -> Option<Rc<EncodedDecision<'s>>> {
        // A declared input that a rule also concludes has values from both.
        (self.rulebook.predicates.get(name)?.kind == kind
            && self.rulebook.is_concluded(name)
            && !self.rulebook.is_input(name))
        .then_some(())?;
        let decision =
            self.get_decision(&DecisionKey { predicate: name.to_owned(), item, subject })?;
        self.notes.inherited_approximation =
            self.notes.inherited_approximation.take().or_else(|| decision.approximation.clone());
        Some(decision)
    }

    /// A predicate with one hard rule has a single value too, if that rule cannot tie.
    pub(super) fn read_value(&mut self, name: &str, subject: InputId) -> Option<Term> {
        let term = self.read_decision(name, None, subject, DecisionKind::Value)?.term;
        (self.rulebook.is_single_valued(name) || term.is_uncertain == FALSE).then_some(term)
    }

    /// The test that the flag for `item` is `expected`.
    pub(super) fn read_flag(
        &mut self,
        name: &str,
        item: Option<Value>,
        subject: InputId,
        expected: bool,
    ) -> Option<Truth> {
        self.rulebook
            .predicates
            .get(name)?
            .rules
            .keys()
            .all(|other| other.is_some() == item.is_some())
            .then_some(())?;
        let decision = self.read_decision(name, item, subject, DecisionKind::Flag)?;
        Some(Truth {
            holds: decision.encode_flag_test(expected, self.graph),
            is_uncertain: decision.term.is_uncertain,
        })
    }

    /// The items of the decided list `name`.
    pub(super) fn read_list(&mut self, name: &str, subject: InputId) -> Option<ListTerm> {
        let predicate = self
            .rulebook
            .predicates
            .get(name)
            .filter(|predicate| predicate.unsupported_span.is_none())?;
        if predicate.kind == DecisionKind::List {
            let decision = self.read_decision(name, None, subject, DecisionKind::List)?;
            return Some(ListTerm {
                items: decision.items.clone(),
                has_value: TRUE,
                is_uncertain: decision.term.is_uncertain,
                is_set: true,
            });
        }
        let (mut items, mut uncertainties) = (Vec::new(), Vec::new());
        for item in predicate.rules.keys() {
            let flag = self.read_flag(name, item.clone(), subject, true)?;
            items.push(Item {
                is_present: flag.holds,
                node: self.graph.add_constant(item.clone()?),
                generic_items: Vec::new(),
            });
            uncertainties.push(flag.is_uncertain);
        }
        items.sort_by_key(|item| item.node);
        Some(ListTerm {
            items,
            has_value: TRUE,
            is_uncertain: self.graph.add_or(uncertainties),
            is_set: false,
        })
    }

    /// The test that one of `items` is not among `others`.
    pub fn encode_extra_item(&mut self, items: &[Item], others: &[Item]) -> Lit {
        let mut extras = Vec::new();
        for item in items.iter().filter(|item| !others.contains(item)) {
            let is_listed = if item.generic_items.is_empty() {
                self.encode_membership(item.node, others)
            } else {
                self.graph.add_unknown((item, others), None)
            };
            extras
                .push((self.graph.add_and([item.is_present, !is_listed]), &item.generic_items[..]));
        }
        self.graph.add_any(&extras)
    }
}
