//! Lowers the statements that assert formulas and declare hypotheses.

use optacc_grammar::{Sources, Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, OrderedSet, Set};
use smol_str::format_smolstr;

use super::assertion::{Assertion, AssertionKind};
use super::default_atoms::DefaultAtoms;
use super::expr::{ClosedRequirement, LoweringMode, Scope};
use super::fields;
use super::formula::{Atom, Formula};
use super::lowered::LoweredStatements;
use super::one_way::hoist_claim_preconditions;
use super::source_rule::SourceRule;
use crate::hir::{Expr, ExprKind, Hir, Name, NameArity, Rule, Statement, StatementKind};
use crate::limits::make_functor_limit_error;
use crate::program::{Hypothesis, HypothesisId, Schema, Semantics};
use crate::term::{Functor, PackedSpan, Role, Term, Terms};

pub fn lower_statements(
    hir: &Hir,
    schema: Schema,
    sources: &Sources,
    terms: &mut Terms,
    diagnostics: &mut Vec<SpannedDiagnostic>,
) -> LoweredStatements {
    let mut lowered = LoweredStatements {
        closed: OrderedSet::from_iter([Functor::MEMBER]),
        ..LoweredStatements::default()
    };
    for statement in &hir.statements {
        match &statement.kind {
            StatementKind::Foreign(functions) => lowered.foreign.extend(
                functions
                    .iter()
                    .filter_map(|function| intern_signature(function, terms, diagnostics)),
            ),
            StatementKind::Semantics(semantics) => lowered.semantics = *semantics,
            StatementKind::Order(_) => lowered.uses.has_order = true,
            _ => {}
        }
    }
    let mut lowerer = StatementLowerer {
        lowered,
        schema: &schema,
        default_names: hir
            .statements
            .iter()
            .filter_map(|statement| Some(statement.as_default()?.0))
            .collect(),
        default_atoms: DefaultAtoms::new(hir, &schema),
        closed_requirements: Vec::new(),
        sources,
        diagnostics,
    };
    hir.statements.iter().for_each(|statement| lowerer.add_statement(statement, terms));
    let StatementLowerer { mut lowered, closed_requirements, .. } = lowerer;
    diagnostics.extend(fields::close_predicates(
        &closed_requirements,
        &schema,
        &mut lowered,
        terms,
    ));
    LoweredStatements { schema, ..lowered }
}

struct StatementLowerer<'a> {
    lowered: LoweredStatements,
    schema: &'a Schema,
    default_names: Set<&'a str>,
    default_atoms: DefaultAtoms<'a>,
    closed_requirements: Vec<(Functor, Span, ClosedRequirement)>,
    sources: &'a Sources,
    diagnostics: &'a mut Vec<SpannedDiagnostic>,
}

impl StatementLowerer<'_> {
    fn add_statement(&mut self, statement: &Statement, terms: &mut Terms) {
        match &statement.kind {
            StatementKind::Fact(rules) => self.add_rules(rules, AssertionKind::Fact, terms),
            StatementKind::Constraint(rules) => {
                self.add_rules(rules, AssertionKind::Constraint, terms)
            }
            StatementKind::Hyp(name, rule) => self.add_hypothesis(name.as_ref(), rule, terms),
            StatementKind::Default(name, parameters, rule) => {
                self.add_default(name, parameters.as_deref(), rule, terms)
            }
            StatementKind::Closed(predicates) => {
                predicates.iter().for_each(|predicate| self.close_predicate(predicate, terms));
            }
            StatementKind::Table(name) => {
                let arity =
                    self.schema.find_table(&name.text).map_or(0, |(_, table)| table.columns.len());
                self.close_predicate(
                    &NameArity { name: name.clone(), arity, arity_span: name.span },
                    terms,
                );
            }
            StatementKind::Decide(_, name) => self
                .lowered
                .assertions
                .extend(fields::make_functionality_axiom(name, self.schema, statement.span, terms)),
            _ => {}
        }
    }

    fn close_predicate(&mut self, predicate: &NameArity, terms: &mut Terms) {
        if let Some(functor) = intern_signature(predicate, terms, self.diagnostics) {
            self.lowered.closed.insert(functor);
            self.lowered.uses.predicates.entry(functor).or_insert((predicate.name.span, 0));
        }
    }

    fn add_rules(&mut self, rules: &[Rule], kind: AssertionKind, terms: &mut Terms) {
        for rule in rules {
            let mut scope = Scope::new(terms, rule, self.schema, LoweringMode::Theory);
            let (formula, span) = (scope.lower_formula(&rule.formula), rule.span);
            let mut assertion = Assertion { formula, kind, span, field_variables: Vec::new() };
            if self.lowered.semantics == Semantics::Coherent
                && fields::is_rule_between_decisions(
                    &assertion,
                    self.schema,
                    &self.default_names,
                    scope.terms,
                )
            {
                let (keyword, line) = (
                    if kind == AssertionKind::Fact { "fact" } else { "constraint" },
                    self.sources.get_location(span).line,
                );
                let mut names = (1..).map(|count| {
                    if count == 1 {
                        format_smolstr!("{keyword}@{line}")
                    } else {
                        format_smolstr!("{keyword}@{line}.{count}")
                    }
                });
                let name = Name {
                    text: names
                        .find(|name| !self.lowered.names.contains_key(name))
                        .unwrap_or_default(),
                    span,
                };
                let first_new_index = self.lowered.hypotheses.len();
                assertion =
                    self.add_guarding_hypothesis(&name, None, assertion.formula, span, &mut scope);
                self.lowered.hypotheses[first_new_index..]
                    .iter_mut()
                    .for_each(|rule| rule.is_hard = true);
            } else {
                fields::require_inputs(&mut assertion.formula, self.schema, scope.terms);
            }
            self.add_assertion(assertion, scope);
        }
    }

    fn add_assertion(&mut self, assertion: Assertion, mut scope: Scope) {
        scope.check_sums();
        if !scope.has_errors() {
            let formula = &assertion.formula;
            self.lowered.uses.record_formula(formula, &scope);
            self.lowered.rules.extend(SourceRule::new(&assertion, scope.terms));
            self.lowered.deduplicated_lists.extend(scope.sums.iter_deduplicated_lists());
            self.lowered.assertions.push(assertion);
            self.closed_requirements.append(&mut scope.closed_requirements);
        }
        self.diagnostics.append(&mut scope.diagnostics);
    }

    fn add_hypothesis(&mut self, name: Option<&Name>, rule: &Rule, terms: &mut Terms) {
        let (literal, span) = (&rule.formula, rule.span);
        let (is_positive, expr) = if let ExprKind::Not(atom) = &literal.kind {
            (false, &**atom)
        } else {
            (true, literal)
        };
        let name = name.cloned().or_else(|| match &expr.kind {
            ExprKind::Call(_, name, _) => Some(name.clone()),
            _ => None,
        });
        name.iter().for_each(|name| self.register_name(name));
        let mut scope = Scope::new(terms, rule, self.schema, LoweringMode::Theory);
        match (scope.lower_formula(expr), name) {
            _ if scope.has_errors() => self.diagnostics.append(&mut scope.diagnostics),
            (Formula::Atom(atom), Some(name))
                if atom.goal.functor().role() == Role::Call && atom.computations.is_empty() =>
            {
                self.lowered.uses.record_formula(&Formula::Atom(atom.clone()), &scope);
                self.lowered.hypotheses.push(Hypothesis::new(
                    name.text,
                    (atom.goal, is_positive),
                    PackedSpan::new(span),
                ));
            }
            _ => self.diagnostics.push(SpannedDiagnostic::error(
                DiagnosticCode::InvalidHypothesis,
                literal.span,
                "a hypothesis is an atom or its negation, with no built-in",
                "to assume a formula, write `default name: …;`",
            )),
        }
    }

    fn add_default(
        &mut self,
        name: &Name,
        parameters: Option<&[Expr]>,
        rule: &Rule,
        terms: &mut Terms,
    ) {
        let mut scope = Scope::new(terms, rule, self.schema, LoweringMode::Theory);
        let parameter_terms = parameters.map(|parameters| {
            parameters.iter().map(|parameter| scope.lower_term(parameter)).collect::<Vec<_>>()
        });
        let formula = scope.lower_formula(&rule.formula);
        let assertion =
            self.add_guarding_hypothesis(name, parameter_terms, formula, rule.span, &mut scope);
        self.add_assertion(assertion, scope);
    }

    /// Adds the hypothesis `name`, and returns the assertion that `formula` follows from it.
    fn add_guarding_hypothesis(
        &mut self,
        name: &Name,
        parameters: Option<Vec<Term>>,
        formula: Formula,
        span: Span,
        scope: &mut Scope,
    ) -> Assertion {
        self.register_name(name);
        let arguments = parameters
            .unwrap_or_else(|| self.default_atoms.infer_arguments(&name.text, &formula, scope));
        let kind = AssertionKind::Default(HypothesisId::new(self.lowered.hypotheses.len()));
        let (mut formula, field_variables) =
            hoist_claim_preconditions(formula, self.schema, scope.terms);
        if let Some(functor) = scope.intern_functor(&name.text, name.span, arguments.len()) {
            scope.diagnostics.extend(check_self_reference(&formula, functor, &name.text));
            let goal = scope.terms.intern_compound(functor, &arguments);
            self.lowered.hypotheses.push(Hypothesis::new(
                name.text.clone(),
                (goal, true),
                PackedSpan::new(span),
            ));
            let atom =
                Atom { goal, computations: Vec::new(), is_definition: false, span: name.span };
            formula = Formula::Implies(Box::new([Formula::Atom(atom), formula]));
        }
        Assertion { formula, kind, span, field_variables }
    }

    fn register_name(&mut self, name: &Name) {
        let first_span = *self.lowered.names.entry(name.text.clone()).or_insert(name.span);
        if first_span != name.span {
            let message = format!("two hypotheses are named `{}`", name.text);
            let help = "rename one; a `hyp` is given a name as in `hyp other: P(x);`";
            self.diagnostics.push(
                SpannedDiagnostic::error(DiagnosticCode::DuplicateName, name.span, message, help)
                    .with_label(first_span, "the first"),
            );
        }
    }
}

fn intern_signature(
    signature: &NameArity,
    terms: &mut Terms,
    diagnostics: &mut Vec<SpannedDiagnostic>,
) -> Option<Functor> {
    let functor = terms.intern_functor(&signature.name.text, signature.arity);
    diagnostics.extend(functor.is_none().then(|| make_functor_limit_error(signature.arity_span)));
    functor
}

/// In `default age: age(x, n) & …`, the condition is the default's hypothesis atom, so it can always be assumed.
fn check_self_reference(
    default: &Formula,
    hypothesis: Functor,
    name: &str,
) -> Option<SpannedDiagnostic> {
    let conditions = default
        .walk()
        .filter_map(|part| if let Formula::Implies(pair) = part { Some(&pair[0]) } else { None });
    let self_reference = conditions
        .flat_map(Formula::iter_atoms)
        .find(|atom| atom.iter_calls().any(|call| call.functor() == hypothesis))?;
    let message = format!(
        "`{name}` is also the name of this default, so the default could make its own condition true"
    );
    Some(SpannedDiagnostic::error(
        DiagnosticCode::InvalidHypothesis,
        self_reference.span,
        message,
        format!("rename the default, for example to `by_{name}`"),
    ))
}
