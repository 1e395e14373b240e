//! Lowers `forall` and `exists`, and hoists field reads out of them.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, Function, Test};

use super::{ClosedRequirement, RuleSide, Scope};
use crate::hir::{Callee, Expr, ExprKind, Quantifier, VariableId};
use crate::lower::formula::{Atom, Formula};
use crate::term::{Goal, PackedSpan, Term};

impl Scope<'_, '_> {
    pub(super) fn lower_quantified(
        &mut self,
        quantifier: Quantifier,
        variables: &[VariableId],
        body: &Expr,
    ) -> Formula {
        let hir_body = body;
        let (bound_variables, mut body) =
            self.with_bound_variables(variables, |scope| scope.lower_formula(body));
        let mut field_reads = Vec::new();
        if self.side == RuleSide::Condition {
            if (quantifier == Quantifier::Forall) == self.is_positive {
                self.hoist_decision_reads(&mut body, &mut field_reads);
                self.close_fields_beside_settled_reads(&body);
            }
            if quantifier == Quantifier::Forall && self.is_positive {
                self.hoist_settled_reads(&body, &list_missing_fields(hir_body), &mut field_reads);
            }
            if quantifier == Quantifier::Forall && matches!(body, Formula::Implies(_)) {
                body.require_values(true, &|_| true, self.terms);
            }
        }
        self.with_field_reads(
            field_reads,
            Formula::Quantified(quantifier, bound_variables, Box::new(body)),
        )
    }

    /// The formula "no value of `wildcards` satisfies `body`". If `body` is one atom, its fields are read first, as
    /// they would be with no wildcards.
    pub(super) fn negate_existential(
        &mut self,
        wildcards: Vec<Term>,
        mut body: Formula,
    ) -> Formula {
        let mut field_reads = Vec::new();
        if let Formula::Atom(atom) = &mut body
            && self.side == RuleSide::Condition
            && atom.iter_fields().next().is_some()
            && !atom.computations.iter().any(|&goal| {
                self.terms.iter_variables(goal).any(|variable| wildcards.contains(&variable))
            })
        {
            let goal = self.terms.intern_goal(Goal::Unify(Term::NIL, Term::NIL));
            let computations = std::mem::take(&mut atom.computations);
            field_reads.push(Formula::Atom(Atom {
                goal,
                computations,
                is_definition: false,
                span: atom.span,
            }));
        }
        self.with_field_reads(
            field_reads,
            Formula::Not(Box::new(Formula::Quantified(
                Quantifier::Exists,
                wildcards,
                Box::new(body),
            ))),
        )
    }

    /// Combines `quantified` with its hoisted `field_reads`, which are conditions under either polarity.
    fn with_field_reads(&self, field_reads: Vec<Formula>, quantified: Formula) -> Formula {
        if field_reads.is_empty() {
            quantified
        } else if self.is_positive {
            Formula::And(field_reads.into_iter().chain([quantified]).collect())
        } else {
            let negated = field_reads.into_iter().map(|part| Formula::Not(Box::new(part)));
            Formula::Or(negated.chain([quantified]).collect())
        }
    }

    /// Moves each read of a decided field of an outer variable from `formula` to `field_reads`.
    /// The rest can then be tested by iterating over a list, and need not be proved for every individual.
    fn hoist_decision_reads(&mut self, formula: &mut Formula, field_reads: &mut Vec<Formula>) {
        let Formula::Atom(atom) = formula else {
            return formula
                .parts_mut()
                .iter_mut()
                .for_each(|part| self.hoist_decision_reads(part, field_reads));
        };
        let is_decision = |goal: &mut Term| {
            matches!(self.terms.decode_goal(*goal), Goal::Call(field)
                if self.schema.find_decision(self.terms.get_name(field.functor())).is_some() && self.is_outer_term(self.terms.get_arguments(field)[0]))
        };
        for field in Vec::from_iter(atom.computations.extract_if(.., is_decision)) {
            let value = self.terms.get_arguments(field)[1];
            let goal = self.terms.intern_goal(Goal::Unify(value, value));
            field_reads.push(Formula::Atom(Atom {
                goal,
                computations: vec![field],
                is_definition: false,
                span: atom.span,
            }));
        }
    }

    /// Adds to `field_reads` a test that each settled decision about an outer variable in `formula` has a value,
    /// unless it is one of `optional_fields`.
    fn hoist_settled_reads(
        &mut self,
        formula: &Formula,
        optional_fields: &[&str],
        field_reads: &mut Vec<Formula>,
    ) {
        for atom in formula.iter_atoms() {
            for &goal in &atom.computations {
                if let Goal::Compute(Function::Settled, read, operand, _, span) =
                    self.terms.decode_goal(goal)
                    && self.is_outer_term(self.terms.get_arguments(read)[0])
                    && !optional_fields.contains(&self.terms.get_name(read.functor()))
                {
                    let value = self.create_variable();
                    let [computation, goal] = [
                        Goal::Compute(Function::Settled, read, operand, value, span),
                        Goal::Test(Test::Differ, value, Term::NO_VALUE, PackedSpan::NONE),
                    ]
                    .map(|goal| self.terms.intern_goal(goal));
                    field_reads.push(Formula::Atom(Atom {
                        goal,
                        computations: vec![computation],
                        is_definition: false,
                        span: atom.span,
                    }));
                }
            }
        }
    }

    /// Whether `term` is a constant, or a variable that is bound outside the quantifier that has just been lowered.
    fn is_outer_term(&self, term: Term) -> bool {
        self.terms.is_ground(term)
            || self.variables.iter().any(|variable| variable.is_in_scope && variable.term == term)
    }

    /// A decision cannot be settled for a Skolem term, so a `body` that reads one must be evaluated by iteration.
    fn close_fields_beside_settled_reads(&mut self, body: &Formula) {
        let has_settled_read =
            |atom: &Atom| !self.terms.collect_settled_reads(&atom.computations).is_empty();
        if !self.is_reading_settled || !body.iter_atoms().any(has_settled_read) {
            return;
        }
        for atom in body.iter_atoms() {
            let fields = atom
                .iter_calls()
                .map(Term::functor)
                .filter(|predicate| self.field_predicates.contains(predicate));
            self.closed_requirements
                .extend(fields.map(|field| (field, atom.span, ClosedRequirement::Field)));
        }
    }

    /// Lowers a condition that ranges over a list. If `body` has an open predicate, the quantifier is proved
    /// classically, so it reads decisions one value at a time.
    pub(super) fn lower_list_quantifier(
        &mut self,
        quantifier: Quantifier,
        variables: &[VariableId],
        body: &Expr,
    ) -> Formula {
        let open_use = body.walk().find_map(|expr| {
            let (name, arity) = expr.name_and_arity()?;
            self.schema
                .open_predicates
                .iter()
                .any(|open| open == name)
                .then_some((name, arity, expr.span))
        });
        let Some((name, arity, span)) = open_use else {
            let outer =
                std::mem::replace(&mut self.reads_tested_fields, !self.schema.records.is_empty());
            let formula = self
                .with_settled_reads(|scope| scope.lower_quantified(quantifier, variables, body));
            self.reads_tested_fields = outer;
            return formula;
        };
        if (quantifier == Quantifier::Forall) == self.is_positive && !self.schema.records.is_empty()
        {
            self.diagnostics.push(SpannedDiagnostic::warning(
                DiagnosticCode::NotClosed,
                span,
                format!("`{name}` is not closed, so this quantifier cannot iterate over its list, and its proof may reach a limit"),
                format!("add `closed {name}/{arity};`, or declare it with `decide` if it depends on a default"),
            ));
        }
        self.lower_quantified(quantifier, variables, body)
    }

    /// Whether `variable` is a compiler-generated variable that holds the value of a field.
    pub fn is_field_variable(&self, variable: Term) -> bool {
        self.fields.iter().any(|&(_, _, value)| value == variable)
    }
}

/// The names of the fields that `formula` tests with `missing`.
fn list_missing_fields(formula: &Expr) -> Vec<&str> {
    let mut names = Vec::new();
    for expr in
        formula.walk().filter(|expr| matches!(expr.kind, ExprKind::Call(Callee::Missing, ..)))
    {
        names.extend(expr.walk().filter_map(Expr::as_field).map(|(_, name)| name.text.as_str()));
    }
    names
}

/// Whether the formula is `forall x: x in list => …` or `exists x: x in list & …`.
pub(super) fn ranges_over_list(
    quantifier: Quantifier,
    variables: &[VariableId],
    body: &Expr,
) -> bool {
    let range = match (quantifier, &body.kind) {
        (Quantifier::Forall, ExprKind::Implies(pair)) => &pair[0],
        (Quantifier::Forall, _) => return false,
        (Quantifier::Exists, _) => body,
    };
    range.conjuncts().into_iter().any(|condition| {
        matches!(&condition.kind, ExprKind::In(pair) if pair[0].as_variable().is_some_and(|item| variables.contains(&item)))
    })
}
