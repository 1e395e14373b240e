//! Encodes the formulas that have no unbound variable. A test of a missing value does not hold, and nor does its
//! negation.

use optacc_compiler::hir::{Callee, Comparison, Expr, ExprKind, Quantifier};
use optacc_core::view::TheoryView;
use optacc_runtime::Test;
use optacc_runtime::Type;

use super::terms::is_open;
use super::{Encoder, Observation, Scope, Term, Truth};
use crate::symbolic::graph::{FALSE, Lit, Step, TRUE};
use crate::symbolic::rulebook::DecisionKind;

impl<'s> Encoder<'s, '_> {
    /// Encodes `formula`, or its negation unless `is_positive`.
    pub(super) fn encode_formula(
        &mut self,
        formula: &'s Expr,
        is_positive: bool,
        scope: &Scope,
    ) -> Truth {
        let truth = match &formula.kind {
            ExprKind::Boolean(value) => {
                Some(Truth::from_literal(TRUE.with_sign(*value == is_positive)))
            }
            ExprKind::Not(operand) => Some(self.encode_formula(operand, !is_positive, scope)),
            ExprKind::And(parts) | ExprKind::Or(parts) => {
                let mut parts = Vec::from_iter(
                    parts.iter().map(|part| self.encode_formula(part, is_positive, scope)),
                );
                if matches!(formula.kind, ExprKind::And(_)) == is_positive {
                    return self.conjoin(&parts);
                }
                parts.extend(
                    self.may_hold_by_cases(formula, is_positive)
                        .then(|| self.encode_unknown(&[(formula, is_positive)], scope)),
                );
                Some(self.disjoin(parts.into_iter().map(|part| (part, &[][..]))))
            }
            ExprKind::Quantified(quantifier, _, body) => {
                self.encode_quantifier(*quantifier, body, is_positive, scope)
            }
            _ => self.encode_atom(formula, is_positive, scope),
        };
        truth.unwrap_or_else(|| {
            let truth = self.encode_unknown(&[(formula, is_positive)], scope);
            self.observe(Observation { holds: truth.holds, has_operands: TRUE }, scope);
            truth
        })
    }

    /// `Flagged(o) | !Flagged(o)` holds though neither part does, since the prover reasons by cases.
    fn may_hold_by_cases(&self, disjunction: &Expr, is_positive: bool) -> bool {
        let rulebook = self.rulebook;
        let is_undetermined = |name: &str| {
            rulebook.order_dependent.contains(name)
                && rulebook.get_declared_type(name).is_none()
                && !rulebook.is_single_valued(name)
        };
        let has_negation =
            !is_positive || disjunction.walk().any(|part| matches!(part.kind, ExprKind::Not(_)));
        has_negation && disjunction.referenced_names().any(is_undetermined)
    }

    pub(super) fn observe(&mut self, observation: Observation, scope: &Scope) {
        self.notes.observations.extend((!scope.is_nested).then_some(observation));
    }

    pub(super) fn observe_value(&mut self, term: Term, scope: &Scope) {
        self.observe(Observation { holds: term.has_value, has_operands: TRUE }, scope);
    }

    /// The test that `operands` have values, and that `holds` is `is_positive`.
    fn encode_test(
        &mut self,
        holds: Lit,
        is_positive: bool,
        operands: &[Term],
        scope: &Scope,
    ) -> Truth {
        let (truth, has_operands) = (
            self.require_operands(holds.with_sign(is_positive), operands),
            self.require_operands(TRUE, operands).holds,
        );
        self.observe(Observation { holds: truth.holds, has_operands }, scope);
        truth
    }

    /// `None` if `atom` is not modelled.
    fn encode_atom(&mut self, atom: &'s Expr, is_positive: bool, scope: &Scope) -> Option<Truth> {
        let (holds, operands) = match &atom.kind {
            ExprKind::Field(..) => {
                let (field, expected) =
                    (self.encode_term(atom, scope)?, self.graph.add_constant(is_positive));
                (
                    self.graph
                        .add_comparison(Comparison::Equal, field.node, expected)
                        .with_sign(is_positive),
                    vec![field],
                )
            }
            ExprKind::Compare(Comparison::Equal, pair)
                if is_positive && pair[1].is_wildcard() && pair[0].as_field().is_some() =>
            {
                (TRUE, vec![self.encode_term(&pair[0], scope)?])
            }
            ExprKind::Compare(comparison, pair)
                if pair.iter().any(|side| self.is_list(side, scope)) =>
            {
                let empty_index = pair.iter().position(
                    |side| matches!(&side.kind, ExprKind::List(items, None) if items.is_empty()),
                )?;
                let list = self.encode_list(&pair[1 - empty_index], &scope.enter_settled())?;
                let has_items = self.encode_non_emptiness(&list.items);
                (has_items.with_sign(*comparison == Comparison::NotEqual), vec![list.to_term()])
            }
            ExprKind::Compare(comparison, pair) => {
                let operands = self.encode_terms(&pair[..], scope)?;
                if operands.iter().all(|operand| self.graph.as_constant(operand.node).is_none()) {
                    self.note_approximation(atom.span);
                }
                (
                    self.graph.add_comparison(*comparison, operands[0].node, operands[1].node),
                    operands,
                )
            }
            ExprKind::In(pair) => self.encode_list_test(pair, is_positive, scope)?,
            ExprKind::Call(Callee::TextTest(test), _, arguments) => {
                self.note_approximation(atom.span);
                let mut operands = self.encode_terms(arguments, scope)?;
                if *test == Test::Matches {
                    self.allow_syntax_error(&mut operands[1]);
                }
                operands.iter().for_each(|operand| {
                    self.graph.infer_input_type(operand.node, Some(Type::Text))
                });
                (self.graph.add_text_test(*test, operands[0].node, operands[1].node), operands)
            }
            ExprKind::Call(Callee::Missing, _, arguments) => {
                let term = self.encode_term(&arguments[0], &scope.enter_settled())?;
                (!term.has_value, vec![Term { has_value: TRUE, ..term }])
            }
            ExprKind::Call(Callee::Predicate, name, arguments) => {
                return self.encode_predicate(atom, &name.text, arguments, is_positive, scope);
            }
            _ => return None,
        };
        Some(self.encode_test(holds, is_positive, &operands, scope))
    }

    /// Whether `item` is in `list`, and the terms that must have values.
    fn encode_list_test(
        &mut self,
        [item, list]: &'s [Expr; 2],
        is_positive: bool,
        scope: &Scope,
    ) -> Option<(Lit, Vec<Term>)> {
        if let Some((owner, name)) = list.as_field()
            && let Some(predicate) = self.rulebook.predicates.get(name.text.as_str())
            && matches!(self.rulebook.get_declared_type(&name.text), Some(Type::List(_)))
            && predicate.kind == DecisionKind::Flag
            && is_positive
            && !scope.is_settled
            && let Some(constant) = item.evaluate()
        {
            let owner = self.encode_term(owner, scope)?;
            let flag =
                self.read_flag(&name.text, Some(constant), self.graph.as_input(owner.node)?, true)?;
            return Some((
                flag.holds,
                vec![
                    owner,
                    Term { is_uncertain: flag.is_uncertain, ..Term::from_node(owner.node) },
                ],
            ));
        }
        let list_term = self.encode_list(list, scope)?;
        if item.is_wildcard() {
            return Some((self.encode_non_emptiness(&list_term.items), vec![list_term.to_term()]));
        }
        let item = self.encode_term(item, scope)?;
        // A record is in one list only.
        let holder = self
            .graph
            .as_input(item.node)
            .map(|input| &self.graph.inputs[input])
            .filter(|part| part.as_record().is_some() && part.generic_depth == 0);
        let holder = holder
            .and_then(|part| part.parent.clone())
            .filter(|(_, step)| matches!(step, Step::Item(_)));
        let holds = match holder.zip(list.as_field().and_then(|_| self.encode_term(list, scope))) {
            Some(((holder, _), list)) => {
                TRUE.with_sign(self.graph.as_input(list.node) == Some(holder))
            }
            None => self.encode_membership(item.node, &list_term.items),
        };
        Some((holds, vec![item, list_term.to_term()]))
    }

    fn encode_predicate(
        &mut self,
        atom: &'s Expr,
        name: &str,
        arguments: &'s [Expr],
        is_positive: bool,
        scope: &Scope,
    ) -> Option<Truth> {
        // Negation as failure applies only if the predicate is closed.
        let is_classical =
            !is_positive && !TheoryView(self.rulebook.theory).is_closed(name, arguments.len());
        if !is_classical && let Some((solutions, has_keys)) = self.solve_table_atom(atom, scope) {
            let has_row = self.disjoin_solutions(&solutions).holds;
            return Some(Truth {
                holds: self.graph.add_and([has_keys.holds, has_row.with_sign(is_positive)]),
                ..has_keys
            });
        }
        let subject = self.encode_term(arguments.first()?, scope)?;
        let (holds, is_uncertain, mut operands) = match arguments {
            [_] => {
                let flag =
                    self.read_flag(name, None, self.graph.as_input(subject.node)?, !is_classical)?;
                (flag.holds.with_sign(!is_classical), flag.is_uncertain, Vec::new())
            }
            [_, value] if !is_classical => {
                let field = self.encode_field(subject, name, scope)?;
                let value = if value.is_wildcard() {
                    Term::from_node(field.node)
                } else {
                    self.encode_term(value, scope)?
                };
                let is_equal = self.graph.add_comparison(Comparison::Equal, field.node, value.node);
                (self.graph.add_and([field.has_value, is_equal]), field.is_uncertain, vec![value])
            }
            _ => return None,
        };
        operands.extend([subject, Term { is_uncertain, ..Term::from_node(subject.node) }]);
        Some(self.encode_test(holds, is_positive, &operands, scope))
    }

    /// `None` unless the quantifier can be decided by iteration.
    fn encode_quantifier(
        &mut self,
        quantifier: Quantifier,
        body: &'s Expr,
        is_positive: bool,
        scope: &Scope,
    ) -> Option<Truth> {
        let (mut range, mut consequent) = (Vec::new(), body);
        while let (ExprKind::Implies(pair), Quantifier::Forall) = (&consequent.kind, quantifier) {
            range.push((&pair[0], true));
            consequent = &pair[1];
        }
        let range = if quantifier == Quantifier::Exists { vec![(body, true)] } else { range };
        let is_iteration = |condition: &Expr| matches!(&condition.kind, ExprKind::In(pair) if pair[0].as_variable().is_some() && is_open(&pair[0], scope));
        let ranges_over_list = range.first()?.0.conjuncts().into_iter().any(is_iteration);
        let is_closed = self.is_closed_formula(body, ranges_over_list);
        (is_closed || quantifier == Quantifier::Exists && is_positive).then_some(())?;

        let inner_scope =
            if ranges_over_list && is_closed { scope.enter_settled() } else { scope.clone() };
        let mut solutions = self.solve_conditions(&range, &inner_scope);
        for solution in solutions
            .iter_mut()
            .filter(|solution| quantifier == Quantifier::Forall && solution.truth.holds != FALSE)
        {
            (!is_open(consequent, &solution.scope)).then_some(())?;
            let Truth { holds, is_uncertain } =
                self.encode_formula(consequent, true, &solution.scope);
            solution.truth = self.conjoin(&[solution.truth, Truth { holds: !holds, is_uncertain }]);
        }
        let has_solution = self.disjoin_solutions(&solutions);
        let mut truth = Truth {
            holds: has_solution.holds.with_sign(quantifier == Quantifier::Exists),
            ..has_solution
        };
        // A `forall` may need a decision about an outer variable to have a value, even if it ranges over nothing.
        for (owner, name) in
            body.walk().filter_map(Expr::as_field).filter(|_| quantifier == Quantifier::Forall)
        {
            if self.rulebook.get_declared_type(&name.text).is_some() && !is_open(owner, scope) {
                let owner = self.encode_term(owner, scope)?;
                let decision = match self.encode_field(owner, &name.text, scope) {
                    Some(decision) => decision,
                    None => self.read_list(&name.text, self.graph.as_input(owner.node)?)?.to_term(),
                };
                let is_exempt = self.graph.add_unknown(
                    (truth.holds, decision, crate::symbolic::fingerprint::hash_exprs([body])),
                    None,
                );
                let is_allowed = self.graph.add_or([decision.has_value, is_exempt]);
                truth = Truth {
                    holds: self.graph.add_and([truth.holds, is_allowed]),
                    is_uncertain: self.graph.add_or([truth.is_uncertain, decision.is_uncertain]),
                };
            }
        }
        let truth = Truth { holds: truth.holds.with_sign(is_positive), ..truth };
        self.observe(Observation { holds: truth.holds, has_operands: TRUE }, scope);
        Some(truth)
    }

    /// Whether what is not known to hold in `formula` is false. Decisions are settled if it `ranges_over_list`.
    fn is_closed_formula(&self, formula: &Expr, ranges_over_list: bool) -> bool {
        let view = TheoryView(self.rulebook.theory);
        let is_iterated = ranges_over_list && !view.schema().records.is_empty();
        formula.walk().all(|part| match (&part.kind, part.name_and_arity()) {
            (ExprKind::Call(Callee::Predicate, ..) | ExprKind::Field(..), Some((name, arity))) => {
                view.is_closed(name, arity)
                    || is_iterated && view.schema().open_predicates.iter().all(|open| open != name)
            }
            _ => true,
        })
    }
}

impl super::ListTerm {
    /// A term that has a value where the list does. Its node is arbitrary.
    fn to_term(&self) -> Term {
        Term {
            node: Default::default(),
            has_value: self.has_value,
            is_uncertain: self.is_uncertain,
        }
    }
}
