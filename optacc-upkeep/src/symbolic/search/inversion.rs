//! Changes the input so that a term meets some constraints, by following that term down to a field.

use std::cmp::Ordering;

use optacc_runtime::{Function, Number, Test, Type, Value};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Search;
use super::constraint::{Constraint, find_bounds, merge_constraints};
use super::evaluate::Evaluation;
use super::repair::{Change, MAX_ALTERNATIVES};
use super::texts::{compose_texts, generate_matching_texts};
use crate::symbolic::graph::{
    Bound, LookupRow, MAX_LIST_LENGTH, Node, NodeId, from_number, to_number,
};

/// An operand is moved by up to 2 to this power steps.
const MAX_STEP_EXPONENT: u32 = 50;
/// Arithmetic is solved by making a list up to this long, since checking an example may take cubic time in its lists.
const MAX_SOLVED_LENGTH: i64 = 40;
const MAX_ORDINARY_LENGTH: i64 = 8;

impl Search<'_> {
    /// Requires `node` to meet `constraints` for the rest of the repair.
    pub(super) fn constrain_node(&mut self, node: NodeId, constraints: &[Constraint]) -> bool {
        let is_met = match self.evaluate_node(node) {
            Evaluation::Value(value) => self.meets_constraints(&value, constraints),
            evaluation => evaluation == Evaluation::Unknown,
        };
        let result = is_met || self.invert_node(node, constraints);
        let earlier = self.constraints.entry(node).or_default();
        let merged = merge_constraints(earlier, constraints);
        self.trail.push(Change::Constraints(node, std::mem::replace(earlier, merged)));
        result
    }

    /// Changes the input so that `node` meets `constraints`, and those that it already has.
    pub(super) fn invert_node(&mut self, node: NodeId, constraints: &[Constraint]) -> bool {
        let (graph, constraints) = (
            self.graph,
            &merge_constraints(constraints, self.constraints.get(&node).map_or(&[], Vec::as_slice)),
        );
        if let [Some(low), Some(high)] = find_bounds(constraints)
            && low >= high
        {
            return false;
        }
        match *graph.get_node(node) {
            Node::Constant(_) | Node::Opaque(_) => false,
            Node::Input(_) | Node::Length(_) => self
                .choose_value(node, constraints)
                .map(|value| self.set_value(node, value))
                .is_some(),
            Node::Cases(ref cases) => {
                let selected = self.find_selected_case(node);
                let is_possible = |case: &(_, NodeId)| {
                    graph
                        .as_constant(case.1)
                        .is_none_or(|value| self.meets_constraints(value, constraints))
                };
                let (current, others): (Vec<_>, Vec<_>) =
                    cases.iter().copied().filter(is_possible).partition(|case| case.1 == selected);
                let select_case = |search: &mut Self, (guard, case)| {
                    search.enforce_literal(guard) && search.constrain_node(case, constraints)
                };
                self.attempt_any(current, select_case) || self.attempt_any(others, select_case)
            }
            Node::Lookup(table, ref keys) => {
                let rows = &graph.get_table(table).rows;
                let (before, after) = rows.split_at(self.state.rng.random_range(0..rows.len()));
                let suitable = after
                    .iter()
                    .chain(before)
                    .filter(|row| self.meets_constraints(&row.value, constraints));
                self.attempt_any(suitable.take(MAX_ALTERNATIVES).collect(), |search, row| {
                    search.select_row(row, keys)
                })
            }
            Node::Tail { generic_item, filter, .. } => {
                let has_tail =
                    [Constraint::AtLeast(Bound::exclusive((MAX_LIST_LENGTH as i64).into()), true)];
                let length = graph.inputs.find_list_length(generic_item).unwrap_or_default();
                self.attempt(|search| {
                    search.enforce_literal(!filter) && search.has_suitable_value(node, constraints)
                }) || self.attempt(|search| {
                    search.enforce_literal(filter)
                        && search.constrain_node(length, &has_tail)
                        && (search.has_suitable_value(node, constraints)
                            || search.invert_operands(node, constraints))
                })
            }
            Node::Apply(Function::Min | Function::Max, operands) => {
                self.invert_operands(node, constraints)
                    || self.attempt(|search| {
                        operands.iter().all(|&operand| search.constrain_node(operand, constraints))
                    })
            }
            Node::Apply(..) | Node::Extract(_) | Node::Sum(_) => {
                // One operand may hide the effect of the others, as a factor of 0 does.
                self.invert_operands(node, constraints)
                    || self.attempt_any(self.list_variable_operands(node), |search, index| {
                        search.perturb_node(search.list_operands(node)[index])
                            && (search.has_suitable_value(node, constraints)
                                || search.invert_operands(node, constraints))
                    })
            }
        }
    }

    fn has_suitable_value(&mut self, node: NodeId, constraints: &[Constraint]) -> bool {
        self.find_value(node).is_some_and(|value| self.meets_constraints(&value, constraints))
    }

    fn list_variable_operands(&self, node: NodeId) -> Vec<usize> {
        let operands = self.list_operands(node);
        (0..operands.len())
            .filter(|&index| self.graph.as_constant(operands[index]).is_none())
            .collect()
    }

    /// Changes one operand of `node`, so that it meets `constraints` with the others as they are.
    fn invert_operands(&mut self, node: NodeId, constraints: &[Constraint]) -> bool {
        let operands = self.list_operands(node);
        let mut values = Vec::new();
        for &operand in &operands {
            let value = self
                .find_value(operand)
                .or_else(|| self.constrain_node(operand, &[]).then(|| self.find_value(operand))?);
            let Some(value) = value else { return false };
            values.push(value);
        }
        let mut indexes = self.list_variable_operands(node);
        // The innermost field that has no constraint yet is the least likely to break another test.
        let find_free_depth = |operand: NodeId| {
            let input = self
                .graph
                .as_input(operand)
                .filter(|_| self.constraints.get(&operand).is_none_or(Vec::is_empty))?;
            Some(self.graph.inputs.iter_ancestors(input).count())
        };
        let depths = indexes
            .iter()
            .enumerate()
            .filter_map(|(position, &index)| Some((find_free_depth(operands[index])?, position)));
        let free_index = depths.max().map(|(_, position)| position);
        let invert = |search: &mut Self, index: usize| {
            let required = match values[index].as_str() {
                Some(_) => search.solve_for_text(node, &values, index, constraints),
                None => search.solve_for_number(node, &values, index, constraints),
            };

            required
                .filter(|required| search.is_plausible(operands[index], required))
                .is_some_and(|required| search.constrain_node(operands[index], &required))
        };
        free_index
            .map(|position| indexes.remove(position))
            .is_some_and(|index| self.attempt(|search| invert(search, index)))
            || self.attempt_any(indexes, invert)
    }

    /// Whether arithmetic may be solved by giving `operand` the `constraints`.
    fn is_plausible(&self, operand: NodeId, constraints: &[Constraint]) -> bool {
        let [low, high] = find_bounds(constraints);
        let max_length =
            if self.prefers_ordinary_values { MAX_ORDINARY_LENGTH } else { MAX_SOLVED_LENGTH };
        match self.graph.get_node(operand) {
            Node::Length(_) => low.is_none_or(|low| low.is_reached_by(max_length.into())),
            Node::Input(_) if self.prefers_ordinary_values => {
                high.is_none_or(|high| high > Bound::inclusive(0.into()))
            }
            _ => true,
        }
    }

    /// The constraints on the text operand at `index`, under which `node` meets `constraints`.
    fn solve_for_text(
        &mut self,
        node: NodeId,
        values: &[Value],
        index: usize,
        constraints: &[Constraint],
    ) -> Option<Vec<Constraint>> {
        let mut candidates = compose_texts(constraints);
        let numbers = find_bounds(constraints)
            .into_iter()
            .flatten()
            .map(|bound| Value::from_number(bound.number));
        for number in numbers
            .chain([1.into()])
            .flat_map(|number| [-1, 0, 1].map(|offset| number.apply(Function::Add, &offset.into())))
            .flatten()
        {
            let length = number.as_i64().filter(|length| (0..1000).contains(length)).unwrap_or(0);
            candidates.extend([number.to_string().into(), "a".repeat(length as usize).into()]);
        }
        if let (Node::Extract(_), [_, pattern, _]) = (self.graph.get_node(node), values) {
            // A match of the pattern, with the text that must be extracted in place of what its group has.
            let required = candidates[0].as_str().unwrap_or_default().to_owned();
            for sample in generate_matching_texts(pattern) {
                let extracted =
                    self.apply_node(node, &[std::slice::from_ref(&sample), &values[1..]].concat());
                let replaced = sample
                    .as_str()
                    .zip(extracted.as_ref().and_then(Value::as_str))
                    .map(|(sample, extracted)| sample.replacen(extracted, &required, 1));
                candidates.extend(replaced.map(Value::from).into_iter().chain([sample]));
            }
        }
        let mut values = values.to_vec();
        let is_suitable = |candidate: &Value| {
            values[index] = candidate.clone();
            self.apply_node(node, &values)
                .is_some_and(|result| self.meets_constraints(&result, constraints))
        };
        candidates.into_iter().find(is_suitable).map(Constraint::list_for_value)
    }

    /// The constraints on the numeric operand at `index`, under which `node` meets `constraints`. They are found by
    /// bisection, so the result is the closest one only if `node` is monotonic in that operand.
    fn solve_for_number(
        &mut self,
        node: NodeId,
        values: &[Value],
        index: usize,
        constraints: &[Constraint],
    ) -> Option<Vec<Constraint>> {
        let operand = self.list_operands(node)[index];
        let is_whole = matches!(self.get_value_type(operand), Some(Type::Integer | Type::Date));
        let (value_type, [low, high]) = (
            values[index].infer_type().map(|inferred| inferred.widest_type()),
            find_bounds(constraints),
        );
        let (start, mut values) = (
            to_number(&values[index])?.apply_function(Function::Floor, 0.into()).ok()?,
            values.to_vec(),
        );
        for step in ["1", "0.01", "0.000001"]
            .into_iter()
            .take(if is_whole { 1 } else { 3 })
            .filter_map(Number::parse)
        {
            let get_number = |count: i64| {
                start
                    .apply_function(
                        Function::Add,
                        step.apply_function(Function::Multiply, count.into()).ok()?,
                    )
                    .ok()
            };
            let mut compare = |count: i64| {
                values[index] = from_number(get_number(count)?, value_type.as_ref())?;
                let result = self.apply_node(node, &values)?;
                let is_too_low = low
                    .zip(to_number(&result))
                    .is_some_and(|(low, number)| !low.is_reached_by(number));
                Some(if self.meets_constraints(&result, constraints) {
                    Ordering::Equal
                } else if is_too_low {
                    Ordering::Less
                } else {
                    Ordering::Greater
                })
            };
            let initial = compare(0).filter(|ordering| ordering.is_ne());
            let mut counts = [0].into_iter().chain(
                (0..=MAX_STEP_EXPONENT).flat_map(|exponent| [1 << exponent, -1 << exponent]),
            );
            let mut far: i64 = counts
                .find(|&count| compare(count).is_some_and(|ordering| Some(ordering) != initial))?;
            let mut near = far / 2;
            while (far - near).abs() > 1 {
                let middle = near + (far - near) / 2;
                if compare(middle).is_some_and(|ordering| Some(ordering) != initial) {
                    far = middle
                } else {
                    near = middle
                }
            }
            if compare(far) == Some(Ordering::Equal) {
                let number = get_number(far)?;
                let is_open_ended = far != 0
                    && compare(2 * far) == Some(Ordering::Equal)
                    && low.is_some() != high.is_some();
                let ends = Constraint::list_for_value(Value::from_number(number));
                return Some(if is_open_ended {
                    vec![ends[usize::from(far < 0)].clone()]
                } else {
                    ends
                });
            }
        }
        None
    }

    pub(super) fn select_row(&mut self, row: &LookupRow, keys: &[NodeId]) -> bool {
        let range = Vec::from_iter(
            row.range
                .iter()
                .zip([true, false])
                .filter_map(|(bound, expected)| Some(Constraint::AtLeast((*bound)?, expected))),
        );
        let mut requirements =
            row.keys.iter().cloned().map(Constraint::list_for_value).chain([range]).zip(keys);
        requirements.all(|(constraints, &key)| self.constrain_node(key, &constraints))
    }

    /// Changes the input so that a lookup has no row, or a partial function has no result.
    pub(super) fn make_undefined(&mut self, node: NodeId) -> bool {
        let (graph, operands) = (self.graph, self.list_operands(node));
        let mut alternatives = Vec::from_iter(operands.iter().map(|&operand| (operand, None)));
        match graph.get_node(node) {
            Node::Lookup(table, keys) => {
                // Just outside the range of the first row, of the last, and of another.
                let rows = &graph.get_table(*table).rows;
                for (row, end) in
                    [(rows.first(), 0), (rows.last(), 1), (rows.choose(&mut self.state.rng), 1)]
                {
                    let constraint = row
                        .and_then(|row| row.range[end])
                        .map(|bound| Constraint::AtLeast(bound, end == 1));
                    alternatives.extend(
                        constraint.map(|constraint| (keys[keys.len() - 1], Some(constraint))),
                    );
                }
            }
            Node::Extract([text, pattern, _]) => {
                alternatives =
                    Vec::from_iter(self.find_value(*pattern).map(|pattern| {
                        (*text, Some(Constraint::Text(Test::Matches, pattern, false)))
                    }))
            }
            _ => {}
        }
        self.attempt_any(alternatives, |search, (operand, constraint)| {
            let is_changed = match constraint {
                Some(constraint) => search.constrain_node(operand, &[constraint]),
                None => search.perturb_node(operand),
            };
            is_changed && search.evaluate_node(node) == Evaluation::Undefined
        })
    }
}
