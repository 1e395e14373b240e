//! Lowers the expressions of one rule to formulas and terms.

mod comprehension;
mod literal;
mod quantifier;
mod settled;
mod sums;
mod tables;
mod term;

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::DiagnosticCode;
use smallvec::SmallVec;

use self::sums::SumChecker;
use super::formula::Formula;
use crate::hir::{Binding, Expr, ExprKind, Name, Rule, VariableId};
use crate::limits::make_functor_limit_error;
use crate::program::Schema;
use crate::term::{Functor, PackedSpan, Term, Terms};

pub use comprehension::expand_alternatives;

pub use self::sums::make_wildcard_error;

/// A variable of the rule, and its term.
pub struct NamedVariable {
    pub id: VariableId,
    pub term: Term,
    pub is_free: bool,
    is_in_scope: bool,
}

/// The kind of source that is being lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoweringMode {
    Theory,
    /// The formula is a condition, and spans are not recorded.
    Query,
}

/// The part of a rule that is being lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RuleSide {
    Condition,
    Conclusion,
    /// An operand of `<=>`.
    Both,
}

/// Why a predicate has to be closed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClosedRequirement {
    /// `missing` tests this field.
    Missing,
    /// A comprehension reads this field.
    Field,
    /// A comprehension has this atom, which the author must declare closed.
    Atom,
}

/// The lowering state of one formula or query: its variables and its diagnostics.
pub struct Scope<'t, 'p> {
    pub terms: &'t mut Terms<'p>,
    mode: LoweringMode,
    rule: &'t Rule,
    schema: &'t Schema,
    /// The values of a query's parameters.
    pub parameters: &'t [Term],
    /// It is a query that is checked without its theory.
    pub is_theory_unknown: bool,
    /// In order of first use.
    pub variables: SmallVec<[NamedVariable; 2]>,
    /// Includes unnamed variables.
    pub variable_count: usize,
    /// The function symbols that are applied to variables, with their spans.
    pub functions: Vec<(Functor, Span)>,
    computations: Vec<Term>,
    /// The regular expressions that are string literals.
    pub patterns: Vec<Term>,
    pub field_predicates: Vec<Functor>,
    pub closed_requirements: Vec<(Functor, Span, ClosedRequirement)>,
    /// The variable for each field of each subject, so that a field that is mentioned twice is read once.
    fields: Vec<(Term, Functor, Term)>,
    side: RuleSide,
    /// The current expression is under an even number of negations, within its side.
    pub is_positive: bool,
    is_in_comprehension: bool,
    /// A declared decision is read after it has been settled, as an input is.
    is_reading_settled: bool,
    /// Every test of a field reads its value first, so that it fails for a missing one under any negations around it.
    reads_tested_fields: bool,
    /// The variables created for `_` in the innermost negation, if that negation binds them.
    wildcards: Option<Vec<Term>>,
    pub sums: SumChecker,
    pub diagnostics: Vec<SpannedDiagnostic>,
}

impl<'t, 'p> Scope<'t, 'p> {
    #[inline]
    pub fn new(
        terms: &'t mut Terms<'p>,
        rule: &'t Rule,
        schema: &'t Schema,
        mode: LoweringMode,
    ) -> Self {
        Self {
            terms,
            mode,
            rule,
            schema,
            parameters: &[],
            is_theory_unknown: false,
            variables: SmallVec::new(),
            variable_count: 0,
            functions: Vec::new(),
            computations: Vec::new(),
            patterns: Vec::new(),
            field_predicates: Vec::new(),
            closed_requirements: Vec::new(),
            fields: Vec::new(),
            side: if mode == LoweringMode::Theory {
                RuleSide::Conclusion
            } else {
                RuleSide::Condition
            },
            is_positive: true,
            is_in_comprehension: false,
            is_reading_settled: false,
            reads_tested_fields: false,
            wildcards: None,
            sums: SumChecker::default(),
            diagnostics: Vec::new(),
        }
    }

    pub fn lower_formula(&mut self, expr: &Expr) -> Formula {
        match &expr.kind {
            ExprKind::Boolean(value) => Formula::Boolean(*value),
            // `!x.vip` is itself an atom, so a fact can give it.
            ExprKind::Not(part)
                if self.is_positive
                    && !self.reads_tested_fields
                    && matches!(part.kind, ExprKind::Field(..)) =>
            {
                let literal =
                    self.with_polarity(self.side, false, |scope| scope.lower_literal(part));
                literal.map_or(Formula::Boolean(true), |(atom, _)| Formula::Atom(atom))
            }
            ExprKind::Not(part) => {
                self.is_positive ^= true;
                let (part, wildcards) =
                    self.collect_wildcards(|scope| Box::new(scope.lower_formula(part)));
                self.is_positive ^= true;
                let binds_wildcards = !wildcards.is_empty() && self.side != RuleSide::Conclusion;
                if binds_wildcards {
                    self.negate_existential(wildcards, *part)
                } else {
                    Formula::Not(part)
                }
            }

            ExprKind::And(parts) => {
                Formula::And(parts.iter().map(|part| self.lower_formula(part)).collect())
            }
            ExprKind::Or(parts) => {
                Formula::Or(parts.iter().map(|part| self.lower_formula(part)).collect())
            }
            ExprKind::Implies(pair) => {
                let is_positive = self.is_positive != (self.side == RuleSide::Condition);
                Formula::Implies(Box::new([
                    self.with_polarity(RuleSide::Condition, is_positive, |scope| {
                        scope.lower_formula(&pair[0])
                    }),
                    self.lower_formula(&pair[1]),
                ]))
            }
            ExprKind::Iff(pair) => Formula::Iff(Box::new(pair.each_ref().map(|part| {
                self.with_polarity(RuleSide::Both, true, |scope| scope.lower_formula(part))
            }))),
            ExprKind::Quantified(quantifier, variables, body)
                if self.side == RuleSide::Condition
                    && quantifier::ranges_over_list(*quantifier, variables, body) =>
            {
                self.lower_list_quantifier(*quantifier, variables, body)
            }
            ExprKind::Quantified(quantifier, variables, body) => {
                self.lower_quantified(*quantifier, variables, body)
            }

            _ if let Some(absence) = self.lower_missing(expr) => absence,
            ExprKind::In(pair) if let Some(denials) = self.lower_choice_restriction(pair) => {
                denials
            }

            _ => match self.lower_literal(expr) {
                Some((atom, true)) => self.guard_empty_cells(atom, expr),
                Some((atom, false)) => Formula::Not(Box::new(Formula::Atom(atom))),
                None => Formula::Boolean(true),
            },
        }
    }

    /// Like [`Scope::lower_formula`], for the left operand of `=>`.
    pub fn lower_condition(&mut self, expr: &Expr) -> Formula {
        self.with_polarity(RuleSide::Condition, true, |scope| scope.lower_formula(expr))
    }

    /// Lowers `expr` to a term and the goals that compute its value.
    pub fn lower_lookup(&mut self, expr: &Expr) -> (Term, Vec<Term>) {
        (self.lower_term(expr), std::mem::take(&mut self.computations))
    }

    /// Like [`Scope::lower_lookup`], for `subject.name`.
    pub fn lower_field_lookup(&mut self, subject: &Expr, name: &Name) -> (Term, Vec<Term>) {
        (self.lower_field_value(subject, name), std::mem::take(&mut self.computations))
    }

    fn with_polarity<T>(
        &mut self,
        side: RuleSide,
        is_positive: bool,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = (self.side, self.is_positive);
        (self.side, self.is_positive) = (side, is_positive);
        let result = lower(self);
        (self.side, self.is_positive) = outer;
        result
    }

    /// Creates a term for each of `variables`, and calls `lower` while they are in scope.
    fn with_bound_variables<T>(
        &mut self,
        variables: &[VariableId],
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (Vec<Term>, T) {
        let first_index = self.variables.len();
        let terms =
            variables.iter().map(|&variable| self.declare_variable(variable, false)).collect();
        let result = lower(self);
        for variable in &mut self.variables[first_index..first_index + variables.len()] {
            variable.is_in_scope = false;
        }
        (terms, result)
    }

    /// Reports each `sum` that would miss rows. Call it after the whole formula has been lowered.
    pub fn check_sums(&mut self) {
        self.diagnostics.extend(self.sums.iter_errors());
    }

    /// Whether resolution or lowering has reported an error in the rule.
    pub fn has_errors(&self) -> bool {
        self.rule.has_errors || !self.diagnostics.is_empty()
    }

    /// Calls `lower`, and also returns the variable of each `_` that it lowers outside any nested negation.
    pub fn collect_wildcards<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (T, Vec<Term>) {
        let outer = self.wildcards.replace(Vec::new());
        (lower(self), std::mem::replace(&mut self.wildcards, outer).unwrap_or_default())
    }

    #[inline]
    pub fn intern_functor(&mut self, name: &str, span: Span, arity: usize) -> Option<Functor> {
        let functor = self.terms.intern_functor(name, arity);
        if functor.is_none() {
            self.diagnostics.push(make_functor_limit_error(span));
        }
        functor
    }

    fn lower_variable(&mut self, id: VariableId) -> Term {
        if let Binding::Parameter(index) = self.rule.variable(id).binding
            && let Some(&value) = self.parameters.get(index)
        {
            return value;
        }
        let existing =
            self.variables.iter().rfind(|variable| variable.id == id).map(|variable| variable.term);
        existing.unwrap_or_else(|| self.declare_variable(id, true))
    }

    fn declare_variable(&mut self, id: VariableId, is_free: bool) -> Term {
        let term = self.create_variable();
        self.variables.push(NamedVariable { id, term, is_free, is_in_scope: true });
        term
    }

    fn create_variable(&mut self) -> Term {
        self.variable_count += 1;
        Term::from_variable_index(self.variable_count - 1)
    }

    fn pack_span(&self, span: Span) -> PackedSpan {
        if self.mode == LoweringMode::Theory { PackedSpan::new(span) } else { PackedSpan::NONE }
    }

    fn report_error(
        &mut self,
        code: DiagnosticCode,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Term {
        self.diagnostics.push(SpannedDiagnostic::error(code, span, message, help));
        Term::NIL
    }
}
