//! Evaluates formulas and terms on the current input. Every item of a tail is taken to equal its generic item.

use optacc_runtime::text::Pattern;
use optacc_runtime::{Function, Number, Test, Value};

use super::Search;
use crate::symbolic::graph::{Formula, Lit, MAX_LIST_LENGTH, Node, NodeId, to_number};

/// `extract` has no result if that would be longer than this.
const MAX_EXTRACT_BYTES: usize = 1 << 16;

#[derive(Clone, PartialEq)]
pub enum Evaluation {
    Value(Value),
    /// It has no value, or has an evaluation error.
    Undefined,
    /// It depends on something that is not modelled.
    Unknown,
}

impl Search<'_> {
    /// `None` if the result depends on something that is not modelled.
    pub fn evaluate_literal(&mut self, literal: Lit) -> Option<bool> {
        let (version, mut truth) = self.state.truths[literal.atom()];
        if version != self.state.version {
            truth = self.descend(|search| search.compute_truth(literal)).flatten();
            self.state.truths[literal.atom()] = (self.state.version, truth);
        }
        truth.map(|truth| truth == literal.is_positive())
    }

    fn compute_truth(&mut self, literal: Lit) -> Option<bool> {
        let graph = self.graph;
        let mut test_values =
            |nodes: [NodeId; 2], test: &dyn Fn(&Self, &Value, &Value) -> bool| match nodes
                .map(|node| self.evaluate_node(node))
            {
                [Evaluation::Value(left), Evaluation::Value(right)] => {
                    Some(test(self, &left, &right))
                }
                [Evaluation::Undefined, _] | [_, Evaluation::Undefined] => Some(false),
                _ => None,
            };
        match *graph.get_formula(literal) {
            Formula::AtLeast(node, bound) => test_values([node; 2], &|_, value, _| {
                to_number(value).is_some_and(|number| bound.is_reached_by(number))
            }),
            Formula::Equal(left, right) => {
                test_values([left, right], &|_, left, right| left == right)
            }
            Formula::TextTest(test, text, operand) => {
                test_values([text, operand], &|search, text, operand| {
                    search.test_text(test, text, operand)
                })
            }
            Formula::IsDefined(node) => test_values([node; 2], &|_, _, _| true),
            Formula::IsPresent(field) => Some(self.assignment.present_fields.contains(&field)),
            Formula::Unknown(_, assumed_value) => assumed_value,
            Formula::Marker(_) => Some(true),
            Formula::And(ref conjuncts) => {
                let mut result = Some(true);
                for &conjunct in conjuncts {
                    match self.evaluate_literal(conjunct) {
                        Some(false) => return Some(false),
                        truth => result = result.and(truth),
                    }
                }
                result
            }
        }
    }

    pub(super) fn test_text(&self, test: Test, text: &Value, operand: &Value) -> bool {
        let Some((text, operand_text)) = text
            .as_scalar()
            .zip(operand.as_scalar())
            .map(|(text, operand)| (text.into_text(), operand.into_text()))
        else {
            return false;
        };
        match test {
            Test::Less => text < operand_text,
            Test::Matches => {
                self.with_pattern(operand, |pattern| pattern.is_match(&text).ok()).unwrap_or(false)
            }
            _ => test.search_text(&text, &operand_text),
        }
    }

    fn with_pattern<R>(
        &self,
        source: &Value,
        task: impl FnOnce(&Pattern) -> Option<R>,
    ) -> Option<R> {
        let mut patterns = self.state.patterns.borrow_mut();
        task(
            patterns
                .entry(source.clone())
                .or_insert_with(|| Pattern::new(source.as_str()?).ok())
                .as_ref()?,
        )
    }

    pub fn find_value(&mut self, node: NodeId) -> Option<Value> {
        if let Evaluation::Value(value) = self.evaluate_node(node) { Some(value) } else { None }
    }

    pub(super) fn evaluate_node(&mut self, node: NodeId) -> Evaluation {
        if self.state.values[node].0 != self.state.version {
            let evaluation =
                self.descend(|search| search.compute_value(node)).unwrap_or(Evaluation::Unknown);
            self.state.values[node] = (self.state.version, evaluation);
        }
        self.state.values[node].1.clone()
    }

    fn compute_value(&mut self, node: NodeId) -> Evaluation {
        let graph = self.graph;
        match *graph.get_node(node) {
            Node::Constant(ref value) => return Evaluation::Value(value.clone()),
            Node::Input(_) | Node::Length(_) => {
                return Evaluation::Value(self.assignment.get_value(graph, node));
            }
            Node::Opaque(_) => return Evaluation::Unknown,
            Node::Cases(ref cases) => {
                let mut result = Evaluation::Undefined;
                for &(guard, case) in cases {
                    match self.evaluate_literal(guard) {
                        Some(true) => return self.evaluate_node(case),
                        Some(false) => {}
                        None => result = Evaluation::Unknown,
                    }
                }
                return result;
            }
            Node::Tail { combine, filter, .. } => match self.evaluate_literal(filter) {
                Some(true) => {}
                Some(false) if combine == Function::Add => return Evaluation::Value(0.into()),
                Some(false) => return Evaluation::Undefined,
                None => return Evaluation::Unknown,
            },
            Node::Apply(..) | Node::Extract(_) | Node::Sum(_) | Node::Lookup(..) => {}
        }
        let mut values = Vec::new();
        for operand in self.list_operands(node) {
            match self.evaluate_node(operand) {
                Evaluation::Value(value) => values.push(value),
                other => return other,
            }
        }
        self.apply_node(node, &values).map_or(Evaluation::Undefined, Evaluation::Value)
    }

    /// The terms whose values [`Search::apply_node`] takes.
    pub(super) fn list_operands(&self, node: NodeId) -> Vec<NodeId> {
        match *self.graph.get_node(node) {
            Node::Tail { generic_item, item, .. } => {
                [item].into_iter().chain(self.graph.inputs.find_list_length(generic_item)).collect()
            }
            ref other => other.list_parts().0,
        }
    }

    /// The value of `node`, if its operands have these `values`.
    pub(super) fn apply_node(&self, node: NodeId, values: &[Value]) -> Option<Value> {
        match (self.graph.get_node(node), values) {
            (&Node::Apply(function, _), [left, right]) => left.apply(function, right),
            (Node::Extract(_), [text, pattern, template]) => {
                self.with_pattern(pattern, |pattern| {
                    let extracted = pattern.extract_with_template(
                        text.as_str()?,
                        template.as_str()?,
                        |length| length <= MAX_EXTRACT_BYTES,
                    );
                    Some(extracted.ok()??.as_ref().into())
                })
            }
            (Node::Lookup(table, _), keys) => {
                Some(self.graph.get_table(*table).find_row(keys)?.value.clone())
            }
            (Node::Sum(addends), _) => {
                let add_product =
                    |sum: Number, (&(_, coefficient), value): (&(NodeId, Number), &Value)| {
                        sum.apply_function(
                            Function::Add,
                            coefficient
                                .apply_function(Function::Multiply, to_number(value)?)
                                .ok()?,
                        )
                        .ok()
                    };
                addends.iter().zip(values).try_fold(0.into(), add_product).map(Value::from_number)
            }
            (&Node::Tail { combine, .. }, [item, length]) => {
                let count = Value::from((length.as_i64()? - MAX_LIST_LENGTH as i64).max(0));
                match combine {
                    Function::Add => item.apply(Function::Multiply, &count),
                    Function::Multiply => item.apply(Function::Pow, &count),
                    _ => Some(item.clone()),
                }
            }
            _ => None,
        }
    }
}
