//! Makes examples look real. Each starts from a typical input, and returns to it wherever it can.

use super::repair::Change;
use crate::example::ExampleValue;
use optacc_runtime::{Function, OrderedMap, Value};

use super::constraint::Constraint;
use super::{Assignment, Search};
use crate::symbolic::graph::{Bound, Formula, InputId, Lit, Node, NodeId, Step};

/// Only the terms within this distance of the input are given typical values.
const MAX_TYPICAL_PATH_LENGTH: usize = 12;
/// A typical input is repaired for up to this many terms and goals.
const MAX_TYPICAL_REPAIRS: usize = 200;

/// The maximum number of items whose removal from an example is tried.
const MAX_ITEM_REMOVALS: usize = 24;

impl Search<'_> {
    /// Gives each top-level list one item, each term the median of the constants that it is compared with, and each
    /// lookup a middle row. It then tries to meet the `goals`.
    pub fn make_typical(&mut self, goals: &[Lit]) {
        let graph = self.graph;
        let is_typical = |node: NodeId| {
            graph.get_depths(node).generic == 0
                && graph.get_depths(node).path_length <= MAX_TYPICAL_PATH_LENGTH
                && self.reads_first_items(node)
        };
        let mut thresholds = OrderedMap::<NodeId, Vec<Bound>>::default();
        for formula in graph.formulas() {
            if let Formula::AtLeast(node, bound) = *formula
                && !matches!(
                    graph.get_node(node),
                    Node::Length(_) | Node::Cases(_) | Node::Lookup(..)
                )
            {
                thresholds.entry(node).or_default().push(bound);
            }
        }
        thresholds.retain(|&node, _| is_typical(node));
        let mut lookups = Vec::from_iter(
            NodeId::enumerate(graph.nodes())
                .filter(|&(node, lookup)| matches!(lookup, Node::Lookup(..)) && is_typical(node))
                .take(MAX_TYPICAL_REPAIRS),
        );
        lookups.sort_by_key(|&(node, _)| graph.get_depths(node).path_length);
        for &field in &graph.inputs[InputId::default()].children {
            graph.inputs[field]
                .length
                .into_iter()
                .for_each(|length| self.set_value(length, 1.into()));
        }
        self.start_repair();
        // The terms of one field come first, so that those of several leave it as it is.
        let (mut fields, computed): (Vec<_>, Vec<_>) =
            thresholds.into_iter().partition(|&(node, _)| graph.as_input(node).is_some());
        let make_median = |search: &mut Self, (node, mut bounds): (NodeId, Vec<Bound>)| {
            bounds.sort();
            // A single limit usually marks an exception, so a typical number is well below it.
            let (median, is_number) = (
                bounds[bounds.len() / 2].number,
                search.find_value(node).is_some_and(|value| value.as_number().is_some()),
            );
            let half = median
                .apply_function(Function::Quotient, 2.into())
                .ok()
                .filter(|&half| is_number && bounds.len() == 1 && half >= 50.into());
            let value = half
                .or(bounds[bounds.len() / 2]
                    .find_least_integer()
                    .filter(|_| median.as_integer().is_some()))
                .unwrap_or(median);
            search.reset_steps();
            let trail_length = search.trail.len();
            let is_length_change = |change: &Change| matches!(*change, Change::Value(node, _) if matches!(graph.get_node(node), Node::Length(_)));
            search.attempt(|search| {
                search.constrain_node(node, &Constraint::list_for_value(Value::from_number(value)))
                    && !search.trail[trail_length..].iter().any(is_length_change)
            });
        };
        fields.drain(..).for_each(|field| make_median(self, field));
        for (_, lookup) in lookups {
            if let Node::Lookup(table, keys) = lookup {
                let rows = &graph.get_table(*table).rows;
                self.reset_steps();
                self.attempt(|search| search.select_row(&rows[rows.len() / 2], keys));
            }
        }
        computed.into_iter().take(MAX_TYPICAL_REPAIRS).for_each(|term| make_median(self, term));
        self.repair(&goals[..goals.len().min(MAX_TYPICAL_REPAIRS)]);
    }

    /// Whether `node` reads no item of a list but the first, apart from in the guards of its cases.
    fn reads_first_items(&self, node: NodeId) -> bool {
        let inputs = &self.graph.inputs;
        match self.graph.get_node(node) {
            &Node::Input(input) => inputs
                .iter_ancestors(input)
                .all(|part| !matches!(inputs[part].parent, Some((_, Step::Item(1..))))),
            other => other
                .list_parts()
                .0
                .into_iter()
                .take(4)
                .all(|operand| self.reads_first_items(operand)),
        }
    }

    /// Returns each value to that of the `typical` input, or else rounds it or shortens its list, as long as the input
    /// `is_accepted`.
    pub fn simplify(
        &mut self,
        typical: &Assignment,
        is_accepted: &mut dyn FnMut(&mut Self) -> bool,
    ) {
        let graph = self.graph;
        let mut try_change = |search: &mut Self, change: &dyn Fn(&mut Self)| {
            search.start_repair();
            search.attempt(|search| {
                change(search);
                is_accepted(search)
            })
        };
        let mut fields = Vec::from_iter(
            self.assignment.present_fields.symmetric_difference(&typical.present_fields).copied(),
        );
        fields.sort();
        fields
            .into_iter()
            .for_each(|field| _ = try_change(self, &|search| search.toggle_presence(field)));

        let mut changed = Vec::from_iter(
            self.assignment
                .values
                .iter()
                .filter(|&(node, value)| typical.values.get(node) != Some(value))
                .map(|(&node, _)| node),
        );
        changed.sort_by_key(|&node| (graph.as_input(node).is_some(), node));
        for node in changed {
            let (value, mut candidates) =
                (self.assignment.get_value(graph, node), vec![typical.get_value(graph, node)]);
            match (graph.get_node(node), value.as_i64()) {
                (Node::Length(_), Some(length)) => {
                    let shorter = (1..length.min(12)).chain(
                        std::iter::successors(Some(16), |count| Some(count + count / 4))
                            .take_while(|&count| count < length),
                    );
                    candidates.extend(shorter.map(Value::from));
                }
                _ => {
                    candidates.extend(list_neighbours(&candidates[0], &value));
                    candidates.extend(list_round_numbers(&value))
                }
            }
            for candidate in candidates.into_iter().take_while(|candidate| *candidate != value) {
                if self.is_allowed(node, &candidate)
                    && try_change(self, &|search| search.set_value(node, candidate.clone()))
                {
                    break;
                }
            }
        }
        self.remove_items(is_accepted);
    }

    /// Removes each item of a list that has others, as long as the input `is_accepted`.
    fn remove_items(&mut self, is_accepted: &mut dyn FnMut(&mut Self) -> bool) {
        let mut index = 0;
        for _ in 0..MAX_ITEM_REMOVALS {
            let mut example = self.assignment.to_example(self.graph);
            if example
                .0
                .iter_mut()
                .try_fold(index, |index, (_, value)| remove_item(value, index))
                .is_some()
            {
                break;
            }
            let earlier = self.assignment.clone();
            self.set_assignment(Assignment::from_example(&example, self.graph));
            if !is_accepted(self) {
                self.set_assignment(earlier);
                index += 1;
            }
        }
    }
}

/// The numbers on each side of `value` that have two significant digits, and then three, and so on.
fn list_round_numbers(value: &Value) -> Vec<Value> {
    let Some(magnitude) = value
        .as_f64()
        .filter(|number| *number != 0.0)
        .map(|number| number.abs().log10().floor() as i64)
    else {
        return Vec::new();
    };
    let round = |places: i64| {
        let (nearest, unit) = (
            value.apply(Function::Round, &places.into())?,
            Value::from(10).apply(Function::Pow, &(-places).into())?,
        );
        let other = nearest
            .apply(if nearest < *value { Function::Add } else { Function::Subtract }, &unit)?;
        Some([nearest, other])
    };
    (1..6).filter_map(|digits| round(digits - magnitude)).flatten().collect()
}

/// The integers just beside `typical`, on the side of `value`. Empty unless `value` is many steps away.
fn list_neighbours(typical: &Value, value: &Value) -> Vec<Value> {
    let Some((start, end)) =
        typical.as_i64().zip(value.as_i64()).filter(|(start, end)| start.abs_diff(*end) > 10)
    else {
        return Vec::new();
    };
    (1..=3)
        .map(|distance| Value::from(if end > start { start + distance } else { start - distance }))
        .collect()
}

/// Removes the item at `index` among those in `value` whose lists have several. If there are fewer, returns the rest of `index`.
fn remove_item(value: &mut ExampleValue, index: usize) -> Option<usize> {
    match value {
        ExampleValue::List(items) => {
            let count = if items.len() > 1 { items.len() } else { 0 };
            if index < count {
                items.remove(index);
                return None;
            }
            items.iter_mut().try_fold(index - count, |index, item| remove_item(item, index))
        }
        ExampleValue::Object(object) => {
            object.0.iter_mut().try_fold(index, |index, (_, value)| remove_item(value, index))
        }
        ExampleValue::Value(_) | ExampleValue::Text(_) => Some(index),
    }
}
