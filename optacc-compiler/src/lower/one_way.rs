//! Makes defaults one-way, by splitting each into its conditions and its claim.

use crate::term::Role;
use optacc_grammar::Span;
use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::sort_by_key;

use super::assertion::{Assertion, AssertionKind};
use super::fields::iter_constrained_decisions;
use super::formula::{Atom, Formula, get_result_variable};
use super::lowered::LoweredStatements;
use crate::limits::make_functor_limit_error;
use crate::program::{OneWay, Schema, Semantics};
use crate::term::{Functor, FunctorKind, Term, Terms};

pub fn split_defaults(
    lowered: &mut LoweredStatements,
    terms: &mut Terms,
) -> Result<(), SpannedDiagnostic> {
    if lowered.semantics != Semantics::Coherent {
        return Ok(());
    }
    for Assertion { formula, kind, span, field_variables } in
        std::mem::take(&mut lowered.assertions)
    {
        let (hypothesis, name, conditions, claim) = match (kind, formula) {
            (AssertionKind::Default(hypothesis), Formula::Implies(pair))
                if matches!(pair[1], Formula::Implies(_)) =>
            {
                let [name, mut claim] = *pair;
                let mut conditions = Vec::new();
                while let Formula::Implies(pair) = claim {
                    let condition;
                    [condition, claim] = *pair;
                    conditions.push(condition);
                }
                (hypothesis, name, Formula::And(conditions), claim)
            }
            (kind, formula) => {
                lowered.assertions.push(Assertion { formula, kind, span, field_variables });
                continue;
            }
        };
        let mut claim = claim;
        for definition in name_bounds(&mut claim, &lowered.schema, span, terms)? {
            lowered.assertions.push(Assertion {
                formula: definition,
                kind: AssertionKind::Fact,
                span,
                field_variables: Vec::new(),
            });
        }

        /// Replaces each bound among the conjuncts of `claim` with an auxiliary atom, so that the claim is a set of literals,
        /// which a decision plan can resolve. Returns the facts that make each atom imply its bound.
        fn name_bounds(
            claim: &mut Formula,
            schema: &Schema,
            span: Span,
            terms: &mut Terms,
        ) -> Result<Vec<Formula>, SpannedDiagnostic> {
            let (mut definitions, mut stack) = (Vec::new(), vec![claim]);
            while let Some(part) = stack.pop() {
                if let Formula::And(parts) = part {
                    stack.extend(parts);
                    continue;
                }
                let is_decision = |goal: &&Term| {
                    goal.functor().role() == Role::Call
                        && schema.get_decided_value(**goal, terms).is_some()
                };
                let decision =
                    part.iter_atoms().flat_map(|atom| &atom.computations).find(is_decision);
                let Some(&decision) = decision.filter(|_| part.iter_atoms().all(Atom::is_test))
                else {
                    continue;
                };
                let (subject, mut variables) =
                    (terms.get_arguments(decision)[0], Vec::from_iter(part.free_variables(terms)));
                sort_by_key(&mut variables, |&variable| variable != subject);
                if variables.first() != Some(&subject) || variables.len() > 2 {
                    continue;
                }
                let predicate = terms
                    .new_functor(variables.len(), FunctorKind::Auxiliary)
                    .ok_or_else(|| make_functor_limit_error(span))?;
                let goal = terms.intern_compound(predicate, &variables);
                let atom = Formula::Atom(Atom {
                    goal,
                    computations: Vec::new(),
                    is_definition: false,
                    span,
                });
                definitions.push(Formula::Implies(Box::new([
                    atom.clone(),
                    std::mem::replace(part, atom),
                ])));
            }
            Ok(definitions)
        }
        let (mut variables, claim_variables) =
            (name.free_variables(terms), claim.free_variables(terms));
        let name_determines_claim = claim_variables
            .iter()
            .all(|variable| variables.contains(variable) || field_variables.contains(variable));
        variables.extend(claim_variables);
        // The other variables only distinguish instances with the same claim, so those beyond `MAX_ARITY` are dropped.
        let other_variables =
            conditions.free_variables(terms).into_iter().filter(|other| !variables.contains(other));
        variables.extend(Vec::from_iter(
            other_variables.take(Functor::MAX_ARITY.saturating_sub(variables.len())),
        ));
        let variables = Vec::from_iter(variables);
        let mut create_auxiliary = || {
            let predicate = terms
                .new_functor(variables.len(), FunctorKind::Auxiliary)
                .ok_or_else(|| make_functor_limit_error(span))?;
            Ok::<_, SpannedDiagnostic>(terms.intern_compound(predicate, &variables))
        };
        let one_way = OneWay { condition: create_auxiliary()?, claim: create_auxiliary()? };
        lowered.hypotheses[hypothesis].one_way = Some(one_way);

        let make_atom = |goal| {
            Formula::Atom(Atom { goal, computations: Vec::new(), is_definition: false, span })
        };
        let mut add_implication = |kind, antecedent, consequent| {
            lowered.assertions.push(Assertion {
                formula: Formula::Implies(Box::new([antecedent, consequent])),
                kind,
                span,
                field_variables: Vec::new(),
            })
        };
        let implication_kind =
            if name_determines_claim { AssertionKind::Implication } else { AssertionKind::Fact };
        add_implication(AssertionKind::Fact, conditions, make_atom(one_way.condition));
        add_implication(AssertionKind::Fact, make_atom(one_way.claim), claim);
        add_implication(AssertionKind::Naming, make_atom(one_way.claim), name.clone());
        add_implication(
            implication_kind,
            Formula::And(vec![make_atom(one_way.condition), name]),
            make_atom(one_way.claim),
        );
    }
    Ok(())
}

/// Moves the fallible computations of a default's claim, such as field reads, into its conditions.
/// A test of a decided field is not split, since it claims that the field has no value that fails the test.
/// Returns the rule, and the result variables of those computations.
pub fn hoist_claim_preconditions(
    mut rule: Formula,
    schema: &Schema,
    terms: &Terms,
) -> (Formula, Vec<Term>) {
    let mut claim = &mut rule;
    while let Formula::Implies(pair) = claim {
        claim = &mut pair[1];
    }
    let (mut preconditions, mut stack) = (Vec::new(), vec![&mut *claim]);
    while let Some(part) = stack.pop() {
        match part {
            Formula::Atom(atom)
                if iter_constrained_decisions(atom, schema, terms).next().is_none() =>
            {
                preconditions.extend(atom.take_preconditions())
            }

            Formula::Quantified(..) => {}
            _ => stack.extend(part.parts_mut()),
        }
    }
    let goals = preconditions
        .iter()
        .flat_map(|precondition| precondition.computations.iter().chain([&precondition.goal]));
    let result_variables =
        Vec::from_iter(goals.filter_map(|&goal| get_result_variable(goal, terms)));

    if !preconditions.is_empty() {
        let preconditions = Formula::And(preconditions.into_iter().map(Formula::Atom).collect());
        *claim = Formula::Implies(Box::new([
            preconditions,
            std::mem::replace(claim, Formula::Boolean(true)),
        ]));
    }
    (rule, result_variables)
}
