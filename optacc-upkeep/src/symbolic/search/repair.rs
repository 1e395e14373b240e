//! Changes the input so that a formula holds, by following that formula down to its tests.
//!
//! A repair keeps what it has required of each term so far, and undoes a choice that contradicts that. It is not
//! complete: a later change to a field may break an earlier test of a term that reads it.

use optacc_runtime::{Function, Test, Value};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::Search;
use super::constraint::Constraint;
use crate::symbolic::graph::{Bound, Formula, InputId, Lit, Node, NodeId, to_number};

/// One repair gives up after this many failed choices.
const MAX_FAILED_CHOICES: usize = 150;
/// At one choice, up to this many alternatives are tried.
pub const MAX_ALTERNATIVES: usize = 4;

/// A change that can be undone.
pub enum Change {
    Value(NodeId, Option<Value>),
    Presence(InputId),
    /// The term had these constraints.
    Constraints(NodeId, Vec<Constraint>),
    Enforced(Lit),
}

impl Search<'_> {
    /// Tries to make each of `goals` hold in turn, without contradicting those before it.
    pub fn repair(&mut self, goals: &[Lit]) {
        self.start_repair();
        for &goal in goals {
            self.reset_steps();
            self.attempt(|search| search.enforce_literal(goal));
        }
    }

    pub(super) fn start_repair(&mut self) {
        self.constraints.clear();
        self.enforced.clear();
        self.trail.clear();
        self.reset_steps();
    }

    pub(super) fn reset_steps(&mut self) {
        self.remaining_steps = MAX_FAILED_CHOICES;
    }

    /// Runs `choice`, and undoes its changes if it fails.
    pub(super) fn attempt(&mut self, choice: impl FnOnce(&mut Self) -> bool) -> bool {
        let trail_length = self.trail.len();
        if self.remaining_steps > 0 && self.descend(choice) == Some(true) {
            return true;
        }
        self.remaining_steps = self.remaining_steps.saturating_sub(1);
        for change in self.trail.drain(trail_length..).rev() {
            self.state.version +=
                u64::from(matches!(change, Change::Value(..) | Change::Presence(_)));
            match change {
                Change::Value(node, Some(value)) => _ = self.assignment.values.insert(node, value),
                Change::Value(node, None) => _ = self.assignment.values.remove(&node),
                Change::Presence(field) => self.assignment.toggle_presence(field),
                Change::Constraints(node, earlier) => _ = self.constraints.insert(node, earlier),
                Change::Enforced(literal) => _ = self.enforced.remove(&literal),
            }
        }
        false
    }

    /// Attempts some of the `alternatives` in random order, until one succeeds.
    pub(super) fn attempt_any<T>(
        &mut self,
        mut alternatives: Vec<T>,
        mut choose: impl FnMut(&mut Self, T) -> bool,
    ) -> bool {
        alternatives.shuffle(&mut self.state.rng);
        alternatives
            .into_iter()
            .take(MAX_ALTERNATIVES)
            .any(|alternative| self.attempt(|search| choose(search, alternative)))
    }

    pub(super) fn set_value(&mut self, node: NodeId, value: Value) {
        self.trail.push(Change::Value(node, self.assignment.values.insert(node, value)));
        self.state.version += 1;
    }

    pub(super) fn toggle_presence(&mut self, field: InputId) {
        self.assignment.toggle_presence(field);
        self.trail.push(Change::Presence(field));
        self.state.version += 1;
    }

    pub(super) fn enforce_literal(&mut self, goal: Lit) -> bool {
        // The tests that leave no choice come first, so that the choices can respect them.
        let (mut stack, mut disjunctions) = (vec![goal], Vec::new());
        while let Some(literal) = stack.pop() {
            if self.enforced.contains(&!literal) {
                return false;
            } else if !self.enforced.insert(literal) {
                continue;
            }
            self.trail.push(Change::Enforced(literal));
            let graph = self.graph;
            match graph.get_formula(literal) {
                Formula::And(conjuncts) if literal.is_positive() => {
                    stack.extend(conjuncts.iter().rev())
                }
                Formula::And(conjuncts) => disjunctions.push(conjuncts),
                atom if self.enforce_atom(atom, literal) => {}
                _ => return false,
            }
        }
        disjunctions.into_iter().all(|conjuncts| self.falsify_one(conjuncts))
    }

    fn falsify_one(&mut self, conjuncts: &[Lit]) -> bool {
        let mut alternatives = Vec::from_iter(
            conjuncts.iter().copied().filter(|conjunct| !self.enforced.contains(conjunct)),
        );
        if alternatives.iter().any(|&conjunct| self.enforced.contains(&!conjunct)) {
            return true;
        }
        let false_index = alternatives
            .iter()
            .position(|&conjunct| self.evaluate_literal(conjunct) == Some(false));
        let enforce_negation = |search: &mut Self, conjunct: Lit| search.enforce_literal(!conjunct);
        false_index
            .map(|index| alternatives.swap_remove(index))
            .is_some_and(|conjunct| self.attempt(|search| enforce_negation(search, conjunct)))
            || self.attempt_any(alternatives, enforce_negation)
    }

    fn enforce_atom(&mut self, atom: &Formula, literal: Lit) -> bool {
        let expected = literal.is_positive();
        match *atom {
            Formula::AtLeast(node, bound) => {
                self.constrain_node(node, &[Constraint::AtLeast(bound, expected)])
            }
            Formula::Equal(node, constant)
                if let Some(value) = self.graph.as_constant(constant) =>
            {
                self.constrain_node(node, &[Constraint::Equal(value.clone(), expected)])
            }
            Formula::TextTest(test, text, operand)
                if let Some(operand) = self.find_value(operand)
                    && self.graph.as_constant(text).is_none() =>
            {
                self.constrain_node(text, &[Constraint::Text(test, operand, expected)])
            }
            _ if self.evaluate_literal(literal) != Some(false) => true,
            Formula::TextTest(test, text, operand) => {
                self.find_value(text).is_some_and(|text| match test {
                    Test::Less => self.constrain_node(
                        operand,
                        &[
                            Constraint::Text(test, text.clone(), !expected),
                            Constraint::Equal(text, false),
                        ],
                    ),
                    _ => self.constrain_node(operand, &[Constraint::Equal(text, expected)]),
                })
            }
            Formula::Equal(left, right) if expected => {
                self.attempt_any(vec![(left, right), (right, left)], |search, (node, other)| {
                    search.find_value(other).is_some_and(|value| {
                        search.constrain_node(node, &Constraint::list_for_value(value))
                    })
                })
            }
            Formula::Equal(left, right) => self.separate_nodes(left, right),
            Formula::IsDefined(node) if expected => self.constrain_node(node, &[]),
            Formula::IsDefined(node) => self.make_undefined(node),
            Formula::IsPresent(field) => {
                self.toggle_presence(field);
                true
            }
            Formula::And(_) | Formula::Unknown(..) | Formula::Marker(_) => false,
        }
    }

    /// Gives `node` some other value, without requiring it to keep that.
    pub(super) fn perturb_node(&mut self, node: NodeId) -> bool {
        let Some(value) = self.find_value(node) else { return self.constrain_node(node, &[]) };
        let Some(number) = to_number(&value) else {
            return self.invert_node(node, &[Constraint::Equal(value, false)]);
        };
        let exponent_count =
            if matches!(self.graph.get_node(node), Node::Length(_)) { 1 } else { 5 };
        let distance = Value::from(10_i64.pow(self.state.rng.random_range(0..exponent_count)) - 1);
        self.attempt_any(vec![true, false], |search, is_raised| {
            let limit = Value::from_number(number)
                .apply(if is_raised { Function::Add } else { Function::Subtract }, &distance);
            let number = limit.and_then(|limit| limit.as_number()).unwrap_or(number);
            search.invert_node(
                node,
                &[Constraint::AtLeast(Bound { number, is_strict: is_raised }, is_raised)],
            )
        })
    }

    fn have_different_values(&mut self, left: NodeId, right: NodeId) -> bool {
        self.find_value(left).zip(self.find_value(right)).is_some_and(|(left, right)| left != right)
    }

    /// Makes the values of two terms differ. They are usually two versions of one term, so it looks for the part in
    /// which they differ, and then for an input on which that part matters.
    fn separate_nodes(&mut self, left: NodeId, right: NodeId) -> bool {
        if left == right || self.have_different_values(left, right) {
            return left != right;
        }
        let graph = self.graph;
        let is_separated = match (graph.get_node(left), graph.get_node(right)) {
            (Node::Lookup(table, keys), Node::Lookup(other, _)) if table != other => {
                let other_rows = &graph.get_table(*other).rows;
                let changed_rows = graph
                    .get_table(*table)
                    .rows
                    .iter()
                    .filter(|row| other_rows.binary_search(row).is_err());
                self.attempt_any(changed_rows.collect(), |search, row| search.select_row(row, keys))
            }
            (Node::Cases(cases), other) | (other, Node::Cases(cases)) => {
                let other_node =
                    if matches!(graph.get_node(left), Node::Cases(_)) { right } else { left };
                let is_shared = |case: &(Lit, NodeId)| matches!(other, Node::Cases(others) if others.binary_search_by_key(&case.1, |other| other.1).is_ok_and(|index| others[index] == *case));
                self.attempt_any(
                    cases.iter().filter(|case| !is_shared(case)).collect(),
                    |search, &(guard, case)| {
                        search.enforce_literal(guard) && {
                            let selected = search.find_selected_case(other_node);
                            search.separate_nodes(case, selected)
                        }
                    },
                )
            }
            (Node::Apply(..), Node::Apply(..))
            | (Node::Lookup(..), Node::Lookup(..))
            | (Node::Extract(_), Node::Extract(_)) => {
                let pairs = self
                    .list_operands(left)
                    .into_iter()
                    .zip(self.list_operands(right))
                    .filter(|(left, right)| left != right);
                self.attempt_any(pairs.collect(), |search, (left, right)| {
                    search.separate_nodes(left, right)
                })
            }
            _ => false,
        };
        is_separated && self.have_different_values(left, right)
            || self.attempt_any(vec![left, right, left, right], |search, node| {
                search.perturb_node(node) && search.have_different_values(left, right)
            })
    }

    /// The case of `node` that the input selects, or else `node` itself.
    pub(super) fn find_selected_case(&mut self, node: NodeId) -> NodeId {
        let Node::Cases(cases) = self.graph.get_node(node) else { return node };
        cases
            .iter()
            .find(|case| self.evaluate_literal(case.0) == Some(true))
            .map_or(node, |case| case.1)
    }
}
