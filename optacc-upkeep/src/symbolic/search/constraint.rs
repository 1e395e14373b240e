//! Requirements on the value of one term, and the choice of a value that meets them.

use optacc_runtime::{Function, Number, Test, Type, Value};

use super::Search;
use super::assignment::get_default_value;
use super::texts::compose_texts;
use crate::symbolic::graph::{Bound, Node, NodeId, from_number, to_number};

/// No example has a longer list than this.
const MAX_EXAMPLE_LENGTH: i64 = 2000;

/// A test, and the result that it must have.
#[derive(Clone, PartialEq)]
pub enum Constraint {
    AtLeast(Bound, bool),
    Equal(Value, bool),
    Text(Test, Value, bool),
}

impl Constraint {
    /// The constraints that only `value` meets.
    pub fn list_for_value(value: Value) -> Vec<Self> {
        match to_number(&value) {
            Some(number) => vec![
                Self::AtLeast(Bound::inclusive(number), true),
                Self::AtLeast(Bound::exclusive(number), false),
            ],
            None => vec![Self::Equal(value, true)],
        }
    }
}

/// The greatest bound that a number must reach, and the least that it must not.
pub fn find_bounds(constraints: &[Constraint]) -> [Option<Bound>; 2] {
    let select = |is_reached| {
        constraints.iter().filter_map(move |constraint| match *constraint {
            Constraint::AtLeast(bound, expected) if expected == is_reached => Some(bound),
            _ => None,
        })
    };
    [select(true).max(), select(false).min()]
}

/// Both sets of constraints, with only the tightest bound on each side, and no duplicates.
pub fn merge_constraints(first: &[Constraint], second: &[Constraint]) -> Vec<Constraint> {
    let mut merged = [first, second].concat();
    let bounds = find_bounds(&merged).into_iter().zip([true, false]);
    let mut position = 0;
    merged.retain(|constraint| {
        position += 1;
        !matches!(constraint, Constraint::AtLeast(..))
            && (position <= first.len() || !first.contains(constraint))
    });
    merged
        .extend(bounds.filter_map(|(bound, expected)| Some(Constraint::AtLeast(bound?, expected))));
    merged
}

/// Numbers at or near `bound` that are above it, or below it unless `is_above`. The closest plain one is first.
fn list_numbers_near(bound: Bound, is_above: bool) -> Vec<Number> {
    let apply = |function, left: Number, right: Number| left.apply_function(function, right).ok();
    let steps =
        ["1", "0.1", "0.01", "0.000001", "0.000000001"].into_iter().filter_map(Number::parse);
    let steps = steps.chain(
        apply(Function::Abs, bound.number, 0.into())
            .and_then(|size| apply(Function::Divide, size, 2.into())),
    );
    let stepped = steps.filter_map(|step| {
        apply(if is_above { Function::Add } else { Function::Subtract }, bound.number, step)
    });
    let rounded =
        apply(if is_above { Function::Ceil } else { Function::Floor }, bound.number, 0.into());
    [bound.number].into_iter().chain(rounded).chain(stepped).collect()
}

impl Search<'_> {
    pub(super) fn meets_constraints(&self, value: &Value, constraints: &[Constraint]) -> bool {
        constraints.iter().all(|constraint| match constraint {
            Constraint::AtLeast(bound, expected) => {
                to_number(value).is_some_and(|number| bound.is_reached_by(number)) == *expected
            }
            Constraint::Equal(other, expected) => (value == other) == *expected,
            Constraint::Text(test, operand, expected) => {
                self.test_text(*test, value, operand) == *expected
            }
        })
    }

    /// Whether the field, the item or the length at `node` may be `value`.
    pub(super) fn is_allowed(&self, node: NodeId, value: &Value) -> bool {
        match *self.graph.get_node(node) {
            Node::Input(input) => {
                let part = &self.graph.inputs[input];
                part.declared_type
                    .as_ref()
                    .is_none_or(|declared| declared.find_type_error(value).is_none())
                    && part.range.as_ref().is_none_or(|range| range.contains(value))
            }
            _ => value.as_i64().is_some_and(|length| (0..=MAX_EXAMPLE_LENGTH).contains(&length)),
        }
    }

    /// The type of the values that the search gives `node`.
    pub(super) fn get_value_type(&self, node: NodeId) -> Option<&Type> {
        self.graph
            .as_input(node)
            .map_or_else(|| self.graph.get_type(node), |input| self.graph.inputs[input].get_type())
    }

    /// A value for the field, the item or the length at `node` that meets `constraints`, and is near its current one.
    pub(super) fn choose_value(&self, node: NodeId, constraints: &[Constraint]) -> Option<Value> {
        let (value_type, current) =
            (self.get_value_type(node), self.assignment.get_value(self.graph, node));
        let [low, high] = find_bounds(constraints);
        let is_too_low = low
            .is_some_and(|low| to_number(&current).is_none_or(|number| !low.is_reached_by(number)));
        let ends = [(low, true), (high, false)];
        let mut numbers = Vec::from_iter(
            [ends[usize::from(!is_too_low)], ends[usize::from(is_too_low)]].into_iter().flat_map(
                |(bound, is_above)| {
                    bound.map_or(Vec::new(), |bound| list_numbers_near(bound, is_above))
                },
            ),
        );
        let midpoint = low
            .zip(high)
            .and_then(|(low, high)| low.number.apply_function(Function::Add, high.number).ok());
        numbers
            .extend(midpoint.and_then(|sum| sum.apply_function(Function::Divide, 2.into()).ok()));
        let numeric_type = value_type
            .filter(|known| matches!(known, Type::Integer | Type::Date | Type::Timestamp));
        let choices = value_type
            .and_then(Type::choices)
            .into_iter()
            .flat_map(|choices| choices.iter().map(|choice| choice.as_str().into()));
        let mut candidates = numbers
            .into_iter()
            .filter_map(|number| from_number(number, numeric_type))
            .chain(choices)
            .chain([get_default_value(value_type, None)]);
        let is_suitable = |value: &Value| {
            self.is_allowed(node, value) && self.meets_constraints(value, constraints)
        };
        let required = constraints.iter().find_map(|constraint| {
            if let Constraint::Equal(value, true) = constraint { Some(value.clone()) } else { None }
        });
        match required {
            Some(value) => Some(value).filter(is_suitable),
            None => candidates
                .find(is_suitable)
                .or_else(|| compose_texts(constraints).into_iter().find(is_suitable)),
        }
    }
}
