//! An input, as values for the parts that the graph has.

use optacc_runtime::{Function, Map, Set, Type, Value, ValueRange};

use crate::example::{Example, ExampleValue};
use crate::symbolic::graph::{Graph, InputId, MAX_LIST_LENGTH, Node, NodeId, Step, TRUE};

/// The date that examples are near, if the rules mention none.
const DEFAULT_DATE: &str = "2024-06-15";
/// A record within this many others is left out, unless the graph has it.
const MAX_DEFAULT_DEPTH: usize = 8;

/// A part that it has no value for has a default one.
#[derive(Clone, Default)]
pub struct Assignment {
    /// By the node of a field, of an item, or of the length of a list.
    pub(super) values: Map<NodeId, Value>,
    /// The optional fields that it has.
    pub(super) present_fields: Set<InputId>,
}

/// The value of a field about which the rules say nothing.
pub fn get_default_value(value_type: Option<&Type>, range: Option<&ValueRange>) -> Value {
    let value = match value_type {
        Some(Type::Text) => Some("other".into()),
        Some(Type::Bool) => Some(false.into()),
        Some(Type::Choice(choices)) => choices.first().map(|choice| choice.as_str().into()),
        Some(Type::Date) => Value::date(DEFAULT_DATE),
        Some(Type::Timestamp) => Value::timestamp(&format!("{DEFAULT_DATE}T12:00:00Z")),
        Some(Type::Decimal) => Some(100.into()),
        _ => None,
    };
    clamp_value(value.unwrap_or_else(|| 1.into()), range)
}

/// `value` if it is in `range`, and otherwise a value at or near the closer end.
pub fn clamp_value(value: Value, range: Option<&ValueRange>) -> Value {
    let Some(range) = range.filter(|range| !range.contains(&value)) else { return value };
    let high = range.high.clone().filter(|_| range.low.as_ref().is_none_or(|low| value >= *low));
    let below_high = high.as_ref().and_then(|high| high.apply(Function::Subtract, &1.into()));
    [high, below_high, range.low.clone()]
        .into_iter()
        .flatten()
        .find(|candidate| range.contains(candidate))
        .unwrap_or(value)
}

impl Assignment {
    /// The value of a field, of an item, or of the length of a list.
    pub(super) fn get_value(&self, graph: &Graph, node: NodeId) -> Value {
        self.values.get(&node).cloned().unwrap_or_else(|| match *graph.get_node(node) {
            Node::Input(input) => {
                // An item is like the first of its list, unless it has been changed.
                let first = find_first_twin(graph, input).filter(|&first| first != input);
                let part = &graph.inputs[input];
                let typical =
                    first.and_then(|first| self.values.get(&graph.inputs[first].node).cloned());
                typical.unwrap_or_else(|| get_default_value(part.get_type(), part.range.as_deref()))
            }
            _ => 0.into(),
        })
    }

    pub(super) fn toggle_presence(&mut self, field: InputId) {
        if !self.present_fields.remove(&field) {
            self.present_fields.insert(field);
        }
    }

    pub(super) fn get_length(&self, graph: &Graph, list: InputId) -> usize {
        graph.inputs[list]
            .length
            .and_then(|length| self.get_value(graph, length).as_i64())
            .unwrap_or(0) as usize
    }

    /// The parts that the input has directly within `parent`. A generic item is repeated to fill the tail.
    pub(super) fn list_children(&self, graph: &Graph, parent: InputId) -> Vec<Option<InputId>> {
        let part = &graph.inputs[parent];
        if part.length.is_none() {
            let is_present = |child: &InputId| {
                graph.inputs[*child].is_present == TRUE || self.present_fields.contains(child)
            };
            return part.children.iter().copied().filter(is_present).map(Some).collect();
        }
        let generic_item = graph.inputs.find_child(parent, Step::Generic(part.generic_depth));
        let find_item = |index: usize| match index {
            ..MAX_LIST_LENGTH => graph.inputs.find_child(parent, Step::Item(index)),
            _ => generic_item.or(graph.inputs.find_child(parent, Step::Item(0))),
        };
        (0..self.get_length(graph, parent)).map(find_item).collect()
    }

    pub fn to_example(&self, graph: &Graph) -> Example {
        self.make_object(graph, InputId::default())
    }

    fn make_object(&self, graph: &Graph, owner: InputId) -> Example {
        let present = self.list_children(graph, owner);
        let Some(record) = graph.inputs[owner].as_record() else {
            let make_entry = |child: InputId| match &graph.inputs[child].parent {
                Some((_, Step::Field(name))) => Some((name.clone(), self.make_value(graph, child))),
                _ => None,
            };
            return Example(present.into_iter().flatten().filter_map(make_entry).collect());
        };
        let entries = graph.inputs.iter_fields(record).filter_map(|field| {
            let value = match graph.inputs.find_child(owner, Step::Field(field.name.to_string())) {
                Some(child) => (!field.is_optional || self.present_fields.contains(&child))
                    .then(|| self.make_value(graph, child)),
                None => (!field.is_optional).then(|| {
                    make_default(graph, Some(&field.value_type), field.range.as_deref(), 0)
                }),
            };
            Some((field.name.to_string(), value?))
        });
        Example(entries.collect())
    }

    fn make_value(&self, graph: &Graph, id: InputId) -> ExampleValue {
        let part = &graph.inputs[id];
        if part.length.is_some() {
            let make_item = |item: Option<InputId>| {
                item.map_or_else(
                    || {
                        make_default(
                            graph,
                            part.declared_type.as_ref().map(Type::item_type),
                            None,
                            0,
                        )
                    },
                    |item| self.make_value(graph, item),
                )
            };
            ExampleValue::List(self.list_children(graph, id).into_iter().map(make_item).collect())
        } else if part.as_record().is_some() || !part.children.is_empty() {
            ExampleValue::Object(self.make_object(graph, id))
        } else if part.declared_type == Some(Type::Text) {
            ExampleValue::Text(self.get_value(graph, part.node))
        } else {
            ExampleValue::Value(self.get_value(graph, part.node))
        }
    }

    /// The assignment that is closest to `example`. A value that is not valid for its field is ignored.
    pub fn from_example(example: &Example, graph: &Graph) -> Self {
        let mut assignment = Self::default();
        assignment.assign_fields(example, InputId::default(), graph);
        assignment
    }

    fn assign_fields(&mut self, object: &Example, owner: InputId, graph: &Graph) {
        for (name, value) in &object.0 {
            if let Some(field) = graph.inputs.find_child(owner, Step::Field(name.clone())) {
                self.present_fields.insert(field);
                self.assign_value(value, field, graph);
            }
        }
    }

    fn assign_value(&mut self, value: &ExampleValue, id: InputId, graph: &Graph) {
        let part = &graph.inputs[id];
        match value {
            ExampleValue::Object(object) => self.assign_fields(object, id, graph),
            ExampleValue::List(items) => {
                self.values.extend(part.length.map(|length| (length, (items.len() as i64).into())));
                let steps =
                    (0..MAX_LIST_LENGTH).map(Step::Item).chain([Step::Generic(part.generic_depth)]);
                for (item, child) in items
                    .iter()
                    .zip(steps)
                    .filter_map(|(item, step)| Some((item, graph.inputs.find_child(id, step)?)))
                {
                    self.assign_value(item, child, graph);
                }
            }
            ExampleValue::Value(value) | ExampleValue::Text(value) => {
                let parsed = match (part.get_type(), value.as_str()) {
                    (Some(Type::Date), Some(text)) => Value::date(text),
                    (Some(Type::Timestamp), Some(text)) => Value::timestamp(text),
                    _ => Some(value.clone()),
                };
                let is_valid = |value: &Value| {
                    part.declared_type
                        .as_ref()
                        .is_none_or(|declared| declared.find_type_error(value).is_none())
                };
                self.values.extend(
                    parsed
                        .filter(is_valid)
                        .map(|value| (part.node, clamp_value(value, part.range.as_deref()))),
                );
            }
        }
    }
}

/// The part that has the same path as `id`, with the first item of each list.
fn find_first_twin(graph: &Graph, id: InputId) -> Option<InputId> {
    let Some((parent, step)) = &graph.inputs[id].parent else { return Some(id) };
    match (find_first_twin(graph, *parent)?, step) {
        (twin, Step::Field(_)) if twin == *parent => Some(id),
        (twin, Step::Field(_)) => graph.inputs.find_child(twin, step.clone()),
        (twin, _) => graph.inputs.find_child(twin, Step::Item(0)),
    }
}

/// A value for a part that the graph does not have.
fn make_default(
    graph: &Graph,
    value_type: Option<&Type>,
    range: Option<&ValueRange>,
    depth: usize,
) -> ExampleValue {
    match value_type {
        Some(Type::List(_)) => ExampleValue::List(Vec::new()),
        Some(Type::Record(record)) => {
            let required = graph
                .inputs
                .iter_fields(record)
                .filter(|field| !field.is_optional && depth < MAX_DEFAULT_DEPTH);
            let entries = required.map(|field| {
                (
                    field.name.to_string(),
                    make_default(graph, Some(&field.value_type), field.range.as_deref(), depth + 1),
                )
            });
            ExampleValue::Object(Example(entries.collect()))
        }
        _ => ExampleValue::Value(get_default_value(value_type, range)),
    }
}
