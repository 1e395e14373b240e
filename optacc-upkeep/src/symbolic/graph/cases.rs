//! Terms whose value is one of several, by condition.

use super::linear::may_be_rounded;
use optacc_runtime::{Function, OrderedMap, Value};

use super::{Bound, FALSE, Formula, Graph, InputId, Lit, Node, NodeId};

/// A built-in is applied to each case of an operand that has up to this many.
const MAX_MAPPED_CASES: usize = 64;

impl Graph {
    /// The term of the case whose guard holds. At most one may hold.
    pub fn add_cases(&mut self, cases: impl IntoIterator<Item = (Lit, NodeId)>) -> NodeId {
        let mut guards = OrderedMap::<NodeId, Vec<Lit>>::default();
        for (guard, node) in cases.into_iter().filter(|case| case.0 != FALSE) {
            guards.entry(node).or_default().push(guard);
        }
        guards.sort_keys();
        if guards.len() == 1 {
            return guards.keys()[0];
        }
        let value_type = self.find_common_type(guards.keys().copied());
        let cases = guards.into_iter().map(|(node, guards)| (self.add_or(guards), node)).collect();
        self.add_node(Node::Cases(cases), value_type)
    }

    /// `node` as cases with exclusive guards, if it is a choice among simpler terms.
    pub fn list_cases(&mut self, node: NodeId) -> Option<Vec<(Lit, NodeId)>> {
        match self.get_node(node).clone() {
            Node::Cases(cases) => Some(cases.into()),
            Node::Lookup(table, keys) => Some(self.list_row_cases(table, &keys)),
            Node::Input(input) => {
                let choices = self.inputs[input].declared_type.as_ref()?.choices()?.clone();
                let constants =
                    Vec::from_iter(choices.iter().map(|choice| self.add_constant(choice.as_str())));
                Some(
                    constants
                        .into_iter()
                        .map(|constant| (self.add_equality(node, constant), constant))
                        .collect(),
                )
            }
            Node::Apply(function @ (Function::Min | Function::Max), [left, right]) => {
                let selects_left = self.add_less(left, right).with_sign(function == Function::Min);
                Some(vec![(selects_left, left), (!selects_left, right)])
            }
            Node::Apply(Function::Abs, [operand, _]) => {
                let zero = self.add_constant(0);
                let is_negative = self.add_less(operand, zero);
                Some(vec![
                    (is_negative, self.add_application(Function::Subtract, zero, operand)),
                    (!is_negative, operand),
                ])
            }
            Node::Apply(function, operands) => (0..2).find_map(|index| {
                let cases = self
                    .has_constant_cases(operands[index])
                    .then(|| self.list_cases(operands[index]))??;
                let apply = |(guard, constant)| {
                    let mut operands = operands;
                    operands[index] = constant;
                    (guard, self.add_application(function, operands[0], operands[1]))
                };
                let cases: Vec<_> = (cases.len() <= MAX_MAPPED_CASES)
                    .then(|| cases.into_iter().map(apply).collect())?;
                // A linear form is exact, so it would contradict a rounded result.
                let is_rounded = |case: &(Lit, NodeId)| {
                    self.as_constant(case.1).and_then(Value::as_number).is_some_and(may_be_rounded)
                };
                (!cases.iter().any(is_rounded)).then_some(cases)
            }),
            _ => None,
        }
    }

    /// Whether `node` has only a few possible values, which are known.
    fn has_constant_cases(&self, node: NodeId) -> bool {
        const MAX_DEPTH: usize = 4;
        fn visit(graph: &Graph, node: NodeId, depth: usize) -> bool {
            match graph.get_node(node) {
                _ if depth > MAX_DEPTH => false,
                Node::Constant(_) => depth > 0,
                Node::Lookup(table, _) => graph.get_table(*table).rows.len() <= MAX_MAPPED_CASES,
                Node::Input(input) => graph.inputs[*input]
                    .declared_type
                    .as_ref()
                    .is_some_and(|declared| declared.choices().is_some()),
                Node::Cases(cases) => {
                    cases.len() <= MAX_MAPPED_CASES
                        && cases.iter().all(|case| visit(graph, case.1, depth + 1))
                }
                Node::Apply(_, operands) => {
                    operands.iter().all(|&operand| visit(graph, operand, depth + 1))
                }
                _ => false,
            }
        }
        visit(self, node, 0)
    }

    /// The number of the items of a tail for which `filter` holds, if there is a tail.
    pub fn add_tail_count(&mut self, generic_item: InputId, filter: Lit) -> NodeId {
        let item = self.add_constant(1);
        self.add_tail(Function::Add, generic_item, filter, item)
    }

    pub fn add_tail(
        &mut self,
        combine: Function,
        generic_item: InputId,
        filter: Lit,
        item: NodeId,
    ) -> NodeId {
        self.add_node(
            Node::Tail { combine, generic_item, filter, item },
            self.get_type(item).cloned(),
        )
    }

    /// The test that `filter` holds for some item of a tail.
    pub fn add_tail_search(&mut self, generic_item: InputId, filter: Lit) -> Lit {
        let is_about_item = |conjunct: &Lit| {
            self.formula_depths[conjunct.atom()].generic >= self.inputs[generic_item].generic_depth
        };
        let (item_tests, mut tests): (Vec<_>, Vec<_>) =
            self.list_conjuncts(filter).into_iter().partition(is_about_item);
        tests.push(self.add_tail_test(generic_item));
        if !item_tests.is_empty() {
            let filter = self.add_and(item_tests);
            let count = self.add_tail_count(generic_item, filter);
            tests.push(self.add_formula(Formula::AtLeast(count, Bound::inclusive(1.into()))));
        }
        self.add_and(tests)
    }

    /// The test that one of the `alternatives` holds. Each is for some value of its generic items, outermost first.
    pub fn add_any(&mut self, alternatives: &[(Lit, &[InputId])]) -> Lit {
        let (mut literals, mut by_item) = (Vec::new(), OrderedMap::<InputId, Vec<_>>::default());
        for &(holds, generic_items) in alternatives {
            match generic_items.split_first() {
                Some((&first, others)) => by_item.entry(first).or_default().push((holds, others)),
                None => literals.push(holds),
            }
        }
        for (generic_item, alternatives) in by_item {
            let filter = self.add_any(&alternatives);
            literals.push(self.add_tail_search(generic_item, filter));
        }
        self.add_or(literals)
    }
}
