//! Decides whether a formula of the graph can hold, with a SAT solver.
//!
//! Each atom is a variable of the solver, and `lemmas` adds what arithmetic and the terms imply about it. Every lemma
//! is true of every input, so a formula that has no model holds for no input. A model need not be that of an input.

mod lemmas;
mod tails;

use std::collections::VecDeque;

use optacc_core::view::SatSolver;
use optacc_runtime::Set;

use super::graph::{Formula, Graph, Lit, Node, NodeId};
use lemmas::LoadedAtoms;

/// One call of the solver is abandoned after this many conflicts.
const MAX_CONFLICTS: u32 = 20_000;
/// One question may split terms into this many cases that are not constants.
const MAX_CASE_SPLITS: usize = 4000;

pub struct Prover {
    solver: SatSolver,
    /// For each formula of the graph that is loaded, its variable.
    variables: Vec<Option<Lit>>,
    /// The loaded formulas whose clauses are still to be added.
    queue: VecDeque<Lit>,
    atoms: LoadedAtoms,
    remaining_splits: usize,
}

impl Prover {
    pub fn new() -> Self {
        Self {
            solver: SatSolver::new(0, MAX_CONFLICTS),
            variables: Vec::new(),
            queue: VecDeque::new(),
            atoms: LoadedAtoms::default(),
            remaining_splits: 0,
        }
    }

    /// The solver's literal for `literal`, if that is loaded.
    fn find_variable(&self, literal: Lit) -> Option<Lit> {
        Some((*self.variables.get(literal.atom())?)?.with_sign(literal.is_positive()))
    }

    fn load_literal(&mut self, literal: Lit) -> Lit {
        self.find_variable(literal).unwrap_or_else(|| {
            self.variables.resize(self.variables.len().max(literal.atom() + 1), None);
            self.queue.push_back(Lit::new(literal.atom()));
            self.variables[literal.atom()]
                .insert(self.solver.new_atom())
                .with_sign(literal.is_positive())
        })
    }

    fn add_clause(&mut self, literals: impl IntoIterator<Item = Lit>) {
        let clause = Vec::from_iter(literals.into_iter().map(|literal| self.load_literal(literal)));
        self.solver.add_clause(&clause);
    }

    /// Requires `left` and `right` to be equivalent where `guard` holds.
    fn add_equivalence(&mut self, guard: Lit, left: Lit, right: Lit) {
        self.add_clause([!guard, !left, right]);
        self.add_clause([!guard, left, !right]);
    }

    /// Loads `literals`, and everything that they depend on.
    pub fn load_formulas(&mut self, graph: &mut Graph, literals: &[Lit]) -> Vec<Lit> {
        let variables = Vec::from_iter(literals.iter().map(|&literal| self.load_literal(literal)));
        self.remaining_splits = MAX_CASE_SPLITS;
        while let Some(atom) = self.queue.pop_front() {
            match graph.get_formula(atom) {
                Formula::And(conjuncts) => {
                    conjuncts.iter().for_each(|&conjunct| self.add_clause([!atom, conjunct]));
                    self.add_clause(conjuncts.iter().map(|&conjunct| !conjunct).chain([atom]));
                }
                _ => self.add_lemmas(graph, atom),
            }
        }
        variables
    }

    /// Whether `assumptions` have a model, or `None` after [`MAX_CONFLICTS`] conflicts.
    pub fn check_satisfiable(&mut self, graph: &mut Graph, assumptions: &[Lit]) -> Option<bool> {
        let variables = self.load_formulas(graph, assumptions);
        self.solver.check_satisfiable(&variables)
    }

    /// Like [`Prover::check_satisfiable`], for the inputs whose lists have no tails.
    pub fn check_with_short_lists(
        &mut self,
        graph: &mut Graph,
        assumptions: &[Lit],
    ) -> Option<bool> {
        let mut variables = self.load_formulas(graph, assumptions);
        let tail_tests = graph.list_tail_tests();
        variables
            .extend(tail_tests.into_iter().filter_map(|has_tail| self.find_variable(!has_tail)));
        self.solver.check_satisfiable(&variables)
    }

    /// The members of `facts` that the solver needed to imply `goal`, or `None` if it finds no such proof.
    pub fn find_implying_subset(
        &mut self,
        graph: &mut Graph,
        facts: &[Lit],
        goal: Lit,
    ) -> Option<Vec<Lit>> {
        (self.check_satisfiable(graph, &[&[!goal], facts].concat()) == Some(false)).then_some(())?;
        let is_needed = |&fact: &Lit| {
            self.find_variable(fact).is_some_and(|variable| self.solver.is_in_core(variable))
        };
        Some(facts.iter().copied().filter(is_needed).collect())
    }

    /// Whether `literal` is loaded, and holds in the most recent model.
    fn is_true(&self, literal: Lit) -> bool {
        self.find_variable(literal).is_some_and(|variable| self.solver.is_true(variable))
    }

    /// The atoms that make `goal` hold in the most recent model, with those that select the cases of their terms.
    /// Each comes after the atoms that it depends on.
    pub fn list_reasons(&self, graph: &Graph, goal: Lit) -> Vec<Lit> {
        enum Task {
            Literal(Lit),
            Term(NodeId),
            Emit(Lit),
        }
        let (mut reasons, mut stack) = (Vec::new(), vec![Task::Literal(goal)]);
        let (mut visited_literals, mut visited_nodes) = (Set::default(), Set::default());
        while let Some(task) = stack.pop() {
            match task {
                Task::Emit(atom) => reasons.push(atom),
                Task::Literal(literal) if visited_literals.insert(literal) => match graph
                    .get_formula(literal)
                {
                    Formula::And(conjuncts) if literal.is_positive() => {
                        stack.extend(conjuncts.iter().copied().map(Task::Literal))
                    }
                    Formula::And(conjuncts) => {
                        let mut negations = conjuncts.iter().map(|&conjunct| !conjunct);
                        stack.extend(
                            negations.find(|&negation| self.is_true(negation)).map(Task::Literal),
                        );
                    }
                    atom => {
                        stack.push(Task::Emit(literal));
                        stack.extend(atom.list_parts().0.into_iter().map(Task::Term));
                    }
                },
                Task::Term(node) if visited_nodes.insert(node) => {
                    match (self.atoms.find_cases(node), graph.get_node(node)) {
                        (Some(cases), _)
                            if let Some(&(guard, case)) =
                                cases.iter().find(|case| self.is_true(case.0)) =>
                        {
                            stack.extend([Task::Term(case), Task::Literal(guard)]);
                        }
                        (Some(cases), Node::Lookup(..)) => {
                            stack.extend(cases.iter().map(|case| Task::Literal(!case.0)))
                        }
                        (_, Node::Cases(_) | Node::Tail { .. }) => {}
                        (_, other) => {
                            stack.extend(other.list_parts().0.into_iter().map(Task::Term))
                        }
                    }
                }
                Task::Literal(_) | Task::Term(_) => {}
            }
        }
        reasons
    }
}
