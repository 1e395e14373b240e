//! Resolves the rules of a decision in order. An instance is accepted unless a claim of it conflicts with one that
//! has been.

use std::rc::Rc;

use super::decisions::RankedRule;
use super::rules::Instance;
use super::{DecisionKey, EncodedClaim, EncodedRule, Encoder, Item, Scope};
use crate::symbolic::graph::{
    FALSE, Formula, GrowingDisjunction, Lit, Node, NodeId, TRUE, compute_hash,
};
use crate::symbolic::rulebook::DecisionKind;

/// A decision that depends on a longer chain of decisions that are not yet encoded is opaque to its reader.
const MAX_DEPTH: usize = 64;
/// A rule that may apply together with no more higher rules than this depends only on those.
const MAX_COMPETITORS: usize = 24;
/// The instances of a rule are compared in pairs up to this number.
const MAX_PAIRED_INSTANCES: usize = 32;

/// The state of a decision after some of its rules.
#[derive(Default)]
pub struct Resolution<'s> {
    pub rules: Vec<RankedRule<'s>>,
    /// The accepted values. Those of a decision with a single value exclude each other.
    pub values: Vec<Item>,
    /// For each rule, its range of `values`, and whether it resolves the decision unless a higher one has.
    effects: Vec<(std::ops::Range<usize>, Lit)>,
    /// The statements that are not modelled resolve it.
    is_preempted: Option<Lit>,
    is_resolved: GrowingDisjunction,
    restrictions: Vec<(Lit, EncodedClaim<'s>)>,
    pub abstentions: Vec<Lit>,
    /// It is in doubt, or has an evaluation error.
    pub is_failed: GrowingDisjunction,
    pub contradictions: Vec<Lit>,
    is_in_progress: bool,
}

#[derive(Clone)]
pub struct Verdict<'s> {
    rule: Rc<EncodedRule<'s>>,
    /// For each instance.
    is_accepted: Vec<Lit>,
    /// It leaves the decisions that are not yet resolved in doubt.
    fails: Lit,
    /// Where this holds, it may or may not do so.
    is_uncertain: Lit,
}

impl<'s> Encoder<'s, '_> {
    pub(super) fn get_kind(&self, key: &DecisionKey) -> DecisionKind {
        self.rulebook.predicates[key.predicate.as_str()].kind
    }

    /// Resolves the rules for `key` whose indexes are below `end`. Returns false if that depends on itself.
    pub(super) fn advance_resolution(&mut self, key: &DecisionKey, end: usize) -> bool {
        if !self.resolutions.contains_key(key) {
            let resolution = self.start_resolution(key);
            self.resolutions.insert(key.clone(), resolution);
        }
        let rules = self.rulebook.predicates[key.predicate.as_str()]
            .rules
            .get(&key.item)
            .map_or(&[][..], Vec::as_slice);
        while let Some(&index) =
            rules.get(self.resolutions[key].rules.len()).filter(|&&index| index < end)
        {
            if self.resolutions[key].is_in_progress || self.depth >= MAX_DEPTH {
                return false;
            }
            self.update_resolution(key, |_, resolution| resolution.is_in_progress = true);
            self.depth += 1;
            let verdict = self.get_verdict(index, key);
            self.depth -= 1;
            self.update_resolution(key, |encoder, resolution| {
                encoder.apply_verdict(verdict, key, resolution)
            });
        }
        true
    }

    /// `update` must not read a decision.
    fn update_resolution<R>(
        &mut self,
        key: &DecisionKey,
        update: impl FnOnce(&mut Self, &mut Resolution<'s>) -> R,
    ) -> R {
        let (key, mut resolution) = self
            .resolutions
            .remove_entry(key)
            .unwrap_or_else(|| (key.clone(), Resolution::default()));
        let result = update(self, &mut resolution);
        self.resolutions.insert(key, resolution);
        result
    }

    /// A hash of `key`, and of everything that its predicate depends on. `None` if all its statements are modelled.
    fn find_unsupported_key(&self, key: &DecisionKey) -> Option<u64> {
        let predicate = &self.rulebook.predicates[key.predicate.as_str()];
        predicate.unsupported_span.map(|_| {
            compute_hash((key, self.rulebook.fingerprints.compute_fingerprint(&key.predicate)))
        })
    }

    fn start_resolution(&mut self, key: &DecisionKey) -> Resolution<'s> {
        let mut resolution = Resolution::default();
        // The statements that are not modelled may give any value, or leave the decision in doubt.
        if let Some(hash) = self.find_unsupported_key(key) {
            let [is_present, is_failed] =
                ["has value", "fails"].map(|label| self.graph.add_unknown((hash, label), None));
            resolution.values.push(Item {
                is_present,
                node: self.graph.add_node(Node::Opaque(hash), None),
                generic_items: Vec::new(),
            });
            resolution.is_failed.push(is_failed, self.graph);
            resolution.is_resolved.push(
                *resolution.is_preempted.insert(self.graph.add_or([is_present, is_failed])),
                self.graph,
            );
        }
        resolution
    }

    /// `active` is the decision whose resolution has reached the rule at `index`.
    fn get_verdict(&mut self, index: usize, active: &DecisionKey) -> Verdict<'s> {
        if let Some(verdict) = self.verdicts.get(&(index, active.subject)) {
            return verdict.clone();
        }
        let source = &self.rulebook.rules[index];
        let rule = Rc::new(self.encode_rule(source, active.subject));
        let is_joint = rule.decisions.len() > 1;
        let mut is_accepted =
            Vec::from_iter(rule.instances.iter().enumerate().map(|(position, instance)| {
                let applies_anyway = self.graph.add_unknown((rule.key, position), Some(false));
                let cases = [
                    self.graph.add_and([instance.holds, !rule.is_uncertain]),
                    self.graph.add_and([applies_anyway, rule.is_uncertain]),
                ];
                self.graph.add_or(cases)
            }));
        let mut uncertainties = vec![rule.is_uncertain];
        for (part, key) in rule.decisions.iter().enumerate() {
            let is_reached = key == active || self.advance_resolution(key, index);
            let version = self.find_unsupported_key(key).or_else(|| {
                (!is_reached).then(|| compute_hash((key, self.find_version(&key.predicate))))
            });
            let is_blocked = version.map_or(FALSE, |version| {
                self.graph
                    .add_unknown((version, self.resolutions[active].rules.len(), active), None)
            });
            self.update_resolution(key, |encoder, resolution| {
                let is_failed = if is_reached {
                    resolution.is_failed.to_literal(encoder.graph)
                } else {
                    is_blocked
                };
                uncertainties
                    .extend(is_joint.then(|| encoder.graph.add_and([rule.applies, is_failed])));
                for (instance, is_accepted) in rule.instances.iter().zip(&mut is_accepted) {
                    let conflict = encoder.encode_conflict(
                        &rule,
                        &instance.claims[part],
                        key,
                        resolution,
                        is_joint || source.is_strict,
                    );
                    resolution.contradictions.extend(
                        source.is_strict.then(|| encoder.graph.add_and([instance.holds, conflict])),
                    );
                    *is_accepted = encoder.graph.add_and([*is_accepted, !conflict, !is_blocked]);
                }
            });
        }
        let (ties, may_tie) = self.encode_ties(&rule, &is_accepted);
        uncertainties.push(may_tie);
        let has_one_instance = !self.graph.add_or([ties, may_tie]);
        is_accepted.iter_mut().for_each(|is_accepted| {
            *is_accepted = self.graph.add_and([*is_accepted, has_one_instance])
        });
        let verdict = Verdict {
            rule,
            is_accepted,
            fails: ties,
            is_uncertain: self.graph.add_or(uncertainties),
        };
        self.verdicts.entry((index, active.subject)).or_insert(verdict).clone()
    }

    /// The indexes of the rules so far that may apply together with `rule`. `None` if there are many.
    fn find_competitors(rule: &EncodedRule, resolution: &Resolution) -> Option<Vec<usize>> {
        let indexes = (0..resolution.rules.len())
            .filter(|&index| resolution.rules[index].rule.region.intersects(&rule.region));
        Some(Vec::from_iter(indexes.take(MAX_COMPETITORS + 1)))
            .filter(|indexes| indexes.len() <= MAX_COMPETITORS)
    }

    /// Whether the rules so far have resolved the decision, provided that the input is in the region of `rule`.
    fn encode_is_resolved(&mut self, rule: &EncodedRule, resolution: &Resolution) -> Lit {
        match Self::find_competitors(rule, resolution) {
            Some(indexes) => self.graph.add_or(
                indexes
                    .into_iter()
                    .map(|index| resolution.effects[index].1)
                    .chain(resolution.is_preempted),
            ),
            None => resolution.is_resolved.to_literal(self.graph),
        }
    }

    /// Whether `claim` conflicts with the claims that are accepted so far. Unless it `is_exact`, only the
    /// restrictions count, since a claim about a resolved decision has no effect anyway.
    fn encode_conflict(
        &mut self,
        rule: &EncodedRule,
        claim: &EncodedClaim<'s>,
        key: &DecisionKey,
        resolution: &Resolution<'s>,
        is_exact: bool,
    ) -> Lit {
        let mut conflicts = Vec::new();
        for (is_accepted, restriction) in &resolution.restrictions {
            let clash = self.encode_clash(restriction, claim, key);
            conflicts.push(self.graph.add_and([*is_accepted, clash]));
        }
        if self.get_kind(key) == DecisionKind::List {
            conflicts.extend(if let EncodedClaim::Denial(node) = *claim {
                Some(self.encode_membership(node, &resolution.values))
            } else {
                None
            });
        } else if is_exact {
            let values = match Self::find_competitors(rule, resolution)
                .filter(|_| resolution.is_preempted.is_none())
            {
                Some(indexes) => Vec::from_iter(
                    indexes
                        .into_iter()
                        .flat_map(|index| &resolution.values[resolution.effects[index].0.clone()]),
                ),
                None => Vec::from_iter(&resolution.values),
            };
            for value in values {
                let clash = self.encode_clash(&EncodedClaim::Value(value.node), claim, key);
                conflicts.push(self.graph.add_and([value.is_present, clash]));
            }
            conflicts.extend(
                resolution.abstentions.iter().filter(|_| matches!(claim, EncodedClaim::Value(_))),
            );
        }
        self.graph.add_or(conflicts)
    }

    /// Whether two claims about the decision `key` cannot both hold.
    fn encode_clash(
        &mut self,
        left: &EncodedClaim<'s>,
        right: &EncodedClaim<'s>,
        key: &DecisionKey,
    ) -> Lit {
        use EncodedClaim::{Abstention, Bound, Denial, Value};
        match (left, right) {
            (Value(_), Value(_) | Abstention) | (Abstention, Value(_))
                if self.get_kind(key) == DecisionKind::List =>
            {
                FALSE
            }
            (&Value(left), &Value(right)) => !self.graph.add_equality(left, right),
            (Value(_), Abstention) | (Abstention, Value(_)) => TRUE,
            (&Value(value), &Denial(denied)) | (&Denial(denied), &Value(value)) => {
                self.graph.add_equality(value, denied)
            }
            (&Value(value), Bound(test, scope)) | (Bound(test, scope), &Value(value)) => {
                self.encode_violation(test, scope, key, value)
            }
            _ => FALSE,
        }
    }

    /// Whether the bound `test` forbids `value`. That is unknown where some other term in it has no value.
    fn encode_violation(
        &mut self,
        test: &'s optacc_compiler::hir::Expr,
        scope: &Scope,
        key: &DecisionKey,
        value: NodeId,
    ) -> Lit {
        let scope = Scope {
            candidate: Some((key.predicate.clone(), value)),
            is_nested: true,
            ..scope.clone()
        };
        let outer_notes = std::mem::take(&mut self.notes);
        let [passes, fails] = [true, false]
            .map(|is_positive| self.encode_existence(&[(test, is_positive)], &scope).holds);
        self.notes = outer_notes;
        let is_forbidden = self.graph.add_unknown((passes, fails, "forbids"), None);
        let may_fail = self.graph.add_or([fails, is_forbidden]);
        if passes == !fails { fails } else { self.graph.add_and([!passes, may_fail]) }
    }

    /// Whether the claims of two instances, of the same rule or of two rules, clash on some decision.
    fn encode_instance_clash(
        &mut self,
        [left, right]: [(&EncodedRule<'s>, &Instance<'s>); 2],
        only: Option<&DecisionKey>,
    ) -> Lit {
        let mut clashes = Vec::new();
        for (key, left_claim) in left
            .0
            .decisions
            .iter()
            .zip(&left.1.claims)
            .filter(|(key, _)| only.is_none_or(|only| only == *key))
        {
            for (_, right_claim) in
                right.0.decisions.iter().zip(&right.1.claims).filter(|(other, _)| *other == key)
            {
                clashes.push(self.encode_clash(left_claim, right_claim, key));
            }
        }
        self.graph.add_or(clashes)
    }

    /// Whether both rules apply, and their claims about `key` clash.
    pub fn encode_rule_clash(
        &mut self,
        [left, right]: [&EncodedRule<'s>; 2],
        key: &DecisionKey,
    ) -> Lit {
        let (mut clashes, mut generic_items) = (Vec::new(), Vec::new());
        if left.instances.len() * right.instances.len() > MAX_PAIRED_INSTANCES.pow(2) {
            let clash = self.graph.add_unknown((left.applies, right.applies, key), None);
            return self.graph.add_and([left.applies, right.applies, clash]);
        }
        for (left_instance, right_instance) in left
            .instances
            .iter()
            .flat_map(|instance| right.instances.iter().map(move |other| (instance, other)))
        {
            let clash = self
                .encode_instance_clash([(left, left_instance), (right, right_instance)], Some(key));
            clashes.push(self.graph.add_and([left_instance.holds, right_instance.holds, clash]));
            generic_items
                .push([&left_instance.generic_items[..], &right_instance.generic_items].concat());
        }
        self.graph.add_any(&Vec::from_iter(
            clashes.into_iter().zip(generic_items.iter().map(Vec::as_slice)),
        ))
    }

    /// Where the undefeated instances of `rule` certainly tie, and where they may.
    fn encode_ties(&mut self, rule: &EncodedRule<'s>, is_undefeated: &[Lit]) -> (Lit, Lit) {
        let first_claims = rule.instances.first().map_or(&[][..], |instance| &instance.claims);
        let is_exclusive = |(key, claim): (&DecisionKey, &EncodedClaim)| {
            claim.is_resolving() && self.get_kind(key) == DecisionKind::Value
        };
        let has_repeated_decision = (1..rule.decisions.len())
            .any(|index| rule.decisions[..index].contains(&rule.decisions[index]));
        if !has_repeated_decision
            && (rule.instances.len() < 2
                || !rule.decisions.iter().zip(first_claims).any(is_exclusive))
        {
            return (FALSE, FALSE);
        }
        let (mut ties, mut has_any) = (Vec::new(), GrowingDisjunction::default());
        let is_paired = rule.instances.len() <= MAX_PAIRED_INSTANCES;
        for (index, instance) in rule.instances.iter().enumerate() {
            if is_paired {
                for (other, &is_other_undefeated) in rule.instances
                    [..index + usize::from(has_repeated_decision)]
                    .iter()
                    .zip(is_undefeated)
                {
                    let clash = self.encode_instance_clash([(rule, instance), (rule, other)], None);
                    ties.push(self.graph.add_and([
                        is_undefeated[index],
                        is_other_undefeated,
                        clash,
                    ]));
                }
            } else {
                let has_earlier = has_any.to_literal(self.graph);
                ties.push(self.graph.add_and([is_undefeated[index], has_earlier]));
                has_any.push(is_undefeated[index], self.graph);
            }
        }
        // What a reader makes of the doubt depends on the values that tie.
        let claims = || rule.instances.iter().flat_map(|instance| &instance.claims);
        let marker = self.graph.add_formula(Formula::Marker(compute_hash(Vec::from_iter(
            claims().map(EncodedClaim::compute_key),
        ))));
        let ties = self.graph.add_or(ties);
        let ties = self.graph.add_and([ties, marker]);
        let are_distinct = || {
            claims().all(|claim| matches!(*claim, EncodedClaim::Value(node) if self.graph.as_constant(node).is_some()))
        };
        if !has_repeated_decision && (is_paired || rule.decisions.len() == 1 && are_distinct()) {
            (ties, FALSE)
        } else {
            (FALSE, ties)
        }
    }

    fn apply_verdict(
        &mut self,
        verdict: Verdict<'s>,
        key: &DecisionKey,
        resolution: &mut Resolution<'s>,
    ) {
        let (rule, is_list) = (&verdict.rule, self.get_kind(key) == DecisionKind::List);
        let is_open = if is_list { TRUE } else { !self.encode_is_resolved(rule, resolution) };
        let (first_value, mut effects, mut resolutions) =
            (resolution.values.len(), Vec::new(), Vec::new());
        for (instance, &is_accepted) in rule.instances.iter().zip(&verdict.is_accepted) {
            for (_, claim) in
                rule.decisions.iter().zip(&instance.claims).filter(|(other, _)| *other == key)
            {
                // Instances that do not tie give the same value, and only the first of them is listed.
                let is_first = if is_list || resolutions.len() > MAX_PAIRED_INSTANCES {
                    TRUE
                } else {
                    !self.graph.add_or(resolutions.iter().copied())
                };
                let mut takes_effect = self.graph.add_and([is_accepted, is_open, is_first]);
                match *claim {
                    EncodedClaim::Value(node) => {
                        let item = Item {
                            is_present: takes_effect,
                            node,
                            generic_items: instance.generic_items.clone(),
                        };
                        if is_list
                            && item.generic_items.is_empty()
                            && first_value <= MAX_PAIRED_INSTANCES
                        {
                            let is_listed =
                                self.encode_membership(node, &resolution.values[..first_value]);
                            takes_effect = self.graph.add_and([takes_effect, !is_listed]);
                        }
                        resolution.values.push(item);
                    }
                    EncodedClaim::Abstention => resolution.abstentions.push(takes_effect),
                    _ => resolution.restrictions.push((takes_effect, claim.clone())),
                }
                resolutions.extend((claim.is_resolving() && !is_list).then_some(is_accepted));
                effects.push((takes_effect, &instance.generic_items[..]));
            }
        }
        let fails_anyway =
            self.graph.add_unknown((rule.key, verdict.is_uncertain, key), Some(true));
        let failures = [verdict.fails, self.graph.add_and([verdict.is_uncertain, fails_anyway])];
        let fails = self.graph.add_or(failures);
        let resolves = self.graph.add_or(resolutions.into_iter().chain([fails]));
        resolution.is_failed.push(self.graph.add_and([fails, is_open]), self.graph);
        resolution.is_resolved.push(resolves, self.graph);
        resolution.effects.push((first_value..resolution.values.len(), resolves));
        resolution
            .rules
            .push(RankedRule { decides: self.graph.add_any(&effects), rule: verdict.rule });
        resolution.is_in_progress = false;
    }
}
