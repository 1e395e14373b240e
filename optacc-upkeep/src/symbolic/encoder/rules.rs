//! Encodes one rule for one subject, as instances that each make some claims.

use optacc_compiler::hir::{ClaimValue, Expr};
use optacc_runtime::{OrderedMap, Type};

use super::conditions::Solution;
use super::region::Region;
use super::terms::is_open;
use super::{DecisionKey, Encoder, Observation, RuleNotes, Scope, Term, Truth};
use crate::symbolic::conclusion::ConclusionPart;
use crate::symbolic::fingerprint::hash_exprs;
use crate::symbolic::graph::{FALSE, InputId, Lit, Node, NodeId, TRUE, compute_hash};
use crate::symbolic::rulebook::{ClaimRule, DecisionKind};

#[derive(Clone)]
pub enum EncodedClaim<'s> {
    /// The value of a decision or an item of a list. That of a flag is `true` or `false`.
    Value(NodeId),
    /// `IDK`
    Abstention,
    Denial(NodeId),
    Bound(&'s Expr, Scope),
}

pub struct Instance<'s> {
    pub holds: Lit,
    /// One for each of the rule's decisions.
    pub claims: Vec<EncodedClaim<'s>>,
    /// It is empty unless the instance adds an item to a list for each item of a tail.
    pub generic_items: Vec<InputId>,
}

pub struct EncodedRule<'s> {
    /// `None` for a hard rule.
    pub name: Option<&'s str>,
    /// For each part of its conclusion, the decision that it is about.
    pub decisions: Vec<DecisionKey>,
    pub instances: Vec<Instance<'s>>,
    pub applies: Lit,
    pub is_uncertain: Lit,
    /// It neither applies nor is uncertain outside this region.
    pub region: Region,
    /// It determines what the rule does where it is uncertain.
    pub key: u64,
    pub notes: RuleNotes,
}

impl EncodedClaim<'_> {
    fn find_node(&self) -> Option<NodeId> {
        if let Self::Value(node) | Self::Denial(node) = *self { Some(node) } else { None }
    }

    /// It is equal only for equal claims from the same part of a rule.
    pub fn compute_key(&self) -> u64 {
        match self {
            Self::Bound(test, scope) => compute_hash(Vec::from_iter(
                test.free_variables().map(|variable| scope.find_binding(variable)),
            )),
            _ => compute_hash(self.find_node()),
        }
    }

    /// Whether it gives the decision a value, or leaves it with none for good.
    pub fn is_resolving(&self) -> bool {
        matches!(self, Self::Value(_) | Self::Abstention)
    }
}

impl<'s> Encoder<'s, '_> {
    pub(super) fn encode_rule(
        &mut self,
        rule: &'s ClaimRule<'s>,
        subject: InputId,
    ) -> EncodedRule<'s> {
        let outer_notes = std::mem::take(&mut self.notes);
        let decisions = Vec::from_iter(rule.conclusion.parts.iter().map(|(predicate, part)| {
            let is_flag = self.rulebook.predicates[predicate].kind == DecisionKind::Flag;
            DecisionKey {
                predicate: (*predicate).to_owned(),
                item: part.find_constant_item().flatten().filter(|_| is_flag),
                subject,
            }
        }));
        let exceptions = Vec::from_iter(
            rule.exceptions
                .iter()
                .flat_map(|(path, conditions)| self.solve_for_subject(path, conditions, subject)),
        );
        let is_blocked = self.disjoin_solutions(&exceptions);
        let is_allowed = Truth { holds: !is_blocked.holds, ..is_blocked };

        let (mut groups, mut uncertainties) =
            (OrderedMap::<_, (Vec<EncodedClaim>, Vec<Solution>)>::default(), Vec::new());
        for mut solution in
            self.solve_for_subject(rule.conclusion.subject, &rule.conditions, subject)
        {
            let mut tests = vec![solution.truth, is_allowed];
            let parts = rule.conclusion.parts.iter().filter(|_| solution.truth.holds != FALSE);
            let claims = Vec::from_iter(parts.map(|(predicate, part)| {
                self.encode_claim(rule, predicate, part, &solution, &mut tests)
            }));
            solution.truth = self.conjoin(&tests);
            uncertainties.push((solution.truth.is_uncertain, solution.generic_items.clone()));
            if solution.truth.holds != FALSE {
                let is_generic = |claim: &EncodedClaim| match claim {
                    EncodedClaim::Bound(..) => true,
                    _ => claim.find_node().is_some_and(|node| {
                        self.graph.get_depths(node).generic
                            > self.graph.inputs[subject].generic_depth
                    }),
                };
                let varying_items = if claims.iter().any(is_generic) {
                    solution.generic_items.clone()
                } else {
                    Vec::new()
                };
                let key =
                    (Vec::from_iter(claims.iter().map(EncodedClaim::compute_key)), varying_items);
                groups.entry(key).or_insert_with(|| (claims, Vec::new())).1.push(solution);
            }
        }
        let mut instances = Vec::new();
        for ((_, varying_items), (claims, solutions)) in groups {
            let holds = match varying_items[..] {
                [] => self.disjoin_solutions(&solutions).holds,
                _ => self.graph.add_or(solutions.iter().map(|solution| solution.truth.holds)),
            };
            let mut instance = Instance { holds, claims, generic_items: varying_items };
            let adds_item = matches!(instance.claims[..], [EncodedClaim::Value(_)])
                && self.get_kind(&decisions[0]) == DecisionKind::List;
            if !instance.generic_items.is_empty() && !adds_item {
                self.note_approximation(rule.span);
                uncertainties.push((self.summarise_tail_instance(&mut instance), Vec::new()));
            }
            instances.push(instance);
        }

        let applies = self.graph.add_any(&Vec::from_iter(
            instances.iter().map(|instance| (instance.holds, &instance.generic_items[..])),
        ));
        let is_uncertain = self.graph.add_any(&Vec::from_iter(
            uncertainties.iter().map(|(literal, items)| (*literal, &items[..])),
        ));
        let may_apply = self.graph.add_or([applies, is_uncertain]);
        let key = if is_uncertain == FALSE {
            0
        } else {
            self.compute_rule_key(rule, is_uncertain, subject)
        };
        let mut notes = std::mem::replace(&mut self.notes, outer_notes);
        notes.approximation = notes.approximation.or(notes.inherited_approximation.take());
        notes.observations.extend(
            notes
                .observations
                .is_empty()
                .then_some(Observation { holds: applies, has_operands: TRUE }),
        );
        EncodedRule {
            name: rule.name,
            decisions,
            instances,
            applies,
            is_uncertain,
            region: Region::new(self.graph, may_apply),
            key,
            notes,
        }
    }

    /// The solutions of `conditions` in which `path` is `subject`.
    fn solve_for_subject(
        &mut self,
        path: &'s Expr,
        conditions: &[&'s Expr],
        subject: InputId,
    ) -> Vec<Solution> {
        let scope =
            Scope { generic_depth: self.graph.inputs[subject].generic_depth, ..Scope::default() };
        let conditions = Vec::from_iter(conditions.iter().map(|&condition| (condition, true)));
        match self.bind_path(path, subject, &scope) {
            Some(scope) => self.solve_conditions(&conditions, &scope),
            // An undeclared subject may be the field of any individual.
            None if self.graph.inputs[subject].as_record().is_none() => {
                let truth =
                    self.encode_unknown(&[&[(path, true)], &conditions[..]].concat(), &scope);
                vec![Solution { truth, scope, generic_items: Vec::new() }]
            }
            None => Vec::new(),
        }
    }

    /// A hash that is equal in two versions only if `rule`, and the certain predicates that it reads, are the same.
    fn compute_rule_key(&self, rule: &ClaimRule, is_uncertain: Lit, subject: InputId) -> u64 {
        let exprs = || {
            rule.exceptions
                .iter()
                .flat_map(|exception| exception.1.iter().copied())
                .chain([rule.formula])
        };
        let certain_names = exprs()
            .flat_map(Expr::referenced_names)
            .filter(|&name| !self.rulebook.order_dependent.contains(name));
        compute_hash((
            hash_exprs(exprs()),
            Vec::from_iter(certain_names.map(|name| self.find_version(name))),
            is_uncertain,
            subject,
        ))
    }

    /// Also adds to `tests` what the rule needs in order to make the claim.
    fn encode_claim(
        &mut self,
        rule: &'s ClaimRule<'s>,
        predicate: &str,
        part: &ConclusionPart<'s>,
        solution: &Solution,
        tests: &mut Vec<Truth>,
    ) -> EncodedClaim<'s> {
        let (scope, declared_type) =
            (&solution.scope, self.rulebook.get_declared_type(predicate).map(Type::item_type));
        let claim = match part {
            ConclusionPart::Claim(claim) => claim,
            ConclusionPart::Bound(test) => return EncodedClaim::Bound(test, scope.clone()),
        };
        let term = match claim.value {
            _ if self.rulebook.predicates[predicate].kind == DecisionKind::Flag => {
                return EncodedClaim::Value(self.graph.add_constant(claim.is_positive));
            }
            ClaimValue::Terms([expr]) if expr.is_abstention() => return EncodedClaim::Abstention,
            ClaimValue::Terms([expr]) => self.encode_term(expr, scope).unwrap_or_else(|| {
                // The term may have several values, which then tie.
                let conditions = if is_open(expr, scope) { &rule.conditions[..] } else { &[] };
                let term = self.encode_opaque(&[&[expr], conditions].concat(), None, scope);
                let ties = self.graph.add_unknown((term.node, "ties"), Some(false));
                Term { is_uncertain: self.graph.add_or([term.is_uncertain, ties]), ..term }
            }),
            ClaimValue::Terms(_) => Term::from_node(self.graph.add_constant(true)),
            ClaimValue::Boolean(boolean) => Term::from_node(self.graph.add_constant(boolean)),
        };
        self.graph.infer_input_type(term.node, declared_type.cloned());
        self.observe_value(term, scope);
        // A rule does not apply where its value is not in the choice.
        let mut is_valid = TRUE;
        if let Some(choice @ Type::Choice(constants)) = declared_type.filter(|_| claim.is_positive)
        {
            is_valid = match self.graph.as_constant(term.node) {
                Some(value) => TRUE.with_sign(choice.find_type_error(value).is_none()),
                None => {
                    let constants = Vec::from_iter(
                        constants.iter().map(|constant| self.graph.add_constant(constant.as_str())),
                    );
                    let matches = Vec::from_iter(
                        constants
                            .into_iter()
                            .map(|constant| self.graph.add_equality(term.node, constant)),
                    );
                    self.graph.add_or(matches)
                }
            };
        }
        tests.push(self.require_operands(is_valid, &[term]));
        if claim.is_positive {
            EncodedClaim::Value(term.node)
        } else {
            EncodedClaim::Denial(term.node)
        }
    }

    /// Replaces an instance for each item of a tail with one whose claims are opaque. Returns where it is uncertain,
    /// which is where those items make different claims.
    fn summarise_tail_instance(&mut self, instance: &mut Instance<'s>) -> Lit {
        let generic_items = std::mem::take(&mut instance.generic_items);
        let key = compute_hash((
            &generic_items,
            instance.holds,
            Vec::from_iter(instance.claims.iter().map(EncodedClaim::compute_key)),
        ));
        let holds = self.graph.add_any(&[(instance.holds, &generic_items)]);
        let has_bound =
            instance.claims.iter().any(|claim| matches!(claim, EncodedClaim::Bound(..)));
        for claim in &mut instance.claims {
            if let EncodedClaim::Value(node) | EncodedClaim::Denial(node) = claim {
                *node = self.graph.add_node(
                    Node::Opaque(compute_hash((key, *node))),
                    self.graph.get_type(*node).cloned(),
                );
            }
        }
        instance.holds = holds;
        let claims_differ = if has_bound { TRUE } else { self.graph.add_unknown(key, None) };
        self.graph.add_and([holds, claims_differ])
    }
}
