//! Lowers the reads of a decision as a whole. Such a read is a function of the subject, which the solver computes.

use optacc_grammar::Span;
use optacc_runtime::{DiagnosticCode, Function};

use super::{LoweringMode, RuleSide, Scope};
use crate::hir::{Expr, ExprKind, Field, Name};
use crate::term::{Functor, Goal, Term};

impl<'t> Scope<'t, '_> {
    pub(super) fn with_settled_reads<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let was_reading_settled = std::mem::replace(&mut self.is_reading_settled, true);
        let result = lower(self);
        self.is_reading_settled = was_reading_settled;
        result
    }

    /// The declaration of `name`, if it is a decision that is read as a whole here.
    pub(super) fn find_settled_decision(&self, name: &Name) -> Option<&'t Field> {
        self.schema.find_decision(&name.text).filter(|_| self.is_reading_settled)
    }

    /// Whether a test for an item of the decided list `name` is a test of its settled items.
    pub(super) fn tests_settled_items(&self, name: &Name) -> bool {
        let is_negated_condition = self.mode == LoweringMode::Theory
            && self.side == RuleSide::Condition
            && !self.is_positive;
        self.is_decided_list(name) && (self.is_reading_settled || is_negated_condition)
    }

    /// Whether `term` is a path of fields in which some field is a declared decision.
    pub(super) fn is_decision_path(&self, term: &Expr) -> bool {
        matches!(&term.kind, ExprKind::Field(owner, name) if self.schema.find_decision(&name.text).is_some() || self.is_decision_path(owner))
    }

    /// Checks an equation in which a side may be a decided list. `terms` are the lowered `sides`.
    pub(super) fn check_list_equation(&mut self, sides: &[Expr; 2], terms: [Term; 2], span: Span) {
        for (side, other_term) in sides.iter().zip(terms.into_iter().rev()) {
            let Some((_, name)) = side.as_field().filter(|(_, name)| self.is_decided_list(name))
            else {
                continue;
            };
            self.sums.add_decided_list(other_term, side.span);
            if self.side == RuleSide::Conclusion && self.is_positive {
                let message = format!(
                    "`{}` is a decided list, so a rule cannot conclude its whole value",
                    name.text
                );
                let help = format!("conclude one item at a time, as in `Item in x.{}`", name.text);
                self.report_error(DiagnosticCode::InvalidConclusion, span, message, help);
            }
        }
    }

    /// The variable that holds the settled value of the decision `name` about `subject`.
    pub(super) fn lower_settled_value(&mut self, subject: &Expr, name: &Name) -> Term {
        let (subject, Some(field)) =
            (self.lower_term(subject), self.intern_functor(&name.text, name.span, 2))
        else {
            return Term::NIL;
        };
        self.field_predicates.push(field);
        let atom = self.terms.intern_compound(field, &[subject, Term::WILDCARD]);
        self.add_computation(Function::Settled, atom, Term::from_usize(0), name.span)
    }

    /// The goal that the term of `lower_value` is the settled value of a decision, or one of its settled items.
    pub(super) fn lower_settled_test(
        &mut self,
        subject: &Expr,
        name: &Name,
        lower_value: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        let (settled, value) = (self.lower_settled_value(subject, name), lower_value(self));
        if self.is_decided_list(name) {
            self.terms.intern_compound(Functor::MEMBER, &[value, settled])
        } else {
            self.terms.intern_goal(Goal::Unify(settled, value))
        }
    }
}
