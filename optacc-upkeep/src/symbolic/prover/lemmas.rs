//! The clauses that relate an atom to other atoms.

use std::collections::BTreeMap;
use std::rc::Rc;

use optacc_runtime::{Function, Map, Number, Test, Type, Value};

use super::Prover;
use crate::symbolic::graph::{
    Bound, Formula, Graph, GrowingDisjunction, InputId, Lit, Node, NodeId, TRUE, divide_exactly,
    to_number,
};

/// The searches in one text are related to each other, and to its possible constants, up to this many of each.
const MAX_RELATED_TEXT_TESTS: usize = 128;

type Cases = Rc<[(Lit, NodeId)]>;

/// The atoms that are loaded, by the term that they test.
#[derive(Default)]
pub struct LoadedAtoms {
    thresholds: Map<NodeId, BTreeMap<Bound, Lit>>,
    /// Whether the term equals one of the constants so far.
    has_constant: Map<NodeId, GrowingDisjunction>,
    /// Each test of a term against a text: equality if it has no `Test`.
    text_tests: Map<NodeId, Vec<(Option<Test>, NodeId, Lit)>>,
    cases: Map<NodeId, Option<Cases>>,
    /// For each generic item, the filters that a search of its tail has, each with whether some item passes it.
    pub tail_searches: Vec<(InputId, Lit, Lit)>,
}

impl LoadedAtoms {
    pub fn find_cases(&self, node: NodeId) -> Option<&Cases> {
        self.cases.get(&node)?.as_ref()
    }
}

impl Prover {
    pub(super) fn add_lemmas(&mut self, graph: &mut Graph, atom: Lit) {
        match *graph.get_formula(atom) {
            Formula::Marker(_) => self.add_clause([atom]),
            Formula::AtLeast(node, bound) => {
                self.order_threshold(graph, atom, node, bound);
                self.define_threshold(graph, atom, node, bound);
            }
            Formula::Equal(node, constant) if graph.as_constant(constant).is_some() => {
                let has_other_constant =
                    self.atoms.has_constant.entry(node).or_default().to_literal(graph);
                self.add_clause([!atom, !has_other_constant]);
                self.atoms.has_constant.entry(node).or_default().push(atom, graph);
                self.relate_text_test(graph, atom, node, None, constant);
                self.split_cases(graph, atom, node, true, |graph, case| {
                    Some(graph.add_equality(case, constant))
                });
            }
            Formula::Equal(left, right) => self.define_equality(graph, atom, left, right),
            Formula::TextTest(test, text, operand) => {
                self.relate_text_test(graph, atom, text, Some(test), operand);
                self.split_cases(graph, atom, text, false, |graph, case| {
                    Some(graph.add_text_test(test, case, operand))
                });
            }
            Formula::IsDefined(node) if matches!(graph.get_node(node), Node::Lookup(..)) => {
                let rows = self.load_cases(graph, node).unwrap_or_default();
                let has_row = graph.add_or(rows.iter().map(|row| row.0));
                self.add_equivalence(TRUE, atom, has_row);
            }
            Formula::And(_)
            | Formula::IsPresent(_)
            | Formula::IsDefined(_)
            | Formula::Unknown(..) => {}
        }
    }

    /// The cases of `node`. The first call requires it to equal each constant among them where that is selected.
    fn load_cases(&mut self, graph: &mut Graph, node: NodeId) -> Option<Cases> {
        if let Some(cached) = self.atoms.cases.get(&node) {
            return cached.clone();
        }
        let cases = graph.list_cases(node).map(Cases::from);
        self.atoms.cases.insert(node, cases.clone());
        for &(guard, case) in cases.iter().flat_map(|cases| &cases[..]) {
            self.load_literal(guard);
            if graph.as_constant(case).is_some() {
                let is_equal = graph.add_equality(node, case);
                self.add_clause([!guard, is_equal]);
            }
        }
        if let (Node::Input(_), Some(choices)) = (graph.get_node(node), &cases) {
            self.add_clause(choices.iter().map(|choice| choice.0));
        }
        cases
    }

    /// Defines `atom` by the result of `test` on each case of `node`. Returns whether `node` has cases.
    /// If it `skips_constants`, the lemmas of [`Prover::load_cases`] must decide `atom` for those.
    fn split_cases(
        &mut self,
        graph: &mut Graph,
        atom: Lit,
        node: NodeId,
        skips_constants: bool,
        test: impl Fn(&mut Graph, NodeId) -> Option<Lit>,
    ) -> bool {
        let Some(cases) = self.load_cases(graph, node) else { return false };
        if skips_constants && matches!(graph.get_node(node), Node::Lookup(..)) {
            return true;
        }
        for &(guard, case) in &cases[..] {
            let is_constant = graph.as_constant(case).is_some();
            if is_constant && skips_constants || self.remaining_splits == 0 {
                continue;
            }
            self.remaining_splits -= usize::from(
                !is_constant || matches!(graph.get_formula(atom), Formula::AtLeast(..)),
            );
            if let Some(result) = test(graph, case) {
                self.add_equivalence(guard, atom, result);
            }
        }
        true
    }

    /// Relates a threshold to the neighbouring ones on `node`, and to its interval.
    fn order_threshold(&mut self, graph: &mut Graph, atom: Lit, node: NodeId, bound: Bound) {
        let thresholds = self.atoms.thresholds.entry(node).or_default();
        let lower = thresholds.range(..bound).next_back().map(|(_, &lower)| [!atom, lower]);
        let higher = thresholds.range(bound..).next().map(|(_, &higher)| [!higher, atom]);
        thresholds.insert(bound, atom);
        lower.into_iter().chain(higher).for_each(|clause| self.add_clause(clause));

        let interval = graph.get_interval(node);
        let range = graph.as_input(node).and_then(|input| graph.inputs[input].range.as_ref());
        let excluded_end = range
            .filter(|range| !range.includes_high)
            .and_then(|range| to_number(range.high.as_ref()?));
        let is_beyond_integers = graph.as_input(node).is_some()
            && graph.get_type(node) == Some(&Type::Integer)
            && !bound.is_reached_by(i64::MAX.into());
        if interval.low.is_some_and(|low| bound.is_reached_by(low)) {
            self.add_clause([atom]);
        } else if interval.high.is_some_and(|high| !bound.is_reached_by(high))
            || excluded_end.is_some_and(|end| end <= bound.number)
            || is_beyond_integers
        {
            self.add_clause([!atom]);
        }
    }

    fn define_threshold(&mut self, graph: &mut Graph, atom: Lit, node: NodeId, bound: Bound) {
        let definition = match graph.get_node(node).clone() {
            Node::Apply(function @ (Function::Min | Function::Max), operands) => {
                let tests = operands.map(|operand| graph.add_threshold(operand, bound));
                Some(if function == Function::Min {
                    graph.add_and(tests)
                } else {
                    graph.add_or(tests)
                })
            }
            Node::Apply(
                function @ (Function::Floor | Function::Ceil | Function::Round),
                [operand, places],
            ) => {
                let places = graph.as_constant(places).and_then(|places| places.as_number());
                invert_rounding(function, places, bound)
                    .map(|bound| graph.add_threshold(operand, bound))
            }
            Node::Tail {
                combine: function @ (Function::Min | Function::Max),
                generic_item,
                filter,
                item,
            } => {
                let is_maximum = function == Function::Max;
                let is_witness = graph.add_threshold(item, bound).with_sign(is_maximum);
                let filter = graph.add_and([filter, is_witness]);
                Some(graph.add_tail_search(generic_item, filter).with_sign(is_maximum))
            }
            Node::Tail { generic_item, filter, .. } => {
                let is_search = node == graph.add_tail_count(generic_item, filter)
                    && bound == Bound::inclusive(1.into());
                self.atoms.tail_searches.extend(is_search.then_some((generic_item, filter, atom)));
                None
            }
            Node::Apply(Function::Divide, [dividend, divisor])
                if let Some(scaled) = scale_bound(bound, graph.as_constant(divisor)) =>
            {
                Some(graph.add_threshold(dividend, scaled))
            }
            Node::Sum(addends) => {
                // The cases of one addend are enough, since each gives a sum with one such addend fewer.
                (0..addends.len()).any(|index| {
                    self.split_cases(graph, atom, addends[index].0, false, |graph, case| {
                        let mut addends = addends.clone();
                        addends[index].0 = case;
                        graph.add_sum_test(&addends, bound)
                    })
                });
                None
            }
            _ => {
                self.split_cases(graph, atom, node, true, |graph, case| {
                    Some(graph.add_threshold(case, bound))
                });
                None
            }
        };
        definition.into_iter().for_each(|definition| self.add_equivalence(TRUE, atom, definition));
    }

    fn define_equality(&mut self, graph: &mut Graph, atom: Lit, left: NodeId, right: NodeId) {
        let is_same_function = match (graph.get_node(left), graph.get_node(right)) {
            (Node::Apply(left, _), Node::Apply(right, _)) => left == right,
            (Node::Lookup(left, _), Node::Lookup(right, _)) => left == right,
            (Node::Extract(_), Node::Extract(_)) => true,
            _ => false,
        };
        if is_same_function {
            let [left_operands, right_operands] =
                [left, right].map(|side| graph.get_node(side).list_parts().0);
            let differences = left_operands
                .into_iter()
                .zip(right_operands)
                .map(|(left, right)| !graph.add_equality(left, right));
            self.add_clause(Vec::from_iter(differences.chain([atom])));
        }
        // Arithmetic is compared as a linear form, in which the common addends cancel.
        let is_split = [(left, right), (right, left)].into_iter().any(|(node, other)| {
            !matches!(graph.get_node(node), Node::Apply(Function::Add | Function::Subtract, _))
                && self.split_cases(graph, atom, node, false, |graph, case| {
                    Some(graph.add_equality(case, other))
                })
        });
        if !is_split && graph.may_be_numeric(left) && graph.may_be_numeric(right) {
            let is_equal = graph.add_numeric_equality(left, right);
            self.add_equivalence(TRUE, atom, is_equal);
        }
    }

    /// Adds what `atom`, a test of `text` against `operand`, implies for the other tests of `text` and vice versa.
    fn relate_text_test(
        &mut self,
        graph: &Graph,
        atom: Lit,
        text: NodeId,
        test: Option<Test>,
        operand: NodeId,
    ) {
        let get_text = |node| graph.as_constant(node).and_then(|value| value.as_str());
        let tests = self.atoms.text_tests.entry(text).or_default();
        if get_text(operand).is_none()
            || test == Some(Test::Matches)
            || tests.len() >= MAX_RELATED_TEXT_TESTS
        {
            return;
        }
        let (current, mut clauses) = ((test, operand, atom), Vec::new());
        for ((premise_test, premise_text, premise), (test, operand, conclusion)) in
            tests.iter().flat_map(|&other| [(current, other), (other, current)])
        {
            let (Some(test), Some(known), Some(operand)) =
                (test, get_text(premise_text), get_text(operand))
            else {
                continue;
            };
            let holds =
                if test == Test::Less { known < operand } else { test.search_text(known, operand) };
            let is_implied = match premise_test {
                None => true,
                Some(Test::Less) => holds && test == Test::Less,
                Some(premise_test) => holds && (test == premise_test || test == Test::Contains),
            };
            clauses.extend(is_implied.then_some([!premise, conclusion.with_sign(holds)]));
        }
        tests.push(current);
        clauses.into_iter().for_each(|clause| self.add_clause(clause));
    }
}

/// The bound that an operand reaches exactly if the result of rounding it with `function` reaches `bound`.
fn invert_rounding(function: Function, places: Option<Number>, bound: Bound) -> Option<Bound> {
    let apply = |function, left: Number, right| left.apply_function(function, right).ok();
    let scale = apply(Function::Pow, 10.into(), places?)?;
    let least = Bound { number: apply(Function::Multiply, bound.number, scale)?, ..bound }
        .find_least_integer()?;
    let (distance, is_strict) = match function {
        Function::Floor => (0.into(), false),
        Function::Ceil => (1.into(), true),
        _ => (apply(Function::Divide, 1.into(), 2.into())?, least <= 0.into()),
    };
    Some(Bound {
        number: apply(Function::Divide, apply(Function::Subtract, least, distance)?, scale)?,
        is_strict,
    })
}

/// The bound that a dividend reaches exactly if its quotient by a positive `divisor` reaches `bound`.
fn scale_bound(bound: Bound, divisor: Option<&Value>) -> Option<Bound> {
    let divisor = divisor?.as_number().filter(|&divisor| divisor > 0.into())?;
    let number = bound.number.apply_function(Function::Multiply, divisor).ok()?;
    (divide_exactly(number, divisor) == Some(bound.number)).then_some(Bound { number, ..bound })
}
