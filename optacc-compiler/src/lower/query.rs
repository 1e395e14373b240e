//! Lowers queries: literals and built-ins joined by `&`.

use crate::clauses::settled::make_semantics_error;
use crate::hir::Semantics;
use crate::resolve::Globals;
use crate::term::Functor;
use optacc_grammar::{SpannedDiagnostic, parse_query, syntax};
use optacc_runtime::{DiagnosticCode, Set, Test, with_stack};
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};

use super::expr::{ClosedRequirement, LoweringMode, Scope, expand_alternatives};
use super::fields;
use crate::clauses::abstention::{find_abstaining_variables, make_guard};
use crate::clauses::clausify::negate_goal;
use crate::clauses::schedule::schedule_conditions;
use crate::frontend::resolve_formula;
use crate::hir::{Expr, ExprKind, Rule};
use crate::program::Program;
use crate::resolve::Context;
use crate::term::{Arguments, Goal, PackedSpan, Pool, Role, Term, Terms};

#[derive(Clone, Debug, Default)]
pub struct LoweredQuery {
    /// The output variables, in order of first appearance.
    pub outputs: SmallVec<[(SmolStr, Term); 2]>,
    /// Every variable, by index.
    pub variables: Arguments,
    /// The goals that the machine runs: all except the negative literals of open predicates.
    pub goals: Arguments,
    /// The literals of open predicates, each with whether it is positive.
    pub open_literals: SmallVec<[(Term, bool); 2]>,
    /// The query is `!P(_)` for an open predicate. `P(_)` is evaluated, and `Yes` and `No` are swapped.
    pub is_denial: bool,
}

/// A query whose names are resolved, with the errors in them.
#[derive(Debug)]
pub struct ResolvedQuery {
    pub rule: Rule,
    errors: Vec<SpannedDiagnostic>,
}

impl ResolvedQuery {
    /// The variables of `formula` that `parameters` names are given values when it is lowered.
    pub fn new(
        formula: &syntax::Expr,
        parameters: &[SmolStr],
        program: &Program,
        terms: &Terms,
    ) -> Self {
        let is_foreign = |name: &str, arity| {
            program
                .foreign
                .iter()
                .any(|&function| function.arity() == arity && terms.get_name(function) == name)
        };
        let mut errors = Vec::new();
        let is_defined = |expr: &syntax::Expr| match &expr.kind {
            syntax::ExprKind::Name(name)
            | syntax::ExprKind::Apply(syntax::Name { text: name, .. }, _) => {
                program.schema.defined_names.contains(name)
            }
            _ => false,
        };
        let mut globals = Globals { is_foreign: &is_foreign, ..Globals::default() };
        if !program.schema.defined_names.is_empty() && formula.walk().any(is_defined) {
            globals.definitions = &program.hir().definitions;
        }
        let rule = resolve_formula(formula, Context::Query(parameters), globals, &mut errors);
        Self { rule, errors }
    }

    /// Resolves `formula` for a theory with no `foreign` declarations, and checks it for the errors that do not depend on the theory.
    pub fn new_checked(
        formula: &syntax::Expr,
        parameters: &[SmolStr],
    ) -> Result<Self, Vec<SpannedDiagnostic>> {
        let (program, mut terms) = (Program::default(), Pool::empty().as_terms());
        let query = Self::new(formula, parameters, &program, &terms);
        LoweredQuery::new(&query, &[], &program, &mut terms).map(|_| query)
    }
}

impl LoweredQuery {
    pub fn from_text(
        text: &str,
        program: &Program,
        terms: &mut Terms,
    ) -> Result<Self, Vec<SpannedDiagnostic>> {
        let formula = parse_query(text).map_err(|error| vec![error])?;
        Self::new(&ResolvedQuery::new(&formula, &[], program, terms), &[], program, terms)
    }

    /// `parameters` has the value of each parameter.
    pub fn new(
        ResolvedQuery { rule, errors }: &ResolvedQuery,
        parameters: &[Term],
        program: &Program,
        terms: &mut Terms,
    ) -> Result<Self, Vec<SpannedDiagnostic>> {
        let (mut query, expr) = (Self::default(), &rule.formula);
        let mut scope = Scope::new(terms, rule, &program.schema, LoweringMode::Query);
        scope.parameters = parameters;
        scope.is_theory_unknown = program.predicates.is_empty();
        scope.diagnostics.clone_from(errors);
        with_stack(rule.nesting, || query.add_expr(expr, true, program, &mut scope));
        scope.check_sums();
        for &(predicate, span, requirement) in
            scope.closed_requirements.iter().filter(|_| !program.predicates.is_empty())
        {
            let info = program.get_predicate(predicate);
            if requirement == ClosedRequirement::Atom && !info.is_closed {
                scope.diagnostics.push(fields::make_not_closed_error(predicate, span, scope.terms));
            } else if info.is_uncertain {
                scope.diagnostics.push(fields::make_decided_error(
                    scope.terms.get_name(predicate),
                    span,
                    requirement,
                ));
            }
        }
        // `query!` checks its text against an empty program, and cannot know whether the real theory closes the predicate.
        if query.is_denial
            && !program.predicates.is_empty()
            && (query.goals.len() > 1
                || query.open_literals.len() > 1
                || !scope.variables.is_empty())
        {
            scope.diagnostics.push(make_open_wildcard_error(expr));
        }
        if program.semantics != Semantics::Coherent
            && !scope.terms.collect_settled_reads(&query.goals).is_empty()
        {
            scope.diagnostics.push(make_semantics_error(expr.span));
        }
        if !scope.diagnostics.is_empty() {
            return Err(scope.diagnostics);
        }
        query.outputs.extend(
            scope
                .variables
                .drain(..)
                .filter(|variable| variable.is_free)
                .map(|variable| (rule.variable(variable.id).name.clone(), variable.term)),
        );
        query.finish_lowering(scope.variable_count, program, scope.terms);

        Ok(query)
    }

    /// The conjunction of `goals`, whose answer has the values of `outputs`. The absence of an open atom is its
    /// negation.
    pub fn from_goals(
        goals: &[Term],
        outputs: &[Term],
        program: &Program,
        terms: &mut Terms,
    ) -> Self {
        let (mut query, variable_count) =
            (Self::default(), terms.count_variables(goals.iter().chain(outputs)));
        for &goal in goals {
            match terms.decode_goal(goal) {
                Goal::Absent(atom) => query.add_literal(atom, false, program, terms),
                _ => query.add_literal(goal, true, program, terms),
            }
        }
        for (index, &term) in (variable_count..).zip(outputs) {
            query
                .goals
                .push(terms.intern_goal(Goal::Unify(Term::from_variable_index(index), term)));
            query.outputs.push((format_smolstr!("v{index}"), Term::from_variable_index(index)));
        }
        query.finish_lowering(variable_count + outputs.len(), program, terms);
        query
    }

    /// Fills in `variables`, which has `variable_count` entries, and schedules the goals.
    fn finish_lowering(&mut self, variable_count: usize, program: &Program, terms: &mut Terms) {
        if !program.abstaining_arguments.is_empty() {
            self.guard_reads(program, terms);
        }
        // The reasoner would enumerate every individual for a variable in no goal, such as a comprehension's local.
        let used_variables = Set::from_iter(
            self.goals
                .iter()
                .copied()
                .chain(self.iter_open_atoms())
                .flat_map(|part| terms.iter_variables(part)),
        );
        self.variables.extend(
            (0..variable_count).map(Term::from_variable_index).map(|variable| {
                if used_variables.contains(&variable) { variable } else { Term::NIL }
            }),
        );
        if self.goals.len() > 1 {
            self.goals = schedule_conditions(terms, &self.goals, &[], |predicate| {
                program.get_predicate(predicate).is_only_assumed()
            })
            .into();
        }
    }

    /// Makes a concluded `IDK` read as a missing value. An output variable that no other goal uses needs no
    /// guard, because the answer is then `IDK`.
    fn guard_reads(&mut self, program: &Program, terms: &mut Terms) {
        for variable in find_abstaining_variables(&self.goals, program, terms) {
            let negated_atoms =
                self.open_literals.iter().filter(|literal| !literal.1).map(|literal| &literal.0);
            let uses =
                self.goals.iter().chain(negated_atoms).flat_map(|&goal| terms.iter_variables(goal));
            let use_count = uses.filter(|&other| other == variable).count();
            if use_count > 1 || self.outputs.iter().all(|name| name.1 != variable) {
                self.goals.push(make_guard(variable, terms));
            }
        }
    }

    /// The query that is one ground literal.
    pub fn from_literal(
        atom: Term,
        is_positive: bool,
        program: &Program,
        terms: &mut Terms,
    ) -> Self {
        let mut query = Self::default();
        query.add_literal(atom, is_positive, program, terms);
        query
    }

    /// The query `predicate(subject, ?v)`.
    pub fn from_field(
        predicate: Functor,
        subject: Term,
        program: &Program,
        terms: &mut Terms,
    ) -> Self {
        let mut query = Self::default();
        let atom = terms.intern_compound(predicate, &[subject, query.intern_variable("v")]);
        query.add_literal(atom, true, program, terms);
        query
    }

    /// The output variable `name`, which is created if it is new.
    #[inline]
    pub fn intern_variable(&mut self, name: &str) -> Term {
        if let Some(&(_, existing)) = self.outputs.iter().find(|(existing, _)| existing == name) {
            return existing;
        }
        let variable = Term::from_variable_index(self.variables.len());
        self.outputs.push((name.into(), variable));
        self.variables.push(variable);
        variable
    }

    /// Adds the atom `name(arguments…)`. `None` if `name` is a built-in, or if a functor limit is exceeded.
    #[inline]
    pub fn add_call(
        &mut self,
        name: &str,
        arguments: &[Term],
        program: &Program,
        terms: &mut Terms,
    ) -> Option<()> {
        let is_test = Test::find_text_test(name).is_some();
        let predicate = terms
            .intern_functor(name, arguments.len())
            .filter(|predicate| !is_test && !program.foreign.contains(predicate))?;
        let atom = terms.intern_compound(predicate, arguments);
        self.add_literal(atom, true, program, terms);
        Some(())
    }

    fn add_expr(&mut self, expr: &Expr, is_positive: bool, program: &Program, scope: &mut Scope) {
        match &expr.kind {
            ExprKind::And(parts) if is_positive => {
                parts.iter().for_each(|part| self.add_expr(part, true, program, scope))
            }
            ExprKind::Not(part) => self.add_expr(part, !is_positive, program, scope),
            ExprKind::Boolean(value) if *value == is_positive => {}
            ExprKind::Boolean(_) => {
                self.goals.push(scope.terms.intern_goal(Goal::Test(
                    Test::Differ,
                    Term::NIL,
                    Term::NIL,
                    PackedSpan::NONE,
                )));
            }
            ExprKind::And(_)
            | ExprKind::Or(_)
            | ExprKind::Implies(_)
            | ExprKind::Iff(_)
            | ExprKind::Quantified(..) => {
                let help = "give this formula a name with a rule in the theory, and ask for that";
                scope.diagnostics.push(SpannedDiagnostic::error(
                    DiagnosticCode::InvalidQuery,
                    expr.span,
                    "a query is literals and built-ins joined by `&`",
                    help,
                ));
            }
            _ if let Some(absence) = scope.lower_missing(expr) => match expand_alternatives(
                &absence,
                is_positive,
                scope.terms,
            ) {
                Some(alternatives) => self.goals.extend(alternatives.into_iter().flatten()),
                None => scope.diagnostics.push(SpannedDiagnostic::error(
                    DiagnosticCode::InvalidQuery,
                    expr.span,
                    "a query can ask only whether one field is missing",
                    "give the last subject a variable, as in `O1.customer = ?c & missing(?c.tier)`",
                )),
            },
            _ => {
                scope.is_positive = is_positive;
                let (Some((atom, is_asserted)), wildcards) =
                    scope.collect_wildcards(|scope| scope.lower_literal(expr))
                else {
                    return;
                };
                let is_positive = is_positive == is_asserted;
                atom.computations
                    .iter()
                    .for_each(|&goal| self.add_literal(goal, true, program, scope.terms));

                if is_positive || wildcards.is_empty() {
                    self.add_literal(atom.goal, is_positive, program, scope.terms);
                    self.goals.extend(scope.make_cell_guards(&atom, expr));
                } else if program.get_predicate(atom.goal.functor()).is_closed {
                    let pattern = scope.terms.substitute_variables(atom.goal, |part| {
                        if wildcards.contains(&part) { Term::WILDCARD } else { part }
                    });
                    self.add_literal(pattern, false, program, scope.terms);
                } else {
                    self.is_denial = true;
                    self.add_literal(atom.goal, true, program, scope.terms);
                }
            }
        }
    }

    #[inline]
    fn add_literal(&mut self, goal: Term, is_positive: bool, program: &Program, terms: &mut Terms) {
        if is_positive && self.goals.contains(&goal) {
            return;
        }
        let is_open =
            goal.functor().role() == Role::Call && !program.get_predicate(goal.functor()).is_closed;
        if is_open {
            self.open_literals.push((goal, is_positive));
        }
        if is_positive {
            self.goals.push(goal);
        } else if !is_open {
            self.goals.push(negate_goal(terms, goal));
        }
    }

    /// Whether every solution that the machine finds is an answer.
    #[inline]
    pub fn is_certain(&self, program: &Program) -> bool {
        self.open_literals.iter().all(|&(atom, is_positive)| {
            is_positive && !program.get_predicate(atom.functor()).is_uncertain
        })
    }

    /// The names of the output variables.
    pub fn collect_output_names(&self) -> SmallVec<[SmolStr; 2]> {
        self.outputs.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The goals that closed predicates and built-ins decide.
    pub fn collect_tests(&self) -> Vec<Term> {
        self.goals
            .iter()
            .copied()
            .filter(|&goal| !self.open_literals.contains(&(goal, true)))
            .collect()
    }

    pub fn iter_open_atoms(&self) -> impl Iterator<Item = Term> {
        self.open_literals.iter().map(|&(atom, _)| atom)
    }
}

fn make_open_wildcard_error(expr: &Expr) -> SpannedDiagnostic {
    SpannedDiagnostic::error(
        DiagnosticCode::InvalidQuery,
        expr.span,
        "`!P(…, _)` asks whether there is no such value; unless `P` is closed, it must be the whole query and have no other variable",
        "give this test a name with a rule in the theory, declare its predicate `closed`, or write `?_y` to ask whether it fails for some value",
    )
}
