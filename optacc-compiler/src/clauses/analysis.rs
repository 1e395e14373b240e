//! Static analysis of each predicate, and generation of the rules that the machine runs.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, Function, OrderedSet, Test, sort_by_key};

use super::recursion::CallGraph;
use super::schedule::schedule_conditions;
use super::{closure, joins};
use crate::limits::make_functor_limit_error;
use crate::plan;
use crate::program::{
    Clause, ClauseId, ClauseKind, DefaultReading, Facts, HypothesisId, Predicate, Program, Rule,
};
use crate::term::{Functor, FunctorKind, Goal, PackedSpan, Role, Term, Terms};

/// If a predicate has rules and at most this many ground facts, the facts are compiled in as base cases.
const MAX_INLINED_FACTS: usize = 8;

pub fn analyse_program(
    program: &mut Program,
    closed: &OrderedSet<Functor>,
    facts: &mut Facts,
    terms: &mut Terms,
) -> Result<(), SpannedDiagnostic> {
    inline_base_cases(&mut program.clauses, facts, terms);
    index_occurrences(program, closed, terms);
    for index in 0..program.clauses.len() {
        let Clause { conditions, conclusions, .. } = &program.clauses[index];
        let is_assumed = |predicate| program.get_predicate(predicate).is_only_assumed();
        program.clauses[index].conditions =
            schedule_conditions(terms, conditions, conclusions, is_assumed);
    }
    let is_computation = |goal: &Term| matches!(goal.functor().role(), Role::Compute(_));
    program.has_arithmetic =
        program.clauses.iter().any(|clause| clause.conditions.iter().any(is_computation));
    mark_uncertain(program);
    mark_condition_dependencies(program);
    mark_components(program, terms);
    let count_uncertain = |clause: &Clause| {
        clause
            .iter_calls()
            .filter(|atom| program.get_predicate(atom.functor()).is_uncertain)
            .count()
    };
    program.max_uncertain_conditions = program
        .clauses
        .iter()
        .map(|clause| {
            count_uncertain(clause)
                + usize::from(
                    clause
                        .conclusions
                        .iter()
                        .any(|atom| program.get_predicate(atom.functor()).is_condition),
                )
        })
        .max()
        .unwrap_or(0);
    for reading in [DefaultReading::OneWay, DefaultReading::Classical] {
        for predicate in find_refutable(program, reading) {
            program.predicates[predicate.index()].refutable[reading as usize] = true;
        }
    }
    for predicate in find_consistency_inputs(program, terms) {
        program.predicates[predicate.index()].needs_consistency_check = true;
    }

    program.has_absence_constraints = program.clauses.iter().any(|clause| {
        let tests_absence = |goal: &Term| {
            [
                Functor::ABSENT,
                Functor::from_function(Function::Collect),
                Functor::from_function(Function::Lookup),
            ]
            .contains(&goal.functor())
        };
        clause.conditions.iter().any(tests_absence) && program.can_contradict_facts(clause)
    });
    program.rules = build_rules(program, terms);
    plan::make_plans(program, terms).ok_or_else(|| make_functor_limit_error(Default::default()))?;

    let first_auxiliary_index = terms.functor_count();
    closure::rewrite_closures(program, terms)
        .ok_or_else(|| make_functor_limit_error(Default::default()))?;
    program.predicates.resize_with(terms.functor_count(), Predicate::default);
    // The auxiliary predicates of a closure inherit its `is_uncertain`.
    for rule in program.rules.iter().rev() {
        let is_uncertain = program.get_predicate(rule.head.functor()).is_uncertain;
        let auxiliaries = rule
            .body
            .iter()
            .map(|goal| goal.functor().index())
            .filter(|&index| index >= first_auxiliary_index);
        auxiliaries
            .for_each(|auxiliary| program.predicates[auxiliary].is_uncertain |= is_uncertain);
    }
    joins::add_join_orders(program, terms);
    let graph = CallGraph::new(&program.rules, terms);
    for predicate in graph.find_generative() {
        program.predicates[predicate].is_generative = true;
    }
    assign_strata(&graph, &mut program.predicates, terms)
}

fn inline_base_cases(clauses: &mut Vec<Clause>, facts: &mut Facts, terms: &mut Terms) {
    let mut derived_predicates = OrderedSet::default();
    for clause in clauses.iter() {
        for atom in &clause.conclusions {
            derived_predicates.insert(atom.functor());
        }
    }
    let is_inlined = |predicate: Functor, fact_count: usize| {
        fact_count <= MAX_INLINED_FACTS && derived_predicates.contains(&predicate)
    };
    for (predicate, relation) in facts.extract_relations(is_inlined) {
        for (row, span) in relation.iter_entries() {
            let conclusions = vec![terms.intern_compound(predicate, row)];
            clauses.push(Clause::new(Vec::new(), conclusions, span));
        }
    }
    // Restore source order, with compiler-generated axioms last.
    sort_by_key(clauses, |clause| (clause.span == PackedSpan::NONE, clause.span));
}

fn index_occurrences(program: &mut Program, closed: &OrderedSet<Functor>, terms: &Terms) {
    let predicates = &mut program.predicates;
    predicates.resize_with(terms.functor_count(), Predicate::default);
    closed.iter().for_each(|predicate| predicates[predicate.index()].is_closed = true);
    for (id, hypothesis) in HypothesisId::enumerate(&program.hypotheses) {
        predicates[hypothesis.atom.functor().index()].hypotheses.push(id);
        if let Some(one_way) = hypothesis.one_way {
            predicates[one_way.condition.functor().index()].is_condition = true;
            predicates[one_way.claim.functor().index()].claimed_by = Some(id);
        }
    }
    for (id, clause) in ClauseId::enumerate(&program.clauses) {
        for atom in clause.iter_calls() {
            predicates[atom.functor().index()].in_conditions.push((id, atom));
        }
        for &atom in &clause.conclusions {
            let predicate = &mut predicates[atom.functor().index()];
            predicate.in_conclusions.push((id, atom));
            predicate.is_concluded |= clause.kind != ClauseKind::Naming;
        }
    }
    for hypothesis in &program.hypotheses {
        let predicate = &predicates[hypothesis.atom.functor().index()];
        let is_only_assumed = predicate.is_only_assumed();
        // If a default's atom can be concluded, or assumed by another hypothesis, its implication is an ordinary fact.
        if !is_only_assumed || predicate.hypotheses.len() > 1 {
            for &(clause, _) in &predicate.in_conditions {
                let kind = &mut program.clauses[clause].kind;
                if *kind == ClauseKind::Implication {
                    *kind = ClauseKind::Fact;
                }
            }
        }
        for atom in [hypothesis.atom, hypothesis.assumed_atom()] {
            predicates[atom.functor().index()].needs_hypothesis = is_only_assumed;
        }
    }
}

fn mark_components(program: &mut Program, terms: &Terms) {
    let mut components = petgraph::unionfind::UnionFind::<u32>::new(program.predicates.len());
    for clause in &program.clauses {
        let mut previous = None;
        for &goal in clause.conditions.iter().chain(&clause.conclusions) {
            if let Some(atom) = terms.decode_goal(goal).atom()
                && atom.functor() != Functor::MEMBER
                && let Some(previous) = previous.replace(atom.functor().index() as u32)
            {
                components.union(previous, atom.functor().index() as u32);
            }
        }
    }
    program
        .predicates
        .iter_mut()
        .zip(components.into_labeling())
        .for_each(|(predicate, component)| predicate.component = Some(component));
}

/// Marks the hypotheses that the conditions of one-way defaults depend on.
fn mark_condition_dependencies(program: &mut Program) {
    let conditions = program.hypotheses.iter().filter_map(|hypothesis| hypothesis.one_way);
    let mut reached: OrderedSet<Functor> =
        conditions.map(|one_way| one_way.condition.functor()).collect();
    let mut visit_count = 0;
    while let Some(&functor) = reached.get_index(visit_count) {
        visit_count += 1;
        let predicate = &program.predicates[functor.index()];
        predicate
            .hypotheses
            .iter()
            .for_each(|&id| program.hypotheses[id].supports_conditions = true);
        for &(clause, _) in &predicate.in_conclusions {
            reached.extend(program.clauses[clause].collect_called_predicates());
        }
    }
}

fn mark_uncertain(program: &mut Program) {
    let mut stack = Vec::<Term>::new();
    for clause in &program.clauses {
        if clause.kind == ClauseKind::Constraint || clause.conclusions.len() > 1 {
            stack.extend(&clause.conclusions);
        }
    }
    for hypothesis in &program.hypotheses {
        if hypothesis.is_positive {
            stack.push(hypothesis.atom);
        }
    }
    let mut is_reached = vec![false; program.clauses.len()];
    while let Some(atom) = stack.pop() {
        let predicate = &mut program.predicates[atom.functor().index()];
        if !std::mem::replace(&mut predicate.is_uncertain, true) {
            for &(clause, _) in &predicate.in_conditions {
                if !std::mem::replace(&mut is_reached[clause], true) {
                    stack.extend(&program.clauses[clause].conclusions);
                }
            }
        }
    }
}

/// The predicates from which a contradiction can follow. If every atom of the other predicates is
/// true, no clause is violated.
fn find_refutable(program: &Program, reading: DefaultReading) -> OrderedSet<Functor> {
    let denied = program.hypotheses.iter().filter(|hypothesis| !hypothesis.is_positive);
    let denied = denied.map(|denied| denied.atom.functor()).collect();
    find_denial_dependencies(program, denied, &|clause| {
        if clause.is_active(reading) { clause.collect_called_predicates() } else { Vec::new() }
    })
}

/// Like [`find_refutable`], but using no hypothesis. Closed predicates count in both positive and negative conditions.
fn find_consistency_inputs(program: &Program, terms: &Terms) -> OrderedSet<Functor> {
    find_denial_dependencies(program, Vec::new(), &|clause| {
        let predicates = terms.collect_read_predicates(&clause.conditions);
        let needs_hypothesis =
            predicates.iter().any(|&predicate| program.get_predicate(predicate).needs_hypothesis);
        if needs_hypothesis { Vec::new() } else { predicates }
    })
}

/// The least set that has the `denied` predicates, and `get_conditions` of each clause whose conclusions are all in it.
fn find_denial_dependencies(
    program: &Program,
    denied: Vec<Functor>,
    get_conditions: &dyn Fn(&Clause) -> Vec<Functor>,
) -> OrderedSet<Functor> {
    let mut remaining_conclusion_counts: Vec<usize> =
        program.clauses.iter().map(|clause| clause.conclusions.len()).collect();
    let mut reached = OrderedSet::default();
    for clause in &program.clauses {
        if clause.conclusions.is_empty() {
            reached.extend(get_conditions(clause));
        }
    }
    reached.extend(denied);

    let mut visit_count = 0;
    while let Some(&predicate) = reached.get_index(visit_count) {
        visit_count += 1;
        for &(clause, _) in &program.get_predicate(predicate).in_conclusions {
            remaining_conclusion_counts[clause] -= 1;
            if remaining_conclusion_counts[clause] == 0 {
                reached.extend(get_conditions(&program.clauses[clause]));
            }
        }
    }
    reached
}

/// Builds the machine's rules, in which each conclusion of a disjunction and each hypothesis is assumed true.
fn build_rules(program: &Program, terms: &mut Terms) -> Vec<Rule> {
    let mut rules = Vec::new();
    for clause in program.clauses.iter().filter(|clause| clause.kind != ClauseKind::Naming) {
        // A hypothesis binds nothing and so is scheduled last, but a leading guard tests whether it is assumable.
        let assumed = clause
            .iter_calls()
            .map(Term::functor)
            .find(|&predicate| program.get_predicate(predicate).is_only_assumed());
        let mut body = Vec::with_capacity(clause.conditions.len() + 1);
        if let Some(predicate) = assumed
            && let [hypothesis_id] = program.get_predicate(predicate).hypotheses[..]
        {
            body.push(terms.intern_goal(Goal::Test(
                Test::Assumable,
                Term::from_usize(hypothesis_id.index()),
                Term::from_usize(predicate.0 as usize),
                PackedSpan::NONE,
            )));
        }
        body.extend_from_slice(&clause.conditions);
        rules.extend(clause.conclusions.iter().map(|&head| Rule {
            head,
            body: body.clone(),
            span: clause.span,
        }));
    }
    for (id, hypothesis) in HypothesisId::enumerate(&program.hypotheses)
        .filter(|(_, hypothesis)| hypothesis.is_positive)
    {
        let guard = terms.intern_goal(Goal::Test(
            Test::Assumable,
            Term::from_usize(id.index()),
            Term::NIL,
            PackedSpan::NONE,
        ));
        rules.push(Rule { head: hypothesis.atom, body: vec![guard], span: hypothesis.span });
    }
    rules
}

/// Assigns each predicate a stratum above those of the predicates whose absence it tests.
fn assign_strata(
    graph: &CallGraph,
    predicates: &mut [Predicate],
    terms: &Terms,
) -> Result<(), SpannedDiagnostic> {
    for component in &graph.components {
        let mut stratum = 0;
        for rule in graph.collect_rules(component) {
            // A comprehension needs its predicates fully evaluated, so it is stratified like a negation.
            let mut goals = Vec::from_iter(rule.body.iter().map(|&goal| terms.decode_goal(goal)));
            for &goal in &rule.body {
                for atom in terms.iter_nested_atoms(goal) {
                    goals.push(Goal::Absent(atom));
                }
            }
            for goal in goals {
                match goal {
                    Goal::Absent(atom) if graph.is_recursive_call(rule, atom) => {
                        let names = component
                            .iter()
                            .filter_map(|&member| graph.rules[member].first())
                            .map(|rule| rule.head.functor());
                        let name = names
                            .filter(|&name| terms.get_kind(name) == FunctorKind::Named)
                            .min()
                            .map_or("", |name| terms.get_name(name));
                        return Err(SpannedDiagnostic::error(
                            DiagnosticCode::NotClosed,
                            rule.span.to_span().unwrap_or_default(),
                            format!(
                                "the closed predicate `{name}` depends on its own negation, so its rules are not stratified"
                            ),
                            "break the cycle, or leave it open and use defaults",
                        ));
                    }
                    Goal::Absent(atom) => {
                        stratum = stratum.max(predicates[atom.functor().index()].stratum + 1)
                    }
                    Goal::Call(atom) => {
                        stratum = stratum.max(predicates[atom.functor().index()].stratum)
                    }
                    _ => {}
                }
            }
        }
        component.iter().for_each(|&member| predicates[member].stratum = stratum);
    }
    Ok(())
}
