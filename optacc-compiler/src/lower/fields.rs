//! The logical meaning of declarations: a decided field is a function, an input is closed, and rules between
//! decisions are one-way.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, Map, Set, Type};

use super::assertion::{Assertion, AssertionKind};
use super::expr::ClosedRequirement;
use super::formula::{Atom, Formula};
use super::lowered::LoweredStatements;
use super::source_rule::SourceRule;
use crate::hir::Name;
use crate::program::Schema;
use crate::term::{Functor, Goal, Term, Terms};

/// The fact `f(x, a) & f(x, b) => a = b`, unless the decided field is a list.
pub fn make_functionality_axiom(
    name: &Name,
    schema: &Schema,
    span: Span,
    terms: &mut Terms,
) -> Option<Assertion> {
    let field = terms.intern_functor(&name.text, 2)?;
    schema.find_decision(&name.text).filter(|field| !matches!(field.value_type, Type::List(_)))?;
    let [subject, a, b] = [0, 1, 2].map(Term::from_variable_index);
    let goals = [
        terms.intern_compound(field, &[subject, a]),
        terms.intern_compound(field, &[subject, b]),
        terms.intern_goal(Goal::Unify(a, b)),
    ];
    let [first, second, equality] = goals.map(|goal| {
        Formula::Atom(Atom { goal, computations: Vec::new(), is_definition: false, span })
    });
    let formula = Formula::Implies(Box::new([Formula::And(vec![first, second]), equality]));
    Some(Assertion { formula, kind: AssertionKind::Fact, span, field_variables: Vec::new() })
}

/// Whether a fact or a constraint reads a decided field, and concludes an atom of a decided field or of a default.
pub fn is_rule_between_decisions(
    assertion: &Assertion,
    schema: &Schema,
    default_names: &Set<&str>,
    terms: &Terms,
) -> bool {
    let is_decided = |atom: Term| {
        atom.functor().arity() == 2
            && schema.find_decision(terms.get_name(atom.functor())).is_some()
    };
    let is_default = |atom: Term| default_names.contains(terms.get_name(atom.functor()));
    let Some(rule) =
        (!schema.decided.is_empty()).then(|| SourceRule::new(assertion, terms)).flatten()
    else {
        return false;
    };
    let constrained = Vec::from_iter(
        assertion
            .formula
            .conclusion()
            .iter_atoms()
            .flat_map(|atom| iter_constrained_decisions(atom, schema, terms)),
    );
    let mut decision_reads =
        rule.conditions.iter().map(|condition| condition.atom).filter(|&atom| is_decided(atom));
    let mut concluded = rule.conclusions.iter().map(|conclusion| conclusion.atom);
    (!rule.settled_reads.is_empty()
        || decision_reads.any(|atom| !constrained.contains(&atom.functor())))
        && (!constrained.is_empty() || concluded.any(|atom| is_decided(atom) || is_default(atom)))
}

/// The decided fields that a conclusion such as `o.discount <= 5` constrains.
pub fn iter_constrained_decisions(
    atom: &Atom,
    schema: &Schema,
    terms: &Terms,
) -> impl Iterator<Item = Functor> {
    atom.iter_fields()
        .filter(|&field| atom.is_test() && schema.find_decision(terms.get_name(field)).is_some())
}

/// Makes a hard rule such as `o.approved => o.age >= 18` fail where the input that it tests is missing.
pub fn require_inputs(rule: &mut Formula, schema: &Schema, terms: &Terms) {
    let find_input = |field| schema.inputs.iter().find(|input| input.name == terms.get_name(field));
    let tests_optional = |atom: &Atom| {
        atom.is_test()
            && atom.iter_fields().all(|field| find_input(field).is_some())
            && atom.iter_fields().filter_map(find_input).any(|input| input.is_optional)
    };
    rule.require_values(true, &tests_optional, terms);
}

/// Closes the input fields of records, and the predicates in `requirements`. Returns the errors.
pub fn close_predicates(
    requirements: &[(Functor, Span, ClosedRequirement)],
    schema: &Schema,
    lowered: &mut LoweredStatements,
    terms: &mut Terms,
) -> Vec<SpannedDiagnostic> {
    let claims = lowered
        .rules
        .iter()
        .filter(|rule| rule.default.is_some())
        .flat_map(|rule| &rule.conclusions);
    let claimed = Map::from_iter(claims.map(|claim| (claim.atom.functor(), claim.span)));
    let mut errors = Vec::new();
    for input in &schema.inputs {
        let Some(field) = terms.intern_functor(&input.name, 2) else { continue };
        match (claimed.get(&field), &input.record) {
            (Some(&span), Some(record)) => {
                let message = format!(
                    "`{}` is an input of `{record}`, so a default cannot conclude it",
                    input.name
                );
                errors.push(SpannedDiagnostic::error(
                    DiagnosticCode::InvalidConclusion,
                    span,
                    message,
                    "conclude a field of another name, and declare that with `decide`",
                ));
            }
            _ => _ = lowered.closed.insert(field),
        }
    }
    for &(predicate, span, requirement) in requirements {
        let name = terms.get_name(predicate);
        if claimed.contains_key(&predicate)
            || predicate.arity() == 2 && schema.find_decision(name).is_some()
        {
            errors.push(make_decided_error(name, span, requirement));
        } else if requirement != ClosedRequirement::Atom {
            lowered.closed.insert(predicate);
        }
    }
    let unsatisfied = requirements.iter().filter(|&&(predicate, _, requirement)| {
        requirement == ClosedRequirement::Atom
            && !lowered.closed.contains(&predicate)
            && !claimed.contains_key(&predicate)
    });
    errors.extend(
        unsatisfied.map(|&(predicate, span, _)| make_not_closed_error(predicate, span, terms)),
    );
    errors
}

pub fn make_decided_error(
    name: &str,
    span: Span,
    requirement: ClosedRequirement,
) -> SpannedDiagnostic {
    match requirement {
        ClosedRequirement::Missing => SpannedDiagnostic::error(
            DiagnosticCode::NotClosed,
            span,
            format!(
                "defaults conclude `{name}` and it is not declared, so it cannot be tested with `missing`"
            ),
            format!("declare it, as in `decide {name}: text;`"),
        ),
        ClosedRequirement::Field | ClosedRequirement::Atom => SpannedDiagnostic::error(
            DiagnosticCode::InvalidAggregate,
            span,
            format!(
                "defaults conclude `{name}` and it is not declared, so a list or a conditional term cannot read it"
            ),
            "declare it with `decide` if it is a field, or else test it outside",
        ),
    }
}

pub fn make_not_closed_error(predicate: Functor, span: Span, terms: &Terms) -> SpannedDiagnostic {
    let name = terms.get_name(predicate);
    SpannedDiagnostic::error(
        DiagnosticCode::NotClosed,
        span,
        format!("`{name}` is not closed, so a list made from it might be incomplete"),
        format!("add `closed {name}/{};`", predicate.arity()),
    )
}
