//! Expressions that are not modelled. Each has a key that is equal only for equivalent expressions.

use super::terms::is_open;
use optacc_compiler::hir::{Arithmetic, Callee, Expr, ExprKind};
use optacc_runtime::{Function, OrderedSet, Test, Type};

use super::{Encoder, Scope, Term, Truth};
use crate::symbolic::fingerprint::format_node;
use crate::symbolic::graph::{FALSE, Formula, Lit, Node, compute_hash};
use crate::symbolic::search::generate_matching_texts;
use optacc_core::view::TheoryView;

impl<'s> Encoder<'s, '_> {
    /// A conjunction of `conditions`, each with its sign, that may or may not hold.
    pub(super) fn encode_unknown(
        &mut self,
        conditions: &[(&'s Expr, bool)],
        scope: &Scope,
    ) -> Truth {
        let (exprs, signs): (Vec<_>, Vec<_>) = conditions.iter().copied().unzip();
        let (key, is_uncertain) = self.compute_key(&exprs, scope);
        let has_many_values = |part: &Expr| {
            part.as_field().is_some_and(|(_, name)| {
                self.rulebook.is_concluded(&name.text)
                    && !self.rulebook.is_single_valued(&name.text)
                    && self.rulebook.get_declared_type(&name.text).is_none()
            })
        };
        let is_exclusive =
            signs == [false] && !is_open(exprs[0], scope) && !exprs[0].walk().any(has_many_values);
        let mut add_unknown = |signs: &[bool]| {
            let signed_key = compute_hash((key, signs));
            self.graph.hints.insert(signed_key, self.graph.hints[&key].clone());
            self.graph.add_formula(Formula::Unknown(signed_key, None))
        };
        // Unless each can choose its own value, a condition and its negation never both hold. Neither may.
        let mut parts = vec![add_unknown(&signs)];
        parts.extend(is_exclusive.then(|| !add_unknown(&[true])));
        Truth { holds: self.graph.add_and(parts), is_uncertain }
    }

    /// A term that may have any value of `value_type`, or none, and depends only on `exprs`.
    pub(super) fn encode_opaque(
        &mut self,
        exprs: &[&'s Expr],
        value_type: Option<Type>,
        scope: &Scope,
    ) -> Term {
        let (key, is_uncertain) = self.compute_key(exprs, scope);
        let node = self.graph.add_node(Node::Opaque(key), value_type);
        Term { node, has_value: self.graph.add_formula(Formula::Unknown(key, None)), is_uncertain }
    }

    /// The key of `exprs`, and whether they are uncertain. It also records their constants as hints.
    fn compute_key(&mut self, exprs: &[&'s Expr], scope: &Scope) -> (u64, Lit) {
        let (mut parts, mut hints, mut uncertainties) = (Vec::new(), Vec::new(), Vec::new());
        let (mut stack, mut variables) =
            (Vec::from_iter(exprs.iter().rev().copied()), OrderedSet::default());
        let mut may_be_uncertain = false;
        exprs.iter().take(1).for_each(|expr| self.note_approximation(expr.span));
        while let Some(part) = stack.pop() {
            if let Some(value) = part.evaluate() {
                parts.push(compute_hash(&value));
                hints.extend(value.as_list().unwrap_or_else(|| vec![value]));
            } else if let Some(operand) =
                part.as_variable().and_then(|variable| scope.find_binding(variable))
            {
                parts.push(compute_hash(operand));
            } else if let Some((owner, name)) = part.as_field()
                && let Some(term) = self
                    .encode_term(owner, scope)
                    .and_then(|owner| self.encode_field(owner, &name.text, scope))
            {
                parts.push(compute_hash(term));
                uncertainties.push(term.is_uncertain);
            } else {
                let name = part.name_and_arity().map(|(name, _)| name);
                may_be_uncertain |= name
                    .is_some_and(|name| self.rulebook.order_dependent.contains(name))
                    || may_have_error(part);
                if let ExprKind::Call(Callee::TextTest(Test::Matches), _, arguments) = &part.kind {
                    hints.extend(arguments[1].evaluate().iter().flat_map(generate_matching_texts));
                }
                parts.push(compute_hash((
                    name.map(|name| self.find_version(name)),
                    format_node(part, &mut variables),
                    part.children().count(),
                )));
                stack.extend(part.children().rev());
            }
        }
        let key = compute_hash(parts);
        self.graph.hints.insert(key, hints);
        uncertainties.push(if may_be_uncertain {
            self.graph.add_unknown((key, "is uncertain"), Some(false))
        } else {
            FALSE
        });
        (key, self.graph.add_or(uncertainties))
    }

    /// A hash that is equal in two versions only if the predicate `name` means the same in both. `None` if the theory
    /// says nothing about it.
    pub(super) fn find_version(&self, name: &str) -> Option<u64> {
        let (rulebook, view) = (self.rulebook, TheoryView(self.rulebook.theory));
        let is_stated = rulebook.is_concluded(name)
            || rulebook.order_dependent.contains(name)
            || rulebook.compound_fact_names.contains(name)
            || view.schema().find_table(name).is_some()
            || view.has_facts(name)
            || (1..=2).any(|arity| view.is_closed(name, arity));
        is_stated.then(|| rulebook.fingerprints.compute_fingerprint(name))
    }
}

/// Whether the node `expr` may have an evaluation error other than an overflow.
fn may_have_error(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Arithmetic(operator, _) => {
            matches!(operator, Arithmetic::Divide | Arithmetic::Remainder | Arithmetic::Quotient)
        }
        ExprKind::Call(
            Callee::TextTest(Test::Matches) | Callee::Builtin(Function::Extract),
            _,
            arguments,
        ) => arguments[1..].iter().any(|argument| argument.evaluate().is_none()),
        ExprKind::Call(Callee::Builtin(function), ..) => {
            !(function.takes_text()
                || function.as_aggregate().is_some()
                || matches!(
                    function,
                    Function::Length | Function::Min | Function::Max | Function::Abs
                ))
        }
        _ => false,
    }
}
