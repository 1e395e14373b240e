//! A theory's statements, read as rules that make claims about one subject.

use optacc_compiler::hir::{
    Claim, ClaimValue, Comparison, Expr, ExprKind, Quantifier, Rule, Statement, StatementKind,
};
use optacc_core::view::{Map, OrderedMap, Set, TheoryView, Type};
use optacc_core::{PlanKind, Semantics, Theory, Value};
use optacc_grammar::Span;

use super::Approximation;
use super::conclusion::{Conclusion, ConclusionPart};
use super::fingerprint::{Fingerprints, hash_exprs};

pub struct ClaimRule<'s> {
    /// `None` for a fact or a constraint.
    pub name: Option<&'s str>,
    pub conditions: Vec<&'s Expr>,
    pub conclusion: Conclusion<'s>,
    /// For each hard rule that blocks this default, its subject and its conditions.
    pub exceptions: Vec<(&'s Expr, Vec<&'s Expr>)>,
    /// It is a hard rule that reads no decision, so an input on which it conflicts with another is rejected.
    pub is_strict: bool,
    pub formula: &'s Expr,
    pub span: Span,
}

/// How the rules of a predicate combine.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum DecisionKind {
    /// They give at most one value.
    #[default]
    Value,
    /// They say whether it holds for the subject, or for each constant item.
    Flag,
    /// They add computed items to a list.
    List,
}

/// The rules and properties of one predicate.
#[derive(Default)]
pub struct PredicateRules {
    pub kind: DecisionKind,
    /// The indexes of its rules, in ascending order. For flags they are by item, and otherwise under `None`.
    pub rules: OrderedMap<Option<Value>, Vec<usize>>,
    /// A fact says that a subject has at most one value.
    is_function: bool,
    /// A statement that affects the predicate in a way that a [`ClaimRule`] cannot express.
    pub unsupported_span: Option<Span>,
}

pub struct Rulebook<'s> {
    pub theory: &'s Theory,
    /// The hard rules, and then the defaults in force, best first.
    pub rules: Vec<ClaimRule<'s>>,
    /// Every predicate that is decided, or that some statement with variables concludes.
    pub predicates: OrderedMap<&'s str, PredicateRules>,
    /// The predicates and functions that are implemented in Rust.
    pub foreign: Set<&'s str>,
    /// The predicates whose answers depend on the order.
    pub order_dependent: Set<String>,
    /// The names in the ground facts that are not plain table rows.
    pub compound_fact_names: Set<&'s str>,
    /// The names in the ground facts that contain `IDK`. A listing of their rows would omit those.
    pub abstaining_tables: Set<&'s str>,
    /// The hypotheses in force that are not among the rules, with their spans.
    pub unsupported_hypotheses: Vec<(&'s str, Span)>,
    /// The hard rules that are not among the rules. They may reject some inputs.
    pub unsupported_hard_rules: Vec<&'s Rule>,
    pub fingerprints: Fingerprints<'s>,
}

impl PredicateRules {
    pub fn iter_rules(&self) -> impl Iterator<Item = usize> {
        self.rules.values().flatten().copied()
    }
}

impl<'s> Rulebook<'s> {
    pub fn new(theory: &'s Theory) -> Self {
        let (view, ranks) =
            (TheoryView(theory), Map::from_iter(theory.order().into_iter().zip(1..)));
        let mut rulebook = Self {
            theory,
            rules: Vec::new(),
            predicates: view
                .schema()
                .decided
                .iter()
                .map(|field| (field.name.as_str(), PredicateRules::default()))
                .collect(),
            foreign: view.hir().foreign_names(),
            order_dependent: Set::default(),
            compound_fact_names: Set::default(),
            abstaining_tables: Set::default(),
            unsupported_hypotheses: Vec::new(),
            unsupported_hard_rules: Vec::new(),
            fingerprints: Fingerprints::new(theory, &ranks),
        };
        let mut unsupported = Vec::new();
        for statement in &view.hir().statements {
            unsupported.extend(
                statement
                    .rules()
                    .iter()
                    .filter(|rule| !rulebook.add_rule(statement, rule, &ranks))
                    .map(|rule| (statement, rule)),
            );
        }
        rulebook.rules.sort_by_key(|rule| {
            rule.name.map_or((0, !rule.is_strict), |name| (ranks[name], false))
        });
        let defaults = Map::from_iter(
            rulebook.rules.iter().enumerate().filter_map(|(index, rule)| Some((rule.name?, index))),
        );
        rulebook.index_rules();
        for (statement, rule) in unsupported {
            if !rulebook.add_exception(statement, rule, &defaults) {
                rulebook.mark_unsupported_rule(statement, rule, &defaults);
            }
        }
        let hypotheses = view.order().iter().filter(|&&hypothesis| {
            !view.is_hard(hypothesis) && !defaults.contains_key(view.get_name(hypothesis))
        });
        rulebook.unsupported_hypotheses = hypotheses
            .filter_map(|&hypothesis| Some((view.get_name(hypothesis), view.get_span(hypothesis)?)))
            .collect();
        rulebook.mark_unsupported_plans();
        rulebook.mark_decision_readers();
        rulebook.mark_contrapositives();
        rulebook
    }

    /// Returns false if `rule` affects predicates in a way that a [`ClaimRule`] cannot express.
    fn add_rule(
        &mut self,
        statement: &'s Statement,
        rule: &'s Rule,
        ranks: &Map<&str, usize>,
    ) -> bool {
        let (formula, conditions) = (&rule.formula, rule.conditions());
        let is_non_ground = |expr: &Expr| {
            expr.as_variable().is_some()
                || expr.is_wildcard()
                || matches!(expr.kind, ExprKind::Quantified(Quantifier::Forall, ..))
        };
        let name = match &statement.kind {
            StatementKind::Default(name, ..) if !ranks.contains_key(name.text.as_str()) => {
                return true;
            }
            StatementKind::Default(name, None, _) => Some(name.text.as_str()),
            // A ground fact is data, which is queried from the theory when it is needed.
            StatementKind::Fact(_) if !formula.walk().any(is_non_ground) => {
                // A plain row is among the theory's facts already.
                let is_row = !formula.is_bare
                    && matches!(
                        formula.kind,
                        ExprKind::Call(..) | ExprKind::Compare(..) | ExprKind::Field(..)
                    );
                self.compound_fact_names.extend(formula.referenced_names().filter(|_| !is_row));
                if formula.walk().any(Expr::is_abstention) {
                    self.abstaining_tables.extend(formula.referenced_names());
                }
                return true;
            }
            StatementKind::Fact(_)
                if let Some(function) =
                    match_functional_constraint(&conditions, rule.conclusion()) =>
            {
                self.predicates.entry(function).or_default().is_function = true;
                return true;
            }
            _ => None,
        };
        // A default may have the same name as the field that it decides, but its own atom is a different predicate.
        let is_default = |claim: &Claim| {
            ranks.contains_key(claim.predicate)
                && (matches!(claim.value, ClaimValue::Terms([]))
                    || self.get_declared_type(claim.predicate).is_none())
        };
        let is_supported = |(_, part): &(&str, ConclusionPart)| match (part, &statement.kind) {
            (ConclusionPart::Claim(claim), _) if is_default(claim) => false,
            (ConclusionPart::Claim(claim), StatementKind::Constraint(_)) => !claim.is_positive,
            (_, StatementKind::Fact(_) | StatementKind::Constraint(_)) => true,
            _ => name.is_some(),
        };
        let Some(conclusion) = Conclusion::new(rule.conclusion(), TheoryView(self.theory).schema())
            .filter(|conclusion| conclusion.parts.iter().all(is_supported))
        else {
            let concluded = list_concluded_predicates(rule.conclusion())
                .into_iter()
                .filter(|name| !ranks.contains_key(name));
            concluded.for_each(|name| _ = self.predicates.entry(name).or_default());
            return false;
        };
        conclusion
            .parts
            .iter()
            .for_each(|&(predicate, _)| _ = self.predicates.entry(predicate).or_default());
        let is_strict = name.is_none()
            && !conditions
                .iter()
                .flat_map(|condition| condition.referenced_names())
                .any(|name| self.get_declared_type(name).is_some());
        self.rules.push(ClaimRule {
            name,
            conditions,
            conclusion,
            exceptions: Vec::new(),
            is_strict,
            formula,
            span: statement.span,
        });
        true
    }

    /// Finds the kind of each predicate, and lists its rules.
    fn index_rules(&mut self) {
        let mut parts = OrderedMap::<&str, Vec<(usize, &ConclusionPart)>>::default();
        for (index, rule) in self.rules.iter().enumerate() {
            rule.conclusion.parts.iter().for_each(|(predicate, part)| {
                parts.entry(predicate).or_default().push((index, part))
            });
        }
        for index in 0..self.predicates.len() {
            let name = self.predicates.keys()[index];
            let parts = parts.get(name).map_or(&[][..], Vec::as_slice);
            let is_definition = matches!(parts, [(rule, ConclusionPart::Claim(claim))] if self.rules[*rule].name.is_none() && claim.term().is_some() && !claim.is_membership);
            let kind = if self.is_single_valued(name)
                || is_definition && self.get_declared_type(name).is_none()
            {
                DecisionKind::Value
            } else if parts.iter().all(|(_, part)| part.find_constant_item().is_some()) {
                DecisionKind::Flag
            } else {
                DecisionKind::List
            };
            self.predicates[index].kind = kind;
            for &(rule, part) in parts {
                let rules = self.predicates[index]
                    .rules
                    .entry(
                        part.find_constant_item().flatten().filter(|_| kind == DecisionKind::Flag),
                    )
                    .or_default();
                rules.extend((rules.last() != Some(&rule)).then_some(rule));
            }
        }
    }

    /// Records a hard rule such as `constraint o.vip => !checked(o);` with the default that it blocks. Returns false if
    /// `rule` has another form.
    fn add_exception(
        &mut self,
        statement: &'s Statement,
        rule: &'s Rule,
        defaults: &Map<&str, usize>,
    ) -> bool {
        let (
            StatementKind::Fact(_) | StatementKind::Constraint(_),
            Some(Claim {
                predicate,
                subject: Some(subject),
                value: ClaimValue::Terms([]),
                is_positive: false,
                ..
            }),
        ) = (&statement.kind, rule.claim())
        else {
            return false;
        };
        let is_declared =
            |name| self.get_declared_type(name).is_some() || self.predicates.get(name).is_none();
        let runs_one_way = rule
            .conditions()
            .iter()
            .flat_map(|condition| condition.referenced_names())
            .all(|name| is_declared(name) && !defaults.contains_key(name));
        let Some(default) =
            defaults.get(predicate).map(|&index| &mut self.rules[index]).filter(|_| runs_one_way)
        else {
            return false;
        };
        let has_one_argument = default.conclusion.subject.as_variable().is_some_and(|variable| {
            default.formula.free_variables().all(|other| other == variable)
                && !default.formula.walk().any(Expr::is_wildcard)
        });
        default.exceptions.extend(has_one_argument.then(|| (subject, rule.conditions())));
        has_one_argument
    }

    fn mark_unsupported_rule(
        &mut self,
        statement: &'s Statement,
        rule: &'s Rule,
        defaults: &Map<&str, usize>,
    ) {
        let is_default = matches!(statement.kind, StatementKind::Default(..));
        self.unsupported_hard_rules.extend((!is_default).then_some(rule));
        for name in if is_default { rule.conclusion() } else { &rule.formula }.referenced_names() {
            let claimed = defaults
                .get(name)
                .into_iter()
                .flat_map(|&index| &self.rules[index].conclusion.parts);
            for name in claimed.map(|part| part.0).chain([name]) {
                self.predicates.get_mut(name).into_iter().for_each(|predicate| {
                    _ = predicate.unsupported_span.get_or_insert(statement.span)
                });
            }
        }
    }

    /// Marks a predicate as approximated unless its plan resolves it by trying rules in order.
    fn mark_unsupported_plans(&mut self) {
        for plan in self.theory.plans() {
            let name_and_arity = plan.predicate.rsplit_once('/');
            let Some((name, _)) = name_and_arity
                .filter(|&(name, arity)| arity == "2" || self.get_declared_type(name).is_none())
            else {
                continue;
            };
            let is_supported = match &plan.kind {
                PlanKind::Decision { .. } => self.theory.semantics() == Semantics::Coherent,
                PlanKind::General { .. } => false,
                _ => continue,
            };
            self.order_dependent.insert(name.to_owned());
            if let Some(predicate) = self.predicates.get_mut(name).filter(|_| !is_supported) {
                let first_span = predicate.iter_rules().next().map(|index| self.rules[index].span);
                predicate.unsupported_span = predicate.unsupported_span.or(first_span);
            }
        }
    }

    /// Closes `order_dependent` over the declared decisions whose rules read one of its members.
    /// A read of a settled decision is a function call, which does not show in the reader's plan.
    fn mark_decision_readers(&mut self) {
        loop {
            let is_reader = |index: usize| {
                self.rules[index]
                    .formula
                    .referenced_names()
                    .any(|name| self.order_dependent.contains(name))
            };
            let readers = self.predicates.iter().filter(|&(&name, predicate)| {
                !self.order_dependent.contains(name)
                    && self.get_declared_type(name).is_some()
                    && predicate.iter_rules().any(is_reader)
            });
            let readers = Vec::from_iter(readers.map(|(&name, _)| name.to_owned()));
            if readers.is_empty() {
                return;
            }
            self.order_dependent.extend(readers);
        }
    }

    /// Marks the predicates of each hard rule that reads a decision as approximated, since its contrapositive applies.
    /// The exceptions are rules between declared decisions, and those whose conclusion nothing can deny.
    fn mark_contrapositives(&mut self) {
        loop {
            let mut affected = Vec::new();
            for (&name, predicate) in &self.predicates {
                let rules = || predicate.iter_rules().map(|index| &self.rules[index]);
                let is_positive = |(_, part): &(&str, ConclusionPart)| matches!(part, ConclusionPart::Claim(claim) if claim.is_positive);
                let is_undeniable = predicate.unsupported_span.is_none()
                    && !self.is_input(name)
                    && !self.is_single_valued(name)
                    && rules().all(|rule| rule.conclusion.parts.iter().all(is_positive));
                for rule in rules().filter(|rule| rule.name.is_none() && !is_undeniable) {
                    let read_names =
                        rule.conditions.iter().flat_map(|condition| condition.referenced_names());
                    let is_one_way = |read_name: &str| {
                        self.get_declared_type(name).is_some()
                            && self.get_declared_type(read_name).is_some()
                    };
                    let two_way = read_names.filter(|&read_name| {
                        self.order_dependent.contains(read_name) && !is_one_way(read_name)
                    });
                    affected.extend(
                        two_way.flat_map(|read_name| [(read_name, rule.span), (name, rule.span)]),
                    );
                }
            }
            affected.retain(|(name, _)| {
                self.predicates
                    .get(name)
                    .is_some_and(|predicate| predicate.unsupported_span.is_none())
            });
            if affected.is_empty() {
                return;
            }
            affected
                .into_iter()
                .for_each(|(name, span)| self.predicates[name].unsupported_span = Some(span));
        }
    }

    /// A hash of the text of the rules for `name`, in order. It does not cover what they read.
    pub fn hash_own_rules(&self, name: &str) -> u64 {
        hash_exprs(
            self.predicates
                .get(name)
                .into_iter()
                .flat_map(PredicateRules::iter_rules)
                .map(|index| self.rules[index].formula),
        )
    }

    /// The hard rules that deny a predicate which is not encoded as a decision, each with that predicate.
    pub fn iter_unencoded_denials(&self) -> impl Iterator<Item = (&'s str, Span)> {
        let hard_rules = self.rules.iter().filter(|rule| rule.name.is_none());
        hard_rules.flat_map(move |rule| {
            rule.conclusion.parts.iter().filter_map(move |&(name, ref part)| {
                let is_denial = !matches!(part, ConclusionPart::Claim(claim) if claim.is_positive);
                (is_denial
                    && self.get_declared_type(name).is_none()
                    && !self.is_single_valued(name))
                .then_some((name, rule.span))
            })
        })
    }

    /// A hash of `rule`, and of everything that the predicates in it depend on.
    pub fn hash_rule_and_reads(&self, rule: &Rule) -> u64 {
        let fingerprints =
            rule.formula.referenced_names().map(|name| self.fingerprints.compute_fingerprint(name));
        super::graph::compute_hash((hash_exprs([&rule.formula]), Vec::from_iter(fingerprints)))
    }

    /// Whether some record has the field `name`.
    pub fn is_input(&self, name: &str) -> bool {
        TheoryView(self.theory).schema().inputs.iter().any(|input| input.name == name)
    }

    pub fn is_concluded(&self, name: &str) -> bool {
        let has_rules = |predicate: &PredicateRules| {
            !predicate.rules.is_empty() || predicate.unsupported_span.is_some()
        };
        self.predicates
            .get(name)
            .is_some_and(|predicate| has_rules(predicate) || self.get_declared_type(name).is_some())
    }

    /// The type that a `decide` gives a predicate.
    pub fn get_declared_type(&self, name: &str) -> Option<&'s Type> {
        TheoryView(self.theory).schema().find_decision(name).map(|field| &field.value_type)
    }

    /// Whether the decision `name` is declared `required`.
    pub fn is_required(&self, name: &str) -> bool {
        TheoryView(self.theory).schema().find_decision(name).is_some_and(|field| field.is_required)
    }

    /// Whether a subject has at most one value of a predicate.
    pub fn is_single_valued(&self, name: &str) -> bool {
        match (self.get_declared_type(name), self.predicates.get(name)) {
            (Some(value_type), _) => !matches!(value_type, Type::List(_)),
            (None, predicate) => predicate.is_some_and(|predicate| predicate.is_function),
        }
    }

    pub fn describe_approximation(&self, span: Span) -> Approximation {
        let sources = TheoryView(self.theory).sources();
        let text = Vec::from_iter(sources.text(span).split_whitespace()).join(" ");
        let truncated = if text.chars().count() > 80 {
            text.chars().take(77).chain("...".chars()).collect()
        } else {
            text
        };
        Approximation { text: truncated, location: sources.get_location(span) }
    }
}

/// Returns the predicates to which a `conclusion` of any form could give a value.
fn list_concluded_predicates(conclusion: &Expr) -> Vec<&str> {
    match &conclusion.kind {
        ExprKind::Call(_, name, _) | ExprKind::Field(_, name) if !conclusion.is_bare => {
            vec![&name.text]
        }
        ExprKind::Compare(Comparison::Equal, pair) => pair
            .iter()
            .filter(|side| matches!(side.kind, ExprKind::Field(..)))
            .take(1)
            .flat_map(list_concluded_predicates)
            .collect(),
        ExprKind::In(pair) => list_concluded_predicates(&pair[1]),
        ExprKind::Implies(pair) => list_concluded_predicates(&pair[1]),
        ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Iff(_) | ExprKind::Quantified(..) => {
            conclusion.children().flat_map(list_concluded_predicates).collect()
        }
        _ => Vec::new(),
    }
}

/// Returns the predicate `f`, if `conditions` and `conclusion` form `f(x, a) & f(x, b) => a = b`.
fn match_functional_constraint<'s>(
    conditions: &[&'s Expr],
    conclusion: &'s Expr,
) -> Option<&'s str> {
    let (&[first, second], ExprKind::Compare(Comparison::Equal, sides)) =
        (conditions, &conclusion.kind)
    else {
        return None;
    };
    let split_atom = |atom| {
        let claim = Claim::from_literal(atom).filter(|claim| claim.is_positive)?;
        Some((claim.predicate, claim.subject?.as_variable()?, claim.term()?.as_variable()?))
    };
    let (first, second) = (split_atom(first)?, split_atom(second)?);
    let sides = [sides[0].as_variable()?, sides[1].as_variable()?];
    let is_function = (first.0, first.1) == (second.0, second.1)
        && first.2 != second.2
        && !sides.contains(&first.1)
        && sides.contains(&first.2)
        && sides.contains(&second.2);
    is_function.then_some(first.0)
}
