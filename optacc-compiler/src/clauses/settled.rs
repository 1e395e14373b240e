//! Checks that each decision that is read as a whole can be settled before its reader.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, OrderedSet};

use crate::graph::{find_components, find_path};
use crate::program::{Clause, DefaultReading, Program, Semantics};
use crate::term::{Functor, PackedSpan, Terms};

pub fn make_semantics_error(span: Span) -> SpannedDiagnostic {
    let message =
        "this reads a decision as a whole, which is defined only under the semantics `coherent`";
    SpannedDiagnostic::error(
        DiagnosticCode::InvalidAggregate,
        span,
        message,
        "remove the `semantics` statement, or test one value of the decision",
    )
}

pub fn check_settled_reads(program: &Program, terms: &Terms) -> Vec<SpannedDiagnostic> {
    let reads = Vec::from_iter(
        program.clauses.iter().map(|clause| terms.collect_settled_reads(&clause.conditions)),
    );
    if reads.iter().all(Vec::is_empty) {
        return Vec::new();
    }
    // The nodes are the predicates and then the clauses. An edge leads to what a node depends on.
    let (first_clause_node, mut edges) = (terms.functor_count(), Vec::new());
    for (node, (clause, reads)) in (first_clause_node..).zip(program.clauses.iter().zip(&reads)) {
        add_clause_edges(node, clause, program, terms, &mut edges);
        edges.extend(reads.iter().map(|(atom, _)| (node, atom.functor().index())));
    }
    // The axioms of equality connect all predicates, though no rule of the theory does.
    if let Some(equality) = program.equality_predicate {
        let is_axiom = |node: usize| match node.checked_sub(first_clause_node) {
            Some(clause_index) => program.clauses[clause_index].span == PackedSpan::NONE,
            None => node == equality.index(),
        };
        edges.retain(|&(from, to)| !is_axiom(from) && !is_axiom(to));
    }
    let (_, components) = find_components(first_clause_node + program.clauses.len(), &edges);

    let (mut errors, mut reported_components) = (Vec::new(), OrderedSet::default());
    for (node, (clause, reads)) in (first_clause_node..).zip(program.clauses.iter().zip(reads)) {
        for (atom, span) in reads {
            let (decision, span) = (atom.functor(), span.to_span().unwrap_or_default());
            if program.semantics != Semantics::Coherent {
                errors.push(make_semantics_error(span));
            } else if components[node] == components[decision.index()] {
                if reported_components.insert(components[node]) {
                    errors.push(make_cycle_error(
                        decision,
                        &find_path(&edges, decision.index(), node),
                        span,
                        program,
                        terms,
                    ));
                }
            } else if program.can_contradict_facts(clause) {
                let message = format!(
                    "this hard rule reads `{}` as a whole, so it must itself conclude a decision",
                    terms.get_name(decision)
                );
                let help = "let it conclude a decision, such as an outcome that rejects the input, or make the rules that use its conclusion defaults";
                errors.push(SpannedDiagnostic::error(
                    DiagnosticCode::InvalidAggregate,
                    span,
                    message,
                    help,
                ));
            }
        }
    }
    errors
}

/// A conclusion depends on its clause. So does an uncertain condition, if the clause can refute it.
fn add_clause_edges(
    node: usize,
    clause: &Clause,
    program: &Program,
    terms: &Terms,
    edges: &mut Vec<(usize, usize)>,
) {
    let conclusions = clause.conclusions.iter().map(|atom| atom.functor());
    let can_refute = clause.is_active(DefaultReading::OneWay)
        && conclusions
            .clone()
            .all(|predicate| program.get_predicate(predicate).is_refutable(DefaultReading::OneWay));
    let mut has_refutable_condition = false;
    for predicate in terms.collect_read_predicates(&clause.conditions) {
        edges.push((node, predicate.index()));
        if can_refute && program.get_predicate(predicate).is_uncertain {
            edges.push((predicate.index(), node));
            has_refutable_condition = true;
        }
    }
    for predicate in conclusions {
        edges.push((predicate.index(), node));
        edges.extend(
            (has_refutable_condition || clause.conclusions.len() > 1)
                .then_some((node, predicate.index())),
        );
    }
}

/// `path` leads from `decision` to the clause that reads it at `span`.
fn make_cycle_error(
    decision: Functor,
    path: &[usize],
    span: Span,
    program: &Program,
    terms: &Terms,
) -> SpannedDiagnostic {
    let predicates = Vec::from_iter(terms.iter_functors());
    let path = path
        .iter()
        .filter_map(|&node| predicates.iter().find(|predicate| predicate.index() == node));
    let mut names = Vec::from_iter(path.map(|&predicate| terms.get_name(predicate)));
    names.retain(|name| program.schema.find_decision(name).is_some());
    let name = terms.get_name(decision);
    let message = format!(
        "`{name}` is read as a whole here, but depends on this rule, in the cycle `{}` -> `{name}`",
        names.join("` -> `")
    );
    let help = format!("split `{name}` into two decisions, of which the second reads the first");
    SpannedDiagnostic::error(DiagnosticCode::DecisionCycle, span, message, help)
}
